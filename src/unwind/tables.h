/* The unwind tables of ELF files, each loaded on first use. Any thread may call any function. */
#pragma once

#include "resolve/binary.h"
#include "unwind/bounds.h"
#include "unwind/info_store.h"

struct unwind_tables;

struct info_store *unwind_tables_infos(struct unwind_tables *tables);
struct binary_tables *unwind_tables_of(struct unwind_tables *tables, struct binary *binary);

/* From .eh_frame, either file's .debug_frame, Go's table or .sframe, at the file's addresses. */
bool binary_cfi_rule(struct binary_tables *tables, const struct arch_unwinding *arch,
                     uint64_t address, struct rule_draft *draft);
bool binary_exidx_rule(const struct binary_tables *tables, uint64_t address,
                       struct rule_draft *draft);
bool binary_function_bounds(struct binary_tables *tables, uint64_t address,
                            struct code_bounds *bounds);

/* The whole loaded segment that holds `address`; empty if there is none. */
struct elf_section segment_around(const struct elf_image *image, uint64_t address);
