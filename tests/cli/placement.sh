# shellcheck shell=bash
# Files that a loader loaded, placed by the samples alone.

saved() {
    cp "$FIXTURES/loader/$1"/* .
    mkdir -p root/out
    cp loader root/out
}

# assert_as_logged MODE CANDIDATE...: stacks, inline frames and lines are those of the loader's log.
assert_as_logged() {
    local script=(perfatlas script -F "ip,sym,srcline" -i "$1.data" --symfs root) candidates=("${@:2}")
    run 0 "${script[@]}" --map-adjustments "$1.txt"
    assert_has out first_leaf
    mv out logged
    run 0 "${script[@]}" "${candidates[@]/#/--map-adjustment=}"
    diff -u logged out || fail "$1: $(<err)"
    assert_lacks err 'no file is placed|no sample hit'
}

# placements ARGUMENT...: the hints that explain prints, one a line.
placements() {
    run 0 perfatlas explain "$@"
    sed -n "/^Files that the samples placed/,\$s/^ *--map-adjustment //p" out | tr -d "'"
}

test_saved_recordings_need_no_addresses() {
    for arch in amd64 arm64; do
        saved $arch
        assert_as_logged shared loaded.so
        assert_as_logged objects second.o first.o
        assert_as_logged shared .
        assert_as_logged objects .
        for mode in shared objects; do
            placements -i $mode.data --map-adjustment . >found
            sed 's/^..//; s/0x//g; s/,pid=.*//' found | diff -u $mode.txt -
            run 0 perfatlas script -i $mode.data --map-adjustments found
            assert_has out second_outer
        done
        assert_equal "$(placements -i objects.data --map-adjustment loaded.so)" ""
        assert_has err 'no file is placed for the anonymous code of process [0-9]+: none fits'
    done
}

test_fresh_recordings_need_no_addresses() {
    need_perf_record
    [[ $(uname -m) == x86_64 || $(uname -m) == aarch64 ]] || skip "the loader needs x86-64 or arm64"
    "$ROOT/tests/programs/loader/build" gcc
    "$FIXTURES/loader/record.sh"
    mkdir root
    assert_as_logged shared loaded.so
    assert_as_logged objects first.o second.o
}

test_bundles_annotation_lists_and_pipes() {
    saved amd64
    mkdir plugins
    mv loaded.so first.o second.o plugins
    ln -s loaded.so plugins/loaded.so.1
    run 0 perfatlas annotate -i shared.data --map-adjustment plugins first_leaf
    assert_has out 'shl'
    run 0 perfatlas script -i objects.data --symfs root --map-adjustment plugins
    mv out direct
    echo . >plugins/list
    run 0 perfatlas script -i objects.data --symfs root --map-adjustments plugins/list
    assert_has out second_outer
    run 0 perfatlas script -i - --symfs root --map-adjustment plugins < <(cat objects.data)
    cmp direct out
    run 0 perfatlas pack -i objects.data --symfs root --map-adjustment plugins -o objects.atlas
    assert_lacks out loaded.so
    rm -r plugins root
    run 0 perfatlas script -i objects.atlas
    cmp direct out
}

test_bad_candidates_are_quoted() {
    saved amd64
    mkdir empty
    local flags=(perfatlas script -i shared.data --map-adjustment)
    run 1 "${flags[@]}" absent.so
    assert_has err "map adjustment 'absent.so': .*No such file"
    run 1 "${flags[@]}" shared.txt
    assert_has err "'shared.txt': .*ELF"
    run 1 "${flags[@]}" empty
    assert_has err "'empty': the folder has no ELF file"
    run 1 "${flags[@]}" "$FIXTURES/loader/arm64/loaded.so"
    assert_has err 'is for .*64, but the recording is of x86'
    run 0 perfatlas script -i remap.data --symfs root --map-adjustment loaded.so
    assert_has err 'no sample has anonymous code without a name'
}

# source_of SEED: functions of a few kinds of statement, which call the earlier ones.
source_of() {
    awk -v seed="$1" 'function pick(n) { return (state = state * 16807 % 2147483647) % n }
    BEGIN {
        state = 1000 * seed + 7
        print "typedef unsigned long word;"
        for (f = 0; f < 24; f++) {
            printf "__attribute__((noinline)) word f%d_%d(word a, word *p) {\n", seed, f
            for (left = 2 + pick(5); left; left--) {
                kind = pick(f ? 5 : 3)
                if (kind == 0) printf "a = a * %d + p[%d];\n", 3 + pick(999), pick(40)
                if (kind == 1) printf "while (p[%d]--) p[a] ^= a >> %d;\n", pick(40), 1 + pick(9)
                if (kind == 2) printf "if (a & %d) p[%d] += a;\n", 1 + pick(999), pick(40)
                if (kind > 2) printf "a += f%d_%d(a + %d, p);\n", seed, pick(f), pick(300)
            }
            print "return a + 1; }"
        }
    }'
}

# build TARGET SEED...: makes SEED.o and SEED.so, and their listings.
build() {
    need_command clang
    need_command ld.lld
    need_command llvm-objdump
    for seed in "${@:2}"; do
        source_of "$seed" | clang --target="$1-linux-gnu" -O1 -fPIC -fvisibility=hidden -xc -c - -o "$seed.o"
        ld.lld -shared -z max-page-size=4096 "$seed.o" -o "$seed.so"
        llvm-objdump -d --no-show-raw-insn "$seed.so" >"$seed.list"
    done
}

# samples SEED PID BASE COUNT DEPTH: random instructions, each with up to DEPTH true callers. A
# comment gives each one's function.
samples() {
    awk -v seed="$1" -v pid="$2" -v base="$3" -v count="$4" -v depth="$5" '
    function pick(n) { return (state = state * 16807 % 2147483647) % n }
    /^[0-9a-f]+ <.*>:$/ { name = substr($2, 2, length($2) - 3) }
    /^ +[0-9a-f]+:/ && $2 != "int3" {
        at = base "+0x" substr($1, 1, length($1) - 1)
        if (called) { n = calls[called]++; back[called, n] = at; caller[called, n] = name }
        called = $2 ~ /^(callq|bl)$/ ? substr($NF, 2, length($NF) - 2) : ""
        if ($2 !~ /^nop/) { address[total + 0] = at; owner[total++] = name }
    }
    END {
        for (state = 1000 * seed + pid; count--;) {
            i = pick(total); chain = address[i]; name = owner[i]
            for (d = 0; d < depth && calls[name]; d++) {
                n = pick(calls[name]); chain = chain "," back[name, n]; name = caller[name, n]
            }
            print "sample pid=" pid (depth ? " chain=user," : " ip=") chain " # " owner[i]
        }
    }' "$1.list"
}

# assert_right_names SCRIPT ARGUMENT...: each sample has the name in its comment.
assert_right_names() {
    run 0 perfatlas script -G -F ip,sym "${@:2}"
    sed -n 's/^sample.*# //p' "$1" | diff -u - <(awk '{ print $2 }' out) || fail "$(<err)"
}

# Each of 16 libraries runs in six processes, with few samples or many. So each candidate meets 90
# processes of other code, as a shared object and as a relocatable one.
wrong_candidates() {
    local seeds seed shape pid
    mapfile -t seeds < <(seq 16)
    build "$1" "${seeds[@]}"
    for seed in "${seeds[@]}"; do
        pid=$((seed * 100))
        for shape in "40 3" "3 0" "8 0" "20 0" "1 3" "3 2"; do
            echo "mmap pid=$pid start=$((pid << 20)) len=0x40000"
            # shellcheck disable=SC2086
            samples "$seed" $pid $((pid << 20)) $shape
            pid=$((pid + 1))
        done
    done | mkrec perf.data arch="$1"
    for seed in "${seeds[@]}"; do
        placements --map-adjustment "$seed.so" >found
        assert_has found ",pid=${seed}00$"
        while IFS='@,=' read -r _ base _ pid; do
            assert_equal "$((base)) $((pid / 100))" "$((pid << 20)) $seed"
        done <found
        placements --map-adjustment "$seed.o" >found
        assert_has found ",pid=${seed}00$"
        ! grep -v ",pid=${seed}0.$" found || fail "$seed.o is placed for other code"
    done
}

test_wrong_candidates_are_never_placed_on_x86_64() {
    wrong_candidates x86_64
}

test_wrong_candidates_are_never_placed_on_arm64() {
    wrong_candidates aarch64
}

test_several_files_and_processes() {
    for arch in x86_64 aarch64; do
        build $arch 1 2 3
        mkdir -p plugins && cp ./?.so plugins
        {
            echo "mmap pid=10 start=0x100000 len=0x40000"
            echo "mmap pid=20 start=0x700000 len=0x40000"
            # The second file lies where the first one's data would.
            samples 1 10 0x100000 30 3
            samples 2 10 0x101000 30 3
            samples 2 20 0x71f000 30 3
            # Too few for either child alone.
            echo "fork pid=21 ppid=20"
            echo "fork pid=22 ppid=20"
            samples 3 21 0x700000 15 3
            samples 3 22 0x700000 1 1
            echo "comm pid=10 name=next exec"
            echo "mmap pid=10 start=0x100000 len=0x40000"
            samples 3 10 0x100000 30 3
        } >script
        mkrec perf.data arch=$arch <script
        assert_right_names script --map-adjustment plugins
        placements --map-adjustment plugins >found
        assert_right_names script --map-adjustments found
    done
}

test_too_little_evidence_names_nothing() {
    build x86_64 1
    { echo "mmap start=0x100000 len=0x40000" && samples 1 100 0x100000 40 0; } >script
    mkrec perf.data <script
    assert_right_names script --map-adjustment 1.so
    llvm-objcopy --prefix-symbols=twin_ 1.so twin.so
    run 0 perfatlas script --map-adjustment 1.so --map-adjustment twin.so
    assert_lacks out f1_
    assert_has err '1.so@0x100000 and twin.so@0x100000 fit the samples alike'
    head -n 4 script | mkrec perf.data
    run 0 perfatlas script --map-adjustment 1.so
    assert_lacks out f1_
    assert_has err 'none fits the samples by a safe margin.*perf record -g'
}
