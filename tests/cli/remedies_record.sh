# shellcheck shell=bash
# Errors and warnings that name a command or a flag, followed with the real perf where they name it.
# shellcheck source=tests/remedy_lib.sh
source "$ROOT/tests/remedy_lib.sh"

record() {
    perf record -q -N --no-bpf-event -e page-faults:u -c 1 "$@" -- true
}

test_fields_that_were_not_recorded() {
    need_perf_record
    local field
    record --no-timestamp
    mv perf.data bare.data
    for field in cpu time tod addr data_src weight uregs data_page_size; do
        run 1 perfatlas script -i bare.data -F "$field"
        told '[Rr]un perf record with -.*'
        record "${ADVICE[@]:4}"
        run 0 perfatlas script -F "$field"
    done
}

test_a_timeline_without_times() {
    need_perf_record
    record --no-timestamp
    run 1 perfatlas export --format firefox -o profile.json
    told 'record with -[A-Za-z]+'
    record "${ADVICE[-1]}"
    run 0 perfatlas export --format firefox -o profile.json
}

test_a_graph_without_stacks() {
    need_perf_record
    record
    run 0 perfatlas report --stdio -g callee
    told 'perf record -g'
    record "${ADVICE[@]:2}"
    run 0 perfatlas report --stdio -g callee
    assert_lacks err 'no call stacks'
}

test_waits_that_were_not_recorded() {
    need_perf_record
    record
    run 1 perfatlas report --stdio --event off-cpu
    told 'perfatlas record --wall --'
    "${ADVICE[@]:0:3}" -N --no-bpf-event -- sleep 0.05 2>err
    run 0 perfatlas report --stdio --event off-cpu --sort comm
    assert_has out '% +sleep'
}

test_wake_ups_that_were_not_recorded() {
    local record=(perf record -q -N --no-bpf-event -g -e sched:sched_switch --switch-events)
    "${record[@]}" -- sleep 0.02 2>err || skip "needs the scheduler's tracepoints"
    run 0 perfatlas report --stdio --event runqueue
    told ' -e sched:[a-z_]+'
    "${record[@]}" "${ADVICE[@]}" -- sleep 0.02
    run 0 perfatlas report --stdio --event runqueue
    assert_lacks err wake-ups
}

test_waits_on_some_cpus() {
    local record=(perf record -q -N --no-bpf-event -g -e sched:sched_switch)
    (($(nproc --all) > 1)) || skip "needs two CPUs"
    "${record[@]}" -C 0 -- sleep 0.02 2>err || skip "needs the scheduler's tracepoints"
    run 0 perfatlas report --stdio --event off-cpu
    told 'with -a or -p in place of -C'
    "${record[@]}" "${ADVICE[1]}" -- sleep 0.02
    run 0 perfatlas report --stdio --event off-cpu
    assert_lacks err 'only some CPUs'
}

test_waits_without_an_end() {
    local record=(perf record -q -N --no-bpf-event -g -e cpu-clock/period=20000/ -e context-switches/period=1/)
    "${record[@]}" -- sleep 0.02 2>err || skip "needs to sample the kernel"
    run 0 perfatlas report --stdio --event off-cpu
    told 'record with --switch-events'
    "${record[@]}" "${ADVICE[-1]}" -- sleep 0.02
    run 0 perfatlas report --stdio --event off-cpu
    assert_lacks err 'waits ended'
}

test_switches_that_were_not_recorded() {
    need_perf_record
    record
    run 1 perfatlas sched latency
    told 'perf sched record --'
    "${ADVICE[@]:0:3}" -N --no-bpf-event -- sleep 0.01 2>err || skip "needs the scheduler's tracepoints"
    run 0 perfatlas sched latency
    assert_has out sleep
}

test_commands_that_only_perf_has() {
    need_command perf
    mkrec perf.data <<<'sample ip=1'
    run 2 perfatlas inject -i perf.data -o 'my copy'
    eval "$(sed -n 's/.*; run: //p' err)"
    run 0 perfatlas script -i 'my copy' -F ip
    assert_text out <<<1
}

test_a_recording_in_a_folder_or_an_archive() {
    mkdir folder
    mkrec folder/perf.data <<<'sample ip=1'
    tar cf all.tar folder && rm -r folder
    run 1 perfatlas script -i all.tar
    told 'tar xf'
    "${ADVICE[@]}" all.tar
    run 1 perfatlas buildid-list -i folder
    told ' -i folder/[a-z.]+'
    run 0 perfatlas script -F ip "${ADVICE[@]}"
    assert_text out <<<1
}

test_outputs_that_another_command_writes() {
    mkrec perf.data <<<'sample ip=1'
    local name
    for name in a.svg a.pprof a.jsonl a.atlas; do
        run 2 perfatlas report -o $name
        told 'use perfatlas [a-z]+'
        run 0 "${ADVICE[@]:1}" -o $name
        [[ -s $name ]]
    done
    run 2 perfatlas flamegraph -o a.png
    told 'perfatlas flamegraph -o [a-z.]+[a-z]'
    run 0 "${ADVICE[@]}"
    assert_has "${ADVICE[-1]}" '<svg'
}

test_an_event_that_was_left_out() {
    mkrec perf.data <<<$'event\nevent name=page-faults config=2\nsample ip=1\nsample ip=1 event=1 period=7'
    run 0 perfatlas export --format folded
    told 'such as [a-z-]+, with --event'
    run 0 perfatlas export --format folded "${ADVICE[-1]}" "${ADVICE[2]%,}"
    assert_has out ' 7$'
}

test_a_process_that_is_not_there() {
    mkrec perf.data <<<'sample ip=1'
    run 1 perfatlas explain --maps --pid 5
    told 'perfatlas report .*'
    run 0 "${ADVICE[@]}"
    assert_has out ' 100:'
}

test_an_address_on_both_sides() {
    printf '0000000000001%s\n' '000 T _text' '100 T work' '200 T _etext' >kallsyms
    mkrec perf.data arch=s390x <<<$'kernel start=0x1000 len=0x200\nmmap start=0x1000 path=/opt/busy\nsample ip=0x1110 mode=unknown'
    run 0 perfatlas explain --kallsyms kallsyms 0x1110
    told ' --mode kernel' out
    run 0 perfatlas explain --kallsyms kallsyms 0x1110 "${ADVICE[@]}"
    assert_has out 'work\+0x10'
}

test_code_of_an_unknown_architecture() {
    mkjitdump <<<'load 0.6 70000 c3 compiled' >jit-100.dump
    printf '\0\0\0\0' | dd of=jit-100.dump bs=1 seek=12 conv=notrunc status=none # its machine
    mkrec perf.data arch= <<<'event clockid=1
        mmap start=0x1000 path=/run/jit-100.dump time=0.5
        mmap start=0x70000 time=0.5
        sample ip=0x70000'
    perfatlas annotate compiled &>out || true
    told 'name it with --[a-z]+' out
    run 0 perfatlas annotate compiled "${ADVICE[-1]}" x86_64
    assert_has out ' ret'
}
