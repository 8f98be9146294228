#include "query/sort_order.h"

#include "query/tracepoint_field.h"

#include <strings.h>

/* In the order in which perf tries them, since the start of a name will do. */
static const struct {
    const char *name;
    const char *header;
    enum measure measure;
} measures[] = {
    {"overhead", "Overhead", MEASURE_SELF},
    {"overhead_sys", "sys", MEASURE_KERNEL},
    {"overhead_us", "usr", MEASURE_USER},
    {"overhead_guest_sys", "guest sys", MEASURE_GUEST_KERNEL},
    {"overhead_guest_us", "guest usr", MEASURE_GUEST_USER},
    {"overhead_children", "Children", MEASURE_CHILDREN},
    {"samples", "Samples", MEASURE_SAMPLES},
    {"period", "Period", MEASURE_PERIOD},
};

const char *measure_header(enum measure measure)
{
    size_t i = 0;
    while (measures[i].measure != measure)
        i++;
    return measures[i].header;
}

static bool has_sort_name(const struct field *field, const char *word, bool start_will_do)
{
    size_t length = strlen(word);
    for (const char *name = field->sort_names; name; name = strchr(name, ' ')) {
        name += *name == ' ';
        if (!strncasecmp(name, word, length) && (start_will_do || strchr(" ", name[length])))
            return true;
    }
    return false;
}

int sort_order_find(const struct sort_order *order, const char *name)
{
    array_each (key, &order->keys)
        if (!(*key)->is_of_tracepoints && has_sort_name(*key, name, false))
            return (int)(key - order->keys.items);
    return -1;
}

static bool is_same_field(const struct field *a, const struct field *b)
{
    return a == b || (a && b && a->is_of_tracepoints && b->is_of_tracepoints &&
                      same_string(a->tracepoint.name, b->tracepoint.name) &&
                      same_string(a->tracepoint.event, b->tracepoint.event));
}

/* Unless the list has it. */
static void add_term(term_list *terms, struct term term)
{
    array_each (known, terms)
        if (is_same_field(known->field, term.field) && known->measure == term.measure)
            return;
    array_push(terms, term);
}

static void add_terms(term_list *terms, const term_list *more)
{
    array_each (term, more)
        add_term(terms, *term);
}

struct parser {
    struct sort_order *order;
    const struct sort_request *request;
    term_list sort, fields, keys;
};

static void parser_free(struct parser *parser)
{
    array_free(&parser->sort);
    array_free(&parser->fields);
    array_free(&parser->keys);
}

static bool add_built_in(term_list *terms, const char *word, bool start_will_do)
{
    const struct field *field;
    for (size_t i = 0; (field = field_at_index(i)); i++)
        if (has_sort_name(field, word, start_will_do)) {
            add_term(terms, (struct term){field});
            return true;
        }
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        if (!strncasecmp(measures[i].name, word, start_will_do ? strlen(word) : SIZE_MAX)) {
            add_term(terms, (struct term){.measure = measures[i].measure});
            return true;
        }
    return false;
}

static bool add_tracepoint_keys(struct parser *parser, term_list *terms, const char *word)
{
    struct arena *arena = &parser->order->arena;
    bool is_raw = ends_with(word, "/raw");
    const char *name = arena_copy(arena, word, strlen(word) - (is_raw ? strlen("/raw") : 0));
    field_list found = {0};
    bool any = tracepoint_fields_add(
        &found, arena, parser->request->recording, same_string(name, "trace_fields") ? "*" : name,
        is_raw || parser->request->raw_trace ? AS_RAW_TEXT : AS_PRINTED);
    array_each (field, &found)
        add_term(terms, (struct term){*field});
    array_free(&found);
    return any;
}

static bool refuse(struct parser *parser, const char *flag, const char *word, struct error *error)
{
    AUTO_TEXT struct text names = {0};
    const struct field *field;
    for (size_t i = 0; (field = field_at_index(i)); i++)
        if (field->sort_names)
            text_format(&names, "%s%.*s", names.size ? ", " : "",
                        (int)strcspn(field->sort_names, " "), field->sort_names);
    field_list more = {0};
    tracepoint_fields_add(&more, &parser->order->arena, parser->request->recording, "*",
                          AS_RECORDED);
    array_each (each, &more)
        text_format(&names, ", %s", (*each)->name);
    array_free(&more);
    return usage_failure(error, "%s: there is no key '%s'; the keys are %s", flag, word,
                         text_string(&names));
}

/* As in perf, case does not matter and the start of a name will do. */
static bool parse_list(struct parser *parser, term_list *terms, const char *flag, const char *list,
                       struct error *error)
{
    char *rest, *copy = arena_string(&parser->order->arena, list + (*list == '+'));
    char *word = strtok_r(copy, ", {}", &rest);
    if (!word)
        return refuse(parser, flag, "", error);
    for (; word; word = strtok_r(NULL, ", {}", &rest)) {
        if (field_gives_way(field_named(word), parser->request->recording) &&
            add_tracepoint_keys(parser, terms, word))
            continue;
        if (!add_built_in(terms, word, false) && !add_tracepoint_keys(parser, terms, word) &&
            !add_built_in(terms, word, true))
            return refuse(parser, flag, word, error);
    }
    return true;
}

/* `replaces` says whether the lists stand in place of the usual ones; a leading + extends those. */
static bool parse_lists(struct parser *parser, term_list *terms, const char *flag,
                        const string_list *lists, bool *replaces, struct error *error)
{
    *replaces = lists->count;
    array_each (list, lists) {
        *replaces &= **list != '+';
        if (!parse_list(parser, terms, flag, *list, error))
            return false;
    }
    return true;
}

static void add_kind(term_list *terms, const term_list *from, bool keys)
{
    array_each (term, from)
        if ((term->field != NULL) == keys)
            add_term(terms, *term);
}

static bool has_measure(const term_list *terms, enum measure measure)
{
    array_each (term, terms)
        if (!term->field && term->measure == measure)
            return true;
    return false;
}

bool sort_order_shows(const struct sort_order *order, enum measure measure)
{
    return has_measure(&order->columns, measure);
}

void sort_order_drop(struct sort_order *order, enum measure measure)
{
    struct term *first = order->columns.items;
    if (!first->field && first->measure == measure && !has_measure(&order->ranks, measure))
        memmove(first, first + 1, --order->columns.count * sizeof *first);
}

/* Numbers come first, wherever --sort has them. */
static void add_usual_columns(struct parser *parser)
{
    const struct sort_request *request = parser->request;
    struct sort_order *order = parser->order;
    bool shown[MEASURE_COUNT] = {
        request->children,
        true, [MEASURE_SAMPLES] = request->show_samples, [MEASURE_PERIOD] = request->show_period};
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        if (shown[measure] || (measure != MEASURE_CHILDREN && has_measure(&parser->sort, measure)))
            add_term(&order->columns, (struct term){.measure = measure});
    add_terms(&order->columns, &parser->fields);
    add_terms(&order->columns, &parser->keys);

    /* --sort time,overhead,sym gives the hottest functions of each slice in turn. */
    const struct term *first = parser->sort.items;
    if (first && first->field == field_named("time") && has_measure(&parser->sort, MEASURE_SELF))
        add_term(&order->ranks, *first);
}

static void number_keys(const struct sort_order *order, term_list *terms)
{
    array_each (term, terms)
        while (term->field && !is_same_field(order->keys.items[term->key], term->field))
            term->key++;
}

bool sort_order_make(struct sort_order *order, const struct sort_request *request,
                     struct error *error)
{
    AUTO(parser_free) struct parser parser = {order, request};
    bool own_keys, own_columns;
    if (!parse_lists(&parser, &parser.sort, "--sort", request->sort, &own_keys, error) ||
        !parse_lists(&parser, &parser.fields, "--fields", request->fields, &own_columns, error))
        return false;
    add_kind(&parser.keys, &parser.sort, true);
    own_keys &= parser.keys.count > 0;
    parser.keys.count = 0;
    if (!own_keys && (!own_columns || request->sort->count))
        parse_list(&parser, &parser.keys, "", request->usual_keys, NULL);
    add_kind(&parser.keys, &parser.sort, true);
    add_kind(&parser.keys, &parser.fields, true);
    if (request->added_key)
        parse_list(&parser, &parser.keys, "", request->added_key, NULL);
    array_each (term, &parser.keys)
        array_push(&order->keys, term->field);

    if (own_columns) {
        add_terms(&order->columns, &parser.fields);
        add_terms(&order->columns, &parser.sort);
        add_terms(&order->columns, &parser.keys);
        add_terms(&order->ranks, &parser.sort);
        add_terms(&order->ranks, &parser.fields);
    } else {
        add_usual_columns(&parser);
    }
    number_keys(order, &order->columns);
    number_keys(order, &order->ranks);
    return true;
}

void sort_order_free(struct sort_order *order)
{
    array_free(&order->keys);
    array_free(&order->columns);
    array_free(&order->ranks);
    arena_free(&order->arena);
}
