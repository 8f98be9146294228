# shellcheck shell=bash
# sched latency and sched timehist.
# shellcheck source=tests/programs/waits/sched.sh
source "$ROOT/tests/programs/waits/sched.sh"

test_latency() {
    two_threads
    run 0 perfatlas sched latency
    grep '|' out >rows
    assert_text rows <<'EOF'
Task | Runtime ms | Switches | Avg delay ms | Max delay ms | Max delay start | Max delay end |
server:100 | 200.000 ms | 3 | avg: 56.667 ms | max: 100.000 ms | max start: 1.900000 s | max end: 2.000000 s
helper:101 | 800.000 ms | 2 | avg: 50.000 ms | max: 100.000 ms | max start: 2.000000 s | max end: 2.100000 s
TOTAL: | 1000.000 ms | 5 |
EOF
    run 0 perfatlas sched lat -s runtime -p
    assert_equal "$(awk '/avg:/ { print $1 }' out | xargs)" 'helper:101 server:100'
    run 2 perfatlas sched latency -s speed
}

test_timehist() {
    ENDIAN=big two_threads
    run 0 perfatlas sched timehist -w --state
    tail -n +4 out >rows
    assert_text rows <<'EOF'
1.200000 [0000] server[100] 0.000 0.000 0.000 S slow_db <- main
1.900000 [0000] helper[101/100] awakened: server[100]
2.000000 [0000] helper[101/100] 0.000 0.000 800.000 R work <- main
2.100000 [0000] server[100] 800.000 100.000 100.000 R work <- main
2.150000 [0000] helper[101/100] 100.000 100.000 50.000 S quick_poll <- main
2.200000 [0000] server[100] 50.000 50.000 50.000 D quick_poll <- main
2.280000 [0000] <idle> awakened: server[100]
2.300000 [0000] <idle> 0.000 0.000 100.000 I
EOF
    run 0 perfatlas sched timehist --no-call-graph -t 101 --time 1.5,2.12
    tail -n +4 out >rows
    assert_text rows <<'EOF'
2.000000 [0000] helper[101/100] 0.000 0.000 500.000
2.120000 [0000] helper[101/100] 100.000 100.000 20.000
EOF
}

test_summary() {
    two_threads
    run 0 perfatlas sched timehist -s
    squeeze <out >rows
    assert_has rows '^helper\[101/100\] 100 2 850.000 50.000 425.000 800.000 88.24 0$'
    assert_has rows '^CPU 0 idle for 100.000 msec \( 9.09%\)$'
    assert_has rows '^Total number of context switches: 6$'
}

test_ids_of_a_container_are_not_mixed_with_the_kernel_s() {
    NAMESPACE=1 two_threads
    run 0 perfatlas sched latency
    assert_equal "$(awk '/avg:/ { print $1 }' out | xargs)" 't100:101 t101:102'
}

test_missing_switches_give_no_times() {
    {
        sched_events
        server
        switch 1.0 0 0 100
        switch 1.1 100 1 0
        switch 1.2 0 0 101
        switch 1.5 100 1 0
    } | mkrec perf.data
    run 0 perfatlas sched timehist --no-call-graph
    assert_equal "$(tail -n 1 out | squeeze)" '1.500000 [0000] server[100] 0.000 0.000 0.000'
    assert_has err 'lacks the switch before 1 of its 4'
    { sched_events && echo 'raw type=73 no_id body=u64:1,100,zeros:16'; } | mkrec perf.data
    run 1 perfatlas sched latency
    assert_has err 'only some threads'
    echo 'sample ip=1' | mkrec perf.data
    run 1 perfatlas sched latency
    assert_has err 'record with: perf sched record'
}

# Each row's name, runtime, count, average and maximum, from either of perf's layouts.
delays() {
    awk -F '|' '/ s +\| .* s/ {
        printf "%s", $1
        for (i = 2; i <= 5; i++) {
            scale = $i ~ / us/ ? 1e-3 : $i ~ / ns/ ? 1e-6 : $i ~ / s/ ? 1e3 : 1
            sub(/.*:/, "", $i)
            printf " %.3f", $i * scale
        }
        print ""
    }' "$1" | squeeze
}

# Time, CPU and the words after the name. perf 6.1 has no delay after a preemption.
turns() {
    awk '/^ *[0-9.]+ \[/ { print $1, $2, /awakened/ ? "wake-up" : $(NF - 2) " " $NF }' "$1"
}

test_agrees_with_perf_in_a_big_endian_guest() {
    tar xf "$FIXTURES/sched/s390x.tar.xz"
    run 0 perfatlas sched latency
    assert_has out '^  waiter:'
    diff <(delays latency.txt) <(delays out)
    run 0 perfatlas sched timehist -w
    assert_has out 'holder.*awakened: waiter'
    # perf takes all exiting threads for one, with the id -1.
    awk '/:-1\[/ { print $1 }' timehist.txt >exits
    diff <(turns timehist.txt | grep -vFf exits) <(turns out | grep -vFf exits)
}

# perf 6.1 ignores sched_waking and most preemptions in its latency table, but not runtimes.
test_agrees_with_perf_here() {
    need_tracepoints
    build_waits
    perfatlas sched record -q -m 16M -- ./waits lock
    perf sched latency >theirs
    run 0 perfatlas sched latency
    assert_has out '^  waiter:'
    diff <(delays theirs | awk '/^(waiter|holder):/ { print $1, $2 }' | sort) \
        <(delays out | awk '/^(waiter|holder):/ { print $1, $2 }' | sort)
}
