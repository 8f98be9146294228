/* The lines of source files, each found and divided once. */
#pragma once

#include "base/table.h"
#include "base/text.h"
#include "locate/locate.h"

struct source_files {
    struct locator *locator;
    struct table files;
};

/* The line, without the blanks around it; false if the file or the line is missing. */
bool source_files_line(struct source_files *files, const char *path, const struct build_id *owner,
                       uint32_t number, struct span *line);
void source_files_free(struct source_files *files);
