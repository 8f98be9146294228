# shellcheck shell=bash
# Intel PT beyond plain branches: events in the trace, threads, the kernel, and code that changes.

# shellcheck source=tests/programs/trace/pt.sh
source "$ROOT/tests/programs/trace/pt.sh"

test_interrupts_and_32_bit_code() {
    x86_program demo i386
    { round; printf '%s\n' 10000 10001 interrupt 10200 10201; } | encode bits=32
    record_pt demo
    same_as_perf --itrace=be -F flags,ip,addr
    branches -i perf.data
    assert_text out <<EOF
tr strt jmp 0 => 10000
call 10001 => 10100
jcc 10101 => 10100
return 10103 => 10006
tr end int 10006 => 0
tr strt jmp 0 => 10008
call 10008 => 10200
call 10201 => 10100
return 10103 => 10206
return 10206 => 1000a
jmp 1000a => 10000
hw int 10001 => 10200
tr end async 10201 => 0
EOF
}

# The same bytes are one instruction in 64-bit code, and two in 32-bit code.
test_the_mode_decides_how_bytes_are_read() {
    need_pt
    function_at 0 main '.byte 0x48, 0x90' lret | assemble demo x86_64-linux-gnu 0x10000
    printf '10000:\t48\tdec\n10001:\t90\tnop\n10002:\tcb\tlret\n' >listing
    printf '%s\n' 10000 10002 'bits 32' 10000 10001 10002 | tee steps | encode
    record_pt demo
    grep -v bits steps >log
    assert_instructions log
}

test_overflow_and_lost_data() {
    x86_program demo
    printf '%s\n' 10000 10001 10100 10101 10103 10006 10008 10200 overflow 10101 10103 10206 | encode
    cp trace first
    round | encode
    local size
    size=$(stat -c %s first)
    {
        pt_header
        process demo
        announce 0 "$size" 1 time=2.1
        pt_buffer first
        pt_buffer trace "$size"
    } | mkrec perf.data
    run 0 perfatlas script --itrace=be -F flags,ip,addr
    without_gap_text <out | sed -n '6,11s/ time .* code//; 6,11p' >seen
    assert_text seen <<EOF
call 10008 => 10200
instruction trace error type 1 7
tr strt jmp 0 => 10101
return 10103 => 10206
tr end async 10206 => 0
instruction trace error type 1 8
EOF
    assert_has err 'trace-overflow'
    run 0 perfatlas script --itrace=be-o
    assert_lacks out 'code 7'
    assert_has out 'code 8'
    run 0 perfatlas script --itrace=be-l
    assert_lacks out 'code 8'
}

test_transactions() {
    x86_program demo
    printf '%s\n' 10000 10001 'hex 9921' fup 10100 10101 10103 'hex 9920' fup 10006 10008 \
        'hex 9921' fup 10200 10201 'hex 9922' interrupt 1000a 10000 | encode
    record_pt demo
    same_as_perf --itrace=bxe -F event,flags,ip
    assert_has out 'branches.*call +\(x\) +10001'
    assert_has out 'branches.*tx abrt +10201'
    assert_equal "$(grep -c transactions out)" 4
}

test_ptwrite_and_power_events() {
    x86_program demo
    printf '%s\n' 10000 10001 'hex 02b2 68656c6c6f000000' fup 10100 10101 10103 'hex 0212 78563412' \
        10006 10008 'hex 02c2 2000000001000000 0222 0021 02e2' fup 'hex 02a2 1201000000 0203 0c00' \
        10200 | encode
    CONFIG=$((TSC | POWER)) record_pt demo
    same_as_perf --itrace=wp -F event,synth,ip
    assert_has out 'IP: 1 payload: 0x6f6c6c6568 hello +10001'
    assert_has out 'hints: 0x20 extensions: 0x1 +10008'
    assert_has out 'cbr: 12 freq: +600 MHz \( 60%\)'
}

test_pebs_samples_within_the_trace() {
    x86_program demo
    local basic='026304 04 0101010000000000' memory='026305 04 3412000000000000 14 2a00000000000000'
    printf '%s\n' 10000 10001 10100 10101 10103 "hex $basic $memory 02b3" fup 10006 | encode
    {
        pt_header
        echo "event name=loads type=4 period=7 flags=sample_id_all,$((1 << 31))" \
            "fields=ip,tid,time,addr,cpu,period,weight,identifier"
        process demo
        pt_buffer trace
    } | mkrec perf.data
    same_as_perf --itrace=oe -F event,period,ip,addr
    run 0 perfatlas script --itrace=o -F event,period,addr,weight,ip,sym
    assert_text out <<<'7 loads: 1234 42 10101 work'
}

test_threads_by_switch_records() {
    x86_program demo
    function_at 0 rival nop nop syscall | assemble rival x86_64-linux-gnu 0x10000
    objdump -d -w rival >rival.listing
    { round; echo 0; echo 'tsc 4000000000'; round; } | encode
    printf '%s\n' 10000 10001 10002 | mkpt rival.listing tsc=3000000000 >second
    {
        PER_CPU=1 pt_header
        process demo
        process rival pid=200
        echo "switch cpu=0 time=1.9 other_pid=0 other_tid=0"
        echo "switch cpu=1 time=2.9 pid=200 other_pid=0 other_tid=0"
        echo "switch cpu=0 time=3.5 out other_pid=100 other_tid=101"
        echo "fork pid=100 tid=101 ppid=100 time=3.4"
        PER_CPU=1 pt_buffer trace 0 0
        PER_CPU=1 pt_buffer second 0 1
    } | mkrec perf.data
    run 0 perfatlas script --itrace=i1ie -F comm,tid,cpu
    uniq -c out >counts
    assert_text counts <<EOF
15 demo 100 [000]
3 rival 200 [001]
15 demo 101 [000]
EOF
}

test_threads_by_samples_of_the_scheduler() {
    # shellcheck source=tests/programs/waits/sched.sh
    source "$ROOT/tests/programs/waits/sched.sh"
    x86_program demo
    { round; echo 0; echo 'tsc 4000000000'; round; } | encode
    {
        PER_CPU=1 pt_header
        sched_events | grep -v '^recording'
        process demo
        echo "fork pid=100 tid=101 ppid=100"
        echo "sample event=1 time=1.9 ip=1 raw=zeros:16,u32:0,100,zeros:20"
        echo "sample event=1 time=3.5 ip=1 raw=zeros:16,u32:100,101,zeros:20"
        PER_CPU=1 pt_buffer trace 0 0
    } | mkrec perf.data
    run 0 perfatlas script --itrace=i1ie -F tid,event
    grep instructions out | uniq -c | cut -d: -f1 >counts
    assert_text counts <<<$'15 100 instructions\n15 101 instructions'
}

KERNEL=0xffffffff81000000

# ./vmlinux, whose entry at KERNEL calls __switch_to and then returns to user code.
x86_kernel() {
    {
        printf '%s\n' '.globl _text' _text:
        function_at 0 entry nop 'call __switch_to' nop sysretq
        function_at 0x100 __switch_to nop ret
    } | assemble vmlinux x86_64-linux-gnu $KERNEL
    objdump -d -w vmlinux >>listing
}

test_a_switch_waits_for_the_kernel_to_change_stacks() {
    x86_program demo
    x86_kernel
    local k=ffffffff81000
    printf '%s\n' 10006 ${k}000 'tsc 3000000000' interrupt ${k}000 ${k}001 ${k}100 ${k}101 \
        ${k}006 ${k}007 10008 10200 | encode
    {
        FLAGS=sample_id_all PER_CPU=1 pt_header
        echo "kernel start=$KERNEL len=0x1000"
        process demo
        echo "fork pid=100 tid=101 ppid=100"
        echo "switch time=1.9 other_pid=0 other_tid=0"
        echo "switch time=2.9 out other_pid=100 other_tid=101"
        PER_CPU=1 pt_buffer trace 0 0
    } | mkrec perf.data
    run 0 perfatlas script --vmlinux vmlinux --itrace=i1ie -F tid,ip
    assert_text out <<EOF
100 10006
100 ${k}000
100 ${k}001
101 ${k}100
101 ${k}101
101 ${k}006
101 ${k}007
101 10008
EOF
}

# Logs the instructions at an address of kcore, up to the first that is sure to leave.
kcore_run() {
    objdump -d -w "--start-address=0x$1" "--stop-address=$(printf %#x $((0x$1 + 80)))" \
        perf.data/kcore_dir/kcore | grep -E '^ffff\w*:' | tee -a listing |
        awk -F '\t' '!left { print $1 } $3 ~ /^(jmp|call|ret)/ || NR == 12 { left = 1 }' | tr -d :
}

test_kernel_module_and_bpf_code_from_kcore() {
    need_pt
    need_shared
    mkdir perf.data
    cp -r "$(guest x86_64-6.1)/kcore.data/kcore_dir" perf.data
    local name address
    for name in do_syscall_64 wp512_process_buffer bpf_prog_e163f29397459334_spin_flat; do
        address=$(awk -v name=$name '$3 == name { print $1 }' perf.data/kcore_dir/kallsyms)
        kcore_run "$address" >one
        cat one - <<<interrupt >>steps
        sed "\$d; s/\$/ $name/" one >>expected
    done
    encode <steps
    {
        FLAGS=sample_id_all RECORDING=release=6.1.0-59-amd64 pt_header
        echo "kernel start=0xffffffff9a000000 len=0xe01d32"
        echo "module start=0xffffffffc0290000 len=0x9000 path=/lib/modules/wp512.ko"
        echo "ksymbol start=0x$address len=79 name=$name type=bpf time=0"
        pt_buffer trace
    } | mkrec perf.data/data
    run 0 perfatlas script --itrace=i1ie -F ip,sym
    (($(wc -l <expected) > 12)) || fail "too little code"
    assert_text out <expected
}

test_jit_code_needs_no_inject_step() {
    need_pt
    printf '%s\n' "50000:	90	nop" "50001:	90	nop" "50002:	0f 05	syscall" >listing
    printf '%s\n' 50000 50001 50002 0 'tsc 4000000000' 50000 50002 | encode
    printf '%s\n' 'load 1.5 50000 90900f05 first' 'load 3 50000 66900f05 second' |
        mkjitdump cycles >jit-100.dump
    {
        pt_header
        echo "mmap start=0x50000 prot=r,w,x"
        echo "mmap start=0x90000 path=$PWD/jit-100.dump"
        pt_buffer trace
    } | mkrec perf.data
    run 0 perfatlas script --itrace=i1ie -F ip,sym
    assert_text out <<EOF
50000 first
50001 first
50002 first
50000 second
50002 second
EOF
}

test_privately_loaded_code() {
    x86_program demo
    sed -i 's/^ *10/50/' listing
    round | sed 's/^10/50/' | tee steps | encode
    { pt_header; echo "mmap start=0x50000 prot=r,w,x"; pt_buffer trace; } | mkrec perf.data
    run 0 perfatlas script --itrace=i1ie -F ip --map-adjustment demo@40000
    sed '$d' steps | assert_text out
}

test_text_pokes_apply_from_their_time() {
    x86_program demo
    local code=ffffffffc0000
    printf '%s\n' "${code}000:	66 90	nop" "${code}002:	90	nop" "${code}003:	48 07	sysret" >>listing
    printf '%s\n' 10006 ${code}000 ${code}002 ${code}003 10008 'tsc 4000000000' 10006 ${code}000 \
        ${code}003 10008 | encode
    {
        FLAGS=sample_id_all pt_header
        process demo
        echo "ksymbol start=0x${code}000 len=6 name=trampoline type=ool"
        echo "poke address=0x${code}000 old= new=669090480f07"
        echo "poke address=0x${code}000 old=6690 new=eb01 time=3"
        pt_buffer trace
    } | mkrec perf.data
    run 0 perfatlas script --itrace=i1ie -F ip,insn
    grep $code out >kernel
    assert_text kernel <<EOF
${code}000 insn: 66 90
${code}002 insn: 90
${code}003 insn: 48 0f 07
${code}000 insn: eb 01
${code}003 insn: 48 0f 07
EOF
}

test_missing_code_is_a_gap_until_the_next_address() {
    x86_program demo
    printf '20000:\te8 00 00 00 00\tcall\n20100:\tff e0\tjmp *%%rax\n' >>listing
    printf '%s\n' 10008 20000 20100 10100 10101 10103 20005 | encode
    record_pt demo
    branches -i perf.data
    assert_text out <<EOF
tr strt jmp 0 => 10008
call 10008 => 20000
no-code-bytes 0x20000
tr strt jmp 0 => 10100
tr end return 10103 => 20005
EOF
}

test_calls_as_perf_indents_them() {
    x86_program demo
    round | encode
    record_pt demo
    same_as_perf --call-trace
    same_as_perf --call-ret-trace
    same_as_perf --itrace=i1ie -F ip,insn,insnlen
    same_as_perf --itrace=bs3 -F ip,addr
}

test_quick_decoding_needs_no_code() {
    x86_program demo
    { round; echo psb; } | encode compress=0
    record_pt demo
    rm demo
    same_as_perf --itrace=i1iq -F ip
    run 0 perfatlas script --itrace=qq -F ip
    assert_text out <<<1000a
}

test_samples_of_the_recording_get_stacks_and_branches() {
    x86_program demo
    printf '%s\n' 10008 10200 10201 10100 10101 'tsc 3000000000' 10103 10206 | encode
    {
        pt_header
        echo "event name=cycles type=0 fields=ip,tid,time,identifier"
        process demo
        pt_buffer trace
        echo "sample event=1 time=2.5 ip=0x10101"
    } | mkrec perf.data
    run 0 perfatlas script --itrace=G -F ip,sym
    assert_text out <<EOF

10101 work
10206 callback
1000a main

EOF
    run 0 perfatlas script --itrace=L2 -F ip,brstack
    assert_has out '10101 0x10201/0x10100/[^ ]* +0x10008/0x10200/'
}

test_the_decoders_log() {
    x86_program demo
    round | encode
    record_pt demo
    run 0 perfatlas script --itrace=bd
    assert_has intel_pt.log ': TIP.PGE 0x10000 '
    assert_lacks out TIP
    run 0 perfatlas script --itrace=bd+o
    assert_has out ': TIP.PGE 0x10000 '
}

test_without_libipt() {
    x86_program demo
    round | encode
    record_pt demo
    without_library libipt.so.2 run 0 perfatlas script
    assert_has err 'Intel PT trace is not decoded, as libipt cannot be loaded; install libipt2'
}

# The sparse samples of a profile would miss most files that the trace runs through.
test_a_bundle_has_all_the_code_of_the_trace() {
    x86_program demo
    round | encode
    record_pt demo
    run 0 perfatlas pack -o demo.atlas
    rm demo
    run 0 perfatlas script -i demo.atlas --itrace=i1ie -F ip
    round | sed '$d' | assert_text out
}

test_a_pipe() {
    x86_program demo
    round | encode
    RECORDING=form=pipe record_pt demo
    run 0 perfatlas script -i - --itrace=i1ie -F ip < <(cat perf.data)
    round | sed '$d' | assert_text out
}

test_a_circle_of_jumps_ends() {
    need_pt
    function_at 0 spin 'jmp spin' | assemble demo x86_64-linux-gnu 0x10000
    objdump -d -w demo >listing
    printf '%s\n' 10000 'hex 06' | encode
    record_pt demo
    run 0 perfatlas script --itrace=e
    assert_has out 'ip 0x10000 code 10: trace-sync-lost'
}

# The processor should have given the target of the call that leaves the filter (erratum SKL014).
test_a_filter_tells_where_tracing_stopped() {
    x86_program demo
    printf '%s\n' 10000 'hex 01' | encode
    local text
    text=$(printf 'filter %#x/0x10@%s' "0x$(objdump -h demo | awk '$2 == ".text" { print $6 }')" "$PWD/demo")
    {
        pt_header | sed "s|,0,0\$|,${#text},name:${text// /\\\\s}|"
        process demo
        pt_buffer trace
    } | mkrec perf.data
    branches -i perf.data
    assert_text out <<EOF
tr strt jmp 0 => 10000
tr end call 10001 => 10100
EOF
}

# With page-table isolation, system calls enter through a copy of a page of the kernel, far below it.
test_an_entry_trampoline() {
    x86_program demo
    {
        printf '%s\n' '.globl _text, _entry_trampoline' _text:
        function_at 0 entry sysretq
        printf '%s\n' '.org 0x1000' _entry_trampoline:
        function_at 0x1000 entry_SYSCALL_64_trampoline swapgs 'jmp *%rdi'
    } | assemble vmlinux x86_64-linux-gnu $KERNEL
    objdump -d -w vmlinux | sed 's/^ffffffff81001/fffffe0000006/' >>listing
    printf '%s\n' 10006 fffffe0000006000 fffffe0000006003 ffffffff81000000 10008 | encode
    {
        FLAGS=sample_id_all pt_header
        echo "kernel start=$KERNEL len=0x2000"
        echo "module start=0xfffffe0000006000 len=0x1000 path=__entry_SYSCALL_64_trampoline"
        process demo
        pt_buffer trace
    } | mkrec perf.data
    run 0 perfatlas script --vmlinux vmlinux --itrace=i1ie -F misc,ip
    assert_text out <<EOF
U 10006
K fffffe0000006000
K fffffe0000006003
K ffffffff81000000
EOF
}
