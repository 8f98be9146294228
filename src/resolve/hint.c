#include "resolve/hint.h"

#include "base/lines.h"

enum { HINT_SIZE_LIMIT = 1 << 20, SECTION_LIMIT = 16384, QUOTED_LIMIT = 80 };

#define FORMS "FILE@START,LENGTH[,OFFSET], FILE@BASE or FILE@.text=ADDRESS[,.section=ADDRESS...]"

struct parsing {
    struct hint *hint;
    struct arena *arena;
    struct error *error;
    size_t number_count;
    bool has_from;
    bool has_until;
};

/* Removes what precedes the first `separator`, and that too, from `rest`. */
static struct span take_until(struct span *rest, char separator)
{
    struct reader reader = reader_of(*rest, false);
    const uint8_t *end = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    struct span taken = read_span(&reader, end ? (size_t)(end - rest->data) : rest->size);
    read_skip(&reader, end != NULL);
    *rest = read_span(&reader, reader.left);
    return span_trimmed(taken);
}

static bool refuse(const struct parsing *parsing, struct span part, const char *complaint)
{
    return failure(parsing->error, "\"%.*s\" %s", (int)MIN(part.size, QUOTED_LIMIT),
                   part.size ? (const char *)part.data : "", complaint);
}

static bool parse_address(const struct parsing *parsing, struct span field, uint64_t *value)
{
    return parse_hex(field, value) || refuse(parsing, field, "is not a hexadecimal number");
}

static bool parse_moment(const struct parsing *parsing, struct span field, uint64_t *time)
{
    return parse_time(field, time) ||
           refuse(parsing, field, "is not a time in seconds, as perfatlas script prints them");
}

static bool parse_pid(const struct parsing *parsing, struct span field)
{
    uint64_t pid;
    if (!parse_decimal(field, &pid) || pid > INT32_MAX)
        return refuse(parsing, field, "is not a decimal process id");
    parsing->hint->pid = (int32_t)pid;
    return true;
}

static bool first_use(const struct parsing *parsing, struct span key, bool *used)
{
    if (*used)
        return refuse(parsing, key, "is given twice");
    return *used = true;
}

static bool parse_section(const struct parsing *parsing, struct span name, struct span address)
{
    struct hint *hint = parsing->hint;
    if (parsing->number_count || !name.size)
        return refuse(parsing, name, "is none of pid, from and until");
    struct section_place *place = &hint->sections[hint->section_count++];
    place->name = arena_copy(parsing->arena, name.data, name.size);
    return parse_address(parsing, address, &place->address);
}

static bool parse_field(struct parsing *parsing, struct span field)
{
    struct hint *hint = parsing->hint;
    if (!field.size || !memchr(field.data, '=', field.size)) {
        uint64_t *numbers[] = {&hint->start, &hint->length, &hint->offset};
        if (hint->section_count || parsing->number_count == COUNT_OF(numbers))
            return refuse(parsing, field, "is out of place; write " FORMS);
        return parse_address(parsing, field, numbers[parsing->number_count++]);
    }
    struct span key = take_until(&field, '=');
    struct span value = span_trimmed(field);
    if (span_is(key, "pid"))
        return first_use(parsing, key, &hint->has_pid) && parse_pid(parsing, value);
    if (span_is(key, "from"))
        return first_use(parsing, key, &parsing->has_from) &&
               parse_moment(parsing, value, &hint->from);
    if (span_is(key, "until"))
        return first_use(parsing, key, &parsing->has_until) &&
               parse_moment(parsing, value, &hint->until);
    return parse_section(parsing, key, value);
}

static bool check_whole(const struct parsing *parsing)
{
    struct hint *hint = parsing->hint;
    if (!parsing->number_count && !hint->section_count)
        return failure(parsing->error, "it has no address; write " FORMS);
    hint->form = hint->section_count          ? HINT_SECTIONS
                 : parsing->number_count == 1 ? HINT_BASE
                                              : HINT_RANGE;
    hint->has_offset = parsing->number_count == 3;
    if (hint->form == HINT_RANGE && !hint->length)
        return failure(parsing->error, "its length is 0");
    if (hint->length > UINT64_MAX - MAX(hint->start, hint->offset))
        return failure(parsing->error, "its range passes the end of the address space");
    return hint->from < hint->until || failure(parsing->error, "until is not later than from");
}

bool hint_parse(struct hint *hint, struct span text, struct arena *arena, struct error *error)
{
    *hint = (struct hint){.until = UINT64_MAX};
    text = span_trimmed(text);
    if (text.size > HINT_SIZE_LIMIT)
        return failure(error, "it is longer than 1 MiB");
    /* A path may have an @ of its own. */
    const uint8_t *at = text.data ? memrchr(text.data, '@', text.size) : NULL;
    if (!at || at == text.data || memchr(text.data, 0, text.size))
        return failure(error, "it does not start with FILE@; write " FORMS);
    size_t path_size = (size_t)(at - text.data);
    struct span rest = {at + 1, text.size - path_size - 1};
    size_t field_count = 1;
    for (size_t i = 0; i < rest.size; i++)
        field_count += rest.data[i] == ',';
    if (field_count > SECTION_LIMIT)
        return failure(error, "it has more than %d parts", SECTION_LIMIT);

    hint->text = arena_copy(arena, text.data, text.size);
    hint->path =
        arena_copy(arena, text.data, span_trimmed((struct span){text.data, path_size}).size);
    hint->sections = arena_new(arena, field_count, sizeof *hint->sections);
    struct parsing parsing = {.hint = hint, .arena = arena, .error = error};
    for (size_t left = rest.size ? field_count : 0; left; left--) {
        if (!parse_field(&parsing, take_until(&rest, ',')))
            return false;
    }
    return check_whole(&parsing);
}
