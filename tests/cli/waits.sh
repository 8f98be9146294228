# shellcheck shell=bash
# The events off-cpu, runqueue and wall.
# shellcheck source=tests/programs/waits/sched.sh
source "$ROOT/tests/programs/waits/sched.sh"

# expect_rows EVENT KEYS [FLAG...] <<EOF: milliseconds, then the keys.
expect_rows() {
    run 0 perfatlas report --stdio --no-children -g none -t '|' --event "$1" -F "period,$2" "${@:3}" -i perf.data
    awk -F '|' '/^[^#]/ { $1 = $1 / 1e6; print }' out | squeeze | sort -k1,1nr -k2 >rows
    assert_text rows
}

test_a_wait_goes_to_the_stack_that_left() {
    local ENDIAN NAMESPACE
    for ENDIAN in little big; do
        for NAMESPACE in 0 5000; do
            two_threads
            expect_rows off-cpu sym,state,waker,duration --tid 100 <<'EOF'
800 [.] slow_db sleeping helper:101 unlock 800.000000 ms
100 [.] quick_poll disk [interrupt] 100.000000 ms
50 [.] work preempted N/A 50.000000 ms
EOF
        done
    done
}

test_runqueue_is_the_runnable_part() {
    two_threads
    expect_rows runqueue comm,sym,state <<'EOF'
100 helper [.] [unknown] new
100 helper [.] work preempted
100 server [.] slow_db sleeping
50 server [.] work preempted
20 server [.] quick_poll disk
EOF
}

test_wall_is_each_thread_s_life() {
    two_threads
    expect_rows wall tid <<<$'1400 100:server\n1300 101:helper'
    expect_rows wall sym,state --tid 100 <<'EOF'
800 [.] slow_db sleeping
450 [.] work running
100 [.] quick_poll disk
50 [.] work preempted
EOF
    assert_lacks err .
}

test_every_command_has_the_events() {
    two_threads
    run 0 perfatlas export --event off-cpu --tid 100
    assert_text out <<'EOF'
server;main;quick_poll 100000000
server;main;slow_db 800000000
server;main;work 50000000
EOF
    run 0 perfatlas script --event runqueue --focus slow_db -F time,period,event,state
    assert_has out '^ *2\.000000: +100000000 +runqueue: +state=sleeping'
    run 0 perfatlas flamegraph --event wall -o wall.svg
    assert_has wall.svg slow_db
    run 0 perfatlas diff --event off-cpu perf.data perf.data
    assert_has out slow_db
    run 0 perfatlas export --event off-cpu --tid 100 -i perf.data -i perf.data
    assert_has out 'slow_db 1600000000'
}

test_waits_are_clipped_to_time() {
    two_threads
    expect_rows off-cpu sym --tid 100 --time 1.5,1.6 <<<'100 [.] slow_db'
    expect_rows off-cpu sym --tid 100 --time '1.5,1.6 1.55,1.7 1.9,2.12' <<<$'300 [.] slow_db\n20 [.] work'
    expect_rows runqueue sym --tid 100 --time +0,+0.85 <<<'50 [.] slow_db'
    expect_rows wall tid --time 1.15,2.25 <<<$'1100 100:server\n1100 101:helper'
}

test_waits_are_clipped_to_the_recording_and_to_life() {
    {
        sched_events
        server
        printf 'comm name=server tid=%s time=1.0\n' 101 102
        switch 1.1 100 1 101
        switch 1.2 101 1 102 "$QUICK"
        echo 'exit tid=102 time=1.3'
        switch 1.31 102 16 100
        echo 'exit time=1.5'
        echo 'comm tid=103 name=last time=2.0'
    } | mkrec perf.data
    expect_rows wall tid,sym,state <<'EOF'
800 101:server [.] quick_poll sleeping
290 100:server [.] [unknown] running
210 100:server [.] slow_db sleeping
200 102:server [.] [unknown] unknown
100 101:server [.] [unknown] running
100 101:server [.] [unknown] unknown
100 102:server [.] [unknown] running
EOF
}

test_a_wait_across_lost_records_is_unknown() {
    {
        sched_events
        server
        switch 1.1 100 1 0 "$QUICK"
        switch 1.2 0 0 100
        switch 1.3 100 1 0
        switch 1.35 200 1 0 user,0 cpu=1
        switch 1.8 0 0 100
        # CPU 1 says so only after the wait has ended on CPU 0.
        echo 'lost count=5 cpu=1 time=1.9'
    } | mkrec perf.data
    expect_rows off-cpu sym,state --tid 100 <<<$'500 [.] [unknown] unknown\n100 [.] quick_poll sleeping'
    assert_has err 'span lost records, and count as unknown'
}

test_a_thread_may_run_on_a_cpu_that_was_not_recorded() {
    { sched_events && server && echo 'raw type=73 no_id body=u64:1,0xffffffffffffffff,zeros:16' &&
        switch 1.1 100 1 0 && switch 1.2 0 0 100; } >script
    mkrec perf.data cpus=1 <script
    expect_rows off-cpu sym,state <<<'100 [.] slow_db sleeping'
    mkrec perf.data cpus=64 <script
    expect_rows off-cpu sym,state <<<'100 [.] [unknown] unknown'
    assert_has err 'has only some CPUs'
}

test_context_switches_of_whole_cpus() {
    mkrec perf.data cpus=1 <<EOF
event name=context-switches config=3 period=1 fields=ip,tid,time,cpu,chain
raw type=73 no_id body=u64:1,0xffffffffffffffff,zeros:16
$(START=0.5 server)
sample time=1.0 pid=0 chain=user,0
sample time=1.1 chain=$SLOW
sample time=1.9 pid=0 chain=user,0
sample time=2.0 chain=$QUICK
EOF
    expect_rows wall sym <<<$'800 [.] slow_db\n200 [.] [unknown]'
}

test_context_switches_with_switch_records() {
    {
        echo 'event name=context-switches config=3 period=1 flags=sample_id_all,0x4000000'
        server
        echo "sample time=1.1 chain=$SLOW"
        printf 'switch %s\n' 'time=1.1001 out' time=1.9 'time=2.0 out preempt' time=2.2
    } >script
    mkrec perf.data <script
    expect_rows off-cpu sym,state <<<$'800 [.] slow_db sleeping\n200 [.] [unknown] preempted'
    mkrec - form=pipe <script | perfatlas export -i - --event wall >folded
    assert_has folded ' 800000000$'
    expect_rows runqueue state <<<'200 preempted'
    assert_has err 'has no wake-ups'
}

test_the_next_sample_ends_a_wait_that_no_record_ends() {
    {
        sched_events
        clock_event
        server
        tick 1.01 100 10000000
        switch 1.014 100 1 900
        tick 1.82 100 10000000
    } | mkrec perf.data
    expect_rows wall tid,sym <<<$'800 100:server [.] slow_db\n20 100:server [.] work'
    assert_has err '1 are estimated'
}

test_waits_of_bpf() {
    local chain=u64:3,0xfffffffffffffe00
    {
        echo event
        echo 'event name=offcpu-time config=10 fields=identifier,ip,tid,time,period,raw'
        server
        echo "sample time=1.1 chain=$WORK period=100000000"
        echo "sample event=1 time=2.0 raw=u32:100,100,u64:800000000,$chain,0x1110,0x1010,0,u32:0"
        echo "sample event=1 time=18446744069.414584320 raw=u32:100,100,u64:40000000,$chain,0x1210,0x1010,0,u32:0"
    } | mkrec perf.data
    expect_rows wall sym <<<$'800 [.] slow_db\n100 [.] work\n40 [.] quick_poll'
    expect_rows off-cpu sym --time 1.5,2.5 <<<'500 [.] slow_db'
    assert_has err '1 totals of --off-cpu have no time'
    run 1 perfatlas report --event runqueue
    assert_has err 'perfatlas record --wall'
}

test_simpleperf_s_trace_offcpu() {
    need_shared
    local file=$SHARED/recordings/public/simpleperf/arm64-offcpu.data
    run 0 perfatlas script -i "$file" --show-switch-events -F tid,time --ns --event cpu-clock
    local expected
    expected=$(awk '/SWITCH OUT/ { left[$1] = $2 + 0 }
        /SWITCH IN/ && left[$1] { sum += $2 - left[$1]; left[$1] = 0 }
        { last = $2 + 0 } END { for (tid in left) if (left[tid]) sum += last - left[tid]; print sum }' out)
    run 0 perfatlas script -i "$file" --event off-cpu -F period,state
    awk -v expected="$expected" '!/unknown/ { sum += $1 / 1e9 }
        END { exit !(sum > 0.99 * expected && sum < 1.01 * expected) }' out || fail "not $expected s"
}

test_recordings_that_cannot_give_waits() {
    echo 'sample ip=1' | mkrec perf.data
    run 1 perfatlas report --event wall
    assert_has err 'has no context switches.*perfatlas record --wall -- COMMAND'
    { sched_events && server && switch 1.1 100 1 900 && switch 2.0 100 1 900; } | mkrec perf.data
    run 1 perfatlas report --event off-cpu
    assert_has err 'not when they came back; record with: perfatlas record --wall -- COMMAND'
}

test_switch_counts_point_to_off_cpu() {
    two_threads
    run 0 perfatlas report --stdio
    assert_equal "$(grep -c -- '--event off-cpu' err)" 1
    run 0 perfatlas report --stdio --event cpu-clock
    assert_lacks err off-cpu
    run 1 perfatlas report --stdio --sort waker
    assert_has err 'only waits have a waker; add --event off-cpu'
}

test_a_tracepoint_keeps_its_own_state_field() {
    two_threads
    run 0 perfatlas report --stdio --event sched:sched_waking --sort state --raw-trace -g none
    assert_has out '100.00% +77'
}

test_threads_give_the_same_waits() {
    {
        sched_events
        server
        echo 'comm name=server tid=101'
        local leave wake back
        leave=$(switch 0 100 1 101) wake=$(waking 0 101 100) back=$(switch 0 101 0 100 "$WORK")
        for ((i = 0; i < 2000; i++)); do printf '%s\n' "$leave" "$wake" "$back"; done | sed 's/time=0//'
    } | mkrec perf.data
    perfatlas script --event wall -F +waker --jobs 1 >one
    perfatlas script --event wall -F +waker --jobs 4 | cmp - one
    assert_equal "$(grep -c 'waker=server:101 unlock' one)" 2000
}

test_record_wall_changes_only_perf_s_own_words() {
    mkdir bin
    printf '#!/bin/sh\necho "$@"\n' >bin/perf
    chmod +x bin/perf
    PATH=$PWD/bin:$PATH run 0 perfatlas record -o x --wall -F 99 ./program --wall -F 1
    assert_has out '^record --event=cpu-clock/freq=99/ .* --switch-events .*dwarf -o x ./program --wall -F 1$'
    PATH=$PWD/bin:$PATH run 0 perfatlas record -g ./program --wall
    assert_text out <<<'record -g ./program --wall'
}

# near FILE NAME MEASURED PERCENT: the stacks with NAME add up to what the program measured.
near() {
    local measured
    measured=$(awk -v name="$3" '$1 == name { print $2 }' measured)
    awk -v name="$2" -v measured="$measured" -v within="$4" '$0 ~ name { sum += $NF }
        END { print sum; exit !((sum - measured) ^ 2 <= (measured * within / 100) ^ 2) }' "$1" >sum ||
        fail "$2 has $(<sum) ns, and the program measured $measured"
}

# The recording also has the program's start and exit, which take long on a busy machine.
check_real_waits() {
    run 0 perfatlas export --event wall --comms waits
    near out slow_db slow_db 5
    near out 'slow_db|quick_poll|compute' run 2
}

test_real_waits_as_record_wall_gives_them() {
    need_tracepoints
    build_waits
    perfatlas record -q --wall -- ./waits >measured
    check_real_waits
    perfatlas record -q --wall -- ./waits lock
    run 0 perfatlas script --event off-cpu --focus take_lock -F comm,waker,state
    assert_has out 'waiter .*waker=holder:[0-9]+ release_lock'
}

test_real_waits_from_context_switches() {
    need_tracepoints
    build_waits
    perf record -q -g -e cpu-clock -e context-switches/period=1/ --switch-events ./waits >measured
    check_real_waits
}

test_real_waits_of_the_whole_system() {
    need_tracepoints
    build_waits
    perf record -q -a -g -m 16M -e sched:sched_switch ./waits >measured
    run 0 perfatlas export --event off-cpu --comms waits
    near out slow_db slow_db 5
}
