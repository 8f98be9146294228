# shellcheck shell=bash
# Flags, exit statuses, output files and failures that all commands share.

COMMANDS=(report script annotate explain flamegraph export diff pack buildid-list evlist)

many_samples() {
    mkrec perf.data <<<'sample ip=0x1010 count=20000'
}

test_every_command_has_help_with_examples() {
    local command
    perfatlas --help >overview
    for command in "${COMMANDS[@]}"; do
        assert_has overview "^  $command "
        run 0 perfatlas "$command" --help
        assert_has out "^Usage: perfatlas $command"
        sed '1,/^Examples:/d' out >examples
        assert_has examples "perfatlas $command"
    done
    run 0 perfatlas --version
    assert_has out '^perfatlas [0-9]+\.[0-9]+\.[0-9]+$'
}

test_usage_errors_name_the_word() {
    run 2 perfatlas script --gen-script
    assert_has err 'does not support the flag --gen-script'
    run 2 perfatlas report -Z
    assert_has err 'the flag -Z'
    run 2 perfatlas script --jobs many
    assert_has err '--jobs many'
    run 2 perfatlas script --symfs
    assert_has err '--symfs needs a value'
    run 2 perfatlas script perf.data
    assert_has err 'with -i FILE'
    run 2 perfatlas stats
    assert_has err 'no command stats'
    run 2 perfatlas
    run 1 perfatlas script -i absent.data
    assert_has err 'absent.data'
}

test_buildid_dir_before_or_after_the_command() {
    cp "$FIXTURES/demo/perf.data" .
    perfatlas --buildid-dir "$FIXTURES/demo/buildid-cache" script -f >before
    perfatlas script --buildid-dir="$FIXTURES/demo/buildid-cache" >after
    assert_has before 'sift_down'
    cmp before after
}

test_threads_end_quietly_on_a_closed_pipe() {
    many_samples
    perfatlas script --jobs 4 2>err | head -n 1 >out
    assert_has out 1010
    [[ ! -s err ]]
}

test_threads_stop_on_a_full_disk() {
    many_samples
    run 1 perfatlas script --jobs 4 -o /dev/full
    assert_has err 'cannot write /dev/full: No space left'
}

test_output_file_is_replaced_only_by_a_complete_one() {
    many_samples
    echo precious >result
    (
        ulimit -f 1000
        run 1 perfatlas script -o result
    )
    assert_has err 'cannot write result'
    assert_equal "$(<result)" precious
    assert_equal "$(find . -name '.perfatlas-*')" ''
    run 0 perfatlas script -o result
    assert_equal "$(wc -l <result)" 20000
}

test_input_is_never_the_output() {
    many_samples
    cp perf.data copy
    ln -s perf.data link
    run 1 perfatlas script -o link
    assert_has err 'is an input'
    cmp perf.data copy
}

test_file_that_shrinks_is_an_error() {
    mkrec perf.data <<<$'sample ip=0x1010 count=50000\nround\nround\nsample ip=0x1010 count=50000'
    local status=0
    perfatlas script --jobs 1 2>err |
        { head -c 1 >/dev/null; truncate -s 1000 perf.data; cat >/dev/null; } || status=$?
    assert_equal "$status" 1
    assert_has err 'shrank'
}

test_failed_allocation_is_an_error() {
    need_plain_build
    local program=$PLAIN_BUILD/perfatlas limit status failures=0
    local demo=(report --stdio -i "$FIXTURES/demo/perf.data" --buildid-dir "$FIXTURES/demo/buildid-cache")
    "$program" "${demo[@]}" >whole
    for ((limit = 1000; limit < 16000; limit += 200)); do
        (ulimit -d "$limit" && "$program" --version) &>/dev/null || continue
        status=0
        (ulimit -d "$limit" && exec "$program" "${demo[@]}" --jobs 2) >out 2>err || status=$?
        if ((status == 0)); then
            cmp out whole
        else
            assert_equal "$status" 1
            assert_has err 'memory'
            failures=$((failures + 1))
        fi
    done
    ((failures > 0))
}

test_strict_refuses_salvage_and_unverified_names() {
    mkrec killed.data unfinished=1 <<<'sample ip=0x1010'
    run 0 perfatlas script -i killed.data
    run 1 perfatlas script -i killed.data --strict
    assert_has err '--strict: killed.data is damaged'

    gcc -nostdlib -static -Wl,--build-id=none,-Ttext=0x401000,-ework -xc - -o program <<<'void work(void) {}'
    mkrec perf.data <<<"load path=$PWD/program file=program identity=none"$'\nsample ip=0x401000'
    run 0 perfatlas script --trust all
    assert_has out 'work\+0x0'
    run 1 perfatlas script --trust all --strict
    assert_has err '1 samples have unverified names'
}

test_record_runs_the_real_perf_and_never_itself() {
    mkdir linked wrapped real
    ln -s "$(command -v perfatlas)" linked/perf
    printf '#!/bin/sh\nexec %s "$@"\n' "$(command -v perfatlas)" >wrapped/perf
    printf '#!/bin/sh\necho "real: $*"\nexit 7\n' >real/perf
    chmod +x wrapped/perf real/perf
    run 7 env PATH="$PWD/linked:$PWD/wrapped:$PWD/real" linked/perf record -g -- true
    assert_equal "$(<out)" 'real: record -g -- true'
    run 1 env PATH="$PWD/linked:$PWD/wrapped" linked/perf record true
    assert_has err 'linux-perf'
}

test_progress_shows_on_a_terminal_only() {
    need_command script
    local slowly='{ head -c 1500000 perf.data; sleep 2; tail -c +1500001 perf.data; } | perfatlas script -i - -o text'
    for _ in {1..60}; do printf 'sample ip=1 count=1000\nround\n'; done | mkrec perf.data form=pipe
    script -qec "$slowly" /dev/null >terminal
    assert_has terminal 'reading: [0-9]+ MB'
    run 0 sh -c "$slowly"
    assert_lacks err 'reading'
}

test_default_input_is_a_pipe_before_perf_data() {
    mkrec perf.data <<<'sample ip=0x111'
    mkrec piped.data form=pipe <<<'sample ip=0x222'
    assert_equal "$(perfatlas script -q -F ip < <(cat piped.data) | squeeze)" 222
    assert_equal "$(true | perfatlas script -q -F ip | squeeze)" 111
}

test_imports_against_the_order_of_folders_are_found() {
    mkdir -p src/{low,high}
    printf "subdir('%s')\n" low high >src/meson.build
    echo '#include "low/a.h"' | tee src/low/a.c >src/high/b.c
    run 0 "$ROOT/scripts/check-imports" src
    echo '#include "high/b.h"' >src/low/a.h
    run 1 "$ROOT/scripts/check-imports" src
    assert_has out '^low/a.h:1:.*low may not import high'
}
