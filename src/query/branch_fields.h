/* The rarer sort keys of branches. */
#pragma once

#include "query/field.h"

/* Goes on from the end of field_table.c, and then to the fields of memory; NULL past the last. */
const struct field *branch_field_at(size_t index);

/* The site that the subject's branch comes from. */
const struct site *branch_source(struct field_subject *subject);

/* From field_table.c: the keys `srcline` and `symoff`, which a branch has at both ends. */
union value source_line_or_offset(const struct field *field, struct field_subject *subject);
union value symbol_and_offset(const struct field *field, struct field_subject *subject);
