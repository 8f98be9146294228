/*
 * Code that no record announces: modules loaded while recording, BPF under an old kernel or perf,
 * and ftrace's trampolines. Only a kallsyms of the recorded boot can name it.
 */
#include "resolve/kernel/state.h"

enum { MODULE_SIZE_LIMIT = 256 << 20 };

struct lister {
    struct kallsyms_copy *copy;
    const struct kallsyms_group *group;
};

static void list_routine(void *context, const struct symbol *symbol)
{
    const struct lister *lister = context;
    uint64_t end = symbol->start + symbol->size;
    /* ftrace and kprobes take a page at a time, and the next may be anyone's. */
    if (lister->group->owner && starts_with(lister->group->owner, "__builtin__"))
        end = MIN(end, page_end_of(symbol->start));
    if (!symbol->is_data)
        array_push(&lister->copy->unmapped,
                   (struct unmapped_code){symbol->start, end, lister->group, symbol->name});
}

static void list_module(const struct kernel *kernel, struct kallsyms_copy *copy,
                        const struct kallsyms_group *group)
{
    struct symbol last;
    if (!group->first_code || group->last_code - group->first_code >= MODULE_SIZE_LIMIT ||
        !kallsyms_find(copy->kallsyms, group, group->last_code, &last))
        return;
    uint64_t end = last.start + last.size;
    if (module_is_split(kernel, group, MODULE_SIZE_LIMIT))
        end = MIN(end, page_end_of(group->last_code));
    array_push(&copy->unmapped, (struct unmapped_code){group->first_code, end, group, NULL});
}

static int compare_code(const void *left, const void *right)
{
    const struct unmapped_code *a = left;
    const struct unmapped_code *b = right;
    return a->start != b->start ? ORDER(a->start, b->start) : ORDER(a->end, b->end);
}

bool is_module_group(const struct kallsyms_group *group)
{
    return group->owner && !same_string(group->owner, "bpf") &&
           !starts_with(group->owner, "__builtin__");
}

/* NULL unless the copy is of the recorded boot. */
static struct kallsyms_copy *listed(const struct kernel *kernel, struct kallsyms_copy *copy)
{
    if (!copy || !copy->kallsyms || !copy->same_boot)
        return NULL;
    if (copy->has_listed_unmapped)
        return copy;
    copy->has_listed_unmapped = true;
    const struct kallsyms_group *group;
    for (size_t i = 0; (group = kallsyms_group_at(copy->kallsyms, i)); i++) {
        if (is_module_group(group))
            list_module(kernel, copy, group);
        else
            kallsyms_each(copy->kallsyms, group, list_routine, &(struct lister){copy, group});
    }
    array_sort(&copy->unmapped, compare_code);
    return copy;
}

/* Not a cached copy: it is never refreshed, and what it lists may have gone long before. */
struct unmapped_sources kernel_unmapped_sources(struct kernel *kernel)
{
    struct kallsyms_copy *first = &kernel->first_copy;
    return (struct unmapped_sources){listed(kernel, kernel_own_copy(kernel)),
                                     is_given(first->origin) ? listed(kernel, first) : NULL};
}

static const struct unmapped_code *code_at(const struct kallsyms_copy *copy,
                                           const struct view *view, uint64_t address)
{
    size_t below =
        copy ? count_up_to(copy->unmapped.items, copy->unmapped.count, start, address) : 0;
    const struct unmapped_code *code = below ? &copy->unmapped.items[below - 1] : NULL;
    if (!code || address >= code->end)
        return NULL;
    /* BPF addresses are soon reused. Where records follow that, what they omit was not there. */
    return view->kernel->tracks_bpf && same_string(code->group->owner, "bpf") ? NULL : code;
}

static bool is_same_code(const struct unmapped_code *a, const struct unmapped_code *b)
{
    const char *name_a = a->name ? a->name : a->group->owner;
    return a->start == b->start && same_string(name_a, b->name ? b->name : b->group->owner);
}

struct kernel_object *kernel_unmapped_object(struct kernel *kernel, const struct view *view,
                                             uint64_t address, const struct kernel_object *besides)
{
    const struct arch *arch = kernel->arch;
    if (arch && arch->side_of && arch->side_of(address, kernel->reference) == SIDE_USER)
        return NULL;
    struct unmapped_sources sources = kernel_unmapped_sources(kernel);
    struct kallsyms_copy *copy = sources.own;
    const struct unmapped_code *code = code_at(copy, view, address);
    const struct unmapped_code *given = code_at(sources.given, view, address);
    if (given && (!code || !is_same_code(code, given))) {
        /* One took the other's place after kcore_dir was copied, and nothing says when. */
        if (code && copy->origin == ORIGIN_RECORDING)
            return NULL;
        copy = sources.given;
        code = given;
    }
    if (!code || (besides && module_is_named(besides, code->group->owner)))
        return NULL;

    struct kernel_object *object = table_get(&kernel->objects, (uintptr_t)code);
    if (!object) {
        enum reason doubt =
            copy->origin == ORIGIN_RECORDING ? copy->doubt : REASON_KALLSYMS_UNCHECKED;
        object = code->name ? routine_of_line(kernel, copy, code, doubt)
                            : module_of_lines(kernel, copy, code, doubt);
        table_add(&kernel->objects, (uintptr_t)code, object);
    }
    return object;
}
