#include "tui/widgets.h"

#if HAVE_NCURSES

#include "output/report_columns.h"
#include "tui/short_name.h"

#include <limits.h>
#include <wchar.h>

enum { SHIFT_STEP = 16, SHIFT_LIMIT = 1 << 16, POPUP_WIDTH = 120, POPUP_MARGIN = 2 };
enum { DEEPEST_ARGUMENTS = 4 };

size_t list_height(void)
{
    return (size_t)MAX(screen_height() - LIST_TOP - 1, 1);
}

size_t cursor_height(const struct cursor *cursor)
{
    return MAX(list_height(), cursor->footer + 1) - cursor->footer;
}

bool cursor_move(struct cursor *cursor, int key, size_t count)
{
    size_t page = cursor_height(cursor);
    switch (key) {
    case PRESS_UP:
    case 'k':
        cursor->at -= MIN(cursor->at, 1);
        break;
    case PRESS_DOWN:
    case 'j':
        cursor->at++;
        break;
    case PRESS_PAGE_UP:
        cursor->at -= MIN(cursor->at, page);
        cursor->top -= MIN(cursor->top, page);
        break;
    case PRESS_PAGE_DOWN:
    case ' ':
        cursor->at += page;
        cursor->top += page;
        break;
    case PRESS_HOME:
    case 'g':
        *cursor = (struct cursor){.footer = cursor->footer};
        break;
    case PRESS_END:
    case 'G':
        cursor->at = count;
        break;
    case '<':
        cursor->shift = MAX(cursor->shift - SHIFT_STEP, 0);
        break;
    case '>':
        cursor->shift = MIN(cursor->shift + SHIFT_STEP, SHIFT_LIMIT);
        break;
    default:
        return false;
    }
    cursor_settle(cursor, count);
    return true;
}

void cursor_settle(struct cursor *cursor, size_t count)
{
    size_t height = cursor_height(cursor);
    cursor->at = MIN(cursor->at, count ? count - 1 : 0);
    cursor->top = MIN(MIN(cursor->top, cursor->at), count - MIN(count, height));
    if (cursor->at >= cursor->top + height)
        cursor->top = cursor->at + 1 - height;
}

void cursor_centre(struct cursor *cursor, size_t at)
{
    cursor->at = at;
    cursor->top = at - MIN(at, cursor_height(cursor) / 2);
}

void pen_write_name(struct pen *pen, enum ink ink, const char *name, int width)
{
    AUTO_TEXT struct text shorter = {0};
    const char *shown = name;
    for (unsigned depth = DEEPEST_ARGUMENTS + 1; depth-- && screen_text_width(shown) > width;) {
        shorter.size = 0;
        add_short_name(&shorter, name, depth, screen_glyph(GLYPH_MORE));
        shown = text_string(&shorter);
    }
    pen_write_field(pen, ink, shown, width);
}

void draw_title(const char *title, const char *remark)
{
    struct pen pen = pen_at(0, 0, false);
    pen.on_bar = true;
    int remark_width = MIN(screen_text_width(remark), screen_width() / 2);
    pen_write(&pen, INK_PLAIN, " ");
    pen_write_name(&pen, INK_STRONG, title, screen_width() - remark_width - 3);
    pen_write(&pen, INK_PLAIN, " ");
    pen_write_rest(&pen, INK_PLAIN, remark);
}

static struct pen bottom_line(void)
{
    struct pen pen = pen_at(screen_height() - 1, 0, false), eraser = pen;
    pen_write_rest(&eraser, INK_PLAIN, "");
    pen_write(&pen, INK_PLAIN, " ");
    return pen;
}

void draw_hints(const struct key_help *keys)
{
    struct pen pen = bottom_line();
    for (; keys->keys; keys++) {
        int key_width = (int)strcspn(keys->keys, ",");
        if (!keys->hint || pen.x + key_width + 1 + (int)strlen(keys->hint) > pen.right)
            continue;
        AUTO_FREE char *first_key = memory_format("%.*s ", key_width, keys->keys);
        pen_write(&pen, INK_KEY, first_key);
        pen_write(&pen, INK_DIM, keys->hint);
        pen_write(&pen, INK_PLAIN, "  ");
    }
}

void draw_notice(const char *notice)
{
    struct pen pen = bottom_line();
    pen_write_rest(&pen, INK_UNKNOWN, notice);
}

int edit_line(const char *prompt, struct text *text)
{
    struct pen pen = bottom_line();
    pen_write(&pen, INK_KEY, prompt);
    pen_write(&pen, INK_PLAIN, text_string(text));
    pen.highlighted = true;
    pen_write(&pen, INK_PLAIN, " ");

    int key = screen_key();
    if (key == PRESS_ESCAPE) {
        text->size = 0;
    } else if (key == PRESS_BACKSPACE) {
        while (text->size && ((uint8_t)text->data[--text->size] & 0xc0) == 0x80)
            continue;
    } else if (key >= ' ' && key < PRESS_UP) {
        mbstate_t state = {0};
        size_t size = wcrtomb(text_room(text, MB_LEN_MAX), (wchar_t)key, &state);
        text->size += size <= MB_LEN_MAX ? size : 0;
    }
    return key;
}

struct popup_line {
    const char *label;
    const char *text;
    size_t paragraph;
};

struct popup {
    ARRAY(struct popup_line) lines;
    int label_width;
    int text_width;
    size_t highlighted; /* a paragraph, from 1 */
    struct arena arena;
};

static void popup_free(struct popup *popup)
{
    array_free(&popup->lines);
    arena_free(&popup->arena);
}

static void wrap(struct popup *popup, struct popup_line whole, int room)
{
    do {
        int used;
        size_t size = screen_fit(whole.text, room, &used);
        const char *space = whole.text[size] ? memrchr(whole.text, ' ', size + 1) : NULL;
        if (space && space > whole.text + size / 2)
            size = (size_t)(space - whole.text);
        const char *part = arena_copy(&popup->arena, whole.text, size);
        array_push(&popup->lines, (struct popup_line){whole.label, part, whole.paragraph});
        popup->text_width = MAX(popup->text_width, screen_text_width(part));
        whole =
            (struct popup_line){"", whole.text + size + (whole.text[size] == ' '), whole.paragraph};
    } while (*whole.text);
}

static struct popup lay_out(const char *body)
{
    struct popup popup = {0};
    AUTO_ARRAY ARRAY(struct popup_line) paragraphs = {0};
    char *rest = arena_string(&popup.arena, body);
    while (rest && *rest) {
        char *line = strsep(&rest, "\n");
        const char *label = strchr(line, '\t') ? strsep(&line, "\t") : "";
        array_push(&paragraphs, (struct popup_line){label, line, paragraphs.count + 1});
        if (*label)
            popup.label_width = MAX(popup.label_width, screen_text_width(label) + 2);
    }
    int room = MIN(screen_width(), POPUP_WIDTH) - 2 * POPUP_MARGIN - popup.label_width;
    array_each (paragraph, &paragraphs)
        wrap(&popup, *paragraph, MAX(room, 2));
    return popup;
}

static void draw_edge(struct pen pen, enum glyph left, const char *caption, enum glyph right)
{
    pen_write(&pen, INK_DIM, screen_glyph(left));
    pen_write(&pen, INK_DIM, screen_glyph(GLYPH_ACROSS));
    AUTO_FREE char *spaced = memory_format(" %s ", caption);
    pen_write(&pen, INK_STRONG, *caption ? spaced : "");
    pen_repeat(&pen, INK_DIM, screen_glyph(GLYPH_ACROSS), pen.right - 1 - pen.x);
    pen_write(&pen, INK_DIM, screen_glyph(right));
}

static void draw_popup(const struct popup *popup, const char *title, size_t top, int height)
{
    int inner = MAX(popup->label_width + popup->text_width, screen_text_width(title) + 2);
    int left = MAX((screen_width() - inner) / 2 - POPUP_MARGIN, 0);
    struct pen start = {MAX((screen_height() - height) / 2 - 1, 0), left, left,
                        MIN(left + inner + 2 * POPUP_MARGIN, screen_width())};
    draw_edge(start, GLYPH_TOP_LEFT, title, GLYPH_TOP_RIGHT);
    for (int i = 0; i < height; i++) {
        const struct popup_line *line = &popup->lines.items[top + (size_t)i];
        start.y++;
        struct pen pen = start;
        pen_write_field(&pen, INK_DIM, screen_glyph(GLYPH_UPRIGHT), POPUP_MARGIN);
        pen.highlighted = line->paragraph == popup->highlighted;
        pen_write_field(&pen, INK_KEY, line->label, popup->label_width);
        pen_write_field(&pen, INK_PLAIN, line->text, pen.right - 1 - pen.x);
        pen.highlighted = false;
        pen_write(&pen, INK_DIM, screen_glyph(GLYPH_UPRIGHT));
    }
    start.y++;
    bool has_more = top + (size_t)height < popup->lines.count;
    draw_edge(start, GLYPH_BOTTOM_LEFT, has_more ? screen_glyph(GLYPH_DOWN) : "",
              GLYPH_BOTTOM_RIGHT);
}

void show_popup(struct backdrop backdrop, const char *title, const char *body)
{
    for (size_t top = 0;;) {
        AUTO(popup_free) struct popup popup = lay_out(body);
        size_t height = MIN(popup.lines.count, list_height());
        top = MIN(top, popup.lines.count - height);
        backdrop.draw(backdrop.view);
        screen_fade();
        draw_popup(&popup, title, top, (int)height);
        int key = screen_key();
        if (key == PRESS_DOWN || key == PRESS_PAGE_DOWN)
            top += key == PRESS_DOWN ? 1 : height;
        else if (key == PRESS_UP || key == PRESS_PAGE_UP)
            top -= MIN(top, key == PRESS_UP ? 1 : height);
        else if (key != PRESS_NOTHING)
            return;
    }
}

bool show_menu(struct backdrop backdrop, const char *title, const char *body, size_t *chosen)
{
    for (struct cursor cursor = {*chosen};;) {
        AUTO(popup_free) struct popup popup = lay_out(body);
        size_t height = MIN(popup.lines.count, list_height()), end = 0;
        popup.highlighted = cursor.at + 1;
        while (end < popup.lines.count && popup.lines.items[end].paragraph <= popup.highlighted)
            end++;
        backdrop.draw(backdrop.view);
        screen_fade();
        draw_popup(&popup, title, end - MIN(end, height), (int)height);
        int key = screen_key();
        size_t count = popup.lines.items[popup.lines.count - 1].paragraph;
        if (key != PRESS_NOTHING && !cursor_move(&cursor, key, count)) {
            *chosen = cursor.at;
            return key == PRESS_ENTER;
        }
    }
}

void show_help(struct backdrop backdrop, const struct key_help *keys)
{
    AUTO_TEXT struct text body = {0};
    for (; keys->keys; keys++)
        text_format(&body, "%s\t%s\n", keys->keys, keys->help);
    text_add(&body, "Up, Down\tMove; also PgUp, PgDn, Space, Home and End\n"
                    "<, >\tScroll sideways\n");
    show_popup(backdrop, "Keys", text_string(&body));
}

enum ink ink_of_percent(double percent)
{
    static const enum ink inks[] = {
        [HEAT_COLD] = INK_PLAIN, [HEAT_WARM] = INK_WARM, [HEAT_HOT] = INK_HOT};
    return percent > 0 ? inks[heat_of(percent)] : INK_DIM;
}

enum ink ink_of_function(const struct site_function *function)
{
    if (!function_is_known(function))
        return INK_UNKNOWN;
    if (function->is_inlined)
        return INK_SOURCE;
    return function->mark == 'k' || function->mark == 'g' ? INK_KERNEL : INK_PLAIN;
}

#endif
