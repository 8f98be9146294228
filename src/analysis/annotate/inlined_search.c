#include "analysis/annotate/inlined_search.h"

#include "analysis/annotate/symbol_search.h"

#include <fnmatch.h>

struct inlined_search {
    struct session *session;
    const char *name;
    hot_function_list *found;
    struct table seen; /* of frames and of hosts */
};

static void search_frame(struct inlined_search *search, const struct frame *frame,
                         const struct view *view)
{
    if (!frame->function || !table_first_sight(&search->seen, (uintptr_t)frame))
        return;
    const struct frame_source *source = frame_source(search->session->resolver, frame);
    for (size_t i = 0; i + 1 < source->count; i++) {
        const struct function *inlined = source->lines[i].frame->function;
        bool matches = function_is_named(inlined, search->name) ||
                       !fnmatch(search->name, inlined->name, FNM_EXTMATCH);
        if (matches && table_first_sight(&search->seen, (uintptr_t)frame->function))
            array_push(search->found,
                       (struct hot_function){frame->function, NULL, search->session->resolver,
                                             space_keep_view(search->session->space, view, true)});
    }
}

static void search_sample(void *context, const struct named_sample *sample)
{
    search_frame(context, sample->frame, &sample->view);
    for (size_t i = 0; i < sample->depth; i++)
        search_frame(context, sample->stack[i].frame, &sample->view);
}

bool search_inlined(struct session *session, const struct replay_options *options, const char *name,
                    hot_function_list *found, struct error *error)
{
    struct inlined_search search = {session, name, found};
    struct replay_options in_order = *options;
    in_order.stacks = in_order.no_inline = in_order.one_thread = in_order.brief_views = true;
    struct sink sink = {.context = &search, .sample = search_sample};
    bool replayed = replay(session, &in_order, &sink, NULL, error);
    table_free(&search.seen);
    return replayed;
}
