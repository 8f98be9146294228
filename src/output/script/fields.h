/* Which fields `script` prints for which events: perf's defaults, and -F. */
#pragma once

#include "query/field_reader.h"

enum {
    FIELD_COMM = 1 << 0,
    FIELD_PID = 1 << 1,
    FIELD_TID = 1 << 2,
    FIELD_CPU = 1 << 3,
    FIELD_MISC = 1 << 4,
    FIELD_TIME = 1 << 5,
    FIELD_PERIOD = 1 << 6,
    FIELD_EVENT = 1 << 7,
    FIELD_FLAGS = 1 << 8,
    FIELD_TRACE = 1 << 9,
    FIELD_CALLINDENT = 1 << 10,
    FIELD_ADDR = 1 << 11,
    FIELD_DATA_SRC = 1 << 12,
    FIELD_WEIGHT = 1 << 13,
    FIELD_INS_LAT = 1 << 14,
    FIELD_RETIRE_LAT = 1 << 15,
    FIELD_IP = 1 << 16,
    FIELD_SYM = 1 << 17,
    FIELD_SYMOFF = 1 << 18,
    FIELD_DSO = 1 << 19,
    FIELD_DSOFF = 1 << 20,
    FIELD_SRCLINE = 1 << 21,
    FIELD_IREGS = 1 << 22,
    FIELD_UREGS = 1 << 23,
    FIELD_BRSTACK = 1 << 24,
    FIELD_BRSTACKSYM = 1 << 25,
    FIELD_BRSTACKOFF = 1 << 26,
    FIELD_INSNLEN = 1 << 27,
    FIELD_INSN = 1 << 28,
    FIELD_DISASM = 1 << 29,
    FIELD_PHYS_ADDR = 1 << 30,

    FIELDS_OF_CODE = FIELD_INSNLEN | FIELD_INSN | FIELD_DISASM,
};

/* These are past the range of an enum. */
#define FIELD_TOD (UINT64_C(1) << 31)
#define FIELD_CGROUP (UINT64_C(1) << 32)
#define FIELD_DATA_PAGE_SIZE (UINT64_C(1) << 33)
#define FIELD_CODE_PAGE_SIZE (UINT64_C(1) << 34)
#define FIELD_SRCCODE (UINT64_C(1) << 35)
#define FIELD_MACHINE_PID (UINT64_C(1) << 36)
#define FIELD_VCPU (UINT64_C(1) << 37)
#define FIELD_SYNTH (UINT64_C(1) << 38)
#define FIELD_IPC (UINT64_C(1) << 39)
#define FIELD_BRSTACKINSN (UINT64_C(1) << 40)
#define FIELD_BRSTACKINSNLEN (UINT64_C(1) << 41)
#define FIELD_BRSTACKDISASM (UINT64_C(1) << 42)
#define FIELD_BRCNTR (UINT64_C(1) << 43)
#define FIELDS_OF_BLOCKS \
    (FIELD_BRSTACKINSN | FIELD_BRSTACKINSNLEN | FIELD_BRSTACKDISASM | FIELD_BRCNTR)
#define FIELD_OTHERS (UINT64_C(1) << 63) /* the `others` of a choice */

enum event_class {
    CLASS_HARDWARE,
    CLASS_SOFTWARE,
    CLASS_TRACEPOINT,
    CLASS_RAW,
    CLASS_OTHER,
    CLASS_COUNT
};

/* Zeroed memory is the defaults. */
struct field_choice {
    struct {
        uint64_t added;
        uint64_t removed;
        bool replaces_defaults;
    } classes[CLASS_COUNT];
    string_list others; /* names that perf lacks: of the table of fields, or of a tracepoint */
    struct arena arena;
};

/* Applies one value of -F: [TYPE:]LIST, where either all fields have + or -, or none. */
bool fields_choose(struct field_choice *choice, const char *value, struct error *error);
void field_choice_free(struct field_choice *choice);
/* Adds the fields that `others` names. */
bool fields_find_others(const struct field_choice *choice, const struct resolver_context *recording,
                        field_list *fields, struct arena *arena, struct error *error);
/* All the fields that were asked for by name. */
uint64_t fields_requested(const struct field_choice *choice);
/* Whether branches are printed without where they lead. */
bool fields_hide_targets(const struct field_choice *choice);
/* Fails if a field that was asked for is recorded by no event. */
bool fields_check(const struct field_choice *choice, const struct recording *recording,
                  struct error *error);
uint64_t fields_of_event(const struct field_choice *choice, const struct event *event,
                         bool with_stacks);

/* Each sample is one branch, from `ip` to `addr`. */
bool event_is_branches(const struct event *event);
