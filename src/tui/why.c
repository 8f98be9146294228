#include "tui/why.h"

#if HAVE_NCURSES

#include <inttypes.h>

static void add_fact(struct text *text, const char *label, const char *value)
{
    if (value && *value)
        text_format(text, "%s\t%s\n", label, value);
}

static void add_why(struct text *text, const struct frame *frame)
{
    const struct object *object = frame->object;
    const struct search *search = object->search;
    enum reason reason = frame->function ? frame->doubt : frame->missing;
    if (reason != REASON_NONE)
        text_format(text, "%s\t%s: %s\n", frame->function ? "Unverified" : "Unknown",
                    reason_word(reason), reason_meaning(reason));
    if (frame->function)
        add_fact(text, "Function", frame->function->name);
    else
        text_format(text, "Address\t%#" PRIx64 "\n", frame->file_offset);
    if (frame_is_inlined(frame))
        add_fact(text, "Inlined in", frame->function->inlined_in->name);
    const struct folded_code *fold =
        frame->function && frame->is_folded ? frame->function->fold : NULL;
    for (size_t i = 0; fold && i < fold->count; i++)
        add_fact(text, i ? "" : "One of", fold->functions[i]->name);
    add_fact(text, "Object", object->recorded_path);
    add_fact(text, "Build-id", build_id_format(&object->build_id).hex);
    add_fact(text, "Names from", object->names_source);
    add_fact(text, "Evidence", search ? search->evidence : NULL);
    if (reason == REASON_NONE)
        return;
    for (size_t i = 0; search && i < search->step_count; i++)
        add_fact(text, i ? "" : "Searched", search->steps[i]);
    add_fact(text, "Remedy", object_remedy(object, reason));
}

void show_why(struct backdrop backdrop, const struct frame *frame)
{
    if (!frame) {
        show_popup(backdrop, "This row is from a table",
                   "Remedy\tfor code and evidence, give the recordings\n");
        return;
    }
    AUTO_TEXT struct text body = {0};
    add_why(&body, frame);
    show_popup(backdrop, frame->function ? "What this name rests on" : "Why this has no name",
               text_string(&body));
}

#endif
