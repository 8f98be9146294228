/* Paths inside a folder that stands for another machine's root. */
#pragma once

/*
 * `root` + `path`, with `..` and symbolic links resolved as a process confined to `root` would see
 * them. The caller frees it. NULL, with errno set, if a part of it does not exist.
 */
char *confined_path(const char *root, const char *path);

/* What precedes the last slash: "." without one, and "" for a file in "/". The caller frees it. */
char *folder_of(const char *path);
