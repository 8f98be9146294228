# shellcheck shell=bash
# Call stacks of a trace across indirect jumps: those that leave functions, and those that do not.

# shellcheck source=tests/programs/trace/pt.sh
source "$ROOT/tests/programs/trace/pt.sh"

# stacks_of PATTERN: leaves in ./stacks those that end in such a function.
stacks_of() {
    run 0 perfatlas export --format folded --itrace=i1ig
    assert_lacks err gap
    grep -E ";($1) " out | sed -E 's/^[^;]*;//; s/ [0-9]+$//; s/\.cold//g' | LC_ALL=C sort -u >stacks
}

# leaver ARCH: ./demo and its ./log.
leaver() {
    need_command clang
    need_command ld.lld
    clang "--target=$1-linux-gnu" -O2 -ffreestanding -fno-pic -nostdlib -static -fuse-ld=lld \
        -Wl,--build-id -o demo "$ROOT/tests/programs/trace/leaver.c"
    log_instructions "$1" demo
}

# Nothing tells which call of `recursive` caught, so its callers are hidden until main is back.
assert_stacks_of_leaver() {
    stacks_of 'after_\w+'
    assert_text stacks <<EOF
_start;main;after_recursion
_start;main;after_tail_call
_start;main;catcher;after_leaving
_start;main;interpreter;interpreter;after_goto
between;after_inner_recursion
recursive;after_leaving_recursion
EOF
    run 0 perfatlas report --calls --symbols catcher
    assert_has out '^ *1 .* catcher$'
    # The call of `leave` ends with its jump.
    run 0 perfatlas report --calls --symbols leave
    assert_has out "^ *2 +$(($1 * 2)) +$1 +$1 .* leave$"
}

test_longjmp_in_intel_pt() {
    need_pt
    leaver x86_64
    objdump -d -w demo >listing
    encode tsc=0 <log
    CONFIG=0 FIELDS=ip,tid,identifier record_pt demo
    assert_stacks_of_leaver 5
}

test_longjmp_in_coresight() {
    need_command llvm-objdump
    leaver aarch64
    llvm-objdump -d --no-show-raw-insn demo | tr -d : >listing
    awk 'NR == FNR { name[$1] = $2; after[previous] = $1; previous = $1; next }
        FNR == 1 { print "source\nstart to=0x" $1 }
        last ~ /^(br|blr|ret)$/ { print "jump to=0x" $1 }
        last ~ /^(b|bl)$/ { print "taken" }
        last ~ /^(b\.|[ct]bn?z)/ { print $1 == following ? "skipped" : "taken" }
        { last = name[$1]; following = after[$1] }' listing log | mketm trace
    record_simply trace
    assert_stacks_of_leaver 6
}

test_exceptions_in_intel_pt() {
    need_pt
    need_command g++
    g++ -O2 -static -Wl,--build-id,--eh-frame-hdr -Wl,--wrap=__{,de}register_frame_info \
        -o demo "$ROOT/tests/programs/trace/catcher.cpp"
    objdump -d -w demo >listing
    assert_has listing '<catcher\.cold>:'
    log_instructions x86_64 demo
    encode <log
    record_pt demo
    stacks_of 'after_\w+'
    sed -i 's/.*;main;/main;/' stacks
    assert_text stacks <<EOF
main;catcher;after_catch
main;catcher;after_own_throw
main;catcher;guarded;after_cleanup
EOF
}

# jump_from NAME NAME a64|a32: main calls the first, which jumps into the middle of the second.
jump_from() {
    local target=aarch64-linux-gnu jump='br x1'
    [[ $3 == a64 ]] || target=armv7a-linux-gnueabihf jump='bx r1'
    {
        function_at 0 main 'bl .Lcallee' nop nop 'bl leaf'
        printf '%s\n' '.org 0x100' .Lcallee:
        function_at 0x100 "\"$1\"" "$jump"
        function_at 0x200 "$2" nop 'bl leaf'
        function_at 0x300 leaf 'b leaf'
    } | assemble demo "$target" 0x10000
    printf '%s\n' source "start to=0x10000 set=$3" taken "jump to=${TO:-0x10204}" taken taken | mketm trace
    record_simply trace
    stacks_of leaf
}

test_jumps_between_parts_and_stubs() {
    local set
    for set in a64 a32; do
        jump_from work work.cold $set
        assert_text stacks <<<'main;work;leaf'
        jump_from work.cold work $set
        assert_text stacks <<<'main;work;leaf'
        jump_from work@plt work $set
        assert_text stacks <<<'main;work;leaf'
        jump_from work worker.cold $set
        assert_text stacks <<<'worker;leaf'
        TO=0x10200 jump_from work worker.cold $set
        assert_text stacks <<<'worker;leaf'
        TO=0x10008 jump_from work other $set
        assert_text stacks <<<'main;leaf'
    done
}

test_a_jit_enters_its_functions_in_the_middle() {
    jump_from stub method a64
    assert_text stacks <<<'method;leaf'
    mv demo jitted-100-1.so
    { header "$(unit etmv4 0 0x10)"; process jitted-100-1.so; fragment trace; } | mkrec perf.data
    stacks_of leaf
    assert_text stacks <<<'main;method;leaf'
}

test_a_stripped_cold_part_skips_no_caller() {
    {
        function_at 0 main 'bl work' nop
        function_at 0x100 work 'bne .Lcold' 'bl work' nop 'bl leaf'
        printf '%s\n' '.org 0x200' '.Lcold: br x1'
        function_at 0x300 leaf 'b leaf'
    } | assemble demo aarch64-linux-gnu 0x10000
    printf '%s\n' source 'start to=0x10000' taken skipped taken taken 'jump to=0x1010c' taken taken |
        mketm trace
    record_simply trace
    stacks_of leaf
    assert_text stacks <<<'work;leaf'
}
