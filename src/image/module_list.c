#include "image/module_list.h"

#include "base/lines.h"

enum { REPORTED_LINE_LIMIT = 5 };

/* NAME SIZE USERS DEPENDENTS STATE ADDRESS, and perhaps the taints. */
static bool add_module(struct module_list *list, struct span line)
{
    struct listed_module module;
    struct span name = take_field(&line);
    if (!parse_decimal(take_field(&line), &module.size))
        return false;
    for (int skipped = 0; skipped < 3; skipped++)
        take_field(&line);
    if (!parse_hex(take_field(&line), &module.start))
        return false;
    table_put(&list->by_name, hash_bytes(name.data, name.size),
              arena_copy(&list->arena, &module, sizeof module));
    return true;
}

void module_list_parse(struct module_list *list, struct span text, const char *path,
                       struct notes *notes)
{
    const char *problem = lines_problem(text);
    if (problem) {
        notes_add(notes, "%s was not used: %s", path, problem);
        return;
    }
    size_t bad_count = 0;
    struct lines lines = lines_of(text);
    for (struct span line; lines_next(&lines, &line);)
        if (!add_module(list, line) && bad_count++ < REPORTED_LINE_LIMIT)
            notes_add(notes, "%s: line %zu is not a line of /proc/modules, and was skipped", path,
                      lines.number);
}

void module_list_free(struct module_list *list)
{
    table_free(&list->by_name);
    arena_free(&list->arena);
}

const struct listed_module *module_list_find(const struct module_list *list, const char *name)
{
    return table_get(&list->by_name, hash_string(name));
}
