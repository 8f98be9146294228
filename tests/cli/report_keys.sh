# shellcheck shell=bash
# Sort keys, chosen columns, hierarchies, and the rows of unnamed code.
# shellcheck source=tests/programs/report/shop.sh
source "$ROOT/tests/programs/report/shop.sh"

FLAT=(--no-children -g none)

test_unnamed_functions_have_a_row_each() {
    build_shop
    local hash store
    hash=$(printf 'shop+0x%x' $((HASH))) store=$(printf 'shop+0x%x' $((STORE - 1)))
    strip shop
    record_shop perf.data <<END
mmap start=0x7000000 path=/missing/libgone.so build_id=aabbccdd
sample chain=user,$HASH,0x9000 count=3
sample chain=user,$MIX,0x9010 count=2
sample chain=user,$STORE,0x9020 count=3
sample chain=user,0x7000123,0x9030
sample chain=user,0x7000456,0x9040
END
    expect_rows -g none --sort dso,sym <<END
100.00% 0.00% [unknown] [.] [unknown]
50.00% 50.00% shop [.] $hash
30.00% 30.00% shop [.] $store
20.00% 20.00% libgone.so [.] [unknown]
END
    expect_rows "${FLAT[@]}" --sort sym --dsos libgone.so <<<'20.00% [.] [libgone.so]'
    expect_rows "${FLAT[@]}" --sort sym --symbols "$store" <<<"30.00% [.] $store"
    expect_rows "${FLAT[@]}" --sort addr --dsos libgone.so <<<$'10.00% 0x7000123\n10.00% 0x7000456'
    run 0 perfatlas export --weight samples
    assert_text out <<END
shop;[unknown];[libgone.so] 2
shop;[unknown];$hash 5
shop;[unknown];$store 3
END
    run 0 perfatlas flamegraph --format svg
    assert_has out "<title>${hash/+/\\+} \(5 samples"
}

test_stray_callers_take_no_memory() {
    awk 'BEGIN { for (i = 0; i < 200000; i++) {
        print "sample chain=user," 4096 + i "," 1000000 + i * 7
        if (i % 1000 == 0) print "round" } }' | mkrec perf.data
    within_megabytes 24 report -q -g none --sort sym
    assert_text <(rows <out) <<<'100.00% 100.00% [.] [unknown]'
}

test_hierarchy() {
    threads_shop
    run 0 perfatlas report --hierarchy -g none
    diff -u - <(sed -n '/Overhead/,$p' out | sed '/^$/d') <<'END'
#       Overhead  Command / Shared Object / Symbol
# ..............  ................................
#
    60.00%        shop
       60.00%        shop
          60.00%        [.] hash
    40.00%        io worker
       30.00%        shop
          30.00%        [.] store
       10.00%        libgone.so
          10.00%        [.] [unknown]
END
    expect_rows --hierarchy --sort dso,comm -n --percent-limit 50 -g folded,callee <<'END'
90.00% 9 shop
60.00% 6 shop
60.00% hash;lookup;serve
END
}

test_chosen_columns_order_the_rows() {
    usual_shop
    expect_rows "${FLAT[@]}" -F sym,sample <<<$'[.] hash 14\n[.] lookup 3\n[.] serve 2\n[.] store 1'
    expect_rows -g none -F overhead_children,sym --percent-limit 70 <<<$'100.00% [.] serve\n70.00% [.] hash'
    expect_rows "${FLAT[@]}" -F overhead_us,overhead_sys,comm <<<'100.00% 0.00% shop'
    expect_rows "${FLAT[@]}" -F +period --percent-limit 50 <<<'70.00% 14000 shop shop [.] hash'
    run 2 perfatlas report -F overhead,colour
    assert_has err "fields: there is no key 'colour'"
}

test_column_widths_cut_between_characters() {
    build_shop
    printf '%s\n' 'comm name=aéb' "sample ip=$HASH" | record_shop perf.data
    run 0 perfatlas report -q -w 10,2,0,6
    assert_equal "$(rows <out)" '     100.00%  a   shop           [.] ha'
    run 2 perfatlas report -w wide
}

test_parents_and_ignored_callees() {
    usual_shop
    expect_rows "${FLAT[@]}" --sort sym -p 'lookup|store' <<'END'
50.00% [.] hash lookup
20.00% [.] hash store
15.00% [.] lookup lookup
10.00% [.] serve [other]
5.00% [.] store store
END
    expect_rows "${FLAT[@]}" --sort parent -p store -x <<<'25.00% store'
    expect_rows "${FLAT[@]}" --sort parent -p store -x --percentage relative <<<'100.00% store'
    expect_rows --no-children -g folded --sort sym --ignore-callees '^lo' --percent-limit 50 <<'END'
65.00% [.] lookup
65.00% lookup;serve
END
    expect_rows -g none --sort sym --symbol-filter ook <<<'65.00% 15.00% [.] lookup'
    expect_rows --symbol-filter absent </dev/null
    assert_has err 'symbol-filter leaves no row'
    run 2 perfatlas report -p '('
    assert_has err 'parent \(: '
}

test_keys_of_time_place_and_cgroup() {
    build_shop
    record_shop perf.data <<END
raw type=19 body=u64:7,name:/shop/web
sample ip=$HASH time=2.01 cgroup=7
sample ip=$STORE time=2.12 cgroup=7 count=2
sample ip=$HASH time=2.19 cgroup=8
END
    expect_rows --sort time,overhead,sym <<'END'
25.00% 2.000000 [.] hash
50.00% 2.100000 [.] store
25.00% 2.100000 [.] hash
END
    expect_rows --sort time --time-quantum 1s --ns <<<'100.00% 2.000000000'
    expect_rows --sort cgroup <<<$'75.00% /shop/web\n25.00% N/A'
    expect_rows --sort symoff,symbol_size --symbols store \
        <<<"50.00% [.] store+0x1 $((0x$(nm -S shop | awk '$4 == "store" { print $2 }')))"
    run 2 perfatlas report --time-quantum 3h
    usual_shop
    run 1 perfatlas report --sort cgroup
    assert_has err 'all-cgroups'
}

test_script_prints_any_field() {
    build_shop
    echo "sample chain=user,$HASH,$SERVE regs=7:512" | record_shop perf.data
    run 0 perfatlas script -F comm,build_id,ureg.sp,stack_end
    assert_text out <<<"shop build_id=$(readelf -n shop | sed -n 's/.*Build ID: //p') ureg.SP=512 stack_end=as-recorded"
    run 1 perfatlas script -F socket
    assert_has err 'record with --sample-cpu'
}

test_dump_ends_with_the_counts() {
    usual_shop
    run 0 perfatlas report -D
    assert_equal "$(grep -c PERF_RECORD_SAMPLE out)" 20
    assert_has out 'SAMPLE events: +20'
}

test_guest_and_host_have_their_own_rows() {
    mkrec perf.data <<'END'
sample ip=0xffffffff81000000 count=3
sample ip=0xffffffff81000000 mode=guest_kernel
END
    run 0 perfatlas report --sort sym
    assert_has out '75.00% +\[k\]'
    assert_has out '25.00% +\[g\]'
}

# perf may add two empty columns of IPC.
agree_with_perf() {
    perf report --stdio --no-inline "$@" 2>/dev/null | rows | squeeze | sed 's/ - -$//' | sort >theirs
    perfatlas report -q --no-inline "$@" | rows | squeeze | sort >ours
    [[ -s ours ]] || fail "no rows for $*"
    diff -u theirs ours
}

test_keys_agree_with_perf() {
    need_perf_record
    gcc -O1 -fno-omit-frame-pointer -o slower "$ROOT/tests/programs/report/slower.c"
    perf record -q -e cpu-clock:u --sample-cpu -g ./slower
    local own=("${FLAT[@]}" --symbols 'parse,check,print')
    agree_with_perf "${FLAT[@]}" --hierarchy --sort comm,dso
    agree_with_perf "${own[@]}" -F period,sample,sym
    agree_with_perf "${own[@]}" --sort sym,symbol_size,socket
    agree_with_perf "${own[@]}" --sort time,sym --time-quantum 10ms
    agree_with_perf "${own[@]}" --sort addr
    agree_with_perf "${own[@]}" --sort sym -p '^p' -x
    agree_with_perf "${own[@]}" --symbol-filter r
}

test_tracepoint_keys_agree_with_perf() {
    perf record -q -e sched:sched_switch -e syscalls:sys_enter_write \
        -- sh -c 'sleep 0.01; echo; echo >&2' &>/dev/null || skip "needs perf record with tracepoints"
    agree_with_perf --sort prev_state,fd,comm
    agree_with_perf --sort sched_switch.next_pid,write.count
    run 0 perfatlas report
    assert_has out '# Overhead +Command +Shared Object +Symbol'
    assert_equal "$(grep -c -e '-s trace' err)" 1
    run 2 perfatlas report --sort prev_colour
    assert_has err 'the keys are .*prev_state'
    perf record -q -e sched:sched_switch -- sh -c 'sleep 0.01; sleep 0.01'
    agree_with_perf --sort trace
    agree_with_perf --sort trace_fields
    perf script -F trace | sed 's/.*\(next_pid=[0-9]*\).*/\1/' >theirs
    perfatlas script -q -F next_pid,sched_switch.prev_comm | sed 's/ prev_comm=.*//' | diff theirs -
}
