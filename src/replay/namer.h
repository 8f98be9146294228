/* One worker's step from a record to a named sample. */
#pragma once

#include "replay/feed.h"
#include "replay/replay.h"

struct namer {
    const struct replay_options *options;
    const struct filter *filter;
    struct resolver *resolver;
    struct lookup *lookup;
    struct stack_builder *builder;
    stack_list real_frames;
    stack_list all_frames;
    struct tally_sheet sheet;
};

void namer_start(struct namer *namer, struct session *session, const struct replay_options *options,
                 const struct filter *filter);
void namer_free(struct namer *namer);

/* Starts fetching what the items after `current` will need; each would be a cache miss. */
void namer_look_ahead(const struct namer *namer, const struct batch *batch,
                      const struct item *current);
/* False if the sample is malformed, or filtered out. */
bool namer_name(struct namer *namer, const struct item *item, struct named_sample *sample);
