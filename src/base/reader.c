#include "base/reader.h"

static uint64_t read_leb128(struct reader *reader, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = read_u8(reader);
        if (shift < 64) {
            value |= (uint64_t)(byte & 0x7f) << shift;
            shift += 7;
        }
    } while (byte & 0x80);
    if (is_signed && shift < 64 && (byte & 0x40))
        value |= UINT64_MAX << shift;
    return value;
}

uint64_t read_uleb128(struct reader *reader)
{
    return read_leb128(reader, false);
}

int64_t read_sleb128(struct reader *reader)
{
    return (int64_t)read_leb128(reader, true);
}

const char *read_string(struct reader *reader)
{
    const uint8_t *end = reader->left ? memchr(reader->next, 0, reader->left) : NULL;
    if (!end) {
        reader_fail(reader);
        return "";
    }
    return (const char *)read_span(reader, (size_t)(end - reader->next) + 1).data;
}

struct span read_padded_text(struct reader *reader, uint64_t size)
{
    struct span text = read_span(reader, size);
    if (text.size)
        text.size = strnlen((const char *)text.data, text.size);
    return text;
}
