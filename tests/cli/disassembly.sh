# shellcheck shell=bash
# The three disassemblers, against objdump run on the files themselves.

PROGRAMS=$ROOT/tests/programs/annotate

# annotate_alike ARCH ARGUMENT...: every back end that has the architecture finds the same
# instructions, with the same samples and targets. Leaves the output of LLVM in ./out.
annotate_alike() {
    local backend backends=(objdump capstone llvm)
    [[ $1 != riscv* ]] || backends=(objdump llvm)
    shift
    for backend in "${backends[@]}"; do
        run 0 perfatlas annotate --disassembler "$backend" "$@"
        assert_lacks err 'no code'
        assert_has out "decoded by $backend$"
        sed -En 's/^( *[0-9.]+ : +[0-9a-f]+:)[^<]*/\1/p' out >"$backend.lines"
        diff objdump.lines "$backend.lines" >&2 || fail "$backend and objdump differ"
    done
}

# From "ADDRESS: TEXT" lines: each address, counted from the first.
offsets() {
    local address first=
    sed -En 's/^ *(0x)?([0-9a-f]+):[[:blank:]].*/\2/p' | while read -r address; do
        echo $((0x$address - 0x${first:=$address}))
    done
}

# listed REGEX: "ADDRESS: TEXT" for the instructions in ./out of the functions that match.
listed() {
    sed -En "/^ +: [0-9a-f]+ <($1)>:$/,/Percent \\|/ s/^ *[0-9.]+ : +//p" out
}

functions_listed() {
    sed -En 's/^ +: [0-9a-f]+ <(.*)>:$/\1/p' out
}

# assert_boundaries SYMBOL ELF: ./out divides the function as objdump does.
assert_boundaries() {
    local start size
    read -r start size < <(nm -S "$2" | awk -v name="$1" '$4 == name { print "0x" $1, "0x" $2 }')
    objdump -dzw -j .text --start-address="$start" --stop-address=$((start + size)) "$2" |
        offsets >expected
    [[ -s expected ]] || fail "objdump finds no $1 in $2"
    listed "$1" | offsets | diff expected - >&2 || fail "$1 is divided otherwise in $2"
}

# The same for code that is in no ELF file, from the bytes that --asm-raw shows. The other arguments
# tell objdump the architecture.
assert_raw_boundaries() {
    local symbol=$1
    shift
    listed "$symbol" >found
    sed -E 's/^[^:]*:(( [0-9a-f]{2})+)  .*/\1/; s/ /\\x/g' found | tr -d '\n' >escaped
    printf '%b' "$(<escaped)" >code.bin
    objdump -Dzw -b binary "$@" code.bin | offsets >expected
    [[ -s expected ]] || fail "$symbol has no code"
    offsets <found | diff expected - >&2 || fail "$symbol is divided otherwise"
}

assert_shares_sum_to_100() {
    awk '/Percent \|/ { n++ } $2 == ":" { sum[n] += $1 }
        END { for (i = 1; i <= n; i++) printf "%.0f\n", sum[i] }' out | sort -u >sums
    assert_text sums <<<100
}

# assert_has_loop REGEX: each jump within the function leads to an instruction, and one leads back.
assert_has_loop() {
    listed "$1" | tr , ' ' | awk -v own="^<$1\\\\+" '{ seen[$1] = 1 }
        $NF ~ own { wanted[$(NF - 1) ":"] = 1; back += ($(NF - 1) ":") in seen }
        END { for (each in wanted) if (!(each in seen)) exit 1; exit !back }' ||
        fail "$1 has no loop, or a stray jump"
}

# check_target ARCH ENDIAN CLANG-ARGUMENT...: an unrelocated object, as a private loader placed it.
check_target() {
    local arch=$1
    mkrec perf.data "arch=$arch" "endian=$2" <<<$'mmap start=0x70000\nsample ip=0x70000'
    shift 2
    clang -O1 -fno-pic -fno-unroll-loops -c "$@" "$PROGRAMS/branches.c"
    annotate_alike "$arch" --map-adjustment branches.o@.text=70000 busy
    assert_boundaries busy branches.o
    assert_has out 'Warning: .*not relocated'
    assert_equal "$(listed busy | grep -o '<.*' | grep -Ev 'busy\+|TOC' | sort | xargs)" \
        '<elsewhere> <exported> <nearby>'
    assert_has_loop busy
}

test_x86() {
    check_target x86_64 little --target=x86_64-linux-gnu
    check_target i686 little --target=i686-linux-gnu
}

test_arm() {
    check_target aarch64 little --target=aarch64-linux-gnu
    check_target armv7l little --target=armv7a-linux-gnueabihf -marm
    check_target armv7l little --target=armv7a-linux-gnueabihf -mthumb
}

test_riscv_and_power() {
    check_target riscv64 little --target=riscv64-linux-gnu
    check_target ppc64le little --target=powerpc64le-linux-gnu -mcpu=pwr8
}

test_big_endian() {
    check_target s390x big --target=s390x-linux-gnu
    check_target sparc64 big --target=sparcv9-linux-gnu -fintegrated-as
}

test_thumb_and_data_with_and_without_mapping_symbols() {
    clang --target=armv7a-linux-gnueabihf -fuse-ld=lld -nostdlib -shared -Wl,--build-id,-Bsymbolic \
        -o mixed.so "$PROGRAMS/mixed.s"
    mkrec perf.data arch=armv7l <<<"load path=$PWD/mixed.so file=mixed.so base=0x10000"
    for backend in llvm capstone objdump; do
        run 0 perfatlas annotate --disassembler $backend '@(with_data|switches)'
        assert_boundaries switches mixed.so
        listed 'with_data|switches' | cut -d' ' -f2- >"$backend"
        assert_has "$backend" '^moveq'
        assert_has "$backend" '^\.word +0xf0001234$'
        assert_has "$backend" '^adds +r0, (r0, )?r1$'
        assert_has "$backend" '^blx +[0-9a-f]+ <with_data>$'
    done
    strip mixed.so
    run 0 perfatlas annotate with_data
    listed with_data | cut -d' ' -f2- | diff - <(head -n -4 llvm)
}

# x86_code HEX OFFSET...: a recording with these bytes as the function "code", and samples.
x86_code() {
    mkjitdump <<<"load 0.7 70000 $1 code" >jit-100.dump
    shift
    {
        echo 'event clockid=1'
        echo 'mmap start=0x1000 path=/run/jit-100.dump time=0.5'
        echo 'mmap start=0x70000 time=0.5'
        printf 'sample time=2 ip=0x70000+%s\n' "$@"
    } | mkrec perf.data
}

instructions() {
    run 0 perfatlas annotate "$@"
    sed -n 's/retq/ret/; s/^ *\([0-9.]*\) : *700\(..\): */\1 \2 /p' out >instructions
}

test_falls_back_for_each_instruction() {
    # lock incl, rdpid, ud1, kmovd and ret; capstone 4 misreads two of them and lacks the next.
    x86_code f0ff00f30fc7f80fb94016c5fb93c0c3 0
    for backends in llvm capstone,objdump objdump; do
        instructions --disassembler $backends
        assert_equal "$(cut -d' ' -f2,3 instructions | sed 's/ud1l/ud1/' | xargs)" \
            '00 lock 03 rdpid 07 ud1 0b kmovd 0f ret'
        assert_has out "decoded by ${backends/,/, }$"
    done
    instructions --disassembler capstone
    assert_has instructions '03 (.byte +0xf3, 0x0f, 0xc7, 0xf8|rdpid +%rax)$'
    assert_has instructions '07 .byte +0x0f, 0xb9, 0x40, 0x16$'
}

test_undecodable_bytes_keep_their_samples() {
    # After the invalid 06, b8 would start an instruction that covers the sampled nop.
    x86_code 9006b890c39090 1 3 3 4
    for backend in llvm capstone objdump; do
        instructions --disassembler $backend
        assert_text instructions <<EOF
0.00 00 nop
25.00 01 .byte 0x06
0.00 02 .byte 0xb8
50.00 03 nop
25.00 04 ret
0.00 05 nop
0.00 06 nop
EOF
    done
}

test_intel_syntax() {
    x86_code 4889d8c3 0
    for backend in llvm capstone objdump; do
        instructions --disassembler $backend -M intel
        assert_has instructions 'mov +rax, ?rbx'
        instructions --disassembler $backend
        assert_has instructions 'movq? +%rbx, ?%rax'
    done
}

test_absent_back_ends() {
    x86_code c3 0
    instructions
    assert_has out 'decoded by llvm$'
    export PERFATLAS_LLVM=$PWD/absent.so
    instructions
    assert_has out 'decoded by capstone$'
    export PERFATLAS_CAPSTONE=$PWD/absent.so
    instructions
    assert_has out 'decoded by objdump$'
    run 1 env PATH="$PWD" "$(command -v perfatlas)" annotate
    assert_has err 'no disassembler for x86.64: .*libllvm14.*libcapstone.*binutils-multiarch'
    run 1 perfatlas annotate --objdump true
    assert_has err 'is it GNU objdump'
}

test_objdump_is_run_without_a_shell() {
    x86_code c3 0
    ln -s "$(command -v objdump)" 'odd; touch made'
    instructions --disassembler objdump --objdump './odd; touch made'
    assert_has instructions '100.00 00 ret'
    [[ ! -e made ]] || fail "a shell read the path"
}

bpf_programs_in() {
    sed -En 's/.*(bpf_prog_[0-9a-f]{16}_[a-z_]+).*/\1/p' "$1" | sort -u
}

# check_guest NAME OBJDUMP-ARGUMENT...
check_guest() {
    need_shared
    local name=$1 folder symbol sources
    folder=$(guest "$name")
    shift
    sources=(--buildid-dir "$folder/buildid-cache" --symfs "$folder/symfs" --asm-raw)
    xz -dcf "$(find "$folder/symfs" -name 'wp512.ko*')" >wp512.ko
    annotate_alike "$name" -i "$folder/fp.data" "${sources[@]}" \
        '@(leaf|wp512_update|bpf_prog_[0-9a-f][0-9a-f][0-9a-f][0-9a-f]*)'
    assert_shares_sum_to_100
    assert_boundaries leaf "$folder/symfs/workloads/chain"
    assert_boundaries wp512_update wp512.ko
    assert_has out ' <wp512_process_buffer>$'
    functions_listed | bpf_programs_in - >programs
    while read -r symbol; do
        assert_raw_boundaries "$symbol" "$@"
    done <programs
    assert_bpf_programs "$folder/fp.expected"

    [[ -d $folder/kcore.data ]] || return 0
    annotate_alike "$name" -i "$folder/kcore.data" "${sources[@]}" --dsos '[kernel.kallsyms]' \
        --percent-limit 5
    assert_shares_sum_to_100
    assert_has out 'Bytes from .*kcore,'
    assert_raw_boundaries "$(functions_listed | sed -n 1p)" "$@"
}

assert_bpf_programs() {
    assert_equal "$(<programs)" "$(bpf_programs_in "$1")"
    grep -q _mix programs || return 0
    assert_has_loop 'bpf_prog_[0-9a-f]*_mix'
    sed -n '/_mix>:$/,/Percent/p' out >mix
    assert_has mix '^ +: [0-9]+ +x = .* 40503'
    assert_lacks mix '31337|25173|mix\(x\)'
    listed 'bpf_prog_.*_spin_calls' >caller
    assert_has caller '<bpf_prog_[0-9a-f]*_mix>$'
}

test_guests_arm64() {
    check_guest arm64-6.1 -m aarch64
    check_guest arm64-6.1-nokaslr -m aarch64
    check_guest arm64-6.12-pac -m aarch64
}

test_guests_armhf_and_riscv() {
    check_guest armhf-6.1 -m arm
    check_guest riscv64-6.12 -m riscv:rv64
}

test_guests_ppc64_s390x_and_x86() {
    check_guest ppc64el-6.1 -m powerpc:common64 -EL
    check_guest s390x-6.1 -m s390:64-bit
    check_guest x86_64-6.1 -m i386:x86-64
}
