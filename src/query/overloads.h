/* Parameter lists for functions that would otherwise show as equal rows. */
#pragma once

#include "query/site.h"

/* Sets the `signature` of each such symbol. No worker may be adding sites. */
void name_overloads(struct site_table *sites);
