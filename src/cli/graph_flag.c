#include "cli/graph_flag.h"

#include "base/lines.h"

enum aspect { LAYOUT, CALLEE_FIRST, KEY, VALUE };

/* In the order in which perf tries them, since the start of a word will do. */
static const struct graph_word {
    const char *word;
    enum aspect aspect;
    int value;
} words[] = {
    {"none", LAYOUT, GRAPH_NONE},       {"graph", LAYOUT, GRAPH_TREE},
    {"flat", LAYOUT, GRAPH_FLAT},       {"fractal", LAYOUT, GRAPH_FRACTAL},
    {"folded", LAYOUT, GRAPH_FOLDED},   {"caller", CALLEE_FIRST, false},
    {"callee", CALLEE_FIRST, true},     {"function", KEY, GRAPH_BY_FUNCTION},
    {"address", KEY, GRAPH_BY_ADDRESS}, {"srcline", KEY, GRAPH_BY_LINE},
    {"percent", VALUE, GRAPH_PERCENT},  {"period", VALUE, GRAPH_PERIOD},
    {"count", VALUE, GRAPH_COUNT},
};

static bool apply_word(const char *word, struct graph_style *style,
                       struct histogram_options *options)
{
    for (const struct graph_word *known = words; known < words + COUNT_OF(words); known++) {
        if (!starts_with(known->word, word))
            continue;
        if (known->aspect == LAYOUT)
            style->layout = (enum graph_layout)known->value;
        else if (known->aspect == CALLEE_FIRST)
            options->callee_first = known->value;
        else if (known->aspect == KEY)
            options->graph_key = (enum graph_key)known->value;
        else
            style->value = (enum graph_value)known->value;
        return true;
    }
    return false;
}

/* The first number is the threshold, and the second the limit. */
static bool apply_number(const char *word, unsigned position, struct graph_style *style)
{
    if (position == 0)
        return parse_percentage(word, &style->threshold);
    uint64_t limit;
    if (position > 1 || !parse_decimal(span_of_string(word), &limit))
        return false;
    style->limit = (uint32_t)MIN(limit, UINT32_MAX);
    return true;
}

bool graph_flag_parse(const char *value, struct graph_style *style,
                      struct histogram_options *options, struct error *error)
{
    AUTO_FREE char *copy = memory_string(value);
    unsigned numbers = 0;
    char *rest;
    for (char *word = strtok_r(copy, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest))
        if (!apply_word(word, style, options) && !apply_number(word, numbers++, style))
            return usage_failure(error,
                                 "--call-graph: cannot use '%s'; give a layout (graph, fractal, "
                                 "flat, folded, none), a threshold in percent, a limit, an order "
                                 "(caller, callee), a key (function, address, srcline) or a value "
                                 "(percent, period, count)",
                                 word);
    return true;
}
