#include "placement/placement.h"

#include "base/lines.h"
#include "placement/search.h"
#include "resolve/anonymous.h"
#include "unwind/stack.h"

#include <inttypes.h>

struct placer {
    struct resolver *resolver;
    struct candidates candidates;
    struct unnamed_code code;
    struct sample sample;
};

struct placer *placer_create(struct resolver *resolver, struct unwind_tables *tables,
                             const string_list *paths, const char *symfs, struct error *error)
{
    struct placer *placer = NEW(struct placer);
    placer->resolver = resolver;
    placer->candidates.context = resolver_context(resolver);
    placer->code = (struct unnamed_code){resolver, tables};
    array_each (path, paths) {
        struct error why;
        if (candidates_add(&placer->candidates, symfs, *path, &why))
            continue;
        AUTO_FREE char *message = memory_format("map adjustment '%s': %s", *path, why.message);
        error_set(error, ERROR_FAILURE, "%s", printable(&placer->candidates.arena, message));
        placer_destroy(placer);
        return NULL;
    }
    return placer;
}

void placer_destroy(struct placer *placer)
{
    unnamed_code_free(&placer->code);
    candidates_free(&placer->candidates);
    free(placer);
}

void placer_add_sample(struct placer *placer, const struct record *record, const struct view *view)
{
    if (sample_parse_over(record, &placer->sample))
        unnamed_code_add(&placer->code, &placer->sample, view);
}

/* FILE@BASE puts the file's data there too, where a loader of code alone has other things. */
static bool has_room_for_all(struct placement placement, const struct unnamed_process *process,
                             const placement_list *placed)
{
    size_t count;
    const struct elf_segment *segments = elf_image_segments(placement.block->file->image, &count);
    if (!count || placement.bias > placement_start(placement))
        return false;
    uint64_t start = placement.bias + segments[0].address;
    uint64_t end = placement.bias + segments[count - 1].address + segments[count - 1].memory_size;
    array_each (other, placed)
        if (placement_start(*other) != placement_start(placement) &&
            placement_start(*other) < end && start < placement_end(*other))
            return false;
    array_each (stack, &process->stacks)
        if (stack->at.address >= start && stack->at.address < end)
            return false;
    return first_address_from(process, start) ==
               first_address_from(process, placement_start(placement)) &&
           first_address_from(process, end) ==
               first_address_from(process, placement_end(placement));
}

static void add_position(struct text *hint, struct placement placement, bool is_whole)
{
    const struct code_block *block = placement.block;
    if (block->section)
        text_format(hint, "%s=0x%" PRIx64, block->section, placement_start(placement));
    else if (is_whole)
        text_format(hint, "0x%" PRIx64, placement.bias);
    else
        text_format(hint, "0x%" PRIx64 ",0x%" PRIx64 ",0x%" PRIx64, placement_start(placement),
                    block->end - block->start, block->file_offset);
}

static void add_time(struct text *hint, const char *key, uint64_t time)
{
    text_format(hint, ",%s=%" PRIu64 ".%09" PRIu64, key, time / NANOSECONDS_PER_SECOND,
                time % NANOSECONDS_PER_SECOND);
}

/* Times are needed only where the pid had unnamed code in another life, before or after an exec. */
static void add_scope(struct text *hint, const struct placer *placer,
                      const struct unnamed_process *process)
{
    bool has_earlier = false;
    uint64_t until = UINT64_MAX;
    array_each (other, &placer->code.processes) {
        if ((*other)->pid != process->pid)
            continue;
        has_earlier |= (*other)->start_time < process->start_time;
        if ((*other)->start_time > process->start_time)
            until = MIN(until, (*other)->start_time);
    }
    text_format(hint, ",pid=%" PRId32, process->pid);
    if (has_earlier)
        add_time(hint, "from", process->start_time);
    if (until != UINT64_MAX)
        add_time(hint, "until", until);
}

static int compare_placements(const void *left, const void *right)
{
    const struct placement *a = left;
    const struct placement *b = right;
    /* Blocks lie in one array, by file and section. */
    return a->block != b->block ? ORDER(a->block, b->block) : ORDER(a->bias, b->bias);
}

static bool give_hints(struct placer *placer, const struct unnamed_process *process,
                       placement_list *placed, struct error *error)
{
    array_sort(placed, compare_placements);
    AUTO_TEXT struct text hint = {0};
    array_each (placement, placed) {
        struct candidate_file *file = placement->block->file;
        file->is_placed = true;
        if (!hint.size)
            text_format(&hint, "%s@", file->path);
        add_position(&hint, *placement,
                     !file->linked && has_room_for_all(*placement, process, placed));
        if (file->linked && placement + 1 < placed->items + placed->count &&
            placement[1].block->file == file) {
            text_add_char(&hint, ',');
            continue;
        }
        add_scope(&hint, placer, process);
        if (!anonymous_code_add_found_hint(resolver_anonymous_code(placer->resolver),
                                           text_string(&hint), error))
            return false;
        hint.size = 0;
    }
    return true;
}

static void warn_of_unplaced(const struct placer *placer, const struct unnamed_process *process,
                             const struct placement_result *result, size_t process_count)
{
    const struct resolver_context *context = resolver_context(placer->resolver);
    AUTO_TEXT struct text message = {0};
    text_format(&message, "--map-adjustment: no file is placed for %s anonymous code of process %d",
                result->placed.count ? "some" : "the", process->pid);
    if (process_count > 1)
        text_format(&message, " (and of %zu more)", process_count - 1);
    const char *more = recording_has_stacks(context->recording)
                           ? "record for longer or at a higher rate (perf record -F)"
                           : "record with callers (perf record -g, or --call-graph dwarf)";
    if (result->gave_up) {
        text_add(&message, ": there are too many placements to test; give fewer files");
    } else if (result->rivals[0].block) {
        for (size_t i = 0; i < COUNT_OF(result->rivals); i++) {
            text_format(&message, "%s%s@", i ? " and " : ": ", result->rivals[i].block->file->path);
            add_position(&message, result->rivals[i], true);
        }
        text_format(&message, " fit the samples alike; %s", more);
    } else {
        text_format(&message,
                    ": none fits the samples by a safe margin; give the build that ran, %s", more);
    }
    notes_add(context->notes, "%s, or give the address, as in FILE@BASE", text_string(&message));
}

/* Once every file has a place, code that is left over is something else, such as a JIT's. */
static bool is_worth_telling(const struct placer *placer, const struct placement_result *result)
{
    if (result->placed.count && !result->gave_up && !result->rivals[0].block) {
        array_each (file, &placer->candidates.files)
            if (((*file)->linked || !(*file)->is_placed) && !(*file)->is_superseded)
                return result->unplaced_count;
        return false;
    }
    return result->unplaced_count;
}

bool placer_finish(struct placer *placer, struct error *error)
{
    unnamed_code_finish(&placer->code);
    const struct unnamed_process *worst = NULL;
    struct placement_result worst_result = {0};
    size_t unplaced = 0;
    bool has_code = false;
    bool given = true;
    array_each (process, &placer->code.processes) {
        has_code |= (*process)->addresses.count || (*process)->stacks.count;
        struct placement_result result =
            placement_search(&placer->candidates, &placer->code, *process);
        given = given && give_hints(placer, *process, &result.placed, error);
        if (is_worth_telling(placer, &result)) {
            unplaced++;
            if (result.unplaced_count > worst_result.unplaced_count) {
                worst = *process;
                worst_result = result;
            }
        }
        array_free(&result.placed);
    }
    if (worst)
        warn_of_unplaced(placer, worst, &worst_result, unplaced);
    if (!has_code)
        notes_add(resolver_context(placer->resolver)->notes,
                  "--map-adjustment: no file is placed, since no sample has anonymous code without "
                  "a name; compare with perfatlas explain --maps");
    return given;
}
