/*
 * For an address without a name, every placement that covers it is tested. Small sections have too
 * few samples each, so a placement is extended along the address's stack, through callers whose
 * relocations name it. The best such group is accepted if it beats chance and each rival by a
 * margin. Its score is its evidence, less the logarithm of the number of placements like it.
 */
#include "placement/search.h"

#include <math.h>

/*
 * In bits: over chance, and a rival with other names; over one that differs only within functions;
 * and over one that has the same functions from another file, as a library has its objects'.
 */
enum { MARGIN = 16, NARROW_MARGIN = 8, FILE_MARGIN = 4 };
/* In bits: the choice of sections' alignment; a linked file that is not on a page boundary. */
enum { ALIGNMENT_COST = 3, OFF_PAGE_COST = 17 };
enum { PAGE = 4096, OFF_PAGE_STEP = 16, OFF_PAGE_LIMIT = 4096 * OFF_PAGE_STEP };
enum { GROUP_LIMIT = 8, GROUP_COUNT_LIMIT = 1 << 18, WORK_LIMIT = 1 << 24, WORD_BITS = 64 };

/* A placement, and through `callee` those below it in the stack. */
struct group {
    struct placement placement;
    uint64_t address; /* of the frame that it is for */
    const struct group *callee;
    size_t size;
    double evidence; /* of all its members, as is the rest */
    uint64_t alignment;
    double score;
    bool is_whole;      /* its outermost member returns to code that is named or placed */
    bool is_acceptable; /* if it has no rival */
};

struct placement_search {
    const struct candidates *candidates;
    struct unnamed_code *code;
    struct unnamed_process *process;
    struct placement_result result;
    placement_list undecided;
    uint64_t alignment;     /* that all placed sections have */
    double section_choices; /* how many addresses the candidates of each kind could start at */
    double file_choices;
    uint64_t work;
    struct table refuted; /* a bit for each start of a block */
    struct arena arena;

    /* Of the address at hand. */
    ARRAY(const struct group *) groups;
    struct arena group_arena;
};

static const struct placement *covering(const placement_list *list, uint64_t address)
{
    array_each (placement, list)
        if (placement_covers(*placement, address))
            return placement;
    return NULL;
}

static bool overlap(struct placement a, struct placement b)
{
    return placement_start(a) < placement_end(b) && placement_start(b) < placement_end(a);
}

static bool is_same(struct placement a, struct placement b)
{
    return a.block == b.block && a.bias == b.bias;
}

/* A hint gives a section one address. */
static bool exclude_each_other(struct placement a, struct placement b)
{
    return overlap(a, b) || (a.block == b.block && a.block->section);
}

static bool is_free(struct placement_search *search, const struct group *callee,
                    struct placement placement)
{
    for (; callee; callee = callee->callee)
        if (exclude_each_other(callee->placement, placement))
            return false;
    search->work += search->result.placed.count / 16;
    array_each (placed, &search->result.placed)
        if (exclude_each_other(*placed, placement))
            return false;
    return true;
}

/* A loader gives all sections one alignment, or their own if that is greater. */
static uint64_t alignment_with(uint64_t alignment, struct placement placement)
{
    uint64_t start = placement_start(placement) | PAGE;
    return placement.block->section ? MIN(alignment, start & -start) : alignment;
}

static double score_of(const struct placement_search *search, const struct group *group)
{
    double score = group->evidence;
    bool has_sections = false;
    for (const struct group *member = group; member; member = member->callee) {
        const struct code_block *block = member->placement.block;
        has_sections |= block->section != NULL;
        if (block->section)
            score -=
                log2(search->section_choices / (double)MAX(group->alignment, block->alignment));
        else
            score -= log2(MAX(search->file_choices / PAGE, 1)) +
                     (member->placement.bias % PAGE ? OFF_PAGE_COST : 0);
    }
    return score - (has_sections ? ALIGNMENT_COST : 0);
}

/* A call that names its callee spares the choice of that among all the code. */
static double link_evidence(const struct placement_search *search, struct placement callee,
                            const struct stack_cursor *cursor)
{
    double size = (double)placement_function(callee, cursor->callee.address)->size;
    return MAX(log2(search->section_choices / size), CALL_TARGET_BITS);
}

static void try_blocks(struct placement_search *search, const struct group *callee,
                       const struct stack_cursor *cursor);

static bool is_exhausted(const struct placement_search *search)
{
    return search->work > WORK_LIMIT || search->groups.count > GROUP_COUNT_LIMIT;
}

/* Returns false if the samples contradict the placement itself. */
static bool try_placement(struct placement_search *search, const struct group *callee,
                          const struct stack_cursor *cursor, struct placement placement)
{
    search->work++;
    const struct placement *below =
        callee ? &callee->placement : covering(&search->result.placed, cursor->callee.address);
    bool is_linked = below && placement_calls(placement, *below, cursor);
    if (callee && !is_linked)
        return true;
    double evidence;
    if (!placement_fits(placement, search->process, &evidence, &search->work))
        return false;
    struct stack_cursor next = *cursor;
    double of_stack;
    enum step step = placement_follow(placement, &next, &of_stack);
    if (step == STEP_ASTRAY || !is_free(search, callee, placement))
        return true;
    /* Only a first member is sure to have had this stack weighed with the others. */
    evidence = callee ? MAX(evidence, of_stack) + callee->evidence : evidence;
    if (is_linked)
        evidence += link_evidence(search, *below, cursor);
    const struct placement *above =
        step == STEP_TAKEN ? covering(&search->result.placed, next.at.address) : NULL;
    if (above && placement_calls(*above, placement, &next))
        evidence += link_evidence(search, placement, &next) + MARGIN;

    struct group *group = ARENA_NEW(&search->group_arena, struct group);
    *group = (struct group){
        placement, cursor->at.address,
        callee,    callee ? callee->size + 1 : 1,
        evidence,  alignment_with(callee ? callee->alignment : search->alignment, placement)};
    group->score = score_of(search, group);
    group->is_whole =
        above || (step == STEP_TAKEN && !lacks_a_file(search->code, &next.view, next.at.address));
    /* A caller vouches for what it calls. Nothing vouches for the caller, which must add enough. */
    group->is_acceptable =
        callee
            ? group->score - callee->score >= NARROW_MARGIN && MIN(group->score, evidence) >= MARGIN
            : MIN(group->score, evidence) >= (is_linked ? NARROW_MARGIN : MARGIN);
    array_push(&search->groups, group);
    if (step == STEP_TAKEN && !above && group->size < GROUP_LIMIT && placement.block->section)
        try_blocks(search, group, &next);
    return true;
}

/* Where a block's largest section can start, if it is in `memory` and the block at `address`. */
static bool find_starts(const struct code_block *block, struct code_bounds memory, uint64_t address,
                        struct code_bounds *starts)
{
    uint64_t size = block->text_end - block->text_start;
    if (size > memory.end - memory.start || memory.end > INT64_MAX)
        return false;
    uint64_t reach = block->end - block->text_start - 1;
    starts->start = MAX(memory.start, address - MIN(address, reach));
    starts->end = MIN(memory.end - size, address + (block->text_start - block->start)) + 1;
    return starts->start < starts->end;
}

static uint64_t *refuted_word(struct placement_search *search, const struct code_block *block,
                              uint64_t step, uint64_t index)
{
    uint64_t key = hash_mix(hash_mix((uintptr_t)block, step), index);
    uint64_t *word = table_get(&search->refuted, key);
    if (!word) {
        word = ARENA_NEW(&search->arena, uint64_t);
        table_add(&search->refuted, key, word);
    }
    return word;
}

static void try_block(struct placement_search *search, const struct group *callee,
                      const struct stack_cursor *cursor, const struct code_block *block,
                      struct code_bounds starts)
{
    if (elf_image_facts(block->file->image)->type == ET_EXEC) {
        if (block->text_start >= starts.start && block->text_start < starts.end)
            try_placement(search, callee, cursor, (struct placement){block, 0});
        return;
    }
    uint64_t step = block->section                               ? block->alignment
                    : starts.end - starts.start > OFF_PAGE_LIMIT ? PAGE
                                                                 : OFF_PAGE_STEP;
    uint64_t start = starts.start + (block->text_start - starts.start) % step;
    /* Neighbouring addresses share most placements of a large block. */
    bool remembers = (starts.end - starts.start) / step > WORD_BITS;
    while (start < starts.end && !is_exhausted(search)) {
        uint64_t forgotten = 0;
        uint64_t bit = start / step % WORD_BITS;
        uint64_t *refuted =
            remembers ? refuted_word(search, block, step, start / step / WORD_BITS) : &forgotten;
        search->work++;
        for (; bit < WORD_BITS && start < starts.end && ~*refuted; bit++, start += step)
            if (!(*refuted >> bit & 1) &&
                !try_placement(search, callee, cursor,
                               (struct placement){block, start - block->text_start}))
                *refuted |= UINT64_C(1) << bit;
        start += (WORD_BITS - bit) * step;
    }
}

static void try_blocks(struct placement_search *search, const struct group *callee,
                       const struct stack_cursor *cursor)
{
    struct code_bounds memory = anonymous_code_around(&cursor->view, cursor->at.address);
    struct code_bounds starts;
    search->work += search->candidates->blocks.count / 8;
    array_each (block, &search->candidates->blocks)
        if (!block->file->is_superseded && (block->section || !callee) &&
            find_starts(block, memory, cursor->at.address, &starts))
            try_block(search, callee, cursor, block, starts);
}

static void count_choices(struct placement_search *search, const struct stack_cursor *cursor)
{
    struct code_bounds memory = anonymous_code_around(&cursor->view, cursor->at.address);
    struct code_bounds starts;
    search->section_choices = search->file_choices = 1;
    array_each (block, &search->candidates->blocks) {
        if (block->file->is_superseded || !find_starts(block, memory, cursor->at.address, &starts))
            continue;
        uint64_t count = starts.end - starts.start;
        if (block->section)
            search->section_choices += (double)MAX(count, block->alignment);
        else
            search->file_choices += (double)MAX(count, PAGE);
    }
}

/* Raises `margin` to what the two placements' difference at an address calls for. */
static void compare_at(struct placement a, struct placement b, uint64_t address, int *margin)
{
    if (!placement_covers(a, address) || !placement_covers(b, address))
        return;
    const struct decoded_function *first = placement_function(a, address);
    const struct decoded_function *second = placement_function(b, address);
    int needed = MARGIN;
    if (first && second &&
        (first == second || (first->name && same_string(first->name, second->name))))
        needed = first->start + a.bias == second->start + b.bias ? FILE_MARGIN : NARROW_MARGIN;
    *margin = MAX(*margin, needed);
}

/* 0 if both can be true. */
static int margin_between(struct placement_search *search, const struct group *best,
                          const struct group *other)
{
    const struct unnamed_process *process = search->process;
    struct placement a = best->placement;
    struct placement b = other->placement;
    if (is_same(a, b) || !exclude_each_other(a, b))
        return 0;
    int margin = 0;
    compare_at(a, b, best->address, &margin);
    compare_at(a, b, other->address, &margin);
    size_t end = first_address_from(process, placement_end(a));
    for (size_t i = first_address_from(process, placement_start(a)); margin < MARGIN && i < end;
         i++)
        compare_at(a, b, process->addresses.items[i].at.address, &margin);
    array_each (stack, &process->stacks)
        compare_at(a, b, stack->at.address, &margin);
    /* Where no sample shows that they agree, they may not. */
    return margin ? margin : MARGIN;
}

static bool is_rival(struct placement_search *search, const struct group *best,
                     const struct group *other)
{
    double lead = best->score - other->score;
    /* The other must assume code that is in none of the files. */
    if (best->is_whole && !other->is_whole && best->size > other->size)
        lead += NARROW_MARGIN;
    for (const struct group *a = best; a && lead < MARGIN; a = a->callee) {
        for (const struct group *b = other; b; b = b->callee) {
            int margin = margin_between(search, a, b);
            if (!margin || lead >= margin)
                continue;
            if (!search->result.rivals[0].block) {
                search->result.rivals[0] = a->placement;
                search->result.rivals[1] = b->placement;
            }
            array_push(&search->undecided, a->placement);
            return true;
        }
    }
    return false;
}

static const struct group *choose(struct placement_search *search)
{
    const struct group *best = NULL;
    array_each (group, &search->groups)
        if ((*group)->is_acceptable && (!best || (*group)->score > best->score))
            best = *group;
    array_each (group, &search->groups)
        if (best && is_rival(search, best, *group))
            return NULL;
    return best;
}

static void try_address(struct placement_search *search, const struct stack_cursor *cursor)
{
    if (search->result.gave_up || covering(&search->result.placed, cursor->at.address) ||
        covering(&search->undecided, cursor->at.address))
        return;
    count_choices(search, cursor);
    try_blocks(search, NULL, cursor);
    /* A rival may be among the placements that were not reached. */
    search->result.gave_up = is_exhausted(search);
    for (const struct group *member = search->result.gave_up ? NULL : choose(search); member;
         member = member->callee) {
        array_push(&search->result.placed, member->placement);
        search->alignment = alignment_with(search->alignment, member->placement);
    }
    search->groups.count = 0;
    arena_free(&search->group_arena);
}

/* Moves a stack past the code that is placed. False if that is the end of it. */
static bool advance(struct placement_search *search, struct stack_cursor *cursor)
{
    double evidence;
    for (const struct placement *at; (at = covering(&search->result.placed, cursor->at.address));)
        if (placement_follow(*at, cursor, &evidence) != STEP_TAKEN ||
            !cursor_skip_named(search->code, cursor))
            return false;
    return true;
}

static void run_round(struct placement_search *search)
{
    struct unnamed_process *process = search->process;
    array_each (stack, &process->stacks)
        try_address(search, stack);
    array_each (unnamed, &process->addresses) {
        /* Where all instructions have one length, a sampled address alone says nothing. */
        const struct arch *arch = resolver_context(search->code->resolver)->arch;
        if (unnamed->at.is_call || arch->disassembly.instruction_alignment == 1)
            try_address(search, &(struct stack_cursor){unnamed->view, unnamed->at});
    }
    size_t kept = 0;
    array_each (stack, &process->stacks)
        if (advance(search, stack))
            process->stacks.items[kept++] = *stack;
    process->stacks.count = kept;
}

struct placement_result placement_search(const struct candidates *candidates,
                                         struct unnamed_code *code, struct unnamed_process *process)
{
    struct placement_search search = {candidates, code, process, .alignment = PAGE};
    size_t before;
    do {
        before = search.result.placed.count;
        search.undecided.count = 0;
        search.result.rivals[0].block = NULL;
        run_round(&search);
    } while (search.result.placed.count > before);
    search.result.unplaced_count = process->stacks.count;
    array_each (unnamed, &process->addresses)
        search.result.unplaced_count += !covering(&search.result.placed, unnamed->at.address);
    array_free(&search.undecided);
    array_free(&search.groups);
    table_free(&search.refuted);
    arena_free(&search.arena);
    return search.result;
}
