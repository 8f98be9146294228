/* LLVM's C interface, from whichever shared library is installed. It needs no headers to build. */
#include "base/library.h"
#include "disasm/backend.h"
#include "disasm/encoding.h"
#include "disasm/llvm_demangle.h"
#include "disasm/llvm_features.h"

#include <dlfcn.h>
#include <stdio.h>

enum { OLDEST_VERSION = 13, NEWEST_VERSION = 40 };
enum { OPTION_HEXADECIMAL = 2, OPTION_OTHER_SYNTAX = 4 };

static struct {
    void *(*create)(const char *triple, const char *cpu, const char *features, void *user,
                    int tag_type, void *operand_callback, void *symbol_callback);
    int (*set_options)(void *context, uint64_t options);
    size_t (*decode)(void *context, const uint8_t *bytes, uint64_t size, uint64_t address,
                     char *text, size_t text_size);
    void (*dispose)(void *context);
} api;

static void *open_newest(void)
{
    for (int version = NEWEST_VERSION; version >= OLDEST_VERSION; version--) {
        char names[3][32];
        snprintf(names[0], sizeof names[0], "libLLVM.so.%d.1", version);
        snprintf(names[1], sizeof names[1], "libLLVM-%d.so.1", version);
        snprintf(names[2], sizeof names[2], "libLLVM-%d.so", version);
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            void *handle = dlopen(names[i], RTLD_LAZY);
            if (handle)
                return handle;
        }
    }
    return NULL;
}

static struct library library = {
    "libLLVM.so",     &api,
    "LLVM",           "CreateDisasmCPUFeatures SetDisasmOptions DisasmInstruction DisasmDispose",
    "PERFATLAS_LLVM", open_newest,
};

/* LLVM has no C interface for this. The name is passed as libstdc++'s std::string_view. */
char *llvm_demangle(const char *name, bool with_parameters)
{
    struct string_view {
        size_t size;
        const char *data;
    };
    static const char symbol[] =
        "_ZN4llvm15itaniumDemangleESt17basic_string_viewIcSt11char_traitsIcEEb";
    void *address = library_load(&library) ? dlsym(library.handle, symbol) : NULL;
    char *(*demangle)(struct string_view name, bool with_parameters);
    memcpy((void *)&demangle, (const void *)&address, sizeof demangle);
    return address ? demangle((struct string_view){strlen(name), name}, with_parameters) : NULL;
}

static unsigned loaded_version(void)
{
    unsigned major = OLDEST_VERSION;
    void (*get_version)(unsigned *major, unsigned *minor, unsigned *patch);
    /* That function came with version 16. */
    if (library_function(&library, "GetVersion", &get_version))
        get_version(&major, NULL, NULL);
    else if (dlvsym(library.handle, "LLVMDisasmDispose", "LLVM_15"))
        major = 15;
    else if (dlvsym(library.handle, "LLVMDisasmDispose", "LLVM_14"))
        major = 14;
    return major;
}

static bool register_target(const char *target)
{
    static const char *const parts[] = {"TargetInfo", "TargetMC", "Disassembler"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        AUTO_FREE char *name = memory_format("Initialize%s%s", target, parts[i]);
        void (*initialize)(void);
        if (!library_function(&library, name, &initialize))
            return false;
        initialize();
    }
    return true;
}

/* Otherwise "add r3, r4, r5" is "add 3, 4, 5". LLVM takes an option once in a process. */
static void ask_for_powerpc_register_names(void)
{
    static bool asked;
    void (*parse)(int count, const char *const *arguments, const char *overview);
    if (!asked && library_function(&library, "ParseCommandLineOptions", &parse))
        parse(2, (const char *const[]){"perfatlas", "-ppc-asm-full-reg-names"}, "");
    asked = true;
}

/* NULL if the installed LLVM lacks the instruction set. */
static void *create_context(const struct instruction_set *set)
{
    /* LLVM's registry of targets belongs to the process, and is not thread-safe. */
    static struct lock registry;
    LOCKED(&registry);
    const struct arch_disassembly *settings = &set->arch->disassembly;
    if (!register_target(settings->llvm_target))
        return NULL;
    const char *triple = settings->llvm_triples[set->big_endian];
    AUTO_FREE char *variant = memory_format("%s%s", set->is_thumb ? "thumb" : "",
                                            triple + (set->is_thumb ? strlen("arm") : 0));
    if (set->arch->elf_machine == EM_PPC64)
        ask_for_powerpc_register_names();
    unsigned version = loaded_version();
    AUTO_TEXT struct text features = {0};
    llvm_add_features(&features, set->arch->elf_machine, version);
    return api.create(variant, llvm_cpu(set->arch->elf_machine, version), text_string(&features),
                      NULL, 0, NULL, NULL);
}

static void *llvm_open(const struct instruction_set *set,
                       const struct disassembler_options *options, struct error *why)
{
    (void)options;
    bool is_installed = library_load(&library);
    void *context = is_installed ? create_context(set) : NULL;
    if (!context) {
        error_set(why, ERROR_FAILURE,
                  is_installed
                      ? "the installed LLVM lacks it"
                      : "LLVM is not installed (Debian package libllvm14, or a later one)");
        return NULL;
    }
    /* Changing the syntax makes a new printer, which forgets the other options. */
    if (set->intel_syntax)
        api.set_options(context, OPTION_OTHER_SYNTAX);
    api.set_options(context, OPTION_HEXADECIMAL);
    return context;
}

/* LLVM 14 and 15 crash while printing some forms of ldd, ldstub, ldda, ldstuba and prefetch. */
static bool crashes_on_sparc(const struct code *code)
{
    static const uint8_t operations[] = {0x03, 0x0d, 0x13, 0x1d, 0x2d};
    struct reader reader = instruction_reader(code);
    uint32_t word = read_u32(&reader);
    return word >> 30 == 3 && memchr(operations, (int)bits(word, 24, 19), sizeof operations);
}

static size_t llvm_decode(void *context, const struct code *code, struct text *text)
{
    size_t size = MIN(code->bytes.size, (size_t)INSTRUCTION_SIZE_LIMIT);
    if (code->arch->elf_machine == EM_SPARCV9 && crashes_on_sparc(code))
        return 0;
    size_t prefixes = arch_is_x86(code->arch) ? x86_prefix_count(code->bytes) : 0;
    size_t length = 0;
    /* LLVM returns some x86 prefixes, such as `lock`, as instructions of their own. */
    do {
        char part[INSTRUCTION_TEXT_LIMIT];
        size_t more = length < size ? api.decode(context, code->bytes.data + length, size - length,
                                                 code->address + length, part, sizeof part)
                                    : 0;
        if (!more) {
            text->size = 0;
            return 0;
        }
        text_add(text, part);
        length += more;
    } while (length <= prefixes);
    return length;
}

static void llvm_close(void *context)
{
    api.dispose(context);
}

const struct backend llvm_backend = {"llvm", llvm_open, llvm_decode, llvm_close};
