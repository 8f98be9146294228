/* An opened .atlas bundle. */
#pragma once

#include "base/array.h"

/* Whether `path` is a file that starts as a bundle does. */
bool bundle_detect(const char *path);
struct bundle *bundle_open(const char *path, struct error *error);
void bundle_close(struct bundle *bundle);

/* The descriptors to give recording_open(); valid until the bundle is closed. */
const int *bundle_recording(const struct bundle *bundle, size_t *count);
/* The map hints and the --arch that it was packed with. */
const string_list *bundle_hints(const struct bundle *bundle);
const char *bundle_arch(const struct bundle *bundle);
const struct manifest *bundle_manifest(const struct bundle *bundle);

/* The searches that were packed for `key`, those that succeeded first. Their files are set. */
const struct packed_search *bundle_searches(const struct bundle *bundle, const char *key,
                                            size_t *count);
