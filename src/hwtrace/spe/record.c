#include "hwtrace/spe/record.h"

enum {
    HEADER_PAD = 0x00,
    HEADER_END = 0x01,
    HEADER_EXTENDED = 0x20, /* two low bits: the top of the next header's index */
    HEADER_EVENTS = 0x42,   /* these two have their payload's size in bits 5:4 */
    HEADER_SOURCE = 0x43,
    HEADER_OPERATION = 0x48, /* two low bits: the class */
    HEADER_CONTEXT = 0x64,   /* likewise: the exception level */
    HEADER_TIMESTAMP = 0x71,
    HEADER_COUNTER = 0x98, /* three low bits: an index */
    HEADER_ADDRESS = 0xb0,
};

enum { PC, TARGET, DATA_ADDRESS, PHYSICAL_ADDRESS, PREVIOUS_TARGET };
enum { TOTAL_LATENCY };
/* A record has one of each. */
enum { HAS_PC = 1, HAS_EVENTS = 2, HAS_OPERATION = 4, HAS_ALL = 7 };
enum { LARGEST_RECORD = 2048 };

#define TOP_BYTE (UINT64_C(0xff) << 56)

struct parse {
    struct reader reader;
    struct spe_record *record;
    unsigned seen;
    size_t left_after_operation; /* 0 until there is one */
};

/* The top byte of an address of code holds the exception level. */
static bool is_of_kernel(uint64_t payload)
{
    unsigned level = payload >> 61 & 3;
    return level == 1 || level == 2;
}

static uint64_t code_address(uint64_t payload)
{
    return is_of_kernel(payload) ? payload | TOP_BYTE : payload & ~TOP_BYTE;
}

static bool see_once(struct parse *parse, unsigned packet)
{
    bool is_new = !(parse->seen & packet);
    parse->seen |= packet;
    return is_new;
}

static bool take_address(struct parse *parse, unsigned index, uint64_t payload)
{
    struct spe_record *record = parse->record;
    switch (index) {
    case PC:
        record->pc = code_address(payload);
        record->in_kernel = is_of_kernel(payload);
        return see_once(parse, HAS_PC);
    case TARGET:
        record->target = code_address(payload);
        record->target_in_kernel = is_of_kernel(payload);
        break;
    case PREVIOUS_TARGET:
        record->previous_target = code_address(payload);
        break;
    case DATA_ADDRESS: /* its top byte is a tag */
        record->data_address =
            (payload >> 52 & 15) == 15 ? payload | TOP_BYTE : payload & ~TOP_BYTE;
        break;
    case PHYSICAL_ADDRESS:
        record->physical_address = payload & ~TOP_BYTE;
        break;
    default:
        break;
    }
    return true;
}

static uint64_t read_payload(struct reader *reader, uint8_t header)
{
    unsigned size = 1U << (header >> 4 & 3);
    return size == 1 ? read_u8(reader) : size == 2 ? read_u16(reader) : read_word(reader, size);
}

/* Any that does not close the record. False if it is not a packet, or cannot be here. */
static bool take_packet(struct parse *parse, uint8_t header)
{
    struct spe_record *record = parse->record;
    bool is_extended = (header & ~3) == HEADER_EXTENDED;
    unsigned index = 0;
    if (is_extended) {
        index = (header & 3U) << 3;
        header = read_u8(&parse->reader);
    }
    if (header == HEADER_PAD)
        return true;
    index |= header & 7U;
    uint64_t payload = read_payload(&parse->reader, header);
    if ((header & ~7) == HEADER_ADDRESS)
        return take_address(parse, index, payload);
    if ((header & ~7) == HEADER_COUNTER) {
        if (index == TOTAL_LATENCY)
            record->latency = (uint16_t)payload;
        return true;
    }
    if (is_extended)
        return false;
    if ((header & 0xcf) == HEADER_EVENTS) {
        record->events = payload;
        return see_once(parse, HAS_EVENTS);
    }
    if ((header & ~3) == HEADER_OPERATION) {
        record->class = header & 3;
        record->subclass = (uint8_t)payload;
        if (!parse->left_after_operation)
            parse->left_after_operation = parse->reader.left;
        return see_once(parse, HAS_OPERATION) && record->class <= SPE_BRANCH;
    }
    if ((header & 0xcf) == HEADER_SOURCE)
        record->source = (uint32_t)payload;
    else if ((header & ~3) == HEADER_CONTEXT)
        record->context = (int32_t)payload;
    else
        return false;
    return true;
}

static bool parse_record(struct parse *parse)
{
    struct reader *reader = &parse->reader;
    *parse->record = (struct spe_record){.source = -1, .context = -1};
    for (size_t available = reader->left;
         reader->left && available - reader->left < LARGEST_RECORD;) {
        uint8_t header = read_u8(reader);
        if (header == HEADER_TIMESTAMP)
            parse->record->timestamp = read_u64(reader);
        if (header == HEADER_TIMESTAMP || header == HEADER_END)
            return !reader->failed && parse->seen == HAS_ALL;
        if (!take_packet(parse, header))
            break;
    }
    return false;
}

/* Whether a timestamp or an end packet, and then only padding, may come before this. */
static bool follows_record(struct span trace, size_t position)
{
    for (;; position--) {
        if (position > sizeof(uint64_t) &&
            trace.data[position - sizeof(uint64_t) - 1] == HEADER_TIMESTAMP)
            return true;
        if (!position || trace.data[position - 1] != HEADER_PAD)
            return position && trace.data[position - 1] == HEADER_END;
    }
}

/*
 * Nothing marks the start of a record, but cores begin with the PC. A byte of an address can look
 * like that header, and would then borrow the rest of the damaged record, unless that lacks its
 * operation by then.
 */
static size_t next_sound_record(struct span trace, size_t position, size_t past_operation)
{
    for (struct spe_record unused; position < trace.size; position++)
        if (trace.data[position] == HEADER_ADDRESS + PC &&
            (position >= past_operation || follows_record(trace, position)) &&
            parse_record(&(struct parse){reader_at(trace, position, false), &unused}))
            break;
    return position;
}

enum spe_result spe_next_record(struct span trace, size_t *position, struct spe_record *record)
{
    while (*position < trace.size && trace.data[*position] == HEADER_PAD)
        ++*position;
    if (*position >= trace.size)
        return SPE_END;
    struct parse parse = {reader_at(trace, *position, false), record};
    if (parse_record(&parse)) {
        *position = trace.size - parse.reader.left;
        return SPE_RECORD;
    }
    *position = next_sound_record(trace, *position + 1, trace.size - parse.left_after_operation);
    return SPE_DAMAGE;
}
