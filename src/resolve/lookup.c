#include "resolve/lookup.h"

#include "resolve/planted.h"

/* The cache starts small, since fresh memory costs a short run more than misses do. */
enum { FIRST_SET_BITS = 9, GROWTH_BITS = 2, MOST_SET_BITS = 15 };
/* Short processes miss in a cache of any size, so only many misses earn one that outgrows L2. */
enum { CHEAP_SET_BITS = 13, MISSES_PER_SET = 8 };

/* Code that a jitdump or a hint puts there only for a while. */
struct timed_frame {
    struct cached_frame cached;
    uint64_t from;
    uint64_t until;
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
    struct lookup *lookup = NEW_APART(struct lookup);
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

static void remember(struct lookup *lookup, const struct cached_frame *cached)
{
    if (!cached->frame)
        return;
    struct cache_set *set = lookup_set(lookup, cached);
    *set = (struct cache_set){{*cached, set->slots[0]}};
}

static void grow(struct lookup *lookup)
{
    struct lookup old = *lookup;
    allocate_sets(lookup, old.set_bits + GROWTH_BITS);
    for (size_t i = 0; i < (size_t)1 << old.set_bits; i++) {
        remember(lookup, &old.sets[i].slots[1]);
        remember(lookup, &old.sets[i].slots[0]);
    }
    free(old.storage);
}

const struct frame *lookup_missed(struct lookup *lookup, const struct view *view,
                                  enum cpu_mode mode, uint64_t address, bool is_return)
{
    struct cached_frame key = lookup_key(view, mode, address, is_return);
    const struct cached_frame *older = &lookup_set(lookup, &key)->slots[1];
    if (lookup_answers(older, &key))
        return older->frame;
    size_t index = lookup_index(&key, MOST_SET_BITS);
    const struct timed_frame *timed = lookup->timed ? &lookup->timed[index] : NULL;
    if (timed && lookup_answers(&timed->cached, &key) && timed->from <= view->time &&
        view->time < timed->until) {
        lookup->planted_count += is_return && !timed->cached.frame->is_return;
        return timed->cached.frame;
    }

    struct cached_frame *planted = &lookup->planted[lookup_index(&key, PLANTED_BITS)];
    if (lookup_answers(planted, &key)) {
        lookup->planted_count++;
        return planted->frame;
    }

    /* A call can be the last instruction of its mapping. */
    const struct arch *arch = resolver_context(lookup->resolver)->arch;
    unsigned back = is_return && address && !(arch && arch->saves_call_address);
    struct place place = resolver_place(lookup->resolver, view, mode, address - back);
    place.address += back;
    place.file_offset += back;
    if (lookup->strays_alike && object_is_of_strays(place.object))
        place.address = place.file_offset = 0;
    key.frame = resolver_frame(lookup->resolver, &place, is_return);
    lookup->met_folded |= key.frame->is_folded;
    if (back && mode == MODE_USER &&
        is_planted_return(lookup->resolver, view, address, key.frame)) {
        place = resolver_place(lookup->resolver, view, mode, address);
        key.frame = resolver_frame(lookup->resolver, &place, false);
        lookup->met_folded |= key.frame->is_folded;
        lookup->planted_count++;
        if (!place.depends_on_time) {
            *planted = key;
            return key.frame;
        }
    }

    if (place.depends_on_time) {
        if (!lookup->timed)
            lookup->timed = memory_new(1 << MOST_SET_BITS, sizeof *lookup->timed);
        lookup->timed[index] = (struct timed_frame){key, place.valid_from, place.valid_until};
    } else {
        size_t enough = lookup->set_bits < CHEAP_SET_BITS ? 1 : MISSES_PER_SET;
        if (lookup->set_bits < MOST_SET_BITS && ++lookup->additions >> lookup->set_bits >= enough)
            grow(lookup);
        remember(lookup, &key);
    }
    return key.frame;
}

const struct frame *lookup_stray(struct lookup *lookup, const struct view *view, uint64_t address)
{
    struct place place = resolver_place(lookup->resolver, view, MODE_USER, 0);
    if (!object_is_of_strays(place.object))
        return lookup_frame(lookup, view, MODE_USER, address, true);
    place.address = place.file_offset = lookup->strays_alike ? 0 : address;
    return resolver_frame(lookup->resolver, &place, true);
}
