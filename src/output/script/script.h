/* The text of `perf script`. */
#pragma once

#include "disasm/disasm.h"
#include "output/script/fields.h"
#include "output/text_writer.h"
#include "replay/replay.h"

/* Which records besides samples are printed. */
struct shown_records {
    bool mmap, task, lost, switches, namespaces, cgroups, bpf, text_pokes, rounds;
};

struct script_options {
    struct field_choice fields;
    bool nanoseconds;
    bool time_from_start;
    bool time_from_previous;
    bool full_source_path;
    struct shown_records show;
    bool dump;           /* before each record, its bytes and its fields */
    int dso_width;       /* of the object before a call, with callindent */
    uint32_t max_blocks; /* of a branch stack, whose instructions are shown; 0: all */
    struct disassembler_options disassembler;
};

/* `replay_options->stacks` is false for -G. */
bool render_script(struct session *session, const struct script_options *options,
                   const struct replay_options *replay_options, struct text_writer *writer,
                   struct tally *tally, struct error *error);

/* `report -D`: the bytes and the fields of every record, then how many there were of each type. */
bool render_dump(struct session *session, const struct replay_options *replay_options,
                 struct text_writer *writer, struct error *error);
