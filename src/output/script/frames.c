/* The text of frames, which is made once and then copied. */
#include "base/lines.h"
#include "output/script/address.h"
#include "output/script/printer.h"

enum {
    FIELDS_OF_FRAMES = FIELD_SYM | FIELD_SYMOFF | FIELD_DSO | FIELD_DSOFF | FIELD_SRCLINE,
};

/* Text up to this size is copied as a whole block, which takes no call. */
enum { SHORT_REST = 64, PREFETCHED_LEVELS = 2 };

/* Each thread has its own texts, and in a long recording most are never needed again. */
enum { KEPT_SIZE = 4 << 20 };

/* Names run to kilobytes and have many frames each, so they are not copied in here. */
struct frame_text {
    uint64_t address; /* as it last ran */
    char digits[ADDRESS_WIDTH];
    struct span name;
    size_t rest_size;
    char rest[]; /* at least SHORT_REST bytes */
};

static struct span name_of(uint64_t fields, const struct frame *frame)
{
    if (!(fields & FIELD_SYM))
        return span_of_string("");
    if (!frame->function)
        return span_of_string("[unknown]");
    return (struct span){(const uint8_t *)frame->function->name, frame->function->name_size};
}

static void add_name(struct text *out, uint64_t fields, struct span name)
{
    if (!(fields & FIELD_SYM))
        return;
    text_add_char(out, ' ');
    text_add_bytes(out, name.data, name.size);
}

static void add_offset_and_object(struct text *out, uint64_t fields, const struct frame *frame)
{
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

void add_frame_name(struct text *out, uint64_t fields, const struct frame *frame)
{
    add_name(out, fields, name_of(fields, frame));
    add_offset_and_object(out, fields, frame);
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

struct frame_texts *frame_texts_for(struct printer *printer, uint64_t fields, bool in_stack)
{
    uint64_t key = (fields & FIELDS_OF_FRAMES) << 1 | in_stack;
    struct frame_texts *texts = table_get(&printer->texts, key);
    if (!texts) {
        texts = ARENA_NEW(&printer->arena, struct frame_texts);
        *texts = (struct frame_texts){fields, in_stack};
        table_add(&printer->texts, key, texts);
    }
    return texts;
}

static void forget_texts(struct printer *printer)
{
    struct frame_texts *texts;
    for (size_t at = 0; (texts = table_next(&printer->texts, &at));) {
        array_free(&texts->by_id);
        table_free(&texts->by_object);
    }
    arena_free(&printer->texts_arena);
}

void frame_texts_free(struct printer *printer)
{
    forget_texts(printer);
    table_free(&printer->texts);
    array_free(&printer->stack_texts);
}

static struct frame_text *make_text(struct printer *printer, uint64_t fields,
                                    const struct frame *frame, bool in_stack)
{
    struct text *rest = &printer->scratch;
    rest->size = 0;
    add_offset_and_object(rest, fields, frame);
    if (in_stack && fields & FIELD_SRCLINE)
        add_source_line(rest, printer, frame, !printer->script->replay_options->no_inline);
    if (in_stack)
        text_add(rest, frame_is_inlined(frame) ? " (inlined)\n" : "\n");
    struct frame_text *text =
        arena_new(&printer->texts_arena, 1, sizeof *text + MAX(rest->size, SHORT_REST));
    write_address(text->digits, 0);
    text->name = name_of(fields, frame);
    text->rest_size = rest->size;
    memcpy(text->rest, text_string(rest), rest->size);
    return text;
}

static struct frame_text *add_text(struct printer *printer, struct frame_texts *texts,
                                   const struct frame *frame)
{
    bool shows_address = texts->fields & (FIELD_DSOFF | FIELD_SRCLINE);
    bool is_shared = !frame->function && !shows_address;
    struct frame_text *text =
        is_shared ? table_get(&texts->by_object, (uintptr_t)frame->object) : NULL;
    if (!text) {
        text = make_text(printer, texts->fields, frame, texts->in_stack);
        if (is_shared)
            table_add(&texts->by_object, (uintptr_t)frame->object, text);
    }
    printer->highest_id = MAX(printer->highest_id, frame->id);
    return *array_at(&texts->by_id, frame->id) = text;
}

static inline struct frame_text *text_of(struct printer *printer, struct frame_texts *texts,
                                         const struct frame *frame)
{
    if (frame->id < texts->by_id.count && texts->by_id.items[frame->id])
        return texts->by_id.items[frame->id];
    return add_text(printer, texts, frame);
}

void add_frame(struct text *out, struct printer *printer, const struct layout *layout,
               const struct frame *frame)
{
    const struct frame_text *text = text_of(printer, layout->plain_texts, frame);
    add_name(out, layout->fields, text->name);
    text_add_bytes(out, text->rest, text->rest_size);
}

void add_stack(struct text *out, struct printer *printer, const struct layout *layout,
               const struct named_sample *sample)
{
    /* First all the texts, whose cache misses then overlap. */
    array_reserve(&printer->stack_texts, sample->depth);
    struct frame_text **texts = printer->stack_texts.items;
    const struct stack_entry *stack = sample->stack;
    size_t depth = sample->depth;
    size_t name_start = 1 + ADDRESS_WIDTH + (layout->fields & FIELD_SYM ? 1 : 0);
    size_t size = depth * name_start;
    for (size_t i = 0; i < depth; i++) {
        const struct frame_text *text = texts[i] =
            text_of(printer, layout->stack_texts, stack[i].frame);
        prefetch(text->name.data);
        size += text->name.size + text->rest_size;
    }
    char *room = text_room(out, size + SHORT_REST);
    out->size += size;
    for (size_t i = 0; i < depth; i++) {
        struct frame_text *text = texts[i];
        if (text->address != stack[i].address)
            write_address(text->digits, text->address = stack[i].address);
        room[0] = '\t';
        memcpy(room + 1, text->digits, ADDRESS_WIDTH);
        room[1 + ADDRESS_WIDTH] = ' ';
        room = mempcpy(room + name_start, text->name.data, text->name.size);
        size_t rest_size = text->rest_size;
        if (rest_size <= SHORT_REST)
            memcpy(room, text->rest, SHORT_REST);
        else
            memcpy(room, text->rest, rest_size);
        room += rest_size;
    }
}

void prepare_frame_texts(struct printer *printer, const struct sample_group *group)
{
    /* The second term keeps the cost of starting `by_id` afresh in proportion. */
    if (printer->texts_arena.size > KEPT_SIZE + printer->highest_id * sizeof(void *))
        forget_texts(printer);
    const struct frame_text *soon[SAMPLE_GROUP_SIZE * PREFETCHED_LEVELS];
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++) {
        const struct named_sample *sample = group->items[i];
        const struct frame_texts *texts = layout_of(printer, sample->fields.event)->stack_texts;
        for (size_t level = 0; level < MIN(sample->depth, PREFETCHED_LEVELS); level++) {
            uint32_t id = sample->stack[level].frame->id;
            if (id >= texts->by_id.count || !texts->by_id.items[id])
                continue;
            soon[count++] = texts->by_id.items[id];
            prefetch(texts->by_id.items[id]);
            prefetch(texts->by_id.items[id]->rest + SHORT_REST - 1);
        }
    }
    for (size_t i = 0; i < count; i++)
        prefetch(soon[i]->name.data);
}
