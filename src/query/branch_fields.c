#include "query/branch_fields.h"

#include "query/memory_fields.h"

#define EXTRACT(name) \
    static union value name(__attribute__((unused)) const struct field *field, \
                            struct field_subject *subject)

const struct site *branch_source(struct field_subject *subject)
{
    uint64_t from = subject->branch->from;
    return site_of(subject->finder,
                   lookup_frame(subject->lookup, &subject->sample->view, MODE_UNKNOWN, from, false),
                   from);
}

/* What another field would be at the branch's source. */
static union value at_source(struct field_subject *subject,
                             union value (*extract)(const struct field *, struct field_subject *))
{
    const struct site *own = subject->site;
    subject->site = branch_source(subject);
    union value value = extract(NULL, subject);
    subject->site = own;
    return value;
}

EXTRACT(line_of_source)
{
    return at_source(subject, source_line_or_offset);
}

EXTRACT(offset_of_source)
{
    return at_source(subject, symbol_and_offset);
}

EXTRACT(function_ipc)
{
    const char *text = table_get(&subject->options->ipc_texts, (uintptr_t)subject->site->symbol);
    return text_value(text ? text : "-");
}

EXTRACT(aborted)
{
    return text_value(subject->branch->aborted ? "A" : ".");
}

EXTRACT(in_transaction)
{
    return text_value(subject->branch->in_transaction ? "T" : ".");
}

static const struct field fields[] = {
    {NULL, "addr_from", "Source Address", VALUE_TEXT, OF_SAMPLE, offset_of_source,
     .detail = BY_ADDRESS, .needs = NEEDS_BRANCH},
    {NULL, "addr_to", "Target Address", VALUE_TEXT, OF_SITE, symbol_and_offset,
     .detail = BY_ADDRESS, .needs = NEEDS_BRANCH},
    {NULL, "srcline_from", "From Source:Line", VALUE_TEXT, OF_SAMPLE, line_of_source,
     .detail = BY_LINE, .needs = NEEDS_BRANCH},
    {NULL, "srcline_to", "To Source:Line", VALUE_TEXT, OF_SITE, source_line_or_offset,
     .detail = BY_LINE, .needs = NEEDS_BRANCH},
    {NULL, "ipc_lbr", "IPC   [IPC Coverage]", VALUE_TEXT, OF_SITE, function_ipc},
    {"abort", "abort", "Transaction abort", VALUE_TEXT, OF_SAMPLE, aborted, .needs = NEEDS_BRANCH},
    {"in_tx", "in_tx", "Branch in transaction", VALUE_TEXT, OF_SAMPLE, in_transaction,
     .needs = NEEDS_BRANCH},
};

const struct field *branch_field_at(size_t index)
{
    return index < COUNT_OF(fields) ? &fields[index] : memory_field_at(index - COUNT_OF(fields));
}
