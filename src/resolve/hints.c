#include "resolve/hints.h"

#include "base/lines.h"
#include "image/range_index.h"

#include <unistd.h>

/* How many hints that have ended may lie over one that still holds. */
enum { ENDED_LIMIT = 64, QUOTED_LIMIT = 300 };
/* How many hints under the one that holds are compared with it. */
enum { RIVAL_LIMIT = 64 };

struct loaded_hint {
    uint64_t from;
    uint64_t until;
    const char *text; /* raw */
    size_t line;      /* in its list */
    atomic_bool hit;
};

/* A list, a loader's log, or one flag. */
struct hint_source {
    const char *path;  /* NULL for a flag */
    int32_t logged_by; /* 0 unless it is a log */
    const struct file *log;
    ARRAY(struct loaded_hint *) hints;
    size_t refused; /* lines of a log */
};

struct set_entry {
    uint64_t from;
    size_t order;
    struct loaded_hint *hint;
    struct hinted_piece piece;
    const struct hint_set *set;
};

/* Hints of one rank. Where they overlap, the last to begin wins, and then the last given. */
struct hint_set {
    ARRAY(struct set_entry) entries;
    struct range_index index;
    bool changed;         /* since it was indexed */
    const char *log_path; /* NULL for the user's own hints */
};

struct hints {
    struct resolver *resolver;
    struct hinted_files files;

    struct lock lock; /* for the rest; a set is read without it, once it is indexed */
    struct hint_set for_all;
    struct table for_pid;
    struct table logs;         /* by pid */
    struct table log_searches; /* likewise */
    ARRAY(struct hint_source *) sources;
    string_list given;
    string_list found;
    string_list candidates;
    struct arena arena;
};

static int compare_entries(const void *first, const void *second)
{
    const struct set_entry *a = first;
    const struct set_entry *b = second;
    return a->from != b->from ? ORDER(a->from, b->from) : ORDER(a->order, b->order);
}

/* NULL for a set that is absent or empty. */
static const struct hint_set *indexed(struct hint_set *set)
{
    if (set && set->changed) {
        set->changed = false;
        array_sort(&set->entries, compare_entries);
        range_index_free(&set->index);
        array_each (entry, &set->entries)
            range_index_add(&set->index, entry->piece.start, entry->piece.end);
        range_index_finish(&set->index);
    }
    return set && set->entries.count ? set : NULL;
}

static void free_set(struct hint_set *set)
{
    array_free(&set->entries);
    range_index_free(&set->index);
}

static void free_sets(struct table *sets)
{
    struct hint_set *set;
    for (size_t at = 0; (set = table_next(sets, &at));)
        free_set(set);
    table_free(sets);
}

static struct hint_set *set_of_pid(struct hints *hints, struct table *sets, int32_t pid)
{
    struct hint_set *set = table_get(sets, (uint32_t)pid);
    if (!set) {
        set = ARENA_NEW(&hints->arena, struct hint_set);
        table_add(sets, (uint32_t)pid, set);
    }
    return set;
}

static struct hint_source *new_source(struct hints *hints, const char *path, int32_t logged_by)
{
    struct hint_source *source = ARENA_NEW(&hints->arena, struct hint_source);
    *source = (struct hint_source){.path = path, .logged_by = logged_by};
    array_push(&hints->sources, source);
    return source;
}

/* A relative path in a list may also be meant from the list's folder. */
static struct hinted_file *find_file(struct hints *hints, const struct hint_source *source,
                                     struct hint *hint, struct error *error)
{
    struct hinted_file *file =
        hinted_files_find(&hints->files, hint->path, source->logged_by, source->log, error);
    if (file || !source->path || *hint->path == '/')
        return file;
    int folder_size = (int)(base_name(source->path) - source->path);
    AUTO_FREE char *beside = memory_format("%.*s%s", folder_size, source->path, hint->path);
    file = hinted_files_find(&hints->files, beside, source->logged_by, source->log, NULL);
    if (file)
        hint->text = arena_format(&hints->arena, "%.*s%s", folder_size, source->path, hint->text);
    return file;
}

static bool load_hint(struct hints *hints, struct hint_source *source, struct hint *hint,
                      size_t line, struct error *error)
{
    struct hinted_file *file = find_file(hints, source, hint, error);
    hinted_piece_list pieces = {0};
    bool placed = file && hinted_files_place(&hints->files, file, hint, &pieces, error);
    if (placed) {
        struct loaded_hint *loaded = ARENA_NEW(&hints->arena, struct loaded_hint);
        *loaded = (struct loaded_hint){hint->from, hint->until, hint->text, line};
        array_push(&source->hints, loaded);
        struct hint_set *set = source->logged_by
                                   ? set_of_pid(hints, &hints->logs, source->logged_by)
                               : hint->has_pid ? set_of_pid(hints, &hints->for_pid, hint->pid)
                                               : &hints->for_all;
        array_each (piece, &pieces)
            array_push(&set->entries,
                       (struct set_entry){hint->from, set->entries.count, loaded, *piece, set});
        set->changed = true;
        if (!source->logged_by)
            array_push(&hints->given, hint->text);
    }
    array_free(&pieces);
    return placed;
}

/* A path alone. One with an @ of its own must exist, or it is taken for a faulty hint. */
static bool add_candidate(struct hints *hints, const struct hint_source *source, struct span text)
{
    text = span_trimmed(text);
    if (source->logged_by || !text.size || memchr(text.data, 0, text.size))
        return false;
    const char *path = arena_copy(&hints->arena, text.data, text.size);
    bool may_be_hint = strchr(path, '@');
    if (source->path && *path != '/' && access(path, F_OK)) {
        int folder_size = (int)(base_name(source->path) - source->path);
        path = arena_format(&hints->arena, "%.*s%s", folder_size, source->path, path);
    }
    if (may_be_hint && access(path, F_OK))
        return false;
    array_push(&hints->candidates, path);
    return true;
}

static bool add_hint(struct hints *hints, struct hint_source *source, struct span text, size_t line,
                     struct error *error)
{
    struct hint hint;
    struct error why;
    bool parsed = hint_parse(&hint, text, &hints->arena, &why);
    if (parsed ? load_hint(hints, source, &hint, line, &why) : add_candidate(hints, source, text))
        return true;
    AUTO_TEXT struct text message = {0};
    if (source->path)
        text_format(&message, "%s: line %zu: ", source->path, line);
    text_add(&message, "map adjustment '");
    text_add_printable(&message, text.data, MIN(text.size, QUOTED_LIMIT));
    text_add(&message, text.size > QUOTED_LIMIT ? "...': " : "': ");
    text_add_printable(&message, why.message, strlen(why.message));
    error_set(error, parsed || source->path ? ERROR_FAILURE : ERROR_USAGE, "%s",
              text_string(&message));
    return false;
}

/* Stops at the user's first mistake. A log is read to its end, and the error is its first. */
static bool add_list(struct hints *hints, struct hint_source *source, struct span bytes,
                     struct error *error)
{
    const char *problem = lines_problem(bytes);
    if (problem)
        return failure(error, "cannot read map adjustments from %s: %s", source->path, problem);
    struct lines lines = lines_of(bytes);
    for (struct span line; (source->logged_by || !source->refused) && lines_next(&lines, &line);) {
        if (*line.data != '#' &&
            !add_hint(hints, source, line, lines.number, source->refused ? NULL : error))
            source->refused++;
    }
    return !source->refused;
}

bool hints_add(struct hints *hints, const char *text, struct error *error)
{
    return add_hint(hints, new_source(hints, NULL, 0), span_of_string(text), 0, error);
}

bool hints_add_found(struct hints *hints, const char *text, struct error *error)
{
    struct hint_source *source = new_source(hints, NULL, 0);
    if (!add_hint(hints, source, span_of_string(text), 0, error))
        return false;
    /* Samples are known to hit it, if only as callers or outside the command's filters. */
    array_each (hint, &source->hints) {
        atomic_store(&(*hint)->hit, true);
        array_push(&hints->found, (*hint)->text);
    }
    return true;
}

static bool add_given(struct hints *hints, const struct resolver_options *options,
                      struct error *error)
{
    array_each (path, &options->hint_lists) {
        struct file *list = file_load_list(*path, error);
        struct hint_source *source = new_source(hints, *path, 0);
        bool added = list && add_list(hints, source, list->bytes, error);
        file_close(list);
        if (!added)
            return false;
        if (!source->hints.count && !hints->candidates.count)
            notes_add(resolver_context(hints->resolver)->notes, "%s has no map adjustments", *path);
    }
    array_each (text, &options->hints)
        if (!hints_add(hints, *text, error))
            return false;
    return true;
}

struct hints *hints_create(struct resolver *resolver, struct error *error)
{
    struct hints *hints = NEW(struct hints);
    hints->resolver = hints->files.resolver = resolver;
    if (add_given(hints, resolver_context(resolver)->options, error))
        return hints;
    hints_destroy(hints);
    return NULL;
}

void hints_destroy(struct hints *hints)
{
    if (!hints)
        return;
    free_set(&hints->for_all);
    free_sets(&hints->for_pid);
    free_sets(&hints->logs);
    table_free(&hints->log_searches);
    array_each (source, &hints->sources)
        array_free(&(*source)->hints);
    array_free(&hints->sources);
    array_free(&hints->given);
    array_free(&hints->found);
    array_free(&hints->candidates);
    hinted_files_free(&hints->files);
    arena_free(&hints->arena);
    free(hints);
}

static void warn_of_unused(const struct hint_source *source, bool callers_named,
                           struct notes *notes)
{
    const struct loaded_hint *first = NULL;
    size_t count = 0;
    array_each (hint, &source->hints)
        if (!atomic_load(&(*hint)->hit) && !count++)
            first = *hint;
    if (!first)
        return;
    AUTO_TEXT struct text message = {0};
    if (source->path)
        text_format(&message, "%s: line %zu: ", source->path, first->line);
    text_format(&message, "no sample hit the map adjustment '%.*s'", QUOTED_LIMIT, first->text);
    if (!callers_named)
        text_add(&message, " directly (callers were not looked at)");
    if (count > 1)
        text_format(&message, ", nor %zu more of that list", count - 1);
    notes_add(notes, "%s; compare it with perfatlas explain --maps", text_string(&message));
}

void hints_finish(struct hints *hints, bool callers_named)
{
    LOCKED(&hints->lock);
    array_each (source, &hints->sources)
        warn_of_unused(*source, callers_named, resolver_context(hints->resolver)->notes);
}

/* NULL if there is none, or if it was last written before the process started. */
static const struct file *find_log(struct hints *hints, const struct process *process)
{
    const struct resolver_context *context = resolver_context(hints->resolver);
    const struct search *search = table_get(&hints->log_searches, (uint32_t)process->pid);
    if (!search) {
        search = locate(context->locator,
                        &(struct wanted_file){.role = ROLE_HINT_LIST, .pid = process->pid});
        table_add(&hints->log_searches, (uint32_t)process->pid, (void *)search);
    }
    const struct file *log = search->found.file;
    if (!log || !search->valid_from || process->start_time < search->valid_from)
        return log;
    notes_add(context->notes,
              "%s is not used: it was last written before process %d started; if it is that "
              "process's, give it with --map-adjustments",
              log->path, process->pid);
    return NULL;
}

static struct hint_set *log_of(struct hints *hints, const struct process *process)
{
    int32_t pid = process->pid;
    const struct file *log = pid > 0 ? find_log(hints, process) : NULL;
    struct hint_set *set = log ? table_get(&hints->logs, (uint32_t)pid) : NULL;
    if (set || !log)
        return set;
    set = set_of_pid(hints, &hints->logs, pid);
    set->log_path = log->path;
    const struct resolver_context *context = resolver_context(hints->resolver);
    struct hint_source *source = new_source(hints, log->path, pid);
    source->log = log;
    struct error error;
    if (!add_list(hints, source, log->bytes, &error))
        notes_add(context->notes, "%s%s", error.message,
                  source->refused > 1 ? "; more lines are left out too" : "");
    return set;
}

/* Notes in `place` the times at which the answer may change. */
static const struct set_entry *find_in_set(const struct hint_set *set, uint64_t address,
                                           uint64_t time, struct place *place)
{
    size_t number = count_up_to(set->entries.items, set->entries.count, from, time) + 1;
    size_t next = range_index_find_from(&set->index, address, number);
    if (next)
        place_changes_at(place, time, set->entries.items[next - 1].from);
    for (int ended = 0;
         ended <= ENDED_LIMIT && (number = range_index_find_below(&set->index, address, number));
         ended++) {
        const struct set_entry *entry = &set->entries.items[number - 1];
        if (entry->from)
            place_changes_at(place, time, entry->from);
        if (entry->hint->until == UINT64_MAX)
            return entry;
        place_changes_at(place, time, entry->hint->until);
        if (time < entry->hint->until)
            return entry;
    }
    return NULL;
}

/* A set that a process may have hints from, and the moment at which to look at it. */
struct consultation {
    const struct hint_set *set;
    uint64_t time;
    bool inherited;
};

enum { CONSULTATION_LIMIT = 2 * (ANCESTOR_LIMIT + 1) + 1 };

static struct hint_set *given_for(struct hints *hints, const struct process *process)
{
    return table_get(&hints->for_pid, (uint32_t)process->pid);
}

/* A child has what its parent had when it forked. */
static size_t list_lineage(struct hints *hints, const struct view *view,
                           struct hint_set *(*set_of)(struct hints *hints,
                                                      const struct process *process),
                           struct consultation *list)
{
    size_t count = 0;
    const struct process *process = view->user->process;
    uint64_t time = view->time;
    for (int depth = 0; process && !process->guest_pid && depth <= ANCESTOR_LIMIT; depth++) {
        const struct hint_set *set = indexed(set_of(hints, process));
        if (set)
            list[count++] = (struct consultation){set, time, depth > 0};
        time = process->start_time;
        process = process->forked_from;
    }
    return count;
}

/* In the order of precedence. */
static size_t list_consultations(struct hints *hints, const struct view *view, bool with_logs,
                                 struct consultation *list)
{
    LOCKED(&hints->lock);
    size_t count = list_lineage(hints, view, given_for, list);
    if (indexed(&hints->for_all))
        list[count++] = (struct consultation){&hints->for_all, view->time, false};
    return with_logs ? count + list_lineage(hints, view, log_of, list + count) : count;
}

static const struct set_entry *find_entry(const struct consultation *list, size_t count,
                                          uint64_t address, struct place *place)
{
    const struct set_entry *entry = NULL;
    struct place unwanted = {0};
    for (size_t i = 0; !entry && i < count; i++)
        entry =
            find_in_set(list[i].set, address, list[i].time, list[i].inherited ? &unwanted : place);
    return entry;
}

/* Whether another hint, for the very same time, puts other code at the address. */
static bool is_contested(const struct set_entry *entry, uint64_t address)
{
    const struct hint_set *set = entry->set;
    size_t number = (size_t)(entry - set->entries.items) + 1;
    for (int seen = 0;
         seen < RIVAL_LIMIT && (number = range_index_find_below(&set->index, address, number));
         seen++) {
        const struct set_entry *other = &set->entries.items[number - 1];
        if (other->from != entry->from)
            break;
        if (other->hint != entry->hint && other->hint->until == entry->hint->until &&
            (other->piece.object != entry->piece.object ||
             other->piece.start - other->piece.object_address !=
                 entry->piece.start - entry->piece.object_address))
            return true;
    }
    return false;
}

bool hints_place(struct hints *hints, const struct view *view, uint64_t address, bool in_code,
                 struct place *place)
{
    if (!in_code && !hints->given.count)
        return false;
    struct consultation list[CONSULTATION_LIMIT];
    size_t count = list_consultations(hints, view, in_code, list);
    const struct set_entry *entry = find_entry(list, count, address, place);
    if (!entry)
        return false;
    if (is_contested(entry, address))
        notes_add(resolver_context(hints->resolver)->notes,
                  "%s puts several files at some sampled addresses, of which the last is shown; "
                  "say when each was loaded with ,from=SECONDS, and record with perf record -k 1",
                  entry->set->log_path ? entry->set->log_path : "--map-adjustment");
    atomic_store_explicit(&entry->hint->hit, true, memory_order_relaxed);
    place->object = entry->piece.object;
    place->address = entry->piece.object_address + (address - entry->piece.start);
    place->file_offset = entry->piece.file_offset + (address - entry->piece.start);
    place->doubt = REASON_HINTED;
    if (!place->object->search->failure)
        place->claim = (struct claim){IDENTITY_WEAK, .is_hint = true, .start = entry->piece.start,
                                      .end = entry->piece.end};
    return true;
}

uint64_t hints_next_edge(struct hints *hints, const struct view *view, uint64_t address)
{
    struct consultation list[CONSULTATION_LIMIT];
    size_t count = list_consultations(hints, view, true, list);
    struct place unwanted = {0};
    const struct set_entry *here = find_entry(list, count, address, &unwanted);
    do {
        uint64_t edge = UINT64_MAX;
        for (size_t i = 0; i < count; i++) {
            uint64_t bound = range_index_next_bound(&list[i].set->index, address);
            edge = MIN(edge, bound);
        }
        address = edge;
    } while (address != UINT64_MAX && find_entry(list, count, address, &unwanted) == here);
    return address;
}

const string_list *hints_given(const struct hints *hints)
{
    return &hints->given;
}

const string_list *hints_found(const struct hints *hints)
{
    return &hints->found;
}

string_list hints_take_candidates(struct hints *hints)
{
    string_list candidates = hints->candidates;
    hints->candidates = (string_list){0};
    return candidates;
}
