#include "resolve/address_sieve.h"

#include "arch/unwinding.h"
#include "perfdata/events.h"
#include "perfdata/sample.h"

enum { SIEVE_BITS = 14, SIEVE_SLOTS = 1 << SIEVE_BITS, FIRST_CHAINS = 8, CHAIN_DEPTH = 32 };

/* A slot holds a hash of an address and its space, and in these bits how often they came. */
enum { COUNT_MASK = 127 };

struct address_sieve {
    const struct arch *arch;
    address_visitor *visit;
    void *context;
    struct sample sample; /* the one at hand, and its view */
    const struct view *view;
    uint64_t sampled[SIEVE_SLOTS];
    uint64_t returns[SIEVE_SLOTS];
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

/* Where an address would be remembered, and as what. */
struct sieve_entry {
    uint64_t *slot;
    uint64_t key;
};

static inline struct sieve_entry entry_of(struct address_sieve *sieve, enum cpu_mode mode,
                                          uint64_t address, bool is_return)
{
    const uint64_t odd = 0x9e3779b97f4a7c15U;
    const struct view *view = sieve->view;
    bool in_kernel = is_kernel_mode(mode);
    uint64_t space = in_kernel ? (uintptr_t)view->kernel : view->user->serial;
    uint64_t owner = in_kernel ? 0 : (uint32_t)view->task->pid;
    size_t index = ((owner << 32) + address) * odd >> (64 - SIEVE_BITS);
    return (struct sieve_entry){is_return ? &sieve->returns[index] : &sieve->sampled[index],
                                ((space + 1) * 0xd6e8feb86659fd93U ^ address * odd) &
                                    ~(uint64_t)COUNT_MASK};
}

/* Counts the address, unless it is new or its callers are due another look. */
static inline bool count_if_familiar(struct sieve_entry entry)
{
    uint64_t count = *entry.slot ^ entry.key;
    bool is_familiar = count >= FIRST_CHAINS && count < COUNT_MASK;
    *entry.slot += is_familiar;
    return is_familiar;
}

/* Returns false for a familiar address. */
static inline bool offer(struct address_sieve *sieve, enum cpu_mode mode, uint64_t address,
                         bool is_return, uint64_t callee)
{
    struct sieve_entry entry = entry_of(sieve, mode, address, is_return);
    if (count_if_familiar(entry))
        return false;
    uint64_t count = *entry.slot ^ entry.key;
    *entry.slot = entry.key | (count > COUNT_MASK ? 1 : MIN(count + 1, FIRST_CHAINS));
    if (count > COUNT_MASK)
        sieve->visit(sieve->context, sieve->view, mode,
                     &(struct sampled_address){address, sieve->view->time, is_return, callee});
    return true;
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
    const struct event *event = sampler_of(sample);
    sieve->view = view;
    /* Samples of one address mostly have the same callers, and then need not even be parsed. */
    if (event && !event->is_off_cpu &&
        count_if_familiar(entry_of(sieve, record_mode(sample),
                                   word_at(record_words(sample, true), event->in_sample.ip),
                                   false)))
        return;
    if (!sample_parse_over(sample, &sieve->sample) ||
        !(sieve->sample.event->attr.sample_type & SAMPLE_IP))
        return;
    if (!offer(sieve, sieve->sample.mode, sieve->sample.ip, false, 0))
        return;
    offer_chain(sieve);
    offer_registers(sieve);
}
