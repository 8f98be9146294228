/* The order of a table's rows. */
#pragma once

#include "query/histogram.h"

/* The heaviest first; then callers before their callees; then by the keys. */
int row_compare(const struct row *a, const struct row *b);
/* The rows are of one table. */
void rows_sort(row_list *rows);
/* Fills `rows`. */
void histogram_sort(struct histogram *histogram);
