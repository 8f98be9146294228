# shellcheck shell=bash
# Remedies for gaps in hardware trace. What the hardware would record is constructed.
# shellcheck source=tests/remedy_lib.sh
source "$ROOT/tests/remedy_lib.sh"
# shellcheck source=tests/programs/trace/pt.sh
source "$ROOT/tests/programs/trace/pt.sh"

KERNEL=0xffff800008000000
MODULE=0xffff800000d00000

# loop_at ADDRESS [KEY=VALUE...]: ./trace, of two rounds of a loop.
loop_at() {
    printf '%s\n' source "start to=$*" taken taken | mketm trace
}

# warned REASON REGEX [FLAG...]: as advised, and the warning of script has the same remedy.
warned() {
    advised "$@"
    branches "${@:3}"
    grep -Fq "($1); $(<advice)" err || fail "not $(<advice): $(<err)"
}

assert_followed() {
    branches "$@"
    assert_has out 'jmp .*4 => .*0$'
    assert_lacks err gap
}

test_code_of_a_program() {
    function_at 0 spin nop 'b spin' | assemble demo aarch64-linux-gnu 0x10000
    loop_at 0x10000
    record_simply trace
    install -D demo "DIR$PWD/demo" && rm demo
    warned no-code-bytes ' --symfs DIR'
    assert_followed "${ADVICE[@]}"

    llvm-objcopy --only-keep-debug "DIR$PWD/demo" demo
    warned no-code-bytes ' --symfs'
    assert_followed "${ADVICE[@]}" DIR
}

test_code_that_a_loader_copied() {
    function_at 0 spin nop 'b spin' | assemble FILE aarch64-linux-gnu 0
    loop_at 0x70000
    { header "$(unit etmv4 0 0x10)"; echo 'mmap start=0x70000'; fragment trace; } | mkrec perf.data
    warned no-code-bytes ' --map-adjustment FILE'
    assert_lacks advice kcore
    assert_followed "${ADVICE[0]}" FILE@0x70000
}

test_code_of_the_kernel() {
    { echo _text:; function_at 0 idle nop 'b idle'; } | assemble FILE aarch64-linux-gnu $KERNEL
    loop_at $KERNEL level=1
    { header "$(unit etmv4 0 0x10)"; echo "kernel start=$KERNEL len=8"; fragment trace; } | mkrec perf.data
    warned no-code-bytes ' --vmlinux FILE'
    assert_followed "${ADVICE[@]}"

    told 'perf record --kcore' advice
    install -D perf.data kcore.data/data
    install -D FILE kcore.data/kcore_dir/kcore
    echo "${KERNEL#0x} T _text" >kcore.data/kcore_dir/kallsyms
    assert_followed -i kcore.data
}

test_code_of_a_module() {
    mkdir DIR
    function_at 0 poll nop 'b poll' | clang --target=aarch64-linux-gnu -x assembler -c -o nic.o -
    ld.lld -r --build-id=0xaabbccdd -o DIR/nic.ko nic.o
    loop_at $MODULE level=1
    {
        header "$(unit etmv4 0 0x10)"
        echo "kernel start=$KERNEL len=8"
        echo "module start=$MODULE path=/nic.ko build_id=aabbccdd"
        fragment trace
    } | mkrec perf.data
    warned no-code-bytes ' --symfs DIR'
    assert_lacks advice vmlinux
    assert_followed "${ADVICE[@]}"
}

# dated CONFIG RECORD...: a program, and then another at its addresses, whose trace this is.
dated() {
    printf '%s\n' source 'start to=0x10000' taken taken "${@:2}" | mketm trace
    {
        header "$(unit etmv4 0 0x10 "$1")"
        process demo time=1
        process rival time=2
        fragment trace 0 0 0 time=9
    } | mkrec perf.data
}

test_replaced_code_in_coresight() {
    program demo a64
    rival_program rival
    dated 0x40
    warned trace-code-replaced ' -e cs_etm/timestamp/'
    dated 0x840 'time value=3000000000'
    warned trace-code-replaced ' --itrace=[a-zA-Z]+'
    assert_gone trace-code-replaced "${ADVICE[@]}"
    run 0 perfatlas script -F ip,sym "${ADVICE[@]}"
    assert_has out '10008 rival'
}

test_replaced_code_in_intel_pt() {
    x86_program earlier
    cp earlier later
    round | mkpt listing >trace
    { CONFIG=0 pt_header; process earlier; process later; pt_buffer trace; } | mkrec perf.data
    warned trace-code-replaced ' -e intel_pt/tsc/'
    round | mkpt listing tsc=2000000000 >trace
    { pt_header; process earlier; process later; pt_buffer trace; } | mkrec perf.data
    assert_gone trace-code-replaced
    branches
    assert_has out 'call +10001 => +10100'
}

test_branches_from_a_trace() {
    use_sorter
    mkpt listing tsc=2000000000 <log >trace
    record_pt sorter
    run 1 perfatlas report --stdio --branch-stack --itrace=i1i
    told ' --itrace=[a-z]+'
    run 0 perfatlas report --stdio --branch-stack "${ADVICE[@]}"
    assert_has out 'Source Symbol +Target Symbol'
}

# Without the hardware, perf can only show that it reads the size as that of the trace's buffer.
test_a_larger_buffer() {
    program demo a64
    loop_at 0x10000
    record_simply trace 0 0 1
    warned trace-overflow ' -m ,[0-9]+M'
    local size=("${ADVICE[@]}")
    { header "$(unit etmv4 0 0x10)"; process demo; fragment trace; announce 0x100 0x100 0; } | mkrec perf.data
    warned trace-data-missing " ${size[*]}"
    need_perf_record
    run 0 perf record -v -N --no-bpf-event -e cpu-clock:u "${size[@]}" true
    run 129 perf record -e cpu-clock:u -m ,much true
}
