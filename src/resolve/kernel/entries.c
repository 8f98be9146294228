#include "resolve/kernel/entries.h"

#include "base/text.h"

/* ppc64 needs none: its chains start again there, with a marker. */
static const char *const prefixes[] = {"asm_exc_", "asm_sysvec_"};
static const char *const names[] = {
    /* x86 */
    "asm_common_interrupt",
    "asm_spurious_interrupt",
    "asm_fred_entrypoint_kernel",
    "end_repeat_nmi",
    /* x86 before Linux 5.8 */
    "ret_from_intr",
    "apic_timer_interrupt",
    "call_function_interrupt",
    "call_function_single_interrupt",
    "reschedule_interrupt",
    "irq_work_interrupt",
    "page_fault",
    "async_page_fault",
    /* arm64 */
    "el1h_64_irq",
    "el1h_64_fiq",
    "el1h_64_sync",
    "el1h_64_error",
    "el1_irq",
    "el1_sync",
    /* arm */
    "__irq_svc",
    "__dabt_svc",
    "__pabt_svc",
    "__und_svc",
    /* riscv64 */
    "handle_exception",
    "ret_from_exception",
    /* s390x */
    "ext_int_handler",
    "io_int_handler",
    "pgm_check_handler",
    "mcck_int_handler",
};

bool kernel_is_interrupt_entry(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(name, prefixes[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (same_string(name, names[i]))
            return true;
    return false;
}
