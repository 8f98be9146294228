/* The browser's main view: which samples it counts, in what order, and how it is drawn. */
#pragma once

#include "tui/browser.h"
#include "tui/outline.h"
#include "tui/scope.h"
#include "tui/time_strip.h"

/* The samples of a range of time. */
struct time_zoom {
    struct range times;
    struct profile *profile;
    struct activity activity;
};

/* It must not move. After a change to the options or the zooms, count again. */
struct table_view {
    const struct browser_input *input;
    struct scope scope;
    struct histogram_options options;
    struct sort_order order;
    enum measure ranked_by;
    struct profile_thread thread; /* what `options.only_thread` points to */
    uint64_t event;               /* the `order` of the one that the user chose */
    ARRAY(struct time_zoom) time_zooms;
    struct text object;
    struct text search;
    struct arena arena;

    struct histograms *histograms;
    size_t table;
    struct outline outline;
    column_list columns;
    struct cursor cursor;
};

void table_view_start(struct table_view *view, const struct browser_input *input);
void table_view_free(struct table_view *view);

/* These keep the cursor on the row that stands for `site`, if there is one. It may be NULL. */
void table_view_list(struct table_view *view, const struct site *site);
void table_view_count(struct table_view *view, const struct site *site);

void table_view_choose(struct table_view *view, size_t table);
/* From Children to Self, or back. False if the profile cannot give Children. */
bool table_view_switch_order(struct table_view *view);
/* False after a failure, or if no sample fell there. */
bool table_view_zoom_in(struct table_view *view, struct range times, struct error *error);
void table_view_zoom_out(struct table_view *view);

struct time_strip table_view_strip(const struct table_view *view);
/* All but the last line of the screen. */
void table_view_draw(struct table_view *view);
