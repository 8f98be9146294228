# shellcheck shell=bash
# The samples' tests of a file. Instruction boundaries and calls come from llvm-objdump.
# shellcheck source=tests/programs/files/helpers.sh
source "$ROOT/tests/programs/files/helpers.sh"

DISTINCT=$ROOT/tests/programs/files/distinct.c

# libraries [TARGET]: alpha.so and beta.so, each with its hot function at one address.
libraries() {
    need_command clang
    need_command ld.lld
    local name
    for name in alpha beta; do
        clang "--target=${1:-x86_64-linux-gnu}" -O1 -fPIC -shared -nostdlib -fuse-ld=lld \
            -Wl,--build-id,-X,-z,separate-code,-z,max-page-size=4096 -DHOT=$name -o $name.so \
            "$DISTINCT"
    done
}

# instructions NAME: the addresses of that function's, in NAME.so.
instructions() {
    llvm-objdump --no-show-raw-insn "--disassemble-symbols=$1" "$1.so" |
        awk '$1 ~ /^[0-9a-f]+:$/ { print "0x" substr($1, 1, length($1) - 1), $2 }'
}

# samples NAME BASE [KEY=VALUE...]: one at each of its first 60 instructions.
samples() {
    instructions "$1" | awk -v at="$2" -v keys="${*:3}" 'NR <= 60 { print "sample ip=" at "+" $1, keys }'
}

# chains N: under each call in alpha, a sample whose caller is the Nth instruction after it.
chains() {
    instructions alpha | awk -v n="$1" 'NR == 1 { leaf = "0x10000000+" $1 }
        call && NR == call + n { print "sample chain=user," leaf ",0x10000000+" $1 }
        $2 ~ /^(call[lq]?|blx?|jalr?)$/ { call = NR }'
}

# weak_alpha [KEY=VALUE...]: a mapping of alpha.so, whose build-id only the table has.
weak_alpha() {
    echo "load file=alpha.so path=$PWD/alpha.so base=0x10000000 identity=none $*"
    echo "build_id path=$PWD/alpha.so id=$(build_id_of alpha.so)"
}

test_only_the_contradicted_mapping_loses_its_names() {
    libraries
    {
        weak_alpha pid=1 && samples alpha 0x10000000 pid=1
        weak_alpha pid=2 && samples beta 0x10000000 pid=2
        weak_alpha pid=3 && samples alpha 0x10000000 pid=3
    } | mkrec perf.data
    assert_equal "$(names perf.data)" "alpha [unknown] alpha"
    assert_has err "33.3% of samples have no name; the main cause is contradicted in $PWD/alpha.so"
    assert_equal "$(names perf.data --jobs 5)" "alpha [unknown] alpha"
    assert_equal "$(names - <perf.data)" "alpha [unknown] alpha"

    # Each address that explain shows is one of beta's instructions, and none of alpha's.
    run 0 perfatlas explain
    sed -n 's/.* 0x1000\([0-9a-f]*\) is inside an instruction$/0x\1/p' out >shown
    assert_equal "$(instructions beta | grep -cwFf shown)" 8
    assert_equal "$(instructions alpha | grep -cwFf shown || true)" 0
    run 0 perfatlas explain --pid 2 "$(printf %x $((0x10000000 + $(head -n 1 shown))))"
    assert_has out "^but +0x1000[0-9a-f]+ is inside an instruction"
    assert_has out "^stopped +at the identity, contradicted"

    run 0 perfatlas pack -o packed.atlas
    rm alpha.so
    assert_equal "$(names packed.atlas)" "alpha [unknown] alpha"
}

test_a_build_id_of_the_mapping_is_not_tested() {
    libraries
    {
        echo "load file=alpha.so path=$PWD/alpha.so base=0x10000000"
        samples beta 0x10000000
    } | mkrec perf.data
    assert_equal "$(names perf.data)" alpha
}

test_return_addresses_on_every_architecture() {
    local target
    for target in {x86_64,i386,aarch64,riscv64,ppc64le}-linux-gnu {arm,thumb}v7-linux-gnueabihf; do
        libraries "$target"
        local arch=${target%%-*}
        { weak_alpha && chains 1; } | mkrec right.data "arch=${arch/thumb/arm}"
        { weak_alpha && chains 2; } | mkrec wrong.data "arch=${arch/thumb/arm}"
        assert_equal "$target $(names right.data)" "$target alpha"
        assert_equal "$target $(names wrong.data)" "$target [unknown]"
        assert_has err contradicted
    done
}

test_a_vouched_file_is_tested_and_the_right_one_replaces_it() {
    libraries
    { echo "load file=beta.so path=/opt/it.so base=0x10000000 identity=none" &&
        samples beta 0x10000000; } >script
    mkrec vouched.data <script
    echo "build_id path=/opt/it.so id=$(build_id_of alpha.so)" | cat script - | mkrec table.data
    add_to_cache alpha.so
    mkdir -p root/opt
    cp alpha.so root/opt/it.so
    assert_refused contradicted vouched.data --symfs root
    assert_refused contradicted table.data
    cp beta.so root/opt/it.so
    assert_equal "$(names vouched.data --symfs root)" beta
    assert_has err "100.0% of samples have an unverified name, mainly vouched"
    assert_equal "$(names table.data --symfs root)" beta
}

test_samples_alone_can_speak_for_a_file() {
    libraries
    local load="load file=alpha.so path=$PWD/alpha.so base=0x10000000 identity=none"
    { echo "$load" && samples alpha 0x10000000; } | mkrec many.data
    { echo "$load" && samples alpha 0x10000000 | sed -n 1,5p; } | mkrec few.data
    { echo "$load" && samples beta 0x10000000; } | mkrec other.data
    assert_equal "$(names many.data)" alpha
    assert_lacks err .
    assert_equal "$(doubts many.data)" no-build-id
    assert_refused file-unverifiable few.data
    assert_refused file-unverifiable other.data
}

test_short_processes_are_judged_together() {
    libraries
    local name sample pid=0
    for name in beta alpha; do
        while read -r sample; do
            weak_alpha pid=$((++pid)) && echo "$sample pid=$pid"
        done < <(samples $name 0x10000000)
    done | mkrec perf.data
    name_column perf.data >got
    assert_equal "$(head -n 55 got | sort -u) $(tail -n 60 got | sort -u)" "[unknown] alpha"
}

# swapped_library [LINE...]: a program, and a library whose place another takes without a record.
swapped_library() {
    build_hot program hot
    echo "event flags=sample_id_all,${FLAGS-2}" # 2: inherit
    echo "load file=program path=$PWD/program base=0x400000"
    echo "load file=alpha.so path=$PWD/alpha.so base=0x10000000"
    samples alpha 0x10000000
    printf '%s\n' "$@"
    samples beta 0x10000000
}

test_a_library_is_tested_where_records_may_be_missing() {
    [[ $(uname -m) == x86_64 ]] || skip "needs an x86-64 compiler"
    libraries
    swapped_library | mkrec whole.data
    swapped_library "lost count=9" | mkrec lost.data
    FLAGS=0 swapped_library | mkrec thread.data
    swapped_library "feature id=11 body=u32:3,string:perf,string:record,string:-C0" | mkrec cpu.data
    assert_equal "$(names whole.data)" alpha
    assert_refused contradicted lost.data
    assert_refused contradicted thread.data
    assert_refused contradicted cpu.data
}

test_a_program_at_a_fixed_address_is_tested_where_an_exec_may_be_lost() {
    libraries
    clang --target=x86_64-linux-gnu -O1 -fPIC -static -nostdlib -fuse-ld=lld -DHOT=alpha -o program \
        -Wl,--build-id,-z,separate-code,-z,max-page-size=4096,--image-base=0x10000000 \
        -Wl,-e,alpha,--unresolved-symbols=ignore-all "$DISTINCT"
    cp program alpha.so
    {
        echo "event flags=sample_id_all,2"
        echo "load file=program path=$PWD/program"
        samples alpha 0
        echo "lost count=9"
    } >script
    mkrec same.data <script
    assert_equal "$(names same.data)" alpha
    { cat script && samples beta 0x10000000; } | mkrec other.data
    assert_refused contradicted other.data
}

test_a_live_pipe_stops_naming_once_it_knows() {
    [[ $(uname -m) == x86_64 ]] || skip "needs an x86-64 compiler"
    libraries
    swapped_library round round round | sed 's/^sample.*/& count=50/' | mkrec pipe.data form=pipe
    name_column - --jobs 1 < <(cat pipe.data) >one
    name_column - --jobs 4 < <(cat pipe.data) >four
    cmp one four
    assert_equal "$(uniq one | xargs)" "alpha [unknown]"
    assert_equal "$(grep -c alpha one)" $((60 * 50))
}

test_a_live_pipe_tests_a_whole_round_before_it_names_any() {
    libraries
    {
        echo "load file=alpha.so path=/it.so base=0x10000000 identity=none pid=1"
        echo "load file=alpha.so path=/it.so base=0x10000000 identity=none pid=2"
        paste -d '\n' <(samples beta 0x10000000 pid=1) <(samples alpha 0x10000000 pid=2)
        echo "load file=beta.so path=$PWD/beta.so base=0x10000000 pid=2"
        samples beta 0x10000000 pid=2
    } | mkrec pipe.data form=pipe
    mkdir root
    cp alpha.so root/it.so
    run 0 perfatlas script -F pid,ip,sym -i - --symfs root < <(cat pipe.data)
    assert_equal "$(awk '{ print $1, $3 }' out | sort -u | xargs)" "1 [unknown] 2 alpha 2 beta"
    assert_equal "$(grep -c unknown out)" 60
}

test_a_live_pipe_tests_on_after_a_few_addresses_fit() {
    libraries
    touch -d '1 hour ago' alpha.so
    {
        echo "recording $(this_machine)"
        echo "load file=alpha.so path=$PWD/alpha.so base=0x10000000 identity=inode"
        samples alpha 0x10000000 | sed -n 1,12p
        samples beta 0x10000000
    } >script
    mkrec pipe.data form=pipe <script
    assert_equal "$(names - < <(cat pipe.data))" "[unknown]"
    sed 14q script | mkrec pipe.data form=pipe
    assert_equal "$(names - < <(cat pipe.data))" alpha
}

test_an_unverified_caller_counts() {
    libraries
    mkdir root
    cp alpha.so root/it.so
    local caller
    caller=$(chains 1 | sed -n '1s/.*,//p')
    mkrec perf.data <<END
load file=alpha.so path=/it.so base=0x10000000 identity=none
load file=beta.so path=$PWD/beta.so base=0x20000000
sample chain=user,0x20000000+$(address_of beta.so beta),$caller,$caller
sample chain=user,0x20000000+$(address_of beta.so beta) count=3
END
    run 0 perfatlas report --symfs root
    assert_has err "25.0% of samples have an unverified name, mainly vouched"
    run 1 perfatlas script --symfs root --strict
    run 0 perfatlas script --symfs root --strict -G
    assert_lacks err .
}

test_hints_and_remapped_text_are_tested() {
    libraries
    { echo "mmap start=0x10000000 len=0x4000" && samples beta 0x10000000; } | mkrec hint.data
    assert_equal "$(names hint.data --map-adjustment beta.so@10000000)" beta
    assert_refused contradicted hint.data --map-adjustment alpha.so@10000000
    assert_refused contradicted hint.data --map-adjustment beta.so@10000001
    local name
    for name in alpha beta; do
        { echo "load file=alpha.so path=$PWD/alpha.so base=0x10000000" &&
            echo "mmap start=0x10001000" && samples $name 0x10000000; } | mkrec $name.data
    done
    assert_equal "$(names alpha.data)" alpha
    assert_refused contradicted beta.data
}

test_the_suggested_hint_has_the_offset_of_the_code() {
    libraries
    local mapping hint
    for mapping in "len=0x1000" "len=0x2000 path=/memfd:x offset=0x1000"; do
        { echo "mmap start=0x10001000 $mapping" && samples beta 0x10000000; } | mkrec perf.data
        hint=$(perfatlas explain | grep -om 1 'FILE@[^ ]*')
        assert_equal "$(names perf.data --map-adjustment "${hint/FILE/beta.so}")" beta
    done
}

test_moved_code_with_the_same_build_id() {
    need_command patchelf
    build_hot original hot -no-pie -Wl,--no-as-needed -lc
    cp original program
    patchelf --set-rpath "$(printf '/long%.0s' {1..999})" program
    llvm-readelf -lW program | grep 'R E' >moved
    [[ $(llvm-readelf -lW original | grep 'R E') != "$(<moved)" ]] || skip "patchelf moved no code"
    mkrec perf.data <<END
recording arch=$(uname -m)
load file=program path=$PWD/program
sample ip=$(address_of program hot)
END
    add_to_cache original
    assert_equal "$(names perf.data)" hot
    rm program
    assert_refused contradicted perf.data
    run 0 perfatlas explain
    assert_has out "but +0x.* at offset 0x.* is not of an executable segment"
}

test_a_long_build_id_finds_its_debug_file() {
    local id=00112233445566778899aabbccddeeff0123456789abcdef0123456789abcdef
    build_hot program hot -Wl,--build-id=0x$id
    mkrec perf.data <<END
recording arch=$(uname -m)
build_id path=/gone id=${id:0:40}
load file=program path=/gone base=0x10000000 identity=none
sample ip=0x10000000+$(address_of program hot)
END
    mkdir -p root/usr/lib/debug/.build-id/00 .debug/.build-id/00
    objcopy --only-keep-debug program "root/usr/lib/debug/.build-id/00/${id:2}.debug"
    strip -o ".debug/.build-id/00/${id:2:38}" program
    assert_equal "$(names perf.data --symfs root)" hot
    run 0 perfatlas pack --symfs root -o packed.atlas
    assert_equal "$(names packed.atlas)" hot
}

test_files_of_perf_inject_are_newer_than_the_samples() {
    build_hot jitted-1-1.so hot
    mkrec perf.data <<END
recording arch=$(uname -m) $(this_machine)
clock wall=$(($(date +%s) - 100)) time=1
mmap start=0x10000000 len=0x20 offset=$(address_of jitted-1-1.so hot) path=$PWD/jitted-1-1.so \
    $(stat -c 'major=%Hd minor=%Ld inode=%i' jitted-1-1.so) generation=1
sample ip=0x10000000
END
    assert_equal "$(names perf.data)" hot
    touch -d '1 minute' jitted-1-1.so
    assert_refused file-changed perf.data
}

# What follows runs the real perf.

record() {
    perf record -q --no-bpf-event -e cpu-clock:u -o perf.data "$@"
}

# real NAME FILE [FLAGS...]
real() {
    need_perf_record
    [[ $(uname -m) == x86_64 ]] || skip "needs instructions of several lengths"
    gcc -O1 "-DHOT=$1" -o "$2" "${@:3}" "$DISTINCT"
}

# The hot functions that are named, in the order of time.
hot_names() {
    perfatlas script -F pid,ip,sym "$@" 2>err | awk '$3 ~ /^(alpha|beta)$/ { print $1, $3 }' | uniq |
        cut -d' ' -f2 | xargs
}

test_copied_over_while_recording() {
    real alpha alpha
    real beta beta
    local copy flags
    for copy in "cp -p" cp; do
        for flags in -q -N -B; do
            rm -rf app .debug && cp alpha app
            record $flags sh -c "./app; $copy beta app; ./app"
            assert_equal "$copy $flags: $(hot_names)" "$copy $flags: beta"
        done
    done
}

test_container_with_the_same_path() {
    mkdir -p bin "image$PWD/bin" upper work root
    real alpha bin/app -static
    real beta "image$PWD/bin/app" -static
    local mount="mount -t overlay o -o lowerdir=image,upperdir=upper,workdir=work root"
    unshare -m sh -c "$mount" 2>/dev/null || skip "needs overlayfs"
    record unshare -m sh -c "$mount && exec chroot root $PWD/bin/app"
    assert_equal "$(hot_names)" ""
    assert_has err contradicted
    assert_equal "$(hot_names --symfs image)" beta
    cp bin/app "image$PWD/bin/app"
    local flags
    for flags in -q -B; do
        record $flags unshare -m sh -c "$mount && exec chroot root $PWD/bin/app"
        assert_equal "$(hot_names)" alpha
    done
}

test_library_replaced_without_a_record() {
    real alpha alpha.so -shared -fPIC
    real beta beta.so -shared -fPIC
    gcc -o swap "$ROOT/tests/programs/files/swap.c"
    record --per-thread ./swap
    assert_equal "$(hot_names)" "alpha beta"
    record --per-thread ./swap thread
    assert_equal "$(hot_names)" ""
    assert_has err contradicted
    # With one page for records, perf has room for the mapping only now and then.
    record -c 50000 -m 1 ./swap stop
    [[ $(hot_names) != alpha ]] || fail "beta's samples are named alpha"
}

test_perf_inject_jit() {
    real alpha unused
    cat >jit.c <<'END'
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
int main(void)
{
    char path[64];
    struct timespec now;
    uint32_t pid = getpid();
    sprintf(path, "jit-%u.dump", pid);
    int dump = open(path, O_RDWR | O_CREAT, 0644);
    char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0);
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t time = now.tv_sec * 1000000000ULL + now.tv_nsec;
    struct { uint32_t header[6]; uint64_t times[2]; uint32_t kind[2]; uint64_t time;
             uint32_t task[2]; uint64_t load[4]; char name[6], code[10]; } file = {
        {0x4a695444, 1, 40, 62, 0, pid}, {time}, {0, 72}, time, {pid, pid},
        {(uintptr_t)code, (uintptr_t)code, 10, 1}, "alpha", "\x48\xff\xcf\x75\xfb\xc3"};
    memcpy(code, file.code, sizeof file.code);
    ((void (*)(long))code)(100000000);
    return write(dump, &file, sizeof file) < 0;
}
END
    gcc -o jit jit.c
    record -k 1 ./jit
    perf inject --jit -i perf.data -o injected.data 2>/dev/null || skip "needs perf inject --jit"
    rm jit-*.dump
    assert_equal "$(hot_names -i injected.data)" alpha
}
