#include "query/overloads.h"

#include "resolve/demangle.h"

/* The symbols of one function's name. */
struct namesakes {
    size_t count;
    const char *signature; /* of the one seen last */
    bool differ;
};

static const char *signature_of(struct site_table *sites, const char *raw_name)
{
    AUTO_TEXT struct text plain = {0};
    AUTO_TEXT struct text shown = {0};
    if (!demangle_signature(&plain, raw_name))
        return NULL;
    text_add_printable(&shown, plain.data, plain.size);
    return intern_string(&sites->strings, text_string(&shown));
}

void name_overloads(struct site_table *sites)
{
    if (sites->symbols.count == sites->functions.count)
        return;
    AUTO_FREE struct site_symbol **symbols = memory_new(sites->symbols.count, sizeof *symbols);
    AUTO_FREE struct namesakes *groups = memory_new(sites->functions.count, sizeof *groups);
    interner_list(&sites->symbols, (void **)symbols);
    for (size_t i = 0; i < sites->symbols.count; i++)
        groups[interned_id(symbols[i]->function)].count++;
    for (size_t i = 0; i < sites->symbols.count; i++) {
        struct site_symbol *symbol = symbols[i];
        struct namesakes *group = &groups[interned_id(symbol->function)];
        symbol->signature = group->count > 1 && symbol->mangled_name
                                ? signature_of(sites, symbol->mangled_name)
                                : NULL;
        if (!symbol->signature)
            continue;
        group->differ |= group->signature && group->signature != symbol->signature;
        group->signature = symbol->signature;
    }
    for (size_t i = 0; i < sites->symbols.count; i++)
        if (!groups[interned_id(symbols[i]->function)].differ)
            symbols[i]->signature = NULL;
}
