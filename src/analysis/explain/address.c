/* One address: its mode, mapping, file, evidence, symbol and bytes, and where that path stopped. */
#include "analysis/explain/facts.h"
#include "perfdata/side_band.h"

enum { SHOWN_BYTES = 16 };

/* What the recording shows of the address on one side, kernel or user. */
struct sighting {
    uint64_t samples; /* that have it, as their own or in their stack */
    bool was_mapped;
    /* Of the first such sample, or else of the last record that mapped it. */
    struct view view;
    enum cpu_mode mode;
    bool is_return;
};

struct watch {
    const struct explain_question *question;
    struct session *session;
    struct sighting kernel;
    struct sighting user;
    /* The first address that ran whose offset in its file is the number asked about. */
    uint64_t address_of_offset;
};

static void sight(struct watch *watch, const struct named_sample *sample, const struct frame *frame)
{
    struct sighting *sighting = frame->in_kernel ? &watch->kernel : &watch->user;
    if (sighting->samples++)
        return;
    sighting->view = sample->view;
    sighting->is_return = frame->is_return;
    if (frame == sample->frame && sample->fields.mode)
        sighting->mode = sample->fields.mode;
    else if (sample->view.kernel->guest_pid)
        sighting->mode = frame->in_kernel ? MODE_GUEST_KERNEL : MODE_GUEST_USER;
}

static void watch_sample(void *context, const struct named_sample *sample)
{
    struct watch *watch = context;
    uint64_t address = watch->question->address;
    if (!question_admits(watch->question, sample->view.task->pid, sample->view.task->tid))
        return;
    const struct frame *frame = sample->fields.ip == address ? sample->frame : NULL;
    for (size_t i = 0; !frame && i < sample->depth; i++) {
        const struct stack_entry *entry = &sample->stack[i];
        if (entry->address == address)
            frame = entry->frame;
        else if (!watch->address_of_offset && entry->frame->file_offset == address)
            watch->address_of_offset = entry->address;
    }
    if (frame && frame->missing != REASON_AMBIGUOUS_ADDRESS)
        sight(watch, sample, frame);
}

/* Code that was unloaded, or replaced by exec, is still found. */
static void watch_record(void *context, const struct record *record, const struct view *view)
{
    (void)view;
    struct watch *watch = context;
    const struct explain_question *question = watch->question;
    struct mmap_record mmap;
    struct ksymbol_record symbol;
    struct sighting *sighting = NULL;
    int32_t tid = question->has_pid ? question->pid : -1;
    if (record->type == RECORD_KSYMBOL && ksymbol_parse(record, &symbol)) {
        if (!symbol.unregistered && question->address - symbol.start < symbol.length)
            sighting = &watch->kernel;
    } else if ((record->type == RECORD_MMAP || record->type == RECORD_MMAP2) &&
               record_mode(record) != MODE_KERNEL && mmap_parse(record, &mmap) &&
               question->address - mmap.start < mmap.length &&
               question_admits(question, mmap.pid, mmap.tid) &&
               (!question->has_time || record->time <= question->time)) {
        sighting = &watch->user;
        tid = mmap.pid;
    }
    if (sighting && !sighting->samples) {
        sighting->was_mapped = true;
        sighting->view = space_view_at(watch->session->space, tid, record->time);
    }
}

static const struct mapping *mapping_in(const struct view *view, uint64_t address)
{
    const struct mapping *mapping = regions_find(view->user->regions, address);
    return mapping ? mapping : regions_find(view->kernel->symbols, address);
}

static struct view view_of(const struct watch *watch, const struct sighting *sighting)
{
    const struct explain_question *question = watch->question;
    bool was_seen = sighting->samples || sighting->was_mapped;
    int32_t tid = question->has_pid ? question->pid : was_seen ? sighting->view.task->tid : -1;
    if (sighting->samples && !question->has_time)
        return sighting->view;
    struct view view =
        space_view_at(watch->session->space, tid, question->has_time ? question->time : UINT64_MAX);
    if (!was_seen || question->has_time)
        return view;
    /* The end knows most, as of JIT code, unless the mapping is gone by then. */
    bool lasts =
        mapping_in(&view, question->address) == mapping_in(&sighting->view, question->address);
    return lasts ? view : sighting->view;
}

static const char *mode_word(enum cpu_mode mode)
{
    static const char *const words[] = {"ambiguous",  "kernel",       "user",
                                        "hypervisor", "guest kernel", "guest user"};
    return words[mode];
}

static json_t *mapping_entry(const struct mapping *mapping)
{
    if (!mapping)
        return json_null();
    json_t *entry = json_object();
    json_set(entry, "start", json_address(mapping->start));
    json_set(entry, "end", json_address(mapping->end));
    json_set(entry, "offset", json_address(mapping->offset));
    set_string(entry, "path", mapping->backing->shown);
    set_time(entry, "time", mapping->time);
    return entry;
}

static json_t *source_entries(struct resolver *resolver, const struct frame *frame)
{
    json_t *list = json_array();
    const struct frame_source *source = frame_source(resolver, frame);
    for (const struct frame_line *line = source->lines; line < source->lines + source->count;
         line++) {
        const struct function *function = line->frame->function;
        if (!line->file || !function)
            continue;
        json_t *entry = json_object();
        set_string(entry, "function", function->name);
        set_string(entry, "file", line->file);
        json_set(entry, "line", json_integer(line->line));
        json_set(entry, "inlined", json_boolean(frame_is_inlined(line->frame)));
        json_append(list, entry);
    }
    return list;
}

/* Returns what would give it bytes, or NULL if it has them. */
static const char *set_bytes(json_t *path, struct resolver *resolver, const struct view *view,
                             enum cpu_mode mode, uint64_t address)
{
    uint8_t bytes[SHOWN_BYTES];
    struct code_origin origin = {0};
    size_t count = resolver_read(resolver, view, mode, address, bytes, sizeof bytes, &origin);
    AUTO_TEXT struct text hex = {0};
    for (size_t i = 0; i < count; i++)
        text_format(&hex, "%s%02x", i ? " " : "", bytes[i]);
    set_string(path, "bytes", text_string(&hex));
    set_string(path, "bytes_source", count ? origin.source : NULL);
    set_string(path, "bytes_caveat", count ? origin.caveat : NULL);
    return count ? NULL : origin.remedy;
}

static const char *stage_of(enum reason reason)
{
    switch (reason) {
    case REASON_NONE:
        return NULL;
    case REASON_AMBIGUOUS_ADDRESS:
        return "mode";
    case REASON_NO_MAPPING:
    case REASON_STRAY_CALLER:
    case REASON_GUEST_CODE:
    case REASON_HYPERVISOR_CODE:
        return "mapping";
    case REASON_BUILD_ID_MISMATCH:
    case REASON_FILE_CHANGED:
    case REASON_FILE_UNVERIFIABLE:
    case REASON_CONTRADICTED:
    case REASON_KERNEL_MISMATCH:
    case REASON_JIT_CLOCK_MISMATCH:
        return "identity";
    case REASON_NO_SYMBOLS:
    case REASON_BETWEEN_SYMBOLS:
        return "symbol";
    case REASON_NO_CODE_BYTES:
        return "bytes";
    default:
        return "file";
    }
}

static void set_outcome(json_t *path, enum reason reason, const char *remedy)
{
    set_string(path, "stopped_at", stage_of(reason));
    set_reason(path, "reason", reason);
    set_string(path, "meaning", reason_meaning(reason));
    set_string(path, "remedy", remedy);
}

static void set_symbol(json_t *path, const struct place *place, const struct frame *frame)
{
    const struct function *function = frame->function;
    set_string(path, "symbol", function ? function->name : NULL);
    json_set(path, "symbol_offset",
             function ? json_address(place->address - function->start) : json_null());
    json_set(path, "symbol_size", function ? json_count(function->size) : json_null());
    json_t *folded = json_array();
    for (size_t i = 0; function && function->fold && i < function->fold->count; i++)
        json_append(folded, json_string(function->fold->functions[i]->name));
    json_set(path, "folded", folded);
    set_string(path, "names_source", object_names_source(place->object));
    set_reason(path, "doubt", function ? frame->doubt : REASON_NONE);
    set_string(path, "doubt_meaning", function ? reason_meaning(frame->doubt) : NULL);
}

static json_t *path_of(const struct watch *watch, const struct sighting *sighting,
                       enum cpu_mode mode, const char *mode_evidence)
{
    struct resolver *resolver = watch->session->resolver;
    uint64_t address = watch->question->address;
    struct view view = view_of(watch, sighting);
    struct place place = resolver_place(resolver, &view, mode, address);
    struct lookup *lookup = lookup_create(resolver);
    const struct frame *frame = lookup_frame(lookup, &view, mode, address, sighting->is_return);
    lookup_destroy(lookup);

    json_t *path = json_object();
    json_set(path, "address", json_address(address));
    set_view(path, &view);
    json_set(path, "samples", json_count(sighting->samples));
    json_set(path, "return_address", json_boolean(sighting->is_return));
    set_string(path, "mode", mode_word(place.mode));
    set_string(path, "mode_evidence", mode_evidence);
    json_set(path, "mapping", mapping_entry(place.mapping));
    set_string(path, "kind", object_kind_word(frame->object));
    set_identity(path, frame->object, frame->missing);
    if (frame->missing == REASON_CONTRADICTED)
        set_contradictions(path, frame->object, place.mapping);
    json_set(path, "object_address", json_address(place.address));
    set_symbol(path, &place, frame);
    json_set(path, "source", source_entries(resolver, frame));
    const char *for_bytes = set_bytes(path, resolver, &view, mode, address);
    if (frame->missing)
        set_outcome(path, frame->missing, object_remedy(frame->object, frame->missing));
    else if (for_bytes)
        set_outcome(path, REASON_NO_CODE_BYTES, for_bytes);
    else
        set_outcome(path, REASON_NONE,
                    frame->doubt ? object_remedy(frame->object, frame->doubt) : NULL);
    if (frame->missing == REASON_ANONYMOUS_CODE && place.mapping && wants_hint(frame->object))
        set_hint_remedy(path, "remedy", place.mapping, view.task->pid);
    return path;
}

static json_t *both_paths(const struct watch *watch)
{
    json_t *path = json_object();
    json_set(path, "address", json_address(watch->question->address));
    set_string(path, "mode", mode_word(MODE_UNKNOWN));
    set_outcome(path, REASON_AMBIGUOUS_ADDRESS, "choose with --mode kernel or --mode user");
    json_t *candidates = json_array();
    json_append(candidates, path_of(watch, &watch->kernel, watch->kernel.mode, "one of the two"));
    json_append(candidates, path_of(watch, &watch->user, watch->user.mode, "one of the two"));
    json_set(path, "candidates", candidates);
    return path;
}

static json_t *answer(const struct watch *watch)
{
    const struct explain_question *question = watch->question;
    const struct sighting *kernel = &watch->kernel;
    const struct sighting *user = &watch->user;
    if (question->mode)
        return path_of(watch, question->mode == MODE_KERNEL ? kernel : user, question->mode,
                       "as given");
    if (kernel->samples && user->samples)
        return both_paths(watch);
    if (kernel->samples || user->samples) {
        const struct sighting *sampled = kernel->samples ? kernel : user;
        return path_of(watch, sampled, sampled->mode, "as sampled");
    }
    const struct sighting *mapped = user->was_mapped ? user : kernel;
    struct view view = view_of(watch, mapped);
    struct place place =
        resolver_place(watch->session->resolver, &view, MODE_UNKNOWN, question->address);
    if (object_name(place.object, place.address).missing == REASON_AMBIGUOUS_ADDRESS)
        return both_paths(watch);
    const char *evidence = place.object->kind != OBJECT_NONE ? "by what is mapped there"
                           : place.mode                      ? "by the architecture's layout"
                                        : "nothing is mapped there on either side";
    return path_of(watch, mapped, MODE_UNKNOWN, evidence);
}

json_t *explain_address(struct session *session, const struct replay_options *options,
                        const struct explain_question *question, struct error *error)
{
    struct watch watch = {question, session, {.mode = MODE_KERNEL}, {.mode = MODE_USER}};
    struct replay_options in_order = *options;
    in_order.stacks = in_order.no_inline = in_order.one_thread = true;
    struct sink sink = {.context = &watch, .sample = watch_sample, .side_band = watch_record};
    if (!check_question(session, question, error) ||
        !replay(session, &in_order, &sink, NULL, error))
        return NULL;
    json_t *path = answer(&watch);
    if (watch.address_of_offset && same_string(string_at(path, "stopped_at"), "mapping"))
        json_set(path, "remedy",
                 json_sprintf("call chains in script show offsets in files; for this one, ask "
                              "about 0x%" PRIx64,
                              watch.address_of_offset));
    return path;
}
