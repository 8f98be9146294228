#include "resolve/lookup.h"

enum { CACHE_BITS = 15 };

/* Spaces are immutable, so their addresses stand for their contents. */
struct cached_frame {
    uintptr_t user;   /* with the mode in its low bits */
    uintptr_t kernel; /* with is_return in its low bit */
    uint64_t address;
    const struct frame *frame;
};

/* Code that a jitdump or a hint puts there only for a while. */
struct timed_frame {
    struct cached_frame cached;
    uint64_t from;
    uint64_t until;
};

struct lookup {
    struct resolver *resolver;
    struct cached_frame cache[1 << CACHE_BITS];
    struct timed_frame timed[1 << CACHE_BITS];
};

struct lookup *lookup_create(struct resolver *resolver)
{
    struct lookup *lookup = NEW(struct lookup);
    lookup->resolver = resolver;
    return lookup;
}

void lookup_destroy(struct lookup *lookup)
{
    free(lookup);
}

struct resolver *lookup_resolver(const struct lookup *lookup)
{
    return lookup->resolver;
}

static inline bool answers(const struct cached_frame *slot, const struct cached_frame *key)
{
    return slot->address == key->address && slot->user == key->user &&
           slot->kernel == key->kernel && slot->frame;
}

const struct frame *lookup_frame(struct lookup *lookup, const struct view *view, enum cpu_mode mode,
                                 uint64_t address, bool is_return)
{
    /* All processes share the kernel's entries, and a new BPF program leaves theirs alone. */
    bool of_host_process = mode == MODE_USER && !view->kernel->guest_pid;
    struct cached_frame key = {
        .user = (mode == MODE_KERNEL ? 0 : (uintptr_t)view->user) | mode,
        .kernel = (of_host_process ? 0 : (uintptr_t)view->kernel) | is_return,
        .address = address,
    };
    uint64_t hash = ((key.user + key.kernel) * 0x10001 + address * 2) * 0x9e3779b97f4a7c15U;
    struct cached_frame *slot = &lookup->cache[hash >> (64 - CACHE_BITS)];
    if (answers(slot, &key))
        return slot->frame;
    struct timed_frame *timed = &lookup->timed[slot - lookup->cache];
    if (answers(&timed->cached, &key) && timed->from <= view->time && view->time < timed->until)
        return timed->cached.frame;

    /* A call can be the last instruction of its mapping. */
    const struct arch *arch = resolver_context(lookup->resolver)->arch;
    unsigned back = is_return && address && !(arch && arch->saves_call_address);
    struct place place = resolver_place(lookup->resolver, view, mode, address - back);
    place.address += back;
    place.file_offset += back;
    key.frame = resolver_frame(lookup->resolver, &place, is_return);
    if (place.depends_on_time)
        *timed = (struct timed_frame){key, place.valid_from, place.valid_until};
    else
        *slot = key;
    return key.frame;
}
