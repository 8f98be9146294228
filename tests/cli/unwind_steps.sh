# shellcheck shell=bash
# Unwinds programs/stacks/chain.c at every one of its instructions, run under QEMU.

SOURCES=$ROOT/tests/programs/stacks

# step QEMU_ARCH COMPILER [FLAG...]: builds ./chain, and leaves a sample for each step in ./steps.
step() {
    local arch=$1
    shift
    need_command "qemu-$arch"
    need_command "$1"
    "$@" -ffreestanding -nostdlib -static -fno-pic -fno-stack-protector -Wl,--build-id \
        -o chain "$SOURCES/chain.c" "$SOURCES/start.S"
    step_program "$arch" ./chain >steps
}

# step_clang QEMU_ARCH TARGET [FLAG...]
step_clang() {
    need_command ld.lld
    step "$1" clang "--target=$2" -fuse-ld=lld -O2 "${@:3}"
}

# stacks ARCH [KEY=VALUE...]: writes ./perf.data, and each of its distinct stacks to ./stacks.
stacks() {
    { echo "load path=$PWD/chain" && cat steps; } | mkrec perf.data "arch=$1" "${@:2}"
    perfatlas script -F ip,sym --no-inline | fold_stacks >stacks
}

fold_stacks() {
    awk 'NF { stack = stack " " $2 } !NF && stack { print substr(stack, 2); stack = "" }' |
        LC_ALL=C sort -u
}

assert_plain_chain() {
    assert_text stacks <<EOF
_start
leaf middle outer main _start
main _start
middle outer main _start
outer main _start
EOF
}

assert_signal_chain() {
    grep -v '^deliver' stacks >shown
    assert_text shown <<EOF
_start
catch_signal interrupt middle outer main _start
handler restorer send_signal interrupt middle outer main _start
interrupt middle outer main _start
leaf handler restorer send_signal interrupt middle outer main _start
leaf middle outer main _start
main _start
middle outer main _start
outer main _start
restorer send_signal interrupt middle outer main _start
send_signal interrupt middle outer main _start
EOF
}

assert_leaf_stacks() {
    grep '^leaf' stacks >shown
    assert_text shown
}

test_x86_64_through_a_signal() {
    step x86_64 x86_64-linux-gnu-gcc -O2 -DSIGNAL
    stacks x86_64
    assert_signal_chain
}

test_sframe_alone_unwinds_every_instruction() {
    step x86_64 x86_64-linux-gnu-gcc -O2 -Wa,--gsframe
    llvm-objcopy -R .eh_frame -R .eh_frame_hdr chain
    stacks x86_64
    assert_plain_chain
    # Code can be followed to its return, but only a table tells unnamed functions apart.
    local leaf
    leaf=$(llvm-nm chain | sed -n 's/^0*\(.*\) . leaf$/\1/p')
    llvm-objcopy --strip-all chain
    perfatlas export --format folded >out
    assert_has out ";chain\+0x$leaf "
}

test_i386_on_either_kernel_through_either_signal_frame() {
    local info
    for info in 0 4; do
        step i386 x86_64-linux-gnu-gcc -m32 -O2 -DSIGNAL -DSA_SIGINFO=$info
        stacks i686
        assert_signal_chain
    done
    stacks x86_64
    assert_signal_chain
}

test_arm64_with_signed_return_addresses_through_a_signal() {
    step_clang aarch64 aarch64-linux-gnu -DSIGNAL -fasynchronous-unwind-tables \
        -march=armv8.3-a -mbranch-protection=pac-ret+leaf
    assert_has steps ',30:0x[0-9a-f]{13,}'
    stacks aarch64
    assert_signal_chain
}

test_arm64_without_tables() {
    step_clang aarch64 aarch64-linux-gnu -fno-asynchronous-unwind-tables -fno-unwind-tables \
        -fomit-frame-pointer
    stacks aarch64
    assert_plain_chain
}

test_thumb_with_exidx_on_either_kernel_through_either_signal_frame() {
    local info
    for info in 0 4; do
        step_clang arm armv7a-linux-gnueabihf -mthumb -funwind-tables -DSIGNAL -DSA_SIGINFO=$info
        stacks armv7l
        assert_signal_chain
    done
    stacks aarch64
    assert_signal_chain
}

test_arm_with_debug_frame_and_without_tables() {
    local flags
    for flags in "-mthumb -g" "-marm -g" "-mthumb -fomit-frame-pointer" "-marm -O0"; do
        # shellcheck disable=SC2086
        step_clang arm armv7a-linux-gnueabihf $flags
        stacks armv7l
        # Without tables, one instruction of this epilogue holds the stack pointer in a scratch
        # register, and its stack ends early.
        [[ $flags != *omit* ]] || sed -i '/^outer$/d' stacks
        assert_plain_chain
    done
}

test_riscv64_with_and_without_tables() {
    step_clang riscv64 riscv64-linux-gnu -mno-relax -fasynchronous-unwind-tables -DSIGNAL
    stacks riscv64
    assert_signal_chain
    local extensions
    for extensions in rv64g rv64gc; do
        step_clang riscv64 riscv64-linux-gnu -mno-relax -march=$extensions -fno-unwind-tables \
            -fno-asynchronous-unwind-tables
        stacks riscv64
        assert_plain_chain
    done
}

test_ppc64_in_both_byte_orders() {
    step_clang ppc64le powerpc64le-linux-gnu -fasynchronous-unwind-tables
    stacks ppc64le
    assert_plain_chain
    step_clang ppc64 powerpc64-linux-gnu -mabi=elfv2 -fasynchronous-unwind-tables -O0
    stacks ppc64 endian=big
    assert_plain_chain
}

test_s390x_through_either_signal_frame() {
    need_command s390x-linux-gnu-ld
    local info
    for info in 0 4; do
        step s390x clang --target=s390x-linux-gnu -O$((info / 2)) -fasynchronous-unwind-tables \
            -DSIGNAL -DSA_SIGINFO=$info
        stacks s390x endian=big
        assert_signal_chain
    done
}

test_frame_pointers_where_there_are_no_tables() {
    step x86_64 x86_64-linux-gnu-gcc -O0 -fno-asynchronous-unwind-tables
    stacks x86_64
    assert_plain_chain
}

test_x86_without_tables_frame_pointers_or_symbols() {
    step x86_64 x86_64-linux-gnu-gcc -O2 -fno-asynchronous-unwind-tables
    stacks x86_64
    assert_plain_chain
    local variant arch flags
    for variant in "x86_64 -O2" "x86_64 -O2 -fno-omit-frame-pointer" "i386 -m32 -Os -mpreferred-stack-boundary=2"; do
        read -r arch flags <<<"$variant"
        # shellcheck disable=SC2086
        step "$arch" x86_64-linux-gnu-gcc $flags -fno-ipa-ra -fno-asynchronous-unwind-tables
        stacks x86_64
        assert_plain_chain
        perfatlas script -q -F ip --no-inline | squeeze >before
        llvm-objcopy --strip-all chain
        perfatlas script -q -F ip --no-inline | assert_text before
    done
}

# Hides `middle` under anonymous memory, as if a JIT had made it.
test_frame_pointers_through_jit_code_then_tables_again() {
    local arch
    for arch in x86_64 aarch64; do
        step_clang $arch $arch-linux-gnu -fno-omit-frame-pointer -momit-leaf-frame-pointer \
            -fasynchronous-unwind-tables -Wl,--section-start=.apart=0x1000000,-Ttext=0x2000000
        # Data comes first, or the anonymous code would pass for a copy of the text under it.
        sed -i '1i mmap start=0xff0000 len=0x20000 path=/data prot=r\nmmap start=0xff0000 len=0x20000' steps
        stacks $arch
        assert_leaf_stacks <<<"leaf [unknown] outer main _start"
    done
}

test_tables_in_a_debug_file_or_without_section_headers() {
    need_command llvm-objcopy
    step x86_64 x86_64-linux-gnu-gcc -O2 -g -fno-asynchronous-unwind-tables \
        -Wl,--section-start=.apart=0x1000000
    llvm-objcopy --only-keep-debug --compress-debug-sections chain chain.debug
    llvm-objcopy --strip-all --add-gnu-debuglink=chain.debug chain
    stacks x86_64
    assert_plain_chain
    perfatlas script -F ip,sym | fold_stacks >stacks
    assert_has stacks '^mix leaf middle outer main _start$'

    step x86_64 x86_64-linux-gnu-gcc -O2 -Wl,--eh-frame-hdr
    stacks x86_64
    assert_plain_chain
    perfatlas script -q -F ip --no-inline | squeeze >before
    llvm-objcopy --strip-sections chain
    perfatlas script -q -F ip --no-inline | assert_text before
}

test_threads_unwind_alike() {
    step x86_64 x86_64-linux-gnu-gcc -O2 -g -fno-asynchronous-unwind-tables
    sed -i 's/$/ count=100/' steps
    stacks x86_64
    assert_plain_chain
    perfatlas script --jobs 1 >one
    perfatlas script --jobs 8 | cmp - one
}

test_stack_ends_where_go_switches_stacks() {
    step x86_64 x86_64-linux-gnu-gcc -O2
    llvm-objcopy --redefine-sym middle=runtime.systemstack.abi0 chain
    stacks x86_64
    assert_leaf_stacks <<<"leaf runtime.systemstack.abi0"
}
