/* The bodies of samples and side-band records. */
#include "writer/writer.h"

enum { PROT_READ_EXECUTE = 5, FLAG_PRIVATE = 2 };

static void put_task(struct fields *body, int32_t pid, int32_t tid)
{
    put_u32(body, (uint32_t)pid);
    put_u32(body, (uint32_t)tid);
}

static void put_if(struct fields *body, uint64_t selected, uint64_t value)
{
    if (selected)
        put_u64(body, value);
}

static void put_counters(struct fields *body, uint64_t format, struct writer_origin origin,
                         const struct writer_sample *sample)
{
    bool group = format & WRITER_READ_GROUP;
    uint64_t first = sample->counter_count ? sample->counters[0] : 0;
    put_u64(body, group ? sample->counter_count : first);
    put_if(body, format & WRITER_READ_ENABLED, origin.time);
    put_if(body, format & WRITER_READ_RUNNING, origin.time);
    for (size_t i = 0; i < (group ? sample->counter_count : 1); i++) {
        if (group)
            put_u64(body, sample->counters[i]);
        put_if(body, format & WRITER_READ_ID, writer_event_id(origin.event + i));
        put_if(body, format & WRITER_READ_LOST, 0);
    }
}

static uint64_t branch_flags(uint64_t flags, bool big_endian)
{
    /* Four flags, cycles, type, speculation, new type, privilege, and the rest. */
    static const uint8_t widths[] = {1, 1, 1, 1, 16, 4, 2, 4, 3, 1, 30};
    uint64_t word = 0;
    for (unsigned i = 0, position = 0; i < COUNT_OF(widths); position += widths[i++])
        word |= bit_field(big_endian, flags >> position, position, widths[i]);
    return word;
}

static void put_branches(struct fields *body, uint64_t type, const struct writer_sample *sample)
{
    put_u64(body, sample->branch_count);
    put_if(body, type & WRITER_BRANCH_HW_INDEX, sample->branch_register - 1);
    for (size_t i = 0; i < sample->branch_count; i++) {
        put_u64(body, sample->branches[i].from);
        put_u64(body, sample->branches[i].to);
        put_u64(body, branch_flags(sample->branches[i].flags, body->big_endian));
    }
    for (size_t i = 0; i < sample->branch_count; i++)
        put_if(body, type & WRITER_BRANCH_COUNTERS, i);
}

static void put_registers(struct fields *body, uint64_t mask,
                          const struct writer_registers *registers)
{
    put_u64(body, registers->abi);
    for (unsigned i = 0; registers->abi && i < 64; i++)
        put_if(body, mask >> i & 1, registers->values[i]);
}

static void put_stack(struct fields *body, size_t size, struct span stack)
{
    size = stack.size ? (MAX(size, stack.size) + 7) / 8 * 8 : 0;
    put_u64(body, size);
    put_span(body, stack);
    put_zeros(body, size - stack.size);
    put_if(body, size, stack.size);
}

/* Bytes after their length, which counts the padding that aligns what follows. */
static void put_counted(struct fields *body, struct span bytes, unsigned width)
{
    size_t padding = -(width + bytes.size) % 8;
    put_number(body, bytes.size + padding, width);
    put_span(body, bytes);
    put_zeros(body, padding);
}

static void put_sample_head(struct fields *body, uint64_t type, struct writer_origin origin,
                            const struct writer_sample *sample)
{
    uint64_t id = origin.no_id ? 0 : writer_event_id(origin.event);
    put_if(body, type & SAMPLE_IDENTIFIER, id);
    put_if(body, type & SAMPLE_IP, sample->ip);
    if (type & SAMPLE_TID)
        put_task(body, origin.pid, origin.tid);
    put_if(body, type & SAMPLE_TIME, origin.time);
    put_if(body, type & SAMPLE_ADDR, sample->addr);
    put_if(body, type & SAMPLE_ID, id);
    put_if(body, type & SAMPLE_STREAM_ID, id);
    if (type & SAMPLE_CPU) {
        put_u32(body, origin.cpu);
        put_u32(body, 0);
    }
    put_if(body, type & SAMPLE_PERIOD, sample->period);
}

void writer_sample(struct writer *writer, struct writer_origin origin,
                   const struct writer_sample *sample)
{
    const struct writer_event *event = writer_event_at(writer, origin.event);
    uint64_t type = event->sample_type;
    AUTO_FIELDS struct fields body = writer_fields(writer);
    put_sample_head(&body, type, origin, sample);
    if (type & SAMPLE_READ)
        put_counters(&body, event->read_format, origin, sample);
    if (type & SAMPLE_CALLCHAIN) {
        put_u64(&body, sample->chain_length);
        for (size_t i = 0; i < sample->chain_length; i++)
            put_u64(&body, sample->chain[i]);
    }
    if (type & SAMPLE_RAW)
        put_counted(&body, sample->raw, 4);
    if (type & SAMPLE_BRANCH_STACK)
        put_branches(&body, event->branch_sample_type, sample);
    if (type & SAMPLE_REGS_USER)
        put_registers(&body, event->user_register_mask, &sample->user_registers);
    if (type & SAMPLE_STACK_USER)
        put_stack(&body, event->user_stack_size, sample->stack);
    put_if(&body, type & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT), sample->weight);
    put_if(&body, type & SAMPLE_DATA_SRC, sample->data_source);
    put_if(&body, type & SAMPLE_TRANSACTION, sample->transaction);
    if (type & SAMPLE_REGS_INTR)
        put_registers(&body, event->interrupt_register_mask, &sample->interrupt_registers);
    put_if(&body, type & SAMPLE_PHYS_ADDR, sample->physical_address);
    put_if(&body, type & SAMPLE_CGROUP, sample->cgroup);
    put_if(&body, type & SAMPLE_DATA_PAGE_SIZE, sample->data_page_size);
    put_if(&body, type & SAMPLE_CODE_PAGE_SIZE, sample->code_page_size);
    if (type & SAMPLE_AUX)
        put_counted(&body, sample->aux, 8);
    writer_record(writer, origin, RECORD_SAMPLE, fields_span(&body));
}

static void put_file_identity(struct fields *body, const struct writer_mmap *mmap)
{
    if (mmap->build_id.size) {
        put_u8(body, mmap->build_id.size);
        put_zeros(body, 3);
        put_bytes(body, mmap->build_id.bytes, mmap->build_id.size);
        put_zeros(body, BUILD_ID_LIMIT - mmap->build_id.size);
        return;
    }
    put_u32(body, mmap->major);
    put_u32(body, mmap->minor);
    put_u64(body, mmap->inode);
    put_u64(body, mmap->generation);
}

void writer_mmap(struct writer *writer, struct writer_origin origin, const struct writer_mmap *mmap)
{
    AUTO_FIELDS struct fields body = writer_fields(writer);
    put_task(&body, origin.pid, origin.tid);
    put_u64(&body, mmap->start);
    put_u64(&body, mmap->length);
    put_u64(&body, mmap->offset);
    if (!mmap->old) {
        put_file_identity(&body, mmap);
        put_u32(&body, mmap->prot ? mmap->prot : PROT_READ_EXECUTE);
        put_u32(&body, mmap->flags ? mmap->flags : FLAG_PRIVATE);
        if (mmap->build_id.size)
            origin.misc |= MISC_MMAP_BUILD_ID;
    }
    put_name(&body, mmap->path);
    writer_record(writer, origin, mmap->old ? RECORD_MMAP : RECORD_MMAP2, fields_span(&body));
}

void writer_comm(struct writer *writer, struct writer_origin origin, const char *name)
{
    AUTO_FIELDS struct fields body = writer_fields(writer);
    put_task(&body, origin.pid, origin.tid);
    put_name(&body, name);
    writer_record(writer, origin, RECORD_COMM, fields_span(&body));
}

void writer_task(struct writer *writer, struct writer_origin origin, uint32_t type,
                 int32_t parent_pid, int32_t parent_tid)
{
    AUTO_FIELDS struct fields body = writer_fields(writer);
    put_task(&body, origin.pid, parent_pid);
    put_task(&body, origin.tid, parent_tid);
    put_u64(&body, origin.time);
    writer_record(writer, origin, type, fields_span(&body));
}

void writer_ksymbol(struct writer *writer, struct writer_origin origin, uint64_t start,
                    uint32_t length, uint16_t type, bool unregister, const char *name)
{
    AUTO_FIELDS struct fields body = writer_fields(writer);
    put_u64(&body, start);
    put_u32(&body, length);
    put_u16(&body, type);
    put_u16(&body, unregister);
    put_name(&body, name);
    writer_record(writer, origin, RECORD_KSYMBOL, fields_span(&body));
}

void writer_text_poke(struct writer *writer, struct writer_origin origin, uint64_t address,
                      struct span old_bytes, struct span new_bytes)
{
    AUTO_FIELDS struct fields body = writer_fields(writer);
    put_u64(&body, address);
    put_u16(&body, old_bytes.size);
    put_u16(&body, new_bytes.size);
    put_span(&body, old_bytes);
    put_span(&body, new_bytes);
    writer_record(writer, origin, RECORD_TEXT_POKE, fields_span(&body));
}

void writer_switch(struct writer *writer, struct writer_origin origin, int32_t other_pid,
                   int32_t other_tid)
{
    AUTO_FIELDS struct fields body = writer_fields(writer);
    if (other_pid != -1)
        put_task(&body, other_pid, other_tid);
    writer_record(writer, origin, other_pid == -1 ? RECORD_SWITCH : RECORD_SWITCH_CPU_WIDE,
                  fields_span(&body));
}

void writer_lost(struct writer *writer, struct writer_origin origin, uint64_t count)
{
    AUTO_FIELDS struct fields body = writer_fields(writer);
    put_u64(&body, writer_event_id(origin.event));
    put_u64(&body, count);
    writer_record(writer, origin, RECORD_LOST, fields_span(&body));
}

void writer_round(struct writer *writer)
{
    writer_record(writer, (struct writer_origin){0}, RECORD_FINISHED_ROUND, (struct span){0});
}
