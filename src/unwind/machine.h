/* The registers of one frame, and the sample's copy of the stack. */
#pragma once

#include "base/reader.h"
#include "base/reason.h"

/* A register's slot is its DWARF number; the last two serve higher numbers, which ppc64 has. */
enum { SLOT_RETURN = 62, SLOT_LINK = 63, SLOT_COUNT = 64, NO_SLOT = 0xff };

/* No frame is this large, so what lies further from the copy is on another stack. */
enum { STACK_SIZE_GUESS = 8 << 20 };

struct machine {
    uint64_t values[SLOT_COUNT];
    uint64_t known; /* a bit for each slot */
    uint64_t cut;   /* unknown, since they were saved beyond the copy */
    struct span stack;
    uint64_t stack_address;
    uint64_t word_mask;
    uint8_t word_size;
    bool big_endian;
};

static inline uint8_t slot_of(uint64_t dwarf_number, unsigned link_number)
{
    if (dwarf_number < SLOT_RETURN)
        return (uint8_t)dwarf_number;
    return dwarf_number == link_number ? SLOT_LINK : NO_SLOT;
}

static inline uint64_t slot_bit(unsigned slot)
{
    return slot < SLOT_COUNT ? UINT64_C(1) << slot : 0;
}

static inline void machine_set(struct machine *machine, unsigned slot, uint64_t value)
{
    machine->values[slot] = value & machine->word_mask;
    machine->known |= slot_bit(slot);
}

/* These two return REASON_NONE, or why the stack ends for want of the value. */
static inline enum reason machine_get(const struct machine *machine, unsigned slot, uint64_t *value)
{
    if (!(machine->known & slot_bit(slot)))
        return machine->cut & slot_bit(slot) ? REASON_STACK_COPY_SHORT : REASON_NO_REGISTERS;
    *value = machine->values[slot];
    return REASON_NONE;
}

static inline enum reason machine_load(const struct machine *machine, uint64_t address,
                                       uint64_t *value)
{
    struct reader reader =
        reader_at(machine->stack, address - machine->stack_address, machine->big_endian);
    *value = read_word(&reader, machine->word_size);
    if (!reader.failed)
        return REASON_NONE;
    return address - machine->stack_address > STACK_SIZE_GUESS ? REASON_STACK_SWITCH
                                                               : REASON_STACK_COPY_SHORT;
}
