# shellcheck shell=bash
# shellcheck source=tests/programs/report/shop.sh
source "$ROOT/tests/programs/report/shop.sh"

# Two builds at one path, of which copies are kept in old/ and new/.
two_builds() {
    build_shop
    usual_samples | record_shop perf.data.old
    install -D shop "old$PWD/shop"
    build_shop_as shop 200
    record_shop perf.data <<END
sample chain=user,$HASH,$LOOKUP,$SERVE count=3
sample chain=user,$STORE,$SERVE count=4
sample chain=user,$SERVE count=3
END
    install -D shop "new$PWD/shop"
    rm shop
}

test_each_recording_has_its_own_files() {
    two_builds
    run 0 perfatlas diff perf.data.old perf.data --old-symfs old --new-symfs new
    rows <out >table
    assert_text table <<'END'
5.00% 40.00% +35.00% +3000 +300.00% shop store
10.00% 30.00% +20.00% +1000 +50.00% shop serve
15.00% - -15.00% -3000 -100.00% shop lookup
70.00% 30.00% -40.00% -11000 -78.57% shop hash
END
    # The new build's names are never put on the old recording.
    run 0 perfatlas diff --symfs new
    assert_has out '100.00% +- +-100.00% +.* shop +\[unknown\]'
}

test_order_limit_and_children() {
    two_builds
    local files=(-q --old-symfs old --symfs new)
    run 0 perfatlas diff "${files[@]}" --compute delta-abs --percent-limit 30
    assert_equal "$(rows <out | awk '{ print $NF }' | xargs)" 'hash store'
    run 0 perfatlas diff "${files[@]}" --children
    assert_has out '65.00% +30.00% +-35.00% +.* shop +lookup'
    assert_has out '100.00% +100.00% +\+0.00% +.* shop +serve'
}

test_a_run_that_doubled_says_so() {
    usual_shop
    { usual_samples && usual_samples; } | record_shop twice.data
    run 0 perfatlas diff perf.data twice.data
    assert_equal "$(rows <out | awk '{ print $3, $5 }' | uniq -c | squeeze)" '4 +0.00% +100.00%'
    assert_has out ' \+14000 .* hash$'
}

test_perfs_letters_and_methods() {
    two_builds
    local files=(--old-symfs old --symfs new)
    run 0 perfatlas diff "${files[@]}" -c ratio -C shop
    assert_text <(rows <out) <<'END'
5.00% 4.000000 shop [.] store
10.00% 1.500000 shop [.] serve
70.00% 0.214286 shop [.] hash
15.00% shop [.] lookup
END
    run 0 perfatlas diff "${files[@]}" -c wdiff:2,3
    assert_has out '^# Baseline +Weighted diff'
    assert_has out '70.00% +-19000 +shop +\[\.\] hash'
    run 1 perfatlas diff "${files[@]}" -C other
    run 2 perfatlas diff -c shop
    assert_has err 'use -C'
    run 2 perfatlas diff -c wdiff:1
}

test_events_are_matched_by_name() {
    events_shop
    record_shop faults.data <<END
event name=faults config=2
sample ip=$HASH
END
    run 0 perfatlas diff faults.data perf.data
    assert_has out '- +100.00% +\+100.00% +.* shop +lookup'
    assert_has err 'no samples of cycles'
    echo "sample ip=$HASH" | record_shop clock.data
    run 1 perfatlas diff clock.data perf.data
    assert_has err 'no event in common'
    # With one event each there is nothing else that could be meant.
    run 0 perfatlas diff clock.data faults.data
    assert_has out '\+0.00% +.* shop +hash'
    run 2 perfatlas diff perf.data
}

test_the_function_made_slower_comes_first() {
    need_perf_record
    local rounds
    for rounds in 1 6; do
        gcc -O1 -DROUNDS=$rounds -o slower "$ROOT/tests/programs/report/slower.c"
        perf record -q -e cpu-clock -o $rounds.data ./slower
    done
    run 0 perfatlas diff 1.data 6.data
    assert_equal "$(rows <out | awk 'NR == 1 { print $NF }')" check
}
