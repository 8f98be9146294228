/* Read-only contents of a regular file, or bytes that stand in for one. */
#pragma once

#include "base/error.h"
#include "base/reader.h"

#include <stdatomic.h>
#include <sys/stat.h>

struct file {
    char *path;
    struct span bytes;
    struct stat status; /* zero unless read from disk */
    enum { FILE_BORROWED, FILE_ALLOCATED, FILE_MAPPED } storage;
    const struct file *whole; /* optional: the file that borrowed bytes lie in, which this holds */
    atomic_uint holds;
};

/* A descriptor, or -1 with errno set. Never opens a device, and never blocks on a FIFO. */
int file_open_regular(const char *path, struct stat *status, struct error *error);

/* NULL on failure, with errno set. */
struct file *file_load(const char *path, struct error *error);
/* The same for a list that the user names, which may be a pipe such as <(command). */
struct file *file_load_list(const char *path, struct error *error);
/* The same for an open regular file; the caller keeps the descriptor. */
struct file *file_load_descriptor(int descriptor, const char *path, struct error *error);
/* Takes over `data`, which came from malloc. */
struct file *file_adopt(const char *path, void *data, size_t size);
/* `bytes` must outlive the result. */
struct file *file_borrow(const char *path, struct span bytes);
/* It then takes one more file_close(). Returns its argument, which may be NULL. */
const struct file *file_hold(const struct file *file);
void file_close(struct file *file);

/* Raises the soft limit on open files by `count`, which leaves the process the room that it had. */
void file_allow_more(size_t count);

static inline void file_close_variable(struct file **variable)
{
    file_close(*variable);
}

/* An unnamed file in TMPDIR, or -1. */
int file_open_scratch(struct error *error);
/* Writes all the bytes; `path` is for the message. */
bool file_write(int descriptor, const char *path, const void *bytes, size_t size,
                struct error *error);
