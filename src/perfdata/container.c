#include "perfdata/container.h"

#include "base/file.h"
#include "base/lines.h"
#include "perfdata/features.h"
#include "perfdata/file_header.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* How far to look for records that describe the recording, which perf writes first. */
enum { LOOK_AHEAD_LIMIT = 64 << 20 };
/* What such records say is kept, and compression could make any amount of them. */
enum { ABSORBED_LIMIT = 256 << 20 };

static struct source *add_source(struct container *container, const char *path,
                                 const struct recording_options *options, struct error *error)
{
    size_t index = container->sources.count;
    struct source *source = ARENA_NEW(&container->arena, struct source);
    array_push(&container->sources, source);
    bool opened = options->descriptor_count ? source_share(source, options->descriptors[index],
                                                           path, !options->never_map, error)
                                            : source_open(source, path, !options->never_map, error);
    return opened ? source : NULL;
}

static bool is_folder(const char *path)
{
    struct stat status;
    return !same_string(path, "-") && !stat(path, &status) && S_ISDIR(status.st_mode);
}

/* The file with the headers. */
static const char *main_path(struct container *container, const char *path, struct error *error)
{
    if (!is_folder(path))
        return path;
    container->info.folder = arena_string(&container->arena, path);
    const char *inner = arena_format(&container->arena, "%s/data", path);
    struct stat status;
    if (!stat(inner, &status) && S_ISREG(status.st_mode))
        return inner;
    inner = arena_format(&container->arena, "%s%sperf.data", path, ends_with(path, "/") ? "" : "/");
    error_set(error, ERROR_FAILURE,
              "%s is a folder, and not one that perf record wrote, which has a file named data; "
              "give -i %s",
              path, access(inner, F_OK) ? "the perf.data file itself" : inner);
    return NULL;
}

static bool parse_thread_number(const char *name, uint64_t *number)
{
    if (!starts_with(name, "data."))
        return false;
    const char *digits = name + strlen("data.");
    return (digits[0] != '0' || !digits[1]) && parse_decimal(span_of_string(digits), number);
}

static int is_thread_file(const struct dirent *entry)
{
    uint64_t number;
    return parse_thread_number(entry->d_name, &number);
}

/* `next` is the number that should come now. */
static bool add_thread_file(struct container *container, const char *prefix, const char *name,
                            uint64_t *next, const struct recording_options *options,
                            struct error *error)
{
    uint64_t number = 0;
    parse_thread_number(name, &number);
    AUTO_FREE char *path = memory_format("%s.%" PRIu64, prefix, number);
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return true;
    if (number != *next) {
        container->lacks_thread_file = true;
        notes_add(options->notes,
                  "%s.%" PRIu64 " is missing%s, and with it the records of some CPUs; the other "
                  "files were read; copy the whole folder again",
                  prefix, *next, number - *next > 1 ? " (the first of several)" : "");
    }
    *next = number + 1;
    struct source *source = add_source(container, path, options, error);
    if (!source && errno == EMFILE)
        return failure(error,
                       "cannot open %s: the recording has more files than the hard limit on open "
                       "files; raise that, as root, with ulimit -Hn 65536",
                       path);
    if (source)
        array_push(&container->sections, (struct section){source, 0, source->size});
    return source;
}

/* perf record --threads writes data.0, data.1 and so on beside the headers. */
static bool add_thread_files(struct container *container, const char *prefix,
                             const struct recording_options *options, struct error *error)
{
    if (!container->info.folder &&
        !(container->has_feature[FEATURE_DIR_FORMAT] && same_string(base_name(prefix), "data")))
        return true;
    AUTO_FREE char *folder = memory_format("%.*s.", (int)(base_name(prefix) - prefix), prefix);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_thread_file, versionsort);
    bool added = count >= 0 || failure(error, "cannot list %s: %s", folder, strerror(errno));
    /* All stay open, and a large machine writes more than the usual soft limit of 1,024. */
    file_allow_more((size_t)MAX(count, 0));
    uint64_t next = 0;
    for (int i = 0; i < count; i++) {
        added =
            added && add_thread_file(container, prefix, entries[i]->d_name, &next, options, error);
        free(entries[i]);
    }
    free((void *)entries);
    return added;
}

static bool add_shared_files(struct container *container, const char *name,
                             const struct recording_options *options, struct error *error)
{
    file_allow_more(options->descriptor_count - 1);
    while (container->sources.count < options->descriptor_count) {
        struct source *source = add_source(container, name, options, error);
        if (!source)
            return false;
        array_push(&container->sections, (struct section){source, 0, source->size});
    }
    return true;
}

bool container_is_new(struct container *container, const struct record *record, uint64_t *count)
{
    bool is_data = record->type < RECORD_ATTR || record->type == RECORD_AUXTRACE ||
                   record_is_compressed(record);
    if (is_data || ++*count <= container->absorbed_count)
        return false;
    container->absorbed_count = *count;
    container->absorbed_size += record->bytes.size;
    return container->absorbed_size <= ABSORBED_LIMIT;
}

static bool ends_headers(const struct record *record)
{
    return record->type == RECORD_SAMPLE || record->type == RECORD_AUXTRACE;
}

/* Absorbs the records that describe the recording: those in front, or all of them. */
static bool look_ahead(struct container *container, bool to_the_end, struct error *error)
{
    struct stream stream = container_stream(container, 0);
    struct record record;
    enum read_result result;
    uint64_t own_count = 0;
    uint64_t size = 0;
    while ((result = stream_next(&stream, &record, error)) == READ_RECORD) {
        size += record.bytes.size;
        if (!to_the_end && (ends_headers(&record) || size > LOOK_AHEAD_LIMIT))
            break;
        if (container_is_new(container, &record, &own_count)) {
            events_absorb(&container->events, &record);
            features_absorb(container, &record);
        }
        /* In a pipe, perf inject writes its first build-id after this record. */
        if (!to_the_end && record.type == RECORD_FINISHED_INIT && !container->info.is_pipe)
            break;
    }
    stream_free(&stream);
    return result != READ_FAILED;
}

static bool read_leading_records(struct container *container, bool rewindable, struct error *error)
{
    struct source *source = container->sources.items[0];
    if (!look_ahead(container, false, error))
        return false;
    /* perf inject -b puts each build-id before the first sample in that file, after its mapping. */
    bool has_late_build_ids = container->info.build_ids.count > 0;
    bool is_backward = container->events.flags & ATTR_WRITE_BACKWARD;
    if ((rewindable || has_late_build_ids || is_backward || container->info.trace_type) &&
        !source_spool(source, error))
        return false;
    source->keeping = false;
    return !has_late_build_ids || look_ahead(container, true, error);
}

bool container_open(struct container *container, const char *path,
                    const struct recording_options *options, struct error *error)
{
    struct recording_info *info = &container->info;
    info->path = arena_string(&container->arena, path);
    if (!options->descriptor_count)
        path = main_path(container, path, error);
    struct source *source = path ? add_source(container, path, options, error) : NULL;
    if (!source)
        return false;
    info->owner = source->status.st_uid;
    info->written = source->status.st_mtim;
    if (!source->seekable)
        clock_gettime(CLOCK_REALTIME, &info->written);
    if (!file_header_read(container, error) ||
        !read_leading_records(container, options->rewindable, error) ||
        !(options->descriptor_count ? add_shared_files : add_thread_files)(container, path, options,
                                                                           error))
        return false;
    if (!container->events.list.count)
        return failure(error,
                       "%s describes no event before it ends or its samples start, so it is cut "
                       "short or damaged; record it again",
                       source->name);
    features_apply(container);
    events_settle_layouts(&container->events);
    return true;
}

void container_free(struct container *container)
{
    buffer_free(&container->feature_bytes);
    array_each (source, &container->sources)
        source_close(*source);
    array_free(&container->sources);
    array_free(&container->sections);
    array_free(&container->info.build_ids);
    table_free(&container->build_ids);
    tracing_data_free(&container->tracing_data);
    table_free(&container->tracepoint_names);
    events_free(&container->events);
    window_pool_free(&container->pool);
    arena_free(&container->arena);
}
