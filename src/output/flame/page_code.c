/* The code of the hottest functions, as page/listing.js shows it. */
#include "analysis/annotate/branch_figures.h"
#include "analysis/annotate/targets.h"
#include "output/flame/page_data.h"

enum { ANNOTATED_LINE_LIMIT = 100000, INLINE_DEPTH_LIMIT = 64 };

static json_t *text_json(struct page *page, const char *text)
{
    return json_count(page_text(page, text));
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

static json_t *source_json(struct page *page, const struct annotated_line *line)
{
    json_t *file = text_json(page, line->file ? base_name(line->file) : "");
    json_t *text = text_json(page, line->text);
    return json_pack("{so sI so so*}", "file", file, "line", (json_int_t)line->line, "text", text,
                     "inlined", line->inlined ? text_json(page, line->inlined) : NULL);
}

/* The inlined functions that hold an instruction. */
static json_t *within_json(struct page *page, const struct hot_function *hot, uint64_t address)
{
    struct source_position positions[INLINE_DEPTH_LIMIT];
    size_t count =
        function_has_lines(hot->function)
            ? object_positions(hot->function->object, address, positions, COUNT_OF(positions))
            : 0;
    json_t *names = json_new_array();
    for (size_t i = 0; i < MIN(count, COUNT_OF(positions)) && positions[i].function; i++) {
        json_t *name = table_get(&page->inlined_names, (uintptr_t)positions[i].function);
        if (!name) {
            AUTO(arena_free) struct arena arena = {0};
            name = memory_check(
                text_json(page, shown_name(hot->resolver, positions[i].function, &arena)));
            table_add(&page->inlined_names, (uintptr_t)positions[i].function, name);
        }
        json_append(names, json_incref(name));
    }
    return names;
}

static json_t *branch_json(struct page *page, const struct annotated_line *line)
{
    if (!line->branch)
        return NULL;
    AUTO_TEXT struct text words = {0};
    branch_figures_describe(&words, line->branch);
    return text_json(page, text_string(&words));
}

static void add_lines(struct page *page, struct page_code *code,
                      const struct annotation *annotation, json_t *lines)
{
    const struct annotated_line *source = NULL;
    json_t *last_within = json_new_array();
    array_each (line, &annotation->lines) {
        if (line->kind == ANNOTATED_SOURCE) {
            source = line;
            json_append(lines, source_json(page, line));
            continue;
        }
        array_push(&code->instructions, (struct code_line){line->address, json_array_size(lines)});
        bool leaves_line = source && (line->line != source->line || line->file != source->file);
        source = leaves_line ? NULL : source;
        json_t *text = instruction_json(page, annotation, line);
        json_t *branch = branch_json(page, line);
        json_t *within = page->options->annotate.no_source
                             ? json_incref(last_within)
                             : within_json(page, code->hot, line->address);
        json_append(lines,
                    json_pack("{so so so* so* sO* so*}", "address",
                              json_sprintf("%" PRIx64, line->address), "text", text, "jump",
                              line->has_jump ? json_count(line->jump) : NULL, "noLine",
                              leaves_line ? json_true() : NULL, "within",
                              json_equal(within, last_within) ? NULL : within, "branch", branch));
        json_decref(last_within);
        last_within = within;
    }
    json_decref(last_within);
    code->line_count = annotation->lines.count;
}

static void add_code(struct page *page, struct page_code *code)
{
    struct error why;
    struct annotation *annotation = annotate(&page->annotators, code->hot, &why);
    AUTO_TEXT struct text remark = {0};
    json_t *lines = json_new_array();
    const char *warning = NULL;
    if (annotation) {
        text_format(&remark, "Bytes from %s, decoded by %s", annotation->origin.source,
                    annotation->backends);
        warning = annotation->origin.caveat;
        annotation_add_branches(annotation, &page->blocks, NULL);
        add_lines(page, code, annotation, lines);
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
            weight = saturating_sum(weight,
                                    hot->weight.period ? hit->weight.period : hit->weight.samples);
        while (++hit < end && (next == code->instructions.count ||
                               hit->address < code->instructions.items[next].address));
        text_format(out, ",%zu,%" PRIu64, code->instructions.items[next - 1].index, weight);
    }
    text_add_char(out, ']');
}

json_t *page_listings(struct page *page, const struct profile_event *event)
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

void page_code_start(struct page *page)
{
    page->annotators.options = &page->options->annotate;
    page->codes = json_new_array();
    page->blocks = profile_blocks(page->flame->profile);
    if (page->options->annotated_functions)
        page->functions = hot_functions(page->flame->profile, NULL, NULL);
    array_each (hot, &page->functions)
        array_at(&page->known_codes, hot->id)->hot = hot;
}

void page_code_free(struct page *page)
{
    annotators_free(&page->annotators);
    array_each (code, &page->known_codes)
        array_free(&code->instructions);
    array_free(&page->known_codes);
    hot_functions_free(&page->functions);
    block_list_free(&page->blocks);
    json_t *name;
    for (size_t at = 0; (name = table_next(&page->inlined_names, &at));)
        json_decref(name);
    table_free(&page->inlined_names);
}
