/* The order of a table's rows. */
#pragma once

#include "profile/histogram.h"

/* Fills `rows`: the heaviest first; then callers before their callees; then by the keys. */
void histogram_sort(struct histogram *histogram);
