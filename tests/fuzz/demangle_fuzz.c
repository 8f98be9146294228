/* A name, for the manglings that are read here rather than by a library. */
#include "fuzz.h"
#include "resolve/demangle_simple.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *name = memory_check(strndup(size ? (const char *)data : "", size));
    AUTO_TEXT struct text plain = {0};
    demangle_ocaml(&plain, name);
    demangle_java(&plain, name);
    demangle_legacy_rust(&plain, name);
    return 0;
}
