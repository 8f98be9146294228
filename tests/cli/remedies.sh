# shellcheck shell=bash
# Each test provokes a problem, takes the command out of its remedy, and sees the problem go.
# shellcheck source=tests/remedy_lib.sh
source "$ROOT/tests/remedy_lib.sh"

build() {
    gcc -O1 -Wl,--build-id=uuid "$@" -o busy "$ROOT/tests/programs/stacks/busy.c"
}

# record [FLAG...]: with the flags first, or a whole "perf record FLAG..." from a remedy.
record() {
    need_perf_record
    [[ ${1:-} != perf ]] || shift 2
    perf record -q -N --no-bpf-event -e cpu-clock:u -F 2000 "$@" -- "${PROGRAM:-./busy}" >/dev/null
}

# A recording with one sample in spin, of /opt/busy. The arguments are those of its mapping.
in_spin() {
    build -no-pie "${CFLAGS[@]}"
    mkrec perf.data <<EOF
load path=${MAPPED:-/opt/busy} file=busy $*
sample ip=0x$(nm busy | awk '$3 == "spin" { print $1 }')
EOF
}
CFLAGS=()

# put_in_symfs PATH FILE
put_in_symfs() {
    install -D "$2" "DIR$1"
}

test_stray_callers() {
    [[ $(uname -m) == x86_64 ]] || skip "has x86-64 assembly"
    cat >busy.c <<'EOF'
unsigned long decoy[] = {0, 0x123456};
int main(void)
{
    unsigned long left = 100000000;
    __asm__ volatile("mov %1, %%rbp; 1: dec %0; jnz 1b" : "+r"(left) : "r"(decoy) : "rbp");
}
EOF
    gcc -O1 -fomit-frame-pointer -o busy busy.c
    record -g
    assert_gone no-mapping
    advised stray-caller 'perf record --call-graph [a-z]+'
    record "${ADVICE[@]}"
    assert_gone stray-caller
    assert_seen '_start;.*;main [0-9]'
}

test_a_short_copy_of_the_stack() {
    build -DROOM=9000
    record --call-graph dwarf
    advised stack-copy-short 'perf record --call-graph dwarf,[0-9]+'
    record "${ADVICE[@]}"
    assert_seen ';main;descend;descend;spin '

    local stride
    for stride in 1024:most 70000:memory; do
        build -DROOM=70000 "-DSTRIDE=${stride%:*}" -fno-omit-frame-pointer -fno-stack-clash-protection
        record --call-graph dwarf,65528
        advised stack-copy-short 'perf record -g'
        assert_has advice "${stride#*:}"
        record "${ADVICE[@]}"
        assert_seen ';main;descend;descend;spin '
    done
}

test_missing_registers() {
    build -O0
    record --call-graph dwarf --user-regs=sp
    advised no-registers 'perf record --call-graph [a-z]+'
    record "${ADVICE[@]}"
    assert_gone no-registers
    assert_seen ';main;descend;descend;spin '
}

test_missing_unwind_data() {
    build -fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables
    record --call-graph dwarf
    advised no-unwind-data ' -f[a-z-]+'
    build -fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables "${ADVICE[@]}"
    record --call-graph dwarf
    assert_seen ';main;descend;descend;spin '
}

test_a_switch_of_stacks() {
    build -DON_OTHER_STACK -O0
    record --call-graph dwarf
    advised stack-switch 'perf record -g'
    assert_lacks advice ' -f'
    record "${ADVICE[@]}"
    assert_gone stack-switch
    assert_seen ';main;descend;.*spin '
}

test_a_deep_stack() {
    build -DDEPTH=130
    record --call-graph dwarf,16384
    advised max-stack ' --max-stack'
    assert_gone max-stack "${ADVICE[@]}" 200
}

test_go_gets_go_remedies() {
    need_command go
    cat >busy.go <<'EOF'
package main

func main() {
	for i := 0; i < 100000000; i++ {
	}
}
EOF
    export GOCACHE=$CACHE/go
    go build -ldflags=-s -o busy busy.go
    record --call-graph dwarf
    perfatlas explain --json | jq -r '.. | objects | select(.object | strings | endswith("/busy")) | .remedy' >all
    assert_lacks all ' -f|-Wl,|debug package|\.cfi'

    go build -ldflags=-B=none -o busy busy.go 2>/dev/null || go build -o busy busy.go
    record
    advised no-build-id 'go build -ldflags=[^ ,]+'
    "${ADVICE[@]/HEX/0123456789abcdef0123456789abcdef01234567}" -o busy busy.go
    record
    assert_gone no-build-id
    assert_seen ';main.main '
}

test_a_program_without_a_build_id() {
    build -Wl,--build-id=none
    record
    advised no-build-id ' -Wl,--build-id'
    local flag=${ADVICE[0]}
    advised no-build-id 'perf record --[a-z-]+'
    build -Wl,--build-id=none "$flag"
    record "${ADVICE[@]}"
    run 0 perfatlas report --stdio --strict --dsos busy
}

test_lost_samples() {
    build
    record --call-graph dwarf,32768 -m 4
    run 0 perfatlas report --stats
    assert_has err 'lost [0-9]+ samples .* a larger buffer \(-m\)'
    record --call-graph dwarf,32768 -m 4096 -F 200
    run 0 perfatlas report --stats
    assert_lacks err lost
}

test_mappings_that_perf_had_no_time_to_list() {
    need_perf_record
    bash -c 'touch started; while :; do :; done' &
    # shellcheck disable=SC2064
    trap "kill $!" EXIT
    until [[ -e started ]]; do sleep 0.01; done
    set -- -q -N --no-bpf-event -e cpu-clock:u -c 100000 -p $! -- sleep 0.3
    perf record --proc-map-timeout 0 "$@" 2>/dev/null
    advised no-mapping 'perf record -m [0-9]+ --proc-map-timeout [0-9]+'
    "${ADVICE[@]}" "$@"
    assert_gone no-mapping
}

test_a_missing_file() {
    in_spin
    advised file-missing 'DIR/[^ ]+ and give --symfs DIR'
    put_in_symfs "${ADVICE[0]#DIR}" busy
    assert_seen ';spin ' "${ADVICE[@]:3}"

    need_command perf
    advised file-missing 'perf buildid-cache --add'
    "${ADVICE[@]}" busy
    assert_seen ';spin '
}

test_a_file_that_stayed_where_it_was_recorded() {
    MAPPED=$PWD/busy in_spin
    mv busy kept
    advised file-missing 'perfatlas pack'
    mv kept busy
    "${ADVICE[@]}" -q -o perf.atlas
    rm busy
    assert_seen ';spin ' -i perf.atlas
}

test_another_build_or_a_damaged_one() {
    MAPPED=$PWD/busy in_spin
    put_in_symfs "$PWD/busy" busy
    build
    advised build-id-mismatch ' --symfs DIR'
    assert_seen ';spin ' "${ADVICE[@]}"
    truncate -s 100 busy
    advised file-damaged ' --symfs DIR'
    assert_seen ';spin ' "${ADVICE[@]}"
}

test_a_file_that_is_unverifiable_or_changed() {
    MAPPED=$PWD/busy in_spin identity=none
    advised file-unverifiable ' --trust [^ ;]+'
    assert_seen ';spin ' "${ADVICE[@]}"
    MAPPED=$PWD/busy in_spin identity=inode
    touch -d '1 hour' busy
    advised file-changed ' --trust [^ ;]+'
    assert_seen ';spin ' "${ADVICE[@]}"
}

test_a_stripped_file() {
    MAPPED=$PWD/busy in_spin
    objcopy --only-keep-debug busy debug
    strip busy
    advised no-symbols 'its debug package'
    put_in_symfs "/usr/lib/debug/.build-id/$(perfatlas buildid-list | sed -E 's|(..)([^ ]*).*|\1/\2|').debug" debug
    assert_seen ';spin ' --symfs DIR
}

test_a_missing_dwo_file() {
    CFLAGS=(-g -gsplit-dwarf)
    MAPPED=$PWD/busy in_spin
    local dwo=(*.dwo)
    put_in_symfs "$PWD/${dwo[0]}" "${dwo[0]}"
    rm "${dwo[0]}"
    advised debug-file-missing ' --symfs DIR'
    assert_gone debug-file-missing "${ADVICE[@]}"
}

test_missing_kernel_symbols() {
    mkrec perf.data <<<$'kernel start=0xffffffff81000000 len=0x200 build_id=aa\nsample ip=0xffffffff81000110'
    printf 'ffffffff81000%s\n' '000 T _text' '100 T work' '200 T _etext' >FILE
    advised kernel-symbols-missing ' --kallsyms FILE'
    assert_seen ';work' "${ADVICE[@]}"
    sed 's/200 T/300 T/' FILE >other
    advised kernel-mismatch ' --kallsyms FILE' --kallsyms other
    assert_seen ';work' "${ADVICE[@]}"
}

test_code_without_a_symbol() {
    printf '%s\n' '.type first, %function' 'first: nop' '.size first, . - first' '.Lspin: nop' >code.s
    gcc -shared -nostdlib -Wl,--build-id -o code code.s
    local records="load path=$PWD/code file=code"$'\n'
    records+="sample ip=0x$(nm -S code | awk '$4 == "first" { print $1 "+0x" $2 }')"
    mkrec perf.data <<<"$records"
    advised between-symbols '.type and .size'
    sed -i 's/^.Lspin: nop/.type spin, %function; spin: nop; .size spin, . - spin/' code.s
    gcc -shared -nostdlib -Wl,--build-id -o code code.s
    mkrec perf.data <<<"$records"
    assert_seen ';spin '
}

test_hypervisor_code() {
    mkrec perf.data <<<'sample ip=1 mode=hypervisor'
    advised hypervisor-code 'perf record -e EVENT:[a-z]+'
    need_perf_record
    "${ADVICE[@]/EVENT/cpu-clock}" -q -N --no-bpf-event true || skip "needs to sample the kernel"
    run 0 perfatlas evlist -v
    assert_has out 'exclude_hv: 1'
}

test_anonymous_code() {
    mkrec perf.data <<<$'mmap pid=4200000 start=0x1000\nsample pid=4200000 ip=0x1010'
    advised anonymous-code '/tmp/perf-[0-9]+.map'
    echo '1000 20 compiled' >map
    put_in_symfs "${ADVICE[0]}" map
    assert_seen ';compiled' --symfs DIR
}

test_a_jitdump_on_another_clock() {
    need_perf_record
    mkjitdump >jit-100.dump <<<$'load 0.6 70000 c3 first\nload 0.7 70000 c3 second'
    local records=$'mmap start=0x1000 path=/run/jit-100.dump time=0.5\nmmap start=0x70000 time=0.5\nsample ip=0x70000'
    mkrec perf.data <<<"$records"
    advised jit-clock-mismatch 'perf record -k [0-9]+'
    PROGRAM=true record "${ADVICE[@]}"
    mkrec perf.data <<<"event clockid=$(perf evlist -v | grep -Eo ' clockid: [0-9]+' | tr -dc 0-9)"$'\n'"$records"
    assert_gone jit-clock-mismatch
    assert_seen ';second'
}

test_an_ambiguous_address() {
    printf '0000000000001%s\n' '000 T _text' '100 T work' '200 T _etext' >kallsyms
    local records=$'kernel start=0x1000 len=0x200\nmmap start=0x1000 path=/opt/busy\nsample ip=0x1110 mode=unknown'
    mkrec perf.data arch=s390x <<<"$records"
    advised ambiguous-address 'perf record --all-user, or --all-kernel' --kallsyms kallsyms
    mkrec perf.data arch=s390x <<<$'event flags=sample_id_all,exclude_kernel\n'"$records"
    assert_equal "$(remedy file-missing --kallsyms kallsyms | wc -l)" 1
    mkrec perf.data arch=s390x <<<$'event flags=sample_id_all,exclude_user\n'"$records"
    assert_seen ';work' --kallsyms kallsyms
}

test_a_compressed_recording() {
    mkrec - <<<'sample ip=1' | gzip >'my file'
    run 1 perfatlas report -i 'my file'
    bash -c "$(grep -o 'gzip -dc .* -i -' err) --stdio" >out
    assert_has out '^# Samples: 1 '
}

test_a_sound_file_of_another_format_is_not_called_damaged() {
    local start records="mmap start=0x1000 path=$PWD/code time=0.5"$'\nsample ip=0x1010'
    mkrec perf.data <<<"$records"
    for start in 'MZ\x90\0:a PE file' '\xcf\xfa\xed\xfe:a Mach-O file' '#!/bin/sh:a script' \
        'PK\3\4:a zip archive' 'own format:not an ELF file'; do
        printf '%b' "${start%:*}" >code
        run 0 perfatlas explain
        assert_has out "not-elf +$PWD/code"
        assert_has out "it is ${start#*:}"
        assert_lacks out 'damaged|symfs'
    done
    advised not-elf 'a jitdump'
    mkjitdump >jit-100.dump <<<'load 0.6 1010 c3 compiled'
    mkrec with-dump.data <<<$'event clockid=1\nmmap start=0x9000 path=/run/jit-100.dump time=0.5\n'"$records"
    assert_seen ';compiled' -i with-dump.data
    printf '\177ELF' >code
    advised file-damaged symfs
}

test_no_warning_about_less_than_a_thousandth_of_the_samples() {
    MAPPED=$PWD/busy in_spin
    local count
    for count in 990 1010; do
        mkrec perf.data <<EOF
load path=$PWD/busy file=busy
sample ip=0x$(nm busy | awk '$3 == "spin" { print $1 }') count=$count
sample ip=1
lost count=1
raw type=5 body=0,0,0
EOF
        run 0 perfatlas report --stdio
        assert_equal "$(wc -l <err)" $((count < 1000 ? 2 : 0))
    done
    advised no-mapping 'perf record'
}
