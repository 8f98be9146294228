#include "hwtrace/intel_pt/packets.h"

#if HAVE_LIBIPT

#include "base/library.h"

/* clang-format off */
#define FUNCTIONS(EACH) \
    EACH(cpu_errata) EACH(pkt_alloc_decoder) EACH(pkt_free_decoder) EACH(pkt_next) \
    EACH(pkt_sync_set)
/* clang-format on */
#define MEMBER(name) __typeof__(pt_##name) *(name);

static struct {
    FUNCTIONS(MEMBER)
} libipt;

bool libipt_load(void)
{
    static struct library library = {"libipt.so.2", &libipt, "pt_", FUNCTIONS(LIBRARY_NAME)};
    return library_load(&library);
}

enum {
    OPCODE_EXTENDED = 0x02,
    OPCODE_TRIGGER = 0xd9,
    EXTENDED_BLOCK_BEGIN = 0x63,
    EXTENDED_BLOCK_END = 0x33, /* with bit 7 if a FUP follows */
    EXTENDED_EVENT = 0x13,
    EXTENDED_EVENT_DATA = 0x53,
    EXTENDED_OVERFLOW = 0xf3,
};

void packets_open(struct packets *packets, const struct intel_pt *pt, struct span bytes)
{
    struct pt_config config;
    pt_config_init(&config);
    config.begin = (uint8_t *)bytes.data;
    config.end = config.begin + bytes.size;
    config.cpu =
        (struct pt_cpu){pcv_intel, (uint16_t)pt->family, (uint8_t)pt->model, (uint8_t)pt->stepping};
    libipt.cpu_errata(&config.errata, &config.cpu);
    *packets = (struct packets){libipt.pkt_alloc_decoder(&config), config.errata, bytes};
    if (!packets->decoder)
        memory_exhausted();
    packets_rewind(packets);
}

void packets_close(struct packets *packets)
{
    libipt.pkt_free_decoder(packets->decoder);
}

void packets_rewind(struct packets *packets)
{
    libipt.pkt_sync_set(packets->decoder, packets->offset);
}

static struct packet read_newer(struct packets *packets, struct reader *reader)
{
    uint8_t opcode = read_u8(reader);
    if (packets->item_size && (opcode & 7) == 4)
        return (struct packet){PACKET_BLOCK_ITEM, opcode >> 3, false,
                               packets->item_size == 4 ? read_u32(reader) : read_u64(reader)};
    uint8_t second = read_u8(reader);
    if (opcode == OPCODE_TRIGGER) {
        read_skip(reader, second & 0x40 ? 3 : 1);
        return (struct packet){PACKET_TRIGGER, .has_fup = second >> 7};
    }
    if (opcode != OPCODE_EXTENDED)
        return (struct packet){PACKET_IGNORED};
    if ((second & 0x7f) == EXTENDED_BLOCK_END) {
        packets->item_size = 0;
        return (struct packet){PACKET_BLOCK_END, .has_fup = second >> 7};
    }
    if (second == EXTENDED_BLOCK_BEGIN) {
        uint8_t type = read_u8(reader);
        packets->item_size = type >> 7 ? 4 : 8;
        return (struct packet){PACKET_BLOCK_BEGIN, .value = type & 31U};
    }
    if (second == EXTENDED_EVENT) {
        uint16_t payload = read_u16(reader);
        return (struct packet){PACKET_EVENT, 0, payload & 0x80, payload};
    }
    if (second != EXTENDED_EVENT_DATA)
        return (struct packet){PACKET_IGNORED};
    uint8_t type = read_u8(reader) & 63;
    return (struct packet){PACKET_EVENT_DATA, type, false, read_u64(reader)};
}

static struct packet with_address(struct packets *packets, enum packet_type type,
                                  const struct pt_packet_ip *ip)
{
    static const uint64_t kept[] = {[pt_ipc_update_16] = UINT64_MAX << 16,
                                    [pt_ipc_update_32] = UINT64_MAX << 32,
                                    [pt_ipc_update_48] = UINT64_MAX << 48,
                                    [pt_ipc_full] = 0};
    if (type != PACKET_FUP)
        packets->item_size = 0;
    if (ip->ipc == pt_ipc_suppressed)
        return (struct packet){type};
    packets->last_ip = (packets->last_ip & kept[ip->ipc]) | ip->ip;
    if (ip->ipc == pt_ipc_sext_48 && ip->ip >> 47)
        packets->last_ip |= UINT64_MAX << 48;
    bool is_whole = ip->ipc == pt_ipc_sext_48 || ip->ipc == pt_ipc_full;
    return (struct packet){type, is_whole, .value = packets->last_ip};
}

static struct packet mode_packet(const struct pt_packet_mode *mode)
{
    if (mode->leaf == pt_mol_tsx) {
        uint64_t flow = mode->bits.tsx.intx ? FLOW_IN_TRANSACTION : 0;
        return (struct packet){PACKET_TRANSACTION,
                               .value = mode->bits.tsx.abrt ? FLOW_ABORT : flow};
    }
    uint64_t narrow = mode->bits.exec.csd ? INSTRUCTIONS_32_BIT : INSTRUCTIONS_16_BIT;
    return (struct packet){PACKET_MODE,
                           .value = mode->bits.exec.csl ? INSTRUCTIONS_64_BIT : narrow};
}

/* Erratum SKD007: an OVF may take the place of all but the first byte of a CYC. */
static struct packet cycle_packet(struct packets *packets, const struct pt_packet *read)
{
    const uint8_t *next = packets->bytes.data + packets->offset;
    if (packets->errata.skd007 && read->size == 2 && packets->offset < packets->bytes.size &&
        next[-1] == OPCODE_EXTENDED && next[0] == EXTENDED_OVERFLOW) {
        packets->offset--;
        packets_rewind(packets);
        return (struct packet){PACKET_IGNORED};
    }
    return (struct packet){PACKET_CYC, .value = read->payload.cyc.value};
}

static struct packet convert(struct packets *packets, const struct pt_packet *read)
{
    const __typeof__(read->payload) *payload = &read->payload;
    struct reader raw = reader_at(packets->bytes, packets->offset - read->size + 2, false);
    switch (read->type) {
    case ppt_tip:
        return with_address(packets, PACKET_TIP, &payload->ip);
    case ppt_tip_pge:
        return with_address(packets, PACKET_ENABLE, &payload->ip);
    case ppt_tip_pgd:
        return with_address(packets, PACKET_DISABLE, &payload->ip);
    case ppt_fup:
        return with_address(packets, PACKET_FUP, &payload->ip);
    case ppt_psb:
        packets->last_ip = packets->item_size = 0;
        return (struct packet){PACKET_PSB};
    case ppt_psbend:
        return (struct packet){PACKET_PSB_END};
    case ppt_ovf:
        packets->item_size = 0;
        return (struct packet){PACKET_OVERFLOW};
    case ppt_stop:
        return (struct packet){PACKET_STOP};
    case ppt_mode:
        return mode_packet(&payload->mode);
    case ppt_pip:
        return (struct packet){PACKET_PAGING, .value = payload->pip.nr};
    case ppt_tsc:
        return (struct packet){PACKET_TSC, .value = payload->tsc.tsc};
    case ppt_tma:
        return (struct packet){PACKET_TMA, payload->tma.fc, .value = payload->tma.ctc};
    case ppt_mtc:
        return (struct packet){PACKET_MTC, .value = payload->mtc.ctc};
    case ppt_cyc:
        return cycle_packet(packets, read);
    case ppt_cbr:
        return (struct packet){PACKET_CBR, .value = payload->cbr.ratio};
    case ppt_ptw:
        return (struct packet){PACKET_PTWRITE, 0, payload->ptw.ip, payload->ptw.payload};
    case ppt_exstop:
        return (struct packet){PACKET_EXSTOP, .has_fup = payload->exstop.ip};
    case ppt_mwait:
        return (struct packet){PACKET_MWAIT, .value = read_u64(&raw)};
    case ppt_pwre:
        return (struct packet){PACKET_PWRE, .value = read_u16(&raw)};
    case ppt_pwrx:
        return (struct packet){PACKET_PWRX, .value = read_u16(&raw)};
    default:
        return (struct packet){PACKET_IGNORED};
    }
}

struct packet packets_next(struct packets *packets)
{
    if (packets->offset >= packets->bytes.size)
        return (struct packet){PACKET_END};
    uint8_t opcode = packets->bytes.data[packets->offset];
    if (opcode == OPCODE_EXTENDED || opcode == OPCODE_TRIGGER || packets->item_size) {
        struct reader reader = reader_at(packets->bytes, packets->offset, false);
        struct packet packet = read_newer(packets, &reader);
        if (packet.type != PACKET_IGNORED) {
            packets->offset = packets->bytes.size - reader.left;
            packets_rewind(packets);
            return reader.failed ? (struct packet){PACKET_END} : packet;
        }
    }
    struct pt_packet read;
    int status = libipt.pkt_next(packets->decoder, &read, sizeof read);
    if (status < 0)
        return (struct packet){status == -pte_eos ? PACKET_END : PACKET_BAD};
    packets->offset += read.size;
    if (read.type != ppt_tnt_8 && read.type != ppt_tnt_64)
        return convert(packets, &read);
    packets->item_size = 0;
    return (struct packet){PACKET_TNT, read.payload.tnt.bit_size, false, read.payload.tnt.payload};
}

const char *packet_name(enum packet_type type)
{
    static const char *const names[] = {
        "end",  "bad",    "PAD", "TNT",       "TIP",       "TIP.PGE",  "TIP.PGD", "FUP",
        "PSB",  "PSBEND", "OVF", "TraceStop", "MODE.Exec", "MODE.TSX", "PIP",     "TSC",
        "TMA",  "MTC",    "CYC", "CBR",       "PTW",       "MWAIT",    "PWRE",    "EXSTOP",
        "PWRX", "BBP",    "BIP", "BEP",       "CFE",       "EVD",      "TRIG"};
    return names[type];
}

#endif
