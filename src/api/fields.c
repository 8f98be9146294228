/* The fields of the sample or the record that is being visited. */
#include "api/handle.h"
#include "base/lines.h"
#include "perfdata/side_band.h"

static const struct pfa_value *keep(struct pfa_recording *recording, struct pfa_value value)
{
    if (value.text)
        value.text = arena_string(&recording->visit.values, value.text);
    return ARENA_CLONE(&recording->visit.values, &value);
}

static bool is_called(const void *field, const void *name)
{
    return same_string(((const struct named_field *)field)->name, name);
}

/* NULL if there is none; that too is remembered. */
static const struct field *find_field(struct pfa_recording *recording, const char *name)
{
    struct named_field *known = table_find(&recording->fields, hash_string(name), is_called, name);
    if (known)
        return known->field;
    AUTO_ARRAY field_list found = {0};
    data_fields_add(&found, &recording->arena, resolver_context(recording->session->resolver),
                    name);
    struct named_field named = {arena_string(&recording->arena, name),
                                found.count ? found.items[0] : NULL};
    table_add(&recording->fields, hash_string(name), ARENA_CLONE(&recording->arena, &named));
    return named.field;
}

struct question {
    struct pfa_recording *recording;
    const char *name;
    const size_t *branch;
    const struct pfa_value *answer;
};

static void ask_sample(struct question *question)
{
    struct pfa_recording *recording = question->recording;
    const struct named_sample *sample = recording->visit.sample;
    const struct field *field = find_field(recording, question->name);
    if (!field || (question->branch && *question->branch >= sample_branch_count(&sample->fields)))
        return;
    struct branch branch = {0};
    if (question->branch)
        branch = sample_branch(&sample->fields, *question->branch);
    union value value;
    if (!field_read(recording->visit.reader, field, sample, question->branch ? &branch : NULL,
                    &value))
        return;
    struct pfa_value answer = {field->type == VALUE_SIGNED ? PFA_SIGNED : PFA_UNSIGNED,
                               value.number};
    if (!field_is_number(field))
        answer = (struct pfa_value){PFA_TEXT, .text = field_text(field, value)};
    question->answer = keep(recording, answer);
}

static void offer_number(struct question *question, const char *name, uint32_t type,
                         uint64_t number)
{
    if (same_string(question->name, name))
        question->answer = keep(question->recording, (struct pfa_value){type, number});
}

#define OFFER(name, number) offer_number(question, name, PFA_UNSIGNED, number)
#define OFFER_ID(name, id) offer_number(question, name, PFA_SIGNED, (uint64_t)(int64_t)(id))

static void offer_text(struct question *question, const char *name, struct span raw)
{
    if (!same_string(question->name, name) || !raw.size)
        return;
    AUTO_TEXT struct text text = {0};
    text_add_printable(&text, raw.data, raw.size);
    question->answer =
        keep(question->recording, (struct pfa_value){PFA_TEXT, 0, text_string(&text)});
}

static void ask_mapping(struct question *question, const struct record *record)
{
    struct mmap_record mmap;
    if (!mmap_parse(record, &mmap))
        return;
    OFFER("start", mmap.start);
    OFFER("length", mmap.length);
    OFFER("offset", mmap.offset);
    OFFER("prot", mmap.prot);
    offer_text(question, "path", mmap.path);
    offer_text(question, "build_id", span_of_string(build_id_format(&mmap.build_id).hex));
}

static void ask_record(struct question *question, const struct record *record)
{
    uint32_t type = record->type;
    struct comm_record comm;
    struct task_record task;
    struct switch_record change;
    struct ksymbol_record symbol;
    struct cgroup_record cgroup;
    uint64_t lost;
    if (type == RECORD_MMAP || type == RECORD_MMAP2) {
        ask_mapping(question, record);
    } else if (type == RECORD_COMM && comm_parse(record, &comm)) {
        offer_text(question, "comm", comm.name);
        OFFER("exec", (record->misc & MISC_COMM_EXEC) != 0);
    } else if ((type == RECORD_FORK || type == RECORD_EXIT) && task_parse(record, &task)) {
        OFFER_ID("pid", task.pid);
        OFFER_ID("tid", task.tid);
        OFFER_ID("parent_pid", task.parent_pid);
        OFFER_ID("parent_tid", task.parent_tid);
    } else if ((type == RECORD_SWITCH || type == RECORD_SWITCH_CPU_WIDE) &&
               switch_parse(record, &change)) {
        OFFER("out", change.out);
        OFFER("preempted", change.preempted);
        OFFER_ID("other_pid", change.other_pid);
        OFFER_ID("other_tid", change.other_tid);
    } else if (type == RECORD_KSYMBOL && ksymbol_parse(record, &symbol)) {
        OFFER("start", symbol.start);
        OFFER("length", symbol.length);
        OFFER("unregistered", symbol.unregistered);
        offer_text(question, "name", symbol.name);
    } else if (type == RECORD_CGROUP && cgroup_parse(record, &cgroup)) {
        OFFER("id", cgroup.id);
        offer_text(question, "path", cgroup.path);
    } else if ((type == RECORD_LOST || type == RECORD_LOST_SAMPLES) && lost_parse(record, &lost)) {
        OFFER("lost", lost);
    }
}

static bool ask(void *call, struct error *error)
{
    (void)error;
    struct question *question = call;
    const struct visit *visit = &question->recording->visit;
    if (visit->sample)
        ask_sample(question);
    else if (visit->record && !question->branch)
        ask_record(question, visit->record);
    return true;
}

const struct pfa_value *pfa_get_field(struct pfa_recording *recording, const char *name)
{
    struct question question = {recording, name};
    return api_call(ask, &question, NULL) ? question.answer : NULL;
}

const struct pfa_value *pfa_get_branch_field(struct pfa_recording *recording, size_t branch,
                                             const char *name)
{
    struct question question = {recording, name, &branch};
    return api_call(ask, &question, NULL) ? question.answer : NULL;
}
