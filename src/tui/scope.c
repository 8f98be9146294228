#include "tui/scope.h"

#if HAVE_NCURSES

int scope_key(struct scope *scope)
{
    int key = screen_key();
    if (!scope->live)
        return key;
    if (key == 'z')
        live_zero(scope->live);
    if (key == 'z' || key == 'f') {
        scope->is_frozen = key == 'f' && !scope->is_frozen;
        key = PRESS_NOTHING;
    }
    struct live_status status = live_status(scope->live);
    /* A key is meant for what was on the screen. */
    if (key == PRESS_NOTHING && !scope->is_frozen && status.updates != scope->version) {
        scope->version = status.updates;
        scope->update(scope->browser);
    }
    return status.has_failed ? PRESS_CLOSED : key;
}

void scope_draw_status(const struct scope *scope, struct cursor *cursor)
{
    if (!scope->live)
        return;
    cursor->footer = 1;
    struct live_status status = live_status(scope->live);
    struct pen pen = pen_at(screen_height() - 2, -1, false);
    if (scope->is_frozen)
        pen_write(&pen, INK_HOT, "Frozen; f resumes.  ");
    else if (status.has_ended)
        pen_write(&pen, INK_UNKNOWN, "The stream has ended.  ");
    else
        pen_write(&pen, INK_DIM, "Live; f freezes, z zeroes.  ");
    AUTO_TEXT struct text warning = {0};
    live_add_warning(&warning, status);
    pen_write_rest(&pen, INK_HOT, text_string(&warning));
}

#endif
