# shellcheck shell=bash
# Code in a memfd, a zip or a PE file; simpleperf's symbols; overloads; and unnamed code, annotated.
# shellcheck source=tests/programs/files/helpers.sh
source "$ROOT/tests/programs/files/helpers.sh"

SOURCES=$ROOT/tests/programs/formats
BASE=0x10000000

test_a_memfd_is_sought_by_its_build_id() {
    build_hot plugin.so hot -shared -fPIC
    record_in perf.data plugin.so hot 'path=/memfd:plugin\s(deleted)'
    assert_refused file-missing perf.data
    assert_equal "$(names perf.data --map-adjustment plugin.so@$BASE)" hot
    add_to_cache plugin.so
    assert_equal "$(names perf.data --strict)" hot
}

# make_apk FILE...: base.apk, with each at the next multiple of 64 KiB.
make_apk() {
    python3 - "$@" <<'END'
import sys, zipfile
with zipfile.ZipFile('base.apk', 'w') as apk:
    apk.writestr('classes.dex', 'dex\n' * 1500, zipfile.ZIP_DEFLATED)
    for name in sys.argv[1:]:
        entry = zipfile.ZipInfo('lib/' + name)
        padding = -(apk.fp.tell() + 34 + len(entry.filename)) % 65536
        entry.extra = b'\x35\xd9' + padding.to_bytes(2, 'little') + bytes(padding)
        apk.writestr(entry, open(name, 'rb').read())
END
}

record_apk() {
    build_hot a.so first -shared -fPIC -fuse-ld=lld -Wl,--no-rosegment
    build_hot b.so second -shared -fPIC -fuse-ld=lld -Wl,--no-rosegment
    make_apk a.so b.so
    mkrec perf.data <<END
recording arch=$(uname -m)
mmap start=0x100000 offset=0x10000 path=$PWD/base.apk stat=base.apk
mmap start=0x200000 offset=0x20000 path=$PWD/base.apk stat=base.apk
sample ip=0x100000+$(address_of a.so first)
sample ip=0x200000+$(address_of b.so second)
END
}

test_libraries_mapped_from_a_zip() {
    record_apk
    assert_equal "$(names perf.data)" "first second"
    perfatlas pack -o run.atlas
    rm base.apk
    run 0 perfatlas script -i run.atlas -F ip,sym,dso,srcline
    assert_has out 'second \(.*/base.apk!/lib/b.so\)'
    assert_has out 'hot.c:[1-9]'
    run 0 perfatlas annotate -i run.atlas second
}

test_a_zip_that_was_replaced_names_nothing() {
    record_apk
    touch -d '1 minute ago' perf.data
    make_apk b.so a.so
    assert_refused file-changed perf.data
}

test_a_member_that_simpleperf_names() {
    record_apk
    record_in perf.data b.so second 'path=/data/base.apk!/lib/b.so'
    mkdir -p device/data && mv base.apk device/data && rm b.so
    assert_equal "$(names perf.data --symfs device --strict)" second
}

# build_dll TARGET [FLAG...]
build_dll() {
    need_command clang
    need_command ld.lld
    clang "--target=$1-w64-mingw32" -O1 -g -shared -nostdlib -fuse-ld=lld \
        -Wl,--entry=caller,--file-alignment=4096,--image-base=$BASE "${@:2}" -o code.dll "$SOURCES/windows.c"
}

# record_dll ARCH ADDRESS...: as Wine maps .text.
record_dll() {
    {
        echo "recording arch=$1"
        echo "mmap start=0x70001000 offset=0x1000 path=$PWD/code.dll stat=code.dll"
        printf "sample ip=0x60000000+%s\n" "${@:2}"
    } | mkrec perf.data
}

test_pe_files_by_their_symbols_and_their_exports() {
    local arch prefix name
    for arch in x86_64 aarch64 i686; do
        prefix=$([[ $arch != i686 ]] || echo _)
        build_dll $arch
        local addresses=()
        for name in leaf hidden caller; do
            addresses+=("$(address_of code.dll "$prefix$name")")
        done
        addresses+=("0x$(llvm-objdump -d code.dll | awk -F: '/\tret/ && !seen++ { print $1 }')")
        record_dll $arch "${addresses[@]}"
        assert_equal "$(names perf.data)" "leaf hidden caller leaf"
        perfatlas pack -o run.atlas
        run 0 perfatlas annotate -i run.atlas hidden
        assert_has out "windows.c:$(grep -n in_hidden "$SOURCES/windows.c" | cut -d: -f1)"

        build_dll $arch -s
        record_dll $arch "${addresses[@]}"
        assert_equal "$(names perf.data)" "leaf [unknown] caller leaf"
    done
}

test_simpleperf_symbols_in_either_form() {
    local plain='u32:52,text:/lib/a.so\x00,u32:2,u64:0x5000,u32:1,u64:0x5100,u32:0x20,text:_Z1fv\x00,u64:0x1000'
    local protobuf='u32:37,hex:0a09,text:/lib/b.so,hex:10021880a001220d0880a20110201a05,text:other,hex:3203088020'
    mkrec perf.data <<END
feature id=128 body=$plain
feature id=132 body=$protobuf
build_id path=/lib/a.so id=aabbccdd
mmap start=0x10000 len=0x4000 path=/lib/a.so
mmap start=0x21000 offset=0x1000 path=/lib/b.so
sample ip=0x1111f
sample ip=0x11120
sample ip=0x21100
END
    assert_equal "$(names perf.data)" "f [unknown] other"
}

test_a_real_simpleperf_recording_is_named() {
    need_shared
    run 0 perfatlas report -i "$SHARED/recordings/public/simpleperf/arm64-display-bitmaps.data" \
        --no-children -g none --sort dso,sym
    assert_has out 'libart.so +\[\.\] art::'
    assert_has out '\[k\] try_to_wake_up'
    run 0 perfatlas script -i "$SHARED/recordings/public/simpleperf/arm64-offcpu.data" -F ip,sym,dso
    assert_has out ' (android|com|java)\..* \(perf.data_jit_app_cache:'
}

test_overloads_in_one_report_get_their_parameters() {
    g++ -shared -nostdlib -Wl,--build-id -o lib.so "$SOURCES/overloads.cc"
    local name jobs
    {
        echo "load file=lib.so path=$PWD/lib.so base=$BASE"
        for name in _Z5scalei _Z5scalei _Z5scalei _Z5scaled _Z5scaled _Z5alonei; do
            echo "sample ip=$BASE+$(address_of lib.so $name)"
        done
    } | mkrec perf.data "arch=$(uname -m)"
    for jobs in 1 4; do
        perfatlas report -q --sort sym --jobs $jobs | grep . >rows
        assert_text rows <<END
50.00% [.] scale(int)
33.33% [.] scale(double)
16.67% [.] alone
END
    done
    assert_equal "$(names perf.data)" "scale alone"
    run 0 perfatlas annotate --json 'scale(double)'
    assert_equal "$(jq '.functions | length' out)" 1
}

test_kernel_names_are_demangled_unless_that_is_turned_off() {
    local name=_RNvNtCs1234_6kernel5print4call
    printf 'ffffffff81000000 T _text\nffffffff81000100 T %s\nffffffff81000200 T _etext\n' $name >kallsyms
    mkrec perf.data <<<$'kernel start=0xffffffff81000000 len=0x200\nsample ip=0xffffffff81000110'
    assert_equal "$(names perf.data --kallsyms kallsyms --demangle-kernel)" kernel::print::call
    assert_equal "$(names perf.data --kallsyms kallsyms --no-demangle-kernel)" $name
}

# record_unnamed ARCH [FLAG...]: sets HIDDEN, the start of a function that lib.so does not name.
record_unnamed() {
    need_command clang
    clang "--target=$1-linux-gnu" -O1 -fPIC -fno-plt -shared -nostdlib -fuse-ld=lld -Wl,--build-id \
        "${@:2}" -o full.so "$SOURCES/unnamed.c"
    llvm-objcopy --strip-all full.so lib.so
    HIDDEN=$(printf '0x%x' "$(address_of full.so hidden)")
    mkrec perf.data "arch=$1" <<END
load file=lib.so path=$PWD/lib.so base=$BASE
sample ip=$BASE+$HIDDEN+4 count=3
END
}

# The addresses of the instructions that `annotate` shows.
listed() {
    perfatlas annotate -q --json "$@" | jq -r '.. | objects | select(.bytes) | .address' | xargs printf '%x\n'
}

test_unnamed_code_is_annotated_within_its_unwind_bounds() {
    record_unnamed aarch64
    llvm-objdump --disassemble-symbols=hidden full.so | sed -n 's/^ *\([0-9a-f]*\): .*/\1/p' >expected
    local query
    for query in "lib.so+$HIDDEN" "$(printf '0x%x' $((BASE + HIDDEN + 8)))" "$HIDDEN"; do
        listed "$query" >got
        assert_text got <expected
    done
    run 0 perfatlas annotate
    assert_has out "lib.so\+$HIDDEN"
    assert_has out "100.00 .*$(printf %x $((HIDDEN + 4)))"
    run 1 perfatlas annotate lib.so+0x999999
    assert_has err 'no code is known at lib.so\+0x999999'
    perfatlas flamegraph -o page.html
    assert_has page.html 'Bytes from'
}

test_without_bounds_the_code_from_the_sample_on_is_annotated() {
    record_unnamed aarch64 -fno-asynchronous-unwind-tables -fno-unwind-tables
    listed >got
    assert_equal "0x$(head -n 1 got)" "$(printf '0x%x' $((HIDDEN + 4)))"
    assert_lacks got "^$(printf %x "$(address_of full.so greet)")$"
}

test_calls_through_the_got_are_named() {
    record_unnamed x86_64
    run 0 perfatlas annotate greet
    assert_has out 'call.*<puts@got>'
    record_unnamed aarch64
    run 0 perfatlas annotate "lib.so+$HIDDEN"
    assert_has out 'ldr.*<sum@got>'
}
