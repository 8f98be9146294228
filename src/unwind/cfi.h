/* DWARF call frame information: .eh_frame and .debug_frame. Pure, so any thread may use it. */
#pragma once

#include "base/array.h"
#include "image/elf_image.h"
#include "unwind/rule.h"

struct cfi_index_entry {
    uint64_t start;
    uint64_t offset;
};

/* From cfi_of_image(); or the caller sets the first four members, and then gives it an index. */
struct cfi_table {
    struct elf_section section;
    bool is_debug_frame;
    bool big_endian;
    uint8_t word_size;

    struct span sorted; /* the linker's index, relative to `sorted_base` */
    uint64_t sorted_base;
    ARRAY(struct cfi_index_entry) index; /* or ours */
};

/* The file's .eh_frame or .debug_frame, with an index. It is empty if there is none. */
struct cfi_table cfi_of_image(struct elf_image *image, bool is_debug_frame);

/* Uses the index in .eh_frame_hdr. False if it has none that we can search. */
bool cfi_use_header(struct cfi_table *table, struct elf_section header);
/* Reads the head of every entry. */
void cfi_build_index(struct cfi_table *table);
void cfi_free(struct cfi_table *table);

/* A CIE. */
struct cfi_common {
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    uint8_t address_size;
    uint8_t address_encoding;
    bool has_augmentation_data;
    bool is_signal_frame;
    struct reader instructions;
};

/* An FDE. */
struct cfi_entry {
    struct cfi_common common;
    uint64_t start;
    uint64_t size;
    struct reader instructions;
};

bool cfi_find(const struct cfi_table *table, uint64_t address, struct cfi_entry *entry);
/* Reads an address as the entries of `common` encode it. */
uint64_t cfi_read_address(const struct cfi_table *table, const struct cfi_common *common,
                          struct reader *reader);

/* False if no entry covers the address, or if it is damaged. */
bool cfi_rule(const struct cfi_table *table, const struct arch_unwinding *arch, uint64_t address,
              struct rule_draft *draft);
