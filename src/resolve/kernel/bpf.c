/* Routines that the kernel made at run time: BPF functions, trampolines and out-of-line code. */
#include "resolve/kernel/state.h"

struct routine {
    struct kernel_object base;
    const char *name; /* raw */
    enum reason doubt;
    const struct bpf_function *function; /* NULL unless the recording has its code */
};

static struct routine *routine_of(struct object *object)
{
    return CONTAINER_OF(object, struct routine, base.object);
}

static struct symbol symbol_of(const struct routine *routine)
{
    return (struct symbol){.start = routine->base.start,
                           .size = routine->base.end - routine->base.start,
                           .name = routine->name,
                           .binding = SYMBOL_GLOBAL};
}

static struct naming name_in_routine(struct object *object, uint64_t address)
{
    const struct routine *routine = routine_of(object);
    if (!is_within(address, routine->base.start, routine->base.end) || !*routine->name)
        return (struct naming){.missing = REASON_BETWEEN_SYMBOLS};
    return (struct naming){.symbol = symbol_of(routine), .doubt = routine->doubt};
}

static void each_routine_symbol(struct object *object,
                                void (*visit)(void *context, const struct symbol *symbol),
                                void *context)
{
    struct symbol symbol = symbol_of(routine_of(object));
    visit(context, &symbol);
}

static const struct bpf_line *line_at(struct object *object, uint64_t address)
{
    const struct routine *routine = routine_of(object);
    return routine->function
               ? bpf_info_line(&routine->base.kernel->kernels->bpf, routine->function, address)
               : NULL;
}

static size_t routine_positions(struct object *object, uint64_t address,
                                struct source_position *positions, size_t capacity)
{
    const struct bpf_line *line = line_at(object, address);
    if (!line || !line->file || !capacity)
        return 0;
    positions[0] = (struct source_position){.file = line->file, .line = line->number};
    return 1;
}

static const char *routine_source_text(struct object *object, uint64_t address)
{
    const struct bpf_line *line = line_at(object, address);
    return line ? line->text : NULL;
}

static bool is_bpf(const struct routine *routine)
{
    return starts_with(routine->name, "bpf_");
}

/* What follows bpf_prog_TAG_, or NULL. */
static const char *after_tag(const char *name)
{
    const char *rest =
        starts_with(name, "bpf_prog_") ? strchr(name + strlen("bpf_prog_"), '_') : NULL;
    return rest ? rest + 1 : NULL;
}

/* For a program with subprograms that was already loaded, perf makes up a name with another tag. */
static bool is_listed_as(const struct routine *routine, const char *listed)
{
    return same_string(listed, routine->name) ||
           (!routine->base.since && after_tag(listed) &&
            same_string(after_tag(listed), after_tag(routine->name)));
}

static bool is_listed(const struct routine *routine, const struct kallsyms_copy *copy,
                      const struct kallsyms_group *lines)
{
    struct symbol symbol;
    return kallsyms_find(copy->kallsyms, lines, routine->base.start, &symbol) &&
           symbol.start == routine->base.start && is_listed_as(routine, symbol.name);
}

/*
 * perf copies kcore_dir before the workload starts, so it lacks what was made while recording. In
 * any other kcore the routine may have gone, and its memory been reused.
 */
static bool is_in_kcore(const struct routine *routine)
{
    struct kernel *kernel = routine->base.kernel;
    const struct kcore *kcore = kernel_kcore(kernel);
    if (!kcore->found || kcore->found->origin == ORIGIN_CACHE)
        return false;
    bool is_earlier = kcore->found->origin == ORIGIN_RECORDING;
    if (is_earlier && routine->base.since)
        return false;
    LOCKED(&kernel->kernels->lock);
    struct kallsyms_copy *copy =
        is_given(kcore->found->origin) ? &kernel->first_copy : kernel_own_copy(kernel);
    /* Without lines to ask, only what was there before the recording is taken to have stayed. */
    if (!copy || !copy->kallsyms || (is_bpf(routine) && !kallsyms_owned_by(copy->kallsyms, "bpf")))
        return !routine->base.since;
    if (is_earlier && !is_bpf(routine))
        return true;
    const struct kallsyms_group *lines;
    for (size_t i = 0; (lines = kallsyms_group_at(copy->kallsyms, i)); i++)
        if (!is_module_group(lines) && is_listed(routine, copy, lines))
            return true;
    return false;
}

static size_t read_routine(struct kernel_object *object, uint64_t address, uint8_t *bytes,
                           size_t size, struct code_origin *origin)
{
    const struct routine *routine = routine_of(&object->object);
    if (routine->function) {
        memcpy(bytes, routine->function->code.data + (address - object->start), size);
        origin->source = "the recording";
        return size;
    }
    size_t got =
        is_in_kcore(routine) ? kernel_read_kcore(object->kernel, address, bytes, size, origin) : 0;
    if (got)
        origin->caveat = kcore_caveat(kernel_kcore(object->kernel));
    else if (starts_with(routine->name, "bpf_prog_"))
        origin->remedy = "the recording lacks this program's code; record as root to a file, not "
                         "a pipe, and keep the program loaded for a second or more";
    else
        origin->remedy = "the recording lacks this code; put it in place first, and then record "
                         "with perf record --kcore";
    return got;
}

static struct routine *new_routine(struct kernel *kernel, const char *name, uint64_t start,
                                   uint64_t end)
{
    static const struct object_ops ops = {.name = name_in_routine,
                                          .read = kernel_object_read,
                                          .positions = routine_positions,
                                          .source_text = routine_source_text,
                                          .each_symbol = each_routine_symbol};
    struct routine *routine = ARENA_NEW(&kernel->kernels->arena, struct routine);
    routine->name = name;
    routine->base = (struct kernel_object){
        .object = {.ops = &ops, .kind = is_bpf(routine) ? OBJECT_BPF : OBJECT_KERNEL},
        .start = start,
        .end = end,
        .read_stored = read_routine,
    };
    return routine;
}

static const struct bpf_info *bpf_info_of(struct kernels *kernels)
{
    const struct recording_info *info = kernels->context->info;
    if (!kernels->has_read_bpf) {
        kernels->has_read_bpf = true;
        bpf_info_parse(&kernels->bpf, info->bpf_programs, info->bpf_btf, info->big_endian);
        if (kernels->bpf.damaged_count)
            notes_add(kernels->context->notes,
                      "%s: %zu of the entries on BPF programs are damaged, so their code or source "
                      "lines are missing",
                      info->path, kernels->bpf.damaged_count);
    }
    return &kernels->bpf;
}

struct kernel_object *routine_of_mapping(struct kernel *kernel, const struct mapping *mapping)
{
    const struct backing *backing = mapping->backing;
    struct routine *routine = new_routine(kernel, backing->path, mapping->start, mapping->end);
    routine->base.since = mapping->time;
    routine->base.object.names_source = "the recording";
    if (backing->kind == BACKING_BPF && !kernel->guest_pid) {
        routine->base.object.kind = OBJECT_BPF;
        routine->function = bpf_info_function(bpf_info_of(kernel->kernels), mapping->start,
                                              mapping->end - mapping->start, backing->path);
    }
    kernel_adopt(kernel, &routine->base, backing->shown);
    return &routine->base;
}

struct kernel_object *routine_of_line(struct kernel *kernel, const struct kallsyms_copy *copy,
                                      const struct unmapped_code *code, enum reason doubt)
{
    struct routine *routine = new_routine(kernel, code->name, code->start, code->end);
    struct arena *arena = &kernel->kernels->arena;
    const char *owner = code->group->owner;
    routine->doubt = doubt;
    routine->base.object.search = copy->search;
    routine->base.object.names_source = copy->source;
    kernel_adopt(kernel, &routine->base,
                 owner ? printable(arena, arena_format(arena, "[%s]", owner))
                       : kernel->image.object.path);
    return &routine->base;
}
