/* An ELF file of any class and byte order. Any thread may call any function. */
#pragma once

#include "base/build_id.h"
#include "base/file.h"

#include <elf.h>

struct elf_facts {
    const struct file *file;
    uint16_t type;
    uint16_t machine;
    uint32_t flags;
    uint8_t word_size;
    bool big_endian;
    uint64_t entry;
    struct build_id build_id;
};

struct elf_segment {
    uint64_t address;
    uint64_t offset;
    uint64_t file_size;
    uint64_t memory_size;
    bool executable;
};

struct elf_section {
    uint64_t address;
    struct span bytes;
};

/* A section header as the file has it, with the bytes that it points to. */
struct elf_section_header {
    const char *name;
    uint32_t type;
    uint64_t flags;
    uint64_t address;
    uint64_t offset;
    uint64_t size;
    uint32_t link;
    uint32_t info;
    uint64_t alignment;
    uint64_t entry_size;
    struct span bytes; /* not decompressed; empty for SHT_NOBITS */
};

/* `file` must outlive the image. NULL if it is not ELF, or is damaged. */
struct elf_image *elf_image_open(const struct file *file, struct error *error);
void elf_image_close(struct elf_image *image);

const struct elf_facts *elf_image_facts(const struct elf_image *image);
/* The PT_LOADs; for a file without any, its allocated sections. */
const struct elf_segment *elf_image_segments(const struct elf_image *image, size_t *count);
/* The one whose memory holds `address`, or NULL. */
const struct elf_segment *elf_image_segment_at(const struct elf_image *image, uint64_t address);
/* What a program header such as PT_GNU_EH_FRAME points to; empty without one. */
struct elf_section elf_image_table(const struct elf_image *image, uint32_t type);
/* The address at which the byte at `offset` of the file is loaded. */
bool elf_image_address_of(const struct elf_image *image, uint64_t offset, uint64_t *address);
/* The file's bytes from `address` to the end of its segment; empty if there are none. */
struct span elf_image_bytes(const struct elf_image *image, uint64_t address);
/* Decompressed (zlib, zstd, .zdebug) on first use. False if absent or without contents. */
bool elf_image_section(struct elf_image *image, const char *name, struct elf_section *section);
/* The same for one of elf_image_headers(), whose name may not be unique. */
struct span elf_image_contents(struct elf_image *image, const struct elf_section_header *header);
/* Decompresses it ahead of its use, but does not wait for another thread that is doing so. */
void elf_image_expand_unless_busy(struct elf_image *image, const char *name);
/* Whether it has contents, without decompressing them. */
bool elf_image_has_section(const struct elf_image *image, const char *name);

const struct elf_section_header *elf_image_headers(const struct elf_image *image, size_t *count);
/* The first with this name, with or without contents, or NULL. */
const struct elf_section_header *elf_image_header(const struct elf_image *image, const char *name);

/* The build-id among ELF notes, or none. */
struct build_id elf_notes_build_id(struct span area, bool big_endian, uint64_t alignment);
