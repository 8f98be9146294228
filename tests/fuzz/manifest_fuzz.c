/* A bundle's manifest: whatever is accepted can be written, and read again with the same counts. */
#include "fuzz.h"
#include "locate/manifest.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct manifest first = {0};
    struct manifest second = {0};
    struct error error;
    if (manifest_parse(&first, (struct span){data, size}, "input", &error)) {
        AUTO_TEXT struct text json = {0};
        manifest_format(&first, &json);
        if (!manifest_parse(&second, (struct span){(uint8_t *)json.data, json.size}, "copy",
                            &error) ||
            second.files.count != first.files.count ||
            second.searches.count != first.searches.count)
            abort();
    }
    manifest_free(&first);
    manifest_free(&second);
    return 0;
}
