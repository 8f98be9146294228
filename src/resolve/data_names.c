#include "resolve/data_names.h"

#include "resolve/address_sieve.h"
#include "resolve/binary.h"
#include "resolve/demangle.h"
#include "resolve/libraries.h"

#define DOUBT_NOTE "the names of data in "

enum { NAME_BITS = 10, LOAD_BITS = 6 };
/* How many regions may lie between a file's code and its data. */
enum { REACH = 6 };
/* The fault that grows a stack comes before the record of its new size. */
enum { STACK_GROWTH = 8 << 20 };

/* A file as one process has loaded it. */
struct load {
    uint64_t serial; /* of the user space */
    uint64_t start;  /* of its code */
    struct object *object;
    uint64_t bias; /* an address as it ran, less the object's */
    enum reason doubt;
};

struct known_name {
    uint64_t serial;
    const struct kernel_space *kernel;
    uint64_t address;
    struct data_name name;
    struct object *object;
    struct symbol symbol; /* at an object address */
    struct text text;     /* the variable, a NUL, and then the path */
};

struct data_namer {
    struct resolver *resolver;
    const struct object *doubted; /* with `doubt`: what the last note was about */
    enum reason doubt;
    struct known_name *last;
    uint64_t last_serial;
    enum cpu_mode last_mode;
    const char *last_raw_name;
    struct text last_name;
    struct load loads[1 << LOAD_BITS];
    struct known_name names[1 << NAME_BITS];
};

struct data_namer *data_namer_create(struct resolver *resolver)
{
    struct data_namer *namer = NEW_APART(struct data_namer);
    namer->resolver = resolver;
    return namer;
}

void data_namer_destroy(struct data_namer *namer)
{
    if (!namer)
        return;
    for (size_t i = 0; i < COUNT_OF(namer->names); i++)
        text_free(&namer->names[i].text);
    text_free(&namer->last_name);
    free(namer);
}

static bool is_in_kernel(const struct resolver *resolver, const struct view *view,
                         enum cpu_mode mode, uint64_t address)
{
    if (!is_kernel_mode(mode))
        return false;
    const struct arch *arch = resolver_context(resolver)->arch;
    const struct mapping *core = view->kernel->core;
    enum address_side side =
        arch && arch->side_of ? arch->side_of(address, core ? core->start : 0) : SIDE_AMBIGUOUS;
    return side == SIDE_AMBIGUOUS ? !regions_find(view->user->regions, address)
                                  : side == SIDE_KERNEL;
}

static void set_variable(struct data_namer *namer, struct known_name *known)
{
    const char *raw = known->symbol.name;
    if (raw != namer->last_raw_name) {
        AUTO_TEXT struct text plain = {0};
        if (resolver_context(namer->resolver)->options->no_demangle || !demangle(&plain, raw))
            text_add(&plain, raw);
        namer->last_name.size = 0;
        text_add_printable(&namer->last_name, plain.data, plain.size);
        namer->last_raw_name = raw;
    }
    known->text.size = 0;
    text_add_bytes(&known->text, namer->last_name.data, namer->last_name.size);
    known->name.variable = text_string(&known->text);
}

const char *data_names_doubt(struct notes *notes)
{
    notes_sort(notes);
    array_each (line, &notes->lines)
        if (starts_with(*line, DOUBT_NOTE))
            return *line;
    return NULL;
}

static void name_in_object(struct data_namer *namer, struct known_name *known,
                           struct object *object, uint64_t address, enum reason doubt)
{
    struct naming naming = object_name(object, address);
    const char *raw = naming.symbol.name;
    known->name.region = object->name;
    known->name.problem = naming.missing;
    if (naming.missing)
        return;
    /* A kallsyms without variables still has these markers, which would swallow all data. */
    if (object->in_kernel && (starts_with(raw, "__start_") || starts_with(raw, "__stop_") ||
                              (!naming.symbol.is_data && ends_with(raw, "text")))) {
        known->name.problem = REASON_BETWEEN_SYMBOLS;
        return;
    }
    known->name.problem = doubt ? doubt : naming.doubt;
    if (known->name.problem && (object != namer->doubted || known->name.problem != namer->doubt)) {
        namer->doubted = object;
        namer->doubt = known->name.problem;
        notes_add(resolver_context(namer->resolver)->notes, DOUBT_NOTE "%s are unverified (%s)",
                  object->recorded_path, reason_word(known->name.problem));
    }
    known->name.member.offset = address - naming.symbol.start;
    known->object = object;
    known->symbol = naming.symbol;
    set_variable(namer, known);
}

static void name_in_kernel(struct data_namer *namer, struct known_name *known,
                           const struct view *view, enum cpu_mode mode)
{
    struct place place = resolver_place(namer->resolver, view, mode, known->address);
    known->name.region = "[kernel]";
    if (place.mapping)
        name_in_object(namer, known, place.object, place.address, place.doubt);
}

static const struct mapping *code_of(const struct region *region)
{
    const struct mapping *mapping = region->mapping;
    return is_file_text(mapping) ? mapping : mapping->replaced;
}

static const struct load *load_of(struct data_namer *namer, const struct view *view,
                                  const struct region *code)
{
    struct load *load =
        &namer->loads[hash_mix(view->user->serial, code->start) >> (64 - LOAD_BITS)];
    if (load->object && load->serial == view->user->serial && load->start == code->start)
        return load;
    uint64_t probe = code->start + (code->end - code->start) / 2;
    struct place place = resolver_place(
        namer->resolver, view, view->kernel->guest_pid ? MODE_GUEST_USER : MODE_USER, probe);
    *load = (struct load){view->user->serial, code->start, place.object,
                          probe - place.address + place.claim.skew, place.doubt};
    return load;
}

/* The file that `mapping` is of, or whose zeroed data it may be: that starts at the file's end. */
static const struct mapping *file_of(const struct view *view, const struct mapping *mapping)
{
    if (!mapping || mapping->backing->kind != BACKING_ANONYMOUS)
        return mapping;
    const struct region *below = regions_before(view->user->regions, mapping->start);
    return below && below->mapping->end == mapping->start ? below->mapping : NULL;
}

/*
 * Unmapping leaves no record, so a library's code may be long gone, and its data needs a mapping as
 * proof. The program stays.
 */
static bool name_beside_code(struct data_namer *namer, struct known_name *known,
                             const struct view *view, const struct mapping *mapping,
                             const struct region *region)
{
    const struct mapping *code = code_of(region), *file = file_of(view, mapping);
    bool is_of_file = mapping && mapping->backing->kind != BACKING_ANONYMOUS;
    if ((is_of_file || !code->is_program) &&
        (!file || !same_string(file->backing->path, code->backing->path)))
        return false;
    const struct load *load = load_of(namer, view, region);
    uint64_t address = known->address - load->bias;
    const struct elf_image *image =
        load->object->kind == OBJECT_FILE ? object_image(load->object) : NULL;
    if (!image) {
        if (is_of_file)
            known->name.problem = object_name(load->object, address).missing;
        return false;
    }
    const struct elf_segment *segment = elf_image_segment_at(image, address);
    if (!segment || (is_of_file && !code->is_program &&
                     mapping_file_offset(mapping, known->address) !=
                         address - segment->address + segment->offset))
        return false;
    name_in_object(namer, known, load->object, address, load->doubt);
    return true;
}

static const struct region *nearest_code(const struct region *root, uint64_t address, bool upwards)
{
    const struct region *region = regions_from(root, address);
    if (!upwards && (!region || region->start > address))
        region = regions_before(root, address);
    for (int i = 0; region && i < REACH; i++) {
        if (code_of(region))
            return region;
        region = upwards ? regions_from(root, region->end) : regions_before(root, region->start);
    }
    return NULL;
}

static const char *region_name(const struct backing *backing)
{
    if (!*backing->shown)
        return "anon";
    return *backing->shown == '[' ? backing->shown : base_name(backing->shown);
}

static void name_in_process(struct data_namer *namer, struct known_name *known,
                            const struct view *view)
{
    const struct region *root = view->user->regions, *region = regions_from(root, known->address);
    const struct mapping *mapping =
        region && region->start <= known->address ? region->mapping : NULL;
    for (int upwards = 0; upwards < 2; upwards++) {
        const struct region *code = nearest_code(root, known->address, upwards);
        if (code && name_beside_code(namer, known, view, mapping, code))
            return;
    }
    if (!mapping && region && region->start - known->address <= STACK_GROWTH &&
        same_string(region->mapping->backing->path, "[stack]"))
        mapping = region->mapping;
    if (mapping)
        known->name.region = region_name(mapping->backing);
    else
        known->name.problem = REASON_NO_MAPPING;
}

static void add_member(struct known_name *known)
{
    struct text *text = &known->text;
    size_t size = text->size;
    text_add_char(text, '\0');
    text_room(text, size); /* so that the copy's source does not move */
    text_add_bytes(text, text->data, size);
    uint64_t bias;
    struct binary *binary = known->symbol.is_data ? object_binary(known->object, &bias) : NULL;
    struct debug_info *info = binary ? binary_debug_info(binary) : NULL;
    if (info) {
        struct symbol linked = known->symbol;
        linked.start -= bias;
        known->name.member = debug_info_member(info, &linked, known->name.member.offset, text);
    }
    known->name.variable = text_string(text);
    known->name.path = known->name.variable + size + 1;
}

static struct known_name *find_name(struct data_namer *namer, const struct view *view,
                                    enum cpu_mode mode, uint64_t address)
{
    bool in_kernel = is_in_kernel(namer->resolver, view, mode, address);
    uint64_t serial = in_kernel ? UINT64_MAX : view->user->serial;
    struct known_name *known = &namer->names[hash_mix(serial, address) >> (64 - NAME_BITS)];
    if (known->address == address && known->serial == serial && known->kernel == view->kernel)
        return known;
    known->serial = serial;
    known->kernel = view->kernel;
    known->address = address;
    known->name = (struct data_name){in_kernel};
    if (in_kernel)
        name_in_kernel(namer, known, view, mode);
    else
        name_in_process(namer, known, view);
    return known;
}

const struct data_name *data_name_of(struct data_namer *namer, const struct view *view,
                                     enum cpu_mode mode, uint64_t address, bool members)
{
    /* Each of a sample's fields asks. */
    struct known_name *known = namer->last;
    if (!known || known->address != address || known->kernel != view->kernel ||
        namer->last_serial != view->user->serial || namer->last_mode != mode) {
        known = namer->last = find_name(namer, view, mode, address);
        namer->last_serial = view->user->serial;
        namer->last_mode = mode;
    }
    if (members && known->name.variable && !known->name.path)
        add_member(known);
    return &known->name;
}
