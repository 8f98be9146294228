#include "query/site.h"

#include "unwind/bounds.h"

#define FUNCTION_KEY_SIZE offsetof(struct site_function, index)

static const char *own_string(const struct site_finder *finder, const char *string)
{
    return intern_string(&finder->sites->strings, string);
}

static const struct site_object *object_of(struct site_finder *finder, const struct object *object)
{
    struct site_object *known = table_get(&finder->of_object, (uintptr_t)object);
    if (known)
        return known;
    /* A BPF program's name holds the hash of its code. */
    bool is_shareable =
        object->build_id.size || object->kind == OBJECT_BPF || object->kind == OBJECT_NONE;
    struct site_object model = {
        .name = own_string(finder, object->name),
        .path = own_string(finder, object->path),
        .recorded_path = own_string(finder, object->recorded_path),
        .build_id = own_string(finder, build_id_format(&object->build_id).hex),
        .alone = finder->sites->keep_code && !is_shareable ? object : NULL,
        .kind = object->kind,
        .in_kernel = object->in_kernel,
    };
    known = intern(&finder->sites->objects, &model, sizeof model, sizeof model);
    table_add(&finder->of_object, (uintptr_t)object, known);
    return known;
}

static char mode_mark(const struct frame *frame)
{
    if (frame->missing == REASON_HYPERVISOR_CODE)
        return 'H';
    if (frame->object->in_guest)
        return frame->in_kernel ? 'g' : 'u';
    return frame->in_kernel ? 'k' : '.';
}

/* `function` lacks only its object. */
static void add_symbol(const struct site_finder *finder, struct site *site,
                       const struct frame *frame, struct site_function function)
{
    struct site_table *sites = finder->sites;
    function.object =
        site->object->kind == OBJECT_JIT ? own_string(finder, "[JIT]") : site->object->name;
    function.mark = mode_mark(frame);
    struct site_symbol symbol;
    memset(&symbol, 0, sizeof symbol);
    symbol.function = intern(&sites->functions, &function, FUNCTION_KEY_SIZE, sizeof function);
    symbol.start = sites->merge_namesakes ? 0 : site->start;
    symbol.guest_pid = (uint64_t)frame->object->guest_pid;
    if (symbol.start && !function.is_inlined && site->raw_name != function.name)
        symbol.mangled_name = site->raw_name;
    site->symbol =
        intern(&sites->symbols, &symbol, offsetof(struct site_symbol, signature), sizeof symbol);
}

/* Where the frame's function lies; all zero if that is unknown. */
static struct code_bounds bounds_of(const struct site_finder *finder, const struct frame *frame)
{
    const struct function *function = frame->function;
    if (function)
        return (struct code_bounds){function->start, function->start + function->size};
    struct code_bounds bounds;
    bool is_known = !finder->sites->unnamed_by_object && !frame->in_kernel &&
                    unwind_function_bounds(finder->unwind_tables, frame->object,
                                           frame->address - frame->is_return, &bounds);
    return is_known ? bounds : (struct code_bounds){0};
}

/* Gives the site all that it has in common with others of its function. */
static void describe(struct site_finder *finder, struct site *site, const struct frame *frame)
{
    site->object = object_of(finder, frame->object);
    site->remedy =
        site->problem ? own_string(finder, object_remedy(frame->object, (enum reason)site->problem))
                      : NULL;
    struct site_function function = {.is_inlined = frame_is_inlined(frame)};
    if (frame->function) {
        site->raw_name = own_string(finder, frame->function->raw_name);
        bool is_mangled = frame->function->name != frame->function->raw_name;
        function.name = is_mangled ? own_string(finder, frame->function->name) : site->raw_name;
    } else if (site->size) {
        AUTO_TEXT struct text name = {0};
        text_add(&name, site->object->name);
        text_add(&name, "+0x");
        text_add_hex(&name, site->start, 0);
        function.name = own_string(finder, text_string(&name));
        function.build_id = site->object->build_id;
    }
    add_symbol(finder, site, frame, function);
}

struct unnamed_code {
    const struct object *object;
    uint64_t start;
    enum reason missing;
    const struct site *site;
};

static bool is_same_code(const void *value, const void *wanted)
{
    const struct unnamed_code *a = value, *b = wanted;
    return a->object == b->object && a->start == b->start && a->missing == b->missing;
}

/* Where the latest site of the frame's function is noted. */
static const struct site **sibling_of(struct site_finder *finder, const struct frame *frame,
                                      uint64_t start)
{
    if (frame->function)
        return array_at(&finder->of_function, frame->function->id);
    struct unnamed_code wanted = {frame->object, start, frame->missing};
    uint64_t hash = hash_mix((uintptr_t)frame->object, start);
    struct unnamed_code *code = table_find(&finder->of_unnamed, hash, is_same_code, &wanted);
    if (!code)
        table_add(&finder->of_unnamed, hash, code = ARENA_CLONE(&finder->arena, &wanted));
    return &code->site;
}

static struct source_line line_of(const struct site_finder *finder, const struct frame_line *line)
{
    struct source_line own;
    memset(&own, 0, sizeof own);
    own.file = own_string(finder, line->file);
    own.number = line->line;
    return own;
}

/* `line` and `code` become the site's `line` and `code_line`. */
static const struct site *intern_site(struct site_finder *finder, const struct site *host,
                                      const struct frame *frame, uint64_t running_address,
                                      const struct frame_line *line, const struct frame_line *code)
{
    struct code_bounds bounds = bounds_of(finder, frame);
    enum reason problem = frame->function ? frame->doubt : frame->missing;
    const struct site **sibling = sibling_of(finder, frame, bounds.start);
    bool is_alike =
        *sibling && (*sibling)->problem == problem && (*sibling)->size == bounds.end - bounds.start;
    if (is_alike && (*sibling)->host == host && !has_detail(finder->detail, BY_ADDRESS))
        return *sibling;
    struct site site;
    memset(&site, 0, sizeof site);
    site.host = host;
    site.problem = problem;
    site.start = bounds.start;
    site.size = bounds.end - bounds.start;
    if (is_alike) {
        site.symbol = (*sibling)->symbol;
        site.object = (*sibling)->object;
        site.raw_name = (*sibling)->raw_name;
        site.remedy = (*sibling)->remedy;
    } else {
        describe(finder, &site, frame);
    }
    if (has_detail(finder->detail, BY_ADDRESS)) {
        site.address = frame->address;
        site.file_offset = frame->file_offset;
    }
    if (has_detail(finder->detail, BY_RUNNING_ADDRESS))
        site.running_address = running_address;
    if (line && has_detail(finder->detail, BY_LINE)) {
        site.line = line_of(finder, line);
        site.start_line = line->start_line;
        site.code_line = code == line ? site.line : line_of(finder, code);
    }
    if (finder->sites->keep_code) {
        site.frame = frame;
        site.resolver = finder->resolver;
    }
    return *sibling =
               intern(&finder->sites->sites, &site, offsetof(struct site, frame), sizeof site);
}

static const struct site *find_site(struct site_finder *finder, const struct frame *frame,
                                    uint64_t running_address)
{
    bool with_calls = has_detail(finder->detail, BY_INLINED_CALLS);
    if (!with_calls && !has_detail(finder->detail, BY_LINE))
        return intern_site(finder, NULL, frame, running_address, NULL, NULL);
    const struct frame_source *source = frame_source(finder->resolver, frame);
    const struct frame_line *line = source->lines + source->count;
    if (!with_calls)
        return intern_site(finder, NULL, frame, running_address, line - 1, source->lines);
    const struct site *site = NULL;
    while (line-- > source->lines)
        site = intern_site(finder, site, line->frame, running_address, line, line);
    return site;
}

const struct site *site_finder_add(struct site_finder *finder, const struct frame *frame,
                                   uint64_t running_address)
{
    const struct site *site = find_site(finder, frame, running_address);
    if (!has_detail(finder->detail, BY_RUNNING_ADDRESS))
        *array_at(&finder->of_frame, frame->id) = site;
    return site;
}

void site_finder_free(struct site_finder *finder)
{
    array_free(&finder->of_frame);
    array_free(&finder->of_function);
    table_free(&finder->of_unnamed);
    table_free(&finder->of_object);
    arena_free(&finder->arena);
}

void site_function_add_label(struct text *out, const struct site_function *function)
{
    if (function->name || function->object[0] == '[')
        text_add(out, function->name ? function->name : function->object);
    else
        text_format(out, "[%s]", function->object);
}

static int compare_strings(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : ORDER(!a, !b);
}

int site_function_compare(const struct site_function *a, const struct site_function *b)
{
    int order = a->object == b->object ? 0 : strcmp(a->object, b->object);
    if (!order)
        order = compare_strings(a->name, b->name);
    if (!order)
        order = compare_strings(a->build_id, b->build_id);
    if (!order)
        order = ORDER(a->mark, b->mark);
    return order ? order : ORDER(a->is_inlined, b->is_inlined);
}

static int compare_functions(const void *a, const void *b)
{
    return site_function_compare(*(struct site_function *const *)a,
                                 *(struct site_function *const *)b);
}

function_list site_table_list_functions(const struct site_table *sites)
{
    function_list list = {0};
    size_t count = sites->functions.count;
    array_reserve(&list, count);
    list.count = count;
    interner_list(&sites->functions, (void **)list.items);
    array_sort(&list, compare_functions);
    for (uint32_t i = 0; i < count; i++)
        list.items[i]->index = i;
    return list;
}

void site_table_free(struct site_table *sites)
{
    interner_free(&sites->strings);
    interner_free(&sites->objects);
    interner_free(&sites->functions);
    interner_free(&sites->symbols);
    interner_free(&sites->sites);
}
