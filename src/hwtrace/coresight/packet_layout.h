/*
 * OpenCSD adds members in the middle of its ETMv4 packet without changing its soname: 1.5.5 has
 * pkt_valid and what follows elsewhere than 1.3.3. We read only members that have never moved, and
 * check those against the library that is loaded.
 */
#pragma once

#include <stdbool.h>

/* After opencsd_load(). Decodes known packets, and looks for their values where we expect them. */
bool packet_layout_matches(void);
