/* One worker's state, and the parts of a line, shared by the files of this folder. */
#pragma once

#include "analysis/annotate/source_files.h"
#include "output/script/script.h"

/* What all workers share. */
struct script {
    struct session *session;
    const struct script_options *options;
    const struct replay_options *replay_options;
    int event_width;
    field_list others; /* the fields that perf lacks */
    struct site_table *sites;
};

struct frame_texts {
    uint64_t fields;
    bool in_stack;
    ARRAY(struct frame_text *) by_id;
    struct table by_object; /* of frames that show nothing else */
};

/* How the samples of one event are printed. */
struct layout {
    uint64_t fields;
    bool with_stacks;
    bool is_branches;
    bool repeats; /* see lines_repeat() */
    struct span event_name;
    struct frame_texts *stack_texts; /* shared by the layouts with equal fields */
    struct frame_texts *plain_texts;
};

struct printer {
    const struct script *script;
    struct lookup *lookup;
    struct text *out; /* of the batch */
    struct arena arena;
    struct text scratch;
    ARRAY(struct layout *) layouts; /* by event */
    struct table texts;             /* frame_texts by their fields */
    struct arena texts_arena;
    uint32_t highest_id;                    /* of a frame with a text */
    ARRAY(struct frame_text *) stack_texts; /* scratch */
    struct repeated_lines *repeated;
    struct tracepoint_printer *tracepoints;
    struct disassembler *disassembler;
    struct field_reader *reader;
    struct branch_printer *branches;

    /* These depend on the lines before, so with them there is only one worker. */
    uint64_t time_origin;
    struct source_files sources;
    struct table last_source_lines; /* by tid */
    struct record last_dumped;
};

/* The start of a line. */
struct line_start {
    const char *comm;
    int32_t pid;
    int32_t tid;
    int32_t cpu;
    enum cpu_mode mode;
    uint64_t time;
    int32_t guest_pid;           /* 0: the host */
    const struct record *record; /* NULL for trace */
};

const struct layout *add_layout(struct printer *printer, const struct event *event);

static inline const struct layout *layout_of(struct printer *printer, const struct event *event)
{
    if (event->index < printer->layouts.count && printer->layouts.items[event->index])
        return printer->layouts.items[event->index];
    return add_layout(printer, event);
}

void add_line_start(struct text *out, struct printer *printer, const struct layout *layout,
                    const struct line_start *start);

/* A sample's line up to the name of its event, and the rest of it. */
void add_line_head(struct text *out, struct printer *printer, const struct layout *layout,
                   const struct named_sample *sample);
void add_line_tail(struct text *out, struct printer *printer, const struct layout *layout,
                   const struct named_sample *sample);

/* repeated_lines.c: whether the event's lines can be put together from earlier ones. */
bool lines_repeat(const struct script *script, const struct event *event,
                  const struct layout *layout);
void add_repeated_line(struct text *out, struct printer *printer, const struct layout *layout,
                       const struct named_sample *sample);

/* times.c: the fields `tod` and `time`, as far as `fields` asks. */
void add_times(struct text *out, struct printer *printer, uint64_t fields, uint64_t time);

/* source_code.c: the sample's line of source, unless it is its thread's previous one. */
void add_source_code(struct text *out, struct printer *printer, const struct named_sample *sample);

/* frames.c: " symbol+offset (object)", as far as `fields` asks. */
void add_frame_name(struct text *out, uint64_t fields, const struct frame *frame);
void add_frame(struct text *out, struct printer *printer, const struct layout *layout,
               const struct frame *frame);
void add_source_line(struct text *out, const struct printer *printer, const struct frame *frame,
                     bool of_call);
void add_stack(struct text *out, struct printer *printer, const struct layout *layout,
               const struct named_sample *sample);
/* For samples that will be printed soon. */
void prepare_frame_texts(struct printer *printer, const struct sample_group *group);
struct frame_texts *frame_texts_for(struct printer *printer, uint64_t fields, bool in_stack);
void frame_texts_free(struct printer *printer);

/* branches.c */
void add_branch_stack(struct text *out, struct printer *printer, uint64_t fields,
                      const struct named_sample *sample);
const char *branch_type_name(const struct branch *branch);
const char *branch_speculation_name(const struct branch *branch);
void add_flow_flags(struct text *out, uint32_t flow);
void add_ipc(struct text *out, const struct sample *sample);
void add_call_indent(struct text *out, const struct printer *printer, uint64_t fields,
                     const struct named_sample *sample, const struct frame *target);

/* branch_code.c */
void add_branch_code(struct text *out, struct printer *printer, uint64_t fields,
                     const struct named_sample *sample);
/* The letters of the field `brcntr`. Fails if no event has counters. */
bool add_counter_legend(struct text *out, const struct recording *recording, struct error *error);
/* It may be NULL. */
void branch_printer_destroy(struct branch_printer *branches);

/* machine_state.c */
/* False, with a note, if there is no disassembler. */
bool decode_instruction(struct printer *printer, const struct code *code,
                        struct instruction *instruction);
void add_registers(struct text *out, const struct arch *arch,
                   const struct sample_registers *registers);
const char *register_name(const struct arch *arch, unsigned index);
/* As perf rounds it: " 4K", " 1024M", or " N/A" for 0. */
void add_page_size(struct text *out, uint64_t size);
void add_instruction(struct text *out, struct printer *printer, uint64_t fields,
                     const struct named_sample *sample);

/* side_band.c */
void print_side_band(void *worker, const struct record *record, const struct view *view);

/* record_text.c: "PERF_RECORD_NAME", what the record says, and the end of the line. */
void add_record_text(struct text *out, struct printer *printer, const struct record *record,
                     const struct view *view);

/* dump.c */
void dump_side_band(struct text *out, struct printer *printer, const struct record *record,
                    const struct view *view);
void dump_sample(struct text *out, struct printer *printer, const struct named_sample *sample);
