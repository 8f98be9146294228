#include "base/lines.h"
#include "cli/command.h"
#include "locate/host.h"
#include "perfdata/sample.h"
#include "perfdata/side_band.h"

struct buildid_list_settings {
    bool kernel;
    bool with_hits;
    bool all;
};

enum selection { SELECT_TABLE, SELECT_HITS, SELECT_ALL };

struct listed_file {
    const char *path; /* printable */
    struct build_id_text id;
};

struct listing {
    ARRAY(struct listed_file) files;
    struct table seen; /* backings, or hashes of files */
    struct arena arena;
};

static void list_file(struct listing *listing, struct span path, const struct build_id *id)
{
    /* The kernel's mapping has its reference symbol appended: "[kernel.kallsyms]_text". */
    const uint8_t *bracket =
        path.size && *path.data == '[' ? memchr(path.data, ']', path.size) : NULL;
    if (bracket)
        path.size = (size_t)(bracket + 1 - path.data);
    uint64_t key =
        hash_mix(hash_bytes(path.data, path.size), hash_bytes(id->bytes, BUILD_ID_LIMIT));
    if (!table_first_sight(&listing->seen, key))
        return;
    char *kept = printable_copy(&listing->arena, path.data, path.size);
    array_push(&listing->files, (struct listed_file){kept, build_id_format(id)});
}

static void list_hit(struct listing *listing, const struct view *view, enum cpu_mode mode,
                     uint64_t address)
{
    const struct kernel_space *kernel = view->kernel;
    bool in_kernel = mode == MODE_KERNEL || mode == MODE_GUEST_KERNEL;
    if (in_kernel && regions_find(kernel->symbols, address))
        return;
    const struct mapping *mapping =
        regions_find(in_kernel ? kernel->modules : view->user->regions, address);
    if (!mapping && in_kernel)
        mapping = kernel->core;
    struct backing *backing = mapping ? mapping->backing : NULL;
    if (backing && (backing->kind != BACKING_ANONYMOUS || backing->build_id.size) &&
        table_first_sight(&listing->seen, (uintptr_t)backing))
        list_file(listing, span_of_string(backing->path), &backing->build_id);
}

static void list_hits(struct listing *listing, struct space *space, const struct record *record)
{
    struct sample sample;
    if (!sample_parse(record, &sample))
        return;
    struct view view = space_view(space, record);
    enum cpu_mode mode = sample.mode;
    list_hit(listing, &view, mode, sample.ip);
    for (size_t i = 0; i < sample.callchain.count; i++) {
        uint64_t word = word_at(sample.callchain, i);
        if (word < CHAIN_FIRST_MARKER)
            list_hit(listing, &view, mode, word);
        else
            mode = word == CHAIN_KERNEL || word == CHAIN_GUEST_KERNEL ? MODE_KERNEL : MODE_USER;
    }
}

/* perf's table has the files with hits, so those stand in where there is no table. */
static enum selection selection_of(const struct buildid_list_settings *settings,
                                   const struct recording_info *info)
{
    bool wants_hits = settings->with_hits || !info->build_ids.count;
    /* A trace that has not been decoded may have passed through any file. */
    if (settings->all || (wants_hits && info->trace_type))
        return SELECT_ALL;
    return wants_hits ? SELECT_HITS : SELECT_TABLE;
}

static bool gather(struct listing *listing, struct session *session, enum selection selection,
                   struct error *error)
{
    bool only_hits = selection == SELECT_HITS;
    if (!only_hits)
        array_each (entry, &session->info->build_ids)
            list_file(listing, span_of_string(entry->path), &entry->id);
    if (selection == SELECT_TABLE && !recording_progress(session->recording).salvaged)
        return true;
    if (!session_rewind(session, error))
        return false;
    struct record record;
    struct mmap_record mmap;
    enum read_result result;
    while ((result = session_next(session, &record, error)) == READ_RECORD) {
        if (only_hits && record.type == RECORD_SAMPLE)
            list_hits(listing, session->space, &record);
        else if (only_hits)
            session_apply(session, &record);
        else if (record.type == RECORD_MMAP2 && mmap_parse(&record, &mmap) && mmap.build_id.size)
            list_file(listing, mmap.path, &mmap.build_id);
    }
    return result == READ_END;
}

static int compare_files(const void *left, const void *right)
{
    const struct listed_file *a = left;
    const struct listed_file *b = right;
    int order = strcmp(a->path, b->path);
    return order ? order : strcmp(a->id.hex, b->id.hex);
}

static bool list_running_kernel(struct text *out, struct error *error)
{
    struct build_id id = host_kernel_build_id();
    if (!id.size)
        return failure(error, "/sys/kernel/notes gives no build-id; is /sys mounted?");
    text_format(out, "%s\n", build_id_format(&id).hex);
    return true;
}

static bool run(struct invocation *invocation, void *given, struct error *error)
{
    const struct buildid_list_settings *settings = given;
    struct text *out = &invocation->out.text;
    if (settings->kernel)
        return list_running_kernel(out, error);
    invocation->session.no_trace = true;
    struct session *session = invocation_open(invocation, invocation->inputs.items[0], error);
    struct listing listing = {0};
    bool gathered =
        session && gather(&listing, session, selection_of(settings, session->info), error);
    array_sort(&listing.files, compare_files);
    array_each (file, &listing.files)
        text_format(out, "%-40s %s\n", file->id.hex, file->path);
    array_free(&listing.files);
    table_free(&listing.seen);
    arena_free(&listing.arena);
    return gathered;
}

static const struct flag flags[] = {
    {"with-hits", 'H', FLAG_SET, offsetof(struct buildid_list_settings, with_hits), NULL,
     "only files that a sample or its call chain lies in"},
    {"all", 0, FLAG_SET, offsetof(struct buildid_list_settings, all), NULL,
     "every mapped file whose build-id is recorded"},
    {"kernel", 'k', FLAG_SET, offsetof(struct buildid_list_settings, kernel), NULL,
     "the build-id of the running kernel, not of a recording"},
    {0},
};

const struct command buildid_list_command = {
    .name = "buildid-list",
    .summary = "list the build-ids in a recording",
    .description =
        "Prints a build-id and a path on each line, sorted by path. These are the\n"
        "recording's table of build-ids or, without one, the files that samples lie in,\n"
        "with the ids of their MMAP2 records.",
    .examples = "perfatlas buildid-list -i perf.data\n"
                "# Which files do the samples need?\n"
                "perfatlas buildid-list --with-hits\n",
    .shared_flags = FLAGS_INPUT | FLAGS_SOURCES,
    .flags = flags,
    .settings_size = sizeof(struct buildid_list_settings),
    .run = run,
};
