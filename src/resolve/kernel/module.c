/* Modules: names from the .ko or from kallsyms, moved to where the module ran. */
#include "resolve/kernel/module.h"

char *module_name_of(const char *path)
{
    char *name = memory_string(*path == '[' ? path + 1 : base_name(path));
    char *suffix = *path == '[' ? strchr(name, ']') : strstr(name, ".ko");
    if (suffix)
        *suffix = '\0';
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return name;
}

static struct module *module_of(struct object *object)
{
    return CONTAINER_OF(object, struct module, base.object);
}

bool module_is_named(const struct kernel_object *object, const char *owner)
{
    return same_string(CONTAINER_OF(object, struct module, base)->name, owner);
}

bool module_has_in_file(const struct module *module, uint64_t address)
{
    array_each (section, &module->sections)
        if (address - section->address < section->size)
            return true;
    return false;
}

static bool name_by_lines(const struct module *module, uint64_t address, struct symbol *symbol)
{
    const struct loaded_module *loaded = &module->loaded;
    if (!loaded->lines ||
        !kallsyms_find(loaded->kallsyms, loaded->lines, address - loaded->slide, symbol))
        return false;
    symbol->start += loaded->slide;
    symbol->size = MIN(symbol->size, loaded->end - symbol->start);
    /* kallsyms has no sizes, and the page after the one with the last function may be anyone's. */
    if (module->base.is_split && !symbol->is_data)
        symbol->size = MIN(symbol->size, page_end_of(module->base.code_end - 1) - symbol->start);
    /* A function that the file knows has ended where the file says: a PLT may follow. */
    return symbol->start >= loaded->start && address - symbol->start < symbol->size &&
           !module_has_in_file(module, symbol->start) &&
           (!symbol->is_data || module->has_data_names);
}

static struct naming name_in_module(struct object *object, uint64_t address)
{
    const struct module *module = module_of(object);
    struct naming naming = {.missing = module->missing};
    if (naming.missing)
        return naming;
    if (module_has_in_file(module, address)) {
        naming.missing = binary_symbol(module->binary, address, &naming.symbol);
        naming.doubt = module->binary_doubt;
    } else if (name_by_lines(module, address, &naming.symbol) &&
               (!module->stubs_from || address < module->stubs_from || naming.symbol.is_data)) {
        naming.doubt = module->lines_doubt;
    } else {
        naming.missing = REASON_BETWEEN_SYMBOLS;
    }
    return naming;
}

static void each_module_symbol(struct object *object,
                               void (*visit)(void *context, const struct symbol *symbol),
                               void *context)
{
    const struct module *module = module_of(object);
    const struct loaded_module *loaded = &module->loaded;
    struct symbol_relay relay = {visit, context, 0, loaded->start, loaded->end};
    if (module->binary) {
        binary_each_symbol(module->binary, relay_symbol, &relay);
    } else if (loaded->lines) {
        relay.slide = loaded->slide;
        kallsyms_each(loaded->kallsyms, loaded->lines, relay_symbol, &relay);
    }
}

static struct binary *module_binary(struct object *object, uint64_t *bias)
{
    *bias = 0;
    return module_of(object)->missing ? NULL : module_of(object)->binary;
}

/* The list beside kcore says whether the module still lay there when the bytes were copied. */
static bool is_in_kcore(const struct module *module)
{
    const struct kcore *kcore = kernel_kcore(module->base.kernel);
    if (!kcore->found || module->is_displaced)
        return false;
    const struct listed_module *listed = module_list_find(&kcore->modules, module->name);
    if (!listed)
        return !kcore->modules.by_name.count && kcore->found->origin == ORIGIN_RECORDING;
    /* Only on s390 does a mapping start past the module's first byte, and never on a page then. */
    return module->base.start == listed->start ||
           ((module->base.start % KERNEL_PAGE || !module->has_mapping) &&
            module->base.start - listed->start < listed->size);
}

static size_t read_module(struct kernel_object *object, uint64_t address, uint8_t *bytes,
                          size_t size, struct code_origin *origin)
{
    const struct module *module = module_of(&object->object);
    size_t got =
        is_in_kcore(module) ? kernel_read_kcore(object->kernel, address, bytes, size, origin) : 0;
    if (got)
        return got;
    if (module_has_in_file(module, address) && !module->missing)
        got = binary_read(module->binary, address, bytes, size);
    if (got) {
        origin->source = module->binary_source;
        origin->is_unpatched = true;
        origin->caveat = "the .ko holds the code before the kernel relocated and patched it";
    } else if (module->binary) {
        origin->remedy = "the .ko has no code for this part of the module; record with perf record "
                         "--kcore";
    } else if (object->kernel->guest_pid) {
        origin->remedy = "give --guestmount DIR, with the guest's lib/modules and proc/version in "
                         "DIR/PID";
    } else {
        origin->remedy =
            "record with perf record --kcore, or give the module's .ko with --symfs DIR";
    }
    return got;
}

static void destroy_module(struct object *object)
{
    struct module *module = module_of(object);
    binary_close(module->binary);
    array_free(&module->sections);
    array_free(&module->base.patch_sites);
}

static bool check_file(struct module *module, const struct elf_image *image,
                       const struct candidate *candidate, struct loaded_module *loaded,
                       struct error *why)
{
    struct kernel *kernel = module->base.kernel;
    const struct elf_facts *facts = elf_image_facts(image);
    const struct arch *arch = kernel->arch;
    bool is_proven =
        build_id_matches(&facts->build_id, &module->base.object.build_id) && !module->is_as_on_host;
    if (facts->type != ET_REL || (!is_proven && arch && facts->machine != arch->elf_machine))
        return failure(why, "it is not a module of this architecture");

    module->sections.count = 0;
    bool agrees = module_lay_out(image, loaded, &module->sections, &kernel->kernels->arena);
    if (!module->sections.count)
        return failure(why, "nothing shows where its code lay");
    if (is_proven) {
        module->binary_doubt = REASON_NONE;
        loaded->lines = agrees ? loaded->lines : NULL;
    } else if (loaded->lines) {
        module->binary_doubt = module->lines_doubt;
        return agrees || failure(why, "its functions are not where kallsyms has them");
    } else if (module->is_as_on_host) {
        module->binary_doubt = REASON_NO_BUILD_ID;
    } else if (candidate->origin == ORIGIN_SYMFS || candidate->doubt == REASON_VOUCHED) {
        module->binary_doubt = REASON_VOUCHED;
    } else {
        return failure(why,
                       "no build-id was recorded; if it is the right one, give it with --symfs");
    }
    return true;
}

static struct binary *open_placed(const struct module *module, const struct file *file,
                                  struct error *why)
{
    size_t count = module->sections.count;
    AUTO_FREE struct section_place *places = memory_new(count, sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[i] = (struct section_place){module->sections.items[i].name,
                                           module->sections.items[i].address};
    return binary_open(module->base.kernel->kernels->context->locator, file, module->path, places,
                       count, why);
}

static enum reason judge_file(void *context, struct candidate *candidate, struct error *why)
{
    struct module *module = context;
    if (!kernel_count_file(&module->base.kernel->kernels->module_files_read, MODULE_FILE_LIMIT,
                           why))
        return REASON_FILE_MISSING;
    struct elf_image *image = elf_image_open(candidate->file, why);
    if (!image)
        return REASON_FILE_DAMAGED;
    struct loaded_module loaded = module->loaded;
    bool is_usable = check_file(module, image, candidate, &loaded, why);
    elf_image_close(image);
    module->binary = is_usable ? open_placed(module, candidate->file, why) : NULL;
    if (!module->binary) {
        module->sections.count = 0;
        return is_usable ? REASON_FILE_DAMAGED : REASON_FILE_UNVERIFIABLE;
    }
    module->loaded = loaded;
    module->binary_source = kernel_source_of(module->base.kernel, candidate);
    candidate->doubt = module->binary_doubt;
    return REASON_NONE;
}

static void find_file(struct kernel *kernel, struct module *module)
{
    struct wanted_file wanted = {.role = ROLE_MODULE,
                                 .path = module->path,
                                 .build_id = module->base.object.build_id,
                                 .pid = kernel->guest_pid,
                                 .judge = judge_file,
                                 .context = module};
    const struct search *search = locate(kernel->kernels->context->locator, &wanted);
    struct object *object = &module->base.object;
    if (module->binary) {
        object->search = search;
        object->names_source = module->binary_source;
    } else if (!module->loaded.lines) {
        bool is_absent = search->failure == REASON_FILE_MISSING ||
                         search->failure == REASON_FILE_UNVERIFIABLE || kernel->guest_pid;
        module->missing = kernel->missing ? kernel->missing : REASON_KERNEL_SYMBOLS_MISSING;
        module->missing = is_absent ? module->missing : search->failure;
        object->search = is_absent && kernel->missing ? kernel->first_copy.search : search;
        if (kernel->guest_pid)
            object->remedy = GUEST_REMEDY;
        else if (is_absent && !kernel->missing)
            object->remedy = "give --kallsyms FILE (a copy of /proc/kallsyms made while the module "
                             "was loaded), or its .ko with --symfs DIR";
    }
}

static struct module *new_module(struct kernel *kernel, const char *name, uint64_t start,
                                 uint64_t end)
{
    static const struct object_ops ops = {.name = name_in_module,
                                          .read = kernel_object_read,
                                          .binary = module_binary,
                                          .each_symbol = each_module_symbol,
                                          .screen_sample = module_screen_sample,
                                          .destroy = destroy_module};
    struct module *module = ARENA_NEW(&kernel->kernels->arena, struct module);
    module->base = (struct kernel_object){.object = {.ops = &ops, .kind = OBJECT_MODULE},
                                          .kernel = kernel,
                                          .start = start,
                                          .end = end,
                                          .read_stored = read_module};
    module->name = arena_string(&kernel->kernels->arena, name);
    module->loaded = (struct loaded_module){.start = start, .end = end};
    return module;
}

/* A guest that runs the host's kernel has the host's builds of that kernel's own modules. */
static void identify(struct module *module, const char *path, struct build_id build_id)
{
    const struct mapping *on_host =
        build_id.size ? NULL : guest_module_on_host(module->base.kernel, module->name);
    module->is_as_on_host = on_host;
    module->path = on_host ? on_host->backing->path : path;
    module->base.object.build_id = on_host ? on_host->backing->build_id : build_id;
}

static uint64_t code_end_of(const struct module *module)
{
    const struct loaded_module *loaded = &module->loaded;
    uint64_t end = loaded->lines ? loaded->lines->last_code + loaded->slide + 1 : 0;
    array_each (section, &module->sections)
        end = MAX(end, section->address + section->size);
    return end;
}

static void measure(struct module *module)
{
    module->base.code_end = code_end_of(module);
    module->base.is_split =
        module->has_mapping && module_is_split(module->base.kernel, module->loaded.lines,
                                               module->base.end - module->base.start);
}

static struct kernel_object *publish(struct module *module)
{
    struct arena *arena = &module->base.kernel->kernels->arena;
    kernel_adopt(module->base.kernel, &module->base,
                 printable(arena, arena_format(arena, "[%s]", module->name)));
    return &module->base;
}

struct kernel_object *module_of_mapping(struct kernel *kernel, const struct mapping *mapping)
{
    AUTO_FREE char *name = module_name_of(mapping->backing->path);
    struct module *module = new_module(kernel, name, mapping->start, mapping->end);
    struct object *object = &module->base.object;
    module->has_mapping = true;
    object->recorded_path = mapping->backing->shown;
    identify(module, mapping->backing->path, mapping->backing->build_id);

    module_find_lines(kernel, module);
    find_file(kernel, module);
    measure(module);
    module_find_stubs(module, mapping);
    if (module->stubs_from && !module->lines_doubt)
        object->remedy = "none is needed if this is the module's PLT, which has no names; if its "
                         "last function ran, give its .ko with --symfs DIR";

    /* No record tells of a module that is unloaded, or of the one that takes its place. */
    module->is_displaced = module_is_displaced(kernel, module);
    if (module->is_displaced &&
        (!module->binary || kernel->first_copy.origin == ORIGIN_RECORDING)) {
        module->missing = REASON_CONTRADICTED;
        object->names_source = NULL;
        object->remedy = "kallsyms has another module in its place; load and unload modules before "
                         "perf record starts";
    }
    if (!module->missing)
        module->base.identity = module->is_displaced ? IDENTITY_SUSPECT : IDENTITY_WEAK;
    return publish(module);
}

struct kernel_object *module_of_lines(struct kernel *kernel, struct kallsyms_copy *copy,
                                      const struct unmapped_code *code, enum reason doubt)
{
    struct module *module = new_module(kernel, code->group->owner, code->start, code->end);
    module->loaded.kallsyms = copy->kallsyms;
    module->loaded.lines = code->group;
    module->lines_doubt = doubt;
    module->base.object.search = copy->search;
    module->base.object.names_source = copy->source;
    identify(module, arena_format(&kernel->kernels->arena, "[%s]", module->name),
             (struct build_id){0});
    module->loaded.start -= module->loaded.start % KERNEL_PAGE;
    find_file(kernel, module);
    measure(module);
    module_find_stubs(module, NULL);
    return publish(module);
}
