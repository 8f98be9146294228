/* The samples that perf calls synthesized. Their raw data has perf's layout, little-endian. */
#pragma once

#include "base/text.h"
#include "perfdata/sample.h"

#define EVENT_SYNTH UINT32_C(0x80000000)

/* An event's config. */
enum synth_kind {
    SYNTH_PTWRITE,
    SYNTH_MWAIT,
    SYNTH_PWRE,
    SYNTH_EXSTOP,
    SYNTH_PWRX,
    SYNTH_CBR,
    SYNTH_PSB,
    SYNTH_EVENT,
    SYNTH_KIND_COUNT
};

/* What `perf script -F synth` prints; nothing for other events. */
void synth_add_text(struct text *out, const struct sample *sample);
