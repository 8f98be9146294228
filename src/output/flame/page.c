/* The data that page/data.js describes, inside the page's own files. */
#include "output/flame/page.h"

#include "analysis/annotate/hot_functions.h"
#include "base/json.h"

enum { ANNOTATED_LINE_LIMIT = 100000 };

/* From the files in page/, by embed.sh. */
extern const unsigned char flame_page_html[];
extern const unsigned char flame_page_style[];
extern const unsigned char flame_page_script[];

/* A function's code, which the page holds once for all events. */
struct page_code {
    const struct hot_function *hot; /* with the samples of all events */
    size_t number;                  /* among the page's codes, from 1; 0 until it is there */
    ARRAY(struct code_line {
        uint64_t address;
        size_t index;
    }) instructions;
    size_t line_count;
};

struct page {
    const struct flame *flame;
    const struct flame_page_options *options;
    struct annotators annotators;
    hot_function_list functions;
    ARRAY(struct page_code) known_codes; /* by id */
    json_t *codes;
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
    return json_pack("{so so so*}", "address", json_sprintf("%" PRIx64, line->address), "text",
                     instruction_json(page, annotation, line), "jump",
                     line->has_jump ? json_count(line->jump) : NULL);
}

static void add_code(struct page *page, struct page_code *code)
{
    struct error why;
    struct annotation *annotation = annotate_hot_function(&page->annotators, code->hot, &why);
    AUTO_TEXT struct text remark = {0};
    json_t *lines = new_array();
    const char *warning = NULL;
    if (annotation) {
        text_format(&remark, "Bytes from %s, decoded by %s", annotation->origin.source,
                    annotation->backends);
        warning = annotation->origin.caveat;
        array_each (line, &annotation->lines) {
            if (line->kind != ANNOTATED_SOURCE)
                array_push(&code->instructions,
                           (struct code_line){line->address, code->line_count});
            json_append(lines, line_json(page, annotation, line));
            code->line_count++;
        }
    } else {
        text_add_printable(&remark, why.message, strlen(why.message));
    }
    annotation_free(annotation);
    json_append(page->codes,
                json_pack("{sI ss ss* so}", "function", (json_int_t)code->hot->merged->index,
                          "remark", text_string(&remark), "warning", warning, "lines", lines));
    code->number = json_array_size(page->codes);
}

static int compare_hits(const void *a, const void *b)
{
    return ORDER(((const struct address_hits *)a)->address,
                 ((const struct address_hits *)b)->address);
}

/* One entry of `listings`, which data.js describes. */
static void add_listing(struct text *out, const struct page_code *code, struct hot_function *hot)
{
    text_format(out, "%s[%zu,%" PRIu64, out->size ? "," : "", code->number - 1,
                hot->weight.samples);
    array_sort(&hot->hits, compare_hits);
    const struct address_hits *hit = hot->hits.items, *end = hit + hot->hits.count;
    while (hit < end && code->instructions.count) {
        size_t next = MAX(
            count_up_to(code->instructions.items, code->instructions.count, address, hit->address),
            1);
        uint64_t weight = 0;
        do
            weight = saturating_sum(weight, hot->weight.period ? hit->period : hit->samples);
        while (++hit < end && (next == code->instructions.count ||
                               hit->address < code->instructions.items[next].address));
        text_format(out, ",%zu,%" PRIu64, code->instructions.items[next - 1].index, weight);
    }
    text_add_char(out, ']');
}

static json_t *listings_json(struct page *page, const struct profile_event *event)
{
    AUTO_TEXT struct text listings = {0};
    AUTO(hot_functions_free) hot_function_list list = {0};
    if (page->options->annotated_functions)
        list = hot_functions(page->flame->profile, event, NULL);
    size_t count = MIN(list.count, page->options->annotated_functions);
    for (size_t i = 0, lines = 0; i < count && lines < ANNOTATED_LINE_LIMIT; i++) {
        struct page_code *code = &page->known_codes.items[list.items[i].id];
        if (!code->number)
            add_code(page, code);
        lines += code->line_count;
        add_listing(&listings, code, &list.items[i]);
    }
    return json_string(text_string(&listings));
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

/* Long lists are one string, which spares an allocation for each of millions of numbers. */
static void add_number(struct text *list, uint64_t number)
{
    text_add(list, list->size ? "," : "");
    text_add_unsigned(list, number, 0);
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
    AUTO_TEXT struct text numbers = {0};
    array_each (row, &rows) {
        if (row + 1 < rows.items + rows.count && !compare_rows(row, row + 1)) {
            weight_add(&row[1].weight, row->weight);
            continue;
        }
        uint64_t fields[] = {row->node, row->thread, row->weight.samples, row->weight.period};
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            add_number(&numbers, fields[i]);
    }
    array_free(&rows);
    return json_string(text_string(&numbers));
}

static json_t *nodes_json(const struct flame *flame)
{
    AUTO_TEXT struct text numbers = {0};
    for (size_t i = 1; i < flame->nodes.count; i++) {
        add_number(&numbers, i - flame->nodes.items[i]->parent);
        add_number(&numbers, flame->nodes.items[i]->symbol->index);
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
    if (page->options->annotated_functions)
        page->functions = hot_functions(flame->profile, NULL, NULL);
    array_each (hot, &page->functions)
        array_at(&page->known_codes, hot->id)->hot = hot;
    page->codes = new_array();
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
    return json_pack("{ss si so so so so so so so}", "title", flame->title, "fullChange",
                     FLAME_FULL_CHANGE, "kinds", kinds_json(), "symbols", symbols, "nodes",
                     nodes_json(flame), "threads", threads, "texts", page->texts, "codes",
                     page->codes, "events", events);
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
    array_each (code, &page.known_codes)
        array_free(&code->instructions);
    array_free(&page.known_codes);
    hot_functions_free(&page.functions);
}
