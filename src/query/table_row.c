#include "query/stack_kind.h"
#include "query/table.h"

#include <ctype.h>

/* A text that lasts as long as its recording, and its lasting copy. */
struct recent_text {
    const char *own;
    const char *interned;
};

struct row_maker {
    const struct row_plan *plan;
    const struct recording_info *info;
    const struct field *time, *wall_time;
    struct field_reader *reader;
    struct site_finder finder;
    bool needs_stacks;
    struct table_row *row;
    struct recent_text *recent;         /* by column */
    struct text *fleeting;              /* by column */
    ARRAY(const union value *) of_site; /* by frame id: the values of the columns OF_SITE */
    ARRAY(struct stack_level) levels;
    struct arena arena;
};

bool row_plan_needs_stacks(const struct row_plan *plan)
{
    array_each (column, &plan->columns)
        if (column->source >= FROM_STACK || (column->field && column->field->needs & NEEDS_STACK))
            return true;
    return false;
}

struct row_maker *row_maker_create(const struct row_plan *plan, struct lookup *lookup,
                                   struct unwind_tables *unwind_tables)
{
    struct row_maker *maker = NEW_APART(struct row_maker);
    *maker = (struct row_maker){
        .plan = plan,
        .info = resolver_context(lookup->resolver)->info,
        .time = field_named("time"),
        .wall_time = field_named("wall_time"),
        .reader = field_reader_create(plan->sites, lookup, unwind_tables),
        .finder = {plan->sites, lookup->resolver, unwind_tables,
                   plan->with_inlined ? BY_INLINED_CALLS : 0},
        .row = memory_new_apart(row_plan_row_size(plan)),
        .recent = memory_new(plan->columns.count, sizeof *maker->recent),
        .fleeting = memory_new(plan->columns.count, sizeof *maker->fleeting),
    };
    array_each (column, &plan->columns)
        maker->needs_stacks |= column->source >= FROM_STACK;
    return maker;
}

void row_maker_destroy(struct row_maker *maker)
{
    field_reader_destroy(maker->reader);
    site_finder_free(&maker->finder);
    for (size_t i = 0; i < maker->plan->columns.count; i++)
        text_free(&maker->fleeting[i]);
    free(maker->fleeting);
    free(maker->recent);
    free(maker->row);
    array_free(&maker->of_site);
    array_free(&maker->levels);
    arena_free(&maker->arena);
    free(maker);
}

static const struct stack *stack_of(struct row_maker *maker, const struct named_sample *sample)
{
    struct stack_entry own = {sample->fields.ip, sample->frame};
    const struct stack_entry *innermost = sample->depth ? sample->stack : &own;
    size_t depth = MAX(sample->depth, 1);
    array_reserve(&maker->levels, depth);
    struct stack_levels levels = {maker->levels.items};
    while (depth--)
        stack_levels_push(&levels, site_of(&maker->finder, innermost[depth].frame, 0));
    return stack_table_add(maker->plan->stacks, levels);
}

static char kind_letter(const struct site *site)
{
    const struct frame_kind *kind = frame_kinds;
    while (kind->mark != site_function(site)->mark ||
           (kind->object != site->object->kind && kind->object != OBJECT_FILE &&
            kind->object != OBJECT_KERNEL))
        kind++;
    if (site->host)
        return INLINED_LETTER;
    return (char)(site->raw_name ? kind->letter : toupper(kind->letter));
}

/* Of `maker->fleeting[index]`. Rows that are summed need texts that last. */
static union value fleeting_value(struct row_maker *maker, size_t index)
{
    const char *text = text_string(&maker->fleeting[index]);
    maker->fleeting[index].size = 0;
    return text_value(maker->plan->interval ? intern_string(&maker->plan->sites->strings, text)
                                            : text);
}

static const union value *values_of_site(struct row_maker *maker, const struct named_sample *sample)
{
    const union value **known = array_at(&maker->of_site, sample->frame->id);
    if (*known)
        return *known;
    const table_column_list *columns = &maker->plan->columns;
    union value *values = arena_new(&maker->arena, columns->count, sizeof *values);
    for (size_t i = 0; i < columns->count; i++) {
        const struct field *field = columns->items[i].field;
        union value value;
        if (!field || field->scope != OF_SITE ||
            !field_read(maker->reader, field, sample, NULL, &value))
            continue;
        values[i] =
            field_is_number(field)
                ? value
                : text_value(intern_string(&maker->plan->sites->strings, field_text(field, value)));
    }
    return *known = values;
}

/* Intervals start at whole multiples of the wall clock, where that is known, so machines agree. */
static uint64_t time_into_interval(const struct row_maker *maker, uint64_t time)
{
    uint64_t wall = time + maker->info->wall_time - maker->info->clock_time;
    return MIN(wall % maker->plan->interval, time);
}

static bool read_field(struct row_maker *maker, const struct named_sample *sample, size_t index,
                       union value *value)
{
    const struct table_column *column = &maker->plan->columns.items[index];
    const struct field *field = column->field;
    if (field->scope == OF_SITE) {
        *value = values_of_site(maker, sample)[index];
        return column->type != COLUMN_TEXT || value->text;
    }
    struct recent_text *recent = &maker->recent[index];
    if (field->is_of_recording && recent->own) {
        *value = text_value(recent->interned);
        return true;
    }
    if (!field_read(maker->reader, field, sample, NULL, value) ||
        (field == maker->wall_time && !value->number))
        return false;
    if (maker->plan->interval && (field == maker->time || field == maker->wall_time))
        value->number -= time_into_interval(maker, sample->fields.time);
    if (column->type != COLUMN_TEXT)
        return true;
    const char *text = field_text(field, *value);
    if (column->is_fleeting) {
        text_add(&maker->fleeting[index], text);
        *value = fleeting_value(maker, index);
        return true;
    }
    if (recent->own != text)
        *recent = (struct recent_text){text, intern_string(&maker->plan->sites->strings, text)};
    *value = text_value(recent->interned);
    return true;
}

const struct table_row *row_maker_make(struct row_maker *maker, const struct named_sample *sample)
{
    const table_column_list *columns = &maker->plan->columns;
    struct table_row *row = maker->row;
    union value *absent = row->values + columns->count;
    row->first = (struct first_seen){sample->sequence, sample->fields.time};
    row->weight = (struct weight){1, sample->fields.period};
    row->stack = maker->needs_stacks ? stack_of(maker, sample) : NULL;
    for (size_t i = 0; i < columns->count; i++) {
        const struct table_column *column = &columns->items[i];
        if (i % 64 == 0)
            absent[i / 64].number = 0;
        if (column->source == FROM_LABEL) {
            row->values[i] = text_value(column->label);
        } else if (column->source == FROM_KINDS) {
            stack_each (at, row->stack)
                text_add_char(&maker->fleeting[i], kind_letter(at.site));
            row->values[i] = fleeting_value(maker, i);
        } else if (column->source == FROM_FIELD && !read_field(maker, sample, i, &row->values[i])) {
            row->values[i].number = 0;
            absent[i / 64].number |= UINT64_C(1) << i % 64;
        }
    }
    return row;
}
