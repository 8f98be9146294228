#include "output/flame/svg.h"

#include <inttypes.h>
#include <math.h>

enum { MARGIN = 12, ROW = 18, LEGEND = 56, HEADING = 76, LABEL_INSET = 4 };

/* Of the monospaced font, in pixels. */
static const double character_width = 6.7;
static const double narrowest_box = 0.3;

struct box {
    const struct flame_node *node;
    struct weight total;
    uint32_t depth;
    double x;
    double next_x; /* where its next child goes */
};

struct picture {
    struct text *out;
    const struct flame *flame;
    const struct profile_event *event;
    change_list changes;
    double largest_change;
    uint32_t width;
    uint32_t height;
    double scale;    /* pixels for each unit of period */
    struct box *all; /* by node */
    ARRAY(struct box *) shown;
};

static void add_escaped(struct text *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (strchr("<>&\"'", text[i])) {
            text_format(out, "&#%d;", text[i]);
        } else if (starts_with(text + i, "\uFFFE") || starts_with(text + i, "\uFFFF")) {
            /* Valid UTF-8, but not allowed in XML. */
            text_add(out, "\uFFFD");
            i += strlen("\uFFFD") - 1;
        } else {
            text_add_char(out, text[i]);
        }
    }
}

static void add_text(struct text *out, const char *text)
{
    add_escaped(out, text, strlen(text));
}

/* How many bytes the first characters take; those beyond Latin may be twice as wide. */
static size_t size_of_columns(const char *text, size_t columns)
{
    size_t size = 0;
    for (; text[size]; size++) {
        uint8_t byte = (uint8_t)text[size];
        size_t needed = (byte & 0xc0) == 0x80 ? 0 : byte >= 0xe3 ? 2 : 1;
        if (needed > columns)
            break;
        columns -= needed;
    }
    return size;
}

static double width_of(const struct picture *picture, const struct box *box)
{
    return (double)box->total.period * picture->scale;
}

/* Parents first; among siblings the widest, then by name. */
static int compare_boxes(const void *a, const void *b)
{
    const struct box *left = *(const struct box *const *)a;
    const struct box *right = *(const struct box *const *)b;
    if (left->node->parent != right->node->parent)
        return ORDER(left->node->parent, right->node->parent);
    if (left->total.period != right->total.period)
        return ORDER(right->total.period, left->total.period);
    int order = strcmp(left->node->symbol->name, right->node->symbol->name);
    return order ? order : ORDER(left->node->index, right->node->index);
}

static void lay_out(struct picture *picture)
{
    const struct flame *flame = picture->flame;
    struct box *all = picture->all;
    for (size_t i = 0; i < flame->profile->entries.count; i++) {
        const struct profile_entry *entry = flame->profile->entries.items[i];
        if (entry->event == picture->event)
            weight_add(&all[flame->entry_nodes[i]].total, entry->weight);
    }
    for (size_t i = flame->nodes.count - 1; i > 0; i--) {
        all[i].node = flame->nodes.items[i];
        weight_add(&all[all[i].node->parent].total, all[i].total);
    }
    picture->scale = (picture->width - 2 * MARGIN) / (double)MAX(all[0].total.period, 1U);
    for (size_t i = 1; i < flame->nodes.count; i++) {
        if (width_of(picture, &all[i]) >= narrowest_box)
            array_push(&picture->shown, &all[i]);
    }
    array_sort(&picture->shown, compare_boxes);
    all[0].next_x = MARGIN;
    uint32_t deepest = 0;
    array_each (shown, &picture->shown) {
        struct box *box = *shown;
        struct box *parent = &all[box->node->parent];
        box->depth = parent->depth + 1;
        box->x = box->next_x = parent->next_x;
        parent->next_x += width_of(picture, box);
        deepest = MAX(deepest, box->depth);
    }
    picture->height = HEADING + deepest * ROW + MARGIN;
}

static double change_of(const struct picture *picture, const struct flame_symbol *symbol)
{
    const struct change *change =
        symbol->function ? &picture->changes.items[symbol->function->index] : NULL;
    return change ? change_of_self(change) : 0;
}

/* `change` runs from -1 to 1. */
static struct flame_colour colour_of_change(double change)
{
    double strength = sqrt(fabs(change));
    return (struct flame_colour){change > 0 ? 4 : 214, (int)(6 + 80 * strength),
                                 (int)(90 - 24 * strength)};
}

/* As RGB, which every viewer knows. */
static void add_fill(struct text *out, struct flame_colour colour)
{
    double lightness = colour.lightness / 100.0;
    double reach = colour.saturation / 100.0 * MIN(lightness, 1 - lightness);
    text_add(out, " fill=\"#");
    for (int channel = 0; channel < 3; channel++) {
        double sector = fmod(12 - 4 * channel + colour.hue / 30.0, 12);
        double level = lightness - reach * fmax(-1, fmin(1, fmin(sector - 3, 9 - sector)));
        text_format(out, "%02lx", lround(255 * level));
    }
    text_add_char(out, '"');
}

static void add_tooltip(const struct picture *picture, const struct box *box)
{
    struct text *out = picture->out;
    const struct flame_symbol *symbol = box->node->symbol;
    text_add(out, "<title>");
    add_text(out, symbol->name);
    text_format(out, " (%" PRIu64 " samples, %.2f%%", box->total.samples,
                percent_of(box->total.period, picture->all[0].total.period));
    if (picture->changes.count && symbol->function && symbol->kind != FLAME_INLINE)
        text_format(out, ", own share %+.2f", change_of(picture, symbol));
    text_add_char(out, ')');
    if (symbol->problem) {
        text_format(out, "\n%s: ", reason_word(symbol->problem));
        add_text(out, reason_meaning(symbol->problem));
        text_add_char(out, '\n');
        add_text(out, symbol->remedy);
    }
    text_add(out, "</title>");
}

static void add_box(const struct picture *picture, const struct box *box)
{
    struct text *out = picture->out;
    const struct flame_symbol *symbol = box->node->symbol;
    double width = width_of(picture, box);
    uint32_t y = HEADING + (box->depth - 1) * ROW;
    text_format(out, "<g class=\"%s\">", flame_kind_styles[symbol->kind].key);
    add_tooltip(picture, box);
    text_format(out, "<rect x=\"%.1f\" y=\"%" PRIu32 "\" width=\"%.1f\" height=\"%d\" rx=\"2\"",
                box->x, y, width > 3 ? width - 1 : width, ROW - 1);
    add_fill(out, picture->changes.count
                      ? colour_of_change(change_of(picture, symbol) / picture->largest_change)
                      : flame_symbol_colour(symbol));
    text_add(out, "/>");
    double columns = (width - 2 * LABEL_INSET) / character_width;
    if (columns >= 3) {
        bool fits = !symbol->name[size_of_columns(symbol->name, (size_t)columns)];
        text_format(out, "<text x=\"%.1f\" y=\"%" PRIu32 "\">", box->x + LABEL_INSET, y + ROW - 6);
        add_escaped(out, symbol->name, size_of_columns(symbol->name, (size_t)columns - !fits));
        text_add(out, fits ? "</text>" : "\u2026</text>");
    }
    text_add(out, "</g>\n");
}

static void add_key(const struct picture *picture, double *x, const char *label,
                    struct flame_colour colour)
{
    uint32_t y = LEGEND;
    text_format(picture->out,
                "<rect x=\"%.0f\" y=\"%" PRIu32 "\" width=\"10\" height=\"10\" rx=\"2\"", *x, y);
    add_fill(picture->out, colour);
    text_format(picture->out, "/><text x=\"%.0f\" y=\"%" PRIu32 "\">%s</text>\n", *x + 15, y + 9,
                label);
    *x += 32 + character_width * (double)strlen(label);
}

static void add_legend(const struct picture *picture)
{
    double x = MARGIN;
    if (picture->changes.count) {
        add_key(picture, &x, "Self grew", colour_of_change(1));
        add_key(picture, &x, "Unchanged or inlined", colour_of_change(0));
        add_key(picture, &x, "Self shrank", colour_of_change(-1));
        return;
    }
    for (size_t kind = 0; kind < FLAME_COMMAND; kind++)
        add_key(picture, &x, flame_kind_styles[kind].label, flame_kind_styles[kind].colour);
}

static void add_heading(const struct picture *picture)
{
    struct text *out = picture->out;
    text_format(out,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%" PRIu32 "\" height=\"%" PRIu32
                "\" viewBox=\"0 0 %" PRIu32 " %" PRIu32 "\" font-size=\"11\" fill=\"#1c1f26\" "
                "font-family=\"ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace\">\n"
                "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
                "<text x=\"%d\" y=\"28\" font-size=\"16\" font-weight=\"bold\">",
                picture->width, picture->height, picture->width, picture->height, MARGIN);
    add_text(out, picture->flame->title);
    text_format(out, "</text>\n<text x=\"%d\" y=\"46\" fill=\"#667080\">%" PRIu64 " samples of ",
                MARGIN, picture->event->total.samples);
    add_text(out, picture->event->name);
    text_add(out, "</text>\n");
}

void render_flame_svg(struct text *out, const struct flame *flame,
                      const struct profile_event *event, uint32_t width)
{
    AUTO_FREE struct box *all = memory_new(flame->nodes.count, sizeof *all);
    struct picture picture = {
        out, flame, event, flame_compare(flame, event), FLAME_FULL_CHANGE, width, .all = all};
    array_each (change, &picture.changes)
        picture.largest_change = fmax(picture.largest_change, fabs(change_of_self(change)));
    lay_out(&picture);
    add_heading(&picture);
    array_each (box, &picture.shown)
        add_box(&picture, *box);
    add_legend(&picture);
    text_add(out, "</svg>\n");
    array_free(&picture.shown);
    array_free(&picture.changes);
}
