#include "base/array.h"
#include "disasm/backend.h"
#include "disasm/encoding.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

enum { BACKEND_COUNT = 3, IT_BLOCK_LIMIT = 4 };

static const struct backend *const all_backends[BACKEND_COUNT] = {&llvm_backend, &capstone_backend,
                                                                  &objdump_backend};

/* One back end for one instruction set, opened when it is first needed. */
struct decoder {
    bool tried;
    void *state;
    struct error why_not;
};

struct decoders {
    struct instruction_set set;
    struct decoder of[BACKEND_COUNT];
};

struct disassembler {
    struct disassembler_options options;
    bool intel_syntax;
    const struct backend *backends[BACKEND_COUNT];
    size_t backend_count;
    ARRAY(struct decoders) decoders;
    struct text raw;
};

static bool add_backend(struct disassembler *disassembler, const char *name, size_t length)
{
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        const struct backend *backend = all_backends[i];
        if (strlen(backend->name) != length || strncasecmp(name, backend->name, length) != 0)
            continue;
        for (size_t known = 0; known < disassembler->backend_count; known++) {
            if (disassembler->backends[known] == backend)
                return true;
        }
        disassembler->backends[disassembler->backend_count++] = backend;
        return true;
    }
    return false;
}

static bool configure(struct disassembler *disassembler, struct error *error)
{
    const char *syntax = disassembler->options.syntax;
    disassembler->intel_syntax = same_string(syntax, "intel");
    if (syntax && !disassembler->intel_syntax && !same_string(syntax, "att"))
        return usage_failure(error, "unknown syntax '%s'; -M takes att or intel", syntax);
    const char *list = disassembler->options.backends;
    for (const char *name = list ? list : "llvm,capstone,objdump";; name++) {
        size_t length = strcspn(name, ",");
        if (!add_backend(disassembler, name, length))
            return usage_failure(error,
                                 "unknown disassembler '%.*s'; choose llvm, capstone or objdump",
                                 (int)length, name);
        name += length;
        if (!*name)
            return true;
    }
}

struct disassembler *disassembler_create(const struct disassembler_options *options,
                                         struct error *error)
{
    struct disassembler *disassembler = NEW(struct disassembler);
    disassembler->options = *options;
    if (configure(disassembler, error))
        return disassembler;
    disassembler_destroy(disassembler);
    return NULL;
}

void disassembler_destroy(struct disassembler *disassembler)
{
    if (!disassembler)
        return;
    array_each (decoders, &disassembler->decoders) {
        for (size_t i = 0; i < disassembler->backend_count; i++) {
            if (decoders->of[i].state)
                disassembler->backends[i]->close(decoders->of[i].state);
        }
    }
    array_free(&disassembler->decoders);
    text_free(&disassembler->raw);
    free(disassembler);
}

static struct decoders *decoders_for(struct disassembler *disassembler, const struct code *code)
{
    struct instruction_set set = {code->arch, instructions_are_big_endian(code), code->is_thumb,
                                  disassembler->intel_syntax && arch_is_x86(code->arch)};
    array_each (decoders, &disassembler->decoders) {
        if (decoders->set.arch == set.arch && decoders->set.big_endian == set.big_endian &&
            decoders->set.is_thumb == set.is_thumb)
            return decoders;
    }
    array_push(&disassembler->decoders, (struct decoders){.set = set});
    return &disassembler->decoders.items[disassembler->decoders.count - 1];
}

static bool starts_comment(const char *word)
{
    size_t length = strcspn(word, " \t");
    return (length == 1 && strchr("#@;!", *word)) || starts_with(word, "//");
}

/* Single spaces, plain ASCII, no comment, and room for an address. */
static void tidy_text(const char *raw, char *text)
{
    size_t size = 0;
    bool after_blank = false;
    for (; *raw && size < INSTRUCTION_TEXT_LIMIT - sizeof " 0x0123456789abcdef" - 1; raw++) {
        if (*raw <= ' ' || *raw > '~') {
            after_blank = size;
            continue;
        }
        if (after_blank && starts_comment(raw))
            break;
        if (after_blank)
            text[size++] = ' ';
        after_blank = false;
        text[size++] = *raw;
    }
    text[size] = '\0';
}

static void replace_last_operand(char *text, uint64_t address)
{
    char *end = text + strlen(text);
    char *operand = end;
    while (operand > text && operand[-1] != ' ' && operand[-1] != ',')
        operand--;
    if (operand == text) {
        *end = ' ';
        operand = end + 1;
    }
    snprintf(operand, (size_t)(text + INSTRUCTION_TEXT_LIMIT - operand), "0x%" PRIx64, address);
}

static void describe(const struct code *code, const char *raw, struct instruction *instruction)
{
    uint16_t machine = code->arch->elf_machine;
    tidy_text(raw, instruction->text);
    find_target(code, instruction);
    instruction->ends_with_address =
        instruction->has_target ||
        (instruction->has_reference && (machine == EM_AARCH64 || machine == EM_S390));
    if (instruction->ends_with_address)
        replace_last_operand(instruction->text, instruction->has_target ? instruction->target
                                                                        : instruction->reference);
}

void describe_as_bytes(struct span bytes, struct instruction *instruction)
{
    size_t length = MIN(bytes.size, (size_t)INSTRUCTION_SIZE_LIMIT);
    *instruction = (struct instruction){INSTRUCTION_UNDECODED, (uint8_t)length, .text = ".byte"};
    char *end = instruction->text + strlen(instruction->text);
    for (size_t i = 0; i < length; i++)
        end += sprintf(end, "%s 0x%02x", i ? "," : "", bytes.data[i]);
}

/* The libraries remember that a Thumb IT block is open, wherever the next instruction lies. */
static void leave_it_block(const struct backend *backend, void *state, const struct code *code,
                           struct text *scratch)
{
    static const uint8_t nop[] = {0x00, 0xbf};
    struct code filler = {code->arch, .is_thumb = true, .bytes = {nop, sizeof nop}};
    for (int i = 0; i < IT_BLOCK_LIMIT; i++)
        backend->decode(state, &filler, scratch);
}

static bool explain_absence(const struct disassembler *disassembler,
                            const struct decoders *decoders, struct error *error)
{
    AUTO_TEXT struct text causes = {0};
    for (size_t i = 0; i < disassembler->backend_count; i++)
        text_format(&causes, "%s%s", i ? "; " : "", decoders->of[i].why_not.message);
    return failure(error, "no disassembler for %s: %s", decoders->set.arch->name,
                   text_string(&causes));
}

bool disassemble(struct disassembler *disassembler, const struct code *code,
                 struct instruction *instruction, struct error *error)
{
    if (!code->arch)
        return failure(error, "the architecture of this code is not known; name it with --arch");
    struct decoders *decoders = decoders_for(disassembler, code);
    struct text *raw = &disassembler->raw;
    bool any_backend = false;
    size_t to_skip = 0;
    for (size_t i = 0; i < disassembler->backend_count; i++) {
        const struct backend *backend = disassembler->backends[i];
        struct decoder *decoder = &decoders->of[i];
        if (!decoder->tried)
            decoder->state =
                backend->open(&decoders->set, &disassembler->options, &decoder->why_not);
        decoder->tried = true;
        if (!decoder->state)
            continue;
        any_backend = true;
        if (code->is_thumb && !code->continues)
            leave_it_block(backend, decoder->state, code, raw);
        raw->size = 0;
        size_t length = backend->decode(decoder->state, code, raw);
        if (length && raw->size) {
            *instruction =
                (struct instruction){.length = (uint8_t)length, .backend = backend->name};
            describe(code, text_string(raw), instruction);
            return true;
        }
        to_skip = to_skip ? to_skip : length;
    }
    to_skip = MIN(to_skip ? to_skip : announced_length(code), code->bytes.size);
    describe_as_bytes((struct span){code->bytes.data, to_skip}, instruction);
    return any_backend || explain_absence(disassembler, decoders, error);
}
