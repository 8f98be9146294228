#include "tui/time_strip.h"

#if HAVE_NCURSES

#include "base/lines.h"

enum { LABEL_WIDTH = 11, PAGE_COLUMNS = 10 };

/* Each has the same number of whole slices, so that even activity looks even. */
struct bars {
    uint64_t first_slice;
    uint64_t slices_each;
    ARRAY(double) periods;
    size_t highest;
    double total;
};

static void bars_free(struct bars *bars)
{
    array_free(&bars->periods);
}

static struct bars make_bars(const struct time_strip *strip)
{
    const struct activity *activity = strip->activity;
    uint64_t first = activity->first_time >> activity->shift;
    uint64_t count = (activity->last_time >> activity->shift) - first + 1;
    uint64_t room = (uint64_t)MAX(screen_width() - 2 * LABEL_WIDTH - 1, 1);
    struct bars bars = {first, MAX((count + room - 1) / room, 1)};
    for (uint64_t i = 0; i < count; i++) {
        size_t column = (size_t)(i / bars.slices_each);
        *array_at(&bars.periods, column) += activity_period(activity, strip->event, first + i);
    }
    for (size_t i = 0; i < bars.periods.count; i++) {
        bars.total += bars.periods.items[i];
        if (bars.periods.items[i] > bars.periods.items[bars.highest])
            bars.highest = i;
    }
    return bars;
}

static size_t column_at(const struct time_strip *strip, const struct bars *bars, uint64_t time)
{
    return (size_t)(((time >> strip->activity->shift) - bars->first_slice) / bars->slices_each);
}

static struct range range_of(const struct time_strip *strip, const struct bars *bars, size_t first,
                             size_t last)
{
    const struct activity *activity = strip->activity;
    uint64_t from = (bars->first_slice + first * bars->slices_each) << activity->shift;
    uint64_t to = (bars->first_slice + (last + 1) * bars->slices_each) << activity->shift;
    return (struct range){MAX(from, activity->first_time),
                          last + 1 == bars->periods.count ? activity->last_time : to - 1};
}

/* With enough decimals to tell the ends of `range` apart. */
static void add_offset(struct text *text, uint64_t offset, struct range range)
{
    int decimals = range.last - range.first < NANOSECONDS_PER_SECOND / 100 ? 6 : 3;
    text_format(text, "+%.*f", decimals, (double)offset / NANOSECONDS_PER_SECOND);
}

void add_time_range(struct text *text, struct range range, uint64_t origin)
{
    add_offset(text, range.first - origin, range);
    text_add(text, " to ");
    add_offset(text, range.last - origin, range);
    text_add(text, " s");
}

/* The columns from `first` to before `end` are highlighted. */
static void draw_bars(const struct time_strip *strip, const struct bars *bars, size_t first,
                      size_t end)
{
    struct range span = {strip->activity->first_time, strip->activity->last_time};
    struct pen pen = pen_at(screen_height() - 2, 0, false);
    AUTO_TEXT struct text label = {0};
    add_offset(&label, span.first - strip->origin, span);
    pen_write(&pen, INK_PLAIN, " ");
    pen_write_field(&pen, INK_DIM, text_string(&label), LABEL_WIDTH - 1);
    for (size_t i = 0; i < bars->periods.count; i++) {
        double period = bars->periods.items[i];
        pen.highlighted = i >= first && i < end;
        pen_write(&pen, INK_KEY,
                  screen_bar(period > 0 ? period / bars->periods.items[bars->highest] : 0));
    }
    pen.highlighted = false;
    label.size = 0;
    add_offset(&label, span.last - strip->origin, span);
    text_add(&label, " s");
    pen_write(&pen, INK_PLAIN, " ");
    pen_write_rest(&pen, INK_DIM, text_string(&label));
}

void draw_time_strip(const struct time_strip *strip)
{
    AUTO(bars_free) struct bars bars = make_bars(strip);
    draw_bars(strip, &bars, 0, 0);
}

static size_t moved(size_t at, int key, size_t count)
{
    size_t step = key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN ? PAGE_COLUMNS : 1;
    if (key == PRESS_HOME || key == PRESS_END)
        step = count;
    if (key == PRESS_LEFT || key == PRESS_PAGE_UP || key == PRESS_HOME)
        return at - MIN(at, step);
    if (key == PRESS_RIGHT || key == PRESS_PAGE_DOWN || key == PRESS_END)
        return MIN(at + step, count - 1);
    return at;
}

static void draw_choice(const struct time_strip *strip, const struct bars *bars, size_t first,
                        size_t last, bool is_marked)
{
    double period = 0;
    for (size_t i = first; i <= last && i < bars->periods.count; i++)
        period += bars->periods.items[i];
    AUTO_TEXT struct text line = {0};
    add_time_range(&line, range_of(strip, bars, first, last), strip->origin);
    text_format(&line, ": %.1f%%.  Arrows %s, Enter zooms, Esc cancels",
                bars->total > 0 ? 100 * period / bars->total : 0,
                is_marked ? "extend" : "move, Space marks");
    draw_bars(strip, bars, first, last + 1);
    draw_notice(text_string(&line));
}

bool choose_time(const struct time_strip *strip, struct backdrop backdrop, struct range *chosen)
{
    /* Both ends are times, which a resize leaves in place. */
    uint64_t moving = 0, mark = 0;
    for (;;) {
        AUTO(bars_free) struct bars bars = make_bars(strip);
        size_t at = moving ? column_at(strip, &bars, moving) : bars.highest;
        size_t other = mark ? column_at(strip, &bars, mark) : at;
        backdrop.draw(backdrop.view);
        draw_choice(strip, &bars, MIN(at, other), MAX(at, other), mark);
        *chosen = range_of(strip, &bars, MIN(at, other), MAX(at, other));
        int key = screen_key();
        if (key == PRESS_ENTER || key == PRESS_ESCAPE || key == 'q' || key == PRESS_CLOSED)
            return key == PRESS_ENTER;
        at = moved(at, key, bars.periods.count);
        moving = range_of(strip, &bars, at, at).first;
        if (key == ' ')
            mark = mark ? 0 : moving;
    }
}

#endif
