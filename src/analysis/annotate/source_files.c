#include "analysis/annotate/source_files.h"

#include "base/lines.h"

enum { SOURCE_SIZE_LIMIT = 64 << 20 };

struct source_line {
    uint64_t number;
    struct span text;
};

struct source_file {
    char *path;
    struct build_id owner;
    ARRAY(struct source_line) lines; /* but the blank ones */
};

static bool is_same_file(const void *value, const void *wanted)
{
    const struct source_file *a = value;
    const struct source_file *b = wanted;
    return !strcmp(a->path, b->path) && !memcmp(&a->owner, &b->owner, sizeof a->owner);
}

static void read_lines(struct source_file *file, struct locator *locator)
{
    struct wanted_file wanted = {ROLE_SOURCE, file->path, file->owner};
    const struct search *search = locate(locator, &wanted);
    if (search->failure)
        return;
    struct span bytes = search->found.file->bytes;
    if (bytes.size > SOURCE_SIZE_LIMIT || lines_problem(bytes))
        return;
    struct lines lines = lines_of(bytes);
    for (struct span text; lines_next(&lines, &text);)
        array_push(&file->lines, (struct source_line){lines.number, text});
}

bool source_files_line(struct source_files *files, const char *path, const struct build_id *owner,
                       uint32_t number, struct span *line)
{
    struct source_file wanted = {(char *)path, *owner};
    uint64_t hash = hash_string(path);
    struct source_file *file = table_find(&files->files, hash, is_same_file, &wanted);
    if (!file) {
        file = NEW(struct source_file);
        *file = (struct source_file){memory_string(path), *owner};
        table_add(&files->files, hash, file);
        read_lines(file, files->locator);
    }
    size_t count = count_up_to(file->lines.items, file->lines.count, number, number);
    if (!count || file->lines.items[count - 1].number != number)
        return false;
    *line = file->lines.items[count - 1].text;
    return true;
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
