# shellcheck shell=bash
# A kernel address gets a name only on evidence.

# shellcheck source=tests/kernel_lib.sh
source "$ROOT/tests/kernel_lib.sh"

running_symbol() {
    awk -v name="$1" '$3 == name && $1 !~ /^0+$/ { print "0x" $1; exit }' /proc/kallsyms
}

# record_running_kernel LENGTH HEADER...: a.data, of a kernel that lies where this machine's does.
record_running_kernel() {
    local text
    text=$(running_symbol _text)
    mkrec a.data "arch=$(uname -m)" "${@:2}" <<EOF
kernel start=$text len=$1
sample ip=$(running_symbol schedule) mode=kernel
EOF
}

test_equal_address_does_not_show_that_the_kernel_is_this_one() {
    [[ ! ${EMULATED:-} && $(running_symbol _text) ]] || skip "needs this kernel's addresses"
    local length=$(($(running_symbol _etext) - $(running_symbol _text)))
    local release host
    release=release=$(uname -r) host=host=$(uname -n)
    for headers in "form=pipe host= release=" "$release host=other" "release= $host"; do
        # shellcheck disable=SC2086
        record_running_kernel 0x3f000000 $headers
        assert_names -i a.data <<<"[unknown] ([kernel.kallsyms])"
        assert_bytes - -i a.data
    done
    record_running_kernel $((length + 16)) "$release" "$host"
    assert_names -i a.data <<<"[unknown] ([kernel.kallsyms])"

    record_running_kernel 0x3f000000 "$release" "$host"
    assert_names -i a.data <<<"schedule+0x0 ([kernel.kallsyms])"
    if ((length % 4096)); then
        record_running_kernel $length form=pipe host= release=
        assert_names -i a.data <<<"schedule+0x0 ([kernel.kallsyms])"
    fi
}

test_trampoline_ends_where_a_live_program_starts() {
    record a.data <<EOF
ksymbol start=$BPF+0x100 len=0x40 name=bpf_prog_01_old time=0
ksymbol start=$BPF len=4096 name=bpf_trampoline_1
ksymbol start=$BPF+0x80 len=0x20 name=bpf_prog_02_new
ksymbol start=$BPF+0x200 len=4096 name=bpf__tcp_congestion_ops_init
ksymbol start=$BPF+0x300 len=4096 name=bpf_trampoline_2
sample ip=$BPF+4
sample ip=$BPF+0x84
sample ip=$BPF+0xc0
sample ip=$BPF+0x104
sample ip=$BPF+0x204
ksymbol start=$BPF len=4096 name=bpf_trampoline_1 unregister
ksymbol start=$BPF+0x200 len=4096 name=bpf__tcp_congestion_ops_init unregister
ksymbol start=$BPF+0x40 len=4096 name=bpf_trampoline_never_announced unregister
sample ip=$BPF+4
sample ip=$BPF+0x84
sample ip=$BPF+0x104
sample ip=$BPF+0x304
EOF
    assert_names -i a.data --kallsyms <(image_lines $TEXT) <<'EOF'
bpf_trampoline_1+0x4 (bpf_trampoline_1)
bpf_prog_02_new+0x4 (bpf_prog_02_new)
[unknown] ([unknown])
bpf_prog_01_old+0x4 (bpf_prog_01_old)
bpf__tcp_congestion_ops_init+0x4 (bpf__tcp_congestion_ops_init)
[unknown] ([unknown])
bpf_prog_02_new+0x4 (bpf_prog_02_new)
bpf_prog_01_old+0x4 (bpf_prog_01_old)
bpf_trampoline_2+0x4 (bpf_trampoline_2)
EOF
}

test_split_module_ends_with_the_last_page_of_its_code() {
    local samples="sample ip=$MODULE+0x64"$'\n'"sample ip=$MODULE+0x1004"
    { image_lines $TEXT && module_lines $MODULE; } >kallsyms
    record old.data <<<"$samples"
    record new.data <<<"recording release=6.12.0"$'\n'"$samples"
    assert_names -i old.data --kallsyms kallsyms <<'EOF'
nic_exit+0x4 ([fast_nic])
nic_exit+0xfa4 ([fast_nic])
EOF
    # The release shows that module memory is split, and so does data that lies elsewhere.
    { cat kallsyms && lines $((MODULE - 0x100000)) fast_nic <<<"0 d nic_state"; } >with-data
    for pair in "new.data kallsyms" "old.data with-data"; do
        assert_names -i "${pair% *}" --kallsyms "${pair#* }" <<'EOF'
nic_exit+0x4 ([fast_nic])
[unknown] ([unknown])
EOF
    done
    lines $MODULE __builtin__ftrace <<<"0x1000 t ftrace_trampoline" >>kallsyms
    assert_names -i old.data --kallsyms kallsyms <<'EOF'
nic_exit+0x4 ([fast_nic])
ftrace_trampoline+0x4 ([__builtin__ftrace])
EOF
}

test_remedy_for_a_module_loaded_while_recording_works() {
    local place
    for place in 0x2000 0x100000; do
        kcore_recording <<<"recording release=6.12.0"$'\n'"sample ip=$MODULE+$place+4"
        run 0 perfatlas script -i a.data -F ip,sym
        assert_has err "Remedy: give --kallsyms FILE"
        { cat a.data/kcore_dir/kallsyms && lines $MODULE late <<<"$place t late_poll"; } >after
        assert_names -i a.data --kallsyms after <<<"late_poll+0x4 ([late])"
        assert_lacks err Remedy
    done
}

test_code_that_two_copies_disagree_on_has_no_name() {
    kcore_recording <<<"sample ip=$MODULE+0x100004"
    { cat a.data/kcore_dir/kallsyms && lines $MODULE late <<<"0x100000 t late_poll"; } >after
    lines $MODULE __builtin__ftrace <<<"0x100000 t ftrace_trampoline" >>a.data/kcore_dir/kallsyms
    assert_names -i a.data <<<"ftrace_trampoline+0x4 ([__builtin__ftrace])"
    assert_names -i a.data --kallsyms after <<<"[unknown] ([unknown])"
}

test_cached_lines_of_another_boot_name_only_the_kernels_own_modules() {
    { image_lines 0xffffffff81000000 && module_lines 0xffffffffc0600000; } | cache
    MODULE_PATH='[fast_nic]' record a.data <<<"sample ip=$MODULE+0x44"
    assert_names -i a.data <<<"[unknown] ([fast_nic])"
    assert_has err "Remedy: give --kallsyms FILE"
}

test_annotate_says_when_kcore_was_copied() {
    kcore_recording <<EOF
ksymbol start=$BPF len=0x40 name=bpf_trampoline_2 time=0
sample ip=$BPF
EOF
    run 0 perfatlas annotate -i a.data --stdio bpf_trampoline_2
    assert_has out "before the workload started"
}

test_section_marks_yield_to_functions() {
    printf 'sample ip=%s\n' $TEXT+0x{304,404,504,604} | record a.data
    {
        image_lines $TEXT
        lines $TEXT <<'EOF'
0x300 T entry_SYSENTER_32
0x300 T __begin_SYSENTER_singlestep_region
0x300 T __irqentry_text_end
0x400 T __do_softirq
0x400 T __softirqentry_text_start
0x500 t exit_zbud
0x500 T __exittext_begin
0x600 T __entry_text_start
0x600 T __softirqentry_text_end
EOF
    } >kallsyms
    assert_names -i a.data --kallsyms kallsyms <<'EOF'
entry_SYSENTER_32+0x4 ([kernel.kallsyms])
__do_softirq+0x4 ([kernel.kallsyms])
exit_zbud+0x4 ([kernel.kallsyms])
__entry_text_start+0x4 ([kernel.kallsyms])
EOF
}

test_exit_code_takes_no_room_where_modules_cannot_be_unloaded() {
    local pair
    record a.data <<<"sample ip=$MODULE+0x60"
    mkdir -p "symfs${MODULE_PATH%/*}"
    for pair in "mod_unload nic_exit" "modversions nic_rare"; do
        {
            cat "$ROOT/tests/programs/kernel/module.s"
            printf '%s\n' '.section .rare.text,"ax"' '.balign 32' '.type nic_rare,@function' \
                'nic_rare: ret' '.size nic_rare,1' '.section .modinfo,"a"' \
                ".asciz \"vermagic=6.1.0-test SMP ${pair% *} \"" '.asciz "description=a mod_unload"'
        } | clang --target=x86_64-linux-gnu -x assembler -c -o module.o -
        ld.lld -r --build-id=0x$MODULE_ID -o "symfs$MODULE_PATH" module.o
        assert_names -i a.data --symfs symfs <<<"${pair#* }+0x0 ([fast_nic])"
    done
}
