# shellcheck shell=bash
# CoreSight trace: gaps, the kinds of sample, and real recordings.

# shellcheck source=tests/programs/trace/lib.sh
source "$ROOT/tests/programs/trace/lib.sh"

# around_gap LINE...: ./trace, with these lines between the first call and a later one.
around_gap() {
    printf '%s\n' "source protocol=${PROTOCOL:-etmv4}" "start to=0x10000 set=${SET:-a64}" \
        'taken count=2' 'taken count=2' "$@" 'start to=0x10200' 'taken count=2' 'skipped count=2' |
        mketm trace
}

assert_gap() {
    branches
    assert_text out <<EOF
tr strt jmp 0 => 10000
call 10004 => 10100
tr end jcc 10104 => 0
$1 0
tr strt jmp 0 => 10200
call 10204 => 10100
EOF
    assert_has err "the trace has 1 gap: .*\($1\)"
}

test_overflow() {
    program demo a64
    around_gap overflow
    record_simply trace
    assert_gap trace-overflow

    program demo a32
    for PROTOCOL in etmv3 ptm; do
        SET=a32 around_gap overflow
        { ARCH=armv7l header "$(unit $PROTOCOL 0 0x10)"; process demo; fragment trace; } | mkrec perf.data
        assert_gap trace-overflow
    done
}

test_wrapped_buffer() {
    program demo a64
    around_gap barrier taken sync
    record_simply trace 0 0 1
    assert_gap trace-overflow
}

test_lost_synchronisation() {
    program demo a64
    around_gap 'bytes hex=8c' taken taken sync
    record_simply trace
    assert_gap trace-sync-lost

    program demo a32
    for PROTOCOL in etmv3 ptm; do
        SET=a32 around_gap 'bytes hex=10' 'taken count=2' sync
        { ARCH=armv7l header "$(unit $PROTOCOL 0 0x10)"; process demo; fragment trace; } | mkrec perf.data
        assert_gap trace-sync-lost
    done
}

test_packets_in_an_order_that_would_crash_opencsd() {
    program demo a64
    local damage
    # An exception without its address, and a misprediction where nothing is speculative.
    for damage in 061df7 061d2d01 95019502953030; do
        around_gap "bytes hex=$damage" sync
        record_simply trace
        assert_gap trace-sync-lost
    done
}

test_truncated_and_missing_data() {
    program demo a64
    printf '%s\n' source 'start to=0x10000' taken taken | mketm first
    printf '%s\n' source 'start to=0x10200' taken skipped | mketm second
    {
        header "$(unit etmv4 0 0x10)"
        process demo
        fragment first 0 0 1
        fragment second 0 0x1000
    } | mkrec perf.data
    assert_gap trace-overflow

    {
        header "$(unit etmv4 0 0x10)"
        process demo
        fragment first
        announce 0x100 0x100 0
        fragment second 0 0x1000
    } | mkrec perf.data
    assert_gap trace-data-missing
}

test_missing_kernel_is_a_gap_with_one_remedy() {
    program demo a64
    { echo _text:; function_at 0 vectors nop eret; } |
        assemble vmlinux aarch64-linux-gnu 0xffff800008000000
    local syscall=('start to=0x10008 level=0'
        'exception number=2 resume=0x1000c to=0xffff800008000000 level=1'
        'eret count=2 to=0x1000c level=0' 'jump to=0x10200' taken)
    printf '%s\n' source "${syscall[@]}" "${syscall[@]}" | mketm trace
    {
        header "$(unit etmv4 0 0x10)"
        echo "kernel start=0xffff800008000000 len=8"
        process demo
        fragment trace
    } | mkrec perf.data
    echo 'ffff800008000000 T _text' >kallsyms
    branches --kallsyms kallsyms
    head -n 5 out >start
    assert_text start <<EOF
tr strt jmp 0 => 10008
tr end syscall 10008 => 0
no-code-bytes 0xffff800008000000
tr strt jmp 0 => 1000c
call 1000c => 10200
EOF
    assert_equal "$(grep -c -- '2 gaps in \[kernel.kallsyms\].*--kcore.*--vmlinux' err)" 1
    run 0 perfatlas explain --kallsyms kallsyms
    assert_has out no-code-bytes

    branches --vmlinux vmlinux
    assert_has out 'sysret +ffff800008000004 => +1000c'
    assert_lacks out no-code-bytes
}

# gap_in_kernel_loop ADDRESS FLAG...: where the trace of a loop that starts there ends, if it does.
gap_in_kernel_loop() {
    printf '%s\n' source "start to=$1 level=1" taken taken | mketm trace
    {
        header "$(unit etmv4 0 0x10)"
        echo "kernel start=0xffff800008000000 len=0x100"
        echo "module start=0xffff800000d00000 path=/nic.ko build_id=aabbccdd"
        fragment trace
    } | mkrec perf.data
    branches "${@:2}"
    awk '$1 == "no-code-bytes" { print $2; exit }' out
}

test_trace_ends_where_the_kernel_patches_its_files() {
    need_command clang
    need_command ld.lld
    clang --target=aarch64-linux-gnu -x assembler -c -o code.o - <<'END'
        .globl _text, __start___jump_table, __stop___jump_table
_text:  nop; b _text
keyed:  nop; 1: nop; b keyed
varied: nop; 2: nop; b varied
calling: nop; bl _text
        .section __jump_table, "a"
__start___jump_table: .long 1b - ., 1b - .; .quad 0
__stop___jump_table:
        .section .altinstructions, "a"
        .long 2b - ., 0, 0
END
    llvm-objcopy --rename-section __jump_table=.rodata code.o merged.o
    ld.lld -e 0 -Ttext=0xffff800008000000 -o vmlinux merged.o
    mkdir root
    ld.lld -r --build-id=0xaabbccdd -o root/nic.ko code.o
    local at
    for at in 0xffff8000080000 0xffff800000d000; do
        assert_equal "$(gap_in_kernel_loop ${at}08 --vmlinux vmlinux --symfs root)" ${at}0c
        assert_equal "$(gap_in_kernel_loop ${at}14 --vmlinux vmlinux --symfs root)" ${at}18
    done
    assert_has err "patched the code here.*--kcore"
    assert_equal "$(gap_in_kernel_loop ${at}20 --symfs root)" ${at}24
    assert_equal "$(gap_in_kernel_loop 0xffff800008000000 --vmlinux vmlinux)" ""
}

test_return_stack() {
    program demo a64
    printf '%s\n' source 'start to=0x10000' taken skipped taken 'exception number=14 resume=0x1000c to=0x900000' |
        mketm trace
    CONFIG=0x1040 record_simply trace
    branches
    assert_has out 'return +10108 => +10008'

    # The decoder misses the call of `work`, and takes its return for that of the missing code.
    printf '%s\n' source 'start to=0x1000c' 'jump to=0x900000' 'jump to=0x10100' skipped taken \
        taken taken skipped 'jump to=0x10200' taken skipped taken taken | mketm trace
    CONFIG=0x1040 record_simply trace
    branches
    assert_text out <<EOF
tr strt jmp 0 => 1000c
tr end call 1000c => 0
no-code-bytes 0x900000
tr strt jmp 0 => 10100
tr end return 10108 => 0
trace-sync-lost 0
tr strt jmp 0 => 10200
call 10204 => 10100
return 10108 => 10208
EOF
    assert_has err 'return stack'

    # An exception after a return for which the stack holds nothing.
    printf '%s\n' source 'start to=0x10108' taken 'exception number=14 resume=0x1000c to=0x900000' |
        mketm trace
    CONFIG=0x1040 record_simply trace
    branches
    assert_has out trace-sync-lost
}

# A library of OpenCSD's name, whose packets have one more member after their type.
test_opencsd_with_another_packet_layout_is_refused() {
    [[ ! ${EMULATED:-} ]] || skip "builds a library for this machine"
    nested_calls
    sed 's/libopencsd_c_api\.so\.1/libopencsd_c_old.so.1/' "$(gcc -print-file-name=libopencsd_c_api.so)" \
        >libopencsd_c_old.so.1
    gcc -shared -fPIC -o libopencsd_c_api.so.1 -Wl,--no-as-needed ./libopencsd_c_old.so.1 -x c - <<'EOF'
#define _GNU_SOURCE
#include <dlfcn.h>
#include <opencsd/c_api/opencsd_c_api.h>
#include <string.h>
static FnDefPktDataIn sink;
static ocsd_datapath_resp_t widen(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t at, const void *packet) {
    _Alignas(8) char wider[sizeof(ocsd_etmv4_i_pkt) + 8] = {0};
    if (packet)
        memcpy(wider + 8, packet, sizeof(ocsd_etmv4_i_pkt)), memcpy(wider, packet, 8);
    return sink(context, op, at, wider);
}
ocsd_err_t ocsd_dt_attach_packet_callback(dcd_tree_handle_t tree, unsigned char id, ocsd_c_api_cb_types type, void *function, const void *context) {
    __typeof__(ocsd_dt_attach_packet_callback) *real = dlsym(dlopen("libopencsd_c_old.so.1", RTLD_LAZY), __func__);
    sink = function;
    return real(tree, id, type, widen, context);
}
EOF
    LD_LIBRARY_PATH=$PWD run 0 perfatlas script --itrace=b
    assert_text out </dev/null
    assert_has err 'OpenCSD lays out its packets otherwise.*build it again'
}

test_return_past_many_frames() {
    {
        function_at 0 main 'bl deep' 'b main'
        function_at 0x100 deep 'bne deep_exit' 'bl deep'
        function_at 0x200 deep_exit 'br x30'
    } | assemble demo aarch64-linux-gnu 0x10000
    {
        printf '%s\n' source 'start to=0x10000' taken
        for _ in {1..200}; do printf '%s\n' skipped taken; done
        printf '%s\n' taken 'jump to=0x10004' taken
    } | mketm trace
    record_simply trace
    run 0 perfatlas export --format folded --itrace=i1ig1000
    assert_has out '^demo;main 2$'
}

test_damaged_metadata_leaves_other_samples() {
    local body
    for body in 3,9,0x800000001,0 3,1,0x800000002,0,"$(unit etmv4 0 0x10)" 3,1,0x800000001,0,77,0,0 \
        3,1,0x800000001,0,0x4040404040404040,0,1,0 3,1,0x800000000,0; do
        printf '%s\n' "raw type=70 body=u64:$body" 'sample ip=0x1234' | mkrec perf.data arch=aarch64
        run 0 perfatlas script -F ip
        assert_text out <<<1234
        assert_has err 'the CoreSight trace is not decoded, as '
    done
}

test_other_hardware_is_named_once() {
    local kind
    for kind in '2:Intel BTS' '99:hardware'; do
        printf '%s\n' "raw type=70 body=u64:${kind%:*},0" 'sample ip=0x1234' | mkrec perf.data
        run 0 perfatlas script -F ip
        assert_text out <<<1234
        assert_equal "$(grep -c "${kind#*:} trace is not decoded" err)" 1
    done
}

# main calls callback, which calls work; an interrupt that is not traced comes in between.
nested_calls() {
    program demo a64
    mketm trace <<EOF
source
start to=0x1000c
jump to=0x10200
taken
exception number=14 resume=0x10104 to=0xffff800008000000 level=1
start to=0x10104 level=0
taken
skipped
jump to=0x10208
jump to=0x10010
taken
EOF
    record_simply trace
}

test_calls_and_returns() {
    nested_calls
    branches --itrace=c
    assert_equal "$(grep -v '^ *tr ' out | xargs)" 'call 1000c => 10200 call 10204 => 10100'
    assert_has out 'tr end +hw int +10100 => +0'
    branches --itrace=r
    assert_equal "$(grep -v '^ *tr ' out | xargs)" 'return 10108 => 10208 return 10208 => 10010'

    run 0 perfatlas script
    assert_equal "$(grep -c ' branches: .* => ' out)" 5
    run 0 perfatlas script -F ip,sym
    assert_has out '10108 work'
    run 0 perfatlas script --call-trace
    assert_has out $'\t {4}callback'
    assert_has out $'\t {8}work'
    run 0 perfatlas script --insn-trace
    assert_has out '10200 callback\+0x0 .* insn: 1f 20 03 d5'
}

test_instruction_periods_and_branch_history() {
    nested_calls
    run 0 perfatlas script --itrace=i3i -F event,period,ip
    assert_equal "$(xargs <out)" '3 instructions: 10204 3 instructions: 10100 3 instructions: 10208'
    run 0 perfatlas script --itrace=i5il2 -F period,ip,brstack
    sed -i -E 's,(/0x[0-9a-f]+)/[^ ]*,\1,g' out
    assert_text out <<EOF
4 10100 0x10204/0x10100 0x1000c/0x10200
5 10208 0x10108/0x10208 0x10104/0x10100
1 10010 0x10208/0x10010 0x10108/0x10208
EOF
}

test_call_stacks_outlast_an_interrupt() {
    nested_calls
    run 0 perfatlas export --format folded --itrace=i1ig
    assert_text out <<EOF
demo;main 2
demo;main;callback 3
demo;main;callback;work 5
EOF
    run 0 perfatlas report --stdio --itrace=i1ig --children -g none --sort sym
    assert_has out '100\.00% +20\.00% .*main'
    run 0 perfatlas annotate --stdio --itrace=i1i work
    assert_has out '40\.00 +: +10100:'
}

test_call_stacks_invent_no_caller() {
    program demo a64
    # Missing code calls back, and then returns.
    printf '%s\n' source 'start to=0x1000c' 'jump to=0x900000' 'jump to=0x10100' skipped \
        'jump to=0x900004' 'jump to=0x10010' taken | mketm trace
    record_simply trace
    run 0 perfatlas export --format folded --itrace=i1ig
    assert_equal "$(xargs <out)" 'demo;main 2 demo;work 3'
}

test_itrace_mistakes() {
    nested_calls
    run 2 perfatlas script --itrace=bj
    assert_has err 'unknown letter j'
    run 2 perfatlas script --itrace=s
    assert_has err "s takes the number"
    run 2 perfatlas script --itrace=i10g2000
    assert_has err 'from 1 to 1024'
    run 0 perfatlas script --no-itrace
    assert_text out </dev/null
}

test_skipping_quick_decoding_and_the_log() {
    nested_calls
    branches
    tail -n +3 out >rest
    branches --itrace=bs2
    assert_text out <rest
    run 0 perfatlas script --itrace=bd
    assert_has cs_etm.log '^range 0x10200: 2 instructions$'
    rm demo
    run 0 perfatlas script --itrace=q -F ip
    head -n 2 out >first
    assert_text first <<<$'1000c\n10200'
    run 0 perfatlas script --itrace=qq -F ip
    assert_text out <<<1000c
}

test_samples_of_the_recording_get_stacks_and_branches() {
    program demo a64
    printf '%s\n' source 'start to=0x1000c' 'jump to=0x10200' taken skipped 'time value=2000000000' \
        'jump to=0x10208' 'jump to=0x10010' 'time value=3000000000' | mketm trace
    {
        FIELDS=ip,tid,time,cpu,identifier header "$(unit etmv4 0 0x10 0x840 1)"
        echo "event name=cycles type=0 fields=ip,tid,time,identifier"
        process demo
        echo "sample event=1 time=2.5 ip=0x10108"
        fragment trace 0 0 0 time=4
    } | mkrec perf.data
    run 0 perfatlas script --itrace=GT -F ip,sym
    assert_equal "$(squeeze <out | paste -sd ' ')" ' 10108 work 10208 callback 10010 main '
    run 0 perfatlas script --itrace=LT -F ip,brstack
    assert_has out '10108 0x10204/0x10100/[^ ]* +0x1000c/0x10200/'
}

real_branches() {
    squeeze <out | grep -vE '^0 |=> 0 ' || true
}

test_kernel_module_and_bpf() {
    need_shared
    local folder=$SHARED/recordings/constructed/coresight
    run 0 perfatlas script -i "$folder/perf.data" --itrace=b -F ip,sym,addr
    real_branches | diff - "$folder/expected.txt"
    run 0 perfatlas script -i "$folder/perf.data" -F,ip,sym
    assert_has out bpf_prog_e470211b846088d5_sys_enter
    assert_has out bpf_prog_29c7ae234d79bd5c_F

    cp -r --no-preserve=mode "$folder/perf.data" .
    rm perf.data/kcore_dir/kcore
    run 0 perfatlas script --itrace=b -F ip,sym,addr
    real_branches | diff - <(grep -E '^\w+ bpf_\w+ => \w+ bpf_' "$folder/expected.txt")
    assert_equal "$(grep -c -- --kcore err)" 1
}

test_real_trace_without_its_programs() {
    need_shared
    local file
    for file in "$SHARED"/recordings/public/{simpleperf/etm-*,arm-coresight/sort-single}.data; do
        run 0 perfatlas script -i "$file" --itrace=b
        assert_text out </dev/null
        assert_has err 'the trace has [0-9]+ gap'
    done
}

test_a_missing_opencsd_is_named() {
    program demo a64
    around_gap overflow
    record_simply trace
    without_library libopencsd_c_api.so.1 run 0 perfatlas script
    assert_has err 'CoreSight.*install libopencsd1'
}
