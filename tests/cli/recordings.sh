# shellcheck shell=bash
# Reading recordings: their forms, their damage, and the commands that only describe them.

# Prints the samples of a recording as "pid/tid time: address".
listed() {
    perfatlas script -q --no-itrace -G --ns -F pid,tid,time,ip -i "$1" | squeeze
}

listed_by_perf() {
    perf script -f --no-itrace -G --ns -F pid,tid,time,ip -i "$1" 2>/dev/null | squeeze
}

sample_records() {
    perfatlas report -q --stats -i "$1" | awk '$1 == "SAMPLE" && !n { n = $3 } END { print n + 0 }'
}

# Prints the name and the number of samples of each recording in the manifest.
public_recordings() {
    awk -F '\t' 'NR > 1 && $9 != "" { print $1, $9 }' "$SHARED/recordings/public/MANIFEST.tsv"
}

test_public_recordings_have_the_listed_samples() {
    need_shared
    local name count seen=0
    while read -r name count; do
        assert_equal "$name $(sample_records "$SHARED/recordings/public/$name")" "$name $count"
        seen=$((seen + 1))
    done < <(public_recordings)
    ((seen >= 48)) || fail "only $seen recordings"
}

test_public_recordings_agree_with_perf() {
    need_shared
    need_command perf
    local name count compared=0
    while read -r name count; do
        ((count)) || continue
        listed_by_perf "$SHARED/recordings/public/$name" >expected || continue
        listed "$SHARED/recordings/public/$name" | diff expected - >&2 || fail "$name differs"
        compared=$((compared + 1))
    done < <(public_recordings)
    ((compared >= 30)) || fail "perf read only $compared recordings"
}

record_busy_shells() {
    # shellcheck disable=SC2016
    perf record -q -B -N --no-bpf-event "$@" -- bash -c 'for _ in 1 2; do for ((i = 0; i < 5000; i++)); do :; done & done; wait'
}

test_fresh_recordings_in_each_form_agree_with_perf() {
    need_perf_record
    record_busy_shells -e cpu-clock -g -m 4 -o rounds.data
    record_busy_shells -e cpu-clock -z -o zstd.data
    record_busy_shells -e cpu-clock -o - >pipe.data
    record_busy_shells -e cpu-clock --threads -z -o threads.data
    record_busy_shells -e cpu-clock --overwrite -o backward.data
    perf record -q -B -N --no-bpf-event -e '{cpu-clock,page-faults}:S' -o group.data -- seq 1000000 >/dev/null
    for name in rounds zstd pipe threads backward group; do
        listed_by_perf $name.data >expected
        [[ -s expected ]] || fail "$name has no samples"
        listed $name.data | diff expected - >&2 || fail "$name differs"
    done
    perf script -F event,period -i group.data >expected
    run 0 perfatlas script -F event,period -i group.data
    assert_text out <expected
}

test_standard_input_and_fifos() {
    for form in file pipe; do
        mkrec a.data form=$form <<<'sample ip=0x10 count=2'
        listed - < <(cat a.data) >out
        assert_text out <<<$'100/100 1.001000000: 10\n100/100 1.002000000: 10'
        listed - <a.data | cmp - out
        listed <(cat a.data) | cmp - out
    done
}

test_a_round_releases_only_what_the_one_before_it_saw() {
    mkrec a.data <<'EOF'
sample ip=3 time=3
round
sample ip=5 time=5
sample ip=1 time=1
round
sample ip=4 time=4
round
round
sample ip=2 time=2
EOF
    assert_equal "$(listed a.data | cut -d ' ' -f 3 | xargs)" "1 3 4 5 2"
}

test_a_mapping_that_comes_late_replaces_no_newer_one() {
    mkrec a.data <<'EOF'
mmap start=0x2000 path=/newer time=3
comm name=tool exec pid=200 time=3
round
round
round
mmap start=0x1000 len=0x3000 path=/older time=2
mmap start=0x1000 path=/before-exec pid=200 time=2
default time=4
sample ip=0x1010
sample ip=0x2010
sample ip=0x3010
sample ip=0x1010 pid=200
EOF
    assert_equal "$(perfatlas script -q -F ip,dso -i a.data | xargs)" \
        "1010 (/older) 2010 (/newer) 3010 (/older) 1010 ([unknown])"
}

test_threads_files_of_a_folder_are_merged() {
    mkdir a.data
    mkrec a.data/data <<<$'feature id=24 body=1\ncomm name=demo time=0\nsample ip=3 time=3'
    mkrec a.data/data.0 form=headerless <<<$'sample ip=2 time=2\nsample ip=5 time=5'
    mkrec a.data/data.1 form=headerless compress=zstd <<<$'sample ip=1 time=1\nsample ip=4 time=4'
    for path in a.data a.data/ a.data/data; do
        run 0 perfatlas script -F comm,ip -i $path
        assert_equal "$(xargs <out)" "demo 1 demo 2 demo 3 demo 4 demo 5"
    done
    rm a.data/data.0
    run 0 perfatlas script -F comm,ip -i a.data
    assert_equal "$(xargs <out)" "demo 1 demo 3 demo 4"
    assert_has err 'a.data/data.0 is missing'
    run 1 perfatlas script --strict -F comm -i a.data
}

# Together they overflow the queue, so each must get its turn before any is read to its end.
test_the_last_of_many_thread_files_is_heard_in_time() {
    mkdir a.data
    local event='event fields=ip,tid,time,period,raw' i
    mkrec a.data/data <<<"$event"$'\nfeature id=24 body=1\ncomm name=before time=0'
    mkrec a.data/data.0 form=headerless <<<"$event"$'\nsample ip=1 raw=zeros:8000 count=300'
    for ((i = 1; i < 159; i++)); do
        ln a.data/data.0 "a.data/data.$i"
    done
    mkrec a.data/data.159 form=headerless <<<"$event"$'\ncomm name=after time=1'
    run 0 perfatlas script -F comm -i a.data
    assert_equal "$(uniq -c out | xargs)" "47700 after"
}

test_more_thread_files_than_may_be_open() {
    mkdir a.data
    mkrec a.data/data <<<'feature id=24 body=1'
    mkrec a.data/data.0 form=headerless <<<'sample ip=1'
    local i
    for ((i = 1; i < 100; i++)); do
        cp a.data/data.0 "a.data/data.$i"
    done
    ulimit -Sn 40
    assert_equal "$(listed a.data | wc -l)" 100
    run 0 perfatlas pack -i a.data -o a.bundle
    assert_equal "$(listed a.bundle | wc -l)" 100
    ulimit -Hn 40
    refused a.data 'more files than the hard limit .* ulimit -Hn'
}

test_a_backward_recording_describes_its_tasks_last() {
    for form in file pipe; do
        mkrec - form=$form >a.data <<'EOF'
event flags=sample_id_all,write_backward
sample ip=2 time=2
sample ip=1 time=1
round
round
round
comm name=late time=0
EOF
        run 0 perfatlas script -F comm,ip -i - < <(cat a.data)
        assert_equal "$(xargs <out)" "late 1 late 2"
    done
}

test_counter_reads_become_samples_of_each_event() {
    for endian in little big; do
        mkrec a.data endian=$endian <<'EOF'
event name=leader read_format=id,group,enabled,lost
event name=member read_format=id,group,enabled,lost fields=identifier,addr
sample ip=1 read=100,7
sample ip=2 read=250,7
sample ip=3 read=300,9
EOF
        run 0 perfatlas export --format folded -i a.data --event member
        assert_has out ' 9$'
        run 0 perfatlas script -F event,period -i a.data
        assert_equal "$(xargs <out)" "100 leader: 7 member: 150 leader: 50 leader: 2 member:"
    done
}

test_deferred_call_chains_are_joined_to_their_samples() {
    for endian in little big; do
        mkrec a.data endian=$endian <<'EOF'
event flags=sample_id_all,0x4000000000
default mode=kernel
sample chain=kernel,0xa1,deferred,9 weight=1
sample chain=kernel,0xb1,deferred,9 weight=2 pid=200
round
sample chain=kernel,0xa2,0xa3,deferred,9 weight=3
round
round
raw type=22 body=9,2,0x10,0x20
sample chain=kernel,0xa4,deferred,10 weight=4
raw type=22 body=11,1,0x30
EOF
        run 0 perfatlas script -F weight,ip -i a.data
        assert_equal "$(xargs <out)" "1 a1 10 20 2 b1 3 a2 a3 10 20 4 a4"
    done
}

test_deferred_call_chains_inside_execve_are_of_the_new_program() {
    mkrec a.data <<'EOF'
event flags=sample_id_all,0x4000000000
comm name=old exec
mmap start=0x1000 path=/old
sample chain=kernel,0xa1,deferred,9 mode=kernel
comm name=new exec
sample chain=kernel,0xa2,deferred,9 mode=kernel
mmap start=0x1000 path=/new
sample chain=user,0x10 pid=200
sample chain=kernel,0xa3,deferred,9 mode=kernel
mmap start=0x2000 path=/loader
raw type=22 body=9,2,0x2010,0x1010
sample chain=kernel,0xa4,deferred,10 mode=kernel
mmap start=0x1000 path=/later
raw type=22 body=10,1,0x1010
EOF
    perfatlas script -q -F comm,ip,dso -i a.data | grep -Eo '^[^[:space:]]+|/[a-z]+' | xargs >out
    assert_text out <<<'old new /loader /new :200 new /loader /new new /new'
}

test_simpleperf_records() {
    mkrec a.data <<'EOF'
event name= fields=identifier,ip
event name= fields=identifier,ip
feature id=129 body=text:event_type_info,u8:0,text:first\x2c1\x2c0\nsecond:u\x2c1\x2c0,u8:0
raw type=32774 body=1,1,5555
bytes body=u32:32778,u16:1,8,zeros:65536
raw type=32772 body=u32:9,u16:2,24,u64:5555
raw type=32772 body=u64:0xabc
raw type=32773
sample ip=0xdef
EOF
    run 0 perfatlas script -F event,ip -i a.data
    assert_equal "$(xargs <out)" "second:u: abc first: def"
}

test_build_ids_that_a_pipe_gives_late_are_known_from_the_start() {
    mkrec a.data form=pipe <<'EOF'
mmap start=0x1000 path=/opt/first
mmap start=0x2000 path=/opt/second
raw type=67 misc=2 body=u32:0xffffffff,hex:11,zeros:23,name:/opt/first
sample ip=0x1000
raw type=67 misc=2 body=u32:0xffffffff,hex:22,zeros:23,name:/opt/second
sample ip=0x2000
EOF
    run 0 perfatlas buildid-list -H -i - < <(cat a.data)
    assert_has out '^220{38} /opt/second$'
}

test_events_without_a_description_are_named_from_their_attr() {
    mkrec a.data <<'EOF'
event name= type=0 config=1 flags=0x10060
event name= type=1 config=2
event name= type=3 config=0x10002
event name= type=4 config=0x1c2
event name= type=2 config=7
event name= type=2 config=8
feature id=1 body=hex:170844,text:tracing0.6,u8:0,0,8,u32:4096,text:p,u8:0,u64:0,text:e,u8:0,u64:0
feature id=1 body=u32:0,1,text:sched,u8:0,u32:1,u64:17,text:name:\swake\nID:\s7\n
EOF
    run 0 perfatlas evlist -i a.data
    assert_text out <<'EOF'
instructions:upp
page-faults
LLC-load-misses
raw 0x1c2
sched:wake
tracepoint-8
EOF
}

test_evlist_and_header() {
    for endian in little big; do
        mkrec a.data endian=$endian arch=ppc64 host=board <<'EOF'
event name=cycles type=0 freq=99 flags=0x8000,exclude_kernel fields=ip,id stack_size=64
event name=faults config=2 period=5 flags=0 fields=ip,id
event name=alone
feature id=17 body=u32:1,string:pair,u32:0,2
feature id=11 body=u32:2,string:perf,string:evil\n\e
feature id=200 body=1
EOF
        run 0 perfatlas evlist -g -i a.data
        assert_text out <<<$'pair{cycles,faults}\nalone'
        run 0 perfatlas evlist -F -i a.data
        assert_text out <<<$'cycles: sample_freq=99\nfaults: sample_period=5\nalone: sample_period=1000'
        run 0 perfatlas evlist -v -i a.data
        assert_has out '^cycles: type: 0 \(PERF_TYPE_HARDWARE\), size: 128, config: 0 \(PERF_COUNT_HW_CPU_CYCLES\), \{ sample_period, sample_freq \}: 99, sample_type: IP\|ID, exclude_kernel: 1, freq: 1, precise_ip: 1, sample_stack_user: 64$'
        run 0 perfatlas report --header-only -i a.data
        assert_has out '^# hostname : board$'
        assert_has out '^# arch : ppc64$'
        assert_has out '^# cmdline : perf evil\\x0a\\x1b $'
        assert_has out '^# group: pair\{cycles,faults\}$'
        assert_has out '^# other features: 1$'
    done
    run 2 perfatlas evlist -g -v -i a.data
}

test_header_agrees_with_perf() {
    need_perf_record
    perf record -q -N --no-bpf-event -k monotonic -e cpu-clock -o a.data true
    local lines='^# (captured|data|feat|host|os|perf|arch|nrcpus|cpu[di]|total|cmdline|pmu|time|sample|clockid|reference)'
    perf report --header-only -i a.data | grep -E "$lines" >expected
    perfatlas report --header-only -i a.data | grep -E "$lines" | diff expected - >&2
}

test_stats_count_unknown_records() {
    mkrec a.data <<<$'comm name=a\nraw type=50\nraw type=9999 body=1\nsample ip=1\nround'
    run 0 perfatlas report --stats -i a.data
    assert_text out <<'EOF'

Aggregated stats:
TOTAL events: 5
COMM events: 1 (20.0%)
SAMPLE events: 1 (20.0%)
FINISHED_ROUND events: 1 (20.0%)
UNKNOWN events: 2 (40.0%)
cpu-clock stats:
SAMPLE events: 1
EOF
}

test_buildid_list() {
    mkrec a.data <<'EOF'
build_id path=/opt/table id=aa01
build_id path=/opt/idle id=aa02
kernel start=0xffffffff81000000 build_id=cc
mmap start=0x1000 path=/opt/table
mmap start=0x2000 path=/opt/caller build_id=bb01
mmap start=0x3000 path=/opt/caller build_id=bb01
mmap start=0x4000 path=/opt/unused build_id=bb02
mmap start=0x5000 path=/opt/plain
sample chain=kernel,0xffffffff81000010,user,0x1000,0x2010,0x5010
EOF
    run 0 perfatlas buildid-list -i a.data
    assert_text out <<<$'aa02 /opt/idle\naa01 /opt/table\ncc [kernel.kallsyms]'
    run 0 perfatlas buildid-list --all -i a.data
    assert_text out <<<$'bb01 /opt/caller\naa02 /opt/idle\naa01 /opt/table\nbb02 /opt/unused\ncc [kernel.kallsyms]'
    run 0 perfatlas buildid-list --with-hits -i a.data
    assert_text out <<<$'bb01 /opt/caller\n/opt/plain\naa01 /opt/table\ncc [kernel.kallsyms]'
}

test_buildid_list_without_a_table() {
    mkrec a.data <<'EOF'
mmap start=0x1000 path=/opt/hit build_id=aa01
mmap start=0x2000 path=/opt/idle build_id=aa02
sample ip=0x1000
EOF
    run 0 perfatlas buildid-list -i a.data
    assert_text out <<<'aa01 /opt/hit'
}

test_buildid_list_of_the_running_kernel() {
    need_command perf
    perf buildid-list -k >expected || skip "needs /sys/kernel/notes"
    perfatlas buildid-list -k | cmp - expected
}

test_a_killed_recorder_loses_only_its_last_record() {
    mkrec a.data unfinished <<<$'event flags=sample_id_all,0x100000\nsample ip=1 count=5'
    truncate -s -3 a.data
    run 0 perfatlas script -F ip -i a.data
    assert_equal "$(wc -l <out)" 4
    assert_has err "a.data was never finished .* cut short at offset $(($(stat -c %s a.data) - 37)); kept 4 samples, and lost .* feature sections"
    assert_equal "$(grep -c 'a.data' err)" 1
    run 1 perfatlas script --strict -i a.data
    run 0 perfatlas evlist -i a.data
    assert_has err 'never finished'
    assert_text out <<<cpu-clock
}

test_damage_keeps_what_lies_before_it() {
    mkrec a.data <<<$'sample ip=1 count=2\nbytes body=zeros:16\nsample ip=2'
    run 0 perfatlas script -F ip -i a.data
    assert_equal "$(xargs <out)" "1 1"
    assert_has err 'has a damaged record at offset [0-9]+; kept 2 samples, and lost the last 56 bytes of records$'

    mkrec a.data <<<$'sample ip=1\nraw type=81 body=text:not-zstd'
    run 0 perfatlas script -F ip -i a.data
    assert_has err 'damaged compressed data at offset [0-9]+; kept 1 sample,'

    mkrec a.data <<<'sample ip=1'
    truncate -s -1 a.data
    run 0 perfatlas script -F ip -i a.data
    assert_has err 'after its last record.*kept 1 sample, and lost some or all of the feature sections'

    mkrec a.data <<<$'event\nevent\nsample ip=1\nraw type=9 body=424242,2,0,0,0'
    run 0 perfatlas script -F ip -i a.data
    assert_has err 'left out 1 sample of no event'
}

test_a_decompression_bomb_is_stopped() {
    need_command zstd
    # Every 257 bytes of this make a record of an unknown type.
    head -c 96M /dev/zero | tr '\0' '\1' | zstd -q -1 >bomb
    mkrec a.data <<<$'sample ip=1\nraw type=81 body=file:bomb'
    run 0 perfatlas script -F ip -i a.data
    assert_has err 'expands beyond the limit at offset [0-9]+; kept 1 sample,'
}

test_lost_and_throttled_samples_are_totalled_once() {
    mkrec a.data <<'EOF'
sample ip=1 count=5
lost count=2
lost count=3
raw type=13 body=5 time=0
raw type=5 body=0,0,0
raw type=5 body=0,0,0
EOF
    run 0 perfatlas explain 1 --strict -i a.data
    assert_equal "$(wc -l <err)" 1
    assert_has err 'lost 5 samples \(50.00%\) and throttled sampling 2 times'
}

# refused PATH REGEX
refused() {
    run 1 perfatlas report --stdio -i "$1"
    assert_has err "$2"
}

test_wrong_inputs_are_told_apart() {
    mkrec a.data <<<'sample ip=1'
    : >empty
    refused empty 'empty is empty'
    refused absent 'cannot open absent'
    refused /dev/zero 'not a regular file'
    mkdir folder
    refused folder 'folder holds no recording'
    run 1 perfatlas script -i folder
    assert_has err 'folder is a folder'
    cp a.data folder/perf.data
    run 1 perfatlas script -i folder
    assert_has err 'give -i folder/perf.data'
    refused "$(command -v cat)" 'is an ELF file'
    perfatlas script -q -i a.data >script.txt
    refused script.txt 'text output of perf script'
    echo hello >notes.txt
    refused notes.txt 'is text, not a perf recording'
    tar cf a.tar a.data
    refused a.tar 'is a tar archive'
    for size in 4 50 110; do
        head -c $size a.data >short
        refused short "cut short at offset $size"
    done
    mkrec pipe.data form=pipe </dev/null
    head -c 20 pipe.data >short
    refused short 'describes no event'
    for tool in gzip xz zstd bzip2; do
        need_command $tool
        $tool <a.data >'my file'
        refused 'my file' "compressed with $tool; .* $tool -dc 'my file' \| perfatlas"
    done
}

# Buffers of three CPUs and two events, with equal times, and steps back within a buffer.
interleaved_buffers() {
    awk 'BEGIN {
        srand(1)
        for (round = 0; round < 6; round++) {
            for (cpu = 0; cpu < 3; cpu++) {
                now = 1000 * round + 10
                for (i = 0; i < 150; i++) {
                    now += int(rand() * 7) - (rand() < 0.05 ? 5 : 0)
                    event = rand() < 0.1 ? 1 - event : event + 0
                    printf "sample time=2.%06d cpu=%d tid=%d event=%d period=%d ip=0x1000", now, cpu,
                        100 + int(rand() * 3), event, ++number
                    print " chain=user" substr(",1,2,3", 1, 2 * int(rand() * 4))
                }
            }
            print "round"
        }
    }'
}

test_threads_take_samples_in_time_order_and_ties_in_file_order() {
    { printf 'event name=e0\nevent name=e1\n' && interleaved_buffers; } >buffers
    awk -F '[ =]' '/^sample/ { printf "%d [%03d] %s: %d e%d:\n", $7, $5, $3, $11, $9 }' buffers |
        sort -s -k3,3 >expected
    local form
    for form in form=file form=pipe endian=big compress=zstd; do
        mkrec perf.data "$form" <buffers
        run 0 perfatlas script --jobs 3 -F tid,cpu,time,period,event
        assert_text out <expected
    done
}

test_an_idle_pipe_of_large_samples_keeps_none_back() {
    local count=3000
    {
        echo "event fields=ip,tid,time,period,raw"
        echo "sample ip=0x1000 count=$count raw=$(printf 'u64:0,%.0s' {1..200})u32:0"
        printf 'round\nround\n'
    } | mkrec pipe.data form=pipe
    mkfifo pipe
    perfatlas script -F ip -i - --jobs 2 <pipe >out 2>err &
    exec 3>pipe
    cat pipe.data >&3
    for _ in {1..200}; do
        (($(wc -l <out) < count)) || break
        sleep 0.05
    done
    assert_equal "$(wc -l <out)" $count
    exec 3>&-
    wait $!
}
