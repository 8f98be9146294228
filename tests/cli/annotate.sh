# shellcheck shell=bash
# The annotate command. disassembly.sh checks the instructions themselves.

DEMO=(-i "$FIXTURES/demo/perf.data" --buildid-dir "$FIXTURES/demo/buildid-cache")

# A program whose addresses are its own, with two samples in each of two functions.
record_program() {
    mkdir -p src
    printf '%s\r\n' '// A comment.' '' 'int counter;' \
        'static inline __attribute__((always_inline)) int twice(int value) {' \
        $'\treturn counter + 2 * value; // \e[2J' '}' \
        '__attribute__((noinline)) int hot(int value) {' '    return twice(value) ^ 5;' '}' \
        'int warm(void) { return hot(3) + 1; }' 'int cold(void) { return 7; }' \
        'int heat(int value) __attribute__((weak, alias("hot")));' >src/work.c
    clang --target=x86_64-linux-gnu -fuse-ld=lld -O1 -g -nostdlib -static -Wl,--build-id,-e,warm \
        -o work src/work.c
    HOT=0x$(nm work | awk '$3 == "hot" { print $1 }')
    WARM=0x$(nm work | awk '$3 == "warm" { print $1 }')
    mkrec perf.data <<EOF
load path=$PWD/work file=work
sample ip=$WARM period=100
sample ip=$HOT period=300 count=2
sample ip=$WARM+1 period=300
EOF
}

functions_shown() {
    run 0 perfatlas annotate "$@"
    sed -n 's/^ *: [0-9a-f]* <\(.*\)>:$/\1/p' out | xargs
}

test_layout_and_shares() {
    record_program
    run 0 perfatlas annotate --stdio warm
    assert_has out '^ Percent \|.Source code & Disassembly of work for cpu-clock \(2 samples, '
    assert_has out "Bytes from $PWD/work, decoded by llvm"
    assert_has out "^   25.00 : +$(printf %x "$WARM"): push"
    assert_has out "^   75.00 : +$(printf %x $((WARM + 1))): mov"
    assert_has out "callq? +$(printf %x "$HOT") <hot>$"
    run 0 perfatlas annotate -n -s warm --asm-raw
    assert_has out '^ Samples \|'
    assert_has out '^       1 : +[0-9a-f]+: 50 +push'
    run 0 perfatlas annotate --show-total-period warm
    assert_has out '^ +300 : +[0-9a-f]+: mov'
}

test_choice_of_functions() {
    record_program
    assert_equal "$(functions_shown heat)" hot
    assert_has out '\(2 samples'
    assert_has out '#.*<counter>$'
    assert_equal "$(functions_shown)" 'hot warm'
    assert_equal "$(functions_shown --percent-limit 50)" hot
    assert_equal "$(functions_shown 'w*')" warm
    assert_equal "$(functions_shown cold)" cold
    assert_has out '\(0 samples'
    run 1 perfatlas annotate wram
    assert_has err "no function named 'wram' in the recording; near matches: warm$"
    run 1 perfatlas annotate --dsos other warm
    assert_has err 'objects of --dsos'
}

test_inlined_function_leads_to_its_hosts() {
    record_program
    assert_equal "$(functions_shown twice)" hot
    assert_has out '\(2 samples'
    assert_has err 'twice is inlined'
    assert_equal "$(functions_shown 'tw*')" hot
    # It is only among the callers.
    mkrec perf.data <<EOF
load path=$PWD/work file=work
sample chain=user,$WARM,$HOT+1
EOF
    run 0 perfatlas report --stdio --children
    assert_has out twice
    assert_equal "$(functions_shown twice)" hot
    assert_has out '\(0 samples'
}

test_symbols_of_objects_without_samples() {
    record_program
    mkrec perf.data <<<"load path=$PWD/work file=work"$'\nsample pid=7 ip=0x10'
    assert_equal "$(functions_shown cold)" cold
    run 1 perfatlas annotate
    assert_has err 'no sample lies in a named function'
    run 1 perfatlas annotate "${DEMO[@]}" flow_hash
    assert_has err 'near matches: bpf_prog_[0-9a-f]*_flow_hash'
}

test_source() {
    record_program
    run 0 perfatlas annotate hot
    assert_has out ': 5 +return counter \+ 2 \* value; // \\x1b\[2J  // (work.c, )?inlined twice$'
    assert_has out ': 8 +return twice\(value\) \^ 5;$'
    run 0 perfatlas annotate hot --no-source
    assert_lacks out 'return|work\.c'
    mkdir -p "moved$PWD"
    mv src "moved$PWD"
    run 0 perfatlas annotate hot
    assert_has out ': work.c:8$'
    run 0 perfatlas annotate hot --prefix moved
    assert_has out 'return twice'
    run 0 perfatlas annotate hot --source-dir "moved$PWD/src"
    assert_has out 'return twice'
}

# record_source COMPILER FLAG...
record_source() {
    printf 'int hot(int value)\n{\n    return value * 40503;\n}\n' >hot.c
    touch -d '1 hour ago' hot.c
    "$@" -O1 -nostdlib -Wl,--build-id,-e,hot -o hot hot.c
    touch -d '1 minute ago' hot
    mkrec perf.data "arch=$(uname -m)" <<EOF
load path=$PWD/hot file=hot
sample ip=0x$(nm hot | awk '$3 == "hot" { print $1 }')
EOF
    run 0 perfatlas annotate hot
    assert_has out 'value \* 40503'
}

# assert_withheld REASON [FLAG...]
assert_withheld() {
    run 0 perfatlas annotate hot "${@:2}"
    assert_lacks out '40503|never ran'
    assert_has out ': hot.c:3$'
    assert_has out "Warning: only line numbers are shown: .*/hot.c .*$1"
}

test_source_that_is_newer_than_the_build() {
    record_source gcc -gdwarf-4
    perfatlas pack -q --sources -o before.atlas
    sed -i '2a /* never ran */' hot.c
    assert_withheld 'newer than the build'
    run 0 perfatlas flamegraph -o page.html
    assert_has page.html 'newer than the build'
    assert_lacks page.html 'never ran'
    run 0 perfatlas pack --sources -o after.atlas
    assert_has out 'source +missing .*hot.c \(file-changed\)'
    assert_withheld 'newer than the build' -i after.atlas
    run 0 perfatlas annotate hot -i before.atlas
    assert_has out 'value \* 40503'
    run 0 perfatlas annotate hot --source-dir .
    assert_has out 'never ran'

    # perf's copy in the cache is newer than the edit.
    local id
    id=$(readelf -n hot | awk '/Build ID/ { print $3 }')
    install -D hot ".debug/.build-id/${id:0:2}/${id:2}/elf"
    assert_withheld 'newer than the build'
}

test_source_is_checked_by_its_checksum() {
    local assembler
    for assembler in -fintegrated-as -fno-integrated-as; do
        record_source clang -gdwarf-5 "$assembler"
        sed -i 's/$/\r/' hot.c
        run 0 perfatlas annotate hot
        assert_has out 'value \* 40503'
        sed -i '2a /* never ran */' hot.c
        touch -d '1 day ago' hot.c
        assert_withheld 'checksum differs'
        assert_withheld 'checksum differs' --source-dir .
    done
}

test_colour() {
    need_command script
    export TERM=xterm # a dumb one gets no colour
    record_program
    run 0 perfatlas annotate warm
    assert_lacks out $'\e'
    script -qec 'perfatlas annotate warm' /dev/null >out
    assert_has out $'^\e\\[31m +75.00'
    assert_has out '^ +0.00'
    NO_COLOR=1 script -qec 'perfatlas annotate warm' /dev/null >out
    assert_has out '^ +75.00'
}

test_json() {
    record_program
    run 0 perfatlas annotate --json warm
    assert_equal "$(jq -c '.functions[] | [.symbol, .samples, .period, .address,
        [.lines[] | select(.samples > 0) | .percent + 0], .lines[0].line]' out)" \
        "[\"warm\",2,400,\"$(printf 0x%x "$WARM")\",[25,75],10]"
    run 0 perfatlas annotate --json --percent-limit 99
    assert_equal "$(jq -c . out)" '{"functions":[]}'
}

test_usage() {
    run 2 perfatlas annotate --disassembler ida
    assert_has err 'llvm, capstone or objdump'
    run 2 perfatlas annotate -M motorola
    run 2 perfatlas annotate one two
}

test_threads_demo() {
    run 0 perfatlas annotate "${DEMO[@]}" --jobs 1
    assert_has err 'functions are left out.*\[kernel.kallsyms\].*--kcore'
    assert_has out ': 13 +x = .* 40503'
    assert_has out 'blr +x10  # [0-9a-f]+ <bpf_prog_[0-9a-f]*_flow_hash>$'
    mv out alone
    run 0 perfatlas annotate "${DEMO[@]}" --jobs 4
    cmp alone out
    run 1 perfatlas annotate "${DEMO[@]}" wp512_update
    assert_has err 'no code for wp512_update in \[wp512\].*--symfs'
}

test_big_endian_bpf() {
    # s390x: a main function that calls a subprogram, which lies below it in memory.
    local main=0x3ff80002000 called=0x3ff80001000 code=c0e5fffff80007fea72c7e37a7f4fffe
    local info=zeros:16,u32:16,0,u64:0,zeros:72,u32:2,2,u64:16,32,u32:7,0,u64:0,u32:0,1,u64:40,56
    local strings='u8:0,text:mix.c,u8:0,text:x*=32311;,u8:0'
    mkrec perf.data arch=s390x endian=big <<EOF
kernel start=0x100000
feature id=25 body=u32:1,232,64,u64:0xd9,$info,u32:1,16,8,zeros:52
feature id=25 body=hex:$code,u64:$main,$called,u32:8,8,0,1,7,12288,u64:$called
feature id=26 body=u32:1,7,41,u16:0xeb9f,u8:1,0,u32:24,0,0,0,17,$strings
ksymbol start=$main len=8 name=bpf_prog_0000000000000000_entry
ksymbol start=$called len=8 name=bpf_prog_0000000000000000_mix
sample mode=kernel ip=$main
sample mode=kernel ip=$called+4 count=2
EOF
    run 0 perfatlas annotate --disassembler objdump
    grep -E ' : (  |[0-9]+ +x)' out >lines
    assert_text lines <<EOF
: 12 x*=32311; // mix.c
0.00 : 3ff80001000: mhi %r2,32311
100.00 : 3ff80001004: j 3ff80001000 <bpf_prog_0000000000000000_mix>
100.00 : 3ff80002000: brasl %r14,3ff80001000 <bpf_prog_0000000000000000_mix>
0.00 : 3ff80002006: br %r14
EOF
}

test_trampolines_need_pokes() {
    local at=0xffffffffc0001000
    cat >records <<EOF
kernel start=0xffffffff81000000
ksymbol start=$at len=4 name=ftrace_trampoline type=ool
poke address=$at old= new=55905dc3
sample ip=$at+1
EOF
    mkrec perf.data <records
    run 0 perfatlas annotate ftrace_trampoline
    assert_has out '100.00 : +ffffffffc0001001: nop'
    sed 's/new=55905dc3/new=55/' records | mkrec perf.data
    run 0 perfatlas annotate ftrace_trampoline
    assert_has out '100.00 : +ffffffffc0001001: \(the bytes from here on are missing\)'
    grep -v ^poke records | mkrec perf.data
    run 1 perfatlas annotate ftrace_trampoline
    assert_has err 'no code for ftrace_trampoline.*--kcore'
}

test_private_loader() {
    for arch in amd64 arm64; do
        cp "$FIXTURES/loader/$arch"/* .
        run 0 perfatlas annotate -i objects.data --map-adjustments objects.txt \
            --source-dir "$ROOT/tests/programs/loader" first_leaf
        assert_has out 'Warning: .*not relocated'
        assert_has out 'sum = sum \* 31'
        assert_has out '^ *[1-9][0-9]*\.[0-9]+ : '
        run 0 perfatlas annotate -i objects.data --map-adjustments objects.txt second_outer
        assert_has out '(callq?|bl) +<first_leaf>$'
    done
}

test_jitdump() {
    echo 'return callee();' >script.js
    mkjitdump >jit-100.dump <<EOF
load 1 70000 31c0c3 callee
lines 1 70100 70100 1 $PWD/script.js
load 1 70100 e8fbfeffffc3 caller
load 3 70000 90c3 successor
EOF
    mkrec perf.data <<EOF
event clockid=1
mmap start=0x1000 path=/run/jit-100.dump time=0.5
mmap start=0x70000 time=0.5
sample ip=0x70105 time=2
sample ip=0x70000 time=4
EOF
    run 0 perfatlas annotate caller
    assert_has out 'return callee\(\);'
    assert_has out 'callq? +70000 <callee>$'
    assert_has out '100.00 : +70105: ret'
    run 0 perfatlas annotate successor
    assert_has out '100.00 : +70000: nop'
}

test_constructed_recordings() {
    need_shared
    local folder=$SHARED/recordings/constructed
    run 0 perfatlas annotate -i "$folder/coresight/perf.data" --itrace=b 'bpf_prog_*_F'
    # Of its 53 branches in expected.txt, 33 are the loop's.
    assert_has out '62.26 : +ffff00000008c6ac: b.ne +ffff00000008c6a8 <bpf_prog_.*_F\+0x4>'
    assert_has out '37.74 : +ffff00000008c6b0: ret'
    run 0 perfatlas annotate -i "$folder/sparc64/perf.data" vnet_poll
    assert_has out '\(15 samples'
    assert_has out ': +10000040: nop'
}
