/* Source lines and inline chains from DWARF. Any thread may call any function. */
#pragma once

#include "base/reason.h"
#include "image/elf_image.h"

/* Strings are raw, and live as long as their source. */
struct source_position {
    const char *function; /* mangled if the DWARF has that; NULL in the outermost position */
    const char *file;     /* with its folder; NULL if unknown */
    uint32_t line;
    uint32_t start_line; /* where its function is declared; 0 if unknown */
    const uint8_t *md5;  /* 16 bytes, of the file as it was compiled; NULL if unknown */
};

enum debug_companion { COMPANION_DWZ, COMPANION_DWO, COMPANION_DWP };

/*
 * Finds a file that the DWARF refers to, and keeps it open; NULL if there is none. `path` is NULL
 * for the .dwp, which is named after the program. `id` is empty for all but a GNU dwz file.
 */
struct companion_finder {
    const struct file *(*find)(void *context, enum debug_companion kind, const char *path,
                               const struct build_id *id);
    void *context;
};

/* Cheap: units are parsed on first use. NULL if the image has no DWARF. */
struct debug_info *debug_info_open(struct elf_image *image, struct companion_finder finder);
void debug_info_close(struct debug_info *info);

/* The dwz file that the image refers to, as lookups will ask for it; or NULL. */
const struct file *debug_info_find_supplement(struct elf_image *image,
                                              struct companion_finder finder);
/* Whether lookups may ask for .dwo or .dwp files. */
bool debug_info_is_split(struct debug_info *info);

/*
 * The inlined calls at `address`, innermost first, then the real function, which is never the one
 * left out for lack of room. Returns the count: 0 if nothing is known.
 */
size_t debug_info_positions(struct debug_info *info, uint64_t address,
                            struct source_position *positions, size_t capacity);

/* The names that follow are linkage names where the DWARF has them, and NULL if unknown. */
/* The real function that debug_info_positions() describes at `address`. */
const char *debug_info_function(struct debug_info *info, uint64_t address);
/* The function that a direct call names, by the address that it returns to. */
const char *debug_info_callee(struct debug_info *info, uint64_t return_address);
/* Whether code was compiled for this name, even if it was discarded. Reads all units, once. */
bool debug_info_defines(struct debug_info *info, const char *name);

struct symbol;
struct text;

/* The innermost part of a variable that surely holds a byte. */
struct member {
    uint64_t offset; /* of the byte, within that part */
    bool is_scalar;  /* a number or a pointer, rather than something with parts of its own */
};

/* Appends the printable way there from the symbol, such as "[3].hits". Reads all units, once. */
struct member debug_info_member(struct debug_info *info, const struct symbol *symbol,
                                uint64_t offset, struct text *path);

/* What has kept lookups from an answer, or REASON_NONE. `detail` names the file or the form. */
enum reason debug_info_problem(struct debug_info *info, const char **detail);
