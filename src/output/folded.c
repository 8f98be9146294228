/* One line for each thread name and stack of function names, sorted frame by frame. */
#include "base/intern.h"
#include "output/export.h"

struct label {
    size_t rank; /* in alphabetical order */
    size_t size;
    char text[];
};

/* A stack of labels. The root has none. */
struct fold {
    struct fold *caller;
    const struct label *label;
    size_t index;
    size_t text_size; /* with a semicolon before each label */
    size_t descendants;
    size_t rank;
};

struct folded_line {
    const struct label *thread;
    const struct fold *fold;
    uint64_t weight;
};

struct folder {
    const struct export_options *options;
    struct arena arena;
    struct text name;
    struct table label_table;
    struct interner known_folds, known_lines;
    struct table function_labels; /* by the function's index and its kind */
    ARRAY(struct label *) labels;
    ARRAY(struct fold *) folds;
    ARRAY(struct folded_line *) lines;
    struct fold root;
};

static void folder_free(struct folder *folder)
{
    arena_free(&folder->arena);
    text_free(&folder->name);
    table_free(&folder->label_table);
    table_free(&folder->known_folds.table);
    table_free(&folder->known_lines.table);
    table_free(&folder->function_labels);
    array_free(&folder->labels);
    array_free(&folder->folds);
    array_free(&folder->lines);
}

static bool has_text(const void *label, const void *text)
{
    return same_string(((const struct label *)label)->text, text);
}

/* A semicolon would split a frame, and a number after a last space would pass for a weight. */
static void make_safe(char *name)
{
    for (char *at = name; (at = strchr(at, ';'));)
        *at = ':';
    for (char *space; (space = strrchr(name, ' ')) && !space[1 + strspn(space + 1, "0123456789.")];)
        *space = '_';
}

/* Of `folder->name`, which it empties. */
static struct label *take_label(struct folder *folder)
{
    if (!folder->name.size)
        text_add(&folder->name, "[unknown]");
    const char *name = text_string(&folder->name);
    size_t size = folder->name.size;
    make_safe(folder->name.data);
    folder->name.size = 0;
    uint64_t hash = hash_bytes(name, size);
    struct label *label = table_find(&folder->label_table, hash, has_text, name);
    if (!label) {
        label = arena_new(&folder->arena, 1, sizeof *label + size + 1);
        label->size = size;
        memcpy(label->text, name, size);
        table_add(&folder->label_table, hash, label);
        array_push(&folder->labels, label);
    }
    return label;
}

static const struct label *thread_label(struct folder *folder, const struct profile_thread *thread)
{
    for (const char *at = thread->comm; *at; at++)
        text_add_char(&folder->name, (char)(*at == ' ' ? '_' : *at));
    return take_label(folder);
}

static char kind_letter(const struct frame *frame)
{
    if (frame_is_inlined(frame))
        return 'i';
    if (frame->in_kernel)
        return 'k';
    return frame->object->kind == OBJECT_JIT ? 'j' : 0;
}

static const struct label *frame_label(struct folder *folder, const struct profile_frame *frame)
{
    int kind = folder->options->mark_kinds ? kind_letter(frame->frame) : 0;
    uint64_t key = (uint64_t)frame->function->index << 8 | (uint8_t)kind;
    struct label *label = table_get(&folder->function_labels, key);
    if (label)
        return label;
    export_add_name(&folder->name, frame->function);
    if (kind)
        text_format(&folder->name, "_[%c]", kind);
    label = take_label(folder);
    table_put(&folder->function_labels, key, label);
    return label;
}

static struct fold *intern_fold(struct folder *folder, struct fold *caller,
                                const struct label *label)
{
    struct fold *fold = intern(&folder->known_folds, &(struct fold){caller, label}, sizeof *fold);
    if (!fold->index) {
        array_push(&folder->folds, fold);
        fold->index = folder->folds.count;
        fold->text_size = caller->text_size + 1 + label->size;
    }
    return fold;
}

static void add_to_line(struct folder *folder, struct folded_line more)
{
    struct folded_line *line = intern(&folder->known_lines, &more, sizeof *line);
    if (folder->known_lines.table.count > folder->lines.count)
        array_push(&folder->lines, line);
    line->weight = saturating_sum(line->weight, more.weight);
}

static void fold_profile(struct folder *folder, const struct profile *profile)
{
    AUTO_FREE const struct label **threads = memory_new(profile->threads.count, sizeof *threads);
    AUTO_FREE struct fold **folds = memory_new(profile->stacks.count, sizeof *folds);
    array_each (thread, &profile->threads)
        threads[(*thread)->index] = thread_label(folder, *thread);
    array_each (item, &profile->stacks) {
        const struct profile_stack *stack = *item;
        struct fold *caller = stack->caller ? folds[stack->caller->index] : &folder->root;
        folds[stack->index] = intern_fold(folder, caller, frame_label(folder, stack->frame));
    }
    const struct export_options *options = folder->options;
    array_each (entry, &profile->entries)
        if (!options->event || entry->event == options->event)
            add_to_line(folder, (struct folded_line){threads[entry->thread->index],
                                                     folds[entry->stack->index],
                                                     export_weight(options, entry->weight)});
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp((*(struct label *const *)a)->text, (*(struct label *const *)b)->text);
}

static int compare_folds(const void *left, const void *right)
{
    const struct fold *a = *(struct fold *const *)left, *b = *(struct fold *const *)right;
    return a->caller != b->caller ? ORDER(a->caller->index, b->caller->index)
                                  : ORDER(a->label->rank, b->label->rank);
}

static int compare_lines(const void *left, const void *right)
{
    const struct folded_line *a = *(struct folded_line *const *)left;
    const struct folded_line *b = *(struct folded_line *const *)right;
    return a->thread != b->thread ? ORDER(a->thread->rank, b->thread->rank)
                                  : ORDER(a->fold->rank, b->fold->rank);
}

/* Lines run to kilobytes, so they are sorted by rank in a walk of the tree, not by their text. */
static void sort_lines(struct folder *folder)
{
    array_sort(&folder->labels, compare_labels);
    for (size_t i = 0; i < folder->labels.count; i++)
        folder->labels.items[i]->rank = i;
    struct fold **folds = folder->folds.items;
    for (size_t i = folder->folds.count; i--;)
        folds[i]->caller->descendants += 1 + folds[i]->descendants;
    array_sort(&folder->folds, compare_folds);
    for (size_t i = 0; i < folder->folds.count; i++) {
        const struct fold *elder =
            i && folds[i - 1]->caller == folds[i]->caller ? folds[i - 1] : NULL;
        folds[i]->rank = 1 + (elder ? elder->rank + elder->descendants : folds[i]->caller->rank);
    }
    array_sort(&folder->lines, compare_lines);
}

static void add_line(void *context, size_t thread, size_t index, struct text *text)
{
    (void)thread;
    const struct folder *folder = context;
    struct folded_line *const *item = &folder->lines.items[index];
    prefetch(*array_ahead(&folder->lines, item, 8));
    prefetch((*array_ahead(&folder->lines, item, 4))->fold);
    const struct folded_line *line = *item;
    text_add_bytes(text, line->thread->text, line->thread->size);
    char *start = text_room(text, line->fold->text_size);
    for (const struct fold *fold = line->fold; fold->label; fold = fold->caller) {
        char *at = start + fold->caller->text_size;
        *at = ';';
        memcpy(at + 1, fold->label->text, fold->label->size);
    }
    text->size += line->fold->text_size;
    text_add_char(text, ' ');
    text_add_unsigned(text, line->weight, 0);
    text_add_char(text, '\n');
}

bool export_folded(struct sink *sink, const struct profile *profile,
                   const struct export_options *options, struct error *error)
{
    AUTO(folder_free)
    struct folder folder = {
        .options = options,
        .known_folds = {&folder.arena, offsetof(struct fold, index)},
        .known_lines = {&folder.arena, offsetof(struct folded_line, weight)},
    };
    fold_profile(&folder, profile);
    sort_lines(&folder);
    return sink_add_items(sink, (struct sink_items){folder.lines.count, add_line, &folder}, error);
}
