/* What the browser's views share: a title, a list that scrolls, a line of hints, and pop-ups. */
#pragma once

#include "query/site.h"
#include "tui/screen.h"

/* The title and the column headers are above a list, and the hints below it. */
enum { LIST_TOP = 2 };

struct cursor {
    size_t at;
    size_t top;
    int shift;     /* sideways, in columns */
    size_t footer; /* lines between the list and the hints */
};

size_t list_height(void);
/* The same without the footer. */
size_t cursor_height(const struct cursor *cursor);
/* False if the key is not one that moves. */
bool cursor_move(struct cursor *cursor, int key, size_t count);
/* Scrolls so that the cursor is on the screen. */
void cursor_settle(struct cursor *cursor, size_t count);
void cursor_centre(struct cursor *cursor, size_t at);

struct key_help {
    const char *keys; /* NULL ends a table */
    const char *hint; /* for the bottom line, or NULL */
    const char *help;
};

/* As pen_write_field(), but a name gives up its innermost template arguments before its end. */
void pen_write_name(struct pen *pen, enum ink ink, const char *name, int width);
void draw_title(const char *title, const char *remark);
void draw_hints(const struct key_help *keys);
void draw_notice(const char *notice);
/* Draws the prompt, and applies one key to `text`. Returns that key. */
int edit_line(const char *prompt, struct text *text);

/* What a pop-up lies over, and must draw again after a resize. */
struct backdrop {
    void (*draw)(void *view);
    void *view;
};

/* In each line of `body`, what comes before a tab is a label for the rest. */
void show_popup(struct backdrop backdrop, const char *title, const char *body);
/* Each line of `body` is an item. False if the user gives up; else `chosen` has moved to one. */
bool show_menu(struct backdrop backdrop, const char *title, const char *body, size_t *chosen);
void show_help(struct backdrop backdrop, const struct key_help *keys);

enum ink ink_of_percent(double percent);
enum ink ink_of_function(const struct site_function *function);
