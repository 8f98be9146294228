# shellcheck shell=bash
# Samples as JSON lines, CSV and Parquet, and SQL on them. DUCKDB is a conda prefix, if there is one.
# shellcheck source=tests/programs/report/shop.sh
source "$ROOT/tests/programs/report/shop.sh"

need_duckdb() {
    [[ -e ${DUCKDB:-}/lib/libduckdb.so && ! ${EMULATED:-} ]] || skip "needs DuckDB"
    export PERFATLAS_DUCKDB=$DUCKDB/lib/libduckdb.so
    # A sanitizer would load this machine's older C++ library first.
    mkdir bin
    printf '#!/bin/sh\nLD_PRELOAD=%s ASAN_OPTIONS=%s exec "%s" "$@"\n' "$DUCKDB/lib/libstdc++.so.6" \
        "$ASAN_OPTIONS:verify_asan_link_order=0" "$BUILD/perfatlas" >bin/perfatlas
    chmod +x bin/perfatlas
    PATH=$PWD/bin:$PATH
}

HOSTILE=("=cmd|' /C calc'!A0" '+1,"two"; --' '@a\b' "-x'); DROP VIEW samples; é")

hostile_recording() {
    local i
    for i in "${!HOSTILE[@]}"; do
        printf '%x 100 %s\n' $((0x1000 + i * 0x100)) "${HOSTILE[i]}"
    done >perf-100.map
    mkrec perf.data <<'END'
event name=cycles type=0
event name=faults config=2
comm name="=a\nb"
mmap start=0x1000
sample chain=user,0x1010,0x1110 count=3
sample chain=user,0x1110,0x1210
sample chain=user,0x1210,0x1310 event=1 period=7
sample chain=user,0x1310,0x9000 event=1 period=9
END
}

test_json_lines_have_the_documented_columns() {
    build_shop
    record_shop perf.data host=web1 <<END
clock wall=1790000000 time=1
sample chain=user,$MIX,$SERVE time=3.5 cpu=2
sample chain=user,0x9000,$SERVE cpu=3
END
    run 0 perfatlas export -o samples.jsonl --label 'tier=a b'
    jq -c 'del(.srcline, .build_id)' samples.jsonl >got
    diff - got <<'END'
{"recording":"perf.data","host":"web1","arch":"x86_64","event":"cpu-clock","time":3500000000,"wall_time":"2026-09-21T14:13:22.500000Z","pid":100,"tid":100,"comm":"shop","cpu":2,"cgroup":null,"samples":1,"period":1000,"sym":"hash","dso":"shop","reason":null,"stack":["mix","hash","serve"],"stack_dso":["shop","shop","shop"],"stack_kind":"iuu","stack_end":"as-recorded","tier":"a b"}
{"recording":"perf.data","host":"web1","arch":"x86_64","event":"cpu-clock","time":3501000000,"wall_time":"2026-09-21T14:13:22.501000Z","pid":100,"tid":100,"comm":"shop","cpu":3,"cgroup":null,"samples":1,"period":1000,"sym":"[unknown]","dso":"[unknown]","reason":"no-mapping","stack":["[unknown]","serve"],"stack_dso":["[unknown]","shop"],"stack_kind":"Nu","stack_end":"as-recorded","tier":"a b"}
END
    local source=$ROOT/tests/programs/report/shop.c column
    assert_equal "$(jq -r 'select(.cpu == 2) | .srcline, .build_id' samples.jsonl | xargs)" \
        "$source:$(grep -n in_mix "$source" | cut -d: -f1) $(readelf -n shop | sed -n 's/.*Build ID: //p')"
    for column in $(jq -r 'del(.tier) | keys[]' samples.jsonl); do
        assert_has "$ROOT/docs/tables.md" "\`$column\`"
    done
}

test_csv_cells_stay_text() {
    hostile_recording
    run 0 perfatlas export --format csv -F comm,sym,stack,period --event cycles,faults
    python3 - "${HOSTILE[@]}" <<'END'
import csv, json, sys
rows = list(csv.DictReader(open("out", encoding="utf-8", newline="")))
names = sys.argv[1:]
assert [row["sym"] for row in rows[2:]] == ["'" + name for name in names], rows
assert json.loads(rows[0]["stack"]) == names[:2], rows
assert rows[0]["comm"] == "'=a\\x0ab" and rows[-1]["period"] == "9", rows
END
    run 2 perfatlas export --format csv -F sym,colour
    assert_has err "no column 'colour'; the columns are .*stack"
    run 2 perfatlas export --format csv --label sym=x
    run 2 perfatlas export --format csv --label 'a b=x'
    run 2 perfatlas export --format folded --label a=x
}

test_threads_sum_equal_rows_in_each_interval() {
    build_shop
    record_shop perf.data <<END
clock wall=1790000000.25 time=1
sample ip=$HASH time=2 count=3000
sample ip=$STORE count=10
END
    run 0 perfatlas export --format csv -F wall_time,sym,samples,period --aggregate 2 --jobs 4
    assert_text out <<'END'
wall_time,sym,samples,period
2026-09-21T14:13:20.000000Z,hash,750,750000
2026-09-21T14:13:22.000000Z,hash,2000,2000000
2026-09-21T14:13:24.000000Z,hash,250,250000
2026-09-21T14:13:24.000000Z,store,10,10000
END
    perfatlas export --format jsonl --jobs 1 >one
    perfatlas export --format jsonl --jobs 4 | cmp - one
}

test_export_memory_does_not_grow_with_the_samples() {
    build_shop
    awk -v chain="$HASH,$SERVE" 'BEGIN { for (i = 0; i < 300; i++) print "sample count=1000 chain=user," chain "\nround" }' |
        record_shop perf.data
    within_megabytes 24 export --format jsonl -o /dev/null
}

test_without_duckdb_the_error_says_how_to_get_it() {
    usual_shop
    PERFATLAS_DUCKDB=/absent run 1 perfatlas query 'SELECT 1'
    assert_has err 'conda-forge libduckdb'
    PERFATLAS_DUCKDB=/absent run 1 perfatlas export -o samples.parquet
    [[ ! -e samples.parquet ]]
}

test_duckdb_reads_our_parquet_with_reports_totals() {
    need_duckdb
    hostile_recording
    perfatlas report -q --no-children -g none -F sym,period -t $'\t' |
        sed -E '/^$/d; s/^\[.\] //; s/ *\t */\t/' >expected
    assert_equal "$(wc -l <expected)" 4
    local flags
    for flags in '' '--aggregate 10'; do
        # shellcheck disable=SC2086
        run 0 perfatlas export -o samples.parquet $flags
        "$DUCKDB/bin/duckdb" -noheader -list -separator $'\t' -c "SELECT sym, sum(period) FROM 'samples.parquet'
            WHERE stack[1] = sym GROUP BY event, sym ORDER BY event, sym" | diff expected -
    done
}

test_query_prints_tables_csv_and_json() {
    need_duckdb
    usual_shop
    local totals='SELECT sym, sum(period) AS total FROM samples GROUP BY 1 ORDER BY 2 DESC LIMIT 2;'
    run 0 perfatlas query "$totals"
    diff - out <<<$'sym     total\n------  -----\nhash    14000\nlookup   3000'
    run 0 perfatlas query "$totals" -o totals.json
    assert_equal "$(jq -c . totals.json)" '[{"sym":"hash","total":14000},{"sym":"lookup","total":3000}]'
    run 0 perfatlas query --format csv "SELECT '=' || sym AS s, -period AS n, stack, cpu FROM samples LIMIT 1"
    assert_text out <<<$'s,n,stack,cpu\n\'=hash,-1000,"[hash, lookup, serve]",'
    # Two scans at once, and none of a column.
    run 0 perfatlas query --format csv --symbols hash,store \
        'SELECT count(*) AS n, (SELECT count(*) FROM samples) AS m FROM samples a JOIN samples b USING (sym)'
    assert_text out <<<$'n,m\n197,15'
    run 1 perfatlas query 'SELECT colour FROM samples'
    assert_has err 'column "colour" not found'
    run 0 perfatlas query --format csv "SELECT current_setting('autoinstall_known_extensions') AS on"
    assert_has out '^false$'
    run 1 perfatlas query 'SELECT * FROM samples' --time 3h,
    assert_has err 'expected START,STOP'
}

test_query_reads_only_what_it_needs() {
    need_duckdb
    need_command strace
    build_shop
    objcopy --only-keep-debug shop shop.debug
    objcopy --strip-debug --add-gnu-debuglink=shop.debug shop
    usual_samples | record_shop perf.data
    local column
    for column in period srcline; do
        ASAN_OPTIONS=detect_leaks=0 strace -f -e trace=openat -o "$column.calls" \
            env LSAN_OPTIONS=detect_leaks=0 perfatlas query "SELECT max($column) FROM samples" >out
    done
    assert_has srcline.calls 'shop.debug'
    assert_lacks period.calls 'shop.debug'
}

test_a_folder_is_all_that_lies_below_it() {
    need_duckdb
    build_shop
    mkdir -p fleet/{a,b,_work}
    usual_samples | record_shop fleet/a/perf.data.1 host=a
    usual_samples | record_shop b.data host=b
    perfatlas pack -q -i b.data -o fleet/b/b.atlas >/dev/null
    usual_samples | record_shop c.data host=c
    perfatlas export -i c.data -o "fleet/it's [c]*.parquet"
    cp c.data fleet/_work
    echo notes >fleet/README
    run 0 perfatlas query -i fleet --format csv 'SELECT host, count(*) AS n FROM samples GROUP BY 1 ORDER BY 1'
    assert_text out <<<$'host,n\na,20\nb,20\nc,20'
    expect_rows -i fleet --no-children -g none -n --sort sym --percent-limit 50 <<<'70.00% 42 [.] hash'
    mkdir empty
    run 1 perfatlas report -i empty
}

test_tracepoint_fields_are_columns() {
    perf record -q -e sched:sched_switch -e sched:sched_process_exec -- sh -c 'sleep 0.01; true' &>/dev/null ||
        skip "needs perf record with tracepoints"
    run 0 perfatlas export --format jsonl
    diff <(perf script -F trace | grep -o 'next_pid=[0-9]*') <(jq -r 'select(.next_pid) | "next_pid=\(.next_pid)"' out)
    assert_equal "$(jq -r 'select(.filename) | .trace_pid == .pid' out | uniq)" true
}

test_tables_come_back_as_reports_and_pictures() {
    need_duckdb
    build_shop
    {
        usual_samples
        echo "sample chain=kernel,0xffffffff81000000,user,$MIX,0x9000 tid=101 cpu=1"
    } | record_shop perf.data
    perfatlas export -q -o all.parquet
    perfatlas export -q -o summed.parquet --aggregate 1
    local command table
    for command in 'report -n -g none' 'report --no-inline --no-children -g folded --sort pid,dso,sym' \
        'report -g none --focus store --sort sym' 'export --mark-kinds --cpu 1'; do
        for table in all summed; do
            # shellcheck disable=SC2086
            diff <(perfatlas $command -q | sort) <(perfatlas $command -q -i $table.parquet | sort)
        done
    done
    run 0 perfatlas flamegraph -i all.parquet --base perf.data --format svg
    assert_has out '<title>lookup \(13 samples, 61.90%, own share \+0.00'
    run 0 perfatlas flamegraph -i all.parquet -o page.html
    run 0 perfatlas diff perf.data summed.parquet
    assert_equal "$(rows <out | awk '{ print $3, $4 }' | uniq)" '+0.00% +0'

    run 0 perfatlas query -i all.parquet \
        "COPY (SELECT stack, sum(period) AS period FROM samples WHERE tid = 100 GROUP BY 1) TO 'own.parquet'"
    expect_rows -i own.parquet -g none --sort sym --percent-limit 68 <<<$'100.00% 10.00% [.] serve\n70.00% 70.00% [.] hash'
    run 1 perfatlas report -i all.parquet --sort srcline
    assert_has err 'is a table.*perfatlas query'
    run 1 perfatlas script -i all.parquet
    assert_has err 'Parquet'
    head -c 200 all.parquet >cut.parquet
    run 1 perfatlas report -i cut.parquet
    assert_has err 'cut.parquet'
}
