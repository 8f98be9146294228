#include "analysis/c2c/c2c.h"

#include "analysis/c2c/sharing.h"
#include "perfdata/side_band.h"
#include "perfdata/topology.h"
#include "query/memory_fields.h"

#include <inttypes.h>

/* The values of an entry. */
enum { PLACE, NAME, VARIABLE, FACTS, ADDRESS, SOURCE, CPU, PHYSICAL_ADDRESS, CODE_ADDRESS };
enum { IS_MAPPED = 1, IN_KERNEL = 2, IS_VARIABLE = 4, PROBLEM_SHIFT = 8 };
/* As in perf, a line is shown if it has this share of the contended loads. */
enum { SHOWN_PER_MILLE = 1 };

#define EXTRACT(name) \
    static union value name(__attribute__((unused)) const struct field *field, \
                            struct field_subject *subject)

static const struct data_name *accessed(struct field_subject *subject)
{
    return subject_data_name(subject, subject->sample->fields.addr, true);
}

/*
 * A number for the byte itself, whichever address a process has for it: the hash of what owns the
 * memory, plus the offset there. Private memory is a process's own even if a file backs it.
 */
EXTRACT(place)
{
    const struct view *view = &subject->sample->view;
    uint64_t offset = subject->sample->fields.addr;
    uint64_t owner = hash_mix(1, (uint32_t)view->kernel->guest_pid);
    if (!accessed(subject)->in_kernel) {
        const struct mapping *mapping = regions_find(view->user->regions, offset);
        const struct backing *file =
            mapping && mapping->flags & MAP_FLAG_SHARED ? mapping->backing : NULL;
        if (file) {
            owner = hash_mix(hash_mix(owner, hash_string(file->path)), file->inode);
            offset = mapping_file_offset(mapping, offset);
        } else {
            owner = hash_mix(hash_mix(owner, (uint32_t)view->user->process->pid),
                             view->user->process->start_time);
        }
    }
    return number_value((owner << 12) + offset);
}

/* The bytes of one number are one datum. */
EXTRACT(datum_name)
{
    const struct data_name *name = accessed(subject);
    if (!name->variable || name->member.is_scalar)
        return text_value(name->path);
    struct text *out = subject_scratch(subject);
    text_add(out, name->path);
    text_add(out, "+0x");
    text_add_hex(out, name->member.offset, 0);
    return text_value(text_string(out));
}

EXTRACT(variable)
{
    const struct data_name *name = accessed(subject);
    return text_value(name->variable ? name->variable : name->region);
}

EXTRACT(facts)
{
    const struct data_name *name = accessed(subject);
    return number_value((name->region ? IS_MAPPED : 0U) | (name->in_kernel ? IN_KERNEL : 0U) |
                        (name->variable ? IS_VARIABLE : 0U) | name->problem << PROBLEM_SHIFT);
}

struct profile_options c2c_requirements(const struct c2c_options *options)
{
    static const struct field own[] = {
        [PLACE] = {.type = VALUE_UNSIGNED, .extract = place},
        [NAME] = {.type = VALUE_TEXT, .extract = datum_name},
        [VARIABLE] = {.type = VALUE_TEXT, .extract = variable},
        [FACTS] = {.type = VALUE_UNSIGNED, .extract = facts},
    };
    static const char *const built_in[] = {"addr", "data_src", "cpu", "phys_addr", "ip"};
    struct profile_options counting = {.sample_detail = options->no_source ? BY_ADDRESS : BY_LINE,
                                       .by_thread = true,
                                       .period = field_named("weight")};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        array_push(&counting.fields, &own[i]);
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        array_push(&counting.fields, field_named(built_in[i]));
    return counting;
}

void number_set_add(number_set *set, uint64_t number)
{
    size_t at = array_count_up_to(set->items, set->count, sizeof number, 0, number);
    if (at && set->items[at - 1] == number)
        return;
    array_push(set, number);
    memmove(set->items + at + 1, set->items + at, (set->count - 1 - at) * sizeof number);
    set->items[at] = number;
}

static uint64_t number_of(const struct profile_entry *entry, size_t value)
{
    return entry->values[value].number;
}

static uint32_t kinds_of(const struct profile_entry *entry)
{
    return access_kinds(number_of(entry, SOURCE), number_of(entry, ADDRESS),
                        number_of(entry, FACTS) & IS_MAPPED &&
                            entry->site->object->kind != OBJECT_NONE);
}

static void count_entry(struct access_counts *counts, const struct profile_entry *entry)
{
    access_counts_add(counts, kinds_of(entry), entry->weight.samples, entry->weight.period);
}

static void sum_entry(struct c2c_sum *sum, const struct profile_entry *entry, uint64_t alignment)
{
    count_entry(&sum->counts, entry);
    if ((int64_t)number_of(entry, CPU) >= 0)
        number_set_add(&sum->cpus, number_of(entry, CPU));
    if (number_of(entry, PHYSICAL_ADDRESS))
        number_set_add(&sum->physical_addresses, number_of(entry, PHYSICAL_ADDRESS) & -alignment);
}

static void sum_free(struct c2c_sum *sum)
{
    array_free(&sum->cpus);
    array_free(&sum->physical_addresses);
}

static uint64_t offset_of(const struct c2c *c2c, const struct profile_entry *entry)
{
    return number_of(entry, PLACE) & (c2c->line_size - 1);
}

static uint64_t line_key(const struct c2c *c2c, const struct profile_entry *entry)
{
    return number_of(entry, PLACE) & -c2c->line_size;
}

static uint32_t listed_kinds(const struct c2c *c2c)
{
    return c2c->options.ranked | KIND(STORE_ANY);
}

static uint64_t row_key(const struct c2c *c2c, const struct profile_entry *entry)
{
    unsigned by = c2c->options.coalesce;
    uint64_t key = hash_mix(offset_of(c2c, entry), (uintptr_t)entry->values[NAME].text);
    key = hash_mix(key, by & COALESCE_PID ? (uint32_t)entry->thread->task.pid : 0);
    key = hash_mix(key, by & COALESCE_TID ? (uint32_t)entry->thread->task.tid : 0);
    key = hash_mix(key, by & COALESCE_CODE ? (uintptr_t)entry->site : 0);
    key = hash_mix(key, by & COALESCE_CODE ? number_of(entry, CODE_ADDRESS) : 0);
    return hash_mix(key, by & COALESCE_OBJECT ? (uintptr_t)entry->site->object : 0);
}

static int compare_rows(const void *left, const void *right)
{
    const struct c2c_row *a = *(struct c2c_row *const *)left, *b = *(struct c2c_row *const *)right;
    int order = a->offset != b->offset ? ORDER(a->offset, b->offset) : ORDER(b->rank, a->rank);
    return order ? order : ORDER(a->entry->first.sequence, b->entry->first.sequence);
}

static void make_rows(struct c2c *c2c, struct c2c_line *line)
{
    AUTO(table_free) struct table known = {0};
    array_each (item, &line->entries) {
        const struct profile_entry *entry = *item;
        uint64_t key = row_key(c2c, entry);
        struct c2c_row *row = table_get(&known, key);
        if (!row) {
            row = ARENA_NEW(&c2c->arena, struct c2c_row);
            row->entry = entry;
            row->offset = offset_of(c2c, entry);
            row->code_address = number_of(entry, CODE_ADDRESS);
            row->data = entry->values[number_of(entry, FACTS) & IS_VARIABLE ? NAME : VARIABLE].text;
            table_add(&known, key, row);
            array_push(&line->rows, row);
        }
        sum_entry(&row->sum, entry, 1);
    }
    size_t kept = 0;
    array_each (row, &line->rows) {
        (*row)->rank = access_count(&(*row)->sum.counts, c2c->options.ranked);
        if (c2c->options.show_all || access_count(&(*row)->sum.counts, listed_kinds(c2c)))
            line->rows.items[kept++] = *row;
        else
            sum_free(&(*row)->sum);
    }
    line->rows.count = kept;
    array_sort(&line->rows, compare_rows);
}

static struct c2c_datum *datum_of(struct c2c *c2c, struct c2c_line *line,
                                  const struct profile_entry *entry)
{
    const char *name = entry->values[NAME].text;
    uint64_t offset = offset_of(c2c, entry);
    array_each (datum, &line->data)
        if (datum->offset == offset || (name && datum->name == name)) {
            datum->offset = MIN(datum->offset, offset);
            return datum;
        }
    const char *shown = name ? name : arena_format(&c2c->arena, "offset 0x%" PRIx64, offset);
    array_push(&line->data,
               (struct c2c_datum){shown, entry->values[VARIABLE].text, name != NULL, offset});
    return &line->data.items[line->data.count - 1];
}

static int compare_data(const void *a, const void *b)
{
    return ORDER(((const struct c2c_datum *)a)->offset, ((const struct c2c_datum *)b)->offset);
}

/* The kernel keeps data for each CPU, which is not shared just because threads take turns there. */
static bool goes_by_cpu(const struct c2c_line *line)
{
    bool is_better = false;
    array_each (entry, &line->entries) {
        if ((int64_t)number_of(*entry, CPU) < 0)
            return false;
        is_better |= number_of(*entry, FACTS) & IN_KERNEL || (*entry)->thread->task.tid < 0;
    }
    return is_better;
}

static const char *list_variables(struct c2c *c2c, const struct c2c_line *line)
{
    AUTO_TEXT struct text names = {0};
    array_each (datum, &line->data)
        if (datum->variable && (!names.size || datum->variable != datum[-1].variable))
            text_format(&names, "%s%s", names.size ? ", " : "", datum->variable);
    return names.size ? arena_string(&c2c->arena, text_string(&names)) : NULL;
}

static void list_data(struct c2c *c2c, struct c2c_line *line)
{
    line->by_cpu = goes_by_cpu(line);
    array_each (item, &line->entries) {
        const struct profile_entry *entry = *item;
        struct c2c_datum *datum = datum_of(c2c, line, entry);
        uint64_t party = line->by_cpu ? number_of(entry, CPU) : (uint32_t)entry->thread->task.tid;
        uint32_t kinds = kinds_of(entry);
        datum->samples += entry->weight.samples;
        if (kinds & KIND(LOAD_ANY))
            number_set_add(&datum->readers, party);
        if (kinds & (KIND(STORE_ANY) | KIND(ACCESS_LOCKED)))
            number_set_add(&datum->writers, party);
        number_set_add(&datum->users, party);
        if (!line->problem)
            line->problem = (enum reason)(number_of(entry, FACTS) >> PROBLEM_SHIFT);
    }
    array_sort(&line->data, compare_data);
    line->variables = list_variables(c2c, line);
    judge_sharing(line);
}

static int compare_lines(const void *left, const void *right)
{
    const struct c2c_line *a = *(struct c2c_line *const *)left;
    const struct c2c_line *b = *(struct c2c_line *const *)right;
    int order = ORDER(b->rank, a->rank);
    if (!order)
        order = ORDER(b->sum.counts.samples[ACCESS_ANY], a->sum.counts.samples[ACCESS_ANY]);
    return order ? order : ORDER(a->first_sequence, b->first_sequence);
}

struct candidate_line {
    uint64_t rank;
    struct c2c_line *line;
};

/* Most lines are touched once or twice, so only those that will be shown get a structure. */
static void find_lines(struct c2c *c2c)
{
    AUTO(table_free) struct table candidates = {0};
    uint32_t wanted = c2c->options.show_all ? listed_kinds(c2c) : c2c->options.ranked;
    array_each (entry, &c2c->profile->entries) {
        uint32_t kinds = kinds_of(*entry);
        if (!(kinds & wanted) || !number_of(*entry, ADDRESS))
            continue;
        struct candidate_line *candidate = table_get(&candidates, line_key(c2c, *entry));
        if (!candidate) {
            candidate = ARENA_NEW(&c2c->arena, struct candidate_line);
            table_add(&candidates, line_key(c2c, *entry), candidate);
        }
        candidate->rank += kinds & c2c->options.ranked ? (*entry)->weight.samples : 0;
    }
    uint64_t whole = access_count(&c2c->all, c2c->options.ranked);
    array_each (item, &c2c->profile->entries) {
        const struct profile_entry *entry = *item;
        struct candidate_line *candidate = table_get(&candidates, line_key(c2c, entry));
        if (!candidate || !number_of(entry, ADDRESS) || kinds_of(entry) & KIND(ACCESS_UNPARSED) ||
            (!c2c->options.show_all && candidate->rank * 1000 < whole * SHOWN_PER_MILLE))
            continue;
        struct c2c_line *line = candidate->line;
        if (!line) {
            line = candidate->line = ARENA_NEW(&c2c->arena, struct c2c_line);
            line->address = number_of(entry, ADDRESS) - offset_of(c2c, entry);
            line->rank = candidate->rank;
            line->first_sequence = entry->first.sequence;
            c2c->shared_count += line->rank > 0;
            array_push(&c2c->lines, line);
        }
        array_push(&line->entries, entry);
        sum_entry(&line->sum, entry, c2c->line_size);
        if (line->rank)
            count_entry(&c2c->shared, entry);
    }
    array_sort(&c2c->lines, compare_lines);
}

struct c2c *c2c_create(const struct profile *profile, const struct recording *recording,
                       const struct c2c_options *options)
{
    struct c2c *c2c = NEW(struct c2c);
    c2c->options = *options;
    c2c->profile = profile;
    c2c->recording = recording;
    c2c->line_size = (uint64_t)recording_cache_line_size(recording) << options->double_lines;
    array_each (entry, &profile->entries)
        count_entry(&c2c->all, *entry);
    /* Most Arm cores cannot tell whether the peer's copy was modified. */
    if (!options->ranked)
        c2c->options.ranked =
            access_count(&c2c->all, KINDS_PEER) > access_count(&c2c->all, KINDS_HITM) ? KINDS_PEER
                                                                                      : KINDS_HITM;
    find_lines(c2c);
    array_each (line, &c2c->lines) {
        make_rows(c2c, *line);
        list_data(c2c, *line);
        array_free(&(*line)->entries);
    }
    return c2c;
}

void c2c_destroy(struct c2c *c2c)
{
    array_each (item, &c2c->lines) {
        struct c2c_line *line = *item;
        array_each (row, &line->rows)
            sum_free(&(*row)->sum);
        array_each (datum, &line->data) {
            array_free(&datum->readers);
            array_free(&datum->writers);
            array_free(&datum->users);
        }
        sum_free(&line->sum);
        array_free(&line->rows);
        array_free(&line->data);
    }
    array_free(&c2c->lines);
    arena_free(&c2c->arena);
    free(c2c);
}
