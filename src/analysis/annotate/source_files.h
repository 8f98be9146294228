/* The lines of source files, each found, checked against the build and divided once. */
#pragma once

#include "resolve/resolver.h"

/* Zeroed memory with a resolver is ready for use. */
struct source_files {
    struct resolver *resolver;
    struct table files;
};

/* Only finds the file of a position in the object's code, so that a bundle can hold it. */
void source_files_find(struct source_files *files, struct object *object,
                       const struct source_position *at);
/*
 * Sets the line, without the blanks around it, if it is at hand. Returns why the file that was
 * found is not shown, as words that follow its name; or NULL.
 */
const char *source_files_line(struct source_files *files, struct object *object,
                              const struct source_position *at, struct span *line);
/* The same with the blanks before it. `line` starts empty. */
const char *source_files_indented_line(struct source_files *files, struct object *object,
                                       const struct source_position *at, struct span *line);
void source_files_free(struct source_files *files);
