/* The decoding of one slice. */
#pragma once

#include "hwtrace/intel_pt/blocks.h"
#include "hwtrace/intel_pt/clock.h"

#if HAVE_LIBIPT
enum { RETURN_STACK_SIZE = 1024, WAITING_LIMIT = 8, EVENT_DATA_LIMIT = 4 };
enum { PEBS_BLOCK_TYPES = 11, PEBS_BLOCK_ITEMS = 32 };

/* What PEBS wrote into the trace for one sample. */
struct pebs_record {
    unsigned type; /* of the block being read */
    uint32_t present[PEBS_BLOCK_TYPES];
    uint64_t items[PEBS_BLOCK_TYPES][PEBS_BLOCK_ITEMS];
};

struct trace_cursor {
    const struct intel_pt *pt;
    const struct slice *slice;
    struct flow_writer *writer;
    uint8_t *bytes;
    struct packets packets;
    size_t end;      /* of the slice; the next one's first PSB+ follows */
    size_t last_psb; /* its offset */
    bool is_over;

    struct pt_clock clock;
    bool clock_moved;     /* since the writer was told */
    uint64_t latest_time; /* that it was told */
    uint64_t since_clock; /* instructions since the clock moved */

    /* The walk. */
    struct block_cache *cache; /* of the thread that is decoding */
    uint64_t key;              /* of the blocks that can be used as they are; 0: none */
    uint64_t ip;               /* of the next instruction; 0 while that is not known */
    bool is_disabled;          /* the last word was that tracing is off */
    bool after_overflow;
    bool is_lost; /* after any other gap */
    enum instruction_set set, next_set;
    bool in_guest, next_in_guest;
    uint16_t transaction; /* FLOW_IN_TRANSACTION or 0 */
    bool awaits_switch;   /* the kernel has changed stacks, and no record has said to whose */
    unsigned return_top, return_count;
    uint64_t returns[RETURN_STACK_SIZE];

    /* Packets that the next FUP will give an address. */
    struct packet waiting[WAITING_LIMIT];
    size_t waiting_count;
    struct packet event_data[EVENT_DATA_LIMIT];
    size_t event_data_count;
    uint64_t last_fup; /* where it was, if branches are not traced */
    struct pebs_record pebs;
};

/* walk.c: follows the code as far as a packet reaches. On a mismatch, `ip` is 0 afterwards. */
void walk_bits(struct trace_cursor *cursor, struct packet packet);
void walk_to_branch(struct trace_cursor *cursor, struct packet packet);
/* Stops before the instruction at `address`. */
bool walk_to_address(struct trace_cursor *cursor, uint64_t address);
/* Whether that would succeed. */
bool walk_reaches(struct trace_cursor *cursor, uint64_t address);
bool walk_at_vm_entry(struct trace_cursor *cursor);
/* Control moves by no instruction, from `ip` to `target`. Either may be 0. */
void walk_jump(struct trace_cursor *cursor, uint64_t target, unsigned flow);
/* Goes on at `address` without a word. */
void walk_enter(struct trace_cursor *cursor, uint64_t address);
void walk_lose(struct trace_cursor *cursor, enum reason reason, enum trace_code code);
/* Makes the time of the last timing packet that of the steps to come. */
void walk_catch_up(struct trace_cursor *cursor);
bool walk_has_code(struct trace_cursor *cursor, uint64_t address);
enum cpu_mode walk_mode(const struct trace_cursor *cursor, uint64_t address);

/* cursor.c */
struct trace_cursor *cursor_open(const struct trace_hardware *hardware, struct flow_writer *writer);
bool cursor_advance(struct trace_cursor *cursor);
void cursor_close(struct trace_cursor *cursor);
/* Reads the TIP that the hardware held back until it had filled a TNT. */
bool cursor_deferred_target(struct trace_cursor *cursor, struct packet *packet);

/* samples.c: the sample, if any, that a packet stands for. */
void samples_add(struct trace_cursor *cursor, struct packet packet, uint64_t ip);
void samples_add_transaction(struct trace_cursor *cursor, uint64_t target, unsigned flow);
#endif
