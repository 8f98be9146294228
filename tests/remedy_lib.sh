# shellcheck shell=bash
# For tests that take the command out of a remedy.

# remedy REASON [FLAG...]: what explain advises; nothing if the reason does not occur.
remedy() {
    perfatlas explain -q --json "${@:2}" |
        jq -r --arg reason "$1" 'first(.[] | arrays | .[] | objects | select(.reason == $reason)) | .remedy'
}

# advised REASON REGEX [FLAG...]: sets ADVICE to the words of the remedy that match.
advised() {
    remedy "$1" "${@:3}" >advice
    told "$2" advice
}

assert_gone() {
    assert_equal "$(remedy "$@")" ""
}

# assert_seen REGEX [FLAG...]: among the stacks, which are folded.
assert_seen() {
    perfatlas export -q --format folded --no-inline "${@:2}" >stacks
    assert_has stacks "$1"
}

# told REGEX [FILE]: sets ADVICE to the words that match in a message, by default in ./err.
told() {
    assert_has "${2:-err}" "$1"
    # shellcheck disable=SC2034
    read -ra ADVICE <<<"$(grep -Eo -m 1 -- "$1" "${2:-err}")"
}
