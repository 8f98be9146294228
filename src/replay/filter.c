#include "replay/filter.h"

#include "base/lines.h"
#include "base/text.h"

/* Splits `text` at the first `separator`; without one, all is the head and the result is false. */
static bool split_at(struct span text, char separator, struct span *head, struct span *tail)
{
    const uint8_t *at = text.size ? memchr(text.data, separator, text.size) : NULL;
    *head = (struct span){text.data, at ? (size_t)(at - text.data) : text.size};
    *tail = at ? (struct span){at + 1, text.size - head->size - 1} : (struct span){0};
    return at;
}

static bool parse_numbers(range_list *ranges, const string_list *items, const char *flag,
                          struct error *error)
{
    array_each (item, items) {
        struct span first;
        struct span last;
        struct range range;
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

static bool parse_time_range(struct span text, struct range *range)
{
    struct span start;
    struct span stop;
    split_at(text, ',', &start, &stop);
    *range = (struct range){0, UINT64_MAX};
    return (!start.size || parse_time(start, &range->first)) &&
           (!stop.size || parse_time(stop, &range->last)) && range->first <= range->last;
}

static bool parse_times(range_list *ranges, const char *option, const struct recording_info *info,
                        struct error *error)
{
    bool in_shares = strchr(option, '%');
    if (in_shares && !info->last_sample_time)
        return failure(
            error,
            "--time %s: %s does not say when its samples begin and end; give seconds instead",
            option, info->path);
    struct span rest = span_trimmed(span_of_string(option));
    while (rest.size) {
        struct span item;
        struct range range;
        split_at(rest, in_shares ? ',' : ' ', &item, &rest);
        rest = span_trimmed(rest);
        if (!(in_shares ? parse_time_share(span_trimmed(item), info, &range)
                        : parse_time_range(item, &range)))
            return usage_failure(
                error,
                "--time %s: expected START,STOP in seconds, or shares such as 10%%/2 or 0%%-30%%",
                option);
        array_push(ranges, range);
    }
    return true;
}

/* "cycles" also stands for "cycles:u" and "cycles/period=1000/". */
static bool is_event_named(const struct event *event, const char *name)
{
    return starts_with(event->name, name) && strchr(":/", event->name[strlen(name)]);
}

static bool check_event(const char *name, const struct recording *const *recordings, size_t count,
                        struct error *error)
{
    AUTO_TEXT struct text known = {0};
    for (const struct recording *const *each = recordings; each < recordings + count; each++) {
        if (count == 1)
            text_format(&known, "%s has no such event; it has", recording_info(*each)->path);
        else
            text_format(&known, "%s; %s has", known.size ? "" : "no recording has such an event",
                        recording_info(*each)->path);
        for (size_t i = 0; i < recording_event_count(*each); i++) {
            if (is_event_named(recording_event(*each, i), name))
                return true;
            text_format(&known, "%s %s", i ? "," : "", recording_event(*each, i)->name);
        }
    }
    return failure(error, "--event %s: %s", name, text_string(&known));
}

bool filter_check_events(const struct filter_options *options,
                         const struct recording *const *recordings, size_t count,
                         struct error *error)
{
    array_each (name, &options->events)
        if (!check_event(*name, recordings, count, error))
            return false;
    return true;
}

bool filter_compile(struct filter *filter, const struct filter_options *options,
                    const struct recording *recording, struct error *error)
{
    *filter = (struct filter){
        .options = options,
        .by_record = options->time || options->cpus.count || options->events.count,
        .by_name = options->comms.count || options->pids.count || options->tids.count ||
                   options->dsos.count || options->symbols.count,
    };
    if (!options->events_checked && !filter_check_events(options, &recording, 1, error))
        return false;
    bool has_cpus = false;
    for (size_t i = 0; i < recording_event_count(recording); i++)
        has_cpus |= (recording_event(recording, i)->attr.sample_type & SAMPLE_CPU) != 0;
    if (!parse_numbers(&filter->pids, &options->pids, "--pid", error) ||
        !parse_numbers(&filter->tids, &options->tids, "--tid", error) ||
        !parse_numbers(&filter->cpus, &options->cpus, "--cpu", error))
        return false;
    if (options->cpus.count && !has_cpus)
        return failure(error, "--cpu: the samples of %s have no CPU; record with --sample-cpu",
                       recording_info(recording)->path);
    return !options->time ||
           parse_times(&filter->times, options->time, recording_info(recording), error);
}

void filter_free(struct filter *filter)
{
    array_free(&filter->pids);
    array_free(&filter->tids);
    array_free(&filter->cpus);
    array_free(&filter->times);
}

static bool in_ranges(const range_list *ranges, uint64_t value)
{
    array_each (range, ranges)
        if (range->first <= value && value <= range->last)
            return true;
    return !ranges->count;
}

static bool in_names(const string_list *names, const char *name, const char *other_name)
{
    array_each (listed, names)
        if (same_string(*listed, name) || same_string(*listed, other_name))
            return true;
    return !names->count;
}

bool filter_admits(const struct filter *filter, const struct record *record)
{
    if (record->time && !in_ranges(&filter->times, record->time))
        return false;
    if (record->cpu >= 0 && !in_ranges(&filter->cpus, (uint64_t)record->cpu))
        return false;
    array_each (name, &filter->options->events)
        if (!record->event || is_event_named(record->event, *name))
            return true;
    return !filter->options->events.count;
}

bool filter_selects(const struct filter *filter, const struct task *task, const struct frame *frame)
{
    const struct filter_options *options = filter->options;
    if (!in_ranges(&filter->pids, (uint64_t)task->pid) ||
        !in_ranges(&filter->tids, (uint64_t)task->tid) ||
        !in_names(&options->comms, task->comm, NULL))
        return false;
    if (!frame)
        return true;
    const struct function *function = frame->function;
    return in_names(&options->dsos, frame->object->name, frame->object->path) &&
           in_names(&options->symbols, function ? function->name : "[unknown]",
                    function ? function->raw_name : NULL);
}
