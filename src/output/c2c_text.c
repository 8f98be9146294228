#include "output/c2c_text.h"

#include "analysis/c2c/sharing.h"
#include "output/c2c_summary.h"
#include "perfdata/topology.h"

#include <inttypes.h>

/* What a cell is about. `row` is NULL in the table of lines. */
struct subject {
    const struct c2c *c2c;
    size_t index;
    const struct c2c_line *line;
    const struct c2c_row *row;
    const struct c2c_sum *sum;
};

struct c2c_column {
    const char *group; /* a header above this column, and the next ones if they have the same */
    const char *header;
    size_t width; /* the least; 0: it is text, aligned to the left */
    void (*add)(struct text *out, const struct subject *subject, uint32_t kinds);
    uint32_t kinds;
};

typedef ARRAY(struct c2c_column) c2c_column_list;

#define CELL(name) \
    static void name(struct text *out, const struct subject *subject, \
                     __attribute__((unused)) uint32_t kinds)

CELL(line_index)
{
    if (!subject->row)
        text_add_unsigned(out, subject->index, 0);
}

CELL(address)
{
    text_format(out, "0x%" PRIx64, subject->row ? subject->row->offset : subject->line->address);
}

CELL(count)
{
    text_add_unsigned(out, access_count(&subject->sum->counts, kinds), 0);
}

CELL(share)
{
    const struct access_counts *whole =
        subject->row ? &subject->line->sum.counts : &subject->c2c->all;
    text_format(out, "%.2f%%",
                percent_of(access_count(&subject->sum->counts, kinds), access_count(whole, kinds)));
}

CELL(mean_cycles)
{
    const struct access_counts *counts = &subject->sum->counts;
    int kind = __builtin_ctz(kinds);
    text_format(out, "%.0f", (double)counts->cycles[kind] / (double)MAX(counts->samples[kind], 1));
}

CELL(physical_count)
{
    text_add_unsigned(out, subject->sum->physical_addresses.count, 0);
}

CELL(cpu_count)
{
    text_add_unsigned(out, subject->sum->cpus.count, 0);
}

/* Such as "0-3,8". */
static void add_ranges(struct text *out, const number_set *set)
{
    for (size_t first = 0, last; first < set->count; first = last + 1) {
        for (last = first; last + 1 < set->count && set->items[last + 1] == set->items[last] + 1;)
            last++;
        text_format(out, "%s%" PRIu64, first ? "," : "", set->items[first]);
        if (last > first)
            text_format(out, "-%" PRIu64, set->items[last]);
    }
    text_add(out, set->count ? "" : "N/A");
}

static void add_node(number_set *nodes, int32_t node)
{
    if (node >= 0)
        number_set_add(nodes, (uint64_t)node);
}

CELL(memory_nodes)
{
    AUTO_ARRAY number_set nodes = {0};
    array_each (physical, &subject->sum->physical_addresses)
        add_node(&nodes, recording_node_of_memory(subject->c2c->recording, *physical));
    add_ranges(out, &nodes);
}

CELL(cpu_nodes)
{
    AUTO_ARRAY number_set nodes = {0};
    array_each (cpu, &subject->sum->cpus)
        add_node(&nodes, recording_node_of_cpu(subject->c2c->recording, (int32_t)*cpu));
    add_ranges(out, &nodes);
    if (subject->c2c->options.node_cpus) {
        text_add_char(out, '{');
        add_ranges(out, &subject->sum->cpus);
        text_add_char(out, '}');
    }
}

CELL(data)
{
    const char *name = subject->row ? subject->row->data : subject->line->variables;
    text_add(out, name ? name : "[unknown]");
}

CELL(sharing)
{
    text_add(out, sharing_word(subject->line));
}

CELL(process)
{
    text_add_signed(out, subject->row->entry->thread->task.pid, 0);
}

CELL(thread)
{
    const struct task *task = &subject->row->entry->thread->task;
    text_format(out, "%" PRId32 ":%s", task->tid, task->comm);
}

CELL(code_address)
{
    text_format(out, "0x%" PRIx64, subject->row->code_address);
}

CELL(symbol)
{
    const struct site_function *function = site_function(subject->row->entry->site);
    text_format(out, "[%c] %s", function->mark, function->name ? function->name : "[unknown]");
}

CELL(object)
{
    text_add(out, subject->row->entry->site->object->name);
}

CELL(source_line)
{
    static const struct field_options options;
    const struct site *site = subject->row->entry->site;
    struct field_subject of_site = {&options, .site = site};
    const struct field *field = field_named("srcline");
    const char *line = field->extract(field, &of_site).text;
    if (line)
        text_add(out, line);
    else
        text_format(out, "%s[%" PRIx64 "]", site->object->name, site->address);
    subject_free(&of_site);
}

static void add_columns(c2c_column_list *columns, const struct c2c_column *more, size_t size)
{
    for (size_t i = 0; i < size / sizeof *more; i++)
        array_push(columns, more[i]);
}

#define ADD_COLUMNS(columns, ...) \
    add_columns(columns, (struct c2c_column[]){__VA_ARGS__}, \
                sizeof((struct c2c_column[]){__VA_ARGS__}))

static bool is_by_peer(const struct c2c *c2c)
{
    return c2c->options.ranked == KINDS_PEER;
}

static void add_line_columns(c2c_column_list *columns, const struct c2c *c2c)
{
    uint32_t ranked = c2c->options.ranked;
    ADD_COLUMNS(columns, {NULL, "Index", 5, line_index}, {"Cacheline", "Address", 18, address},
                {"Cacheline", "Node", 4, memory_nodes}, {"Cacheline", "PA cnt", 6, physical_count});
    if (is_by_peer(c2c))
        ADD_COLUMNS(columns, {"Peer", "Snoop", 7, share, ranked},
                    {"Load Peer", "Total", 7, count, KINDS_PEER},
                    {"Load Peer", "Local", 7, count, KIND(LOAD_LOCAL_PEER)},
                    {"Load Peer", "Remote", 7, count, KIND(LOAD_REMOTE_PEER)});
    else
        ADD_COLUMNS(columns,
                    {ranked == KINDS_HITM              ? "Tot"
                     : ranked == KIND(LOAD_LOCAL_HITM) ? "Lcl"
                                                       : "Rmt",
                     "Hitm", 7, share, ranked},
                    {"Load Hitm", "Total", 7, count, KINDS_HITM},
                    {"Load Hitm", "LclHitm", 7, count, KIND(LOAD_LOCAL_HITM)},
                    {"Load Hitm", "RmtHitm", 7, count, KIND(LOAD_REMOTE_HITM)});
    ADD_COLUMNS(columns, {"Total", "records", 7, count, KIND(ACCESS_ANY)},
                {"Total", "Loads", 7, count, KIND(LOAD_ANY)},
                {"Total", "Stores", 7, count, KIND(STORE_ANY)},
                {"Stores", "L1Hit", 7, count, KIND(STORE_L1_HIT)},
                {"Stores", "L1Miss", 7, count, KIND(STORE_L1_MISS)},
                {"Stores", "N/A", 7, count, KIND(STORE_NO_LEVEL)},
                {"Core Load Hit", "FB", 7, count, KIND(LOAD_FILL_BUFFER)},
                {"Core Load Hit", "L1", 7, count, KIND(LOAD_L1)},
                {"Core Load Hit", "L2", 7, count, KIND(LOAD_L2)},
                {"LLC Load Hit", "LclHit", 8, count, KIND(LOAD_LLC)},
                {"LLC Load Hit", "LclHitm", 7, count, KIND(LOAD_LOCAL_HITM)},
                {"RMT Load Hit", "RmtHit", 8, count, KIND(LOAD_REMOTE_HIT)},
                {"RMT Load Hit", "RmtHitm", 7, count, KIND(LOAD_REMOTE_HITM)},
                {"Load Dram", "Lcl", 8, count, KIND(LOAD_LOCAL_RAM)},
                {"Load Dram", "Rmt", 8, count, KIND(LOAD_REMOTE_RAM)},
                {NULL, "Sharing", 0, sharing}, {NULL, "Data", 0, data});
}

static void add_task_columns(c2c_column_list *columns, const struct c2c *c2c)
{
    if (c2c->options.coalesce & COALESCE_PID)
        ADD_COLUMNS(columns, {NULL, "Pid", 7, process});
    if (c2c->options.coalesce & COALESCE_TID)
        ADD_COLUMNS(columns, {NULL, "Tid", 7, thread});
}

static void add_code_columns(c2c_column_list *columns, const struct c2c *c2c, bool is_brief)
{
    unsigned by = c2c->options.coalesce;
    if (by & COALESCE_CODE)
        ADD_COLUMNS(columns, {NULL, "Symbol", 0, symbol});
    if (by & COALESCE_OBJECT || (by & COALESCE_CODE && !is_brief))
        ADD_COLUMNS(columns, {"Shared", "Object", 0, object});
    if (by & COALESCE_CODE && !c2c->options.no_source)
        ADD_COLUMNS(columns, {NULL, "Source:Line", 0, source_line});
}

/* The first of them, up to the address, also head each line's rows with its own counts. */
enum { LINE_HEADING_COLUMNS = 7 };

static void add_row_columns(c2c_column_list *columns, const struct c2c *c2c)
{
    bool peer = is_by_peer(c2c);
    const char *group = peer ? "Peer Snoop" : "HITM";
    uint32_t remote = KIND(peer ? LOAD_REMOTE_PEER : LOAD_REMOTE_HITM);
    uint32_t local = KIND(peer ? LOAD_LOCAL_PEER : LOAD_LOCAL_HITM);
    ADD_COLUMNS(columns, {NULL, "Num", 5, line_index},
                {group, peer ? "Rmt" : "RmtHitm", 7, share, remote},
                {group, peer ? "Lcl" : "LclHitm", 7, share, local},
                {"Store Refs", "L1 Hit", 7, share, KIND(STORE_L1_HIT)},
                {"Store Refs", "L1 Miss", 7, share, KIND(STORE_L1_MISS)},
                {"Store Refs", "N/A", 7, share, KIND(STORE_NO_LEVEL)},
                {"Data address", "Offset", 18, address}, {"Data address", "Node", 4, memory_nodes},
                {"Data address", "PA cnt", 6, physical_count});
    add_task_columns(columns, c2c);
    if (c2c->options.coalesce & COALESCE_CODE)
        ADD_COLUMNS(columns, {NULL, "Code address", 18, code_address});
    ADD_COLUMNS(columns, {"cycles", peer ? "rmt peer" : "rmt hitm", 8, mean_cycles, remote},
                {"cycles", peer ? "lcl peer" : "lcl hitm", 8, mean_cycles, local},
                {"cycles", "load", 8, mean_cycles, KIND(LOAD_UNCONTENDED)},
                {"Total", "records", 7, count, KIND(ACCESS_ANY)}, {"cpu", "cnt", 8, cpu_count});
    add_code_columns(columns, c2c, false);
    ADD_COLUMNS(columns, {NULL, "Node", 0, cpu_nodes}, {NULL, "Data", 0, data});
}

/* Its cells are made before any is printed, since the widest decides. */
struct table_text {
    c2c_column_list columns;
    ARRAY(size_t) widths;
    string_list cells;
    size_t printed;
    struct arena arena;
};

static void table_text_free(struct table_text *table)
{
    array_free(&table->columns);
    array_free(&table->widths);
    array_free(&table->cells);
    arena_free(&table->arena);
}

static void make_cells(struct table_text *table, struct subject subject)
{
    AUTO_TEXT struct text cell = {0};
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct c2c_column *column = &table->columns.items[i];
        cell.size = 0;
        column->add(&cell, &subject, column->kinds);
        size_t *width = array_at(&table->widths, i);
        *width = MAX(*width, cell.size);
        array_push(&table->cells, arena_string(&table->arena, text_string(&cell)));
    }
}

static void make_line_cells(struct table_text *table, const struct c2c *c2c)
{
    for (size_t i = 0; i < c2c->lines.count; i++)
        make_cells(table,
                   (struct subject){c2c, i, c2c->lines.items[i], NULL, &c2c->lines.items[i]->sum});
}

static void make_row_cells(struct table_text *table, const struct c2c *c2c,
                           const struct c2c_line *line)
{
    array_each (row, &line->rows)
        make_cells(table, (struct subject){c2c, 0, line, *row, &(*row)->sum});
}

static size_t width_of(struct table_text *table, size_t index)
{
    const struct c2c_column *column = &table->columns.items[index];
    size_t widest = *array_at(&table->widths, index);
    return MAX(MAX(widest, column->width), strlen(column->header));
}

static void add_cell(struct text *out, struct table_text *table, size_t index, const char *cell)
{
    int width = (int)width_of(table, index);
    text_add(out, index ? "  " : "");
    text_add_padded(out, cell, table->columns.items[index].width ? width : -width);
}

static void end_line(struct text *out)
{
    while (out->data[out->size - 1] == ' ')
        out->size--;
    text_add_char(out, '\n');
}

static void add_next_rows(struct text *out, struct table_text *table, size_t rows)
{
    for (; rows; rows--) {
        text_add(out, "  ");
        for (size_t i = 0; i < table->columns.count; i++)
            add_cell(out, table, i, table->cells.items[table->printed++]);
        end_line(out);
    }
}

static void add_headers(struct text *out, struct table_text *table, const char *start)
{
    text_add(out, start);
    for (size_t i = 0; i < table->columns.count; i++)
        add_cell(out, table, i, table->columns.items[i].header);
    end_line(out);
}

static void add_full_headers(struct text *out, struct table_text *table)
{
    const c2c_column_list *columns = &table->columns;
    text_add(out, "#\n# ");
    for (size_t first = 0, next; first < columns->count; first = next) {
        const char *group = columns->items[first].group;
        size_t width = width_of(table, first);
        for (next = first + 1;
             group && next < columns->count && same_string(columns->items[next].group, group);)
            width += 2 + width_of(table, next++);
        if (next == first + 1) {
            add_cell(out, table, first, group ? group : "");
            continue;
        }
        size_t dashes = width - strlen(group) - 2;
        text_add(out, "  ");
        text_repeat(out, '-', dashes / 2);
        text_format(out, " %s ", group);
        text_repeat(out, '-', dashes - dashes / 2);
    }
    end_line(out);
    add_headers(out, table, "# ");
    for (size_t i = 0; i < columns->count; i++) {
        text_add(out, i ? "  " : "# ");
        text_repeat(out, '.', width_of(table, i));
    }
    text_add(out, "\n#\n");
}

static void add_line_heading(struct text *out, struct table_text *table, struct subject subject)
{
    static const char rule[] =
        "  ----------------------------------------------------------------------\n";
    AUTO_TEXT struct text cell = {0};
    text_format(out, "%s  ", rule);
    for (size_t i = 0; i < LINE_HEADING_COLUMNS; i++) {
        const struct c2c_column *column = &table->columns.items[i];
        cell.size = 0;
        (column->add == share ? count : column->add)(&cell, &subject, column->kinds);
        add_cell(out, table, i, text_string(&cell));
    }
    text_format(out, "\n%s", rule);
}

void c2c_add_tables(struct text *out, const struct c2c *c2c)
{
    AUTO(table_text_free) struct table_text lines = {0}, rows = {0};
    add_line_columns(&lines.columns, c2c);
    make_line_cells(&lines, c2c);
    text_add_char(out, '\n');
    c2c_add_title(out, "Shared Data Cache Line Table");
    add_full_headers(out, &lines);
    add_next_rows(out, &lines, c2c->lines.count);

    add_row_columns(&rows.columns, c2c);
    array_each (line, &c2c->lines)
        make_row_cells(&rows, c2c, *line);
    text_add_char(out, '\n');
    c2c_add_title(out, "Shared Cache Line Distribution Pareto");
    add_full_headers(out, &rows);
    for (size_t i = 0; i < c2c->lines.count; i++) {
        const struct c2c_line *line = c2c->lines.items[i];
        add_line_heading(out, &rows, (struct subject){c2c, i, line, NULL, &line->sum});
        add_next_rows(out, &rows, line->rows.count);
        text_add_char(out, '\n');
        sharing_describe(out, line, "  ");
        text_add_char(out, '\n');
    }
}

static void add_brief_counts(c2c_column_list *columns, const struct c2c *c2c)
{
    ADD_COLUMNS(columns, {NULL, is_by_peer(c2c) ? "Peer" : "HITM", 7, share, c2c->options.ranked},
                {NULL, "Loads", 5, count, KIND(LOAD_ANY)},
                {NULL, "Stores", 6, count, KIND(STORE_ANY)},
                {NULL, "Cycles", 6, mean_cycles, KIND(LOAD_ANY)}, {NULL, "CPUs", 4, cpu_count});
}

void c2c_add_brief_lines(struct text *out, const struct c2c *c2c)
{
    AUTO(table_text_free) struct table_text table = {0};
    add_brief_counts(&table.columns, c2c);
    ADD_COLUMNS(&table.columns, {NULL, "Address", 14, address}, {NULL, "Sharing", 0, sharing},
                {NULL, "Data", 0, data});
    make_line_cells(&table, c2c);
    add_headers(out, &table, "  ");
    add_next_rows(out, &table, c2c->lines.count);
}

void c2c_add_brief_rows(struct text *out, const struct c2c *c2c, const struct c2c_line *line)
{
    AUTO(table_text_free) struct table_text table = {0};
    add_brief_counts(&table.columns, c2c);
    ADD_COLUMNS(&table.columns, {NULL, "Offset", 6, address}, {NULL, "Data", 0, data});
    add_task_columns(&table.columns, c2c);
    add_code_columns(&table.columns, c2c, true);
    make_row_cells(&table, c2c, line);
    add_headers(out, &table, "  ");
    add_next_rows(out, &table, line->rows.count);
    text_add_char(out, '\n');
    sharing_describe(out, line, "  ");
}
