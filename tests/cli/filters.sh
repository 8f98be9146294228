# shellcheck shell=bash
# The filters that all commands share, and events of one name.
# shellcheck source=tests/programs/report/shop.sh
source "$ROOT/tests/programs/report/shop.sh"

FLAT=(--no-children -g none --sort sym)

count_samples() {
    perfatlas script -q -G -F tid "$@" | grep -c . || true
}

test_focus_and_ignore_look_at_whole_stacks() {
    usual_shop
    assert_equal "$(count_samples --focus '^lookup$')" 13
    assert_equal "$(count_samples --focus lookup --focus store)" 18
    assert_equal "$(count_samples --focus hash --ignore store)" 10
    expect_rows "${FLAT[@]}" --focus store <<<$'20.00% [.] hash\n5.00% [.] store'
    run 0 perfatlas export --ignore 'hash|lookup' --weight samples
    assert_text out <<<$'shop;serve 2\nshop;serve;store 1'
    run 0 perfatlas annotate --focus store -s hash
    assert_has out '\b4 samples'
    run 2 perfatlas script --focus 'a['
    assert_has err 'focus a\[: '
}

test_focus_finds_inlined_functions() {
    build_shop
    printf 'sample chain=user,%s\n' "$MIX,$SERVE" "$STORE,$SERVE" | record_shop perf.data
    assert_equal "$(count_samples --focus '^mix$')" 1
    assert_equal "$(count_samples --focus '^mix$' --no-inline)" 0
}

test_cgroups_include_those_below() {
    mkrec perf.data <<'END'
raw type=19 body=u64:1,name:/shop
raw type=19 body=u64:2,name:/shop/web
raw type=19 body=u64:3,name:/shopping
sample ip=1 cgroup=1
sample ip=1 cgroup=2 count=2
sample ip=1 cgroup=3 count=4
END
    assert_equal "$(count_samples --cgroup /shop)" 3
    assert_equal "$(count_samples --cgroup shop/web/,/shopping)" 6
    assert_equal "$(count_samples --cgroup /)" 7
    echo 'sample ip=1' | mkrec perf.data
    run 1 perfatlas script --cgroup /shop
    assert_has err 'record with --all-cgroups'
}

test_time_from_the_start() {
    local form
    for form in file pipe; do
        printf 'sample ip=1 time=%s\n' 100.2 101.6 101.7 101.9 102 | mkrec perf.data form=$form
        assert_equal "$(count_samples --time +1.5,+1.7)" 2
        assert_equal "$(count_samples --time +1.5,)" 3
        assert_equal "$(count_samples --time ,+1.4)" 2
        assert_equal "$(count_samples --time 101.8,+9)" 2
    done
    run 2 perfatlas script --time +2,+1
}

test_lists_from_files() {
    usual_shop
    printf '\xef\xbb\xbflookup\r\n\r\n  store \r\n' >names
    assert_equal "$(count_samples --symbols file://names)" 4
    assert_equal "$(count_samples --symbols "serve,file://$PWD/names")" 6
    assert_equal "$(count_samples --pid file://<(echo 100))" 20
    run 1 perfatlas script --symbols file://absent
    assert_has err absent
    : >names
    run 1 perfatlas script --symbols file://names
    assert_has err 'names lists nothing'
}

test_an_empty_result_names_its_filter() {
    usual_shop
    local command
    for command in report script export; do
        run 0 perfatlas $command --comms shop --symbols absent
        assert_has err 'perf.data: --symbols keeps none of the 20 samples$'
    done
    run 0 perfatlas script --symbols hash --ignore hash
    assert_has err 'ignore keeps none of the 14 samples that the other filters leave'
    run 1 perfatlas flamegraph --time 5,6
    assert_has err 'time keeps none .* runs from 1\.003000 to 1\.022000, which is \+0 to \+0\.019000'
    run 0 perfatlas script --symbols hash
    assert_lacks err keeps
}

test_branches_are_filtered_by_their_ends() {
    build_shop
    record_shop perf.data <<END
sample ip=$HASH branches=$SERVE/$STORE,$STORE/$LOOKUP,$SERVE/$LOOKUP
sample ip=$STORE branches=$SERVE/$HASH
END
    expect_rows --sort symbol_from,symbol_to --symbols store <<'END'
25.00% [.] serve [.] store
25.00% [.] store [.] lookup
END
}

test_events_of_one_name_stay_apart_in_a_merge() {
    build_shop
    record_shop perf.data <<END
event name=cpu-clock
event name=cpu-clock
sample event=0 ip=$HASH
sample event=1 ip=$STORE
END
    expect_rows -i perf.data -i perf.data -n --sort sym <<<$'100.00% 2 [.] hash\n100.00% 2 [.] store'
    run 0 perfatlas diff perf.data perf.data
    assert_equal "$(rows <out | grep -c '100.00% *100.00%')" 2
}

test_hybrid_cores_share_an_event_name() {
    build_shop
    record_shop perf.data <<END
event name=cpu_atom/cycles/P type=0
event name=cpu_core/cycles/P type=0
event name=cpu_core/mem-loads,ldlat=30/P type=4
event name=faults config=2
sample event=0 ip=$HASH count=2
sample event=1 ip=$STORE count=3
sample event=2 ip=$LOOKUP count=4
sample event=3 ip=$SERVE count=8
END
    assert_equal "$(count_samples --event cycles)" 5
    assert_equal "$(count_samples --event cycles:P,faults)" 13
    assert_equal "$(count_samples --event cpu_core/mem-loads,ldlat=30/P,cpu_atom/cycles)" 6
    run 0 perfatlas export --weight samples
    assert_text out <<<$'shop;hash 2\nshop;store 3'
    run 0 perfatlas flamegraph --format svg
    assert_has out '5 samples of cycles:P'
    run 0 perfatlas flamegraph --format svg --event cpu_core/cycles
    assert_has out '3 samples of cpu_core/cycles/P'
}

test_output_names_that_promise_another_format() {
    usual_shop
    run 2 perfatlas flamegraph -o profile.PNG
    assert_has err 'does not write .PNG files; .*profile.svg'
    run 2 perfatlas report -o profile.html
    run 2 perfatlas export -o profile.json
    assert_has err 'choose --format firefox'
    run 2 perfatlas flamegraph -o profile.pb.gz
    run 2 perfatlas diff perf.data perf.data -o 1
    assert_equal "$(ls -d profile* 1 2>/dev/null || true)" ''
    run 0 perfatlas report -t, -o profile.csv
    run 0 perfatlas diff perf.data perf.data -o ./1
}

test_a_live_pipe_is_printed_as_it_comes() {
    printf '%s\n' 'sample ip=0x1234' round 'sample ip=0x5678' round round | mkrec stream form=pipe
    mkfifo live
    perfatlas script -q -F ip -i live >out &
    local tries
    {
        cat stream
        for ((tries = 0; tries < 600; tries++)); do
            ! grep -q 1234 out || break
            sleep 0.1
        done
    } >live
    wait $!
    ((tries < 600)) || fail "nothing was printed until the pipe closed"
    assert_text out <<<$'1234\n5678'
}
