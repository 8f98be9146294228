# shellcheck shell=bash
# annotate --group and --percent-type.

# shellcheck source=tests/page_lib.sh
source "$ROOT/tests/page_lib.sh"

record_two_events() {
    mkrec perf.data <<EOF
event name=cycles type=0 clockid=1
event name=misses type=0 config=3 clockid=1
$(functions first second third)
sample ip=0x70000 period=30
sample ip=0x70003 period=5 count=2
sample ip=0x70100 period=10
sample event=1 ip=0x70002 period=100
sample event=1 ip=0x70203 period=300
EOF
}

figures() {
    run 0 perfatlas annotate -i perf.data "$@"
    sed -En 's/^([ 0-9.]+) : +([0-9a-f]+):.*/\1 \2/p' out >figures
}

test_group() {
    record_two_events
    figures --group
    assert_has out 'for cycles, misses \(4 samples, percent: local period\)'
    assert_text figures <<EOF
75.00 0.00 70000
0.00 100.00 70002
25.00 0.00 70003
100.00 0.00 70100
0.00 0.00 70102
0.00 0.00 70103
0.00 0.00 70200
0.00 0.00 70202
0.00 100.00 70203
EOF
    figures --group -n --percent-limit 70
    assert_equal "$(squeeze <figures | paste -sd,)" \
        '1 0 70000,0 1 70002,2 0 70003,0 0 70200,0 0 70202,0 1 70203'
    run 0 perfatlas annotate --group --json first
    assert_equal "$(jq -c '.functions[0].lines[2].events | map([.event, .samples, .period])' out)" \
        '[["cycles",2,10],["misses",0,0]]'
}

test_percent_type() {
    record_two_events
    local type expected
    while read -r type expected; do
        figures --group --percent-type "$type" first
        assert_has out "percent: ${type/-/ }"
        assert_equal "$(squeeze <figures | cut -d' ' -f1,2 | paste -sd,)" "$expected"
    done <<EOF
local-hits 33.33 0.00,0.00 100.00,66.67 0.00
global-hits 25.00 0.00,0.00 50.00,50.00 0.00
global-period 60.00 0.00,0.00 25.00,20.00 0.00
EOF
    run 2 perfatlas annotate --percent-type local
    assert_has err 'takes local-period'
}
