/* Fields by name, read from one sample after another: for `script`, tables and the library. */
#pragma once

#include "query/field.h"

/*
 * Adds the field with this name: a built-in one, a register (ureg.SP, ireg.AX) or a tracepoint's
 * (prev_state, sched_switch.prev_state). False if the recording has none.
 */
bool data_fields_add(field_list *fields, struct arena *arena,
                     const struct resolver_context *recording, const char *name);
/* Adds all that some event of the recording has, but for those of branches. */
void data_fields_add_all(field_list *fields, struct arena *arena,
                         const struct resolver_context *recording);

/* For one thread and one recording. */
struct field_reader *field_reader_create(struct site_table *sites, struct lookup *lookup,
                                         struct unwind_tables *unwind_tables);
/* `reader` may be NULL. */
void field_reader_destroy(struct field_reader *reader);

/*
 * False if the sample has no value for the field. Text lasts until the next call. With a `branch`,
 * the fields of a site are those of its target; without one, those of branches have no value.
 */
bool field_read(struct field_reader *reader, const struct field *field,
                const struct named_sample *sample, const struct branch *branch, union value *value);
/* Without a table's marks: a number in decimal, or the text. */
void field_add_plain(struct text *out, const struct field *field, union value value);
