/* What the paths of -i stand for. */
#pragma once

#include "base/arena.h"
#include "base/array.h"

bool is_parquet_file(const char *path);

/* Replaces each folder that is no recording by the recordings, bundles and tables below it. */
bool expand_folders(string_list *paths, struct arena *arena, struct error *error);
