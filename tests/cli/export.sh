# shellcheck shell=bash
# shellcheck source=tests/programs/report/shop.sh
source "$ROOT/tests/programs/report/shop.sh"

sum_of_weights() {
    awk '{ sum += $NF } END { printf "%.0f\n", sum }'
}

test_folded_stacks() {
    usual_shop
    run 0 perfatlas export --format folded
    diff -u - out <<'END'
shop;serve 2000
shop;serve;lookup 3000
shop;serve;lookup;hash 10000
shop;serve;store 1000
shop;serve;store;hash 4000
END
    run 0 perfatlas export --weight samples --symbols store,serve -o stacks
    assert_text stacks <<<$'shop;serve 2\nshop;serve;store 1'
}

test_folded_frames_of_every_kind() {
    build_shop
    record_shop perf.data <<END
kernel start=0xffffffff81000000
mmap start=0x7000000 path=/missing/libgone.so build_id=aabbccdd
sample chain=user,$MIX,$SERVE
sample chain=kernel,0xffffffff81000010,user,0x7000010,0x9999
sample chain=kernel,0xffffffff81000020,user,0x7000020,0x9998
END
    run 0 perfatlas export --weight samples --mark-kinds
    assert_text out <<'END'
shop;[unknown];[libgone.so];[kernel.kallsyms]_[k] 2
shop;serve;hash;mix_[i] 1
END
}

test_folded_names_cannot_forge_frames_or_weights() {
    build_shop
    objcopy --redefine-sym 'hash=<[u8; 4] as Sum>::add' --redefine-sym 'store=job 12' shop
    record_shop perf.data <<END
comm name="a b;c\nd 9"
sample ip=$HASH
sample ip=$STORE
END
    run 0 perfatlas export --weight samples
    diff -u - out <<'END'
a_b:c\x0ad_9;<[u8: 4] as Sum>::add 1
a_b:c\x0ad_9;job_12 1
END
}

test_folded_takes_one_event() {
    events_shop
    run 0 perfatlas export
    assert_equal "$(sum_of_weights <out)" 1000
    assert_has err 'here cycles; .* faults, with --event'
    run 0 perfatlas export --event faults
    assert_text out <<<'shop;serve;lookup 2'
    assert_text err </dev/null
}

test_events_picked_in_a_merge() {
    events_shop
    printf '%s\n' 'event name=cycles:u type=0' "sample ip=$HASH count=5" | record_shop user.data
    local both=(-i perf.data -i user.data)
    run 0 perfatlas export "${both[@]}" --weight samples --event cycles
    assert_equal "$(sum_of_weights <out)" 9
    assert_text err </dev/null
    run 0 perfatlas export "${both[@]}" --weight samples --event faults
    assert_text out <<<'shop;serve;lookup 2'
    run 0 perfatlas report -i user.data -i perf.data --event faults
    assert_equal "$(grep '^# Samples' out | squeeze)" "# Samples: 2 of event 'faults'"
    run 1 perfatlas export "${both[@]}" --event misses
    assert_has err 'they have cycles, faults, cycles:u$'
}

test_folded_weights_sum_to_the_total() {
    local demo=(-q -i "$FIXTURES/demo/perf.data" --buildid-dir "$FIXTURES/demo/buildid-cache")
    perfatlas script "${demo[@]}" -F period >periods
    assert_equal "$(perfatlas export "${demo[@]}" | sum_of_weights)" "$(sum_of_weights <periods)"
    assert_equal "$(perfatlas export "${demo[@]}" --weight samples | sum_of_weights)" \
        "$(wc -l <periods)"
}

pprof() {
    GOCACHE=$CACHE/go go tool pprof "$@"
}

test_pprof_shows_the_totals_of_report() {
    need_command go
    usual_shop
    run 0 perfatlas export --format pprof -o period.gz
    pprof -top -unit ns period.gz >top
    assert_has top '^File: shop'
    assert_has top 'of 20000ns total'
    perfatlas export --weight samples -o samples.pprof
    pprof -top samples.pprof | awk '$2 ~ /^[0-9.]+%$/ { print $1, $4, $6 }' >top
    assert_text top <<'END'
14 14 hash
3 13 lookup
2 20 serve
1 5 store
END
}

test_pprof_has_mappings_lines_labels_and_events() {
    need_command go
    events_shop
    echo "sample tid=101 chain=user,$MIX,$SERVE" | record_shop more.data
    perfatlas export -i perf.data -i more.data -o profile.pb.gz
    pprof -raw profile.pb.gz >raw
    assert_has raw '^cycles/count(\[dflt\])? faults/count cpu-clock/nanoseconds$'
    assert_has raw "/shop $(readelf -n shop | sed -n 's/.*Build ID: //p') \\[FN\\]"
    assert_has raw 'comm:\[shop\]'
    assert_has raw 'tid:\[101'
    local line
    line=$(grep -n in_mix "$ROOT/tests/programs/report/shop.c" | cut -d: -f1)
    grep -A1 " mix .*/shop.c:$line" raw >location
    assert_has location '^ +hash .*/shop.c:'
}

test_pprof_lists_the_program_first_without_a_leaf_in_it() {
    need_command go
    build_shop
    for callers in ",$SERVE" ''; do
        record_shop perf.data <<END
mmap start=0x7000000 path=/missing/libgone.so build_id=aabbccdd
sample chain=user,0x7000010$callers
END
        run 0 perfatlas export -o profile.pb.gz
        pprof -top profile.pb.gz >top
        assert_has top '^File: shop'
    done
}

test_export_mistakes_are_named() {
    usual_shop
    run 2 perfatlas export --format json
    assert_has err "'json'"
    run 2 perfatlas export --weight grams
    assert_has err "'grams'"
}
