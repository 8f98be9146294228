#include "resolve/lookup.h"

enum { SET_BITS = 15, SET_SIZE = 64 };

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
    struct cache_set *sets;    /* aligned, within `storage` */
    struct timed_frame *timed; /* one for each set; NULL until there is such code */
    char storage[(SET_SIZE << SET_BITS) + SET_SIZE];
};

struct lookup *lookup_create(struct resolver *resolver)
{
    struct lookup *lookup = NEW(struct lookup);
    lookup->resolver = resolver;
    lookup->sets = (void *)(lookup->storage + -(uintptr_t)lookup->storage % SET_SIZE);
    return lookup;
}

void lookup_destroy(struct lookup *lookup)
{
    if (lookup)
        free(lookup->timed);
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

static inline size_t set_of(const struct cached_frame *key)
{
    return (size_t)((((key->user + key->kernel) << 16) + key->address) * 0x9e3779b97f4a7c15U >>
                    (64 - SET_BITS));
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
    size_t index = set_of(&key);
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
            lookup->timed = memory_new(1 << SET_BITS, sizeof *lookup->timed);
        lookup->timed[index] = (struct timed_frame){key, place.valid_from, place.valid_until};
    } else {
        lookup->sets[index] = (struct cache_set){key, lookup->sets[index].newer};
    }
    return key.frame;
}

const struct frame *lookup_frame(struct lookup *lookup, const struct view *view, enum cpu_mode mode,
                                 uint64_t address, bool is_return)
{
    struct cached_frame key = key_of(view, mode, address, is_return);
    const struct cache_set *set = &lookup->sets[set_of(&key)];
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
    const struct cache_set *set = &lookup->sets[set_of(&key)];
    if (step == PREFETCH_SLOT) {
        prefetch(set);
        return;
    }
    const struct frame *frame = set->newer.address == address ? set->newer.frame : set->older.frame;
    prefetch(frame);
}
