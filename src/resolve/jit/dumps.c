#include "resolve/jit/dumps.h"

#include "base/lines.h"
#include "image/jitdump.h"
#include "resolve/hints.h"
#include "resolve/jit/growth.h"

/* The kernel's number, which is the same on every architecture. */
enum { RECORDED_CLOCK_MONOTONIC = 1 };

/* A dump as it was first read, or a part that a running JIT has added since. */
struct opened_dump {
    struct jitdump dump;
    struct opened_dump *earlier; /* the part before, or NULL */
    struct growth growth;
    int32_t pid;
    bool times_compare;
    bool too_early;      /* it has records from before the process mapped it */
    struct object model; /* what the objects of its code have in common */
    struct object unread;
    struct object wrong_clock;
    _Atomic(struct code_object *) *objects; /* by code */
};

struct code_object {
    struct object object;
    const struct opened_dump *owner;
    const struct jit_code *code;
    jit_line_list lines;
};

static struct code_object *code_object_of(struct object *object)
{
    return CONTAINER_OF(object, struct code_object, object);
}

static struct symbol symbol_of(const struct jit_code *code)
{
    return (struct symbol){code->start, code->size, code->name, SYMBOL_GLOBAL};
}

static struct naming name_code(struct object *object, uint64_t address)
{
    const struct code_object *loaded = code_object_of(object);
    const struct jit_code *code = loaded->code;
    /* The target of a call is what was there when the caller was made. */
    if (address - code->start >= code->size)
        code = jitdump_find(&loaded->owner->dump, address, code->time);
    return code ? (struct naming){.symbol = symbol_of(code)}
                : (struct naming){.missing = REASON_ANONYMOUS_CODE};
}

static size_t read_code(struct object *object, uint64_t address, uint64_t time, uint8_t *bytes,
                        size_t size, struct code_origin *origin)
{
    (void)time;
    const struct jit_code *code = code_object_of(object)->code;
    uint64_t offset = address - code->start;
    if (!code->bytes || offset >= code->size) {
        origin->remedy = "have the JIT put the code's bytes in its jitdump";
        return 0;
    }
    origin->source = object->names_source;
    if (code->start != code->loaded_at)
        origin->caveat = "the code was moved, and its references are those from before";
    size = (size_t)MIN(size, code->size - offset);
    memcpy(bytes, code->bytes + offset, size);
    return size;
}

static size_t code_positions(struct object *object, uint64_t address,
                             struct source_position *positions, size_t capacity)
{
    const struct code_object *loaded = code_object_of(object);
    uint64_t offset = address - loaded->code->start;
    size_t count = count_up_to(loaded->lines.items, loaded->lines.count, offset, offset);
    if (!capacity || !count || offset >= loaded->code->size)
        return 0;
    const struct jit_line *line = &loaded->lines.items[count - 1];
    positions[0] = (struct source_position){NULL, line->file, line->line};
    return line->file && *line->file;
}

static struct elf_section code_eh_frame(struct object *object)
{
    const struct code_object *loaded = code_object_of(object);
    struct elf_section section = {0};
    section.bytes = jitdump_eh_frame(&loaded->owner->dump, loaded->code, &section.address);
    return section;
}

static void each_code_symbol(struct object *object,
                             void (*visit)(void *context, const struct symbol *symbol),
                             void *context)
{
    struct symbol symbol = symbol_of(code_object_of(object)->code);
    visit(context, &symbol);
}

static void destroy_code(struct object *object)
{
    array_free(&code_object_of(object)->lines);
}

static const struct object_ops code_ops = {
    .name = name_code,
    .read = read_code,
    .positions = code_positions,
    .eh_frame = code_eh_frame,
    .each_symbol = each_code_symbol,
    .destroy = destroy_code,
};

static struct object placeholder_of(const struct opened_dump *opened, enum reason reason,
                                    const char *remedy)
{
    struct object placeholder = opened->model;
    placeholder.ops = &nameless_ops;
    placeholder.missing = reason;
    placeholder.remedy = remedy;
    return placeholder;
}

void jit_dumps_start(struct jit_dumps *dumps, struct resolver *resolver)
{
    dumps->resolver = resolver;
    const struct recording *recording = resolver_context(resolver)->recording;
    /* perf gives all the events of a recording one clock. */
    for (size_t i = 0; recording && i < recording_event_count(recording); i++) {
        const struct event_attr *attr = &recording_event(recording, i)->attr;
        dumps->clock_is_monotonic |= (attr->flags & ATTR_USE_CLOCKID) &&
                                     attr->clockid == RECORDED_CLOCK_MONOTONIC &&
                                     (attr->sample_type & SAMPLE_TIME);
    }
}

void jit_dumps_free(struct jit_dumps *dumps)
{
    array_each (opened, &dumps->all)
        jitdump_free(&(*opened)->dump);
    array_free(&dumps->all);
    table_free(&dumps->by_backing);
    arena_free(&dumps->arena);
}

static uint64_t second_before(uint64_t time)
{
    return time - MIN(time, NANOSECONDS_PER_SECOND);
}

static void read_dump(struct jit_dumps *dumps, struct opened_dump *opened, const struct file *file,
                      struct notes *notes)
{
    const struct resolver_context *context = resolver_context(dumps->resolver);
    struct jitdump *dump = &opened->dump;
    jitdump_read(dump, file, notes);
    array_push(&dumps->all, opened);
    opened->objects = arena_new(&dumps->arena, dump->codes.count, sizeof *opened->objects);
    opened->model.names_source = printable(&dumps->arena, file->path);
    if (context->arch && context->arch->compat &&
        context->arch->compat->elf_machine == dump->machine &&
        context->arch->elf_machine != dump->machine)
        opened->model.arch = context->arch->compat;
    /* perf records Intel PT only on its own clock, so a JIT has to use the TSC. */
    bool converts = dump->counts_cycles && context->info->tsc.multiplier;
    for (size_t i = 0; converts && i < dump->codes.count; i++)
        dump->codes.items[i].time = counter_time(&context->info->tsc, dump->codes.items[i].time);
    opened->times_compare = converts || (dumps->clock_is_monotonic && !dump->counts_cycles);
    if (!opened->times_compare && dump->codes.count)
        notes_add(context->notes,
                  "the jitdump %s and the recording use different clocks, so only addresses with "
                  "one name are named; %s%s",
                  file->path, dump->counts_cycles ? "unset JITDUMP_USE_ARCH_TIMESTAMP, and " : "",
                  reason_remedy(REASON_JIT_CLOCK_MISMATCH));
}

/* A JIT maps its dump as soon as it has created it. */
static void check_age(struct opened_dump *opened, uint64_t mapped_at, struct notes *notes)
{
    const struct jitdump *dump = &opened->dump;
    opened->too_early = opened->times_compare && dump->codes.count &&
                        dump->codes.items[0].time < second_before(mapped_at);
    if (opened->too_early)
        notes_add(notes,
                  "the jitdump %s starts before the process mapped it, so its names are "
                  "unverified or unused; check that it is of this run, and that the JIT uses "
                  "CLOCK_MONOTONIC",
                  dump->file->path);
}

static struct opened_dump *dump_of(struct jit_dumps *dumps, const struct backing *backing)
{
    LOCKED(&dumps->lock);
    struct opened_dump *opened = table_get(&dumps->by_backing, (uintptr_t)backing);
    if (opened)
        return opened;
    const struct resolver_context *context = resolver_context(dumps->resolver);
    const struct wanted_file wanted = {.role = ROLE_JIT_DUMP,
                                       .path = backing->path,
                                       .backing = backing,
                                       .pid = backing->first_pid};
    const struct search *search = locate(context->locator, &wanted);
    opened = ARENA_NEW(&dumps->arena, struct opened_dump);
    opened->pid = backing->first_pid;
    opened->model = (struct object){
        .ops = &code_ops,
        .kind = OBJECT_JIT,
        .path = backing->shown,
        .name = base_name(backing->shown),
        .recorded_path = backing->shown,
        .arch = context->arch,
        .big_endian = context->info->big_endian,
        .search = search,
    };
    if (search->found.file)
        read_dump(dumps, opened, search->found.file, context->notes);
    opened->growth = growth_of(search->found.file, opened->dump.used_size, backing->shown);
    check_age(opened, backing->first_time, context->notes);
    opened->wrong_clock = placeholder_of(opened, REASON_JIT_CLOCK_MISMATCH, NULL);
    opened->unread =
        search->found.file
            ? placeholder_of(opened, REASON_FILE_DAMAGED,
                             "let the JIT exit by itself, so that it writes all of its "
                             "jitdump, and put a whole copy beside the recording")
            : placeholder_of(opened, search->failure, NULL);
    table_add(&dumps->by_backing, (uintptr_t)backing, opened);
    return opened;
}

/* What was added is read as a dump of its own, with the same header. */
static bool follow(struct jit_dumps *dumps, uintptr_t key)
{
    struct opened_dump *opened = table_get(&dumps->by_backing, key);
    if (!opened)
        return false;
    const struct file *whole = opened->model.search->found.file;
    size_t header_size = opened->dump.header_size;
    AUTO_TEXT struct text added = {0};
    if (header_size)
        text_add_bytes(&added, whole->bytes.data, header_size);
    if (!growth_read(&opened->growth, &added)) {
        table_remove(&dumps->by_backing, key);
        return true;
    }
    if (!header_size || added.size == header_size)
        return false;
    struct file *part = ARENA_NEW(&dumps->arena, struct file);
    *part =
        (struct file){whole->path, {arena_copy(&dumps->arena, added.data, added.size), added.size}};
    struct opened_dump *later = ARENA_CLONE(&dumps->arena, opened);
    later->earlier = opened;
    AUTO(notes_free) struct notes of_part = {0}; /* whose last record may be only half written */
    read_dump(dumps, later, part, &of_part);
    later->dump.line_bias = MIN(later->dump.line_bias, opened->dump.line_bias);
    growth_take(&later->growth,
                (struct span){part->bytes.data + header_size, later->dump.used_size - header_size});
    if (later->dump.codes.count)
        table_put(&dumps->by_backing, key, later);
    return later->dump.codes.count;
}

bool jit_dumps_follow(struct jit_dumps *dumps, const struct mapped_dump *mapped)
{
    bool grew = false;
    LOCKED(&dumps->lock);
    for (; mapped; mapped = mapped->earlier)
        grew |= follow(dumps, (uintptr_t)mapped->backing);
    return grew;
}

static struct object *object_of(struct jit_dumps *dumps, struct opened_dump *opened,
                                const struct jit_code *code)
{
    _Atomic(struct code_object *) *slot = &opened->objects[code - opened->dump.codes.items];
    struct code_object *loaded = atomic_load_explicit(slot, memory_order_acquire);
    if (loaded)
        return &loaded->object;
    LOCKED(&dumps->lock);
    loaded = atomic_load_explicit(slot, memory_order_relaxed);
    if (!loaded) {
        loaded = ARENA_NEW(&dumps->arena, struct code_object);
        *loaded = (struct code_object){opened->model, opened, code,
                                       jitdump_lines(&opened->dump, code, &dumps->arena)};
        resolver_adopt(dumps->resolver, &loaded->object);
        atomic_store_explicit(slot, loaded, memory_order_release);
    }
    return &loaded->object;
}

/* A child keeps the code that its parent had when it forked. `writer` gets that process. */
static uint64_t time_in_dump(const struct opened_dump *opened, const struct view *view,
                             const struct process **writer)
{
    uint64_t time = view->time;
    *writer = view->user->process;
    for (int depth = 0; (*writer)->pid != opened->pid && (*writer)->forked_from; depth++) {
        if (depth == ANCESTOR_LIMIT)
            return 0;
        time = (*writer)->start_time;
        *writer = (*writer)->forked_from;
    }
    return time;
}

/* What the dumps of a process say of one address. */
struct finding {
    struct opened_dump *owner;
    const struct jit_code *code;
    enum reason doubt;
    struct object *placeholder;
    bool is_vacated;  /* what lay there has moved away */
    bool is_disputed; /* it had several names, and nothing tells when */
};

/* Notes in `place` when the answer changes. */
static struct finding find_by_time(struct opened_dump *opened, const struct jitdump *last_part,
                                   const struct view *view, uint64_t address, struct place *place)
{
    const struct jitdump *dump = &opened->dump;
    const struct process *writer;
    uint64_t time = time_in_dump(opened, view, &writer);
    /* It is of an earlier process with this pid, or has another clock. */
    if (opened->too_early && dump->codes.items[0].time < second_before(writer->start_time))
        return (struct finding){opened, .placeholder = &opened->wrong_clock};
    struct finding found = {opened, jitdump_find(dump, address, time)};
    /* Code that runs long before the first record: another clock, or another run's file. */
    uint64_t plausible_from = opened->earlier ? 0 : second_before(dump->codes.items[0].time);
    if (time < plausible_from)
        found.placeholder = &opened->wrong_clock;
    /* The part that is lost may have put other code there. */
    uint64_t known_until = last_part->is_cut
                               ? last_part->codes.items[last_part->codes.count - 1].time + 1
                               : UINT64_MAX;
    if (last_part->is_cut && time >= known_until)
        found.doubt = REASON_FILE_DAMAGED;
    if (opened->too_early)
        found.doubt = REASON_JIT_CLOCK_MISMATCH;

    const struct process *process = view->user->process;
    uint64_t changes[4] = {plausible_from, known_until};
    jitdump_changes_around(dump, address, time, &changes[2], &changes[3]);
    found.is_vacated = !found.code && changes[2];
    bool inherited = process->pid != opened->pid && process->forked_from;
    for (size_t i = 0; !inherited && i < COUNT_OF(changes); i++)
        place_changes_at(place, time, changes[i]);
    return found;
}

static struct finding find_without_time(struct opened_dump *opened, uint64_t address)
{
    struct finding found = {opened, .doubt = REASON_JIT_CLOCK_MISMATCH};
    found.code = jitdump_find_any_time(&opened->dump, address, &found.is_disputed);
    return found;
}

/* Of two dumps with code at an address, the later load holds. */
static void merge_finding(struct finding *best, const struct finding *other)
{
    bool both = best->code && other->code;
    bool are_ordered = both && best->owner->times_compare && other->owner->times_compare;
    best->is_disputed |= other->is_disputed || (both && !are_ordered &&
                                                !same_string(best->code->name, other->code->name));
    if (best->is_disputed)
        best->placeholder = &other->owner->wrong_clock;
    else if (other->placeholder)
        best->placeholder = other->placeholder;
    if (other->code && (!best->code || (are_ordered && other->code->time > best->code->time))) {
        best->owner = other->owner;
        best->code = other->code;
        best->doubt = other->doubt;
    }
}

static struct finding find_code(struct jit_dumps *dumps, const struct view *view, uint64_t address,
                                struct place *place)
{
    struct finding best = {0};
    const struct mapped_dump *mapped = view->user->process->guest_pid ? NULL : view->user->jitdumps;
    for (; mapped; mapped = mapped->earlier) {
        struct opened_dump *opened = dump_of(dumps, mapped->backing);
        if (!best.placeholder && (!opened->dump.file || opened->dump.is_cut))
            best.placeholder = &opened->unread;
        for (struct opened_dump *part = opened; part; part = part->earlier) {
            if (!range_index_find(&part->dump.index, address))
                continue;
            struct finding found = part->times_compare
                                       ? find_by_time(part, &opened->dump, view, address, place)
                                       : find_without_time(part, address);
            merge_finding(&best, &found);
            if (found.is_vacated)
                break;
        }
    }
    if (best.is_disputed)
        best.code = NULL;
    return best;
}

static void take_place(struct jit_dumps *dumps, const struct finding *found, uint64_t address,
                       struct place *place)
{
    place->object = object_of(dumps, found->owner, found->code);
    place->address = place->file_offset = address;
    place->doubt = found->doubt;
}

bool jit_dumps_place(struct jit_dumps *dumps, const struct view *view, uint64_t address,
                     struct place *place, struct object **placeholder)
{
    struct finding found = find_code(dumps, view, address, place);
    *placeholder = found.placeholder;
    if (found.code)
        take_place(dumps, &found, address, place);
    return found.code;
}

void jit_dumps_place_in_file(struct jit_dumps *dumps, const struct view *view,
                             const struct mapping *mapping, uint64_t address, struct place *place)
{
    if (!mapping->executable || !object_name(place->object, place->address).missing)
        return;
    struct finding found = find_code(dumps, view, address, place);
    if (!found.code)
        return;
    /* A dump does not say when code is freed, and a library may be mapped where that code was. */
    if (found.owner->times_compare ? found.code->time >= mapping->time
                                   : !object_image(place->object))
        take_place(dumps, &found, address, place);
}
