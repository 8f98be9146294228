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

# long_code NAME: assembly of a function with 24 instructions of 10 bytes.
long_code() {
    printf '%s\n' .text ".globl $1" ".type $1,@function" "$1:" '.rept 24' \
        "movabs \$0x0807060504030201, %rax" .endr ret ".size $1, . - $1"
}

install_long_module() {
    mkdir -p "symfs${MODULE_PATH%/*}"
    long_code nic_poll | clang --target=x86_64-linux-gnu -x assembler -c -o module.o -
    ld.lld -r --build-id=0x$MODULE_ID -o "symfs$MODULE_PATH" module.o
}

# samples_at BASE OFFSET...
samples_at() {
    local offset
    for offset in "${@:2}"; do echo "sample ip=$1+$offset"; done
}

test_module_that_takes_anothers_place_is_contradicted() {
    install_long_module
    samples_at $MODULE {0..230..10} | record a.data
    run 0 perfatlas script -i a.data --symfs symfs -F ip,sym --strict
    assert_lacks out unknown

    samples_at $MODULE {0..230..10} 13 47 101 | record a.data
    run 0 perfatlas script -i a.data --symfs symfs -F ip,sym
    assert_lacks out nic_poll
    run 0 perfatlas explain -i a.data --symfs symfs
    assert_has out contradicted
    assert_has out "0xffffffffc020002f is inside an instruction"
}

test_code_after_a_split_module_does_not_contradict_it() {
    install_long_module
    { echo "recording release=6.12.0" && samples_at $MODULE 10 0x1001 0x1013 0x1027 0x2005; } |
        record a.data
    run 0 perfatlas script -i a.data --symfs symfs -F ip,sym
    assert_has out nic_poll
}

test_interrupted_addresses_do_not_contradict_a_module() {
    local text=0xffff800008000000 module=0xffff800000d00000 offset
    mkdir -p "symfs${MODULE_PATH%/*}"
    printf '%s\n' .text '.type nic_poll,@function' nic_poll: '.rept 64' 'add x0, x0, 1' .endr \
        '.size nic_poll, 256' | clang --target=aarch64-linux-gnu -x assembler -c -o module.o -
    ld.lld -r --build-id=0x$MODULE_ID -o "symfs$MODULE_PATH" module.o
    { image_lines $text && lines $text <<<"0x300 t el1h_64_irq"; } >kallsyms
    for pair in "0x304 nic_poll" "0x204 unknown"; do
        {
            echo "recording arch=aarch64"
            for offset in {8..248..4}; do
                echo "sample chain=kernel,$text+0x100+$offset,$text+${pair% *},$module+$offset"
            done
        } | TEXT=$text MODULE=$module record a.data
        run 0 perfatlas script -i a.data --symfs symfs --kallsyms kallsyms -F ip,sym
        assert_equal "$(grep -c "${pair#* }" out)" 61
    done
}

test_module_without_bytes_is_gone_after_its_exit_function() {
    { image_lines $TEXT && module_lines $MODULE; } >kallsyms
    lines $MODULE fast_nic <<<"0x60 t cleanup_module" >>kallsyms
    printf 'sample ip=%s time=%s\n' $MODULE+4 11 $MODULE+0x64 12 $MODULE+0x44 12.01 | record a.data
    assert_problems "" -i a.data --kallsyms kallsyms
    printf 'sample ip=%s time=%s\n' $MODULE+4 11 $MODULE+0x364 12 $MODULE+0x44 13 | record a.data
    assert_problems contradicted -i a.data --kallsyms kallsyms
}

test_plt_is_not_taken_for_the_last_function() {
    local text=0xffff800008000000 module=0xffff800000d00000 last
    for last in cleanup_module nic_reset; do
        { image_lines $text && module_lines $module; } >kallsyms
        lines $module fast_nic <<<"0x60 t $last" >>kallsyms
        TEXT=$text MODULE=$module record a.data <<END
recording arch=aarch64
sample chain=kernel,$module+0xa0,$module+0x44
sample chain=kernel,$module+0x44,$module+0x70
sample chain=kernel,$module+0x68
END
        run 0 perfatlas script -i a.data --kallsyms kallsyms -F ip,sym
        assert_equal "$(awk '{ print $2 }' out | xargs)" "[unknown] nic_send nic_send $last $last"
    done
}

test_given_kallsyms_without_code_at_the_samples_is_contradicted() {
    { image_lines $TEXT && lines $TEXT <<<$'0x3000 D jiffies\n0x8000 D _edata'; } >kallsyms
    samples_at $TEXT 0x104 0x204 0x208 | mkrec a.data
    assert_problems kallsyms-unchecked -i a.data --kallsyms kallsyms
    samples_at $TEXT 0x104 0x3004 0x3104 0x4000 | mkrec a.data
    assert_problems contradicted -i a.data --kallsyms kallsyms
    assert_has err "no code at 3 of the 4 sampled addresses"
}

test_vouched_vmlinux_is_tested_by_the_samples() {
    { echo '.globl _text; _text:' && long_code schedule; } |
        clang --target=x86_64-linux-gnu -x assembler -c -o vmlinux.o -
    ld.lld -e 0 -Ttext=0xffffffff81000000 -o vmlinux vmlinux.o
    samples_at $TEXT 10 50 100 | IDENTITY='' record a.data
    assert_problems vouched -i a.data -k vmlinux
    samples_at $TEXT 10 13 47 101 | IDENTITY='' record a.data
    assert_problems contradicted -i a.data -k vmlinux
}
