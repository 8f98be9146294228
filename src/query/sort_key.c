#include "query/sort_key.h"

#include <inttypes.h>
#include <strings.h>

void cell_maker_free(struct cell_maker *maker)
{
    arena_free(&maker->arena);
    table_free(&maker->strings);
    table_free(&maker->object_names);
    table_free(&maker->last_threads);
    text_free(&maker->scratch);
}

static bool is_same_string(const void *a, const void *b)
{
    return same_string(a, b);
}

static char *intern_string(struct cell_maker *maker, const char *string)
{
    uint64_t hash = hash_string(string);
    char *known = table_find(&maker->strings, hash, is_same_string, string);
    if (!known) {
        known = arena_string(&maker->arena, string);
        table_add(&maker->strings, hash, known);
    }
    return known;
}

static const char *intern_scratch(struct cell_maker *maker)
{
    const char *string = intern_string(maker, text_string(&maker->scratch));
    maker->scratch.size = 0;
    return string;
}

static void format_name(const struct cell *cell, struct text *text)
{
    text_add(text, cell->name);
}

static struct cell comm_cell(struct cell_maker *maker, const struct cell_subject *subject)
{
    return (struct cell){.name = intern_string(maker, subject->entry->thread->comm)};
}

/* A task has one row, under its last name. In merged recordings, an id may be another task's. */
static struct cell task_cell(struct cell_maker *maker, const struct profile_thread *thread,
                             int32_t id)
{
    if (maker->profile->sessions.count == 1 && !maker->last_threads.count) {
        /* Any of its threads stands in for a leader that has no samples. */
        array_each (each, &maker->profile->threads)
            table_put(&maker->last_threads, (uint32_t)(*each)->pid, *each);
        array_each (each, &maker->profile->threads)
            table_put(&maker->last_threads, (uint32_t)(*each)->tid, *each);
    }
    const struct profile_thread *last = table_get(&maker->last_threads, (uint32_t)id);
    return (struct cell){.name = intern_string(maker, (last ? last : thread)->comm),
                         .number = (uint32_t)id};
}

static struct cell thread_cell(struct cell_maker *maker, const struct cell_subject *subject)
{
    return task_cell(maker, subject->entry->thread, subject->entry->thread->tid);
}

static struct cell process_cell(struct cell_maker *maker, const struct cell_subject *subject)
{
    return task_cell(maker, subject->entry->thread, subject->entry->thread->pid);
}

static void format_task(const struct cell *cell, struct text *text)
{
    text_add_signed(text, (int32_t)cell->number, 7);
    text_add_char(text, ':');
    text_add(text, cell->name);
}

static struct cell cpu_cell(struct cell_maker *maker, const struct cell_subject *subject)
{
    (void)maker;
    return (struct cell){.number = (uint32_t)subject->entry->cpu};
}

static void format_cpu(const struct cell *cell, struct text *text)
{
    text_format(text, "%.3d", (int32_t)cell->number);
}

static struct cell object_cell(struct cell_maker *maker, const struct cell_subject *subject)
{
    const struct object *object = subject->frame->frame->object;
    char *name = table_get(&maker->object_names, (uintptr_t)object);
    if (!name) {
        name = intern_string(maker, object->name);
        table_add(&maker->object_names, (uintptr_t)object, name);
    }
    return (struct cell){.name = name};
}

static char privilege_mark(const struct frame *frame)
{
    if (frame->missing == REASON_HYPERVISOR_CODE)
        return 'H';
    if (frame->missing == REASON_GUEST_CODE)
        return frame->in_kernel ? 'g' : 'u';
    return frame->in_kernel ? 'k' : '.';
}

struct cell symbol_cell(struct cell_maker *maker, const struct cell_subject *subject)
{
    const struct profile_frame *place = subject->frame;
    const struct frame *frame = place->frame;
    struct cell cell = {place->function->name, place->function, 0, (uint32_t)privilege_mark(frame),
                        place->is_rare};
    /* Overloads and static functions share a name, and only one recording can tell them apart. */
    if (!frame->function)
        cell.number = place->is_rare ? 0 : shown_address(frame, place->address);
    else if (maker->profile->sessions.count == 1)
        cell.number = frame->function->start;
    return cell;
}

/* As %#.16lx, which a table of a stripped program needs a hundred thousand times. */
static void add_address(struct text *text, uint64_t address)
{
    if (address)
        text_add(text, "0x");
    text_repeat(text, '0', (size_t)__builtin_clzll(address | 1) / 4);
    text_add_hex(text, address, 0);
}

static void format_symbol(const struct cell *cell, struct text *text)
{
    char mark[] = {'[', (char)cell->mark, ']', ' '};
    text_add_bytes(text, mark, sizeof mark);
    if (cell->name)
        text_add(text, cell->name);
    else
        add_address(text, cell->number);
    if (cell->function->is_inlined)
        text_add(text, " (inlined)");
}

static const struct frame_line *line_of(const struct cell_subject *subject)
{
    const struct profile_frame *frame = subject->frame;
    return subject->innermost_line ? frame_source(frame->session->resolver, frame->real)->lines
                                   : profile_frame_line(frame);
}

static const char *shown_file(const struct cell_maker *maker, const char *file)
{
    return maker->full_source_path ? file : base_name(file);
}

const char *source_line_text(struct cell_maker *maker, const struct cell_subject *subject)
{
    const struct frame_line *line = line_of(subject);
    if (!line->file)
        return NULL;
    text_format(&maker->scratch, "%s:%" PRIu32, shown_file(maker, line->file), line->line);
    return intern_scratch(maker);
}

static struct cell source_line_cell(struct cell_maker *maker, const struct cell_subject *subject)
{
    const char *line = source_line_text(maker, subject);
    if (line)
        return (struct cell){.name = line};
    const struct frame *frame = subject->frame->real;
    if (frame->function)
        text_format(&maker->scratch, "%s+%" PRIu64, frame->function->name,
                    frame->address - frame->function->start);
    else if (frame->object->kind != OBJECT_NONE)
        text_format(&maker->scratch, "%s[%" PRIx64 "]", frame->object->name, frame->address);
    else
        text_add(&maker->scratch, "??:0");
    return (struct cell){.name = intern_scratch(maker)};
}

static struct cell source_file_cell(struct cell_maker *maker, const struct cell_subject *subject)
{
    const char *file = line_of(subject)->file;
    return (struct cell){.name = intern_string(maker, file ? shown_file(maker, file) : "")};
}

static struct cell_subject source_of(const struct cell_subject *subject)
{
    return (struct cell_subject){.frame = subject->entry->frame};
}

static struct cell source_object_cell(struct cell_maker *maker, const struct cell_subject *subject)
{
    struct cell_subject source = source_of(subject);
    return object_cell(maker, &source);
}

static struct cell source_symbol_cell(struct cell_maker *maker, const struct cell_subject *subject)
{
    struct cell_subject source = source_of(subject);
    return symbol_cell(maker, &source);
}

static struct cell cycles_cell(struct cell_maker *maker, const struct cell_subject *subject)
{
    (void)maker;
    return (struct cell){.number = subject->entry->branch->cycles};
}

static void format_cycles(const struct cell *cell, struct text *text)
{
    if (cell->number)
        text_add_unsigned(text, cell->number, 0);
    else
        text_add_char(text, '-');
}

static struct cell mispredict_cell(struct cell_maker *maker, const struct cell_subject *subject)
{
    const struct profile_branch *branch = subject->entry->branch;
    const char *answer = branch->predicted ? "N" : "N/A";
    return (struct cell){.name = intern_string(maker, branch->mispredicted ? "Y" : answer)};
}

/* The frame of a branch's row is its target. */
static const struct sort_key sort_keys[] = {
    {"comm", NULL, "Command", comm_cell, format_name},
    {"pid", NULL, "    Pid:Command", thread_cell, format_task, .needs = NEEDS_THREAD},
    {"tid", NULL, "    Tid:Command", thread_cell, format_task, .needs = NEEDS_THREAD},
    {"tgid", NULL, "   Tgid:Command", process_cell, format_task, .needs = NEEDS_THREAD},
    {"cpu", NULL, "CPU", cpu_cell, format_cpu, .needs = NEEDS_CPU},
    {"dso", NULL, "Shared Object", object_cell, format_name, .of_frame = true},
    {"sym", "symbol", "Symbol", symbol_cell, format_symbol, .of_frame = true},
    {"srcline", NULL, "Source:Line", source_line_cell, format_name, .of_frame = true,
     .needs = NEEDS_ADDRESS},
    {"srcfile", NULL, "Source File", source_file_cell, format_name, .of_frame = true,
     .needs = NEEDS_ADDRESS},
    {"dso_from", NULL, "Source Shared Object", source_object_cell, format_name,
     .needs = NEEDS_BRANCHES},
    {"dso_to", NULL, "Target Shared Object", object_cell, format_name, .of_frame = true,
     .needs = NEEDS_BRANCHES},
    {"symbol_from", "sym_from", "Source Symbol", source_symbol_cell, format_symbol,
     .needs = NEEDS_BRANCHES},
    {"symbol_to", "sym_to", "Target Symbol", symbol_cell, format_symbol, .of_frame = true,
     .needs = NEEDS_BRANCHES},
    {"cycles", NULL, "Basic Block Cycles", cycles_cell, format_cycles, .needs = NEEDS_BRANCHES},
    {"mispredict", NULL, "Branch Mispredicted", mispredict_cell, format_name,
     .needs = NEEDS_BRANCHES},
};

_Static_assert(COUNT_OF(sort_keys) <= SORT_KEY_LIMIT, "an order can hold every key");

/* As in perf, case does not matter and the start of a name will do. */
static const struct sort_key *find_key(const char *word, size_t length)
{
    for (const struct sort_key *key = sort_keys; key < sort_keys + COUNT_OF(sort_keys); key++)
        if (!strncasecmp(word, key->name, length) ||
            (key->alias && !strncasecmp(word, key->alias, length)))
            return key;
    return NULL;
}

unsigned sort_order_needs(const struct sort_order *order)
{
    unsigned needs = 0;
    for (size_t i = 0; i < order->count; i++)
        needs |= order->keys[i]->needs;
    return needs;
}

int sort_order_find(const struct sort_order *order, const char *name)
{
    for (size_t i = 0; i < order->count; i++)
        if (same_string(order->keys[i]->name, name))
            return (int)i;
    return -1;
}

static bool refuse_key(const char *word, size_t length, struct error *error)
{
    AUTO_TEXT struct text names = {0};
    for (size_t i = 0; i < COUNT_OF(sort_keys); i++)
        text_format(&names, "%s%s", i ? ", " : "", sort_keys[i].name);
    return usage_failure(error, "--sort: there is no key '%.*s'; the keys are %s", (int)length,
                         word, text_string(&names));
}

static void add_key(struct sort_order *order, const struct sort_key *key)
{
    if (sort_order_find(order, key->name) < 0)
        order->keys[order->count++] = key;
}

/* perf takes the columns of numbers among its keys. */
static bool add_number_column(struct sort_order *order, const char *word, size_t length)
{
    if (!strncasecmp(word, "period", length))
        return order->with_period = true;
    if (!strncasecmp(word, "samples", length))
        return order->with_samples = true;
    return !strncasecmp(word, "overhead_children", length);
}

bool sort_order_parse(struct sort_order *order, const char *list, struct error *error)
{
    static const char separators[] = ", ";
    order->extends_usual |= *list == '+';
    list += *list == '+';
    list += strspn(list, separators);
    if (!*list)
        return refuse_key("", 0, error);
    for (; *list; list += strspn(list, separators)) {
        size_t length = strcspn(list, separators);
        const struct sort_key *key = find_key(list, length);
        if (key)
            add_key(order, key);
        else if (!add_number_column(order, list, length))
            return refuse_key(list, length, error);
        list += length;
    }
    return true;
}

void sort_order_complete(struct sort_order *order, const char *usual)
{
    if (order->count && !order->extends_usual)
        return;
    struct sort_order given = *order;
    order->count = 0;
    sort_order_parse(order, usual, NULL);
    for (size_t i = 0; i < given.count; i++)
        add_key(order, given.keys[i]);
}

static int compare_names(const char *a, const char *b)
{
    if (a == b)
        return 0;
    return a && b ? strcmp(a, b) : ORDER(!a, !b);
}

int cell_compare_names(const struct cell *a, const struct cell *b)
{
    int order = compare_names(a->name, b->name);
    return !order && a->function ? compare_names(a->function->object, b->function->object) : order;
}
