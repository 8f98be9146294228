# shellcheck shell=bash
# Remedies that name a file, a hint or a limit.
# shellcheck source=tests/remedy_lib.sh
source "$ROOT/tests/remedy_lib.sh"
# shellcheck source=tests/programs/files/helpers.sh
source "$ROOT/tests/programs/files/helpers.sh"

test_the_hard_limit_on_open_files() {
    mkdir perf.data
    mkrec perf.data/data <<<'feature id=24 body=1'
    mkrec perf.data/data.0 form=headerless <<<'sample ip=1'
    tee perf.data/data.{1..59} <perf.data/data.0 >/dev/null
    ulimit -Sn 40
    (ulimit -Hn 40 && run 1 perfatlas script)
    told 'ulimit -Hn [0-9]+'
    # Where it may not be raised that far, it stays lower, which is the harder test.
    "${ADVICE[@]}" || (($(ulimit -Hn) < ADVICE[2]))
    assert_equal "$(perfatlas script -q | wc -l)" 60
}

test_a_stripped_file_without_a_build_id() {
    build_hot program hot -Wl,--build-id=none
    RECORDING=$(this_machine) record_in perf.data program hot identity=inode time=0
    install -D program "DIR$PWD/program"
    strip -o stripped program && cat stripped >program
    touch -d '1 hour ago' program
    advised no-symbols ' --symfs DIR' --trust all
    assert_lacks advice DEBUGINFOD
    assert_seen ';hot ' "${ADVICE[@]}"
}

test_a_file_that_is_vouched_for() {
    build_hot program hot -Wl,--build-id=none
    record_in perf.data program hot identity=none
    advised vouched ' -Wl,--build-id' --trust all
    build_hot program hot -Wl,--build-id=none "${ADVICE[@]}"
    record_in perf.data program hot
    run 0 perfatlas script --strict --trust all
}

test_the_vdso_of_another_machine() {
    build_hot vdso __vdso_time -shared -fPIC
    mkrec perf.data "arch=$(uname -m)" <<<"mmap start=0x7f0000000000 len=0x4000 path=[vdso] build_id=$(build_id_of vdso)
        sample ip=0x7f0000000000+$(address_of vdso __vdso_time)"
    run 0 perfatlas script
    told ' --buildid-dir DIR'
    add_to_cache vdso DIR vdso
    assert_seen ';__vdso_time' "${ADVICE[@]}"
}

test_folded_functions() {
    printf 'int %s(int n) { return n * 40503; }\n' first second >folded.c
    link_and_record() {
        gcc -O1 -ffunction-sections -nostdlib -shared -fuse-ld=lld -Wl,--build-id,--icf=all "$@" -o folded folded.c
        record_in perf.data folded second
    }
    link_and_record -g
    advised linker-folded ' -Wl,--icf=none'
    link_and_record -g "${ADVICE[@]}"
    assert_seen ';second ' --strict
}

# follow_hint REASON: the hint in that remedy, as a shell reads it, with FILE made plugin.so.
follow_hint() {
    advised "$1" ' --map-adjustment .*'
    eval "ADVICE=(${ADVICE[*]/FILE/plugin.so})"
}

plugin() {
    echo 'void work(void) { __asm__(".fill 0x4000, 1, 0"); }' |
        gcc -nostdlib -shared -Wl,--build-id,-z,max-page-size=4096,-z,separate-code -o "$1" -xc -
    WORK=$(address_of "$1" work)
}

test_a_hint_for_anonymous_code() {
    plugin plugin.so
    mkrec perf.data <<<"mmap start=0x70000 len=0x6000
        sample ip=0x70000+$WORK"
    follow_hint anonymous-code
    assert_seen ';work ' "${ADVICE[@]}"

    local hint=("${ADVICE[@]}")
    advised hinted 'perfatlas explain --maps' "${hint[@]}"
    run 0 "${ADVICE[@]}" "${hint[@]}"
    assert_has out '70000.*plugin.so'
}

test_a_hint_for_text_that_was_replaced() {
    plugin 'my plugin.so'
    local load="load path=\"$PWD/my plugin.so\" file=\"my plugin.so\" base=0x100000"
    local copy=$'mmap start=0x102000\nsample ip=0x102010'
    mkrec perf.data <<<$'mmap start=0x10000 path=/opt/host\n'"$load"$'\n'"$copy"
    follow_hint anonymous-code
    assert_seen ';work ' "${ADVICE[@]}"

    mkrec perf.data <<<"$load"$'\n'"$copy"
    advised inferred ' --map-adjustment FILE@START,LENGTH,OFFSET'
    ADVICE[1]='my plugin.so@102000,1000,2000'
    assert_gone inferred "${ADVICE[@]}"
    assert_seen ';work ' "${ADVICE[@]}"
}

test_a_jit_that_reuses_addresses() {
    local records=$'mmap start=0x70000 time=0.5\nsample ip=0x70000'
    printf '70000 10 %s\n' first second >perf-100.map
    mkrec perf.data <<<"$records"
    advised jit-address-reused 'a jitdump, and record with perf record -k [0-9]+'
    mkjitdump >jit-100.dump <<<$'load 0.6 70000 c3 first\nload 0.7 70000 c3 second'
    mkrec perf.data <<<"event clockid=${ADVICE[-1]}"$'\nmmap start=0x1000 path=/run/jit-100.dump time=0.5\n'"$records"
    assert_gone jit-address-reused
    assert_seen ';second'
}

hot_source() {
    mkdir src
    cp "$ROOT/tests/programs/files/hot.c" src
    gcc -O1 -g -nostdlib -Wl,-e,main,--build-id -o program "$PWD/src/hot.c"
    record_in perf.data program hot
}

test_source_that_is_elsewhere() {
    hot_source
    mv src DIR
    run 0 perfatlas pack --sources -o without.atlas
    told ' --source-dir DIR' out
    run 0 perfatlas pack --sources "${ADVICE[@]}" -o with.atlas
    run 0 perfatlas annotate -i with.atlas hot
    assert_has out 'round \* 40503'
}

test_source_that_is_newer() {
    hot_source
    touch -d '1 hour' src/hot.c
    run 0 perfatlas annotate hot
    told 'give its folder with --[a-z-]+' out
    run 0 perfatlas annotate hot "${ADVICE[-1]}" src
    assert_has out 'round \* 40503'
    assert_lacks out Warning
}
