#include "base/libarchive.h"

#include "base/library.h"

struct libarchive libarchive;

bool libarchive_load(const char *path, struct error *error)
{
    static struct library library = {"libarchive.so.13", &libarchive, "archive_",
                                     LIBARCHIVE_FUNCTIONS(LIBRARY_NAME) "errno"};
    return library_load(&library) ||
           failure(error, "%s needs libarchive, which cannot be loaded; install libarchive13",
                   path);
}
