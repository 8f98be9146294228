#include "query/site.h"

#include "unwind/bounds.h"

#include <inttypes.h>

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

static void describe_named(struct site_finder *finder, struct site *site, const struct frame *frame)
{
    const struct function *function = frame->function;
    site->start = function->start;
    site->size = function->size;
    const struct site *sibling = *array_at(&finder->of_function, function->id);
    if (sibling) {
        site->object = sibling->object;
        site->symbol = sibling->symbol;
        site->raw_name = sibling->raw_name;
        return;
    }
    site->object = object_of(finder, frame->object);
    site->raw_name = own_string(finder, function->raw_name);
    add_symbol(finder, site, frame,
               (struct site_function){.name = own_string(finder, function->name),
                                      .is_inlined = frame_is_inlined(frame)});
}

static void describe_unnamed(struct site_finder *finder, struct site *site,
                             const struct frame *frame)
{
    site->object = object_of(finder, frame->object);
    struct site_function function = {0};
    struct code_bounds bounds;
    if (!finder->sites->unnamed_by_object && !frame->in_kernel &&
        unwind_function_bounds(finder->unwind_tables, frame->object,
                               frame->address - frame->is_return, &bounds)) {
        AUTO_FREE char *name = memory_format("%s+0x%" PRIx64, site->object->name, bounds.start);
        function.name = own_string(finder, name);
        function.build_id = site->object->build_id;
        site->start = bounds.start;
        site->size = bounds.end - bounds.start;
    }
    add_symbol(finder, site, frame, function);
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
    struct site site;
    memset(&site, 0, sizeof site);
    site.host = host;
    (frame->function ? describe_named : describe_unnamed)(finder, &site, frame);
    enum reason problem = frame->function ? frame->doubt : frame->missing;
    site.problem = problem;
    site.remedy = problem ? own_string(finder, object_remedy(frame->object, problem)) : NULL;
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
    const struct site *found =
        intern(&finder->sites->sites, &site, offsetof(struct site, frame), sizeof site);
    if (frame->function)
        finder->of_function.items[frame->function->id] = found;
    return found;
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

/* Most frames lie in a function whose one site is known already. */
static const struct site *site_of_whole_function(const struct site_finder *finder,
                                                 const struct frame *frame)
{
    if (finder->detail || !frame->function || frame->function->id >= finder->of_function.count)
        return NULL;
    const struct site *site = finder->of_function.items[frame->function->id];
    return site && site->problem == frame->doubt ? site : NULL;
}

const struct site *site_finder_add(struct site_finder *finder, const struct frame *frame,
                                   uint64_t running_address)
{
    const struct site *site = site_of_whole_function(finder, frame);
    if (!site)
        site = find_site(finder, frame, running_address);
    if (!has_detail(finder->detail, BY_RUNNING_ADDRESS))
        *array_at(&finder->of_frame, frame->id) = site;
    return site;
}

void site_finder_free(struct site_finder *finder)
{
    array_free(&finder->of_frame);
    array_free(&finder->of_function);
    table_free(&finder->of_object);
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
