#include "output/script/branch_blocks.h"

#include "disasm/branch_kind.h"
#include "disasm/length.h"

#include <inttypes.h>

enum { KEPT_SIZE = 16 << 20, BRANCH_WIDTH = 30 };

struct block_maker {
    struct printer *printer;
    const struct view *view;
    struct printed_block *block;
    struct text *out;
};

void printed_blocks_free(struct printed_blocks *cache)
{
    table_free(&cache->blocks);
    arena_free(&cache->arena);
    text_free(&cache->text);
    text_free(&cache->bytes);
}

/* `before` takes the place of the new line and the blanks with which a sample's has it. */
static void add_line_of(struct block_maker *maker, const char *before, const struct frame *frame)
{
    AUTO_TEXT struct text line = {0};
    if (maker->block->key.fields & FIELD_SRCLINE)
        add_source_line(&line, maker->printer, frame, false);
    if (line.size)
        text_format(maker->out, "%s%s", before, text_string(&line) + strlen("\n  "));
}

static void add_label(struct block_maker *maker, const struct frame *frame)
{
    const struct function *function = frame->function;
    if (!function || function == maker->block->last_function)
        return;
    maker->block->last_function = function;
    text_format(maker->out, "\t%s", function->name);
    if (frame->address != function->start)
        text_format(maker->out, "+%" PRIu64, frame->address - function->start);
    text_add_char(maker->out, ':');
    add_line_of(maker, "\t", frame);
    text_add_char(maker->out, '\n');
}

static void add_code(struct block_maker *maker, const struct code *code, size_t length,
                     bool is_branch)
{
    struct text *out = maker->out;
    uint64_t fields = maker->block->key.fields;
    text_format(out, "\t%016" PRIx64 "\t", code->address);
    size_t start = out->size;
    struct instruction instruction;
    if (fields & FIELD_BRSTACKDISASM && decode_instruction(maker->printer, code, &instruction)) {
        text_add(out, instruction.text);
    } else {
        text_add(out, "insn: ");
        for (size_t i = 0; i < length; i++) {
            text_add(out, code->bytes.data[i] < 16 ? "0" : "");
            text_add_hex(out, code->bytes.data[i], 0);
            text_add_char(out, ' ');
        }
    }
    if (is_branch) {
        text_repeat(out, ' ', BRANCH_WIDTH - MIN(out->size - start, (size_t)BRANCH_WIDTH));
        text_add_char(out, '\t');
    }
    if (fields & FIELD_BRSTACKINSNLEN)
        text_format(out, is_branch ? "ilen: %zu\t" : "\tilen: %zu", length);
}

static enum block_end add_instructions(struct block_maker *maker, struct code code)
{
    struct printed_block *block = maker->block;
    const struct block_key *key = &block->key;
    for (;; code.continues = true) {
        size_t length = instruction_length(&code);
        if (!length)
            return key->leads_to_sample ? BLOCK_FALLS_SHORT : BLOCK_MISFITS;
        const struct frame *frame =
            lookup_frame(maker->printer->lookup, maker->view, MODE_UNKNOWN, code.address, false);
        bool is_last = code.address == key->end;
        add_label(maker, frame);
        add_code(maker, &code, length, is_last && !key->leads_to_sample);
        block->instructions++;
        if (is_last && !key->leads_to_sample) {
            size_t before = maker->out->size;
            add_line_of(maker, " srcline: ", frame);
            text_add(maker->out, maker->out->size > before ? "\t" : "");
            return BLOCK_ARRIVES;
        }
        text_add_char(maker->out, '\n');
        if (is_last)
            return BLOCK_ARRIVES;
        /* The kernel turns some of its calls and jumps into no-ops. */
        bool leaves = always_branches(&code) && (key->leads_to_sample || !frame->in_kernel);
        if (key->leads_to_sample && (leaves || length > key->end - code.address))
            return BLOCK_FALLS_SHORT;
        if (length > key->end - code.address)
            return BLOCK_MISFITS;
        if (leaves && !block->skips_branch)
            text_add(maker->out,
                     "\t... a branch is missing or repeated; the rest may not have run ...\n");
        block->skips_branch |= leaves;
        code.address += length;
        code.bytes = (struct span){code.bytes.data + length, code.bytes.size - length};
    }
}

static struct span keep(struct printed_blocks *cache, struct text *text)
{
    struct span kept = {arena_copy(&cache->arena, text_string(text), text->size), text->size};
    text->size = 0;
    return kept;
}

static void fill_block(struct printed_blocks *cache, struct printer *printer,
                       const struct view *view, struct printed_block *block)
{
    const struct frame *frame = block->key.frame;
    struct code code = {
        .arch = frame->object->arch ? frame->object->arch : printer->script->session->arch,
        .big_endian = frame->object->big_endian,
        .is_thumb = frame->function && frame->function->is_thumb,
        .address = block->key.start,
        .bytes = block->bytes,
    };
    struct block_maker maker = {printer, view, block, &cache->text};
    add_label(&maker, frame);
    block->label = keep(cache, &cache->text);
    bool is_known = code.arch && code.bytes.size > block->key.end - block->key.start;
    if (code.arch && code.bytes.size && (is_known || block->key.leads_to_sample))
        block->end = add_instructions(&maker, code);
    else
        block->end = BLOCK_UNKNOWN;
    block->text = keep(cache, &cache->text);
}

static void read_bytes(struct printed_blocks *cache, struct printer *printer,
                       const struct view *view, const struct block_key *key)
{
    struct object *object = key->frame->object;
    size_t size = (size_t)(key->end - key->start) + INSTRUCTION_SIZE_LIMIT;
    struct code_origin origin;
    cache->bytes.size = 0;
    uint8_t *room = (uint8_t *)text_room(&cache->bytes, size);
    cache->bytes.size = object_read(object, key->frame->address, view->time, room, size, &origin);
    if (!cache->bytes.size && object->kind != OBJECT_NONE)
        notes_add(&printer->script->session->notes, "no instruction bytes for %s: %s", object->path,
                  origin.remedy);
}

static bool has_key(const void *block, const void *key)
{
    const struct block_key *a = block, *b = key;
    return a->frame == b->frame && a->start == b->start && a->end == b->end &&
           a->fields == b->fields && a->leads_to_sample == b->leads_to_sample;
}

const struct printed_block *printed_block_find(struct printed_blocks *cache,
                                               struct printer *printer, const struct view *view,
                                               const struct block_key *key)
{
    uint64_t hash = (uintptr_t)key->frame + (key->start << 16) + (key->end << 40);
    struct printed_block *block = table_find(&cache->blocks, hash, has_key, key);
    /* Other code may be patched or generated anew. */
    enum object_kind kind = key->frame->object->kind;
    if (block && (kind == OBJECT_FILE || kind == OBJECT_VDSO))
        return block;
    read_bytes(cache, printer, view, key);
    if (block && block->bytes.size == cache->bytes.size &&
        !memcmp(block->bytes.data, cache->bytes.data, block->bytes.size))
        return block;
    if (cache->arena.size > KEPT_SIZE) {
        table_free(&cache->blocks);
        arena_free(&cache->arena);
        block = NULL;
    }
    if (!block) {
        block = ARENA_NEW(&cache->arena, struct printed_block);
        table_add(&cache->blocks, hash, block);
    }
    *block = (struct printed_block){*key, .bytes = keep(cache, &cache->bytes)};
    fill_block(cache, printer, view, block);
    return block;
}
