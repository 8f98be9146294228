#include "analysis/annotate/branch_figures.h"

#include "disasm/branch_kind.h"

#include <inttypes.h>

struct step {
    uint64_t address;
    struct annotated_line *line;
    size_t run_start; /* no block that holds it can start before this step */
    uint64_t entering, leaving;
};

typedef ARRAY(struct step) step_list;

static bool ends_run(const struct object *object, const struct annotated_line *line)
{
    /* The kernel turns some of its calls and jumps into no-ops. */
    struct code code = {object->arch, object->big_endian, .bytes = line->bytes};
    return !object->in_kernel && line->kind == ANNOTATED_INSTRUCTION && always_branches(&code);
}

static step_list list_steps(struct annotation *annotation)
{
    step_list steps = {0};
    size_t run_start = 0;
    array_each (line, &annotation->lines) {
        if (!line->bytes.size)
            continue;
        array_push(&steps, (struct step){line->address, line, run_start});
        if (ends_run(annotation->function->object, line))
            run_start = steps.count;
    }
    return steps;
}

static struct step *step_at(const step_list *steps, uint64_t address)
{
    size_t count = count_up_to(steps->items, steps->count, address, address);
    return count && steps->items[count - 1].address == address ? &steps->items[count - 1] : NULL;
}

static bool is_in(const struct site *site, const struct function *function)
{
    const struct object *object = site->frame->object;
    bool is_same_file = object->build_id.size &&
                        build_id_matches(&object->build_id, &function->object->build_id) &&
                        same_string(object->path, function->object->path);
    /* A JIT puts one function where another was. */
    return (object == function->object || is_same_file) &&
           (!site->raw_name ||
            (site->start == function->start &&
             (object->kind == OBJECT_FILE || same_string(site->raw_name, function->raw_name))));
}

static void add_block(struct annotation *annotation, const step_list *steps,
                      const struct block_entry *block)
{
    struct step *end = step_at(steps, block->branch->address);
    if (!end)
        return;
    if (!end->line->branch)
        end->line->branch = ARENA_NEW(&annotation->arena, struct branch_figures);
    struct branch_figures *figures = end->line->branch;
    const struct branch_sums *sums = &block->sums;
    figures->taken += sums->taken;
    figures->judged += sums->judged;
    figures->mispredicted += sums->mispredicted;
    struct step *start = block->start ? step_at(steps, block->start->address) : NULL;
    if (!start || start < steps->items + end->run_start)
        return;
    start->entering += sums->count;
    end->leaving += sums->count;
    figures->taken_in_blocks += sums->taken;
    figures->timed_blocks += sums->timed;
    figures->cycles += sums->cycles;
    figures->instructions += sums->timed * (uint64_t)(end - start + 1);
}

void annotation_add_branches(struct annotation *annotation, const block_list *blocks,
                             const struct profile_event *event)
{
    const struct function *function = annotation->function;
    if (!blocks->count)
        return;
    AUTO_ARRAY step_list steps = list_steps(annotation);
    for (size_t i = blocks_before(blocks, function->start);
         i < blocks->count && blocks->items[i]->branch->address - function->start < function->size;
         i++)
        if ((!event || blocks->items[i]->event == event) &&
            is_in(blocks->items[i]->branch, function))
            add_block(annotation, &steps, blocks->items[i]);
    uint64_t passes = 0;
    array_each (step, &steps) {
        struct annotated_line *line = step->line;
        passes += step->entering;
        if (passes && !line->branch && line->has_jump)
            line->branch = ARENA_NEW(&annotation->arena, struct branch_figures);
        if (line->branch)
            line->branch->not_taken = passes - line->branch->taken_in_blocks;
        passes -= step->leaving;
    }
}

void branch_figures_describe(struct text *out, const struct branch_figures *figures)
{
    text_format(out, "taken %" PRIu64, figures->taken);
    if (figures->not_taken)
        text_format(
            out, " (%.1f%%)",
            percent_of(figures->taken_in_blocks, figures->taken_in_blocks + figures->not_taken));
    if (figures->judged)
        text_format(out, ", mispredicted %" PRIu64, figures->mispredicted);
    if (figures->mispredicted)
        text_format(out, " (%.1f%%)", percent_of(figures->mispredicted, figures->judged));
    if (figures->cycles)
        text_format(out, "; block %.1f cycles, %.2f IPC",
                    (double)figures->cycles / (double)figures->timed_blocks,
                    (double)figures->instructions / (double)figures->cycles);
}
