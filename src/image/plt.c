/*
 * Linkers lay stubs out in many ways, so none is named by its position. Each is decoded to find the
 * slot that it jumps through, and takes the name of that slot's relocation.
 */
#include "image/plt.h"

#include "base/table.h"
#include "base/text.h"
#include "image/elf_symbols.h"

#include <inttypes.h>

enum { NAME_LIMIT = 4096, SECTION_LIMIT = 8 };

struct stub {
    uint64_t start;
    uint64_t slot;
    uint64_t size;      /* 0: up to the next stub */
    const char *target; /* NULL until a relocation names it */
};

struct stub_finder {
    const struct elf_image *image;
    const struct elf_section_header *section;
    ARRAY(struct stub) stubs;
};

/* On ppc64 the stubs lie among the functions. */
static bool has_scattered_stubs(const struct elf_image *image)
{
    return elf_image_facts(image)->machine == EM_PPC64;
}

static bool is_stub_section(const struct elf_image *image, const struct elf_section_header *section)
{
    return section->flags & SHF_EXECINSTR && section->bytes.size &&
           (has_scattered_stubs(image) || starts_with(section->name, ".plt") ||
            strcmp(section->name, ".iplt") == 0);
}

static void add_stub(struct stub_finder *finder, size_t offset, uint64_t slot)
{
    if (elf_image_facts(finder->image)->word_size == 4)
        slot &= UINT32_MAX;
    array_push(&finder->stubs, (struct stub){finder->section->address + offset, slot});
}

/* Instructions are little-endian on arm, arm64 and riscv64, whatever the data is. */
static uint32_t word_of(const struct stub_finder *finder, size_t offset)
{
    struct reader reader = reader_at(finder->section->bytes, offset, false);
    return read_u32(&reader);
}

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (value ^ sign) - sign;
}

/* [endbr] [bnd] jmp *SLOT, which is relative to %rip, absolute, or relative to %ebx. */
static void decode_x86(struct stub_finder *finder)
{
    const struct elf_section_header *section = finder->section;
    const struct elf_section_header *got = elf_image_header(finder->image, ".got.plt");
    got = got ? got : elf_image_header(finder->image, ".got");
    bool is_64 = elf_image_facts(finder->image)->machine == EM_X86_64;
    bool is_short = (word_of(finder, 4) >> 16) == 0x9066; /* padded by a two-byte nop */
    for (size_t start = 0; start < section->bytes.size; start += is_short ? 8 : 16) {
        size_t at = start;
        if ((word_of(finder, at) & 0xfeffffff) == 0xfa1e0ff3)
            at += 4;
        if ((word_of(finder, at) & 0xffff) == 0xbb41) /* mold: mov $INDEX, %r11d */
            at += 6;
        if ((word_of(finder, at) & 0xff) == 0xf2)
            at++;
        uint32_t opcode = word_of(finder, at) & 0xffff;
        uint64_t operand = sign_extend(word_of(finder, at + 2), 32);
        if (opcode == 0x25ff)
            add_stub(finder, start, is_64 ? section->address + at + 6 + operand : operand);
        else
            add_stub(finder, start, opcode == 0xa3ff && !is_64 && got ? got->address + operand : 0);
    }
}

/* [bti c] adrp x16, PAGE; ldr x17, [x16, #OFFSET] */
static void decode_arm64(struct stub_finder *finder)
{
    for (size_t at = 0; at < finder->section->bytes.size; at += 4) {
        uint32_t adrp = word_of(finder, at);
        uint32_t load = word_of(finder, at + 4);
        if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
            continue;
        uint64_t pages = sign_extend((adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3), 21);
        uint64_t page = ((finder->section->address + at) & ~UINT64_C(0xfff)) + (pages << 12);
        bool has_landing_pad = at && word_of(finder, at - 4) == 0xd503245f;
        add_stub(finder, has_landing_pad ? at - 4 : at, page + (load >> 10 & 0xfff) * UINT64_C(8));
    }
}

static uint32_t arm_immediate(uint32_t instruction)
{
    uint32_t value = instruction & 0xff;
    unsigned rotation = (instruction >> 8 & 15) * 2;
    return rotation ? value >> rotation | value << (32 - rotation) : value;
}

/* [bx pc; nop] add ip, pc, #A; add ip, ip, #B ...; ldr pc, [ip, #C]! */
static void decode_arm(struct stub_finder *finder)
{
    for (size_t start = 0; start < finder->section->bytes.size; start += 4) {
        if ((word_of(finder, start) & 0xfffff000) != 0xe28fc000)
            continue;
        uint64_t slot =
            finder->section->address + start + 8 + arm_immediate(word_of(finder, start));
        size_t at = start + 4;
        for (; (word_of(finder, at) & 0xfffff000) == 0xe28cc000; at += 4)
            slot += arm_immediate(word_of(finder, at));
        bool from_thumb = start && (word_of(finder, start - 4) & 0xffff) == 0x4778;
        if ((word_of(finder, at) & 0xfffff000) == 0xe5bcf000)
            add_stub(finder, from_thumb ? start - 4 : start, slot + (word_of(finder, at) & 0xfff));
    }
}

/* auipc t3, HIGH; ld t3, LOW(t3) */
static void decode_riscv(struct stub_finder *finder)
{
    for (size_t at = 0; at < finder->section->bytes.size; at += 4) {
        uint32_t high = word_of(finder, at);
        uint32_t load = word_of(finder, at + 4);
        if ((high & 0xfff) == 0xe17 && (load & 0xfefff) == 0xe2e03)
            add_stub(finder, at,
                     finder->section->address + at + sign_extend(high & 0xfffff000, 32) +
                         sign_extend(load >> 20, 12));
    }
}

/* larl %r1, SLOT */
static void decode_s390(struct stub_finder *finder)
{
    for (size_t at = 0; at < finder->section->bytes.size; at += 32) {
        struct reader reader = reader_at(finder->section->bytes, at, true);
        if (read_u16(&reader) == 0xc010)
            add_stub(finder, at,
                     finder->section->address + at + 2 * sign_extend(read_u32(&reader), 32));
    }
}

/* The loader rewrites the stub itself, so that is what the relocation points to. */
static void decode_sparc(struct stub_finder *finder)
{
    for (size_t at = 0; at < finder->section->bytes.size; at += 32)
        add_stub(finder, at, finder->section->address + at);
}

/* ELFv2: [std r2, 24(r1)] [addis r12, r2, HIGH] ld r12, LOW(r12 or r2); mtctr r12; bctr */
static void decode_ppc64(struct stub_finder *finder)
{
    bool big_endian = elf_image_facts(finder->image)->big_endian;
    const struct elf_section_header *got = elf_image_header(finder->image, ".got");
    /* With a larger table, r2 may differ from one function to the next. */
    if (!got || got->size > 0x10000)
        return;
    struct reader table = reader_of(got->bytes, big_endian);
    uint64_t toc = read_u64(&table);
    struct reader code = reader_of(finder->section->bytes, big_endian);
    uint32_t recent[5] = {0}; /* the newest last */
    for (size_t end = 4; code.left; end += 4) {
        memmove(recent, recent + 1, sizeof recent - sizeof recent[0]);
        recent[4] = read_u32(&code);
        bool is_far = recent[2] >> 16 == 0xe98c && recent[1] >> 16 == 0x3d82;
        if (recent[4] != 0x4e800420 || recent[3] != 0x7d8903a6 ||
            (!is_far && recent[2] >> 16 != 0xe982))
            continue;
        size_t size = 12 + (is_far ? 4U : 0) + (recent[is_far ? 0 : 1] == 0xf8410018 ? 4U : 0);
        uint64_t high = is_far ? sign_extend(recent[1] & 0xffff, 16) << 16 : 0;
        add_stub(finder, end - size, toc + high + sign_extend(recent[2] & 0xffff, 16));
        finder->stubs.items[finder->stubs.count - 1].size = size;
    }
}

static const struct decoder {
    uint16_t machine;
    uint32_t indirect_relocation;
    void (*decode)(struct stub_finder *finder);
} decoders[] = {
    {EM_X86_64, R_X86_64_IRELATIVE, decode_x86},     {EM_386, R_386_IRELATIVE, decode_x86},
    {EM_AARCH64, R_AARCH64_IRELATIVE, decode_arm64}, {EM_ARM, R_ARM_IRELATIVE, decode_arm},
    {EM_RISCV, R_RISCV_IRELATIVE, decode_riscv},     {EM_S390, R_390_IRELATIVE, decode_s390},
    {EM_SPARCV9, R_SPARC_JMP_IREL, decode_sparc},    {EM_PPC64, R_PPC64_IRELATIVE, decode_ppc64},
};

struct stub_namer {
    const struct elf_image *image;
    const struct decoder *decoder;
    const struct symbol_table *functions;
    struct arena *names;
    struct table by_slot;
};

/* An indirect function is known by the resolver that its relocation points to. */
static const char *name_indirect(const struct stub_namer *namer, uint64_t resolver)
{
    if (namer->decoder->machine == EM_ARM)
        resolver &= ~UINT64_C(1);
    const struct symbol *symbol = symbol_table_find(namer->functions, resolver);
    if (symbol && symbol->start == resolver)
        return symbol->name;
    return arena_format(namer->names, "*ABS*+0x%" PRIx64, resolver);
}

static void read_relocations(struct stub_namer *namer, const struct elf_section_header *section)
{
    const struct elf_facts *facts = elf_image_facts(namer->image);
    unsigned word = facts->word_size;
    struct elf_symbols symbols = elf_symbols_at(namer->image, section->link);
    struct reader reader = reader_of(section->bytes, facts->big_endian);
    while (reader.left) {
        uint64_t slot = read_word(&reader, word);
        uint64_t info = read_word(&reader, word);
        uint64_t addend = section->type == SHT_RELA ? read_word(&reader, word) : 0;
        struct stub *stub = table_get(&namer->by_slot, slot);
        if (!stub || stub->target || reader.failed)
            continue;
        uint64_t type = word == 4 ? ELF32_R_TYPE(info) : ELF64_R_TYPE(info);
        uint64_t index = word == 4 ? ELF32_R_SYM(info) : ELF64_R_SYM(info);
        if (type != namer->decoder->indirect_relocation) {
            stub->target = elf_symbol_at(&symbols, (size_t)index).name;
            continue;
        }
        struct reader stored = reader_of(elf_image_bytes(namer->image, slot), facts->big_endian);
        stub->target =
            name_indirect(namer, section->type == SHT_RELA ? addend : read_word(&stored, word));
    }
}

static void name_stubs(struct stub_namer *namer, struct stub_finder *finder)
{
    array_each (stub, &finder->stubs)
        if (stub->slot)
            table_put(&namer->by_slot, stub->slot, stub);
    size_t count;
    const struct elf_section_header *sections = elf_image_headers(namer->image, &count);
    for (size_t i = 0, seen = 0; i < count && seen < SECTION_LIMIT; i++) {
        if (sections[i].flags & SHF_ALLOC &&
            (sections[i].type == SHT_RELA || sections[i].type == SHT_REL)) {
            read_relocations(namer, &sections[i]);
            seen++;
        }
    }
    table_free(&namer->by_slot);
}

static void add_symbols(struct symbol_table *table, struct arena *names, struct stub_finder *finder)
{
    /* Whatever no stub covers, such as the code that calls the loader, is named as in perf. */
    const struct elf_section_header *section = finder->section;
    array_each (stub, &finder->stubs) {
        if (stub->start - section->address >= section->size)
            continue;
        if (stub->target && stub->target[0]) {
            const char *name = arena_format(names, "%.*s@plt", NAME_LIMIT, stub->target);
            symbol_table_add(table, (struct symbol){stub->start, stub->size, name, SYMBOL_GLOBAL});
        } else if (!stub->size && stub > finder->stubs.items && stub[-1].target) {
            symbol_table_add(table, (struct symbol){stub->start, 0, section->name, SYMBOL_WEAK});
        }
    }
    if (has_scattered_stubs(finder->image))
        return;
    symbol_table_add(table, (struct symbol){section->address, 0, section->name, SYMBOL_WEAK});
    symbol_table_add_boundary(table, section->address + section->size);
}

bool plt_holds(const struct elf_image *image, uint64_t address)
{
    size_t count;
    const struct elf_section_header *sections = elf_image_headers(image, &count);
    for (size_t i = 0; i < count; i++)
        if (address - sections[i].address < sections[i].size &&
            is_stub_section(image, &sections[i]))
            return true;
    return false;
}

void plt_collect(struct symbol_table *table, struct arena *names, const struct elf_image *image,
                 const struct symbol_table *functions)
{
    struct stub_namer namer = {.image = image, .functions = functions, .names = names};
    for (size_t i = 0; i < COUNT_OF(decoders); i++)
        if (decoders[i].machine == elf_image_facts(image)->machine)
            namer.decoder = &decoders[i];
    if (!namer.decoder || elf_image_facts(image)->type == ET_REL)
        return;

    size_t count;
    const struct elf_section_header *sections = elf_image_headers(image, &count);
    for (size_t i = 0, seen = 0; i < count && seen < SECTION_LIMIT; i++) {
        if (!is_stub_section(image, &sections[i]))
            continue;
        struct stub_finder finder = {.image = image, .section = &sections[i]};
        namer.decoder->decode(&finder);
        name_stubs(&namer, &finder);
        add_symbols(table, names, &finder);
        array_free(&finder.stubs);
        seen++;
    }
}
