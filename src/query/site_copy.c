#include "query/site_copy.h"

static void copy_string(struct site_table *sites, const char **string)
{
    *string = intern_string(&sites->strings, *string);
}

static const struct site_object *copy_object(struct site_table *sites, struct site_object object)
{
    copy_string(sites, &object.name);
    copy_string(sites, &object.path);
    copy_string(sites, &object.recorded_path);
    copy_string(sites, &object.build_id);
    return intern(&sites->objects, &object, sizeof object, sizeof object);
}

const struct site_symbol *site_symbol_copy(struct site_table *sites,
                                           const struct site_symbol *symbol)
{
    if (!symbol)
        return NULL;
    struct site_function function = *symbol->function;
    copy_string(sites, &function.object);
    copy_string(sites, &function.name);
    copy_string(sites, &function.build_id);
    /* Padding is part of what is interned. */
    struct site_symbol copy;
    memcpy(&copy, symbol, sizeof copy);
    copy.function = intern(&sites->functions, &function, offsetof(struct site_function, index),
                           sizeof function);
    copy_string(sites, &copy.mangled_name);
    copy_string(sites, &copy.signature);
    return intern(&sites->symbols, &copy, offsetof(struct site_symbol, signature), sizeof copy);
}

const struct site *site_copy(struct site_table *sites, const struct site *site)
{
    if (!site)
        return NULL;
    struct site copy;
    memcpy(&copy, site, sizeof copy);
    copy.host = site_copy(sites, site->host);
    copy.symbol = site_symbol_copy(sites, site->symbol);
    copy.object = copy_object(sites, *site->object);
    copy_string(sites, &copy.raw_name);
    copy_string(sites, &copy.remedy);
    copy_string(sites, &copy.line.file);
    copy_string(sites, &copy.code_line.file);
    return intern(&sites->sites, &copy, offsetof(struct site, frame), sizeof copy);
}
