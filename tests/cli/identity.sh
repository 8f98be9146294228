# shellcheck shell=bash
# Finding files, and never taking names from the wrong one.
# shellcheck source=tests/programs/files/helpers.sh
source "$ROOT/tests/programs/files/helpers.sh"

# Makes the recording older than what happens next, without waiting.
age() {
    touch -d '10 seconds ago' program
    touch -d '5 seconds ago' "$@"
}

test_build_id_must_match() {
    build_hot program old_hot
    record_in perf.data program old_hot
    assert_equal "$(names perf.data)" old_hot
    assert_equal "$(doubts perf.data)" ""
    add_to_cache program cache
    build_hot program new_hot
    assert_refused build-id-mismatch perf.data
    assert_refused build-id-mismatch perf.data --trust all
    assert_equal "$(names perf.data --buildid-dir cache)" old_hot
    rm program
    assert_refused file-missing perf.data
}

test_short_build_id_padded_by_an_old_perf() {
    build_hot program hot -Wl,--build-id=0x0123456789abcdef
    add_to_cache program
    mkrec perf.data <<END
recording arch=$(uname -m)
build_id path=/gone id=0123456789abcdef000000000000000000000000
load file=program path=/gone base=0x10000000 identity=none
sample ip=0x10000000+$(address_of program hot)
END
    assert_equal "$(names perf.data)" hot
}

test_without_a_build_id_the_file_must_be_unchanged() {
    build_hot program old_hot
    build_hot new new_hot
    RECORDING=$(this_machine) record_in perf.data program old_hot identity=inode
    age perf.data
    assert_equal "$(names perf.data)" old_hot
    assert_equal "$(doubts perf.data)" no-build-id

    cat new >program
    assert_refused file-changed perf.data
    assert_has err "--trust $PWD/program"
    touch -d '1 hour ago' new
    mv new program
    assert_refused file-changed perf.data
}

test_old_mmap_records_go_by_hostname_and_release() {
    build_hot program hot
    RECORDING=$(this_machine) record_in here.data program hot identity=none old
    record_in elsewhere.data program hot identity=none old
    age here.data elsewhere.data
    assert_equal "$(names here.data)" hot
    assert_refused file-unverifiable elsewhere.data
    touch program
    assert_refused file-changed here.data
}

test_wall_clock_outranks_the_time_of_a_copied_recording() {
    build_hot program hot
    mkrec perf.data <<END
recording arch=$(uname -m) $(this_machine)
clock wall=$(($(date +%s) - 100)) time=1
load file=program path=$PWD/program base=0x10000000 identity=inode
sample ip=0x10000000+$(address_of program hot)
END
    assert_refused file-changed perf.data
    touch -d '200 seconds ago' program
    assert_equal "$(names perf.data)" hot
}

test_vouching() {
    build_hot program hot
    record_in perf.data program hot identity=none
    assert_refused file-unverifiable perf.data
    assert_refused file-unverifiable perf.data --trust /another/file
    assert_has err "--trust /another/file: this machine has no such file"
    assert_equal "$(names perf.data --trust "$PWD/program")" hot
    assert_equal "$(names perf.data --trust ./program)" hot
    assert_equal "$(doubts perf.data --trust all)" vouched
    mkdir -p "root$PWD"
    mv program "root$PWD"
    assert_equal "$(names perf.data --symfs root/)" hot
    assert_equal "$(doubts perf.data --symfs root)" vouched
    run 1 perfatlas script --symfs no-such-folder
    assert_has err no-such-folder
}

test_vouching_does_not_cover_another_architecture() {
    build_hot program hot
    RECORDING=arch=s390x record_in perf.data program hot identity=none
    assert_refused file-unverifiable perf.data --trust all
}

test_build_id_table_describes_only_the_last_file() {
    build_hot old old_hot
    build_hot new new_hot
    add_to_cache new
    local at
    at=0x10000000+$(address_of new new_hot)
    mkrec perf.data <<END
recording arch=$(uname -m)
build_id path=/opt/program id=$(build_id_of new)
mmap pid=1 path=/opt/program start=0x10000000 len=0x8000 major=8 minor=1 inode=5 generation=1
sample pid=1 ip=$at
mmap pid=2 path=/opt/program start=0x10000000 len=0x8000 major=8 minor=1 inode=5 generation=2
sample pid=2 ip=$at
END
    assert_equal "$(names perf.data)" "[unknown] new_hot"
    assert_has err file-changed
    mkdir -p root/opt
    cp new root/opt/program
    assert_equal "$(names perf.data --symfs root)" "[unknown] new_hot"
    cp old root/opt/program
    assert_equal "$(names perf.data --symfs root)" "old_hot new_hot"
}

test_paths_stay_inside_symfs() {
    build_hot program hot
    mkdir -p root/opt root/real
    local path
    ln -s "$PWD/program" root/opt/absolute
    ln -s ../../program root/opt/relative
    ln -s loop root/opt/loop
    for path in /../program /opt/../../program /opt/absolute /opt/relative /opt/loop; do
        record_in perf.data program hot "path=$path" identity=none
        assert_refused file-missing perf.data --symfs root
    done
    cp program root/real
    ln -s /real root/opt/inside
    record_in perf.data program hot path=/opt/inside/program identity=none
    assert_equal "$(names perf.data --symfs root)" hot
}

test_only_regular_files_are_opened() {
    build_hot program hot
    mkfifo fifo
    local path
    for path in "$PWD/fifo" /dev/null "$PWD" /proc/self/status; do
        record_in perf.data program hot "path=$path"
        assert_refused file-missing perf.data
    done
}

test_vdso_of_this_machine_serves_only_this_kernel() {
    {
        echo "recording arch=$(uname -m) $(this_machine)"
        echo "kernel start=0xffffffff81000000 build_id=00112233445566778899"
        echo "mmap path=[vdso] start=0x7fff00000000 len=0x2000"
        seq -f 'sample ip=0x7fff00000000+%.0f' 0 16 8191
    } >script
    mkrec perf.data <script
    assert_equal "$(names perf.data)" "[unknown]"
    [[ -z ${EMULATED:-} ]] || skip "an emulated program does not get this kernel's vdso"
    perfatlas buildid-list -k >id || skip "needs the running kernel's build-id"
    grep -q vdso /proc/self/maps || skip "needs a vdso"
    sed "s/00112233445566778899/$(<id)/" script | mkrec perf.data
    names perf.data >got
    assert_has got "clock_gettime|getcpu|time"
}

test_an_equal_text_address_does_not_lend_the_vdso() {
    local text
    text=$(awk '$3 == "_text" { print $1; exit }' /proc/kallsyms)
    [[ $text == *[1-9a-f]* && ! ${EMULATED:-} ]] || skip "needs this kernel's addresses"
    grep -q vdso /proc/self/maps || skip "needs a vdso"
    {
        echo "recording arch=$(uname -m) host= release="
        echo "kernel start=0x$text"
        echo "mmap path=[vdso] start=0x7fff00000000 len=0x2000"
        seq -f 'sample ip=0x7fff00000000+%.0f' 0 16 8191
    } | mkrec perf.data
    assert_refused file-unverifiable perf.data
}

test_jit_map_in_tmp_needs_this_machine_and_a_known_owner() {
    local pid=$((5000000 + $$)) # above any real one
    # shellcheck disable=SC2064
    trap "rm -f /tmp/perf-$pid.map" EXIT
    echo "1000 100 jitted" >"/tmp/perf-$pid.map"
    printf '%s\n' "default pid=$pid" "mmap start=0x1000" "sample ip=0x1010" >script
    mkrec here.data "host=$(uname -n)" "release=$(uname -r)" <script
    mkrec elsewhere.data <script
    assert_equal "$(names here.data)" jitted
    assert_equal "$(names elsewhere.data)" "[unknown]"
    if chown 54321 "/tmp/perf-$pid.map" 2>/dev/null; then
        assert_equal "$(names here.data)" "[unknown]"
        chown 54321 here.data
        assert_equal "$(names here.data)" jitted
    fi
}

test_threads_share_files() {
    local pid address
    build_hot program hot
    address=$(address_of program hot)
    for pid in {1..300}; do
        echo "mmap pid=$pid path=$PWD/program start=0 len=0x8000 major=8 minor=$pid inode=5"
        echo "sample pid=$pid ip=$address count=20"
    done | cat - <(echo "build_id path=$PWD/program id=$(build_id_of program)") |
        mkrec perf.data "arch=$(uname -m)"
    assert_equal "$(names perf.data --jobs 8)" hot
}

# What follows runs the real perf.

user_names() {
    name_column "$@" | awk '/_hot$|^failed_/' | uniq | xargs
}

build_real() {
    gcc -O1 -g "-DHOT=$2" -o "$1" "${@:3}" "$ROOT/tests/programs/files/hot.c"
}

record() {
    perf record -q --no-bpf-event -e cpu-clock:u "$@"
}

test_rebuilt_after_a_real_recording() {
    need_perf_record
    build_real program old_hot
    record -B -o no-ids.data ./program
    record -o - ./program >pipe.data
    build_real noteless old_hot -Wl,--build-id=none
    record -N -o no-note.data ./noteless
    local data
    for data in no-ids pipe no-note; do
        assert_equal "$(user_names $data.data)" old_hot
    done
    build_real program new_hot
    build_real noteless new_hot -Wl,--build-id=none
    for data in no-ids pipe no-note; do
        assert_equal "$(user_names $data.data)" ""
        assert_has err "file-changed|build-id-mismatch"
    done
}

test_replaced_during_a_real_recording() {
    need_perf_record
    build_real old old_hot
    build_real new new_hot
    local replace flags
    for replace in "cp new next && mv next program" "cat new >program"; do
        for flags in -N -B; do
            rm -f program && cp old program && add_to_cache new
            # A mapping too close to a rewrite is left unnamed, since clocks cannot tell its build.
            record $flags -o perf.data sh -c "./program; $replace; sleep 0.3; ./program"
            perfatlas script -F pid,ip,sym,dso 2>err | awk '/program\)$/' >samples
            awk 'NR == 1 { first = $1 } $1 == first' samples >first
            [[ -s first ]] || fail "no samples"
            assert_lacks first new_hot
            assert_has samples new_hot
        done
    done
}

test_replaced_on_overlayfs() {
    need_perf_record
    mkdir lower upper work merged
    build_real lower/program old_hot
    build_real new new_hot
    local mount="mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work merged"
    unshare -m sh -c "$mount" 2>/dev/null || skip "needs overlayfs"
    export -f record user_names name_column
    unshare -m bash -ec "$mount
        record -B -o perf.data merged/program
        user_names perf.data >before
        mv new merged/program
        user_names perf.data >after"
    assert_equal "$(<before),$(<after)" "old_hot,"
}

test_container_and_deleted_program() {
    unshare -m true 2>/dev/null || skip "needs mount namespaces"
    mkdir inside
    printf '#include <unistd.h>\nint waiting(void) { return pause(); }
        int main(void) { return write(1, "\\n", 1) + waiting(); }' | gcc -no-pie -o program -x c -
    coproc unshare -m sh -c 'mount -t tmpfs none inside && cp program inside && exec inside/program'
    # shellcheck disable=SC2064
    trap "kill $COPROC_PID" EXIT
    read -r <&"${COPROC[0]}"
    mkrec perf.data <<END
recording arch=$(uname -m)
default pid=$COPROC_PID
load file=program path=$PWD/inside/program
sample ip=$(address_of program waiting)
END
    touch -d '1 second' perf.data
    assert_equal "$(names perf.data)" waiting
    rm "/proc/$COPROC_PID/root$PWD/inside/program"
    assert_equal "$(names perf.data)" waiting
}

test_jit_map_under_a_containers_own_pid() {
    unshare -mpf true 2>/dev/null || skip "needs pid namespaces"
    coproc unshare -mpf --kill-child sh -c \
        'mount -t tmpfs none /tmp && echo 1000 100 jitted >/tmp/perf-1.map && echo && read -r line'
    # shellcheck disable=SC2064
    trap "kill -KILL $COPROC_PID" EXIT
    read -r <&"${COPROC[0]}"
    mkrec perf.data <<END
recording $(this_machine)
default pid=$(grep -ls "^PPid:.$COPROC_PID$" /proc/[0-9]*/status | cut -d/ -f3)
mmap start=0x1000
sample ip=0x1010
END
    touch -d '1 second' perf.data
    assert_equal "$(names perf.data)" jitted
}

test_program_built_during_a_real_recording_is_named() {
    need_perf_record
    build_real old old_hot
    local flags
    for flags in -N -B; do
        rm -f program
        record $flags -o perf.data sh -c "sleep 0.2; cp old program; ./program"
        assert_equal "$(user_names perf.data)" old_hot
    done
}

# record_script SCRIPT [FLAGS...]: of a fresh ./program, a copy of ./old, with an empty cache.
record_script() {
    rm -rf program .debug && cp old program
    record "${@:2}" -o perf.data sh -c "$1"
}

test_replaced_after_its_only_run() {
    need_perf_record
    build_real old old_hot
    build_real new new_hot
    record_script "timeout 0.015 ./program; cp new program" -N
    assert_equal "$(user_names perf.data)" ""
    record_script "./program; cp -p new program" -N
    assert_equal "$(user_names perf.data)" ""
    assert_has err file-changed
    record_script "rm program; cp old program; ./program; sleep 0.3; cp new program" -B
    [[ $(stat -c %W program) == 0 ]] || assert_equal "$(user_names perf.data)" ""
    record_script "cp -p new program; ./program" -N
    assert_equal "$(user_names perf.data)" new_hot
}

test_cached_link_tells_of_a_replacement() {
    need_perf_record
    build_real old old_hot
    build_real new new_hot
    local replace
    for replace in "cp new program" "cp new next; mv next program"; do
        record_script "./program; $replace; sleep 0.02"
        [[ $(stat -c %h program) == 2 && $(stat -c %W program) != 0 ]] ||
            skip "needs hard links and birth times"
        rm program
        assert_equal "$(user_names perf.data)" ""
        assert_has err file-changed
    done
}

test_harmless_changes_keep_the_names() {
    need_perf_record
    build_real old old_hot
    local flags
    for flags in -B -N -q; do
        record_script "chmod 700 program; ./program" $flags
        assert_equal "$(user_names perf.data)" old_hot
        chmod 755 program
        cp perf.data copy.data
        cp -p perf.data dated.data
        mv perf.data moved.data
        assert_equal "$(for it in copy dated moved; do user_names $it.data; done | xargs)" \
            "old_hot old_hot old_hot"
    done
    rm program
    assert_equal "$(user_names moved.data)" old_hot
    # shellcheck disable=SC2016
    record_script './program & sleep 0.01; kill -STOP $!; chmod 700 program; sleep 0.1
        kill -CONT $!; wait' -N
    assert_equal "$(user_names perf.data)" old_hot
}

test_older_build_copied_over_with_its_time() {
    need_perf_record
    build_real new new_hot
    build_real old old_hot
    record_script ./program -B
    [[ $(stat -c %W program) != 0 ]] || skip "needs birth times"
    sleep 0.02
    cp -p new program
    assert_equal "$(user_names perf.data)" ""
    assert_has err file-changed
}

# Many addresses fit both builds, so the samples would confirm either.
test_renamed_build_copied_over_with_its_time() {
    need_perf_record
    gcc -O1 -DHOT=alpha -o alpha "$ROOT/tests/programs/files/distinct.c"
    objcopy --redefine-sym alpha=old_hot alpha old
    objcopy --redefine-sym alpha=new_hot alpha new
    local age
    for age in "1 hour ago" now; do
        rm -f program && cp old program && sleep 0.1 && touch -d "$age" new
        [[ $(stat -c %W program) != 0 ]] || skip "needs birth times"
        record -B -o perf.data ./program
        assert_equal "$(user_names perf.data)" old_hot
        sleep 0.02
        cp -p new program
        assert_equal "$(user_names perf.data)" ""
        assert_has err file-changed
    done
    # perf's wait for BPF events at the end hides whether the copy came before the run, or after.
    rm program && cp old program
    perf record -q -e cpu-clock:u -N -o perf.data sh -c "./program; cp new program"
    assert_equal "$(user_names perf.data)" ""
}

test_cached_link_tells_that_a_packaged_file_was_copied_over() {
    need_perf_record
    mkdir local
    unshare -m mount --bind local /usr/src 2>/dev/null || skip "needs mount namespaces, and /usr/src"
    build_real local/program old_hot
    build_real new new_hot
    touch -d 2020-01-01 local/program new
    export -f record user_names name_column
    unshare -m bash -ec "mount --bind local /usr/src
        export HOME=/usr/src
        record -B -o perf.data /usr/src/program
        record -o linking.data /usr/src/program
        stat -c %h local/program >links
        user_names perf.data >before
        cp -p new local/program
        user_names perf.data >after
        record -o new.data sh -c /usr/src/program
        user_names new.data >again"
    [[ $(<links) == 2 ]] || skip "needs hard links"
    assert_equal "$(<before),$(<after),$(<again)" "old_hot,,new_hot"
}

test_unverified_name_of_a_branch_counts_where_it_is_shown() {
    build_hot program hot
    build_hot vouched other_hot
    local own other
    own=0x10000000+$(address_of program hot)
    other=0x20000000+$(address_of vouched other_hot)
    mkrec perf.data <<END
recording arch=$(uname -m)
event fields=ip,tid,time,period,branches
load file=program path=$PWD/program base=0x10000000
load file=vouched path=$PWD/vouched base=0x20000000 identity=none
sample ip=$own branches=$other/$own
sample ip=$own branches=$own/$own count=3
END
    local command
    for command in "script -F brstacksym" "report --stdio" "report --stdio --branch-history"; do
        # shellcheck disable=SC2086
        run 0 perfatlas $command --trust all
        assert_has out other_hot
        assert_has err "25.0% of samples have an unverified name, mainly vouched"
    done
    run 1 perfatlas script -F brstacksym --trust all --strict
    run 1 perfatlas script -F ip,brstackinsn --trust all --strict
    run 0 perfatlas explain --trust all
    assert_has out "25.00% +1 +vouched +$PWD/vouched"
    run 0 perfatlas script -F ip,sym,brstack --trust all --strict
}
