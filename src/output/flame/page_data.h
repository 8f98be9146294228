/* The parts of the page's data, which page/data.js describes. */
#pragma once

#include "analysis/annotate/hot_functions.h"
#include "base/json.h"
#include "output/flame/page.h"
#include "query/branch_counts.h"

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
    json_t *texts;
    json_t *text_indexes;

    struct annotators annotators;
    hot_function_list functions;
    block_list blocks;
    ARRAY(struct page_code) known_codes; /* by id */
    struct table inlined_names;          /* by the address of a raw name: its index, as JSON */
    json_t *codes;
};

static inline json_t *json_new_array(void)
{
    return memory_check(json_array());
}

/* The index of a text in the page's list of them, where each is once. */
size_t page_text(struct page *page, const char *text);
/* Long lists are one string, which is small, and spares an allocation for each number. */
void page_pack(struct text *list, uint64_t number);

void page_code_start(struct page *page);
/* Adds to `codes` those that it needs. */
json_t *page_listings(struct page *page, const struct profile_event *event);
void page_code_free(struct page *page);

/* An array: the cells of each event by its index, and then those of each state of threads. */
json_t *page_cells(const struct flame *flame);
/* The same for each event of the base, without times. */
json_t *page_base_cells(const struct flame *flame);
json_t *page_waits(struct page *page);
json_t *page_time_axis(const struct time_slices *slices);
