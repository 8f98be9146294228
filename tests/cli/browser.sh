# shellcheck shell=bash
# shellcheck source=tests/programs/report/shop.sh
source "$ROOT/tests/programs/report/shop.sh"

terminal() {
    tmux -u -S "$PWD/tmux" -f /dev/null "$@"
}

# browse [FLAG...]: leaves the terminal's modes in ./before and ./after, and the status in ./status.
browse() {
    need_command tmux
    trap 'terminal kill-server' EXIT
    cat >session <<END
stty -g >before
sh -c 'echo \$\$ >pid; exec env ${SETTING:-} perfatlas report $* 2>err' ${INPUT:+<$INPUT}
echo \$? >status
stty -g >after
echo finished
exec cat
END
    terminal new-session -d -x 100 -y 24 'sh session'
}

# see REGEX, and see_no REGEX: wait until the screen is so.
wait_until() {
    local tries
    for ((tries = 0; tries < 600; tries++)); do
        terminal capture-pane -p >screen
        if "$@"; then
            return
        fi
        sleep 0.1
    done
    fail "never true: $*"$'\n'"$(cat screen err)"
}

lacks() {
    ! grep -Eq -- "$1" screen
}

see() {
    wait_until grep -Eq -- "$1" screen
}

see_no() {
    wait_until lacks "$1"
}

press() {
    terminal send-keys "$@"
}

assert_restored() {
    see '^finished'
    [[ $(<status) == "$1" ]] || fail "exit status $(<status), not $1: $(<err)"
    cmp before after
    assert_equal "$(terminal display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}')" \
        '0 1 0'
}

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
