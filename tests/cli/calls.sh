# shellcheck shell=bash
# Calls with their durations, from Intel PT and from CoreSight.

# shellcheck source=tests/programs/trace/pt.sh
source "$ROOT/tests/programs/trace/pt.sh"

rows() {
    run 0 perfatlas report --calls "$@"
    sed -i '/^#/d' out
}

# Leaves category, name, start and duration in ./out, with times in nanoseconds from ORIGIN.
slices() {
    need_command python3
    run 0 perfatlas export --format trace-json -o calls.json
    python3 - "${1:-0}" >out <<'EOF'
import json, sys
for event in json.load(open("calls.json"))["traceEvents"]:
    if event["ph"] == "X":
        start = round(event["ts"] * 1000) - int(sys.argv[1])
        print(event["cat"], event["name"], start, round(event["dur"] * 1000))
EOF
}

# callback runs from 100 to 1000, and its work from 100 + one instruction's share to 700.
timed_round() {
    x86_program demo
    printf '%s\n' 10008 'tsc 2000000100' 10200 10201 10100 10101 10103 'tsc 2000000700' 10206 \
        'tsc 2000001000' 1000a | encode compress=0
    CONFIG=$((TSC | NO_COMPRESSION)) record_pt demo
}

test_calls_are_slices_spread_between_timestamps() {
    timed_round
    slices 2000000000
    assert_text out <<EOF
user work 340 360
user callback 100 900
partial main 0 1000
EOF
}

test_the_report_counts_calls_and_their_durations() {
    timed_round
    rows
    assert_text out <<EOF
0 1000 - - demo [.] main
1 900 900 900 demo [.] callback
1 360 360 360 demo [.] work
EOF
    rows --symbols work -t ,
    assert_text out <<<'1,360,360,360,demo,[.] work'
    run 2 perfatlas report --calls --sort dso
    echo 'sample ip=0x1234' | mkrec perf.data
    run 1 perfatlas report --calls
    assert_has err 'needs every branch of a hardware trace'
}

test_the_calls_of_a_real_program_are_those_of_its_log() {
    use_sorter
    encode tsc=0 <log
    CONFIG=0 FIELDS=ip,tid,identifier record_pt sorter
    rows --sort calls --jobs 1
    mv out alone
    rows --sort calls --jobs 3
    cmp alone out
    local name address
    for name in compare descend qsort main; do
        address=$(nm sorter | awk -v name=$name '$3 == name { sub(/^0*/, "", $1); print $1 }')
        assert_equal "$(awk -v name=$name '$NF == name { print $1 }' out)" "$(grep -cx "$address" log)"
    done
    # Without times, durations are in instructions; recursion counts once in the total.
    assert_has out "^ *1 +$(wc -l <log) +- +- +sorter +\[\.\] _start$"
    assert_equal "$(awk '$NF == "descend" { print $2 == $4 }' out)" 1
}

test_coresight_has_calls_too() {
    program demo a64
    mketm trace <<EOF
source
start to=0x1000c
jump to=0x10200
taken
taken
skipped
jump to=0x10208
jump to=0x10010
taken
taken
EOF
    record_simply trace
    rows --symbols work,callback
    assert_text out <<EOF
1 8 8 8 demo [.] callback
1 5 5 5 demo [.] work
EOF
    slices
    assert_has out '^user work 3 5$'
    assert_has err 'the trace has no times'
}
