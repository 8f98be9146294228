/* A table in the layout of `perf report --stdio`. */
#pragma once

#include "output/report_columns.h"
#include "output/text_writer.h"

bool report_write_table(struct text_writer *writer, const struct histogram *histogram,
                        const struct report_style *style, struct error *error);
