/* The files that DWARF refers to: a dwz file, .dwo files and a .dwp package. Thread-safe. */
#pragma once

#include "debuginfo/debug_info.h"
#include "debuginfo/unit.h"

/* The least of the problems met, so that it does not depend on which thread came first. */
struct debug_problem {
    struct lock lock;
    struct arena arena;
    enum reason reason;
    const char *detail;
};

PRINTF_LIKE(3)
void debug_problem_add(struct debug_problem *problem, enum reason reason, const char *format, ...);

/* Zeroed memory with the first three members set is ready for use. */
struct companions {
    struct elf_image *image;
    struct companion_finder finder;
    struct debug_problem *problem;

    struct lock lock;
    ARRAY(struct elf_image *) images;
    ARRAY(struct dwarf_file *) files;
    struct table split_files; /* by the contents' address: with LTO, units share a .dwo */
    struct dwarf_file *supplement;
    struct elf_image *package;
    bool supplement_sought;
    bool package_sought;
};

void companions_free(struct companions *companions);

/* The dwz file, or NULL. `context` is the companions. */
struct dwarf_file *companions_supplement(void *context);
/* The unit that a skeleton stands for, or NULL. */
struct unit *companions_split_unit(struct companions *companions, const struct unit *skeleton,
                                   const struct entry *root);
