/* A guest's files under --guestmount. Strings live as long as the search. */
#pragma once

#include "locate/search.h"

/* The folder of the guest whose VMM has this pid; NULL if there is none. */
const char *guest_root(struct search_state *search, int32_t pid);
/* The kernel's release, from proc/version under `root`, which may be NULL; or NULL. */
const char *guest_release(struct search_state *search, const char *root);
/* The files of the module "[name]" below that release's folder, as paths within `root`. */
string_list guest_module_files(struct search_state *search, const char *root, const char *release,
                               const char *name);
/* Whether the file at `path` is that of the module "name]". */
bool is_module_file(struct span path, const char *name);
