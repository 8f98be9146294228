/* A table in the layout of `perf report --stdio`. */
#pragma once

#include "output/report_columns.h"
#include "output/sink.h"

bool report_write_table(struct sink *sink, struct histogram *histogram,
                        const struct report_style *style, struct error *error);
