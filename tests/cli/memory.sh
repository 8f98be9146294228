# shellcheck shell=bash
# Memory follows what is alive, and merged recordings share their files.

# peak ARGUMENT...: prints the kilobytes that the plain perfatlas held at most, on one thread.
peak() {
    run 0 /usr/bin/time -f %M -o peak "$PLAIN_BUILD/perfatlas" "$@" --jobs 1
    cat peak
}

# thrice_at_most KILOBYTES ARGUMENT...
thrice_at_most() {
    local used
    used=$(peak "${@:2}")
    ((used <= 3 * $1)) || fail "$used KB is more than 3 times $1 KB: ${*:2}"
}

# A JIT whose main calls helper, which lies in another mapping.
jit_start() {
    mkjitdump >jit-100.dump <<EOF
load 0.6 70000 e8fb0f0000c3 main
load 0.6 71000 90c3 helper
EOF
    printf '%s\n' 'event clockid=1' 'comm name=vm time=0.1' \
        'mmap start=0x1000 path=/run/jit-100.dump time=0.5' 'mmap start=0x70000 time=0.5' \
        'mmap start=0x71000 time=0.5'
}

# mprotects COUNT: over 500 pages, with a sample in main after every 50.
mprotects() {
    awk -v count="$1" 'BEGIN {
        for (i = 0; i < count; i++) {
            print "mmap start=" 16777216 + 4096 * (i * 37 % 500) " prot=r," (i % 3 ? "x" : "w")
            if (i % 50 == 0) print "sample ip=0x70000"
            if (i % 1000 == 0) print "round"
        }
    }'
}

# short_threads COUNT: each has one sample.
short_threads() {
    awk -v count="$1" 'BEGIN {
        for (tid = 1000; tid < 1000 + count; tid++) {
            print "fork ptid=100 tid=" tid "\nsample ip=0x70000 tid=" tid "\nexit tid=" tid
            if (tid % 500 == 0) print "round"
        }
    }'
}

page_data() {
    sed -En 's/.*<script[^>]*id="data"[^>]*>(.*)<\/script>.*/\1/p' "$1"
}

test_mappings_that_are_replaced_take_no_memory() {
    need_plain_build
    { jit_start && mprotects 300000; } | mkrec perf.data
    local report
    report=$(peak report --stdio)
    thrice_at_most "$report" explain
    thrice_at_most "$report" pack -o perf.atlas
    # These load a disassembler, which is as large for any recording.
    jit_start | cat - <(echo 'sample ip=0x70000') | mkrec tiny.data
    report=$((report + $(peak annotate -i tiny.data) / 3))
    thrice_at_most "$report" script -F ip,insn
    thrice_at_most "$report" annotate
    assert_has out 'call.*<helper>'
    thrice_at_most "$report" annotate helper
    assert_has out ' 71000: +nop'
    thrice_at_most "$report" flamegraph -o page.html
}

test_a_jit_that_flips_its_pages_takes_no_memory_for_each_function() {
    seq 0 1999 | awk '{ printf "load 0.6 %x e8fb030000c3 f%d\n", 16777216 + 1024 * $1, $1 }' |
        mkjitdump >jit-100.dump
    {
        printf '%s\n' 'event clockid=1' 'mmap start=0x1000 path=/run/jit-100.dump time=0.5' \
            'mmap start=0x1000000 len=0x200000'
        mprotects 100000 | awk '/^sample/ { print "mmap start=" 16777216 + 4096 * int(n / 4)
            $2 = "ip=" 16777216 + 1024 * n++ } { print }'
    } | mkrec perf.data
    run 0 perfatlas annotate 'f19[0-9][0-8]'
    assert_equal "$(grep -c 'call.*<f19[0-9][1-9]>' out)" 90
    need_plain_build
    thrice_at_most $(($(peak report --stdio) + 16000)) flamegraph -o page.html
}

test_threads_annotate_by_what_the_first_sample_saw() {
    {
        jit_start
        mprotects 40000
        echo 'mmap start=0x71000 path=/in/its/place'
        mprotects 40000
    } | mkrec perf.data
    for jobs in 1 4; do
        run 0 perfatlas annotate main --jobs "$jobs"
        assert_has out 'call.*71000 <helper>'
    done
}

test_annotate_finds_code_that_was_mapped_only_between_samples() {
    {
        jit_start
        printf '%s\n' 'sample ip=0x70000' 'mmap start=0x71000 path=/in/its/place' 'sample ip=0x70000'
    } | sed 's/^sample/& tid=100/' | mkrec perf.data
    run 0 perfatlas annotate helper
    assert_has out ' 71000: +nop'
}

test_threads_that_have_exited_take_no_memory_in_a_page() {
    need_plain_build
    { jit_start && short_threads 100000; } | mkrec perf.data
    thrice_at_most "$(peak report --stdio)" flamegraph --no-annotate -o page.html
}

test_page_counts_late_threads_under_their_name() {
    {
        jit_start
        printf '%s\n' 'fork ptid=100 tid=200'
        short_threads 1500
        printf '%s\n' 'sample ip=0x70000 tid=200' 'fork ptid=100 tid=300' 'comm tid=300 name=late' \
            'sample ip=0x70000 tid=300'
    } | mkrec perf.data
    run 0 perfatlas flamegraph -o page.html
    page_data page.html | jq -c '.threads | length, (.[] | select(.tid < 1000))' >seen
    # The samples of the thread with the most, and of all; cells.js has the format.
    page_data page.html | jq -r '.events[0].cells.numbers' | python3 -c '
import re, sys
numbers = [sum((ord(c) - 63) % 32 << 5 * i for i, c in enumerate(digits))
           for digits in re.findall("[_-~]*[?-^]", sys.stdin.read())]
samples = [0]
for step, count in zip(numbers[0::5], numbers[3::5]):
    samples += [0] * step
    samples[-1] += count
print(max(samples), sum(samples))' >>seen
    assert_text seen <<EOF
1003
{"name":"vm","tid":-1}
{"name":"vm","tid":200}
{"name":"late","tid":300}
500 1502
EOF
}

test_events_share_the_code_in_a_page() {
    local nops
    nops=$(printf '90%.0s' {1..200})
    seq 0 19 | awk -v code="$nops" '{ printf "load 0.6 %x %s f%d\n", 458752 + 256 * $1, code, $1 }' |
        mkjitdump >jit-100.dump
    awk 'BEGIN {
        for (event = 0; event < 1000; event++) print "event clockid=1 name=e" event " config=" event + 20
        print "mmap start=0x1000 path=/run/jit-100.dump time=0.5\nmmap start=0x70000 len=0x2000 time=1"
        for (event = 0; event < 1000; event++)
            for (f = 0; f < 20; f++) print "sample event=" event " ip=" 458752 + 256 * f + event % 200
    }' | mkrec perf.data
    run 0 perfatlas flamegraph -o page.html
    assert_equal "$(page_data page.html | jq -c '[(.codes | length), (.events | length),
        (.codes as $codes | "[\(.events[999].listings)]" | fromjson | length,
            (.[1] | $codes[.[0]].lines[.[2]].address))]')" '[20,1000,20,"701c7"]'
    need_plain_build
    thrice_at_most $(($(peak report --stdio) + $(peak annotate -e e0 f0) / 3)) flamegraph -o page.html
}

# big_program FILE NAME: 30,000 functions NAME0... of 16 bytes from 0x401000, without a build-id.
big_program() {
    awk -v name="$2" 'BEGIN {
        for (i = 0; i < 30000; i++)
            printf ".type %s%d, %%function\n%s%d: .fill 16\n.size %s%d, 16\n", name, i, name, i, name, i
    }' | gcc -x assembler - -o "$1" -nostdlib -static -Wl,--build-id=none,-e,0,-Ttext=0x401000
}

record_big_program() {
    printf '%s\n' "load path=$PWD/$2 file=$2 identity=inode" "sample ip=$((0x401000 + 16 * $3))" |
        mkrec "$1" arch="$(uname -m)"
}

test_merged_recordings_share_symbols() {
    need_plain_build
    big_program big f
    local inputs=() command
    for i in {1..100}; do
        record_big_program "$i.data" big "$i"
        inputs+=(-i "$i.data")
    done
    for command in 'report --stdio' 'export -o out.folded' 'flamegraph -o page.html'; do
        # shellcheck disable=SC2086
        thrice_at_most "$(peak $command -i 1.data)" $command "${inputs[@]}"
    done
    assert_equal "$(grep -c ';f[0-9]* ' out.folded)" 100
}

samples_by_line() {
    awk -v times="$1" '!/^#/ && NF { sum[$4 " " $5] += times * $2 }
        END { for (line in sum) print line, sum[line] }' out | sort
}

test_threads_merged_recordings_judge_a_shared_file_each_for_itself() {
    local demo=(--buildid-dir "$FIXTURES/demo/buildid-cache" --sort "sym,srcline" -n --no-children -g none)
    run 0 perfatlas report -i "$FIXTURES/demo/perf.data" "${demo[@]}"
    samples_by_line 3 >expected
    run 0 perfatlas report --input="$FIXTURES/demo/perf.data"{,,} "${demo[@]}"
    samples_by_line 1 | diff expected -

    # The files differ only in their names for functions, far from their start.
    big_program one f
    big_program other g
    record_big_program one.data one 1
    record_big_program other.data other 2
    printf '%s\n' "mmap start=0x401000 offset=0x1000 path=$PWD/one build_id=abcdef0123456789" \
        'sample ip=0x401030' | mkrec stale.data arch="$(uname -m)"
    run 0 perfatlas export --format folded -i one.data -i other.data -i stale.data -i one.data
    assert_has out ';f1 2'
    assert_has out ';g2 1'
    assert_lacks out ';f[23] '
}
