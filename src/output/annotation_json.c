#include "output/annotation_json.h"

#include "base/json.h"

static json_t *source_json(const struct annotated_line *line)
{
    return json_pack("{ss ss? sI ss? ss?}", "kind", "source", "file", line->file, "line",
                     (json_int_t)line->line, "inlined", line->inlined, "text",
                     *line->text ? line->text : NULL);
}

/* NULL for a single event. */
static json_t *events_json(const struct annotation *annotation, const struct annotated_line *line)
{
    if (annotation->columns.count < 2)
        return NULL;
    json_t *events = memory_check(json_array());
    array_each (column, &annotation->columns) {
        const struct line_share *share = &column->shares[line - annotation->lines.items];
        json_append(events, json_pack("{ss so so sf}", "event", column->event, "samples",
                                      json_count(share->weight.samples), "period",
                                      json_count(share->weight.period), "percent", share->percent));
    }
    return events;
}

static json_t *branch_json(const struct branch_figures *branch)
{
    if (!branch)
        return NULL;
    return json_pack("{so so so so* so so so}", "taken", json_count(branch->taken),
                     "taken_in_blocks", json_count(branch->taken_in_blocks), "not_taken",
                     json_count(branch->not_taken), "mispredicted",
                     branch->judged ? json_count(branch->mispredicted) : NULL, "timed_blocks",
                     json_count(branch->timed_blocks), "cycles", json_count(branch->cycles),
                     "instructions", json_count(branch->instructions));
}

static json_t *instruction_json(const struct annotation *annotation,
                                const struct annotated_line *line)
{
    AUTO_TEXT struct text bytes = {0};
    for (size_t i = 0; i < line->bytes.size; i++)
        text_format(&bytes, "%02x", line->bytes.data[i]);
    return json_pack("{ss so ss ss so so sf so* ss* so* so*}", "kind",
                     line->kind == ANNOTATED_BYTES ? "bytes" : "instruction", "address",
                     json_address(line->address), "bytes", text_string(&bytes), "text", line->text,
                     "samples", json_count(line->weight.samples), "period",
                     json_count(line->weight.period), "percent", line->percent, "jump",
                     line->has_jump ? json_address(annotation->lines.items[line->jump].address)
                                    : NULL,
                     "callee", line->callee ? line->callee->name : NULL, "events",
                     events_json(annotation, line), "branch", branch_json(line->branch));
}

void render_annotation_json(struct text *out, const struct annotation *annotation,
                            const char *event)
{
    json_t *lines = memory_check(json_array());
    array_each (line, &annotation->lines)
        json_append(lines, line->kind == ANNOTATED_SOURCE ? source_json(line)
                                                          : instruction_json(annotation, line));
    const struct function *function = annotation->function;
    text_add_json(out, json_pack("{ss ss ss so so so so ss? ss? ss so}", "symbol", function->name,
                                 "object", function->object->path, "event", event, "address",
                                 json_address(function->start), "size", json_count(function->size),
                                 "samples", json_count(annotation->weight.samples), "period",
                                 json_count(annotation->weight.period), "bytes_from",
                                 annotation->origin.source, "warning", annotation->origin.caveat,
                                 "decoded_by", annotation->backends, "lines", lines));
}
