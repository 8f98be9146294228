#include "output/script/fields.h"

#include "hwtrace/intel_pt/synth.h"

#include "base/lines.h"
#include "base/text.h"

enum { HARDWARE_BRANCHES = 4 };

/* perf's fields, each of which has its own place in a line. */
static const struct perf_field {
    const char *name;
    uint64_t bit;
    const char *attribute; /* perf's name for what a sample must record, if anything */
    const char *like;      /* the field that needs the same, if that has another name */
} fields[] = {
    {"comm", FIELD_COMM},
    {"pid", FIELD_PID, "TID"},
    {"tid", FIELD_TID, "TID"},
    {"cpu", FIELD_CPU, "CPU"},
    {"misc", FIELD_MISC},
    {"tod", FIELD_TOD, "TIME", "time"},
    {"time", FIELD_TIME, "TIME"},
    {"period", FIELD_PERIOD},
    {"event", FIELD_EVENT},
    {"flags", FIELD_FLAGS},
    {"trace", FIELD_TRACE},
    {"callindent", FIELD_CALLINDENT},
    {"addr", FIELD_ADDR, "ADDR"},
    {"data_src", FIELD_DATA_SRC, "DATA_SRC"},
    {"weight", FIELD_WEIGHT, "WEIGHT"},
    {"ins_lat", FIELD_INS_LAT, "WEIGHT_STRUCT"},
    {"retire_lat", FIELD_RETIRE_LAT, "WEIGHT_STRUCT"},
    {"machine_pid", FIELD_MACHINE_PID},
    {"vcpu", FIELD_VCPU},
    {"cgroup", FIELD_CGROUP, "CGROUP"},
    {"ip", FIELD_IP, "IP"},
    {"sym", FIELD_SYM},
    {"symoff", FIELD_SYMOFF},
    {"dso", FIELD_DSO},
    {"dsoff", FIELD_DSOFF},
    {"srcline", FIELD_SRCLINE},
    {"iregs", FIELD_IREGS, "IREGS", "ireg_abi"},
    {"uregs", FIELD_UREGS, "UREGS", "ureg_abi"},
    {"brstack", FIELD_BRSTACK, "BRANCH_STACK", "addr_from"},
    {"brstacksym", FIELD_BRSTACKSYM, "BRANCH_STACK", "addr_from"},
    {"brstackoff", FIELD_BRSTACKOFF, "BRANCH_STACK", "addr_from"},
    {"brstackinsn", FIELD_BRSTACKINSN, "BRANCH_STACK", "addr_from"},
    {"brstackinsnlen", FIELD_BRSTACKINSNLEN, "BRANCH_STACK", "addr_from"},
    {"brstackdisasm", FIELD_BRSTACKDISASM, "BRANCH_STACK", "addr_from"},
    {"brcntr", FIELD_BRCNTR, "BRANCH_STACK", "addr_from"},
    {"insnlen", FIELD_INSNLEN},
    {"insn", FIELD_INSN},
    {"disasm", FIELD_DISASM},
    {"phys_addr", FIELD_PHYS_ADDR, "PHYS_ADDR"},
    {"data_page_size", FIELD_DATA_PAGE_SIZE, "DATA_PAGE_SIZE"},
    {"code_page_size", FIELD_CODE_PAGE_SIZE, "CODE_PAGE_SIZE"},
    {"srccode", FIELD_SRCCODE},
    {"synth", FIELD_SYNTH},
    {"ipc", FIELD_IPC},
};

static const char *const class_names[CLASS_COUNT] = {"hw", "sw", "trace", "raw", "synth"};

static bool is_recorded(const struct perf_field *field, uint64_t sample_type)
{
    return !field->attribute ||
           field_named(field->like ? field->like : field->name)->sample_type & sample_type;
}

bool fields_find_others(const struct field_choice *choice, const struct resolver_context *recording,
                        field_list *found, struct arena *arena, struct error *error)
{
    array_each (name, &choice->others) {
        if (data_fields_add(found, arena, recording, *name) &&
            !(found->items[found->count - 1]->needs & NEEDS_BRANCH)) {
            if (!field_check(found->items[found->count - 1], recording->recording, "-F", error))
                return false;
            continue;
        }
        AUTO_TEXT struct text known = {0};
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            text_format(&known, "%s, ", fields[i].name);
        return usage_failure(
            error,
            "-F: the field \"%s\" is not supported; choose from %sor the other fields "
            "of samples and of tracepoints",
            *name, text_string(&known));
    }
    return true;
}

void field_choice_free(struct field_choice *choice)
{
    array_free(&choice->others);
    arena_free(&choice->arena);
}

struct field_changes {
    uint64_t plain;
    uint64_t added;
    uint64_t removed;
};

static bool parse_list(struct field_choice *choice, char *text, struct field_changes *list,
                       struct error *error)
{
    for (const char *name; (name = strsep(&text, ", "));) {
        uint64_t *set = &list->plain;
        if (*name == '+' || *name == '-')
            set = *name++ == '+' ? &list->added : &list->removed;
        else if (!*name)
            continue;
        size_t i = 0;
        while (i < COUNT_OF(fields) && !same_string(fields[i].name, name))
            i++;
        if (i == COUNT_OF(fields) && set == &list->removed)
            return usage_failure(error, "-F: \"%s\" is not among the fields that are printed",
                                 name);
        if (i == COUNT_OF(fields))
            array_push(&choice->others, arena_string(&choice->arena, name));
        *set |= i < COUNT_OF(fields) ? fields[i].bit : FIELD_OTHERS;
    }
    if (list->plain && (list->added || list->removed))
        return usage_failure(error, "-F: put + or - before every field, or before none");
    return true;
}

bool fields_choose(struct field_choice *choice, const char *value, struct error *error)
{
    AUTO_FREE char *copy = memory_string(value);
    char *text = copy;
    const char *only = strchr(text, ':') ? strsep(&text, ":") : NULL;
    struct field_changes list = {0};
    if (!parse_list(choice, text, &list, error))
        return false;
    bool is_relative = list.added || list.removed;
    if (!only && !is_relative && !list.plain)
        return usage_failure(error, "-F needs at least one field");

    bool matched = false;
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        if (only && !same_string(only, class_names[i]))
            continue;
        matched = true;
        choice->classes[i].replaces_defaults |= !is_relative;
        uint64_t kept = is_relative ? choice->classes[i].added & ~list.removed : list.plain;
        choice->classes[i].added = kept | list.added;
        choice->classes[i].removed =
            (choice->classes[i].removed | list.removed) & ~choice->classes[i].added;
    }
    return matched ||
           usage_failure(error,
                         "-F: \"%s\" is not a type of event; choose from hw, sw, trace, raw, synth",
                         only);
}

uint64_t fields_requested(const struct field_choice *choice)
{
    uint64_t requested = 0;
    for (size_t i = 0; i < CLASS_COUNT; i++)
        requested |= choice->classes[i].added;
    return requested;
}

bool fields_check(const struct field_choice *choice, const struct recording *recording,
                  struct error *error)
{
    const struct recording_info *info = recording_info(recording);
    if ((fields_requested(choice) & FIELD_TOD) && !info->wall_time)
        return failure(
            error,
            "%s has no clock data, which the field \"tod\" needs; run perf record with -k mono",
            info->path);
    uint64_t recorded = 0;
    const struct event *first = NULL;
    for (size_t i = recording_event_count(recording); i--;) {
        const struct event *event = recording_event(recording, i);
        recorded |= event->attr.sample_type;
        first = first && event_is_auxiliary(event) ? first : event;
    }
    if (info->trace_type || !recorded)
        return true;
    /* perf2bolt always asks for addr, and carries on only if the refusal is in these words. */
    for (const struct perf_field *field = fields; field < fields + COUNT_OF(fields); field++)
        if ((fields_requested(choice) & field->bit) && !is_recorded(field, recorded))
            return failure(error,
                           "%s: Samples for '%s' event do not have %s attribute set. Cannot print "
                           "'%s' field. Run perf record with %s",
                           info->path, first->name, field->attribute, field->name,
                           field_named(field->like ? field->like : field->name)->record_flag);
    return true;
}

bool event_is_branches(const struct event *event)
{
    const struct event_attr *attr = &event->attr;
    return attr->type == EVENT_HARDWARE && attr->config == HARDWARE_BRANCHES && attr->period == 1 &&
           !(attr->flags & ATTR_FREQ);
}

static enum event_class class_of(const struct event *event)
{
    switch (event->attr.type) {
    case EVENT_HARDWARE:
    case EVENT_HW_CACHE:
        return CLASS_HARDWARE;
    case EVENT_SOFTWARE:
        return CLASS_SOFTWARE;
    case EVENT_TRACEPOINT:
        return CLASS_TRACEPOINT;
    case EVENT_RAW:
        return CLASS_RAW;
    default:
        return CLASS_OTHER;
    }
}

static uint64_t default_fields(enum event_class class, bool with_stacks)
{
    uint64_t start = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT;
    uint64_t place = FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO;
    uint64_t memory = FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT | FIELD_INS_LAT |
                      FIELD_RETIRE_LAT | FIELD_PHYS_ADDR | FIELD_DATA_PAGE_SIZE |
                      FIELD_CODE_PAGE_SIZE;
    if (class == CLASS_TRACEPOINT)
        return start | FIELD_TRACE | (with_stacks ? place : 0);
    return start | FIELD_PERIOD | place | (class == CLASS_RAW ? memory : 0);
}

uint64_t fields_of_event(const struct field_choice *choice, const struct event *event,
                         bool with_stacks)
{
    enum event_class class = class_of(event);
    uint64_t added = choice->classes[class].added;
    uint64_t removed = choice->classes[class].removed;
    uint64_t chosen = added;
    if (!choice->classes[class].replaces_defaults) {
        chosen |= default_fields(class, with_stacks) & ~removed;
        /* As in perf, any choice but +flags hides where a branch leads. */
        if (event_is_branches(event) && !removed && !(added & ~(uint64_t)FIELD_FLAGS))
            chosen |= FIELD_ADDR;
    }
    if (event->attr.type == EVENT_SYNTH && !choice->classes[class].replaces_defaults)
        chosen = (chosen & ~(uint64_t)FIELD_PERIOD) | added | (FIELD_SYNTH & ~removed);
    if (class != CLASS_TRACEPOINT)
        chosen &= ~(uint64_t)FIELD_TRACE;
    if (chosen & FIELD_DSOFF)
        chosen |= FIELD_DSO;

    /* A decoder knows more than its events declare, so there a field asked for by name stays. */
    uint64_t kept = event->from_trace ? added : 0;
    for (const struct perf_field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (!is_recorded(field, event->attr.sample_type))
            chosen &= ~field->bit | kept;
    return chosen;
}

bool fields_hide_targets(const struct field_choice *choice)
{
    struct event branches = {
        .attr = {.config = HARDWARE_BRANCHES, .period = 1, .sample_type = SAMPLE_ADDR}};
    return !(fields_of_event(choice, &branches, false) & FIELD_ADDR);
}
