/* Frames, bytes and explanations of addresses. */
#include "analysis/explain/explain.h"
#include "api/handle.h"

#include <inttypes.h>

static const struct pfa_frame *publish(struct pfa_recording *recording,
                                       const struct frame_line *line, const struct pfa_frame *outer)
{
    const struct frame *frame = line->frame;
    enum reason reason = frame->missing ? frame->missing : frame->doubt;
    struct pfa_frame *public = ARENA_NEW(&recording->arena, struct pfa_frame);
    *public = (struct pfa_frame){
        .name = frame->function ? frame->function->name : NULL,
        .reason = reason ? reason_word(reason) : NULL,
        .object = frame->object->path,
        .offset = frame->function ? frame->address - frame->function->start : frame->file_offset,
        .file = line->file,
        .line = line->line,
        .in_kernel = frame->in_kernel,
        .inlined_into = outer,
    };
    return public;
}

const struct pfa_frame *api_frame(struct pfa_recording *recording, const struct frame *frame)
{
    const struct pfa_frame **slot = array_at(&recording->frames, frame->id);
    if (*slot)
        return *slot;
    if (recording->replay.no_inline) {
        *slot = publish(recording, &(struct frame_line){.frame = frame}, NULL);
        return *slot;
    }
    const struct frame_source *source = frame_source(recording->session->resolver, frame);
    for (size_t i = source->count; i--;)
        *slot = publish(recording, &source->lines[i], *slot);
    return *slot;
}

static enum cpu_mode mode_of(const struct pfa_address *at)
{
    static const enum cpu_mode modes[] = {MODE_UNKNOWN, MODE_KERNEL, MODE_USER};
    /* Whatever else it is, it is not in the host's spaces. */
    return at->mode < COUNT_OF(modes) ? modes[at->mode] : MODE_GUEST_USER;
}

static struct view view_of(const struct pfa_recording *recording, const struct pfa_address *at)
{
    return space_view_at(recording->session->space, at->pid, at->time);
}

struct resolving {
    struct pfa_recording *recording;
    const struct pfa_address *addresses;
    size_t count;
    const struct pfa_frame **frames;
};

static bool resolve(void *call, struct error *error)
{
    (void)error;
    const struct resolving *resolving = call;
    struct pfa_recording *recording = resolving->recording;
    if (!recording->lookup)
        recording->lookup = lookup_create(recording->session->resolver);
    for (size_t i = 0; i < resolving->count; i++) {
        const struct pfa_address *at = &resolving->addresses[i];
        struct view view = view_of(recording, at);
        resolving->frames[i] = api_frame(
            recording, lookup_frame(recording->lookup, &view, mode_of(at), at->address, false));
    }
    return true;
}

int pfa_resolve(struct pfa_recording *recording, const struct pfa_address *addresses, size_t count,
                const struct pfa_frame **frames, struct pfa_error *error)
{
    return api_call(resolve, &(struct resolving){recording, addresses, count, frames}, error) ? 0
                                                                                              : -1;
}

struct reading {
    struct pfa_recording *recording;
    const struct pfa_address *at;
    void *bytes;
    size_t size; /* wanted, then read */
};

static bool read_code(void *call, struct error *error)
{
    struct reading *reading = call;
    const struct pfa_address *at = reading->at;
    struct view view = view_of(reading->recording, at);
    struct code_origin origin;
    reading->size = resolver_read(reading->recording->session->resolver, &view, mode_of(at),
                                  at->address, reading->bytes, reading->size, &origin);
    return reading->size ||
           failure(error, "no code is known at 0x%" PRIx64 "; %s", at->address, origin.remedy);
}

ptrdiff_t pfa_read_code(struct pfa_recording *recording, const struct pfa_address *at, void *bytes,
                        size_t size, struct pfa_error *error)
{
    struct reading reading = {recording, at, bytes, MIN(size, PTRDIFF_MAX)};
    return !size || api_call(read_code, &reading, error) ? (ptrdiff_t)reading.size : -1;
}

struct explaining {
    struct pfa_recording *recording;
    const struct pfa_address *at;
};

static bool explain(void *call, struct error *error)
{
    struct pfa_recording *recording = ((struct explaining *)call)->recording;
    const struct pfa_address *at = ((struct explaining *)call)->at;
    if (!api_check_idle(recording, error))
        return false;
    json_t *document;
    if (at) {
        struct explain_question question = {.address = at->address,
                                            .mode = mode_of(at),
                                            .has_pid = true,
                                            .pid = at->pid,
                                            .has_time = true,
                                            .time = at->time};
        document = explain_address(recording->session, &recording->replay, &question, error);
    } else {
        AUTO(tally_free) struct tally tally = {0};
        document = explain_summary(recording->session, &recording->replay, &tally, error);
    }
    if (!document)
        return false;
    free(recording->explanation);
    recording->explanation = json_dumps(document, JSON_INDENT(2));
    json_decref(document);
    if (!recording->explanation)
        memory_exhausted();
    return true;
}

const char *pfa_explain(struct pfa_recording *recording, const struct pfa_address *at,
                        struct pfa_error *error)
{
    return api_call(explain, &(struct explaining){recording, at}, error) ? recording->explanation
                                                                         : NULL;
}
