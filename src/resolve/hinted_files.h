/* The ELF files that hints name, as objects, and where a hint puts their bytes. Thread-safe. */
#pragma once

#include "resolve/hint.h"
#include "resolve/resolver.h"

/* A run of a file's bytes in a process. */
struct hinted_piece {
    uint64_t start;
    uint64_t end;
    struct object *object;
    uint64_t object_address; /* of `start`, as is the offset */
    uint64_t file_offset;
};

typedef ARRAY(struct hinted_piece) hinted_piece_list;

/* Zeroed memory with a resolver is ready for use. */
struct hinted_files {
    struct resolver *resolver;
    struct lock lock;
    struct arena arena;
    struct table files;
    struct table objects;
};

/* After the resolver has destroyed its objects. */
void hinted_files_free(struct hinted_files *files);

/*
 * NULL, with the places tried, if there is no such file. `pid` wrote the path in `log`; for the
 * user's own hints they are 0 and NULL.
 */
struct hinted_file *hinted_files_find(struct hinted_files *files, const char *path, int32_t pid,
                                      const struct file *log, struct error *error);
/* Appends at least one piece, or fails if the file does not suit the hint or the recording. */
bool hinted_files_place(struct hinted_files *files, struct hinted_file *file,
                        const struct hint *hint, hinted_piece_list *pieces, struct error *error);
