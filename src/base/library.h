/* Shared libraries that are loaded on demand. None is ever unloaded. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

/* Stores the address of a library's function in `*pointer`. False if there is none. */
static inline bool load_function(void *library, const char *name, void *pointer)
{
    void *function = dlsym(library, name);
    memcpy(pointer, (const void *)&function, sizeof function);
    return function;
}
