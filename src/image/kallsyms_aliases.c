#include "image/kallsyms_aliases.h"

#include "base/lines.h"
#include "base/memory.h"

#include <ctype.h>

static bool has_at(struct span name, size_t offset, const char *part)
{
    struct reader reader = reader_at(name, offset, false);
    return span_is(read_span(&reader, strlen(part)), part);
}

/* Whether the name is __WORD_... or __..._WORD. */
static bool is_framed_by(struct span name, const char *word)
{
    size_t size = strlen(word);
    return name.size > size + 3 && has_at(name, 0, "__") &&
           ((has_at(name, 2, word) && name.data[size + 2] == '_') ||
            (has_at(name, name.size - size, word) && name.data[name.size - size - 1] == '_'));
}

bool is_image_mark(struct span name)
{
    return span_is(name, "_etext") || span_is(name, "_einittext") || span_is(name, "_edata") ||
           span_is(name, "_end");
}

bool is_end_mark(struct span name)
{
    return is_image_mark(name) ||
           (name.size > 6 && has_at(name, 0, "__") && has_at(name, name.size - 4, "_end"));
}

enum alias_kind { SECTION_END, TEXT_START, SECTION_START, OWN_NAME };

/* A linker script's marks share their address with whatever comes first after them. */
static enum alias_kind kind_of(struct span name)
{
    static const char *const text_starts[] = {
        "_text", "_stext", "_sinittext", "_entry_trampoline", "__pi__text", "__pi__stext", "_sdata",
    };
    for (size_t i = 0; i < COUNT_OF(text_starts); i++)
        if (span_is(name, text_starts[i]))
            return TEXT_START;
    if (has_at(name, 0, "__pfx_"))
        return OWN_NAME;
    if (is_framed_by(name, "end") || is_framed_by(name, "stop"))
        return SECTION_END;
    return is_framed_by(name, "start") || is_framed_by(name, "begin") ? SECTION_START : OWN_NAME;
}

/*
 * perf shows the last alias of the types that it reads. Marks aside, this is higher for what the
 * kernel lists later: its build sorts the image's names, and a module has its local symbols first.
 */
uint64_t alias_rank(char type, struct span name, bool in_module)
{
    uint64_t rank = strchr("twdb", type | 0x20) != NULL;
    if (in_module)
        return rank << 1 |
               (isupper(type) || span_is(name, "init_module") || span_is(name, "cleanup_module"));
    uint32_t underscores = 0;
    while (underscores < name.size && name.data[underscores] == '_')
        underscores++;
    rank = rank << 2 | kind_of(name);
    rank = rank << 1 | ((type | 0x20) == 'w');
    return rank << 32 | underscores;
}
