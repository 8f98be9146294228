#include "resolve/remedy.h"

#include "resolve/binary.h"

/* NULL unless the object is a program or library that was found. */
static const struct elf_image *image_of(const struct object *object)
{
    /* Tallies hold objects as constants; finding a binary only fills a cache. */
    return object->kind == OBJECT_FILE ? object_image((struct object *)object) : NULL;
}

static bool is_built_by_go(const struct elf_image *image)
{
    return image && (elf_image_header(image, ".go.buildinfo") ||
                     elf_image_header(image, ".note.go.buildid"));
}

/* A file can take the place of kallsyms only if a recorded build-id checks it. */
static const char *remedy_for_unchecked_kallsyms(const struct object *object)
{
    if (object->in_guest)
        return "record with perf kvm --guestmount DIR record, and read with --guestmount DIR";
    if (object->kind == OBJECT_KERNEL)
        return object->build_id.size || object->remedy ? NULL : "record with perf record --kcore";
    return object->build_id.size
               ? "record with perf record --kcore, or give the module's .ko with --symfs DIR"
               : "load the code first, and then record with perf record --kcore";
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
    if (reason == REASON_KALLSYMS_UNCHECKED)
        return remedy_for_unchecked_kallsyms(object);
    const char *remedy = remedy_for_go(reason);
    const struct elf_image *image = remedy ? image_of(object) : NULL;
    if (is_built_by_go(image))
        return remedy;
    if (reason == REASON_NO_SYMBOLS && image && !elf_image_facts(image)->build_id.size)
        return "install its debug package, or give a copy that is not stripped with --symfs DIR";
    return NULL;
}
