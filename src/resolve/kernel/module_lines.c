/* A module's lines in kallsyms: which copy has them, and how far the module has moved since. */
#include "resolve/kernel/module.h"

static bool release_is_at_least(const char *release, unsigned long major, unsigned long minor)
{
    char *rest = NULL;
    unsigned long first = release ? strtoul(release, &rest, 10) : 0;
    return first > major ||
           (first == major && *rest == '.' && strtoul(rest + 1, NULL, 10) >= minor);
}

/* Linux 6.4 began to allocate each kind of a module's memory apart, and vendors backported that. */
bool module_is_split(const struct kernel *kernel, const struct kallsyms_group *lines, uint64_t size)
{
    /* The recorded release is the host's. */
    if ((!kernel->guest_pid || guest_runs_host_kernel(kernel)) &&
        release_is_at_least(kernel->kernels->context->info->os_release, 6, 4))
        return true;
    bool has_data = false;
    for (size_t i = 0; lines && i < lines->lines.count; i++) {
        const struct kallsyms_line *line = &lines->lines.items[i];
        uint64_t distance =
            MAX(line->address, lines->first_code) - MIN(line->address, lines->first_code);
        /* Per-CPU variables have offsets for addresses, far from any module. */
        bool is_near = distance < IMAGE_SIZE_LIMIT;
        has_data |= !kallsyms_is_code(line) && is_near;
        if (!kallsyms_is_code(line) && is_near &&
            (line->address < lines->first_code ? distance >= KERNEL_PAGE : distance > size))
            return true;
    }
    return kernel->guest_pid && !guest_runs_host_kernel(kernel) && !has_data;
}

/* Finds how far the module moved since `copy` was made. False if its code cannot be this one's. */
static bool find_slide(struct kernel *kernel, struct kallsyms_copy *copy, const char *name,
                       struct loaded_module *loaded)
{
    const struct kallsyms_group *lines = loaded->lines;
    bool fits = lines->first_code >= loaded->start && lines->last_code < loaded->end;
    if (!copy->slide && fits && lines->first_code - loaded->start < KERNEL_PAGE)
        return true;

    const struct listed_module *listed =
        module_list_find(kallsyms_copy_modules(kernel, copy), name);
    if (listed && loaded->start % KERNEL_PAGE == 0 &&
        lines->first_code - listed->start < listed->size) {
        loaded->slide = loaded->start - listed->start;
    } else {
        /* Modules move by whole pages; unless a long PLT precedes, code starts in the first. */
        uint64_t first = loaded->start + (lines->first_code - loaded->start) % KERNEL_PAGE;
        loaded->slide = copy->same_boot && fits ? 0 : first - lines->first_code;
        loaded->slide_is_guessed = true;
    }
    return lines->first_code + loaded->slide >= loaded->start &&
           lines->last_code - lines->first_code < loaded->end - loaded->start &&
           lines->last_code + loaded->slide < loaded->end;
}

bool is_in_tree_path(const char *path)
{
    return strstr(path, "/modules/") && strstr(path, "/kernel/");
}

static bool take_lines(struct kernel *kernel, struct module *module, struct kallsyms_copy *copy)
{
    if (!copy || !copy->kallsyms)
        return false;
    struct loaded_module loaded = module->loaded;
    loaded.kallsyms = copy->kallsyms;
    loaded.lines = kallsyms_owned_by(copy->kallsyms, module->name);
    if (!loaded.lines || !loaded.lines->first_code ||
        !find_slide(kernel, copy, module->name, &loaded))
        return false;

    bool is_unmoved = copy->same_boot && !loaded.slide;
    /* Nothing ties the cached lines of another boot to a build that is not the kernel's. */
    if (copy->origin == ORIGIN_CACHE && (!is_unmoved || kernel->guest_pid) &&
        !is_in_tree_path(module->path))
        return false;
    bool is_current = is_unmoved && copy->origin != ORIGIN_CACHE;
    bool is_certain = !loaded.slide_is_guessed || (is_current && copy->origin == ORIGIN_RECORDING);
    module->loaded = loaded;
    module->has_data_names = is_unmoved;
    module->lines_doubt = is_certain && (is_current || is_in_tree_path(module->path))
                              ? copy->doubt
                              : REASON_KALLSYMS_UNCHECKED;
    module->base.object.search = copy->search;
    module->base.object.names_source = copy->source;
    return true;
}

/* A cached copy is never refreshed: the module may have been loaded, or rebuilt, since. */
void module_find_lines(struct kernel *kernel, struct module *module)
{
    struct kallsyms_copy *first = &kernel->first_copy;
    if (first->kallsyms && first->origin == ORIGIN_CACHE && !is_in_tree_path(module->path)) {
        struct kallsyms_copy *own = kernel_own_copy(kernel);
        if (own && own->same_boot && take_lines(kernel, module, own))
            return;
    }
    if (!take_lines(kernel, module, first))
        take_lines(kernel, module, kernel_own_copy(kernel));
}

/* No record tells of modules that come and go, but a kallsyms of another moment may show it. */
bool module_is_displaced(const struct kernel *kernel, const struct module *module)
{
    const struct kallsyms_copy *copy = &kernel->first_copy;
    if (!copy->kallsyms || copy->origin == ORIGIN_CACHE || !copy->same_boot ||
        kallsyms_owned_by(copy->kallsyms, module->name))
        return false;
    uint64_t code_end = module->base.code_end;
    const struct kallsyms_group *other;
    for (size_t i = 0; (other = kallsyms_group_at(copy->kallsyms, i)); i++) {
        if (!is_module_group(other) || same_string(other->owner, module->name) ||
            other->first_code >= code_end || other->last_code < module->loaded.start)
            continue;
        /* The recorded length may reach over a neighbour that was there all along. */
        const struct mapping *mapping = regions_find(kernel->modules, other->first_code);
        AUTO_FREE char *name = mapping ? module_name_of(mapping->backing->path) : NULL;
        if (!same_string(name, other->owner))
            return true;
    }
    return false;
}
