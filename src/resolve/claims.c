#include "resolve/claims.h"

#include "resolve/address_weights.h"
#include "resolve/findings.h"

/* How many sampled addresses must fit a file for which nothing else speaks. */
enum { FITS_NEEDED = 24 };

struct claims *claims_create(struct resolver *resolver, anonymous_placer *place_anonymous)
{
    struct claims *claims = NEW(struct claims);
    claims->resolver = resolver;
    claims->place_anonymous = place_anonymous;
    claims->is_live = !locator_can_reopen_recording(resolver_context(resolver)->locator);
    return claims;
}

void claims_destroy(struct claims *claims)
{
    if (!claims)
        return;
    struct finding *finding;
    for (size_t at = 0; (finding = table_next(&claims->findings, &at));)
        finding_free(finding);
    struct pool *pool;
    for (size_t at = 0; (pool = table_next(&claims->pools, &at));)
        table_free(&pool->refused);
    table_free(&claims->findings);
    table_free(&claims->pools);
    table_free(&claims->contradicted);
    interner_free(&claims->weighed);
    arena_free(&claims->arena);
    free(claims);
}

/* A claim being tested. */
struct trial {
    struct claims *claims;
    struct sampled_addresses *addresses;
    const struct view *view;
    const struct place *place;
    uint64_t bias; /* an address as it ran, less the object's */
};

static struct trial trial_of(struct claims *claims, const struct view *view, uint64_t address,
                             const struct place *place)
{
    return (struct trial){claims, resolver_addresses(claims->resolver), view, place,
                          address - place->address + place->claim.skew};
}

static void *find_or_add(struct claims *claims, struct table *table, uint64_t key, size_t size)
{
    LOCKED(&claims->lock);
    void *value = table_get(table, key);
    if (!value) {
        value = arena_new(&claims->arena, 1, size);
        table_add(table, key, value);
    }
    return value;
}

/* Needs the lock of the claims. */
static struct finding *finding_while_locked(const struct trial *trial)
{
    const struct place *place = trial->place;
    uint64_t own = place->claim.is_hint ? mapping_group_key(trial->view, NULL)
                                        : mapping_key(trial->view, place->mapping);
    uint64_t key = hash_mix(hash_mix(own, (uintptr_t)place->object), trial->bias);
    key = hash_mix(hash_mix(key, place->claim.start), place->claim.identity);
    struct finding *finding = table_get(&trial->claims->findings, key);
    if (!finding) {
        finding = NEW(struct finding);
        finding->mapping_key = place->object->in_kernel ? 0 : own;
        table_add(&trial->claims->findings, key, finding);
    }
    return finding;
}

static struct finding *finding_of(const struct trial *trial)
{
    LOCKED(&trial->claims->lock);
    return finding_while_locked(trial);
}

/* `shift` takes an address of another mapping of the file to this one's. */
static void test_address(const struct trial *trial, struct sample_test *test,
                         const struct sampled_address *sampled, uint64_t shift)
{
    struct object *object = trial->place->object;
    struct sampled_address screened = *sampled;
    if (object->ops->screen_sample && !object->ops->screen_sample(object, test, &screened))
        return;
    uint64_t address = screened.address + shift - trial->bias;
    sample_test_add(test, weigh_in_object(&trial->claims->weighed, object, address, &screened),
                    &screened);
}

static enum standing standing_of(const struct sample_test *test, const struct claim *claim)
{
    enum test_verdict verdict = sample_test_verdict(test);
    if (claim->identity == IDENTITY_UNKNOWN)
        return verdict >= TEST_UNDECIDED && !test->sampled.worst_run &&
                       test->address_count >= FITS_NEEDED + 2 * test->misfit_count
                   ? CLAIM_CONFIRMED
                   : CLAIM_REFUSED;
    if (verdict == TEST_CONFIRMED)
        return CLAIM_CONFIRMED;
    return verdict == TEST_CONTRADICTED || claim->fits_badly ||
                   (verdict == TEST_DOUBTFUL && claim->identity == IDENTITY_SUSPECT)
               ? CLAIM_REFUSED
               : CLAIM_UNREFUTED;
}

static struct sample_test test_mapping(const struct trial *trial, sampled_address_list addresses,
                                       uint64_t shift)
{
    struct sample_test test = {0};
    array_each (sampled, &addresses)
        test_address(trial, &test, sampled, shift);
    return test;
}

/* Other hints, or a JIT, may have had some of the addresses. */
static void keep_claimed(const struct trial *trial, sampled_address_list addresses,
                         sampled_address_list *kept)
{
    const struct place *place = trial->place;
    array_each (sampled, &addresses) {
        uint64_t address = sampled->address - sampled->is_return;
        if (address < place->claim.start || address >= place->claim.end)
            continue;
        struct view then = *trial->view;
        then.time = sampled->time;
        struct place other =
            trial->claims->place_anonymous(trial->claims->resolver, &then, place->mapping, address);
        if (other.object == place->object &&
            address - other.address + other.claim.skew == trial->bias)
            array_push(kept, *sampled);
    }
}

static int compare_times(const void *left, const void *right)
{
    const struct sampled_address *a = left;
    const struct sampled_address *b = right;
    int order = a->time != b->time ? ORDER(a->time, b->time) : ORDER(a->address, b->address);
    return order ? order : ORDER(a->is_return, b->is_return);
}

static struct sample_test test_anonymous(const struct trial *trial)
{
    uint64_t key = mapping_key(trial->view, trial->place->mapping);
    sampled_mapping_list group =
        sampled_in_group(trial->addresses, mapping_group_key(trial->view, NULL));
    sampled_address_list kept = {0};
    array_each (mapping, &group)
        if (trial->place->claim.is_hint || (*mapping)->key == key)
            keep_claimed(trial, (*mapping)->addresses, &kept);
    array_sort(&kept, compare_times);
    struct sample_test test = test_mapping(trial, kept, 0);
    array_free(&kept);
    return test;
}

/*
 * A short process has too few samples to tell, and some fit any file by chance. So where a good
 * part of a file's mappings do not fit, the others up to the last of those are refused as well; and
 * the later ones too, unless they confirm the file together.
 */
static void test_pool(const struct trial *trial, struct pool *pool)
{
    const struct mapping *own = trial->place->mapping;
    sampled_mapping_list group =
        sampled_in_group(trial->addresses, mapping_group_key(trial->view, own));
    struct sample_test later = {0};
    struct table misfits = {0};
    size_t tested = 0;
    size_t bad = 0;
    size_t refused = 0;
    for (size_t i = 0; group.count > 2 && i < group.count; i++) {
        uint64_t shift = own->start - own->offset - group.items[i]->file_start;
        struct sample_test test = test_mapping(trial, group.items[i]->addresses, shift);
        tested += test.address_count > 0;
        later.sampled.total += test.sampled.total;
        later.returns.total += test.returns.total;
        if (test.sampled.total <= 0 && sample_test_verdict(&test) != TEST_CONTRADICTED)
            continue;
        for (size_t k = 0; k < MIN(test.misfit_count, MISFITS_KEPT); k++)
            table_put(&misfits, test.misfits[k].address + shift, pool);
        if (++bad >= 2 && 4 * bad >= tested) {
            refused = i + 1;
            later = (struct sample_test){0};
        }
    }
    if (refused && sample_test_verdict(&later) != TEST_CONFIRMED)
        refused = group.count;
    for (size_t i = 0; misfits.count >= 3 && i < refused; i++)
        table_add(&pool->refused, group.items[i]->key, pool);
    table_free(&misfits);
}

static bool is_refused_by_others(const struct trial *trial, uint64_t key)
{
    const struct mapping *own = trial->place->mapping;
    uint64_t pool_key =
        hash_mix(mapping_group_key(trial->view, own), (uintptr_t)trial->place->object);
    pool_key = hash_mix(pool_key, own->start - own->offset - trial->bias);
    struct pool *pool = find_or_add(trial->claims, &trial->claims->pools, pool_key, sizeof *pool);
    LOCKED(&pool->lock);
    if (!pool->is_tested)
        test_pool(trial, pool);
    pool->is_tested = true;
    return table_get(&pool->refused, key);
}

/* What ran before the file was written over ran first, so its first mappings speak for the rest. */
static bool first_samples_fit(const struct trial *trial)
{
    const struct mapping *own = trial->place->mapping;
    if (own->backing->first_samples_fit)
        return own->backing->first_samples_fit > 0;
    sampled_mapping_list group =
        sampled_first_in_group(trial->addresses, mapping_group_key(trial->view, own));
    bool fit = true;
    for (size_t i = 0; fit && i < group.count; i++) {
        sampled_address_list first =
            sampled_first_in_mapping(trial->addresses, group.items[i]->key);
        struct sample_test test =
            test_mapping(trial, first, own->start - own->offset - group.items[i]->file_start);
        fit = !test.sampled.misfits && sample_test_verdict(&test) >= TEST_UNDECIDED;
        array_free(&first);
    }
    array_free(&group);
    own->backing->first_samples_fit = fit ? 1 : -1;
    return fit;
}

static void test_claim(const struct trial *trial, struct finding *finding)
{
    const struct place *place = trial->place;
    if (!place->mapping || place->mapping->backing->kind == BACKING_ANONYMOUS) {
        finding->test = test_anonymous(trial);
        finding->standing = standing_of(&finding->test, &place->claim);
        return;
    }
    uint64_t key = mapping_key(trial->view, place->mapping);
    bool is_linked = place->claim.identity == IDENTITY_LINKED;
    if (is_linked || place->claim.identity == IDENTITY_SAME_INODE) {
        sampled_address_list first = sampled_first_in_mapping(trial->addresses, key);
        finding->test = test_mapping(trial, first, 0);
        array_free(&first);
        finding->standing = standing_of(&finding->test, &place->claim);
        if (finding->standing == CLAIM_CONFIRMED || (is_linked && !finding->test.misfit_count))
            return;
    }
    finding->test = test_mapping(trial, sampled_in_mapping(trial->addresses, key), 0);
    finding->standing = standing_of(&finding->test, &place->claim);
    if (finding->standing == CLAIM_UNREFUTED && !place->claim.is_of_mapping_alone &&
        !place->object->in_kernel && is_refused_by_others(trial, key)) {
        finding->standing = CLAIM_REFUSED;
        finding->summary = "has too few samples to tell, and other mappings of the file do not fit";
    }
}

static enum standing standing_at(const struct finding *finding, const struct claim *claim,
                                 uint64_t serial)
{
    size_t count = count_up_to(finding->changes.items, finding->changes.count, serial, serial);
    return count ? finding->changes.items[count - 1].standing
                 : standing_of(&(struct sample_test){0}, claim);
}

static enum standing standing_when_seen(const struct trial *trial, struct finding *finding)
{
    LOCKED(&finding->lock);
    return standing_at(finding, &trial->place->claim, trial->view->user->serial);
}

enum standing claims_judge(struct claims *claims, const struct view *view, uint64_t address,
                           const struct place *place)
{
    if (place->claim.is_displaced)
        return CLAIM_REFUSED;
    if (claims->is_live && !claims->has_changes)
        return standing_of(&(struct sample_test){0}, &place->claim);
    struct trial trial = trial_of(claims, view, address, place);
    if (claims->is_live) {
        LOCKED(&claims->lock); /* keeps the finding from being forgotten */
        return standing_when_seen(&trial, finding_while_locked(&trial));
    }
    if (place->claim.identity == IDENTITY_CACHED && place->mapping && first_samples_fit(&trial))
        return CLAIM_UNREFUTED;
    struct finding *finding = finding_of(&trial);
    if (finding->is_tested)
        return finding->standing;
    LOCKED(&finding->lock);
    if (!finding->is_tested)
        test_claim(&trial, finding);
    finding->is_tested = true;
    return finding->standing;
}

bool claims_observe(struct claims *claims, const struct view *view, const struct place *place,
                    const struct sampled_address *sampled, uint64_t next_serial)
{
    enum { KNOWN_LIMIT = 1 << 15, SETTLING = 1 << 12 };
    struct trial trial = trial_of(claims, view, sampled->address - sampled->is_return, place);
    struct finding *finding = finding_of(&trial);
    uint64_t hash = hash_mix(sampled->is_return, sampled->address);
    LOCKED(&finding->lock);
    if (finding->is_tested || finding->known.count >= KNOWN_LIMIT ||
        !table_first_sight(&finding->known, hash))
        return false;
    test_address(&trial, &finding->test, sampled, 0);
    enum standing before = standing_at(finding, &place->claim, UINT64_MAX);
    enum standing now = standing_of(&finding->test, &place->claim);
    /* Two builds may share much code, so it takes many addresses to settle the mapped inode. */
    finding->is_tested = place->claim.identity <= IDENTITY_SAME_INODE && now == CLAIM_CONFIRMED &&
                         finding->known.count >= SETTLING && !finding->test.sampled.misfits;
    /* A change costs every worker its cache, and only a suspect's names depend on this one. */
    if (now == before || (now && before && place->claim.identity != IDENTITY_SUSPECT))
        return false;
    array_push(&finding->changes, (struct standing_change){next_serial, now});
    claims->has_changes = true;
    return true;
}

static void destroy_contradicted(struct object *object)
{
    array_free(&CONTAINER_OF(object, struct contradicted, object)->findings);
}

static const struct object_ops contradicted_ops = {.name = name_nothing,
                                                   .destroy = destroy_contradicted};

bool object_is_contradicted(const struct object *object)
{
    return object && object->ops == &contradicted_ops;
}

static const char *remedy_for(const struct place *place)
{
    if (place->claim.is_hint)
        return "check the hint's file, address and offset with perfatlas explain --maps";
    if (place->object->in_kernel)
        return "other code took the module's place while recording; record again, once it is "
               "loaded";
    if (place->mapping->backing->kind == BACKING_ANONYMOUS)
        return "other code took the file's place; name it with a perf map, a jitdump or "
               "--map-adjustment";
    if (place->claim.is_of_mapping_alone)
        return "other code took the library's place unrecorded; record the whole process (no -t, "
               "-C "
               "or --per-thread), with a larger buffer (-m)";
    return "give the build that ran with --symfs DIR, or record with perf record --buildid-mmap";
}

void claims_contradict(struct claims *claims, const struct view *view, uint64_t address,
                       struct place *place)
{
    struct trial trial = trial_of(claims, view, address, place);
    const char *remedy = remedy_for(place);
    struct contradicted *self =
        find_or_add(claims, &claims->contradicted,
                    hash_mix((uintptr_t)place->object, (uintptr_t)remedy), sizeof *self);
    LOCKED(&claims->lock);
    if (!self->object.ops) {
        self->object = *place->object;
        self->object.ops = &contradicted_ops;
        self->object.missing = REASON_CONTRADICTED;
        self->object.names_source = NULL;
        self->object.remedy = remedy;
        resolver_adopt(claims->resolver, &self->object);
    }
    struct finding *finding = finding_while_locked(&trial);
    if (!finding->is_listed) {
        finding->is_listed = true;
        if (place->mapping && !place->claim.is_hint)
            finding->mapping = (struct mapping){place->mapping->start, place->mapping->end,
                                                place->mapping->offset, place->mapping->time};
        if (place->claim.is_displaced || place->claim.fits_badly)
            finding->summary = "is not of an executable segment of the file";
        array_push(&self->findings, finding);
    }
    place->object = &self->object;
    place->address = place->file_offset;
    place->doubt = REASON_NONE;
}
