# shellcheck shell=bash
# What script prints beyond names: times, cgroups, page sizes, source, other records, and -D.

test_threads_cgroups_are_those_of_the_moment() {
    mkrec perf.data <<EOF
raw type=19 body=u64:1,name:/
sample ip=1 cgroup=1 data_page_size=4096 code_page_size=0x200000 count=300
sample ip=1 cgroup=7 data_page_size=0 code_page_size=0x40000000
raw type=19 body=u64:7,name:/web\n
sample ip=1 cgroup=7 data_page_size=0x10000
EOF
    run 0 perfatlas script --jobs 4 -F cgroup,data_page_size,code_page_size --show-cgroup-events
    uniq out >lines
    assert_text lines <<'EOF'
PERF_RECORD_CGROUP cgroup: 1 /
/ 4K 2M
unknown N/A 1024M
PERF_RECORD_CGROUP cgroup: 7 /web\x0a
/web\x0a 64K N/A
EOF
}

test_times() {
    local samples=$'sample ip=1 time=9.5\nsample ip=1 time=10.25\nsample ip=1 time=12.000000001'
    mkrec perf.data <<<"clock wall=86400 time=10"$'\n'"$samples"
    TZ=UTC-2 run 0 perfatlas script -F tod,time --reltime
    assert_text out <<EOF
1970-01-02 01:59:59.500000 0.000000:
1970-01-02 02:00:00.250000 0.750000:
1970-01-02 02:00:02.000000 2.500000:
EOF
    run 0 perfatlas script -F time --deltatime --ns
    assert_equal "$(xargs <out)" '0.000000000: 0.750000000: 1.750000001:'
    run 2 perfatlas script --reltime --deltatime
    mkrec perf.data <<<"$samples"
    run 1 perfatlas script -F tod
    assert_has err 'perf record with -k'
}

test_source_code_only_of_the_build() {
    printf '%s\n' 'int first(void) { return 1; }' $'\tint second(void) { return 2; }' >two.c
    touch -d '1 hour ago' two.c
    gcc -g -O1 -shared -nostdlib -Wl,--build-id two.c -o two.so
    local first second
    first=0x$(nm two.so | awk '/ first/ { print $1 }') second=0x$(nm two.so | awk '/ second/ { print $1 }')
    mkrec perf.data <<EOF
load path=$PWD/two.so file=two.so
sample ip=$first count=2
sample ip=$first tid=101
sample ip=$second
EOF
    run 0 perfatlas script -F tid,srccode
    assert_has out $'^\\|2        \tint second'
    assert_text out <<EOF
100
|1 int first(void) { return 1; }
100
101
|1 int first(void) { return 1; }
100
|2 int second(void) { return 2; }
EOF
    sed -i '1i /* new */' two.c
    touch -d '1 hour' two.c
    run 0 perfatlas script -F tid,srccode
    assert_equal "$(xargs <out)" '100 |1 100 101 |1 100 |2'
    assert_has err 'only line numbers are shown: .*two.c is '
}

test_kernel_records_and_namespaces() {
    mkrec perf.data endian=big <<EOF
kernel start=0xffffffff81000000
raw type=16 body=u32:100,101,u64:5,4,0x10,4,0x11,4,0x12,4,0x13,4,0x14
ksymbol start=0xffffffffc0001000 len=64 name=bpf_prog_1_x type=bpf
raw type=18 body=u16:1,0,u32:7,zeros:8
poke address=0xffffffffc0001004 old=0f1f new=e801
ksymbol start=0xffffffffc0001000 len=64 name=bpf_prog_1_x type=bpf unregister
EOF
    run 0 perfatlas script -F period --show-{namespace,bpf,text-poke}-events
    assert_text out <<EOF
PERF_RECORD_NAMESPACES 100/101 - nr_namespaces: 5
[0/net: 4/0x10, 1/uts: 4/0x11, 2/ipc: 4/0x12, 3/pid: 4/0x13,
4/user: 4/0x14]
PERF_RECORD_KSYMBOL addr ffffffffc0001000 len 64 type 1 flags 0x0 name bpf_prog_1_x
PERF_RECORD_BPF_EVENT type 1, flags 0, id 7
PERF_RECORD_TEXT_POKE ffffffffc0001004 bpf_prog_1_x+0x4 old len 2 new len 2
Old bytes: 0f 1f
New bytes: e8 01
PERF_RECORD_KSYMBOL addr ffffffffc0001000 len 64 type 1 flags 0x1 name bpf_prog_1_x
EOF
}

test_rounds_follow_their_samples() {
    printf '%s\n' 'sample ip=2 time=2' 'sample ip=1 time=1' round 'sample ip=3 time=3' round round \
        'sample ip=4 time=4' | mkrec perf.data
    run 0 perfatlas script -F ip --show-round-events
    assert_equal "$(sed 's/PERF_RECORD_FINISHED_//' out | xargs)" '1 2 ROUND 3 ROUND ROUND 4'
}

# The last sample of ./out must lie in perf.data where the dump says.
assert_last_sample_is_dumped() {
    local offset
    offset=$(awk '/PERF_RECORD_SAMPLE/ { offset = $2 } END { print offset }' out)
    assert_equal "$(od -An -j $((offset + 8)) -N 8 -t x8 perf.data | xargs)" 0000000066778899
    assert_has out '^\.  0000:  09 00 00 00 02 00 40 00 99 88 77 66 00 00 00 00  \.{6}@\.\.\.wf\.{4}$'
    assert_has out ' \[0x40\]: PERF_RECORD_SAMPLE\(IP, 0x2\): 100/100: 0x66778899 period: 1000 addr: 0$'
    assert_has out '^\.{5}  0: f+e00 \(PERF_CONTEXT_USER\)$'
    assert_has out '^ \.\.\. thread: demo:100$'
}

test_dump_gives_offsets_bytes_and_fields() {
    printf '%s\n' 'comm name=demo exec' 'sample chain=user,0x1122 count=10000' 'sample chain=user,0x66778899' >script
    mkrec perf.data <script
    run 0 perfatlas script -D
    assert_last_sample_is_dumped
    mkrec perf.data form=pipe <script
    run 0 perfatlas script -D -i - < <(cat perf.data)
    assert_last_sample_is_dumped
}

test_dump_agrees_with_perf() {
    need_perf_record
    perf record -q -g -e cpu-clock:u -c 100000 --namespaces ls / >/dev/null
    local lines='^\.  [0-9a-f]{4}:|PERF_RECORD_(SAMPLE|MMAP2|COMM|EXIT|NAMESPACES|ID_INDEX|CPU_MAP)'
    perf script -D | grep -E "$lines" | sed -E 's/^[0-9]+ 0x/0x/' >expected
    assert_has expected PERF_RECORD_MMAP2
    perfatlas script -q -D | grep -E "$lines" | sed -E 's/^[0-9]+ 0x/0x/' | diff expected -
}
