/* Judges copies of kallsyms: whether they are of the recorded kernel, and of the recorded boot. */
#include "resolve/kernel/state.h"

#include <elf.h>
#include <inttypes.h>

enum length_check kernel_check_length(const struct kernel *kernel, uint64_t text_end,
                                      uint64_t data_end)
{
    uint64_t end = kernel->mapped_end;
    if (!end || (!text_end && !data_end))
        return LENGTH_UNKNOWN;
    if (end != text_end && end != data_end)
        return LENGTH_DIFFERS;
    /* Where the linker pads the text to a large page, many kernels have the same length. */
    return end % KERNEL_PAGE ? LENGTH_PROVES : LENGTH_AGREES;
}

bool kernel_check_reference(const struct kernel *kernel, uint64_t address, struct error *why)
{
    const struct arch *arch = kernel->arch;
    bool is_foreign = arch && arch->is_kernel_start && arch->is_kernel_start(kernel->reference) &&
                      !arch->is_kernel_start(address);
    is_foreign |= arch && arch->word_size == 4 && !(kernel->reference >> 32) && address >> 32;
    /* No boot moves a kernel to the other half of the address space. */
    is_foreign |= (kernel->reference ^ address) >> 63;
    /* A kernel moves by whole pages; on arm only a vendor's does, and by whole sections. */
    uint64_t step = arch && arch->elf_machine == EM_ARM ? 1 << 20 : KERNEL_PAGE;
    if (is_foreign || (kernel->reference - address) % step)
        return failure(why,
                       "its %s is at %#" PRIx64 ", from where no boot moves it to the recorded "
                       "%#" PRIx64,
                       kernel->reference_name, address, kernel->reference);
    return true;
}

enum wanted_copy {
    COPY_ANY,
    COPY_OWN,      /* made with the recording, or the running kernel's */
    COPY_VERIFIED, /* to check a copy that the user gave against */
};

struct trial {
    struct kernel *kernel;
    struct kallsyms_copy *copy;
    enum wanted_copy which;
};

static bool is_own(enum file_origin origin)
{
    return origin == ORIGIN_RECORDING || origin == ORIGIN_HOST;
}

/* A copy from a build-id cache tells its kernel by its folder: [kernel.kallsyms]/ID/kallsyms. */
static bool check_folder(const struct kernel *kernel, const char *path, struct error *why)
{
    static const char folder[] = "[kernel.kallsyms]/";
    const char *id = strstr(path, folder);
    if (!id || !kernel->build_id.size)
        return true;
    id += strlen(folder);
    size_t length = strspn(id, "0123456789abcdef");
    struct build_id_text recorded = build_id_format(&kernel->build_id);
    if (length < 16 || !strncmp(id, recorded.hex, MIN(length, strlen(recorded.hex))))
        return true;
    return failure(why, "it is filed under another build-id than the recorded %s", recorded.hex);
}

/* Each architecture's system calls pass a function that no other has. */
static bool check_architecture(const struct kernel *kernel, const struct kallsyms *kallsyms,
                               struct error *why)
{
    static const char *const marks[][2] = {
        {"x86_64", "entry_SYSCALL_64"},  {"i386", "entry_INT80_32"},
        {"arm64", "__arm64_sys_read"},   {"arm", "vector_swi"},
        {"riscv64", "__riscv_sys_read"}, {"ppc64", "system_call_common"},
        {"s390x", "__s390x_sys_read"},   {"sparc64", "linux_sparc_syscall32"},
    };
    const struct arch *recorded = kernel->arch;
    for (size_t i = 0; recorded && i < COUNT_OF(marks); i++) {
        const struct arch *arch = arch_by_name(marks[i][0]);
        /* A 32-bit perf may run on a 64-bit kernel. */
        bool fits = arch == recorded || (kernel->guest_pid && arch == recorded->compat) ||
                    (arch->compat == recorded && (!kernel->reference || kernel->reference >> 32));
        uint64_t address;
        if (!fits && kallsyms_address_of(kallsyms, marks[i][1], &address))
            return failure(why, "it is of a kernel for %s, and the recording is of %s", arch->name,
                           recorded->name);
    }
    return true;
}

struct module_tally {
    size_t in_place;
    size_t moved;
};

static struct module_tally tally_modules(const struct kernel *kernel,
                                         const struct kallsyms *kallsyms)
{
    struct module_tally tally = {0};
    regions_each (region, kernel->modules) {
        const struct mapping *mapping = region->mapping;
        AUTO_FREE char *name = module_name_of(mapping->backing->path);
        const struct kallsyms_group *group = kallsyms_owned_by(kallsyms, name);
        if (!mapping->start || !group || !group->first_code)
            continue;
        if (group->first_code >= mapping->start && group->last_code < mapping->end)
            tally.in_place++;
        else
            tally.moved++;
    }
    return tally;
}

static uint64_t slid_mark(const struct kallsyms_copy *copy, const char *name)
{
    uint64_t address;
    return kallsyms_address_of(copy->kallsyms, name, &address) ? address + copy->slide : 0;
}

/* While a copy is judged, its doubt is still the locator's. */
static bool is_found_by_build_id(const struct kernel *kernel, const struct kallsyms_copy *copy)
{
    return kernel->build_id.size && (!kernel->guest_pid || guest_runs_host_kernel(kernel)) &&
           (copy->origin == ORIGIN_CACHE || (copy->origin == ORIGIN_HOST && !copy->doubt));
}

/* Without a reference symbol nothing can be relocated, so only a copy of that very boot will do. */
static enum reason judge_without_reference(const struct kernel *kernel, struct kallsyms_copy *copy,
                                           struct error *why)
{
    struct module_tally modules = tally_modules(kernel, copy->kallsyms);

    if (copy->origin == ORIGIN_RECORDING) {
        copy->doubt = REASON_NONE;
    } else if (modules.moved) {
        return refusal(
            why, REASON_KERNEL_ADDRESSES_HIDDEN,
            "it is of another boot, and the recording does not say where the kernel lay");
    } else if (is_given(copy->origin) || (modules.in_place && kernel->build_id.size)) {
        copy->doubt = REASON_KALLSYMS_UNCHECKED;
    } else {
        return refusal(
            why, REASON_KERNEL_ADDRESSES_HIDDEN,
            "the recording does not say where the kernel lay; if this copy is of the same "
            "boot, give it with --kallsyms");
    }
    copy->same_boot = true;
    return REASON_NONE;
}

static bool check_against_mapping(const struct kernel *kernel, struct kallsyms_copy *copy,
                                  struct error *why)
{
    uint64_t address;
    if (!kallsyms_address_of(copy->kallsyms, kernel->reference_name, &address))
        return failure(why, "it lacks %s, which the recorded kernel has", kernel->reference_name);
    if (!kernel_check_reference(kernel, address, why))
        return false;
    copy->slide = kernel->reference - address;
    bool has_build_id = is_found_by_build_id(kernel, copy);
    if (copy->origin == ORIGIN_HOST && copy->slide && !has_build_id)
        return failure(why, "its %s is not the recorded one, and no build-id was recorded",
                       kernel->reference_name);

    bool was_recorded = copy->origin == ORIGIN_RECORDING && !copy->slide;
    uint64_t text_end = kernel->mapped_end ? slid_mark(copy, "_etext") : 0;
    uint64_t data_end = kernel->mapped_end != text_end ? slid_mark(copy, "_edata") : 0;
    enum length_check length = kernel_check_length(kernel, text_end, data_end);
    /* Once perf has loaded kallsyms or kcore, as for a trace filter, it maps the whole image. */
    uint64_t image_end = kallsyms_image(copy->kallsyms)->end + copy->slide;
    bool is_whole = has_build_id && kernel->mapped_end % KERNEL_PAGE == 0 &&
                    kernel->mapped_end + 2 * KERNEL_PAGE >= image_end;
    if (length == LENGTH_DIFFERS && !was_recorded && !is_whole)
        return failure(why,
                       "neither its text nor its data ends after the recorded %#" PRIx64 " bytes",
                       kernel->mapped_end - kernel->reference);

    const struct region *module = regions_from(kernel->modules, kernel->reference);
    if (!was_recorded && !has_build_id && module && module->start > kernel->reference &&
        module->mapping->backing->kind == BACKING_MODULE &&
        module->start < slid_mark(copy, "_etext"))
        return failure(why, "its text would reach into the module recorded at %#" PRIx64,
                       module->start);

    struct module_tally modules = tally_modules(kernel, copy->kallsyms);
    copy->same_boot = was_recorded || (!copy->slide && !modules.moved);
    /* Without KASLR a first module has one place too, so alone it shows little. */
    bool has_modules_in_place = copy->same_boot && modules.in_place > 1;
    bool is_proven = (has_build_id && length != LENGTH_DIFFERS) || was_recorded ||
                     length == LENGTH_PROVES || has_modules_in_place;
    if (copy->origin == ORIGIN_HOST && copy->doubt == REASON_FILE_UNVERIFIABLE &&
        length != LENGTH_PROVES &&
        !(has_modules_in_place && kernel->kernels->context->info->os_release))
        return failure(why,
                       "nothing shows that it is of the recorded kernel: many kernels have their "
                       "%s at that address",
                       kernel->reference_name);
    copy->doubt = is_proven ? REASON_NONE : REASON_KALLSYMS_UNCHECKED;
    return true;
}

static bool is_of_mapped_boot(const struct kernel *kernel, const struct kallsyms_copy *copy)
{
    struct kallsyms_copy trial = *copy;
    struct error why;
    return kernel->reference && check_against_mapping(kernel, &trial, &why) && trial.same_boot;
}

/* The mappings of "the guest" may be another guest's, while a folder of --guestmount is its own. */
static void ignore_mappings(struct kernel *kernel)
{
    kernel->ignores_mappings = true;
    kernel->reference = kernel->mapped_end = 0;
    kernel->modules = NULL;
    kernel->build_id = (struct build_id){0};
    kernel->arch = kernel->kernels->context->arch;
}

static enum reason judge_contents(struct kernel *kernel, struct kallsyms_copy *copy,
                                  const struct file *file, struct error *why)
{
    const struct resolver_context *context = kernel->kernels->context;
    if (!check_folder(kernel, file->path, why))
        return REASON_KERNEL_MISMATCH;
    copy->kallsyms = kallsyms_of_file(file, context->arch && context->arch->mode_in_low_bit,
                                      context->notes, why);
    if (!copy->kallsyms)
        return REASON_FILE_DAMAGED;
    if (kallsyms_is_hidden(copy->kallsyms))
        return refusal(why, REASON_KERNEL_ADDRESSES_HIDDEN,
                       "its addresses are all zero; read /proc/kallsyms as root, with "
                       "kernel.kptr_restrict below 2");
    if (is_given(copy->origin) && !check_architecture(kernel, copy->kallsyms, why))
        return REASON_KERNEL_MISMATCH;
    if (kernel->has_borrowed_mappings && copy->origin == ORIGIN_SYMFS &&
        !is_of_mapped_boot(kernel, copy))
        ignore_mappings(kernel);
    if (!kernel->reference) {
        enum reason verdict = judge_without_reference(kernel, copy, why);
        return verdict && kernel->guest_pid ? REASON_KERNEL_SYMBOLS_MISSING : verdict;
    }
    if (check_against_mapping(kernel, copy, why))
        return REASON_NONE;
    if (kernel->guest_pid && copy->origin == ORIGIN_CACHE)
        return REASON_KERNEL_SYMBOLS_MISSING; /* it is the host's */
    /* That this machine runs another kernel is no fault of anything. */
    return copy->origin == ORIGIN_HOST ? REASON_KERNEL_SYMBOLS_MISSING : REASON_KERNEL_MISMATCH;
}

static enum reason judge_kallsyms(void *context, struct candidate *candidate, struct error *why)
{
    const struct trial *trial = context;
    struct kernel *kernel = trial->kernel;
    if ((trial->which == COPY_OWN && !is_own(candidate->origin)) ||
        (trial->which == COPY_VERIFIED && is_given(candidate->origin)))
        return refusal(why, REASON_KERNEL_SYMBOLS_MISSING, "a second copy is sought");
    if (!kernel_count_file(&kernel->kernels->symbol_files_read, SYMBOL_FILE_LIMIT, why))
        return REASON_KERNEL_SYMBOLS_MISSING;
    struct kallsyms_copy copy = {.origin = candidate->origin, .doubt = candidate->doubt};
    enum reason verdict = judge_contents(kernel, &copy, candidate->file, why);
    if (!verdict && kernel->guest_pid && !guest_check_copy(kernel, &copy, why))
        verdict = is_given(copy.origin) ? REASON_KERNEL_MISMATCH : REASON_KERNEL_SYMBOLS_MISSING;
    if (!verdict && (copy.doubt || kernel->has_borrowed_mappings) &&
        !kallsyms_copy_fits_samples(kernel, &copy, why))
        verdict = REASON_CONTRADICTED;
    if (verdict) {
        kallsyms_free(copy.kallsyms);
        if (kernel->guest_pid && is_given(candidate->origin))
            notes_add(kernel->kernels->context->notes, "%s was not used for guest %" PRId32 ": %s",
                      candidate->file->path, kernel->guest_pid, why->message);
        else if (candidate->origin == ORIGIN_FLAG)
            notes_add(kernel->kernels->context->notes, "--kallsyms %s was not used: %s",
                      candidate->file->path, why->message);
        return verdict;
    }
    candidate->doubt = copy.doubt;
    copy.source = kernel_source_of(kernel, candidate);
    *trial->copy = copy;
    return REASON_NONE;
}

static void search_for(struct kernel *kernel, struct kallsyms_copy *copy, enum wanted_copy which)
{
    /* Only a flag comes before kcore_dir; after any other find, just /proc is left to ask. */
    bool is_proc_only =
        which == COPY_OWN && kernel->first_copy.origin != ORIGIN_FLAG && !kernel->guest_pid;
    struct trial trial = {kernel, copy, which};
    struct wanted_file wanted = {.role = ROLE_KALLSYMS,
                                 .path = is_proc_only ? "/proc/kallsyms" : NULL,
                                 .build_id = kernel->build_id,
                                 .pid = kernel->guest_pid,
                                 .judge = judge_kallsyms,
                                 .context = &trial};
    copy->search = locate(kernel->kernels->context->locator, &wanted);
}

bool kallsyms_copy_agrees(const struct kallsyms_copy *copy,
                          bool (*starts_function)(const void *source, uint64_t address),
                          const void *source)
{
    const struct kallsyms_group *image = kallsyms_image(copy->kallsyms);
    size_t compared = 0;
    size_t agreed = 0;
    for (size_t i = 0; i < image->lines.count; i += image->lines.count / COMPARED_FUNCTIONS + 1) {
        const struct kallsyms_line *line = &image->lines.items[i];
        /* The linker's marks are no functions. */
        if (!kallsyms_is_code(line) || kallsyms_name(copy->kallsyms, line).data[0] == '_')
            continue;
        compared++;
        agreed += starts_function(source, line->address + copy->slide);
    }
    return agreed && agreed * 10 >= compared * 9;
}

static bool starts_line(const void *source, uint64_t address)
{
    const struct kallsyms_copy *copy = source;
    struct symbol symbol;
    return kallsyms_find(copy->kallsyms, kallsyms_image(copy->kallsyms), address - copy->slide,
                         &symbol) &&
           symbol.start == address - copy->slide;
}

/* What the recording cannot check, a copy with the recorded build-id may. Either may be trimmed. */
static void cross_check(struct kernel *kernel, struct kallsyms_copy *given)
{
    struct kallsyms_copy other = {0};
    search_for(kernel, &other, COPY_VERIFIED);
    if (!other.kallsyms || other.doubt) {
        kallsyms_copy_free(&other);
    } else if (kallsyms_copy_agrees(given, starts_line, &other) ||
               kallsyms_copy_agrees(&other, starts_line, given)) {
        given->doubt = REASON_NONE;
        kallsyms_copy_free(&other);
    } else {
        notes_add(kernel->kernels->context->notes,
                  "%s was not used: its functions are not where %s has them", given->source,
                  other.source);
        kallsyms_copy_free(given);
        *given = other;
    }
}

void kernel_find_kallsyms(struct kernel *kernel)
{
    struct kallsyms_copy *copy = &kernel->first_copy;
    search_for(kernel, copy, COPY_ANY);
    if (copy->doubt && is_given(copy->origin) && kernel->reference)
        cross_check(kernel, copy);
    if (kernel->guest_pid)
        guest_settle(kernel);
    if (copy->doubt && is_given(copy->origin) && kernel->guest_pid)
        notes_add(kernel->kernels->context->notes,
                  "%s is used unchecked for guest %" PRId32
                  ": nothing in the recording shows that it "
                  "is of that guest's boot; record with perf kvm --guestmount DIR record",
                  copy->source, kernel->guest_pid);
    else if (copy->doubt && is_given(copy->origin))
        notes_add(kernel->kernels->context->notes,
                  "%s is used unchecked: nothing in the recording shows that it is of the recorded "
                  "kernel, and if it is not, its names are wrong; give the recording machine's "
                  "~/.debug with --buildid-dir, or a copy from the recorded boot",
                  copy->source);
}

/* The kernel takes long to print /proc/kallsyms, so this waits until a cached copy falls short. */
struct kallsyms_copy *kernel_own_copy(struct kernel *kernel)
{
    struct kallsyms_copy *copy = &kernel->first_copy;
    if (copy->kallsyms && !is_own(copy->origin)) {
        copy = &kernel->own_copy;
        if (!copy->search)
            search_for(kernel, copy, COPY_OWN);
    }
    return copy->kallsyms ? copy : NULL;
}

static enum reason judge_module_list(void *context, struct candidate *candidate, struct error *why)
{
    candidate->doubt = REASON_NONE; /* it is as good as the file that it lies beside */
    (void)context;
    (void)why;
    return REASON_NONE;
}

void kernel_read_module_list(struct kernel *kernel, const char *beside, struct module_list *list)
{
    const struct resolver_context *context = kernel->kernels->context;
    struct wanted_file wanted = {.role = ROLE_MODULE_LIST,
                                 .path = beside,
                                 .build_id = kernel->build_id,
                                 .pid = kernel->guest_pid,
                                 .judge = judge_module_list};
    const struct search *search = locate(context->locator, &wanted);
    if (!search->failure)
        module_list_parse(list, search->found.file->bytes, search->found.file->path,
                          context->notes);
}

const struct module_list *kallsyms_copy_modules(struct kernel *kernel, struct kallsyms_copy *copy)
{
    if (!copy->has_sought_modules)
        kernel_read_module_list(kernel, copy->search->found.file->path, &copy->modules);
    copy->has_sought_modules = true;
    return &copy->modules;
}

void kallsyms_copy_free(struct kallsyms_copy *copy)
{
    kallsyms_free(copy->kallsyms);
    array_free(&copy->unmapped);
    module_list_free(&copy->modules);
}
