/* What the kernel's own ELF files say of their place in memory. */
#pragma once

#include "image/elf_image.h"
#include "image/kallsyms.h"

/*
 * The address of a linker's mark, such as _stext, in a vmlinux. Marks have no type or size, and
 * some lie outside their section, so a table of functions does not have them.
 */
bool vmlinux_mark(const struct elf_image *image, const char *name, uint64_t *address);

/* A section of a module's code, where the kernel put it. */
struct module_section {
    const char *name;
    uint64_t address;
    uint64_t size;
};

typedef ARRAY(struct module_section) module_sections;

/* What is known of a loaded module apart from its file. */
struct loaded_module {
    uint64_t start;
    uint64_t end;
    struct kallsyms *kallsyms;
    const struct kallsyms_group *lines; /* its own, or NULL */
    uint64_t slide;                     /* from the lines' addresses to the real ones */
    bool slide_is_guessed;              /* it may be off by whole pages */
};

/*
 * Lays out the code of a .ko as the kernel's loader does, and takes from kallsyms what the file
 * cannot tell, correcting a guessed slide. Sections whose place stays unknown are left out. False
 * if the lines are those of another build; they are then ignored. Names go into `arena`.
 */
bool module_lay_out(const struct elf_image *image, struct loaded_module *module,
                    module_sections *sections, struct arena *arena);
