/* Objects for the files and vdsos that processes map. */
#pragma once

#include "resolve/resolver.h"

struct user_files *user_files_create(struct resolver *resolver);
void user_files_destroy(struct user_files *files);

/* Sets the object, address and file offset of `place`, for a file, memfd, vdso or special page. */
void user_files_place(struct user_files *files, const struct mapping *mapping, uint64_t address,
                      struct place *place);
/*
 * Likewise with a file that the samples might confirm, where user_files_place() gave one that they
 * contradict, or refused one for want of evidence. False if there is no such file.
 */
bool user_files_place_instead(struct user_files *files, const struct mapping *mapping,
                              uint64_t address, struct place *place);
