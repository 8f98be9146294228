# shellcheck shell=bash
# Functions that the linker folded into one. The right names come from the calls in the source.

# build COMPILER FLAG...
build() {
    cat >folded.c <<'EOF'
#define KEEP __attribute__((noinline))
volatile long sink;
KEEP void first(long n) { sink = n * 3; }
KEEP void second(long n) { sink = n * 3; }
KEEP void single(long n) { sink = n * 5; }
void nickname(long n) __attribute__((alias("single")));
KEEP void via_first(long n) { first(n); sink++; }
KEEP void via_second(long n) { second(n); sink++; }
void (*volatile pointer)(long) = second;
int main(int n, char **words) { first(n); second(n); pointer(n); via_second(n); via_first(n); single(n); return !words; }
EOF
    "$@" -O1 -ffunction-sections -nostdlib -static -Wl,-e,main,--build-id,--icf=all -o program folded.c
    assert_equal "$(address first)" "$(address second)"
}

address() {
    nm program | awk -v name="$1" '$3 == name { print "0x" $1 }'
}

# return_address FUNCTION N: the address after its Nth call.
return_address() {
    objdump -d --no-show-raw-insn --start-address="$(address "$1")" program |
        awk -v n="$2" 'calls == n { print "0x" $1; exit } $2 ~ /^(call|bl)/ { calls++ }' | tr -d :
}

# record CHAIN...
record() {
    { echo "load path=$PWD/program file=program" && printf 'sample chain=user,%s\n' "$@"; } |
        mkrec perf.data "arch=$(uname -m)"
}

stacks() {
    perfatlas script -F ip,sym "$@" | awk -v RS= '{ for (i = 2; i <= NF; i += 2) printf "%s%s", $i, i < NF ? "<" : " " }'
}

test_the_call_site_decides() {
    local form
    for form in 'gcc -g -fuse-ld=gold' 'gcc -gdwarf-4 -fuse-ld=lld' 'clang -g -gsplit-dwarf -fuse-ld=lld'; do
        # shellcheck disable=SC2086
        build $form
        record "$(address first),$(return_address main 1)" "$(address first),$(return_address main 2)"
        assert_equal "$(stacks)" 'first<main second<main '
        run 0 perfatlas script --strict -G -F ip,sym
        assert_equal "$(awk '{ print $2 }' out | xargs)" 'first second'
        run 0 perfatlas report --stdio --no-children -g none --symbols second
        assert_has out '^ +50.00% '
        run 0 perfatlas script -F ip,sym,srcline --max-stack 2
        awk '/ (first|second)$/ { name = $2; getline; print name, $1 }' out >lines
        assert_lacks lines 'first folded.c:4|second folded.c:3'
        assert_has lines 'first folded.c:3|second folded.c:4'
    done
}

test_the_call_site_decides_in_an_unwound_stack() {
    [[ $(uname -m) == x86_64 ]] || skip "gives x86-64 registers"
    build gcc -g -fuse-ld=lld
    local call ip
    ip=$(address first)
    for call in 1 2; do
        echo "sample ip=$ip chain=user regs=6:0,7:0x9000,8:$ip stack=u64:$(return_address main $call),0"
    done | cat <(echo "load path=$PWD/program file=program") - | mkrec perf.data
    assert_equal "$(stacks --max-stack 2)" 'first<main second<main '
}

test_otherwise_the_name_is_unverified() {
    local chain
    build gcc -g -fuse-ld=lld
    # No caller; a call through a pointer; and a caller that was folded too.
    for chain in '' ",$(return_address main 3)" ",$(return_address via_first 1)"; do
        record "$(address first)$chain"
        run 1 perfatlas script --strict
        assert_has err linker-folded
    done
    record "$(address first),$(return_address via_first 1),$(return_address main 4)"
    stacks >found
    assert_has found '<via_second<main'
    run 0 perfatlas explain "$(address first)"
    assert_has out '^trust +unverified, linker-folded'
    assert_equal "$(grep -A1 '^one of' out | grep -oE 'first|second' | sort | xargs)" 'first second'
    run 0 perfatlas annotate second
    assert_has out 'Warning: the linker folded it with'

    build gcc -fuse-ld=gold
    record "$(address first),$(return_address main 2)"
    run 1 perfatlas script --strict
    assert_has err linker-folded
}

test_an_alias_is_no_fold() {
    build gcc -g -fuse-ld=gold
    record "$(address single),$(return_address main 6)"
    run 0 perfatlas script --strict
    run 0 perfatlas explain "$(address single)"
    assert_has out '^trust +verified'
    assert_lacks out 'one of'
}

test_threads_decide_alike() {
    build gcc -g -fuse-ld=lld
    record "$(address first),$(return_address main 1) count=9000" \
        "$(address first),$(return_address main 2) count=9000"
    assert_equal "$(stacks --jobs 4 | tr ' ' '\n' | uniq -c | xargs)" '9000 first<main 9000 second<main'
}
