#include "cli/output_format.h"

#include "base/text.h"

#include <strings.h>

#define AS_PICTURE "for a picture, use perfatlas flamegraph -o profile.svg, and convert that"
#define AS_TEXT "write a plain file, and convert or compress that"

/* The first that fits decides. */
static const struct format {
    const char *endings; /* each followed by a space, as are the commands */
    const char *commands;
    const char *remedy;
} formats[] = {
    {".html .htm .svg ", "flamegraph ", "use perfatlas flamegraph"},
    {".pprof .pb.gz ", "export ", "use perfatlas export"},
    {".json ", "annotate explain export query ", "annotate and explain have --json"},
    {".parquet ", "export ", "use perfatlas export, or COPY in a query"},
    {".jsonl ", "export query ", "use perfatlas export"},
    {".atlas .tar.zst ", "pack ", "use perfatlas pack"},
    {".gz ", "export ", AS_TEXT},
    {".zst ", "pack ", AS_TEXT},
    {".png .jpg .jpeg .gif .webp .bmp .tif .tiff .pdf .ps .eps .dot ", "", AS_PICTURE},
    {".xls .xlsx .ods .doc .docx .xml .zip .xz .bz2 .tar .tgz .sqlite .db ", "", AS_TEXT},
};

/* The ending that the path has, of those in the list; or NULL. */
static const char *ending_among(const char *path, const char *endings)
{
    for (size_t length; (length = strcspn(endings, " ")); endings += length + 1)
        if (strlen(path) > length && !strncasecmp(path + strlen(path) - length, endings, length))
            return path + strlen(path) - length;
    return NULL;
}

bool check_output_format(const char *command, const char *path, struct error *error)
{
    for (const struct format *format = formats; path && format < formats + COUNT_OF(formats);
         format++) {
        const char *ending = ending_among(path, format->endings);
        if (ending)
            return strstr(format->commands, command) ||
                   usage_failure(error, "-o %s: %s does not write %s files; %s", path, command,
                                 ending, format->remedy);
    }
    return true;
}
