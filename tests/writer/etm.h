/*
 * A small encoder of CoreSight trace. The caller tells it what a processor did, and it writes the
 * packets of one protocol. It shares nothing with src/trace.
 */
#pragma once

#include "writer/fields.h"

enum etm_variant { ETM_V4, ETM_ETE, ETM_V3, ETM_PTM };
enum etm_set { ETM_A64, ETM_A32, ETM_T32 };
enum etm_thread_field { ETM_CONTEXT_ID, ETM_VMID, ETM_NO_THREAD };

/* Where execution goes on. */
struct etm_place {
    uint64_t address;
    enum etm_set set;
    uint8_t level;
    uint32_t tid;
};

/* Zeroed memory encodes ETMv4 with context ids. Free `bytes`. */
struct etm_encoder {
    enum etm_variant variant;
    enum etm_thread_field thread_field;
    struct fields bytes;
    struct etm_place place; /* the last one written */
    bool overflowed;
    uint8_t atoms; /* waiting for company, oldest in bit 0 */
    uint8_t atom_count;
};

/* A point of synchronisation. */
void etm_sync(struct etm_encoder *encoder);
/* Tracing starts, or starts again. */
void etm_start(struct etm_encoder *encoder, struct etm_place place);
void etm_timestamp(struct etm_encoder *encoder, uint64_t timestamp);
/* Trace is dropped until the next start. */
void etm_overflow(struct etm_encoder *encoder);

/* Each of these follows `count` instructions, of which the last is any branch that it names. */
void etm_branch(struct etm_encoder *encoder, unsigned count, bool taken);
void etm_indirect_branch(struct etm_encoder *encoder, unsigned count, struct etm_place target);
void etm_exception_return(struct etm_encoder *encoder, unsigned count, struct etm_place target);
void etm_exception(struct etm_encoder *encoder, unsigned count, unsigned number,
                   uint64_t return_address, struct etm_place vector);

/* All that has been encoded. Set the size of `bytes` to 0 to take it away. */
struct span etm_bytes(struct etm_encoder *encoder);

/* Interleaves sources in frames of 16 bytes. Zeroed memory is empty; free `frames`. */
struct etm_formatter {
    struct fields frames;
    uint8_t frame[16];
    unsigned slot;
    uint8_t id;
};

void etm_format(struct etm_formatter *formatter, uint8_t id, struct span bytes);
/* Pads the last frame. What follows starts by naming its source. */
void etm_format_finish(struct etm_formatter *formatter);
/* The frame with which a driver marks lost data. */
void etm_format_barrier(struct etm_formatter *formatter);
