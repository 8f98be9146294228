/* The files of a kcore_dir: kallsyms, modules and the headers of kcore. */
#include "fuzz.h"
#include "image/kallsyms.h"
#include "image/kcore.h"
#include "image/module_list.h"

struct walk {
    struct kallsyms *kallsyms;
    const struct kallsyms_group *group;
};

/* Whatever is listed can be looked up, as itself or as an alias. */
static void check_symbol(void *context, const struct symbol *symbol)
{
    const struct walk *walk = context;
    struct symbol found;
    if (symbol->size && (!kallsyms_find(walk->kallsyms, walk->group, symbol->start, &found) ||
                         found.start != symbol->start || is_label_name(found.name)))
        abort();
}

static void try_kallsyms(struct span input)
{
    struct kallsyms *kallsyms = kallsyms_parse(input, "input", input.size % 2, NULL, NULL);
    if (!kallsyms)
        return;
    uint64_t address;
    kallsyms_address_of(kallsyms, "_stext", &address);
    struct walk walk = {kallsyms, kallsyms_image(kallsyms)};
    for (size_t i = 0; walk.group; walk.group = kallsyms_group_at(kallsyms, i++))
        kallsyms_each(kallsyms, walk.group, check_symbol, &walk);
    kallsyms_free(kallsyms);
}

static void try_kcore(struct span input)
{
    kcore_ranges ranges = {0};
    kcore_parse(input, input.size, &ranges, NULL);
    array_each (range, &ranges)
        if (kcore_find(&ranges, range->start) != range ||
            range->offset + (range->end - range->start) > input.size)
            abort();
    array_free(&ranges);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = {data, size};
    try_kallsyms(input);
    try_kcore(input);
    struct module_list modules = {0};
    module_list_parse(&modules, input, "input", NULL);
    module_list_free(&modules);
    return 0;
}
