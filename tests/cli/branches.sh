# shellcheck shell=bash
# Branch stacks: the instructions between them, history, cycles, and their figures in annotate.

# shellcheck source=tests/programs/trace/pt.sh
source "$ROOT/tests/programs/trace/pt.sh"
# shellcheck source=tests/page_lib.sh
source "$ROOT/tests/page_lib.sh"

# branch FROM TO [CYCLES [FLAGS]]: at offsets into the program. FLAGS: 1 mispredicted, 2 predicted.
branch() {
    echo "$((0x10000 + $1))/$((0x10000 + $2))/$((${3:-0} << 4 | ${4:-2}))"
}

# sample OFFSET BRANCH...: the oldest branch comes first.
sample() {
    echo "sample ip=0x10000+$1 branches=$(printf '%s\n' "${@:2}" | tac | paste -sd,) ${WITH:-}"
}

# record [KEY=VALUE...] <LINES: perf.data, of ./demo.
record() {
    { echo "event name=cycles type=0 ${EVENT:-}" && process demo && cat; } | mkrec perf.data "$@"
}

# main calls work, whose loop runs three times. Each instruction has four bytes.
record_loop() {
    program demo a64
    CALL=$(branch 4 0x100 3) LOOP=$(branch 0x104 0x100 4) RETURN=$(branch 0x108 8 6)
    sample 0xc "$(branch 0x10 0 9)" "$CALL" "$LOOP" "$(branch 0x104 0x100 20 1)" "$RETURN" |
        record arch=aarch64 "$@"
}

test_instructions() {
    local endian
    for endian in little big; do
        record_loop endian=$endian
        run 0 perfatlas script -F ip,brstackinsn
        [[ $endian == little ]] && mv out little
    done
    assert_text little <<EOF
1000c
main+16:
0000000000010010 insn: fc ff ff 17 # PRED 9 cycles [9]
0000000000010000 insn: 1f 20 03 d5
0000000000010004 insn: 3f 00 00 94 # PRED 3 cycles [12] 0.67 IPC
work:
0000000000010100 insn: 1f 20 03 d5
0000000000010104 insn: e1 ff ff 54 # PRED 4 cycles [16] 0.50 IPC
0000000000010100 insn: 1f 20 03 d5
0000000000010104 insn: e1 ff ff 54 # MISPRED 20 cycles [36] 0.10 IPC
0000000000010100 insn: 1f 20 03 d5
0000000000010104 insn: e1 ff ff 54
0000000000010108 insn: c0 03 5f d6 # PRED 6 cycles [42] 0.50 IPC
main+8:
0000000000010008 insn: 01 00 00 d4
000000000001000c insn: 20 00 3f d6

EOF
    record_loop
    run 0 perfatlas script -F brstackdisasm,brstackinsnlen --max-blocks 1
    assert_equal "$(grep -c ilen out)" 6
    assert_has out '10108\sret +\silen: 4\s# PRED 6 cycles \[26\] 0.50 IPC$'
}

test_instructions_as_perf_prints_them() {
    need_command perf
    {
        function_at 0 main 'xor %eax, %eax' 'call work' 'inc %rax' 'jmp main'
        function_at 0x100 work 'sub %rsi, %rdi' 'jne work' ret
    } | assemble demo x86_64-linux-gnu 0x10000
    {
        sample 0xa "$(branch 2 0x100 1)" "$(branch 0x103 0x100 16 1)" "$(branch 0x105 7 7)"
        sample 0x103 "$(branch 0xa 0)" "$(branch 2 0x100)"
    } | record
    run 0 perfatlas script -F ip,brstackinsn
    # Later versions of perf say "insn:" too.
    perf script -F ip,brstackinsn | sed 's/insn: //' | assert_text <(sed 's/insn: //' out)
}

test_what_may_not_have_run() {
    program demo a64
    {
        sample 0x100 0x5000/0x10000 "$(branch 0x10 0 1)" "$(branch 0x10 0 1)" "$(branch 4 0x200)"
        sample 0x100 "$(branch 4 0x100)" "$(branch 0x106 0x100)"
    } | record arch=aarch64
    run 0 perfatlas script -F brstackinsn
    grep -v insn: out >remarks
    assert_text remarks <<EOF

... no code at 5000 in [unknown] ...
main:
... a branch is missing or repeated; the rest may not have run ...
... a branch is missing or repeated; the rest may not have run ...
callback:
... not reaching sample ...


main+4:
mismatch of LBR data and executable
work:

EOF
    assert_lacks out IPC

    sample 0x104 "$(branch 0x204 0x100)" "$(branch 4 0x100)" | EVENT=branch_type=user record arch=aarch64
    run 0 perfatlas script -F brstackinsn
    assert_equal "$(grep -c insn: out)" 2
    assert_has err 'records only some branches'
}

test_code_that_a_jit_replaces() {
    printf '%s\n' 'load 1 70000 31c0c3 same' 'load 3 70000 9090c3 same' | mkjitdump >jit-100.dump
    mkrec perf.data <<EOF
event clockid=1
mmap start=0x1000 path=/run/jit-100.dump time=0.5
mmap start=0x70000 time=0.5
sample ip=0x70002 branches=0x70002/0x70000,0x70002/0x70000 time=2
sample ip=0x70002 branches=0x70002/0x70000,0x70002/0x70000 time=4
EOF
    run 0 perfatlas script -F brstackinsn
    assert_equal "$(grep -o 'insn:[ 0-9a-f]*' out | cut -d: -f2 | squeeze | paste -sd,)" \
        'c3,31 c0,c3,c3,90,90,c3'
}

test_bpf_code() {
    local at=0xffff800008001000 name=bpf_prog_0000000000000000_spin
    mkrec perf.data arch=aarch64 <<EOF
kernel start=0xffff800000000000
feature id=25 body=u32:1,232,20,u64:0x19,zeros:16,u32:8,0,u64:0,zeros:72,u32:1,1,u64:8,16,zeros:104
feature id=25 body=hex:1f2003d5ffffff17,u64:$at,u32:8
ksymbol start=$at len=8 name=$name
sample ip=$at+4 branches=$at+4/$at/0x12,$at+4/$at
EOF
    run 0 perfatlas script -F brstackinsn
    assert_has out "^\s$name\+4:"
    assert_has out '1000\sinsn: 1f 20 03 d5'
    assert_has out '1004\sinsn: ff ff ff 17 .* 2.00 IPC'
}

test_counters() {
    record_loop
    run 1 perfatlas script -F brcntr
    assert_has err 'no branch counters.*-j any,counter'
    # The writer gives each entry its index as its counters.
    sample 0x104 "$LOOP" "$LOOP" "$LOOP" | EVENT=branch_type=any,counters record arch=aarch64
    run 0 perfatlas script -F brstackinsn,brcntr
    assert_has out '^# cycles = A$'
    assert_equal "$(grep -o 'br_cntr: A*' out | paste -sd,)" 'br_cntr: AA,br_cntr: A,br_cntr: '
}

test_total_cycles() {
    record_loop
    run 0 perfatlas report --total-cycles -q -t ,
    assert_text out <<EOF
57.14%,24,57.14%,12,[work+0 -> work+4],demo,-
14.29%,6,28.57%,6,[work+0 -> work+8],demo,-
7.14%,3,14.29%,3,[main+0 -> main+4],demo,-

EOF
    run 0 perfatlas report --total-cycles --percent-limit 10
    assert_lacks out 'main\+0'
    assert_has out '21.43% of the cycles end at branches whose block is not known'
    echo 'sample ip=0x10000' | record arch=aarch64
    run 1 perfatlas report --total-cycles
    assert_has err 'total-cycles: perf.data has no branches; record with perf record -b'
}

test_history() {
    record_loop
    run 0 perfatlas report --branch-history -q
    assert_text <(grep . out) <<EOF
100.00% main+12 [.] main demo
|
---main +12
main +8
work +8 (cycles:6)
work +0
work +4 (predicted:50.0% cycles:12)
work +0
main +4 (cycles:3)
main +0
main +16 (cycles:9)
EOF
    # The call that the history shows is not repeated as a caller.
    WITH=chain=user,0x10104,0x10208,0x10010 sample 0x104 "$(branch 0x204 0x100)" | record arch=aarch64
    run 0 perfatlas report --branch-history -q -g folded,function
    assert_has out '^100.00% work;work;callback;main$'
}

test_sort_keys() {
    program demo a64
    sample 0 "$(branch 4 0x100 0 4)" "$(branch 0x104 0x100 0 8)" "$(branch 0x104 0x100 0 8)" |
        record arch=aarch64
    run 0 perfatlas report -q -s addr_from,addr_to,srcline_from,srcline_to,abort,in_tx
    assert_text <(grep . out) <<EOF
66.67% [.] work+0x4 [.] work+0x0 work+4 work+0 A .
33.33% [.] main+0x4 [.] work+0x0 main+4 work+0 . T
EOF
    # Seven instructions in 30 cycles; two of main's five, in three.
    record_loop
    run 0 perfatlas report -q -s sym,ipc_lbr
    assert_has out 'work +0.23 +\[100.0%\]'
    assert_has out 'main +0.67 +\[ 40.0%\]'
}

test_annotation() {
    record_loop
    run 0 perfatlas annotate work
    assert_has out '10104: .*# taken 2 \(66.7%\), mispredicted 1 \(50.0%\); block 12.0 cycles, 0.17 IPC$'
    assert_has out '10108: .*# taken 1, mispredicted 0; block 6.0 cycles, 0.50 IPC$'
    run 0 perfatlas annotate work --json
    assert_equal "$(jq -c '.functions[0].lines | map(.branch.not_taken)' out)" '[null,1,0]'
}

test_page() {
    record_loop
    run 0 perfatlas flamegraph -o page.html
    drive page.html <<EOF
click row("main")
print text("#code .instruction .origin")
expect taken 1, mispredicted 0; block 3.0 cycles, 0.67 IPC taken 1, mispredicted 0
EOF
}

test_branches_of_a_trace() {
    program demo a64
    printf '%s\n' 'source protocol=etmv4' 'start to=0x10000 set=a64' 'taken count=2' 'taken count=2' \
        'taken count=2' 'skipped count=2' | mketm trace
    record_simply trace
    run 0 perfatlas script --itrace=i8il8 -F ip,brstackinsn
    assert_equal "$(grep -Eo '1....\sinsn' out | cut -c1-5 | head -n 7 | paste -sd' ')" \
        '10004 10100 10104 10100 10104 10100 10104'
    run 0 perfatlas annotate --itrace=i8il8 work
    # The end of the trace is a second sample, with the same history.
    assert_has out '10104: .*# taken 4$'
    run 0 perfatlas report --itrace=i8il8 --branch-history -g folded,function -q
    assert_has out '^100.00% work;work;work;work;main$'
}

test_blocks_of_intel_pt_are_what_ran() {
    x86_program demo
    { round && round; } >log
    encode psb=512 <log
    record_pt demo
    run 0 perfatlas script --itrace=i30il64 -F brstackinsn
    grep -Eo '1....\sinsn' out | cut -c1-5 >shown
    sed -n 1,29p log | assert_text <(head -n 29 shown)
}

test_browser() {
    # Only here, since its `browse` hides the program that drives pages.
    # shellcheck source=tests/terminal_lib.sh
    source "$ROOT/tests/terminal_lib.sh"
    record_loop
    browse --no-branch-stack
    see '\] main'
    press a
    see 'taken 1, mispredicted 0; block 3.0 cycles'
    press q q
    assert_restored 0
}

test_stitching() {
    program demo a64
    # With two registers, main > callback > work loses its first call when work calls again.
    local first second third
    first=$(branch 0xc 0x200) second=$(branch 0x204 0x100) third=$(branch 0x104 0x100)
    {
        echo 'feature id=28 body=u32:1,string:branches,string:2'
        WITH=hw_index=1 sample 0x100 "$first" "$second"
        WITH='hw_index=0 tid=101' sample 0x100 "$second" "$third"
        WITH=hw_index=0 sample 0x100 "$second" "$third"
        WITH=hw_index=1 sample 0x100 "$third" "$third"
        WITH=hw_index=0 sample 0x100 "$second" "$third"
    } | EVENT=branch_type=user,call_stack,hw_index record arch=aarch64
    run 0 perfatlas script --stitch-lbr -F sym,ip --jobs 4
    assert_equal "$(awk '{printf "%s", NF ? " " $2 : ","}' out | tr -s ,)" \
        ', work callback main, work work callback, work work callback main, work work work callback main, work work callback,'
    run 0 perfatlas script -F sym,ip
    assert_equal "$(grep -c main out)" 1
}

test_real_recordings() {
    need_shared
    local folder=$SHARED/recordings/hardware file entries missed
    while read -r file entries missed; do
        run 0 perfatlas report -i "$folder/$file.data" -s mispredict -n -q
        assert_equal "$(awk '{all += $2} $3 == "Y" {missed = $2} END {print all, missed + 0}' out)" \
            "$entries $missed"
    done <<EOF
autofdo/lbr-sample1 119424 5
autofdo/lbr-three-procs 148448 482
autofdo/lbr-discriminator 2320 28
simpleperf/lbr-loop 386 0
EOF
    run 0 perfatlas report -i "$folder/autofdo/lbr-sample1.data" --total-cycles -q --jobs 4
    assert_has <(head -n 1 out) '^ *30.75% +145.7K'
    run 0 perfatlas report -i "$folder/simpleperf/lbr-loop.data" --total-cycles -q
    assert_has <(head -n 1 out) '^ *92.10% '
}
