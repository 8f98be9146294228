#include "perfdata/topology.h"

#include "base/lines.h"
#include "base/text.h"

enum { SMALLEST_LINE = 16, LARGEST_LINE = 1024 };

static struct reader feature_reader(const struct recording *recording, enum feature feature)
{
    return reader_of(recording_feature(recording, feature), recording_info(recording)->big_endian);
}

static bool is_line_size(uint32_t size)
{
    return size >= SMALLEST_LINE && size <= LARGEST_LINE && !(size & (size - 1));
}

uint32_t recording_cache_line_size(const struct recording *recording)
{
    struct reader reader = feature_reader(recording, FEATURE_CLN_SIZE);
    uint32_t size = read_u32(&reader);
    if (is_line_size(size))
        return size;
    /* After a version, the number of caches, and the level of the first. */
    reader = feature_reader(recording, FEATURE_CACHE);
    read_skip(&reader, 3 * sizeof(uint32_t));
    size = read_u32(&reader);
    if (is_line_size(size))
        return size;
    const char *arch = recording_info(recording)->arch;
    if (arch && starts_with(arch, "s390"))
        return 256;
    return arch && starts_with(arch, "ppc64") ? 128 : 64;
}

/* Of a list such as "0-3,8". */
static bool list_holds(struct span list, uint64_t cpu)
{
    AUTO_FREE char *copy =
        memory_format("%.*s", (int)list.size, list.size ? (const char *)list.data : "");
    for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
        uint64_t first, last;
        const char *start = strsep(&item, "-");
        if (parse_decimal(span_of_string(start), &first) &&
            parse_decimal(span_of_string(item ? item : start), &last) && first <= cpu &&
            cpu <= last)
            return true;
    }
    return false;
}

int32_t recording_node_of_cpu(const struct recording *recording, int32_t cpu)
{
    struct reader reader = feature_reader(recording, FEATURE_NUMA_TOPOLOGY);
    for (uint32_t count = read_u32(&reader); cpu >= 0 && count && reader.left; count--) {
        int32_t node = (int32_t)read_u32(&reader);
        read_skip(&reader, 2 * sizeof(uint64_t)); /* its memory, and how much was free */
        if (list_holds(read_feature_string(&reader), (uint64_t)cpu))
            return node;
    }
    return -1;
}

int32_t recording_node_of_memory(const struct recording *recording, uint64_t physical_address)
{
    struct reader reader = feature_reader(recording, FEATURE_MEM_TOPOLOGY);
    uint64_t version = read_u64(&reader), block_size = read_u64(&reader);
    if (version != 1 || !block_size)
        return -1;
    uint64_t block = physical_address / block_size;
    for (uint64_t count = read_u64(&reader); count && reader.left; count--) {
        int32_t node = (int32_t)read_u64(&reader);
        read_skip(&reader, sizeof(uint64_t));
        uint64_t bits = read_u64(&reader);
        struct words blocks = read_words(&reader, bits / 64 + (bits % 64 > 0));
        if (block < bits && word_at(blocks, (size_t)(block / 64)) >> block % 64 & 1)
            return node;
    }
    return -1;
}
