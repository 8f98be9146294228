/* A sample's registers and page sizes, and the instruction at its address. */
#include "output/script/printer.h"

#include <inttypes.h>

/* More than one instruction, since objdump decodes all that it is given in one run. */
enum { CODE_WINDOW = 256 };

const char *register_name(const struct arch *arch, unsigned index)
{
    return arch && index < arch->register_count ? arch->registers[index].name : "unknown";
}

void add_page_size(struct text *out, uint64_t size)
{
    const char *unit = "BKMG";
    for (; size >= 2048 && unit[1]; size /= 1024)
        unit++;
    if (size)
        text_format(out, " %" PRIu64 "%c", size, *unit);
    else
        text_add(out, " N/A");
}

void add_registers(struct text *out, const struct arch *arch,
                   const struct sample_registers *registers)
{
    if (!registers->values.count)
        return;
    text_format(out, " ABI:%" PRIu64 " ", registers->abi);
    for (unsigned index = 0; index < 64; index++) {
        uint64_t value;
        if (!sample_register(registers, index, &value))
            continue;
        text_add_padded(out, register_name(arch, index), 5);
        text_add(out, ":0x");
        text_add_hex(out, value, 0);
        text_add_char(out, ' ');
    }
}

bool decode_instruction(struct printer *printer, const struct code *code,
                        struct instruction *instruction)
{
    struct error error;
    if (!printer->disassembler)
        printer->disassembler =
            disassembler_create(&printer->script->options->disassembler, &error);
    if (printer->disassembler && disassemble(printer->disassembler, code, instruction, &error))
        return true;
    notes_add(&printer->script->session->notes, "%s", error.message);
    return false;
}

static bool decode(struct printer *printer, const struct named_sample *sample, struct span bytes,
                   struct instruction *instruction)
{
    struct session *session = printer->script->session;
    const struct frame *frame = sample->frame;
    const struct sample *fields = &sample->fields;
    struct code code = {
        .arch = frame->object->arch ? frame->object->arch : session->arch,
        .big_endian = frame->object->big_endian,
        .is_thumb = fields->event->from_trace && !fields->record
                        ? fields->is_thumb
                        : frame->function && frame->function->is_thumb,
        .address = fields->ip,
        .bytes = bytes,
    };
    return decode_instruction(printer, &code, instruction);
}

void add_instruction(struct text *out, struct printer *printer, uint64_t fields,
                     const struct named_sample *sample)
{
    struct session *session = printer->script->session;
    const struct frame *frame = sample->frame;
    size_t length = sample->fields.instruction_size;
    bool must_decode = !length || (fields & FIELD_DISASM);
    uint8_t bytes[CODE_WINDOW];
    struct code_origin origin;
    size_t size = object_read(frame->object, frame->address, sample->view.time, bytes,
                              must_decode ? sizeof bytes : length, &origin);
    if (!size && frame->object->kind != OBJECT_NONE && frame->function)
        notes_add(&session->notes, "no instruction bytes for %s: %s", frame->object->path,
                  origin.remedy);

    struct instruction instruction;
    bool decoded =
        size && must_decode && decode(printer, sample, (struct span){bytes, size}, &instruction);
    if (decoded && !length)
        length = instruction.length;
    if (fields & FIELD_INSNLEN) {
        text_add(out, " ilen: ");
        text_add_unsigned(out, length, 0);
    }
    if ((fields & FIELD_INSN) && length && length <= size) {
        text_add(out, " insn:");
        for (size_t i = 0; i < length; i++) {
            text_add(out, bytes[i] < 16 ? " 0" : " ");
            text_add_hex(out, bytes[i], 0);
        }
    }
    if ((fields & FIELD_DISASM) && decoded) {
        text_add(out, "\t\t");
        text_add(out, instruction.text);
    }
}
