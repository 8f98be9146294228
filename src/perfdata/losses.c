#include "perfdata/losses.h"

#include "perfdata/side_band.h"

#include <inttypes.h>

static uint64_t saturated_sum(uint64_t a, uint64_t b)
{
    return a + MIN(b, UINT64_MAX - a);
}

void totals_add_lost(struct totals *totals, const struct record *record)
{
    uint64_t count;
    if (!lost_parse(record, &count) || record->misc & MISC_LOST_TO_FILTER)
        return;
    uint64_t *total = record->type == RECORD_LOST ? &totals->lost_by_kernel
                      : record->time              ? &totals->lost_by_hardware
                                                  : &totals->lost_by_counter;
    *total = saturated_sum(*total, count);
}

uint64_t totals_lost(const struct totals *totals)
{
    return saturated_sum(MAX(totals->lost_by_kernel, totals->lost_by_counter),
                         totals->lost_by_hardware);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void note_lost_samples(struct notes *notes, const struct container *container,
                       const struct totals *totals)
{
    uint64_t all = saturated_sum(totals_lost(totals), totals->records[RECORD_SAMPLE]);
    uint64_t lost = is_worth_a_warning(totals_lost(totals), all) ? totals_lost(totals) : 0;
    uint64_t throttled = totals->records[RECORD_THROTTLE];
    if (!is_worth_a_warning(throttled, all))
        throttled = 0;
    AUTO_TEXT struct text what = {0};
    if (lost)
        text_format(&what, "lost %" PRIu64 " sample%s (%.2f%%)", lost, plural(lost),
                    100 * (double)lost / (double)all);
    if (throttled)
        text_format(&what, "%sthrottled sampling %" PRIu64 " time%s", lost ? " and " : "",
                    throttled, plural(throttled));
    if (what.size)
        notes_add(notes, "%s: while recording, the kernel %s; record with a lower frequency (-F)%s",
                  container->sources.items[0]->name, text_string(&what),
                  lost ? " or a larger buffer (-m)" : "");
}

static void describe_damage(struct text *what, const struct container *container,
                            const struct stream *stream)
{
    static const char *const causes[] = {
        [DAMAGE_CUT] = "is cut short",
        [DAMAGE_BAD_RECORD] = "has a damaged record",
        [DAMAGE_BAD_ZSTD] = "has damaged compressed data",
        [DAMAGE_ZSTD_BOMB] = "has compressed data that expands beyond the limit",
    };
    const struct source *source = stream ? stream->input.source : container->sources.items[0];
    uint64_t offset = stream ? stream->damage_offset : source->size;
    if (container->unfinished)
        text_format(what, "%s was never finished (the recorder was killed, or still runs)%s",
                    container->sources.items[0]->name, stream ? ", and " : ", and ends");
    if (stream && container->unfinished && source == container->sources.items[0])
        text_add(what, causes[stream->damage]);
    else if (stream)
        text_format(what, "%s %s", source->name, causes[stream->damage]);
    else if (!container->unfinished)
        text_format(what, "%s is cut short%s", source->name,
                    container->data_cut ? "" : " or damaged after its last record, which ends");
    if (!stream && !container->unfinished && !container->data_cut)
        offset = container->sections.items[0].end;
    text_format(what, " at offset %" PRIu64, offset);
}

static void describe_loss(struct text *what, const struct container *container,
                          const struct stream *stream)
{
    const struct recording_info *info = &container->info;
    const struct source *source = stream ? stream->input.source : container->sources.items[0];
    uint64_t offset = stream ? stream->damage_offset : source->size;
    bool in_data_section = source == container->sources.items[0] && info->data_size;
    uint64_t end =
        in_data_section ? saturated_sum(info->data_offset, info->data_size) : source->size;
    bool lost_records = stream || container->data_cut;
    if (lost_records && end > offset)
        text_format(what, "the last %" PRIu64 " byte%s of records", end - offset,
                    plural(end - offset));
    else if (lost_records)
        text_add(what, "the records from there on");
    if (container->features_lost)
        text_format(what, "%s%s", lost_records ? ", and " : "",
                    container->unfinished || container->data_cut
                        ? "the feature sections (build-ids, architecture, event names)"
                        : "some or all of the feature sections");
}

bool note_salvage(struct notes *notes, const struct container *container,
                  const struct stream *damaged, const struct totals *totals)
{
    uint64_t ownerless = totals->ownerless_samples;
    if (ownerless)
        notes_add(notes, "%s: left out %" PRIu64 " sample%s of no event that the recording lists",
                  container->sources.items[0]->name, ownerless, plural(ownerless));
    if (!damaged && !container->features_lost)
        return ownerless > 0 || container->lacks_thread_file;
    AUTO_TEXT struct text what = {0};
    describe_damage(&what, container, damaged);
    uint64_t kept = totals->records[RECORD_SAMPLE] - ownerless;
    text_format(&what, "; kept %" PRIu64 " sample%s, and lost ", kept, plural(kept));
    describe_loss(&what, container, damaged);
    notes_add(notes, "%s", text_string(&what));
    return true;
}
