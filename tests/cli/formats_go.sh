# shellcheck shell=bash
# Stripped Go programs. The right answers come from go tool addr2line and the build's own DWARF.
# shellcheck source=tests/programs/files/helpers.sh
source "$ROOT/tests/programs/files/helpers.sh"

SOURCE=$ROOT/tests/programs/formats/calls.go
ID=0123456789abcdef0123456789abcdef01234567

run_go() {
    # shellcheck disable=SC2153
    GOCACHE=$CACHE/go go "$@"
}

# build_go [FLAG...]: ./full, and ./stripped with the same code.
build_go() {
    need_command go
    run_go build "-ldflags=-B=0x$ID ${LINK:-}" "$@" -o full "$SOURCE"
    llvm-objcopy --strip-all full stripped
}

# record_at FILE ARCH <ADDRESSES
record_at() {
    {
        echo "recording arch=$2"
        echo "load file=$1 path=$PWD/$1"
        sed 's/^/sample chain=user,/'
    } | mkrec perf.data
}

# Within every twentieth function, and at each fourth byte of main.leaf.
addresses() {
    local start size
    llvm-nm -S full | awk '$3 ~ /^[Tt]$/ && $2 !~ /^0+$/ && $4 ~ /^(main|runtime)\./ && NR % 20 == 0' |
        while read -r start size _; do printf '0x%x\n' $((0x$start + (0x$size / 2 & ~3))); done
    read -r start size _ < <(llvm-nm -S full | grep ' main\.leaf$')
    seq $((0x$start)) 4 $((0x$start + 0x$size - 1)) | xargs printf '0x%x\n'
}

assert_agrees_with_addr2line() {
    addresses >list
    record_at stripped "$1" <list
    perfatlas script --no-inline --full-source-path -F ip,sym,srcline |
        awk '/^\t/ { print $2 } /^ / { print $1 }' >got
    run_go tool addr2line full <list | assert_text got
}

test_names_and_lines_are_those_of_addr2line() {
    build_go
    assert_agrees_with_addr2line "$(uname -m)"
}

test_a_32_bit_and_a_big_endian_program() {
    GOARCH=386 build_go
    assert_agrees_with_addr2line i386
    GOARCH=s390x build_go
    assert_agrees_with_addr2line s390x
}

test_inline_frames_are_those_of_the_dwarf() {
    build_go
    addresses | tail -n 12 >list
    local file
    for file in full stripped; do
        record_at $file "$(uname -m)" <list
        perfatlas script -F ip,sym,srcline >$file.frames
    done
    assert_has stripped.frames 'calls.go:[0-9]+ \(inlined\)'
    assert_has stripped.frames "calls.go:$(grep -n in_step "$SOURCE" | cut -d: -f1)"
    assert_text stripped.frames <full.frames
}

test_the_table_is_found_after_an_external_linker_and_without_sections() {
    LINK='-linkmode=external -extldflags=-fuse-ld=lld' build_go -buildmode=pie
    llvm-objcopy --strip-sections full bare
    local file
    for file in stripped bare; do
        address_of full main.middle | record_at $file "$(uname -m)"
        assert_equal "$(names perf.data)" main.middle
    done
}

test_a_recorded_program_unwinds_and_packs() {
    need_perf_record
    build_go
    perf record -q -e cpu-clock:u --call-graph dwarf,2048 -F 999 ./stripped
    perfatlas pack --no-debug -o run.atlas
    rm stripped
    perfatlas export -i run.atlas --format folded >out
    assert_has out ';runtime.goexit;runtime.main;main.main;main.middle;main.leaf;main.step'
    run 0 perfatlas annotate -i run.atlas main.leaf
    assert_has out 'calls.go:'
}

test_pprof_has_the_line_on_which_each_function_starts() {
    need_command go
    local source=$ROOT/tests/programs/report/shop.c name
    # shellcheck source=tests/programs/report/shop.sh
    source "$ROOT/tests/programs/report/shop.sh"
    build_shop
    echo "sample chain=user,$MIX,$SERVE" | record_shop perf.data
    perfatlas export -o profile.pb.gz
    run_go tool pprof -raw profile.pb.gz >raw
    for name in mix hash serve; do
        assert_has raw " $name .*/shop.c:[0-9:]+ s=$(grep -nE -m1 "^[a-zA-Z_].* $name\(.*[^;]$" "$source" | cut -d: -f1)\$"
    done
}

# preprofile is the step of go build -pgo that reads the profile. It counts lines from a function's start.
test_go_takes_the_profile_for_pgo() {
    need_command go
    [[ -x $(go env GOTOOLDIR)/preprofile ]] || skip "needs Go 1.23"
    build_go
    local back
    back=$(llvm-objdump --disassemble-symbols=main.middle full | grep -A1 '<main.leaf>' | awk 'END { print $1 }')
    echo "$(address_of full main.leaf),0x${back%:} count=7" | record_at stripped "$(uname -m)"
    perfatlas export --format pprof --weight samples -o default.pgo
    run_go tool preprofile -i default.pgo >edges
    assert_equal "$(tail -n +2 edges | xargs)" 'main.middle main.leaf 3 7'
}
