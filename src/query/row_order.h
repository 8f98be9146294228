/* The order of a table's rows. */
#pragma once

#include "query/histogram.h"

/* By the order's ranks; then the heaviest first, callers before their callees, and by the keys. */
void histogram_sort(struct histogram *histogram);
