# shellcheck shell=bash
# What every test in cli/ may use. A test is a function named test_*, run with `set -euo pipefail`
# in an empty folder that is also its HOME. `perfatlas` and the programs of tools/ are on PATH.
#   ROOT      the checkout          FIXTURES  tests/fixtures
#   BUILD     the build under test  SHARED    ../shared, which may be absent
#   CACHE     a folder that the tests of one run share
#   EMULATED  set if the programs under test run in qemu-user

fail() {
    echo "$*" >&2
    exit 1
}

skip() {
    echo "$*" >"$SKIP_FILE"
    exit 0
}

need_shared() {
    [[ -d $SHARED/recordings ]] || skip "needs ../shared"
}

need_command() {
    command -v "$1" >/dev/null || skip "needs $1"
}

# PLAIN_BUILD is an optimised build without sanitizers.
need_plain_build() {
    [[ ${PLAIN_BUILD:-} ]] || skip "needs a build without sanitizers"
}

# within_megabytes N ARGUMENT...: runs the plain perfatlas on one thread, with that much heap.
within_megabytes() {
    need_plain_build
    (ulimit -d $(($1 * 1024)) && run 0 "$PLAIN_BUILD/perfatlas" "${@:2}" --jobs 1)
}

need_perf_record() {
    perf record -q --no-bpf-event -e cpu-clock -o "$PWD/probe.data" true &>/dev/null || skip "needs perf record"
    rm -f probe.data
}

# once NAME COMMAND...: prints a folder that COMMAND filled, for all the tests of a run to read.
once() {
    local folder=$CACHE/$1
    shift
    (
        flock 9
        if [[ ! -e $folder.done ]]; then
            mkdir -p "$folder" && cd "$folder" && "$@" >&2 && touch "$folder.done"
        fi
    ) 9>"$folder.lock" && echo "$folder"
}

# guest NAME: prints the folder of an unpacked archive of ../shared/recordings/guests.
guest() {
    once "guest-$1" tar xf "$SHARED/recordings/guests/$1.tar.xz"
}

# run STATUS COMMAND...: expects that exit status, and leaves the output in ./out and ./err.
run() {
    local expected=$1 status=0
    shift
    "$@" >out 2>err || status=$?
    ((status == expected)) || fail "exit status $status, not $expected: $*"$'\n'"$(head -n 40 err)"
}

assert_equal() {
    [[ $1 == "$2" ]] || fail "expected: $2"$'\n'"     got: $1"
}

# assert_has FILE REGEX, and its opposite.
assert_has() {
    grep -Eq -- "$2" "$1" || fail "no line of $1 matches $2:"$'\n'"$(head -n 40 "$1")"
}

assert_lacks() {
    [[ -e $1 ]] || fail "$1 does not exist"
    ! grep -E -m 5 -- "$2" "$1" >&2 || fail "$1 matches $2"
}

# Trims each line of standard input, and makes each run of blanks one space.
squeeze() {
    sed -E 's/[[:blank:]]+/ /g; s/^ //; s/ $//'
}

# assert_text FILE <<EOF: the file is that text, spacing aside.
assert_text() {
    squeeze | diff -u - <(squeeze <"$1") >&2 || fail "$1 is not as expected"
}

# without_library NAME COMMAND...: runs it with a library of that name that has no functions.
without_library() {
    [[ ! ${EMULATED:-} ]] || skip "builds a library for this machine"
    mkdir -p hollow && gcc -shared -o "hollow/$1" -x c /dev/null
    LD_LIBRARY_PATH=$PWD/hollow "${@:2}"
}
