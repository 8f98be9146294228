#include "tui/c2c_browser.h"

#include "tui/browser.h"

#if HAVE_NCURSES

#include "output/c2c_summary.h"
#include "output/c2c_text.h"
#include "tui/widgets.h"

#include <inttypes.h>

/* Lines of text that scroll under the first. */
struct page {
    const char *title;
    const struct key_help *keys;
    struct text text;
    string_list lines;
    struct cursor cursor;
};

static const struct key_help list_keys[] = {
    {"Enter, d, Right", "open", "show the line's offsets, readers and writers"},
    {"s", "summary", "show the counts of the whole recording"},
    {"<, >", NULL, "scroll sideways"},
    {"?", "help", "show this"},
    {"q", "quit", "leave"},
    {0},
};

static const struct key_help page_keys[] = {
    {"Esc, q, Left", "back", "return to the cache lines"},
    {"<, >", "scroll", "scroll sideways"},
    {"?", "help", "show this"},
    {0},
};

static void page_free(struct page *page)
{
    text_free(&page->text);
    array_free(&page->lines);
}

static size_t row_count(const struct page *page)
{
    return page->lines.count - 1;
}

static void draw(void *view)
{
    struct page *page = view;
    struct cursor *cursor = &page->cursor;
    screen_clear();
    draw_title(page->title, "");
    struct pen header = pen_at(1, cursor->shift, false);
    pen_write(&header, INK_DIM, page->lines.items[0]);
    cursor_settle(cursor, row_count(page));
    for (size_t i = cursor->top; i < MIN(row_count(page), cursor->top + list_height()); i++) {
        const char *line = page->lines.items[i + 1];
        struct pen pen = pen_at(LIST_TOP + (int)(i - cursor->top), cursor->shift, i == cursor->at);
        bool is_verdict =
            starts_with(line, "  False sharing") || starts_with(line, "  True sharing");
        pen_write(&pen, is_verdict ? INK_HOT : INK_PLAIN, line);
        pen_write_rest(&pen, INK_PLAIN, "");
    }
    draw_hints(page->keys);
}

/* Returns the first key that is not for scrolling or help. */
static int show(struct page *page)
{
    if (!page->lines.count) {
        text_string(&page->text);
        for (char *rest = page->text.data; *rest;)
            array_push(&page->lines, strsep(&rest, "\n"));
    }
    for (;;) {
        draw(page);
        int key = screen_key();
        if (key == '?')
            show_help((struct backdrop){draw, page}, page->keys);
        else if (!cursor_move(&page->cursor, key, row_count(page)))
            return key;
    }
}

static void show_until_left(struct page *page)
{
    for (int key = 0;
         key != 'q' && key != PRESS_ESCAPE && key != PRESS_LEFT && key != PRESS_CLOSED;)
        key = show(page);
}

static void show_line(const struct c2c *c2c, const struct c2c_line *line)
{
    AUTO_FREE char *title = memory_format("Cache line 0x%" PRIx64 " in %s", line->address,
                                          line->variables ? line->variables : "[unknown]");
    AUTO(page_free) struct page page = {title, page_keys};
    c2c_add_brief_rows(&page.text, c2c, line);
    show_until_left(&page);
}

static void show_summary(const struct c2c *c2c)
{
    AUTO(page_free) struct page page = {"Summary", page_keys};
    c2c_add_summary(&page.text, c2c);
    show_until_left(&page);
}

static bool run(void *context, struct error *error)
{
    (void)error;
    const struct c2c *c2c = context;
    AUTO_FREE char *title = memory_format("Shared cache lines: %zu", c2c->lines.count);
    AUTO(page_free) struct page list = {title, list_keys};
    c2c_add_brief_lines(&list.text, c2c);
    for (int key; (key = show(&list)) != 'q' && key != PRESS_CLOSED;) {
        if (key == PRESS_ENTER || key == PRESS_RIGHT || key == 'd')
            show_line(c2c, c2c->lines.items[list.cursor.at]);
        else if (key == 's')
            show_summary(c2c);
    }
    return true;
}

bool browse_c2c(const struct c2c *c2c, struct error *error)
{
    return screen_run(run, (void *)c2c, error);
}

#else

bool browse_c2c(const struct c2c *c2c, struct error *error)
{
    (void)c2c;
    return browser_can_run(error);
}

#endif
