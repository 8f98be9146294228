/* Takes sites from one table to another, so that the first can be freed. */
#pragma once

#include "query/site.h"

/* Each gives the equal one in `sites`, which is added if it is new. NULL gives NULL. */
const struct site *site_copy(struct site_table *sites, const struct site *site);
const struct site_symbol *site_symbol_copy(struct site_table *sites,
                                           const struct site_symbol *symbol);
