/*
 * A copy of /proc/kallsyms, at the addresses that it gives. Only addresses are read at first; a
 * name is copied when it is asked for. Any thread may call any function.
 */
#pragma once

#include "base/file.h"
#include "base/notes.h"
#include "image/symbols.h"

struct kallsyms_line {
    uint64_t address;
    uint32_t name_offset; /* in the file */
    uint16_t name_size;
    char type;
    bool is_thumb : 1;
    uint8_t checksum : 7; /* of the name, so that a search seldom visits the text */
};

/* The lines of one owner, by address; aliases keep the order of the file. */
struct kallsyms_group {
    const char *owner; /* raw, without its brackets; NULL for the kernel itself */
    ARRAY(struct kallsyms_line) lines;
    /* The lowest and highest address of code, labels included; both 0 if there is none. */
    uint64_t first_code;
    uint64_t last_code;
    /* Its lowest address, and where its last symbol ends. */
    uint64_t start;
    uint64_t end;
};

/*
 * `text` outlives the result, and `path` is for messages. With `mode_in_low_bit`, an odd address
 * of code means Thumb. Unreadable lines are noted; NULL if the file is no kallsyms at all.
 */
struct kallsyms *kallsyms_parse(struct span text, const char *path, bool mode_in_low_bit,
                                struct notes *notes, struct error *error);
/* The same through the cache of files, so that the result may be shared. */
struct kallsyms *kallsyms_of_file(const struct file *file, bool mode_in_low_bit,
                                  struct notes *notes, struct error *error);
void kallsyms_free(struct kallsyms *kallsyms);

/* Whether the kernel printed zeros instead of addresses. */
bool kallsyms_is_hidden(const struct kallsyms *kallsyms);
/* The kernel's own lines, without those that lie far from its text. */
const struct kallsyms_group *kallsyms_image(const struct kallsyms *kallsyms);
/* The lines marked [owner], or NULL. */
const struct kallsyms_group *kallsyms_owned_by(const struct kallsyms *kallsyms, const char *owner);
/* All groups but the image, in the order of the file; NULL past the last. */
const struct kallsyms_group *kallsyms_group_at(const struct kallsyms *kallsyms, size_t index);

struct span kallsyms_name(const struct kallsyms *kallsyms, const struct kallsyms_line *line);
/* The lowest symbol of the image with this name. */
bool kallsyms_address_of(const struct kallsyms *kallsyms, const char *name, uint64_t *address);
/* The symbol that covers `address`. The last before a gap ends a page or two on. */
bool kallsyms_find(struct kallsyms *kallsyms, const struct kallsyms_group *group, uint64_t address,
                   struct symbol *symbol);
/* Visits every symbol of the group, aliases included. */
void kallsyms_each(struct kallsyms *kallsyms, const struct kallsyms_group *group,
                   void (*visit)(void *context, const struct symbol *symbol), void *context);

static inline bool kallsyms_is_code(const struct kallsyms_line *line)
{
    return (line->type | 0x20) == 't' || (line->type | 0x20) == 'w';
}
