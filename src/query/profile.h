/*
 * The samples of one or more recordings, counted in memory. Every list is in order of first
 * appearance, whatever the number of threads, so an `index` may be printed and sorted by. A
 * profile points into its sessions, which must outlive it.
 */
#pragma once

#include "base/bins.h"
#include "replay/replay.h"

struct weight {
    uint64_t samples;
    uint64_t period;
};

static inline uint64_t saturating_sum(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

static inline void weight_add(struct weight *sum, struct weight more)
{
    sum->samples += more.samples;
    sum->period = saturating_sum(sum->period, more.period);
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Events of different recordings are matched by name. */
struct profile_event {
    uint32_t index;
    const char *name;
    const struct event *event; /* of the first recording that has it */
    const struct profile_event *leader;
    struct weight total;    /* of its entries */
    struct weight rejected; /* with `keep_unselected`: what the filters left out of them */
    uint64_t sample_count;  /* of both; unlike them, it never counts branches */
    bool has_stacks;
};

struct profile_thread {
    uint32_t index;
    int32_t pid;
    int32_t tid;
    const char *comm;
};

/*
 * An object's name and a function's name: the same across recordings, builds and overloads. All
 * the unnamed code of an object is one function.
 */
struct profile_function {
    uint32_t index;
    const char *object; /* as in `report`, but "[JIT]" for every process's JIT code */
    const char *name;   /* NULL if unknown */
    bool is_inlined;
};

/* An address of one recording, or a function inlined there; `frame - 1` is then its host. */
struct profile_frame {
    uint32_t index;
    const struct frame *frame;
    const struct profile_function *function;
    struct session *session;
    const struct frame *real; /* `frame`, or the one that it is inlined in */
    uint32_t inline_level;    /* 0 for a real frame; 1 for one inlined directly in it, and so on */
    bool with_inlined;        /* if code is inlined at its address, that has frames of its own */
    bool is_rare;             /* it stands for the rare addresses of its object */
    uint64_t address;         /* with `running_addresses`, of an unnamed frame: as it ran; else 0 */
};

/* What is shown of a frame without a name. */
static inline uint64_t shown_address(const struct frame *frame, uint64_t running_address)
{
    return running_address ? running_address : frame->file_offset;
}

/* A call stack, as its innermost frame and the stack of its caller, which has a lower index. */
struct profile_stack {
    const struct profile_stack *caller; /* NULL at the outermost frame */
    const struct profile_frame *frame;
    uint32_t index;
    uint32_t depth; /* 1 at the outermost frame */
};

/* Where a branch led. */
struct profile_branch {
    const struct profile_frame *target;
    uint16_t cycles;
    bool mispredicted;
    bool predicted;
};

/* Samples that are alike. */
struct profile_entry {
    const struct profile_event *event;
    const struct profile_thread *thread;
    const struct profile_frame *frame; /* of the sample's own address; never inlined */
    /* NULL unless stacks were asked for. A sample without one has that of its own address. */
    const struct profile_stack *stack;
    const struct profile_branch *branch; /* NULL unless `branches`; `frame` is the source */
    struct stack_end end;                /* REASON_NONE if the sample had no stack */
    struct weight weight;
    /* Of the earliest of these samples; empty if `by_comm` or `running_addresses`. */
    struct view view;
    int32_t cpu; /* -1 unless `by_cpu` */
};

/* One rare address in one part of an entry. Those of a part are added one after another. */
struct rare_hit {
    uint64_t shown_address;
    uint64_t part_number; /* from 1 */
    struct weight weight;
    uint32_t entry_number; /* an index of `numbered_entries` */
    uint32_t rare_callees; /* the rare frames inside this one in the stack; or RARE_OWN_FRAME */
};

#define RARE_OWN_FRAME UINT32_MAX
enum { RARE_ROWS_PER_BIN = 8192 }; /* roughly */

/* A set of bins from each thread that counted. An address has the same bin in all. */
struct rare_hits {
    size_t set_count;
    struct bins sets[4];            /* few, since each thread must read all the counts */
    ARRAY(size_t) numbered_entries; /* indices of the profile's `entries` */
};

/* What tells frames apart. Of those that it does not, the one with the lowest address is kept. */
enum frame_detail {
    DETAIL_ADDRESS,
    DETAIL_FUNCTION, /* with the calls inlined there; unnamed frames still go by address */
    DETAIL_NAME,     /* likewise, but unnamed frames go by object and reason */
};

/* Less detail makes a smaller profile, several times as fast. */
struct profile_options {
    struct replay_options replay; /* `stacks` and `no_inline` shape the entries' stacks */
    enum frame_detail sample_detail;
    enum frame_detail stack_detail;
    bool by_comm; /* threads of one name are one, with the pid and tid -1 */
    bool by_cpu;
    bool only_recorded_stacks; /* a sample without a stack is not given one */
    bool running_addresses;    /* keep apart unnamed frames that ran at different addresses */
    /*
     * Needs `running_addresses`, DETAIL_FUNCTION and a single recording. If unnamed addresses keep
     * coming, those with less than this percentage of each event may count as rare.
     */
    double rare_below;
    bool branches; /* count each entry of a branch stack once, instead of the sample */
};

/* Zeroed memory is an empty profile. */
struct profile {
    ARRAY(struct session *) sessions;
    ARRAY(struct profile_event *) events; /* also those without samples, but no auxiliary ones */
    ARRAY(struct profile_thread *) threads;
    ARRAY(struct profile_function *) functions;
    ARRAY(struct profile_frame *) frames;
    ARRAY(struct profile_stack *) stacks;
    ARRAY(struct profile_entry) entries;
    struct rare_hits rare;

    struct arena arena;
    struct table thread_table;
    struct table function_table;
};

/* Replays the session into the profile. `tally` may be NULL. */
bool profile_add(struct profile *profile, struct session *session,
                 const struct profile_options *options, struct tally *tally, struct error *error);
void profile_free(struct profile *profile);

#define AUTO_PROFILE AUTO(profile_free)

/* NULL if there is none of that name. */
const struct profile_event *profile_find_event(const struct profile *profile, const char *name);
/* The function that matches one of another profile, or NULL. */
const struct profile_function *profile_find_function(const struct profile *profile,
                                                     const struct profile_function *wanted);

/* Reads DWARF on first use. */
const struct frame_line *profile_frame_line(const struct profile_frame *frame);
