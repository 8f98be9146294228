# shellcheck shell=bash
# shellcheck source=tests/programs/report/shop.sh
source "$ROOT/tests/programs/report/shop.sh"

test_flat_table_has_perfs_layout() {
    usual_shop
    run 0 perfatlas report --no-children -g none -n
    diff -u - out <<'END'
# To display the perf.data header info, please use --header/--header-only options.
#
#
# Total Lost Samples: 0
#
# Samples: 20  of event 'cpu-clock'
# Event count (approx.): 20000
#
# Overhead       Samples  Command  Shared Object  Symbol
# ........  ............  .......  .............  ..........
#
    70.00%            14  shop     shop           [.] hash
    15.00%             3  shop     shop           [.] lookup
    10.00%             2  shop     shop           [.] serve
     5.00%             1  shop     shop           [.] store


END
}

test_children_and_callees_are_the_default() {
    usual_shop
    expect_rows --sort dso,sym --percent-limit 68 <<'END'
100.00% 10.00% shop [.] serve
|
---serve
70.00% 70.00% shop [.] hash
|
---serve
END
    run 0 perfatlas report -q
    sed -n '1,12s/ *$//p' out | diff -u - <(
        cat <<'END'
   100.00%    10.00%  shop     shop           [.] serve
            |
            ---serve
               |
               |--65.00%--lookup
               |          |
               |           --50.00%--hash
               |
                --25.00%--store
                          |
                           --20.00%--hash

END
    )
}

test_graph_layouts() {
    usual_shop
    local hash=(--no-children --symbols hash --sort 'dso,sym')
    expect_rows "${hash[@]}" <<'END'
70.00% shop
|
---hash
|
|--50.00%--lookup
| serve
|
--20.00%--store
serve
END
    expect_rows "${hash[@]}" -g fractal,30 <<'END'
70.00% shop
|
---hash
|
|--71.43%--lookup
| serve
--28.57%--[...]
END
    expect_rows "${hash[@]}" -g flat,0.5,1,period <<'END'
70.00% shop
10000
hash
lookup
serve
END
    expect_rows "${hash[@]}" -g folded,caller,count <<'END'
70.00% shop
10 serve;lookup;hash
4 serve;store;hash
END
    expect_rows "${hash[@]}" -G -g folded,25 <<'END'
70.00% shop
50.00% serve;lookup;hash
END
}

test_recursion_counts_once() {
    build_shop
    record_shop perf.data <<END
sample chain=user,$HASH,$LOOKUP,$STORE,$LOOKUP,$SERVE count=3
sample chain=user,$LOOKUP,$LOOKUP,$SERVE
END
    expect_rows -g none --sort sym <<'END'
100.00% 25.00% [.] lookup
100.00% 0.00% [.] serve
75.00% 75.00% [.] hash
75.00% 0.00% [.] store
END
}

test_inline_frames_and_source_lines() {
    build_shop
    record_shop perf.data <<END
sample chain=user,$MIX,$SERVE count=3
sample chain=user,$STORE,$SERVE
END
    local source=$ROOT/tests/programs/report/shop.c line
    line=$(grep -n in_mix "$source" | cut -d: -f1)
    run 0 perfatlas report -g none
    assert_has out '75.00% +0.00% .* mix \(inlined\)$'
    assert_has out '75.00% +75.00% .* hash$'
    run 0 perfatlas report --no-children -g folded,srcline
    assert_has out "^75.00% mix shop.c:$line \\(inlined\\);hash shop.c:[0-9]+;serve shop.c:"
    run 0 perfatlas report --no-inline
    assert_lacks out mix
    run 0 perfatlas report --no-children -g none --sort srcline
    assert_has out "75.00% +shop.c:$line\$"
    expect_rows --no-children -g none --sort srcfile --full-source-path <<<"100.00% $source"
}

test_other_spellings_of_perf() {
    usual_shop
    local flat=(--no-children -g none --percent-limit 50)
    expect_rows "${flat[@]}" --sort overhead,sym <<<'70.00% [.] hash'
    expect_rows "${flat[@]}" --sort period,sym <<<'70.00% 14000 [.] hash'
    expect_rows "${flat[@]}" --sort sample,sym <<<'70.00% 14 [.] hash'
    expect_rows "${flat[@]}" --sort +pid <<<'70.00% shop shop [.] hash 100:shop'
    run 2 perfatlas report --sort +
    run 0 perfatlas report --time 0,9
    assert_has out "^# Samples: 20  of event 'cpu-clock' \(time slices: 0,9\)$"
}

test_sort_keys() {
    threads_shop
    expect_rows --no-children -g none --sort pid,cpu <<'END'
60.00% 100:shop 000
40.00% 101:io worker 001
END
    expect_rows --no-children -g none --sort tgid -s dso <<'END'
90.00% 100:shop shop
10.00% 100:shop libgone.so
END
    expect_rows --no-children -g none --sort comm,symbol --show-total-period <<'END'
60.00% 6000 shop [.] hash
30.00% 3000 io worker [.] store
10.00% 1000 io worker [.] [libgone.so]
END
    assert_has err '10.0% of samples have no name'
    run 0 perfatlas report --hide-unresolved
    assert_lacks out unknown
}

test_filters_keep_shares_of_the_whole() {
    threads_shop
    local flat=(--no-children -g none --sort 'comm,sym')
    expect_rows "${flat[@]}" --comms 'io worker' --dsos shop <<<'30.00% [.] store'
    assert_has out '^# comm: io worker$'
    expect_rows "${flat[@]}" --tid 100 <<<'60.00% shop [.] hash'
    expect_rows "${flat[@]}" --tid 100 --percentage relative <<<'100.00% shop [.] hash'
    # As in perf, other CPUs are no part of the whole.
    expect_rows "${flat[@]}" --cpu 0 <<<'100.00% shop [.] hash'
    expect_rows "${flat[@]}" --pid 7 </dev/null
    assert_has err 'pid keeps none of the 10 samples'
}

test_separator_stays_out_of_names() {
    threads_shop
    run 0 perfatlas report --no-children -g none --sort comm,cpu -t w -q
    assert_has out '^ 40.00% +wio .orkerw001$'
}

test_events_and_groups() {
    events_shop
    expect_rows --no-children -g none --sort sym <<'END'
75.00% [.] hash
25.00% [.] store
100.00% [.] lookup
END
    assert_has out "^# Samples: 2  of event 'faults'"
    expect_rows --no-children -g none --sort sym --event faults <<<'100.00% [.] lookup'

    {
        event_samples
        echo 'feature id=17 body=u32:1,string:{anon_group},u32:0,2'
    } | record_shop perf.data
    expect_rows --no-children -g none --sort sym -n <<'END'
75.00% 0.00% 3 0 [.] hash
25.00% 0.00% 1 0 [.] store
0.00% 100.00% 0 2 [.] lookup
END
    assert_has out "^# Samples: 6  of events 'anon group \\{ cycles, faults \\}'"
    run 0 perfatlas report --no-group
    assert_has out "of event 'faults'"
}

test_branch_stacks() {
    build_shop
    record_shop perf.data <<END
sample ip=$HASH branches=$LOOKUP/$HASH/0x52,$SERVE/$LOOKUP/1,$LOOKUP/$HASH/0x52 count=2
sample ip=$STORE branches=$LOOKUP/$HASH/0x52,$SERVE/$STORE/1
END
    expect_rows -n <<'END'
62.50% 5 shop shop [.] lookup [.] hash 5
25.00% 2 shop shop [.] serve [.] lookup -
12.50% 1 shop shop [.] serve [.] store -
END
    assert_has out '^# Samples: 3 '
    expect_rows --sort mispredict <<<$'62.50% N\n37.50% Y'
    expect_rows --no-branch-stack --sort sym <<<$'66.67% [.] hash\n33.33% [.] store'
}

test_recordings_of_two_machines_merge() {
    usual_shop
    mkdir other
    build_shop_as other/shop 100
    echo "sample chain=user,$STORE,$SERVE count=20" | record_shop other.data endian=big host=far
    expect_rows -i perf.data -i other.data --no-children -g folded,20 -n --sort sym <<'END'
52.50% 21 [.] store
52.50% store;serve
35.00% 14 [.] hash
25.00% hash;lookup;serve
7.50% 3 [.] lookup
5.00% 2 [.] serve
END
}

test_headers_and_stats() {
    usual_shop
    run 0 perfatlas report --header-only
    assert_has out '^# hostname : testhost'
    assert_lacks out 'Samples:'
    run 0 perfatlas report --header
    assert_has out '^# hostname : testhost'
    assert_has out '\[\.\] hash'
    run 0 perfatlas report --stats
    assert_has out 'SAMPLE events: +20'
}

test_mistakes_are_named() {
    build_shop
    echo "sample ip=$HASH" | record_shop perf.data
    run 2 perfatlas report --sort sym,colour
    assert_has err "no key 'colour'"
    run 2 perfatlas report -g graph,sideways
    assert_has err "'sideways'"
    run 2 perfatlas report --percent-limit nan
    run 1 perfatlas report --sort cycles
    assert_has err 'perf record -b'
    expect_rows -g callee --sort sym <<<'100.00% [.] hash'
    assert_has err 'perf record -g'
}

test_threads_do_not_change_reports() {
    build_shop
    local places=("$HASH" "$MIX" "$LOOKUP" "$STORE" "$SERVE" 0x9000 0x9010) i
    for ((i = 0; i < 686; i++)); do
        echo "sample tid=$((100 + i % 5)) count=30" \
            "chain=user,${places[i % 7]},${places[i / 7 % 7]},${places[i / 49 % 7]}"
    done | record_shop perf.data
    local command
    for command in 'report -g graph,0 --sort pid,sym' 'export' 'export --format pprof'; do
        # shellcheck disable=SC2086
        perfatlas $command -q --jobs 1 -o one && perfatlas $command -q --jobs 8 -o eight
        [[ -s one ]] || fail "$command wrote nothing"
        cmp one eight
    done
}

# Only rows of the program: perf's names for the kernel depend on its version, and it can count a
# sample that the filter rejects in the row of a caller.
test_agrees_with_perf() {
    need_perf_record
    gcc -O1 -fno-omit-frame-pointer -o slower "$ROOT/tests/programs/report/slower.c"
    perf record -q -e cpu-clock:u -g ./slower
    local flags
    for flags in '-g none -n' '--no-children -g folded,0' '--no-children -g graph,callee'; do
        # shellcheck disable=SC2086
        perf report --stdio --no-inline --symbols parse,check,print $flags \
            2>/dev/null | rows | sed '/ libc\.so/d' | squeeze | sort >theirs
        # shellcheck disable=SC2086
        perfatlas report --no-inline --symbols parse,check,print $flags |
            rows | sed '/ libc\.so/d' | squeeze | sort >ours
        assert_has ours 'parse$'
        diff -u theirs ours
    done
}

# Enough to outgrow the first tables, with records large enough to be kept in stock.
test_threads_count_and_order_thousands_of_rows() {
    local i
    for ((i = 0; i < 6000; i++)); do
        echo "sample ip=$((0x10000 + i * 7919 % 4001 * 16)) period=$((1 + i % 3)) raw=zeros:1100"
    done >samples
    mkrec perf.data <samples
    awk -F '[ =]' '{ sum[$3] += $5 } END { for (ip in sum) printf "%d 0x%x\n", sum[ip], ip }' \
        samples | sort -k1,1nr -k2,2 >expected
    for i in 1 2 5; do
        run 0 perfatlas report -q --jobs "$i" --sort period,addr
        awk 'NF { print $2, $3 }' out | diff expected -
    done
}
