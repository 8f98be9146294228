#include "analysis/pack/contents.h"
#include "analysis/pack/gather.h"
#include "cli/command.h"
#include "locate/bundle.h"
#include "tui/terminal.h"

#include <inttypes.h>
#include <unistd.h>

enum { SHOWN_PROBLEM_LIMIT = 20 };

struct pack_settings {
    struct gather_options gather;
    bool list;
};

/* The path that the search was for, or NULL. */
static const char *sought_path(const struct packed_search *packed)
{
    const char *path = strstr(packed->key, " path=");
    return path ? path + strlen(" path=") : NULL;
}

/* A path in the build-id cache says little, so the recorded one comes first. */
static void add_file(struct text *out, const struct packed_file *file, const struct table *searches)
{
    const struct packed_search *packed = table_get(searches, hash_string(file->member));
    const char *sought = packed && file->role != ROLE_MODULE_LIST ? sought_path(packed) : NULL;
    text_format(out, "%-12s %12" PRIu64 "  ", role_word(file->role), file->size);
    if (sought && strcmp(sought, file->path) != 0)
        text_format(out, "%s from ", sought);
    text_format(out, "%s\n", file->path);
}

static void add_contents(struct text *out, const struct manifest *manifest)
{
    AUTO(table_free) struct table searches = {0}; /* by member */
    array_each (packed, &manifest->searches)
        if (packed->member)
            table_put(&searches, hash_string(packed->member), packed);
    text_format(out, "%-12s %12" PRIu64 "  %s\n", "recording", manifest->recording_size,
                manifest->recording_path);
    array_each (file, &manifest->files)
        add_file(out, file, &searches);
    array_each (hint, &manifest->hints)
        text_format(out, "%-12s %12s  %s\n", "hint", "-", *hint);
}

/* Other searches are routine, as for a JIT map of each process, or show in the samples' names. */
static bool is_worth_telling(const struct packed_search *packed)
{
    static const char *const prefixes[] = {"program ", "vdso ", "kallsyms", "debug ",
                                           "dwz ",     "dwo ",  "source "};
    for (size_t i = 0; !packed->member && i < COUNT_OF(prefixes); i++)
        if (starts_with(packed->key, prefixes[i]))
            return true;
    return false;
}

static void add_missing_files(struct text *out, const struct manifest *manifest)
{
    AUTO(table_free) struct table told = {0};
    const char *for_sources = NULL;
    array_each (packed, &manifest->searches) {
        if (!is_worth_telling(packed))
            continue;
        if (starts_with(packed->key, "source ") && packed->search.remedy)
            for_sources = packed->search.remedy;
        const char *path = sought_path(packed);
        size_t start = out->size;
        text_format(out, "%-12.*s %12s  %s (%s)\n", (int)strcspn(packed->key, " "), packed->key,
                    "missing", path ? path : "[kernel.kallsyms]",
                    reason_word(packed->search.failure));
        if (!table_first_sight(&told, hash_bytes(out->data + start, out->size - start)))
            out->size = start;
    }
    if (for_sources)
        text_format(out, "When packing, %s\n", for_sources);
}

static void add_consequences(struct text *out, const struct gathered *gathered)
{
    const problem_list *unnamed = &gathered->tally.unnamed;
    text_format(out, "\n%" PRIu64 " of %" PRIu64 " samples have names.\n", gathered->tally.named,
                gathered->tally.samples);
    for (size_t i = 0; i < MIN(unnamed->count, SHOWN_PROBLEM_LIMIT); i++) {
        const struct problem *problem = &unnamed->items[i];
        text_format(out, "No names for %" PRIu64 " in %s (%s): %s\n", problem->samples,
                    problem->object->recorded_path, reason_word(problem->reason),
                    object_remedy(problem->object, problem->reason));
    }
    for (size_t i = 0; i < MIN(gathered->missing_code.count, SHOWN_PROBLEM_LIMIT); i++) {
        const struct missing_code *missing = &gathered->missing_code.items[i];
        text_format(out, "No instructions for %s: %s\n", missing->object->path, missing->remedy);
    }
    if (MAX(unnamed->count, gathered->missing_code.count) > SHOWN_PROBLEM_LIMIT)
        text_add(out, "See perfatlas explain for the rest.\n");
}

static bool list_bundle(struct invocation *invocation, const char *path, struct error *error)
{
    if (access(path, R_OK) == 0 && !bundle_detect(path))
        return failure(error, "%s is not a bundle; make one with perfatlas pack -o NAME.atlas",
                       path);
    struct bundle *bundle = bundle_open(path, error);
    if (!bundle)
        return false;
    add_contents(&invocation->out.text, bundle_manifest(bundle));
    add_missing_files(&invocation->out.text, bundle_manifest(bundle));
    bundle_close(bundle);
    return true;
}

static bool print_report(const struct invocation *invocation, const struct contents *contents,
                         const struct gathered *gathered, struct error *error)
{
    AUTO_TEXT struct text out = {0};
    add_contents(&out, &contents->manifest);
    add_missing_files(&out, &contents->manifest);
    add_consequences(&out, gathered);
    progress_clear();
    /* Nobody need read this for the bundle to be kept; and with -o /dev/stdout, it is not part. */
    bool aside = starts_with(invocation->output_path, "/dev/std");
    return file_write(aside ? STDERR_FILENO : STDOUT_FILENO, "standard output", out.data, out.size,
                      error) ||
           error->kind == ERROR_CLOSED_PIPE;
}

static bool write_bundle(struct invocation *invocation, struct session *session,
                         const struct pack_settings *settings, const struct gathered *gathered,
                         struct error *error)
{
    AUTO(contents_free) struct contents contents = {0};
    contents_choose(&contents, session, settings->gather.no_debug);
    struct bundle_sink sink = {invocation->out.write, invocation->out.context,
                               invocation->quiet ? NULL : progress_show};
    invocation_keep_output_private(invocation);
    return contents_write(&contents, session, &sink, error) &&
           (invocation->quiet || print_report(invocation, &contents, gathered, error));
}

static bool run(struct invocation *invocation, void *given, struct error *error)
{
    const struct pack_settings *settings = given;
    const string_list *arguments = &invocation->arguments;
    if (arguments->count > settings->list)
        return usage_failure(error, "pack takes no argument \"%s\"; give -i FILE and -o NAME.atlas",
                             arguments->items[arguments->count - 1]);
    if (settings->list)
        return list_bundle(invocation,
                           arguments->count ? arguments->items[0] : invocation->inputs.items[0],
                           error);
    if (!invocation->output_path)
        return usage_failure(error, "pack writes a file: give -o NAME.atlas");
    if (settings->gather.sources && settings->gather.no_debug)
        return usage_failure(error, "--sources needs the lines that --no-debug leaves out");

    invocation->session.rewindable = true;
    invocation->session.locate.for_packing = true;
    struct session *session = invocation_open(invocation, invocation->inputs.items[0], error);
    struct gathered gathered = {0};
    bool packed = session &&
                  gather(session, &invocation->replay, settings->gather, &gathered, error) &&
                  write_bundle(invocation, session, settings, &gathered, error);
    if (packed && invocation->strict)
        invocation_account(invocation, session, &gathered.tally);
    gathered_free(&gathered);
    return packed;
}

static const struct flag flags[] = {
    {"sources", 0, FLAG_SET, offsetof(struct pack_settings, gather.sources), NULL,
     "add the source files of the sampled functions"},
    {"no-debug", 0, FLAG_SET, offsetof(struct pack_settings, gather.no_debug), NULL,
     "leave out DWARF: names and stacks stay, lines and inline frames go"},
    {"list", 'l', FLAG_SET, offsetof(struct pack_settings, list), NULL,
     "show what a bundle holds, and what it lacks"},
    {0},
};

const struct command pack_command = {
    .name = "pack",
    .summary = "put a recording and all that it needs into one file",
    .arguments = "[BUNDLE]",
    .description =
        "Writes a bundle to the file that -o names: the recording, with the programs, debug "
        "files,\n"
        "kernel symbols and JIT maps that its samples need. Every command reads a bundle with -i,\n"
        "and gives the same output on a machine that has nothing else.\n\n"
        "Run it on the recorded machine. As root and before a reboot, it also copies the sampled\n"
        "kernel code from /proc/kcore.",
    .examples = "perfatlas pack -i perf.data -o incident.atlas\n"
                "# Later, anywhere:\n"
                "perfatlas report -i incident.atlas\n"
                "perfatlas pack --list incident.atlas\n",
    .shared_flags = FLAGS_INPUT | FLAGS_OUTPUT | FLAGS_SOURCES | FLAGS_SOURCE_TEXT,
    .flags = flags,
    .settings_size = sizeof(struct pack_settings),
    .run = run,
};
