# shellcheck shell=bash
# Drives the browser in tmux.

terminal() {
    tmux -u -S "$PWD/tmux" -f /dev/null "$@"
}

# browse [FLAG...]: runs COMMAND, by default report, with SETTING in its environment, on INPUT.
# It leaves the terminal's modes in ./before and ./after, and the status in ./status.
browse() {
    need_command tmux
    trap 'terminal kill-server' EXIT
    cat >session <<END
stty -g >before
sh -c 'echo \$\$ >pid; exec env ${SETTING:-} ${COMMAND:-perfatlas report} $* 2>err' ${INPUT:+<$INPUT}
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
