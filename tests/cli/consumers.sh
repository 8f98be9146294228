# shellcheck shell=bash
# The tools that run `perf script`, with perfatlas as their perf.

LLVM=/usr/lib/llvm-19/bin

# ./loop calls work from main. Sets the addresses that the recordings use.
build_loop() {
    [[ ! ${EMULATED:-} && $(uname -m) == x86_64 ]] || skip "builds a program for x86-64"
    need_command "$LLVM/$1"
    cat >loop.c <<'END'
volatile int sink;
__attribute__((noinline)) void work(void) { sink++; }
int main(void) { for (;;) work(); }
END
    gcc -O1 -g -no-pie -fcf-protection=none -Wl,--emit-relocs,--build-id loop.c -o loop
    objdump -d --no-show-raw-insn loop >listing
    work=0x$(awk '/<work>:/ { print $1 }' listing)
    call=0x$(awk -F '[ :]+' '/call.*<work>/ { print $2 }' listing)
    return=0x$(awk -F '[ :]+' '/<work>:/ { inside = 1 } inside && /\tret/ { print $2; exit }' listing)
    back=$((call + 5))
    mkdir shim && ln -s "$(command -v perfatlas)" shim/perf
}

# record_loop SAMPLE
record_loop() {
    mkrec perf.data <<END
comm name=loop exec
load path=$PWD/loop file=loop
sample $1
END
}

record_branches() {
    local turn=$call/$work,$back/$call,$return/$back
    record_loop "ip=$work count=7 branches=$turn,$turn"
}

test_perf2bolt_reads_samples() {
    build_loop perf2bolt
    record_loop "ip=$work count=7"
    PATH=$PWD/shim:$PATH run 0 "$LLVM/perf2bolt" -nl -p perf.data -o loop.fdata loop
    assert_has out 'matched build-id'
    assert_has loop.fdata '^1 work 0 7$'
}

test_perf2bolt_reads_branches() {
    build_loop perf2bolt
    record_branches
    PATH=$PWD/shim:$PATH run 0 "$LLVM/perf2bolt" -p perf.data -o loop.fdata loop
    assert_has loop.fdata '^1 main 0 1 work 0 0 14$'
}

test_llvm_profgen_reads_branches() {
    build_loop llvm-profgen
    record_branches
    PATH=$PWD/shim:$PATH run 0 "$LLVM/llvm-profgen" --perfdata=perf.data --binary=loop \
        --format=text --output=loop.prof
    assert_has loop.prof '^work:[0-9]+:14$'
    assert_has loop.prof ' work:14$'
}

test_missing_perf_command_is_named() {
    run 2 perfatlas stat -e cycles 'my program'
    assert_has err "stat is a command of perf that perfatlas lacks; run: perf stat -e cycles 'my program'$"
    run 2 perfatlas statistics
    assert_has err 'there is no command statistics'
}
