/*
 * libperfatlas: names, instructions and call stacks for Linux perf recordings.
 * Build with: cc program.c $(pkg-config --cflags --libs perfatlas)
 *
 * Threads: one thread at a time may use a recording; different recordings are independent.
 *
 * Ownership: what a function returns belongs to the recording, and lasts until pfa_close(), unless
 * its comment says otherwise. Arguments are copied where they are needed later.
 *
 * Errors: a function that takes a pfa_error returns NULL or -1 on failure and fills it in, unless
 * it is NULL. After "out of memory", only pfa_close() may be called.
 *
 * Growth: structures that the library returns may gain members at their end, so never allocate or
 * copy one. pfa_options may too, which its `size` allows for.
 *
 * Text: names, paths and messages are UTF-8, with control characters written as \xNN.
 */
#ifndef PERFATLAS_H
#define PERFATLAS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PFA_API __attribute__((visibility("default")))

struct pfa_recording;

struct pfa_error {
    char message[1024]; /* names the file, the place and the remedy */
};

enum pfa_flags {
    PFA_NO_STACKS = 1 << 0,
    PFA_NO_INLINE = 1 << 1, /* no inlined frames and no source lines: DWARF is not read for them */
    PFA_NO_DEMANGLE = 1 << 2,
    PFA_NO_TRACE = 1 << 3 /* leave hardware trace undecoded */
};

/* Zero it, and set `size` to its size. Each string is as the flag of that name, or NULL. */
struct pfa_options {
    size_t size;
    uint32_t flags;     /* of enum pfa_flags */
    uint32_t max_stack; /* 0: the default */
    const char *buildid_dir;
    const char *symfs;
    const char *archive;
    const char *kallsyms;
    const char *vmlinux;
    const char *arch;
    const char *itrace;
    const char *const *trust; /* up to a NULL */
};

/* A string that the recording does not have is NULL. */
struct pfa_info {
    const char *arch; /* "x86_64", "arm64", ... */
    const char *hostname;
    const char *os_release;
    const char *perf_version;
    const char *const *events; /* their names */
    size_t event_count;
    int big_endian;
    const char *const *fields; /* those that pfa_get_field() can give for some sample */
    size_t field_count;
};

enum pfa_mode { PFA_MODE_UNKNOWN, PFA_MODE_KERNEL, PFA_MODE_USER, PFA_MODE_OTHER };

/* An address means something only in a process, in a mode, at a time. */
struct pfa_address {
    uint64_t address;
    uint64_t time; /* in nanoseconds, as in samples; UINT64_MAX is the end of the recording */
    int32_t pid;   /* or a thread's id */
    uint32_t mode; /* an enum pfa_mode; UNKNOWN is decided by mappings, then by the architecture */
};

struct pfa_frame {
    const char *name;   /* NULL if unknown */
    const char *reason; /* without a name, why; with one, why it is unverified, or NULL */
    const char *object; /* "/usr/bin/ls", "[ext4]", "[unknown]" */
    uint64_t offset;    /* from the start of the real function; without a name, in the object */
    const char *file;   /* NULL if unknown */
    uint32_t line;
    int in_kernel;
    const struct pfa_frame *inlined_into; /* the next frame out at this address; NULL if real */
};

struct pfa_stack_entry {
    uint64_t address;
    const struct pfa_frame *frame; /* the innermost one there */
};

/* Valid during the call that receives it, but its frames and strings last. */
struct pfa_sample {
    struct pfa_address at;
    int32_t tid; /* -1 if not recorded, as is `cpu` */
    int32_t cpu;
    const char *comm;
    const char *event;
    uint64_t period;
    uint64_t data_address; /* or where a traced branch leads; 0 if not recorded */
    /* Innermost first; without a stack, the sample's address. */
    const struct pfa_stack_entry *stack;
    size_t depth;
    const char *stack_end; /* a reason word, such as "complete"; NULL without a stack */
    size_t branch_count;   /* see pfa_get_branch_field() */
};

/* Any record but a sample. Valid during the call that receives it. */
struct pfa_record {
    const char *type; /* "MMAP2", "COMM", "SWITCH", ... */
    uint32_t type_number;
    int32_t pid; /* each of these three is -1 if not recorded */
    int32_t tid;
    int32_t cpu;
    uint64_t time;     /* 0 if not recorded */
    const void *bytes; /* from its header on, in the recording's byte order */
    size_t size;
};

enum pfa_type { PFA_UNSIGNED, PFA_SIGNED, PFA_TEXT };

/* Valid, with its text, until the visitor returns. */
struct pfa_value {
    uint32_t type;   /* an enum pfa_type */
    uint64_t number; /* for PFA_SIGNED, cast it to int64_t */
    const char *text;
};

/* Such as "0.1.0". */
PFA_API const char *pfa_version(void);

/* `path` is a recording, a bundle, or "-" for standard input. `options` may be NULL. */
PFA_API struct pfa_recording *pfa_open(const char *path, const struct pfa_options *options,
                                       struct pfa_error *error);
/* `recording` may be NULL. */
PFA_API void pfa_close(struct pfa_recording *recording);

PFA_API const struct pfa_info *pfa_get_info(const struct pfa_recording *recording);

/* Says what a private loader put where, as --map-adjustment does. Not from inside `visit`. */
PFA_API int pfa_add_map_hint(struct pfa_recording *recording, const char *hint,
                             struct pfa_error *error);

/*
 * Calls `visit` on this thread for each sample in time order, until it returns other than 0. It may
 * call pfa_resolve() and pfa_read_code(). Returns 0 at the end, or 1 if `visit` stopped it.
 */
PFA_API int pfa_each_sample(struct pfa_recording *recording,
                            int (*visit)(const struct pfa_sample *sample, void *context),
                            void *context, struct pfa_error *error);

/* The same, with the other records between the samples. Either visitor may be NULL. */
PFA_API int pfa_each_record(struct pfa_recording *recording,
                            int (*on_sample)(const struct pfa_sample *sample, void *context),
                            int (*on_record)(const struct pfa_record *record, void *context),
                            void *context, struct pfa_error *error);

/*
 * Inside a visitor: a field of its sample, such as "cgroup", "weight", "ureg.SP" or a tracepoint's
 * "prev_state"; or of its record, such as "path". NULL if it has no such field.
 */
PFA_API const struct pfa_value *pfa_get_field(struct pfa_recording *recording, const char *name);
/* The same for one of the sample's branches, from 0, the newest: "addr_from", "symbol_to", ... */
PFA_API const struct pfa_value *pfa_get_branch_field(struct pfa_recording *recording, size_t branch,
                                                     const char *name);

/* Sets `frames[i]` to the innermost frame at `addresses[i]`; never to NULL. Returns 0. */
PFA_API int pfa_resolve(struct pfa_recording *recording, const struct pfa_address *addresses,
                        size_t count, const struct pfa_frame **frames, struct pfa_error *error);

/* Copies up to `size` bytes of the code at an address, and returns how many. None is a failure. */
PFA_API ptrdiff_t pfa_read_code(struct pfa_recording *recording, const struct pfa_address *at,
                                void *bytes, size_t size, struct pfa_error *error);

/*
 * The JSON of `perfatlas explain --json`: of one address, or with NULL of all samples. Valid until
 * the next call. Not from inside `visit`.
 */
PFA_API const char *pfa_explain(struct pfa_recording *recording, const struct pfa_address *at,
                                struct pfa_error *error);

/* The warnings so far, from index 0; NULL past the last. */
PFA_API const char *pfa_warning(struct pfa_recording *recording, size_t index);

#ifdef __cplusplus
}
#endif

#endif
