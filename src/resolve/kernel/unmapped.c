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
    if (!symbol->is_data)
        array_push(&lister->copy->unmapped,
                   (struct unmapped_code){symbol->start, symbol->start + symbol->size,
                                          lister->group, symbol->name});
}

static void list_module(struct kallsyms_copy *copy, const struct kallsyms_group *group)
{
    struct symbol last;
    if (group->first_code && group->last_code - group->first_code < MODULE_SIZE_LIMIT &&
        kallsyms_find(copy->kallsyms, group, group->last_code, &last))
        array_push(&copy->unmapped,
                   (struct unmapped_code){group->first_code, last.start + last.size, group, NULL});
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

static void list_unmapped(struct kallsyms_copy *copy)
{
    if (copy->has_listed_unmapped || !copy->kallsyms || !copy->same_boot)
        return;
    copy->has_listed_unmapped = true;
    const struct kallsyms_group *group;
    for (size_t i = 0; (group = kallsyms_group_at(copy->kallsyms, i)); i++) {
        if (is_module_group(group))
            list_module(copy, group);
        else
            kallsyms_each(copy->kallsyms, group, list_routine, &(struct lister){copy, group});
    }
    array_sort(&copy->unmapped, compare_code);
}

struct kallsyms_copy *kernel_unmapped_source(struct kernel *kernel)
{
    struct kallsyms_copy *copy = kernel_own_copy(kernel);
    if (!copy || !copy->same_boot)
        copy = &kernel->first_copy;
    list_unmapped(copy);
    return copy;
}

static const struct unmapped_code *code_at(const struct kallsyms_copy *copy,
                                           const struct view *view, uint64_t address)
{
    size_t below = count_up_to(copy->unmapped.items, copy->unmapped.count, start, address);
    const struct unmapped_code *code = below ? &copy->unmapped.items[below - 1] : NULL;
    if (!code || address >= code->end)
        return NULL;
    /* BPF addresses are soon reused. Where records follow that, what they omit was not there. */
    bool is_stale = copy->origin == ORIGIN_CACHE || view->kernel->tracks_bpf;
    return is_stale && same_string(code->group->owner, "bpf") ? NULL : code;
}

struct kernel_object *kernel_unmapped_object(struct kernel *kernel, const struct view *view,
                                             uint64_t address, const struct kernel_object *besides)
{
    const struct arch *arch = kernel->kernels->context->arch;
    if (arch && arch->side_of && arch->side_of(address, kernel->reference) == SIDE_USER)
        return NULL;
    struct kallsyms_copy *copy = kernel_unmapped_source(kernel);
    const struct unmapped_code *code = code_at(copy, view, address);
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
