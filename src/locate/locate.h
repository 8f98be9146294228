/*
 * Finds the files that a recording refers to, and judges their identity. Every such file comes
 * through here, so that a bundle can hold it and give the same answer later. Thread-safe.
 */
#pragma once

#include "base/file.h"
#include "base/reason.h"
#include "perfdata/recording.h"
#include "space/mapping.h"

struct locate_options {
    const char *buildid_dir; /* NULL: ~/.debug */
    const char *symfs;
    const char *archive;
    const char *kallsyms;
    const char *vmlinux;
    const char *guestmount; /* has a folder for each guest, named by the pid of its VMM */
    const char *guest_kallsyms;
    const char *guest_modules;
    const char *guest_vmlinux;
    string_list trusted; /* recorded paths, or "all" */
    string_list source_dirs;
    const char *source_prefix;
    bool for_packing; /* remember what is read from /proc/kcore */
    bool never_map;   /* as in struct recording_options */
    bool hints_given; /* the user gave map hints, so their files may lie outside a bundle */
    /* Optional; called from any thread while a download runs. `total` may be 0. */
    void (*on_download)(void *context, const char *what, uint64_t done, uint64_t total);
    void *context;
};

enum file_role {
    ROLE_PROGRAM, /* needs `backing` */
    ROLE_VDSO,    /* needs `backing` */
    ROLE_DEBUG,
    ROLE_DWZ,
    ROLE_DWO,
    ROLE_DWP,
    ROLE_VMLINUX,
    ROLE_MODULE,      /* decompressed */
    ROLE_KALLSYMS,    /* `build_id` is the kernel's, here and in the next two */
    ROLE_MODULE_LIST, /* /proc/modules */
    ROLE_KCORE,
    ROLE_KERNEL_NOTES, /* a guest's /sys/kernel/notes: needs `pid` */
    ROLE_JIT_MAP,      /* needs `pid` */
    ROLE_JIT_DUMP,     /* needs `pid` */
    ROLE_HINT_LIST,    /* /tmp/perf-PID.loads: needs `pid` */
    ROLE_HINTED,       /* a path that the user gave in a hint */
    ROLE_SOURCE,       /* `build_id` is the program's, if there is one */
};

enum file_origin {
    ORIGIN_FLAG,      /* --kallsyms, --vmlinux, a hint */
    ORIGIN_RECORDING, /* kcore_dir, or beside the recording */
    ORIGIN_CACHE,     /* the build-id cache, or an archive */
    ORIGIN_SYMFS,
    ORIGIN_HOST, /* this machine's files; kernel files only if the build-id does not differ */
    ORIGIN_DEBUGINFOD,
};

/* What is known of whether a file is the one that ran; the less, the harder samples test it. */
enum identity {
    IDENTITY_PROVEN,
    IDENTITY_CACHED,     /* as the next, with the table's build-id */
    IDENTITY_LINKED,     /* a packaged inode, whose change a link from perf's cache explains */
    IDENTITY_SAME_INODE, /* but it may have been written over, which its first samples would show */
    IDENTITY_WEAK,       /* nothing speaks against it */
    IDENTITY_SUSPECT,    /* something does */
    IDENTITY_UNKNOWN,    /* only the samples can speak for it */
};

/* Why a program is sought once more. */
enum attempt {
    ATTEMPT_FIRST,
    ATTEMPT_OVERWRITTEN, /* for what the file held before `valid_from` */
    ATTEMPT_UNPROVEN,    /* for any file that the samples might confirm, whatever the table says */
};

struct candidate {
    const struct file *file; /* once accepted, open for as long as the locator */

    enum file_origin origin;
    enum reason doubt; /* why it is unverified; REASON_NONE if its identity is proven */
    struct live_core
        *live; /* /proc/kcore cannot be mapped: `file` has its headers, and this reads it */
};

/* Bytes at an offset of the file. All reads of /proc/kcore go through here, for `pack` to see. */
size_t candidate_read(const struct candidate *candidate, uint64_t offset, void *bytes, size_t size);

/* For a judge: `return refusal(why, REASON_..., "it is ...")`. */
#define refusal(why, reason, ...) (error_set(why, ERROR_FAILURE, __VA_ARGS__), reason)

struct wanted_file {
    enum file_role role;
    const char *path; /* raw, as recorded or referred to; NULL where the role says it all */
    struct build_id build_id;
    const struct backing *backing;
    int32_t pid;
    enum attempt attempt; /* ROLE_PROGRAM */
    const struct mapping
        *to_fit;           /* likewise: the judge looks for this mapping's segment; or NULL */
    const char *program;   /* for debug files of all kinds: the recorded path of their owner */
    const char *container; /* likewise: the /proc/PID/root that the owner was found in */
    const char *link_name; /* ROLE_DEBUG: from .gnu_debuglink, or NULL */
    uint32_t link_crc;
    const struct file *log; /* ROLE_HINTED: the loader's log that names it, unless the user did */
    /* Optional last word on each candidate: REASON_NONE accepts; otherwise `why` says why not. */
    enum reason (*judge)(void *context, struct candidate *candidate, struct error *why);
    void *context;
};

/* The account of a search, for `explain`. Strings are printable, and live with the locator. */
struct search {
    enum reason failure; /* the most telling refusal; REASON_NONE if a file was accepted */
    struct candidate found;
    const char *const *steps; /* "PLACE: outcome", in the order tried */
    size_t step_count;
    const char *evidence; /* why the file was accepted, or NULL */
    const char *remedy;   /* for `failure` or `found.doubt`, ready to paste; or NULL */
    /*
     * A sample time by which the file was last written, or 0. Of a program, earlier mappings held
     * another; of a loader's log, a process that started later is not the writer.
     */
    uint64_t valid_from;
    uint64_t surely_from;   /* of a program: mappings from then on held this file; or 0 */
    enum identity identity; /* of a program or vdso */
};

struct bundle;

/* `bundle` is the one that the recording came from, or NULL. All arguments outlive the locator. */
struct locator *locator_create(const struct locate_options *options, struct recording *recording,
                               struct bundle *bundle, struct notes *notes, struct error *error);
void locator_destroy(struct locator *locator);

/* Never NULL; lives with the locator. */
const struct search *locate(struct locator *locator, const struct wanted_file *wanted);

/* Tells the locator the recorded kernel, by which it knows a recording of this very machine. */
void locator_set_kernel(struct locator *locator, const struct mapping *core);

/* False for a live pipe. */
bool locator_can_reopen_recording(const struct locator *locator);
/* For a pass beside the main one. The caller closes it. NULL on failure. */
struct recording *locator_reopen_recording(const struct locator *locator, uint32_t left_out);
/*
 * PROVEN if the recording has a record of every mapping that its processes made; SUSPECT if it
 * lost records. The first call may read through the recording.
 */
enum identity locator_identity_of_unloadable(struct locator *locator);

struct search_account {
    const char *key; /* what was wanted; printable */
    enum file_role role;
    const struct search *search;
};

typedef ARRAY(struct search_account) search_account_list;
/* The searches so far, sorted and without repeats. The caller frees the list. */
search_account_list locator_searches(struct locator *locator);
