/* What the unwinder knows about each code address. Any thread may call any function. */
#pragma once

#include "base/lock.h"
#include "resolve/frame.h"
#include "unwind/rule.h"

/* How a stack came to the address. The frame of a return lies one byte before its address. */
enum arrival { BY_INTERRUPTION, BY_RETURN, BY_THUMB_RETURN, ARRIVAL_COUNT };

/* A compiler's rule that only restores registers, as far as the next such rule needs it. */
struct plain_step {
    bool exists;
    bool is_from_frame_pointer; /* the CFA; otherwise from the stack pointer */
    bool restores_frame_pointer;
    int32_t cfa;
    int32_t return_address; /* these two are from the CFA */
    int32_t frame_pointer;
};

struct unwind_info {
    struct plain_step step;
    const struct rule *rule;   /* NULL: only frame pointers can lead on */
    bool is_inferred;          /* the rule is not the compiler's, so its result must be checked */
    uint8_t end;               /* without a rule: the reason, if no caller is to be sought */
    bool is_planted;           /* a return leads to the start of code, which no call precedes */
    bool lacks_frame_pointer;  /* its function is known to set none up */
    bool keeps_frame_pointer;  /* or to set one up */
    bool is_no_return_address; /* the code is at hand, and no call ends here */
};

/* Zeroed memory is an empty store. */
struct info_store {
    struct lock lock;
    struct arena arena;
    struct table distinct;
    ARRAY(const struct unwind_info *) by_frame[ARRIVAL_COUNT];
};

void info_store_free(struct info_store *store);
/* NULL if it has not been added. */
const struct unwind_info *info_store_find(struct info_store *store, const struct frame *frame,
                                          enum arrival arrival);
/* Returns a lasting copy. Equal ones share it, so the few there are stay in the cache. */
const struct unwind_info *info_store_add(struct info_store *store, const struct frame *frame,
                                         enum arrival arrival, const struct unwind_info *info);
