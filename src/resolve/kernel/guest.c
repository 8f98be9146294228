/* What tells which kernel a guest runs, since perf's word on that is really about the host. */
#include "resolve/kernel/state.h"
#include "resolve/sampled_addresses.h"

static const struct build_id *host_id(const struct kernel *kernel)
{
    static const struct build_id none;
    return kernel->host->core ? &kernel->host->core->backing->build_id : &none;
}

/* perf measures each machine's kernel in that machine's own kallsyms. */
static bool has_length_of_host(const struct kernel *kernel)
{
    const struct mapping *host = kernel->host->core;
    uint64_t length = kernel->mapped_end - kernel->reference;
    return host && kernel->mapped_end && length % KERNEL_PAGE && host->end - host->start == length;
}

static bool ids_differ(const struct build_id *a, const struct build_id *b)
{
    return a->size && b->size && !build_id_matches(a, b);
}

static void read_mounted_id(struct kernel *kernel)
{
    const struct resolver_context *context = kernel->kernels->context;
    struct wanted_file wanted = {.role = ROLE_KERNEL_NOTES, .pid = kernel->guest_pid};
    const struct search *search = locate(context->locator, &wanted);
    if (!search->failure)
        kernel->mounted_id =
            elf_notes_build_id(search->found.file->bytes, context->info->big_endian, 4);
}

/* A 64-bit host may have 32-bit guests. */
static void choose_arch(struct kernel *kernel, uint64_t text)
{
    const struct arch *arch = kernel->kernels->context->arch;
    if (arch && arch->compat && arch->side_of && text && !(text >> 32))
        kernel->arch = arch->compat;
}

/* Borrowed mappings are those of one guest, and nothing says of which. */
static bool mappings_may_be_anothers(const struct kernel *kernel)
{
    return kernel->has_borrowed_mappings &&
           sampled_guest_count(resolver_addresses(kernel->kernels->resolver)) > 1;
}

void guest_prepare(struct kernel *kernel)
{
    choose_arch(kernel, kernel->reference);
    read_mounted_id(kernel);
    if (mappings_may_be_anothers(kernel))
        kernel->build_id = (struct build_id){0};
    else if (!kernel->build_id.size && has_length_of_host(kernel) &&
             !ids_differ(&kernel->mounted_id, host_id(kernel)))
        kernel->build_id = *host_id(kernel);
}

bool guest_check_copy(const struct kernel *kernel, const struct kallsyms_copy *copy,
                      struct error *why)
{
    if (copy->origin == ORIGIN_SYMFS && ids_differ(&kernel->mounted_id, &kernel->build_id))
        return failure(why,
                       "that guest's sys/kernel/notes has another build-id than the recorded %s",
                       build_id_format(&kernel->build_id).hex);
    return copy->origin != ORIGIN_CACHE || !copy->doubt ||
           failure(why, "perf caches the host's kallsyms for a guest, and nothing shows that this "
                        "is the guest's");
}

bool guest_runs_host_kernel(const struct kernel *kernel)
{
    return kernel->guest_pid && kernel->build_id.size &&
           build_id_matches(&kernel->build_id, host_id(kernel));
}

void guest_settle(struct kernel *kernel)
{
    struct kallsyms_copy *copy = &kernel->first_copy;
    if (!copy->kallsyms)
        return;
    choose_arch(kernel, kallsyms_image(copy->kallsyms)->start + copy->slide);
    if (copy->origin == ORIGIN_SYMFS && !kernel->build_id.size)
        kernel->build_id = kernel->mounted_id;
    if (copy->origin == ORIGIN_FLAG && mappings_may_be_anothers(kernel))
        copy->doubt = REASON_KALLSYMS_UNCHECKED;
}

const struct mapping *guest_module_on_host(const struct kernel *kernel, const char *name)
{
    if (!guest_runs_host_kernel(kernel))
        return NULL;
    regions_each (region, kernel->host->modules) {
        const char *path = region->mapping->backing->path;
        AUTO_FREE char *own = module_name_of(path);
        if (same_string(own, name) && is_in_tree_path(path))
            return region->mapping;
    }
    return NULL;
}
