/* Drawing on the terminal, and reading its keys, through ncurses. */
#pragma once

#include "base/text.h"

enum ink {
    INK_PLAIN,
    INK_DIM,
    INK_STRONG,
    INK_BAR,
    INK_HOT,
    INK_WARM,
    INK_KERNEL,
    INK_UNKNOWN,
    INK_SOURCE,
    INK_KEY,
    INK_COUNT
};

enum glyph {
    GLYPH_MORE,
    GLYPH_UP,
    GLYPH_DOWN,
    GLYPH_RIGHT,
    GLYPH_ACROSS,
    GLYPH_UPRIGHT,
    GLYPH_TOP_LEFT,
    GLYPH_TOP_RIGHT,
    GLYPH_BOTTOM_LEFT,
    GLYPH_BOTTOM_RIGHT,
};

/* Other keys are their characters. */
enum {
    PRESS_ESCAPE = 27,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_ENTER,
    PRESS_BACKSPACE,
    PRESS_BACK_TAB,
    PRESS_NOTHING, /* a resize, or a key without a meaning: draw again */
    PRESS_CLOSED,  /* the terminal is gone, and every later key is this too */
};

/* Takes the terminal for `work`, and puts it back as it was, even if memory runs out. */
bool screen_run(bool (*work)(void *context, struct error *error), void *context,
                struct error *error);

int screen_width(void);
int screen_height(void);
void screen_clear(void);
/* Dims all that was drawn, as the ground for a pop-up. */
void screen_fade(void);
/* After work that may have shown its progress there. */
void screen_repair(void);
void screen_show(void);
/* Shows what was drawn, and waits. */
int screen_key(void);
/* From now on, it gives PRESS_NOTHING after that long without a key. */
void screen_limit_wait(int milliseconds);

const char *screen_glyph(enum glyph glyph);
/* A bar of a height from 0 to 1. Only 0 is blank. */
const char *screen_bar(double height);
/* How many bytes of `text` fit in `columns`; `used` gets how many columns they take. */
size_t screen_fit(const char *text, int columns, int *used);
int screen_text_width(const char *text);

/* Writes along one line, and drops what is outside it. */
struct pen {
    int y;
    int x;
    int left;
    int right;
    bool highlighted;
    bool on_bar;
};

/* For a whole line of the screen, scrolled sideways by `shift` columns. */
struct pen pen_at(int y, int shift, bool highlighted);
void pen_write(struct pen *pen, enum ink ink, const char *text);
/* Pads or cuts to `width`, and marks a cut. */
void pen_write_field(struct pen *pen, enum ink ink, const char *text, int width);
void pen_write_rest(struct pen *pen, enum ink ink, const char *text);
void pen_repeat(struct pen *pen, enum ink ink, const char *text, int count);
