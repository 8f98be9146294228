/* The flags of every command that annotates. */
#pragma once

#include "analysis/annotate/annotate.h"
#include "cli/command.h"

#define ANNOTATE_FLAG(name, letter, kind, offset, member, value, help) \
    { \
        name, letter, kind, (offset) + offsetof(struct annotate_options, member), value, help \
    }

/* Rows of a flag table, for the struct annotate_options at `offset`. */
#define ANNOTATE_FLAGS(offset) \
    ANNOTATE_FLAG("no-source", 0, FLAG_SET, offset, no_source, NULL, \
                  "show instructions without source lines"), \
        ANNOTATE_FLAG("source", 0, FLAG_CLEAR, offset, no_source, NULL, NULL), \
        ANNOTATE_FLAG("disassembler", 0, FLAG_STRING, offset, disassembler.backends, "LIST", \
                      "which to try, in order (default: llvm,capstone,objdump)"), \
        ANNOTATE_FLAG("objdump", 0, FLAG_STRING, offset, disassembler.objdump, "PATH", \
                      "the GNU objdump to run"), \
        ANNOTATE_FLAG("disassembler-style", 'M', FLAG_STRING, offset, disassembler.syntax, \
                      "SYNTAX", "x86 syntax: att (default) or intel")

/* So that a mistyped flag is reported before the recording is read. */
static inline bool check_disassembler_options(const struct disassembler_options *options,
                                              struct error *error)
{
    struct disassembler *disassembler = disassembler_create(options, error);
    bool valid = disassembler;
    disassembler_destroy(disassembler);
    return valid;
}
