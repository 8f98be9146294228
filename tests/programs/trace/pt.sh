# shellcheck shell=bash
# What the tests of Intel PT share: programs, logs of their instructions, and lines for mkrec.

# shellcheck source=tests/programs/trace/lib.sh
source "$ROOT/tests/programs/trace/lib.sh"

# Bits of the event's config.
# shellcheck disable=SC2034
CYC=0x2 POWER=0x10 MTC=$((0x200 | 5 << 14)) TSC=0x400 NO_COMPRESSION=0x800

need_pt() {
    [[ ! ${EMULATED:-} && $(uname -m) == x86_64 ]] || skip "needs libipt, which is built for x86"
}

# log_instructions ARCH PROGRAM: leaves in ./log the address of each instruction that it runs.
log_instructions() {
    need_command "qemu-$1"
    # The flag for single steps has another name since QEMU 8.1.
    env -i "$(command -v "qemu-$1")" "$("qemu-$1" -h | grep -Eo -m 1 '^-(one-insn-per-tb|singlestep)')" \
        -d exec,nochain -D steps "./$2" >/dev/null
    cut -d/ -f2 steps | sed 's/^0*//' | uniq >log
    rm steps
}

# Leaves ./sorter, its listing and its log.
make_sorter() {
    gcc -O1 -static -Wl,--build-id -o sorter "$ROOT/tests/programs/trace/sorter.c"
    objdump -d -w sorter >listing
    log_instructions x86_64 sorter
}

use_sorter() {
    need_pt
    need_command qemu-x86_64
    local folder
    folder=$(once sorter make_sorter)
    cp "$folder"/* .
}

# x86_program NAME [TARGET]: main at 0x10000, work at 0x10100, callback at 0x10200.
x86_program() {
    need_pt
    local register=%rax system=syscall
    [[ ${2:-x86_64} == x86_64 ]] || register=%eax system="int \$0x80"
    {
        function_at 0 main nop 'call work' "$system" "call *$register" 'jmp main'
        function_at 0x100 work nop 'jne work' ret
        function_at 0x200 callback nop 'call work' ret
    } | assemble "$1" "${2:-x86_64}-linux-gnu" 0x10000
    objdump -d -w "$1" >listing
}

# One round of that program, from 0x10000 to its last jump.
round() {
    printf '%s\n' 10000 10001 10100 10101 10100 10101 10103 10006 10008 10200 10201 10100 10101 \
        10103 10206 1000a
}

# pt_header: the start of a recording. CONFIG, FIELDS, FLAGS, SNAPSHOT and PER_CPU may be set.
# A tick of the TSC is a nanosecond.
pt_header() {
    echo "recording arch=${ARCH:-x86_64} cpuid=GenuineIntel,6,85,4 ${RECORDING:-}"
    echo "event name=intel_pt// type=8 config=$((${CONFIG:-$TSC})) period=1" \
        "fields=${FIELDS:-ip,tid,time,addr,cpu,identifier}" \
        "flags=${FLAGS:-sample_id_all,$((1 << 5 | 1 << 26))}"
    echo "raw type=70 body=u32:1,0,u64:8,0,1,0,1,0x400,0x800,$((${PER_CPU:-0} ? 3 : 0))\
,${SNAPSHOT:-0},${PER_CPU:-0},0x200,0x3c000,16,1,2,20,0,0"
}

# pt_buffer FILE [OFFSET [CPU]]: an AUXTRACE record, of thread 100 unless it has a CPU.
pt_buffer() {
    cp "$1" "$1.padded"
    truncate -s %8 "$1.padded"
    echo "raw type=71 body=u64:$(stat -c %s "$1.padded"),${2:-0},2000000000,u32:${3:-0}\
,$((${PER_CPU:-0} ? 0xffffffff : 100)),${3:-0xffffffff},0 payload=file:$1.padded"
}

# encode [OPTION...] <LOG: ./trace, which starts at 2 seconds.
encode() {
    mkpt listing tsc=2000000000 "$@" >trace
}

# record_pt PROGRAM: perf.data, with ./trace as that program's.
record_pt() {
    { pt_header; process "$1"; pt_buffer trace; echo "exit time=9"; } | mkrec perf.data
}

# without_gap_text <LINES: squeezed, with the words after the code of an error cut off.
without_gap_text() {
    squeeze | sed -E 's/( code [0-9]+):.*/\1/'
}

# After an estimate that went too far, perf's time steps back. This holds it instead.
without_steps_back() {
    awk '$1 ~ /^[0-9]+\.[0-9]+:$/ { if ($1 < latest) $1 = latest; latest = $1 } 1'
}

# same_as_perf OPTION...: `script` prints what perf does, whose version 6.1 has two older flags.
same_as_perf() {
    need_command perf
    run 0 perf script "$@"
    local newer='s/tr strt jmp/tr strt/; s/tr end async/tr end/; s/tr end jmp/tr end/'
    without_gap_text <out | without_steps_back | sed "$newer" >theirs
    [[ -s theirs ]] || fail "perf printed nothing: $(cat err)"
    run 0 perfatlas script "$@"
    without_gap_text <out | sed "$newer" >ours
    diff theirs ours >differences || fail "unlike perf: $*"$'\n'"$(head -n 20 differences)"
}

# assert_instructions LOG [COMMAND]: the decoded instructions are those, and nothing else is.
assert_instructions() {
    run 0 "${2:-perfatlas}" script --itrace=i1ie -F ip
    tr -d ' ' <out | diff - "$1" >differences ||
        fail "${2:-perfatlas} does not decode $1:"$'\n'"$(head differences)"
}
