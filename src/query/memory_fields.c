#include "query/memory_fields.h"

#include "perfdata/data_source.h"
#include "perfdata/topology.h"

#include <inttypes.h>

#define EXTRACT(name) \
    static union value name(__attribute__((unused)) const struct field *field, \
                            struct field_subject *subject)

#define IN_WORDS(name, add) \
    EXTRACT(name) \
    { \
        add(subject_scratch(subject), subject->sample->fields.data_source); \
        const char *words = text_string(&subject->scratch); \
        return text_value(words + (*words == ' ')); \
    }

IN_WORDS(operation, source_add_operation)
IN_WORDS(level, source_add_level)
IN_WORDS(snoop, source_add_snoop)
IN_WORDS(tlb, source_add_tlb)
IN_WORDS(locked, source_add_locked)
IN_WORDS(blocked, source_add_blocked)

#define NUMBER(name) \
    EXTRACT(name) \
    { \
        return number_value(subject->sample->fields.name); \
    }

NUMBER(weight)
NUMBER(instruction_latency)
NUMBER(retire_latency)
NUMBER(physical_address)
NUMBER(data_page_size)
NUMBER(code_page_size)

EXTRACT(cost)
{
    return number_value(MAX(subject->sample->fields.weight, 1));
}

const struct data_name *subject_data_name(struct field_subject *subject, uint64_t address,
                                          bool members)
{
    if (!subject->data_namer)
        subject->data_namer = data_namer_create(subject->finder->resolver);
    return data_name_of(subject->data_namer, &subject->sample->view, subject->sample->fields.mode,
                        address, members);
}

static const struct data_name *accessed(struct field_subject *subject, bool members)
{
    return subject_data_name(subject, subject->sample->fields.addr, members);
}

static void add_hex(struct text *out, const char *prefix, uint64_t number, size_t digits)
{
    text_add(out, prefix);
    size_t start = out->size;
    text_add_hex(out, number, (int)digits);
    for (; out->data[start] == ' '; start++)
        out->data[start] = '0';
}

static void add_path(struct text *out, const struct data_name *name)
{
    text_add(out, name->path);
    if (name->member.offset || !name->member.is_scalar)
        add_hex(out, "+0x", name->member.offset, 0);
}

static union value data_symbol_at(struct field_subject *subject, uint64_t address)
{
    const struct data_name *name = subject_data_name(subject, address, true);
    struct text *out = subject_scratch(subject);
    text_add(out, name->in_kernel ? "[k] " : "[.] ");
    if (name->variable)
        add_path(out, name);
    else
        add_hex(out, "0x", address, 16);
    return text_value(text_string(out));
}

EXTRACT(data_symbol)
{
    return data_symbol_at(subject, subject->sample->fields.addr);
}

EXTRACT(cache_line)
{
    const struct recording *recording = resolver_context(subject->finder->resolver)->recording;
    uint64_t size = recording_cache_line_size(recording);
    return data_symbol_at(subject, subject->sample->fields.addr & -size);
}

EXTRACT(data_name)
{
    const struct data_name *name = accessed(subject, true);
    if (!name->variable)
        return text_value(NULL);
    add_path(subject_scratch(subject), name);
    return text_value(text_string(&subject->scratch));
}

EXTRACT(data_region)
{
    return text_value(accessed(subject, false)->region);
}

EXTRACT(variable_or_region)
{
    const struct data_name *name = accessed(subject, false);
    return text_value(name->variable ? name->variable : name->region);
}

/* All elements of an array are one. */
EXTRACT(member_or_region)
{
    const struct data_name *name = accessed(subject, true);
    if (!name->variable)
        return text_value(name->region);
    struct text *out = subject_scratch(subject);
    text_add(out, name->variable);
    for (const char *next = name->path + out->size; *next;) {
        text_add_char(out, *next);
        next += 1 + (*next == '[' ? strspn(next + 1, "0123456789") : 0);
    }
    return text_value(text_string(out));
}

EXTRACT(data_problem)
{
    return number_value(accessed(subject, false)->problem);
}

#define FORMAT(name) \
    static void name(struct text *out, union value value, \
                     __attribute__((unused)) const struct field_options *options)

FORMAT(or_unknown)
{
    text_add(out, value.text ? value.text : "[unknown]");
}

FORMAT(as_address)
{
    add_hex(out, "[.] 0x", value.number, 16);
}

FORMAT(as_page_size)
{
    const char *unit = " KMG";
    uint64_t size = value.number;
    for (; size >= 1024 && unit[1]; unit++)
        size /= 1024;
    if (size)
        text_format(out, "%" PRIu64 "%c", size, *unit);
    else
        text_add(out, "N/A");
}

#define RECORDED(bits, flag) .sample_type = (bits), .record_flag = (flag)
#define SOURCE(extract) VALUE_TEXT, OF_SAMPLE, extract, RECORDED(SAMPLE_DATA_SRC, "-d")
#define ADDRESS(...) VALUE_TEXT, OF_SAMPLE, __VA_ARGS__, RECORDED(SAMPLE_ADDR, "-d")
#define LATENCY(extract) \
    VALUE_UNSIGNED, OF_SAMPLE, extract, RECORDED(SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT, "-W")

static const struct field fields[] = {
    {"mem", "mem", "Memory access", SOURCE(level)},
    {"mem_op", "mem_op", "Mem Op", SOURCE(operation)},
    {"snoop", "snoop", "Snoop", SOURCE(snoop)},
    {"tlb", "tlb", "TLB access", SOURCE(tlb)},
    {"locked", "locked", "Locked", SOURCE(locked)},
    {"blocked", "blocked", "Blocked", SOURCE(blocked)},

    {NULL, "local_weight", "Local Weight", LATENCY(weight)},
    {NULL, "weight", "Weight", LATENCY(weight), .is_summed = true},
    {NULL, "local_ins_lat", "Local INSTR Latency", LATENCY(instruction_latency)},
    {NULL, "ins_lat", "INSTR Latency", LATENCY(instruction_latency), .is_summed = true},
    {NULL, "local_p_stage_cyc local_retire_lat", "Local Retire Latency", LATENCY(retire_latency)},
    {NULL, "retire_lat p_stage_cyc", "Retire Latency", LATENCY(retire_latency), .is_summed = true},

    {NULL, "symbol_daddr", "Data Symbol", ADDRESS(data_symbol)},
    {"symbol_daddr", NULL, NULL, ADDRESS(data_name)},
    {"dso_daddr", "dso_daddr", "Data Object", ADDRESS(data_region, or_unknown)},
    {"var_daddr", "var_daddr", "Data Variable", ADDRESS(variable_or_region, or_unknown)},
    {"member_daddr", "member_daddr", "Data Member", ADDRESS(member_or_region, or_unknown)},
    {"reason_daddr", "reason_daddr", "Data Reason", VALUE_REASON, OF_SAMPLE, data_problem,
     RECORDED(SAMPLE_ADDR, "-d")},
    {NULL, "dcacheline", "Data Cacheline", ADDRESS(cache_line)},
    {NULL, "phys_daddr", "Data Physical Address", VALUE_UNSIGNED, OF_SAMPLE, physical_address,
     as_address, RECORDED(SAMPLE_PHYS_ADDR, "--phys-data")},
    {NULL, "data_page_size", "Data Page Size", VALUE_UNSIGNED, OF_SAMPLE, data_page_size,
     as_page_size, RECORDED(SAMPLE_DATA_PAGE_SIZE, "--data-page-size")},
    {NULL, "code_page_size", "Code Page Size", VALUE_UNSIGNED, OF_SAMPLE, code_page_size,
     as_page_size, RECORDED(SAMPLE_CODE_PAGE_SIZE, "--code-page-size")},
};

const struct field memory_cost_field = {NULL, NULL, NULL, VALUE_UNSIGNED, OF_SAMPLE, cost};

const struct field *memory_field_at(size_t index)
{
    return index < COUNT_OF(fields) ? &fields[index] : NULL;
}
