/*
 * What was parsed from files, shared by the recordings of one run. It goes by the files' contents,
 * and says nothing of their identity: each recording finds and judges its files for itself, and
 * only then asks here. The cache is off until a program turns it on, which the library never does.
 */
#pragma once

#include "base/file.h"

struct parse_request {
    /* It may keep pointers into `files`, but none into `context`. NULL on failure. */
    void *(*parse)(const struct file *const *files, void *context);
    void (*destroy)(void *parsed);
    const struct file *files[2]; /* the second may be NULL */
    uint64_t variant;            /* whatever else the result depends on */
    void *context;
};

/* Turns the cache on, and drops what the last two recordings did not use. */
void file_cache_start_recording(void);
bool file_cache_is_on(void);

/* The files must outlive the caller's use of the result, which any thread may then share. */
void *file_cache_parse(const struct parse_request *request);
/* `parsed` may be NULL; `destroy` is the request's. */
void file_cache_release(void *parsed, void (*destroy)(void *parsed));
