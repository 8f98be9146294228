# shellcheck shell=bash
# What `make install` gives, used from outside the checkout.

# Installs the optimised build under ./root, whatever prefix it was configured with.
install_here() {
    need_plain_build
    # As for a user, no perfatlas is on PATH yet.
    PATH=${PATH#"$BUILD:"} flock "$CACHE/install.lock" \
        meson install -C "$PLAIN_BUILD" --no-rebuild --quiet --destdir "$PWD/root"
    prefix=$(dirname "$(find "$PWD/root" -name bin)")
}

test_example_builds_through_pkg_config() {
    install_here
    local libraries
    libraries=$(dirname "$(find "$prefix" -name libperfatlas.so)")
    # shellcheck disable=SC2046
    gcc -Wall -Wextra -Werror -std=c99 -pedantic "$ROOT/examples/stacks.c" -o stacks \
        $(PKG_CONFIG_SYSROOT_DIR=$PWD/root PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs perfatlas)
    run 0 env LD_LIBRARY_PATH="$libraries" ./stacks "$FIXTURES/demo/perf.data" "$FIXTURES/demo/buildid-cache"
    "$prefix/bin/perfatlas" script -q -F ip,sym -i "$FIXTURES/demo/perf.data" \
        --buildid-dir "$FIXTURES/demo/buildid-cache" | awk 'NF && $2 != "[unknown]" { print $2 }' >expected
    assert_has expected sift_down
    awk '/^\t[^(]/ { print $1 }' out | diff expected -

    # The library exports the header's functions, and nothing else.
    nm -D --defined-only "$libraries/libperfatlas.so" | awk '$2 != "A" { sub(/@.*/, ""); print $3 }' | sort >exported
    grep '^PFA_API' "$prefix/include/perfatlas.h" | grep -o 'pfa_[a-z_]*(' | tr -d '(' | sort | diff - exported
}

test_manual_and_completion() {
    install_here
    need_command man
    need_command zsh
    local page
    for page in "$prefix"/share/man/man1/*; do
        run 0 man --warnings -l "$page"
        assert_has out SYNOPSIS
        [[ ! -s err ]] || fail "$page: $(<err)"
    done
    run 0 man -l "$prefix/share/man/man1/perfatlas-script.1"
    assert_has out '--show-mmap-events'

    # shellcheck disable=SC1091
    source "$prefix/share/bash-completion/completions/perfatlas"
    COMP_WORDS=(perfatlas script --show-m) COMP_CWORD=2 && _perfatlas
    assert_equal "${COMPREPLY[*]}" --show-mmap-events
    COMP_WORDS=(perfatlas fla) COMP_CWORD=1 && _perfatlas
    assert_equal "${COMPREPLY[*]}" flamegraph

    # shellcheck disable=SC2016
    run 0 zsh -fc '_describe() { print -rl -- ${(P)2} }; words=(perfatlas report -) CURRENT=3 PREFIX=-; source $1' \
        zsh "$prefix/share/zsh/site-functions/_perfatlas"
    assert_has out '^--stdio:'
}
