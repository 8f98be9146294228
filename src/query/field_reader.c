#include "query/field_reader.h"

#include "query/tracepoint_field.h"

#include <strings.h>

static const struct register_set {
    const char *prefix;
    uint16_t offset; /* in a sample */
    uint64_t sample_type;
    const char *record_flag;
} register_sets[] = {
    {"ureg.", offsetof(struct sample, user_registers), SAMPLE_REGS_USER, "--user-regs"},
    {"ireg.", offsetof(struct sample, interrupt_registers), SAMPLE_REGS_INTR, "-I"},
};

static const struct sample_registers *registers_of(const struct field *field,
                                                   const struct sample *sample)
{
    return (const void *)((const char *)sample + field->cpu_register.set_offset);
}

static union value read_register(const struct field *field, struct field_subject *subject)
{
    uint64_t value = 0;
    sample_register(registers_of(field, &subject->sample->fields), field->cpu_register.index,
                    &value);
    return number_value(value);
}

static uint64_t sampled_registers(const struct recording *recording, const struct register_set *set)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < recording_event_count(recording); i++) {
        const struct event_attr *attr = &recording_event(recording, i)->attr;
        if (attr->sample_type & set->sample_type)
            mask |= set->sample_type == SAMPLE_REGS_USER ? attr->user_register_mask
                                                         : attr->interrupt_register_mask;
    }
    return mask;
}

/* All if `wanted` is NULL. */
static void add_registers(field_list *fields, struct arena *arena,
                          const struct resolver_context *context, const char *wanted)
{
    const struct arch *arch = context->arch;
    for (const struct register_set *set = register_sets;
         set < register_sets + COUNT_OF(register_sets); set++) {
        uint64_t mask = sampled_registers(context->recording, set);
        for (uint16_t index = 0; arch && index < arch->register_count; index++) {
            const char *own = mask >> index & 1 ? arch->registers[index].name : NULL;
            const char *name = own ? arena_format(arena, "%s%s", set->prefix, own) : NULL;
            if (!name || (wanted && strcasecmp(name, wanted) != 0))
                continue;
            struct field field = {name,
                                  NULL,
                                  NULL,
                                  VALUE_UNSIGNED,
                                  OF_SAMPLE,
                                  read_register,
                                  .sample_type = set->sample_type,
                                  .record_flag = set->record_flag,
                                  .cpu_register = {set->offset, index}};
            array_push(fields, ARENA_CLONE(arena, &field));
        }
    }
}

bool data_fields_add(field_list *fields, struct arena *arena,
                     const struct resolver_context *recording, const char *name)
{
    size_t count = fields->count;
    if (field_gives_way(field_named(name), recording->recording) &&
        tracepoint_fields_add(fields, arena, recording->recording, name, AS_RECORDED))
        return true;
    if (field_named(name))
        array_push(fields, field_named(name));
    else
        add_registers(fields, arena, recording, name);
    return fields->count > count ||
           tracepoint_fields_add(fields, arena, recording->recording, name, AS_RECORDED);
}

void data_fields_add_all(field_list *fields, struct arena *arena,
                         const struct resolver_context *recording)
{
    const struct field *field;
    for (size_t i = 0; (field = field_at_index(i)); i++)
        if (field->name && !(field->needs & NEEDS_BRANCH) &&
            field_check(field, recording->recording, "", NULL))
            array_push(fields, field);
    add_registers(fields, arena, recording, NULL);
    tracepoint_fields_add(fields, arena, recording->recording, "*", AS_RECORDED);
}

struct field_reader {
    struct field_subject subject;
    struct site_finder by_function;
    struct site_finder by_line;
};

struct field_reader *field_reader_create(struct site_table *sites, struct lookup *lookup,
                                         struct unwind_tables *unwind_tables)
{
    static const struct field_options exact = {.full_source_path = true};
    struct field_reader *reader = NEW_APART(struct field_reader);
    reader->by_function = (struct site_finder){sites, lookup->resolver, unwind_tables};
    reader->by_line = (struct site_finder){sites, lookup->resolver, unwind_tables, BY_LINE};
    reader->subject = (struct field_subject){&exact, .lookup = lookup};
    return reader;
}

void field_reader_destroy(struct field_reader *reader)
{
    if (!reader)
        return;
    subject_free(&reader->subject);
    site_finder_free(&reader->by_function);
    site_finder_free(&reader->by_line);
    free(reader);
}

bool field_read(struct field_reader *reader, const struct field *field,
                const struct named_sample *sample, const struct branch *branch, union value *value)
{
    uint64_t unused;
    if (!event_has_field(sample->fields.event, field) || (field->needs & NEEDS_BRANCH && !branch) ||
        (field->extract == read_register && !sample_register(registers_of(field, &sample->fields),
                                                             field->cpu_register.index, &unused)))
        return false;
    struct field_subject *subject = &reader->subject;
    subject->sample = sample;
    subject->branch = branch;
    subject->task = sample->view.task;
    subject->finder = field->detail ? &reader->by_line : &reader->by_function;
    if (field->scope == OF_SITE) {
        const struct frame *frame =
            branch ? lookup_frame(subject->lookup, &sample->view, MODE_UNKNOWN, branch->to, false)
                   : sample->frame;
        subject->site = site_of(subject->finder, frame, 0);
    }
    *value = field->extract(field, subject);
    return field_is_number(field) || field_text(field, *value);
}

void field_add_plain(struct text *out, const struct field *field, union value value)
{
    if (field->type == VALUE_SIGNED)
        text_add_signed(out, (int64_t)value.number, 0);
    else if (field->type == VALUE_UNSIGNED)
        text_add_unsigned(out, value.number, 0);
    else
        text_add(out, field_text(field, value));
}
