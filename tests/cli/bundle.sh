# shellcheck shell=bash
# pack, bundles and perf archive.
# shellcheck source=tests/programs/files/helpers.sh
source "$ROOT/tests/programs/files/helpers.sh"

# outputs FILE [FLAGS...]
outputs() {
    perfatlas script -F +srcline -i "$@"
    perfatlas annotate --stdio -i "$@"
}

# pack_away FILE [FLAGS...]: packs the contents of ./machine, removes them, and compares outputs.
pack_away() {
    outputs "$@" >before
    perfatlas pack --sources -o saved.atlas -i "$@" >report
    rm -rf machine .debug
    outputs saved.atlas >after
    cmp before after || fail "$(diff before after | head)"
}

simple_bundle() {
    build_hot program hot
    record_in perf.data program hot
    perfatlas pack -o saved.atlas >report
}

# repack COMMAND...: changed.atlas is saved.atlas after the command has run among its members.
repack() {
    rm -rf members && mkdir members
    tar -C members -xf saved.atlas
    (cd members && "$@")
    tar -C members --zstd -cf changed.atlas .
}

test_version_1_is_read_for_ever() {
    run 0 perfatlas script -F ip,sym,dso -i "$FIXTURES/bundle/version1.atlas"
    assert_text out <"$FIXTURES/bundle/version1.txt"
    run 0 perfatlas annotate -i "$FIXTURES/bundle/version1.atlas" hot
    assert_has out 'round \* 40503'
    run 0 perfatlas pack --list "$FIXTURES/bundle/version1.atlas"
    assert_has out '^debug +[0-9]+ +/opt/hot from root/opt/hot.debug$'
    assert_has out '^program +missing +/opt/absent \(file-missing\)$'
}

test_bundle_is_private_and_leaves_nothing_behind() {
    simple_bundle
    assert_equal "$(stat -c %a saved.atlas)" 600
    assert_has report "^program +[0-9]+ +$PWD/program$"
    mkdir scratch
    assert_equal "$(TMPDIR=scratch names saved.atlas)" hot
    assert_equal "$(ls -A scratch)" ""
    cp saved.atlas kept
    run 1 perfatlas pack -i program -o saved.atlas
    cmp saved.atlas kept
    run 2 perfatlas pack
    run 1 perfatlas pack --list perf.data
    assert_has err "not a bundle"
}

test_split_and_separate_debug_files() {
    mkdir machine
    cp "$ROOT/tests/programs/files/hot.c" machine
    (
        cd machine || exit
        gcc -O1 -g -gsplit-dwarf -nostdlib -Wl,-e,main,--build-id -o program hot.c
        {
            echo "load file=program path=$PWD/program"
            seq -f "sample chain=user,$(address_of program hot)+%.0f" 0 4 32
        } | mkrec perf.data "arch=$(uname -m)"
        objcopy --only-keep-debug program program.debug
        objcopy --strip-all --add-gnu-debuglink=program.debug program
    )
    perfatlas pack --no-debug -i machine/perf.data -o small.atlas >report
    pack_away machine/perf.data
    assert_has after ' churn\+0x'
    assert_has after 'round \* 40503'

    run 0 perfatlas script -i small.atlas
    assert_has out ' hot\+0x'
    assert_lacks out churn
    tar -xf small.atlas
    ! grep -rq churn files || fail "--no-debug left DWARF in the bundle"
}

test_bundle_ignores_the_host_unless_a_flag_says_so() {
    build_hot program hot
    record_in perf.data program hot
    mv program elsewhere
    perfatlas pack -o saved.atlas >report
    assert_has report "^program +missing +$PWD/program"
    mv elsewhere program
    add_to_cache program
    assert_refused file-missing saved.atlas
    assert_equal "$(names saved.atlas --buildid-dir .debug)" hot
    assert_equal "$(names saved.atlas --symfs /)" hot
}

test_doubts_are_packed_too() {
    build_hot program hot
    record_in perf.data program hot identity=none
    perfatlas pack --trust all -o saved.atlas -i - <perf.data >report
    perfatlas pack -o again.atlas -i saved.atlas >report
    rm program
    assert_equal "$(names again.atlas)" hot
    assert_equal "$(doubts again.atlas)" vouched
}

test_recording_from_a_pipe() {
    build_hot program hot
    RECORDING=form=pipe record_in - program hot | perfatlas pack -i - -o saved.atlas >report
    rm program
    assert_equal "$(names saved.atlas)" hot
}

test_newer_and_damaged_bundles_are_refused() {
    simple_bundle
    repack sed -i 's/"version": 1/"version": 2/' manifest.json
    run 1 perfatlas script -i changed.atlas
    assert_has err "version 2.*upgrade"
    repack sed -i 's/"searches"/"x"/' manifest.json
    run 1 perfatlas script -i changed.atlas
    assert_has err "manifest.json is damaged"
    repack rm -r files
    run 1 perfatlas script -i changed.atlas
    assert_has err "lacks its member files/"
    head -c -100 saved.atlas >changed.atlas
    run 1 perfatlas script -i changed.atlas
    assert_has err "cut short"
}

test_members_cannot_lead_outside() {
    simple_bundle
    repack ln -sf "$PWD/program" files/0001-program
    run 1 perfatlas script -i changed.atlas
    assert_has err "lacks its member"
    repack sed -i "s|\"hints\": \[\]|\"hints\": [\"$PWD/program@1000\"]|" manifest.json
    run 1 perfatlas script -i changed.atlas
    assert_has err "not packed"

    repack touch climber absolute
    mkdir -p scratch/inner
    tar -C members -P --zstd -cf changed.atlas . \
        --transform "s|./climber|recording/../../escaped|;s|./absolute|$PWD/scratch/escaped|"
    assert_equal "$(TMPDIR=scratch/inner names changed.atlas)" hot
    assert_equal "$(find scratch -type f)" ""
}

test_perf_archive() {
    build_hot program hot
    record_in perf.data program hot
    add_to_cache program cache
    tar -C cache -cjf symbols.tar.bz2 .build-id files
    tar -cjf all.tar.bz2 perf.data symbols.tar.bz2
    rm -r program cache
    assert_equal "$(names perf.data --archive symbols.tar.bz2)" hot
    assert_equal "$(names perf.data --archive all.tar.bz2)" hot
    run 1 perfatlas script --archive perf.data
    assert_has err "not a tar archive"
}

test_kernel_and_bpf_of_the_demo() {
    cp -r "$FIXTURES/demo" machine
    pack_away machine/perf.data --buildid-dir machine/buildid-cache
    assert_has after 'bpf_prog_.*flow_hash'
    assert_has report '^kallsyms '
}

test_private_loader() {
    local mode
    for mode in shared objects; do
        cp -r "$FIXTURES/loader/arm64" machine
        mkdir machine/out
        mv machine/loader machine/out
        pack_away "machine/$mode.data" --symfs machine --map-adjustments "machine/$mode.txt"
        assert_has after ' second_outer\+0x'
        assert_has report '^hinted '
    done
}

test_guest_with_kcore() {
    need_shared
    cp -al "$(guest x86_64-6.1)" machine
    pack_away machine/kcore.data --buildid-dir machine/buildid-cache --symfs machine/symfs
    assert_has report '^kcore '
    assert_has after wp512_
}

test_real_dwarf_recording() {
    need_perf_record
    mkdir machine
    gcc -O1 -g -o machine/program "$ROOT/tests/programs/files/hot.c"
    perf record -q -N --no-bpf-event -e cpu-clock:u -F 500 --call-graph dwarf -o machine/perf.data machine/program
    pack_away machine/perf.data
    assert_has after ' main\+0x'
}

test_real_node_recording() {
    need_perf_record
    need_command node
    mkdir machine
    (cd machine && perf record -q -N --no-bpf-event -k 1 -e cpu-clock:u -F 300 -g node --perf-prof -e \
        'function spin() { let s = 0; for (let i = 0; i < 5e7; i++) s ^= i; return s } spin()')
    pack_away machine/perf.data
    assert_has after 'spin'
    assert_has report '^jitdump '
}

test_a_piped_bundle_is_asked_for_by_path() {
    mkrec a.data <<<'sample ip=1'
    run 0 perfatlas pack -i a.data -o a.atlas
    run 1 perfatlas report -i - < <(cat a.atlas)
    assert_has err 'give it by its path'
}

test_only_bundles_need_libarchive() {
    simple_bundle
    without_library libarchive.so.13 run 0 perfatlas script
    assert_has out hot
    without_library libarchive.so.13 run 1 perfatlas script -i saved.atlas
    assert_has err 'saved.atlas needs libarchive.*install libarchive13'
    without_library libarchive.so.13 run 1 perfatlas pack -o other.atlas
    assert_has err 'install libarchive13'
    [[ ! -e other.atlas ]] || fail "a bundle was left behind"
}

test_damage_is_found_before_any_output() {
    simple_bundle
    zstd -lv saved.atlas >facts 2>&1
    assert_has facts 'Check: XXH64'
    local size offset
    size=$(stat -c %s saved.atlas)
    for offset in $(seq 20 $((size / 12)) $((size - 5))) $((size - 1)); do
        python3 -c 'import sys
data = bytearray(open("saved.atlas", "rb").read())
data[int(sys.argv[1])] ^= 4
open("bad.atlas", "wb").write(data)' "$offset"
        # A flip can leave the contents as they were.
        zstd -qt bad.atlas 2>/dev/null && continue
        run 1 perfatlas script -i bad.atlas
        assert_text out </dev/null
    done
    assert_has err 'bad.atlas is damaged.*copy it again'
    head -c -2 saved.atlas >bad.atlas
    run 1 perfatlas script -i bad.atlas
    zstd -dc saved.atlas | zstd --no-check >unchecked.atlas
    assert_equal "$(names unchecked.atlas)" hot
}

test_killed_command_leaves_no_draft() {
    mkdir results
    mkfifo feed
    mkrec pipe.data form=pipe <<<$'sample ip=0x1000 count=100000\nround\nsample ip=0x1000 count=100000\nround\nround'
    perfatlas script -i feed -o results/out.txt &
    exec 3>feed
    cat pipe.data >&3
    until readlink "/proc/$!/fd/"* | grep /results/ >/dev/null; do sleep 0.05; done
    kill -KILL $!
    wait $! || true
    assert_equal "$(ls -A results)" ''
}

# Making or removing a name changes a folder's time.
test_opening_makes_no_name_that_an_interrupt_could_leave() {
    simple_bundle
    mkdir scratch
    python3 -c 'import os; os.open("scratch", os.O_TMPFILE | os.O_WRONLY)' || skip "needs O_TMPFILE"
    touch -d @1000 scratch
    assert_equal "$(TMPDIR=scratch names saved.atlas)" hot
    assert_equal "$(stat -c %Y scratch)" 1000
}
