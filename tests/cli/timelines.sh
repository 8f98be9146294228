# shellcheck shell=bash
# export --format firefox and trace-json, as their consumers read them.
# shellcheck source=tests/programs/waits/sched.sh
source "$ROOT/tests/programs/waits/sched.sh"

READERS=$ROOT/build/npm/node_modules

need_reader() {
    [[ -d $READERS/$1 ]] || skip "needs $1, which make test installs"
}

test_firefox_profiler_reads_samples_and_waits() {
    need_reader @firefox-devtools/profiler-cli
    (($(node -p 'parseInt(process.versions.node)') >= 20)) || skip "needs Node.js 20"
    two_threads
    run 0 perfatlas export --format firefox -o profile.json
    # Its socket's path must be short.
    PROFILER_CLI_SESSION_DIR=$(mktemp -d /tmp/profiler.XXXXXX)
    export PROFILER_CLI_SESSION_DIR
    trap '"$READERS/.bin/profiler-cli" stop --all; rm -rf "$PROFILER_CLI_SESSION_DIR"' EXIT
    local profiler=$READERS/.bin/profiler-cli
    # It gives its server half a second to start, which a busy machine may not meet.
    "$profiler" load profile.json --session test || true
    for _ in {1..60}; do
        "$profiler" thread samples --session test --thread t-0 --include-idle >out && break
        sleep 1
    done
    assert_has out 'slow_db - total: 800(\.0*)?ms'
    assert_has out '\[runnable\] - self: 120(\.0*)?ms'
    assert_has out '\[disk\] - self: 80(\.0*)?ms'
    run 0 "$profiler" thread markers --session test --thread t-0 --search helper:101 --has-stack
    assert_has out '\[sleeping\] +1 markers .*max=700(\.0*)?ms'
}

test_speedscope_reads_samples_and_waits() {
    need_reader speedscope
    need_command chromium
    two_threads
    run 0 perfatlas export --format trace-json
    printf 'speedscope.loadFileFromBase64("trace.json", "%s")' "$(base64 -w0 out)" >load.js
    run 0 chromium --headless --no-sandbox --disable-background-networking --user-data-dir=chromium \
        --enable-unsafe-swiftshader --use-angle=swiftshader --virtual-time-budget=20000 --dump-dom \
        "file://$READERS/speedscope/dist/release/index.html#localProfilePath=$PWD/load.js&view=sandwich"
    sed 's/<tr/\n&/g' out | sed -E 's/<[^>]*>/ /g; s/\([^)]*\)//g' | squeeze >table
    assert_has table '^800.00ms 0.00ns slow_db'
    assert_has table '^700.00ms 700.00ms \[sleeping\].*helper:101 unlock'
    assert_has table '^120.00ms 120.00ms \[runnable\]'
}

test_a_call_is_one_slice_until_samples_stop() {
    {
        echo 'default period=1000000'
        server
        echo "sample time=1.001 chain=$WORK count=3"
        echo "sample time=1.0042 chain=$QUICK"
        echo "sample time=2.0 chain=$WORK"
    } | mkrec perf.data
    run 0 perfatlas export --format trace-json
    jq -r '.traceEvents[] | select(.ts) | "\(.ph) \(.name) \(.ts + 0)"' out >events
    assert_text events <<'EOF'
B main 1000000
B work 1000000
E work 1003000
B quick_poll 1003000
E quick_poll 1004200
E main 1004200
B main 1999000
B work 1999000
E work 2000000
E main 2000000
EOF
}

test_firefox_has_lines_and_counts() {
    # shellcheck source=tests/programs/report/shop.sh
    source "$ROOT/tests/programs/report/shop.sh"
    usual_shop
    run 0 perfatlas export --format firefox
    jq -r '.threads[0] as $t | $t.frameTable | range(.length) as $i | .func[$i] as $f |
        "\($t.stringArray[$t.funcTable.fileName[$f]]):\(.line[$i])"' out | sort -u >lines
    perfatlas script -F ip,srcline --full-source-path | awk '/:[0-9]/ { print $1 }' | sort -u | diff - lines

    { echo 'event name=page-faults config=2' && server && echo "sample period=7 chain=$WORK"; } |
        mkrec perf.data
    run 0 perfatlas export --format firefox
    assert_equal "$(jq -c '.threads[0].samples | [.weightType, .weight]' out)" '["samples",[7]]'
}

test_threads_write_the_same_timelines() {
    {
        server
        printf '%s\n' 'comm tid=101 name=a\x22b\e'
        for tid in {100..300}; do echo "sample tid=$tid chain=$WORK count=20"; done
    } | mkrec perf.data
    for format in firefox trace-json; do
        perfatlas export --format $format --jobs 1 >one
        perfatlas export --format $format --jobs 4 | cmp - one
        jq -r '.. | .name? | strings' one >names
        grep -qFx 'a"b\x1b' names
    done
    run 2 perfatlas export --format firefox -i perf.data -i perf.data
}
