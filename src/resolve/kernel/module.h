/* A module, as the files that name and test it share it. All that takes one is locked. */
#pragma once

#include "image/kernel_elf.h"
#include "resolve/kernel/state.h"

struct module {
    struct kernel_object base;
    const char *name; /* raw, without brackets */
    const char *path; /* raw: as recorded, or "[name]" */
    bool has_mapping;
    bool is_as_on_host; /* of a guest: `path` and the build-id are those of the host's module */
    struct loaded_module loaded;
    bool has_data_names; /* data need not move with the code, so only an unmoved module has them */
    enum reason lines_doubt;
    struct binary *binary; /* NULL without the .ko */
    const char *binary_source;
    module_sections sections;
    enum reason binary_doubt;
    enum reason missing; /* why there are neither lines nor a file */
    uint64_t stubs_from; /* where the loader's PLT may start, which would seem part of its last
                            function; or 0 */
    bool is_displaced;   /* at some moment of this boot, another module had its place */
};

/* module.c */
bool module_has_in_file(const struct module *module, uint64_t address);

/* samples.c */
/* Sets `stubs_from`, once the module has its names. */
void module_find_stubs(struct module *module, const struct mapping *mapping);
/* The `screen_sample` of modules; not locked. */
bool module_screen_sample(struct object *object, struct sample_test *test,
                          struct sampled_address *sampled);

/* module_lines.c: takes the module's lines from a kallsyms, if one has them. */
void module_find_lines(struct kernel *kernel, struct module *module);
/* Whether a kallsyms of the recorded boot has another module where this one's code was. */
bool module_is_displaced(const struct kernel *kernel, const struct module *module);
