# shellcheck shell=bash
# Inline frames and source lines. The right answers come from llvm-symbolizer and a known chain.

SOURCES=$ROOT/tests/programs/lines

# build OUT COMPILER [FLAG...]: the C++ program, without libc.
build() {
    local out=$1 compiler=$2
    shift 2
    "$compiler" -O2 -g -fno-exceptions "$@" -c "$SOURCES/main.cc" "$SOURCES/leaf.cc"
    "$compiler" -O2 -g "$@" -nostdlib -Wl,-e,main,--gc-sections,--build-id -o "$out" main.o leaf.o
}

# Every address of every function of a file.
code_addresses() {
    local start size
    llvm-nm -S --defined-only "$1" | awk 'NF == 4 && $3 ~ /[tTW]/ && $4 !~ /^__x86/ { print $1, $2 }' |
        while read -r start size; do
            seq $((0x$start & ~1)) $(((0x$start & ~1) + 0x$size - 1))
        done | xargs printf '0x%x\n'
}

# One line an address, without what llvm-symbolizer takes from symbols: the name of the real
# function, and the file where there is no line.
chains() {
    sed -E 's/ \(discriminator.*//; s|^.*/||; s/.*:0$/??:0/' | awk '
        function flush(i) {
            if (!n) return
            field[n - 1] = ""
            for (i = 1; i <= n; i++) printf "%s%s", field[i], i < n ? " " : "\n"
            n = 0
        }
        /^0x/ { flush() }
        { field[++n] = $0 }
        END { flush() }'
}

# expect_from FILE: notes what llvm-symbolizer says of it.
expect_from() {
    need_command llvm-symbolizer
    code_addresses "$1" >addresses
    llvm-symbolizer --no-demangle --output-style=GNU -a -e "$1" <addresses | chains >expected
    assert_has expected '^0x[0-9a-f]+ [^ ]*(step|first_mix|second_middle)'
}

# agrees FILE [SECTION=ADDRESS...]
agrees() {
    positions "$@" <addresses 2>problems | chains >found
    diff expected found | head -n 20 >&2 || fail "$1 differs from llvm-symbolizer"
    assert_text problems </dev/null
}

# record PROGRAM: a sample in step(), called from middle(). It needs expect_from first.
record() {
    local inner call
    inner=$(awk '$2 ~ /Li31EE4step/ && $3 ~ /:16/ && $NF ~ /^leaf.cc/ { print $1; exit }' expected)
    call=$(awk '$2 ~ /middle/ && $3 == "main.cc:6" { print $1; exit }' expected)
    mkrec perf.data <<EOF
load path=$PWD/$1 file=$1 base=0x400000
sample chain=user,0x400000+$inner,0x400001+$call
EOF
}

shows_chain() {
    run 0 perfatlas script -F ip,sym,srcline
    squeeze <out | sed -E 's/^[0-9a-f]+ //; s/ \(inlined\)//; /^$/d' | paste - - >chain
    assert_text chain <<EOF
shapes::mixer<31>::step shapes.h:16
shapes::mixer<31>::run shapes.h:22
leaf leaf.cc:16
middle main.cc:6
outer main.cc:11
EOF
}

test_dwarf_versions_of_gcc() {
    for flags in '-gdwarf-2 -gstrict-dwarf' -gdwarf-3 -gdwarf-4 -gdwarf64; do
        # shellcheck disable=SC2086
        build program g++ $flags
        expect_from program
        agrees program
    done
}

test_dwarf_versions_of_clang() {
    need_command clang++
    for flags in -gdwarf-2 -gdwarf-5 -gline-tables-only; do
        build program clang++ -fuse-ld=lld -Qunused-arguments $flags
        expect_from program
        agrees program
    done
}

test_other_word_sizes_and_byte_orders() {
    need_command clang++
    for target in armv7-linux-gnueabihf aarch64_be-linux-gnu; do
        build program clang++ --target=$target -fuse-ld=lld -Qunused-arguments
        expect_from program
        agrees program
    done
}

test_link_time_optimisation_refers_across_units() {
    build program g++ -flto
    expect_from program
    agrees program
}

# The right answer is that for a discarded function too small to reach the code.
test_discarded_code_claims_nothing() {
    need_command clang++
    for form in 'g++ -gdwarf-4' 'g++ -gdwarf-5 -fuse-ld=gold' 'clang++ -fuse-ld=lld -Qunused-arguments'; do
        # shellcheck disable=SC2086
        build program $form -ffunction-sections
        expect_from program
        # shellcheck disable=SC2086
        build program $form -ffunction-sections -DLARGE
        agrees program
        positions program <<<0x50 >found
        assert_has found '^\?\?:0$'
    done
}

test_compressed_sections() {
    build program g++
    expect_from program
    for form in zlib-gabi zlib-gnu zstd; do
        objcopy --compress-debug-sections=$form program $form
        agrees $form
    done
    record zstd
    shows_chain
}

test_debuglink() {
    build program g++
    expect_from program
    objcopy --only-keep-debug --compress-debug-sections program program.debug
    objcopy --strip-all --add-gnu-debuglink=program.debug program
    record program
    shows_chain
}

# check_split COMPILER VERSION PACKAGER
check_split() {
    build program "$1" "-gdwarf-$2" -ffunction-sections
    expect_from program
    build program "$1" "-gdwarf-$2" -ffunction-sections -gsplit-dwarf
    agrees program
    record program
    shows_chain
    "$3" -o program.dwp main.dwo leaf.dwo
    rm main.dwo leaf.dwo
    agrees program
    shows_chain
    rm program.dwp
}

test_split_dwarf_of_gcc() {
    check_split g++ 4 dwp
    build program g++ -gdwarf-5
    expect_from program
    build program g++ -gdwarf-5 -gsplit-dwarf
    agrees program
}

test_split_dwarf_with_type_units() {
    build program g++ -gdwarf-5
    expect_from program
    build program g++ -gdwarf-5 -gsplit-dwarf -fdebug-types-section
    (($(readelf -SW leaf.dwo | grep -c ' .debug_info.dwo') > 1)) || fail "there is one section"
    agrees program
}

# As after BOLT, the unit's own range no longer covers the code.
test_code_that_only_the_table_of_address_ranges_lists() {
    build program g++ -gdwarf-4
    expect_from program
    objcopy --dump-section .debug_ranges=ranges program
    readelf --debug-dump=info --dwarf-depth=1 program | awk '/DW_AT_ranges/ { print $NF }' >offsets
    assert_has offsets '^0x'
    while read -r offset; do
        dd if=/dev/zero of=ranges bs=1 seek=$((offset)) count=16 conv=notrunc status=none
    done <offsets
    objcopy --update-section .debug_ranges=ranges program
    agrees program
}

test_split_dwarf_of_clang() {
    need_command llvm-dwp
    check_split clang++ 4 llvm-dwp
    check_split clang++ 5 llvm-dwp
}

test_missing_or_stale_dwo_gives_lines_and_no_inline_frames() {
    build program g++
    expect_from program
    build program g++ -gsplit-dwarf
    record program
    g++ -O1 -g -gsplit-dwarf -c "$SOURCES/leaf.cc" -Dsink=drain
    rm main.dwo
    run 0 perfatlas script -F ip,sym,srcline
    assert_lacks out inlined
    assert_has out 'shapes.h:16'
    positions program <addresses >found 2>problems
    assert_has problems '^debug-file-missing: .*/leaf.dwo \(the one found is of another build\)'
    run 0 perfatlas explain
    assert_has out 'debug-file-missing'
}

test_dwz() {
    need_command dwz
    build plain g++
    expect_from plain
    for form in '' --dwarf-5; do
        cp plain program
        cp plain other
        dwz $form -m "$PWD/common.debug" program other
        agrees program
        record program
        shows_chain
        rm common.debug
        positions program <addresses >found 2>problems
        assert_has problems '^debug-file-missing: .*/common.debug$'
        assert_lacks found mixer
    done
}

test_rust() {
    need_command rustc
    # rustup keeps its toolchains in the real home folder.
    RUSTUP_HOME=${RUSTUP_HOME:-$(getent passwd "$(id -u)" | cut -d: -f6)/.rustup}
    export RUSTUP_HOME
    rustc -V &>/dev/null || skip "needs a Rust toolchain"
    rustc --edition 2021 --crate-type=cdylib -O -g -C panic=abort -o program "$SOURCES/steps.rs"
    expect_from program
    agrees program
}

test_unknown_version_and_damage_are_named() {
    build program g++
    expect_from program
    record program
    objcopy --dump-section .debug_info=info program
    printf '\x09' | dd of=info bs=1 seek=4 conv=notrunc status=none
    objcopy --update-section .debug_info=info program
    run 0 perfatlas script -F ip,sym
    assert_has out 'step \(inlined\)'
    assert_lacks out middle
    run 0 perfatlas explain
    assert_has out 'debug-form-unsupported'
    assert_has out 'DWARF version 9'

    build program g++
    head -c 60 /dev/zero | tr '\0' '\377' >lines
    objcopy --update-section .debug_line=lines program
    positions program <addresses >found 2>problems
    assert_has problems '^file-damaged: program: the line table'
    assert_has found 'Li31EE4step'
}

# The right answer is the same object, linked at those addresses.
test_relocatable_objects() {
    need_command ld.lld
    echo 'SECTIONS { .leaf 0x21000 : { *(.text.leaf) } .text 0x30000 : { *(.text) } }' >layout
    for target in i386 aarch64_be armv7a powerpc64le riscv64; do
        clang -target $target -mno-relax -Qunused-arguments -O2 -g -gz -ffreestanding \
            -c "$ROOT/tests/programs/loader/first.c"
        ld.lld -o linked first.o -e first_entry --defsym=second_outer=0x20000 -T layout
        expect_from linked
        agrees first.o .text=30000 .text.leaf=21000
    done
}

# lld cannot link these; llvm-symbolizer relocates them itself, with .text at 0.
test_relocatable_objects_at_address_zero() {
    need_command clang
    for target in 'riscv64 -mrelax' s390x 'sparcv9 -fintegrated-as'; do
        # shellcheck disable=SC2086
        clang -target $target -O2 -g -ffreestanding -c "$ROOT/tests/programs/loader/second.c"
        expect_from second.o
        agrees second.o .text=0
    done
}

# libc's DWARF calls __libc_start_main by another name, which perf takes for an inlined call.
test_real_frames_of_libc_are_not_inlined() {
    need_perf_record
    g++ -O2 -g -o program "$SOURCES/main.cc" "$SOURCES/leaf.cc"
    perf record -q -N -e cpu-clock:u -F 1000 --call-graph dwarf,2048 ./program
    perfatlas script -F ip,sym | squeeze | cut -d' ' -f2- | tr '\n' ';' >stacks
    assert_has stacks 'mixer<31>::run \(inlined\);leaf;middle \(inlined\);outer;main;'
    assert_has stacks ';__libc_start_main[^ ;]*;_start;'
}

test_threads_share_debug_information() {
    build program g++ -gsplit-dwarf
    code_addresses program | sed 's/.*/sample chain=user,0x400000+& count=40/' >samples
    { echo "load path=$PWD/program file=program base=0x400000" && cat samples; } | mkrec perf.data
    perfatlas script --jobs 1 -F ip,sym,srcline >one
    perfatlas script --jobs 8 -F ip,sym,srcline >eight
    assert_has one 'step'
    cmp one eight
}
