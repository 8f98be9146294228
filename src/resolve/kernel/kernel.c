/* Finds the object of a kernel address: a KSYMBOL, a module, the image, or what kallsyms adds. */
#include "resolve/kernel/state.h"

struct kernels *kernels_create(struct resolver *resolver)
{
    struct kernels *kernels = NEW(struct kernels);
    kernels->resolver = resolver;
    kernels->context = resolver_context(resolver);
    return kernels;
}

void kernels_destroy(struct kernels *kernels)
{
    struct kernel *kernel;
    for (size_t at = 0; (kernel = table_next(&kernels->by_mapping, &at));) {
        array_free(&kernel->image.patch_sites);
        binary_close(kernel->vmlinux.binary);
        kallsyms_copy_free(&kernel->first_copy);
        kallsyms_copy_free(&kernel->own_copy);
        array_free(&kernel->kcore.ranges);
        module_list_free(&kernel->kcore.modules);
        table_free(&kernel->objects);
    }
    table_free(&kernels->by_mapping);
    table_free(&kernels->guest_code);
    bpf_info_free(&kernels->bpf);
    array_free(&kernels->poked);
    arena_free(&kernels->arena);
    free(kernels);
}

void kernel_adopt(struct kernel *kernel, struct kernel_object *object, const char *path)
{
    const struct resolver_context *context = kernel->kernels->context;
    object->kernel = kernel;
    object->object.in_kernel = true;
    object->object.in_guest = kernel->guest_pid;
    object->object.guest_pid = kernel->guest_pid;
    object->object.path = object->object.name = path;
    if (!object->object.recorded_path)
        object->object.recorded_path = path;
    object->object.arch = kernel->arch;
    object->object.big_endian = context->info->big_endian;
    resolver_adopt(kernel->kernels->resolver, &object->object);
}

const char *kernel_source_of(struct kernel *kernel, const struct candidate *candidate)
{
    return printable(&kernel->kernels->arena, candidate->file->path);
}

bool kernel_count_file(size_t *count, size_t limit, struct error *why)
{
    return ++*count <= limit ||
           failure(why, "%zu such files have been read, which is the limit", limit);
}

void relay_symbol(void *relay, const struct symbol *symbol)
{
    const struct symbol_relay *onward = relay;
    struct symbol moved = *symbol;
    moved.start += onward->slide;
    if (is_within(moved.start, onward->start, onward->end))
        onward->visit(onward->context, &moved);
}

/* Old versions of perf, and some architectures, stretch the mapping up to whatever comes next. */
static uint64_t real_end_of(const struct kernel *kernel)
{
    const struct mapping *mapping = kernel->mapping;
    if (!kernel->reference || mapping->start != kernel->reference ||
        mapping->end - mapping->start > IMAGE_SIZE_LIMIT)
        return 0;
    const struct region *next = regions_from(kernel->modules, mapping->end);
    return next && next->start <= mapping->end + 1 ? 0 : mapping->end;
}

static void read_mapping(struct kernel *kernel)
{
    const struct resolver_context *context = kernel->kernels->context;
    const struct mapping *mapping = kernel->mapping;
    const char *path = mapping->backing->path;
    kernel->build_id = mapping->backing->build_id;
    kernel->reference_name = ends_with(path, "_stext") ? "_stext" : "_text";
    kernel->reference = mapping->offset;
    /* simpleperf leaves the offset zero, and starts the mapping at the symbol instead. */
    if (!mapping->offset && context->info->from_simpleperf && ends_with(path, "text"))
        kernel->reference = mapping->start;
    kernel->mapped_end = real_end_of(kernel);
}

/* Free memory reads as zeros, or on x86 as breakpoints. */
static bool was_free(struct kernel *kernel, uint64_t address)
{
    uint8_t bytes[16];
    size_t size = kernel_read_kcore(kernel, address, bytes, sizeof bytes, &(struct code_origin){0});
    return !size || ((bytes[0] == 0 || bytes[0] == 0xcc) && !memcmp(bytes, bytes + 1, size - 1));
}

/* Code that has no name may still have bytes, and a trace can be followed through it. */
static size_t read_elsewhere(struct kernel_object *object, uint64_t address, uint8_t *bytes,
                             size_t size, struct code_origin *origin)
{
    const struct kcore *kcore = kernel_kcore(object->kernel);
    /* Nothing says that the address is code, and a running kernel's data is not ours to copy. */
    if (kcore->found && kcore->found->origin == ORIGIN_RECORDING &&
        !was_free(object->kernel, address)) {
        origin->caveat = kcore_caveat(kcore);
        return kernel_read_kcore(object->kernel, address, bytes, size, origin);
    }
    origin->remedy = "load the code first, and then record with perf record --kcore";
    return 0;
}

static void add_elsewhere(struct kernel *kernel)
{
    static const struct object_ops ops = {.name = name_nothing, .read = kernel_object_read};
    kernel->elsewhere = (struct kernel_object){
        .object = {.ops = &ops,
                   .kind = OBJECT_NONE,
                   .missing = kernel->guest_pid ? REASON_GUEST_CODE : REASON_NO_MAPPING},
        .end = UINT64_MAX,
        .read_stored = read_elsewhere,
    };
    if (kernel->guest_pid)
        kernel->elsewhere.object.remedy =
            "give --guestmount DIR or --guestkallsyms FILE, with a copy of the guest's "
            "/proc/kallsyms that was made while this code was loaded";
    else
        kernel->elsewhere.object.remedy =
            "give --kallsyms FILE, a copy of /proc/kallsyms made while this module or trampoline "
            "was loaded; for BPF, record as root with sysctl net.core.bpf_jit_kallsyms=1";
    kernel_adopt(kernel, &kernel->elsewhere, "[unknown]");
}

/* Each pass over the recording makes its mappings anew. */
static bool is_kernel_of(const void *value, const void *wanted)
{
    const struct kernel *kernel = value;
    const struct kernel_space *space = wanted;
    const struct mapping *a = kernel->mapping;
    const struct mapping *b = space->core;
    return kernel->guest_pid == space->guest_pid &&
           (a == b || (a && b && a->backing == b->backing && a->start == b->start &&
                       a->end == b->end && a->offset == b->offset));
}

static struct kernel *add_kernel(struct kernels *kernels, const struct kernel_space *space,
                                 uint64_t hash)
{
    struct kernel *kernel = ARENA_NEW(&kernels->arena, struct kernel);
    kernel->kernels = kernels;
    kernel->guest_pid = space->guest_pid;
    kernel->mapping = space->core;
    kernel->modules = space->modules;
    kernel->arch = kernels->context->arch;
    kernel->host = space->host;
    kernel->has_borrowed_mappings = space->is_borrowed;
    if (space->core) {
        read_mapping(kernel);
    } else if (!space->guest_pid) {
        const struct build_id *id =
            recording_build_id(kernels->context->recording, "[kernel.kallsyms]", -1);
        kernel->build_id = id ? *id : kernel->build_id;
    }
    if (space->guest_pid)
        guest_prepare(kernel);
    kernel_load_image(kernel);
    add_elsewhere(kernel);
    table_add(&kernels->by_mapping, hash, kernel);
    return kernel;
}

struct kernel *kernel_of_view(struct kernels *kernels, const struct view *view)
{
    const struct kernel_space *space = view->kernel;
    struct kernel *kernel = atomic_load_explicit(&kernels->latest, memory_order_acquire);
    if (kernel && is_kernel_of(kernel, space))
        return kernel;

    LOCKED(&kernels->lock);
    const struct mapping *core = space->core;
    uint64_t hash = (uint32_t)space->guest_pid;
    if (core)
        hash = hash_mix(hash_mix(hash_mix(hash, (uintptr_t)core->backing), core->offset),
                        hash_mix(core->start, core->end));
    kernel = table_find(&kernels->by_mapping, hash, is_kernel_of, space);
    if (!kernel)
        kernel = add_kernel(kernels, space, hash);
    atomic_store_explicit(&kernels->latest, kernel, memory_order_release);
    return kernel;
}

static struct kernel_object *object_of_mapping(struct kernel *kernel, const struct mapping *mapping)
{
    struct backing *backing = mapping->backing;
    struct kernel_object *object = atomic_load_explicit(&backing->resolved, memory_order_acquire);
    if (object && object->kernel == kernel && object->start == mapping->start)
        return object;

    LOCKED(&kernel->kernels->lock);
    uint64_t key = hash_mix((uintptr_t)backing, mapping->start);
    object = table_get(&kernel->objects, key);
    if (!object) {
        object = backing->kind == BACKING_MODULE ? module_of_mapping(kernel, mapping)
                                                 : routine_of_mapping(kernel, mapping);
        table_add(&kernel->objects, key, object);
    }
    atomic_store_explicit(&backing->resolved, object, memory_order_release);
    return object;
}

/*
 * With page-table isolation, x86-64 kernels 4.14 to 4.19 ran system calls through a copy of one
 * page of their text, in the entry area of each CPU. Returns the address in the original, or 0.
 */
static uint64_t behind_entry_trampoline(const struct kernel *kernel, const struct mapping *mapping,
                                        uint64_t address)
{
    enum { AREA_SIZE = 0x2c000, OFFSET_IN_AREA = 0x6000, CPU_LIMIT = 8192 };
    const uint64_t first_area = 0xfffffe0000000000U;
    uint64_t offset = (address - first_area) % AREA_SIZE - OFFSET_IN_AREA;
    if (mapping) {
        if (is_within(mapping->offset, kernel->image.start, kernel->image.end))
            return mapping_file_offset(mapping, address);
        offset = address - mapping->start;
    } else if ((address - first_area) / AREA_SIZE >= CPU_LIMIT) {
        return 0;
    }
    return kernel->entry_trampoline && offset < KERNEL_PAGE ? kernel->entry_trampoline + offset : 0;
}

static bool set_place(struct place *place, struct kernel_object *object, uint64_t address,
                      const struct mapping *mapping)
{
    bool counts_from_start =
        object->object.kind == OBJECT_MODULE || object->object.kind == OBJECT_BPF;
    *place = (struct place){.object = &object->object,
                            .address = address,
                            .file_offset = counts_from_start ? address - object->start : address,
                            .mapping = mapping,
                            .claim.identity = object->identity};
    return true;
}

/* A module's length counts its data, which newer kernels put elsewhere: other code may follow. */
static bool place_in_module(struct kernel *kernel, const struct view *view,
                            const struct mapping *mapping, uint64_t address, struct place *place)
{
    struct kernel_object *module = object_of_mapping(kernel, mapping);
    if (!module->code_end || address < page_end_of(module->code_end - 1))
        return set_place(place, module, address, mapping);
    struct naming naming = object_name(&module->object, address);
    if (!naming.missing && naming.symbol.is_data)
        return set_place(place, module, address, mapping);

    LOCKED(&kernel->kernels->lock);
    struct kernel_object *other = kernel_unmapped_object(kernel, view, address, module);
    if (other)
        return set_place(place, other, address, NULL);
    if (!module->is_split)
        return set_place(place, module, address, mapping);
    set_place(place, &kernel->elsewhere, address, NULL);
    return false;
}

/* Without symbols there is no telling where the image ends, or even where it starts. */
static bool may_be_in_image(const struct kernel *kernel, uint64_t address)
{
    if (!kernel->reference)
        return kernel->missing != REASON_NONE;
    return kernel->missing && !kernel->mapped_end &&
           is_within(address, kernel->mapping->start, kernel->mapping->end);
}

bool kernels_place(struct kernels *kernels, const struct view *view, uint64_t address,
                   struct place *place)
{
    struct kernel *kernel = kernel_of_view(kernels, view);
    const struct mapping *core = kernel->ignores_mappings ? NULL : view->kernel->core;
    const struct mapping *mapping = regions_find(view->kernel->symbols, address);
    if (mapping)
        return set_place(place, object_of_mapping(kernel, mapping), address, mapping);
    if (is_within(address, kernel->image.start, kernel->image.end))
        return set_place(place, &kernel->image, address, core);

    mapping = kernel->ignores_mappings ? NULL : regions_find(view->kernel->modules, address);
    bool is_module = mapping && mapping->backing->kind == BACKING_MODULE;
    if (is_module && mapping->start)
        return place_in_module(kernel, view, mapping, address, place);
    if (is_module)
        mapping = NULL; /* its address was hidden */
    uint64_t original = behind_entry_trampoline(kernel, mapping, address);
    if (original)
        return set_place(place, &kernel->image, original, mapping);

    LOCKED(&kernels->lock);
    struct kernel_object *object = kernel_unmapped_object(kernel, view, address, NULL);
    if (object || mapping)
        return set_place(place, object ? object : &kernel->image, address, mapping);
    if (may_be_in_image(kernel, address))
        set_place(place, &kernel->image, address, core);
    else
        set_place(place, &kernel->elsewhere, address, NULL);
    return false;
}
