/* Rows as JSON lines or CSV. */
#pragma once

#include "output/text_writer.h"
#include "replay/rows.h"

struct row_sink json_lines_sink(struct text_writer *writer);
struct row_sink csv_sink(struct text_writer *writer);

void csv_add_header(struct text *out, const table_column_list *columns);
/* A cell that a spreadsheet takes for text, whatever it starts with. */
void csv_add_text(struct text *out, const char *text);
