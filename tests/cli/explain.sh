# shellcheck shell=bash
# perfatlas explain: its three answers, as text and as JSON.

build_program() {
    cat >work.c <<'EOF'
static inline __attribute__((always_inline)) int twice(volatile int *n) { return *n * 2; }
int work(volatile int *n) { return twice(n); }
void _start(void) { for (volatile int n = 0;;) work(&n); }
EOF
    clang --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib -static -O1 -g -Wl,--build-id "$@" work.c
}

# Puts a program at root/opt/work and sets WORK to the address of its function.
set_up() {
    need_command clang
    need_command jq
    mkdir -p root/opt
    build_program -o root/opt/work "$@"
    WORK=0x$(llvm-nm root/opt/work | awk '$3 == "work" { sub(/^0+/, "", $1); print $1 }')
}

# ask FILTER ARGUMENT...: prints what jq finds in an answer about a.data.
ask() {
    perfatlas explain -q --json -i a.data --symfs root "${@:2}" | jq -r "$1" | xargs -d '\n'
}

record_mixture() {
    mkrec a.data arch=aarch64 <<EOF
comm name=work exec
load path=/opt/work file=root/opt/work
mmap start=0x700000 path=/opt/gone build_id=abcd
mmap start=0x800000 len=0x2000
mmap start=0x900000
mmap start=0xa00000 path=/opt/caller
sample chain=user,$WORK,0xa00010,0xa00020 count=10
sample chain=user,0x700010 count=5
sample chain=user,0x800010 count=2
sample chain=user,0x900010
sample chain=user,0x10 count=2
EOF
}

test_summary_lists_problems_by_weight() {
    set_up
    record_mixture
    assert_equal "$(ask '.samples, .named, .unverified, .unnamed')" "20 10 0 10"
    assert_equal "$(ask '.problems[] | .reason, .object, .samples')" \
        "file-missing /opt/gone 5 anonymous-code //anon 3 no-mapping [unknown] 2"
    assert_equal "$(ask '.callers[] | .reason, .object, .samples')" "file-missing /opt/caller 10"
    assert_equal "$(ask '.stack_ends[] | .reason, .samples')" "as-recorded 20"
    assert_equal "$(ask '.problems[1].hint')" "--map-adjustment FILE@0x800000,0x2000,pid=100"
    assert_equal "$(ask .samples --time 1.0165,)" 10
    assert_equal "$(ask .samples --pid 7)" 0

    run 0 perfatlas explain -i a.data --symfs root
    assert_has out '^ +50.00% +10 +named$'
    assert_has out '^ +25.00% +5 +file-missing +/opt/gone$'
    assert_has out 'root/opt/gone: not found'
    assert_has out 'remedy .*--symfs DIR'
    assert_lacks err .
}

test_the_suggested_hint_names_the_code() {
    set_up
    cp root/opt/work library.so
    mkrec a.data arch=aarch64 <<EOF
comm name=host exec
mmap start=0x10000 path=/opt/host
sample ip=0x10000
mmap start=0x500000 path=$PWD/library.so
mmap start=0x500000
sample ip=0x500000+$((WORK & 0xfff)) count=2
EOF
    local words
    assert_equal "$(ask .named)" 0
    read -ra words <<<"$(ask '.problems[0].hint')"
    assert_equal "${words[1]}" "$PWD/library.so@0x500000,0x1000,0x0,pid=100"
    assert_equal "$(ask '.named, .doubts[0].reason' "${words[@]}")" "2 hinted"
}

test_threads_summary_does_not_depend_on_them() {
    need_command jq
    for pid in {1..30}; do
        echo "mmap pid=$pid start=0x1000"
        echo "mmap pid=$pid start=0x2000"
        echo "sample pid=$pid chain=user,0x1010,0x2010 count=300"
    done | mkrec a.data
    perfatlas explain --json --jobs 1 -i a.data >one
    perfatlas explain --json --jobs 8 -i a.data | cmp - one
    assert_equal "$(jq '[.problems[].samples] | add' one)" 9000
}

test_long_lists_are_shortened() {
    for i in {10..21}; do
        echo "mmap start=0x${i}000 path=/opt/gone$i"
        echo "sample ip=0x${i}000"
    done | mkrec a.data
    run 0 perfatlas explain -i a.data
    assert_equal "$(grep -c file-missing out) $(grep -c remedy out)" "12 10"
    run 0 perfatlas explain -v -i a.data
    assert_equal "$(grep -c remedy out)" 12
}

test_unverified_names_are_listed_and_fail_strict() {
    set_up
    mkrec a.data arch=aarch64 <<<"load path=/opt/work file=root/opt/work identity=none
sample ip=$WORK"
    assert_equal "$(ask '.named, .unverified, (.problems | length), .doubts[0].reason')" "1 1 0 vouched"
    assert_equal "$(ask '.symbol, .doubt' "$WORK")" "work vouched"
    run 1 perfatlas explain --strict -i a.data --symfs root
}

test_an_address_is_followed_to_its_bytes() {
    set_up
    record_mixture
    assert_equal "$(ask '.pid, .samples, .mode, .object, .file, .symbol, .reason' "$WORK")" \
        "100 10 user /opt/work root/opt/work work null"
    assert_equal "$(ask '.source[] | .function, .line, .inlined' "$WORK")" "twice 1 true work 2 false"
    local bytes
    bytes=$(objdump --disassemble=work root/opt/work | sed -En 's/^ +\w+:\t(..)(..)(..)(..) .*/\4 \3 \2 \1/p' | xargs)
    run 0 perfatlas explain -i a.data --symfs root "${WORK#0x}"
    assert_has out '^identity +build-id [0-9a-f]+ matches$'
    assert_has out '^symbol +work\+0x0,'
    assert_has out "^bytes +$bytes "
    assert_lacks out '^stopped'

    assert_equal "$(ask '.stopped_at, .reason, .build_id' 0x700020)" "file file-missing abcd"
    assert_equal "$(ask '.stopped_at, .reason' 0x10)" "mapping no-mapping"
    assert_equal "$(ask '.return_address, .samples' 0xa00020)" "true 10"
    assert_equal "$(ask .hint 0x900000)" "--map-adjustment FILE@0x900000,0x1000,pid=100"
    run 0 perfatlas explain -i a.data --symfs root 20
    assert_has out 'offsets in files.*0xa00020'
}

test_an_address_depends_on_process_and_time() {
    need_command jq
    mkdir root
    mkrec a.data <<'EOF'
kernel time=0 start=0xffffffff81000000
mmap time=1 start=0x1000 path=/opt/early
mmap time=1 start=0x1000 path=/opt/other pid=200
sample time=2 ip=0x1010
mmap time=3 start=0x1000 path=/opt/late
ksymbol time=4 start=0xffffffffc0000000 len=64 name=bpf_prog_0123456789abcdef_gone
ksymbol time=5 start=0xffffffffc0000000 len=64 name=bpf_prog_0123456789abcdef_gone unregister
EOF
    assert_equal "$(ask .object 0x1010)" /opt/early
    assert_equal "$(ask .object 0x1010 --time 3.5:)" /opt/late
    assert_equal "$(ask .object 0x1010 --pid 200)" /opt/other
    assert_equal "$(ask .reason 0x1010 --pid 100 --time 0.5)" no-mapping
    assert_equal "$(ask '.mode, .symbol, .stopped_at' ffffffffc0000008)" \
        "kernel bpf_prog_0123456789abcdef_gone bytes"
    assert_equal "$(ask .reason ffffffffc0000008 --time 6)" no-mapping
    assert_equal "$(ask '.regions[].object' --maps --mode user)" /opt/early
    assert_equal "$(ask '.regions[].object' --maps --pid 200 --mode user)" /opt/other
    assert_equal "$(ask '.regions[].kind' --maps --time 4.5)" "file kernel bpf"
}

test_an_address_on_both_sides_is_ambiguous() {
    need_command jq
    mkdir root
    mkrec a.data arch=s390x endian=big <<'EOF'
kernel start=0x100000
mmap start=0x100000 path=/opt/gone
sample ip=0x100010 mode=kernel
EOF
    assert_equal "$(ask '.mode, .reason, .candidates[].mode' 0x100020)" \
        "ambiguous ambiguous-address kernel user"
    assert_equal "$(ask .object 0x100020 --mode user)" /opt/gone
    assert_equal "$(ask '.mode, .mode_evidence' 0x100010)" "kernel as sampled"
    run 0 perfatlas explain -i a.data 0x100020
    assert_has out 'choose with --mode'
}

test_maps_show_hints_and_holes() {
    set_up
    record_mixture
    local hint=root/opt/work@0x800000,0x200
    assert_equal "$(ask '.regions[] | select(.start | startswith("0x80")) | .end, .doubt // .reason' \
        --maps --map-adjustment $hint)" "0x800200 hinted 0x802000 anonymous-code"
    run 0 perfatlas explain --maps -i a.data --symfs root --map-adjustment $hint
    assert_has out '0x800000 +0x800200 +user .*your word'
    assert_has out '^ +\[1\] root/opt/work$'
    assert_has out '0x700000-0x701000 /opt/gone: no names and no bytes'
}

test_maps_show_that_kcore_misses_the_kernel_text() {
    need_shared
    run 0 perfatlas explain --maps -i "$SHARED/recordings/constructed/sparc64/perf.data"
    assert_has out '0x404000 +0x40c000 +kernel .*kallsyms +none$'
    assert_has out 'sunvnet.*kallsyms .*kcore$'
    assert_has out 'kcore misses the kernel text'
}

test_a_short_stack_copy_gets_a_size_to_record_with() {
    set_up -O0 -fasynchronous-unwind-tables
    local start
    start=0x$(llvm-nm root/opt/work | awk '$3 == "_start" { print $1 }')
    mkrec a.data arch=aarch64 <<EOF
event stack_size=8 regs_mask=0x1ffffffff
load path=/opt/work file=root/opt/work
sample ip=$start+12 regs=32:$start+12,31:0x7000,29:0x7010 stack=u64:0
EOF
    assert_equal "$(ask '.stack_ends[0].reason')" stack-copy-short
    run 0 perfatlas explain -i a.data --symfs root
    assert_has out 'remedy +8 bytes were copied; .*dwarf,65528'
}

test_missing_split_dwarf_is_reported() {
    set_up -gsplit-dwarf
    find . -name '*.dwo' -delete
    record_mixture
    assert_equal "$(ask '.named, (.debug_info[] | .reason, .object, .samples)')" \
        "10 debug-file-missing /opt/work 10"
}

test_gaps_in_a_trace_are_totalled() {
    need_shared
    need_command jq
    mkdir root
    cp -r "$SHARED/recordings/constructed/coresight/perf.data" a.data
    chmod -R u+w a.data
    assert_equal "$(ask '.gaps | length')" 0
    rm a.data/kcore_dir/kcore
    assert_equal "$(ask '.gaps[0] | .reason, .gaps > 0')" "no-code-bytes true"
}

test_guests_and_hypervisors_are_not_named_from_the_host() {
    set_up
    mkrec a.data arch=aarch64 <<EOF
load path=/opt/work file=root/opt/work
sample ip=$WORK mode=guest_user count=2
sample ip=$WORK mode=hypervisor
EOF
    assert_equal "$(ask '.named, .problems[].reason')" "0 guest-code hypervisor-code"
}

test_any_name_gives_valid_json() {
    need_command jq
    mkdir root
    mkrec a.data <<<$'comm name="a\\e[0m\\xff"\nmmap start=0 path="/opt/\\xfe\\n\\x22"\nsample ip=1'
    assert_equal "$(ask '.problems[0].object')" '/opt/\xfe\x0a"'
    assert_equal "$(ask .comm 1)" 'a\x1b[0m\xff'
}

test_bad_questions() {
    mkrec a.data <<<'sample ip=1'
    run 2 perfatlas explain -i a.data main
    assert_has err 'not a hexadecimal address'
    run 2 perfatlas explain -i a.data 1 2
    run 2 perfatlas explain -i a.data --maps 1
    run 2 perfatlas explain -i a.data 1 --time soon
    run 2 perfatlas explain -i a.data 1 --pid 1,2
    run 2 perfatlas explain -i a.data 1 --mode both
    run 1 perfatlas explain -i a.data 1 --pid 7
    assert_has err 'no process or thread 7'
}

test_every_reason_is_documented() {
    local word count=0
    for word in $(tr -d '\n' <"$ROOT/src/base/reason.c" | grep -oE '\] = +\{"[a-z-]+"' | cut -d '"' -f 2); do
        assert_has "$ROOT/docs/reasons.md" "^\| \`$word\` \|"
        count=$((count + 1))
    done
    ((count >= 35)) || fail "only $count reasons"
}

test_maps_show_no_hole_for_a_vdso_that_is_at_hand() {
    need_perf_record
    perf record -q -N --no-bpf-event -e cpu-clock:u -o a.data -- seq 3000000 >/dev/null
    run 0 perfatlas explain --maps -i a.data
    grep -Eq '\[vdso\] +[^n ]' out || skip "needs this machine's vdso"
    assert_lacks out '\[vdso\](:|.*no-symbols)'
}
