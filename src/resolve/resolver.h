/* Joins spaces, images and the locator: from an address to its object, frame, bytes or reason. */
#pragma once

#include "base/text.h"
#include "resolve/frame.h"
#include "space/space.h"

struct resolver_options {
    bool no_demangle;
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

/* Where an address leads. */
struct place {
    struct object *object; /* never NULL */
    uint64_t address;      /* in the object's numbering */
    uint64_t file_offset;
    const struct mapping *mapping; /* NULL if the recording has none */
    enum cpu_mode mode;            /* as given, or as decided; MODE_UNKNOWN if ambiguous */
    enum reason doubt;             /* about the placing itself, such as REASON_INFERRED */
    bool depends_on_time;          /* the same spaces may lead elsewhere at another moment */
};

/* Fails on a malformed hint, and the like. The context is copied. */
struct resolver *resolver_create(const struct resolver_context *context, struct error *error);
void resolver_destroy(struct resolver *resolver);
const struct resolver_context *resolver_context(const struct resolver *resolver);
/* The providers, for questions that only they can answer. */
struct kernels *resolver_kernels(const struct resolver *resolver);
struct anonymous_code *resolver_anonymous_code(const struct resolver *resolver);
/* After a pass over all samples: warns of hints that none hit. */
void resolver_finish(struct resolver *resolver);

/* All that follows is thread-safe. MODE_UNKNOWN is decided by mappings, then by the architecture.
 */
struct place resolver_place(struct resolver *resolver, const struct view *view, enum cpu_mode mode,
                            uint64_t address);
/* Bytes at an address as it ran. Text pokes apply only if the space has a history. */
size_t resolver_read(struct resolver *resolver, const struct view *view, enum cpu_mode mode,
                     uint64_t address, uint8_t *bytes, size_t size, struct code_origin *origin);

const struct frame *resolver_frame(struct resolver *resolver, const struct place *place,
                                   bool is_return);
const struct function *resolver_function(struct resolver *resolver, struct object *object,
                                         const struct symbol *symbol);
/* Reads DWARF on first use. Never NULL, and never empty. */
const struct frame_source *frame_source(struct resolver *resolver, const struct frame *frame);

/* Providers hand over each object that they make; it is destroyed with the resolver. */
void resolver_adopt(struct resolver *resolver, struct object *object);

typedef ARRAY(struct object *) object_list;
/* The objects made so far, sorted by path. The caller frees the list. */
object_list resolver_objects(struct resolver *resolver);
