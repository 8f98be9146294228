/* The field `srccode`. */
#include "output/script/printer.h"

enum { INLINE_DEPTH_LIMIT = 64 };

static void add_keeping_tabs(struct text *out, struct span text)
{
    for (const uint8_t *tab; text.size && (tab = memchr(text.data, '\t', text.size));) {
        size_t before = (size_t)(tab - text.data);
        text_add_printable(out, text.data, before);
        text_add_char(out, '\t');
        text = (struct span){tab + 1, text.size - before - 1};
    }
    text_add_printable(out, text.data, text.size);
}

void add_source_code(struct text *out, struct printer *printer, const struct named_sample *sample)
{
    struct session *session = printer->script->session;
    const struct frame *frame = sample->frame;
    if (frame->object->kind == OBJECT_NONE)
        return;
    const struct frame_line *line = frame_source(session->resolver, frame)->lines;
    uint32_t tid = (uint32_t)sample->fields.tid;
    const struct frame_line *last = table_get(&printer->last_source_lines, tid);
    if (!line->file || (last && last->line == line->line && same_string(last->file, line->file)))
        return;
    struct source_position positions[INLINE_DEPTH_LIMIT];
    if (!object_positions(frame->object, frame->address, positions, COUNT_OF(positions)) ||
        !positions->file)
        return;
    struct span text = {0};
    const char *objection =
        source_files_indented_line(&printer->sources, frame->object, positions, &text);
    if (objection)
        notes_add(&session->notes, "only line numbers are shown: %s %s", positions->file,
                  objection);
    else if (!text.size)
        return;
    table_put(&printer->last_source_lines, tid, (void *)line);
    text_format(out, "|%-8u ", line->line);
    add_keeping_tabs(out, text);
    text_add_char(out, '\n');
}
