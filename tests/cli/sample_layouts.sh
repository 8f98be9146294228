# shellcheck shell=bash
# Samples whose fields are not where, or not what, their attr alone would say.

# off_cpu PID PERIOD ADDRESS...: the raw data of a sample.
off_cpu() {
    local IFS=,
    echo "raw=u32:$1,$1,u64:$2,$(($# - 1)),0xfffffffffffffe00,${*:3}${3:+,}0"
}

test_off_cpu_samples_lie_in_their_raw_data() {
    local form
    for form in endian=little endian=big form=pipe; do
        mkrec perf.data "$form" <<EOF
event name=offcpu-time config=10 fields=identifier,ip,tid,time,cpu,period,raw
event name=output config=10 fields=identifier,ip,tid,time,cpu,period,raw
comm pid=7 name=sleeper exec
mmap pid=7 start=0x1000 path=/opt/sleeper
default pid=0 period=1
sample ip=0xffffffff81000000 $(off_cpu 7 900 0x1010 0x1020)
sample ip=0xffffffff81000000 $(off_cpu 7 5 0x1010) event=1
sample ip=0 raw=u32:7
exit pid=7
sample ip=0 time=18446744069.414584320 $(off_cpu 7 100 0x1030)
sample ip=0 time=18446744069.414584321 $(off_cpu 7 30)
EOF
        run 0 perfatlas script -G -F comm,tid,period,ip,dso
        assert_text out <<EOF
sleeper 7 900 1010 (/opt/sleeper)
swapper 0 1 ffffffff81000000 ([kernel.kallsyms])
sleeper 7 100 1030 (/opt/sleeper)
sleeper 7 30 0 ([unknown])
EOF
        run 0 perfatlas script -F ip --tid 7
        assert_equal "$(xargs <out)" "1010 1020 1030 0"
        run 0 perfatlas report --stdio --event offcpu-time
        assert_has out 'Event count .*: 1030$'
        assert_equal "$(perfatlas explain --json | jq .malformed)" 1
    done
}

test_off_cpu_totals_may_be_from_before_an_exec() {
    mkrec perf.data <<EOF
event name=offcpu-time config=10 fields=identifier,ip,tid,time,period,raw
event fields=identifier,ip,tid,time,period
comm name=shell exec
mmap start=0x1000 path=/shell
comm name=tool exec
mmap start=0x2000 path=/tool
sample event=1 ip=0x2010
sample event=1 ip=0x1010
sample time=18446744069.414584320 $(off_cpu 100 1 0x1020)
sample time=18446744069.414584321 $(off_cpu 100 1 0x2020)
EOF
    assert_equal "$(perfatlas script -q -G -F ip,dso | xargs)" \
        "2010 (/tool) 1010 ([unknown]) 1020 (/shell) 2020 (/tool)"
}

# periods_after RECORD: two threads take turns on one counter.
periods_after() {
    mkrec perf.data <<EOF
event flags=sample_id_all,2
$1
sample ip=1 read=100 pid=1
sample ip=1 read=150 pid=2
sample ip=1 read=170 pid=1
EOF
    perfatlas script -F period | xargs
}

test_counters_of_a_whole_cpu_are_shared_by_its_threads() {
    mkrec perf.data <<<'event fields=ip,id'
    ID=$(perfatlas report --header-only | sed -n 's/.* id = { \([0-9]*\).*/\1/p')
    local none=0xffffffffffffffff
    assert_equal "$(periods_after "raw type=69 body=1,$ID,0,0,$none")" "100 50 20"
    assert_equal "$(periods_after "raw type=69 body=1,$ID,0,0,1")" "100 150 70"
    assert_equal "$(periods_after "raw type=73 body=1,$none,0,0")" "100 50 20"
    assert_equal "$(periods_after "raw type=73 body=1,1,0,0")" "100 150 70"
}

test_counters_of_a_whole_cpu_agree_with_perf() {
    perf record -q -B -N --no-bpf-event -a -e cpu-clock:S -c 1000000 -- \
        sh -c 'seq 100000; sleep 0.02; seq 100000' &>/dev/null || skip "needs perf record -a"
    perf script -G -F period >expected
    run 0 perfatlas script -F period
    assert_text out <expected
}

test_branch_counters_come_with_every_member_of_a_group() {
    local fields=fields=identifier,branches,weight id
    mkrec perf.data <<<"event $fields"
    id=$(perfatlas report --header-only | sed -n 's/.* id = { \([0-9]*\).*/\1/p')
    mkrec perf.data <<EOF
event $fields
event $fields branch_type=any,counters
event $fields
feature id=17 body=u32:1,string:pair,u32:0,2
raw type=9 body=$id,1,0x10,0x20,0,3,555
sample event=1 branches=0x10/0x20 weight=666
sample event=2 branches=0x10/0x20 weight=777
EOF
    assert_equal "$(perfatlas script -F weight | xargs)" "555 666 777"
}

test_simd_registers_follow_the_ordinary_ones() {
    local endian
    for endian in little big; do
        mkrec perf.data endian=$endian <<EOF
event fields=regs,weight,iregs,phys_addr regs_mask=0x100 iregs_mask=1
raw type=9 body=6,0x1234,2,2,1,1,zeros:40,u64:555,6,0x99,0,0,0,0,0xabc
raw type=9 body=6,0x1234,0x8000000000000000,2,0,0,666,0,0
EOF
        run 0 perfatlas script -F weight,uregs,iregs,phys_addr
        assert_equal "$(wc -l <out)" 1
        assert_has out '555 .*AX:0x99 .*IP:0x1234 +abc'
    done
}

test_a_short_sample_takes_nothing_from_the_next() {
    { echo 'event fields=ip,tid,time,cpu,period' && printf 'sample ip=%d cpu=0\n' 1 2 3 4; } |
        mkrec whole.data form=pipe
    # Each sample has 48 bytes. The second is made to end after its time.
    python3 - <<'EOF'
data = bytearray(open("whole.data", "rb").read())
header = b"\x09\0\0\0\x02\0\x30\0"
second = data.index(header) + 48
data[second + 6] = 32
del data[second + 32 : second + 48]
open("perf.data", "wb").write(data)
EOF
    run 0 perfatlas script -F ip -C 0
    assert_equal "$(xargs <out)" "1 3 4"
    assert_has err ' 1 samples are too short'
}
