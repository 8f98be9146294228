/* The field `brstackinsn`: the instructions that ran between the branches of a stack. */
#include "output/script/branch_blocks.h"
#include "perfdata/branch_stack.h"

#include <inttypes.h>
#include <math.h>

/* How far perf follows the code if the sample lies before the last target. */
enum { LOOK_AHEAD = 128, USUAL_COUNTER_WIDTH = 2, COUNTER_LETTERS = 26 };

struct branch_printer {
    struct printed_blocks cache;
    const struct event *counted_event; /* whose counters the next two describe */
    struct text letters;
    unsigned counter_width;
};

/* The listing of one sample. */
struct walk {
    struct text *out;
    struct printer *printer;
    const struct named_sample *sample;
    uint64_t fields;
    const struct function *function; /* of the last label */
    uint64_t cycles;
    bool in_gap;
};

void branch_printer_destroy(struct branch_printer *branches)
{
    if (!branches)
        return;
    printed_blocks_free(&branches->cache);
    text_free(&branches->letters);
    free(branches);
}

static bool has_counter(const struct event *event)
{
    return event->attr.branch_sample_type & BRANCH_SAMPLE_COUNTERS;
}

static char letter_of(size_t counter)
{
    return (char)(counter < COUNTER_LETTERS ? 'A' + counter : '?');
}

bool add_counter_legend(struct text *out, const struct recording *recording, struct error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        if (!has_counter(event))
            continue;
        text_add(out, count ? "" : "# Branch counter abbr list:\n");
        text_format(out, "# %s = %c\n", event->name, letter_of(count++));
    }
    return count || failure(error,
                            "%s has no branch counters, which the field \"brcntr\" needs; run perf "
                            "record with -j any,counter",
                            recording_info(recording)->path);
}

static void find_counters(struct branch_printer *branches, const struct recording *recording,
                          const struct event *sampled)
{
    branches->counted_event = sampled;
    branches->letters.size = 0;
    for (size_t i = 0, count = 0; i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        bool is_of_group = event == sampled || (event->leader && event->leader == sampled->leader);
        if (has_counter(event) && is_of_group)
            text_add_char(&branches->letters, letter_of(count));
        count += has_counter(event);
    }
    uint64_t width = recording_pmu_capability(recording, sampled, "branch_counter_width");
    branches->counter_width = width && width <= 8 ? (unsigned)width : USUAL_COUNTER_WIDTH;
}

static void add_counters(struct walk *walk, size_t index)
{
    struct branch_printer *branches = walk->printer->branches;
    const struct sample *sample = &walk->sample->fields;
    if (branches->counted_event != sample->event)
        find_counters(branches, walk->printer->script->session->recording, sample->event);
    uint64_t counters = word_at(sample_branch_counters(sample), index);
    text_add(walk->out, "br_cntr: ");
    for (size_t i = 0; i < branches->letters.size; i++, counters >>= branches->counter_width)
        text_repeat(walk->out, branches->letters.data[i],
                    counters & ((1U << branches->counter_width) - 1));
    text_add_char(walk->out, '\t');
}

static void add_outcome(struct walk *walk, const struct branch *branch, uint32_t instructions)
{
    struct text *out = walk->out;
    text_add_char(out, '#');
    if (branch->predicted)
        text_add(out, " PRED");
    if (branch->mispredicted)
        text_add(out, " MISPRED");
    if (branch->not_taken)
        text_add(out, " NOT_TAKEN");
    if (branch->in_transaction)
        text_add(out, " INTX");
    if (branch->aborted)
        text_add(out, " ABORT");
    if (branch->cycles) {
        text_add_char(out, ' ');
        text_add_unsigned(out, branch->cycles, 0);
        text_add(out, " cycles [");
        text_add_unsigned(out, walk->cycles, 0);
        text_add_char(out, ']');
    }
    if (branch->cycles && instructions) {
        /* It rounds as perf's "%.2f" of a float does. */
        uint64_t hundredths =
            (uint64_t)llrint(100.0 * ((float)instructions / (float)branch->cycles));
        text_add_char(out, ' ');
        text_add_unsigned(out, hundredths / 100, 0);
        char rest[] = {
            '.', (char)('0' + hundredths / 10 % 10), (char)('0' + hundredths % 10), ' ', 'I', 'P',
            'C'};
        text_add_bytes(out, rest, sizeof rest);
    }
    text_add_char(out, '\n');
}

static const struct printed_block *find(struct walk *walk, uint64_t start, uint64_t end,
                                        bool leads_to_sample)
{
    struct printer *printer = walk->printer;
    const struct view *view = &walk->sample->view;
    const struct frame *frame = lookup_frame(printer->lookup, view, MODE_UNKNOWN, start, false);
    return printed_block_find(
        &printer->branches->cache, printer, view,
        &(struct block_key){frame, start, end, walk->fields, leads_to_sample});
}

/* False if it has no instructions to show. */
static bool add_block(struct walk *walk, const struct printed_block *block)
{
    const struct frame *frame = block->key.frame;
    if (block->end == BLOCK_UNKNOWN && !walk->in_gap)
        text_format(walk->out, "\t... no code at %" PRIx64 " in %s ...\n", block->key.start,
                    frame->object->name);
    walk->in_gap = block->end == BLOCK_UNKNOWN;
    if (block->end == BLOCK_MISFITS)
        text_add(walk->out, "\tmismatch of LBR data and executable\n");
    if (block->end == BLOCK_UNKNOWN || block->end == BLOCK_MISFITS)
        return false;
    if (frame->function != walk->function)
        text_add_bytes(walk->out, block->label.data, block->label.size);
    if (block->last_function)
        walk->function = block->last_function;
    text_add_bytes(walk->out, block->text.data, block->text.size);
    return true;
}

static bool is_block(uint64_t start, uint64_t end)
{
    return start && end - start <= BLOCK_SIZE_LIMIT;
}

/* `start` is 0 if only the branch itself is known to have run. */
static void add_branch(struct walk *walk, uint64_t start, size_t index, const struct branch *branch)
{
    const struct printed_block *block =
        find(walk, start ? start : branch->from, branch->from, false);
    if (!add_block(walk, block))
        return;
    if (walk->fields & FIELD_BRCNTR)
        add_counters(walk, index);
    add_outcome(walk, branch, start && !block->skips_branch ? block->instructions : 0);
}

/* The stack is frozen a few branches before or after the sample's address is taken. */
static void add_way_to_sample(struct walk *walk, uint64_t start)
{
    uint64_t ip = walk->sample->fields.ip;
    bool may_arrive = is_block(start, ip);
    if (!start || (!may_arrive && ip > start)) {
        add_block(walk, find(walk, ip, ip, true));
        return;
    }
    const struct printed_block *block =
        find(walk, start, may_arrive ? ip : start + LOOK_AHEAD, true);
    if (add_block(walk, block) && (block->end != BLOCK_ARRIVES || !may_arrive))
        text_add(walk->out, "\t... not reaching sample ...\n");
}

void add_branch_code(struct text *out, struct printer *printer, uint64_t fields,
                     const struct named_sample *sample)
{
    size_t count = sample_branch_count(&sample->fields);
    uint32_t limit = printer->script->options->max_blocks;
    if (!count)
        return;
    if (!printer->branches)
        printer->branches = NEW(struct branch_printer);
    bool has_blocks = event_has_blocks(sample->fields.event);
    if (!has_blocks)
        notes_add(&printer->script->session->notes,
                  "%s records only some branches, so the code between them is not known; record "
                  "with perf record -b",
                  sample->fields.event->name);
    text_add_char(out, '\n');
    struct walk walk = {out, printer, sample, fields};
    struct branch branch = {0};
    uint64_t start = 0;
    for (size_t i = limit && limit < count ? limit + 1 : count; i--;) {
        branch = sample_branch(&sample->fields, i);
        walk.cycles += branch.cycles;
        if (is_block(start, branch.from))
            add_branch(&walk, start, i, &branch);
        else if (i && start && is_block(start, branch.to) && (start ^ branch.from) >> 63)
            continue; /* the return from an interrupt, in the middle of the block */
        else if (branch.from && !start)
            add_branch(&walk, 0, i, &branch);
        start = has_blocks ? branch.to : 0;
    }
    /* A trace's instruction comes before its own branch is in the history. */
    const struct event *event = sample->fields.event;
    bool has_arrived =
        branch.from == sample->fields.ip && (!event->from_trace || event_is_branches(event));
    if (has_blocks && !has_arrived && !branch.aborted)
        add_way_to_sample(&walk, branch.to);
}
