/* One line for each thread name and stack of function names, sorted frame by frame. */
#include "base/sort.h"
#include "output/export.h"

/* A stack of labels. The root has none. */
struct fold {
    struct fold *caller;
    const char *label; /* interned */
    size_t label_size;
    size_t index;
    size_t text_size; /* with a separator before each label */
    size_t descendants;
    size_t rank;
};

struct folded_line {
    const char *thread; /* its label */
    const struct fold *fold;
    uint64_t weight;
};

struct folder {
    const struct export_options *options;
    struct text name;
    struct interner labels;
    struct arena arena;
    struct table known_folds;        /* by the caller's index and the label's id */
    ARRAY(const char *) site_labels; /* by id */
    ARRAY(struct fold *) folds;
    ARRAY(struct folded_line) lines;
    struct fold root;
};

static void folder_free(struct folder *folder)
{
    text_free(&folder->name);
    interner_free(&folder->labels);
    arena_free(&folder->arena);
    table_free(&folder->known_folds);
    array_free(&folder->site_labels);
    array_free(&folder->folds);
    array_free(&folder->lines);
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
static const char *take_label(struct folder *folder)
{
    if (!folder->name.size)
        text_add(&folder->name, "[unknown]");
    const char *name = text_string(&folder->name);
    make_safe(folder->name.data);
    folder->name.size = 0;
    return intern_string(&folder->labels, name);
}

static const char *thread_label(struct folder *folder, const struct profile_thread *thread)
{
    for (const char *at = thread->task.comm; *at; at++)
        text_add_char(&folder->name, (char)(*at == ' ' ? '_' : *at));
    return take_label(folder);
}

static char kind_letter(const struct site *site)
{
    if (site->host)
        return 'i';
    if (site->object->in_kernel)
        return 'k';
    return site->object->kind == OBJECT_JIT ? 'j' : 0;
}

static const char *site_label(struct folder *folder, const struct site *site)
{
    const char **label = array_at(&folder->site_labels, interned_id(site));
    if (*label)
        return *label;
    site_function_add_label(&folder->name, site_function(site));
    if (folder->options->mark_kinds && kind_letter(site))
        text_format(&folder->name, "_[%c]", kind_letter(site));
    return *label = take_label(folder);
}

static struct fold *fold_below(struct folder *folder, struct fold *caller, const struct site *site)
{
    if (site->host)
        caller = fold_below(folder, caller, site->host);
    const char *label = site_label(folder, site);
    uint64_t key = (uint64_t)caller->index << 32 | interned_id(label);
    struct fold *fold = table_get(&folder->known_folds, key);
    if (fold)
        return fold;
    fold = ARENA_NEW(&folder->arena, struct fold);
    array_push(&folder->folds, fold);
    size_t size = strlen(label);
    *fold = (struct fold){caller, label, size, folder->folds.count, caller->text_size + 1 + size};
    table_add(&folder->known_folds, key, fold);
    return fold;
}

/* By the stack's id, which is higher than its caller's. */
static struct fold **fold_stacks(struct folder *folder, const struct interner *table)
{
    AUTO_FREE const struct stack **stacks = memory_new(table->count, sizeof *stacks);
    interner_list(table, (void **)stacks);
    struct fold **folds = memory_new(table->count, sizeof *folds);
    table_reserve(&folder->known_folds, table->count);
    for (size_t id = 0; id < table->count; id++) {
        prefetch(stacks[MIN(id + 16, table->count - 1)]);
        prefetch(stacks[MIN(id + 8, table->count - 1)]->site);
        const struct stack *caller = stacks[id]->caller;
        folds[id] = fold_below(folder, caller ? folds[interned_id(caller)] : &folder->root,
                               stacks[id]->site);
    }
    return folds;
}

static void fold_profile(struct folder *folder, const struct profile *profile)
{
    AUTO_FREE struct fold **folds = fold_stacks(folder, &profile->stacks.stacks);
    AUTO_FREE const char **threads = memory_new(profile->threads.count, sizeof *threads);
    array_each (thread, &profile->threads)
        threads[(*thread)->index] = thread_label(folder, *thread);
    const struct export_options *options = folder->options;
    array_each (item, &profile->entries) {
        prefetch(*array_ahead(&profile->entries, item, 12));
        prefetch((*array_ahead(&profile->entries, item, 6))->stack);
        const struct profile_entry *entry = *item;
        if (!options->event || entry->event == options->event)
            array_push(&folder->lines,
                       (struct folded_line){threads[entry->thread->index],
                                            entry->stack ? folds[interned_id(entry->stack)]
                                                         : &folder->root,
                                            export_weight(options, entry->weight)});
    }
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* By id: each label's place in alphabetical order. */
static uint32_t *rank_labels(const struct interner *labels)
{
    AUTO_FREE void **sorted = memory_new(labels->count, sizeof *sorted);
    interner_list(labels, sorted);
    qsort((void *)sorted, labels->count, sizeof *sorted, compare_labels);
    uint32_t *ranks = memory_new(labels->count, sizeof *ranks);
    for (uint32_t i = 0; i < labels->count; i++)
        ranks[interned_id(sorted[i])] = i;
    return ranks;
}

/* Numbers the folds in a walk of their tree, which takes siblings in alphabetical order. */
static void rank_folds(struct folder *folder, const uint32_t *label_ranks)
{
    AUTO_FREE struct keyed *order = memory_resize(NULL, folder->folds.count, sizeof *order);
    struct fold **folds = folder->folds.items;
    for (size_t i = folder->folds.count; i--;) {
        struct fold *caller = folds[i]->caller;
        caller->descendants += 1 + folds[i]->descendants;
        order[i] = (struct keyed){
            (uint64_t)caller->index << 32 | label_ranks[interned_id(folds[i]->label)], i};
    }
    sort_by_key(order, folder->folds.count);
    const struct fold *elder = NULL;
    for (size_t i = 0; i < folder->folds.count; i++) {
        struct fold *fold = folds[order[i].index];
        bool is_first = !elder || elder->caller != fold->caller;
        fold->rank = 1 + (is_first ? fold->caller->rank : elder->rank + elder->descendants);
        elder = fold;
    }
}

/* Lines run to kilobytes, so they are sorted by rank, not by their text. Equal ones become one. */
static void sort_lines(struct folder *folder)
{
    AUTO_FREE uint32_t *label_ranks = rank_labels(&folder->labels);
    rank_folds(folder, label_ranks);
    size_t count = folder->lines.count;
    AUTO_FREE struct folded_line *lines = folder->lines.items;
    AUTO_FREE struct keyed *order = memory_resize(NULL, count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct keyed){
            (uint64_t)label_ranks[interned_id(lines[i].thread)] << 32 | lines[i].fold->rank, i};
    sort_by_key(order, count);
    memset(&folder->lines, 0, sizeof folder->lines);
    for (size_t i = 0; i < count; i++) {
        if (i && order[i].key == order[i - 1].key) {
            uint64_t *sum = &folder->lines.items[folder->lines.count - 1].weight;
            *sum = saturating_sum(*sum, lines[order[i].index].weight);
        } else {
            array_push(&folder->lines, lines[order[i].index]);
        }
    }
}

static void add_line(void *context, size_t thread, size_t index, struct text *text)
{
    (void)thread;
    const struct folder *folder = context;
    const struct folded_line *line = &folder->lines.items[index];
    prefetch(array_ahead(&folder->lines, line, 4)->fold);
    text_add(text, line->thread);
    char *start = text_room(text, line->fold->text_size);
    for (const struct fold *fold = line->fold; fold->label; fold = fold->caller) {
        char *at = start + fold->caller->text_size;
        *at = ';';
        memcpy(at + 1, fold->label, fold->label_size);
    }
    text->size += line->fold->text_size;
    text_add_char(text, ' ');
    text_add_unsigned(text, line->weight, 0);
    text_add_char(text, '\n');
}

bool export_folded(struct text_writer *writer, const struct profile *profile,
                   const struct export_options *options, struct error *error)
{
    AUTO(folder_free)
    struct folder folder = {options};
    fold_profile(&folder, profile);
    sort_lines(&folder);
    return text_writer_add_items(writer, (struct text_items){folder.lines.count, add_line, &folder},
                                 error);
}
