#include "analysis/annotate/event_columns.h"

static const char *const type_names[2][2] = {{"local period", "local hits"},
                                             {"global period", "global hits"}};

bool percent_type_parse(const char *text, struct percent_type *type)
{
    const char *dash = strchr(text, '-');
    *type = (struct percent_type){starts_with(text, "global-"), same_string(dash, "-hits")};
    return (type->is_global || starts_with(text, "local-")) &&
           (type->of_hits || same_string(dash, "-period"));
}

void annotation_add_column(struct annotation *annotation, const struct profile_event *event,
                           const struct hot_function *hot, struct percent_type type)
{
    struct line_share *shares = annotation_shares(annotation, hot);
    struct weight whole = {0};
    if (hot)
        whole = type.is_global ? event->total : hot->weight;
    for (size_t i = 0; i < annotation->lines.count; i++) {
        struct annotated_line *line = &annotation->lines.items[i];
        shares[i].percent = type.of_hits || !whole.period
                                ? percent_of(shares[i].weight.samples, whole.samples)
                                : percent_of(shares[i].weight.period, whole.period);
        if (!annotation->columns.count || shares[i].percent > line->percent)
            line->percent = shares[i].percent;
    }
    array_push(&annotation->columns, (struct annotation_column){event->name, shares});
    annotation->percent_type = type_names[type.is_global][type.of_hits];
}
