#include "hwtrace/intel_pt/synth.h"

#include "base/memory.h"

#include <ctype.h>
#include <inttypes.h>

enum { TEXT_WIDTH = 34 };

static void add_ptwrite(struct text *out, uint32_t flags, uint64_t payload)
{
    char letters[sizeof payload + 1] = {0};
    size_t length = 0;
    for (uint64_t rest = payload; rest; rest >>= 8)
        letters[length++] = (char)(rest & 0xff);
    for (size_t i = 0; i < length; i++)
        if (!isascii(letters[i]) || !isprint((unsigned char)letters[i]))
            letters[0] = 0;
    text_format(out, " IP: %u payload: %#" PRIx64 " %s ", flags & 1, payload, letters);
}

static void add_ratio(struct text *out, uint32_t flags, uint32_t kilohertz)
{
    unsigned ratio = flags & 0xff, nominal = flags >> 16 & 0xff;
    text_format(out, " cbr: %2u freq: %4u MHz ", ratio, (kilohertz + 500) / 1000);
    if (nominal)
        text_format(out, "(%3u%%) ", (5 + 1000 * ratio / nominal) / 10);
}

static void add_event(struct text *out, uint32_t flags, struct reader raw)
{
    static const char *const types[32] = {NULL,       "INTR", "IRET",    "SMI",    "RSM",
                                          "SIPI",     "INIT", "VMENTRY", "VMEXIT", "VMEXIT_INTR",
                                          "SHUTDOWN", NULL,   "UINTR",   "UIRET"};
    static const char *const details[] = {"PFA", "VMXQ", "VMXR"};
    if (types[flags & 31])
        text_format(out, " cfe: %s", types[flags & 31]);
    else
        text_format(out, " cfe: %u", flags & 31);
    text_format(out, " IP: %u vector: %u", flags >> 7 & 1, flags >> 8 & 0xff);
    for (uint32_t i = 0; i < flags >> 16 && raw.left; i++) {
        unsigned type = read_u64(&raw) & 63;
        if (type < COUNT_OF(details))
            text_format(out, " %s: %#" PRIx64, details[type], read_u64(&raw));
        else
            text_format(out, " EVD_%u: %#" PRIx64, type, read_u64(&raw));
    }
}

void synth_add_text(struct text *out, const struct sample *sample)
{
    if (sample->event->attr.type != EVENT_SYNTH)
        return;
    struct reader raw = reader_of(sample->raw, false);
    uint32_t flags = read_u32(&raw);
    struct reader rest = raw;
    uint64_t value = read_u64(&raw);
    unsigned low = (unsigned)value;
    size_t end = out->size + TEXT_WIDTH;
    switch (sample->event->attr.config) {
    case SYNTH_PTWRITE:
        add_ptwrite(out, flags, value);
        break;
    case SYNTH_MWAIT:
        text_format(out, " hints: %#x extensions: %#x ", low & 0xff, (unsigned)(value >> 32) & 3);
        break;
    case SYNTH_PWRE:
        text_format(out, " hw: %u cstate: %u sub-cstate: %u ", low >> 7 & 1, low >> 12 & 15,
                    low >> 8 & 15);
        break;
    case SYNTH_EXSTOP:
        text_format(out, " IP: %u ", flags & 1);
        break;
    case SYNTH_PWRX:
        text_format(out, " deepest cstate: %u last cstate: %u wake reason: %#x ", low & 15,
                    low >> 4 & 15, low >> 8 & 15);
        break;
    case SYNTH_CBR:
        add_ratio(out, flags, low);
        break;
    case SYNTH_PSB:
        text_format(out, " psb offs: %#" PRIx64, value);
        break;
    case SYNTH_EVENT:
        add_event(out, flags, rest);
        break;
    default:
        return;
    }
    text_repeat(out, ' ', end - MIN(end, out->size));
}
