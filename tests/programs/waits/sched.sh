# shellcheck shell=bash
# Recordings of the scheduler, written with mkrec. Times are seconds, and thread 100 is "server".

sched_format() {
    local field='\tfield:%s;\toffset:%s;\tsize:%s;\tsigned:%s;\n'
    # shellcheck disable=SC2059
    {
        printf 'name: %s\nID: %s\nformat:\n' "$1" "$2"
        printf "$field" 'unsigned short common_type' 0 2 0 'unsigned char common_flags' 2 1 0 \
            'int common_pid' 4 4 1
        printf '\n'
        printf "$field" "${@:3}"
        printf '\nprint fmt: "-"\n'
    } >"$1.format"
    echo "feature id=1 body=u64:$(wc -c <"$1.format"),file:$1.format"
}

# Events 0, 1 and 2 are sched_switch, sched_waking and sched_stat_runtime.
sched_events() {
    local fields=fields=identifier,ip,tid,time,cpu,period,raw,chain order=0
    [[ ${ENDIAN:-} != big ]] || order=1
    cat <<EOF
recording endian=${ENDIAN:-little}
event name=sched:sched_switch type=2 config=1 period=1 $fields
event name=sched:sched_waking type=2 config=2 period=1 $fields
event name=sched:sched_stat_runtime type=2 config=3 period=1 $fields
feature id=1 body=hex:170844,text:tracing0.6,u8:0,$order,8,u32:4096,text:header_page,u8:0,u64:0,text:header_event,u8:0,u64:0
feature id=1 body=u32:0,1,text:sched,u8:0,u32:3
EOF
    sched_format sched_switch 1 'char prev_comm[8]' 8 8 0 'pid_t prev_pid' 16 4 1 \
        'pid_t next_pid' 20 4 1 'long prev_state' 24 8 1 'char next_comm[8]' 32 8 0
    sched_format sched_waking 2 'char comm[8]' 8 8 0 'pid_t pid' 16 4 1 'int state' 20 4 1
    sched_format sched_stat_runtime 3 'char comm[8]' 8 8 0 'pid_t pid' 16 4 1 'u64 runtime' 24 8 0
    echo 'feature id=1 body=u32:0,0,u64:0'
}

# Needs sched_events, and makes event 3.
clock_event() {
    echo "event name=cpu-clock fields=identifier,ip,tid,time,cpu,period,chain"
}

# The functions of a JIT's map, as the chains that end in them.
# shellcheck disable=SC2034
SLOW=user,0x1110,0x1010 QUICK=user,0x1210,0x1010 WORK=user,0x1310,0x1010 UNLOCK=user,0x1410,0x1010

server() {
    printf '%s 100 %s\n' 1000 main 1100 slow_db 1200 quick_poll 1300 work 1400 unlock >perf-100.map
    echo "comm name=server exec time=${START:-1.0}"
    echo "mmap start=0x1000 time=${START:-1.0}"
}

# NAMESPACE is added to the ids in tracepoints, as if perf ran in a container.
kernel_tid() {
    echo $(($1 ? $1 + ${NAMESPACE:-0} : 0))
}

own() {
    echo "pid=$(($1 ? $1 / 100 * 100 : 0)) tid=$1"
}

# switch TIME FROM STATE TO [CHAIN [WORD...]]. STATE is 0 or 256 (preempted), 1 (S), 2 (D), ...
switch() {
    local from
    from=$(kernel_tid "$2")
    echo "sample time=$1 $(own "$2") period=1 chain=${5:-$SLOW} ${*:6}" \
        "raw=u16:1,0,u32:$from,name:t$2,u32:$from,$(kernel_tid "$4"),u64:$3,name:t$4,u32:0"
}

# waking TIME BY WHOM [FLAGS]
waking() {
    echo "sample event=1 time=$1 $(own "$2") period=1 chain=$UNLOCK" \
        "raw=u16:2,u8:${4:-0},0,u32:$(kernel_tid "$2"),name:t$3,u32:$(kernel_tid "$3"),77,0"
}

# runtime TIME THREAD NANOSECONDS
runtime() {
    echo "sample event=2 time=$1 $(own "$2") period=1 chain=$WORK" \
        "raw=u16:3,0,u32:$(kernel_tid "$2"),name:t$2,u32:$(kernel_tid "$2"),0,u64:$3,u32:0"
}

# tick TIME THREAD [PERIOD]
tick() {
    echo "sample event=3 time=$1 $(own "$2") period=${3:-100000000} chain=$WORK"
}

# Thread 100 runs from 1.0, sleeps from 1.2, is woken at 1.9, runs from 2.0, is preempted from 2.1
# to 2.15, waits for a disk from 2.2 to 2.3, and runs until 2.4. Thread 101 has the CPU meanwhile.
two_threads() {
    {
        sched_events
        clock_event
        server
        echo 'fork tid=101 ptid=100 time=1.1'
        tick 1.1 100
        runtime 1.2 100 200000000
        switch 1.2 100 1 101
        echo 'comm tid=101 name=helper time=1.25'
        waking 1.9 101 100
        runtime 2.0 101 800000000
        switch 2.0 101 0 100 "$WORK"
        tick 2.05 100
        switch 2.1 100 256 101 "$WORK"
        switch 2.15 101 1 100 "$QUICK"
        switch 2.2 100 2 0 "$QUICK"
        waking 2.28 0 100 8
        switch 2.3 0 0 100 user,0
        tick 2.4 100
    } | mkrec perf.data
}

need_tracepoints() {
    perf record -q -e sched:sched_switch -o probe.data true &>/dev/null || skip "needs tracepoints"
}

build_waits() {
    gcc -O1 -g -fno-omit-frame-pointer -pthread -o waits "$ROOT/tests/programs/waits/waits.c"
}
