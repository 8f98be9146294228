/* The order of a table's rows. */
#pragma once

#include "profile/histogram.h"

/* The heaviest first; then callers before their callees; then by the keys. */
int row_compare(const struct row *a, const struct row *b);
/* Fills `rows`. */
void histogram_sort(struct histogram *histogram);
