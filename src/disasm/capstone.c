/* capstone, loaded on demand: its tables would slow down the start of every command. */
#include "disasm/backend.h"

#if HAVE_CAPSTONE

#include "base/library.h"
#include "disasm/encoding.h"

#include <capstone.h>

#define QUOTED(token) #token
#define FILE_NAME(version) "libcapstone.so." QUOTED(version)

#define FUNCTIONS(EACH) \
    EACH(open) EACH(option) EACH(malloc) EACH(disasm_iter) EACH(free) EACH(close)
#define MEMBER(name) __typeof__(cs_##name) *(name);

static struct {
    FUNCTIONS(MEMBER)
} cs;

static struct library library = {FILE_NAME(CS_API_MAJOR), &cs, "cs_", FUNCTIONS(LIBRARY_NAME),
                                 "PERFATLAS_CAPSTONE"};

struct capstone {
    csh handle;
    cs_arch arch;
    cs_insn *instruction;
};

static const struct machine {
    uint16_t elf_machine;
    cs_arch arch;
    cs_mode mode;
} machines[] = {
    {EM_X86_64, CS_ARCH_X86, CS_MODE_64},     {EM_386, CS_ARCH_X86, CS_MODE_32},
    {EM_AARCH64, CS_ARCH_ARM64, CS_MODE_ARM}, {EM_ARM, CS_ARCH_ARM, CS_MODE_ARM},
    {EM_PPC64, CS_ARCH_PPC, CS_MODE_64},      {EM_S390, CS_ARCH_SYSZ, CS_MODE_BIG_ENDIAN},
    {EM_SPARCV9, CS_ARCH_SPARC, CS_MODE_V9},
};

static bool start(struct capstone *capstone, const struct instruction_set *set, struct error *why)
{
    const struct machine *machine = machines;
    while (machine->elf_machine != set->arch->elf_machine) {
        if (++machine == machines + COUNT_OF(machines))
            return failure(why, "capstone lacks it");
    }
    if (!library_load(&library))
        return failure(why, "capstone is not installed (Debian package libcapstone%d)",
                       CS_API_MAJOR);
    cs_mode mode = machine->mode | (set->big_endian ? CS_MODE_BIG_ENDIAN : 0) |
                   (set->is_thumb ? CS_MODE_THUMB : 0);
    capstone->arch = machine->arch;
    return cs.open(machine->arch, mode, &capstone->handle) == CS_ERR_OK ||
           failure(why, "the installed capstone lacks it");
}

static void *capstone_open(const struct instruction_set *set,
                           const struct disassembler_options *options, struct error *why)
{
    (void)options;
    struct capstone *capstone = NEW(struct capstone);
    if (!start(capstone, set, why)) {
        free(capstone);
        return NULL;
    }
    if (capstone->arch == CS_ARCH_X86 && !set->intel_syntax)
        cs.option(capstone->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    capstone->instruction = memory_check(cs.malloc(capstone->handle));
    return capstone;
}

static bool decode_one(struct capstone *capstone, const uint8_t *bytes, size_t size,
                       uint64_t address)
{
    return cs.disasm_iter(capstone->handle, &bytes, &size, &address, capstone->instruction);
}

/*
 * capstone 4 takes rdpid for rdseed; 4 and 5 leave out the operands of ud0 and ud1. Returns the
 * true length if it has just done so, or else 0.
 */
static size_t misread_x86_length(struct capstone *capstone, struct span bytes)
{
    const cs_insn *instruction = capstone->instruction;
    size_t length = instruction->size;
    if (starts_with(instruction->mnemonic, "rdseed"))
        return memchr(bytes.data, 0xf3, x86_prefix_count(bytes)) ? length : 0;
    const char *name = instruction->mnemonic;
    if (*instruction->op_str ||
        !(same_string(name, "ud0") || same_string(name, "ud1") || same_string(name, "ud2b")))
        return 0;
    /* imul has operands of the same form. */
    uint8_t as_imul[INSTRUCTION_SIZE_LIMIT];
    memcpy(as_imul, bytes.data, bytes.size);
    as_imul[length - 1] = 0xaf;
    return decode_one(capstone, as_imul, bytes.size, 0) ? instruction->size : length;
}

/* It shows pointer authentication and branch target marks by their numbers. */
static const char *arm64_hint_name(const cs_insn *instruction)
{
    static const char *const names[] = {
        [7] = "xpaclri",  [20] = "csdb",   [24] = "paciaz",  [25] = "paciasp", [26] = "pacibz",
        [27] = "pacibsp", [28] = "autiaz", [29] = "autiasp", [30] = "autibz",  [31] = "autibsp",
        [32] = "bti",     [34] = "bti c",  [36] = "bti j",   [38] = "bti jc",
    };
    if (!same_string(instruction->mnemonic, "hint"))
        return NULL;
    unsigned long number = strtoul(instruction->op_str + strlen("#"), NULL, 0);
    return number < COUNT_OF(names) ? names[number] : NULL;
}

static size_t capstone_decode(void *decoder, const struct code *code, struct text *text)
{
    struct capstone *capstone = decoder;
    cs_insn *instruction = capstone->instruction;
    struct span bytes = {code->bytes.data, MIN(code->bytes.size, (size_t)INSTRUCTION_SIZE_LIMIT)};
    if (!decode_one(capstone, bytes.data, bytes.size, code->address))
        return 0;
    size_t misread = capstone->arch == CS_ARCH_X86 ? misread_x86_length(capstone, bytes) : 0;
    if (misread)
        return misread;
    const char *hint = capstone->arch == CS_ARCH_ARM64 ? arm64_hint_name(instruction) : NULL;
    if (hint)
        text_add(text, hint);
    else
        text_format(text, "%s %s", instruction->mnemonic, instruction->op_str);
    return instruction->size;
}

static void capstone_close(void *decoder)
{
    struct capstone *capstone = decoder;
    cs.free(capstone->instruction, 1);
    cs.close(&capstone->handle);
    free(capstone);
}

const struct backend capstone_backend = {"capstone", capstone_open, capstone_decode,
                                         capstone_close};

#else

static void *capstone_open(const struct instruction_set *set,
                           const struct disassembler_options *options, struct error *why)
{
    (void)set;
    (void)options;
    error_set(why, ERROR_FAILURE, "this build has no capstone (Debian package libcapstone-dev)");
    return NULL;
}

const struct backend capstone_backend = {"capstone", capstone_open};

#endif
