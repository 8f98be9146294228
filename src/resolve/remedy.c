#include "resolve/remedy.h"

#include "resolve/binary.h"

static bool is_built_by_go(const struct object *object)
{
    /* Tallies hold objects as constants; finding a binary only fills a cache. */
    uint64_t bias;
    struct binary *binary =
        object->kind == OBJECT_FILE ? object_binary((struct object *)object, &bias) : NULL;
    return binary && (elf_image_header(binary_image(binary), ".go.buildinfo") ||
                      elf_image_header(binary_image(binary), ".note.go.buildid"));
}

static const char *remedy_for_go(enum reason reason)
{
    switch (reason) {
    case REASON_NO_SYMBOLS:
        return "build it with go build, without -ldflags=-s, and do not strip it";
    case REASON_NO_BUILD_ID:
    case REASON_VOUCHED:
        return "build it with Go 1.24 or later, or with go build -ldflags=-B=0xHEX, where HEX is "
               "40 digits that no other build has";
    case REASON_NO_UNWIND_DATA:
    case REASON_BAD_FRAME:
        return "record with perf record -g, since Go keeps frame pointers";
    default:
        return NULL;
    }
}

const char *remedy_for_runtime(const struct object *object, enum reason reason)
{
    if (!object)
        return NULL;
    if (reason == REASON_NOT_ELF && !object->in_kernel)
        return reason_remedy(reason); /* no other copy of the file would help */
    if (reason == REASON_NO_UNWIND_DATA && object->kind == OBJECT_JIT)
        return "have the JIT keep frame pointers, or write unwind data into a jitdump";
    const char *remedy = remedy_for_go(reason);
    return remedy && is_built_by_go(object) ? remedy : NULL;
}
