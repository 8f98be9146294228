#include "replay/tally.h"

#include "resolve/resolver.h"

struct counted {
    struct problem problem;
    enum problem_kind kind;
    uint64_t last_sample; /* so that a sample with many such callers counts once */
};

static bool is_same_problem(const void *value, const void *wanted)
{
    const struct counted *a = value;
    const struct counted *b = wanted;
    return a->kind == b->kind && a->problem.reason == b->problem.reason &&
           a->problem.object == b->problem.object;
}

static struct counted *find_or_add(struct tally_sheet *sheet, const struct counted *wanted)
{
    uint64_t hash = (uintptr_t)wanted->problem.object * REASON_COUNT * PROBLEM_KINDS +
                    wanted->problem.reason * PROBLEM_KINDS + wanted->kind;
    struct counted *counted = table_find(&sheet->problems, hash, is_same_problem, wanted);
    if (!counted) {
        counted = arena_copy(&sheet->arena, wanted, sizeof *wanted);
        counted->problem.samples = 0;
        table_add(&sheet->problems, hash, counted);
    }
    return counted;
}

static inline struct counted *add(struct tally_sheet *sheet, enum problem_kind kind,
                                  struct problem problem)
{
    struct counted *counted = sheet->latest[kind];
    if (!counted || counted->problem.reason != problem.reason ||
        counted->problem.object != problem.object)
        counted = sheet->latest[kind] = find_or_add(sheet, &(struct counted){problem, kind, 0});
    struct problem *sum = &counted->problem;
    sum->samples += problem.samples;
    sum->lowest = MIN(sum->lowest, problem.lowest);
    sum->highest = MAX(sum->highest, problem.highest);
    sum->pid = MIN(sum->pid, problem.pid);
    return counted;
}

static void add_entry(struct tally_sheet *sheet, enum problem_kind kind, enum reason reason,
                      const struct stack_entry *entry, int32_t pid)
{
    add(sheet, kind,
        (struct problem){reason, entry->frame->object, 1, entry->address, entry->address, pid});
}

void tally_sample(struct tally_sheet *sheet, const struct stack_entry *own,
                  const struct stack_entry *other, int32_t pid)
{
    sheet->totals.samples++;
    sheet->totals.named += !own->frame->missing;
    if (!own->frame->missing && !own->frame->doubt && !other)
        return;
    if (own->frame->missing)
        add_entry(sheet, UNNAMED, own->frame->missing, own, pid);
    const struct stack_entry *doubted =
        other && !is_unexpected_doubt(own->frame->doubt) ? other : own;
    if (!doubted->frame->doubt)
        return;
    sheet->totals.unverified += !own->frame->missing;
    add_entry(sheet, DOUBT, doubted->frame->doubt, doubted, pid);
}

void tally_stack_end(struct tally_sheet *sheet, struct stack_end end, uint64_t address, int32_t pid)
{
    add(sheet, STACK_END, (struct problem){end.reason, end.object, 1, address, address, pid});
}

void tally_callers(struct tally_sheet *sheet, const struct stack_entry *callers, size_t count,
                   int32_t pid)
{
    for (size_t i = 0; i < count; i++) {
        const struct frame *frame = callers[i].frame;
        if (!frame->missing)
            continue;
        uint64_t address = callers[i].address;
        struct counted *counted =
            add(sheet, UNNAMED_CALLER,
                (struct problem){frame->missing, frame->object, 0, address, address, pid});
        counted->problem.samples += counted->last_sample != sheet->totals.samples;
        counted->last_sample = sheet->totals.samples;
    }
}

void tally_merge(struct tally_sheet *sheet, const struct tally_sheet *other)
{
    sheet->totals.samples += other->totals.samples;
    sheet->totals.named += other->totals.named;
    sheet->totals.unverified += other->totals.unverified;
    sheet->totals.malformed += other->totals.malformed;
    const struct counted *counted;
    for (size_t at = 0; (counted = table_next(&other->problems, &at));)
        add(sheet, counted->kind, counted->problem);
}

static int compare_problems(const void *left, const void *right)
{
    const struct problem *a = left;
    const struct problem *b = right;
    int order = ORDER(b->samples, a->samples);
    if (!order)
        order = ORDER(a->reason, b->reason);
    if (!order)
        order = object_compare(a->object, b->object);
    if (!order)
        order = ORDER(a->pid, b->pid);
    return order ? order : ORDER(a->lowest, b->lowest);
}

struct tally tally_of_sheet(const struct tally_sheet *sheet)
{
    struct tally tally = sheet->totals;
    problem_list *lists[PROBLEM_KINDS] = {&tally.unnamed, &tally.doubts, &tally.stack_ends,
                                          &tally.unnamed_callers};
    const struct counted *counted;
    for (size_t at = 0; (counted = table_next(&sheet->problems, &at));)
        array_push(lists[counted->kind], counted->problem);
    for (size_t kind = 0; kind < PROBLEM_KINDS; kind++)
        array_sort(lists[kind], compare_problems);
    return tally;
}

void tally_sheet_free(struct tally_sheet *sheet)
{
    table_free(&sheet->problems);
    arena_free(&sheet->arena);
}

void tally_free(struct tally *tally)
{
    array_free(&tally->unnamed);
    array_free(&tally->doubts);
    array_free(&tally->stack_ends);
    array_free(&tally->unnamed_callers);
}
