#include "resolve/sampled_addresses.h"

#include "base/lock.h"
#include "resolve/address_sieve.h"
#include "space/space.h"

/* The start of a recording ends at the first of these. */
enum { START_SAMPLES = 1 << 14, START_BYTES = 16 << 20, START_MAPPINGS = 256 };
enum { FIRST_SAMPLES = 2048 };
/* Addresses kept of one mapping; and far fewer, once all mappings together have many. */
enum { MAPPING_LIMIT = 1 << 15, TOTAL_LIMIT = 1 << 20, SMALL_MAPPING_LIMIT = 16 };

static bool is_anonymous(const struct mapping *mapping)
{
    return !mapping || mapping->backing->kind == BACKING_ANONYMOUS;
}

uint64_t mapping_group_key(const struct view *view, const struct mapping *mapping)
{
    if (is_anonymous(mapping))
        return hash_mix(hash_mix(1, (uint32_t)view->user->process->pid),
                        view->user->process->start_time);
    return mapping->backing->hash;
}

static uint64_t key_in_group(uint64_t group_key, const struct mapping *mapping)
{
    if (!mapping)
        return group_key;
    uint64_t hash = hash_mix(hash_mix(group_key, mapping->start), mapping->end);
    return hash_mix(hash_mix(hash, mapping->offset), mapping->time);
}

/* Guests may share their mappings. */
uint64_t kernel_mapping_key(int32_t guest_pid, const struct mapping *module)
{
    return key_in_group(hash_mix(2, (uint32_t)guest_pid), module);
}

uint64_t mapping_key(const struct view *view, const struct mapping *mapping)
{
    if (mapping && mapping->backing->kind == BACKING_MODULE)
        return kernel_mapping_key(view->kernel->guest_pid, mapping);
    return key_in_group(mapping_group_key(view, mapping), mapping);
}

static void add_keys_of_process(void *keys, const struct user_space *user)
{
    static const struct kernel_space no_kernel;
    struct view view = {.user = user, .kernel = &no_kernel};
    table_put(keys, mapping_group_key(&view, NULL), keys);
    for (; user; user = user->before_exec)
        regions_each (region, user->regions)
            table_put(keys, mapping_key(&view, region->mapping), keys);
}

struct table present_mapping_keys(const struct space *space)
{
    struct table keys = {0};
    space_each_process(space, add_keys_of_process, &keys);
    return keys;
}

struct gathered_mapping {
    struct sampled_mapping sampled;
    size_t number;         /* in the order of first samples */
    uint64_t first_sample; /* its number in the recording */
    size_t early_count;    /* of the addresses, those at the start or within FIRST_SAMPLES */
    size_t return_count;
    bool is_at_start;
};

struct sampled_addresses {
    struct locator *locator;
    const struct arch *arch;
    bool with_holes;

    struct lock lock;
    bool has_ended;
    bool is_mid_record;          /* stays set if a thread runs out of memory there */
    struct recording *recording; /* these three only while the pass lasts */
    struct space *space;
    struct address_sieve *sieve;
    uint64_t sample_count;
    uint64_t sample_bytes;
    size_t guest_count;
    struct table known; /* by a hash of mapping and address */
    struct table mappings;
    struct table groups;
    struct arena arena;
};

struct sampled_addresses *sampled_addresses_create(struct locator *locator, const struct arch *arch,
                                                   bool with_holes)
{
    struct sampled_addresses *all = NEW(struct sampled_addresses);
    all->locator = locator;
    all->arch = arch;
    all->with_holes = with_holes;
    return all;
}

static void end_pass(struct sampled_addresses *all)
{
    all->has_ended = true;
    address_sieve_destroy(all->sieve);
    space_destroy(all->space);
    recording_close(all->recording);
    table_free(&all->known);
}

void sampled_addresses_destroy(struct sampled_addresses *all)
{
    if (!all)
        return;
    if (!all->has_ended)
        end_pass(all);
    struct gathered_mapping *mapping;
    for (size_t at = 0; (mapping = table_next(&all->mappings, &at));)
        array_free(&mapping->sampled.addresses);
    sampled_mapping_list *group;
    for (size_t at = 0; (group = table_next(&all->groups, &at));)
        array_free(group);
    table_free(&all->mappings);
    table_free(&all->groups);
    arena_free(&all->arena);
    free(all);
}

static bool is_at_start(const struct sampled_addresses *all)
{
    return all->sample_count < START_SAMPLES && all->sample_bytes < START_BYTES &&
           all->mappings.count < START_MAPPINGS;
}

static bool is_early(const struct sampled_addresses *all, const struct gathered_mapping *gathered)
{
    return is_at_start(all) || all->sample_count - gathered->first_sample < FIRST_SAMPLES;
}

static struct gathered_mapping *gathered_for(struct sampled_addresses *all, const struct view *view,
                                             const struct mapping *mapping, bool in_kernel)
{
    uint64_t group_key = in_kernel ? kernel_mapping_key(view->kernel->guest_pid, NULL)
                                   : mapping_group_key(view, mapping);
    uint64_t key = key_in_group(group_key, mapping);
    struct gathered_mapping *gathered = table_get(&all->mappings, key);
    if (gathered)
        return gathered;
    gathered = ARENA_NEW(&all->arena, struct gathered_mapping);
    gathered->sampled.key = key;
    gathered->sampled.file_start = mapping ? mapping->start - mapping->offset : 0;
    gathered->is_at_start = is_at_start(all);
    gathered->number = all->mappings.count;
    gathered->first_sample = all->sample_count;
    table_add(&all->mappings, key, gathered);
    sampled_mapping_list *group = table_get(&all->groups, group_key);
    if (!group) {
        group = ARENA_NEW(&all->arena, sampled_mapping_list);
        table_add(&all->groups, group_key, group);
        all->guest_count += in_kernel && view->kernel->guest_pid;
    }
    array_push(group, &gathered->sampled);
    return gathered;
}

static void keep_address(void *context, const struct view *view, enum cpu_mode mode,
                         const struct sampled_address *sampled)
{
    struct sampled_addresses *all = context;
    const struct region *regions =
        is_kernel_mode(mode) ? view->kernel->modules : view->user->regions;
    const struct mapping *mapping = regions_find(regions, sampled->address - sampled->is_return);
    /* Code may run where no record says so, as after mremap(); but most strays lead there too. */
    if (!is_kernel_mode(mode) && (!mapping || !mapping->executable) &&
        (!all->with_holes || !is_anonymous(mapping)))
        return;
    struct gathered_mapping *gathered = gathered_for(all, view, mapping, is_kernel_mode(mode));
    sampled_address_list *addresses = &gathered->sampled.addresses;
    size_t limit = all->known.count < TOTAL_LIMIT ? MAPPING_LIMIT : SMALL_MAPPING_LIMIT;
    uint64_t hash = hash_mix(gathered->sampled.key + sampled->is_return, sampled->address);
    if (addresses->count >= limit || (sampled->is_return && gathered->return_count >= limit / 4) ||
        table_get(&all->known, hash))
        return;
    table_add(&all->known, hash, gathered);
    array_push(addresses, *sampled);
    gathered->return_count += sampled->is_return;
    gathered->early_count += is_early(all, gathered);
}

/* A failure to read ends the pass in silence: the main pass will meet it too. */
static void read_record(struct sampled_addresses *all)
{
    if (all->is_mid_record)
        memory_exhausted();
    all->is_mid_record = true;
    if (!all->space) {
        all->recording = locator_reopen_recording(all->locator, 0);
        all->space = space_create(all->recording);
        all->sieve = address_sieve_create(all->arch, keep_address, all);
        space_begin_era(all->space);
    }
    struct record record;
    struct error error;
    if (!all->recording || recording_next(all->recording, &record, &error) != READ_RECORD) {
        end_pass(all);
    } else if (record.type == RECORD_SAMPLE) {
        struct view view = space_view(all->space, &record);
        address_sieve_pass(all->sieve, &record, &view);
        all->sample_count++;
        all->sample_bytes += record.bytes.size;
    } else {
        space_apply(all->space, &record);
        if (space_era_is_full(all->space))
            space_begin_era(all->space);
    }
    all->is_mid_record = false;
}

static const void *get_at_end(struct sampled_addresses *all, const struct table *table,
                              uint64_t key)
{
    LOCKED(&all->lock);
    while (!all->has_ended)
        read_record(all);
    return table_get(table, key);
}

sampled_address_list sampled_in_mapping(struct sampled_addresses *all, uint64_t key)
{
    const struct gathered_mapping *gathered = get_at_end(all, &all->mappings, key);
    return gathered ? gathered->sampled.addresses : (sampled_address_list){0};
}

size_t sampled_guest_count(struct sampled_addresses *all)
{
    get_at_end(all, &all->groups, 0);
    return all->guest_count;
}

sampled_mapping_list sampled_in_group(struct sampled_addresses *all, uint64_t group_key)
{
    const sampled_mapping_list *group = get_at_end(all, &all->groups, group_key);
    return group ? *group : (sampled_mapping_list){0};
}

sampled_mapping_list sampled_first_in_group(struct sampled_addresses *all, uint64_t group_key)
{
    LOCKED(&all->lock);
    while (!all->has_ended && all->mappings.count < START_MAPPINGS &&
           (is_at_start(all) || !table_get(&all->groups, group_key)))
        read_record(all);
    const sampled_mapping_list *group = table_get(&all->groups, group_key);
    sampled_mapping_list first = {0};
    for (size_t i = 0; group && i < group->count; i++) {
        const struct gathered_mapping *gathered =
            CONTAINER_OF(group->items[i], struct gathered_mapping, sampled);
        if (gathered->number >= START_MAPPINGS || (i && !gathered->is_at_start))
            break;
        array_push(&first, group->items[i]);
    }
    return first;
}

sampled_address_list sampled_first_in_mapping(struct sampled_addresses *all, uint64_t key)
{
    LOCKED(&all->lock);
    const struct gathered_mapping *gathered;
    while (!(gathered = table_get(&all->mappings, key)) && !all->has_ended)
        read_record(all);
    while (!all->has_ended && is_early(all, gathered))
        read_record(all);
    sampled_address_list copy = {0};
    for (size_t i = 0; gathered && i < gathered->early_count; i++)
        array_push(&copy, gathered->sampled.addresses.items[i]);
    return copy;
}
