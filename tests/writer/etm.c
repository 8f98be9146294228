#include "writer/etm.h"

enum { FRAME_SLOTS = 15, MOST_ATOMS = 3, MOST_INSTRUCTIONS = 15 };

enum {
    V4_TRACE_INFO = 0x01,
    V4_TIMESTAMP = 0x02,
    V4_TRACE_ON = 0x04,
    V4_EXCEPTION = 0x06,
    V4_EXCEPTION_RETURN = 0x07,
    V4_ADDRESS_WITH_CONTEXT = 0x85,
    V4_ADDRESS = 0x9d,
};

enum {
    V3_INSTRUCTION_SYNC = 0x08,
    V3_TIMESTAMP = 0x42,
    V3_CONTEXT_ID = 0x6e,
    V3_EXCEPTION_RETURN = 0x76,
    PTM_WAYPOINT_UPDATE = 0x72,
};

static bool is_version_4(const struct etm_encoder *encoder)
{
    return encoder->variant == ETM_V4 || encoder->variant == ETM_ETE;
}

/* Returns where the next packet goes, after any atoms that were waiting. */
static struct fields *packet(struct etm_encoder *encoder)
{
    static const uint8_t headers[MOST_ATOMS + 1] = {0, 0xf6, 0xd8, 0xf8};
    if (encoder->atom_count)
        put_u8(&encoder->bytes, headers[encoder->atom_count] | encoder->atoms);
    encoder->atoms = encoder->atom_count = 0;
    return &encoder->bytes;
}

static void put_v4_place(struct etm_encoder *encoder, struct etm_place place, bool with_context)
{
    struct fields *out = packet(encoder);
    bool thumb = place.set == ETM_T32;
    with_context |= place.level != encoder->place.level || place.tid != encoder->place.tid ||
                    (place.set == ETM_A64) != (encoder->place.set == ETM_A64);
    put_u8(out, (with_context ? V4_ADDRESS_WITH_CONTEXT : V4_ADDRESS) + (unsigned)thumb);
    put_u8(out, place.address >> (thumb ? 1 : 2) & 0x7f);
    put_u8(out, thumb ? place.address >> 8 & 0xff : place.address >> 9 & 0x7f);
    put_number(out, place.address >> 16, 6);
    encoder->place = place;
    if (!with_context)
        return;
    static const uint8_t id_bits[] = {[ETM_CONTEXT_ID] = 0x80, [ETM_VMID] = 0x40, 0};
    put_u8(out,
           place.level | (place.set == ETM_A64 ? 0x30U : 0x20U) | id_bits[encoder->thread_field]);
    if (encoder->thread_field != ETM_NO_THREAD)
        put_u32(out, place.tid);
}

static void put_v3_address(struct fields *out, uint64_t address, enum etm_set set, bool exception)
{
    uint64_t bits = address >> (set == ETM_T32 ? 1 : 2) << 1 | 1;
    for (int i = 0; i < 4; i++, bits >>= 7)
        put_u8(out, 0x80 | (bits & 0x7f));
    put_u8(out, bits | (set == ETM_T32 ? 0x10 : 0x08) | (exception ? 0x40 : 0));
}

static void put_v3_thread(struct etm_encoder *encoder, struct etm_place place)
{
    if (place.tid != encoder->place.tid && encoder->thread_field != ETM_NO_THREAD) {
        put_u8(&encoder->bytes, V3_CONTEXT_ID);
        put_u32(&encoder->bytes, place.tid);
    }
    encoder->place = place;
}

/* ETMv3 accounts for every instruction. */
static void put_v3_instructions(struct fields *out, unsigned executed, bool then_skipped)
{
    for (; executed > MOST_INSTRUCTIONS; executed -= MOST_INSTRUCTIONS)
        put_u8(out, 0x80 | MOST_INSTRUCTIONS << 2);
    if (executed || then_skipped)
        put_u8(out, (then_skipped ? 0xc0 : 0x80) | executed << 2);
}

void etm_sync(struct etm_encoder *encoder)
{
    struct fields *out = packet(encoder);
    put_zeros(out, is_version_4(encoder) ? 11 : 5);
    put_u8(out, 0x80);
    if (is_version_4(encoder))
        put_u16(out, V4_TRACE_INFO);
}

void etm_start(struct etm_encoder *encoder, struct etm_place place)
{
    struct fields *out = packet(encoder);
    if (is_version_4(encoder)) {
        put_u8(out, V4_TRACE_ON);
        put_v4_place(encoder, place, true);
        return;
    }
    uint64_t address = place.address | (place.set == ETM_T32);
    unsigned information = (encoder->overflowed ? 0x40 : 0x20) | 0x09;
    put_u8(out, V3_INSTRUCTION_SYNC);
    if (encoder->variant == ETM_PTM)
        put_number(out, address | (uint64_t)information << 32, 5);
    if (encoder->thread_field != ETM_NO_THREAD)
        put_u32(out, place.tid);
    if (encoder->variant == ETM_V3)
        put_number(out, information | address << 8, 5);
    encoder->place = place;
    encoder->overflowed = false;
}

/* All 64 bits, as a shorter packet would keep the upper ones of the last timestamp. */
void etm_timestamp(struct etm_encoder *encoder, uint64_t timestamp)
{
    struct fields *out = packet(encoder);
    put_u8(out, is_version_4(encoder) ? V4_TIMESTAMP : V3_TIMESTAMP);
    for (int i = 0; i < 8; i++, timestamp >>= 7)
        put_u8(out, 0x80 | (timestamp & 0x7f));
    put_u8(out, timestamp);
}

void etm_overflow(struct etm_encoder *encoder)
{
    encoder->overflowed = true;
    if (!is_version_4(encoder))
        return;
    put_u16(packet(encoder), 0x0500);
    etm_sync(encoder);
}

void etm_branch(struct etm_encoder *encoder, unsigned count, bool taken)
{
    if (encoder->variant == ETM_V3) {
        put_v3_instructions(&encoder->bytes, count - !taken, !taken);
    } else if (encoder->variant == ETM_PTM) {
        put_u8(&encoder->bytes, taken ? 0x80 : 0x82);
    } else {
        if (encoder->atom_count == MOST_ATOMS)
            packet(encoder);
        encoder->atoms |= (uint8_t)(taken << encoder->atom_count++);
    }
}

static void branch_to(struct etm_encoder *encoder, unsigned count, struct etm_place target,
                      bool ends_exception)
{
    if (encoder->variant != ETM_PTM)
        etm_branch(encoder, count, true);
    if (is_version_4(encoder)) {
        if (ends_exception && encoder->variant == ETM_V4)
            put_u8(packet(encoder), V4_EXCEPTION_RETURN);
        put_v4_place(encoder, target, false);
        return;
    }
    put_v3_address(&encoder->bytes, target.address, target.set, false);
    if (ends_exception)
        put_u8(&encoder->bytes, V3_EXCEPTION_RETURN);
    put_v3_thread(encoder, target);
}

void etm_indirect_branch(struct etm_encoder *encoder, unsigned count, struct etm_place target)
{
    branch_to(encoder, count, target, false);
}

void etm_exception_return(struct etm_encoder *encoder, unsigned count, struct etm_place target)
{
    branch_to(encoder, count, target, true);
}

void etm_exception(struct etm_encoder *encoder, unsigned count, unsigned number,
                   uint64_t return_address, struct etm_place vector)
{
    struct fields *out = packet(encoder);
    struct etm_place resumption = encoder->place;
    resumption.address = return_address;
    if (is_version_4(encoder)) {
        put_u16(out, V4_EXCEPTION | (number << 1 | 1) << 8);
        put_v4_place(encoder, resumption, false);
        put_v4_place(encoder, vector, false);
        return;
    }
    if (encoder->variant == ETM_V3) {
        put_v3_instructions(out, count, false);
    } else if (count) {
        /* This takes the last instruction of Thumb code to be a short one. */
        put_u8(out, PTM_WAYPOINT_UPDATE);
        put_v3_address(out, return_address - (resumption.set == ETM_T32 ? 2 : 4), resumption.set,
                       false);
    }
    put_v3_address(out, vector.address, vector.set, true);
    put_u8(out, number << 1 | 1);
    put_v3_thread(encoder, vector);
}

struct span etm_bytes(struct etm_encoder *encoder)
{
    return fields_span(packet(encoder));
}

static void put_slot(struct etm_formatter *formatter, uint8_t value, bool flag)
{
    formatter->frame[FRAME_SLOTS] |= (uint8_t)(flag << formatter->slot / 2);
    formatter->frame[formatter->slot++] = value;
    if (formatter->slot < FRAME_SLOTS)
        return;
    put_bytes(&formatter->frames, formatter->frame, sizeof formatter->frame);
    formatter->slot = formatter->frame[FRAME_SLOTS] = 0;
}

static void put_data(struct etm_formatter *formatter, uint8_t byte)
{
    bool even = formatter->slot % 2 == 0;
    put_slot(formatter, even ? byte & 0xfe : byte, even && (byte & 1));
}

/* An id needs an even slot, so it may have to go before the last byte of the old source. */
static void change_id(struct etm_formatter *formatter, uint8_t id)
{
    uint8_t id_byte = (uint8_t)(id << 1 | 1);
    formatter->id = id;
    if (formatter->slot % 2 == 0) {
        put_slot(formatter, id_byte, false);
        return;
    }
    unsigned slot = --formatter->slot;
    uint8_t last = formatter->frame[slot] | (formatter->frame[FRAME_SLOTS] >> slot / 2 & 1);
    put_slot(formatter, id_byte, true);
    put_data(formatter, last);
}

void etm_format(struct etm_formatter *formatter, uint8_t id, struct span bytes)
{
    if (bytes.size && id != formatter->id)
        change_id(formatter, id);
    for (size_t i = 0; i < bytes.size; i++)
        put_data(formatter, bytes.data[i]);
}

void etm_format_finish(struct etm_formatter *formatter)
{
    if (formatter->slot)
        change_id(formatter, 0);
    while (formatter->slot)
        put_data(formatter, 0);
    formatter->id = 0;
}

void etm_format_barrier(struct etm_formatter *formatter)
{
    etm_format_finish(formatter);
    for (int i = 0; i < 4; i++)
        put_u32(&formatter->frames, 0x7fffffff);
}
