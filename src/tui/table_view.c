#include "tui/table_view.h"

#if HAVE_NCURSES

#include "tui/outline_memory.h"
#include "tui/outline_view.h"

#include <inttypes.h>

static void apply_filters(struct table_view *view)
{
    view->outline.object = view->object.size ? text_string(&view->object) : NULL;
    view->outline.search = view->search.size ? text_string(&view->search) : NULL;
}

void table_view_list(struct table_view *view, const struct site *site)
{
    struct outline *outline = &view->outline;
    apply_filters(view);
    outline_list(outline);
    view->cursor.at = view->cursor.top = 0;
    for (size_t i = 0; site && i < outline->lines.count; i++) {
        const struct outline_line *line = &outline->lines.items[i];
        if (!line->node && !row_is_heading(line->row) &&
            site_function(line->row->site) == site_function(site)) {
            view->cursor.at = i;
            break;
        }
    }
}

static const struct profile_event *event_of_table(const struct table_view *view, size_t table)
{
    return view->histograms->tables.items[table]->events.items[0].event;
}

/* That of the chosen event; or the first, while that event has no samples. */
static void open_table(struct table_view *view)
{
    size_t count = view->histograms->tables.count;
    view->table = 0;
    for (size_t i = 0; i < count; i++)
        if (event_of_table(view, i)->order == view->event)
            view->table = i;
    const struct histogram *histogram = count ? view->histograms->tables.items[view->table] : NULL;
    outline_free(&view->outline);
    view->outline = (struct outline){histogram, view->input->style};
    apply_filters(view);
    array_free(&view->columns);
    if (histogram)
        view->columns = report_columns(histogram, view->input->style);
    view->scope.event = histogram ? event_of_table(view, view->table) : NULL;
    view->scope.thread = view->options.only_thread;
    view->scope.whole = histogram ? histogram_whole(histogram, 0) : 0;
}

static void make_tables(struct table_view *view)
{
    histograms_destroy(view->histograms);
    view->histograms = NULL;
    view->histograms = histograms_create(view->scope.profile, &view->options);
    open_table(view);
}

void table_view_count(struct table_view *view, const struct site *site)
{
    make_tables(view);
    table_view_list(view, site);
}

void table_view_choose(struct table_view *view, size_t table)
{
    view->event = event_of_table(view, table)->order;
    open_table(view);
    table_view_list(view, NULL);
}

/* The memory is from before the last profile was freed. */
static void show_profile(struct table_view *view, struct profile *profile,
                         struct outline_memory memory)
{
    view->scope.profile = profile;
    make_tables(view);
    view->cursor.at = outline_restore(&view->outline, &memory);
}

static void take_update(void *context)
{
    struct table_view *view = context;
    struct outline_memory memory = outline_remember(&view->outline, view->cursor.at);
    show_profile(view, live_take(view->scope.live), memory);
}

static void copy_terms(term_list *terms, const struct term *first, const term_list *rest)
{
    terms->count = 0;
    if (first)
        array_push(terms, *first);
    array_each (term, rest)
        array_push(terms, *term);
}

static bool can_add_children(const struct table_view *view)
{
    const struct profile_options *counted = &view->scope.profile->options;
    unsigned detail = 0;
    array_each (key, &view->order.keys)
        detail |= (*key)->detail;
    return view->options.graphs && !view->options.hierarchy &&
           has_detail(counted->stack_detail, detail);
}

bool table_view_switch_order(struct table_view *view)
{
    const struct histogram_options *given = view->input->options;
    if (!given->children && !can_add_children(view))
        return false;
    view->ranked_by = view->ranked_by == MEASURE_SELF ? MEASURE_CHILDREN : MEASURE_SELF;
    view->options.children = given->children || view->ranked_by == MEASURE_CHILDREN;
    struct term rank = {.measure = view->ranked_by};
    copy_terms(&view->order.columns, sort_order_shows(given->order, rank.measure) ? NULL : &rank,
               &given->order->columns);
    copy_terms(&view->order.ranks, &rank, &given->order->ranks);
    table_view_count(view, NULL);
    return true;
}

static void free_last_zoom(struct table_view *view)
{
    struct time_zoom *zoom = &view->time_zooms.items[--view->time_zooms.count];
    profile_destroy(zoom->profile);
    activity_free(&zoom->activity);
}

static struct time_zoom *last_zoom(const struct table_view *view)
{
    size_t count = view->time_zooms.count;
    return count ? &view->time_zooms.items[count - 1] : NULL;
}

bool table_view_zoom_in(struct table_view *view, struct range times, struct error *error)
{
    struct time_zoom zoom = {times};
    zoom.profile = view->input->recount(view->input->context, times, &zoom.activity, error);
    array_push(&view->time_zooms, zoom);
    if (zoom.profile && zoom.profile->entries.count) {
        show_profile(view, zoom.profile, outline_remember(&view->outline, view->cursor.at));
        return true;
    }
    if (zoom.profile)
        error_set(error, ERROR_FAILURE, "No samples fell in that time.");
    free_last_zoom(view);
    return false;
}

void table_view_zoom_out(struct table_view *view)
{
    struct outline_memory memory = outline_remember(&view->outline, view->cursor.at);
    free_last_zoom(view);
    show_profile(view, last_zoom(view) ? last_zoom(view)->profile : view->input->profile, memory);
}

void table_view_start(struct table_view *view, const struct browser_input *input)
{
    const struct sort_order *order = input->options->order;
    *view = (struct table_view){
        .input = input,
        .scope = {input->live ? live_take(input->live) : input->profile,
                  .annotators = {input->annotating}, input->live, .update = take_update, view},
        .options = *input->options,
        .ranked_by = input->options->children ? MEASURE_CHILDREN : MEASURE_SELF,
    };
    array_each (key, &order->keys)
        array_push(&view->order.keys, *key);
    copy_terms(&view->order.columns, NULL, &order->columns);
    copy_terms(&view->order.ranks, NULL, &order->ranks);
    view->options.order = &view->order;
    table_view_count(view, NULL);
}

void table_view_free(struct table_view *view)
{
    outline_free(&view->outline);
    histograms_destroy(view->histograms);
    while (view->time_zooms.count)
        free_last_zoom(view);
    array_free(&view->time_zooms);
    array_free(&view->columns);
    sort_order_free(&view->order);
    annotators_free(&view->scope.annotators);
    text_free(&view->object);
    text_free(&view->search);
    arena_free(&view->arena);
}

struct time_strip table_view_strip(const struct table_view *view)
{
    const struct activity *whole = view->input->activity;
    if (!whole || !view->scope.event)
        return (struct time_strip){0};
    return (struct time_strip){last_zoom(view) ? &last_zoom(view)->activity : whole,
                               (size_t)view->scope.event->order, whole->first_time};
}

static void add_remark(struct text *remarks, const char *label, const char *value)
{
    text_format(remarks, "%s%s%s", remarks->size ? "  " : "", label, value);
}

static void add_remarks(struct text *remarks, struct table_view *view)
{
    const struct profile_thread *thread = view->options.only_thread;
    if (last_zoom(view)) {
        add_remark(remarks, "Time: ", "");
        add_time_range(remarks, last_zoom(view)->times, view->input->activity->first_time);
    }
    if (view->object.size)
        add_remark(remarks, "DSO: ", text_string(&view->object));
    if (thread) {
        add_remark(remarks, "Thread: ", thread->task.comm);
        text_format(remarks, "(%" PRId32 ")", thread->task.tid);
    }
    if (view->search.size)
        add_remark(remarks, "Search: ", text_string(&view->search));
    if (view->options.children && view->ranked_by == MEASURE_SELF)
        add_remark(remarks, "", "by Self");
    if (view->options.graphs)
        add_remark(remarks, "", view->options.callee_first ? "callers" : "callees");
}

void table_view_draw(struct table_view *view)
{
    const struct histogram *histogram = view->outline.histogram;
    AUTO_TEXT struct text title = {0};
    AUTO_TEXT struct text remarks = {0};
    if (view->histograms->tables.count > 1)
        text_format(&title, "[%zu/%zu] ", view->table + 1, view->histograms->tables.count);
    if (histogram) {
        histogram_add_title(&title, histogram);
        text_format(&title, ", Event count (approx.): %" PRIu64, histogram_event_count(histogram));
    } else {
        text_add(&title, "Waiting for samples");
    }
    add_remarks(&remarks, view);

    screen_clear();
    draw_title(text_string(&title), text_string(&remarks));
    struct time_strip strip = table_view_strip(view);
    view->cursor.footer = time_strip_has_span(&strip);
    if (view->cursor.footer)
        draw_time_strip(&strip);
    scope_draw_status(&view->scope, &view->cursor);
    if (histogram)
        draw_outline(&view->outline, &view->columns, &view->cursor);
}

#endif
