# shellcheck shell=bash
# Whole stacks: recorded chains, their joins and repairs, why stacks end, and real recordings.

SOURCES=$ROOT/tests/programs/stacks
SP=0x7ff000

# callers TARGET [FLAG...]: builds ./callers, a library to load at 0, and sets at[NAME] and PLT.
declare -A at
callers() {
    need_command clang
    need_command ld.lld
    clang "--target=$1" -fuse-ld=lld -nostdlib -shared -Wa,-L -Wl,--build-id,--discard-none \
        -o callers "$SOURCES/callers.S" "${@:2}"
    local address name
    while read -r address _ name; do
        at[${name#.L}]=$((16#$address))
    done < <(llvm-nm --defined-only --special-syms callers)
    PLT=$((16#0$(llvm-readelf -SW callers | sed -n 's/.* \.plt  *[A-Z]*  *\([0-9a-f]*\) .*/\1/p')))
}

# recording ARCH <SCRIPT
recording() {
    { echo "load path=$PWD/callers" && cat; } | mkrec perf.data "arch=$1"
}

# One line a sample, innermost first.
names() {
    perfatlas script -F ip,sym "$@" |
        awk 'NF { $1 = ""; stack = stack $0 } !NF && stack { print substr(stack, 2); stack = "" }'
}

# assert_stacks <STACKS
assert_stacks() {
    names --no-inline </dev/null >stacks
    assert_text stacks
}

stack_ends() {
    perfatlas explain --json "$@" |
        jq -r '[.stack_ends[] | "\(.reason) \(.samples)"] | sort | join(", ")'
}

test_return_addresses_are_named_one_byte_back() {
    callers x86_64-linux-gnu
    recording x86_64 <<EOF
sample chain=user,${at[leaf]},${at[in_second]},${at[in_first]}
sample chain=kernel,0xffffffff81000000,user,${at[second]},${at[in_first]}
sample chain=kernel,0xffffffff81000000,deferred,77
sample chain= ip=${at[leaf]}
sample chain=user ip=${at[second]}
EOF
    assert_stacks <<EOF
leaf second first
[unknown] second first
[unknown]
leaf
second
EOF
    assert_equal "$(stack_ends)" "as-recorded 5"
}

test_a_return_address_that_no_call_pushed_is_named_as_it_is() {
    callers x86_64-linux-gnu
    recording x86_64 <<EOF
sample chain=user,${at[second]},${at[leaf]}
sample chain=user,${at[second]},${at[after_padding]}
sample chain=user,${at[second]},${at[restorer]},${at[in_first]}
sample chain=user,${at[keeps_frame]},${at[leaf]},${at[in_first]}
sample chain=user,${at[second]},${at[leaf]},${at[leaf]} count=2 # a list of function pointers
EOF
    assert_stacks <<EOF
second leaf
second after_padding
second restorer first
keeps_frame leaf first
second [unknown] [unknown]
second [unknown] [unknown]
EOF
    ends_with stack-switch "leaf second leaf" "stack=${at[in_second]},${at[leaf]},${at[in_first]}"
    ends_with complete "leaf after_padding" "stack=${at[after_padding]},${at[in_first]}"
}

test_a_stack_ends_once_where_it_leads_to_another() {
    callers x86_64-linux-gnu
    ends_with stack-switch "leaf silent_switcher" "stack=${at[in_silent_switcher]},${at[in_first]}"
    ends_with stack-switch "leaf swapper" "stack=${at[in_swapper]},${at[in_first]}"
    ends_with complete "leaf silent_switcher first" "stack=${at[before_switch]},${at[in_first]}"
    ends_with stack-switch "leaf switcher" "stack=${at[in_switcher]},0x5000"
    ends_with stack-switch "leaf switcher" "stack=${at[in_switcher]},$SP+0x10000000"
    ends_with stack-copy-short "leaf switcher" "stack=${at[in_switcher]},$SP+0x1000"
    perfatlas script -F ip,sym,symoff >out
    assert_has out 'switcher\+0x1$'
}

# interrupted_at PC SP: the stack of a signal handler, and then a caller.
interrupted_at() {
    echo "stack=${at[restorer]},zeros:160,u64:$2,$1,${at[in_second]},${at[in_first]}"
}

test_signals_after_bad_calls_and_on_other_stacks() {
    callers x86_64-linux-gnu
    local address
    for address in 0 0x18 0x110010; do
        ends_with complete "leaf restorer [unknown] second first" "$(interrupted_at $address $SP+184)"
    done
    ends_with bad-frame "leaf restorer [unknown]" "$(interrupted_at 0 $SP+168)"
    ends_with no-unwind-data "leaf restorer [unknown]" "$(interrupted_at 0x999999 $SP+184)"
    ends_with stack-switch "leaf restorer second" "$(interrupted_at "${at[second]}" 0x5000)"
    ends_with complete "[unknown] second first" "regs=7:$SP,8:0" \
        "stack=${at[in_second]},${at[in_first]}"
}

test_frame_pointers_skip_no_caller_of_code_that_is_not_at_hand() {
    callers x86_64-linux-gnu
    recording x86_64 <<EOF
mmap start=0x100000 path=/missing
mmap start=0x200000
default chain= regs=6:$SP+16,7:$SP,8:0x100010
sample stack=1,${at[in_keeps_frame]},0,${at[in_first]}
sample stack=1,${at[in_second]},0,${at[in_first]} # stale: it owns no frame pointer
default regs=6:$SP+16,7:$SP,8:0x200010
sample stack=${at[in_keeps_frame]},1,0,${at[in_first]}
sample stack=1,${at[in_keeps_frame]},0,${at[in_first]} # a JIT's frame points to code
EOF
    assert_stacks <<<$'[unknown]\n[unknown] first\n[unknown]\n[unknown] first'

    callers aarch64-linux-gnu
    recording aarch64 <<EOF
mmap start=0x100000 path=/missing
default chain= stack=0,${at[in_first]}
sample regs=29:$SP,30:${at[in_second]},31:$SP,32:0x100010
sample regs=29:$SP,30:${at[in_first]},31:$SP,32:0x100010
EOF
    assert_stacks <<<$'[unknown]\n[unknown] first'
}

test_a_chain_that_the_kernel_cut_says_so() {
    callers x86_64-linux-gnu
    recording x86_64 <<EOF
event max_stack=3
sample chain=user,${at[leaf]},${at[in_second]},${at[in_first]}
sample chain=user,${at[leaf]},${at[in_second]} count=2
EOF
    assert_equal "$(stack_ends)" "as-recorded 2, max-stack 1"
}

test_lbr_gives_the_user_part() {
    callers x86_64-linux-gnu
    recording x86_64 <<EOF
event branch_type=user,call_stack,hw_index
default branches=${at[second]}/${at[leaf]},${at[first]}/${at[second]}
sample chain=user,${at[leaf]},0x1234
sample chain=kernel,0xffffffff81000000,user,${at[leaf]},0x1234
sample chain=user,${at[leaf]},${at[in_first]} branches=
sample ip=${at[leaf]} chain=user,${at[first]} # the interrupt skidded
EOF
    assert_stacks <<EOF
leaf second first
[unknown] leaf second first
leaf first
leaf second first
EOF
    assert_equal "$(names --max-stack 2 | sed -n 1p)" "leaf second"
}

test_kernel_and_unwound_parts_join() {
    callers x86_64-linux-gnu
    recording x86_64 <<EOF
default regs=7:$SP,8:${at[leaf]} stack=${at[in_second]},${at[in_first]}
sample chain=kernel,0xffffffff81000000,0xffffffff81000010
sample chain= ip=${at[leaf]}
sample chain=kernel,0xffffffff81000000 regs= stack=
sample chain=guest_kernel,0xffffffff81000000 mode=guest_kernel
EOF
    assert_stacks <<EOF
[unknown] [unknown] leaf second first
leaf second first
[unknown]
[unknown]
EOF
    perfatlas script -F ip,sym,symoff --no-inline >out
    assert_has out "$(printf '%x' $((at[in_second] - 1))) second\\+0x4$"
    assert_equal "$(names --max-stack 3 | sed -n 1p)" "[unknown] [unknown] leaf"
}

# ends_with REASON STACK KEY=VALUE...
ends_with() {
    recording x86_64 <<EOF
event fields=ip,tid,time,chain,regs,stack regs_mask=0x180
mmap start=0x100000 len=0x1000
mmap start=0x110000 len=0x1000 prot=r,w
sample ip=${at[leaf]} regs=7:$SP,8:${at[leaf]} ${*:3}
EOF
    assert_stacks <<<"$2"
    assert_equal "$(stack_ends)" "$1 1"
}

test_every_stack_ends_with_a_reason() {
    callers x86_64-linux-gnu
    ends_with complete "leaf second first" "stack=${at[in_second]},${at[in_first]}"
    assert_equal "$(stack_ends --max-stack 2)" "max-stack 1"
    assert_equal "$(stack_ends --max-stack 3)" "complete 1"
    ends_with complete "leaf second" "stack=${at[in_second]},0"
    ends_with stack-copy-short "leaf second" "stack=${at[in_second]}"
    ends_with stack-copy-short "leaf" stack=
    ends_with bad-frame "leaf second" "stack=${at[in_second]},0x999999"
    ends_with bad-frame "leaf second" "stack=${at[in_second]},0x110010"
    ends_with no-unwind-data "leaf [unknown]" "stack=0x100010,${at[in_first]}"
    ends_with no-registers "leaf" regs=
    ends_with no-registers "leaf" "regs=7:$SP,8:${at[framed]}" "stack=${at[in_second]}"
}

test_a_register_saved_further_in_finds_a_frame() {
    callers x86_64-linux-gnu
    local saver=${at[in_saves_rbx]} framed=${at[in_framed_by_rbx]}
    recording x86_64 <<EOF
event fields=ip,tid,time,chain,regs,stack regs_mask=0x1c2
default chain= ip=${at[leaf]} regs=1:7,6:0,7:$SP,8:${at[leaf]}
sample stack=$saver,7,$saver,$SP+48,$framed,0,${at[in_second]},${at[in_first]}
EOF
    assert_stacks <<<"leaf saves_rbx saves_rbx framed_by_rbx second first"
}

test_frame_pointers_must_be_plausible() {
    callers x86_64-linux-gnu
    recording x86_64 <<EOF
mmap start=0x100000 len=0x1000
mmap start=0x200000 len=0x1000 prot=r,w
default chain= ip=0x100010 regs=6:$SP,7:$SP,8:0x100010
sample stack=$SP+16,0x100020,0,${at[in_second]},${at[in_first]}
sample stack=0,${at[leaf]}+1,${at[in_first]}     # no call precedes it
sample stack=0,0x200020                          # data
sample stack=$SP,0x100020                        # a loop
sample stack=0,0,${at[in_second]} regs=6:$SP+1,7:$SP,8:0x100010
EOF
    assert_stacks <<EOF
[unknown] [unknown] second first
[unknown]
[unknown]
[unknown] [unknown]
[unknown]
EOF
}

# in_plt OFFSET WORDS: a sample at which the PLT has pushed so many words.
in_plt() {
    local stack=u$BITS:${at[in_second]},${at[in_first]} i
    for ((i = 0; i < $2; i++)); do
        stack=u$BITS:1,$stack
    done
    echo "sample chain= abi=$BITS ip=$PLT+$1 regs=7:$SP,8:$PLT+$1 stack=$stack"
}

# lld describes no PLT, and GNU ld does so by an expression.
test_x86_plt_stubs() {
    local variant linker
    for variant in x86_64:64:lld i386:32:lld x86_64:64:bfd i386:32:bfd; do
        IFS=: read -r variant BITS linker <<<"$variant"
        [[ $linker == lld ]] || need_command x86_64-linux-gnu-ld.bfd
        callers "$variant-linux-gnu" "-fuse-ld=$linker"
        { in_plt 16 0 && in_plt 22 0 && in_plt 27 1 && in_plt 0 1 && in_plt 6 2; } |
            recording x86_64
        assert_equal "$(names | cut -d' ' -f2- | uniq -c | squeeze)" "5 second first"
    done
}

test_arm64_plt_stubs() {
    callers aarch64-linux-gnu
    recording aarch64 <<EOF
default chain=
sample regs=30:${at[in_second]},31:$SP,32:$PLT+36 stack=0,${at[in_first]}
sample regs=30:${at[in_second]},31:$SP,32:$PLT stack=0,${at[in_first]}
sample regs=30:${at[in_second]},31:$SP,32:$PLT+8 stack=1,1,0,${at[in_first]}
EOF
    assert_equal "$(names | cut -d' ' -f2- | uniq -c | squeeze)" "3 second first"
}

test_arm64_chains_gain_the_caller_of_a_leaf() {
    callers aarch64-linux-gnu
    recording aarch64 <<EOF
sample chain=user,${at[leaf]},${at[in_first]} regs=30:${at[in_second]}
sample chain=user,${at[leaf]},${at[in_first]} regs=30:0x2b000000000000+${at[in_second]}
sample chain=kernel,0xffff800008000000,user,${at[leaf]},${at[in_first]} regs=30:${at[in_second]}
sample chain=user,${at[in_second]},${at[in_first]} regs=30:${at[in_second]}
sample chain=user,0x999000,${at[in_first]} regs=30:${at[in_second]}
EOF
    assert_stacks <<EOF
leaf second first
leaf second first
[unknown] leaf second first
second first
[unknown] first
EOF
}

test_ppc64_chains_lose_the_stale_caller() {
    callers powerpc64le-linux-gnu
    recording ppc64le <<EOF
sample chain=user,${at[leaf]},${at[in_second]},${at[in_first]}
sample chain=user,${at[in_second]},${at[in_second]},${at[in_first]}
sample chain=user,${at[framed]},${at[in_first]},${at[leaf]}+4
EOF
    assert_stacks <<EOF
leaf second first
second first
second first
EOF
}

test_every_guest_unwinds_to_main() {
    need_shared
    local archive folder
    for archive in "$SHARED"/recordings/guests/*.tar.xz; do
        folder=$(guest "$(basename "$archive" .tar.xz)")
        folder=$(dirname "$(find "$folder" -name dwarf.data)")
        set -- -i "$folder/dwarf.data" --buildid-dir "$folder/buildid-cache" --comms chain
        names --no-inline "$@" >stacks
        assert_equal "$(grep -c '^leaf middle outer main ' stacks)" \
            "$(grep -c ' leaf ' "$folder/dwarf.expected")"
        grep -E 'clock_gettime|in_vdso|in_kernel|^leaf' stacks >below_middle
        assert_equal "$(grep -c ' middle outer main ' below_middle)" "$(wc -l <below_middle)"
        perfatlas script -F ip,dso --no-inline "$@" >out
        assert_has out '\[vdso\]'
    done
}

# build_chain COMPILER [FLAG...]
build_chain() {
    need_command "$1"
    "$@" -O2 -g -o chain "$SOURCES/chain.c"
}

# Every sample in leaf has the whole chain, and some are in the inlined function.
assert_reaches_main() {
    perf record -q -N --no-bpf-event -e cpu-clock:u -F 1000 --call-graph dwarf,8192 ./chain
    names | sed 's/ (inlined)//g' | grep -E '^(mix )?leaf( |$)' | sort -u >stacks
    assert_has stacks "^${1-mix }leaf middle outer main "
    assert_equal "$(grep -c ' middle outer main .*_start$' stacks)" "$(wc -l <stacks)"
}

test_real_programs_of_each_toolchain() {
    local build
    need_perf_record
    need_command ld.lld
    for build in gcc clang "clang -fuse-ld=lld" "gcc -static" "gcc -gsplit-dwarf" "gcc -gz" \
        "gcc -fno-asynchronous-unwind-tables" "gcc -Wl,--section-start=.apart=0x1000000"; do
        echo "built with $build"
        # shellcheck disable=SC2086
        build_chain $build
        assert_reaches_main
    done
}

test_real_programs_with_separate_debug_data() {
    need_perf_record
    build_chain gcc -fno-asynchronous-unwind-tables
    objcopy --only-keep-debug chain chain.debug
    objcopy --strip-all --add-gnu-debuglink=chain.debug chain
    assert_reaches_main

    rm chain.debug
    build_chain gcc
    objcopy --only-keep-debug chain mini
    objcopy --strip-debug mini
    xz mini
    objcopy --strip-all chain
    objcopy --add-section .gnu_debugdata=mini.xz chain
    assert_reaches_main ""
}

test_real_signal_handler() {
    need_perf_record
    build_chain gcc -DSIGNAL
    assert_reaches_main
    assert_has stacks '^mix leaf handler .* interrupt middle outer main '
}
