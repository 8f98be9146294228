#include "tui/code_view.h"

#include "analysis/annotate/branch_figures.h"
#if HAVE_NCURSES

#include "analysis/annotate/unnamed_code.h"
#include "tui/why.h"

#include <inttypes.h>

enum { SHARE_WIDTH = 8, ARROW_WIDTH = 3 };

static const struct key_help keys[] = {
    {"?", "help", "Show these keys"},
    {"q, Left, Esc", "back", "Go back"},
    {"H", "hottest", "Go to the hottest instruction"},
    {"Tab, Shift-Tab", "next hottest", "Go to the next cooler, or hotter, instruction"},
    {"Enter, Right", "follow", "Follow a jump, or annotate the function called"},
    {"/", "search", "Search from here; n finds the next"},
    {"s", "source", "Show or hide the source"},
    {"t", "samples", "Show samples or percentages"},
    {0},
};

struct code_view {
    struct scope *scope;
    struct resolver *resolver; /* whose code it is */
    const struct function *function;
    struct annotation *annotation;
    ARRAY(const struct annotated_line *) shown;
    ARRAY(const struct annotated_line *) hot; /* the hottest first */
    size_t heat_rank;
    struct cursor cursor;
    int address_width;
    bool hides_source;
    bool shows_samples;
    struct text search;
    const char *notice;
};

static struct annotation *annotate_in_scope(const struct code_view *view, struct error *error)
{
    struct scope *scope = view->scope;
    const struct function *function = view->function;
    struct hot_function wanted = {function->inlined_in ? function->inlined_in : function,
                                  .resolver = view->resolver};
    AUTO(hot_functions_free)
    hot_function_list list = hot_functions(scope->profile, scope->event, scope->thread);
    array_each (hot, &list) {
        /* Another recording's samples count if they are in the very same code. */
        const struct object *object = hot->function->object;
        if (hot->function == wanted.function ||
            (hot->function->start == function->start && object->kind == OBJECT_FILE &&
             build_id_matches(&object->build_id, &function->object->build_id))) {
            wanted.view = hot->resolver == view->resolver ? hot->view : wanted.view;
            array_each (hit, &hot->hits)
                array_push(&wanted.hits, *hit);
        }
    }
    struct annotation *annotation = annotate(&scope->annotators, &wanted, error);
    array_free(&wanted.hits);
    /* Blocks are not counted by thread. */
    if (annotation && !scope->thread) {
        AUTO(block_list_free) block_list blocks = profile_blocks(scope->profile);
        annotation_add_branches(annotation, &blocks, scope->event);
    }
    return annotation;
}

static const struct annotated_line *current_line(const struct code_view *view)
{
    return view->shown.count ? view->shown.items[view->cursor.at] : NULL;
}

/* Or to the next line that is shown. */
static void go_to(struct code_view *view, const struct annotated_line *line)
{
    size_t at = 0;
    while (at + 1 < view->shown.count && view->shown.items[at] < line)
        at++;
    if (at < view->cursor.top || at >= view->cursor.top + cursor_height(&view->cursor))
        cursor_centre(&view->cursor, at);
    view->cursor.at = at;
}

static void list_lines(struct code_view *view)
{
    view->shown.count = 0;
    array_each (line, &view->annotation->lines)
        if (line->kind != ANNOTATED_SOURCE || !view->hides_source)
            array_push(&view->shown, line);
}

static int compare_heat(const void *left, const void *right)
{
    const struct annotated_line *a = *(const struct annotated_line *const *)left;
    const struct annotated_line *b = *(const struct annotated_line *const *)right;
    return a->weight.period != b->weight.period ? ORDER(b->weight.period, a->weight.period)
                                                : ORDER(a->address, b->address);
}

static void go_to_hot(struct code_view *view, size_t rank)
{
    if (!view->hot.count) {
        view->notice = "No samples fell in this function itself.";
        return;
    }
    view->heat_rank = rank % view->hot.count;
    go_to(view, view->hot.items[view->heat_rank]);
}

/* The line from the jump under the cursor to its target. */
static void draw_arrow(struct pen *pen, const struct code_view *view,
                       const struct annotated_line *line)
{
    const struct annotated_line *from = current_line(view);
    const struct annotated_line *to =
        &view->annotation->lines.items[from->has_jump ? from->jump : 0];
    if (!from->has_jump || from == to || line < MIN(from, to) || line > MAX(from, to)) {
        pen_repeat(pen, INK_PLAIN, " ", ARROW_WIDTH);
    } else if (line != from && line != to) {
        pen_write_field(pen, INK_KEY, screen_glyph(GLYPH_UPRIGHT), ARROW_WIDTH);
    } else {
        pen_write(pen, INK_KEY,
                  screen_glyph(line == MIN(from, to) ? GLYPH_TOP_LEFT : GLYPH_BOTTOM_LEFT));
        pen_write_field(pen, INK_KEY, screen_glyph(line == to ? GLYPH_RIGHT : GLYPH_ACROSS),
                        ARROW_WIDTH - 1);
    }
}

static void draw_source(struct pen *pen, const struct annotated_line *line, struct text *scratch)
{
    pen_write(pen, INK_SOURCE, line->text + strspn(line->text, " "));
    text_format(scratch, "%s%s:%" PRIu32, *line->text ? "  " : "",
                line->file ? base_name(line->file) : "?", line->line);
    if (line->inlined)
        text_format(scratch, " in %s", line->inlined);
    pen_write_name(pen, INK_DIM, text_string(scratch), pen->right - pen->x);
}

static void draw_instruction(struct pen *pen, const struct code_view *view,
                             const struct annotated_line *line, struct text *scratch)
{
    text_add_hex(scratch, line->address, view->address_width);
    pen_write(pen, line->is_jump_target ? INK_PLAIN : INK_DIM, text_string(scratch));
    const char *direction = " ";
    if (line->has_jump)
        direction =
            screen_glyph(view->annotation->lines.items + line->jump > line ? GLYPH_DOWN : GLYPH_UP);
    else if (line->callee)
        direction = screen_glyph(GLYPH_RIGHT);
    pen_write(pen, INK_PLAIN, " ");
    pen_write_field(pen, INK_KEY, direction, 2);
    int width = pen->right - pen->x;
    if (line->branch)
        width = MIN(width, screen_text_width(line->text) + 2);
    pen_write_name(pen, line->weight.samples ? ink_of_percent(line->percent) : INK_PLAIN,
                   line->text, width);
    if (line->branch) {
        scratch->size = 0;
        branch_figures_describe(scratch, line->branch);
        pen_write(pen, INK_DIM, text_string(scratch));
    }
}

static void draw_line(struct pen *pen, const struct code_view *view,
                      const struct annotated_line *line)
{
    AUTO_TEXT struct text text = {0};
    if (line->weight.samples && view->shows_samples)
        text_add_unsigned(&text, line->weight.samples, SHARE_WIDTH);
    else if (line->weight.samples)
        text_format(&text, "%*.2f", SHARE_WIDTH, line->percent);
    pen_write_field(pen, ink_of_percent(line->percent), text_string(&text), SHARE_WIDTH + 1);
    pen_write(pen, INK_DIM, screen_glyph(GLYPH_UPRIGHT));
    draw_arrow(pen, view, line);
    text.size = 0;
    if (line->kind == ANNOTATED_SOURCE)
        draw_source(pen, line, &text);
    else
        draw_instruction(pen, view, line, &text);
}

static void draw(void *context)
{
    struct code_view *view = context;
    const struct annotation *annotation = view->annotation;
    screen_clear();
    const struct profile_event *event = view->scope->event;
    AUTO_FREE char *remark =
        memory_format("%s, %" PRIu64 " samples%s%s", annotation->function->object->name,
                      annotation->weight.samples, event ? " of " : "", event ? event->name : "");
    draw_title(annotation->function->name, remark);

    struct pen pen = pen_at(LIST_TOP - 1, 0, false);
    pen_write(&pen, INK_STRONG, view->shows_samples ? " Samples " : " Percent ");
    pen_write_field(&pen, INK_DIM, screen_glyph(GLYPH_UPRIGHT), 1 + ARROW_WIDTH);
    if (annotation->origin.caveat) {
        pen_write_rest(&pen, INK_UNKNOWN, annotation->origin.caveat);
    } else if (annotation->origin.source) {
        pen_write(&pen, INK_DIM, "from ");
        pen_write_rest(&pen, INK_DIM, annotation->origin.source);
    }
    struct cursor *cursor = &view->cursor;
    scope_draw_status(view->scope, cursor);
    cursor_settle(cursor, view->shown.count);
    for (size_t i = 0; i < cursor_height(cursor) && cursor->top + i < view->shown.count; i++) {
        pen = pen_at(LIST_TOP + (int)i, cursor->shift, cursor->top + i == cursor->at);
        draw_line(&pen, view, view->shown.items[cursor->top + i]);
    }
    if (view->notice)
        draw_notice(view->notice);
    else
        draw_hints(keys);
}

static void find_next(struct code_view *view)
{
    for (size_t i = 1; view->search.size && i <= view->shown.count; i++) {
        const struct annotated_line *line =
            view->shown.items[(view->cursor.at + i) % view->shown.count];
        if (strcasestr(line->text, text_string(&view->search))) {
            go_to(view, line);
            return;
        }
    }
    view->notice = view->search.size ? "Not found." : NULL;
}

static void search(struct code_view *view)
{
    view->search.size = 0;
    int key;
    do {
        draw(view);
        key = edit_line("Search: ", &view->search);
    } while (key != PRESS_ENTER && key != PRESS_ESCAPE && key != PRESS_CLOSED);
    find_next(view);
}

static void show_function(struct scope *scope, struct resolver *resolver, struct backdrop backdrop,
                          const struct function *function);

static void follow(struct code_view *view)
{
    const struct annotated_line *line = current_line(view);
    if (line && line->has_jump)
        go_to(view, &view->annotation->lines.items[line->jump]);
    else if (line && line->callee)
        show_function(view->scope, view->resolver, (struct backdrop){draw, view}, line->callee);
    else
        view->notice = "Only a direct jump or call can be followed.";
}

static void obey(struct code_view *view, int key)
{
    const struct annotated_line *line = current_line(view);
    switch (key) {
    case '?':
    case 'h':
        show_help((struct backdrop){draw, view}, keys);
        break;
    case 'H':
        go_to_hot(view, 0);
        break;
    case '\t':
        go_to_hot(view, view->heat_rank + 1);
        break;
    case PRESS_BACK_TAB:
        go_to_hot(view, view->heat_rank + view->hot.count - 1);
        break;
    case PRESS_ENTER:
    case PRESS_RIGHT:
        follow(view);
        break;
    case '/':
        search(view);
        break;
    case 'n':
        find_next(view);
        break;
    case 's':
        view->hides_source = !view->hides_source;
        list_lines(view);
        go_to(view, line);
        break;
    case 't':
        view->shows_samples = !view->shows_samples;
        break;
    default:
        cursor_move(&view->cursor, key, view->shown.count);
    }
}

static void take_annotation(struct code_view *view, struct annotation *annotation)
{
    annotation_free(view->annotation);
    view->annotation = annotation;
    view->hot.count = 0;
    array_each (line, &annotation->lines) {
        if (line->weight.samples)
            array_push(&view->hot, line);
        view->address_width =
            MAX(view->address_width, (67 - __builtin_clzll(line->address | 1)) / 4);
    }
    array_sort(&view->hot, compare_heat);
    list_lines(view);
}

static void show_function(struct scope *scope, struct resolver *resolver, struct backdrop backdrop,
                          const struct function *function)
{
    draw_notice("Disassembling...");
    screen_show();
    struct code_view view = {scope, resolver, function};
    struct error error;
    struct annotation *annotation = annotate_in_scope(&view, &error);
    screen_repair();
    if (!annotation) {
        show_popup(backdrop, "Cannot annotate", error.message);
        return;
    }
    take_annotation(&view, annotation);
    go_to_hot(&view, 0);
    for (uint64_t version = scope->version;;) {
        draw(&view);
        int key = scope_key(scope);
        if (key == 'q' || key == PRESS_LEFT || key == PRESS_ESCAPE || key == PRESS_CLOSED)
            break;
        if (key != PRESS_NOTHING) {
            view.notice = NULL;
            obey(&view, key);
        }
        if (version != scope->version && (annotation = annotate_in_scope(&view, &error))) {
            take_annotation(&view, annotation);
            view.notice = NULL;
        }
        version = scope->version;
    }
    annotation_free(view.annotation);
    array_free(&view.shown);
    array_free(&view.hot);
    text_free(&view.search);
}

void show_code(struct scope *scope, struct backdrop backdrop, const struct site *site)
{
    const struct frame *frame = site->frame;
    if (!frame) {
        show_why(backdrop, NULL);
        return;
    }
    const struct function *function = frame->function;
    uint64_t address = frame->address - frame->is_return;
    if (!function && is_unnamed_code(frame->object, address)) {
        function = hot_unnamed_function(scope->profile, frame->object, address);
        if (!function && site->size)
            function =
                unnamed_function(site->resolver, frame->object,
                                 (struct code_bounds){site->start, site->start + site->size});
    }
    if (function)
        show_function(scope, site->resolver, backdrop, function);
    else
        show_why(backdrop, frame);
}

#endif
