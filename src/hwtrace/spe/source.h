/* Where a load or a store found its data, as a sample's data_src word. */
#pragma once

#include "hwtrace/spe/record.h"

/* What the codes of a CPU's source packets mean. NULL if that is not known. */
const struct source_code *spe_source_codes(uint64_t midr);

/* `known_events` are those that the CPU can report. 0 for any other operation. */
uint64_t spe_data_source(const struct spe_record *record, const struct source_code *codes,
                         uint64_t known_events);
