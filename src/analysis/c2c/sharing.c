#include "analysis/c2c/sharing.h"

/* With fewer samples for each of its users, a datum too often has one that no sample shows. */
enum { SAMPLES_PER_USER = 8, LONGEST_LIST = 8 };

static bool is_subset(const number_set *part, const number_set *whole)
{
    size_t found = 0;
    array_each (number, whole)
        found += found < part->count && part->items[found] == *number;
    return found == part->count;
}

void judge_sharing(struct c2c_line *line)
{
    array_each (datum, &line->data) {
        if (!datum->writers.count)
            continue;
        datum->sharing |= datum->users.count > 1 ? TRULY_SHARED : 0;
        if (datum->samples < SAMPLES_PER_USER * datum->users.count)
            continue;
        /* Its writes take the line from someone who has no use for it. */
        array_each (other, &line->data)
            if (!is_subset(&other->users, &datum->users)) {
                datum->sharing |= FALSELY_SHARED;
                other->sharing |= FALSELY_SHARED;
            }
    }
}

static size_t count_data(const struct c2c_line *line, unsigned sharing)
{
    size_t count = 0;
    array_each (datum, &line->data)
        count += (datum->sharing & sharing) != 0;
    return count;
}

const char *sharing_word(const struct c2c_line *line)
{
    static const char *const words[2][2] = {{"unclear", "true"}, {"false", "both"}};
    return words[count_data(line, FALSELY_SHARED) > 0][count_data(line, TRULY_SHARED) > 0];
}

/* What goes before item `index` of a list in a sentence. False once the list is too long. */
static bool add_separator(struct text *out, size_t index, size_t count)
{
    if (index == LONGEST_LIST && count > LONGEST_LIST + 1) {
        text_format(out, " and %zu more", count - index);
        return false;
    }
    if (index)
        text_add(out, index + 1 == count ? " and " : ", ");
    return true;
}

static void add_data(struct text *out, const struct c2c_line *line, unsigned sharing)
{
    size_t index = 0, count = count_data(line, sharing);
    array_each (datum, &line->data) {
        if (!(datum->sharing & sharing))
            continue;
        if (!add_separator(out, index++, count))
            break;
        text_add(out, datum->name);
    }
    if (line->variables && !line->data.items[0].is_variable)
        text_format(out, " of this line in %s", line->variables);
}

static void add_parties(struct text *out, const struct c2c_line *line, const char *verb,
                        const number_set *parties)
{
    if (!parties->count)
        return;
    text_format(out, "%s by %s%s ", verb, line->by_cpu ? "CPU" : "thread",
                parties->count > 1 ? "s" : "");
    for (size_t i = 0; i < parties->count && add_separator(out, i, parties->count); i++)
        text_add_signed(out, (int32_t)parties->items[i], 0);
}

static void add_verdict(struct text *out, const struct c2c_line *line, const char *indent)
{
    const char *party = line->by_cpu ? "CPU" : "thread";
    size_t start = out->size;
    if (count_data(line, FALSELY_SHARED)) {
        text_format(out, "%sFalse sharing between ", indent);
        add_data(out, line, FALSELY_SHARED);
        text_format(out,
                    ".\n%sWrites take the line from %ss that use another part of it; give those "
                    "parts separate lines.\n",
                    indent, party);
    }
    if (count_data(line, TRULY_SHARED)) {
        text_format(out, "%sTrue sharing of ", indent);
        add_data(out, line, TRULY_SHARED);
        text_format(out, ".\n%sOne %s writes what another uses; padding cannot help that.\n",
                    indent, party);
    }
    if (out->size > start)
        return;
    bool is_written = false;
    array_each (datum, &line->data)
        is_written |= datum->writers.count > 0;
    if (is_written)
        text_format(out, "%sUnclear: the samples are too few, or of one %s only.\n", indent, party);
    else
        text_format(out, "%sUnclear: no write to this line was sampled.\n", indent);
}

void sharing_describe(struct text *out, const struct c2c_line *line, const char *indent)
{
    add_verdict(out, line, indent);
    if (line->problem)
        text_format(out, "%sData names: %s (%s).\n", indent, reason_word(line->problem),
                    reason_meaning(line->problem));
    size_t width = 0;
    array_each (datum, &line->data)
        width = MAX(width, strlen(datum->name));
    array_each (datum, &line->data) {
        text_format(out, "%s  %-*s  ", indent, (int)width, datum->name);
        add_parties(out, line, "read", &datum->readers);
        text_add(out, datum->readers.count && datum->writers.count ? "; " : "");
        add_parties(out, line, "written", &datum->writers);
        text_add_char(out, '\n');
    }
}
