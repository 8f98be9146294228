#include "debuginfo/functions.h"

#include <dwarf.h>

/* A call leads to an abstract instance, that to a declaration, and that perhaps to one more. */
enum { ORIGIN_LIMIT = 16, INLINE_DEPTH_LIMIT = 1024 };

static bool groups_functions(uint64_t tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_compile_unit;
}

/* Passes over the children of the entry just read, if it says where they end. */
static bool jump_to_sibling(struct unit *unit, const struct entry *entry, struct reader *reader)
{
    uint64_t offset;
    if (unit_follow(unit, entry_value(entry, AT_SIBLING), &offset) != unit ||
        offset < unit_offset_of(unit, reader) || offset > unit->end)
        return false;
    *reader = unit_reader(unit, offset);
    return true;
}

/* Returns whether any entries were jumped over. */
static bool list_functions(struct functions *functions, struct function_list *list, bool may_jump)
{
    struct unit *unit = functions->unit;
    struct abbreviations table = unit_prepare(unit);
    struct reader reader = unit_reader(unit, unit->root_offset);
    bool jumped = false;
    while (reader.left) {
        uint64_t offset = unit_offset_of(unit, &reader);
        const struct abbreviation *shape = entry_start(&reader, table);
        if (!shape)
            continue;
        bool has_code = shape->tag == DW_TAG_subprogram && describes_code(shape->present);
        bool jumps =
            may_jump && (shape->present & 1U << AT_SIBLING) && !groups_functions(shape->tag);
        if (!has_code && !jumps) {
            entry_skip(&reader, shape, unit->encoding);
            continue;
        }
        struct entry entry;
        entry_read(&reader, shape, unit->encoding, &entry);
        if (reader.failed)
            break;
        if (has_code && code_ranges_add_entry(&list->ranges, unit, &entry, list->entries.count))
            array_push(&list->entries, (struct function_entry){.offset = offset});
        jumped |= jumps && jump_to_sibling(unit, &entry, &reader);
    }
    if (reader.failed)
        functions->damaged = true;
    code_ranges_finish(&list->ranges, FIRST_WINS);
    return jumped;
}

/* An entry whose children are being read. */
struct scope {
    size_t call;
    uint32_t depth;
    bool foreign; /* within a nested function, whose calls are its own */
};

static void add_call(struct function_body *body, const struct unit *unit, uint64_t offset,
                     const struct entry *entry, struct scope *scope)
{
    array_push(&body->calls, (struct inlined_call){
                                 .offset = offset,
                                 .file = entry_value(entry, AT_CALL_FILE).form
                                             ? entry_value(entry, AT_CALL_FILE).number
                                             : UINT64_MAX,
                                 .line = (uint32_t)entry_value(entry, AT_CALL_LINE).number,
                                 .depth = scope->depth++,
                                 .caller = scope->call,
                             });
    scope->call = body->calls.count - 1;
    code_ranges_add_entry(&body->ranges, unit, entry, scope->call);
}

static void read_body(struct functions *functions, uint64_t start, struct function_body *body)
{
    struct unit *unit = functions->unit;
    struct abbreviations table = unit_prepare(unit);
    struct reader reader = unit_reader(unit, start);
    ARRAY(struct scope) open = {0};
    do {
        uint64_t offset = unit_offset_of(unit, &reader);
        const struct abbreviation *shape = entry_start(&reader, table);
        if (!shape) {
            open.count -= open.count > 0;
            continue;
        }
        struct scope scope = open.count ? open.items[open.count - 1] : (struct scope){0};
        scope.foreign |=
            (open.count && shape->tag == DW_TAG_subprogram) || scope.depth == INLINE_DEPTH_LIMIT;
        if (shape->tag == DW_TAG_inlined_subroutine && !scope.foreign) {
            struct entry entry;
            entry_read(&reader, shape, unit->encoding, &entry);
            if (!reader.failed)
                add_call(body, unit, offset, &entry, &scope);
        } else {
            entry_skip(&reader, shape, unit->encoding);
        }
        if (shape->has_children)
            array_push(&open, scope);
    } while (open.count && reader.left);
    array_free(&open);
    if (reader.failed)
        functions->damaged = true;
    /* A call follows the one around it. */
    code_ranges_finish(&body->ranges, LAST_WINS);
}

struct declaration {
    const char *name;
    uint32_t line;
};

/* The nearest of each along the origins, so a definition's line comes before its prototype's. */
static struct declaration declaration_of(struct unit *unit, uint64_t offset)
{
    const char *linkage = NULL;
    struct declaration found = {0};
    struct entry entry;
    for (int hops = 0; hops < ORIGIN_LIMIT && unit && !(linkage && found.line) &&
                       unit_entry_at(unit, offset, &entry);
         hops++) {
        if (!found.line)
            found.line = (uint32_t)entry_value(&entry, AT_DECL_LINE).number;
        if (!linkage || !*linkage)
            linkage = unit_string(unit, entry_value(&entry, AT_LINKAGE_NAME));
        if (!found.name)
            found.name = unit_string(unit, entry_value(&entry, AT_NAME));
        unit = unit_follow(unit, entry_value(&entry, AT_ORIGIN), &offset);
    }
    if (linkage && *linkage)
        found.name = linkage;
    else if (found.name && !*found.name)
        found.name = NULL;
    return found;
}

static void free_body(struct function_body *body)
{
    if (!body)
        return;
    array_free(&body->calls);
    code_ranges_free(&body->ranges);
    free(body);
}

static struct function_body *find_in(struct functions *functions, struct function_list *list,
                                     uint64_t address)
{
    size_t index;
    if (!code_ranges_find(&list->ranges, address, &index))
        return NULL;
    struct function_entry *function = &list->entries.items[index];
    if (!function->body) {
        /* Two threads seldom read one function at once; the second then throws its work away. */
        struct function_body *body = NEW(struct function_body);
        struct function_body *none = NULL;
        body->offset = function->offset;
        body->start_line = declaration_of(functions->unit, function->offset).line;
        read_body(functions, function->offset, body);
        if (!atomic_compare_exchange_strong(&function->body, &none, body))
            free_body(body);
    }
    return function->body;
}

struct function_body *functions_find(struct functions *functions, uint64_t address)
{
    /* Few functions are nested, such as gcc's lambdas, and most of a unit describes types. */
    if (once_begin(&functions->outer.once)) {
        functions->outer_is_partial = list_functions(functions, &functions->outer, true);
        once_end(&functions->outer.once);
    }
    struct function_body *body = find_in(functions, &functions->outer, address);
    if (body || !functions->outer_is_partial)
        return body;
    if (once_begin(&functions->all.once)) {
        list_functions(functions, &functions->all, false);
        once_end(&functions->all.once);
    }
    return find_in(functions, &functions->all, address);
}

static void free_list(struct function_list *list)
{
    array_each (function, &list->entries)
        free_body(function->body);
    array_free(&list->entries);
    code_ranges_free(&list->ranges);
}

void functions_free(struct functions *functions)
{
    free_list(&functions->outer);
    free_list(&functions->all);
}

struct inlined_call *innermost_call(struct function_body *body, uint64_t address)
{
    size_t index;
    return code_ranges_find(&body->ranges, address, &index) ? &body->calls.items[index] : NULL;
}

struct inlined_call *call_around(struct function_body *body, const struct inlined_call *call)
{
    return call->depth ? &body->calls.items[call->caller] : NULL;
}

const char *entry_name(struct unit *unit, uint64_t offset)
{
    return declaration_of(unit, offset).name;
}

const char *called_name(struct functions *functions, struct inlined_call *call)
{
    if (!call->name) {
        struct declaration declaration = declaration_of(functions->unit, call->offset);
        call->start_line = declaration.line;
        call->name = declaration.name;
    }
    return call->name;
}
