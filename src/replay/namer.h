/*
 * One worker's step from records to named samples. Naming is a chain of cache misses, so it goes
 * stage by stage through a group of samples, and each stage prefetches for the next.
 */
#pragma once

#include "replay/branch_stitcher.h"
#include "replay/derived.h"
#include "replay/feed.h"
#include "replay/replay.h"
#include "replay/unfolder.h"

struct naming_slot {
    struct named_sample sample;
    const struct event *derived_event; /* which the sample gets once it has its stack; or NULL */
    stack_list real_frames;
    stack_list all_frames;
};

struct namer {
    const struct replay_options *options;
    const struct filter *filter;
    struct selector *selector; /* NULL unless the filter goes by names */
    struct resolver *resolver;
    struct lookup *lookup;
    struct stack_builder *builder;
    struct unfolder unfolder;
    struct stitcher stitcher;
    struct naming_slot slots[SAMPLE_GROUP_SIZE];
    struct tally_sheet sheet;
};

void namer_start(struct namer *namer, struct session *session, const struct replay_options *options,
                 struct filter *filter);
void namer_free(struct namer *namer);

static inline bool record_is_sample(const struct record *record)
{
    return record->type == RECORD_SAMPLE || record->type == RECORD_TRACE_SAMPLE ||
           record->type == RECORD_DERIVED_SAMPLE;
}

/*
 * Names the batch's samples from `next` on, until the group is full or another kind of record
 * comes, and returns where it stopped. Those that are malformed or filtered out stay out of the
 * group.
 */
size_t namer_name(struct namer *namer, const struct batch *batch, size_t next,
                  struct sample_group *group);
