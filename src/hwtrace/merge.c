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
    synthesis_start(synthesis);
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
    ranges_end_piece(merge->synthesis, &lane->state, !successor);
    if (successor)
        enter_piece(plan, lane, successor);
    else
        merge->heap.items[0] = merge->heap.items[--merge->heap.count];
    sift_down(merge, 0);
    return true;
}

/* Moves the lane to the step's time. False if another lane's turn then comes first. */
static bool keeps_turn(struct merge *merge, struct lane *lane, const struct step *step)
{
    if (step->kind == STEP_TIME) {
        lane->time = step->value;
    } else if (step->kind == STEP_CONTEXT) {
        const struct flow_context *context = &lane->block->contexts.items[step->value];
        if (merge->synthesis->plan->timestamps == TIMESTAMPS_DATE)
            lane->time = context->time;
        lane->order = context->order;
    } else {
        return true;
    }
    sift_down(merge, 0);
    return merge->heap.items[0] == lane;
}

bool merge_refill(struct merge *merge, uint64_t until, struct error *error)
{
    struct synthesis *synthesis = merge->synthesis;
    outbox_restart(&synthesis->outbox, RECORDS_PER_STEP, synthesis->record_limit);
    while (merge->heap.count && merge->heap.items[0]->time <= until &&
           synthesis_has_room(synthesis)) {
        struct lane *lane = merge->heap.items[0];
        const struct flow_block *block = lane->block;
        if (synthesis->range.lane) {
            ranges_continue(synthesis);
        } else if (!block || lane->next_step == block->steps.count) {
            if (!load_block(merge, lane, error))
                return false;
        } else {
            const struct step *step = &block->steps.items[lane->next_step];
            if (step->kind == STEP_RUN) {
                lane->next_step +=
                    runs_take(synthesis, &lane->state, step, block->steps.count - lane->next_step);
            } else if (keeps_turn(merge, lane, step) && lane->time <= until) {
                lane->next_step++;
                synthesis_step(synthesis, &lane->state, block, step);
            }
        }
    }
    return true;
}

void merge_stop(struct merge *merge)
{
    decoding_destroy(merge->decoding);
    for (size_t i = 0; i < merge->lane_count; i++)
        flow_block_free(merge->lanes[i].block);
    free(merge->lanes);
    array_free(&merge->heap);
    if (merge->synthesis)
        synthesis_stop(merge->synthesis);
    *merge = (struct merge){0};
}
