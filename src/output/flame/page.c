/* The data that page/data.js describes, inside the page's own files. */
#include "output/flame/page.h"

#include "analysis/annotate/hot_functions.h"
#include "base/json.h"

enum { ANNOTATED_LINE_LIMIT = 100000 };

/* From the files in page/, by embed.sh. */
extern const unsigned char flame_page_html[];
extern const unsigned char flame_page_style[];
extern const unsigned char flame_page_script[];

struct page {
    const struct flame *flame;
    const struct flame_page_options *options;
    struct annotators annotators;
    json_t *texts;
    json_t *text_indexes;
};

static json_t *new_array(void)
{
    return memory_check(json_array());
}

static json_t *colour_json(struct flame_colour colour)
{
    return json_pack("[iii]", colour.hue, colour.saturation, colour.lightness);
}

static json_t *kinds_json(void)
{
    json_t *kinds = new_array();
    for (const struct flame_kind_style *style = flame_kind_styles;
         style < flame_kind_styles + FLAME_KIND_COUNT; style++)
        json_append(kinds, json_pack("{ss ss so}", "key", style->key, "label", style->label,
                                     "colour", colour_json(style->colour)));
    return kinds;
}

static json_t *symbol_json(const struct flame_symbol *symbol)
{
    const struct site_function *function = symbol->function;
    json_t *problem = NULL;
    if (symbol->problem)
        problem =
            memory_check(json_pack("{ss ss ss}", "reason", reason_word(symbol->problem), "meaning",
                                   reason_meaning(symbol->problem), "remedy", symbol->remedy));
    return json_pack("{ss ss ss sI so so*}", "name", symbol->name, "kind",
                     flame_kind_styles[symbol->kind].key, "object",
                     function ? function->object : "", "function",
                     function ? (json_int_t)function->index : -1, "colour",
                     colour_json(flame_symbol_colour(symbol)), "problem", problem);
}

/* The index of a text in the page's list of them, where each is once. */
static json_t *text_json(struct page *page, const char *text)
{
    json_t *index = json_object_get(page->text_indexes, text);
    if (!index) {
        index = json_count(json_array_size(page->texts));
        json_append(page->texts, json_string(text));
        if (json_object_set_new(page->text_indexes, text, index))
            memory_exhausted();
    }
    return json_incref(index);
}

/* A jump within the function need not repeat its name, which a template can make very long. */
static json_t *instruction_json(struct page *page, const struct annotation *annotation,
                                const struct annotated_line *line)
{
    const char *name = annotation->function->name;
    const char *target = line->has_jump ? strchr(line->text, '<') : NULL;
    if (!target || !starts_with(++target, name) || target[strlen(name)] != '+')
        return text_json(page, line->text);
    AUTO_FREE char *text =
        memory_format("%.*s%s", (int)(target - line->text), line->text, target + strlen(name));
    return text_json(page, text);
}

static json_t *line_json(struct page *page, const struct annotation *annotation,
                         const struct annotated_line *line)
{
    if (line->kind == ANNOTATED_SOURCE) {
        json_t *file = text_json(page, line->file ? base_name(line->file) : "");
        json_t *text = text_json(page, line->text);
        return json_pack("{so sI so so*}", "file", file, "line", (json_int_t)line->line, "text",
                         text, "inlined", line->inlined ? text_json(page, line->inlined) : NULL);
    }
    return json_pack("{so so so* so*}", "address", json_sprintf("%" PRIx64, line->address), "text",
                     instruction_json(page, annotation, line), "percent",
                     line->samples ? json_real(line->percent) : NULL, "jump",
                     line->has_jump ? json_count(line->jump) : NULL);
}

static json_t *listing_json(struct page *page, const struct hot_function *hot, size_t *line_count)
{
    struct error why;
    struct annotation *annotation = annotate_hot_function(&page->annotators, hot, &why);
    AUTO_TEXT struct text remark = {0};
    json_t *lines = new_array();
    const char *warning = NULL;
    if (annotation) {
        text_format(&remark, "Bytes from %s, decoded by %s", annotation->origin.source,
                    annotation->backends);
        warning = annotation->origin.caveat;
        array_each (line, &annotation->lines)
            json_append(lines, line_json(page, annotation, line));
        *line_count += annotation->lines.count;
    } else {
        text_add_printable(&remark, why.message, strlen(why.message));
    }
    annotation_free(annotation);
    return json_pack("{sI so ss ss* so}", "function", (json_int_t)hot->merged->index, "samples",
                     json_count(hot->weight.samples), "remark", text_string(&remark), "warning",
                     warning, "lines", lines);
}

static json_t *listings_json(struct page *page, const struct profile_event *event)
{
    json_t *listings = new_array();
    if (!page->options->annotated_functions)
        return listings;
    hot_function_list list = hot_functions(page->flame->profile, event, NULL);
    size_t count = MIN(list.count, page->options->annotated_functions);
    size_t line_count = 0;
    for (size_t i = 0; i < count && line_count < ANNOTATED_LINE_LIMIT; i++)
        json_append(listings, listing_json(page, &list.items[i], &line_count));
    hot_functions_free(&list);
    return listings;
}

static json_t *changes_json(const struct flame *flame, const struct profile_event *event)
{
    change_list comparison = flame_compare(flame, event);
    json_t *changes = comparison.count ? new_array() : NULL;
    array_each (change, &comparison) {
        const struct site_function *function = change->function;
        bool is_gone = change->old.is_present && !change->new.is_present;
        json_append(changes,
                    json_pack("{sf sf ss* ss*}", "self", change_of_self(change), "total",
                              change->new.total.percent - change->old.total.percent, "name",
                              !is_gone         ? NULL
                              : function->name ? function->name
                                               : "[unknown]",
                              "object", is_gone ? function->object : NULL));
    }
    array_free(&comparison);
    return changes;
}

struct row {
    uint32_t thread;
    uint32_t node;
    struct weight weight;
};

static int compare_rows(const void *a, const void *b)
{
    const struct row *left = a;
    const struct row *right = b;
    return left->node != right->node ? ORDER(left->node, right->node)
                                     : ORDER(left->thread, right->thread);
}

/* Entries that differ only in their addresses become one row. */
static json_t *rows_json(const struct flame *flame, const struct profile_event *event)
{
    ARRAY(struct row) rows = {0};
    for (size_t i = 0; i < flame->profile->entries.count; i++) {
        const struct profile_entry *entry = flame->profile->entries.items[i];
        if (entry->event == event)
            array_push(&rows,
                       (struct row){entry->thread->index, flame->entry_nodes[i], entry->weight});
    }
    array_sort(&rows, compare_rows);
    json_t *numbers = new_array();
    array_each (row, &rows) {
        if (row + 1 < rows.items + rows.count && !compare_rows(row, row + 1)) {
            weight_add(&row[1].weight, row->weight);
            continue;
        }
        uint64_t fields[] = {row->node, row->thread, row->weight.samples, row->weight.period};
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            json_append(numbers, json_count(fields[i]));
    }
    array_free(&rows);
    return numbers;
}

/* As one string, which spares an allocation for each of millions of numbers. */
static json_t *nodes_json(const struct flame *flame)
{
    AUTO_TEXT struct text numbers = {0};
    for (size_t i = 1; i < flame->nodes.count; i++) {
        text_add(&numbers, i > 1 ? "," : "");
        text_add_unsigned(&numbers, i - flame->nodes.items[i]->parent, 0);
        text_add_char(&numbers, ',');
        text_add_unsigned(&numbers, flame->nodes.items[i]->symbol->index, 0);
    }
    return json_string(text_string(&numbers));
}

static json_t *page_json(struct page *page)
{
    const struct flame *flame = page->flame;
    json_t *symbols = new_array();
    array_each (symbol, &flame->symbols)
        json_append(symbols, symbol_json(*symbol));
    json_t *threads = new_array();
    array_each (thread, &flame->profile->threads)
        json_append(threads,
                    json_pack("{ss si}", "name", (*thread)->task.comm, "tid", (*thread)->task.tid));
    page->texts = new_array();
    page->text_indexes = memory_check(json_object());
    json_t *events = new_array();
    array_each (event, &flame->profile->events) {
        if ((*event)->total.samples)
            json_append(events,
                        json_pack("{ss so so so*}", "name", (*event)->name, "rows",
                                  rows_json(flame, *event), "listings", listings_json(page, *event),
                                  "changes", changes_json(flame, *event)));
    }
    json_decref(page->text_indexes);
    return json_pack("{ss si so so so so so so}", "title", flame->title, "fullChange",
                     FLAME_FULL_CHANGE, "kinds", kinds_json(), "symbols", symbols, "nodes",
                     nodes_json(flame), "threads", threads, "texts", page->texts, "events", events);
}

/* Without `<`, no name can end the script element or open a comment in it. */
static void add_data(struct text *out, struct page *page)
{
    AUTO_TEXT struct text data = {0};
    text_add_json(&data, page_json(page));
    for (const char *next = text_string(&data); *next;) {
        size_t plain = strcspn(next, "<");
        text_add_bytes(out, next, plain);
        next += plain;
        if (*next) {
            text_add(out, "\\u003c");
            next++;
        }
    }
}

/* Copies the template up to `marker`, and returns what follows that. */
static const char *add_until(struct text *out, const char *template, const char *marker)
{
    const char *found = strstr(template, marker);
    text_add_bytes(out, template, (size_t)(found - template));
    return found + strlen(marker);
}

void render_flame_page(struct text *out, const struct flame *flame,
                       const struct flame_page_options *options)
{
    struct page page = {flame, options, {&options->annotate}};
    const char *rest = add_until(out, (const char *)flame_page_html, "/*STYLE*/");
    text_add(out, (const char *)flame_page_style);
    rest = add_until(out, rest, "/*DATA*/");
    add_data(out, &page);
    rest = add_until(out, rest, "/*SCRIPT*/");
    text_add(out, (const char *)flame_page_script);
    text_add(out, rest);
    annotators_free(&page.annotators);
}
