/*
 * Slow work (loading symbols, demangling, DWARF) happens outside the locks. Two threads may then
 * do the same work; the first to return publishes it.
 */
#include "resolve/frame_store.h"

#include "base/intern.h"
#include "resolve/demangle.h"
#include "resolve/folded.h"
#include "resolve/kernel/entries.h"

enum { SHARD_BITS = 4, RECENT_COUNT = 8192, INLINE_DEPTH_LIMIT = 256 };

struct shard {
    struct lock lock;
    struct arena arena;
    struct table calls;    /* what a folded frame is, by its id and its caller's */
    struct table unfolded; /* the same frames, by its id and their function's */
};

struct frame_store {
    bool demangling;
    bool demangling_kernel;
    /* By object and start. Most new frames are in a known function, which then costs no lock. */
    _Atomic(const struct function *) recent_functions[RECENT_COUNT];
    struct interner frames, functions, names;
    struct shard shards[1 << SHARD_BITS];

    struct lock folds_lock;
    struct arena folds_arena;
    struct table folds; /* by object and start, for symbols with aliases; most have no function */
};

struct placed_frame {
    struct frame frame;
    enum reason place_doubt; /* part of its identity */
    bool is_copy;            /* of another frame, for another function: no search finds it */
};

/* A raw name, with its forms for display. One inlined function recurs in many hosts. */
struct name {
    const char *raw;
    const char *printable;
    const char *shown;
    size_t shown_size;
};

struct frame_store *frame_store_create(bool demangling, bool demangling_kernel)
{
    struct frame_store *store = NEW(struct frame_store);
    store->demangling = demangling;
    store->demangling_kernel = demangling_kernel;
    return store;
}

void frame_store_destroy(struct frame_store *store)
{
    if (!store)
        return;
    for (struct shard *shard = store->shards; shard < store->shards + COUNT_OF(store->shards);
         shard++) {
        table_free(&shard->calls);
        table_free(&shard->unfolded);
        arena_free(&shard->arena);
    }
    table_free(&store->folds);
    arena_free(&store->folds_arena);
    interner_free(&store->frames);
    interner_free(&store->functions);
    interner_free(&store->names);
    free(store);
}

static struct shard *shard_of(struct frame_store *store, uint64_t hash)
{
    return &store->shards[hash >> (64 - SHARD_BITS)];
}

static void *get_locked(struct shard *shard, const struct table *table, uint64_t key)
{
    LOCKED(&shard->lock);
    return table_get(table, key);
}

static bool is_same_name(const void *value, const void *wanted)
{
    return same_string(((const struct name *)value)->raw, wanted);
}

static const struct name *intern_name(struct frame_store *store, const char *raw)
{
    struct intern_request request = {hash_string(raw), is_same_name, raw};
    const struct name *known = intern_find(&store->names, request);
    if (known)
        return known;
    AUTO_TEXT struct text plain = {0};
    bool was_mangled = store->demangling && demangle(&plain, raw);

    struct shard *shard = shard_of(store, request.hash);
    LOCKED(&shard->lock);
    struct name name = {arena_string(&shard->arena, raw)};
    name.printable = printable(&shard->arena, name.raw);
    name.shown =
        was_mangled ? printable_copy(&shard->arena, plain.data, plain.size) : name.printable;
    name.shown_size = strlen(name.shown);
    return intern_add(&store->names, request, &name, sizeof name);
}

static bool is_same_function(const void *value, const void *wanted)
{
    const struct function *a = value;
    const struct function *b = wanted;
    return a->object == b->object && a->start == b->start && a->raw_name == b->raw_name &&
           a->inlined_in == b->inlined_in;
}

static void number_function(void *function)
{
    ((struct function *)function)->id = interned_id(function);
}

static const struct function *intern_function(struct frame_store *store, struct function wanted,
                                              const char *raw_name)
{
    const struct name *name = intern_name(store, raw_name);
    bool is_raw = wanted.object->in_kernel && !store->demangling_kernel;
    wanted.name = is_raw ? name->printable : name->shown;
    wanted.name_size = is_raw ? strlen(name->printable) : name->shown_size;
    wanted.raw_name = name->printable;
    uint64_t hash =
        hash_mix(hash_mix((uintptr_t)wanted.object, (uintptr_t)name << 8), wanted.start);
    struct intern_request request = {hash, is_same_function, &wanted, number_function};
    const struct function *known = intern_find(&store->functions, request);
    return known ? known : intern_add(&store->functions, request, &wanted, sizeof wanted);
}

/* The fold at the start of `model`, which is empty if its symbols are mere aliases. */
static const struct folded_code *fold_at(struct frame_store *store, struct function model)
{
    uint64_t key = hash_mix((uintptr_t)model.object, model.start);
    LOCKED(&store->folds_lock);
    struct folded_code *fold = table_get(&store->folds, key);
    if (fold)
        return fold;
    uint64_t bias;
    struct binary *binary = object_binary(model.object, &bias);
    folded_list symbols = binary ? folded_symbols(binary, model.start - bias) : (folded_list){0};
    struct debug_info *info = symbols.count ? binary_debug_info(binary) : NULL;
    const char *described = info ? debug_info_function(info, model.start - bias) : NULL;
    fold = arena_new(&store->folds_arena, 1,
                     sizeof *fold + symbols.count * sizeof(const struct function *));
    fold->store = store;
    model.fold = fold;
    array_each (symbol, &symbols) {
        const struct function *function = intern_function(store, model, (*symbol)->name);
        fold->functions[fold->count++] = function;
        if (symbol_is_of((*symbol)->name, described))
            fold->described = function;
    }
    array_free(&symbols);
    table_add(&store->folds, key, fold);
    return fold;
}

const struct function *frame_store_function(struct frame_store *store, struct object *object,
                                            const struct symbol *symbol)
{
    size_t slot = hash_mix((uintptr_t)object, symbol->start) % RECENT_COUNT;
    const struct function *function = store->recent_functions[slot];
    if (function && function->object == object && function->start == symbol->start &&
        function->symbol_name == symbol->name)
        return function;

    struct function wanted = {.symbol_name = symbol->name,
                              .object = object,
                              .start = symbol->start,
                              .size = symbol->size,
                              .is_thumb = symbol->is_thumb,
                              .is_interrupt_entry = object->kind == OBJECT_KERNEL &&
                                                    kernel_is_interrupt_entry(symbol->name)};
    const struct folded_code *fold =
        symbol->has_aliases && !object->in_kernel ? fold_at(store, wanted) : NULL;
    if (fold && fold->count)
        return fold->described ? fold->described : fold->functions[0];
    function = intern_function(store, wanted, symbol->name);
    store->recent_functions[slot] = function;
    return function;
}

/* An address inside the instruction that the frame stands for. */
static uint64_t instruction_address(const struct frame *frame)
{
    const struct arch *arch = frame->object->arch;
    if (!frame->is_return || (arch && arch->saves_call_address))
        return frame->address;
    return (arch && arch->mode_in_low_bit ? frame->address & ~UINT64_C(1) : frame->address) - 1;
}

static bool has_same_place(const void *value, const void *wanted)
{
    const struct placed_frame *a = value, *b = wanted;
    return a->frame.object == b->frame.object && a->frame.address == b->frame.address &&
           a->frame.file_offset == b->frame.file_offset &&
           a->frame.is_return == b->frame.is_return && a->place_doubt == b->place_doubt &&
           !a->is_copy && !b->is_copy;
}

static void number_frame(void *frame)
{
    ((struct frame *)frame)->id = interned_id(frame);
}

static struct frame *copy_frame(struct frame_store *store, const struct frame *frame,
                                const struct function *function)
{
    struct placed_frame copy = {*frame, .is_copy = true};
    copy.frame.function = function;
    struct intern_request request = {hash_mix(frame->id, function->id), has_same_place, &copy,
                                     number_frame};
    return intern_add(&store->frames, request, &copy, sizeof copy);
}

const struct frame *frame_store_frame(struct frame_store *store, const struct place *place,
                                      bool is_return)
{
    struct placed_frame wanted = {
        .frame = {.is_return = is_return,
                  .in_kernel = place->object->in_kernel,
                  .object = place->object,
                  .address = place->address,
                  .file_offset = place->file_offset},
        .place_doubt = place->doubt,
    };
    uint64_t hash =
        hash_mix((uintptr_t)place->object + is_return, place->address + (place->file_offset << 32));
    struct intern_request request = {hash, has_same_place, &wanted, number_frame};
    const struct frame *known = intern_find(&store->frames, request);
    if (known)
        return known;

    struct naming naming = object_name(place->object, instruction_address(&wanted.frame));
    wanted.frame.missing = naming.missing;
    if (is_return && naming.missing == REASON_NO_MAPPING && !place->object->in_kernel)
        wanted.frame.missing = REASON_STRAY_CALLER;
    if (!naming.missing) {
        wanted.frame.function = frame_store_function(store, place->object, &naming.symbol);
        wanted.frame.is_interrupt_entry = wanted.frame.function->is_interrupt_entry;
        wanted.frame.doubt = place->doubt ? place->doubt : naming.doubt;
        wanted.frame.is_folded = wanted.frame.function->fold;
        if (wanted.frame.is_folded &&
            (!wanted.frame.doubt || wanted.frame.doubt == REASON_NO_BUILD_ID))
            wanted.frame.doubt = REASON_FOLDED;
    }
    return intern_add(&store->frames, request, &wanted, sizeof wanted);
}

/* The function of the fold that the caller's call names, or NULL. Its address is the call's end. */
static const struct function *called_function(const struct folded_code *fold,
                                              const struct frame *caller)
{
    /* Callers that were folded made different calls, and the DWARF has those of one. */
    if (!caller->function || caller->is_folded ||
        (caller->function->fold && caller->function->fold->described != caller->function))
        return NULL;
    uint64_t bias;
    struct binary *binary = object_binary(caller->object, &bias);
    struct debug_info *info = binary ? binary_debug_info(binary) : NULL;
    const char *name =
        info ? debug_info_callee(info, instruction_address(caller) + 1 - bias) : NULL;
    for (size_t i = 0; name && i < fold->count; i++)
        if (symbol_is_of(fold->functions[i]->raw_name, name))
            return fold->functions[i];
    return NULL;
}

static const struct frame *unfold(const struct frame *frame, const struct frame *caller)
{
    struct frame_store *store = frame->function->fold->store;
    struct shard *shard = shard_of(store, hash_mix(0, frame->id));
    uint64_t own_key = (uint64_t)frame->id << 32;
    const struct frame *known = get_locked(shard, &shard->calls, own_key | caller->id);
    if (known)
        return known;
    const struct function *function = called_function(frame->function->fold, caller);
    enum reason doubt = frame->doubt == REASON_FOLDED
                            ? object_name(frame->object, instruction_address(frame)).doubt
                            : frame->doubt;

    LOCKED(&shard->lock);
    known = function ? table_get(&shard->unfolded, own_key | function->id) : frame;
    if (!known) {
        struct frame *unfolded = copy_frame(store, frame, function);
        unfolded->doubt = doubt;
        unfolded->is_folded = false;
        unfolded->source = NULL;
        table_put(&shard->unfolded, own_key | function->id, unfolded);
        known = unfolded;
    }
    table_put(&shard->calls, own_key | caller->id, (void *)known);
    return known;
}

void unfold_stack(struct stack_entry *stack, size_t depth)
{
    /* Callers come first, since they may be folded too. */
    for (size_t i = depth; i > 1; i--)
        if (stack[i - 2].frame->is_folded)
            stack[i - 2].frame = unfold(stack[i - 2].frame, stack[i - 1].frame);
}

/* What the DWARF says of one level, with its strings interned. */
struct level {
    const struct function *inlined;
    const char *file;
    uint32_t line;
    uint32_t start_line;
};

static size_t read_levels(struct frame_store *store, const struct frame *frame,
                          struct level *levels)
{
    struct source_position positions[INLINE_DEPTH_LIMIT];
    size_t found = function_has_lines(frame->function)
                       ? object_positions(frame->object, instruction_address(frame), positions,
                                          COUNT_OF(positions))
                       : 0;
    size_t count = 0;
    for (size_t i = 0; i < found; i++) {
        struct level level = {.line = positions[i].line, .start_line = positions[i].start_line};
        if (i + 1 < found) {
            if (!frame->function || !positions[i].function)
                continue;
            struct function inlined = *frame->function;
            inlined.inlined_in = frame->function;
            level.inlined = intern_function(store, inlined, positions[i].function);
        }
        if (positions[i].file)
            level.file = intern_name(store, positions[i].file)->printable;
        levels[count++] = level;
    }
    if (!count)
        levels[count++] = (struct level){0};
    return count;
}

static struct frame_source *new_source(struct arena *arena, size_t count)
{
    struct frame_source *source =
        arena_new(arena, 1, sizeof *source + count * sizeof *source->lines);
    source->count = count;
    return source;
}

const struct frame_source *frame_store_source(struct frame_store *store, const struct frame *frame)
{
    struct level levels[INLINE_DEPTH_LIMIT];
    size_t count = read_levels(store, frame, levels);

    struct shard *shard = shard_of(store, hash_mix(0, frame->id));
    LOCKED(&shard->lock);
    if (frame->source)
        return frame->source;
    struct frame_source *source = new_source(&shard->arena, count);
    for (size_t i = 0; i < count; i++) {
        source->lines[i] =
            (struct frame_line){frame, levels[i].file, levels[i].line, levels[i].start_line};
        if (!levels[i].inlined)
            continue;
        struct frame *inlined = copy_frame(store, frame, levels[i].inlined);
        source->lines[i].frame = inlined;
        /* An inlined frame's own source is its one line. */
        struct frame_source *own = new_source(&shard->arena, 1);
        own->lines[0] = source->lines[i];
        inlined->source = own;
    }
    /* The one member of a published frame that is ever written. */
    atomic_store_explicit(&((struct frame *)frame)->source, source, memory_order_release);
    return source;
}
