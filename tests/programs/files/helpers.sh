# shellcheck shell=bash
# What the tests of names, files and bundles share.

# build_hot FILE NAME [FLAGS...]: a program whose hot function is NAME.
build_hot() {
    gcc -O1 -g -nostdlib -Wl,-e,main,--build-id "-DHOT=$2" -o "$1" "${@:3}" \
        "$ROOT/tests/programs/files/hot.c"
}

# address_of FILE SYMBOL
address_of() {
    llvm-nm "$1" | awk -v name="$2" '$3 == name { print "0x" $1; found = 1 } END { exit !found }'
}

build_id_of() {
    llvm-readelf -n "$1" | awk '/Build ID:/ { print $3 }'
}

# record_in OUT FILE SYMBOL [KEY=VALUE...]: three samples in SYMBOL; the keys go to `load`.
record_in() {
    mkrec "$1" <<-END
	recording arch=$(uname -m) ${RECORDING:-}
	load file=$2 path=$PWD/$2 base=0x10000000 ${*:4}
	sample ip=0x10000000+$(address_of "$2" "$3")+4 count=3
	END
}

# add_to_cache FILE [CACHE [LEAF]]: as perf does.
add_to_cache() {
    local id cache=${2:-$HOME/.debug}
    id=$(build_id_of "$1")
    mkdir -p "$cache/files/$id" "$cache/.build-id/${id:0:2}"
    cp "$1" "$cache/files/$id/${3:-elf}"
    ln -sfn "../../files/$id" "$cache/.build-id/${id:0:2}/${id:2}"
}

# name_column FILE [FLAGS...]: a failure shows in the output too, where a comparison sees it.
name_column() {
    { perfatlas script -F ip,sym -G -i "$@" 2>err || echo "- failed_$?"; } | awk '{ print $2 }'
}

# names FILE [FLAGS...]: the samples' names on one line, without repeats that follow each other.
names() {
    name_column "$@" | uniq | xargs
}

# assert_refused REASON FILE [FLAGS...]
assert_refused() {
    assert_equal "$(names "${@:2}")" "[unknown]"
    assert_has err "the main cause is $1 "
}

# doubts FILE [FLAGS...]: why the names are unverified; nothing if they are verified.
doubts() {
    { perfatlas script --strict -i "$@" 2>&1 >/dev/null || true; } |
        sed -n 's/.*unverified names.*(\([a-z-]*\): .*/\1/p'
}

this_machine() {
    echo "host=$(uname -n) release=$(uname -r)"
}
