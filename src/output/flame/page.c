/* The data that page/data.js describes, inside the page's own files. */
#include "output/flame/page_data.h"

/* From the files in page/, by embed.sh. */
extern const unsigned char flame_page_html[];
extern const unsigned char flame_page_style[];
extern const unsigned char flame_page_script[];

static json_t *colour_json(struct flame_colour colour)
{
    return json_pack("[iii]", colour.hue, colour.saturation, colour.lightness);
}

static json_t *kinds_json(void)
{
    json_t *kinds = json_new_array();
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
                     function ? (json_int_t)symbol->function_index : -1, "colour",
                     colour_json(flame_symbol_colour(symbol)), "problem", problem);
}

size_t page_text(struct page *page, const char *text)
{
    json_t *known = json_object_get(page->text_indexes, text);
    if (known)
        return (size_t)json_integer_value(known);
    size_t index = json_array_size(page->texts);
    json_append(page->texts, json_string(text));
    json_set(page->text_indexes, text, json_count(index));
    return index;
}

void page_pack(struct text *list, uint64_t number)
{
    for (; number >= 32; number /= 32)
        text_add_char(list, (char)('?' + 32 + number % 32));
    text_add_char(list, (char)('?' + number));
}

static json_t *nodes_json(const struct flame *flame)
{
    AUTO_TEXT struct text numbers = {0};
    for (size_t i = 1; i < flame->nodes.count; i++) {
        page_pack(&numbers, i - flame->nodes.items[i]->parent);
        page_pack(&numbers, flame->nodes.items[i]->symbol->index);
    }
    return json_string_nocheck(text_string(&numbers));
}

/* `profile` may be NULL. */
static json_t *threads_json(const struct profile *profile)
{
    json_t *threads = json_new_array();
    for (size_t i = 0; profile && i < profile->threads.count; i++) {
        const struct task *task = &profile->threads.items[i]->task;
        json_append(threads, json_pack("{ss si}", "name", task->comm, "tid", task->tid));
    }
    return threads;
}

static json_t *events_json(struct page *page, json_t *cells)
{
    const struct flame *flame = page->flame;
    json_auto_t *base_cells = flame->base ? page_base_cells(flame) : NULL;
    json_t *events = json_new_array();
    array_each (item, &flame->profile->events) {
        const struct profile_event *event = *item;
        if (!event->total.samples)
            continue;
        const struct profile_event *old =
            flame->base ? comparable_event(flame->base, flame->profile, event) : NULL;
        json_append(events, json_pack("{ss sO sO* so}", "name", event->name, "cells",
                                      json_array_get(cells, event->index), "baseCells",
                                      old ? json_array_get(base_cells, old->index) : NULL,
                                      "listings", page_listings(page, event)));
    }
    return events;
}

/* NULL if the recording does not tell them. */
static json_t *states_json(const struct profile *profile, json_t *cells)
{
    static const char *const names[] = {"alive", "blocked", "runnable", "unknown"};
    json_t *states = profile->options.slices->has_states ? memory_check(json_object()) : NULL;
    for (size_t i = 0; states && i < COUNT_OF(names); i++)
        json_set(states, names[i], json_incref(json_array_get(cells, profile->events.count + i)));
    return states;
}

static json_t *page_json(struct page *page)
{
    const struct flame *flame = page->flame;
    json_t *symbols = json_new_array();
    array_each (symbol, &flame->symbols)
        json_append(symbols, symbol_json(*symbol));
    json_auto_t *cells = page_cells(flame);
    json_t *events = events_json(page, cells);
    json_t *waits = page_waits(page);
    return json_pack("{ss si so so so so so so so so* so so so so}", "title", flame->title,
                     "fullChange", FLAME_FULL_CHANGE, "kinds", kinds_json(), "symbols", symbols,
                     "nodeCount", json_count(flame->nodes.count), "nodes", nodes_json(flame),
                     "threads", threads_json(flame->profile), "baseThreads",
                     threads_json(flame->base), "time",
                     page_time_axis(flame->profile->options.slices), "states",
                     states_json(flame->profile, cells), "waits", waits, "texts", page->texts,
                     "codes", page->codes, "events", events);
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
    struct page page = {flame, options, json_new_array(), memory_check(json_object())};
    page_code_start(&page);
    const char *rest = add_until(out, (const char *)flame_page_html, "/*STYLE*/");
    text_add(out, (const char *)flame_page_style);
    rest = add_until(out, rest, "/*DATA*/");
    add_data(out, &page);
    rest = add_until(out, rest, "/*SCRIPT*/");
    text_add(out, (const char *)flame_page_script);
    text_add(out, rest);
    page_code_free(&page);
    json_decref(page.text_indexes);
}
