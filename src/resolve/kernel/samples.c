/* Lets the samples test what nothing proves: a module, and a kallsyms or vmlinux that was given. */
#include "resolve/kernel/entries.h"
#include "resolve/kernel/module.h"
#include "resolve/sampled_addresses.h"

#include <inttypes.h>

enum {
    /* In nanoseconds: how long an exit function may go on calling the module's other functions. */
    TEARDOWN_TIME = 250 * 1000 * 1000,
    /* A kallsyms is refused by this many addresses where it has no code, and one in this many. */
    STRAY_MINIMUM = 3,
    STRAY_SHARE = 50,
    /* On x86 no other code lies this close below the image. */
    EMPTY_BELOW_IMAGE = 64 << 20,
};

/* In a module; or with NULL, in all of the kernel that is in none. */
static sampled_address_list sampled_in(const struct kernel *kernel, const struct mapping *module)
{
    return sampled_in_mapping(resolver_addresses(kernel->kernels->resolver),
                              kernel_mapping_key(kernel->guest_pid, module));
}

/* Whether the loader adds code of its own after a module's: a PLT, stubs or trampolines. */
static bool adds_stubs(const struct arch *arch)
{
    return !arch_is_x86(arch) &&
           !(arch && (arch->elf_machine == EM_S390 || arch->elf_machine == EM_SPARCV9));
}

/* What follows an interrupt's entry in a chain is no return address. False if none can tell. */
static bool sort_out_caller(struct kernel *kernel, struct sampled_address *sampled)
{
    const struct arch *arch = kernel->arch;
    if (!sampled->is_return)
        return true;
    if (!arch || arch->saves_call_address)
        return false;
    struct naming callee = object_name(&kernel->image.object, sampled->callee - 1);
    sampled->is_return = callee.missing || !kernel_is_interrupt_entry(callee.symbol.name);
    return !kernel->missing || arch_is_x86(arch);
}

static bool is_in_exit_function(struct module *module, uint64_t address)
{
    struct naming naming = object_name(&module->base.object, address);
    return !naming.missing && same_string(naming.symbol.name, "cleanup_module");
}

/* A PLT calls nothing, so the last function reaches at least to its last call in a chain. */
void module_find_stubs(struct module *module, const struct mapping *mapping)
{
    enum { SHORTEST_INSTRUCTION = 2 };
    struct kernel *kernel = module->base.kernel;
    if (module->binary || !module->loaded.lines || !adds_stubs(kernel->arch))
        return;
    uint64_t start = module->loaded.lines->last_code + module->loaded.slide;
    struct naming last = object_name(&module->base.object, start);
    uint64_t end = start + SHORTEST_INSTRUCTION;
    sampled_address_list addresses = sampled_in(kernel, mapping);
    array_each (each, &addresses) {
        struct sampled_address sampled = *each;
        if (sampled.address - start <= last.symbol.size && sort_out_caller(kernel, &sampled) &&
            sampled.is_return)
            end = MAX(end, sampled.address);
    }
    module->stubs_from = end;
}

/*
 * Without bytes there is one test left. The exit function comes last, where a longer module in this
 * one's place runs too; and after it has really run, this module is gone.
 */
static void test_by_names(struct module *module, struct sample_test *test,
                          const struct sampled_address *sampled)
{
    if (test->exit_time && sampled->time - test->exit_time > TEARDOWN_TIME &&
        sampled->time > test->exit_time)
        sample_test_refute(test, (struct misfit){sampled->address, MISFIT_AFTER_EXIT});
    else if (!test->exit_time && is_in_exit_function(module, sampled->address - sampled->is_return))
        test->exit_time = sampled->time;
}

bool module_screen_sample(struct object *object, struct sample_test *test,
                          struct sampled_address *sampled)
{
    struct module *module = CONTAINER_OF(object, struct module, base.object);
    struct kernel *kernel = module->base.kernel;
    uint64_t address = sampled->address - sampled->is_return;
    if (address >= page_end_of(module->base.code_end - 1) || !sort_out_caller(kernel, sampled))
        return false;
    if (module->binary)
        return arch_is_x86(object->arch) || module_has_in_file(module, address);
    uint8_t byte;
    if (object_read(object, address, sampled->time, &byte, 1, NULL))
        return true;
    if (!adds_stubs(object->arch))
        test_by_names(module, test, sampled);
    return false;
}

static bool has_no_code_at(const struct kernel *kernel, const struct kallsyms_copy *copy,
                           uint64_t address)
{
    const struct kallsyms_group *image = kallsyms_image(copy->kallsyms);
    struct symbol symbol;
    if (address < image->start)
        return arch_is_x86(kernel->arch) && image->start - address < EMPTY_BELOW_IMAGE;
    return address < image->end &&
           (!kallsyms_find(copy->kallsyms, image, address, &symbol) || symbol.is_data);
}

bool kallsyms_copy_fits_samples(const struct kernel *kernel, const struct kallsyms_copy *copy,
                                struct error *why)
{
    sampled_address_list addresses = sampled_in(kernel, NULL);
    uint64_t first_stray = 0;
    size_t strays = 0;
    size_t count = 0;
    array_each (sampled, &addresses) {
        count += !sampled->is_return;
        if (!sampled->is_return && has_no_code_at(kernel, copy, sampled->address - copy->slide) &&
            !strays++)
            first_stray = sampled->address;
    }
    return strays < STRAY_MINIMUM || strays * STRAY_SHARE < count ||
           failure(why, "it has no code at %zu of the %zu sampled addresses, such as %#" PRIx64,
                   strays, count, first_stray);
}

/* Callers are left out: the file's own names would have to tell which were interrupted. */
bool vmlinux_fits_samples(const struct kernel *kernel, const struct vmlinux *vmlinux,
                          struct error *why)
{
    sampled_address_list addresses = sampled_in(kernel, NULL);
    struct sample_test test = {0};
    array_each (sampled, &addresses) {
        if (sampled->is_return || !is_within(sampled->address, vmlinux->start, vmlinux->end))
            continue;
        struct tested_code code =
            tested_code_in_binary(vmlinux->binary, sampled->address - vmlinux->slide, false);
        code.is_patched = true;
        sample_test_add(&test, sample_test_weigh(&code, sampled->is_return), sampled);
    }
    /* The image stays for the whole recording, so a run of patched places means nothing. */
    return test.sampled.total <= 0 || sample_test_verdict(&test) != TEST_CONTRADICTED ||
           failure(why, "%zu of %zu sampled addresses contradict it: %#" PRIx64 " %s",
                   test.misfit_count, test.address_count, test.misfits[0].address,
                   misfit_phrase(test.misfits[0].kind));
}
