/* A trace takes the same branches again and again, so both halves of their lines are kept. */
#include "output/script/printer.h"

enum { PART_SIZE = 216, TAIL_COUNT = 2048 };

struct line_part {
    size_t size; /* 0: none is kept */
    char text[PART_SIZE];
};

struct repeated_lines {
    struct {
        const char *comm;
        uint64_t time;
        int32_t pid, tid, cpu;
        struct line_part part;
    } head;
    struct line_tail {
        const struct frame *source, *target;
        uint64_t ip, addr;
        uint32_t flow;
        struct line_part part;
    } tails[TAIL_COUNT];
};

bool lines_repeat(const struct script *script, const struct event *event,
                  const struct layout *layout)
{
    const uint64_t plain = FIELD_COMM | FIELD_PID | FIELD_TID | FIELD_CPU | FIELD_TIME |
                           FIELD_PERIOD | FIELD_EVENT | FIELD_FLAGS | FIELD_ADDR | FIELD_IP |
                           FIELD_SYM | FIELD_SYMOFF | FIELD_DSO | FIELD_DSOFF;
    /* A trace has one such event, so the layout is no part of a key. */
    return event->from_trace && layout->is_branches && !layout->with_stacks && layout->fields &&
           !(layout->fields & ~plain) && !script->options->time_from_start &&
           !script->options->time_from_previous;
}

static void keep(struct line_part *part, const struct text *out, size_t start)
{
    part->size = out->size - start <= PART_SIZE ? out->size - start : 0;
    memcpy(part->text, out->data + start, part->size);
}

void add_repeated_line(struct text *out, struct printer *printer, const struct layout *layout,
                       const struct named_sample *sample)
{
    if (!printer->repeated)
        printer->repeated = NEW(struct repeated_lines);
    const struct sample *fields = &sample->fields;
    __typeof__(printer->repeated->head) *head = &printer->repeated->head;
    size_t start = out->size;
    if (head->part.size && head->time == fields->time && head->comm == sample->view.task->comm &&
        head->pid == fields->pid && head->tid == fields->tid && head->cpu == fields->cpu) {
        text_add_bytes(out, head->part.text, head->part.size);
    } else {
        add_line_head(out, printer, layout, sample);
        head->comm = sample->view.task->comm;
        head->time = fields->time;
        head->pid = fields->pid;
        head->tid = fields->tid;
        head->cpu = fields->cpu;
        if (out->size > start)
            keep(&head->part, out, start);
    }

    const struct frame *target =
        lookup_frame(printer->lookup, &sample->view, fields->addr_mode, fields->addr, false);
    struct line_tail *tail =
        &printer->repeated->tails[hash_mix(fields->ip, fields->addr) % TAIL_COUNT];
    if (tail->part.size && tail->ip == fields->ip && tail->addr == fields->addr &&
        tail->source == sample->frame && tail->target == target && tail->flow == fields->flow) {
        text_add_bytes(out, tail->part.text, tail->part.size);
        return;
    }
    start = out->size;
    add_line_tail(out, printer, layout, sample);
    *tail = (struct line_tail){sample->frame, target, fields->ip, fields->addr, fields->flow};
    keep(&tail->part, out, start);
}
