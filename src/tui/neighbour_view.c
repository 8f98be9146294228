#include "tui/neighbour_view.h"

#if HAVE_NCURSES

#include "query/call_graph.h"
#include "query/neighbours.h"
#include "query/site_copy.h"
#include "tui/code_view.h"

#include <inttypes.h>

static const struct key_help keys[] = {
    {"?", "help", "Show these keys"},
    {"q, b, Esc", "table", "Go back to the table"},
    {"Enter, Right", "go to", "Show the callers and callees of this line"},
    {"Left", "back", "Go back to the function before"},
    {"a", "annotate", "Annotate the function"},
    {0},
};

enum call_role { CALL_CALLER, CALL_FUNCTION, CALL_CALLEE };

struct call_line {
    enum call_role role;
    const struct site *site; /* or NULL */
    struct weight weight;
};

struct neighbour_view {
    struct scope *scope;
    uint64_t version;
    struct site_table held; /* these sites outlast the profile */
    ARRAY(const struct site *) trail;
    const struct site *chosen; /* under the cursor */
    enum call_role chosen_role;
    ARRAY(struct call_line) lines;
    struct weight total;
    struct cursor cursor;
};

static const struct site *shown_site(const struct neighbour_view *view)
{
    return view->trail.items[view->trail.count - 1];
}

static void list_lines(struct neighbour_view *view)
{
    struct scope *scope = view->scope;
    struct site_table *sites = &scope->profile->sites;
    const struct site *site = site_copy(sites, shown_site(view));
    struct neighbours found = neighbours_of(scope->profile, scope->event, scope->thread, site);
    view->version = scope->version;
    view->total = found.total;
    view->lines.count = 0;
    /* The heaviest of either kind lie next to the function. */
    for (size_t i = found.callers.count; i--;)
        array_push(&view->lines, (struct call_line){CALL_CALLER, found.callers.items[i].site,
                                                    found.callers.items[i].weight});
    view->cursor.at = view->lines.count;
    array_push(&view->lines, (struct call_line){CALL_FUNCTION, site, found.total});
    array_each (callee, &found.callees)
        array_push(&view->lines, (struct call_line){CALL_CALLEE, callee->site, callee->weight});
    neighbours_free(&found);

    const void *chosen = function_identity(site_copy(sites, view->chosen));
    array_each (line, &view->lines)
        if (line->role == view->chosen_role && function_identity(line->site) == chosen)
            view->cursor.at = (size_t)(line - view->lines.items);
}

static void show_last_of_trail(struct neighbour_view *view)
{
    view->chosen_role = CALL_FUNCTION;
    list_lines(view);
    cursor_centre(&view->cursor, view->cursor.at);
}

static void go_to(struct neighbour_view *view, const struct site *site)
{
    array_push(&view->trail, site_copy(&view->held, site));
    show_last_of_trail(view);
}

static void draw_line(struct pen *pen, const struct neighbour_view *view,
                      const struct call_line *line)
{
    static const char *const roles[] = {" caller ", "        ", " callee "};
    AUTO_TEXT struct text text = {0};
    double share = percent_of(line->weight.period, view->scope->whole);
    pen_write(pen, INK_DIM, roles[line->role]);
    text_format(&text, "%7.2f%%", share);
    pen_write(pen, ink_of_percent(share), text_string(&text));
    text.size = 0;
    text_format(&text, " %8.2f%%  %s", percent_of(line->weight.period, view->total.period),
                line->role == CALL_FUNCTION ? "" : "  ");
    pen_write(pen, INK_PLAIN, text_string(&text));
    if (!line->site) {
        pen_write_rest(pen, INK_DIM,
                       line->role == CALL_CALLER ? "(no caller recorded)" : "(its own code)");
        return;
    }
    const struct site_function *function = site_function(line->site);
    text.size = 0;
    call_site_format(&(struct call_site){line->site}, GRAPH_BY_FUNCTION, &text);
    int room = MIN(screen_text_width(text_string(&text)), pen->right - pen->x);
    pen_write_name(pen, line->role == CALL_FUNCTION ? INK_STRONG : ink_of_function(function),
                   text_string(&text), room);
    pen_write(pen, INK_PLAIN, "  ");
    pen_write_rest(pen, INK_DIM, function->object);
}

static void draw(void *context)
{
    struct neighbour_view *view = context;
    const struct scope *scope = view->scope;
    AUTO_TEXT struct text title = {0};
    text_add(&title, "Callers and callees of ");
    site_function_add_label(&title, site_function(shown_site(view)));
    AUTO_FREE char *remark =
        memory_format("%" PRIu64 " samples%s%s", view->total.samples, scope->event ? " of " : "",
                      scope->event ? scope->event->name : "");
    screen_clear();
    draw_title(text_string(&title), remark);
    struct cursor *cursor = &view->cursor;
    struct pen pen = pen_at(LIST_TOP - 1, cursor->shift, false);
    pen_write(&pen, INK_STRONG, "          Of all   Of this  Function");
    scope_draw_status(scope, cursor);
    cursor_settle(cursor, view->lines.count);
    for (size_t i = 0; i < cursor_height(cursor) && cursor->top + i < view->lines.count; i++) {
        pen = pen_at(LIST_TOP + (int)i, cursor->shift, cursor->top + i == cursor->at);
        draw_line(&pen, view, &view->lines.items[cursor->top + i]);
    }
    draw_hints(keys);
}

static void obey(struct neighbour_view *view, int key)
{
    const struct call_line *line = &view->lines.items[view->cursor.at];
    struct backdrop backdrop = {draw, view};
    if (key == '?' || key == 'h') {
        show_help(backdrop, keys);
    } else if (key == 'a') {
        show_code(view->scope, backdrop, line->site ? line->site : shown_site(view));
    } else if (key == PRESS_LEFT) {
        view->trail.count--;
        show_last_of_trail(view);
    } else if (key == PRESS_ENTER || key == PRESS_RIGHT) {
        if (line->site && line->role != CALL_FUNCTION)
            go_to(view, line->site);
    } else if (cursor_move(&view->cursor, key, view->lines.count)) {
        line = &view->lines.items[view->cursor.at];
        view->chosen = site_copy(&view->held, line->site);
        view->chosen_role = line->role;
    }
}

void show_neighbours(struct scope *scope, const struct site *site)
{
    struct neighbour_view view = {scope};
    go_to(&view, site);
    for (;;) {
        if (view.version != scope->version)
            list_lines(&view);
        draw(&view);
        int key = scope_key(scope);
        if (key == 'q' || key == 'b' || key == PRESS_ESCAPE || key == PRESS_CLOSED ||
            (key == PRESS_LEFT && view.trail.count == 1))
            break;
        if (key != PRESS_NOTHING)
            obey(&view, key);
    }
    site_table_free(&view.held);
    array_free(&view.trail);
    array_free(&view.lines);
}

#endif
