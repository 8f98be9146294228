#include "base/libarchive.h"

#include "base/library.h"

#include <pthread.h>

struct libarchive libarchive;
static bool is_loaded;

static void load(void)
{
    void *library = dlopen("libarchive.so.13", RTLD_LAZY);
    if (!library)
        return;
    is_loaded = load_function(library, "archive_errno", &libarchive.error_number);
#define LOAD(name) is_loaded &= load_function(library, "archive_" #name, &libarchive.name);
    LIBARCHIVE_FUNCTIONS(LOAD)
}

bool libarchive_load(const char *path, struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return is_loaded ||
           failure(error, "%s needs libarchive, which cannot be loaded; install libarchive13",
                   path);
}
