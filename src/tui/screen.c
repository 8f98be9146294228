#include "tui/screen.h"

#if HAVE_NCURSES

#include "tui/console.h"
#include "tui/terminal.h"

#include <errno.h>
#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <poll.h>
#include <wchar.h>

#define NCURSES_WIDECHAR 1
#include <curses.h>

enum { ESCAPE_DELAY_MS = 25, DELETE = 127, GREY_BAR = 237, GREY_TEXT = 245, WHITE = 255 };

/* Global, as the state of ncurses is. */
static struct {
    SCREEN *curses;
    FILE *keyboard;
    attr_t inks[INK_COUNT];
    attr_t highlight;
    bool is_utf8;
    bool is_closed;
    bool limits_wait;
} screen;

static void choose_inks(void)
{
    screen.inks[INK_DIM] = A_DIM;
    screen.inks[INK_STRONG] = screen.inks[INK_HOT] = screen.inks[INK_KEY] = A_BOLD;
    screen.inks[INK_BAR] = screen.highlight = A_REVERSE;
    const char *no_colour = getenv("NO_COLOR");
    if ((no_colour && *no_colour) || !has_colors() || start_color() != OK ||
        use_default_colors() != OK)
        return;
    /* The terminal's own colours, which suit its background whether light or dark. */
    const short colours[INK_COUNT] = {
        [INK_HOT] = COLOR_RED,        [INK_WARM] = COLOR_GREEN,  [INK_KERNEL] = COLOR_MAGENTA,
        [INK_UNKNOWN] = COLOR_YELLOW, [INK_SOURCE] = COLOR_CYAN, [INK_KEY] = COLOR_CYAN,
    };
    for (int ink = INK_HOT; ink < INK_COUNT; ink++)
        if (init_pair((short)ink, colours[ink], -1) == OK)
            screen.inks[ink] |= (attr_t)COLOR_PAIR(ink);
    if (COLORS > WHITE && init_pair(INK_BAR, WHITE, GREY_BAR) == OK &&
        init_pair(INK_DIM, GREY_TEXT, -1) == OK) {
        screen.inks[INK_BAR] = (attr_t)COLOR_PAIR(INK_BAR);
        screen.inks[INK_DIM] = (attr_t)COLOR_PAIR(INK_DIM);
    }
}

bool screen_run(bool (*work)(void *context, struct error *error), void *context,
                struct error *error)
{
    progress_clear();
    setlocale(LC_CTYPE, "");
    screen.is_utf8 = same_string(nl_langinfo(CODESET), "UTF-8");
    if (!(screen.keyboard = console_take(error)))
        return false;
    screen.curses = newterm(NULL, stdout, screen.keyboard);
    if (!screen.curses) {
        console_release(screen.keyboard);
        return failure(error, "cannot start ncurses on this terminal; add --stdio");
    }
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    choose_inks();
    bool succeeded = memory_guard(work, context, error);
    endwin();
    delscreen(screen.curses);
    console_release(screen.keyboard);
    setlocale(LC_CTYPE, "C");
    return succeeded;
}

int screen_width(void)
{
    return COLS;
}

int screen_height(void)
{
    return LINES;
}

void screen_clear(void)
{
    erase();
}

void screen_fade(void)
{
    attr_t dim = screen.inks[INK_DIM];
    for (int y = 1; y < LINES; y++)
        mvchgat(y, 0, -1, dim & ~A_COLOR, (short)PAIR_NUMBER(dim), NULL);
}

void screen_repair(void)
{
    progress_clear();
    clearok(curscr, TRUE);
}

void screen_show(void)
{
    refresh();
}

static int special_key(wint_t code)
{
    static const struct {
        wint_t code;
        int press;
    } keys[] = {
        {KEY_UP, PRESS_UP},         {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},     {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},     {KEY_END, PRESS_END},
        {KEY_ENTER, PRESS_ENTER},   {KEY_BACKSPACE, PRESS_BACKSPACE},
        {KEY_BTAB, PRESS_BACK_TAB}, {KEY_F(1), '?'},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].code == code)
            return keys[i].press;
    return PRESS_NOTHING;
}

void screen_limit_wait(int milliseconds)
{
    screen.limits_wait = true;
    timeout(milliseconds);
}

static bool has_hung_up(void)
{
    /* With no events asked for, only a hang-up or an error counts. */
    return poll(&(struct pollfd){.fd = fileno(screen.keyboard)}, 1, 0) > 0;
}

int screen_key(void)
{
    wint_t code = 0;
    errno = 0;
    int kind = screen.is_closed ? ERR : get_wch(&code);
    if (kind == ERR) {
        screen.is_closed |= screen.limits_wait ? has_hung_up() : errno != EINTR && errno != EILSEQ;
        return screen.is_closed ? PRESS_CLOSED : PRESS_NOTHING;
    }
    if (kind == KEY_CODE_YES)
        return special_key(code);
    if (code == '\f')
        screen_repair();
    if (code == '\n' || code == '\r')
        return PRESS_ENTER;
    return code == '\b' || code == DELETE ? PRESS_BACKSPACE : (int)code;
}

const char *screen_glyph(enum glyph glyph)
{
    static const char *const glyphs[][2] = {
        [GLYPH_MORE] = {"~", "…"},        [GLYPH_UP] = {"^", "↑"},
        [GLYPH_DOWN] = {"v", "↓"},        [GLYPH_RIGHT] = {">", "→"},
        [GLYPH_ACROSS] = {"-", "─"},      [GLYPH_UPRIGHT] = {"|", "│"},
        [GLYPH_TOP_LEFT] = {"+", "┌"},    [GLYPH_TOP_RIGHT] = {"+", "┐"},
        [GLYPH_BOTTOM_LEFT] = {"+", "└"}, [GLYPH_BOTTOM_RIGHT] = {"+", "┘"},
    };
    return glyphs[glyph][screen.is_utf8];
}

const char *screen_bar(double height)
{
    static const char *const bars[][2] = {{".", "▁"}, {":", "▂"}, {"-", "▃"}, {"=", "▄"},
                                          {"+", "▅"}, {"*", "▆"}, {"%", "▇"}, {"#", "█"}};
    size_t steps = COUNT_OF(bars);
    return height > 0 ? bars[MIN((size_t)(height * (double)steps), steps - 1)][screen.is_utf8]
                      : " ";
}

struct character {
    wchar_t code;
    int width;
    size_t size;
};

/* What the locale cannot show becomes a question mark. */
static struct character character_at(const char *text)
{
    struct character character = {(uint8_t)*text, 1, 1};
    if (character.code >= ' ' && character.code < DELETE)
        return character;
    while (((uint8_t)text[character.size] & 0xc0) == 0x80)
        character.size++;
    mbstate_t state = {0};
    if (screen.is_utf8 &&
        mbrtowc(&character.code, text, character.size, &state) == character.size &&
        (character.width = wcwidth(character.code)) >= 0)
        return character;
    return (struct character){*text == '\t' ? ' ' : '?', 1, character.size};
}

size_t screen_fit(const char *text, int columns, int *used)
{
    size_t size = 0;
    for (*used = 0; text[size];) {
        struct character character = character_at(text + size);
        if (character.width > columns - *used)
            break;
        *used += character.width;
        size += character.size;
    }
    return size;
}

int screen_text_width(const char *text)
{
    int width;
    screen_fit(text, INT_MAX, &width);
    return width;
}

struct pen pen_at(int y, int shift, bool highlighted)
{
    return (struct pen){y, -shift, 0, COLS, highlighted};
}

static void write_bytes(struct pen *pen, enum ink ink, const char *text, size_t size)
{
    attr_t look = screen.inks[ink];
    if (pen->on_bar || pen->highlighted)
        look = (look & A_BOLD) | (pen->on_bar ? screen.inks[INK_BAR] : screen.highlight);
    attrset((int)look);
    for (size_t at = 0; at < size && pen->x < pen->right;) {
        struct character character = character_at(text + at);
        if (pen->x >= pen->left && pen->x + character.width <= pen->right)
            mvaddnwstr(pen->y, pen->x, &character.code, 1);
        pen->x += character.width;
        at += character.size;
    }
}

void pen_write(struct pen *pen, enum ink ink, const char *text)
{
    write_bytes(pen, ink, text, strlen(text));
}

void pen_repeat(struct pen *pen, enum ink ink, const char *text, int count)
{
    for (; count > 0 && pen->x < pen->right; count--)
        pen_write(pen, ink, text);
}

void pen_write_field(struct pen *pen, enum ink ink, const char *text, int width)
{
    int end = pen->x + width, used;
    size_t size = screen_fit(text, width, &used);
    bool is_cut = text[size] && width > 0;
    write_bytes(pen, ink, text, is_cut ? screen_fit(text, width - 1, &used) : size);
    if (is_cut)
        pen_write(pen, INK_DIM, screen_glyph(GLYPH_MORE));
    pen_repeat(pen, INK_PLAIN, " ", end - pen->x);
}

void pen_write_rest(struct pen *pen, enum ink ink, const char *text)
{
    pen_write_field(pen, ink, text, pen->right - pen->x);
}

#endif
