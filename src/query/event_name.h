/* Which events a name stands for. */
#pragma once

#include "base/text.h"

/*
 * Adds the name less its PMU: "cycles:P" for "cpu_atom/cycles/P". A hybrid CPU has one such event
 * for each kind of core. False if the name is not of that form.
 */
bool event_name_without_pmu(struct text *out, const char *name);

/* "cycles" also stands for "cycles:u", "cycles/period=1000/" and "cpu_core/cycles/P". */
bool event_name_matches(const char *name, const char *wanted);
