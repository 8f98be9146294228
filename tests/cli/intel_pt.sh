# shellcheck shell=bash
# Intel PT against the log of a real program, and against perf's decoding of the same trace.

# shellcheck source=tests/programs/trace/pt.sh
source "$ROOT/tests/programs/trace/pt.sh"

test_a_real_program_is_decoded_address_for_address() {
    use_sorter
    need_command perf
    encode psb=512 <log
    record_pt sorter
    assert_instructions log perf
    assert_instructions log
    assert_text err </dev/null
    same_as_perf --itrace=be --ns -F comm,tid,time,flags,ip,addr
}

test_other_ways_to_encode_it() {
    use_sorter
    encode compress=0 defer=1 interrupts=1000 <log
    CONFIG=$((TSC | NO_COMPRESSION)) record_pt sorter
    assert_instructions log
    same_as_perf --itrace=be -F flags,ip,addr
    encode tsc=0 defer=1 <log
    CONFIG=0 FIELDS=ip,tid,identifier record_pt sorter
    assert_instructions log
    same_as_perf --itrace=i1000ie -F comm,tid,period,ip
}

test_times_and_cycles() {
    use_sorter
    encode mtc=1 <log
    CONFIG=$((TSC | MTC)) record_pt sorter
    same_as_perf --itrace=i7ibe --ns -F time,event,flags,ip
    same_as_perf --itrace=i1us --ns -F time,period,ip
    encode mtc=1 cyc=1 <log
    CONFIG=$((TSC | MTC | CYC)) record_pt sorter
    same_as_perf --itrace=be --ns -F time,ip,ipc
    assert_has out 'IPC: 1.00 '
    # An instruction takes one cycle.
    run 0 perfatlas script --itrace=y1000i -F event,period
    assert_equal "$(awk '$1 < 800 || $1 > 1200 || $2 !~ /^cycles/' out)" ''
    assert_has out cycles
}

test_slices_join_whatever_the_number_of_threads() {
    use_sorter
    encode repeat=30 mtc=1 <log
    (($(stat -c %s trace) > 100000)) || fail "the trace is too short to be cut"
    CONFIG=$((TSC | MTC)) record_pt sorter
    same_as_perf --itrace=i997ipe -F event,ip,synth
    run 0 perfatlas script --itrace=i997ig --jobs 1
    mv out alone
    run 0 perfatlas script --itrace=i997ig --jobs 4
    cmp alone out
}

test_packets_that_span_buffers() {
    use_sorter
    encode <log
    split -b 1001 -d trace part
    {
        pt_header
        process sorter
        for part in part??; do pt_buffer "$part" $((10#${part#part} * 1001)); done
    } | mkrec perf.data
    assert_instructions log
}

test_damage_costs_only_up_to_the_next_psb() {
    use_sorter
    encode psb=256 <log
    record_pt sorter
    run 0 perfatlas script --itrace=i1ip -F event,ip,synth
    awk '/psb offs/ { print count + 0, $4 } /^ *instructions/ { count++ }' out >psbs
    local before after offset
    read -r before offset < <(sed -n 5p psbs)
    read -r after _ < <(sed -n 6p psbs)
    for damage in '\x02\xff\x02\xff' '\xfe\xfe\xfe\xfe' '\xcd\xcd\xcd\xcd' '\x19\xff\xff\xff'; do
        printf '%b' "$damage" | dd of=trace bs=1 seek=$((offset + 60)) conv=notrunc status=none
        record_pt sorter
        run 0 perfatlas script --itrace=i1i -F ip
        assert_has err 'the trace has [0-9]+ gap'
        cmp <(head -n "$before" log) <(head -n "$before" out | tr -d ' ')
        local rest=$(($(wc -l <log) - after))
        cmp <(tail -n "$rest" log) <(tail -n "$rest" out | tr -d ' ')
    done
}

# bytes FROM TO NAME: that part of the trace.
bytes() {
    dd if=trace of="$3" bs=1 skip="$1" count=$(($2 - $1)) status=none
}

psb_offset() {
    LC_ALL=C grep -obUaP '(\x02\x82){8}' trace | cut -d: -f1 | sed -n "$1p"
}

test_snapshots_that_overlap_are_decoded_once() {
    use_sorter
    encode psb=256 <log
    bytes 0 "$(psb_offset 6)" first
    bytes 701 "$(stat -c %s trace)" second
    { SNAPSHOT=1 pt_header; process sorter; pt_buffer first; pt_buffer second 701; } | mkrec perf.data
    assert_instructions log

    bytes 2001 "$(stat -c %s trace)" second
    { SNAPSHOT=1 pt_header; process sorter; pt_buffer first; pt_buffer second 2001; } | mkrec perf.data
    same_as_perf --itrace=i1ie -F ip
}

test_trace_within_samples() {
    use_sorter
    encode psb=256 <log
    truncate -s %8 trace
    bytes 0 1600 first
    bytes 800 "$(stat -c %s trace)" second
    {
        pt_header
        echo "event name=cycles type=0 fields=ip,tid,time,identifier,aux"
        process sorter
        echo "sample event=1 time=2.1 ip=0x401000 aux=file:first"
        echo "sample event=1 time=2.2 ip=0x401000 aux=file:second"
    } | mkrec perf.data
    run 0 perfatlas script --itrace=i1i -F event,ip
    awk '/instructions/ { print $2 }' out | cmp - log
    assert_equal "$(grep -c cycles out)" 2
}

test_the_default_report_has_call_stacks() {
    use_sorter
    encode repeat=10 <log
    record_pt sorter
    run 0 perfatlas export --format folded
    assert_has out '^sorter;_start;.*;main;.*qsort.*;compare'
    run 0 perfatlas script --itrace=i1ig -F ip,sym
    # After the longjmp, none of the hundred frames of descend is left.
    awk -v RS= '/ exit\n/' out >exiting
    assert_has exiting ' __run_exit_handlers$'
    assert_lacks exiting descend
}

test_recordings_of_real_hardware() {
    need_pt
    need_shared
    run 0 perfatlas script -G -F event -i "$SHARED/recordings/hardware/memgaze/pt-aux-sample-ptwrite.data"
    sed 's|/.*||' out | sort | uniq -c | sort -n >counts
    assert_text counts <<EOF
22 cbr:
252 cpu
683 psb:
85859 ptwrite:
EOF
}
