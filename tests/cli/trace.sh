# shellcheck shell=bash
# CoreSight trace: protocols, buffers, threads and time.

# shellcheck source=tests/programs/trace/lib.sh
source "$ROOT/tests/programs/trace/lib.sh"

# A call, a loop, a return, a system call and an indirect call. Takes the kernel's address.
tour() {
    cat <<EOF
start to=0x10000 set=$1
taken count=2
taken count=2
skipped count=2
jump to=0x10008
exception count=1 number=$2 resume=0x1000c to=$3 level=1
eret count=2 to=0x1000c level=0
jump to=0x10200
taken count=2
skipped count=2
EOF
}

check_protocol() {
    local protocol=$1 set=$2 number=$3 vector=$4 code=$5
    program demo "$set"
    { echo "source protocol=$protocol"; tour "$set" "$number" "0x$vector"; } | mketm trace
    {
        header "$(unit "$protocol" 0 0x10)"
        echo "ksymbol start=0x$vector len=16 name=vector type=ool"
        echo "poke address=0x$vector new=$code"
        process demo
        fragment trace
    } | mkrec perf.data "${@:6}"
    branches
    assert_text out <<EOF
tr strt jmp 0 => 10000
call 10004 => 10100
jcc 10104 => 10100
return 10108 => 10008
syscall 10008 => $vector
sysret ${vector%0}4 => 1000c
call 1000c => 10200
call 10204 => 10100
EOF
    assert_text err </dev/null
    run 0 perfatlas script --itrace=i1i -F comm,sym,ip
    assert_equal "$(awk '{print $1, $3}' out | uniq -c | xargs)" \
        "2 demo main 5 demo work 1 demo main 2 demo vector 1 demo main 2 demo callback 2 demo work"
}

A64_VECTOR=(ffff800000001000 1f2003d5e0039fd6)
A32_VECTOR=(bf001000 00f020e30ef0b0e1)

test_etmv4() {
    check_protocol etmv4 a64 2 "${A64_VECTOR[@]}"
}

test_etmv4_of_32_bit_code() {
    ARCH=armv8l check_protocol etmv4 a32 2 "${A32_VECTOR[@]}"
}

test_ete() {
    check_protocol ete a64 2 "${A64_VECTOR[@]}"
}

test_etmv3() {
    ARCH=armv7l check_protocol etmv3 a32 10 "${A32_VECTOR[@]}"
}

test_ptm() {
    ARCH=armv7l check_protocol ptm a32 10 "${A32_VECTOR[@]}"
}

test_metadata_versions() {
    VERSION=0 check_protocol etmv4 a64 2 "${A64_VECTOR[@]}"
    VERSION=0 ARCH=armv7l check_protocol ptm a32 10 "${A32_VECTOR[@]}"
    VERSION=2 check_protocol ete a64 2 "${A64_VECTOR[@]}"
}

test_other_forms_of_the_recording() {
    check_protocol etmv4 a64 2 "${A64_VECTOR[@]}" endian=big
    check_protocol etmv4 a64 2 "${A64_VECTOR[@]}" form=pipe
    perfatlas script -i - --itrace=b -F ip,addr < <(cat perf.data) >out
    assert_has out '10204 => +10100'
}

test_thumb() {
    {
        echo -e '.syntax unified\n.thumb'
        function_at 0 main nop.n nop.w nop.n 'blx wide' 'b.n main'
        echo .arm
        function_at 0x100 wide 'bx lr'
    } | assemble demo armv7a-linux-gnueabihf 0x10000
    local protocol
    for protocol in etmv4 etmv3 ptm; do
        mketm trace <<EOF
source protocol=$protocol
start to=0x10000 set=t32
$([[ $protocol == etmv3 ]] && echo 'jump count=4 to=0x10100 set=a32' || echo 'taken count=4')
jump to=0x1000c set=t32
taken
EOF
        { ARCH=armv7l header "$(unit $protocol 0 0x10)"; process demo; fragment trace; } | mkrec perf.data
        run 0 perfatlas script --itrace=i1i -F ip,insnlen
        assert_equal "$(xargs <out)" \
            "10000 ilen: 2 10002 ilen: 4 10006 ilen: 2 10008 ilen: 4 10100 ilen: 4 1000c ilen: 2"
    done
}

# first_call FILE [KEYS OF source [KEYS OF start]]: a trace of one call.
first_call() {
    printf '%s\n' "source ${2:-}" "start to=0x10000 ${3:-}" 'taken count=2' 'skipped count=2' | mketm "$1"
}

# Leaves only real branches in ./out.
calls() {
    run 0 perfatlas script --itrace=b -F "$1,ip,sym" "${@:2}"
    sed -i -E '/ 0 \[unknown\]/d' out
}

test_raw_buffer_takes_its_cpu() {
    program demo a64
    first_call trace 'id=0 protocol=ete'
    {
        header "$(unit etmv3 0 0x10)" "$(unit ete 5 0x10)"
        process demo
        fragment trace 5 0 0x100
    } | mkrec perf.data
    calls cpu
    assert_text out <<<'[005] 10004 main'
}

test_trace_ids_from_records() {
    program demo a64
    first_call trace id=1
    local units=("$(unit etmv4 0 0x10)" "$(unit etmv4 1 0x12)" "$(unit etmv4 2 0x14)")
    { # One id for each CPU.
        VERSION=2 header "${units[@]}"
        process demo
        fragment trace 0
        echo "raw type=21 body=u64:2 cpu=0"
        echo "raw type=21 body=u64:1 cpu=1"
    } | mkrec perf.data
    calls cpu
    assert_text out <<<'[001] 10004 main'

    { # CPUs 1 and 2 share a sink, and id 1 means something else at the sink of CPU 0.
        VERSION=2 header "${units[@]}"
        process demo
        echo "raw type=21 body=u64:0x0100000000000701 cpu=0"
        echo "raw type=21 body=u64:0x0100000000000801 cpu=1"
        echo "raw type=21 body=u64:0x0100000000000802 cpu=2"
        fragment trace 2
        fragment trace 0
    } | mkrec perf.data
    calls cpu
    assert_equal "$(xargs <out)" '[001] 10004 main [000] 10004 main'
}

test_unknown_source_is_reported() {
    program demo a64
    first_call trace id=0x33
    record_simply trace
    branches
    assert_text out </dev/null
    assert_has err 'source that the recording does not describe'
}

test_per_thread_recording_without_times_keeps_its_order() {
    program demo a64
    function_at 0 rival nop nop 'b rival' | assemble rival aarch64-linux-gnu 0x50000
    first_call first threads=none
    printf '%s\n' 'source threads=none' 'start to=0x50000' taken taken | mketm second
    cat first second >trace
    {
        FIELDS=ip,tid header "$(unit etmv4 0 0x10 0)"
        process demo
        announce 0 "$(stat -c %s first)" 0
        process rival
        announce "$(stat -c %s first)" "$(stat -c %s second)" 0
        buffer trace 0 0xffffffff
    } | mkrec perf.data
    calls comm,tid
    assert_equal "$(xargs <out)" 'demo 100 10004 main demo 100 10104 work rival 100 50008 rival'
}

test_snapshots_overlap_and_begin_midway() {
    program demo a64
    first_call first
    printf '%s\n' source 'start to=0x10200' 'taken count=2' 'skipped count=2' | mketm second
    cat first second >both
    local size=$(($(stat -c %s first))) end=$((0x1000 + $(stat -c %s both)))
    {
        SNAPSHOT=1 header "$(unit etmv4 0 0x10)"
        process demo
        announce 0x800 0x800 2
        announce $((0x1000 + size)) $((0x800 + size)) 2
        buffer first 0x1000 0
        announce $end "$(stat -c %s second)" 2
        buffer both 0x1000 0
    } | mkrec perf.data
    branches
    assert_equal "$(grep -v '^ *tr ' out | xargs)" 'call 10004 => 10100 call 10204 => 10100'
}

test_buffer_without_aux_records() {
    program demo a64
    first_call trace
    { header "$(unit etmv4 0 0x10)"; process demo; buffer trace 0 0; } | mkrec perf.data
    calls tid
    assert_text out <<<'100 10004 main'
}

two_processes() {
    process demo pid=100
    process rival pid=200
}

test_thread_ids_choose_the_code() {
    program demo a64
    rival_program rival
    local field
    for field in context_id:0x40 vmid:0x8080; do
        mketm trace <<EOF
source threads=${field%:*}
start to=0x10000 tid=100
taken
taken
start to=0x10000 tid=200
taken
taken
EOF
        { header "$(unit etmv4 0 0x10 "${field#*:}")"; two_processes; fragment trace; } | mkrec perf.data
        calls comm
        assert_equal "$(xargs <out)" 'demo 10004 main demo 10104 work rival 10008 rival'
    done
}

test_32_bit_context_ids_hold_an_address_space_id() {
    program demo a32
    function_at 0 rival nop nop 'b rival' | assemble rival armv7a-linux-gnueabihf 0x10000
    mketm trace <<EOF
source protocol=ptm
start to=0x10000 set=a32 tid=$((100 << 8 | 7))
taken
start to=0x10000 tid=$((200 << 8 | 9))
taken
taken
EOF
    { ARCH=armv7l header "$(unit ptm 0 0x10)"; two_processes; fragment trace; } | mkrec perf.data
    calls tid
    assert_equal "$(xargs <out)" '100 10004 main 200 10008 rival'
}

# One second is 500,000,000 ticks.
time_conversion() {
    echo 'raw type=79 body=u64:1,4,0'
}

test_switch_records_choose_the_thread() {
    program demo a64
    rival_program rival
    mketm trace <<EOF
source threads=none
start to=0x10000
taken
taken
time value=1250000000
start to=0x10000
taken
taken
time value=1750000000
EOF
    {
        header "$(unit etmv4 0 0x10 0x800 1)"
        time_conversion
        two_processes
        echo 'switch pid=100 time=2'
        echo 'switch out pid=100 other_pid=200 other_tid=200 time=3'
        fragment trace 0 0 0 time=4 pid=200
    } | mkrec perf.data
    calls comm,time
    assert_equal "$(xargs <out)" \
        'demo 2.500000: 10004 main demo 2.500000: 10104 work rival 3.500000: 10008 rival'

    # Without timestamps, nobody can tell whose the trace is.
    branches --itrace=Zbe
    assert_text out <<<'no-code-bytes 0x10000'
}

test_timestamps_merge_the_sources_of_a_buffer() {
    program demo a64
    mketm trace <<EOF
source id=0x10
start to=0x10000
taken
taken
time value=1000000000
taken
time value=3000000000
source id=0x12 protocol=ete
start to=0x10200
taken
taken
time value=2000000000
EOF
    local source
    for source in 1 0; do
        {
            header "$(unit etmv4 0 0x10 0x840 $source)" "$(unit ete 1 0x12 0x840 $source)"
            time_conversion
            process demo
            fragment trace 0 0 0 time=9
        } | mkrec "$source.data"
    done
    local dated='[000] 2.000000: 10004 main [001] 4.000000: 10204 callback [000] 6.000000: 10104 work'
    calls cpu,time -i 1.data
    assert_equal "$(xargs <out)" "$dated"
    calls cpu,time -i 0.data --itrace=Tb
    assert_equal "$(xargs <out)" "$dated"
    calls cpu,time -i 0.data
    assert_equal "$(xargs <out)" "${dated//[246].0/9.0}"
    run 0 perfatlas script -i 1.data --itrace=Zb
    assert_lacks out '\.000000:'
}

test_timestamps_of_version_3() {
    program demo a32
    local protocol
    for protocol in etmv3 ptm; do
        printf '%s\n' "source protocol=$protocol" 'start to=0x10000 set=a32' 'taken count=2' \
            'skipped count=2' 'time value=5000000000' | mketm trace
        {
            ARCH=armv7l header "$(unit $protocol 0 0x10 0x1000c000)"
            process demo
            fragment trace 0 0 0 time=9
        } | mkrec perf.data
        calls time --itrace=Tb
        assert_text out <<<'5.000000: 10004 main'
    done
}

test_code_is_read_as_it_was_at_the_time() {
    mketm trace <<EOF
source
start to=0xffff800000001000 level=1
taken
taken
time value=1250000000
taken
time value=1750000000
EOF
    { # A loop of two instructions, whose first is then patched into a branch to itself.
        header "$(unit etmv4 0 0x10 0x840 1)"
        time_conversion
        echo 'ksymbol start=0xffff800000001000 len=8 name=loop type=ool time=1'
        echo 'poke address=0xffff800000001000 new=1f2003d5ffffff17 time=1'
        echo 'poke address=0xffff800000001000 old=1f2003d5 new=00000014 time=3'
        fragment trace 0 0 0 time=9
    } | mkrec perf.data
    run 0 perfatlas script --itrace=i1i -F ip
    assert_equal "$(sed 's/.*\(...\)$/\1/' out | xargs)" '000 004 000 004 000'
}

test_code_that_is_gone_when_the_buffer_is_read() {
    program demo a64
    function_at 0 later 'b later' | assemble later aarch64-linux-gnu 0x50000
    mketm trace <<EOF
source
start to=0x10000
taken
taken
start to=0xffff800000001000 level=1
taken
taken
start to=0x50000 level=0
taken
taken
EOF
    {
        header "$(unit etmv4 0 0x10)"
        process demo
        echo 'ksymbol start=0xffff800000001000 len=4 name=fleeting type=ool'
        echo 'poke address=0xffff800000001000 new=00000014'
        echo 'ksymbol start=0xffff800000001000 len=4 name=fleeting type=ool unregister'
        process later
        fragment trace
    } | mkrec perf.data
    calls comm
    assert_equal "$(awk '{print $3}' out | xargs)" 'main work fleeting fleeting later'
}

test_replaced_code_without_timestamps_is_a_gap() {
    program demo a64
    rival_program rival
    first_call trace
    { header "$(unit etmv4 0 0x10)"; process demo; process rival; fragment trace; } | mkrec perf.data
    branches
    assert_text out <<<'trace-code-replaced 0x10000'
    assert_has err 'trace-code-replaced.*timestamp'
}

test_el1_is_a_guest_only_if_the_recording_has_one() {
    printf '%s\n' 'source threads=vmid' 'start to=0xffff800000001000 level=1' taken taken | mketm trace
    {
        header "$(unit etmv4 0 0x10 0x8080)"
        echo 'ksymbol start=0xffff800000001000 len=4 name=host_code type=ool'
        echo 'poke address=0xffff800000001000 new=00000014'
        fragment trace
    } >script
    mkrec perf.data <script
    calls tid
    assert_has out host_code
    { cat script; echo 'kernel start=0xffff800008000000 mode=guest_kernel pid=300'; } | mkrec perf.data
    branches
    assert_text out <<<'no-code-bytes 0xffff800000001000'
}

test_threads_do_not_change_a_long_trace() {
    need_command clang
    need_command ld.lld
    clang --target=aarch64-linux-gnu -O1 -nostdlib -static -fuse-ld=lld -Wl,--build-id,-e,serve \
        "$ROOT/tests/programs/trace/walked.c" -o walked
    mkwalk perf.data "$PWD/walked" 120000 2 list >expected
    perfatlas script --itrace=b -F tid,ip,addr --jobs 1 >one
    perfatlas script --itrace=b -F tid,ip,addr --jobs 8 | cmp - one
    awk '$2 != "0" && $4 != "0" {print $1, $2, $3, $4}' one | cmp - expected
    # A reader that leaves early must not strand the decoding threads.
    { perfatlas script --itrace=b --jobs 4 || true; } | head -n 1 >out
    assert_has out serve
}
