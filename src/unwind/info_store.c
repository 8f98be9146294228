#include "unwind/info_store.h"

void info_store_free(struct info_store *store)
{
    for (size_t i = 0; i < ARRIVAL_COUNT; i++)
        array_free(&store->by_frame[i]);
    table_free(&store->distinct);
    arena_free(&store->arena);
}

const struct unwind_info *info_store_find(struct info_store *store, const struct frame *frame,
                                          enum arrival arrival)
{
    LOCKED(&store->lock);
    return *array_at(&store->by_frame[arrival], frame->id);
}

static bool is_same_info(const void *value, const void *wanted)
{
    const struct unwind_info *a = value, *b = wanted;
    return a->is_inferred == b->is_inferred && a->end == b->end &&
           a->keeps_frame_pointer == b->keeps_frame_pointer && a->is_planted == b->is_planted &&
           a->lacks_frame_pointer == b->lacks_frame_pointer &&
           a->is_no_return_address == b->is_no_return_address &&
           (a->rule && b->rule ? rule_equals(a->rule, b->rule) : a->rule == b->rule);
}

const struct unwind_info *info_store_add(struct info_store *store, const struct frame *frame,
                                         enum arrival arrival, const struct unwind_info *info)
{
    const struct rule *rule = info->rule;
    uint64_t hash = rule ? rule_hash(rule) : 0;
    LOCKED(&store->lock);
    struct unwind_info *kept = table_find(&store->distinct, hash, is_same_info, info);
    if (!kept) {
        kept = arena_copy(&store->arena, info, sizeof *info);
        if (rule)
            kept->rule = arena_copy(&store->arena, rule,
                                    sizeof *rule + rule->count * sizeof *rule->registers);
        table_add(&store->distinct, hash, kept);
    }
    return *array_at(&store->by_frame[arrival], frame->id) = kept;
}
