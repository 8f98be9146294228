#include "analysis/annotate/source_files.h"

#include "base/lines.h"
#include "locate/host.h"
#include "resolve/binary.h"

/* libiberty has this function, but installs no header for it. */
void *md5_buffer(const char *bytes, size_t size, void *sum);

enum { SOURCE_SIZE_LIMIT = 64 << 20, MD5_SIZE = 16 };

struct source_line {
    uint64_t number;
    struct span text;
};

struct source_file {
    char *path;
    const struct object *object;
    const uint8_t *md5;
    int64_t built; /* a wall time */
    const struct search *search;
    bool is_divided;
    ARRAY(struct source_line) lines; /* but the blank ones */
};

static bool is_same_file(const void *value, const void *wanted)
{
    const struct source_file *a = value;
    const struct source_file *b = wanted;
    return !strcmp(a->path, b->path) && a->object->search == b->object->search &&
           !object_compare(a->object, b->object) &&
           (a->md5 && b->md5 ? !memcmp(a->md5, b->md5, MD5_SIZE) : a->md5 == b->md5);
}

static void take_earlier(int64_t *time, const struct stat *status)
{
    if (status->st_mtim.tv_sec)
        *time = MIN(*time, nanoseconds_of(status->st_mtim));
}

/* Stripping, installing and copying only make a file newer, so the oldest one is nearest. */
static int64_t build_time(struct resolver *resolver, struct object *object)
{
    int64_t time = INT64_MAX;
    uint64_t bias;
    struct binary *binary = object_binary(object, &bias);
    const struct search *debug = binary ? binary_debug_search(binary) : NULL;
    const struct file *file = binary           ? elf_image_facts(binary_image(binary))->file
                              : object->search ? object->search->found.file
                                               : NULL;
    if (debug && debug->found.file)
        take_earlier(&time, &debug->found.file->status);
    if (file)
        take_earlier(&time, &file->status);
    /* Where perf cannot link a file into its cache, it makes a copy at the end of the recording. */
    struct stat original;
    if (file && file->storage == FILE_MAPPED && !stat(object->recorded_path, &original) &&
        original.st_size == file->status.st_size)
        take_earlier(&time, &original);
    return time < INT64_MAX ? time : nanoseconds_of(resolver_context(resolver)->info->written);
}

static bool has_md5(const void *bytes, size_t size, const uint8_t *wanted)
{
    _Alignas(uint32_t) uint8_t sum[MD5_SIZE];
    uint8_t reversed[MD5_SIZE];
    md5_buffer(size ? bytes : "", size, sum);
    /* GNU as writes the sum as one number, in the target's byte order. */
    for (size_t i = 0; i < MD5_SIZE; i++)
        reversed[i] = sum[MD5_SIZE - 1 - i];
    return !memcmp(sum, wanted, MD5_SIZE) || !memcmp(reversed, wanted, MD5_SIZE);
}

/* A checkout on Windows may add carriage returns and a byte-order mark, which move no line. */
static bool matches_md5(struct span bytes, const uint8_t *wanted)
{
    if (has_md5(bytes.data, bytes.size, wanted))
        return true;
    AUTO_TEXT struct text plain = {0};
    bool has_mark = bytes.size >= 3 && !memcmp(bytes.data, "\xef\xbb\xbf", 3);
    for (size_t i = has_mark ? 3 : 0; i < bytes.size; i++)
        if (bytes.data[i] != '\r')
            text_add_char(&plain, (char)bytes.data[i]);
    return has_md5(plain.data, plain.size, wanted);
}

static const char *objection(const struct source_file *file)
{
    return file->md5 ? "is not the file that was compiled: its checksum differs"
                     : "is newer than the build; if it is the same, give its folder with "
                       "--source-dir";
}

/* The times of copies say nothing: the user's, and a server's, which goes by the build-id. */
static enum reason judge_source(void *context, struct candidate *candidate, struct error *why)
{
    const struct source_file *file = context;
    if (candidate->file->bytes.size > SOURCE_SIZE_LIMIT) {
        error_set(why, ERROR_FAILURE, "it is too large");
        return REASON_FILE_DAMAGED;
    }
    if (file->md5 ? matches_md5(candidate->file->bytes, file->md5)
                  : candidate->origin == ORIGIN_FLAG || candidate->origin == ORIGIN_DEBUGINFOD ||
                        nanoseconds_of(candidate->file->status.st_mtim) <= file->built)
        return REASON_NONE;
    error_set(why, ERROR_FAILURE, "it %s", objection(file));
    return REASON_FILE_CHANGED;
}

static struct source_file *file_of(struct source_files *files, struct object *object,
                                   const struct source_position *at)
{
    struct source_file key = {(char *)at->file, object, at->md5};
    uint64_t hash = hash_string(at->file);
    struct source_file *file = table_find(&files->files, hash, is_same_file, &key);
    if (file)
        return file;
    file = NEW(struct source_file);
    *file = (struct source_file){memory_string(at->file), object, at->md5};
    table_add(&files->files, hash, file);
    file->built = build_time(files->resolver, object);
    struct wanted_file wanted = {ROLE_SOURCE, file->path, object->build_id, .judge = judge_source,
                                 .context = file};
    file->search = locate(resolver_context(files->resolver)->locator, &wanted);
    return file;
}

void source_files_find(struct source_files *files, struct object *object,
                       const struct source_position *at)
{
    file_of(files, object, at);
}

static void divide(struct source_file *file)
{
    file->is_divided = true;
    if (file->search->failure || lines_problem(file->search->found.file->bytes))
        return;
    struct lines lines = lines_of(file->search->found.file->bytes);
    for (struct span text; lines_next(&lines, &text);)
        array_push(&file->lines, (struct source_line){lines.number, text});
}

const char *source_files_line(struct source_files *files, struct object *object,
                              const struct source_position *at, struct span *line)
{
    struct source_file *file = file_of(files, object, at);
    if (!file->is_divided)
        divide(file);
    size_t count = count_up_to(file->lines.items, file->lines.count, number, at->line);
    if (count && file->lines.items[count - 1].number == at->line)
        *line = file->lines.items[count - 1].text;
    return file->search->failure == REASON_FILE_CHANGED ? objection(file) : NULL;
}

const char *source_files_indented_line(struct source_files *files, struct object *object,
                                       const struct source_position *at, struct span *line)
{
    const char *problem = source_files_line(files, object, at, line);
    const uint8_t *start =
        line->size ? file_of(files, object, at)->search->found.file->bytes.data : line->data;
    while (line->data != start && (line->data[-1] == ' ' || line->data[-1] == '\t'))
        *line = (struct span){line->data - 1, line->size + 1};
    return problem;
}

void source_files_free(struct source_files *files)
{
    struct source_file *file;
    for (size_t at = 0; (file = table_next(&files->files, &at));) {
        array_free(&file->lines);
        free(file->path);
        free(file);
    }
    table_free(&files->files);
}
