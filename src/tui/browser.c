#include "tui/browser.h"

#if HAVE_NCURSES

#include "tui/code_view.h"
#include "tui/console.h"
#include "tui/outline_view.h"
#include "tui/why.h"

#include <inttypes.h>

static const struct key_help keys[] = {
    {"?", "help", "Show these keys"},
    {"q", "quit", "Quit"},
    {"Enter, +", "expand", "Expand or collapse the calls of a line"},
    {"Right, Left", NULL, "Expand; collapse, or go to the line above in the tree"},
    {"e, E, c", NULL, "Expand all of a line; of every row; collapse every row"},
    {"/", "search", "Show only the symbols that hold some text"},
    {"a", "annotate", "Annotate the function"},
    {"w", "why", "Say why a line is unknown, or what its name rests on"},
    {"d", "object", "Zoom to the line's object, or out again"},
    {"t", "thread", "Zoom to the row's busiest thread, or out again"},
    {"r", "reverse", "Expand to callers instead of callees, or back"},
    {"Tab, Shift-Tab", "event", "Show the next or the previous event"},
    {"Esc", NULL, "Undo the search, then each zoom"},
    {0},
};

struct browser {
    const struct profile *profile;
    struct histogram_options options;
    const struct report_style *style;
    struct histograms *histograms;
    size_t table;
    struct outline outline;
    column_list columns;
    struct cursor cursor;
    struct code_viewer code;
    const char *object;
    struct text search;
    const char *notice;
};

static struct outline_line *current_line(const struct browser *browser)
{
    const struct outline *outline = &browser->outline;
    return browser->cursor.at < outline->lines.count ? &outline->lines.items[browser->cursor.at]
                                                     : NULL;
}

/* Keeps the cursor on the row that stands for `site`, if there still is one. */
static void list_rows(struct browser *browser, const struct site *site)
{
    struct outline *outline = &browser->outline;
    outline->object = browser->object;
    outline->search = browser->search.size ? text_string(&browser->search) : NULL;
    outline_list(outline);
    browser->cursor = (struct cursor){.shift = browser->cursor.shift};
    for (size_t i = 0; site && i < outline->lines.count; i++) {
        const struct outline_line *line = &outline->lines.items[i];
        if (!line->node && !row_is_heading(line->row) &&
            site_function(line->row->site) == site_function(site)) {
            browser->cursor.at = i;
            break;
        }
    }
}

static void show_table(struct browser *browser, size_t table, const struct site *site)
{
    browser->table = table < browser->histograms->tables.count ? table : 0;
    outline_free(&browser->outline);
    browser->outline =
        (struct outline){browser->histograms->tables.items[browser->table], browser->style};
    array_free(&browser->columns);
    browser->columns = report_columns(browser->outline.histogram, browser->style);
    list_rows(browser, site);
}

static void count_rows(struct browser *browser, const struct site *site)
{
    struct histograms *old = browser->histograms;
    browser->histograms = histograms_create(browser->profile, &browser->options);
    histograms_destroy(old);
    show_table(browser, browser->table, site);
}

static void add_remark(struct text *remarks, const char *label, const char *value)
{
    text_format(remarks, "%s%s%s", remarks->size ? "  " : "", label, value);
}

static void draw(void *view)
{
    struct browser *browser = view;
    const struct histogram *histogram = browser->outline.histogram;
    const struct profile_thread *thread = browser->options.only_thread;
    AUTO_TEXT struct text title = {0};
    AUTO_TEXT struct text remarks = {0};
    if (browser->histograms->tables.count > 1)
        text_format(&title, "[%zu/%zu] ", browser->table + 1, browser->histograms->tables.count);
    histogram_add_title(&title, histogram);
    text_format(&title, ", Event count (approx.): %" PRIu64, histogram_event_count(histogram));
    if (browser->object)
        add_remark(&remarks, "DSO: ", browser->object);
    if (thread) {
        add_remark(&remarks, "Thread: ", thread->task.comm);
        text_format(&remarks, "(%" PRId32 ")", thread->task.tid);
    }
    if (browser->search.size)
        add_remark(&remarks, "Search: ", text_string(&browser->search));
    if (browser->options.graphs)
        add_remark(&remarks, "", browser->options.callee_first ? "callers" : "callees");

    screen_clear();
    draw_title(text_string(&title), text_string(&remarks));
    draw_outline(&browser->outline, &browser->columns, &browser->cursor);
    if (browser->notice)
        draw_notice(browser->notice);
    else
        draw_hints(keys);
}

static void search(struct browser *browser)
{
    browser->search.size = 0;
    int key;
    do {
        list_rows(browser, NULL);
        draw(browser);
        key = edit_line("Search: ", &browser->search);
    } while (key != PRESS_ENTER && key != PRESS_ESCAPE && key != PRESS_CLOSED);
    list_rows(browser, NULL);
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
    const struct sort_order *order = browser->options.order;
    const struct profile_thread *busiest = row->entry->thread;
    if (sort_order_find(order, "pid") >= 0 || sort_order_find(order, "tid") >= 0)
        return busiest;
    bool by_process = sort_order_find(order, "tgid") >= 0;
    bool by_comm = sort_order_find(order, "comm") >= 0;
    bool by_symbol = sort_order_find(order, "sym") >= 0 && !row_is_heading(row);
    AUTO_FREE uint64_t *samples = memory_new(browser->profile->threads.count, sizeof *samples);
    array_each (item, &browser->profile->entries) {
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
    bool zooms_in = line && !browser->options.only_thread;
    browser->options.only_thread = zooms_in ? busiest_thread(browser, line->row) : NULL;
    count_rows(browser, line ? line->row->site : NULL);
}

static void zoom_to_object(struct browser *browser, const struct outline_line *line)
{
    const struct site *site = line ? outline_site(line) : NULL;
    browser->object = site && !browser->object ? site->object->name : NULL;
    list_rows(browser, site);
}

static void step_back(struct browser *browser, const struct outline_line *line)
{
    if (browser->search.size) {
        browser->search.size = 0;
        list_rows(browser, line ? line->row->site : NULL);
    } else if (browser->object) {
        zoom_to_object(browser, line);
    } else if (browser->options.only_thread) {
        zoom_to_thread(browser, line);
    }
}

static void reverse(struct browser *browser, const struct outline_line *line)
{
    browser->options.callee_first = !browser->options.callee_first;
    count_rows(browser, outline_site(line));
    if (current_line(browser))
        outline_open(&browser->outline, current_line(browser), false);
    outline_list(&browser->outline);
}

/* Whatever happens above the cursor, it stays in its row. */
static void fold_all(struct browser *browser, const struct row *row, bool open)
{
    struct outline *outline = &browser->outline;
    outline_close_all(outline);
    outline_list(outline);
    if (open) {
        array_each (line, &outline->lines)
            outline_open(outline, line, true);
        outline_list(outline);
    }
    for (; row; row = row->parent)
        for (browser->cursor.at = 0; current_line(browser); browser->cursor.at++)
            if (current_line(browser)->row == row)
                return;
}

static void fold(struct browser *browser, const struct outline_line *line, int key)
{
    struct outline *outline = &browser->outline;
    bool is_open = outline_can_open(line) && outline_is_open(outline, line);
    if (!browser->options.graphs && (!browser->options.hierarchy || key == 'r'))
        browser->notice = "There are no calls to show; they need perf record -g.";
    else if (key == 'E' || key == 'c' || key == 'C')
        fold_all(browser, line->row, key == 'E');
    else if (key == 'r')
        reverse(browser, line);
    else if (key == PRESS_LEFT && !is_open)
        browser->cursor.at = outline_parent(outline, browser->cursor.at);
    else if (is_open && key != PRESS_RIGHT && key != 'e')
        outline_close(outline, line);
    else
        outline_open(outline, line, key == 'e');
    outline_list(outline);
}

static void explain(struct browser *browser, const struct frame *frame)
{
    AUTO_TEXT struct text body = {0};
    add_why(&body, frame);
    show_popup((struct backdrop){draw, browser},
               frame->function ? "What this name rests on" : "Why this has no name",
               text_string(&body));
}

static void obey_on_line(struct browser *browser, const struct outline_line *line, int key)
{
    const struct site *site = outline_site(line);
    if (key == 'a' && show_code(&browser->code, (struct backdrop){draw, browser},
                                browser->outline.histogram->events.items[0].event,
                                browser->options.only_thread, site))
        return;
    if (key == 'a' || key == 'w')
        explain(browser, site->frame);
    else if (key == PRESS_ENTER || key == PRESS_LEFT || key == PRESS_RIGHT ||
             (key > ' ' && key < 0x80 && strchr("+eEcCr", key)))
        fold(browser, line, key);
}

static void obey(struct browser *browser, int key)
{
    const struct outline_line *line = current_line(browser);
    size_t tables = browser->histograms->tables.count;
    bool has_nothing_to_fold = !line || (!line->depth && !outline_is_open(&browser->outline, line));
    if (key == '?' || key == 'h')
        show_help((struct backdrop){draw, browser}, keys);
    else if (key == '/')
        search(browser);
    else if (key == 'd')
        zoom_to_object(browser, line);
    else if (key == 't')
        zoom_to_thread(browser, line);
    else if (key == PRESS_ESCAPE || (key == PRESS_LEFT && has_nothing_to_fold))
        step_back(browser, line);
    else if ((key == '\t' || key == PRESS_BACK_TAB) && tables == 1)
        browser->notice = "There is no other table.";
    else if (key == '\t' || key == PRESS_BACK_TAB)
        show_table(browser, key == '\t' ? browser->table + 1 : MIN(browser->table - 1, tables - 1),
                   NULL);
    else if (!cursor_move(&browser->cursor, key, browser->outline.lines.count) && line)
        obey_on_line(browser, line, key);
}

static bool run(void *context, struct error *error)
{
    (void)error;
    struct browser *browser = context;
    for (;;) {
        draw(browser);
        int key = screen_key();
        if (key == 'q' || key == PRESS_CLOSED)
            return true;
        browser->notice = NULL;
        obey(browser, key);
    }
}

bool browser_can_run(struct error *why)
{
    return console_is_usable(why);
}

bool browse(const struct profile *profile, const struct histogram_options *options,
            const struct report_style *style, const struct annotate_options *annotating,
            struct error *error)
{
    struct browser browser = {profile, *options, style, .code = {profile, {annotating}}};
    count_rows(&browser, NULL);
    bool succeeded = screen_open(error);
    if (succeeded) {
        /* Under a guard of its own, so that running out of memory restores the terminal too. */
        succeeded = memory_guard(run, &browser, error);
        screen_close();
    }
    outline_free(&browser.outline);
    histograms_destroy(browser.histograms);
    array_free(&browser.columns);
    annotators_free(&browser.code.annotators);
    text_free(&browser.search);
    return succeeded;
}

#else

bool browser_can_run(struct error *why)
{
    return failure(why, "this build lacks ncurses; install libncurses-dev and build again");
}

bool browse(const struct profile *profile, const struct histogram_options *options,
            const struct report_style *style, const struct annotate_options *annotating,
            struct error *error)
{
    (void)profile;
    (void)options;
    (void)style;
    (void)annotating;
    return browser_can_run(error);
}

#endif
