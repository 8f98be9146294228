#include "base/reason.h"

static const struct {
    const char *word;
    const char *meaning;
    const char *remedy;
} reasons[REASON_COUNT] = {
    [REASON_NONE] = {"", "", ""},
    [REASON_NO_MAPPING] = {"no-mapping", "the recording has no mapping at the address",
                           "record again with a larger buffer and more time to list mappings: perf "
                           "record -m 1024 --proc-map-timeout 5000"},
    [REASON_STRAY_CALLER] =
        {"stray-caller", "the call chain led out of all code, as it does without frame pointers",
         "record with perf record --call-graph dwarf"},
    [REASON_AMBIGUOUS_ADDRESS] = {"ambiguous-address",
                                  "the address could be in the kernel or in the process",
                                  "record one side only: perf record --all-user, or --all-kernel"},
    [REASON_FILE_MISSING] = {"file-missing", "the file was not found",
                             "run perfatlas pack where it was recorded, or give a copy of that "
                             "machine's files with --symfs DIR"},
    [REASON_BUILD_ID_MISMATCH] = {"build-id-mismatch", "the file found has another build-id",
                                  "give the build that ran with --symfs DIR or --buildid-dir DIR"},
    [REASON_FILE_CHANGED] =
        {"file-changed", "the file was changed or replaced after it was mapped",
         "give the build that ran with --symfs DIR, or vouch for this one with --trust PATH"},
    [REASON_FILE_UNVERIFIABLE] = {"file-unverifiable",
                                  "nothing shows that the file here is the one that ran",
                                  "vouch for it with --trust PATH"},
    [REASON_CONTRADICTED] = {"contradicted", "the mapping or its samples do not fit the file",
                             "give the build that ran with --symfs DIR"},
    [REASON_FILE_DAMAGED] = {"file-damaged", "the file is damaged",
                             "give a whole copy with --symfs DIR"},
    [REASON_NOT_ELF] = {"not-elf", "the file has another format than ELF",
                        "have its runtime write a jitdump, and record with perf record -k 1"},
    [REASON_NO_SYMBOLS] = {"no-symbols", "the file is stripped",
                           "install its debug package, or set DEBUGINFOD_URLS"},
    [REASON_BETWEEN_SYMBOLS] = {"between-symbols", "no symbol covers the address",
                                "give the code a symbol with a size (.type and .size in assembly)"},
    [REASON_KERNEL_SYMBOLS_MISSING] =
        {"kernel-symbols-missing", "no symbols of the recorded kernel were found",
         "give --kallsyms FILE (a copy of its /proc/kallsyms) or --vmlinux FILE"},
    [REASON_KERNEL_ADDRESSES_HIDDEN] =
        {"kernel-addresses-hidden", "the kernel hid its addresses",
         "run sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1, and record again"},
    [REASON_KERNEL_MISMATCH] = {"kernel-mismatch", "the symbols found belong to another kernel",
                                "give --kallsyms FILE or --vmlinux FILE of the kernel that ran"},
    [REASON_ANONYMOUS_CODE] =
        {"anonymous-code", "the code is in memory that no file backs",
         "have the JIT write a jitdump or, for names only, a perf map; or say what was loaded "
         "with --map-adjustment FILE"},
    [REASON_JIT_CLOCK_MISMATCH] = {"jit-clock-mismatch",
                                   "the jitdump and the recording use different clocks",
                                   "record with perf record -k 1"},
    [REASON_GUEST_CODE] =
        {"guest-code", "the code ran in a virtual machine",
         "record inside the guest; or, if it runs its VMM's own code, give --guest-code"},
    [REASON_HYPERVISOR_CODE] = {"hypervisor-code", "the code ran in the hypervisor",
                                "leave it out with perf record -e EVENT:uk"},
    [REASON_NO_BUILD_ID] = {"no-build-id", "no build-id was recorded, but the file looks unchanged",
                            "link with -Wl,--build-id, and record with perf record --buildid-mmap"},
    [REASON_VOUCHED] = {"vouched", "no build-id was recorded; the file is used on your word",
                        "link with -Wl,--build-id, and record with perf record --buildid-mmap"},
    [REASON_KALLSYMS_UNCHECKED] = {"kallsyms-unchecked",
                                   "the kernel symbols cannot be checked against the recording",
                                   "record with perf record --kcore, or give --vmlinux FILE"},
    [REASON_HINTED] = {"hinted", "the code is placed on your word, by a map adjustment",
                       "check the hint with perfatlas explain --maps"},
    [REASON_INFERRED] = {"inferred",
                         "anonymous memory replaced a file's text, and is taken to be a copy",
                         "confirm or correct it with --map-adjustment FILE@START,LENGTH,OFFSET"},
    [REASON_JIT_ADDRESS_REUSED] =
        {"jit-address-reused", "the JIT map gives the address several names",
         "have the JIT write a jitdump, and record with perf record -k 1"},
    [REASON_FOLDED] = {"linker-folded", "the linker folded several functions into this code",
                       "link with -Wl,--icf=none; or build with -g and record with perf record -g"},
    [REASON_DEBUG_FILE_MISSING] = {"debug-file-missing",
                                   "a file that the debug information refers to was not found",
                                   "give the .dwo, .dwp or dwz file with --symfs DIR"},
    [REASON_DEBUG_FORM_UNSUPPORTED] = {"debug-form-unsupported",
                                       "the debug information has a form that cannot be read",
                                       "build with plain -g"},
    [REASON_STACK_COMPLETE] = {"complete", "the stack was unwound to its outermost frame", ""},
    [REASON_STACK_AS_RECORDED] = {"as-recorded", "the stack is the one in the recording", ""},
    [REASON_STACK_COPY_SHORT] = {"stack-copy-short", "the recorded copy of the stack is too short",
                                 "record with perf record --call-graph dwarf,65528"},
    [REASON_NO_UNWIND_DATA] =
        {"no-unwind-data", "the code has no unwind data",
         "build it with -fasynchronous-unwind-tables, or install its debug package"},
    [REASON_STACK_SWITCH] =
        {"stack-switch", "the callers are on another stack, which was not copied",
         "record with perf record -g, which follows frame pointers from stack to stack"},
    [REASON_NO_REGISTERS] = {"no-registers", "the sample lacks a register that unwinding needs",
                             "record with perf record --call-graph dwarf"},
    [REASON_BAD_FRAME] = {"bad-frame", "the unwind data led to a frame that cannot be right",
                          "check the .cfi directives of that code"},
    [REASON_MAX_STACK] = {"max-stack", "the stack reached the depth limit",
                          "raise --max-stack; if the kernel cut the chain, also record again after "
                          "sudo sysctl kernel.perf_event_max_stack=1024"},
    [REASON_NO_CODE_BYTES] =
        {"no-code-bytes", "the instruction bytes are not at hand",
         "record with perf record --kcore, or give --vmlinux FILE or --symfs DIR"},
    [REASON_TRACE_OVERFLOW] =
        {"trace-overflow", "the trace hardware dropped data",
         "trace less with perf record --filter, or enlarge the buffer with -m ,16M"},
    [REASON_TRACE_SYNC_LOST] = {"trace-sync-lost", "the trace could not be followed",
                                "give the very code that ran: record with perf record --kcore (Arm "
                                "SPE needs no code: there, the data is damaged)"},
    [REASON_TRACE_DATA_MISSING] = {"trace-data-missing",
                                   "the recording announces trace that it does not hold",
                                   "record again with a larger buffer: perf record -m ,16M"},
    [REASON_TRACE_CODE_REPLACED] =
        {"trace-code-replaced",
         "other code had these addresses first, and the trace does not date the change",
         "record with -e intel_pt/tsc/; or with -e cs_etm/timestamp/, and read with --itrace=T if "
         "that is the kernel's time"},
};

const char *reason_word(enum reason reason)
{
    return reasons[reason].word;
}

const char *reason_meaning(enum reason reason)
{
    return reasons[reason].meaning;
}

const char *reason_remedy(enum reason reason)
{
    return reasons[reason].remedy;
}
