#include "resolve/binary.h"

#include "base/file_cache.h"
#include "base/lock.h"
#include "base/once.h"
#include "base/text.h"
#include "debuginfo/go_positions.h"
#include "image/decompress.h"
#include "image/elf_symbols.h"
#include "image/plt.h"
#include "resolve/leaf_exports.h"

struct opened_image {
    struct file *own_file; /* placed or decompressed here, or NULL */
    struct elf_image *image;
};

/* This and the next depend on nothing but files, so that recordings can share them. */
struct names {
    struct elf_image *loaded;
    struct elf_image *debug; /* or NULL */
    struct opened_image mini_debug;
    struct symbol_table symbols;
    enum reason gap; /* why an address between the symbols has no name */

    struct once stubs_once;
    struct arena stub_names;
    struct symbol_table stubs;
};

struct shared_dwarf {
    struct elf_image *image;
    struct debug_info *info;
};

/* Each part that is made on first use has its own lock, so a slow one holds up no other. */
struct binary {
    struct locator *locator;
    struct arena arena;
    const char *path;
    const char *container;
    struct section_place *places;
    size_t place_count;
    struct opened_image loaded;

    struct once debug_once;
    struct opened_image debug;
    const struct search *debug_search;

    struct once info_once;
    struct shared_dwarf *shared_dwarf; /* or NULL, if `info` is its own */
    struct debug_info *info;

    struct once go_once;
    bool has_go_table;
    struct go_table go_table;

    struct once names_once;
    struct names *names;
};

static bool open_placed(const struct binary *binary, const struct file *file,
                        struct opened_image *opened, struct error *error)
{
    opened->image = elf_image_open(file, error);
    if (!opened->image || elf_image_facts(opened->image)->type != ET_REL)
        return opened->image;
    elf_image_close(opened->image);
    opened->own_file = elf_place(file, binary->places, binary->place_count, error);
    opened->image = opened->own_file ? elf_image_open(opened->own_file, error) : NULL;
    return opened->image;
}

static void close_image(struct opened_image *opened)
{
    elf_image_close(opened->image);
    file_close(opened->own_file);
}

static void destroy_names(void *parsed)
{
    struct names *names = parsed;
    symbol_table_free(&names->symbols);
    symbol_table_free(&names->stubs);
    arena_free(&names->stub_names);
    close_image(&names->mini_debug);
    elf_image_close(names->debug);
    elf_image_close(names->loaded);
    free(names);
}

static void destroy_dwarf(void *parsed)
{
    struct shared_dwarf *dwarf = parsed;
    debug_info_close(dwarf->info);
    elf_image_close(dwarf->image);
    free(dwarf);
}

static const struct file *file_of(const struct elf_image *image)
{
    return image ? elf_image_facts(image)->file : NULL;
}

struct binary *binary_open(struct locator *locator, const struct file *file, const char *path,
                           const struct section_place *places, size_t place_count,
                           struct error *error)
{
    struct binary *binary = NEW(struct binary);
    binary->locator = locator;
    binary->path = arena_string(&binary->arena, path ? path : file->path);
    const char *root = strstr(file->path, "/root/");
    if (root && starts_with(file->path, "/proc/"))
        binary->container =
            arena_copy(&binary->arena, file->path, (size_t)(root - file->path) + strlen("/root"));
    binary->places = arena_new(&binary->arena, place_count, sizeof *places);
    binary->place_count = place_count;
    for (size_t i = 0; i < place_count; i++)
        binary->places[i] =
            (struct section_place){arena_string(&binary->arena, places[i].name), places[i].address};
    if (open_placed(binary, file, &binary->loaded, error))
        return binary;
    binary_close(binary);
    return NULL;
}

void binary_close(struct binary *binary)
{
    if (!binary)
        return;
    if (!binary->shared_dwarf)
        debug_info_close(binary->info);
    file_cache_release(binary->shared_dwarf, destroy_dwarf);
    file_cache_release(binary->names, destroy_names);
    close_image(&binary->debug);
    close_image(&binary->loaded);
    arena_free(&binary->arena);
    free(binary);
}

struct elf_image *binary_image(const struct binary *binary)
{
    return binary->loaded.image;
}

size_t binary_read(const struct binary *binary, uint64_t address, uint8_t *bytes, size_t size)
{
    struct span held = binary ? elf_image_bytes(binary->loaded.image, address) : (struct span){0};
    size = MIN(size, held.size);
    if (size)
        memcpy(bytes, held.data, size);
    return size;
}

static bool has_dwarf(const struct elf_image *image)
{
    return elf_image_has_section(image, ".debug_info");
}

static bool has_symtab(const struct elf_image *image)
{
    return elf_symbols_of_type(image, SHT_SYMTAB).count > 1;
}

/* Tools such as prelink move a file's code and keep its build-id. */
static bool has_same_layout(const struct elf_image *debug, const struct elf_image *loaded)
{
    const struct elf_section_header *ours = elf_image_header(loaded, ".text");
    const struct elf_section_header *theirs = elf_image_header(debug, ".text");
    return elf_image_facts(loaded)->type == ET_REL || !ours || !theirs ||
           (ours->address == theirs->address && ours->size == theirs->size);
}

static enum reason judge_debug_file(void *context, struct candidate *candidate, struct error *why)
{
    const struct elf_image *loaded = binary_image(context);
    struct elf_image *debug = elf_image_open(candidate->file, why);
    if (!debug)
        return REASON_FILE_DAMAGED;
    enum reason verdict = REASON_NONE;
    if (!has_same_layout(debug, loaded))
        verdict = refusal(why, REASON_BUILD_ID_MISMATCH, "its code lies at other addresses");
    else if (!has_dwarf(debug) && (has_symtab(loaded) || !has_symtab(debug)))
        verdict = refusal(why, REASON_FILE_MISSING, "it has no debug information");
    elf_image_close(debug);
    return verdict;
}

static void read_debug_link(struct elf_image *image, struct wanted_file *wanted)
{
    struct elf_section link;
    if (!elf_image_section(image, ".gnu_debuglink", &link))
        return;
    struct reader reader = reader_of(link.bytes, elf_image_facts(image)->big_endian);
    const char *name = read_string(&reader);
    read_skip(&reader, 3 - strlen(name) % 4);
    wanted->link_crc = read_u32(&reader);
    if (!reader.failed && name[0])
        wanted->link_name = name;
}

static void find_debug_file(struct binary *binary)
{
    struct elf_image *loaded = binary->loaded.image;
    if (has_dwarf(loaded) && has_symtab(loaded))
        return;
    struct wanted_file wanted = {
        .role = ROLE_DEBUG,
        .path = binary->path,
        .program = binary->path,
        .container = binary->container,
        .build_id = elf_image_facts(loaded)->build_id,
        .judge = judge_debug_file,
        .context = binary,
    };
    read_debug_link(loaded, &wanted);
    binary->debug_search = locate(binary->locator, &wanted);
    if (!binary->debug_search->failure)
        open_placed(binary, binary->debug_search->found.file, &binary->debug, NULL);
}

struct elf_image *binary_debug_image(struct binary *binary)
{
    if (once_begin(&binary->debug_once)) {
        find_debug_file(binary);
        once_end(&binary->debug_once);
    }
    return binary->debug.image;
}

const struct search *binary_debug_search(struct binary *binary)
{
    binary_debug_image(binary);
    return binary->debug_search;
}

static const struct file *find_companion(void *context, enum debug_companion kind, const char *path,
                                         const struct build_id *id)
{
    static const enum file_role roles[] = {
        [COMPANION_DWZ] = ROLE_DWZ, [COMPANION_DWO] = ROLE_DWO, [COMPANION_DWP] = ROLE_DWP};
    struct binary *binary = context;
    struct wanted_file wanted = {
        .role = roles[kind],
        .path = kind == COMPANION_DWP ? binary->path : path,
        .program = binary->path,
        .build_id = id && kind == COMPANION_DWZ ? *id : (struct build_id){0},
    };
    return locate(binary->locator, &wanted)->found.file;
}

static const struct file *give_supplement(void *file, enum debug_companion kind, const char *path,
                                          const struct build_id *id)
{
    (void)path;
    (void)id;
    return kind == COMPANION_DWZ ? file : NULL;
}

static void *parse_dwarf(const struct file *const *files, void *context)
{
    (void)context;
    struct elf_image *image = elf_image_open(files[0], NULL);
    if (!image)
        return NULL;
    struct shared_dwarf *dwarf = NEW(struct shared_dwarf);
    dwarf->image = image;
    dwarf->info =
        debug_info_open(image, (struct companion_finder){give_supplement, (void *)files[1]});
    return dwarf;
}

/* Split DWARF is not shared: each recording seeks the .dwo files itself, as it comes to them. */
static struct shared_dwarf *share_dwarf(struct elf_image *image, struct companion_finder finder)
{
    struct parse_request request = {
        parse_dwarf, destroy_dwarf, {file_of(image), debug_info_find_supplement(image, finder)}};
    struct shared_dwarf *dwarf = file_cache_parse(&request);
    if (dwarf && dwarf->info && !debug_info_is_split(dwarf->info))
        return dwarf;
    file_cache_release(dwarf, destroy_dwarf);
    return NULL;
}

static void open_debug_info(struct binary *binary)
{
    struct elf_image *image = binary->loaded.image;
    if (!has_dwarf(image))
        image = binary_debug_image(binary);
    if (!image || !has_dwarf(image))
        return;
    struct companion_finder finder = {find_companion, binary};
    binary->shared_dwarf = file_cache_is_on() ? share_dwarf(image, finder) : NULL;
    binary->info =
        binary->shared_dwarf ? binary->shared_dwarf->info : debug_info_open(image, finder);
}

struct debug_info *binary_debug_info(struct binary *binary)
{
    if (once_begin(&binary->info_once)) {
        open_debug_info(binary);
        once_end(&binary->info_once);
    }
    return binary->info;
}

const struct go_table *binary_go_table(struct binary *binary)
{
    if (once_begin(&binary->go_once)) {
        binary->has_go_table = go_table_open(&binary->go_table, binary->loaded.image);
        once_end(&binary->go_once);
    }
    return binary->has_go_table ? &binary->go_table : NULL;
}

size_t binary_positions(struct binary *binary, uint64_t address, struct source_position *positions,
                        size_t capacity)
{
    struct debug_info *info = binary_debug_info(binary);
    size_t count = info ? debug_info_positions(info, address, positions, capacity) : 0;
    const struct go_table *go = count ? NULL : binary_go_table(binary);
    return go ? go_positions(go, address, positions, capacity) : count;
}

static struct elf_image *open_mini_debug(struct names *names)
{
    struct opened_image *mini = &names->mini_debug;
    struct elf_section section;
    if (elf_image_section(names->loaded, ".gnu_debugdata", &section))
        mini->own_file = decompress_file(file_of(names->loaded)->path, section.bytes, NULL);
    if (mini->own_file)
        mini->image = elf_image_open(mini->own_file, NULL);
    return mini->image;
}

static bool collect_symtab(struct names *names, const struct elf_image *image)
{
    return image && elf_symbols_collect(&names->symbols, image, SHT_SYMTAB, names->loaded);
}

static void *parse_names(const struct file *const *files, void *context)
{
    (void)context;
    struct names *names = NEW(struct names);
    struct elf_image *loaded = names->loaded = elf_image_open(files[0], NULL);
    names->debug = files[1] ? elf_image_open(files[1], NULL) : NULL;
    /* It has been opened once, but may have been written over since. */
    names->gap = loaded ? REASON_BETWEEN_SYMBOLS : REASON_FILE_DAMAGED;
    if (loaded && !collect_symtab(names, loaded) && !collect_symtab(names, names->debug)) {
        /* MiniDebugInfo holds only what the dynamic table lacks. */
        collect_symtab(names, open_mini_debug(names));
        elf_symbols_collect(&names->symbols, loaded, SHT_DYNSYM, loaded);
        collect_leaf_exports(&names->symbols, loaded);
        struct go_table go;
        if (go_table_open(&go, loaded))
            go_table_collect(&go, &names->symbols);
        bool is_damaged = elf_image_has_section(loaded, ".symtab") &&
                          !elf_symbols_of_type(loaded, SHT_SYMTAB).count;
        names->gap = is_damaged ? REASON_FILE_DAMAGED : REASON_NO_SYMBOLS;
    }
    symbol_table_finish(&names->symbols);
    return names;
}

static void load_names(struct binary *binary)
{
    struct elf_image *loaded = binary->loaded.image;
    struct parse_request request = {parse_names, destroy_names, {file_of(loaded)}};
    if (has_symtab(loaded)) {
        binary->names = file_cache_parse(&request);
        if (binary->names->gap == REASON_BETWEEN_SYMBOLS)
            return;
        file_cache_release(binary->names, destroy_names);
        binary->names = NULL;
    }
    request.files[1] = file_of(binary_debug_image(binary));
    binary->names = file_cache_parse(&request);
}

static struct names *names_of(struct binary *binary)
{
    if (once_begin(&binary->names_once)) {
        load_names(binary);
        once_end(&binary->names_once);
    }
    return binary->names;
}

static const struct symbol_table *symbols_of(struct binary *binary)
{
    return &names_of(binary)->symbols;
}

static const struct symbol_table *stubs_of(struct binary *binary)
{
    struct names *names = names_of(binary);
    if (once_begin(&names->stubs_once)) {
        if (names->loaded)
            plt_collect(&names->stubs, &names->stub_names, names->loaded, &names->symbols);
        symbol_table_finish(&names->stubs);
        once_end(&names->stubs_once);
    }
    return &names->stubs;
}

enum reason binary_symbol(struct binary *binary, uint64_t address, struct symbol *symbol)
{
    const struct symbol *found = symbol_table_find(symbols_of(binary), address);
    /* Linkers have their own words: _PROCEDURE_LINKAGE_TABLE_, __plt_NAME, 1b.plt_call.NAME. */
    if (plt_holds(binary->loaded.image, address) &&
        (!found || found->is_untyped || found->is_data || strstr(found->name, "plt_"))) {
        const struct symbol *stub = symbol_table_find(stubs_of(binary), address);
        found = stub ? stub : found;
    }
    if (!found)
        return binary->names->gap;
    *symbol = *found;
    return REASON_NONE;
}

const struct symbol *binary_aliases(struct binary *binary, uint64_t address, size_t *count)
{
    return symbol_table_aliases(symbols_of(binary), address, count);
}

void binary_each_symbol(struct binary *binary,
                        void (*visit)(void *context, const struct symbol *symbol), void *context)
{
    const struct symbol_table *tables[] = {symbols_of(binary), stubs_of(binary)};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        array_each (symbol, &tables[i]->symbols)
            visit(context, symbol);
}
