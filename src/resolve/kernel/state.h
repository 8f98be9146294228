/* What the files of this folder share. "Locked" functions need the lock of `struct kernels`. */
#pragma once

#include "base/once.h"
#include "image/bpf_info.h"
#include "image/kallsyms.h"
#include "image/kcore.h"
#include "image/module_list.h"
#include "resolve/binary.h"
#include "resolve/kernel/kernel.h"

enum {
    KERNEL_PAGE = 4096,
    IMAGE_SIZE_LIMIT = 512 << 20,
    /* A damaged recording may list any number of kernels and modules, each costing a file. */
    SYMBOL_FILE_LIMIT = 128,
    MODULE_FILE_LIMIT = 4096,
    /* Two sources are of one build if they agree on nine in ten of this many functions. */
    COMPARED_FUNCTIONS = 256,
};

#define GUEST_REMEDY \
    "give --guestkallsyms FILE, a copy of the guest's /proc/kallsyms from the recorded boot; or " \
    "--guestmount DIR, with that file in DIR/PID/proc for the pid of each guest's VMM"

/* Something that only a kallsyms of the recorded boot knows to lie from `start` up to `end`. */
struct unmapped_code {
    uint64_t start;
    uint64_t end;
    const struct kallsyms_group *group;
    const char *name; /* of a single symbol; NULL for a whole module */
};

/* A search for kallsyms, and what the recording says of the copy found. */
struct kallsyms_copy {
    const struct search *search;
    struct kallsyms *kallsyms; /* NULL if none was accepted */
    const char *source;
    enum file_origin origin;
    enum reason doubt;
    uint64_t slide; /* from its addresses of the image to the recorded ones */
    bool same_boot; /* as far as the recording can tell */
    ARRAY(struct unmapped_code) unmapped;
    bool has_listed_unmapped;
    struct module_list modules; /* the one beside it */
    bool has_sought_modules;
};

struct vmlinux {
    const struct search *search;
    struct binary *binary; /* NULL if none was accepted */
    const char *source;
    enum reason doubt;
    uint64_t slide;
    uint64_t start; /* with the slide */
    uint64_t end;
};

struct kcore {
    struct once once;
    const struct candidate *found; /* NULL if none was accepted */
    const char *source;
    kcore_ranges ranges;
    struct module_list modules;
};

struct kernel_object {
    struct object object;
    struct kernel *kernel;
    uint64_t start;
    uint64_t end;
    uint64_t code_end; /* only data follows, but for initialisation code; 0 if unknown */
    bool is_split;     /* its data lies elsewhere, so the pages after its code are not its own */
    enum identity identity; /* of a module with names: how hard the samples test it */
    uint64_t since;         /* earlier pokes were meant for whatever lay here before */
    bool knows_patch_sites;
    ARRAY(uint64_t) patch_sites; /* in order */
    /* As `read`, but without text pokes, and within the object. */
    size_t (*read_stored)(struct kernel_object *object, uint64_t address, uint8_t *bytes,
                          size_t size, struct code_origin *origin);
};

/* One boot of the host, or of a guest. */
struct kernel {
    struct kernels *kernels;
    int32_t guest_pid;
    const struct mapping *mapping; /* of the image; may be NULL */
    const struct region *modules;
    const struct arch *arch; /* NULL if unknown */
    struct build_id build_id;
    const char *reference_name;
    uint64_t reference;  /* that symbol's address; 0 if it was hidden */
    uint64_t mapped_end; /* the image's _etext or _edata; 0 where the mapping does not tell */

    /* Of a guest. */
    const struct kernel_space *host;
    bool has_borrowed_mappings;
    bool ignores_mappings; /* they were borrowed, and its kallsyms shows them to be another's */
    struct build_id mounted_id; /* of the kernel under --guestmount */

    struct kallsyms_copy first_copy;
    struct kallsyms_copy own_copy; /* through kernel_own_copy() only */
    struct vmlinux vmlinux;
    struct kcore kcore;

    struct kernel_object image; /* its range is empty if nothing shows where it is */
    enum reason missing;        /* why neither kallsyms nor vmlinux was found */
    uint64_t init_start;
    uint64_t init_end;
    uint64_t entry_trampoline; /* the original of x86-64's copies, or 0 */
    struct kernel_object elsewhere;
    struct table objects;
};

/* A byte that a text poke changed. */
struct poked_byte {
    uint64_t address;
    uint64_t time;
    size_t poke;
};

struct kernels {
    struct resolver *resolver;
    const struct resolver_context *context;
    _Atomic(struct kernel *) latest;

    struct lock lock; /* of what follows, and of whatever a kernel loads late */
    struct arena arena;
    struct table by_mapping;
    struct table guest_code; /* see guest_code.c */
    size_t symbol_files_read;
    size_t module_files_read;
    struct bpf_info bpf;
    bool has_read_bpf;
    ARRAY(struct poked_byte) poked; /* by address, then in the order of the pokes */
    struct once poked_once;
};

/* kernel.c; locked. Fills in what all objects of a kernel have in common, and publishes it. */
void kernel_adopt(struct kernel *kernel, struct kernel_object *object, const char *path);
const char *kernel_source_of(struct kernel *kernel, const struct candidate *candidate);

/* Counts one more file against a limit; false once that is reached. */
bool kernel_count_file(size_t *count, size_t limit, struct error *why);

/* symbols.c; locked. */
void kernel_find_kallsyms(struct kernel *kernel);
/* A copy that was made with the recording, or the running kernel's; NULL if there is none. */
struct kallsyms_copy *kernel_own_copy(struct kernel *kernel);
const struct module_list *kallsyms_copy_modules(struct kernel *kernel, struct kallsyms_copy *copy);
void kernel_read_module_list(struct kernel *kernel, const char *beside, struct module_list *list);
/* Whether another source has functions where `copy` does; `starts_function` takes addresses as they
 * ran. */
bool kallsyms_copy_agrees(const struct kallsyms_copy *copy,
                          bool (*starts_function)(const void *source, uint64_t address),
                          const void *source);
void kallsyms_copy_free(struct kallsyms_copy *copy);

enum length_check { LENGTH_UNKNOWN, LENGTH_AGREES, LENGTH_PROVES, LENGTH_DIFFERS };
/* Compares the mapping's end with a source's _etext and _edata, slid; each is 0 if absent. */
enum length_check kernel_check_length(const struct kernel *kernel, uint64_t text_end,
                                      uint64_t data_end);
/* Whether a source that has the reference symbol at `address` can be of this kernel. */
bool kernel_check_reference(const struct kernel *kernel, uint64_t address, struct error *why);

/* guest.c; locked. Before a guest's kallsyms is sought, and after. */
void guest_prepare(struct kernel *kernel);
void guest_settle(struct kernel *kernel);
/* Fails if what the recording or --guestmount says of the guest rules out the copy. */
bool guest_check_copy(const struct kernel *kernel, const struct kallsyms_copy *copy,
                      struct error *why);
bool guest_runs_host_kernel(const struct kernel *kernel);
/* Where the guest runs the host's kernel: the host's mapping of this in-tree module, or NULL. */
const struct mapping *guest_module_on_host(const struct kernel *kernel, const char *name);

/* samples.c. Each fails if the sampled addresses contradict the file. */
bool kallsyms_copy_fits_samples(const struct kernel *kernel, const struct kallsyms_copy *copy,
                                struct error *why);
bool vmlinux_fits_samples(const struct kernel *kernel, const struct vmlinux *vmlinux,
                          struct error *why);

/* image.c; locked. Sets up `image`, from kallsyms and vmlinux. */
void kernel_load_image(struct kernel *kernel);

/* module.c; locked. */
struct kernel_object *module_of_mapping(struct kernel *kernel, const struct mapping *mapping);
struct kernel_object *module_of_lines(struct kernel *kernel, struct kallsyms_copy *copy,
                                      const struct unmapped_code *code, enum reason doubt);
/* Whether `object`, which module_of_mapping() made, is the module that kallsyms calls `owner`. */
bool module_is_named(const struct kernel_object *object, const char *owner);
/* Whether the module that has these lines, and that much memory, keeps its data apart. */
bool module_is_split(const struct kernel *kernel, const struct kallsyms_group *lines,
                     uint64_t size);
/* Only a module that was built with the kernel is pinned down by the kernel's identity. */
bool is_in_tree_path(const char *path);
/* The name of a module as the kernel spells it, from a recorded path. The caller frees it. */
char *module_name_of(const char *path);

/* bpf.c; locked. */
struct kernel_object *routine_of_mapping(struct kernel *kernel, const struct mapping *mapping);
struct kernel_object *routine_of_line(struct kernel *kernel, const struct kallsyms_copy *copy,
                                      const struct unmapped_code *code, enum reason doubt);

/* bytes.c; not locked. */
const struct kcore *kernel_kcore(struct kernel *kernel);
/* When a kcore that was found was read, for code that comes and goes. */
const char *kcore_caveat(const struct kcore *kcore);
size_t kernel_read_kcore(struct kernel *kernel, uint64_t address, uint8_t *bytes, size_t size,
                         struct code_origin *origin);
/* The `read` of all kernel objects. */
size_t kernel_object_read(struct object *object, uint64_t address, uint64_t time, uint8_t *bytes,
                          size_t size, struct code_origin *origin);

/* unmapped.c; locked. What only kallsyms knows at the address, other than the module
 * `besides`; or NULL. */
struct kernel_object *kernel_unmapped_object(struct kernel *kernel, const struct view *view,
                                             uint64_t address, const struct kernel_object *besides);
/* The copies that may know of such code, with `unmapped` filled in; either may be NULL. */
struct unmapped_sources {
    struct kallsyms_copy *own;
    struct kallsyms_copy *given;
};

struct unmapped_sources kernel_unmapped_sources(struct kernel *kernel);
/* Not [bpf], nor the kernel's own [__builtin__ftrace] and the like. */
bool is_module_group(const struct kallsyms_group *group);

/* kernel.c; not locked. */
struct kernel *kernel_of_view(struct kernels *kernels, const struct view *view);

/* Whether a file is used on the user's word. */
static inline bool is_given(enum file_origin origin)
{
    return origin == ORIGIN_FLAG || origin == ORIGIN_SYMFS;
}

static inline uint64_t page_end_of(uint64_t address)
{
    return address > UINT64_MAX - KERNEL_PAGE ? UINT64_MAX : (address | (KERNEL_PAGE - 1)) + 1;
}

static inline bool is_within(uint64_t address, uint64_t start, uint64_t end)
{
    return start <= address && address < end;
}

/* Hands on, with a slide, the symbols that start within a range. */
struct symbol_relay {
    void (*visit)(void *context, const struct symbol *symbol);
    void *context;
    uint64_t slide;
    uint64_t start;
    uint64_t end;
};

void relay_symbol(void *relay, const struct symbol *symbol);
