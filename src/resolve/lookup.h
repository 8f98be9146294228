/* One thread's cache in front of the resolver; a hit takes no lock. */
#pragma once

#include "resolve/resolver.h"

/* Spaces are immutable, so a serial or an address stands for their contents. */
struct cached_frame {
    uint64_t user;    /* with the mode in its low byte */
    uintptr_t kernel; /* with is_return in its low bit */
    uint64_t address;
    const struct frame *frame;
};

/* One line of the processor's cache. */
struct cache_set {
    struct cached_frame slots[2]; /* the newer first */
};

enum { PLANTED_BITS = 6 };

struct lookup {
    struct resolver *resolver;
    bool met_folded;        /* it has given a frame with `is_folded` */
    bool strays_alike;      /* user addresses in no mapping all get the frame of address 0 */
    struct cache_set *sets; /* aligned, within `storage` */
    unsigned set_bits;
    size_t additions; /* since it last grew */
    char *storage;
    struct timed_frame *timed; /* 1 << MOST_SET_BITS; NULL until there is such code */
    /* Return addresses that are named as they are. They stay out of `sets`, so as to be counted. */
    uint64_t planted_count;
    struct cached_frame planted[1 << PLANTED_BITS];
};

struct lookup *lookup_create(struct resolver *resolver);
void lookup_destroy(struct lookup *lookup);
struct resolver *lookup_resolver(const struct lookup *lookup);
/* The unnamed frame of a word in a user call chain that is no return address. */
const struct frame *lookup_stray(struct lookup *lookup, const struct view *view, uint64_t address);

/* Only the last three functions are for callers. They are inline since every frame passes there. */
const struct frame *lookup_missed(struct lookup *lookup, const struct view *view,
                                  enum cpu_mode mode, uint64_t address, bool is_return);

static inline struct cached_frame lookup_key(const struct view *view, enum cpu_mode mode,
                                             uint64_t address, bool is_return)
{
    /* All processes share the kernel's entries, and a new BPF program leaves theirs alone. */
    bool of_host_process = mode == MODE_USER && !view->kernel->guest_pid;
    return (struct cached_frame){
        .user = (mode == MODE_KERNEL ? 0 : view->user->serial << 8) | mode,
        .kernel = (of_host_process ? 0 : (uintptr_t)view->kernel) | is_return,
        .address = address,
    };
}

/* Without `kernel`: a prefetch does not know is_return yet, and there is mostly one kernel. */
static inline size_t lookup_index(const struct cached_frame *key, unsigned bits)
{
    return (size_t)(((key->user << 24) + key->address) * 0x9e3779b97f4a7c15U >> (64 - bits));
}

static inline struct cache_set *lookup_set(const struct lookup *lookup,
                                           const struct cached_frame *key)
{
    return &lookup->sets[lookup_index(key, lookup->set_bits)];
}

/* No key is all zeros, so an empty slot answers nothing. */
static inline bool lookup_answers(const struct cached_frame *slot, const struct cached_frame *key)
{
    return slot->address == key->address && slot->user == key->user && slot->kernel == key->kernel;
}

/* For a caller that has many addresses of one view and mode, and so makes their key once. */
static inline const struct frame *lookup_by_key(struct lookup *lookup, const struct view *view,
                                                enum cpu_mode mode, struct cached_frame key)
{
    const struct cache_set *set = lookup_set(lookup, &key);
    /* Chosen without a branch, which could not be predicted. */
    const struct cached_frame *slot = &set->slots[set->slots[0].address != key.address];
    if (__builtin_expect(lookup_answers(slot, &key), 1))
        return slot->frame;
    return lookup_missed(lookup, view, mode, key.address, key.kernel & 1);
}

/* A return address is named by the byte before it, if a call pushed it. Never NULL. */
static inline const struct frame *lookup_frame(struct lookup *lookup, const struct view *view,
                                               enum cpu_mode mode, uint64_t address, bool is_return)
{
    return lookup_by_key(lookup, view, mode, lookup_key(view, mode, address, is_return));
}

/* For a lookup that will come soon. */
static inline void lookup_prefetch(const struct lookup *lookup, const struct view *view,
                                   enum cpu_mode mode, uint64_t address)
{
    struct cached_frame key = lookup_key(view, mode, address, false);
    prefetch(lookup_set(lookup, &key));
}
