# shellcheck shell=bash
# The timeline of the flame graph's page.
# shellcheck source=tests/page_lib.sh
source "$ROOT/tests/page_lib.sh"

# For a minute from second 100, `serve` has a sample every 20 ms. At second 130, another thread has
# one in `spike` every millisecond, for 200 ms.
record_spike() {
    {
        echo 'event clockid=1'
        functions main serve spike
        echo 'comm name=collector tid=101 time=0.6'
        awk 'BEGIN {
            for (ms = 0; ms < 60000; ms++) {
                if (ms % 20 == 0) printf "sample chain=user,0x70100,0x70001 time=%.3f\n", 100 + ms / 1000
                if (ms >= 30000 && ms < 30200)
                    printf "sample chain=user,0x70200,0x70001 tid=101 time=%.3f\n", 100 + ms / 1000
            }
        }'
    } | mkrec perf.data
}

test_drag_over_a_spike() {
    record_spike
    run 0 perfatlas flamegraph -o page.html
    # The slices of 16 ms that the drag below touches.
    local flag=(--time '129.936000000,130.255999999')
    run 0 perfatlas report --stdio --no-children -g none -n --sort sym "${flag[@]}"
    assert_has out '^ +92.59% +200 +\[\.\] spike'
    drive page.html <<EOF
print text("#rows tr:first-child")
expect 93.75% 93.75% serve [JIT]
# The strip is high only at the spike.
do window.high = [...strip.getContext("2d").getImageData(0, 30, strip.width, 1).data].flatMap((alpha, at) => at % 4 == 3 && alpha ? [(at >> 2) / strip.width] : [])
print [high.length > 0, high.every((x) => Math.abs(x - 0.502) < 0.008)]
expect [true,true]
drag [...when(0.4992), ...when(0.5043)]
print [text("#rows tr:first-child"), text("#totals"), text("#time-flag")]
expect ["92.59% 92.59% spike [JIT]","216 samples","${flag[*]}"]
hover at(0.5, 3)
print text("#tooltip .name")
expect spike

# A second range to compare with, by Shift and by the button.
drag [...when(0.1), ...when(0.2), true]
print ["spike", "serve"].map((name) => text('#rows tr[title="' + name + '"] .figure'))
expect ["+92.59 92.59% 92.59%","−92.59 7.41% 7.41%"]
click on("#compare")
drag [...when(0.001), ...when(0.999)]
print text('#rows tr[title="spike"]').slice(0, 3)
expect +86

# Magnified, the spike lies in the middle. The keys move the range.
key z
hover when(0.5, 1)
print text("#tooltip").slice(0, 18)
expect collector 101 30.1
key ArrowRight
key ArrowRight
print [text("#time-label").slice(0, 24), text('#rows tr[title="spike"] .meter')]
expect ["30.256–30.576 s (320 ms)","0.00% 0.00%"]
key Escape
print text("#totals")
expect 3,200 samples

# A name chooses its thread.
click when(-0.1, 1)
print [thread.selectedOptions[0].text, text("#rows tr:first-child")]
expect ["collector 101 · 200","100.00% 100.00% spike [JIT]"]
EOF
}

test_samples_without_times() {
    { echo 'event fields=ip,tid' && echo 'sample ip=0x1000 count=3'; } | mkrec perf.data
    run 0 perfatlas flamegraph -o page.html
    assert_has page.html '"time":\{[^}]*"count":0\}'
    assert_has page.html '"cells":\{"count":1,'
}

# many_samples COUNT THREADS: with 64 stacks in each thread, and periods that all differ.
many_samples() {
    echo 'event clockid=1 freq=1000'
    functions f{0..15}
    awk -v count="$1" -v threads="$2" 'BEGIN {
        for (i = 0; i < count; i++)
            printf "sample chain=user,%d,%d tid=%d period=%d time=%.5f\n", 458752 + 256 * int(8 * rand()),
                460801 + 256 * int(8 * rand()), 100 + i % threads, 1e6 + 1e6 * rand(), 2 + i * 60 / count
    }'
}

# many_waits COUNT THREADS: in turn, each thread leaves the CPU, and comes back in the next round.
many_waits() {
    echo 'event name=context-switches config=3 period=1 clockid=1 flags=sample_id_all,0x4000000'
    functions f{0..15}
    awk -v count="$1" -v threads="$2" 'BEGIN {
        for (i = 0; i < count; i++) {
            who = sprintf("tid=%d time=%.6f", 100 + i % threads, 2 + (i + int(3 * rand()) / 4) * 60 / count)
            print "switch", who
            print "sample chain=user," 458752 + 256 * int(8 * rand()) ",460801", who
            print "switch out", i % 3 ? "" : "preempt", who
        }
    }'
}

test_threads_same_slices() {
    many_waits 15000 20 | mkrec perf.data
    perfatlas flamegraph --no-annotate --jobs 1 >alone
    assert_has alone '"states":'
    perfatlas flamegraph --no-annotate --jobs 4 | cmp - alone
}

test_slices_grow_when_they_would_hold_too_much() {
    need_plain_build
    seq 1000 | sed 's/.*/sample ip=0x1000 tid=& time=2 count=2100/' | mkrec perf.data
    "$PLAIN_BUILD/perfatlas" flamegraph -q --no-annotate --jobs 4 -o page.html
    "$PLAIN_BUILD/perfatlas" flamegraph -q --no-annotate --jobs 1 | cmp - page.html
    assert_has page.html '"slice":2000000,"count":1050\}'
    assert_has page.html '"cells":\{"count":1050000,'
}

test_a_million_samples_and_a_thousand_threads() {
    need_plain_build
    many_samples 1000000 1000 | mkrec perf.data
    within_megabytes 300 flamegraph --no-annotate -o page.html
    (($(stat -c %s page.html) < 30000000)) || fail "the page has $(stat -c %s page.html) bytes"
    drive page.html <<'EOF'
print [text("#totals"), text("#fold")]
expect ["1,000,000 samples","1,000 threads"]
# Each thread has a name of its own, which would leave no room for functions.
hover at(0.05, 1)
print /^f[0-9]+$/.test(text("#tooltip .name"))
expect true
do tracks.scrollTop = 1e6
drag [...when(0.25, 2), ...when(0.75, 2)]
print [Math.round(app.choice.weights.totalSamples[0] / 50000), document.getElementById("track-canvas").height < 200]
expect [10,true]
EOF
}

# In the second from 10, `server` runs for 100 ms and then sleeps in slow_db. Thread `db` wakes it
# from `reply` after 600 ms, and it gets a CPU 200 ms later. `db` never waits.
record_waits() {
    local field='\tfield:%s;\toffset:%s;\tsize:%s;\tsigned:0;\n'
    # shellcheck disable=SC2059
    {
        printf 'name: sched_waking\nID: 7\nformat:\n'
        printf "$field\n" 'unsigned short common_type' 0 2
        printf "$field" 'int pid' 4 4
        printf '\nprint fmt: "pid=%%d", REC->pid\n'
    } >format
    mkrec perf.data <<EOF
event name=sched:sched_waking type=2 config=7 clockid=1
event name=context-switches config=3 period=1 clockid=1 flags=sample_id_all,0x4000000
event clockid=1
feature id=1 body=hex:170844,text:tracing0.6,u8:0,0,8,u32:4096,text:header_page,u8:0,u64:0,text:header_event,u8:0,u64:0
feature id=1 body=u32:0,1,text:sched,u8:0,u32:1,u64:$(wc -c <format),file:format,u32:0,0,u64:0
$(functions main slow_db reply compute)
comm name=db tid=101 time=0.6
sample chain=user,0x70300,0x70001 event=2 time=10
sample chain=user,0x70300,0x70001 event=2 time=10 tid=101
sample chain=user,0x70100,0x70001 event=1 time=10.1
switch out event=1 time=10.1
sample chain=user,0x70200,0x70001 raw=u16:7,0,u32:100 time=10.7 tid=101
switch event=1 time=10.9
sample chain=user,0x70300,0x70001 event=2 time=10.9999
sample chain=user,0x70300,0x70001 event=2 time=10.9999 tid=101
EOF
}

test_waits() {
    record_waits
    run 0 perfatlas flamegraph --symbols compute -o filtered.html
    assert_lacks filtered.html '"states":'
    run 0 perfatlas flamegraph --event wall --time 10, -o wall.html
    run 0 perfatlas flamegraph -o page.html
    drive page.html <<'EOF'
do window.state = (x, track) => ["running", "runnable", "blocked"].find((name) => getComputedStyle(document.querySelector(".swatch." + name)).backgroundColor == `rgb(${document.getElementById("track-canvas").getContext("2d").getImageData(when(x)[0] - tracks.getBoundingClientRect().left, 15 * track + 7, 1, 1).data.slice(0, 3).join(", ")})`)
print [document.getElementById("event").value, [0.05, 0.4, 0.8, 0.95].map((x) => state(x, 0)), state(0.4, 1)]
expect ["cpu-clock",["running","blocked","runnable","running"],"running"]
hover when(0.4, 0)
print text("#tooltip")
expect Off the CPU for 800 ms: sleeping server 100 · from 0.100000 s · 200 ms of it runnable · woken by db:101 reply slow_db main

# A range has only its part of a wait; a click chooses all of the wait.
key e
print [text("#totals"), text("#rows tr:first-child")]
expect ["800 ms","100.00% 100.00% slow_db [JIT]"]
do app.change({time: "1000-2000"})
print [text("#time-label"), text("#totals")]
expect ["0.2500–0.5000 s (250 ms)","250 ms"]
do app.change({time: "0-1000"})
print text("#totals")
expect 150 ms
click when(0.4, 0)
print text("#time-label")
expect 0.1000–0.9000 s (800 ms)

open wall.html#threads=name:server
print [text("#totals"), text("#rows tr:first-child").slice(0, 21)]
expect ["999.9 ms","80.01% 80.01% slow_db"]
EOF
}
