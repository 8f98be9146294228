#include "query/branch_history.h"

#include "perfdata/branch_stack.h"
#include "query/branch_counts.h"

#include <inttypes.h>

enum { HISTORY_LIMIT = 127, LONGEST_CALL = 8 };

/* How many entries at the end of the list repeat as many before them; 0 without such a loop. */
static size_t repeated_length(const struct branch *branches, size_t count)
{
    for (size_t length = 1; 2 * length <= count; length++) {
        const struct branch *last = &branches[count - 1], *before = last - length;
        size_t same = 0;
        while (same < length && (last - same)->from == (before - same)->from &&
               (last - same)->to == (before - same)->to)
            same++;
        if (same == length)
            return length;
    }
    return 0;
}

static void add_end(stack_list *history, const struct named_sample *sample, struct lookup *lookup,
                    uint64_t address)
{
    if (address)
        array_push(history,
                   (struct stack_entry){
                       address, lookup_frame(lookup, &sample->view, MODE_UNKNOWN, address, false)});
}

void branch_history_list(stack_list *history, const struct named_sample *sample,
                         struct lookup *lookup)
{
    const struct sample *fields = &sample->fields;
    struct branch branches[HISTORY_LIMIT];
    size_t recorded = event_has_branches(fields->event) ? sample_branch_count(fields) : 0;
    size_t count = 0, caller = 1;
    for (size_t i = 0; i < MIN(recorded, (size_t)HISTORY_LIMIT); i++) {
        branches[count++] = sample_branch(fields, i);
        if (caller < sample->depth &&
            sample->stack[caller].address - branches[count - 1].from - 1 < LONGEST_CALL)
            caller++;
        count -= repeated_length(branches, count);
    }
    history->count = 0;
    array_push(history, (struct stack_entry){fields->ip, sample->frame});
    for (size_t i = 0; i < count; i++) {
        add_end(history, sample, lookup, branches[i].to);
        add_end(history, sample, lookup, branches[i].from);
    }
    for (; caller < sample->depth; caller++)
        array_push(history, sample->stack[caller]);
}

static void add_remark(struct text *out, const struct branch_sums *sums)
{
    if (sums->mispredicted)
        text_format(out, " predicted:%.1f%%", 100 - percent_of(sums->mispredicted, sums->judged));
    if (sums->aborted)
        text_format(out, " abort:%.1f%%", percent_of(sums->aborted, sums->count));
    if (sums->timed)
        text_format(out, " cycles:%" PRIu64, sums->cycles / sums->timed);
}

void branch_history_describe(struct histograms *histograms, const struct profile *profile)
{
    AUTO(block_list_free) block_list blocks = profile_blocks(profile);
    AUTO_TEXT struct text remark = {0};
    array_each (call, &histograms->calls) {
        const struct site *site = (*call)->site;
        struct branch_sums sums = {0};
        for (size_t i = blocks_before(&blocks, site->address);
             i < blocks.count && blocks.items[i]->branch->address == site->address; i++)
            if (blocks.items[i]->branch->symbol == site->symbol)
                branch_sums_add(&sums, &blocks.items[i]->sums);
        remark.size = 0;
        add_remark(&remark, &sums);
        if (remark.size)
            (*call)->remark = intern_string(&histograms->strings, text_string(&remark) + 1);
    }
}
