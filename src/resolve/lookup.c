#include "resolve/lookup.h"

/* The cache starts small, since fresh memory costs a short run more than misses do. */
enum { FIRST_SET_BITS = 9, GROWTH_BITS = 2, MOST_SET_BITS = 15 };

/* Spaces are immutable, so their addresses stand for their contents. */
struct cached_frame {
    uintptr_t user;   /* with the mode in its low bits */
    uintptr_t kernel; /* with is_return in its low bit */
    uint64_t address;
    const struct frame *frame;
};

/* One line of the processor's cache. */
struct cache_set {
    struct cached_frame newer;
    struct cached_frame older;
};

/* Code that a jitdump or a hint puts there only for a while. */
struct timed_frame {
    struct cached_frame cached;
    uint64_t from;
    uint64_t until;
};

struct lookup {
    struct resolver *resolver;
    struct cache_set *sets; /* aligned, within `storage` */
    unsigned set_bits;
    size_t additions; /* since it last grew */
    char *storage;
    struct timed_frame *timed; /* 1 << MOST_SET_BITS; NULL until there is such code */
};

static void allocate_sets(struct lookup *lookup, unsigned bits)
{
    lookup->storage = memory_new(1, (sizeof *lookup->sets << bits) + CACHE_LINE);
    lookup->sets = (void *)(lookup->storage + -(uintptr_t)lookup->storage % CACHE_LINE);
    lookup->set_bits = bits;
    lookup->additions = 0;
}

struct lookup *lookup_create(struct resolver *resolver)
{
    struct lookup *lookup = NEW(struct lookup);
    lookup->resolver = resolver;
    allocate_sets(lookup, FIRST_SET_BITS);
    return lookup;
}

void lookup_destroy(struct lookup *lookup)
{
    if (!lookup)
        return;
    free(lookup->timed);
    free(lookup->storage);
    free(lookup);
}

struct resolver *lookup_resolver(const struct lookup *lookup)
{
    return lookup->resolver;
}

static inline struct cached_frame key_of(const struct view *view, enum cpu_mode mode,
                                         uint64_t address, bool is_return)
{
    /* All processes share the kernel's entries, and a new BPF program leaves theirs alone. */
    bool of_host_process = mode == MODE_USER && !view->kernel->guest_pid;
    return (struct cached_frame){
        .user = (mode == MODE_KERNEL ? 0 : (uintptr_t)view->user) | mode,
        .kernel = (of_host_process ? 0 : (uintptr_t)view->kernel) | is_return,
        .address = address,
    };
}

static inline size_t index_of(const struct cached_frame *key, unsigned bits)
{
    return (size_t)((((key->user + key->kernel) << 16) + key->address) * 0x9e3779b97f4a7c15U >>
                    (64 - bits));
}

static inline struct cache_set *set_of(const struct lookup *lookup, const struct cached_frame *key)
{
    return &lookup->sets[index_of(key, lookup->set_bits)];
}

static void remember(struct lookup *lookup, const struct cached_frame *cached)
{
    if (!cached->frame)
        return;
    struct cache_set *set = set_of(lookup, cached);
    *set = (struct cache_set){*cached, set->newer};
}

static void grow(struct lookup *lookup)
{
    struct lookup old = *lookup;
    allocate_sets(lookup, old.set_bits + GROWTH_BITS);
    for (size_t i = 0; i < (size_t)1 << old.set_bits; i++) {
        remember(lookup, &old.sets[i].older);
        remember(lookup, &old.sets[i].newer);
    }
    free(old.storage);
}

/* No key is all zeros, so an empty slot answers nothing. */
static inline bool answers(const struct cached_frame *slot, const struct cached_frame *key)
{
    return slot->address == key->address && slot->user == key->user && slot->kernel == key->kernel;
}

/* Apart, so that a hit does not pay for its registers and stack. */
__attribute__((noinline)) static const struct frame *
resolve_missed(struct lookup *lookup, const struct view *view, enum cpu_mode mode, uint64_t address,
               bool is_return)
{
    struct cached_frame key = key_of(view, mode, address, is_return);
    size_t index = index_of(&key, MOST_SET_BITS);
    const struct timed_frame *timed = lookup->timed ? &lookup->timed[index] : NULL;
    if (timed && answers(&timed->cached, &key) && timed->from <= view->time &&
        view->time < timed->until)
        return timed->cached.frame;

    /* A call can be the last instruction of its mapping. */
    const struct arch *arch = resolver_context(lookup->resolver)->arch;
    unsigned back = is_return && address && !(arch && arch->saves_call_address);
    struct place place = resolver_place(lookup->resolver, view, mode, address - back);
    place.address += back;
    place.file_offset += back;
    key.frame = resolver_frame(lookup->resolver, &place, is_return);

    if (place.depends_on_time) {
        if (!lookup->timed)
            lookup->timed = memory_new(1 << MOST_SET_BITS, sizeof *lookup->timed);
        lookup->timed[index] = (struct timed_frame){key, place.valid_from, place.valid_until};
    } else {
        if (lookup->set_bits < MOST_SET_BITS && ++lookup->additions >> lookup->set_bits)
            grow(lookup);
        remember(lookup, &key);
    }
    return key.frame;
}

const struct frame *lookup_frame(struct lookup *lookup, const struct view *view, enum cpu_mode mode,
                                 uint64_t address, bool is_return)
{
    struct cached_frame key = key_of(view, mode, address, is_return);
    const struct cache_set *set = set_of(lookup, &key);
    if (answers(&set->newer, &key))
        return set->newer.frame;
    if (answers(&set->older, &key))
        return set->older.frame;
    return resolve_missed(lookup, view, mode, address, is_return);
}

void lookup_prefetch(const struct lookup *lookup, const struct view *view, enum cpu_mode mode,
                     uint64_t address, enum prefetch_step step)
{
    struct cached_frame key = key_of(view, mode, address, false);
    const struct cache_set *set = set_of(lookup, &key);
    if (step == PREFETCH_SLOT) {
        prefetch(set);
        return;
    }
    const struct frame *frame = set->newer.address == address ? set->newer.frame : set->older.frame;
    prefetch(frame);
}
