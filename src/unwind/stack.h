/* From a sample to its whole call stack: the recorded chain, LBR, and unwinding. */
#pragma once

#include "perfdata/sample.h"
#include "resolve/lookup.h"

/* Unwind tables, shared by all threads. */
struct unwind_tables *unwind_tables_create(void);
void unwind_tables_destroy(struct unwind_tables *tables);

/* One thread's state. */
struct stack_builder *stack_builder_create(struct unwind_tables *tables, struct lookup *lookup);
void stack_builder_destroy(struct stack_builder *builder);

/* Whether samples of this event carry a stack, or the means to find one. */
bool event_has_stacks(const struct event *event);
bool recording_has_stacks(const struct recording *recording);

/* Whether the kernel stopped copying the stack at a page that was not in memory. */
bool stack_copy_met_absent_page(const struct arch *kernel, const struct sample *sample);

/* For a stack_build() that will come soon. */
void stack_prefetch(const struct stack_builder *builder, const struct sample *sample,
                    const struct view *view);
/* Fills `stack` with at most `limit` real frames, innermost first. */
struct stack_end stack_build(struct stack_builder *builder, const struct sample *sample,
                             const struct view *view, size_t limit, stack_list *stack);
