# shellcheck shell=bash
# Reports with more unnamed addresses than are kept in memory.

# chains COUNT: lines of a command, a period, and the addresses of a chain in no mapping. Most occur
# a few times, far apart, and some twice in one chain. 7777 is rare at first, and common in the end.
chains() {
    awk -v count="$1" 'BEGIN {
        for (i = 0; i < count; i++) {
            leaf = i % 3 ? 4096 + i % 2 : 1000000 + i % (count / 2)
            middle = i > count * 0.9 || i == 7 ? 7777 : 1000000 + i * 7 % count
            print i % 5 ? "tool" : "longer-name", 1 + i % 7, leaf, middle, i % 4 ? 8192 : middle
        }
    }'
}

record_chains() {
    awk 'BEGIN { print "comm pid=1 name=tool\ncomm pid=2 name=longer-name" }
        { print "sample pid=" ($1 == "tool" ? 1 : 2), "period=" $2, "chain=user," $3 "," $4 "," $5 }
        NR % 1000 == 0 { print "round" }' | mkrec perf.data
}

test_threads_count_each_rare_address() {
    chains 40000 | tee chains | record_chains
    awk '{ samples[$1 " " $3]++; period[$1 " " $3] += $2; samples[$1 " " $4] += 0; samples[$1 " " $5] += 0 }
        END { for (row in samples) { split(row, key); printf "%d %d %s 0x%016x\n", samples[row], period[row], key[1], key[2] } }' \
        chains | sort >expected
    run 0 perfatlas report -q -g none -n --show-total-period --sort comm,sym --jobs 3
    awk 'NF { print $3, $4, $5, $7 }' out | sort | diff expected - >&2
}

# Sorting by source line is the same here, but keeps every address in memory.
test_rare_addresses_change_neither_order_nor_graphs() {
    chains 40000 | record_chains
    local words flags
    for words in '--children' '--no-children' '-g callee' '-g folded,0.01' '-g none' \
        '--no-children -g none' '--percent-limit 0.003'; do
        read -ra flags <<<"$words"
        run 0 perfatlas report -q "${flags[@]}" --sort comm,sym,srcfile --jobs 1
        sed 's/ *$//' out >expected
        run 0 perfatlas report -q "${flags[@]}" --sort comm,sym --jobs 3
        sed 's/ *$//' out | diff expected - >&2
    done
    run 0 perfatlas report --sort comm,dso --percent-limit 1
    assert_has out '%--0x1e61$'
}

test_threads_keep_rare_rows_in_their_own_tables() {
    {
        printf '%s\n' 'event fields=ip,tid,time,cpu,period,identifier,chain' \
            'event name=other config=1 fields=ip,tid,time,cpu,period,identifier,chain'
        chains 30000 | awk '{ print "sample event=" NR % 2, "cpu=" NR % 3, "period=" $2, "chain=user," $3 "," $4 "," $5 }
            NR % 1000 == 0 { print "round" }'
    } | mkrec perf.data
    local grouping
    for grouping in --group --no-group; do
        run 0 perfatlas report -q "$grouping" --sort sym,cpu,srcfile --jobs 1
        sed 's/ *$//' out >expected
        assert_has expected '0x0*f4241 +002$'
        run 0 perfatlas report -q "$grouping" --sort sym,cpu --jobs 6
        sed 's/ *$//' out | diff expected - >&2
    done
}

test_rare_addresses_take_no_memory() {
    chains 200000 | record_chains
    within_megabytes 32 report
    mv out spooled
    TMPDIR=absent run 0 "$PLAIN_BUILD/perfatlas" report
    cmp out spooled
}

test_address_zero_is_not_taken_for_the_rare_ones() {
    {
        printf '%s\n' 'event fields=ip,tid,time,period,identifier,chain' \
            'event name=flat config=1 fields=ip,tid,time,period,identifier' 'sample event=1 ip=0' \
            'sample event=1 mode=hypervisor ip=0x99' 'sample event=1 mode=hypervisor ip=0 count=500'
        seq -f 'sample chain=user,%.0f' 100000 120000
        seq -f 'sample event=1 ip=%.0f' 200000 201000
    } | mkrec perf.data
    run 0 perfatlas report -n --jobs 1
    assert_has out ' 500 .*\[H\] 0{16}$'
    assert_has out ' 1 .*\[H\] 0x0{14}99$'
}

test_tied_calls_in_one_object_go_by_address() {
    mkrec perf.data <<'END'
mmap start=0x10000 path=/lib.so
sample chain=user,0x10000,0x5000
sample chain=user,0x10040,0x5000
END
    run 0 perfatlas report --sort comm
    assert_equal "$(grep -o '0x100.0' out | xargs)" '0x10040 0x10000'
}
