#include "query/branch_counts.h"

#include "perfdata/branch_stack.h"

/* Intel's processors repeat about one entry in a hundred, which makes a block that never ran. */
enum { RARE_START = 20 };

void branch_sums_add(struct branch_sums *sums, const struct branch_sums *more)
{
    sums->count += more->count;
    sums->taken += more->taken;
    sums->judged += more->judged;
    sums->mispredicted += more->mispredicted;
    sums->aborted += more->aborted;
    sums->timed += more->timed;
    sums->cycles += more->cycles;
}

void block_requirements(struct profile_options *counting)
{
    counting->sample_detail |= BY_ADDRESS;
    counting->blocks = true;
}

void blocks_count(struct aggregate_buffer *buffer, struct field_subject *subject,
                  const struct profile_event *event, uint64_t sequence, size_t limit)
{
    const struct named_sample *sample = subject->sample;
    if (!event_has_branches(sample->fields.event))
        return;
    bool has_blocks = event_has_blocks(sample->fields.event);
    uint64_t start = 0;
    for (size_t i = MIN(sample_branch_count(&sample->fields), limit); i--;) {
        struct branch branch = sample_branch(&sample->fields, i);
        const struct frame *from =
            lookup_frame(subject->lookup, &sample->view, MODE_UNKNOWN, branch.from, false);
        struct block_entry entry = {
            {sequence++, sample->view.time},
            {1, !branch.not_taken, branch.predicted || branch.mispredicted, branch.mispredicted,
             branch.aborted, branch.cycles != 0, branch.cycles},
            event,
            site_of(subject->finder, from, branch.from),
        };
        if (start && branch.from - start <= BLOCK_SIZE_LIMIT) {
            const struct frame *first =
                lookup_frame(subject->lookup, &sample->view, MODE_UNKNOWN, start, false);
            if (first->object == from->object &&
                from->address - first->address == branch.from - start)
                entry.start = site_of(subject->finder, first, start);
        }
        aggregate_add(buffer, &entry);
        start = has_blocks ? branch.to : 0;
    }
}

static int compare_branches(const struct site *a, const struct site *b)
{
    int order = ORDER(a->address, b->address);
    if (!order)
        order = strcmp(a->object->path, b->object->path);
    if (!order)
        order = strcmp(a->object->build_id, b->object->build_id);
    return order ? order : site_function_compare(site_function(a), site_function(b));
}

static int compare_blocks(const void *left, const void *right)
{
    const struct block_entry *a = *(const struct block_entry *const *)left;
    const struct block_entry *b = *(const struct block_entry *const *)right;
    int order = compare_branches(a->branch, b->branch);
    if (!order)
        order = ORDER(a->event->order, b->event->order);
    return order ? order : ORDER(a->first.sequence, b->first.sequence);
}

block_list profile_blocks(const struct profile *profile)
{
    aggregate_rows rows = aggregate_snapshot((struct aggregate *)&profile->blocks, NULL);
    block_list list = {0};
    array_each (row, &rows)
        array_push(&list, *row);
    array_free(&rows);
    array_sort(&list, compare_blocks);
    return list;
}

void block_list_free(block_list *list)
{
    array_free(list);
}

size_t blocks_before(const block_list *list, uint64_t address)
{
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (list->items[middle]->branch->address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct site *usual_start(const struct block_entry **blocks, size_t count)
{
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++)
        most = MAX(most, blocks[i]->start ? blocks[i]->sums.count : 0);
    const struct site *start = NULL;
    for (size_t i = 0; i < count; i++)
        if (blocks[i]->start && blocks[i]->sums.count >= most / RARE_START &&
            (!start || blocks[i]->start->address < start->address))
            start = blocks[i]->start;
    return start;
}

branch_total_list profile_branches(const struct profile *profile)
{
    AUTO(block_list_free) block_list blocks = profile_blocks(profile);
    branch_total_list totals = {0};
    for (size_t first = 0, end = 0; first < blocks.count; first = end) {
        struct branch_total total = {blocks.items[first]->event, blocks.items[first]->branch};
        for (; end < blocks.count && blocks.items[end]->event == total.event &&
               !compare_branches(blocks.items[end]->branch, total.branch);
             end++)
            branch_sums_add(&total.sums, &blocks.items[end]->sums);
        total.start = usual_start(blocks.items + first, end - first);
        array_push(&totals, total);
    }
    return totals;
}
