# shellcheck shell=bash
# A kernel and a module in miniature, for the tests of kernels and guests.

TEXT=0xffffffff9a000000
MODULE=0xffffffffc0200000
BPF=0xffffffffc0400000
KERNEL_ID=00112233445566778899aabbccddeeff00112233
MODULE_ID=aaaabbbbccccddddeeeeffff0000111122223333
MODULE_PATH=/lib/modules/6.1.0-test/kernel/drivers/net/fast-nic.ko

# lines BASE [OWNER] <<<"OFFSET TYPE NAME": prints lines of kallsyms.
lines() {
    local offset type name
    while read -r offset type name; do
        printf '%016x %s %s%s\n' $(($1 + offset)) "$type" "$name" "${2:+$'\t'[$2]}"
    done
}

# These two describe tests/programs/kernel/*.s.
image_lines() {
    lines "$1" <<'EOF'
0 T _stext
0 T _text
0 T start_kernel
0x100 T schedule
0x200 t vfs_read
0x1000 T _entry_trampoline
0x1000 T entry_SYSCALL_64_trampoline
0x2010 T _etext
EOF
}

module_lines() {
    lines "$1" fast_nic <<'EOF'
0 t nic_poll
0x40 t nic_send
0x60 t nic_exit
EOF
}

# record FILE <SCRIPT: a recording of that kernel and that module.
record() {
    {
        echo "kernel start=$TEXT len=${LENGTH:-0x2010} ${IDENTITY-build_id=$KERNEL_ID}"
        echo "module start=$MODULE len=0x4000 path=$MODULE_PATH ${IDENTITY-build_id=$MODULE_ID}"
        cat
    } | mkrec "$1"
}

# cache <KALLSYMS: files it in the default build-id cache.
cache() {
    local folder="[kernel.kallsyms]/$KERNEL_ID"
    mkdir -p ".debug/$folder" .debug/.build-id/00
    cat >".debug/$folder/kallsyms"
    ln -sfn "../../$folder" ".debug/.build-id/00/${KERNEL_ID:2}"
}

build_kernel_files() {
    local source=$ROOT/tests/programs/kernel
    clang --target=x86_64-linux-gnu -g -c "$source/vmlinux.s" "$source/module.s"
    ld.lld -e start_kernel -Ttext=0xffffffff81000000 --build-id=0x$KERNEL_ID -o vmlinux vmlinux.o
    ld.lld -r --build-id=0x$MODULE_ID -o fast-nic.ko module.o
    # What stands in for kcore: other bytes than the files have, as after boot-time patching.
    printf '%s\n' '.section .image,"ax"' '.fill 0x2010,1,0xfa' \
        '.section .modules,"ax"' '.fill 0x100,1,0xfb' '.section .bpf,"ax"' '.fill 0x100,1,0xfc' |
        clang --target=x86_64-linux-gnu -x assembler -c -o kcore.o -
    echo "PHDRS { a PT_LOAD; b PT_LOAD; c PT_LOAD; }
          SECTIONS { .image $TEXT : {*(.image)} :a  .modules $MODULE : {*(.modules)} :b
                     .bpf $BPF : {*(.bpf)} :c }" >kcore.lds
    ld.lld -e 0 -T kcore.lds -o kcore kcore.o
}

kernel_files() {
    once kernel-files build_kernel_files
}

install_module() {
    mkdir -p "symfs${MODULE_PATH%/*}"
    cp "$(kernel_files)/fast-nic.ko" "symfs$MODULE_PATH"
}

# line_of TEXT FILE: where a source of tests/programs has it, as "FILE:LINE".
line_of() {
    echo "${2##*/}:$(grep -n "$1" "$ROOT/tests/programs/$2" | cut -d: -f1)"
}

# assert_names ARGUMENT... <<<"SYMBOL (OBJECT)": of each sample.
assert_names() {
    run 0 perfatlas script -F ip,sym,symoff,dso "$@" </dev/null
    squeeze <out | cut -d' ' -f2- >names
    assert_text names
}

# assert_problems WORDS ARGUMENT...: all the reasons that explain gives for names.
assert_problems() {
    local expected=$1
    shift
    run 0 perfatlas explain --json "$@"
    assert_equal "$(jq -r '[(.problems + .doubts)[].reason] | unique | join(" ")' out)" "$expected"
}

# assert_bytes HEX ARGUMENT...: the instruction of each sample; "-" where there is none.
assert_bytes() {
    local expected=$1
    shift
    run 0 perfatlas script -F ip,insn "$@"
    assert_equal "$(squeeze <out | sed -E 's/^[0-9a-f]+( insn:)?//; s/ //g; s/^$/-/' | xargs)" \
        "$expected"
}

# kcore_recording <SCRIPT: makes a.data as `perf record --kcore` does.
kcore_recording() {
    mkdir -p a.data/kcore_dir
    record a.data/data
    cp "$(kernel_files)/kcore" a.data/kcore_dir/
    { image_lines $TEXT && module_lines $MODULE && lines $BPF bpf <<<"0 t bpf_trampoline_2"; } \
        >a.data/kcore_dir/kallsyms
    echo "fast_nic 16384 0 - Live $MODULE" >a.data/kcore_dir/modules
}
