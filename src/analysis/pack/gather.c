#include "analysis/pack/gather.h"

#include "analysis/annotate/source_files.h"
#include "resolve/binary.h"
#include "resolve/data_names.h"
#include "resolve/kernel/kernel.h"

enum {
    LONGEST_INSTRUCTION = 16,
    FUNCTION_SIZE_LIMIT = 16 << 20,
    READ_SIZE = 64 << 10,
    INLINE_DEPTH_LIMIT = 64,
};

/* How an address came up. A later kind needs all that an earlier one does. */
enum need { NEED_NOTHING, NEED_NAME, NEED_FUNCTION, NEED_INSTRUCTION };

struct sighting {
    const struct frame *frame;
    uint64_t time;
    enum need need;
};

typedef ARRAY(struct sighting) sighting_list; /* by frame id */

struct collector {
    struct lookup *lookup;
    struct data_namer *data_namer;
    bool no_debug;
    sighting_list sightings;
};

struct gatherer {
    struct session *session;
    struct gather_options options;
    struct gathered *result;
    sighting_list sightings;
    struct table done_functions;
    struct source_files sources;
    struct table without_code;
    bool has_live_kernel;
    uint8_t *buffer;
};

static void record_sighting(sighting_list *sightings, struct sighting seen)
{
    struct sighting *known = array_at(sightings, seen.frame->id);
    if (seen.need > known->need)
        *known = seen;
}

static void *start_collector(void *context, struct lookup *lookup)
{
    const struct gatherer *gatherer = context;
    struct collector *collector = NEW(struct collector);
    collector->data_namer = data_namer_create(lookup_resolver(lookup));
    collector->no_debug = gatherer->options.no_debug;
    collector->lookup = lookup;
    return collector;
}

static void sight_address(struct collector *collector, const struct named_sample *sample,
                          enum cpu_mode mode, uint64_t address)
{
    const struct frame *frame =
        lookup_frame(collector->lookup, &sample->view, mode, address, false);
    record_sighting(&collector->sightings, (struct sighting){frame, sample->view.time, NEED_NAME});
}

static void collect(void *worker, const struct named_sample *sample)
{
    struct collector *collector = worker;
    uint64_t time = sample->view.time;
    record_sighting(&collector->sightings,
                    (struct sighting){sample->frame, time, NEED_INSTRUCTION});
    for (size_t i = 0; i < sample->depth; i++)
        record_sighting(&collector->sightings,
                        (struct sighting){sample->stack[i].frame, time, NEED_FUNCTION});
    if (sample->fields.addr)
        sight_address(collector, sample, sample->fields.addr_mode, sample->fields.addr);
    /* A library's variables may be touched though none of its code is sampled. */
    if (sample->fields.data_source)
        data_name_of(collector->data_namer, &sample->view, sample->fields.mode, sample->fields.addr,
                     !collector->no_debug);
    for (size_t i = 0; i < sample_branch_count(&sample->fields); i++) {
        struct branch branch = sample_branch(&sample->fields, i);
        sight_address(collector, sample, MODE_UNKNOWN, branch.from);
        sight_address(collector, sample, MODE_UNKNOWN, branch.to);
    }
}

static void finish_collector(void *context, void *worker)
{
    struct gatherer *gatherer = context;
    struct collector *collector = worker;
    array_each (sighting, &collector->sightings)
        if (sighting->frame)
            record_sighting(&gatherer->sightings, *sighting);
    array_free(&collector->sightings);
    data_namer_destroy(collector->data_namer);
    free(collector);
}

/* Returns what would supply the bytes, if there are none. */
static const char *read_code(struct gatherer *gatherer, struct object *object, uint64_t start,
                             uint64_t size, uint64_t time)
{
    size = MIN(size, FUNCTION_SIZE_LIMIT);
    for (uint64_t done = 0; done < size; done += READ_SIZE) {
        struct code_origin origin;
        if (!object_read(object, start + done, time, gatherer->buffer,
                         (size_t)MIN(size - done, READ_SIZE), &origin))
            return done ? NULL : origin.remedy;
        gatherer->has_live_kernel |= origin.from_live_kernel;
    }
    return NULL;
}

static void find_sources(struct gatherer *gatherer, const struct function *function)
{
    struct object *object = function->object;
    struct source_position positions[INLINE_DEPTH_LIMIT];
    for (uint64_t offset = 0; offset < MIN(function->size, FUNCTION_SIZE_LIMIT); offset++) {
        uint64_t address = function->start + offset;
        if (object_positions(object, address, positions, COUNT_OF(positions)) && positions[0].file)
            source_files_find(&gatherer->sources, object, &positions[0]);
    }
}

static void note_missing_code(struct gatherer *gatherer, struct object *object, const char *remedy)
{
    if (remedy && table_first_sight(&gatherer->without_code, (uintptr_t)object))
        array_push(&gatherer->result->missing_code, (struct missing_code){object, remedy});
}

static void gather_function(struct gatherer *gatherer, const struct sighting *sighting)
{
    const struct frame *frame = sighting->frame;
    const struct function *function = frame->function;
    if (!table_first_sight(&gatherer->done_functions, function->id))
        return;
    /* A damaged call chain can point anywhere, and the kernel's data must stay out of a bundle. */
    if (object_name(function->object, function->start).symbol.is_data)
        return;
    const char *remedy =
        read_code(gatherer, function->object, function->start, function->size, sighting->time);
    note_missing_code(gatherer, function->object, remedy);
    if (gatherer->options.sources)
        find_sources(gatherer, function);
}

static void gather_frame(struct gatherer *gatherer, const struct sighting *sighting)
{
    const struct frame *frame = sighting->frame;
    if (!gatherer->options.no_debug)
        frame_source(gatherer->session->resolver, frame);
    if (frame->function && sighting->need >= NEED_FUNCTION)
        gather_function(gatherer, sighting);
    else if (sighting->need == NEED_INSTRUCTION)
        read_code(gatherer, frame->object, frame->address, LONGEST_INSTRUCTION, sighting->time);
}

struct text_reading {
    struct gatherer *gatherer;
    struct object *object;
};

static void read_if_code(void *context, const struct symbol *symbol)
{
    const struct text_reading *reading = context;
    if (!symbol->is_data)
        read_code(reading->gatherer, reading->object, symbol->start, symbol->size, UINT64_MAX);
}

/* Other options of --itrace, or a better decoder, may follow a trace into any of it. */
static void read_kernel_text(struct gatherer *gatherer)
{
    struct session *session = gatherer->session;
    struct view last = space_view_at(session->space, 0, UINT64_MAX);
    AUTO_ARRAY kernel_region_list regions =
        kernels_regions(resolver_kernels(session->resolver), &last);
    AUTO(table_free) struct table done = {0};
    array_each (region, &regions) {
        struct object *object = region->object;
        if (object && object->ops->each_symbol && table_first_sight(&done, (uintptr_t)object))
            object->ops->each_symbol(object, read_if_code,
                                     &(struct text_reading){gatherer, object});
    }
}

/* A trace also passes through objects that no sample lands in. */
static void gather_traced_objects(struct gatherer *gatherer)
{
    AUTO_ARRAY object_list objects = resolver_objects(gatherer->session->resolver);
    array_each (object, &objects) {
        uint64_t bias;
        struct binary *binary = object_binary(*object, &bias);
        if (binary)
            binary_debug_image(binary);
    }
}

static int compare_missing(const void *a, const void *b)
{
    return object_compare(((const struct missing_code *)a)->object,
                          ((const struct missing_code *)b)->object);
}

bool gather(struct session *session, const struct replay_options *replay_options,
            struct gather_options options, struct gathered *gathered, struct error *error)
{
    struct gatherer gatherer = {
        .session = session, .options = options, .result = gathered, .sources = {session->resolver}};
    struct replay_options whole = *replay_options;
    whole.stacks = whole.count_callers = whole.no_inline = whole.brief_views = true;
    whole.max_stack = UINT16_MAX;
    struct sink sink = {
        .context = &gatherer,
        .start_worker = start_collector,
        .sample = collect,
        .finish_worker = finish_collector,
    };
    bool replayed = replay(session, &whole, &sink, &gathered->tally, error);
    space_keep_kernel(session->space);
    AUTO_FREE uint8_t *buffer = memory_new(READ_SIZE, 1);
    gatherer.buffer = buffer;
    array_each (sighting, &gatherer.sightings)
        if (replayed && sighting->frame)
            gather_frame(&gatherer, sighting);
    if (replayed && session->trace)
        gather_traced_objects(&gatherer);
    if (replayed && session->info->trace_type && gatherer.has_live_kernel)
        read_kernel_text(&gatherer);
    array_sort(&gathered->missing_code, compare_missing);
    array_free(&gatherer.sightings);
    table_free(&gatherer.done_functions);
    source_files_free(&gatherer.sources);
    table_free(&gatherer.without_code);
    return replayed;
}

void gathered_free(struct gathered *gathered)
{
    tally_free(&gathered->tally);
    array_free(&gathered->missing_code);
}
