/*
 * An object is what addresses belong to: a file, the kernel, a module, a BPF program, a process's
 * JIT code, or nothing. It numbers its own addresses: as linked for an ELF file at hand, by file
 * offset for one that is not, and as they ran for all else. Any thread may call any function.
 */
#pragma once

#include "arch/arch.h"
#include "debuginfo/debug_info.h"
#include "image/symbols.h"
#include "locate/locate.h"

enum object_kind {
    OBJECT_NONE, /* no mapping */
    OBJECT_FILE,
    OBJECT_VDSO,
    OBJECT_ANONYMOUS,
    OBJECT_JIT,
    OBJECT_KERNEL,
    OBJECT_MODULE,
    OBJECT_BPF,
};

struct naming {
    struct symbol symbol;
    enum reason missing; /* why there is no symbol; REASON_NONE if there is one */
    enum reason doubt;   /* why the symbol is unverified; REASON_NONE if it is verified */
};

/* Strings are printable, and live with the object. */
struct code_origin {
    const char *source; /* where the bytes came from: a path, or "the recording" */
    const char *caveat; /* how they may differ from what ran, or NULL */
    const char *remedy; /* without bytes: what to supply */
    bool from_live_kernel;
    bool is_unpatched; /* from a vmlinux or .ko: see kernel_size_before_patch() */
};

struct object;
struct sample_test;
struct sampled_address;

/* Only `name` is required. */
struct object_ops {
    struct naming (*name)(struct object *object, uint64_t address);
    size_t (*read)(struct object *object, uint64_t address, uint64_t time, uint8_t *bytes,
                   size_t size, struct code_origin *origin);
    /* The ELF file behind the object, found on first use. Its address is the object's - bias. */
    struct binary *(*binary)(struct object *object, uint64_t *bias);
    /* For lines that are not in the binary's DWARF. */
    size_t (*positions)(struct object *object, uint64_t address, struct source_position *positions,
                        size_t capacity);
    /* The text of the line at `address`, where the object carries it (BPF); raw, or NULL. */
    const char *(*source_text)(struct object *object, uint64_t address);
    /* Unwind tables that are in no ELF file, at an object address; they may be empty. */
    struct elf_section (*eh_frame)(struct object *object);
    void (*each_symbol)(struct object *object,
                        void (*visit)(void *context, const struct symbol *symbol), void *context);
    /* Sees each address first when samples test the object. False leaves it out of the test. */
    bool (*screen_sample)(struct object *object, struct sample_test *test,
                          struct sampled_address *sampled);
    void (*destroy)(struct object *object);
};

/* The first member of each provider's own structure. Constant once resolver_adopt() has it. */
struct object {
    const struct object_ops *ops;
    enum object_kind kind;
    bool in_kernel;
    bool in_guest;
    int32_t guest_pid;         /* of its VMM; 0 on the host, and where no guest is known */
    const char *path;          /* printable, as `script` shows it: "/usr/bin/ls", "[ext4]" */
    const char *name;          /* printable, as `report` shows it: "ls", "[ext4]" */
    const char *recorded_path; /* printable, as `explain` shows it */
    struct build_id build_id;
    const struct arch *arch; /* of its code; NULL if unknown */
    bool big_endian;

    /* For `explain`; each may be NULL. */
    const struct search *search; /* how its names were found, or not */
    const char *names_source;
    const char *remedy; /* overrides that of the search */

    enum reason missing;     /* for name_nothing() */
    struct object *original; /* for the operations of one that stands in for another */
};

/* The `name` of an object that has no names, all for one reason. */
struct naming name_nothing(struct object *object, uint64_t address);
/* Only that. */
extern const struct object_ops nameless_ops;
/* The `read` and `binary` of an object that has those of its `original`. */
size_t read_original(struct object *object, uint64_t address, uint64_t time, uint8_t *bytes,
                     size_t size, struct code_origin *origin);
struct binary *binary_of_original(struct object *object, uint64_t *bias);
/* The `each_symbol` of an object whose names are those of its binary. */
void each_symbol_of_binary(struct object *object,
                           void (*visit)(void *context, const struct symbol *symbol),
                           void *context);

static inline struct naming object_name(struct object *object, uint64_t address)
{
    return object->ops->name(object, address);
}

/* Strays are user addresses in no mapping. */
static inline bool object_is_of_strays(const struct object *object)
{
    return object->kind == OBJECT_NONE && !object->in_kernel;
}

/* Copies as many of the bytes at `address` as are known, as they were at `time`. */
size_t object_read(struct object *object, uint64_t address, uint64_t time, uint8_t *bytes,
                   size_t size, struct code_origin *origin);
/* NULL without an ELF file. */
struct binary *object_binary(struct object *object, uint64_t *bias);
struct elf_image *object_image(struct object *object);
/* As debug_info_positions(). */
size_t object_positions(struct object *object, uint64_t address, struct source_position *positions,
                        size_t capacity);
/* The most specific remedy for a problem with this object. */
const char *object_remedy(const struct object *object, enum reason reason);
/* An order by what is shown of objects, the same in every run. NULL comes first. */
int object_compare(const struct object *a, const struct object *b);
