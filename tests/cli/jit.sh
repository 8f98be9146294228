# shellcheck shell=bash
# Perf maps and jitdumps.

CODE=9090909090909090909090909090909090909090909090909090909090909090 # 0x20 bytes
MONOTONIC='event clockid=1'
JIT_PROCESS='mmap start=0x1000 path=/run/jit-100.dump time=0.5
mmap start=0x70000 len=0x10000 time=0.5'

names() {
    run 0 perfatlas script -F ip,sym "$@"
    squeeze <out | cut -d' ' -f2- | paste -sd,
}

test_map_names_anonymous_and_memfd_code() {
    mkrec perf.data <<EOF
mmap start=0x70000
mmap start=0x80000 path="/memfd:doublemapper (deleted)" shared
mmap start=0x90000 path=/opt/absent.so
sample ip=0x70000
sample ip=0x7001f
sample ip=0x70020
sample ip=0x80004
sample ip=0x90000
EOF
    local expected='LazyCompile:*f /a b.js:1,LazyCompile:*f /a b.js:1,[unknown],Main(),[unknown]'
    printf '70000 20 LazyCompile:*f /a b.js:1\n80000 a Main()\n90000 10 not a JIT\n' >perf-100.map
    assert_equal "$(names)" "$expected"
    run 0 perfatlas script -F ip,sym,symoff,dso
    assert_has out '7001f LazyCompile.*\+0x1f \(/tmp/perf-100.map\)'

    mkdir -p root/tmp
    rm perf-100.map
    printf '\xef\xbb\xbf0X80000\t0xA Main()  \r\n\r\n0x70000 20 LazyCompile:*f /a b.js:1' \
        >root/tmp/perf-100.map
    assert_equal "$(names --symfs root)" "$expected"
    assert_lacks err ': line'
}

test_map_with_bad_lines_and_reused_addresses() {
    mkrec perf.data <<EOF
mmap start=0x70000
sample ip=0x70000
sample ip=0x70010
sample ip=0x70040
EOF
    printf '70000 20 old\n70040 8 again\nzz 1 bad\n70010 20 new\n70040 8 again\n70\n' >perf-100.map
    assert_equal "$(names)" 'old,old | new,again'
    assert_has err 'perf-100.map: line 3 .* 2 such lines'
    assert_has err 'several names.*jitdump'
    run 0 perfatlas explain --json
    tr -d ' \n' <out >json
    assert_has json '"reason":"jit-address-reused"[^}]*"samples":1[,}]'
}

test_a_rare_address_with_several_names_gets_no_warning() {
    mkrec perf.data <<<"mmap start=0x70000
        sample ip=0x70000 count=2000
        sample ip=0x70010"
    printf '70000 20 old\n70010 20 new\n' >perf-100.map
    run 0 perfatlas script -F ip,sym
    assert_has out 'old \| new'
    assert_lacks err 'several names'
}

test_map_shows_each_name_of_an_address_once() {
    printf 'mmap start=0x70000\nsample ip=0x70000\nsample ip=0x70100\n' | mkrec perf.data
    { printf '70000 10 %s\n' _ZN1a1fEv b _ZN1a1fEv c && printf '70100 10 f%s\n' {1..9}; } >perf-100.map
    assert_equal "$(names)" 'b | a::f | c,... | f2 | f3 | f4 | f5 | f6 | f7 | f8 | f9'
}

# record_here PID [RECORD]: one sample of this machine, taken now. Sets MAP, which is then written.
record_here() {
    local now
    read -r now _ </proc/uptime
    MAP=/tmp/perf-$1.map
    # shellcheck disable=SC2064
    trap "rm -f $MAP" EXIT
    mkrec perf.data "host=$(uname -n)" "release=$(uname -r)" <<EOF
default pid=$1 time=$now
${2:-}
mmap start=0x70000
sample ip=0x70000
EOF
    echo '70000 10 compiled' >"$MAP"
}

test_map_of_another_run_names_nothing() {
    # No process has such a pid.
    record_here $((5000000 + $$)) 'comm name=jit exec'
    assert_equal "$(names)" compiled
    for when in '30 days ago' '30 seconds ago' '+1 hour'; do
        touch -d "$when" "$MAP"
        assert_equal "$(names)" '[unknown]'
        assert_has err "is not used: .*--trust $MAP"
        perfatlas pack -q -o saved.atlas
        assert_equal "$(names -i saved.atlas)" '[unknown]'
        assert_equal "$(names --trust "$MAP")" compiled
    done
}

test_map_of_a_process_that_still_runs() {
    record_here $$
    touch -d '+1 hour' "$MAP"
    assert_equal "$(names)" compiled
    touch -d "$((SECONDS + 30)) seconds ago" "$MAP"
    assert_equal "$(names)" '[unknown]'
}

test_child_inherits_the_map_for_inherited_memory() {
    mkrec perf.data <<EOF
mmap start=0x70000
fork pid=200 ppid=100
mmap start=0x80000 pid=200
sample ip=0x70000 pid=200
sample ip=0x70010 pid=200
sample ip=0x80000 pid=200
EOF
    printf '70000 20 inherited\n80000 20 only in the parent\n' >perf-100.map
    echo '70010 10 own' >perf-200.map
    assert_equal "$(names)" 'inherited,own,[unknown]'
}

reuse_and_move() {
    mkjitdump "$@" >jit-100.dump <<EOF
load 1 70000 $CODE first
load 5 70010 $CODE second
load 1.5 70100 $CODE steady
move 7 70010 70200 20
EOF
}

samples_over_time() {
    cat <<EOF
$JIT_PROCESS
sample ip=0x70014 time=0.9
sample ip=0x70014 time=2
sample ip=0x70100 time=2.5
fork pid=200 ppid=100 time=3
sample ip=0x70014 time=6
sample ip=0x70014 time=6.1 pid=200
sample ip=0x70204 time=6.2
sample ip=0x70014 time=8
sample ip=0x70204 time=9
EOF
}

test_dump_lifetimes_and_moves() {
    local expected='[unknown],first,steady,second,first,[unknown],[unknown],second'
    for order in little big; do
        reuse_and_move $order
        { echo "$MONOTONIC" && samples_over_time; } | mkrec perf.data endian=$order
        assert_equal "$(names)" "$expected"
        assert_lacks err 'clock|cut'
    done
    echo '70000 300 from the map' >perf-100.map
    assert_equal "$(names)" "${expected//\[unknown\]/from the map}"
}

test_several_dumps_in_a_process_and_its_child() {
    mkdir -p root/{run,other}
    printf 'load %s\n' "1 70000 $CODE first" "1 70100 $CODE old" "4 70200 $CODE after the fork" |
        mkjitdump >root/run/jit-100.dump
    mkjitdump <<<"load 2 70100 $CODE second" >root/other/jit-100.dump
    mkjitdump <<<"load 5 70300 $CODE own" >root/run/jit-200.dump
    cat >script <<EOF
$JIT_PROCESS
mmap start=0x2000 path=/other/jit-100.dump time=0.6
sample ip=0x70100 time=1.5
sample ip=0x70000 time=2.5
sample ip=0x70100
fork pid=200 ppid=100 time=3
mmap start=0x3000 path=/run/jit-200.dump pid=200
sample ip=0x70000 pid=200 time=6
sample ip=0x70200 pid=200
sample ip=0x70300 pid=200
sample ip=0x70300
EOF
    { echo "$MONOTONIC" && cat script; } | mkrec perf.data
    assert_equal "$(names --symfs root)" 'old,first,second,first,[unknown],own,[unknown]'
    mkrec perf.data <script
    names --symfs root >found
    assert_has found '^\[unknown\],first,\[unknown\],'
}

test_dump_describes_code_in_a_mapped_file() {
    mkjitdump >jit-100.dump <<EOF
load 1 80000 $CODE precompiled
load 1 90000 $CODE freed long ago
EOF
    mkrec perf.data <<EOF
$MONOTONIC
$JIT_PROCESS
mmap start=0x80000 offset=0x4000 path=/app/Image.dll time=0.6
mmap start=0x90000 path=/app/plugin.so time=2
sample ip=0x80004
sample ip=0x80100
sample ip=0x90004
EOF
    assert_equal "$(names)" 'precompiled,[unknown],[unknown]'
}

test_dump_with_another_clock() {
    local expected='[unknown],[unknown],steady,[unknown],[unknown],second,[unknown],second'
    reuse_and_move
    samples_over_time | mkrec perf.data
    assert_equal "$(names)" "$expected"
    assert_has err 'different clocks.*-k 1'
    run 0 perfatlas explain
    assert_has out jit-clock-mismatch

    reuse_and_move cycles
    { echo "$MONOTONIC" && samples_over_time; } | mkrec perf.data
    assert_equal "$(names)" "$expected"
    assert_has err JITDUMP_USE_ARCH_TIMESTAMP

    mkjitdump <<<"load 1700000000 70000 $CODE by the wall clock" >jit-100.dump
    names >found
    assert_lacks found wall
    run 0 perfatlas explain
    assert_has out jit-clock-mismatch
}

test_dump_that_is_missing_or_older_than_its_process() {
    mkrec perf.data <<EOF
$MONOTONIC
${JIT_PROCESS//0.5/50}
sample ip=0x70000
EOF
    run 0 perfatlas explain
    assert_has out 'file-missing +/run/jit-100.dump'
    mkjitdump <<<"load 1 70000 $CODE of an earlier run" >jit-100.dump
    run 1 perfatlas script --strict
    assert_has err 'starts before the process mapped it'
    mkrec perf.data <<EOF
$MONOTONIC
comm name=jit exec time=5
${JIT_PROCESS//0.5/5}
sample ip=0x70000
EOF
    assert_equal "$(names | grep -c earlier || true)" 0
    assert_has err jit-clock-mismatch
}

test_dump_lines_with_and_without_the_bias_for_perf_inject() {
    mkrec perf.data <<EOF
$MONOTONIC
$JIT_PROCESS
sample ip=0x70007 time=2
sample ip=0x70008
sample ip=0x70210 time=4
EOF
    for bias in 0 0x40; do
        printf 'lines 1 70000 %x 3 /src/a.js %x 4 - %x 9 /src/b.js\n' \
            $((0x70000 + bias)) $((0x70008 + bias)) $((0x70010 + bias)) >records
        printf 'load 1 70000 %s work\nmove 3 70000 70200 20\n' $CODE >>records
        mkjitdump <records >jit-100.dump
        run 0 perfatlas script -F ip,sym,srcline
        assert_equal "$(grep -o '[a-z]*\.js:[0-9]*' out | paste -sd,)" a.js:3,a.js:4,b.js:9
    done
}

test_dump_lines_whose_paths_node_garbled() {
    mkrec perf.data <<EOF
$MONOTONIC
$JIT_PROCESS
sample ip=0x70008 time=2
sample ip=0x70108
EOF
    mkjitdump <<EOF | tr '~' '\0' >jit-100.dump
lines 1 70000 70040 3 A~~BCDEFG 70048 4 A~~BCDEFG
load 1 70000 $CODE JS:*f /src/a.js:2:15
lines 1 70100 70140 5 A~~BCDEFG 70148 6 H~~IJKLMN
load 1 70100 $CODE JS:*g /src/a.js:5:15
EOF
    run 0 perfatlas script -F ip,srcline
    assert_equal "$(grep -E '^ +[^ ]+:[0-9]+$' out | xargs)" a.js:4
}

test_dump_unwind_data_and_bytes() {
    # A CIE, and an FDE that puts the return address 16 bytes up the stack.
    local cie=1400000000000000017a5200017810011b0c070890010000
    local fde=140000001c000000c0ffffff20000000000e180000000000
    mkjitdump >jit-100.dump <<EOF
unwind 1 $cie${fde}00000000
load 1 70000 31c0c3${CODE:6} callee
load 1 70100 $CODE caller
load 1 70200 $CODE stale
EOF
    mkrec perf.data <<EOF
$MONOTONIC
$JIT_PROCESS
sample ip=0x70002 time=2 chain=user regs=6:0,7:0x9000,8:0x70002 stack=u64:0x70205,0,0x70105,0
EOF
    run 0 perfatlas script -F ip,sym
    assert_equal "$(squeeze <out | cut -d' ' -f2 | xargs)" 'callee caller'
    run 0 perfatlas annotate --stdio callee
    assert_has out '100.00 +: +70002:[[:blank:]]+ret'
}

test_cut_dump_keeps_its_whole_records() {
    mkjitdump >whole <<EOF
load 1 70000 $CODE kept
load 3 70100 $CODE lost
EOF
    mkrec perf.data <<EOF
$MONOTONIC
$JIT_PROCESS
sample ip=0x70000 time=2
sample ip=0x70100 time=4
EOF
    head -c -1 whole >jit-100.dump
    assert_equal "$(names)" 'kept,[unknown]'
    assert_has err 'cut short or damaged at offset 133'
    run 0 perfatlas explain
    assert_has out file-damaged

    cat whole <(head -c 100 /dev/zero) >jit-100.dump
    assert_equal "$(names)" kept,lost
    assert_lacks err cut
    echo 'some other file, which is longer than a header' >jit-100.dump
    assert_equal "$(names)" '[unknown],[unknown]'
    assert_has err 'not a jitdump'
}

# public FILE NAME ADDRESS: prints the name that a shared file gives an address.
public() {
    cp -f "$SHARED/recordings/public/$1" "$2"
    mkrec perf.data <<EOF
$MONOTONIC
$JIT_PROCESS
mmap start=0x700000000000 len=0x100000000000
sample ip=$3 time=9000000
EOF
    names
    rm -f "$2"
}

test_public_files() {
    need_shared
    local start name file
    for file in ddprof/perf-42.map one-collect/dotnet-info.map; do
        read -r start _ name < <(tail -n 1 "$SHARED/recordings/public/$file" | tr -d '\r' && echo)
        assert_equal "$(public $file perf-100.map "0x$start")" "$name"
        assert_lacks err ': line'
    done
    public ddprof/jit-julia.dump jit-100.dump 0x7bea23b00004 >found
    assert_has found '^julia_'
    assert_lacks err cut
    public ddprof/jit-dotnet-partial.dump jit-100.dump 0x7f78f5230000 >found
    assert_has found '^stub<1> AllocateTemporaryEntryPoints'
    assert_has err 'cut short'
    assert_equal "$(public ddprof/jit-julia-partial.dump jit-100.dump 0x7bea23b00004)" '[unknown]'
    assert_has err 'at offset 40'
}

test_node() {
    need_command node
    need_perf_record
    cat >work.js <<EOF
function inner(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 31 + i) % 1000003; return s; }
function outer() { let s = 0; for (let i = 0; i < 4000; i++) s += inner(5000); return s; }
outer();
EOF
    perf record -q -N -k 1 -e cpu-clock:u -F 499 --call-graph dwarf,16384 -- \
        node --perf-prof --no-turbo-inlining --interpreted-frames-native-stack work.js
    run 0 perfatlas script -F ip,sym --no-inline
    squeeze <out | cut -d' ' -f2- | awk -v RS= '{ gsub("\n", ";"); print }' >stacks
    assert_has stacks '^[A-Za-z]+:\*inner [^;]*;[A-Za-z]+:.outer .*;node::Start;'
    run 0 perfatlas script -F ip,sym,srcline --max-stack 1
    assert_has out '^ +work.js:1$'
}

test_threads_share_jit_files() {
    local i
    for ((i = 1; i <= 2000; i++)); do
        printf 'load %d %x %s f%d\n' $i $((0x70000 + i % 50 * 32)) $CODE $i >&3
        echo "sample chain=user,$((0x70000 + i % 50 * 32)),0x78004 time=$i count=10" >&4
    done 3>loads 4>samples
    mkjitdump <loads >jit-100.dump
    echo '78000 10 mapped' >perf-100.map
    { printf '%s\n' "$MONOTONIC" "$JIT_PROCESS" && cat samples; } | mkrec perf.data
    perfatlas script --jobs 8 -F ip,sym | awk 'NF { print $2 }' >found
    seq 2000 | awk '{ for (i = 0; i < 10; i++) print "f" $1 "\nmapped" }' | cmp - found
}

# stream <SCRIPT: sends those records down a live pipe, and waits for the names of their samples.
stream() {
    if [[ ! -e script ]]; then
        mkfifo pipe
        perfatlas script -F ip,sym -i - --symfs root <pipe >out 2>err &
        exec 3>pipe
        : >sent
    fi
    { cat && printf 'round\nround\n'; } >>script
    mkrec so_far form=pipe <script
    tail -c +$(($(stat -c %s sent) + 1)) so_far >&3
    mv so_far sent
    for _ in {1..600}; do
        (($(wc -l <out) < $(grep -c ^sample script))) || return 0
        sleep 0.05
    done
    fail "no names came: $(<err)"
}

assert_streamed() {
    exec 3>&-
    wait $!
    assert_equal "$(squeeze <out | cut -d' ' -f2- | paste -sd,)" "$1"
}

test_a_live_pipe_follows_a_map_line_by_line() {
    local map=root/tmp/perf-100.map
    mkdir -p root/tmp
    { echo '70000 10 first' && seq -f '%.0f0 10 filler' 8000 8200; } >$map
    stream <<<$'mmap start=0x70000 len=0x10000\nsample ip=0x70000'
    printf '70000 10 second\n70100 10 la' >>$map
    stream <<<$'sample ip=0x70000\nsample ip=0x70100'
    echo te >>$map
    stream <<<$'sample ip=0x70100\nsample ip=0x70000'
    { echo '70000 10 of another run' && seq -f '%.0f0 10 filler' 8000 8210; } >$map
    stream <<<'sample ip=0x70000'
    assert_streamed "first,first | second,[unknown],late,first | second,of another run"
}

test_a_live_pipe_follows_a_dump_record_by_record() {
    local dump=root/run/jit-100.dump
    mkdir -p root/run
    { echo "load 1 70000 $CODE first" && seq -f "load 1 %.0f00 $CODE filler" 800 900; } >records
    # add RECORD [BYTES]: all but its last bytes.
    add() {
        echo "$1" >>records
        mkjitdump <records | head -c "-${2:-0}" >whole
        dd if=whole of=$dump conv=notrunc status=none
    }
    add "load 1 70100 $CODE steady"
    stream <<<"$MONOTONIC"$'\n'"$JIT_PROCESS"$'\nsample ip=0x70000 time=2'
    add "load 4 70000 $CODE second"
    add "load 6 70000 $CODE third" 9
    stream <<<$'sample ip=0x70000 time=3\nsample ip=0x70000 time=5\nsample ip=0x70100'
    add "move 8 70100 70200 20"
    stream <<<$'sample ip=0x70000 time=7\nsample ip=0x70100 time=9'
    assert_streamed "first,first,second,steady,third,[unknown]"
    # The two samples after the second record may be in code that the half-written one describes.
    assert_has err "33.3% of samples have an unverified name, mainly file-damaged"
}
