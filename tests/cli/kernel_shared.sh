# shellcheck shell=bash
# Kernel names on the real recordings of ../shared.

# assert_expected FOLDER NAME OWNERS ARGUMENT...: each sample of NAME.expected whose owner matches
# OWNERS has one of the listed names, and a module's sample has its module. With UNNAMED set, it may
# have no name instead.
assert_expected() {
    local folder=$1 name=$2 owners=$3
    shift 3
    run 0 perfatlas script -i "$folder/$name.data" -G --no-inline --ns -F time,ip,sym,dso "$@"
    awk -v owners="$owners" -v unnamed="${UNNAMED:-}" '
        NR == FNR { sub(/:$/, "", $1); name[$1, $2] = $3; object[$1, $2] = $4; next }
        $4 !~ owners { next }
        { checked++; got = name[$1, $2]; owner = $4 == "[kernel]" ? "[kernel.kallsyms]" : $4 }
        owner ~ /^guest:/ { owner = owner == "guest:[kernel]" ? "[guest.kernel.kallsyms]" : substr(owner, 7) }
        unnamed && got == "[unknown]" { next }
        !index("|" $3 "|", "|" got "|") ||
            (owner ~ /^\[/ && owner != "[bpf]" && object[$1, $2] != "(" owner ")") {
            if (wrong++ < 5) print $0 ": got " got " " object[$1, $2]
        }
        END { exit wrong || !checked }' out "$folder/$name.expected" >&2 ||
        fail "$folder/$name.data has wrong names"
}

check_guest() {
    local folder expected
    need_shared
    folder=$(guest "$1")
    for expected in "$folder"/*.expected; do
        assert_expected "$folder" "$(basename "$expected" .expected)" . \
            --buildid-dir "$folder/buildid-cache"
    done
    # Each source by itself, too: kallsyms without the modules' files, and those without kallsyms.
    assert_expected "$folder" fp ']$' --kallsyms "$folder/kallsyms"
    assert_expected "$folder" fp 'wp512|alg' --symfs "$folder/symfs"
}

test_guest_arm64() { check_guest arm64-6.1; }
test_guest_arm64_nokaslr() { check_guest arm64-6.1-nokaslr; }
test_guest_arm64_pac() { check_guest arm64-6.12-pac; }
test_guest_armhf() { check_guest armhf-6.1; }
test_guest_ppc64el() { check_guest ppc64el-6.1; }
test_guest_riscv64() { check_guest riscv64-6.12; }
test_guest_s390x() { check_guest s390x-6.1; }
test_guest_x86_64() { check_guest x86_64-6.1; }

boot() {
    once "boot-$1" tar xf "$SHARED/recordings/boots/$1.tar.xz"
}

# check_boot NAME RECORDING...: no source gives a wrong name, and these recordings are named whole.
check_boot() {
    local folder expected name
    need_shared
    folder=$(boot "$1")
    for expected in "$folder"/*.expected; do
        name=$(basename "$expected" .expected)
        UNNAMED=1 assert_expected "$folder" "$name" . --kallsyms "$folder/kallsyms"
        UNNAMED=1 assert_expected "$folder" "$name" . --symfs "$folder/symfs" \
            --buildid-dir "$folder/buildid-cache"
    done
    for name in "${@:2}"; do
        assert_expected "$folder" "$name" . --buildid-dir "$folder/buildid-cache"
    done
}

test_boot_i386() { check_boot i386-6.1 fp kcore; }
test_boot_sparc64() { check_boot sparc64-6.1-no-kcore-text kcore; }
test_boot_split_modules() { check_boot x86_64-7.3 fp kcore; }
test_boot_trampolines() { check_boot x86_64-7.3-kcore trampk; }
test_boot_packed_trampolines() { check_boot x86_64-7.3-overlap single attach before detach; }

check_kvm_boot() {
    local folder name
    check_boot "$1"
    folder=$(boot "$1")
    for name in files mount guestonly plain; do
        assert_expected "$folder" $name . --buildid-dir "$folder/buildid-cache" \
            --guestmount "$folder/guestmount"
    done
    assert_expected "$folder" files guest: --guestkallsyms "$folder"/guestmount/*/proc/kallsyms
}

test_kvm_guest_with_the_kernel_of_its_host() { check_kvm_boot x86_64-7.3-kvm-same-kernel; }
test_kvm_guest_with_another_kernel() { check_kvm_boot x86_64-7.3-kvm-other-kernel; }

test_module_loaded_while_recording() {
    need_shared
    local folder
    folder=$(boot x86_64-7.3-overlap)
    run 0 perfatlas script -i "$folder/late.data" --buildid-dir "$folder/buildid-cache"
    assert_has err "Remedy: give --kallsyms FILE"
    assert_expected "$folder" late . --buildid-dir "$folder/buildid-cache" --kallsyms "$folder/kallsyms"
}

test_only_the_replaced_module_is_contradicted() {
    need_shared
    local folder name
    folder=$(boot x86_64-7.3)
    for name in swap swapk; do
        run 0 perfatlas explain --json -i "$folder/$name.data" --buildid-dir "$folder/buildid-cache"
        assert_equal "$(jq -r '.problems[] | select(.reason == "contradicted") | .object' out | sed 's|.*/||')" \
            wp512.ko.xz
    done
}

test_kallsyms_of_another_boot() {
    need_shared
    # With the list of modules beside it, and without.
    cp "$(guest arm64-6.1-nokaslr)/kallsyms" .
    for copy in "$(guest arm64-6.1-nokaslr)/kallsyms" kallsyms; do
        assert_expected "$(guest arm64-6.1)" fp ']$' --kallsyms "$copy"
    done
}

test_kallsyms_of_another_kernel() {
    need_shared
    run 0 perfatlas script -i "$(guest arm64-6.12-pac)/fp.data" -F ip,sym,dso \
        --kallsyms "$(guest arm64-6.1-nokaslr)/kallsyms"
    assert_has err "kallsyms was not used"
    grep -E '\(\[(kernel.kallsyms|wp512)\]\)' out >kernel
    assert_lacks kernel '^\s*[0-9a-f]+ [^[]'
}

test_sparc64() {
    need_shared
    local folder=$SHARED/recordings/constructed/sparc64
    run 0 perfatlas script -i "$folder/perf.data" -F ip,sym
    assert_text out <"$folder/expected.txt"
    run 0 perfatlas explain -i "$folder/perf.data" --maps
    assert_has out "kcore misses the kernel text"
}
