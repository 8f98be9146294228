# shellcheck shell=bash
# Arm SPE, from mkspe and from other projects' tests.
# shellcheck source=tests/programs/memory/lib.sh
source "$ROOT/tests/programs/memory/lib.sh"

N1=0x410fd0c0 AMPERE=0xc00fac40 HISILICON=0x480fd060 UNKNOWN=0x410fd030

every_kind() {
    spe_buffer 0 <<END
default tid=100 pc=0x1000 latency=9
load time=2000000 addr=0x2a00000000005000 phys_addr=0x7000 source=0 events=l1d,tlb
load addr=0x5008 source=14 events=l1d,l1d_miss,llc,llc_miss,tlb,tlb_miss,remote latency=400
store pc=0xffff800000001000 addr=0xffff000000002000 events=l1d
branch to=0x1004 kind=conditional events=not_taken,mispredicted previous=0xf00
branch to=0x3000 kind=indirect,call
other
END
}

test_a_record_gives_each_of_its_events() {
    { spe_header && every_kind; } | mkrec perf.data
    run 0 perfatlas script -F time,event,addr,weight,ip
    assert_text out <<END
2.000000: l1d-access: 5000 9 1000
2.000000: tlb-access: 5000 9 1000
2.000000: memory: 5000 9 1000
2.000000: instructions: 0 9 1000
2.000001: l1d-miss: 5008 400 1000
2.000001: l1d-access: 5008 400 1000
2.000001: llc-miss: 5008 400 1000
2.000001: llc-access: 5008 400 1000
2.000001: tlb-miss: 5008 400 1000
2.000001: tlb-access: 5008 400 1000
2.000001: remote-access: 5008 400 1000
2.000001: memory: 5008 400 1000
2.000001: instructions: 0 400 1000
2.000002: l1d-access: ffff000000002000 9 ffff800000001000
2.000002: memory: ffff000000002000 9 ffff800000001000
2.000002: instructions: 0 9 ffff800000001000
2.000003: branch: 1004 9 1000
2.000003: instructions: 1004 9 1000
2.000004: branch: 3000 9 1000
2.000004: instructions: 3000 9 1000
2.000005: instructions: 0 9 1000
END
    run 0 perfatlas export --format folded
    assert_has err 'here instructions'
    run 0 perfatlas script --itrace=bl -F flags,brstack
    assert_has out 'jcc/miss,not_taken/ +0x1000/0x1004/MN/-/-/9/COND.* 0x0/0xf00/'
    assert_has out 'call +0x1000/0x3000/P/-/-/9/CALL'
}

test_perf_decodes_the_encoding_alike() {
    need_command perf
    { spe_header && every_kind; } | mkrec perf.data
    local flags=(--itrace=fmtaM -F 'tid,cpu,time,event,addr,weight,ip,phys_addr')
    perf script "${flags[@]}" >theirs 2>/dev/null
    assert_equal "$(wc -l <theirs)" 13
    run 0 perfatlas script "${flags[@]}"
    assert_text out <theirs
}

test_sources_depend_on_the_cpu_model() {
    {
        spe_header $N1 $AMPERE $HISILICON $UNKNOWN
        for cpu in 0 1 2 3; do
            spe_buffer $cpu <<END
default pc=0x1000 addr=0x5000
load time=$((2000000 + 10 * cpu)) source=0 events=l1d,l1d_miss,l2
load source=9 events=l1d,l1d_miss,l2,l2_miss,llc,snooped,modified
load events=l1d,l1d_miss
END
        done
    } | mkrec perf.data
    run 0 perfatlas script --itrace=M -F data_src
    cut -d'|' -f3,4 out >sources
    assert_text sources <<END
LVL L1 hit|SNP None
LVL L2 hit|SNP HitM or Peer
LVL L1 miss|SNP N/A
LVL L2 hit|SNP N/A or Peer
LVL L2 hit|SNP None
LVL L1 miss|SNP N/A
LVL L2 hit|SNP N/A or Peer
LVL Remote RAM hit|SNP HitM
LVL L1 miss|SNP N/A
LVL L2 hit|SNP N/A
LVL L3 hit|SNP HitM
LVL L1 miss|SNP N/A
END
}

test_switch_records_name_the_thread_without_context() {
    {
        spe_header $N1
        echo "comm name=first pid=100"
        echo "comm name=second pid=200"
        echo "switch pid=100 time=1.9"
        echo "switch pid=200 time=2.5"
        printf 'other pc=0x1000 time=%s\n' 2000000 3000000 '4000000 tid=100' | spe_buffer 0
    } | mkrec perf.data
    run 0 perfatlas script -F comm,tid
    assert_text out <<<$'first 100\nsecond 200\nfirst 100'
}

test_a_period_counts_records_across_buffers() {
    {
        spe_header $N1
        printf 'other pc=%s time=2000000\n' 1 2 | spe_buffer 0
        printf 'other pc=%s time=3000000\n' 3 4 5 6 7 | spe_buffer 0 0x1000
    } | mkrec perf.data
    run 0 perfatlas script --itrace=i3i -F period,ip
    assert_text out <<<$'3 3\n3 6'
}

test_records_need_no_timestamps() {
    { CONFIG=0 spe_header && printf 'other pc=%s tid=100\n' 1 2 | spe_buffer 0; } | mkrec perf.data
    run 0 perfatlas script -F tid,ip
    assert_text out <<<$'100 1\n100 2'
}

test_a_snapshot_may_start_within_a_record() {
    printf 'other pc=%s time=2000000\n' 1 2 3 | mkspe whole
    tail -c +9 whole >rest
    local size
    size=$(stat -c %s rest)
    {
        spe_header
        echo "raw type=11 body=u64:$((4096 + size)),4096,2 time=9"
        echo "raw type=71 body=u64:$size,4096,0,u32:0,100,0,0 payload=file:rest no_id"
    } | mkrec perf.data
    run 0 perfatlas script -F ip
    assert_text out <<<$'2\n3'
    assert_lacks err gap
}

test_damage_costs_only_its_record() {
    local position byte
    # Its addresses hold the byte that starts a record.
    printf 'load pc=0x%sb0b0 addr=0xb0b0 tid=100 time=2000000\n' 1 2 3 | mkspe sound
    local size=$(($(stat -c %s sound) / 3))
    for position in 0 9 14 16 21 24 $((size - 9)); do
        for byte in '\x06' '\xb0'; do
            cp sound damaged
            printf %b "$byte" | dd of=damaged bs=1 seek=$((size + position)) conv=notrunc status=none
            ! cmp -s sound damaged || continue
            { spe_header && echo "bytes hex=$(od -An -v -tx1 damaged | tr -d ' \n')" | spe_buffer 0; } |
                mkrec perf.data
            run 0 perfatlas script --itrace=M -F ip
            assert_text out <<<$'1b0b0\n3b0b0' || fail "with $byte at $position"
            assert_has err 'the trace has 1 gap.*trace-sync-lost'
        done
    done
}

test_c2c_names_the_falsely_shared_members() {
    build_counters aarch64
    {
        spe_header $N1 $N1
        counters_process
        for cpu in 0 1; do
            spe_buffer $cpu <<END
default tid=$((101 + cpu)) pc=$((cpu ? MISS : HIT)) addr=$((COUNTERS + 48 + 8 * cpu))
load time=2000000 source=9 events=l1d,l1d_miss,tlb latency=80 count=20
store events=l1d count=10
END
        done
    } | mkrec perf.data
    for itrace in '' i1ifM; do
        run 0 perfatlas c2c report --itrace=$itrace
        assert_has out 'Total records +: +60$'
        assert_has out 'Cachelines sort on +: Peer Snoop'
        assert_has out ' 50.00% .* 0x30 .* 80 .* count_hit +counters +counters.c:[0-9]+ .* counters\[3\].hits$'
        assert_has out 'False sharing between counters\[3\].hits and counters\[3\].misses\.'
    done
    run 0 perfatlas mem report --stdio -s symbol_daddr,mem
    assert_equal "$(grep -c '^# Samples' out)" 1
    assert_has out '49.69% +20 +\[.\] counters\[3\].misses +L2 hit'
}

# The counts are perf 7.3's, but for the halves of two damaged records.
test_files_of_other_projects() {
    need_shared
    local file counts
    while read -r file counts; do
        run 0 perfatlas script -i "$SHARED/recordings/hardware/$file.wrapped.data" -F event
        assert_equal "$(grep -v 'trace error' out | squeeze | sort | uniq -c | awk '{ print $2 $1 }' | xargs)" "$counts"
    done <<END
hiperf/spe-4-records branch:2 instructions:4 l1d-access:1 memory:2 tlb-access:2
hiperf/spe-damaged branch:13 instructions:27 l1d-access:9 memory:14 tlb-access:15
quipper/spe-v1 branch:1 instructions:2 l1d-access:1 memory:1 tlb-access:1
quipper/spe-v2 branch:1 instructions:2 l1d-access:1 memory:1 tlb-access:1
END
    run 0 perfatlas mem report --stdio -i "$SHARED/recordings/hardware/quipper/spe-v2.wrapped.data"
    assert_has out '100.00% +1 +12 +L1 hit '
}
