/* Numbers of the perf.data format. They are ours, since the host's kernel headers may be older. */
#pragma once

#include <stdint.h>

enum record_type {
    RECORD_MMAP = 1,
    RECORD_LOST = 2,
    RECORD_COMM = 3,
    RECORD_EXIT = 4,
    RECORD_THROTTLE = 5,
    RECORD_UNTHROTTLE = 6,
    RECORD_FORK = 7,
    RECORD_READ = 8,
    RECORD_SAMPLE = 9,
    RECORD_MMAP2 = 10,
    RECORD_AUX = 11,
    RECORD_ITRACE_START = 12,
    RECORD_LOST_SAMPLES = 13,
    RECORD_SWITCH = 14,
    RECORD_SWITCH_CPU_WIDE = 15,
    RECORD_NAMESPACES = 16,
    RECORD_KSYMBOL = 17,
    RECORD_BPF_EVENT = 18,
    RECORD_CGROUP = 19,
    RECORD_TEXT_POKE = 20,
    RECORD_AUX_OUTPUT_HW_ID = 21,
    RECORD_CALLCHAIN_DEFERRED = 22,
    RECORD_ATTR = 64,
    RECORD_EVENT_TYPE = 65,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_ID_INDEX = 69,
    RECORD_AUXTRACE_INFO = 70,
    RECORD_AUXTRACE = 71,
    RECORD_AUXTRACE_ERROR = 72,
    RECORD_EVENT_UPDATE = 78,
    RECORD_TIME_CONV = 79,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_FINISHED_INIT = 82,
    RECORD_COMPRESSED2 = 83,
};

enum cpu_mode {
    MODE_UNKNOWN,
    MODE_KERNEL,
    MODE_USER,
    MODE_HYPERVISOR,
    MODE_GUEST_KERNEL,
    MODE_GUEST_USER,
};

enum {
    MISC_MODE_MASK = 7,
    MISC_FORK_SYNTHESISED = 1 << 13,
    MISC_COMM_EXEC = 1 << 13,
    MISC_MMAP_DATA = 1 << 13,
    MISC_SWITCH_OUT = 1 << 13,
    MISC_SWITCH_PREEMPTED = 1 << 14,
    MISC_MMAP_BUILD_ID = 1 << 14,
};

/* Bits of an attr's sample_type. */
enum {
    SAMPLE_IP = 1 << 0,
    SAMPLE_TID = 1 << 1,
    SAMPLE_TIME = 1 << 2,
    SAMPLE_ADDR = 1 << 3,
    SAMPLE_READ = 1 << 4,
    SAMPLE_CALLCHAIN = 1 << 5,
    SAMPLE_ID = 1 << 6,
    SAMPLE_CPU = 1 << 7,
    SAMPLE_PERIOD = 1 << 8,
    SAMPLE_STREAM_ID = 1 << 9,
    SAMPLE_RAW = 1 << 10,
    SAMPLE_BRANCH_STACK = 1 << 11,
    SAMPLE_REGS_USER = 1 << 12,
    SAMPLE_STACK_USER = 1 << 13,
    SAMPLE_WEIGHT = 1 << 14,
    SAMPLE_DATA_SRC = 1 << 15,
    SAMPLE_IDENTIFIER = 1 << 16,
    SAMPLE_TRANSACTION = 1 << 17,
    SAMPLE_REGS_INTR = 1 << 18,
    SAMPLE_PHYS_ADDR = 1 << 19,
    SAMPLE_AUX = 1 << 20,
    SAMPLE_CGROUP = 1 << 21,
    SAMPLE_DATA_PAGE_SIZE = 1 << 22,
    SAMPLE_CODE_PAGE_SIZE = 1 << 23,
    SAMPLE_WEIGHT_STRUCT = 1 << 24,
};

enum event_type {
    EVENT_HARDWARE,
    EVENT_SOFTWARE,
    EVENT_TRACEPOINT,
    EVENT_HW_CACHE,
    EVENT_RAW,
    EVENT_BREAKPOINT,
};

/* Bits of an attr's flags, in little-endian order. */
#define ATTR_EXCLUDE_USER (UINT64_C(1) << 4)
#define ATTR_EXCLUDE_KERNEL (UINT64_C(1) << 5)
#define ATTR_FREQ (UINT64_C(1) << 10)
#define ATTR_SAMPLE_ID_ALL (UINT64_C(1) << 18)
#define ATTR_EXCLUDE_CALLCHAIN_USER (UINT64_C(1) << 22)
#define ATTR_USE_CLOCKID (UINT64_C(1) << 25)
#define ATTR_WRITE_BACKWARD (UINT64_C(1) << 27)

/* A bit of branch_sample_type: the branch stack is a call stack (--call-graph lbr). */
enum { BRANCH_SAMPLE_CALL_STACK = 1 << 11 };

/* Markers in a call chain, which give the mode of the addresses after them. */
#define CHAIN_HYPERVISOR ((uint64_t)-32)
#define CHAIN_KERNEL ((uint64_t)-128)
#define CHAIN_USER ((uint64_t)-512)
#define CHAIN_USER_DEFERRED ((uint64_t)-640)
#define CHAIN_GUEST ((uint64_t)-2048)
#define CHAIN_GUEST_KERNEL ((uint64_t)-2176)
#define CHAIN_GUEST_USER ((uint64_t)-2560)
#define CHAIN_FIRST_MARKER ((uint64_t)-4095)

enum { REGISTERS_NONE, REGISTERS_32_BIT, REGISTERS_64_BIT };
enum { KSYMBOL_BPF = 1, KSYMBOL_OUT_OF_LINE = 2 };
enum { AUXTRACE_INTEL_PT = 1, AUXTRACE_INTEL_BTS, AUXTRACE_CORESIGHT, AUXTRACE_ARM_SPE };
