#include "output/calls/calls.h"

#include "query/aggregate.h"

#include <inttypes.h>

enum { NUMBER_WIDTH = 14, OBJECT_WIDTH_LIMIT = 40 };

struct function_calls {
    const struct frame *frame;
    uint64_t figures[BY_LONGEST + 1];
    uint64_t whole_count; /* of calls that were seen from start to end */
    uint64_t whole_sum;
    uint64_t key; /* the figure to sort by */
};

struct call_table {
    struct table by_function;
    ARRAY(struct function_calls *) rows;
    struct arena arena;
};

static void call_table_free(struct call_table *table)
{
    table_free(&table->by_function);
    array_free(&table->rows);
    arena_free(&table->arena);
}

static bool count_call(void *context, const struct call *call, struct error *error)
{
    (void)error;
    struct call_table *table = context;
    const struct frame *frame = call->frame;
    uintptr_t key = frame->function ? (uintptr_t)frame->function : (uintptr_t)frame;
    struct function_calls *row = table_get(&table->by_function, key);
    if (!row) {
        row = ARENA_NEW(&table->arena, struct function_calls);
        *row = (struct function_calls){frame};
        table_put(&table->by_function, key, row);
        array_push(&table->rows, row);
    }
    uint64_t duration = call->end - call->start;
    row->figures[BY_CALLS] += call->was_entered;
    if (call->is_outermost)
        row->figures[BY_TOTAL] = saturating_sum(row->figures[BY_TOTAL], duration);
    if (call->was_entered && call->has_returned) {
        row->whole_count++;
        row->whole_sum = saturating_sum(row->whole_sum, duration);
        row->figures[BY_LONGEST] = MAX(row->figures[BY_LONGEST], duration);
    }
    return true;
}

static int compare_rows(const void *first, const void *second)
{
    const struct function_calls *a = *(void *const *)first, *b = *(void *const *)second;
    if (a->key != b->key)
        return ORDER(b->key, a->key);
    int order = object_compare(a->frame->object, b->frame->object);
    return order ? order : ORDER(a->frame->address, b->frame->address);
}

static void add_cell(struct text *out, const char *text, int width, const char *separator)
{
    text_add_padded(out, text, separator ? 0 : width);
    text_add(out, separator ? separator : "  ");
}

static void add_row(struct text *out, const struct function_calls *row, int object_width,
                    const char *separator)
{
    static const enum call_order columns[] = {BY_CALLS, BY_TOTAL, BY_MEAN, BY_LONGEST};
    text_add(out, separator ? "" : " ");
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        bool is_known = row->whole_count || columns[i] < BY_MEAN;
        AUTO_FREE char *number = memory_format("%" PRIu64, row->figures[columns[i]]);
        add_cell(out, is_known ? number : "-", NUMBER_WIDTH, separator);
    }
    add_cell(out, row->frame->object->name, -object_width, separator);
    text_add(out, row->frame->in_kernel ? "[k] " : "[.] ");
    call_add_name(out, row->frame);
    text_add_char(out, '\n');
}

static void add_heading(struct text *out, bool has_times, int object_width, const char *separator)
{
    static const char *const names[] = {"Calls", "Total", "Mean", "Longest"};
    text_format(out, "# Durations are in %s, and include callees.\n#\n#",
                has_times ? "nanoseconds" : "instructions, as the trace has no times");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_cell(out, names[i], NUMBER_WIDTH, separator);
    add_cell(out, "Shared Object", -object_width, separator);
    text_add(out, "Symbol\n");
}

bool report_calls(struct text_writer *writer, struct session *session,
                  const struct replay_options *options, enum call_order order,
                  const char *separator, struct tally *tally, struct error *error)
{
    AUTO(call_table_free) struct call_table table = {0};
    if (!calls_replay(session, options, (struct call_receiver){count_call, &table}, tally, error))
        return false;
    int object_width = (int)strlen("Shared Object");
    array_each (entry, &table.rows) {
        struct function_calls *row = *entry;
        row->figures[BY_MEAN] = row->whole_sum / MAX(row->whole_count, 1);
        row->key = row->figures[order];
        object_width =
            MAX(object_width, (int)strnlen(row->frame->object->name, OBJECT_WIDTH_LIMIT));
    }
    array_sort(&table.rows, compare_rows);
    add_heading(&writer->text, trace_has_times(session->trace), object_width, separator);
    array_each (row, &table.rows) {
        add_row(&writer->text, *row, object_width, separator);
        if (!text_writer_flush_if_full(writer, error))
            return false;
    }
    return text_writer_flush(writer, error);
}
