/*
 * A field is one fact about a sample. It is defined once, in field_table.c or by a tracepoint's
 * format, and then serves as a sort key, a column, a filter, and a value for exports and the
 * library.
 */
#pragma once

#include "query/pattern.h"
#include "query/sample.h"
#include "query/stack_table.h"
#include "query/wait.h"
#include "resolve/lookup.h"

enum value_type {
    VALUE_UNSIGNED,
    VALUE_SIGNED,
    VALUE_TEXT,   /* printable; NULL if there is none */
    VALUE_REASON, /* an enum reason */
    VALUE_SYMBOL,
};

union value {
    uint64_t number;
    const char *text;
    const struct site_symbol *symbol;
};

/* What a field is read from. Only OF_SAMPLE makes a profile keep more for each row. */
enum field_scope {
    OF_SAMPLE,
    OF_THREAD,
    OF_STACK,
    OF_SITE, /* a caller's row has its own value, rather than the sample's */
};

enum { NEEDS_THREAD = 1 << 0, NEEDS_BRANCH = 1 << 1, NEEDS_STACK = 1 << 2 };

/* The flags that change what fields hold or show. */
struct field_options {
    uint64_t time_quantum; /* in nanoseconds; 0 leaves times exact */
    bool nanoseconds;
    bool full_source_path;
    bool unknown_with_object; /* no other column says whose unnamed code it is */
    struct pattern parent;
    bool parent_is_outermost; /* of the frames that match */
    struct table ipc_texts;   /* from profile_describe_ipc() */
};

/* What fields are read from, for one thread. Set what their scopes need, and zero the rest. */
struct field_subject {
    const struct field_options *options;
    const struct task *task;
    const struct site *site; /* of a branch, its target */
    const struct stack *stack;
    const struct table *last_names; /* optional: by tid, the last name of each thread */

    const struct named_sample *sample;
    const struct branch *branch;
    struct lookup *lookup;
    struct site_finder *finder;

    struct text scratch;
    pattern_memory parents;
    struct tracepoint_printer *tracepoints;
    struct data_namer *data_namer;
    struct waker_namer wakers;
};

struct field {
    const char *name;       /* for filters, exports and the library; NULL if it is only a key */
    const char *sort_names; /* perf's for --sort, with a space between two; NULL if it is no key */
    const char *header;
    enum value_type type;
    enum field_scope scope;
    /* Text may lie in the subject's scratch, until the next field is read. */
    union value (*extract)(const struct field *field, struct field_subject *subject);
    /* In a table; optional. */
    void (*format)(struct text *out, union value value, const struct field_options *options);
    unsigned detail; /* of sites: BY_... */
    unsigned needs;
    uint64_t sample_type;    /* an event has the field if it records any of these; 0: all do */
    const char *record_flag; /* what makes perf record them */
    bool is_right_aligned;
    bool is_of_recording;   /* all its samples have one value */
    bool is_summed;         /* a row shows it times its number of samples */
    bool is_of_tracepoints; /* an event that lacks it has no column for it */
    union {                 /* for `extract` */
        struct {
            uint16_t offset;
            uint16_t size;
        } member;
        struct {
            const char *event; /* NULL: whichever has such a field */
            const char *name;
        } tracepoint;
        struct {
            uint16_t set_offset;
            uint16_t index;
        } cpu_register;
    };
};

typedef ARRAY(const struct field *) field_list;

static inline union value number_value(uint64_t number)
{
    return (union value){.number = number};
}

/* All of its bytes are set, also where pointers are narrow. */
static inline union value text_value(const char *text)
{
    union value value = {0};
    value.text = text;
    return value;
}

/* The built-in fields; NULL past the last. */
const struct field *field_at_index(size_t index);
/* NULL if there is none. */
const struct field *field_named(const char *name);

static inline bool field_is_recorded(const struct field *field, const struct event *event)
{
    return !field->sample_type || event->attr.sample_type & field->sample_type;
}

/* Fails, with the flag to record with, unless an event of the recording has the field. */
bool field_check(const struct field *field, const struct recording *recording, const char *flag,
                 struct error *error);

/* Tracepoints too have fields named state and duration, meant where there are no waits. */
static inline bool field_gives_way(const struct field *field, const struct recording *recording)
{
    return field && field->sample_type == SAMPLE_WAIT && !field_check(field, recording, "", NULL);
}

/* A value that lasts, and whose bytes equal those of any equal value. */
static inline union value field_key(const struct field *field, struct field_subject *subject,
                                    struct interner *strings)
{
    union value value = field->extract(field, subject);
    return field->type == VALUE_TEXT ? text_value(intern_string(strings, value.text)) : value;
}

static inline bool field_is_number(const struct field *field)
{
    return field->type == VALUE_UNSIGNED || field->type == VALUE_SIGNED;
}

/* Of a field that is no number: its plain text, as filters and exports have it; or NULL. */
const char *field_text(const struct field *field, union value value);
/* As a table shows it. */
void field_format(struct text *out, const struct field *field, union value value,
                  const struct field_options *options);
/* Ascending. */
int field_compare(const struct field *field, union value a, union value b);

/* Starts a text value in the subject's scratch, which text_value(text_string()) ends. */
static inline struct text *subject_scratch(struct field_subject *subject)
{
    subject->scratch.size = 0;
    return &subject->scratch;
}

void subject_free(struct field_subject *subject);
