/* The kernel proper: names from vmlinux or kallsyms, bytes from kcore or vmlinux. */
#include "image/kernel_elf.h"
#include "resolve/kernel/state.h"

#include <elf.h>
#include <inttypes.h>

/* A stripped vmlinux has no marks, but its layout tells the two that perf refers to. */
static bool linked_address_of(struct elf_image *image, const char *mark, uint64_t *address)
{
    if (vmlinux_mark(image, mark, address))
        return true;
    struct elf_section section;
    if (elf_image_has_section(image, ".symtab") ||
        (!(same_string(mark, "_text") && elf_image_section(image, ".head.text", &section)) &&
         !elf_image_section(image, ".text", &section)))
        return false;
    *address = section.address;
    return true;
}

static uint64_t slid_mark(const struct vmlinux *vmlinux, const char *name)
{
    uint64_t address;
    return vmlinux_mark(binary_image(vmlinux->binary), name, &address) ? address + vmlinux->slide
                                                                       : 0;
}

static bool starts_function(const void *source, uint64_t address)
{
    const struct vmlinux *vmlinux = source;
    struct symbol symbol;
    return !binary_symbol(vmlinux->binary, address - vmlinux->slide, &symbol) &&
           symbol.start == address - vmlinux->slide;
}

/* Where no build-id was recorded, the layout must speak for the file, or else the user. */
static bool check_layout(const struct kernel *kernel, struct vmlinux *vmlinux, bool is_vouched,
                         struct error *why)
{
    const struct kallsyms_copy *copy = &kernel->first_copy;
    enum length_check length =
        kernel_check_length(kernel, slid_mark(vmlinux, "_etext"), slid_mark(vmlinux, "_edata"));
    if (length == LENGTH_DIFFERS)
        return failure(why,
                       "neither its text nor its data ends after the recorded %#" PRIx64 " bytes",
                       kernel->mapped_end - kernel->reference);
    if (copy->kallsyms && !copy->doubt) {
        vmlinux->doubt = REASON_NONE;
        return kallsyms_copy_agrees(copy, starts_function, vmlinux) ||
               failure(why, "its functions are not where %s has them", copy->source);
    }
    return is_vouched || length == LENGTH_PROVES ||
           failure(why, "no build-id was recorded; if it is the right one, give it with --vmlinux");
}

static bool find_slide(const struct kernel *kernel, struct vmlinux *vmlinux, bool is_vouched,
                       struct error *why)
{
    struct elf_image *image = binary_image(vmlinux->binary);
    const struct kallsyms_copy *copy = &kernel->first_copy;
    const char *mark = kernel->reference ? kernel->reference_name : "_stext";
    uint64_t linked;
    if (!linked_address_of(image, mark, &linked))
        return failure(why, "it lacks %s, which the recorded kernel has", mark);

    uint64_t running = kernel->reference;
    if (running) {
        if (!kernel_check_reference(kernel, linked, why))
            return false;
    } else if (copy->kallsyms && kallsyms_address_of(copy->kallsyms, mark, &running)) {
        vmlinux->doubt = vmlinux->doubt ? vmlinux->doubt : copy->doubt;
    } else if (is_vouched) {
        running = linked;
        vmlinux->doubt = REASON_KALLSYMS_UNCHECKED;
    } else {
        return failure(why, "the recording does not say where the kernel lay");
    }
    vmlinux->slide = running - linked;
    vmlinux->start = vmlinux->end = running;

    size_t count;
    const struct elf_segment *segments = elf_image_segments(image, &count);
    for (size_t i = 0; i < count; i++) {
        uint64_t distance = MAX(segments[i].address, linked) - MIN(segments[i].address, linked);
        /* Per-CPU data and vectors are linked at addresses of their own, far from the text. */
        if (distance >= IMAGE_SIZE_LIMIT || segments[i].memory_size >= IMAGE_SIZE_LIMIT)
            continue;
        vmlinux->start = MIN(vmlinux->start, segments[i].address + vmlinux->slide);
        vmlinux->end =
            MAX(vmlinux->end, segments[i].address + segments[i].memory_size + vmlinux->slide);
    }
    return true;
}

static bool check_vmlinux(const struct kernel *kernel, struct vmlinux *vmlinux,
                          const struct candidate *candidate, struct error *why)
{
    const struct elf_facts *facts = elf_image_facts(binary_image(vmlinux->binary));
    const struct arch *arch = kernel->arch;
    bool is_vouched = is_given(candidate->origin);
    bool is_proven = build_id_matches(&facts->build_id, &kernel->build_id);
    if (!is_proven && arch && facts->machine != arch->elf_machine)
        return failure(why, "it is not for %s", arch->name);
    vmlinux->doubt = is_proven ? REASON_NONE : is_vouched ? REASON_VOUCHED : REASON_NO_BUILD_ID;
    return find_slide(kernel, vmlinux, is_vouched, why) &&
           (is_proven || check_layout(kernel, vmlinux, is_vouched, why));
}

static enum reason judge_vmlinux(void *context, struct candidate *candidate, struct error *why)
{
    struct kernel *kernel = context;
    const struct file *file = candidate->file;
    if (!kernel_count_file(&kernel->kernels->symbol_files_read, SYMBOL_FILE_LIMIT, why))
        return REASON_KERNEL_SYMBOLS_MISSING;
    struct vmlinux vmlinux = {
        .binary = binary_open(kernel->kernels->context->locator, file, file->path, NULL, 0, why)};
    if (!vmlinux.binary)
        return REASON_FILE_DAMAGED;
    if (!check_vmlinux(kernel, &vmlinux, candidate, why)) {
        binary_close(vmlinux.binary);
        return candidate->origin == ORIGIN_HOST ? REASON_KERNEL_SYMBOLS_MISSING
                                                : REASON_KERNEL_MISMATCH;
    }
    if (vmlinux.doubt && !vmlinux_fits_samples(kernel, &vmlinux, why)) {
        binary_close(vmlinux.binary);
        return REASON_CONTRADICTED;
    }
    candidate->doubt = vmlinux.doubt;
    vmlinux.source = kernel_source_of(kernel, candidate);
    kernel->vmlinux = vmlinux;
    return REASON_NONE;
}

static void find_vmlinux(struct kernel *kernel)
{
    struct wanted_file wanted = {.role = ROLE_VMLINUX,
                                 .build_id = kernel->build_id,
                                 .pid = kernel->guest_pid,
                                 .judge = judge_vmlinux,
                                 .context = kernel};
    kernel->vmlinux.search = locate(kernel->kernels->context->locator, &wanted);
}

static struct kernel *kernel_of(struct object *object)
{
    return CONTAINER_OF(object, struct kernel_object, object)->kernel;
}

static struct naming name_in_image(struct object *object, uint64_t address)
{
    const struct kernel *kernel = kernel_of(object);
    const struct vmlinux *vmlinux = &kernel->vmlinux;
    const struct kallsyms_copy *copy = &kernel->first_copy;
    struct naming naming = {.missing = kernel->missing ? kernel->missing : REASON_BETWEEN_SYMBOLS};
    if (!is_within(address, kernel->image.start, kernel->image.end))
        return naming;
    if (vmlinux->binary) {
        naming.missing = binary_symbol(vmlinux->binary, address - vmlinux->slide, &naming.symbol);
        naming.symbol.start += vmlinux->slide;
        naming.doubt = vmlinux->doubt;
        /* Its sizes overrule kallsyms, which has none; only a stripped file leaves the question. */
        if (!naming.missing || naming.missing == REASON_BETWEEN_SYMBOLS)
            return naming;
    }
    if (copy->kallsyms) {
        bool found = kallsyms_find(copy->kallsyms, kallsyms_image(copy->kallsyms),
                                   address - copy->slide, &naming.symbol);
        naming.symbol.start += copy->slide;
        naming.missing = found ? REASON_NONE : REASON_BETWEEN_SYMBOLS;
        naming.doubt = copy->doubt;
    }
    return naming;
}

static bool vmlinux_has_names(const struct kernel *kernel)
{
    struct binary *binary = kernel->vmlinux.binary;
    return binary &&
           (elf_image_has_section(binary_image(binary), ".symtab") || binary_debug_image(binary));
}

static void each_image_symbol(struct object *object,
                              void (*visit)(void *context, const struct symbol *symbol),
                              void *context)
{
    const struct kernel *kernel = kernel_of(object);
    const struct kallsyms_copy *copy = &kernel->first_copy;
    struct symbol_relay relay = {visit, context, copy->slide, kernel->image.start,
                                 kernel->image.end};
    if (vmlinux_has_names(kernel)) {
        relay.slide = kernel->vmlinux.slide;
        binary_each_symbol(kernel->vmlinux.binary, relay_symbol, &relay);
    } else if (copy->kallsyms) {
        kallsyms_each(copy->kallsyms, kallsyms_image(copy->kallsyms), relay_symbol, &relay);
    }
}

static struct binary *image_binary(struct object *object, uint64_t *bias)
{
    *bias = kernel_of(object)->vmlinux.slide;
    return kernel_of(object)->vmlinux.binary;
}

static size_t read_image(struct kernel_object *object, uint64_t address, uint8_t *bytes,
                         size_t size, struct code_origin *origin)
{
    struct kernel *kernel = object->kernel;
    const struct vmlinux *vmlinux = &kernel->vmlinux;
    bool was_freed = is_within(address, kernel->init_start, kernel->init_end);
    size_t got = was_freed ? 0 : kernel_read_kcore(kernel, address, bytes, size, origin);
    if (got)
        return got;
    got = binary_read(vmlinux->binary, address - vmlinux->slide, bytes, size);
    if (got) {
        origin->source = vmlinux->source;
        origin->is_unpatched = true;
        origin->caveat = "vmlinux holds the code as linked, before the kernel patched it at boot";
    } else if (was_freed) {
        origin->remedy = "the kernel freed this code after booting; give --vmlinux FILE";
    } else if (kernel_kcore(kernel)->found) {
        origin->remedy = "kcore misses the kernel text here; give --vmlinux FILE";
    } else if (kernel->guest_pid) {
        origin->remedy = "kallsyms has no instruction bytes; give --guestvmlinux FILE";
    } else {
        origin->remedy = "kallsyms has no instruction bytes; record with perf record --kcore, or "
                         "give --vmlinux FILE";
    }
    return got;
}

static enum reason why_missing(const struct kernel *kernel)
{
    enum reason refusal = kernel->first_copy.search->failure;
    if (kernel->first_copy.kallsyms || kernel->vmlinux.binary)
        return REASON_NONE;
    if (refusal == REASON_CONTRADICTED || kernel->vmlinux.search->failure == REASON_CONTRADICTED)
        return REASON_CONTRADICTED;
    if (kernel->guest_pid && refusal != REASON_KERNEL_MISMATCH && refusal != REASON_FILE_DAMAGED)
        return REASON_GUEST_CODE;
    /* perf writes no mapping for a kernel whose address it cannot see. */
    if (!kernel->reference && !kernel->guest_pid)
        return REASON_KERNEL_ADDRESSES_HIDDEN;
    if (refusal == REASON_KERNEL_ADDRESSES_HIDDEN || refusal == REASON_KERNEL_MISMATCH ||
        refusal == REASON_FILE_DAMAGED)
        return refusal;
    refusal = kernel->vmlinux.search->failure;
    return refusal == REASON_KERNEL_MISMATCH || refusal == REASON_BUILD_ID_MISMATCH
               ? REASON_KERNEL_MISMATCH
               : REASON_KERNEL_SYMBOLS_MISSING;
}

static void cover(struct kernel_object *image, uint64_t start, uint64_t end)
{
    if (start >= end)
        return;
    image->start = image->end ? MIN(image->start, start) : start;
    image->end = MAX(image->end, end);
}

/* 0 if there is no such symbol. */
static uint64_t address_of(const struct kernel *kernel, const char *mark)
{
    const struct kallsyms_copy *copy = &kernel->first_copy;
    uint64_t address;
    if (copy->kallsyms)
        return kallsyms_address_of(copy->kallsyms, mark, &address) ? address + copy->slide : 0;
    return kernel->vmlinux.binary ? slid_mark(&kernel->vmlinux, mark) : 0;
}

static void find_extent(struct kernel *kernel)
{
    const struct kallsyms_copy *copy = &kernel->first_copy;
    const struct arch *arch = kernel->arch;
    cover(&kernel->image, kernel->reference, kernel->mapped_end);
    cover(&kernel->image, kernel->vmlinux.start, kernel->vmlinux.end);
    if (copy->kallsyms) {
        const struct kallsyms_group *lines = kallsyms_image(copy->kallsyms);
        cover(&kernel->image, lines->start + copy->slide, lines->end + copy->slide);
    }
    kernel->image.code_end = address_of(kernel, "_etext");
    kernel->init_start = address_of(kernel, "_sinittext");
    kernel->init_end = kernel->init_start ? address_of(kernel, "_einittext") : 0;
    if (arch && arch->elf_machine == EM_X86_64) {
        kernel->entry_trampoline = address_of(kernel, "_entry_trampoline");
        if (!kernel->entry_trampoline)
            kernel->entry_trampoline = address_of(kernel, "entry_SYSCALL_64_trampoline");
    }
}

void kernel_load_image(struct kernel *kernel)
{
    static const struct object_ops ops = {.name = name_in_image,
                                          .read = kernel_object_read,
                                          .binary = image_binary,
                                          .each_symbol = each_image_symbol};
    kernel_find_kallsyms(kernel);
    find_vmlinux(kernel);
    kernel->missing = why_missing(kernel);
    find_extent(kernel);

    const struct kallsyms_copy *copy = &kernel->first_copy;
    bool by_vmlinux = kernel->vmlinux.binary && (!copy->kallsyms || vmlinux_has_names(kernel));
    bool blames_vmlinux =
        (kernel->missing == REASON_KERNEL_MISMATCH || kernel->missing == REASON_CONTRADICTED) &&
        copy->search->failure != kernel->missing;
    kernel->image.read_stored = read_image;
    kernel->image.object = (struct object){
        .ops = &ops,
        .kind = OBJECT_KERNEL,
        .build_id = kernel->build_id,
        .search = by_vmlinux || blames_vmlinux ? kernel->vmlinux.search : copy->search,
        .names_source = by_vmlinux ? kernel->vmlinux.source : copy->source,
    };
    if (kernel->guest_pid > 0)
        kernel->image.object.recorded_path = arena_format(
            &kernel->kernels->arena, "[guest.kernel.kallsyms.%" PRId32 "]", kernel->guest_pid);
    if (kernel->missing && kernel->guest_pid)
        kernel->image.object.remedy = GUEST_REMEDY;
    else if (kernel->missing == REASON_CONTRADICTED)
        kernel->image.object.remedy =
            "give --kallsyms FILE or --vmlinux FILE of the kernel, and the boot, that was recorded";
    else if (!kernel->missing && !kernel->reference && !kernel->guest_pid &&
             (by_vmlinux ? kernel->vmlinux.doubt : copy->doubt))
        kernel->image.object.remedy = reason_remedy(REASON_KERNEL_ADDRESSES_HIDDEN);
    kernel_adopt(kernel, &kernel->image,
                 kernel->guest_pid ? "[guest.kernel.kallsyms]" : "[kernel.kallsyms]");
}
