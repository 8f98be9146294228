/* The text of frames, which is made once for each and then copied. */
#include "render/script/address.h"
#include "render/script/printer.h"

enum {
    FIELDS_OF_FRAMES = FIELD_SYM | FIELD_SYMOFF | FIELD_DSO | FIELD_DSOFF | FIELD_SRCLINE,
};

void add_frame_name(struct text *out, uint32_t fields, const struct frame *frame)
{
    if (fields & FIELD_SYM) {
        text_add_char(out, ' ');
        text_add(out, frame->function ? frame->function->name : "[unknown]");
    }
    if ((fields & FIELD_SYM) && (fields & FIELD_SYMOFF) && frame->function) {
        text_add(out, "+0x");
        text_add_hex(out, frame->address - frame->function->start, 0);
    }
    if (!(fields & FIELD_DSO) || frame_is_inlined(frame))
        return;
    text_add(out, " (");
    text_add(out, frame->object->path);
    if ((fields & FIELD_DSOFF) && frame->object->kind != OBJECT_NONE) {
        text_add(out, "+0x");
        text_add_hex(out, frame->file_offset, 0);
    }
    text_add_char(out, ')');
}

/* Where inlined frames are shown, a real frame's line is that of its call to them. */
void add_source_line(struct text *out, const struct printer *printer, const struct frame *frame,
                     bool of_call)
{
    if (frame->object->kind == OBJECT_NONE)
        return;
    const struct frame_source *source = frame_source(printer->script->session->resolver, frame);
    const struct frame_line *line = &source->lines[of_call ? source->count - 1 : 0];
    if (line->file) {
        bool full = printer->script->options->full_source_path;
        text_format(out, "\n  %s:%u", full ? line->file : base_name(line->file), line->line);
    } else {
        text_format(out, "\n  %s[", frame->object->name);
        text_add_hex(out, frame->address, 0);
        text_add_char(out, ']');
    }
}

frame_texts *frame_texts_for(struct printer *printer, uint32_t fields, bool in_stack)
{
    uint64_t key = (uint64_t)(fields & FIELDS_OF_FRAMES) << 1 | in_stack;
    frame_texts *texts = table_get(&printer->texts, key);
    if (!texts) {
        texts = ARENA_NEW(&printer->arena, frame_texts);
        table_add(&printer->texts, key, texts);
    }
    return texts;
}

void frame_texts_free(struct printer *printer)
{
    frame_texts *texts;
    for (size_t at = 0; (texts = table_next(&printer->texts, &at));)
        array_free(texts);
    table_free(&printer->texts);
}

static struct frame_text keep_tail(struct printer *printer, const struct text *out, size_t from)
{
    return (struct frame_text){arena_copy(&printer->arena, out->data + from, out->size - from),
                               out->size - from};
}

void add_frame(struct text *out, struct printer *printer, const struct layout *layout,
               const struct frame *frame)
{
    struct frame_text *text = array_at(layout->plain_texts, frame->id);
    if (text->bytes) {
        text_add_bytes(out, text->bytes, text->size);
        return;
    }
    size_t from = out->size;
    add_frame_name(out, layout->fields, frame);
    *text = keep_tail(printer, out, from);
}

static struct frame_text add_new_stack_frame(struct text *out, struct printer *printer,
                                             uint32_t fields, const struct frame *frame)
{
    size_t from = out->size;
    add_frame_name(out, fields, frame);
    if (fields & FIELD_SRCLINE)
        add_source_line(out, printer, frame, !printer->script->replay_options->no_inline);
    text_add(out, frame_is_inlined(frame) ? " (inlined)\n" : "\n");
    return keep_tail(printer, out, from);
}

void add_stack(struct text *out, struct printer *printer, const struct layout *layout,
               const struct named_sample *sample)
{
    for (size_t i = 0; i < sample->depth; i++) {
        const struct stack_entry *entry = &sample->stack[i];
        struct frame_text *text = array_at(layout->stack_texts, entry->frame->id);
        char *room = text_room(out, 1 + ADDRESS_WIDTH + text->size);
        room[0] = '\t';
        write_address(room + 1, entry->address);
        out->size += 1 + ADDRESS_WIDTH;
        if (text->bytes) {
            memcpy(room + 1 + ADDRESS_WIDTH, text->bytes, text->size);
            out->size += text->size;
        } else {
            *text = add_new_stack_frame(out, printer, layout->fields, entry->frame);
        }
    }
}
