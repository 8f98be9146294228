/* The sort key `ipc_lbr`: a function's instructions per cycle, from its blocks. */
#pragma once

#include "query/profile.h"

/*
 * Fills `texts`, by the address of a site_symbol, with "IPC [COVERAGE]"; coverage is the share of
 * the function's bytes that lie in blocks with cycles. The profile has blocks and `keep_code`.
 */
void profile_describe_ipc(const struct profile *profile, struct table *texts, struct arena *arena);
