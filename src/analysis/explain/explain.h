/*
 * Why an address has no name, and how far a name can be trusted. Each answer is a JSON document,
 * and its text form is made from that, so the two cannot disagree.
 */
#pragma once

#include "base/json.h"
#include "replay/replay.h"

/* Whose address space is meant, and when. What is left open is chosen from the samples. */
struct explain_question {
    uint64_t address;
    enum cpu_mode mode;
    bool has_pid;
    int32_t pid; /* or a thread's id */
    bool has_time;
    uint64_t time;
};

/* Each replays the recording, and returns NULL on failure. The caller frees `tally`. */
json_t *explain_summary(struct session *session, const struct replay_options *options,
                        struct tally *tally, struct error *error);
/* These two need a session with a history. */
json_t *explain_address(struct session *session, const struct replay_options *options,
                        const struct explain_question *question, struct error *error);
json_t *explain_maps(struct session *session, const struct replay_options *options,
                     const struct explain_question *question, struct error *error);

/* Without `verbose`, long lists are shortened. */
void explain_summary_text(struct text *out, const json_t *summary, bool verbose);
void explain_address_text(struct text *out, const json_t *path);
void explain_maps_text(struct text *out, const json_t *maps);
