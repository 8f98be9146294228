#include "debuginfo/debug_info.h"

#include "base/once.h"
#include "debuginfo/companions.h"
#include "debuginfo/identities.h"
#include "debuginfo/line_table.h"
#include "debuginfo/variables.h"

#include <inttypes.h>

/* What has been read of a unit that an address led to. */
struct unit_contents {
    struct once split_once; /* sets `functions.unit` */
    struct once lines_once;
    struct line_table lines;
    struct functions functions;
};

struct debug_info {
    struct elf_image *image;
    struct debug_problem problem;
    struct companions companions;
    struct dwarf_file file;

    struct once units_once;
    struct code_ranges units;
    _Atomic(struct unit_contents *) *contents; /* by unit */
    struct lock contents_lock;                 /* for filling those slots */
    struct once aranges_once;                  /* on the first address that no unit claims */
    struct code_ranges aranges;

    struct once definitions_once;
    struct table definitions; /* by the hash of the name */

    struct once variables_once;
    struct variables variables;
};

struct debug_info *debug_info_open(struct elf_image *image, struct companion_finder finder)
{
    if (!elf_image_has_section(image, ".debug_info"))
        return NULL;
    struct debug_info *info = NEW(struct debug_info);
    info->image = image;
    info->companions.image = image;
    info->companions.finder = finder;
    info->companions.problem = &info->problem;
    info->file.supplement = companions_supplement;
    info->file.context = &info->companions;
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    for (size_t i = 0; info->contents && i < info->file.units.count; i++) {
        if (!info->contents[i])
            continue;
        line_table_free(&info->contents[i]->lines);
        functions_free(&info->contents[i]->functions);
        free(info->contents[i]);
    }
    free(info->contents);
    table_free(&info->definitions);
    variables_free(&info->variables);
    code_ranges_free(&info->aranges);
    code_ranges_free(&info->units);
    dwarf_file_free(&info->file);
    companions_free(&info->companions);
    arena_free(&info->problem.arena);
    free(info);
}

static const char *path_of(const struct debug_info *info)
{
    return elf_image_facts(info->image)->file->path;
}

static uint64_t lowest_code(const struct elf_image *image)
{
    if (elf_image_facts(image)->type == ET_REL)
        return 0;
    size_t count;
    const struct elf_segment *segments = elf_image_segments(image, &count);
    uint64_t lowest = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        if (segments[i].executable)
            lowest = MIN(lowest, segments[i].address);
    }
    /* A segment at address 0 starts with the ELF header. */
    return lowest == UINT64_MAX || !lowest ? sizeof(Elf32_Ehdr) : lowest;
}

static void index_unit(void *context, struct unit *unit, const struct entry *root)
{
    struct debug_info *info = context;
    code_ranges_add_entry(&info->units, unit, root, info->file.units.count - 1);
}

/* Only this section lists some code: in strict DWARF 2, and functions that BOLT has moved. */
static void index_address_ranges(struct debug_info *info)
{
    struct dwarf_file *file = &info->file;
    struct reader section =
        reader_of(dwarf_section(info->image, ".debug_aranges"), file->big_endian);
    while (section.left) {
        uint8_t offset_size;
        struct reader set = read_unit_body(&section, &offset_size);
        read_skip(&set, 2); /* the version */
        const struct unit *unit = dwarf_file_unit_at(file, read_word(&set, offset_size));
        if (!unit)
            continue;
        unsigned size = unit->encoding.address_size;
        unsigned header_size = 3U * offset_size;
        read_skip(&set, 2 + -header_size % (2 * size));
        while (set.left) {
            uint64_t start = read_word(&set, size);
            code_ranges_add(&info->aranges, file, start, start + read_word(&set, size),
                            (size_t)(unit - file->units.items));
        }
    }
    code_ranges_finish(&info->aranges, FIRST_WINS);
}

static void index_units(struct debug_info *info)
{
    struct dwarf_file *file = &info->file;
    dwarf_file_load(file, info->image, "");
    file->lowest_code = lowest_code(info->image);
    dwarf_file_list_units(file, index_unit, info);
    info->contents = memory_new(file->units.count, sizeof *info->contents);
    /* Of several copies of an inline function, the linker keeps the first. */
    code_ranges_finish(&info->units, FIRST_WINS);

    if (!file->sections.info.size)
        debug_problem_add(&info->problem, REASON_DEBUG_FORM_UNSUPPORTED,
                          "%s: .debug_info cannot be decompressed", path_of(info));
    if (file->unsupported_version)
        debug_problem_add(&info->problem, REASON_DEBUG_FORM_UNSUPPORTED, "%s: DWARF version %u",
                          path_of(info), file->unsupported_version);
    if (file->damaged)
        debug_problem_add(&info->problem, REASON_FILE_DAMAGED, "%s: .debug_info", path_of(info));
}

static void ensure_index(struct debug_info *info)
{
    if (info->units_once.is_done)
        return;
    /* Unpacking takes most of the time, and threads that would only wait can share it. */
    static const char *const large_sections[] = {".debug_info", ".debug_line", ".debug_str",
                                                 ".debug_abbrev", ".debug_rnglists"};
    for (size_t i = 0; i < COUNT_OF(large_sections); i++)
        elf_image_expand_unless_busy(info->image, large_sections[i]);
    if (once_begin(&info->units_once)) {
        index_units(info);
        once_end(&info->units_once);
    }
}

static bool is_skeleton(struct unit *unit, struct entry *root)
{
    return unit_entry_at(unit, unit->root_offset, root) && entry_value(root, AT_SPLIT_NAME).form;
}

bool debug_info_is_split(struct debug_info *info)
{
    ensure_index(info);
    struct entry root;
    array_each (unit, &info->file.units)
        if (is_skeleton(unit, &root))
            return true;
    return false;
}

static bool find_unit(struct debug_info *info, uint64_t address, size_t *index)
{
    ensure_index(info);
    if (code_ranges_find(&info->units, address, index))
        return true;
    if (once_begin(&info->aranges_once)) {
        index_address_ranges(info);
        once_end(&info->aranges_once);
    }
    return code_ranges_find(&info->aranges, address, index);
}

static struct unit_contents *contents_of(struct debug_info *info, size_t index)
{
    if (!info->contents[index]) {
        LOCKED(&info->contents_lock);
        if (!info->contents[index])
            info->contents[index] = NEW(struct unit_contents);
    }
    return info->contents[index];
}

static void report_damage(struct debug_info *info, const struct unit *unit, const char *part)
{
    debug_problem_add(&info->problem, REASON_FILE_DAMAGED, "%s: the %s of the unit at 0x%" PRIx64,
                      path_of(info), part, unit->offset);
}

/* Without its split unit, a skeleton still has the lines, and perhaps the inlined calls. */
static struct unit *unit_with_entries(struct debug_info *info, size_t index)
{
    struct unit_contents *contents = contents_of(info, index);
    if (once_begin(&contents->split_once)) {
        struct unit *unit = &info->file.units.items[index];
        struct entry root;
        struct unit *split =
            is_skeleton(unit, &root) ? companions_split_unit(&info->companions, unit, &root) : NULL;
        contents->functions.unit = split ? split : unit;
        once_end(&contents->split_once);
    }
    return contents->functions.unit;
}

/* The opened unit that holds the address, or NULL; and the function that does, or NULL. */
static struct unit_contents *contents_at(struct debug_info *info, uint64_t address,
                                         struct function_body **body)
{
    size_t index;
    *body = NULL;
    if (!find_unit(info, address, &index))
        return NULL;
    struct unit *unit = &info->file.units.items[index];
    struct unit_contents *contents = contents_of(info, index);
    if (once_begin(&contents->lines_once)) {
        unit_with_entries(info, index);
        struct entry root;
        if (unit_entry_at(unit, unit->root_offset, &root) &&
            !line_table_read(&contents->lines, unit, &root))
            report_damage(info, unit, "line table");
        once_end(&contents->lines_once);
    }
    *body = functions_find(&contents->functions, address);
    if (contents->functions.damaged && atomic_exchange(&contents->functions.damaged, false))
        report_damage(info, unit, "entries");
    return contents;
}

static struct source_position position_of(struct line_table *lines, uint64_t file, uint32_t line)
{
    return (struct source_position){NULL, line_table_path(lines, file), line,
                                    .md5 = line_table_md5(lines, file)};
}

size_t debug_info_positions(struct debug_info *info, uint64_t address,
                            struct source_position *positions, size_t capacity)
{
    struct function_body *body;
    struct unit_contents *contents = capacity ? contents_at(info, address, &body) : NULL;
    if (!contents)
        return 0;
    const struct line_row *row = line_table_find(&contents->lines, address);
    struct source_position here = {0};
    if (row)
        here = position_of(&contents->lines, row->file, row->line);
    size_t count = 0;
    for (struct inlined_call *call = body ? innermost_call(body, address) : NULL; call;
         call = call_around(body, call)) {
        here.function = called_name(&contents->functions, call);
        here.start_line = call->start_line;
        if (here.function && count < capacity - 1)
            positions[count++] = here;
        here = position_of(&contents->lines, call->file, call->line);
    }
    here.start_line = body ? body->start_line : 0;
    positions[count] = here;
    return count || here.file ? count + 1 : 0;
}

const char *debug_info_function(struct debug_info *info, uint64_t address)
{
    struct function_body *body;
    const struct unit_contents *contents = contents_at(info, address, &body);
    return body ? entry_name(contents->functions.unit, body->offset) : NULL;
}

const char *debug_info_callee(struct debug_info *info, uint64_t return_address)
{
    struct function_body *body;
    const struct unit_contents *contents = contents_at(info, return_address - 1, &body);
    return body ? callee_at(contents->functions.unit, body, return_address) : NULL;
}

bool debug_info_defines(struct debug_info *info, const char *name)
{
    ensure_index(info);
    if (once_begin(&info->definitions_once)) {
        for (size_t i = 0; i < info->file.units.count; i++)
            collect_definitions(unit_with_entries(info, i), &info->definitions);
        once_end(&info->definitions_once);
    }
    return table_get(&info->definitions, hash_string(name));
}

struct member debug_info_member(struct debug_info *info, const struct symbol *symbol,
                                uint64_t offset, struct text *path)
{
    ensure_index(info);
    if (once_begin(&info->variables_once)) {
        for (size_t i = 0; i < info->file.units.count; i++)
            variables_add_unit(&info->variables, unit_with_entries(info, i));
        once_end(&info->variables_once);
    }
    return variables_find_member(&info->variables, symbol, offset, path);
}

enum reason debug_info_problem(struct debug_info *info, const char **detail)
{
    LOCKED(&info->problem.lock);
    *detail = info->problem.detail;
    return info->problem.reason;
}
