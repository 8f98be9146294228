# shellcheck shell=bash
# What the tests of memory accesses share.

# build_counters TARGET [FLAG...]: ./counters, and the addresses HIT, MISS, ADD, COUNTERS and TOTAL.
build_counters() {
    need_command clang
    need_command ld.lld
    clang --target="$1-linux-gnu" -g -O1 -nostdlib -static -fuse-ld=lld -Wl,--build-id,-e,add_up \
        "${@:2}" -o counters "$ROOT/tests/programs/memory/counters.c"
    # shellcheck disable=SC2034
    HIT=$(address_of count_hit) MISS=$(address_of count_miss) ADD=$(address_of add_up) \
    COUNTERS=$(address_of counters) TOTAL=$(address_of total)
}

# address_of SYMBOL [FILE]
address_of() {
    readelf -sW "${2:-counters}" | awk -v name="$1" '$8 == name { print "0x" $2; exit }'
}

# The process 100, with the threads 101 and 102.
counters_process() {
    echo "comm name=counters exec"
    echo "load path=$PWD/counters file=counters"
    echo "fork tid=101 ptid=100"
    echo "fork tid=102 ptid=100"
}

# spe_header [MIDR...]: the start of a recording, in version 2 with a CPU for each MIDR. Its clock
# counts microseconds. CONFIG=0 turns timestamps off.
spe_header() {
    local midr cpu=0 words=9,1
    (($# == 0)) || words=2,4,9,$#
    for midr; do
        words+=,0x1010101010101010,$((cpu++)),4,$midr,9,256,0
    done
    echo "recording arch=aarch64 cpuid=${CPUID:-0x00000000410fd0c0}"
    echo "event name=arm_spe_0 type=9 config=${CONFIG:-1} period=1" \
        fields=ip,tid,time,cpu,addr,identifier,weight,data_src,phys_addr
    echo "raw type=79 body=u64:0,1000,0,0,0,1 no_id"
    echo "raw type=70 body=u64:4,$words no_id"
}

# spe_buffer CPU [OFFSET [KEY=VALUE...]] <SCRIPT: encodes it, and gives the records that hold it.
spe_buffer() {
    local file=spe-$1-${2:-0} size
    mkspe "$file"
    truncate -s %8 "$file"
    size=$(stat -c %s "$file")
    echo "raw type=11 body=u64:${2:-0},$size,0 cpu=$1 time=9 ${*:3}"
    echo "raw type=71 body=u64:$size,${2:-0},0,u32:$1,0xffffffff,$1,0 payload=file:$file no_id"
}
