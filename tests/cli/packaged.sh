# shellcheck shell=bash
# A package's files, when cp -p writes over them while perf records.
# shellcheck source=tests/programs/files/helpers.sh
source "$ROOT/tests/programs/files/helpers.sh"

# packaged_run SCRIPT: records it, with HOME and /usr/src in ./local, and writes each run's names.
packaged_run() {
    export -f name_column
    unshare -m bash -ec "mount --bind local /usr/src
        HOME=/usr/src
        perf record -q --no-bpf-event -e cpu-clock:u -c 100000 -o perf.data bash -c '$1'
        stat -c %h local/program >links
        for jobs in 1 4; do
            name_column perf.data --dsos program --jobs \$jobs | uniq | grep -v 'callee\|main\|^_[a-z]' |
                uniq | xargs
        done | uniq >seen"
    [[ $(<links) == 2 ]] || skip "needs hard links"
}

# packaged_builds [phases]: alpha, installed as /usr/src/program, and beta.
packaged_builds() {
    need_perf_record
    mkdir local
    unshare -m mount --bind local /usr/src 2>/dev/null || skip "needs mount namespaces, and /usr/src"
    local name sources=$ROOT/tests/programs/files
    for name in alpha beta; do
        gcc -O1 -DHOT=$name ${1:+-Dmain=unused} -w -c "$sources/distinct.c"
        gcc -O1 -DHOT=$name -o $name ${1:+"$sources/phases.c"} distinct.o
    done
    touch -d 2020-01-01 alpha beta
    cp -p alpha local/program
    sleep 0.02
}

# perf links the file into its cache at the end, which hides when the inode changed before.
test_packaged_file_copied_over_in_the_recording_that_caches_it() {
    packaged_builds
    packaged_run '/usr/src/program; cp -p beta /usr/src/program; /usr/src/program'
    assert_equal "$(<seen)" "[unknown] beta"
}

test_packaged_file_whose_builds_start_alike() {
    packaged_builds phases
    packaged_run '/usr/src/program 500 1000000; cp -p beta /usr/src/program; true'
    assert_equal "$(<seen)" "[unknown]"
}

# Some of them fit the other build by chance.
test_short_runs_of_a_packaged_file_are_judged_together() {
    packaged_builds phases
    packaged_run '/usr/src/program 0 1000000; for _ in {1..60}; do /usr/src/program 0 2000; done
        cp -p beta /usr/src/program; true'
    assert_equal "$(<seen)" "[unknown]"
}

test_early_misfit_has_a_packaged_file_tested_in_later_processes() {
    packaged_builds
    packaged_run '/usr/src/program; for _ in {1..400}; do /bin/true; done; /usr/src/program
        cp -p beta /usr/src/program; /usr/src/program'
    assert_equal "$(<seen)" "[unknown] beta"
}

test_packaged_file_that_was_put_back_while_recording() {
    packaged_builds
    packaged_run '/usr/src/program; true'
    assert_equal "$(<seen)" alpha
    packaged_run '/usr/src/program; for _ in {1..400}; do /bin/true; done
        cp -p beta /usr/src/program; /usr/src/program; cp -p alpha /usr/src/program'
    assert_equal "$(<seen)" "alpha [unknown]"
}

test_file_built_after_its_installation_is_no_package_file() {
    packaged_builds
    [[ $(stat -c %W local/program) != 0 ]] || skip "needs birth times"
    sleep 1
    touch -d "@$(date +%s)" beta
    packaged_run 'for _ in {1..400}; do /bin/true; done; /usr/src/program
        cp -p beta /usr/src/program; /usr/src/program'
    assert_equal "$(<seen)" "[unknown] beta"
}
