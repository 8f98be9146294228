# shellcheck shell=bash
# Map hints and remapped text.

LOADED_CHAIN='first_mix (inlined);first_leaf;second_middle (inlined);second_outer;first_entry'
LOADED_CHAIN+=';run_loaded'

# Copies the saved recordings and programs of one architecture here.
saved() {
    cp "$FIXTURES/loader/${1:-amd64}"/* .
    mkdir -p root/out
    cp loader root/out
}

# Every sample in the loaded code has the whole chain, and its lines.
assert_loaded_chain() {
    sample_stacks "$@"
    assert_lacks stacks unknown
    grep '^first_mix' stacks | sed -E 's/;load_[a-z]+( \(inlined\))?//' | sort -u >chains
    assert_text chains <<<"$LOADED_CHAIN;main;_start"
    run 0 perfatlas script -F ip,sym,srcline "$@"
    for line in first.c:15 second.c:5 second.c:10 first.c:20; do
        assert_has out " $line( |$)"
    done
    assert_lacks err 'no sample hit'
}

# sample_stacks ARGUMENT...: leaves each sample's stack on one line of ./stacks, innermost first.
sample_stacks() {
    run 0 perfatlas script -F ip,sym "$@"
    squeeze <out | cut -d' ' -f2- | awk -v RS= '{ gsub("\n", ";"); print }' >stacks
}

address_of() {
    echo "0x$(nm "$1" | awk -v name="$2" '$3 == name { print $1 }')"
}

# names ARGUMENT...: the name of each sample.
names() {
    run 0 perfatlas script -F ip,sym "$@"
    squeeze <out | cut -d' ' -f2- | paste -sd' '
}

test_saved_recordings() {
    for arch in amd64 arm64; do
        saved $arch
        for mode in shared objects; do
            sample_stacks -i $mode.data --symfs root
            assert_lacks stacks first_
            assert_loaded_chain -i $mode.data --symfs root --map-adjustments $mode.txt
        done
        sample_stacks -i remap.data --symfs root
        assert_has stacks '^spin;run_loaded;.*main;_start$'
        assert_lacks stacks unknown
        run 0 perfatlas script -i memfd.data -F pid
        cp memfd.txt "perf-$(head -n 1 out | squeeze).map"
        sample_stacks -i memfd.data --symfs root
        assert_has stacks '^void \[Demo\] Program::Spin\(int32\)'
    done
}

test_fresh_recordings() {
    need_perf_record
    [[ $(uname -m) == x86_64 || $(uname -m) == aarch64 ]] || skip "the loader needs x86-64 or arm64"
    "$ROOT/tests/programs/loader/build" gcc
    "$FIXTURES/loader/record.sh"
    assert_loaded_chain -i shared.data --map-adjustment "$(<shared.txt)"
    assert_loaded_chain -i objects.data --map-adjustments objects.txt
    sample_stacks -i remap.data
    assert_has stacks '^spin;run_loaded;.*main;_start$'
}

test_range_form_and_the_log_of_a_loader() {
    saved
    local base offset address size
    base=0x$(cut -d@ -f2 shared.txt)
    read -r offset address size < <(readelf -lW loaded.so | awk '/LOAD.* E / { print $2, $3, $5 }')
    assert_loaded_chain -i shared.data --symfs root \
        --map-adjustment "loaded.so@$(printf '%X' $((base + address))),$size,$offset"

    run 0 perfatlas script -i objects.data -F pid
    { printf '\xef\xbb\xbf# loaded\r\n\r\n' && sed 's/$/ \r/' objects.txt && echo 'gone.o@.text=1'; } \
        >"perf-$(head -n 1 out | squeeze).loads"
    assert_loaded_chain -i objects.data --symfs root
    assert_has err "loads: line 5: map adjustment 'gone.o@.text=1': cannot open"
}

# Builds old.so and new.so, which differ in one name, and sets AT to where that is when at 0x70000.
build_twins() {
    for name in old new; do
        echo "void $name(void) {}" | gcc -nostdlib -shared -o $name.so -xc -
    done
    AT=0x70000+$(address_of old.so old)
}

test_logged_file_that_changed_afterwards() {
    build_twins
    mkrec perf.data <<<"mmap start=0x70000 len=0x10000
        sample ip=$AT"
    cp new.so plugin.so
    echo "$PWD/plugin.so@70000" >perf-100.loads
    touch -d '2 hours ago' perf.data perf-100.loads
    touch -d '1 hour ago' plugin.so
    mkdir -p "root$PWD"
    cp old.so "root$PWD/plugin.so"
    run 0 perfatlas pack -o changed.atlas
    for input in perf.data changed.atlas; do
        assert_equal "$(names -i $input)" '[unknown]'
        assert_has err "file-changed in $PWD/plugin.so.*--trust $PWD/plugin.so"
        assert_equal "$(names -i $input --trust plugin.so)" new
        assert_equal "$(names -i $input --map-adjustment "$PWD/plugin.so@70000")" new
        assert_equal "$(names -i $input --symfs root)" old
    done
    # Either of the two is enough, if it is later than the file.
    touch perf-100.loads
    assert_equal "$(names)" new
    touch -d '2 hours ago' perf-100.loads
    touch perf.data
    assert_equal "$(names)" new
}

test_log_of_an_earlier_process() {
    build_twins
    # No real process has this pid.
    local pid=$((0x1000000 + BASHPID))
    LOG=/tmp/perf-$pid.loads
    trap 'rm -f "$LOG"' EXIT
    echo "$PWD/old.so@70000" >$LOG
    mkrec perf.data host="$(uname -n)" release="$(uname -r)" <<EOF
default pid=$pid
mmap start=0x70000 len=0x10000 time=0
sample ip=$AT
comm name=loader exec
mmap start=0x70000 len=0x10000
sample ip=$AT
EOF
    assert_equal "$(names)" 'old old'
    # The process that was running already may have written it; the one that started later did not.
    touch -d 2001-01-01 $LOG
    run 0 perfatlas pack -o stale.atlas
    for input in perf.data stale.atlas; do
        assert_equal "$(names -i $input)" 'old [unknown]'
        assert_has err "$LOG is not used: it was last written before process $pid started"
    done
    assert_equal "$(names --map-adjustments $LOG)" 'old old'
    cp -p $LOG .
    assert_equal "$(names)" 'old old'
}

test_several_files_at_one_address() {
    build_twins
    mkrec perf.data <<<"mmap start=0x70000 len=0x10000
        sample ip=$AT time=2
        sample ip=$AT time=4"
    printf '%s\n' old.so@70000 new.so@70000 new.so@70000 >perf-100.loads
    run 0 perfatlas pack -o both.atlas
    for input in perf.data both.atlas; do
        assert_equal "$(names -i $input)" 'new new'
        assert_has err 'perf-100.loads puts several files .*from='
    done
    run 0 perfatlas script --map-adjustments perf-100.loads
    assert_has err 'map-adjustment puts several files'
    printf '%s\n' old.so@70000 old.so@70000 new.so@70000,from=3 >perf-100.loads
    assert_equal "$(names)" 'old new'
    assert_lacks err 'several files'
}

test_list_from_a_pipe_and_on_every_command() {
    build_twins
    mkrec perf.data <<<"sample ip=$AT"
    assert_equal "$(names --map-adjustments <(echo old.so@70000))" old
    run 2 perfatlas report -i perf.data -i perf.data --map-adjustments <(echo old.so@70000)
    assert_has err 'a pipe serves one recording'
    for command in evlist buildid-list; do
        run 0 perfatlas $command --map-adjustment old.so@70000 --map-adjustments <(echo new.so@0)
        run 1 perfatlas $command --map-adjustment absent.so@70000
    done
}

test_paths_of_a_list_may_be_beside_it() {
    saved
    mkdir elsewhere
    cd elsewhere || return
    assert_loaded_chain -i ../objects.data --symfs ../root --map-adjustments ../objects.txt
}

test_object_copied_as_it_lies_in_its_file() {
    saved
    local offset
    offset=0x$(objdump -h first.o | awk '$2 == ".text.leaf" { print $6 }')
    mkrec perf.data <<<"mmap start=0x7000
        sample ip=0x7001+$offset"
    assert_equal "$(names --no-inline --map-adjustment first.o@7000,1000)" first_leaf
}

test_hints_keep_to_their_process_time_and_memory() {
    saved
    local leaf entry
    leaf=$(address_of loaded.so first_leaf)
    entry=$(address_of loaded.so first_entry)
    mkrec perf.data <<EOF
mmap start=0x70000 len=0x10000 time=1
mmap start=0x70000 len=0x10000 time=1 pid=300 path=/memfd:code
mmap start=0x70000 len=0x10000 time=1 pid=400 path=/opt/absent.so
sample ip=0x70000+$leaf time=2
fork pid=200 ppid=100 time=3
mmap start=0x71000 prot=r,w,x time=3.5
sample ip=0x70000+$leaf time=4
sample ip=0x70000+$leaf time=5 pid=200
sample ip=0x70000+$leaf time=6 pid=300
sample ip=0x70000+$leaf time=7 pid=400
sample ip=0x70000+$leaf time=8
EOF
    local yes=first_leaf no='[unknown]' hint=(--no-inline --map-adjustment)
    assert_equal "$(names "${hint[@]}" loaded.so@0x70000)" "$yes $yes $yes $yes $no $yes"
    assert_equal "$(names "${hint[@]}" loaded.so@70000,pid=100)" "$yes $yes $yes $no $no $yes"
    assert_equal "$(names "${hint[@]}" loaded.so@70000,pid=200)" "$no $no $yes $no $no $no"
    assert_equal "$(names "${hint[@]}" loaded.so@70000,from=4,until=6)" "$no $yes $yes $no $no $no"
    # The child keeps what it had at the fork, and gains nothing that its parent loads later.
    assert_equal "$(names "${hint[@]}" loaded.so@70000,pid=100,until=4)" "$yes $no $yes $no $no $no"
    assert_equal "$(names "${hint[@]}" loaded.so@70000,pid=100,from=4)" "$no $yes $no $no $no $yes"
    # The later load wins, in whichever order the two are given.
    assert_equal "$(names "${hint[@]}" "loaded.so@$(printf %x $((0x70000 + leaf - entry))),from=7.5" \
        "${hint[@]}" loaded.so@70000)" "$yes $yes $yes $yes $no first_entry"
}

test_hint_covers_memory_without_a_record() {
    saved
    mkrec perf.data <<<"sample ip=0x70000+$(address_of loaded.so first_entry)"
    assert_equal "$(names --map-adjustment loaded.so@70000)" first_entry
}

# refused STATUS HINT REGEX
refused() {
    run "$1" perfatlas script -i shared.data --map-adjustment "$2"
    grep -qF -- "'$2'" err || fail "the hint is not quoted: $(<err)"
    assert_has err "$3"
}

test_bad_hints_are_quoted() {
    saved
    refused 2 @1000 'FILE@BASE'
    refused 2 loaded.so@ 'no address'
    refused 2 loaded.so@12zz 'not a hexadecimal'
    refused 2 loaded.so@1000,0 'length is 0'
    refused 2 loaded.so@1,2,3,4 'out of place'
    refused 2 loaded.so@ffffffffffffffff,2 'end of the address space'
    refused 2 loaded.so@1000,tid=1 'none of pid'
    refused 2 loaded.so@1000,pid=x 'process id'
    refused 2 loaded.so@1000,from=2,until=1 'not later'
    refused 1 absent.so@1000 'cannot open absent.so'
    refused 1 shared.txt@1000 'ELF'
    refused 1 "$FIXTURES/loader/arm64/loaded.so@1000" 'is for .*64, but the recording is of x86'
    refused 1 loaded.so@1000,10,ffffff 'no loadable byte'
    refused 1 loaded.so@.text=1000 'already linked'
    refused 1 first.o@1000 'first.o@.text=1000'
    refused 1 first.o@.txet=1000 'no loadable section .txet'
    printf '\nloaded.so@1000\nloaded.so@\n' >list
    run 1 perfatlas script -i shared.data --map-adjustments list
    assert_has err "list: line 3: map adjustment 'loaded.so@'"
}

test_unused_hints_and_explain() {
    saved
    local flags=(-i shared.data --symfs root)
    run 0 perfatlas script "${flags[@]}" --map-adjustment loaded.so@1000
    assert_has err "no sample hit the map adjustment 'loaded.so@1000'"
    # Only callers hit second.o, and a flat report does not name those.
    run 0 perfatlas report --no-children -g none -i objects.data --map-adjustments objects.txt
    assert_has err "no sample hit .*'second.o@.* directly \(callers were not looked at\)"
    assert_lacks err first.o
    run 0 perfatlas script "${flags[@]}" --map-adjustments remap.txt
    assert_has err 'remap.txt has no map adjustments'
    run 0 perfatlas explain "${flags[@]}"
    assert_has out anonymous-code
    assert_has out '--map-adjustment'
    run 0 perfatlas explain "${flags[@]}" --map-adjustments shared.txt
    assert_has out hinted
    run 0 perfatlas explain --maps "${flags[@]}" --map-adjustments shared.txt
    assert_has out 'loaded.so'
    run 0 perfatlas explain -i remap.data --symfs root
    assert_has out inferred
}

# A program that needs needed.so, which needs deep.so; plugin.so is there for dlopen().
build_libraries() {
    echo 'void work(void) { __asm__(".fill 0x4000, 1, 0"); }' >work.c
    local cc=(gcc -nostdlib "-Wl,--build-id,--no-as-needed,-z,max-page-size=4096" work.c)
    "${cc[@]}" -shared -o deep.so
    "${cc[@]}" -shared -o plugin.so
    "${cc[@]}" -shared -o needed.so ./deep.so
    "${cc[@]}" -pie -e work -o program ./needed.so -Wl,-rpath-link,.
}

test_text_of_a_library_is_inferred_only_if_it_stays_loaded() {
    build_libraries
    {
        local base=0x100000
        for file in program needed.so deep.so plugin.so; do
            echo "load path=$PWD/$file file=$file base=$((base += 0x100000))"
        done
        for base in 0x200000 0x300000 0x400000 0x500000; do
            echo "mmap start=$base+0x2000"
            echo "sample ip=$base+0x2010"
        done
        echo "mmap start=0x280000"
        echo "sample ip=0x280010"
    } | mkrec perf.data
    assert_equal "$(names)" 'work work work [unknown] [unknown]'
    printf '202000 100 compiled\n502000 100 reused\n' >perf-100.map
    assert_equal "$(names)" 'compiled work work reused [unknown]'
}

test_copy_that_sticks_out_of_the_text() {
    build_libraries
    {
        local base=0x100000
        for file in program needed.so plugin.so; do
            echo "load path=$PWD/$file file=$file base=$((base += 0x100000))"
        done
        for base in 0x1f0000 0x2f0000 0x3f0000; do
            echo "mmap start=$base len=0x30000 prot=r,w"
            echo "mmap start=$base len=0x30000"
            printf "sample ip=$base+%s\n" 0x10 0x12010 0x22010
        done
    } | mkrec perf.data
    local no='[unknown]'
    assert_equal "$(names)" "$no work $no $no work $no $no $no $no"
    assert_has err anonymous-code
    run 0 perfatlas explain --maps --pid 100
    assert_has out '201000.*206000.*program'
}

test_huge_pages_of_a_plugin_are_inferred() {
    echo 'void work(void) { __asm__(".fill 0x500000, 1, 0"); }' >work.c
    gcc -nostdlib -shared -Wl,--build-id -o plugin.so work.c
    mkrec perf.data <<EOF
mmap start=0x10000 path=/opt/host
load path=$PWD/plugin.so file=plugin.so base=0x1100000
fork pid=200 ppid=100
mmap start=0x1200000 len=0x400000 path=/anon_hugepage
sample ip=0x1300000
mmap start=0x1200000 len=0x200000 pid=200
sample ip=0x1300000 pid=200
EOF
    assert_equal "$(names)" 'work [unknown]'
}

test_text_remapped_before_recording() {
    echo 'void work(void) { __asm__(".fill 0x4000, 1, 0"); }' >work.c
    gcc -nostdlib -shared -Wl,--build-id=0xabcdef01,-z,max-page-size=4096,-z,separate-code \
        -o plugin.so work.c
    local text="path=$PWD/plugin.so"
    mkrec perf.data <<EOF
build_id $text id=abcdef01
mmap time=0 pid=1 start=0x101000 offset=0x1000 $text
mmap time=0 pid=1 start=0x102000
mmap time=0 pid=1 start=0x103000 len=0x3000 offset=0x3000 $text
mmap time=0 pid=2 start=0x101000 len=0x2000
mmap time=0 pid=2 start=0x103000 len=0x3000 offset=0x3000 $text
# As V8 does: a piece from the middle of a file, among a JIT's pages.
mmap time=0 pid=3 start=0x102000
mmap time=0 pid=3 start=0x103000 offset=0x3000 $text
# Two mappings of the file, with something else between them.
mmap time=0 pid=4 start=0x101000 offset=0x1000 $text
mmap time=0 pid=4 start=0x102000
mmap time=0 pid=4 start=0x103000 offset=0x1000 $text
sample pid=1 ip=0x102010
sample pid=2 ip=0x102010
sample pid=3 ip=0x102010
sample pid=4 ip=0x102010
EOF
    assert_equal "$(names)" 'work work [unknown] [unknown]'
}
