/*
 * A private loader without libc, for x86-64 and arm64. It runs code from anonymous memory, and
 * prints the hints that say what it put there.
 *   loader shared FILE.so     copies only the code, and calls the entry point
 *   loader objects A.o B.o    links the two, and calls first_entry()
 *   loader remap              moves its own text into anonymous memory, in place
 *   loader memfd              runs a copy of a function from a memfd, and prints a perf map
 */
#include <asm/unistd.h>
#include <elf.h>
#include <stddef.h>

#define OUT_OF_LINE __attribute__((noinline, noclone))

enum { PAGE = 4096, ROUNDS = 60000000, OBJECT_COUNT = 2, SECTION_LIMIT = 64 };
enum { READ_WRITE = 3, READ_EXECUTE = 5, SHARED = 1, PRIVATE = 2, FIXED = 16, ANONYMOUS = 32 };

typedef unsigned long entry_point(unsigned long rounds);

struct object {
    const char *file;
    const Elf64_Shdr *sections;
    size_t section_count;
    const Elf64_Sym *symbols;
    size_t symbol_count;
    const char *symbol_names;
    char *loaded[SECTION_LIMIT];
};

long system_call(long a, long b, long c, long d, long e, long f, long number);
char *system_call_for_memory(long a, long b, long c, long d, long e, long f,
                             long number) __asm__("system_call");
int main(int argc, char **argv);

#ifdef __x86_64__
__asm__(".text\n.globl _start\n.type _start, @function\n_start: .cfi_startproc\n"
        ".cfi_undefined rip\nmov (%rsp), %edi\nlea 8(%rsp), %rsi\ncall main\n"
        "mov %eax, %edi\nmov $60, %eax\nsyscall\n.cfi_endproc\n.size _start, . - _start\n"
        ".type system_call, @function\nsystem_call: .cfi_startproc\nmov %rcx, %r10\n"
        "mov 8(%rsp), %rax\nsyscall\nret\n.cfi_endproc\n.size system_call, . - system_call\n");
#else
__asm__(".text\n.globl _start\n.type _start, %function\n_start: .cfi_startproc\n"
        ".cfi_undefined x30\nldr x0, [sp]\nadd x1, sp, 8\nbl main\n"
        "mov x8, 93\nsvc 0\n.cfi_endproc\n.size _start, . - _start\n"
        ".type system_call, %function\nsystem_call: .cfi_startproc\nmov x8, x6\n"
        "svc 0\nret\n.cfi_endproc\n.size system_call, . - system_call\n");
#endif

static volatile unsigned long result;
static struct object objects[OBJECT_COUNT];

static int same(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return *a == *b;
}

static void copy(volatile char *to, const char *from, size_t size)
{
    while (size--)
        *to++ = *from++;
}

static void print(const char *text)
{
    for (; *text; text++)
        system_call(1, (long)text, 1, 0, 0, 0, __NR_write);
}

static void print_hex(unsigned long number)
{
    for (int shift = 44; shift >= 0; shift -= 4)
        print((char[]){"0123456789abcdef"[number >> shift & 15], 0});
}

static char *map(void *where, long size, long protection, long flags, long descriptor)
{
    return system_call_for_memory((long)where, size, protection, flags, descriptor, 0, __NR_mmap);
}

static const char *map_file(const char *path)
{
    long descriptor = system_call(-100, (long)path, 0, 0, 0, 0, __NR_openat);
    return map(NULL, 256 * PAGE, READ_WRITE, PRIVATE, descriptor);
}

static void make_executable(char *start, long size)
{
    system_call((long)start, size, READ_EXECUTE, 0, 0, 0, __NR_mprotect);
}

static OUT_OF_LINE void run_loaded(const char *code)
{
    result += ((entry_point *)code)(ROUNDS);
}

static void load_shared(const char *path)
{
    const char *file = map_file(path);
    const Elf64_Ehdr *header = (const void *)file;
    const Elf64_Phdr *segments = (const void *)(file + header->e_phoff);
    char *base = map(NULL, 64 * PAGE, READ_WRITE, PRIVATE | ANONYMOUS, -1);
    for (size_t i = 0; i < header->e_phnum; i++) {
        if (segments[i].p_type == PT_LOAD && (segments[i].p_flags & PF_X))
            copy(base + segments[i].p_vaddr, file + segments[i].p_offset, segments[i].p_filesz);
    }
    make_executable(base, 64 * PAGE);
    print(path);
    print("@");
    print_hex((unsigned long)base);
    print("\n");
    run_loaded(base + header->e_entry);
}

/* Returns the first byte that is still free. */
static char *load_object(struct object *object, const char *path, char *next)
{
    const Elf64_Ehdr *header = (const void *)(object->file = map_file(path));
    object->sections = (const void *)(object->file + header->e_shoff);
    object->section_count = header->e_shnum;
    const char *names = object->file + object->sections[header->e_shstrndx].sh_offset;
    const char *separator = "@";
    print(path);
    for (size_t i = 0; i < object->section_count; i++) {
        const Elf64_Shdr *section = &object->sections[i];
        if (section->sh_type == SHT_SYMTAB) {
            object->symbols = (const void *)(object->file + section->sh_offset);
            object->symbol_count = section->sh_size / sizeof(Elf64_Sym);
            object->symbol_names = object->file + object->sections[section->sh_link].sh_offset;
        }
        if (!(section->sh_flags & SHF_EXECINSTR))
            continue;
        copy(object->loaded[i] = next, object->file + section->sh_offset, section->sh_size);
        print(separator);
        print(names + section->sh_name);
        print("=");
        print_hex((unsigned long)next);
        separator = ",";
        next += (section->sh_size | 255) + 1;
    }
    print("\n");
    return next;
}

static char *find_symbol(const char *name)
{
    for (const struct object *object = objects; object < objects + OBJECT_COUNT; object++) {
        for (size_t i = 0; i < object->symbol_count; i++) {
            const Elf64_Sym *symbol = &object->symbols[i];
            if (symbol->st_shndx && same(object->symbol_names + symbol->st_name, name))
                return object->loaded[symbol->st_shndx] + symbol->st_value;
        }
    }
    return NULL;
}

/* The objects have no data, so each relocation in their code is a call. */
static void link_call(const struct object *object, const Elf64_Rela *relocation, char *code)
{
    const Elf64_Sym *symbol = &object->symbols[ELF64_R_SYM(relocation->r_info)];
    char *target = symbol->st_shndx ? object->loaded[symbol->st_shndx] + symbol->st_value
                                    : find_symbol(object->symbol_names + symbol->st_name);
    uint32_t *field = (void *)(code + relocation->r_offset);
    uint32_t distance = (uint32_t)(target + relocation->r_addend - (char *)field);
#ifdef __x86_64__
    *field = distance;
#else
    *field |= distance >> 2 & 0x3ffffff;
#endif
}

static void link_object(const struct object *object)
{
    for (size_t i = 0; i < object->section_count; i++) {
        const Elf64_Shdr *section = &object->sections[i];
        if (section->sh_type != SHT_RELA || !object->loaded[section->sh_info])
            continue;
        const Elf64_Rela *relocations = (const void *)(object->file + section->sh_offset);
        for (size_t k = 0; k < section->sh_size / sizeof *relocations; k++)
            link_call(object, &relocations[k], object->loaded[section->sh_info]);
    }
}

static void load_objects(char **paths)
{
    char *start = map(NULL, PAGE, READ_WRITE, PRIVATE | ANONYMOUS, -1);
    char *next = start;
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        next = load_object(&objects[i], paths[i], next);
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        link_object(&objects[i]);
    make_executable(start, PAGE);
    run_loaded(find_symbol("first_entry"));
}

/* Alone in its page, and free of references, so that it runs anywhere. */
static __attribute__((section("movable"), aligned(PAGE))) unsigned long spin(unsigned long rounds)
{
    unsigned long sum = 1;
    while (rounds--)
        sum = sum * 31 + (sum >> 7);
    return sum;
}

static void remap_text(void)
{
    static char saved[PAGE];
    copy(saved, (const char *)spin, PAGE);
    copy(map((void *)spin, PAGE, READ_WRITE, PRIVATE | ANONYMOUS | FIXED, -1), saved, PAGE);
    make_executable((char *)spin, PAGE);
    run_loaded((const char *)spin);
}

/* As .NET does: one view to write the code, and another to run it. */
static void run_from_memfd(void)
{
    long descriptor = system_call((long)"doublemapper", 0, 0, 0, 0, 0, __NR_memfd_create);
    system_call(descriptor, PAGE, 0, 0, 0, 0, __NR_ftruncate);
    copy(map(NULL, PAGE, READ_WRITE, SHARED, descriptor), (const char *)spin, PAGE);
    char *code = map(NULL, PAGE, READ_EXECUTE, SHARED, descriptor);
    print_hex((unsigned long)code);
    print(" 100 void [Demo] Program::Spin(int32)\n");
    run_loaded(code);
}

int main(int argc, char **argv)
{
    if (argc == 3 && same(argv[1], "shared"))
        load_shared(argv[2]);
    else if (argc == 4 && same(argv[1], "objects"))
        load_objects(argv + 2);
    else if (argc == 2 && same(argv[1], "remap"))
        remap_text();
    else if (argc == 2 && same(argv[1], "memfd"))
        run_from_memfd();
    else
        return 2;
    return 0;
}
