#include "analysis/annotate/symbol_search.h"

#include "perfdata/side_band.h"
#include "resolve/anonymous.h"
#include "resolve/demangle.h"
#include "resolve/kernel/kernel.h"

#include <ctype.h>
#include <fnmatch.h>

enum { SUGGESTION_LIMIT = 5, COMPARED_LENGTH_LIMIT = 200 };

struct suggestion {
    size_t remoteness;
    const char *name;
};

struct symbol_search {
    const struct symbol_query *query;
    struct resolver *resolver;
    struct space *space;
    hot_function_list *found;
    struct table seen; /* of objects, functions and backings */
    struct table seen_processes;
    bool is_sampled;
    ARRAY(uint64_t) matches; /* in the object being searched */
    struct text name;
    struct suggestion suggestions[SUGGESTION_LIMIT + 1];
    size_t suggestion_count;
    struct arena arena;
};

bool function_is_named(const struct function *function, const char *name)
{
    return !strcmp(function->name, name) || !strcmp(function->raw_name, name);
}

static bool first_sight(struct symbol_search *search, const void *thing)
{
    if (!thing || table_get(&search->seen, (uintptr_t)thing))
        return false;
    table_put(&search->seen, (uintptr_t)thing, search);
    return true;
}

/* Levenshtein's, ignoring case. */
static size_t edit_distance(const char *a, const char *b, size_t b_length)
{
    size_t row[COMPARED_LENGTH_LIMIT + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + (tolower((uint8_t)*a) != tolower((uint8_t)b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

/* Lower is nearer: a slip of the finger, or a name with more around it. SIZE_MAX: unrelated. */
static size_t remoteness(const char *name, const char *wanted)
{
    size_t length = strlen(name);
    size_t wanted_length = strlen(wanted);
    size_t slips = wanted_length < 4 ? 1 : MIN(2 + wanted_length / 12, (size_t)4);
    if (length <= COMPARED_LENGTH_LIMIT && length + slips >= wanted_length &&
        length <= wanted_length + slips) {
        size_t distance = edit_distance(wanted, name, length);
        if (distance <= slips)
            return 2 * distance;
    }
    const char *inside = strcasestr(name, wanted);
    if (!inside)
        return SIZE_MAX;
    bool is_last_word = inside > name && strchr("_:", inside[-1]) && !inside[wanted_length];
    return is_last_word ? 1 : 10 + length;
}

static void suggest(struct symbol_search *search, const char *name)
{
    size_t score = remoteness(name, search->query->name);
    if (score == SIZE_MAX)
        return;
    score += search->is_sampled ? 0 : 3;
    struct suggestion *all = search->suggestions;
    size_t place = 0;
    for (size_t i = 0; i < search->suggestion_count; i++) {
        if (!strcmp(all[i].name, name))
            return;
        place += all[i].remoteness <= score;
    }
    if (place == SUGGESTION_LIMIT)
        return;
    memmove(all + place + 1, all + place, (search->suggestion_count - place) * sizeof *all);
    all[place] = (struct suggestion){score, printable_copy(&search->arena, name, strlen(name))};
    search->suggestion_count = MIN(search->suggestion_count + 1, (size_t)SUGGESTION_LIMIT);
}

static void consider_symbol(void *context, const struct symbol *symbol)
{
    struct symbol_search *search = context;
    const char *wanted = search->query->name;
    if (symbol->is_data)
        return;
    search->name.size = 0;
    const char *name =
        demangle(&search->name, symbol->name) ? text_string(&search->name) : symbol->name;
    if (!strcmp(symbol->name, wanted) || !strcmp(name, wanted) ||
        !fnmatch(wanted, name, FNM_EXTMATCH))
        array_push(&search->matches, symbol->start);
    else
        suggest(search, name);
}

static bool is_wanted_object(const struct object *object, const string_list *wanted)
{
    array_each (name, wanted) {
        if (!strcmp(*name, object->name) || !strcmp(*name, object->path))
            return true;
    }
    return !wanted->count;
}

static void search_object(struct symbol_search *search, struct object *object,
                          const struct view *view)
{
    if (!first_sight(search, object) || !object->ops->each_symbol ||
        !is_wanted_object(object, search->query->objects))
        return;
    search->matches.count = 0;
    object->ops->each_symbol(object, consider_symbol, search);
    array_each (start, &search->matches) {
        /* An alias leads to the name that samples go by. */
        struct naming naming = object_name(object, *start);
        const struct function *function =
            naming.missing ? NULL : resolver_function(search->resolver, object, &naming.symbol);
        if (first_sight(search, function))
            array_push(search->found,
                       (struct hot_function){function, NULL, search->resolver,
                                             space_keep_view(search->space, view, true)});
    }
}

static void search_at(struct symbol_search *search, const struct view *view, enum cpu_mode mode,
                      uint64_t address)
{
    search_object(search, resolver_place(search->resolver, view, mode, address).object, view);
}

/* What hints and remapped text put between two addresses. */
static void search_edges(struct symbol_search *search, const struct view *view, uint64_t at,
                         uint64_t end)
{
    struct anonymous_code *hinted = resolver_anonymous_code(search->resolver);
    while ((at = anonymous_code_next_edge(hinted, view, at)) < end)
        search_at(search, view, MODE_USER, at);
}

/* Once in each life of a process. */
static void search_hints(struct symbol_search *search, const struct view *view, bool is_sampled)
{
    const struct process *process = view->user->process;
    uint64_t key = hash_mix(process->start_time, (uint64_t)process->pid << 1 | is_sampled);
    if (table_get(&search->seen_processes, key))
        return;
    table_add(&search->seen_processes, key, search);
    search_edges(search, view, 0, UINT64_MAX);
}

/* What a record has just mapped. It is seen as from the end, by when every hint holds. */
static void search_mapped(struct symbol_search *search, const struct record *record)
{
    struct mmap_record mmap;
    if (!mmap_parse(record, &mmap) || mmap.pid == -1)
        return;
    struct record about = *record;
    about.pid = mmap.pid;
    about.tid = mmap.tid;
    struct view view = space_view(search->space, &about);
    view.time = UINT64_MAX;
    search_hints(search, &view, false);
    const struct mapping *mapping = regions_find(view.user->regions, mmap.start);
    if (!mapping || !mapping->executable)
        return;
    bool is_anonymous = mapping->backing->kind == BACKING_ANONYMOUS;
    if (is_anonymous || first_sight(search, mapping->backing))
        search_at(search, &view, MODE_USER, mmap.start);
    if (is_anonymous)
        search_edges(search, &view, mmap.start, mapping->end);
}

static void search_record(struct symbol_search *search, const struct record *record)
{
    struct ksymbol_record ksymbol;
    if (record->type == RECORD_MMAP || record->type == RECORD_MMAP2) {
        search_mapped(search, record);
    } else if (record->type == RECORD_SAMPLE) {
        struct view view = space_view(search->space, record);
        search_hints(search, &view, true);
    } else if (record->type == RECORD_KSYMBOL && ksymbol_parse(record, &ksymbol) &&
               !ksymbol.unregistered) {
        struct view view = space_view(search->space, record);
        search_at(search, &view, MODE_KERNEL, ksymbol.start);
    }
}

/* The end of the recording would not show what exec replaced, or code that was unloaded. */
static bool search_unsampled(struct symbol_search *search, struct session *session,
                             struct error *error)
{
    if (!session_rewind(session, error))
        return false;
    struct record record;
    enum read_result result;
    while ((result = session_next_briefly(session, &record, error)) == READ_RECORD)
        search_record(search, &record);
    struct view last = space_view_at(search->space, 0, UINT64_MAX);
    kernel_region_list kernel = kernels_regions(resolver_kernels(search->resolver), &last);
    array_each (region, &kernel)
        search_object(search, region->object, &last);
    array_free(&kernel);
    return result == READ_END;
}

static bool report_near_matches(const struct symbol_search *search, struct error *error)
{
    AUTO_TEXT struct text advice = {0};
    for (size_t i = 0; i < search->suggestion_count; i++)
        text_format(&advice, "%s%.150s", i ? ", " : "near matches: ", search->suggestions[i].name);
    if (!advice.size)
        text_add(&advice, "`perfatlas explain` lists the objects whose names are missing");
    return failure(error, "no function named '%.150s' in %s; %s", search->query->name,
                   search->query->objects->count ? "the objects of --dsos" : "the recording",
                   text_string(&advice));
}

bool search_symbol(const struct profile *profile, struct session *session,
                   const struct symbol_query *query, hot_function_list *found, struct error *error)
{
    struct symbol_search search = {query, session->resolver, session->space, found,
                                   .is_sampled = true};
    array_each (entry, &profile->entries) {
        const struct site *site = (*entry)->site;
        search_object(&search, site->frame->object, &profile_first_hit(profile, site)->view);
    }
    search.is_sampled = false;
    bool any = (found->count || search_unsampled(&search, session, error)) &&
               (found->count || report_near_matches(&search, error));
    table_free(&search.seen_processes);
    table_free(&search.seen);
    array_free(&search.matches);
    text_free(&search.name);
    arena_free(&search.arena);
    return any;
}
