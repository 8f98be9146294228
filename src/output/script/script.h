/* The text of `perf script`. */
#pragma once

#include "disasm/disasm.h"
#include "output/script/fields.h"
#include "replay/replay.h"

struct script_options {
    struct field_choice fields;
    bool nanoseconds;
    bool full_source_path;
    bool show_mmap_events;
    bool show_task_events;
    bool show_lost_events;
    bool show_switch_events;
    int dso_width; /* of the object before a call, with callindent */
    struct disassembler_options disassembler;
};

/* `replay_options->stacks` is false for -G. */
bool render_script(struct session *session, const struct script_options *options,
                   const struct replay_options *replay_options,
                   bool (*write)(void *context, const char *bytes, size_t size,
                                 struct error *error),
                   void *write_context, struct tally *tally, struct error *error);
