/* The rows of rare addresses, which may be too many for memory. They have no chains. */
#pragma once

#include "query/frame_cells.h"

/* Where an event is counted. */
struct event_column {
    struct histogram *histogram;
    size_t position;
};

struct rare_counting {
    struct frame_cells *cells;
    const struct event_column *columns;        /* by the index of the event */
    ARRAY(const struct profile_stack *) calls; /* the rare ones of each entry in turn */
    ARRAY(size_t) first_calls;                 /* by the index of the entry */
    struct lock lock;                          /* of the tables' rare rows, and of what follows */
    struct table examples;
};

/* With the first two members set. */
void rare_counting_start(struct rare_counting *counting);
/* Gives the tables the rows of one bin of the profile's rare addresses. Any thread may call it. */
void rare_rows_count(struct rare_counting *counting, size_t bin);
void rare_counting_free(struct rare_counting *counting);

/* A table's rows, rare or not, in order. Start with the first member set. */
struct row_batch {
    struct histogram *histogram;
    row_list rows;
    size_t common_rows_taken;
    struct arena arena;
};

/* Replaces the batch by the next; false at the end. Rare rows can be read only once. */
bool row_batch_next(struct row_batch *batch);
void row_batch_free(struct row_batch *batch);
