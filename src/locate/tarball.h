/*
 * The regular files of a tar archive, unpacked into one unnamed scratch file. Their names never
 * reach the file system, so no member can lead outside.
 */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/file.h"
#include "base/table.h"

struct tar_member {
    const char *name; /* without a leading "./" */
    uint64_t offset;
    uint64_t size;
    struct timespec modified;
};

struct tarball {
    /* Optional: a descriptor that takes this member instead, or -1. */
    int (*divert)(void *context, const char *name, struct error *error);
    void *context;

    ARRAY(struct tar_member *) members;
    struct table by_name;
    struct arena arena;
    struct file *contents;
};

/* Whether the bytes start a tar archive, compressed or not. */
bool tarball_detect(struct span packed);
/* `tarball` is zeroed, but for `divert`. Free it after a failure too. */
bool tarball_unpack(struct tarball *tarball, const struct file *packed, struct error *error);
void tarball_free(struct tarball *tarball);

const struct tar_member *tarball_member(const struct tarball *tarball, const char *name);
/* A file called `path` that borrows the member's bytes. */
struct file *tarball_file(const struct tarball *tarball, const struct tar_member *member,
                          const char *path);
