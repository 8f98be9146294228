/* A copy of /proc/modules: where each module lay in one boot. */
#pragma once

#include "base/notes.h"
#include "base/reader.h"

struct listed_module {
    uint64_t start; /* 0 if the kernel hid it */
    uint64_t size;
};

/* Zeroed memory is an empty list. */
struct module_list {
    struct arena arena;
    struct table by_name;
};

/* Unreadable lines are noted, and skipped; `path` is for that. */
void module_list_parse(struct module_list *list, struct span text, const char *path,
                       struct notes *notes);
void module_list_free(struct module_list *list);

/* NULL if the module is not listed. */
const struct listed_module *module_list_find(const struct module_list *list, const char *name);
