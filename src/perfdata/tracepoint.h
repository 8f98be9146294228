/*
 * Tracepoint formats, and the values of fields in a sample's raw data. A format is immutable and
 * lives as long as its recording, so any thread may use it. `event->tracepoint` leads here.
 */
#pragma once

#include "base/table.h"
#include "base/text.h"

/* The TRACING_DATA of a recording. */
struct tracing_data {
    bool big_endian;
    uint8_t long_size;
    struct table tracepoints; /* by id */
    struct table constants;   /* the kernel's constant strings, by address */
};

struct tracepoint {
    const struct tracing_data *data;
    uint64_t id;
    const char *system;
    const char *name; /* "system:event", printable */
    struct span text; /* the whole format file */
    const struct tracepoint_field *fields;
    size_t field_count;
};

enum tracepoint_kind {
    TRACEPOINT_ABSENT, /* of a value: the sample is too short for it */
    TRACEPOINT_SIGNED,
    TRACEPOINT_UNSIGNED,
    TRACEPOINT_STRING,
    TRACEPOINT_BYTES,
};

struct tracepoint_field {
    const struct tracepoint *tracepoint;
    const char *name; /* printable */
    const char *type; /* as declared, such as "const char *"; of an array, that of its items */
    enum tracepoint_kind kind;
    bool is_common; /* common_pid and the others that every tracepoint starts with */
    bool is_array;
    bool is_dynamic;  /* it holds the offset and the size of its data */
    bool is_relative; /* and that offset counts from its own end */
    uint32_t offset;
    uint32_t size;
};

struct tracepoint_value {
    enum tracepoint_kind kind;
    uint64_t number;   /* sign-extended if signed */
    struct span bytes; /* of a string or an array: raw, and without a terminator */
};

/* `data` is zeroed, and `bytes` outlive it. What is damaged is left out. */
void tracing_data_parse(struct tracing_data *data, struct arena *arena, struct span bytes);
void tracing_data_free(struct tracing_data *data);

/* NULL if there is none. */
const struct tracepoint_field *tracepoint_field(const struct tracepoint *tracepoint,
                                                const char *name);
/* Of the field's kind, except that the address of a constant string gives that string. */
struct tracepoint_value tracepoint_value(const struct tracepoint_field *field, struct span raw);
/* The value as printable text, without regard to the print format. */
void tracepoint_add_value(struct text *out, const struct tracepoint_field *field, struct span raw);
