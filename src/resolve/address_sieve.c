#include "resolve/address_sieve.h"

#include "arch/unwinding.h"
#include "base/table.h"
#include "perfdata/sample.h"

enum { SIEVE_SLOTS = 1 << 14, FIRST_CHAINS = 8, CHAIN_INTERVAL = 32, CHAIN_DEPTH = 32 };

struct sieve_slot {
    uint64_t space; /* the serial of a process's, or the address of the kernel's */
    uint64_t address;
    uint64_t count;
};

struct address_sieve {
    const struct arch *arch;
    address_visitor *visit;
    void *context;
    struct sample sample; /* the one at hand, and its view */
    const struct view *view;
    struct sieve_slot sampled[SIEVE_SLOTS];
    struct sieve_slot returns[SIEVE_SLOTS];
};

struct address_sieve *address_sieve_create(const struct arch *arch, address_visitor *visit,
                                           void *context)
{
    struct address_sieve *sieve = NEW(struct address_sieve);
    sieve->arch = arch;
    sieve->visit = visit;
    sieve->context = context;
    return sieve;
}

void address_sieve_destroy(struct address_sieve *sieve)
{
    free(sieve);
}

/* Returns how often the address has come before, as far as the sieve remembers. */
static uint64_t offer(struct address_sieve *sieve, enum cpu_mode mode, uint64_t address,
                      bool is_return, uint64_t callee)
{
    const struct view *view = sieve->view;
    bool in_kernel = is_kernel_mode(mode);
    uint64_t space = in_kernel ? (uintptr_t)view->kernel : view->user->serial;
    size_t index = hash_mix(in_kernel ? 0 : (uint32_t)view->task->pid, address) % SIEVE_SLOTS;
    struct sieve_slot *slot = is_return ? &sieve->returns[index] : &sieve->sampled[index];
    if (slot->space != space || slot->address != address) {
        *slot = (struct sieve_slot){space, address};
        sieve->visit(sieve->context, view, mode,
                     &(struct sampled_address){address, view->time, is_return, callee});
    }
    return slot->count++;
}

static void offer_chain(struct address_sieve *sieve)
{
    struct words chain = sieve->sample.callchain;
    enum cpu_mode mode = sieve->sample.mode;
    size_t depth = 0;
    for (size_t i = 0; i < chain.count; i++) {
        uint64_t address = word_at(chain, i);
        if (address < CHAIN_FIRST_MARKER) {
            if (mode != MODE_UNKNOWN && depth < CHAIN_DEPTH)
                offer(sieve, mode, address, depth > 0, depth ? word_at(chain, i - 1) : 0);
            depth++;
            continue;
        }
        bool is_of_host = !sieve->view->kernel->guest_pid;
        mode = is_of_host && address == CHAIN_KERNEL ? MODE_KERNEL
               : is_of_host && address == CHAIN_USER ? MODE_USER
                                                     : MODE_UNKNOWN;
        depth = 0;
    }
}

/* Where the stack is copied instead of walked, the registers have an address or two. */
static void offer_registers(struct address_sieve *sieve)
{
    const struct arch *arch = sieve->arch;
    const struct sample_registers *registers = &sieve->sample.user_registers;
    uint64_t value;
    if (!arch || !arch->unwinding || sieve->view->kernel->guest_pid ||
        (bool)(registers->abi & REGISTERS_32_BIT) != (arch->word_size == 4))
        return;
    if (sample_register(registers, arch->unwinding->pc_index, &value))
        offer(sieve, MODE_USER, value, false, 0);
    for (unsigned i = 0; arch->unwinding->has_link_register && i < arch->register_count; i++)
        if (arch->registers[i].dwarf == arch->unwinding->return_column &&
            sample_register(registers, i, &value))
            offer(sieve, MODE_USER, value, true, 0);
}

void address_sieve_pass(struct address_sieve *sieve, const struct record *sample,
                        const struct view *view)
{
    if (!sample_parse_over(sample, &sieve->sample) ||
        !(sieve->sample.event->attr.sample_type & SAMPLE_IP))
        return;
    sieve->view = view;
    /* Samples of one address mostly have the same callers. */
    uint64_t count = offer(sieve, sieve->sample.mode, sieve->sample.ip, false, 0);
    if (count >= FIRST_CHAINS && count % CHAIN_INTERVAL)
        return;
    offer_chain(sieve);
    offer_registers(sieve);
}
