#include "tui/browser.h"

#if HAVE_NCURSES

#include "tui/code_view.h"
#include "tui/console.h"
#include "tui/neighbour_view.h"
#include "tui/table_view.h"
#include "tui/why.h"

/* How often a live stream is looked at. */
enum { LIVE_WAIT_MS = 200 };

static const struct key_help keys[] = {
    {"?", "help", "Show these keys"},
    {"q", "quit", "Quit"},
    {"Enter, +", "expand", "Expand or collapse the calls of a line"},
    {"Right, Left", NULL, "Expand; collapse, or go to the line above in the tree"},
    {"e, E, c", NULL, "Expand all of a line; of every row; collapse every row"},
    {"s", "self", "Order the rows by Self instead of Children, or back"},
    {"b", "calls", "Show both the callers and the callees of the function"},
    {"a", "annotate", "Annotate the function"},
    {"/", "search", "Show only the symbols that hold some text"},
    {"T", "time", "Choose a time on the strip, and zoom to it (not in top)"},
    {"w", "why", "Say why a line is unknown, or what its name rests on"},
    {"m", "events", "Choose an event from a menu"},
    {"Tab, Shift-Tab", NULL, "Show the next or the previous event"},
    {"d", "object", "Zoom to the line's object, or out again"},
    {"t", "thread", "Zoom to the row's busiest thread, or out again"},
    {"r", "reverse", "Expand to callers instead of callees, or back"},
    {"Esc", NULL, "Undo the search, then each zoom"},
    {"f, z", NULL, "In top: freeze or resume; forget all samples so far"},
    {0},
};

struct browser {
    const struct browser_input *input;
    struct table_view view;
    const char *notice;
    struct error refusal;
};

static struct outline_line *current_line(const struct browser *browser)
{
    const struct table_view *view = &browser->view;
    return view->cursor.at < view->outline.lines.count ? &view->outline.lines.items[view->cursor.at]
                                                       : NULL;
}

static void draw(void *context)
{
    struct browser *browser = context;
    table_view_draw(&browser->view);
    if (browser->notice) {
        draw_notice(browser->notice);
        return;
    }
    struct key_help offered[COUNT_OF(keys)];
    memcpy(offered, keys, sizeof keys);
    for (struct key_help *key = offered; key->keys && !browser->input->activity; key++)
        if (same_string(key->keys, "T"))
            key->hint = NULL;
    draw_hints(offered);
}

static void search(struct browser *browser)
{
    struct table_view *view = &browser->view;
    view->search.size = 0;
    table_view_list(view, NULL);
    int key;
    do {
        draw(browser);
        key = edit_line("Search: ", &view->search);
        if (key != PRESS_NOTHING)
            table_view_list(view, NULL);
    } while (key != PRESS_ENTER && key != PRESS_ESCAPE && key != PRESS_CLOSED);
}

static void choose_event(struct browser *browser)
{
    struct table_view *view = &browser->view;
    AUTO_TEXT struct text items = {0};
    array_each (table, &view->histograms->tables) {
        histogram_add_title(&items, *table);
        text_add_char(&items, '\n');
    }
    size_t table = view->table;
    if (items.size &&
        show_menu((struct backdrop){draw, browser}, "Events", text_string(&items), &table))
        table_view_choose(view, table);
}

static void turn_to_event(struct browser *browser, bool is_next)
{
    struct table_view *view = &browser->view;
    size_t count = view->histograms->tables.count;
    if (count < 2)
        browser->notice = "There is no other table.";
    else
        table_view_choose(view, (view->table + (is_next ? 1 : count - 1)) % count);
}

static void switch_order(struct browser *browser)
{
    if (!table_view_switch_order(&browser->view))
        browser->notice = browser->view.options.graphs
                              ? "These flags leave no Children; start without --no-children and -H."
                              : "There are no Children; they need perf record -g.";
}

static bool passes_through(const struct profile_entry *entry, const struct site_function *function)
{
    stack_each (at, entry->stack)
        if (site_function(at.site) == function)
            return true;
    return site_function(entry->site) == function;
}

/* A row may count many threads. */
static const struct profile_thread *busiest_thread(const struct browser *browser,
                                                   const struct row *row)
{
    const struct sort_order *order = browser->view.options.order;
    const struct profile_thread *busiest = row->entry->thread;
    if (sort_order_find(order, "pid") >= 0 || sort_order_find(order, "tid") >= 0)
        return busiest;
    bool by_process = sort_order_find(order, "tgid") >= 0;
    bool by_comm = sort_order_find(order, "comm") >= 0;
    bool by_symbol = sort_order_find(order, "sym") >= 0 && !row_is_heading(row);
    AUTO_FREE uint64_t *samples =
        memory_new(browser->view.scope.profile->threads.count, sizeof *samples);
    array_each (item, &browser->view.scope.profile->entries) {
        const struct profile_entry *entry = *item;
        const struct profile_thread *thread = entry->thread;
        if (entry->event != row->entry->event ||
            (by_process && thread->task.pid != busiest->task.pid) ||
            (by_comm && !same_string(thread->task.comm, busiest->task.comm)) ||
            (by_symbol && !passes_through(entry, site_function(row->site))))
            continue;
        samples[thread->index] += entry->weight.samples;
        if (samples[thread->index] > samples[busiest->index])
            busiest = thread;
    }
    return busiest;
}

static void zoom_to_thread(struct browser *browser, const struct outline_line *line)
{
    struct table_view *view = &browser->view;
    bool zooms_in = line && !view->options.only_thread;
    if (zooms_in) {
        view->thread = (struct profile_thread){busiest_thread(browser, line->row)->task};
        view->thread.task.comm = arena_string(&view->arena, view->thread.task.comm);
    }
    view->options.only_thread = zooms_in ? &view->thread : NULL;
    table_view_count(view, line ? line->row->site : NULL);
}

static void zoom_to_object(struct table_view *view, const struct outline_line *line)
{
    const struct site *site = line ? outline_site(line) : NULL;
    if (site && !view->object.size)
        text_add(&view->object, site->object->name);
    else
        view->object.size = 0;
    table_view_list(view, site);
}

static void zoom_to_time(struct browser *browser)
{
    struct time_strip strip = table_view_strip(&browser->view);
    struct range times;
    if (!time_strip_has_span(&strip)) {
        browser->notice = "A time can be chosen only within one span of one recording with times.";
        return;
    }
    if (!choose_time(&strip, (struct backdrop){draw, browser}, &times))
        return;
    draw_notice("Reading...");
    screen_show();
    if (!table_view_zoom_in(&browser->view, times, &browser->refusal))
        browser->notice = browser->refusal.message;
    screen_repair();
}

static void step_back(struct browser *browser, const struct outline_line *line)
{
    struct table_view *view = &browser->view;
    if (view->search.size) {
        view->search.size = 0;
        table_view_list(view, line ? line->row->site : NULL);
    } else if (view->object.size) {
        zoom_to_object(view, line);
    } else if (view->options.only_thread) {
        zoom_to_thread(browser, line);
    } else if (view->time_zooms.count) {
        table_view_zoom_out(view);
    }
}

static void reverse(struct browser *browser, const struct outline_line *line)
{
    browser->view.options.callee_first = !browser->view.options.callee_first;
    table_view_count(&browser->view, outline_site(line));
    if (current_line(browser))
        outline_open(&browser->view.outline, current_line(browser), false);
    outline_list(&browser->view.outline);
}

/* Whatever happens above the cursor, it stays in its row. */
static void fold_all(struct browser *browser, const struct row *row, bool open)
{
    struct outline *outline = &browser->view.outline;
    table_free(&outline->open);
    outline_list(outline);
    if (open) {
        array_each (line, &outline->lines)
            outline_open(outline, line, true);
        outline_list(outline);
    }
    for (; row; row = row->parent)
        for (browser->view.cursor.at = 0; current_line(browser); browser->view.cursor.at++)
            if (current_line(browser)->row == row)
                return;
}

static void fold(struct browser *browser, const struct outline_line *line, int key)
{
    struct outline *outline = &browser->view.outline;
    bool is_open = outline_can_open(line) && outline_is_open(outline, line);
    if (!browser->view.options.graphs && (!browser->view.options.hierarchy || key == 'r'))
        browser->notice = "There are no calls to show; they need perf record -g.";
    else if (key == 'E' || key == 'c' || key == 'C')
        fold_all(browser, line->row, key == 'E');
    else if (key == 'r')
        reverse(browser, line);
    else if (key == PRESS_LEFT && !is_open)
        browser->view.cursor.at = outline_parent(outline, browser->view.cursor.at);
    else if (is_open && key != PRESS_RIGHT && key != 'e')
        outline_close(outline, line);
    else
        outline_open(outline, line, key == 'e');
    outline_list(outline);
}

static void obey_on_line(struct browser *browser, const struct outline_line *line, int key)
{
    const struct site *site = outline_site(line);
    struct scope *scope = &browser->view.scope;
    if (key == 'a')
        show_code(scope, (struct backdrop){draw, browser}, site);
    else if (key == 'w')
        show_why((struct backdrop){draw, browser}, site->frame);
    else if (key == 'b' && !scope->profile->options.stacks)
        browser->notice = "There are no calls to show; they need perf record -g.";
    else if (key == 'b' && !line->node && !row_is_of_function(line->row))
        browser->notice = "This row is not of one function.";
    else if (key == 'b')
        show_neighbours(scope, site);
    else if (key == PRESS_ENTER || key == PRESS_LEFT || key == PRESS_RIGHT ||
             (key > ' ' && key < 0x80 && strchr("+eEcCr", key)))
        fold(browser, line, key);
}

static void obey(struct browser *browser, int key)
{
    struct table_view *view = &browser->view;
    const struct outline_line *line = current_line(browser);
    bool has_nothing_to_fold = !line || (!line->depth && !outline_is_open(&view->outline, line));
    if (key == '?' || key == 'h')
        show_help((struct backdrop){draw, browser}, keys);
    else if (key == '/')
        search(browser);
    else if (key == 's')
        switch_order(browser);
    else if (key == 'd')
        zoom_to_object(view, line);
    else if (key == 't')
        zoom_to_thread(browser, line);
    else if (key == 'T')
        zoom_to_time(browser);
    else if (key == PRESS_ESCAPE || (key == PRESS_LEFT && has_nothing_to_fold))
        step_back(browser, line);
    else if (key == 'm')
        choose_event(browser);
    else if (key == '\t' || key == PRESS_BACK_TAB)
        turn_to_event(browser, key == '\t');
    else if (!cursor_move(&view->cursor, key, view->outline.lines.count) && line)
        obey_on_line(browser, line, key);
}

static bool run(void *context, struct error *error)
{
    (void)error;
    struct browser *browser = context;
    if (browser->input->live)
        screen_limit_wait(LIVE_WAIT_MS);
    for (;;) {
        draw(browser);
        int key = scope_key(&browser->view.scope);
        if (key == 'q' || key == PRESS_CLOSED)
            return true;
        if (key == PRESS_NOTHING)
            continue;
        browser->notice = NULL;
        obey(browser, key);
    }
}

bool browser_can_run(struct error *why)
{
    return console_is_usable(why);
}

bool browse(const struct browser_input *input, struct error *error)
{
    struct browser browser = {input};
    table_view_start(&browser.view, input);
    bool succeeded = screen_run(run, &browser, error);
    table_view_free(&browser.view);
    return succeeded;
}

#else

bool browser_can_run(struct error *why)
{
    return failure(why, "this build lacks ncurses; install libncurses-dev and build again");
}

bool browse(const struct browser_input *input, struct error *error)
{
    (void)input;
    return browser_can_run(error);
}

#endif
