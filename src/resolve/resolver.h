/* Joins spaces, images and the locator: from an address to its object, frame, bytes or reason. */
#pragma once

#include "base/text.h"
#include "resolve/frame.h"
#include "resolve/sample_test.h"
#include "space/space.h"

struct resolver_options {
    bool no_demangle;
    bool no_demangle_kernel;
    bool guest_code;        /* guests run what is mapped in their VMM */
    string_list hints;      /* --map-adjustment */
    string_list hint_lists; /* --map-adjustments */
};

/* What providers of objects work from. */
struct resolver_context {
    const struct resolver_options *options;
    const struct recording *recording;
    const struct recording_info *info;
    const struct space *space;
    struct locator *locator;
    struct notes *notes;
    const struct arch *arch; /* of the kernel; NULL if unknown */
};

/* A provider's word on how sure it is that the object's code lay there. See claims.h. */
struct claim {
    enum identity identity;   /* zeroed memory is proven, and is not tested */
    bool is_displaced;        /* the mapping alone refutes it */
    bool fits_badly;          /* likewise, unless the samples confirm it */
    bool is_of_mapping_alone; /* other mappings of the file are not in doubt for the same cause */
    bool is_hint;             /* it holds across the mappings of a process */
    uint64_t start;           /* in anonymous memory: the addresses that it is about */
    uint64_t end;
    uint64_t skew; /* how far the place's address is from where the object's code would have it */
};

/* Where an address leads. */
struct place {
    struct object *object; /* never NULL */
    uint64_t address;      /* in the object's numbering */
    uint64_t file_offset;
    const struct mapping *mapping; /* NULL if the recording has none */
    enum cpu_mode mode;            /* as given, or as decided; MODE_UNKNOWN if ambiguous */
    enum reason doubt;             /* about the placing itself, such as REASON_INFERRED */
    bool depends_on_time;          /* the same spaces may lead elsewhere at another moment */
    uint64_t valid_from;           /* if so, it holds at least from this time until before that */
    uint64_t valid_until;
    struct claim claim;
};

/* Notes that the place, which holds at `time`, may be another on the other side of `change`. */
static inline void place_changes_at(struct place *place, uint64_t time, uint64_t change)
{
    if (!place->depends_on_time)
        place->valid_until = UINT64_MAX;
    place->depends_on_time = true;
    if (change <= time)
        place->valid_from = MAX(place->valid_from, change);
    else
        place->valid_until = MIN(place->valid_until, change);
}

/* Fails on a malformed hint, and the like. The context is copied. */
struct resolver *resolver_create(const struct resolver_context *context, struct error *error);
void resolver_destroy(struct resolver *resolver);
const struct resolver_context *resolver_context(const struct resolver *resolver);
/* The providers, for questions that only they can answer. */
struct kernels *resolver_kernels(const struct resolver *resolver);
struct anonymous_code *resolver_anonymous_code(const struct resolver *resolver);
/* Empty for a live pipe. */
struct sampled_addresses *resolver_addresses(const struct resolver *resolver);
/* After a pass over all samples: warns of hints that none hit. */
void resolver_finish(struct resolver *resolver, bool callers_named);

/*
 * Only for a live pipe, whose samples test files as they come, and whose JITs may still write. For
 * the thread that reads, before it takes the view of the `present` sample. `samples` are that one,
 * or later ones with the same mappings. Returns whether any sample so far has tested a file.
 */
bool resolver_observe(struct resolver *resolver, struct space *space, const struct record *present,
                      const struct record *samples, size_t count);
/*
 * Lets go of what is known about the mappings of processes that are gone. For the thread that reads
 * a live pipe, when no sample is waiting to be named. It is cheap unless there is much to forget.
 */
void resolver_forget_gone(struct resolver *resolver);

/* All that follows is thread-safe. MODE_UNKNOWN is decided by mappings, then architecture. */
struct place resolver_place(struct resolver *resolver, const struct view *view, enum cpu_mode mode,
                            uint64_t address);
/* Bytes at an address as it ran. Text pokes apply only if the space has a history. */
size_t resolver_read(struct resolver *resolver, const struct view *view, enum cpu_mode mode,
                     uint64_t address, uint8_t *bytes, size_t size, struct code_origin *origin);

const struct frame *resolver_frame(struct resolver *resolver, const struct place *place,
                                   bool is_return);
/* Whoever records without build-ids knows that; and perf gives none to what only callers are in. */
static inline bool is_unexpected_doubt(enum reason doubt)
{
    return doubt && doubt != REASON_NO_BUILD_ID;
}

/* Whether any frame so far has an unexpected doubt. */
bool resolver_has_doubted(const struct resolver *resolver);
const struct function *resolver_function(struct resolver *resolver, struct object *object,
                                         const struct symbol *symbol);
/* Reads DWARF on first use. Never NULL, and never empty. */
const struct frame_source *frame_source(struct resolver *resolver, const struct frame *frame);

/* Providers hand over each object that they make; it is destroyed with the resolver. */
void resolver_adopt(struct resolver *resolver, struct object *object);

typedef ARRAY(struct object *) object_list;
/* The objects made so far, sorted by path. The caller frees the list. */
object_list resolver_objects(struct resolver *resolver);
