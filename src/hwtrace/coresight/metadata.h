/* The trace units of a CoreSight recording, and the ids by which their bytes are told apart. */
#pragma once

#include "hwtrace/decoder.h"

enum etm_protocol { PROTOCOL_ETMV3, PROTOCOL_PTM, PROTOCOL_ETMV4, PROTOCOL_ETE };
enum thread_field { THREAD_UNTRACED, THREAD_IN_CONTEXT_ID, THREAD_IN_VMID };

/* Ids from here up are reserved, as is 0. */
enum { TRACE_ID_LIMIT = 0x70 };

/* The registers are the unit's own: ETMCR is `config`, and ETMIDR is `id1`. */
struct trace_unit {
    enum etm_protocol protocol;
    int32_t cpu;
    uint32_t config;
    uint32_t ccer;
    uint32_t id0, id1, id2, id8;
    uint32_t device_architecture;
    enum thread_field thread_field;
    bool has_timestamps;
    bool has_return_stack;
    bool virtual_timestamps;

    uint8_t trace_id;
    bool id_from_record; /* rather than from the metadata */
    bool id_per_sink;
    uint32_t sink;
};

struct coresight {
    struct trace_hardware hardware;
    unsigned quickness;
    ARRAY(struct trace_unit) units;
    bool has_id_records;
};

struct coresight *coresight_parse(struct reader metadata, struct error *error);
void coresight_free(struct coresight *coresight);
/* Takes in AUX_OUTPUT_HW_ID records. */
void coresight_observe(struct coresight *coresight, const struct record *record);

/* Each returns NULL if there is none. `cpu` is the buffer's, or -1. */
const struct trace_unit *coresight_unit_of_cpu(const struct coresight *coresight, int32_t cpu);
const struct trace_unit *coresight_unit_of_id(const struct coresight *coresight, int32_t cpu,
                                              uint8_t trace_id);
