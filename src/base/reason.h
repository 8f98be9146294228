/* Why an answer is missing, and how far one can be trusted. The words are a public interface. */
#pragma once

enum reason {
    REASON_NONE,
    /* Why an address has no name. */
    REASON_NO_MAPPING,
    REASON_STRAY_CALLER,
    REASON_AMBIGUOUS_ADDRESS,
    REASON_FILE_MISSING,
    REASON_BUILD_ID_MISMATCH,
    REASON_FILE_CHANGED,
    REASON_FILE_UNVERIFIABLE,
    REASON_CONTRADICTED,
    REASON_FILE_DAMAGED,
    REASON_NOT_ELF,
    REASON_NO_SYMBOLS,
    REASON_BETWEEN_SYMBOLS,
    REASON_KERNEL_SYMBOLS_MISSING,
    REASON_KERNEL_ADDRESSES_HIDDEN,
    REASON_KERNEL_MISMATCH,
    REASON_ANONYMOUS_CODE,
    REASON_JIT_CLOCK_MISMATCH,
    REASON_GUEST_CODE,
    REASON_HYPERVISOR_CODE,
    /* Why a name is unverified. */
    REASON_NO_BUILD_ID,
    REASON_VOUCHED,
    REASON_KALLSYMS_UNCHECKED,
    REASON_HINTED,
    REASON_INFERRED,
    REASON_JIT_ADDRESS_REUSED,
    REASON_FOLDED,
    /* Why there are no lines or inline frames. */
    REASON_DEBUG_FILE_MISSING,
    REASON_DEBUG_FORM_UNSUPPORTED,
    /* How a call stack ended. */
    REASON_STACK_COMPLETE,
    REASON_STACK_AS_RECORDED,
    REASON_STACK_COPY_SHORT,
    REASON_NO_UNWIND_DATA,
    REASON_STACK_SWITCH,
    REASON_NO_REGISTERS,
    REASON_BAD_FRAME,
    REASON_MAX_STACK,
    /* Why a trace has a gap. */
    REASON_NO_CODE_BYTES,
    REASON_TRACE_OVERFLOW,
    REASON_TRACE_SYNC_LOST,
    REASON_TRACE_DATA_MISSING,
    REASON_TRACE_CODE_REPLACED,
    REASON_COUNT
};

/* Such as "build-id-mismatch". */
const char *reason_word(enum reason reason);
/* A phrase for people, such as "the file found has another build-id". */
const char *reason_meaning(enum reason reason);
/* What helps in general; an object may know better. Empty if nothing is wrong. */
const char *reason_remedy(enum reason reason);
