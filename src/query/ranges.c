#include "query/ranges.h"

#include "base/lines.h"
#include "query/aggregate.h"

/* Splits `text` at the first `separator`; without one, all is the head and the result is false. */
static bool split_at(struct span text, char separator, struct span *head, struct span *tail)
{
    const uint8_t *at = text.size ? memchr(text.data, separator, text.size) : NULL;
    *head = (struct span){text.data, at ? (size_t)(at - text.data) : text.size};
    *tail = at ? (struct span){at + 1, text.size - head->size - 1} : (struct span){0};
    return at;
}

bool ranges_parse_numbers(range_list *ranges, const string_list *items, const char *flag,
                          struct error *error)
{
    array_each (item, items) {
        struct span first;
        struct span last;
        struct range range = {0};
        if (!split_at(span_trimmed(span_of_string(*item)), '-', &first, &last))
            last = first;
        if (!parse_decimal(first, &range.first) || !parse_decimal(last, &range.last) ||
            range.first > range.last)
            return usage_failure(error, "%s %s: expected numbers or ranges, such as 1,4-7", flag,
                                 *item);
        array_push(ranges, range);
    }
    return true;
}

/* "12.5%" as a fraction. */
static bool parse_share(struct span text, double *share)
{
    uint64_t billionths;
    if (!text.size || text.data[--text.size] != '%' || !parse_time(text, &billionths))
        return false;
    *share = (double)billionths / (100.0 * NANOSECONDS_PER_SECOND);
    return *share <= 1;
}

/* "10%/2" is the second tenth of the recording, "10%" the first, and "5%-20%" what it says. */
static bool parse_time_share(struct span text, const struct recording_info *info,
                             struct range *range)
{
    struct span head;
    struct span tail;
    double from = 0;
    double to;
    uint64_t slice = 1;
    if (split_at(text, '-', &head, &tail)) {
        if (!parse_share(head, &from) || !parse_share(tail, &to))
            return false;
    } else {
        if ((split_at(text, '/', &head, &tail) && !parse_decimal(tail, &slice)) || !slice ||
            !parse_share(head, &to))
            return false;
        from = to * (double)(slice - 1);
        to *= (double)slice;
    }
    if (from >= to || to > 1.000001)
        return false;
    double length = (double)MIN(info->last_sample_time - info->first_sample_time, UINT64_MAX / 2);
    range->first = info->first_sample_time + (uint64_t)(length * from + 0.5);
    range->last =
        to > 0.999999 ? UINT64_MAX : info->first_sample_time + (uint64_t)(length * to + 0.5) - 1;
    return true;
}

/* A leading + counts from the first sample. */
static bool parse_moment(struct span text, uint64_t *time, bool *is_offset)
{
    *is_offset = text.size && text.data[0] == '+';
    if (*is_offset)
        text = (struct span){text.data + 1, text.size - 1};
    return text.size ? parse_time(text, time) : !*is_offset;
}

static bool parse_time_range(struct span text, struct range *range)
{
    struct span start;
    struct span stop;
    split_at(text, ',', &start, &stop);
    *range = (struct range){0, UINT64_MAX};
    return parse_moment(start, &range->first, &range->first_is_offset) &&
           parse_moment(stop, &range->last, &range->last_is_offset) &&
           (range->first <= range->last || range->first_is_offset != range->last_is_offset);
}

bool ranges_parse_times(range_list *ranges, const char *option, const struct recording_info *info,
                        struct error *error)
{
    bool in_shares = strchr(option, '%');
    if (in_shares && !(info && info->last_sample_time))
        return failure(
            error,
            "--time %s: %s does not say when its samples begin and end; give seconds instead",
            option, info ? info->path : "a table");
    struct span rest = span_trimmed(span_of_string(option));
    while (rest.size) {
        struct span item;
        struct range range = {0};
        split_at(rest, in_shares ? ',' : ' ', &item, &rest);
        rest = span_trimmed(rest);
        if (!(in_shares ? parse_time_share(span_trimmed(item), info, &range)
                        : parse_time_range(item, &range)))
            return usage_failure(
                error,
                "--time %s: expected START,STOP in seconds, offsets such as +1.5,+1.7, or shares "
                "such as 10%%/2 or 0%%-30%%",
                option);
        array_push(ranges, range);
    }
    return true;
}

void ranges_set_origin(range_list *ranges, uint64_t origin)
{
    array_each (range, ranges) {
        if (range->first_is_offset)
            range->first = saturating_sum(range->first, origin);
        if (range->last_is_offset)
            range->last = saturating_sum(range->last, origin);
        range->first_is_offset = range->last_is_offset = false;
    }
}
