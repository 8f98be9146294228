/* What the paths of -i stand for. */
#pragma once

#include "base/arena.h"
#include "base/array.h"

bool is_parquet_file(const char *path);
/* Those of the paths that are Parquet files. The caller frees the list. */
string_list parquet_files_among(const string_list *paths);

/* Replaces each folder that is no recording by the recordings, bundles and tables below it. */
bool expand_folders(string_list *paths, struct arena *arena, struct error *error);
