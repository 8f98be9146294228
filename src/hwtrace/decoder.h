/* What a kind of trace hardware supplies. To add one, write a decoder and list it in trace.c. */
#pragma once

#include "hwtrace/flow.h"

/* What the metadata of a recording says to the rest. The first member of the decoder's own. */
struct trace_hardware {
    uint32_t event_type; /* of the event that carries the trace */
    bool snapshot;
    bool has_timestamps;
    bool timestamps_convert; /* TIME_CONV turns them into times of the recording */
};

typedef ARRAY(struct piece) piece_list;

struct trace_decoder {
    /* Takes the words of AUXTRACE_INFO. NULL if they are unusable; the error then says why. */
    struct trace_hardware *(*create)(struct reader metadata, struct error *error);
    void (*destroy)(struct trace_hardware *hardware);
    /* Sees every record of the first pass. */
    void (*observe)(struct trace_hardware *hardware, const struct record *record);
    /* Adds a piece, with its source and CPU, for each source. False if some trace has none. */
    bool (*split)(const struct trace_hardware *hardware, const struct fragment *fragment,
                  piece_list *pieces);

    /* Any thread may call the rest, but one at a time for a cursor. NULL: cannot be decoded. */
    struct trace_cursor *(*open)(const struct trace_hardware *hardware, struct flow_writer *writer);
    /* Decodes a little more into the writer. False once the piece is at its end. */
    bool (*advance)(struct trace_cursor *cursor);
    void (*close)(struct trace_cursor *cursor);
};

extern const struct trace_decoder coresight_decoder;
