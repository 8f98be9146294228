#include "output/flame/flame.h"

const struct flame_kind_style flame_kind_styles[FLAME_KIND_COUNT] = {
    [FLAME_USER] = {"user", "User", {20, 92, 72}},
    [FLAME_INLINE] = {"inline", "Inline", {45, 90, 72}},
    [FLAME_KERNEL] = {"kernel", "Kernel", {212, 78, 76}},
    [FLAME_MODULE] = {"module", "Module", {174, 52, 64}},
    [FLAME_BPF] = {"bpf", "BPF", {272, 72, 80}},
    [FLAME_JIT] = {"jit", "JIT", {104, 50, 68}},
    [FLAME_UNKNOWN] = {"unknown", "Unknown", {30, 4, 78}},
    [FLAME_CUT] = {"cut", "Cut stack", {352, 76, 84}},
    [FLAME_COMMAND] = {"command", "Thread", {220, 16, 88}},
};

/* Among the values of an entry. */
enum { STACK_END, STACK_REMEDY };
/* Twice what the page's menu shows. Where threads come and go, the rest count under their name. */
enum { THREADS_OF_ONE_NAME = 1000 };

void flame_requirements(struct profile_options *counting)
{
    counting->stacks = counting->by_thread = counting->join_cores = true;
    counting->thread_limit = THREADS_OF_ONE_NAME;
    *array_at(&counting->fields, STACK_END) = field_named("stack_end");
    *array_at(&counting->fields, STACK_REMEDY) = field_named("stack_remedy");
}

struct builder {
    struct flame *flame;
    struct table symbols;
    struct table children;    /* by parent and symbol */
    struct table stack_nodes; /* by the node beneath a stack, and the stack */
    ARRAY(const struct flame_symbol *) site_symbols; /* by id */
    ARRAY(struct stack_cursor) unseen;               /* scratch */
    /* Once the base is being added: for each of its functions, the profile's, or NULL. */
    function_list namesakes;
    uint32_t first_base_index;
};

static bool is_same_symbol(const void *value, const void *wanted)
{
    const struct flame_symbol *a = value;
    const struct flame_symbol *b = wanted;
    return a->kind == b->kind && a->function == b->function && a->problem == b->problem &&
           same_string(a->name, b->name) && (a->function || same_string(a->remedy, b->remedy));
}

static const struct flame_symbol *intern_symbol(struct builder *builder, struct flame_symbol wanted)
{
    struct flame *flame = builder->flame;
    uint64_t hash = hash_mix(hash_string(wanted.name), (uintptr_t)wanted.function);
    struct flame_symbol *symbol = table_find(&builder->symbols, hash, is_same_symbol, &wanted);
    if (!symbol) {
        wanted.index = (uint32_t)flame->symbols.count;
        wanted.name = arena_string(&flame->arena, wanted.name);
        symbol = arena_copy(&flame->arena, &wanted, sizeof wanted);
        table_add(&builder->symbols, hash, symbol);
        array_push(&flame->symbols, symbol);
    }
    return symbol;
}

static enum flame_kind kind_of(const struct site *site)
{
    if (!site->raw_name)
        return FLAME_UNKNOWN;
    if (site->host)
        return FLAME_INLINE;
    switch (site->object->kind) {
    case OBJECT_MODULE:
        return FLAME_MODULE;
    case OBJECT_BPF:
        return FLAME_BPF;
    case OBJECT_JIT:
        return FLAME_JIT;
    default:
        return site->object->in_kernel ? FLAME_KERNEL : FLAME_USER;
    }
}

static const struct flame_symbol *symbol_of(struct builder *builder, const struct site *site)
{
    const struct flame_symbol **known = array_at(&builder->site_symbols, interned_id(site));
    if (*known)
        return *known;
    const struct site_function *function = site_function(site);
    uint32_t function_index = builder->first_base_index + function->index;
    if (builder->namesakes.count && builder->namesakes.items[function->index]) {
        function = builder->namesakes.items[function->index];
        function_index = function->index;
    }
    AUTO_FREE char *unknown = function->name || site->object->kind == OBJECT_NONE
                                  ? memory_string("[unknown]")
                                  : memory_format("[unknown] in %s", function->object);
    struct flame_symbol symbol = {
        .kind = kind_of(site),
        .name = function->name ? function->name : unknown,
        .function = function,
        .function_index = function_index,
        .problem = (enum reason)site->problem,
        .remedy = site->remedy,
    };
    return *known = intern_symbol(builder, symbol);
}

static struct flame_node *add_node(struct flame *flame, uint32_t parent,
                                   const struct flame_symbol *symbol)
{
    struct flame_node *node = ARENA_NEW(&flame->arena, struct flame_node);
    *node = (struct flame_node){(uint32_t)flame->nodes.count, parent, symbol};
    array_push(&flame->nodes, node);
    return node;
}

static uint64_t pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static struct flame_node *child_of(struct builder *builder, uint32_t parent,
                                   const struct flame_symbol *symbol)
{
    struct flame_node *child = table_get(&builder->children, pair(parent, symbol->index));
    if (!child) {
        child = add_node(builder->flame, parent, symbol);
        table_add(&builder->children, pair(parent, symbol->index), child);
    }
    return child;
}

/* The node that a stack stands on: its command, or the mark of a cut above that. */
static struct flame_node *footing_of(struct builder *builder, const struct profile_thread *thread,
                                     const union value *values)
{
    struct flame_symbol command = {.kind = FLAME_COMMAND, .name = thread->task.comm};
    struct flame_node *node = child_of(builder, 0, intern_symbol(builder, command));
    enum reason end = (enum reason)values[STACK_END].number;
    if (!stack_is_cut(end))
        return node;
    AUTO_FREE char *name = memory_format("[cut: %s]", reason_word(end));
    struct flame_symbol cut = {
        .kind = FLAME_CUT, .name = name, .problem = end, .remedy = values[STACK_REMEDY].text};
    return child_of(builder, node->index, intern_symbol(builder, cut));
}

static uint32_t node_of(struct builder *builder, const struct profile_thread *thread,
                        const struct stack *stack, const union value *values)
{
    struct flame_node *footing = footing_of(builder, thread, values);
    struct flame_node *node = NULL;
    stack_each (at, stack) {
        if (at.site == at.stack->site &&
            (node = table_get(&builder->stack_nodes, pair(footing->index, interned_id(at.stack)))))
            break;
        array_push(&builder->unseen, at);
    }
    for (node = node ? node : footing; builder->unseen.count;) {
        struct stack_cursor at = builder->unseen.items[--builder->unseen.count];
        node = child_of(builder, node->index, symbol_of(builder, at.site));
        if (at.site == at.stack->site)
            table_add(&builder->stack_nodes, pair(footing->index, interned_id(at.stack)), node);
    }
    return node->index;
}

static uint32_t *nodes_of_entries(struct builder *builder, const struct profile *profile)
{
    uint32_t *nodes = memory_new(profile->entries.count, sizeof *nodes);
    for (size_t i = 0; i < profile->entries.count; i++) {
        const struct profile_entry *entry = profile->entries.items[i];
        nodes[i] = node_of(builder, entry->thread, entry->stack, entry->values);
    }
    return nodes;
}

/* The entries have made all of these nodes, so the order of the keys does not matter. */
static uint32_t *nodes_of_keys(struct builder *builder, const struct interner *keys)
{
    AUTO_FREE void **list = memory_new(keys->count, sizeof *list);
    interner_list(keys, list);
    uint32_t *nodes = memory_new(keys->count, sizeof *nodes);
    for (size_t i = 0; i < keys->count; i++) {
        const struct slice_key *key = list[i];
        nodes[i] = key->event ? node_of(builder, key->thread, key->stack, key->values) : 0;
    }
    return nodes;
}

/* A function that both profiles have gets one symbol. */
static uint32_t *nodes_of_base(struct builder *builder, const function_list *functions)
{
    const struct profile *base = builder->flame->base;
    AUTO_ARRAY function_list old = site_table_list_functions(&base->sites);
    size_t next = 0;
    array_each (function, &old) {
        int order = 1;
        while (next < functions->count &&
               (order = site_function_compare(functions->items[next], *function)) < 0)
            next++;
        array_push(&builder->namesakes, order ? NULL : functions->items[next]);
    }
    builder->first_base_index = (uint32_t)functions->count;
    /* These go by ids, which each profile has of its own. */
    builder->site_symbols.count = 0;
    table_free(&builder->stack_nodes);
    return nodes_of_entries(builder, base);
}

void flame_build(struct flame *flame, const struct profile *profile)
{
    struct builder builder = {flame};
    AUTO_ARRAY function_list functions = site_table_list_functions(&profile->sites);
    flame->profile = profile;
    add_node(flame, 0, NULL);
    flame->entry_nodes = nodes_of_entries(&builder, profile);
    if (profile->options.slices)
        flame->key_nodes = nodes_of_keys(&builder, &profile->options.slices->keys);
    if (profile->options.slices && flame->base)
        flame->base_nodes = nodes_of_base(&builder, &functions);
    table_free(&builder.symbols);
    table_free(&builder.children);
    table_free(&builder.stack_nodes);
    array_free(&builder.unseen);
    array_free(&builder.site_symbols);
    array_free(&builder.namesakes);
}

void flame_free(struct flame *flame)
{
    array_free(&flame->symbols);
    array_free(&flame->nodes);
    free(flame->entry_nodes);
    free(flame->base_nodes);
    free(flame->key_nodes);
    arena_free(&flame->arena);
}

change_list flame_compare(const struct flame *flame, const struct profile_event *event)
{
    const struct profile_event *old =
        flame->base ? comparable_event(flame->base, flame->profile, event) : NULL;
    return old ? profile_compare(flame->base, old, flame->profile, event) : (change_list){0};
}

struct flame_colour flame_symbol_colour(const struct flame_symbol *symbol)
{
    struct flame_colour colour = flame_kind_styles[symbol->kind].colour;
    if (symbol->kind >= FLAME_UNKNOWN)
        return colour;
    uint64_t hash = hash_string(symbol->name);
    int spread = symbol->kind == FLAME_INLINE ? 3 : 6;
    colour.hue += (int)(hash % (uint64_t)(2 * spread + 1)) - spread;
    colour.lightness += (int)((hash >> 32) % 9) - 4;
    return colour;
}
