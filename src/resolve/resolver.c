/* Decides which side an address is on, and hands it to the provider of objects there. */
#include "resolve/resolver.h"

#include "resolve/address_sieve.h"
#include "resolve/anonymous.h"
#include "resolve/binary.h"
#include "resolve/claims.h"
#include "resolve/embedded_symbols.h"
#include "resolve/frame_store.h"
#include "resolve/kernel/kernel.h"

struct resolver {
    struct resolver_context context;
    struct frame_store *frames;
    atomic_bool has_doubted;
    struct user_files *files;
    struct libraries libraries;
    struct sampled_addresses *addresses;
    struct claims *claims;
    struct address_sieve *sieve; /* NULL unless the input is a live pipe */
    bool standing_changed;       /* by the sample that is in the sieve */
    bool has_tested;
    struct kernels *kernels;
    struct anonymous_code *anonymous;
    struct embedded_symbols *embedded; /* or NULL */
    enum address_side recorded_side;
    _Atomic(enum identity) unloadable; /* the locator's answer; IDENTITY_UNKNOWN until asked */
    struct object unmapped_user;
    struct object unmapped_kernel;
    struct object ambiguous;
    struct object guest_user;
    struct object guest_kernel;
    struct object hypervisor;

    struct lock objects_lock;
    object_list objects;
};

/* Stands for the addresses that lead nowhere, for one reason. */
static struct object nowhere(enum reason reason, bool in_kernel)
{
    static const char name[] = "[unknown]";
    return (struct object){.ops = &nameless_ops,
                           .in_kernel = in_kernel,
                           .path = name,
                           .name = name,
                           .recorded_path = name,
                           .missing = reason};
}

static anonymous_placer place_anonymous;
static address_visitor observe_address;

/* SIDE_AMBIGUOUS, unless it was made with --all-user or --all-kernel. */
static enum address_side recorded_side(const struct recording *recording)
{
    uint64_t common = ATTR_EXCLUDE_USER | ATTR_EXCLUDE_KERNEL;
    for (size_t i = 0; i < recording_event_count(recording); i++)
        if (!event_is_auxiliary(recording_event(recording, i)))
            common &= recording_event(recording, i)->attr.flags;
    if (common == ATTR_EXCLUDE_KERNEL)
        return SIDE_USER;
    return common == ATTR_EXCLUDE_USER ? SIDE_KERNEL : SIDE_AMBIGUOUS;
}

struct resolver *resolver_create(const struct resolver_context *context, struct error *error)
{
    struct resolver *resolver = NEW(struct resolver);
    resolver->context = *context;
    resolver->unloadable = IDENTITY_UNKNOWN;
    resolver->recorded_side = recorded_side(context->recording);
    resolver->unmapped_user = nowhere(REASON_NO_MAPPING, false);
    resolver->unmapped_kernel = nowhere(REASON_NO_MAPPING, true);
    resolver->ambiguous = nowhere(REASON_AMBIGUOUS_ADDRESS, false);
    resolver->guest_user = nowhere(REASON_GUEST_CODE, false);
    resolver->guest_kernel = nowhere(REASON_GUEST_CODE, true);
    resolver->guest_user.in_guest = resolver->guest_kernel.in_guest = true;
    resolver->hypervisor = nowhere(REASON_HYPERVISOR_CODE, false);
    resolver->frames =
        frame_store_create(!context->options->no_demangle, !context->options->no_demangle_kernel);
    resolver->files = user_files_create(resolver);
    resolver->embedded = embedded_symbols_create(resolver);
    resolver->libraries.files = resolver->files;
    resolver->addresses = sampled_addresses_create(context->locator, context->arch,
                                                   context->options->hints.count ||
                                                       context->options->hint_lists.count);
    resolver->claims = claims_create(resolver, place_anonymous);
    if (!locator_can_reopen_recording(context->locator))
        resolver->sieve = address_sieve_create(context->arch, observe_address, resolver);
    resolver->kernels = kernels_create(resolver);
    resolver->anonymous = anonymous_code_create(resolver, &resolver->libraries, error);
    if (resolver->anonymous)
        return resolver;
    resolver_destroy(resolver);
    return NULL;
}

void resolver_destroy(struct resolver *resolver)
{
    if (!resolver)
        return;
    array_each (object, &resolver->objects)
        if ((*object)->ops->destroy)
            (*object)->ops->destroy(*object);
    array_free(&resolver->objects);
    anonymous_code_destroy(resolver->anonymous);
    kernels_destroy(resolver->kernels);
    address_sieve_destroy(resolver->sieve);
    embedded_symbols_destroy(resolver->embedded);
    claims_destroy(resolver->claims);
    sampled_addresses_destroy(resolver->addresses);
    libraries_free(&resolver->libraries);
    user_files_destroy(resolver->files);
    frame_store_destroy(resolver->frames);
    free(resolver);
}

const struct resolver_context *resolver_context(const struct resolver *resolver)
{
    return &resolver->context;
}

struct kernels *resolver_kernels(const struct resolver *resolver)
{
    return resolver->kernels;
}

struct anonymous_code *resolver_anonymous_code(const struct resolver *resolver)
{
    return resolver->anonymous;
}

struct sampled_addresses *resolver_addresses(const struct resolver *resolver)
{
    return resolver->addresses;
}

void resolver_finish(struct resolver *resolver, bool callers_named)
{
    anonymous_code_finish(resolver->anonymous, callers_named);
}

static struct place place_nowhere(struct object *nowhere, enum cpu_mode mode, uint64_t address)
{
    return (struct place){
        .object = nowhere, .address = address, .file_offset = address, .mode = mode};
}

static const struct mapping *user_mapping(const struct user_space *user, uint64_t address)
{
    const struct mapping *mapping = regions_find(user->regions, address);
    if (!mapping && user->before_exec)
        return regions_find(user->before_exec->regions, address);
    return mapping;
}

static struct place place_anonymous(struct resolver *resolver, const struct view *view,
                                    const struct mapping *mapping, uint64_t address)
{
    struct place place = place_nowhere(&resolver->unmapped_user, MODE_USER, address);
    /* mremap() leaves no record, so a hint may also fill a hole. */
    if (mapping)
        anonymous_code_place(resolver->anonymous, view, mapping, address, &place);
    else
        anonymous_code_place_unmapped(resolver->anonymous, view, address, &place);
    return place;
}

/*
 * If a library can be unloaded, another can take its place, and the recording may lack that. So can
 * the next program at a fixed address, if the records of an exec were lost.
 */
static void doubt_if_unloadable(struct resolver *resolver, const struct view *view,
                                struct place *place)
{
    enum identity identity = resolver->unloadable;
    if (identity <= place->claim.identity || place->claim.identity > IDENTITY_WEAK ||
        !is_file_text(place->mapping) || !object_image(place->object))
        return;
    bool stays = library_stays_loaded(&resolver->libraries, view->user, place->mapping, false);
    if (stays && elf_image_facts(object_image(place->object))->type != ET_EXEC)
        return;
    if (identity == IDENTITY_UNKNOWN)
        resolver->unloadable = identity = locator_identity_of_unloadable(resolver->context.locator);
    if (identity > place->claim.identity && (!stays || identity == IDENTITY_SUSPECT)) {
        place->claim.is_of_mapping_alone = true;
        place->claim.identity = identity;
    }
}

static struct place claimed_in_process(struct resolver *resolver, const struct view *view,
                                       uint64_t address)
{
    bool in_guest = view->kernel->guest_pid;
    enum cpu_mode mode = in_guest ? MODE_GUEST_USER : MODE_USER;
    const struct mapping *mapping = user_mapping(view->user, address);
    if (!mapping && in_guest)
        return place_nowhere(&resolver->guest_user, mode, address);
    struct place place = {0};
    if (!mapping || mapping->backing->kind == BACKING_ANONYMOUS)
        place = place_anonymous(resolver, view, mapping, address);
    else
        user_files_place(resolver->files, mapping, address, &place);
    place.mapping = mapping;
    place.mode = mode;
    doubt_if_unloadable(resolver, view, &place);
    return place;
}

static bool is_in_doubt(const struct place *place)
{
    return place->claim.identity;
}

/* Returns whether the claim stands. */
static bool test_claim(struct resolver *resolver, const struct view *view, uint64_t address,
                       struct place *place)
{
    enum standing standing = claims_judge(resolver->claims, view, address, place);
    if (standing == CLAIM_UNREFUTED && place->claim.identity == IDENTITY_SUSPECT && !place->doubt &&
        !place->claim.is_of_mapping_alone && !place->object->in_kernel)
        place->doubt = REASON_NO_BUILD_ID;
    return standing != CLAIM_REFUSED;
}

static bool lacks_evidence(const struct place *place)
{
    const struct search *search = place->object->search;
    return search &&
           (search->failure == REASON_FILE_UNVERIFIABLE || search->failure == REASON_FILE_CHANGED);
}

static struct place place_in_process(struct resolver *resolver, const struct view *view,
                                     uint64_t address)
{
    struct place place = claimed_in_process(resolver, view, address);
    bool is_refused = is_in_doubt(&place) && !test_claim(resolver, view, address, &place);
    if ((is_refused || lacks_evidence(&place)) && is_file_text(place.mapping)) {
        struct place other = place;
        if (user_files_place_instead(resolver->files, place.mapping, address, &other) &&
            test_claim(resolver, view, address, &other))
            return other;
    }
    if (is_refused)
        claims_contradict(resolver->claims, view, address, &place);
    if (view->user->jitdumps && place.mapping && place.mapping->backing->kind == BACKING_FILE)
        anonymous_code_place_in_file(resolver->anonymous, view, place.mapping, address, &place);
    return place;
}

/* `known` tells whether anything is known to lie there; the place has the reason if not. */
static struct place place_in_kernel(struct resolver *resolver, const struct view *view,
                                    uint64_t address, bool *known)
{
    struct place place = {0};
    *known = kernels_place(resolver->kernels, view, address, &place);
    place.mode = view->kernel->guest_pid ? MODE_GUEST_KERNEL : MODE_KERNEL;
    if (is_in_doubt(&place) && !test_claim(resolver, view, address, &place))
        claims_contradict(resolver->claims, view, address, &place);
    return place;
}

static void observe_address(void *context, const struct view *view, enum cpu_mode mode,
                            const struct sampled_address *sampled)
{
    struct resolver *resolver = context;
    uint64_t address = sampled->address - sampled->is_return;
    struct place place = {0};
    if (!is_kernel_mode(mode))
        place = claimed_in_process(resolver, view, address);
    else if (regions_find(view->kernel->modules, address))
        kernels_place(resolver->kernels, view, address, &place);
    if (is_file_text(place.mapping) && lacks_evidence(&place))
        user_files_place_instead(resolver->files, place.mapping, address, &place);
    if (!is_in_doubt(&place))
        return;
    resolver->has_tested = true;
    resolver->standing_changed |= claims_observe(resolver->claims, view, &place, sampled,
                                                 space_next_serial(resolver->context.space));
}

bool resolver_observe(struct resolver *resolver, struct space *space, const struct record *present,
                      const struct record *samples, size_t count)
{
    if (resolver->has_tested)
        claims_forget_gone(resolver->claims, true);
    struct view view = space_view(space, present);
    resolver->standing_changed = anonymous_code_follow(
        resolver->anonymous, &view, recording_progress(resolver->context.recording).bytes_read);
    for (size_t i = 0; i < count; i++) {
        view.time = samples[i].time;
        address_sieve_pass(resolver->sieve, &samples[i], &view);
    }
    if (resolver->standing_changed)
        space_renew_snapshots(space);
    return resolver->has_tested;
}

void resolver_forget_gone(struct resolver *resolver)
{
    claims_forget_gone(resolver->claims, false);
    libraries_trim(&resolver->libraries);
}

/* With --guest-code a guest's view has its VMM's mappings, which hold in either mode. */
static struct place place_in_guest(struct resolver *resolver, const struct view *view,
                                   enum cpu_mode mode, uint64_t address)
{
    bool known;
    bool has_vmm = !view->user->process->guest_pid;
    if ((has_vmm || mode == MODE_GUEST_USER) && user_mapping(view->user, address)) {
        struct place place = place_in_process(resolver, view, address);
        place.mode = mode;
        place.object = kernels_lend_to_guest(resolver->kernels, place.object,
                                             view->kernel->guest_pid, mode == MODE_GUEST_KERNEL);
        return place;
    }
    return mode == MODE_GUEST_KERNEL ? place_in_kernel(resolver, view, address, &known)
                                     : place_in_process(resolver, view, address);
}

static struct place place_without_mode(struct resolver *resolver, const struct view *view,
                                       uint64_t address)
{
    const struct arch *arch = resolver->context.arch;
    const struct mapping *core = view->kernel->core;
    enum address_side rule =
        arch && arch->side_of ? arch->side_of(address, core ? core->start : 0) : SIDE_AMBIGUOUS;
    bool in_process = user_mapping(view->user, address);
    /* Whatever the kernel has there, the answer is the same; this spares loading its symbols. */
    if (in_process && rule == SIDE_USER)
        return place_in_process(resolver, view, address);

    bool in_kernel;
    struct place kernel = place_in_kernel(resolver, view, address, &in_kernel);
    enum address_side side = rule;
    if (in_kernel != in_process)
        side = in_kernel ? SIDE_KERNEL : SIDE_USER;
    if (side == SIDE_AMBIGUOUS && in_kernel)
        side = resolver->recorded_side;
    if (side == SIDE_AMBIGUOUS)
        return place_nowhere(in_kernel ? &resolver->ambiguous : &resolver->unmapped_user,
                             MODE_UNKNOWN, address);
    return side == SIDE_KERNEL ? kernel : place_in_process(resolver, view, address);
}

static struct place place_by_mode(struct resolver *resolver, const struct view *view,
                                  enum cpu_mode mode, uint64_t address)
{
    /* A call chain can cross between host and guest, but a view shows only one of them. */
    bool in_guest = view->kernel->guest_pid;
    bool known;
    switch (mode) {
    case MODE_USER:
        return in_guest ? place_nowhere(&resolver->unmapped_user, mode, address)
                        : place_in_process(resolver, view, address);
    case MODE_KERNEL:
        return in_guest ? place_nowhere(&resolver->unmapped_kernel, mode, address)
                        : place_in_kernel(resolver, view, address, &known);
    case MODE_GUEST_USER:
        return in_guest ? place_in_guest(resolver, view, mode, address)
                        : place_nowhere(&resolver->guest_user, mode, address);
    case MODE_GUEST_KERNEL:
        return in_guest ? place_in_guest(resolver, view, mode, address)
                        : place_nowhere(&resolver->guest_kernel, mode, address);
    case MODE_HYPERVISOR:
        return place_nowhere(&resolver->hypervisor, mode, address);
    default:
        return place_without_mode(resolver, view, address);
    }
}

struct place resolver_place(struct resolver *resolver, const struct view *view, enum cpu_mode mode,
                            uint64_t address)
{
    struct place place = place_by_mode(resolver, view, mode, address);
    if (resolver->embedded)
        embedded_symbols_place(resolver->embedded, address, &place);
    return place;
}

size_t resolver_read(struct resolver *resolver, const struct view *view, enum cpu_mode mode,
                     uint64_t address, uint8_t *bytes, size_t size, struct code_origin *origin)
{
    struct place place = resolver_place(resolver, view, mode, address);
    /* The file goes on where the process may have something else mapped. */
    const struct region *region = regions_from(view->user->regions, address);
    if (!place.object->in_kernel && region && region->start <= address)
        size = (size_t)MIN(size, region->end - address);
    return object_read(place.object, place.address, view->time, bytes, size, origin);
}

const struct frame *resolver_frame(struct resolver *resolver, const struct place *place,
                                   bool is_return)
{
    const struct frame *frame = frame_store_frame(resolver->frames, place, is_return);
    if (is_unexpected_doubt(frame->doubt) && !resolver->has_doubted)
        resolver->has_doubted = true;
    return frame;
}

bool resolver_has_doubted(const struct resolver *resolver)
{
    return resolver->has_doubted;
}

const struct function *resolver_function(struct resolver *resolver, struct object *object,
                                         const struct symbol *symbol)
{
    return frame_store_function(resolver->frames, object, symbol);
}

const struct frame_source *frame_source(struct resolver *resolver, const struct frame *frame)
{
    const struct frame_source *source = atomic_load_explicit(&frame->source, memory_order_acquire);
    return source ? source : frame_store_source(resolver->frames, frame);
}

void resolver_adopt(struct resolver *resolver, struct object *object)
{
    LOCKED(&resolver->objects_lock);
    array_push(&resolver->objects, object);
}

static int compare_listed_objects(const void *a, const void *b)
{
    return object_compare(*(const struct object *const *)a, *(const struct object *const *)b);
}

object_list resolver_objects(struct resolver *resolver)
{
    object_list objects = {0};
    LOCKED(&resolver->objects_lock);
    array_each (object, &resolver->objects)
        array_push(&objects, *object);
    array_sort(&objects, compare_listed_objects);
    return objects;
}
