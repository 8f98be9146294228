#include "image/kallsyms.h"

#include "base/file_cache.h"
#include "base/lines.h"
#include "base/text.h"
#include "image/kallsyms_aliases.h"

#include <ctype.h>

enum {
    PAGE = 4096,
    /* No kernel image has a gap of this size; vectors and entry trampolines lie beyond one. */
    IMAGE_GAP_LIMIT = 256 << 20,
    /* Outside the image, a symbol this far from the next is the last of its allocation. */
    ALLOCATION_GAP_LIMIT = 128 << 10,
    REPORTED_LINE_LIMIT = 5,
    NAME_LIMIT = 4096,
    CHECKSUM_MASK = 0x7f,
    ALIAS_LIMIT = 256, /* that compete for an address */
};

struct kallsyms {
    struct span text;
    struct kallsyms_group image;
    ARRAY(struct kallsyms_group *) groups;
    struct table groups_by_owner;
    bool is_hidden;

    struct lock lock; /* of what follows */
    struct arena arena;
    struct table names; /* by offset */
};

struct parsed_line {
    uint64_t address;
    uint8_t type;
    struct span name;
    struct span owner;
};

/* Eight lower-case hexadecimal digits at once. */
static inline bool parse_eight_digits(uint64_t digits, uint64_t *value)
{
    const uint64_t ones = 0x0101010101010101U;
    uint64_t values = (digits & ones * 0xf) + (digits >> 6 & ones) * 9;
    uint64_t letters = (values + ones * 6) >> 4 & ones;
    if ((values & ones * 0x10) || values + ones * '0' + letters * ('a' - '9' - 1) != digits)
        return false;
    values = (values | values >> 4) & 0x00ff00ff00ff00ffU;
    values = (values | values >> 8) & 0x0000ffff0000ffffU;
    *value = *value << 32 | (uint32_t)(values | values >> 16);
    return true;
}

/* The upper half of an address, which seldom differs from that of the line before. */
struct upper_half {
    uint64_t digits; /* 0 before the first */
    uint64_t value;
};

/* A line of a 64-bit kernel's own, exactly as it prints them: nearly all lines of most files. */
static inline bool parse_usual_line(struct span text, struct upper_half *upper,
                                    struct parsed_line *line)
{
    if (text.size < 20 || text.data[16] != ' ' || text.data[18] != ' ' || text.data[19] <= ' ' ||
        text.data[text.size - 1] == ']')
        return false;
    struct reader reader = reader_of(text, true);
    uint64_t digits = read_u64(&reader);
    if (!digits || digits != upper->digits) {
        uint64_t value = 0;
        if (!parse_eight_digits(digits, &value))
            return false;
        *upper = (struct upper_half){digits, value};
    }
    *line = (struct parsed_line){upper->value, text.data[17], {text.data + 19, text.size - 19}};
    return parse_eight_digits(read_u64(&reader), &line->address);
}

static bool parse_any_line(struct span text, struct parsed_line *line)
{
    *line = (struct parsed_line){0};
    if (!parse_hex(take_field(&text), &line->address))
        return false;
    struct span type = take_field(&text);
    line->name = take_field(&text);
    struct span owner = take_field(&text);
    if (type.size != 1 || !line->name.size)
        return false;
    line->type = type.data[0];
    if (!owner.size)
        return true;
    if (owner.size < 3 || owner.data[0] != '[' || owner.data[owner.size - 1] != ']')
        return false;
    line->owner = (struct span){owner.data + 1, owner.size - 2};
    return true;
}

static bool parse_line(struct span text, struct upper_half *upper, struct parsed_line *line)
{
    return (parse_usual_line(text, upper, line) || parse_any_line(text, line)) &&
           line->name.size <= NAME_LIMIT &&
           ((unsigned)(line->type | 0x20) - 'a' < 26 || line->type == '?');
}

static bool has_owner(const void *group, const void *owner)
{
    return span_is(*(const struct span *)owner, ((const struct kallsyms_group *)group)->owner);
}

static struct kallsyms_group *find_group(const struct kallsyms *kallsyms, struct span owner)
{
    return table_find(&kallsyms->groups_by_owner, hash_bytes(owner.data, owner.size), has_owner,
                      &owner);
}

static struct kallsyms_group *group_for(struct kallsyms *kallsyms, struct span owner)
{
    if (!owner.size)
        return &kallsyms->image;
    owner.size = strnlen((const char *)owner.data, owner.size);
    struct kallsyms_group *group = find_group(kallsyms, owner);
    if (!group) {
        group = ARENA_NEW(&kallsyms->arena, struct kallsyms_group);
        group->owner = arena_copy(&kallsyms->arena, owner.data, owner.size);
        array_push(&kallsyms->groups, group);
        table_add(&kallsyms->groups_by_owner, hash_bytes(owner.data, owner.size), group);
    }
    return group;
}

static bool is_label(struct span name)
{
    if (name.data[0] != '$' && name.data[0] != '.' && name.data[0] != 'L' && name.data[0])
        return false;
    char start[4] = {0};
    memcpy(start, name.data, MIN(name.size, sizeof start - 1));
    return is_label_name(start);
}

static unsigned checksum_of(struct span name)
{
    return name.size ? 5U * name.data[name.size - 1] + name.data[name.size / 2] : 0;
}

static void add_line(struct kallsyms *kallsyms, const struct parsed_line *parsed,
                     bool mode_in_low_bit)
{
    struct kallsyms_line line = {.address = parsed->address,
                                 .name_offset = (uint32_t)(parsed->name.data - kallsyms->text.data),
                                 .name_size = (uint16_t)parsed->name.size,
                                 .type = (char)parsed->type,
                                 .checksum = checksum_of(parsed->name) & CHECKSUM_MASK};
    struct kallsyms_group *group = group_for(kallsyms, parsed->owner);
    /* Absolute and undefined symbols, and debugging entries, are no places in memory. */
    int kind = parsed->type | 0x20;
    if (!line.address || kind == 'a' || kind == 'u' || kind == 'n' || kind == '?')
        return;
    if (kallsyms_is_code(&line)) {
        line.is_thumb = mode_in_low_bit && (line.address & 1);
        line.address -= line.is_thumb;
        if (!group->first_code || line.address < group->first_code)
            group->first_code = line.address;
        group->last_code = MAX(group->last_code, line.address);
        kallsyms->is_hidden = false;
    }
    if (!is_label(parsed->name))
        array_push(&group->lines, line);
}

static int compare_lines(const void *left, const void *right)
{
    const struct kallsyms_line *a = left;
    const struct kallsyms_line *b = right;
    return a->address != b->address ? ORDER(a->address, b->address)
                                    : ORDER(a->name_offset, b->name_offset);
}

static void sort_lines(struct kallsyms_group *group)
{
    for (size_t i = 1; i < group->lines.count; i++) {
        if (group->lines.items[i - 1].address > group->lines.items[i].address) {
            array_sort(&group->lines, compare_lines);
            return;
        }
    }
}

/* Where a symbol ends if nothing follows it: as in perf, 4 to 8 KiB on. */
static uint64_t guessed_end(uint64_t start)
{
    return start > UINT64_MAX - 2 * PAGE ? UINT64_MAX : (start + 2 * PAGE - 1) / PAGE * PAGE;
}

struct span kallsyms_name(const struct kallsyms *kallsyms, const struct kallsyms_line *line)
{
    struct span rest = {kallsyms->text.data + line->name_offset, line->name_size};
    return take_field(&rest);
}

static bool outranks(const struct kallsyms *kallsyms, const struct kallsyms_group *group,
                     const struct kallsyms_line *a, const struct kallsyms_line *b)
{
    struct span name_a = kallsyms_name(kallsyms, a);
    struct span name_b = kallsyms_name(kallsyms, b);
    uint64_t rank_a = alias_rank(a->type, name_a, group->owner);
    uint64_t rank_b = alias_rank(b->type, name_b, group->owner);
    if (rank_a != rank_b)
        return rank_a > rank_b;
    int order = memcmp(name_a.data, name_b.data, MIN(name_a.size, name_b.size));
    return order ? order > 0 : name_a.size > name_b.size;
}

/*
 * Which of the aliases that end at line `last` names the address, whatever their order in the
 * file. What marks an end of the image's text or data names nothing.
 */
static const struct kallsyms_line *choose_alias(const struct kallsyms *kallsyms,
                                                const struct kallsyms_group *group, size_t last)
{
    const struct kallsyms_line *lines = group->lines.items;
    size_t first = last;
    bool at_end = is_image_mark(kallsyms_name(kallsyms, &lines[last]));
    while (first && lines[first - 1].address == lines[last].address && last - first < ALIAS_LIMIT)
        at_end |= is_image_mark(kallsyms_name(kallsyms, &lines[--first]));

    const struct kallsyms_line *chosen = NULL;
    for (size_t i = last + 1; i-- > first;) {
        if (at_end && is_end_mark(kallsyms_name(kallsyms, &lines[i])))
            continue;
        if (!chosen || outranks(kallsyms, group, &lines[i], chosen))
            chosen = &lines[i];
    }
    return chosen;
}

static void measure(const struct kallsyms *kallsyms, struct kallsyms_group *group)
{
    if (!group->lines.count)
        return;
    size_t last = group->lines.count - 1;
    uint64_t top = group->lines.items[last].address;
    group->start = group->lines.items[0].address;
    group->end = choose_alias(kallsyms, group, last) ? guessed_end(top) : top;
}

/* Keeps as the image the longest run of lines without a wide gap, and groups the others. */
static void set_strays_apart(struct kallsyms *kallsyms)
{
    struct kallsyms_group *image = &kallsyms->image;
    struct kallsyms_line *lines = image->lines.items;
    size_t count = image->lines.count;
    size_t best_first = 0;
    size_t best_count = 0;
    uint64_t best_weight = 0;
    for (size_t first = 0, next = 0; first < count; first = next) {
        uint64_t weight = 0;
        do {
            struct span name = {kallsyms->text.data + lines[next].name_offset,
                                lines[next].name_size};
            bool starts_text =
                name.size <= 6 && (span_is(name, "_stext") || span_is(name, "_text"));
            weight += starts_text ? count : kallsyms_is_code(&lines[next]);
            next++;
        } while (next < count && lines[next].address - lines[next - 1].address < IMAGE_GAP_LIMIT);
        if (weight > best_weight) {
            best_weight = weight;
            best_first = first;
            best_count = next - first;
        }
    }
    if (best_count == count)
        return;
    struct kallsyms_group *strays = ARENA_NEW(&kallsyms->arena, struct kallsyms_group);
    array_push(&kallsyms->groups, strays);
    for (size_t i = 0; i < count; i++)
        if (i - best_first >= best_count && kallsyms_is_code(&lines[i]))
            array_push(&strays->lines, lines[i]);
    memmove(lines, lines + best_first, best_count * sizeof *lines);
    image->lines.count = best_count;
}

static bool read_lines(struct kallsyms *kallsyms, const char *path, bool mode_in_low_bit,
                       struct notes *notes, struct error *error)
{
    size_t bad_lines[REPORTED_LINE_LIMIT];
    size_t bad_count = 0;
    size_t good_count = 0;
    struct upper_half upper = {0};
    struct lines lines = lines_of(kallsyms->text);
    array_reserve(&kallsyms->image.lines, kallsyms->text.size / 32);
    for (struct span text; lines_next(&lines, &text);) {
        struct parsed_line line;
        if (parse_line(text, &upper, &line)) {
            add_line(kallsyms, &line, mode_in_low_bit);
            good_count++;
        } else if (bad_count++ < REPORTED_LINE_LIMIT) {
            bad_lines[bad_count - 1] = lines.number;
        }
    }
    if (!good_count && !bad_count)
        return failure(error, "it is empty");
    if (good_count < bad_count)
        return failure(error,
                       "it is not a copy of /proc/kallsyms: line %zu is not ADDRESS TYPE NAME",
                       bad_lines[0]);
    for (size_t i = 0; i < MIN(bad_count, REPORTED_LINE_LIMIT); i++)
        notes_add(notes, "%s: line %zu is not ADDRESS TYPE NAME [MODULE], and was skipped", path,
                  bad_lines[i]);
    if (bad_count > REPORTED_LINE_LIMIT)
        notes_add(notes, "%s: skipped %zu more such lines", path, bad_count - REPORTED_LINE_LIMIT);
    return true;
}

static const char *problem_of(struct span text)
{
    if (text.size >= 4 && !memcmp(text.data, "\177ELF", 4))
        return "it is an ELF file; give a vmlinux with --vmlinux";
    if (text.size > UINT32_MAX)
        return "it is larger than 4 GiB";
    return lines_problem(text);
}

struct kallsyms *kallsyms_parse(struct span text, const char *path, bool mode_in_low_bit,
                                struct notes *notes, struct error *error)
{
    const char *problem = problem_of(text);
    if (problem) {
        error_set(error, ERROR_FAILURE, "%s", problem);
        return NULL;
    }
    struct kallsyms *kallsyms = NEW(struct kallsyms);
    kallsyms->text = text;
    kallsyms->is_hidden = true;
    if (!read_lines(kallsyms, path, mode_in_low_bit, notes, error)) {
        kallsyms_free(kallsyms);
        return NULL;
    }
    sort_lines(&kallsyms->image);
    set_strays_apart(kallsyms);
    measure(kallsyms, &kallsyms->image);
    array_each (group, &kallsyms->groups) {
        sort_lines(*group);
        measure(kallsyms, *group);
    }
    return kallsyms;
}

static void destroy(void *parsed)
{
    struct kallsyms *kallsyms = parsed;
    array_free(&kallsyms->image.lines);
    array_each (group, &kallsyms->groups)
        array_free(&(*group)->lines);
    array_free(&kallsyms->groups);
    table_free(&kallsyms->groups_by_owner);
    table_free(&kallsyms->names);
    arena_free(&kallsyms->arena);
    free(kallsyms);
}

void kallsyms_free(struct kallsyms *kallsyms)
{
    file_cache_release(kallsyms, destroy);
}

struct parsing {
    const char *path;
    bool mode_in_low_bit;
    struct notes *notes;
    struct error *error;
};

static void *parse_file(const struct file *const *files, void *context)
{
    const struct parsing *how = context;
    return kallsyms_parse(files[0]->bytes, how->path, how->mode_in_low_bit, how->notes, how->error);
}

struct kallsyms *kallsyms_of_file(const struct file *file, bool mode_in_low_bit,
                                  struct notes *notes, struct error *error)
{
    struct parsing how = {file->path, mode_in_low_bit, notes, error};
    return file_cache_parse(
        &(struct parse_request){parse_file, destroy, {file}, mode_in_low_bit, &how});
}

bool kallsyms_is_hidden(const struct kallsyms *kallsyms)
{
    return kallsyms->is_hidden;
}

const struct kallsyms_group *kallsyms_image(const struct kallsyms *kallsyms)
{
    return &kallsyms->image;
}

const struct kallsyms_group *kallsyms_owned_by(const struct kallsyms *kallsyms, const char *owner)
{
    return find_group(kallsyms, span_of_string(owner));
}

const struct kallsyms_group *kallsyms_group_at(const struct kallsyms *kallsyms, size_t index)
{
    return index < kallsyms->groups.count ? kallsyms->groups.items[index] : NULL;
}

bool kallsyms_address_of(const struct kallsyms *kallsyms, const char *name, uint64_t *address)
{
    size_t size = strlen(name);
    unsigned checksum = checksum_of(span_of_string(name)) & CHECKSUM_MASK;
    for (size_t i = 0; i < kallsyms->image.lines.count; i++) {
        const struct kallsyms_line *line = &kallsyms->image.lines.items[i];
        if (line->checksum == checksum && line->name_size == size &&
            !memcmp(kallsyms->text.data + line->name_offset, name, size)) {
            *address = line->address;
            return true;
        }
    }
    return false;
}

static const char *kept_name(struct kallsyms *kallsyms, const struct kallsyms_line *line)
{
    LOCKED(&kallsyms->lock);
    char *kept = table_get(&kallsyms->names, line->name_offset);
    if (!kept) {
        struct span name = kallsyms_name(kallsyms, line);
        kept = arena_copy(&kallsyms->arena, name.data, name.size);
        table_add(&kallsyms->names, line->name_offset, kept);
    }
    return kept;
}

/* `next` is the index of the first line above `line`. */
static struct symbol symbol_of(struct kallsyms *kallsyms, const struct kallsyms_group *group,
                               const struct kallsyms_line *line, size_t next)
{
    uint64_t end = guessed_end(line->address);
    if (next < group->lines.count) {
        uint64_t following = group->lines.items[next].address;
        if (group == &kallsyms->image || following - line->address < ALLOCATION_GAP_LIMIT)
            end = following;
    }
    enum symbol_binding binding = isupper(line->type) ? SYMBOL_GLOBAL : SYMBOL_LOCAL;
    return (struct symbol){.start = line->address,
                           .size = end - line->address,
                           .name = kept_name(kallsyms, line),
                           .binding = (line->type | 0x20) == 'w' ? SYMBOL_WEAK : binding,
                           .is_thumb = line->is_thumb,
                           .is_data = !kallsyms_is_code(line)};
}

bool kallsyms_find(struct kallsyms *kallsyms, const struct kallsyms_group *group, uint64_t address,
                   struct symbol *symbol)
{
    size_t next = count_up_to(group->lines.items, group->lines.count, address, address);
    const struct kallsyms_line *line = next ? choose_alias(kallsyms, group, next - 1) : NULL;
    if (!line)
        return false;
    *symbol = symbol_of(kallsyms, group, line, next);
    return address - symbol->start < symbol->size;
}

void kallsyms_each(struct kallsyms *kallsyms, const struct kallsyms_group *group,
                   void (*visit)(void *context, const struct symbol *symbol), void *context)
{
    const struct kallsyms_line *lines = group->lines.items;
    for (size_t first = 0, next = 0; first < group->lines.count; first = next) {
        while (next < group->lines.count && lines[next].address == lines[first].address)
            next++;
        if (!choose_alias(kallsyms, group, next - 1))
            continue;
        for (size_t i = first; i < next; i++) {
            struct symbol symbol = symbol_of(kallsyms, group, &lines[i], next);
            visit(context, &symbol);
        }
    }
}
