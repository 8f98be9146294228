# shellcheck shell=bash
# shellcheck source=tests/programs/report/shop.sh
source "$ROOT/tests/programs/report/shop.sh"
# shellcheck source=tests/terminal_lib.sh
source "$ROOT/tests/terminal_lib.sh"

test_expand_search_and_annotate() {
    usual_shop
    browse
    see '^\+ +100.00% +10.00% +shop +shop +\[\.\] serve'
    press Enter
    see '^ +\+ 65.00% lookup'
    press Down Down +
    see '^ +50.00% hash'
    press Left
    see_no '50.00% hash'
    press c / h a s Enter
    see_no '\] serve'
    press r
    see '\+ 20.00% store'

    press a
    see '^ hash +shop, 14 samples'
    see 'sink = 1;'
    press End H t
    see '^ +14 │'
    press s
    see_no 'sink = 1;'
    press q
    see 'Search: has'
    press Escape
    see '\] serve'
    press '?'
    see 'Annotate the function'
    press q q
    assert_restored 0
}

test_hottest_instruction_and_calls() {
    build_shop
    echo "sample ip=${LOOKUP%+*}" | record_shop perf.data
    browse
    see '\] lookup'
    press a
    see '100.00 .*→'
    press End H Enter
    see '^ hash +shop, 0 samples'
    press q q q
    assert_restored 0
}

test_unnamed_code_is_annotated() {
    build_shop
    strip shop
    echo "sample ip=$HASH count=3" | record_shop perf.data
    browse
    see 'shop\+0x'
    press a
    see '^ shop\+0x[0-9a-f]+ +shop, 3 samples'
    press q q
    assert_restored 0
}

test_zoom_and_why() {
    threads_shop
    browse --no-children
    see 'libgone.so +\[\.\] \[unknown\]'
    press End w
    see 'file-missing'
    see 'Object +/missing/libgone.so'
    press Enter d
    see 'DSO: libgone.so'
    see_no '\] store'
    press d t
    see 'Thread: io worker\(101\)'
    see '\] store'
    see_no '\] hash'
    press t
    see '\] hash'
    press q
    assert_restored 0
}

test_why_lists_folded_functions() {
    printf 'int %s(int n) { return n * 3; }\n' one other >folded.c
    gcc -O1 -g -ffunction-sections -nostdlib -static -fuse-ld=lld -Wl,-e,one,--build-id,--icf=all \
        -o folded folded.c
    mkrec perf.data "arch=$(uname -m)" <<END
load path=$PWD/folded file=folded
sample ip=0x$(nm folded | awk '$3 == "one" { print $1 }')
END
    browse
    see '\] one'
    press w
    see 'One of +(one|other)'
    see ' other'
    press Enter q
}

test_events_from_standard_input() {
    events_shop
    INPUT=perf.data browse -i -
    see "\\[1/2\\] .* 'cycles'"
    press Tab
    see "\\[2/2\\] .* 'faults'"
    see '\] lookup'
    press q
    assert_restored 0
}

first_row_is() {
    sed -n 3p screen | grep -Eq -- "$1"
}

test_order_by_self_or_children() {
    usual_shop
    browse
    wait_until first_row_is '100.00% +10.00% .* serve'
    press s
    wait_until first_row_is '70.00% +70.00% .* hash'
    see 'by Self'
    press s
    wait_until first_row_is ' serve'
    press q
    assert_restored 0
}

test_children_are_added_on_request() {
    usual_shop
    browse --no-children
    see 'Overhead +Command'
    press s
    wait_until first_row_is '100.00% +10.00% .* serve'
    press s
    wait_until first_row_is '^\+ +70.00% +shop .* hash'
}

test_menu_of_events() {
    events_shop
    browse
    see '\] hash'
    press m
    see "│ Samples: 4 +of event 'cycles'"
    see "│ Samples: 2 +of event 'faults'"
    press Down Enter
    see "\[2/2\] .* 'faults'"
    press m Up Escape
    see_no '│'
    see "\[2/2\] .* 'faults'"
}

test_callers_and_callees() {
    build_shop
    { usual_samples && echo "sample chain=user,$STORE,$STORE,$STORE,$SERVE count=5"; } |
        record_shop perf.data
    browse
    see '\] serve'
    press / h a s h Enter b
    see 'Callers and callees of hash +14 samples'
    see 'caller +40.00% +71.43% +lookup'
    see 'caller +16.00% +28.57% +store'
    see 'callee +56.00% +100.00% +\(its own code\)'
    # Recursion counts a sample once.
    press Home Enter
    see 'Callers and callees of store +10 samples'
    see 'caller +40.00% +100.00% +serve'
    see 'caller +20.00% +50.00% +store'
    see 'callee +24.00% +60.00% +\(its own code\)'
    see 'callee +16.00% +40.00% +hash'
    press End a
    see '^ hash +shop, 14 samples'
    press q Left
    see 'Callers and callees of hash'
    press q
    see 'Search: hash'
    press q
    assert_restored 0
}

# For a minute, lookup has a sample each second. At 40 s, hash has 100 in 100 ms.
spike_shop() {
    build_shop
    local second
    for ((second = 0; second <= 60; second++)); do
        echo "sample chain=user,$LOOKUP,$SERVE time=$((100 + second))"
        if ((second == 40)); then
            echo "sample chain=user,$HASH,$SERVE time=140.4 count=100"
        fi
    done | record_shop perf.data
}

test_a_spike_is_found_on_the_strip() {
    spike_shop
    browse --no-children
    see '^ \+0.000 +[▁ ]{50,53}█[▁ ]+ \+60.000 s'
    see '37.89% .* lookup'
    press T
    see '\+(39|40)\.[0-9]+ to \+4[01]\.[0-9]+ s: 62\.[17]%'
    press Enter
    see 'Time: \+(39|40)'
    see '(99.01|100.00)% .* hash'
    press a
    see '^ hash +shop, 100 samples'
    press q Escape
    see '37.89% .* lookup'

    press T Right Space End Enter
    see 'Time: \+4[01]\.[0-9]+ to \+60.000 s'
    see '100.00% .* lookup'
    see_no '\] hash'
    see 'Samples: 20 '
    press q
    assert_restored 0
}

test_merged_recordings_have_no_strip() {
    spike_shop
    browse -i perf.data -i perf.data
    see '\] hash'
    press T
    see 'only within one span of one recording'
    see_no '█'
}

test_names_and_resizes() {
    build_shop
    local arguments='std::vector<std::pair<long_key_type, long_value_type>, std::allocator<int> > '
    objcopy --redefine-sym "hash=Table<$arguments>::operator<<" shop
    record_shop perf.data <<END
comm name="größe\e[2J"
sample ip=$HASH
END
    browse --sort comm,sym
    see 'größe\\x1b\[2J +\[\.\] Table<std::vector<std::pair<…>, std::allocator<int> > >::operator<<'
    terminal resize-window -x 70 -y 10
    see 'Table<std::vector<…> >::operator<<'
    terminal resize-window -x 3 -y 2
    press w x a q End '>' Home
    terminal resize-window -x 150 -y 30
    see 'long_value_type'
    press q
    assert_restored 0
}

test_signals_restore_the_terminal() {
    usual_shop
    local signal
    for signal in TERM INT HUP; do
        mkdir $signal
        (
            cd $signal || exit
            browse -i ../perf.data
            see '\] serve'
            kill -$signal "$(<pid)"
            assert_restored $((128 + $(kill -l $signal)))
        )
    done
}

test_stdio_prints_text_on_a_terminal() {
    usual_shop
    browse --stdio -g none
    assert_restored 0
    see '^# Children'
}

test_a_dumb_terminal_gets_text() {
    usual_shop
    SETTING=TERM=dumb browse -g none
    assert_restored 0
    see '^# Children'
    assert_has err 'printing text instead'
}
