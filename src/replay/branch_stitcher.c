#include "replay/branch_stitcher.h"

#include "base/text.h"

enum { ENTRY_SIZE = 3 * sizeof(uint64_t), DEPTH_LIMIT = 4096 };

struct stitched_stack {
    uint64_t position; /* the register of the newest entry */
    size_t recorded;   /* how many entries the sample itself had */
    struct text entries;
};

void stitcher_free(struct stitcher *stitcher)
{
    struct stitched_stack *stack;
    for (size_t at = 0; (stack = table_next(&stitcher->threads, &at));) {
        text_free(&stack->entries);
        free(stack);
    }
    table_free(&stitcher->threads);
}

/* The entries of the previous stack that are older than all of the sample's. */
static struct span older_entries(const struct stitched_stack *previous, const struct sample *sample,
                                 uint64_t position, uint64_t registers)
{
    size_t oldest = sample_branch_count(sample) - 1;
    size_t index = (size_t)((previous->position + registers - position + oldest) % registers);
    const uint8_t *entries = (const uint8_t *)previous->entries.data;
    if (index >= previous->recorded ||
        memcmp(entries + index * ENTRY_SIZE, sample->branches.data + oldest * ENTRY_SIZE,
               ENTRY_SIZE) != 0)
        return (struct span){0};
    size_t skipped = (index + 1) * ENTRY_SIZE;
    return (struct span){entries + skipped,
                         MIN(previous->entries.size - skipped, (size_t)DEPTH_LIMIT * ENTRY_SIZE)};
}

struct words stitch_branches(struct stitcher *stitcher, const struct sample *sample)
{
    size_t count = sample_branch_count(sample);
    if (!count || event_has_branches(sample->event))
        return sample->branches;
    if (stitcher->event != sample->event)
        stitcher->registers =
            recording_pmu_capability(stitcher->recording, sample->event, "branches");
    stitcher->event = sample->event;
    uint64_t position;
    if (!sample_branch_position(sample, &position) || position >= stitcher->registers) {
        notes_add(stitcher->notes,
                  "--stitch-lbr: %s does not say which registers held its calls; record with "
                  "Linux and perf 5.8 or later",
                  sample->event->name);
        return sample->branches;
    }
    struct stitched_stack *stack = table_get(&stitcher->threads, (uint32_t)sample->tid);
    if (!stack) {
        stack = NEW(struct stitched_stack);
        table_add(&stitcher->threads, (uint32_t)sample->tid, stack);
    }
    struct span older = older_entries(stack, sample, position, stitcher->registers);
    struct text entries = {0};
    text_add_bytes(&entries, sample->branches.data, count * ENTRY_SIZE);
    text_add_bytes(&entries, older.data, older.size);
    text_free(&stack->entries);
    *stack = (struct stitched_stack){position, count, entries};
    return (struct words){(const uint8_t *)entries.data, entries.size / sizeof(uint64_t),
                          sample->branches.big_endian};
}
