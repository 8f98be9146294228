/* Shared libraries that are loaded on first use, so that they cost nothing at start-up. */
#pragma once

#include "base/lock.h"

#include <stdbool.h>

/* A static variable. The library is never unloaded. */
struct library {
    const char *file;
    void *functions; /* a struct that holds nothing but pointers to functions */
    const char *prefix;
    const char *names;    /* without the prefix, in the order of that struct, separated by spaces */
    const char *variable; /* optional: in the environment, where it may name another file */
    void *(*open)(void);  /* optional: is tried before `file`, and returns a handle or NULL */
    /* The rest belongs to the functions below. */
    struct lock lock;
    bool was_tried;
    void *handle;
};

/* With `#define FUNCTIONS(EACH) EACH(begin) EACH(end)`, `names` is FUNCTIONS(LIBRARY_NAME). */
#define LIBRARY_NAME(name) #name " "

/* Fills `functions`. False if the library or one of them is missing. Any thread may call it. */
bool library_load(struct library *library);
/* For a function that a loaded library may lack: stores its address in `*pointer`. */
bool library_function(const struct library *library, const char *name, void *pointer);
