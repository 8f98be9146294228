# shellcheck shell=bash
# Names from ELF files. The right answers come from nm and objdump.
# shellcheck source=tests/programs/files/helpers.sh
source "$ROOT/tests/programs/files/helpers.sh"

# names_at ARCH FILE <ADDRESSES: the name of each address as linked, one a line.
names_at() {
    {
        echo "recording arch=$1"
        echo "load file=$2 path=$(realpath "$2") base=0x10000000"
        sed 's/^/sample ip=0x10000000+/'
    } | mkrec at.data
    name_column at.data
}

# library TARGET [FLAGS...]
library() {
    need_command clang
    need_command ld.lld
    clang "--target=$1" -O1 -fPIC -shared -nostdlib -fuse-ld=lld -Wl,--build-id "${@:2}" \
        -o lib.so "$ROOT/tests/programs/files/calls.c"
}

# assert_stubs ARCH FILE: the start and the inside of each stub have the name that objdump gives it.
assert_stubs() {
    objdump -d -j .plt -j .plt.sec -j .plt.got "$2" 2>/dev/null |
        sed -n 's/^\([0-9a-f]*\) <\([a-z_0-9]*@plt\)>:$/0x\1 \2\n0x\1+4 \2/p' >stubs
    (($(wc -l <stubs) >= 6)) || fail "objdump finds no stubs in $2"
    cut -d' ' -f1 stubs | names_at "$1" "$2" >got
    cut -d' ' -f2 stubs | assert_text got
}

test_any_segment_layout() {
    need_command ld.lld
    local flags
    for flags in "-pie" "-no-pie" "-fuse-ld=lld" "-fuse-ld=lld -Wl,-z,max-page-size=65536" \
        "-fuse-ld=lld -Wl,--no-rosegment" "-fuse-ld=gold" "-Wl,-z,noseparate-code" \
        "-ffunction-sections -Wl,--unique=.text.hot,--section-start=.text.hot=0x900000"; do
        # shellcheck disable=SC2086
        build_hot program hot $flags
        assert_equal "$(for name in hot main; do address_of program $name; done |
            names_at "$(uname -m)" program | xargs)" "hot main"
    done
}

test_plt_stubs_of_gnu_linkers() {
    [[ $(uname -m) == x86_64 ]] || skip "needs an x86-64 compiler"
    local flags source=$ROOT/tests/programs/files/calls.c
    for flags in "" "-fuse-ld=gold" "-fcf-protection -Wl,-z,ibtplt" "-Wl,-z,now"; do
        # shellcheck disable=SC2086
        gcc -O1 -fPIC -shared -nostdlib -Wl,--build-id $flags -o lib.so "$source"
        assert_stubs x86_64 lib.so
    done
    gcc -m32 -O1 -fPIC -shared -nostdlib -Wl,--build-id -o lib.so "$source"
    assert_stubs i686 lib.so
}

test_plt_stubs_of_lld() {
    library x86_64-linux-gnu && assert_stubs x86_64 lib.so
    library aarch64-linux-gnu && assert_stubs aarch64 lib.so
    library riscv64-linux-gnu -mno-relax && assert_stubs riscv64 lib.so
}

test_call_stubs_of_ppc64() {
    library powerpc64le-linux-gnu
    for name in first third; do echo "$(address_of lib.so __plt_${name}_import)+4"; done >addresses
    assert_equal "$(names_at ppc64le lib.so <addresses | xargs)" "first_import@plt third_import@plt"
    llvm-strip lib.so
    assert_equal "$(names_at ppc64le lib.so <addresses | xargs)" "first_import@plt third_import@plt"
}

test_plt_stubs_of_real_programs() {
    need_shared
    local name folder
    for name in armhf-6.1:armv7l s390x-6.1:s390x; do
        folder=$(guest "${name%:*}")
        cp "$(find "$folder/buildid-cache" -path '*/sleep/*' -name elf | head -n 1)" lib.so
        assert_stubs "${name#*:}" lib.so
    done
}

test_stub_of_an_indirect_function() {
    [[ $(uname -m) == x86_64 ]] || skip "needs an x86-64 compiler"
    gcc -O1 -fPIC -shared -nostdlib -Wl,--build-id -o lib.so -x c - <<'END'
static int plain(void) { return 1; }
static void *pick(void) { return plain; }
static int chosen(void) __attribute__((ifunc("pick")));
int caller(void) { return chosen() + 1; }
END
    assert_equal "$(objdump -d lib.so | sed -n 's/^\([0-9a-f]*\) <\*ABS\*.*@plt>:$/0x\1/p' |
        names_at x86_64 lib.so)" chosen@plt
}

test_thumb_and_mapping_symbols() {
    library armv7-linux-gnueabihf -mthumb
    local start
    start=$(($(address_of lib.so hidden) & ~1))
    assert_equal "$(printf '%s\n' $start $((start + 2)) | names_at armv7l lib.so | xargs)" \
        "hidden hidden"
}

test_ppc64_function_descriptors() {
    need_command clang
    need_command ld.lld
    clang --target=powerpc64-linux-gnu -static -nostdlib -fuse-ld=lld -Wl,--build-id,-e,described \
        -o program -x assembler - <<'END'
    .section .opd, "aw"
    .globl described
    .type described, @function
described: .quad .Lcode, 0, 0
    .text
.Lcode: nop
    nop
    blr
    .size described, . - .Lcode
END
    assert_equal "$(llvm-objdump -h program | awk '$2 == ".text" { print "0x" $4 "+4" }' |
        names_at ppc64 program)" described
}

test_labels_sizes_and_aliases() {
    gcc -nostdlib -static -Wl,--build-id,-e,sized -Wa,-L -o program -x assembler - <<'END'
    .text
    .globl sized, __sized_alias, bare
    .weak a_weak_alias
    .type sized, %function; .type __sized_alias, %function; .type a_weak_alias, %function
__sized_alias:
a_weak_alias:
sized: .skip 16
loop: .skip 16
    .size sized, 32; .size __sized_alias, 32; .size a_weak_alias, 32
    .skip 16
bare: .skip 16
.Llocal: .skip 16
"$x": .skip 16
END
    assert_equal "$(printf "$(address_of program sized)+%d\n" 0 20 40 48 68 84 |
        names_at "$(uname -m)" program | xargs)" "sized sized [unknown] bare bare bare"
    assert_has err "between-symbols"
}

test_stripped_file_keeps_only_exported_names() {
    library x86_64-linux-gnu
    for name in exported hidden; do address_of lib.so $name; done >addresses
    llvm-strip lib.so
    assert_equal "$(names_at x86_64 lib.so <addresses | xargs)" "exported [unknown]"
    assert_has err "no-symbols"
}

test_debug_file_by_build_id() {
    build_hot program hot
    record_in perf.data program hot
    local id
    id=$(build_id_of program)
    mkdir -p "root/usr/lib/debug/.build-id/${id:0:2}"
    objcopy --only-keep-debug program debug
    strip program
    assert_refused no-symbols perf.data
    cp debug "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
    assert_equal "$(names perf.data --symfs root)" hot
    add_to_cache debug cache debug
    assert_equal "$(names perf.data --buildid-dir cache)" hot
}

test_debug_link_is_checked() {
    local id
    mkdir .debug
    for id in sha1 none; do
        build_hot program hot "-Wl,--build-id=$id"
        build_hot other other_hot "-Wl,--build-id=$id"
        record_in perf.data program hot identity=none
        objcopy --only-keep-debug program .debug/program.debug
        objcopy --strip-all --add-gnu-debuglink=.debug/program.debug program
        assert_equal "$(names perf.data --trust all)" hot
        objcopy --only-keep-debug other .debug/program.debug
        assert_refused no-symbols perf.data --trust all
    done
}

test_mini_debug_info() {
    need_command xz
    build_hot program hot
    record_in perf.data program hot
    objcopy --only-keep-debug program mini
    objcopy -S --keep-symbol=hot mini
    xz mini
    objcopy --strip-all --add-section .gnu_debugdata=mini.xz program
    assert_equal "$(names perf.data)" hot
}

test_damaged_file_costs_only_its_own_names() {
    build_hot whole hot
    build_hot cut other_hot
    mkrec perf.data <<END
recording arch=$(uname -m)
load file=whole path=$PWD/whole base=0x10000000
load file=cut path=$PWD/cut base=0x20000000
sample ip=0x10000000+$(address_of whole hot)
sample ip=0x20000000+$(address_of cut other_hot)
END
    truncate -s -200 cut
    assert_equal "$(names perf.data)" "hot [unknown]"
    assert_has err "file-damaged"
}

test_vdso_of_each_word_size() {
    library x86_64-linux-gnu -Dexported=in_64 -Wl,--no-rosegment && mv lib.so vdso64
    library i686-linux-gnu -Dexported=in_32 -Wl,--no-rosegment && mv lib.so vdso32
    add_to_cache vdso64 .debug vdso
    add_to_cache vdso32 .debug vdso
    cat >script <<END
recording arch=x86_64
build_id path=[vdso] id=$(build_id_of vdso64)
mmap pid=1 path=[vdso] start=0x7fff00000000
mmap pid=2 path=[vdso] start=0xf7f00000
sample pid=1 ip=0x7fff00000000+$(address_of vdso64 in_64)
sample pid=2 ip=0xf7f00000+$(address_of vdso32 in_32)
END
    mkrec perf.data <script
    assert_equal "$(names perf.data)" "in_64 [unknown]"
    echo "build_id path=[vdso32] id=$(build_id_of vdso32)" | cat script - | mkrec perf.data
    assert_equal "$(names perf.data)" "in_64 in_32"
}
