/* Downloads by build-id, from the servers in DEBUGINFOD_URLS. Thread-safe. */
#pragma once

#include "locate/search.h"

enum download_kind { DOWNLOAD_EXECUTABLE, DOWNLOAD_DEBUG, DOWNLOAD_SOURCE };

/* NULL if no server is set. The client library is loaded by the first download. */
struct downloads *downloads_create(const struct locate_options *options, struct notes *notes);
void downloads_destroy(struct downloads *downloads);

/* Tries the file with `search->id`, asking the servers at most once for it. */
void search_download(struct search_state *search, enum download_kind kind);
