#include "base/library.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <string.h>

bool library_function(const struct library *library, const char *name, void *pointer)
{
    AUTO_FREE char *whole = memory_format("%s%s", library->prefix, name);
    void *function = dlsym(library->handle, whole);
    memcpy(pointer, (const void *)&function, sizeof function);
    return function;
}

static void *open_file(const struct library *library)
{
    const char *chosen = library->variable ? getenv(library->variable) : NULL;
    if (chosen && *chosen)
        return dlopen(chosen, RTLD_LAZY);
    void *handle = library->open ? library->open() : NULL;
    return handle ? handle : dlopen(library->file, RTLD_LAZY);
}

bool library_load(struct library *library)
{
    LOCKED(&library->lock);
    if (library->was_tried)
        return library->handle;
    library->handle = open_file(library);
    AUTO_FREE char *names = memory_string(library->names);
    char *pointer = library->functions, *rest = names;
    for (const char *name; library->handle && (name = strtok_r(rest, " ", &rest));) {
        if (!library_function(library, name, pointer))
            library->handle = NULL;
        pointer += sizeof(void (*)(void));
    }
    library->was_tried = true;
    return library->handle;
}
