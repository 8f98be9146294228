/* Counts the rows of Parquet files into a profile, as if they were a recording's samples. */
#pragma once

#include "query/profile.h"

/* The profile does not keep code. Fails if it needs a field that the files cannot give. */
bool count_parquet_files(struct profile *profile, const string_list *paths,
                         const struct filter_options *filter, bool keep_unselected, unsigned jobs,
                         struct error *error);
