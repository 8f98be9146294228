# shellcheck shell=bash
# The text of `script`, its fields and its filters.

two_threads() {
    mkrec perf.data <<'EOF'
ksymbol start=0xffffffffc0000000 len=0x100 name=bpf_prog_one time=0.5
ksymbol start=0xffffffffc0000100 len=0x100 name=bpf_prog_two time=0.5
comm name=alpha exec time=0.6
mmap start=0x1000 path=/bin/alpha time=0.7
comm pid=200 tid=201 name=beta time=0.8
sample time=1.000000123 cpu=0 chain=kernel,0xffffffffc0000010,0xffffffffc0000200,user,0x1010
sample time=2 cpu=3 pid=200 tid=201 chain=kernel,0xffffffffc0000120
sample time=3 cpu=1 chain=user,0x1020
EOF
}

test_default_layout_is_perfs() {
    two_threads
    run 0 perfatlas script
    # The second frame is a return address just past its function.
    sed 's/$/|/' out >marked
    diff - marked <<EOF
alpha     100 [000]     1.000000:       1000 cpu-clock: |
	ffffffffc0000010 bpf_prog_one+0x10 (bpf_prog_one)|
	ffffffffc0000200 bpf_prog_two+0x100 (bpf_prog_two)|
	            1010 [unknown] (/bin/alpha)|
|
beta     201 [003]     2.000000:       1000 cpu-clock: |
	ffffffffc0000120 bpf_prog_two+0x20 (bpf_prog_two)|
|
alpha     100 [001]     3.000000:       1000 cpu-clock: |
	            1020 [unknown] (/bin/alpha)|
|
EOF
    assert_has err '^perfatlas: 33.3% of samples have no name; the main cause is file-missing in /bin/alpha'
    assert_equal "$(wc -l <err)" 1
}

first_line() {
    perfatlas script -q "$@" | squeeze | sed -n 1p
}

test_fields_are_chosen_added_and_dropped() {
    two_threads
    assert_equal "$(first_line -G -F,ip,sym)" 'ffffffffc0000010 bpf_prog_one'
    assert_equal "$(first_line --ns -F time)" '1.000000123:'
    assert_equal "$(first_line -F +pid,-period -F -cpu)" 'alpha 100/100 1.000000: cpu-clock:'
    assert_equal "$(first_line -F sw:comm,event -F hw:time)" 'alpha cpu-clock:'
    assert_equal "$(first_line -F sw:)" ''
    assert_equal "$(perfatlas script -q --max-stack 1 -F ip | grep -c .)" 3
    run 2 perfatlas script -F ip,+sym
    run 2 perfatlas script -F bogus
    assert_has err '"bogus" is not supported'
    run 1 perfatlas script -F uregs
    assert_has err "Cannot print 'uregs' field. Run perf record with --user-regs"
}

times_with() {
    perfatlas script -q -F time "$@" | cut -d. -f1 | xargs
}

test_filters() {
    two_threads
    assert_equal "$(times_with --comms beta)" 2
    assert_equal "$(times_with --pid 100)" '1 3'
    assert_equal "$(times_with --tid 7,201)" 2
    assert_equal "$(times_with --cpu 1-3)" '2 3'
    assert_equal "$(times_with --dsos alpha)" 3
    assert_equal "$(times_with --dsos /bin/alpha,bpf_prog_one)" '1 3'
    assert_equal "$(times_with -S bpf_prog_two)" 2
    assert_equal "$(times_with --time 1.5,)" '2 3'
    assert_equal "$(times_with --time ',1.5 3,3')" '1 3'
    assert_equal "$(times_with --event cpu-clock)" '1 2 3'
    run 2 perfatlas script --time 3,1
    run 2 perfatlas script --pid abc
    run 1 perfatlas script --event cycles
    assert_has err 'no such event; it has cpu-clock'
}

test_time_in_shares() {
    mkrec perf.data <<'EOF'
feature id=21 body=u64:1000000000,4000000000
sample ip=1 time=1
sample ip=1 time=2
sample ip=1 time=3
sample ip=1 time=4
EOF
    assert_equal "$(times_with --time 50%/2)" '3 4'
    assert_equal "$(times_with --time 0%-10%,60%-70%)" '1 3'
    run 2 perfatlas script --time 50%/3
}

test_branches_memory_and_registers() {
    mkrec perf.data <<'EOF'
ksymbol start=0xffffffffc0000000 len=0x100 name=bpf_prog_one
sample ip=0x10 addr=0xabc weight=225 data_src=0x11868100242 regs=0:1,7:0x20 iregs=8:0x10 branches=0xffffffffc0000004/0x20/0x42
EOF
    assert_equal "$(first_line -F brstack)" '0xffffffffc0000004/0x20/P/-/-/4//-'
    assert_equal "$(first_line -F brstacksym)" 'bpf_prog_one+0x4/[unknown]/P/-/-/4//-'
    assert_equal "$(first_line -F addr,data_src,weight)" \
        'abc 11868100242 |OP LOAD|LVL LFB/MAB hit|SNP None|TLB L1 or L2 hit|LCK No|BLK N/A 225'
    assert_equal "$(first_line -F uregs,iregs)" 'ABI:2 IP:0x10 ABI:2 AX:0x1 SP:0x20'
}

test_side_band_lines() {
    mkrec perf.data <<'EOF'
comm name=app exec
mmap start=0x1000 offset=0x2000 path=/app major=8 minor=1 inode=42 generation=7
mmap start=0x2000 path=/lib build_id=aabb
fork pid=101 ppid=100
switch out preempt
lost count=5
exit pid=101 ppid=100
EOF
    run 0 perfatlas script -F comm --show-{mmap,task,lost,switch}-events
    assert_text out <<'EOF'
app PERF_RECORD_COMM exec: app:100/100
app PERF_RECORD_MMAP2 100/100: [0x1000(0x1000) @ 0x2000 08:01 42 7]: r-xp /app
app PERF_RECORD_MMAP2 100/100: [0x2000(0x1000) @ 0 <aabb>]: r-xp /lib
app PERF_RECORD_FORK(101:101):(100:100)
app PERF_RECORD_SWITCH OUT preempt
app PERF_RECORD_LOST lost 5
app PERF_RECORD_EXIT(101:101):(100:100)
EOF
}

test_names_cannot_forge_lines() {
    mkrec perf.data <<'EOF'
comm name="a\nb\e[2J" exec
mmap start=0x1000 path="/x\n\tfff\e]0;y"
sample chain=user,0x1010
EOF
    run 0 perfatlas script --show-mmap-events --show-task-events
    assert_equal "$(wc -l <out)" 5
    assert_lacks out $'\e'
    assert_lacks err $'\e'
    assert_has out '^a\\x0ab\\x1b\[2J '
}

# same_on_any_jobs COMMAND...
same_on_any_jobs() {
    local demo=(-i "$FIXTURES/demo/perf.data" --buildid-dir "$FIXTURES/demo/buildid-cache")
    perfatlas "$@" "${demo[@]}" --jobs 1 &>alone
    perfatlas "$@" "${demo[@]}" --jobs 8 &>together
    cmp alone together
}

test_stray_addresses_keep_their_numbers() {
    mkrec perf.data <<EOF
mmap start=0x1000 path=/absent/one
sample chain=user,0x1010,0x7000,0x1020,0x8000 branches=0x7000/0x8000
EOF
    run 0 perfatlas script -F ip,sym,dso
    grep . out >frames
    assert_text frames <<EOF
1010 [unknown] (/absent/one)
7000 [unknown] ([unknown])
1020 [unknown] (/absent/one)
8000 [unknown] ([unknown])
EOF
    run 0 perfatlas script -F ip,dso,dsoff,brstackoff
    assert_has out '1020 \(/absent/one\+0x20\)'
    assert_has out '0x7000.*/0x8000'
}

test_threads_do_not_change_the_output() {
    same_on_any_jobs script -F +srcline --show-mmap-events
    assert_has together 'sift_down\+0x'
    same_on_any_jobs report --stdio
    same_on_any_jobs explain --json
}

test_agrees_with_perf_on_a_fresh_recording() {
    need_perf_record
    cat >spin.c <<'EOF'
__attribute__((noipa)) unsigned spin(unsigned x) { for (int i = 0; i < 50000000; i++) x = x * x + 3; return x; }
int main(void) { return spin(1) == 2; }
EOF
    gcc -O1 -fno-omit-frame-pointer spin.c -o spin
    perf record -q -e cpu-clock:u -F 2000 ./spin
    local options=(-F +pid --ns --show-task-events --show-mmap-events --symbols spin)
    run 0 perfatlas script "${options[@]}"
    assert_has out ' spin\+0x'
    perf script "${options[@]}" | assert_text out
}
