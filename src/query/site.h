/*
 * A site is a place in code, at the detail that a query needs. Frames that the query does not tell
 * apart share one, which keeps its tables small enough for the processor's cache. Sites own their
 * strings, so they outlive the recording, and equal code in several recordings has equal sites.
 */
#pragma once

#include "base/intern.h"
#include "resolve/resolver.h"

/* What tells sites apart, besides their function. */
enum {
    BY_ADDRESS = 1 << 0,
    BY_LINE = 1 << 1 | BY_ADDRESS,            /* reads DWARF */
    BY_RUNNING_ADDRESS = 1 << 2 | BY_ADDRESS, /* the address in the process, too */
    BY_INLINED_CALLS = 1 << 3,                /* reads DWARF; each inlined call gets a site */
};

static inline bool has_detail(unsigned detail, unsigned wanted)
{
    return (detail & wanted) == wanted;
}

struct site_object {
    const char *name; /* as in struct object */
    const char *path;
    const char *recorded_path;
    const char *build_id;       /* in hexadecimal; "" if there is none */
    const struct object *alone; /* with `keep_code`: code that no other recording can share */
    uint32_t kind;              /* an enum object_kind */
    uint32_t in_kernel;
};

/* An object's name and a function's name: the same across recordings, builds and overloads. */
struct site_function {
    const char *object; /* as in `report`, but "[JIT]" for every process's JIT code */
    /* Unnamed code is "libfoo.so+0x1230" if its bounds are known; all the rest of it is NULL. */
    const char *name;
    const char *build_id; /* of unnamed code with bounds, which mean nothing in another build */
    char mark;            /* perf's letter for the CPU mode: . k g u or H */
    bool is_inlined;
    uint16_t unused;
    uint32_t index; /* see site_table_list_functions() */
};

static inline bool function_is_known(const struct site_function *function)
{
    return function->name && !function->build_id;
}

/* What a report gives a row. */
struct site_symbol {
    const struct site_function *function;
    uint64_t start; /* tells overloads apart; 0 with `merge_namesakes` */
    uint64_t guest_pid;
    const char *mangled_name; /* NULL unless `start` is its own, and its name is demangled */
    const char *signature;    /* no part of its identity: see name_overloads() */
};

struct source_line {
    const char *file; /* with its folder; NULL if unknown */
    uint64_t number;
};

struct site {
    const struct site *host; /* of an inlined call: the site of what it is inlined in */
    const struct site_symbol *symbol;
    const struct site_object *object;
    const char *raw_name; /* NULL without a name */
    const char *remedy;   /* for `problem` */
    uint64_t problem;     /* an enum reason: why it has no name, or why that is unverified */
    uint64_t start;       /* of the real function, as an object address; 0 if unknown */
    uint64_t size;

    /* These are zero unless the detail asks for them. */
    uint64_t address; /* an object address */
    uint64_t file_offset;
    uint64_t running_address;
    struct source_line line;      /* in this function; so a call's, if code is inlined here */
    struct source_line code_line; /* of the code inlined here, if that has no site; else `line` */
    uint64_t start_line;          /* where this function is declared */

    /* With `keep_code`: one of the frames that it stands for. No part of its identity. */
    const struct frame *frame;
    struct resolver *resolver;
};

static inline const struct site_function *site_function(const struct site *site)
{
    return site->symbol->function;
}

/* Its name; unnamed code without bounds goes by its object, in brackets. */
void site_function_add_label(struct text *out, const struct site_function *function);

/* Start with the options set, and the rest zero. */
struct site_table {
    bool merge_namesakes;   /* only within one recording does a start tell functions apart */
    bool unnamed_by_object; /* ignore the bounds of unnamed functions */
    bool keep_code;         /* sites point to frames, whose sessions must then stay open */
    struct interner strings, objects, functions, symbols, sites;
};

typedef ARRAY(struct site_function *) function_list;

/* Sorted by object and name; sets each one's `index`. No worker may be adding sites. */
function_list site_table_list_functions(const struct site_table *sites);
/* The order of that list. */
int site_function_compare(const struct site_function *a, const struct site_function *b);
void site_table_free(struct site_table *sites);

/* One worker's way from one recording's frames to sites. Start with the first four members set. */
struct site_finder {
    struct site_table *sites;
    struct resolver *resolver;
    struct unwind_tables *unwind_tables;
    unsigned detail;
    ARRAY(const struct site *) of_frame;    /* by id */
    ARRAY(const struct site *) of_function; /* by id: one of its sites, to copy names from */
    struct table of_unnamed;                /* likewise, by object and start */
    struct table of_object;
    struct arena arena;
};

const struct site *site_finder_add(struct site_finder *finder, const struct frame *frame,
                                   uint64_t running_address);
void site_finder_free(struct site_finder *finder);

/* With BY_INLINED_CALLS, the site of the innermost call. */
static inline const struct site *site_of(struct site_finder *finder, const struct frame *frame,
                                         uint64_t running_address)
{
    if (frame->id < finder->of_frame.count && finder->of_frame.items[frame->id])
        return finder->of_frame.items[frame->id];
    return site_finder_add(finder, frame, running_address);
}

/* For a site_of() that will come soon. */
static inline void site_prefetch(const struct site_finder *finder, const struct frame *frame)
{
    if (frame->id < finder->of_frame.count)
        prefetch(&finder->of_frame.items[frame->id]);
}
