# shellcheck shell=bash
# shellcheck source=tests/programs/report/shop.sh
source "$ROOT/tests/programs/report/shop.sh"
# shellcheck source=tests/terminal_lib.sh
source "$ROOT/tests/terminal_lib.sh"

COMMAND='perfatlas top'

# watch_stream [FLAG...]: the times of its samples alone decide when an update comes.
watch_stream() {
    build_shop
    mkfifo stream
    INPUT=stream browse -i - -d 1000 "$@"
    exec 3>stream
    : >script
    SENT=0 CLOCK=0
}

# send <SCRIPT
send() {
    { cat && printf 'round\nround\n'; } >>script
    record_shop so_far form=pipe <script
    tail -c +$((SENT + 1)) so_far >&3
    SENT=$(stat -c %s so_far)
}

# update [FUNCTION COUNT]...: those samples, and one without weight that starts the next interval.
update() {
    CLOCK=$((CLOCK + 2000))
    send < <(
        while (($#)); do
            echo "sample chain=user,$1,$SERVE count=$2"
            shift 2
        done
        echo "sample chain=user,$SERVE period=0 time=$CLOCK"
    )
}

test_old_samples_decay() {
    build_shop
    record_shop perf.data form=pipe <<END
sample ip=$HASH count=64
sample ip=$STORE count=8 time=200
sample ip=$LOOKUP count=8 time=400
END
    run 0 perfatlas top -i - -d 100 -n < <(cat perf.data)
    rows <out >table
    assert_text table <<END
100.00% 64 shop [.] hash
87.50% 56 shop [.] hash
12.50% 8 shop [.] store
76.56% 49 shop [.] hash
12.50% 8 shop [.] lookup
10.94% 7 shop [.] store
END
    run 0 perfatlas top -i perf.data -d 100 -z -s sym
    rows <out >table
    assert_text table <<END
100.00% [.] hash
100.00% [.] store
100.00% [.] lookup
END
    run 0 perfatlas top -i perf.data -d 100 -E 1 --symbols store,lookup -s sym
    rows <out >table
    assert_text table <<END
12.50% [.] store
12.50% [.] lookup
END
}

test_code_that_a_jit_compiles_later_is_named() {
    need_command tmux
    mkdir -p root/tmp
    echo '7000 10 early' >root/tmp/perf-100.map
    watch_stream --symfs root
    send <<<'mmap start=0x7000'
    update 0x7000 1
    see '\] early'
    echo '7010 10 late' >>root/tmp/perf-100.map
    update 0x7010 1
    see '\] late'
}

test_a_stream_from_another_machine() {
    need_command clang
    mkdir -p root/opt
    echo 'void remote(void) {}' | clang --target=powerpc64-linux-gnu -mabi=elfv2 -fuse-ld=lld \
        -nostdlib -static -Wl,--build-id,-e,remote -o root/opt/app -x c -
    mkrec - arch=ppc64 endian=big form=pipe >stream <<END
load path=/opt/app file=root/opt/app
sample ip=0x$(nm root/opt/app | awk '$3 == "remote" { print $1 }')
END
    run 0 perfatlas top -i - --symfs root < <(cat stream)
    assert_has out '100.00% +app +\[\.\] remote'
}

# One function's samples are all alike, and each of the other's has a thread of its own.
test_decay_is_fair_to_scattered_samples() {
    build_shop
    {
        echo "sample ip=$HASH count=2000"
        seq 1000 2999 | sed "s/.*/sample ip=$STORE tid=&/"
        seq 100 100 500 | sed "s/.*/sample ip=$SERVE period=0 time=&/"
    } | record_shop perf.data
    run 0 perfatlas top -i perf.data -d 50 -H -s sym,tid -E 100000
    grep -F '[.] store' out | tail -n 1 >last
    assert_has last '^ *(4[7-9]|5[0-2])\.[0-9]+%'
}

test_the_browser_follows_the_stream() {
    watch_stream --no-children
    update "$HASH" 64 "$LOOKUP" 64
    see '50.00% +shop +\[\.\] hash'
    press / h a s h Enter Escape Enter
    see '^ +- 50.00% hash'
    # The row stays open, and keeps the cursor, as another passes it.
    update "$STORE" 112
    see '50.00% +shop +\[\.\] store'
    see '^- +25.00% +shop +\[\.\] hash'
    see '^ +- 25.00% hash'
    press b
    see 'callees of hash +56 samples'
    update
    see 'callees of hash +49 samples'
    press q f
    see 'Frozen'
    update "$MIX" 1000
    exec 3>&-
    press '?'
    see 'Show these keys'
    sleep 0.5
    press q
    see '50.00% +shop +\[\.\] store'
    press f
    see 'The stream has ended'
    see '[89][0-9]\.[0-9]+% +shop +\[\.\] hash'
    press q
    assert_restored 0
}

test_annotation_updates_and_z_zeroes() {
    watch_stream --no-children
    update "$HASH" 64
    see '\] hash'
    press a
    see '^ hash +shop, 64 samples'
    update "$MIX" 8
    see '^ +87.50 │'
    see '^ +12.50 │'
    press z
    see '^ hash +shop, 0 samples'
    press q
    see 'Waiting for samples'
    press a b s m T t d E Enter Tab
    update "$STORE" 1
    see '100.00% +shop +\[\.\] store'
    see_no '\] hash'
    press q
    assert_restored 0
}

test_lost_samples_are_shown() {
    watch_stream
    send <<<"lost count=37"
    update "$HASH" 1
    see '37 samples lost; lower the rate with -F'
}

test_it_says_when_it_falls_behind() {
    build_shop
    seq 100 100 100000 | sed "s/.*/sample ip=$HASH time=& count=80\nround/" |
        record_shop perf.data form=pipe
    # While nobody reads its tables, it cannot read on.
    perfatlas top -i - -d 50 2>err < <(cat perf.data) |
        { head -c 1 && sleep 4 && cat; } >out
    assert_has err 'Falling behind for [0-9]+ s'
}

test_quitting_does_not_wait_for_half_a_record() {
    watch_stream
    update "$HASH" 1
    see '\] hash'
    printf '\x09\0\0' >&3
    sleep 0.3
    press q
    assert_restored 0
}

# A perf that notes its words and its pid, and writes a stream that never ends.
fake_perf() {
    build_shop
    { usual_samples && printf '%s\n' "sample chain=user,$SERVE time=2000" round round; } |
        record_shop stream.data form=pipe
    mkdir bin
    cat >bin/perf <<END
#!/bin/sh
printf '%s\n' "\$@" >words
echo \$\$ >perf_pid
cat $PWD/stream.data
$1
END
    chmod +x bin/perf
    PATH=$PWD/bin:$PATH
}

has_ended() {
    [[ ! -e /proc/$1 ]] || grep -qs '^State:.*zombie' "/proc/$1/status"
}

await_end() {
    local tries
    for ((tries = 0; tries < 600; tries++)); do
        if has_ended "$1"; then
            return
        fi
        sleep 0.1
    done
    fail "process $1 is still running"
}

test_flags_reach_perf_as_words() {
    fake_perf 'exit 0'
    # shellcheck disable=SC2016
    run 0 perfatlas top -p 100,7 -F 99 -e '{cycles,cs}' -e 'a b;$(touch x)' --call-graph dwarf,512
    assert_has out '70.00% +shop +\[\.\] hash'
    grep -v '^--control=' words >rest
    assert_text rest <<'END'
record
--output=-
--buildid-mmap
--freq=99
--call-graph=dwarf,512
--sample-cpu
--pid=100,7
--event={cycles,cs},a b;$(touch x)
END
    run 0 perfatlas top -g
    assert_equal "$(tail -n 2 words | xargs)" '-g --all-cpus'
    run 2 perfatlas top -i stream.data -F 99
    assert_has err 'give --freq=99 to the perf record'
    run 2 perfatlas top -d 0
    assert_has err 'expected seconds'
}

test_a_failure_of_perf_is_shown() {
    fake_perf 'exit 0'
    printf '#!/bin/sh\necho "No permission to enable cycles" >&2\nexit 255\n' >bin/perf
    run 1 perfatlas top
    assert_has err 'perf: No permission to enable cycles'
    assert_has err 'perf record failed'
    run 1 env PATH=/nowhere "$(command -v perfatlas)" top
    assert_has err 'needs the real perf'
}

test_every_way_out_ends_perf() {
    fake_perf 'exec sleep 600'
    local way
    for way in q TERM INT HUP KILL closed closed_without_signal; do
        mkdir $way
        (
            cd $way || exit
            [[ $way != closed_without_signal ]] || SETTING=--ignore-signal=HUP
            browse -d 1000
            see '\] hash'
            ! has_ended "$(<perf_pid)" || fail "perf is not running"
            case $way in
            q) press q && assert_restored 0 ;;
            closed*) terminal new-window cat && terminal kill-window -t :0 ;;
            KILL) kill -KILL "$(<pid)" ;;
            *) kill -$way "$(<pid)" && assert_restored $((128 + $(kill -l $way))) ;;
            esac
            await_end "$(<perf_pid)"
            await_end "$(<pid)"
        )
    done
}

test_a_closed_pipe_ends_perf() {
    fake_perf 'exec sleep 600'
    perfatlas top -d 0.05 | head -n 1 >out
    await_end "$(<perf_pid)"
}

test_the_real_perf() {
    need_perf_record
    [[ ! ${EMULATED:-} ]] || skip "builds a program for this machine"
    perf record -q --buildid-mmap -e cpu-clock -o probe.data true || skip "needs --buildid-mmap"
    cat >busy.c <<'END'
#include <unistd.h>
void spin(void) { for (volatile int i = 0; i < 5000000; i++); }
int main(void) { for (alarm(100);; usleep(20000)) spin(); }
END
    gcc -O0 -Wl,--build-id -o busy busy.c
    ./busy &
    local busy=$!
    browse -p $busy -e cpu-clock -F 199 -d 0.2
    see 'busy +\[\.\] spin'
    kill $busy
    see 'The stream has ended'
    press q
    assert_restored 0
}

# peak_with COUNT: the kilobytes for that many processes, each with a mapping and a stack of its own.
peak_with() {
    mkdir "$1" && cd "$1" || exit
    local start offset
    read -r offset start < <(readelf -lW ../shop | awk '/LOAD.* E / { print $2, $3 }')
    awk -v count="$1" -v code="$start offset=$offset path=${PWD%/*}/shop stat=../shop" \
        -v hash="$HASH" -v a="$LOOKUP" -v b="$STORE" 'BEGIN {
        for (pid = 1000; pid < 1000 + count; pid++) {
            chain = hash
            for (bits = pid; bits; bits = int(bits / 2)) chain = chain "," (bits % 2 ? a : b)
            of = " pid=" pid "\n"
            printf "%s", "fork ppid=1" of "comm name=shop exec" of "mmap start=" code of
            printf "%s", "sample chain=user," chain of "exit" of
            if (pid % 100 == 0) print "round"
        }
    }' | mkrec perf.data form=pipe
    mkfifo stream
    cat perf.data >stream &
    COMMAND="$PLAIN_BUILD/perfatlas top" INPUT=stream browse -i - -d 1
    see 'The stream has ended'
    see '\] hash'
    awk '/^VmHWM/ { print $2 }' "/proc/$(<pid)/status"
}

test_memory_is_flat_with_short_lived_processes() {
    need_plain_build
    need_command tmux
    build_shop
    local few many
    few=$(peak_with 20000)
    many=$(peak_with 60000)
    ((many <= few + 4500)) || fail "$few KB for 20,000 processes, but $many KB for 60,000"
}
