#include "analysis/explain/facts.h"

#include <stdarg.h>
#include <stdio.h>

PRINTF_LIKE(3) static void add_step(struct text *out, const char *label, const char *format, ...)
{
    char *value;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&value, format, arguments);
    va_end(arguments);
    if (length < 0)
        memory_exhausted();
    add_detail(out, 0, label, value);
    free(value);
}

static void add_context(struct text *out, const json_t *path)
{
    AUTO_TEXT struct text context = {0};
    uint64_t samples = count_at(path, "samples");
    add_view(&context, path);
    add_step(out, "address", "%s%s", string_at(path, "address"), text_string(&context));
    add_step(out, "samples", "%" PRIu64 "%s", samples,
             json_is_true(json_object_get(path, "return_address"))
                 ? ", as a return address: it is named by the byte before it"
                 : "");
    add_step(out, "mode", "%s (%s)", string_at(path, "mode"), string_at(path, "mode_evidence"));
}

static void add_mapping(struct text *out, const json_t *path)
{
    const json_t *mapping = json_object_get(path, "mapping");
    const char *name = string_at(mapping, "path");
    if (json_is_object(mapping))
        add_step(out, "mapping", "%s-%s, offset %s, %s", string_at(mapping, "start"),
                 string_at(mapping, "end"), string_at(mapping, "offset"), name ? name : "no name");
    else
        add_detail(out, 0, "mapping", "none recorded");
    if (string_at(path, "object") && !same_string(string_at(path, "kind"), "none"))
        add_step(out, "object", "%s (%s), at %s in it", string_at(path, "object"),
                 string_at(path, "kind"), string_at(path, "object_address"));
}

static void add_symbol(struct text *out, const json_t *path)
{
    const char *names = string_at(path, "names_source");
    if (string_at(path, "symbol"))
        add_step(out, "symbol", "%s+%s, of %" PRIu64 " bytes%s%s", string_at(path, "symbol"),
                 string_at(path, "symbol_offset"), count_at(path, "symbol_size"),
                 names ? ", from " : "", names ? names : "");
    if (string_at(path, "doubt"))
        add_step(out, "trust", "unverified, %s: %s", string_at(path, "doubt"),
                 string_at(path, "doubt_meaning"));
    else if (string_at(path, "symbol"))
        add_detail(out, 0, "trust", "verified");
    add_details(out, 0, "one of", json_object_get(path, "folded"));
    const json_t *lines = json_object_get(path, "source");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        const char *function = string_at(line, "function");
        const char *file = string_at(line, "file");
        add_step(out, i ? "" : "source", "%s:%" PRIu64 " in %s%s", file ? file : "??",
                 count_at(line, "line"), function ? function : "??",
                 json_is_true(json_object_get(line, "inlined")) ? " (inlined)" : "");
    }
}

static void add_outcome(struct text *out, const json_t *path)
{
    if (string_at(path, "reason"))
        add_step(out, "stopped", "at the %s, %s: %s", string_at(path, "stopped_at"),
                 string_at(path, "reason"), string_at(path, "meaning"));
    add_detail(out, 0, "remedy", string_at(path, "remedy"));
}

static void add_path(struct text *out, const json_t *path)
{
    const char *source = string_at(path, "bytes_source");
    add_context(out, path);
    add_mapping(out, path);
    add_detail(out, 0, "build-id", string_at(path, "build_id"));
    add_details(out, 0, "searched", json_object_get(path, "searched"));
    add_detail(out, 0, "file", string_at(path, "file"));
    add_detail(out, 0, "identity", string_at(path, "evidence"));
    add_details(out, 0, "but", json_object_get(path, "contradictions"));
    add_symbol(out, path);
    if (string_at(path, "bytes"))
        add_step(out, "bytes", "%s%s%s", string_at(path, "bytes"), source ? ", from " : "",
                 source ? source : "");
    add_detail(out, 0, "", string_at(path, "bytes_caveat"));
    add_outcome(out, path);
}

void explain_address_text(struct text *out, const json_t *path)
{
    const json_t *candidates = json_object_get(path, "candidates");
    if (!candidates) {
        add_path(out, path);
        return;
    }
    add_detail(out, 0, "address", string_at(path, "address"));
    add_outcome(out, path);
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        text_add_char(out, '\n');
        add_path(out, json_array_get(candidates, i));
    }
}
