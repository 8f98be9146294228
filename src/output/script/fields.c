#include "output/script/fields.h"

#include "base/lines.h"
#include "base/text.h"

enum { HARDWARE_BRANCHES = 4 };

static const struct field {
    const char *name;
    uint64_t bit;
    uint64_t needs; /* any of these bits of sample_type */
    const char *record_flag;
    const char *attribute; /* perf's name for `needs` */
} fields[] = {
    {"comm", FIELD_COMM},
    {"pid", FIELD_PID, SAMPLE_TID, "its defaults", "TID"},
    {"tid", FIELD_TID, SAMPLE_TID, "its defaults", "TID"},
    {"cpu", FIELD_CPU, SAMPLE_CPU, "--sample-cpu", "CPU"},
    {"misc", FIELD_MISC},
    {"tod", FIELD_TOD, SAMPLE_TIME, "-T", "TIME"},
    {"time", FIELD_TIME, SAMPLE_TIME, "-T", "TIME"},
    {"period", FIELD_PERIOD},
    {"event", FIELD_EVENT},
    {"flags", FIELD_FLAGS},
    {"trace", FIELD_TRACE},
    {"callindent", FIELD_CALLINDENT},
    {"addr", FIELD_ADDR, SAMPLE_ADDR, "-d", "ADDR"},
    {"data_src", FIELD_DATA_SRC, SAMPLE_DATA_SRC, "-d", "DATA_SRC"},
    {"weight", FIELD_WEIGHT, SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT, "-W", "WEIGHT"},
    {"ins_lat", FIELD_INS_LAT, SAMPLE_WEIGHT_STRUCT, "-W", "WEIGHT_STRUCT"},
    {"retire_lat", FIELD_RETIRE_LAT, SAMPLE_WEIGHT_STRUCT, "-W", "WEIGHT_STRUCT"},
    {"cgroup", FIELD_CGROUP, SAMPLE_CGROUP, "--all-cgroups", "CGROUP"},
    {"ip", FIELD_IP, SAMPLE_IP, "its defaults", "IP"},
    {"sym", FIELD_SYM},
    {"symoff", FIELD_SYMOFF},
    {"dso", FIELD_DSO},
    {"dsoff", FIELD_DSOFF},
    {"srcline", FIELD_SRCLINE},
    {"iregs", FIELD_IREGS, SAMPLE_REGS_INTR, "-I", "IREGS"},
    {"uregs", FIELD_UREGS, SAMPLE_REGS_USER, "--user-regs", "UREGS"},
    {"brstack", FIELD_BRSTACK, SAMPLE_BRANCH_STACK, "-b", "BRANCH_STACK"},
    {"brstacksym", FIELD_BRSTACKSYM, SAMPLE_BRANCH_STACK, "-b", "BRANCH_STACK"},
    {"brstackoff", FIELD_BRSTACKOFF, SAMPLE_BRANCH_STACK, "-b", "BRANCH_STACK"},
    {"insnlen", FIELD_INSNLEN},
    {"insn", FIELD_INSN},
    {"disasm", FIELD_DISASM},
    {"phys_addr", FIELD_PHYS_ADDR, SAMPLE_PHYS_ADDR, "--phys-data", "PHYS_ADDR"},
    {"data_page_size", FIELD_DATA_PAGE_SIZE, SAMPLE_DATA_PAGE_SIZE, "--data-page-size",
     "DATA_PAGE_SIZE"},
    {"code_page_size", FIELD_CODE_PAGE_SIZE, SAMPLE_CODE_PAGE_SIZE, "--code-page-size",
     "CODE_PAGE_SIZE"},
    {"srccode", FIELD_SRCCODE},
};

static const char *const class_names[CLASS_COUNT] = {"hw", "sw", "trace", "raw", "synth"};

static bool unknown_field(const char *name, struct error *error)
{
    AUTO_TEXT struct text known = {0};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        text_format(&known, "%s%s", i ? ", " : "", fields[i].name);
    return usage_failure(error, "-F: the field \"%s\" is not supported; choose from %s", name,
                         text_string(&known));
}

struct field_list {
    uint64_t plain;
    uint64_t added;
    uint64_t removed;
};

static bool parse_list(char *text, struct field_list *list, struct error *error)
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
        if (i == COUNT_OF(fields))
            return unknown_field(name, error);
        *set |= fields[i].bit;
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
    struct field_list list = {0};
    if (!parse_list(text, &list, error))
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
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
        if ((fields_requested(choice) & field->bit) && field->needs && !(recorded & field->needs))
            return failure(error,
                           "%s: Samples for '%s' event do not have %s attribute set. Cannot print "
                           "'%s' field. Run perf record with %s",
                           info->path, first->name, field->attribute, field->name,
                           field->record_flag);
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
    if (class != CLASS_TRACEPOINT)
        chosen &= ~(uint64_t)FIELD_TRACE;
    if (chosen & FIELD_DSOFF)
        chosen |= FIELD_DSO;

    /* A decoder knows more than its events declare, so there a field asked for by name stays. */
    uint64_t kept = event->from_trace ? added : 0;
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (field->needs && !(event->attr.sample_type & field->needs))
            chosen &= ~field->bit | kept;
    return chosen;
}

bool fields_hide_targets(const struct field_choice *choice)
{
    struct event branches = {
        .attr = {.config = HARDWARE_BRANCHES, .period = 1, .sample_type = SAMPLE_ADDR}};
    return !(fields_of_event(choice, &branches, false) & FIELD_ADDR);
}
