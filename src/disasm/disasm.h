/*
 * Bytes to instructions, for any architecture, through LLVM, capstone or objdump. A disassembler
 * belongs to one thread, and loads nothing until it is first used.
 */
#pragma once

#include "arch/arch.h"
#include "base/error.h"
#include "base/reader.h"

/* As the user typed them; each may be NULL. The strings outlive the disassembler. */
struct disassembler_options {
    const char *backends; /* "llvm", "capstone", "objdump", or several with commas, in order */
    const char *objdump;  /* its path */
    const char *syntax;   /* "att" or "intel"; only x86 has a choice */
};

struct code {
    const struct arch *arch; /* NULL if unknown */
    bool big_endian;         /* of the data; the instruction set knows its own order */
    bool is_thumb;
    bool continues; /* it follows the instruction last decoded, whose IT block it may be in */
    uint64_t address;
    /* From `address` on. Give the rest of the function if known: objdump decodes it in one run. */
    struct span bytes;
};

enum { INSTRUCTION_SIZE_LIMIT = 16, INSTRUCTION_TEXT_LIMIT = 160 };

enum instruction_kind {
    INSTRUCTION_PLAIN,
    INSTRUCTION_JUMP,
    INSTRUCTION_CALL,
    INSTRUCTION_UNDECODED, /* the text is a directive such as ".byte 0x06" */
};

struct instruction {
    enum instruction_kind kind;
    uint8_t length;  /* at least 1, and within the bytes given */
    bool has_target; /* a direct jump or call */
    uint64_t target;
    bool has_reference; /* it reads, or takes the address of, `reference`, relative to itself */
    uint64_t reference;
    uint8_t literal_size;   /* how many bytes it reads there, if that may be a literal pool */
    bool ends_with_address; /* the text ends with the target or reference, as 0x... */
    const char *backend;    /* which one decoded it; NULL if none did */
    char text[INSTRUCTION_TEXT_LIMIT]; /* printable: the mnemonic, one space, the operands */
};

/* Fails, with a usage error, on an unknown back end or syntax. */
struct disassembler *disassembler_create(const struct disassembler_options *options,
                                         struct error *error);
void disassembler_destroy(struct disassembler *disassembler);

/*
 * The first instruction of `code`, which is not empty, from the first back end that can decode it.
 * False only if no back end has the architecture; the error then names a package to install.
 */
bool disassemble(struct disassembler *disassembler, const struct code *code,
                 struct instruction *instruction, struct error *error);
/* An undecoded instruction of these bytes, or of as many as an instruction can have. */
void describe_as_bytes(struct span bytes, struct instruction *instruction);
