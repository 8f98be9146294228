/* The fields of a memory access: where its data came from, what it cost, and the data's name. */
#pragma once

#include "query/field.h"
#include "resolve/data_names.h"

/* Goes on from the end of branch_fields.c; NULL past the last. */
const struct field *memory_field_at(size_t index);
/* A sample's latency, or 1 without one: what --mem-mode counts in place of its period. */
extern const struct field memory_cost_field;

/* As data_name_of(), for the subject's sample. */
const struct data_name *subject_data_name(struct field_subject *subject, uint64_t address,
                                          bool members);
