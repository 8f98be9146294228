#include "hwtrace/merge.h"

struct lane {
    uint64_t time;
    uint64_t order;
    size_t piece;
    struct flow_block *block;
    size_t next_step;
    struct lane_state state;
};

static bool is_earlier(const struct lane *a, const struct lane *b)
{
    if (a->time != b->time)
        return a->time < b->time;
    return a->order != b->order ? a->order < b->order : a->piece < b->piece;
}

static void sift_down(struct merge *merge, size_t index)
{
    struct lane **heap = merge->heap.items;
    for (size_t child; (child = 2 * index + 1) < merge->heap.count; index = child) {
        if (child + 1 < merge->heap.count && is_earlier(heap[child + 1], heap[child]))
            child++;
        if (!is_earlier(heap[child], heap[index]))
            return;
        struct lane *parent = heap[index];
        heap[index] = heap[child];
        heap[child] = parent;
    }
}

/* The time of a dated piece shows only once it is decoded; until then the lane keeps its place. */
static void enter_piece(const struct plan *plan, struct lane *lane, size_t index)
{
    const struct piece *piece = &plan->pieces.items[index];
    lane->piece = index;
    lane->order = 0;
    if (piece->timestamps != TIMESTAMPS_DATE)
        lane->time = piece->fragment->time;
}

bool merge_start(struct merge *merge, struct synthesis *synthesis, unsigned jobs,
                 struct error *error)
{
    const struct plan *plan = synthesis->plan;
    merge->synthesis = synthesis;
    merge->lanes = memory_new(plan->first_pieces.count + 1, sizeof *merge->lanes);
    merge->lane_count = plan->first_pieces.count;
    for (size_t i = 0; i < merge->lane_count; i++) {
        enter_piece(plan, &merge->lanes[i], plan->first_pieces.items[i]);
        array_push(&merge->heap, &merge->lanes[i]);
    }
    for (size_t i = merge->heap.count / 2; i--;)
        sift_down(merge, i);
    merge->decoding = decoding_create(plan, jobs);
    return decoding_start(merge->decoding, error);
}

static bool load_block(struct merge *merge, struct lane *lane, struct error *error)
{
    lane->next_step = 0;
    if (!decoding_next(merge->decoding, lane->piece, &lane->block, error))
        return false;
    if (lane->block)
        return true;
    const struct plan *plan = merge->synthesis->plan;
    size_t successor = plan->pieces.items[lane->piece].successor;
    synthesis_end_piece(merge->synthesis, &lane->state, !successor);
    if (successor)
        enter_piece(plan, lane, successor);
    else
        merge->heap.items[0] = merge->heap.items[--merge->heap.count];
    sift_down(merge, 0);
    return true;
}

/* Moves the lane to the time of a context. False if another lane's turn then comes first. */
static bool keeps_turn(struct merge *merge, struct lane *lane, const struct flow_context *context)
{
    if (merge->synthesis->plan->timestamps == TIMESTAMPS_DATE)
        lane->time = context->time;
    lane->order = context->order;
    sift_down(merge, 0);
    return merge->heap.items[0] == lane;
}

bool merge_refill(struct merge *merge, struct error *error)
{
    struct synthesis *synthesis = merge->synthesis;
    size_t record_limit = synthesis_record_limit(synthesis);
    outbox_restart(&synthesis->outbox, RECORDS_PER_STEP, record_limit);
    while (merge->heap.count &&
           outbox_has_room(&synthesis->outbox, RECORDS_PER_STEP, record_limit)) {
        struct lane *lane = merge->heap.items[0];
        const struct flow_block *block = lane->block;
        if (synthesis->range.lane) {
            synthesis_continue_range(synthesis);
        } else if (!block || lane->next_step == block->steps.count) {
            if (!load_block(merge, lane, error))
                return false;
        } else {
            struct step step = block->steps.items[lane->next_step];
            if (step.kind == STEP_CONTEXT &&
                !keeps_turn(merge, lane, &block->contexts.items[step.value]))
                continue;
            lane->next_step++;
            synthesis_step(synthesis, &lane->state, block, step);
        }
    }
    return true;
}

void merge_stop(struct merge *merge)
{
    decoding_destroy(merge->decoding);
    for (size_t i = 0; i < merge->lane_count; i++) {
        flow_block_free(merge->lanes[i].block);
        lane_state_free(&merge->lanes[i].state);
    }
    free(merge->lanes);
    array_free(&merge->heap);
    if (merge->synthesis)
        synthesis_stop(merge->synthesis);
    *merge = (struct merge){0};
}
