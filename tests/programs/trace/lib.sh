# shellcheck shell=bash
# What the tests of CoreSight trace share: small programs, and lines for mkrec.

# assemble NAME TARGET ADDRESS <SOURCE
assemble() {
    need_command clang
    need_command ld.lld
    clang --target="$2" -x assembler - -nostdlib -static -fuse-ld=lld -o "$1" \
        "-Wl,--nmagic,--build-id,-Ttext=$3,-e,$3"
}

# function_at OFFSET NAME INSTRUCTION...
function_at() {
    printf '.org %s\n.type %s, %%function\n%s:\n' "$1" "$2" "$2"
    printf '%s\n' "${@:3}"
    printf '.size %s, . - %s\n' "$2" "$2"
}

# program NAME a64|a32: main at 0x10000, work at 0x10100, callback at 0x10200.
program() {
    local target=aarch64-linux-gnu call='blr x1' return=ret
    [[ $2 == a64 ]] || target=armv7a-linux-gnueabihf call='blx r1' return='bx lr'
    {
        function_at 0 main nop 'bl work' 'svc #0' "$call" 'b main'
        function_at 0x100 work nop 'bne work' "$return"
        function_at 0x200 callback nop 'bl work' "$return"
    } | assemble "$1" "$target" 0x10000
}

# Other code for the same addresses: its first branch is 0x10008 => 0x10100.
rival_program() {
    {
        function_at 0 rival nop nop 'b rival_loop'
        function_at 0x100 rival_loop 'b rival_loop'
    } | assemble "$1" aarch64-linux-gnu 0x10000
}

# unit PROTOCOL CPU TRACE_ID [CONFIG [TIMESTAMP_SOURCE]]: its words, in version VERSION.
unit() {
    local magic words v4=0x28000ea1,0x4100f421,0x20001088,0,0xcc
    case $1 in
    etmv4) magic=0x4040404040404040 words=${4:-0x40},$3,$v4 ;;
    ete) magic=0x5050505050505050 words=${4:-0x40},$3,0x280006a1,0x4100fff0,0xc0001088,0,0xcc,0x47705a13 ;;
    etmv3) magic=0x3030303030303030 words=${4:-0xc000},$3,0x344008f2,0x410cf250 ;;
    ptm) magic=0x3030303030303030 words=${4:-0xc000},$3,0x34c01ac2,0x411cf312 ;;
    esac
    words+=${5:+,$5}
    local commas=${words//[!,]/}
    if ((${VERSION:-1})); then
        echo "$magic,$2,$((${#commas} + 1)),$words"
    else
        echo "$magic,$2,$words"
    fi
}

# header UNIT...: the start of a recording. ARCH, FIELDS, VERSION and SNAPSHOT may be set.
header() {
    local IFS=,
    echo "recording arch=${ARCH:-aarch64}"
    echo "event name=cs_etm type=8 period=1 fields=${FIELDS:-ip,tid,time,cpu}"
    echo "raw type=70 body=u32:3,0,u64:${VERSION:-1},$((8 << 32 | $#)),${SNAPSHOT:-0},$*"
}

# process FILE [KEY=VALUE...]: an exec of that program.
process() {
    echo "comm name=$1 exec ${*:2}"
    echo "load path=$PWD/$1 file=$1 ${*:2}"
}

# announce OFFSET SIZE FLAGS [KEY=VALUE...]: an AUX record.
announce() {
    echo "raw type=11 body=u64:$1,$2,$3 ${*:4}"
}

# buffer FILE OFFSET CPU [TID]: an AUXTRACE record. CPU is 0xffffffff for a thread's buffer.
buffer() {
    truncate -s %8 "$1"
    echo "raw type=71 body=u64:$(stat -c %s "$1"),$2,0,u32:0,${4:-100},$3,0 payload=file:$1"
}

# fragment FILE [CPU [OFFSET [FLAGS [KEY=VALUE...]]]]: both records.
fragment() {
    announce "${3:-0}" "$(stat -c %s "$1")" "${4:-0}" "cpu=${2:-0}" "${@:5}"
    buffer "$1" "${3:-0}" "${2:-0}"
}

# record_simply FILE: perf.data, with that ETMv4 trace of ./demo.
record_simply() {
    { header "$(unit etmv4 0 0x10 "${CONFIG:-0x40}")"; process demo; fragment "$@"; } | mkrec perf.data
}

# branches [OPTION...]: leaves flags, sources and targets in ./out, and errors cut short.
branches() {
    run 0 perfatlas script --itrace=be -F flags,ip,addr "$@"
    sed -i -E 's/^ instruction trace error .* ip (\w+) code [0-9]+: ([a-z-]+):.*/\2 \1/' out
}
