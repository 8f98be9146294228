/* The packets of a slice. libipt reads them, but for those that are newer than it. */
#pragma once

#include "hwtrace/intel_pt/metadata.h"

#if HAVE_LIBIPT
#include <intel-pt.h>

enum packet_type {
    PACKET_END,
    PACKET_BAD,
    PACKET_IGNORED,
    PACKET_TNT, /* `count` bits in `value`, the oldest highest */
    PACKET_TIP, /* these four have an address in `value`, or 0; `count` is 1 if uncompressed */
    PACKET_ENABLE,
    PACKET_DISABLE,
    PACKET_FUP,
    PACKET_PSB,
    PACKET_PSB_END,
    PACKET_OVERFLOW,
    PACKET_STOP,
    PACKET_MODE,        /* an enum instruction_set */
    PACKET_TRANSACTION, /* FLOW_IN_TRANSACTION, FLOW_ABORT or 0 */
    PACKET_PAGING,      /* whether a guest runs */
    PACKET_TSC,
    PACKET_TMA, /* the crystal clock in `value`, and the TSC's ticks since then in `count` */
    PACKET_MTC,
    PACKET_CYC,
    PACKET_CBR,
    PACKET_PTWRITE, /* from here on, `value` is the payload as the manual lays it out */
    PACKET_MWAIT,
    PACKET_PWRE,
    PACKET_EXSTOP,
    PACKET_PWRX,
    PACKET_BLOCK_BEGIN,
    PACKET_BLOCK_ITEM, /* `count` is its id */
    PACKET_BLOCK_END,
    PACKET_EVENT,
    PACKET_EVENT_DATA, /* `count` is its type */
    PACKET_TRIGGER,
};

struct packet {
    enum packet_type type;
    uint16_t count;
    bool has_fup; /* the next FUP tells where this happened */
    uint64_t value;
};

/* A copy reads ahead without moving the original, once packets_rewind() has been called on that. */
struct packets {
    struct pt_packet_decoder *decoder;
    struct pt_errata errata;
    struct span bytes;
    size_t offset; /* of the next packet */
    uint64_t last_ip;
    uint8_t item_size; /* within a block of PEBS items; else 0 */
};

/* Before all else. */
bool libipt_load(void);

void packets_open(struct packets *packets, const struct intel_pt *pt, struct span bytes);
void packets_close(struct packets *packets);
/* Makes `offset` count again, after it was changed or a copy has read. */
void packets_rewind(struct packets *packets);
struct packet packets_next(struct packets *packets);
const char *packet_name(enum packet_type type);
#endif
