#include "disasm/length.h"

#include "disasm/encoding.h"

#include <elf.h>

/*
 * What follows each x86 opcode, sixteen to a line:
 *   .  nothing          m  ModRM               x  it is no instruction
 *   b  a byte           B  ModRM and a byte    t  ModRM; and for TEST, a byte
 *   z  2 or 4 bytes     Z  ModRM and those     T  ModRM; and for TEST, 2 or 4 bytes
 *   w  2 bytes          e  3 bytes             v  2, 4 or 8 bytes
 *   a  an address       f  a far pointer       j  a branch's displacement
 *   r  a ModRM that names registers, whatever its mode
 */
static const char one_byte_map[] = "mmmmbz..mmmmbz.x"
                                   "mmmmbz..mmmmbz.."
                                   "mmmmbzx.mmmmbzx."
                                   "mmmmbzx.mmmmbzx."
                                   "................"
                                   "................"
                                   "..mmxxxxzZbB...."
                                   "bbbbbbbbbbbbbbbb"
                                   "BZBBmmmmmmmmmmmm"
                                   "..........f....."
                                   "aaaa....bz......"
                                   "bbbbbbbbvvvvvvvv"
                                   "BBw.mmBZe.w..b.."
                                   "mmmmbb..mmmmmmmm"
                                   "bbbbbbbbjjfb...."
                                   "x.xx..tT......mm";

static const char two_byte_map[] = "mmmmx.....x.xm.B"
                                   "mmmmmmmmmmmmmmmm"
                                   "rrrrxxxxmmmmmmmm"
                                   "......x.xxxxxxxx"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "BBBBmmm.mmmmmmmm"
                                   "jjjjjjjjjjjjjjjj"
                                   "mmmmmmmmmmmmmmmm"
                                   "...mBmmm...mBmmm"
                                   "mmmmmmmmmmBmmmmm"
                                   "mmBmBBBm........"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm";

enum { ESCAPE = 0x0f, EVEX = 0x62, XOP = 0x8f, VEX3 = 0xc4, VEX2 = 0xc5, REX2 = 0xd5 };
enum { X86_LENGTH_LIMIT = 15 };

struct x86_decoder {
    struct reader reader;
    bool is_64_bit;
    bool has_operand_prefix;
    bool has_address_prefix;
    bool is_wide; /* REX.W */
};

static uint8_t peek(const struct x86_decoder *decoder)
{
    struct reader copy = decoder->reader;
    return read_u8(&copy);
}

/* Returns the first byte that is no prefix. */
static uint8_t read_prefixes(struct x86_decoder *decoder)
{
    for (size_t count = 0; count < X86_LENGTH_LIMIT; count++) {
        uint8_t byte = read_u8(&decoder->reader);
        bool is_rex = decoder->is_64_bit && byte >> 4 == 4;
        if (!is_rex && (one_byte_map[byte] != 'x' || byte == ESCAPE ||
                        !x86_prefix_count((struct span){&byte, 1})))
            return byte;
        decoder->is_wide = is_rex && byte & 8;
        decoder->has_operand_prefix |= byte == 0x66;
        decoder->has_address_prefix |= byte == 0x67;
    }
    return 0;
}

static bool has_modrm(char operands)
{
    return operands == 'm' || operands == 'B' || operands == 'Z' || operands == 't' ||
           operands == 'T';
}

/* The opcode maps that VEX, EVEX and XOP select by number. */
static char operands_in_map(struct x86_decoder *decoder, unsigned map)
{
    uint8_t opcode = read_u8(&decoder->reader);
    switch (map) {
    case 1:
        return two_byte_map[opcode];
    case 3:
    case 8:
        return 'B';
    case 4: /* APX's forms of the integer instructions */
        if (opcode == 0x24 || opcode == 0x2c)
            return 'B';
        return has_modrm(one_byte_map[opcode]) ? one_byte_map[opcode] : (char)'m';
    case 7:
    case 10:
        return 'Z';
    default:
        return map && map < 10 ? 'm' : 'x';
    }
}

static char read_vector_opcode(struct x86_decoder *decoder, uint8_t prefix)
{
    uint8_t first = read_u8(&decoder->reader);
    if (prefix == VEX2)
        return operands_in_map(decoder, 1);
    uint8_t second = read_u8(&decoder->reader);
    if (prefix != EVEX)
        return operands_in_map(decoder, first & 31U);
    decoder->has_operand_prefix = (first & 7) == 4 && (second & 0x83) == 1;
    read_skip(&decoder->reader, 1);
    return operands_in_map(decoder, first & 7U);
}

static bool is_only_32_bit(uint8_t opcode)
{
    static const bool opcodes[256] = {
        [0x06] = 1, [0x07] = 1, [0x0e] = 1, [0x16] = 1, [0x17] = 1, [0x1e] = 1, [0x1f] = 1,
        [0x27] = 1, [0x2f] = 1, [0x37] = 1, [0x3f] = 1, [0x60] = 1, [0x61] = 1, [0x82] = 1,
        [0x9a] = 1, [0xce] = 1, [0xd4] = 1, [0xd6] = 1, [0xea] = 1};
    return opcodes[opcode];
}

/* Returns the letter of what follows the opcode. */
static char read_opcode(struct x86_decoder *decoder)
{
    uint8_t opcode = read_prefixes(decoder);
    uint8_t next = peek(decoder);
    /* In 32-bit code these are prefixes only where a memory operand would be invalid. */
    bool is_vector = (opcode == VEX2 || opcode == VEX3 || opcode == EVEX) &&
                     (decoder->is_64_bit || next >> 6 == 3);
    if (is_vector || (opcode == XOP && (next & 31) >= 8))
        return read_vector_opcode(decoder, opcode);
    if (opcode == REX2 && decoder->is_64_bit) {
        decoder->is_wide = read_u8(&decoder->reader) & 8;
        return (next & 0x80 ? two_byte_map : one_byte_map)[read_u8(&decoder->reader)];
    }
    if (opcode != ESCAPE)
        return decoder->is_64_bit && is_only_32_bit(opcode) ? (char)'x' : one_byte_map[opcode];
    read_skip(&decoder->reader, 1);
    if (next == 0x38 || next == 0x3a)
        return operands_in_map(decoder, next == 0x38 ? 2 : 3);
    return two_byte_map[next];
}

/* Passes the ModRM byte with its SIB byte and displacement, and returns its `reg` field. */
static unsigned read_modrm(struct x86_decoder *decoder)
{
    uint8_t modrm = read_u8(&decoder->reader);
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7U;
    bool is_16_bit = decoder->has_address_prefix && !decoder->is_64_bit;
    if (mode != 3 && base == 4 && !is_16_bit)
        base = read_u8(&decoder->reader) & 7U;
    if (mode == 1)
        read_skip(&decoder->reader, 1);
    else if (mode == 2 || (mode == 0 && base == (is_16_bit ? 6 : 5)))
        read_skip(&decoder->reader, is_16_bit ? 2 : 4);
    return bits(modrm, 5, 3);
}

static size_t immediate_size(const struct x86_decoder *decoder, char operands)
{
    size_t word = decoder->has_operand_prefix && !decoder->is_wide ? 2 : 4;
    switch (operands) {
    case 'b':
    case 'B':
    case 't':
    case 'r':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'z':
    case 'Z':
    case 'T':
        return word;
    case 'v':
        return decoder->is_wide ? 8 : word;
    case 'j':
        return decoder->is_64_bit ? 4 : word;
    case 'f':
        return word + 2;
    case 'a':
        return (decoder->is_64_bit ? 8U : 4U) >> decoder->has_address_prefix;
    default:
        return 0;
    }
}

static size_t x86_length(const struct code *code)
{
    struct x86_decoder decoder = {reader_of(code->bytes, false), code->arch->word_size == 8};
    char operands = read_opcode(&decoder);
    unsigned operation = has_modrm(operands) ? read_modrm(&decoder) : 0;
    if (operation < 2 || (operands != 't' && operands != 'T'))
        read_skip(&decoder.reader, immediate_size(&decoder, operands));
    size_t length = code->bytes.size - decoder.reader.left;
    return operands == 'x' || decoder.reader.failed || length > X86_LENGTH_LIMIT ? 0 : length;
}

size_t instruction_length(const struct code *code)
{
    if (arch_is_x86(code->arch))
        return x86_length(code);
    size_t length = announced_length(code);
    return length <= code->bytes.size ? length : 0;
}
