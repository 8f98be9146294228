#include "resolve/folded.h"

#include "base/table.h"
#include "resolve/demangle.h"

/* GNU ld cannot fold, so its files, such as glibc with all its aliases, need no closer look. */
static bool is_from_folding_linker(struct binary *binary)
{
    struct elf_image *image = binary_image(binary);
    if (elf_image_has_section(image, ".note.gnu.gold-version"))
        return true;
    if (!elf_image_has_section(image, ".comment") && !elf_image_has_section(image, ".symtab"))
        image = binary_debug_image(binary);
    struct elf_section comment;
    if (!image || !elf_image_section(image, ".comment", &comment))
        return false;
    struct span text = comment.bytes;
    return memmem(text.data, text.size, "LLD ", strlen("LLD ")) ||
           memmem(text.data, text.size, "mold ", strlen("mold "));
}

/* Without what tells a function's symbols apart: a version, .constprop.0, a constructor's kind. */
static const char *plain_name(struct text *text, const char *name)
{
    text->size = 0;
    if (!demangle(text, name))
        text_add_bytes(text, name, strcspn(name, ".@"));
    return text_string(text);
}

bool symbol_is_of(const char *symbol, const char *dwarf_name)
{
    if (!dwarf_name)
        return false;
    AUTO_TEXT struct text ours = {0};
    AUTO_TEXT struct text theirs = {0};
    return same_string(plain_name(&ours, symbol), plain_name(&theirs, dwarf_name));
}

static bool is_mangled(const struct symbol *symbol)
{
    return starts_with(symbol->name, "_Z") || starts_with(symbol->name, "_R");
}

/* `info` is NULL without DWARF of this code. Then nothing but C's habits marks an alias. */
static bool is_own_function(const struct symbol *symbol, struct debug_info *info)
{
    if (!info)
        return symbol->binding != SYMBOL_WEAK || is_mangled(symbol);
    /* gcc gives no linkage name to a C++ function that is local to its file. */
    if (symbol->binding == SYMBOL_LOCAL && is_mangled(symbol))
        return true;
    AUTO_FREE char *stem = memory_format("%.*s", (int)strcspn(symbol->name, ".@"), symbol->name);
    return debug_info_defines(info, symbol->name) || debug_info_defines(info, stem);
}

/* Keeps the first symbol of each name. With `ignores_underscores`, "__read" is "read". */
static void drop_repeats(folded_list *list, bool ignores_underscores)
{
    struct table seen = {0};
    AUTO_TEXT struct text text = {0};
    size_t kept = 0;
    array_each (symbol, list) {
        const char *name = plain_name(&text, (*symbol)->name);
        uint64_t hash = hash_string(name + (ignores_underscores ? strspn(name, "_") : 0));
        if (!table_get(&seen, hash))
            list->items[kept++] = *symbol;
        table_put(&seen, hash, list);
    }
    list->count = kept;
    table_free(&seen);
}

static bool has_two_names(const folded_list *list)
{
    for (size_t i = 1; i < list->count; i++)
        if (!symbol_is_of(list->items[i]->name, list->items[0]->name))
            return true;
    return false;
}

folded_list folded_symbols(struct binary *binary, uint64_t address)
{
    folded_list list = {0};
    if (!is_from_folding_linker(binary))
        return list;
    size_t count;
    const struct symbol *aliases = binary_aliases(binary, address, &count);
    for (size_t i = 0; i < count; i++)
        if (!aliases[i].is_data && !aliases[i].is_untyped && aliases[i].size == aliases[0].size)
            array_push(&list, &aliases[i]);
    /* Only now is DWARF worth its cost. An alias has no function of its own there. */
    if (has_two_names(&list)) {
        struct debug_info *info = binary_debug_info(binary);
        if (info && !debug_info_function(info, address))
            info = NULL;
        size_t kept = 0;
        array_each (symbol, &list)
            if (is_own_function(*symbol, info))
                list.items[kept++] = *symbol;
        list.count = kept;
        drop_repeats(&list, !info);
    }
    if (!has_two_names(&list))
        list.count = 0;
    return list;
}
