/* The answer to a query. */
#pragma once

#include "analysis/sql/duckdb.h"
#include "output/text_writer.h"

enum answer_format { ANSWER_TABLE, ANSWER_CSV, ANSWER_JSON, ANSWER_JSON_LINES };

/* A statement that gives no rows, such as COPY, is run and prints nothing. */
bool write_answer(struct text_writer *writer, struct database *database, const char *statement,
                  enum answer_format format, struct error *error);
