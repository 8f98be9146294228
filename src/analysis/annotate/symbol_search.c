#include "analysis/annotate/symbol_search.h"

#include "analysis/annotate/unnamed_code.h"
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

    /* If the query is an address. */
    const struct profile *profile;
    struct unwind_tables *unwind_tables;
    bool is_address;
    bool as_it_ran;
    uint64_t address;
    const char *object; /* NULL for any */
};

bool function_is_named(const struct function *function, const char *name)
{
    AUTO_TEXT struct text signature = {0};
    return !strcmp(function->name, name) || !strcmp(function->raw_name, name) ||
           (strchr(name, '(') && starts_with(name, function->name) &&
            demangle_signature(&signature, function->raw_name) &&
            same_string(text_string(&signature), name));
}

static bool first_sight(struct symbol_search *search, const void *thing)
{
    return thing && table_first_sight(&search->seen, (uintptr_t)thing);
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

static void add_function(struct symbol_search *search, const struct function *function,
                         const struct view *view)
{
    if (first_sight(search, function))
        array_push(search->found,
                   (struct hot_function){function, NULL, search->resolver,
                                         space_keep_view(search->space, view, true)});
}

static void add_function_at(struct symbol_search *search, struct object *object, uint64_t address,
                            const struct view *view)
{
    if (!is_wanted_object(object, search->query->objects))
        return;
    const struct function *function = is_unnamed_code(object, address)
                                          ? hot_unnamed_function(search->profile, object, address)
                                          : NULL;
    if (!function)
        function = function_around(search->resolver, search->unwind_tables, object, address);
    add_function(search, function, view);
}

static void search_running_address(struct symbol_search *search, const struct view *view,
                                   enum cpu_mode mode)
{
    struct place place = resolver_place(search->resolver, view, mode, search->address);
    add_function_at(search, place.object, place.address, view);
}

static void search_object(struct symbol_search *search, struct object *object,
                          const struct view *view)
{
    if (search->as_it_ran || !first_sight(search, object))
        return;
    if (search->is_address) {
        if (!search->object || same_string(search->object, object->name) ||
            same_string(search->object, object->path))
            add_function_at(search, object, search->address, view);
        return;
    }
    if (!object->ops->each_symbol || !is_wanted_object(object, search->query->objects))
        return;
    search->matches.count = 0;
    object->ops->each_symbol(object, consider_symbol, search);
    array_each (start, &search->matches) {
        /* An alias leads to the name that samples go by. */
        struct naming naming = object_name(object, *start);
        const struct function *function =
            naming.missing ? NULL : resolver_function(search->resolver, object, &naming.symbol);
        add_function(search, function, view);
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
    if (table_first_sight(&search->seen_processes, key))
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
    if (search->as_it_ran) {
        if (search->address - mmap.start < mmap.length)
            search_running_address(search, &view, MODE_USER);
        return;
    }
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
    if (search->as_it_ran && !search->found->count)
        search_running_address(search, &last, MODE_KERNEL);
    AUTO_ARRAY kernel_region_list kernel =
        kernels_regions(resolver_kernels(search->resolver), &last);
    array_each (region, &kernel)
        search_object(search, region->object, &last);
    return result == READ_END;
}

static bool report_near_matches(const struct symbol_search *search, struct error *error)
{
    if (search->is_address)
        return failure(error,
                       "no code is known at %.150s; `perfatlas explain` lists the objects and the "
                       "files that are missing",
                       search->query->name);
    AUTO_TEXT struct text advice = {0};
    for (size_t i = 0; i < search->suggestion_count; i++)
        text_format(&advice, "%s%.150s", i ? ", " : "near matches: ", search->suggestions[i].name);
    if (!advice.size)
        text_add(&advice, "`perfatlas explain` lists the objects whose names are missing");
    return failure(error, "no function named '%.150s' in %s; %s", search->query->name,
                   search->query->objects->count ? "the objects of --dsos" : "the recording",
                   text_string(&advice));
}

/* "0x1230" or "libfoo.so+0x1230". Long bare numbers are addresses too, as `script` prints them. */
static void parse_address(struct symbol_search *search)
{
    enum { SHORTEST_BARE_ADDRESS = 6 };
    const char *name = search->query->name;
    const char *plus = strrchr(name, '+');
    const char *number = plus ? plus + 1 : name;
    char *end;
    search->address = strtoull(number, &end, 16);
    search->is_address =
        isxdigit((uint8_t)*number) && !*end &&
        (starts_with(number, "0x") ||
         (!plus && strlen(number) >= SHORTEST_BARE_ADDRESS && strpbrk(number, "0123456789")));
    search->object = plus ? arena_copy(&search->arena, name, (size_t)(plus - name)) : NULL;
}

bool search_symbol(const struct profile *profile, struct session *session,
                   const struct symbol_query *query, hot_function_list *found, struct error *error)
{
    struct symbol_search search = {
        query, session->resolver,  session->space,
        found, .profile = profile, .unwind_tables = session->unwind_tables};
    parse_address(&search);
    /* A bare address is first taken as it ran, and then as linked. */
    search.as_it_ran = search.is_address && !search.object;
    bool is_read = !search.as_it_ran || search_unsampled(&search, session, error);
    search.as_it_ran = false;
    search.is_sampled = true;
    for (size_t i = 0, count = found->count ? 0 : profile->entries.count; i < count; i++) {
        const struct site *site = profile->entries.items[i]->site;
        search_object(&search, site->frame->object, &profile_first_hit(profile, site)->view);
    }
    search.is_sampled = false;
    bool any = is_read && (found->count || search_unsampled(&search, session, error)) &&
               (found->count || report_near_matches(&search, error));
    table_free(&search.seen_processes);
    table_free(&search.seen);
    array_free(&search.matches);
    text_free(&search.name);
    arena_free(&search.arena);
    return any;
}
