# shellcheck shell=bash
# Every fuzz target, on its seeds and on the inputs that once broke it.

test_corpora_replay_cleanly() {
    local source target
    for source in "$ROOT"/tests/fuzz/*_fuzz.c; do
        target=$(basename "$source" _fuzz.c)
        run 0 "${target}_fuzz" "$ROOT/tests/fuzz/corpus/$target"/*
    done
}
