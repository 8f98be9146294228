/* Protobuf messages that follow each other read as one, so each sample is written as it is made. */
#include "output/export.h"
#include "output/pprof/catalog.h"

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW_BITS = 15 + 16, ZLIB_MEMORY_LEVEL = 8, OUTPUT_STEP = 1 << 16 };
enum { SOFTWARE_CPU_CLOCK, SOFTWARE_TASK_CLOCK };

struct pprof_writer {
    struct text_writer *out;
    const struct profile *profile;
    const struct export_options *options;
    struct catalog catalog;
    ARRAY(const struct profile_event *) events; /* those with samples: one measure each */
    ARRAY(size_t) measure_of_event;
    ARRAY(int64_t) values;
    ARRAY(uint64_t) location_ids;
    struct text packed;
    z_stream zip;
};

static void writer_free(struct pprof_writer *writer)
{
    catalog_free(&writer->catalog);
    array_free(&writer->events);
    array_free(&writer->measure_of_event);
    array_free(&writer->values);
    array_free(&writer->location_ids);
    text_free(&writer->packed);
    deflateEnd(&writer->zip);
}

static bool compress_packed(struct pprof_writer *writer, int flush, struct error *error)
{
    z_stream *zip = &writer->zip;
    struct text *out = &writer->out->text;
    if (writer->packed.size > INT32_MAX)
        return failure(error, "the profile is beyond pprof's 2 GiB; narrow it with filters");
    zip->next_in = (const Bytef *)writer->packed.data;
    zip->avail_in = (uInt)writer->packed.size;
    writer->packed.size = 0;
    do {
        zip->next_out = (Bytef *)text_room(out, OUTPUT_STEP);
        zip->avail_out = OUTPUT_STEP;
        deflate(zip, flush);
        out->size += OUTPUT_STEP - zip->avail_out;
    } while (!zip->avail_out);
    return text_writer_flush(writer->out, error);
}

static void pack(struct pprof_writer *writer, const Pprof__Profile *part)
{
    char *room = text_room(&writer->packed, pprof__profile__get_packed_size(part));
    writer->packed.size += pprof__profile__pack(part, (uint8_t *)room);
}

static Pprof__Label make_label(struct catalog *catalog, const char *key, const char *text,
                               int64_t number)
{
    Pprof__Label label = PPROF__LABEL__INIT;
    label.key = catalog_string(catalog, key);
    label.text = catalog_string(catalog, text);
    label.number = number;
    /* Without a unit, readers drop a number that is zero, as the idle task's is. */
    label.unit = text ? 0 : label.key;
    return label;
}

static void pack_sample(struct pprof_writer *writer, const struct profile_entry *entry)
{
    struct catalog *catalog = &writer->catalog;
    writer->location_ids.count = 0;
    for (const struct stack *stack = entry->stack; stack; stack = stack->caller)
        array_push(&writer->location_ids, catalog_location(catalog, stack->site));
    Pprof__Label comm = make_label(catalog, "comm", entry->thread->task.comm, 0);
    Pprof__Label pid = make_label(catalog, "pid", NULL, entry->thread->task.pid);
    Pprof__Label tid = make_label(catalog, "tid", NULL, entry->thread->task.tid);
    Pprof__Label *labels[] = {&comm, &pid, &tid};
    int64_t *value = &writer->values.items[writer->measure_of_event.items[entry->event->index]];
    *value = (int64_t)MIN(export_weight(writer->options, entry->weight), (uint64_t)INT64_MAX);

    Pprof__Sample sample = PPROF__SAMPLE__INIT, *samples[] = {&sample};
    sample.n_location_ids = writer->location_ids.count;
    sample.location_ids = writer->location_ids.items;
    sample.n_values = writer->values.count;
    sample.values = writer->values.items;
    sample.n_labels = COUNT_OF(labels);
    sample.labels = labels;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_samples = 1;
    part.samples = samples;
    pack(writer, &part);
    *value = 0;
}

static bool counts_time(const struct profile_event *event)
{
    const struct event_attr *attr = &event->attr;
    return attr->type == EVENT_SOFTWARE &&
           (attr->config == SOFTWARE_CPU_CLOCK || attr->config == SOFTWARE_TASK_CLOCK);
}

static Pprof__Measure *make_measure(struct catalog *catalog, const char *name, bool is_time)
{
    Pprof__Measure *measure = ARENA_NEW(&catalog->arena, Pprof__Measure);
    pprof__measure__init(measure);
    measure->name = catalog_string(catalog, name);
    measure->unit = catalog_string(catalog, is_time ? "nanoseconds" : "count");
    return measure;
}

static void describe_measures(struct pprof_writer *writer, Pprof__Profile *part)
{
    struct catalog *catalog = &writer->catalog;
    bool by_samples = writer->options->by_samples;
    part->n_measures = MAX(writer->events.count, 1);
    part->measures = arena_new(&catalog->arena, part->n_measures, sizeof *part->measures);
    if (!writer->events.count) {
        part->measures[0] = make_measure(catalog, "samples", false);
        return;
    }
    for (size_t i = 0; i < writer->events.count; i++) {
        const struct profile_event *event = writer->events.items[i];
        const char *name = by_samples && writer->events.count == 1 ? "samples" : event->name;
        part->measures[i] = make_measure(catalog, name, !by_samples && counts_time(event));
    }
    const struct profile_event *first = writer->events.items[0];
    part->default_measure = part->measures[0]->name;
    part->period_measure =
        make_measure(catalog, counts_time(first) ? "cpu" : first->name, counts_time(first));
    part->period = (int64_t)(first->total.period / first->total.samples);
}

static void describe_time(const struct profile *profile, Pprof__Profile *part)
{
    uint64_t start = 0, duration = 0;
    array_each (recording, &profile->recordings) {
        duration += recording->duration;
        if (recording->wall_start && (!start || recording->wall_start < start))
            start = recording->wall_start;
    }
    part->start_nanoseconds = (int64_t)start;
    part->duration_nanoseconds = (int64_t)duration;
}

/* The one with the most samples, of those that have a program. */
static const struct profile_thread *busiest_thread(const struct profile *profile)
{
    AUTO_FREE uint64_t *samples = memory_new(profile->threads.count, sizeof *samples);
    array_each (entry, &profile->entries)
        samples[(*entry)->thread->index] += (*entry)->weight.samples;
    const struct profile_thread *best = NULL;
    array_each (thread, &profile->threads)
        if ((*thread)->program && (!best || samples[(*thread)->index] > samples[best->index]))
            best = *thread;
    return best;
}

/* Readers take the first mapping for the program's. */
static void list_program_first(struct pprof_writer *writer)
{
    const struct profile_thread *thread = busiest_thread(writer->profile);
    if (!thread)
        return;
    array_each (entry, &writer->profile->entries)
        for (const struct stack *stack = (*entry)->stack; stack; stack = stack->caller)
            if (stack->site->object->recorded_path == thread->program) {
                catalog_location(&writer->catalog, stack->site);
                return;
            }
    catalog_unused_mapping(&writer->catalog, thread->program, thread->program_build_id);
}

static void pack_catalog(struct pprof_writer *writer)
{
    struct catalog *catalog = &writer->catalog;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    describe_measures(writer, &part);
    describe_time(writer->profile, &part);
    part.n_mappings = catalog->mappings.count;
    part.mappings = catalog->mappings.items;
    part.n_locations = catalog->locations.count;
    part.locations = catalog->locations.items;
    part.n_functions = catalog->functions.count;
    part.functions = catalog->functions.items;
    part.n_strings = catalog->strings.count;
    part.strings = catalog->strings.items;
    pack(writer, &part);
}

bool export_pprof(struct text_writer *out, const struct profile *profile,
                  const struct export_options *options, struct error *error)
{
    AUTO(writer_free) struct pprof_writer writer = {out, profile, options};
    writer.catalog.with_inlined = has_detail(profile->options.stack_detail, BY_INLINED_CALLS);
    if (deflateInit2(&writer.zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        memory_exhausted();
    array_each (event, &profile->events) {
        array_push(&writer.measure_of_event, writer.events.count);
        if ((*event)->total.samples) {
            array_push(&writer.events, *event);
            array_push(&writer.values, 0);
        }
    }
    list_program_first(&writer);
    array_each (entry, &profile->entries) {
        pack_sample(&writer, *entry);
        if (writer.packed.size >= OUTPUT_STEP && !compress_packed(&writer, Z_NO_FLUSH, error))
            return false;
    }
    pack_catalog(&writer);
    return compress_packed(&writer, Z_FINISH, error);
}
