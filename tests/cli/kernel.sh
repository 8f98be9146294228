# shellcheck shell=bash
# Kernel names and bytes, on recordings from the writer and on the shipped one.

# shellcheck source=tests/kernel_lib.sh
source "$ROOT/tests/kernel_lib.sh"

test_demo_is_named() {
    local demo=(-i "$FIXTURES/demo/perf.data" --buildid-dir "$FIXTURES/demo/buildid-cache")
    run 0 perfatlas script "${demo[@]}" -F ip,sym,dso --no-inline
    assert_has out ' wp512_process_buffer \(\[wp512\]\)'
    assert_has out ' (bpf_prog_[0-9a-f]{16}_flow_hash) \(\1\)'
    assert_has out ' el0_svc \(\[kernel.kallsyms\]\)'
    run 0 perfatlas script "${demo[@]}" -G -F ip,sym,srcline
    assert_has out "$(line_of 40503 demo/filter.bpf.c)$"
    # Only the module's PLT has no name.
    assert_problems between-symbols "${demo[@]}"
    assert_equal "$(jq '.problems | length' out)" 1
}

test_threads_share_the_kernel() {
    local demo=(-i "$FIXTURES/demo/perf.data" --buildid-dir "$FIXTURES/demo/buildid-cache")
    perfatlas script "${demo[@]}" -F +insn --jobs 1 >one
    perfatlas script "${demo[@]}" -F +insn --jobs 8 | cmp - one
}

test_another_boot_is_relocated() {
    record a.data <<EOF
sample ip=$TEXT+0x104
sample ip=$MODULE+0x44
sample ip=0xffffffffc0600010
sample ip=$BPF+4
sample ip=0xffffffffc0700010
EOF
    {
        image_lines 0xffffffff81000000
        module_lines 0xffffffffc0600000
        lines $BPF bpf <<<"0 t bpf_prog_0000000000000001_stale"
        lines 0xffffffffc0700000 other <<<"0 t other_poll"
    } | cache
    assert_names -i a.data <<'EOF'
schedule+0x4 ([kernel.kallsyms])
nic_send+0x4 ([fast_nic])
[unknown] ([unknown])
[unknown] ([unknown])
[unknown] ([unknown])
EOF
}

# Without KASLR the image stays, but a module can move by a page and still overlap its old place.
test_module_moves_although_the_image_does_not() {
    record a.data <<<"sample ip=$MODULE+0x44"
    { image_lines $TEXT && module_lines $((MODULE - 0x1000)); } >kallsyms
    assert_names -i a.data --kallsyms kallsyms <<<"nic_send+0x4 ([fast_nic])"
    assert_problems kallsyms-unchecked -i a.data --kallsyms kallsyms
}

test_module_list_places_code_behind_a_long_plt() {
    record a.data <<<"sample ip=$MODULE+0x1044"
    { image_lines 0xffffffff81000000 && module_lines 0xffffffffc0601000; } >kallsyms
    echo "fast_nic 16384 0 - Live 0xffffffffc0600000" >modules
    assert_names -i a.data --kallsyms kallsyms <<<"nic_send+0x4 ([fast_nic])"
    assert_problems "" -i a.data --kallsyms kallsyms
}

test_foreign_kernel_gets_no_name_from_this_machine() {
    local start
    start=$(awk '$3 == "_stext" && $1 !~ /^0+$/ { print "0x" $1 }' /proc/kallsyms || true)
    for identity in "build_id=$KERNEL_ID" ""; do
        mkrec a.data <<EOF
kernel start=${start:-$TEXT} ref=_stext len=0x40000000 $identity
sample ip=${start:-$TEXT}+0x100000 mode=kernel
EOF
        assert_names -i a.data <<<"[unknown] ([kernel.kallsyms])"
        assert_problems kernel-symbols-missing -i a.data
    done
}

test_contradicted_kallsyms_is_refused() {
    record a.data <<<"sample ip=$TEXT+0x104"
    image_lines $TEXT | sed 's/2010 T _etext/2020 T _etext/' >longer
    image_lines $TEXT | grep -v ' _text' >unmarked
    image_lines $((TEXT + 0x10)) >unaligned
    image_lines 0xc0008000 >narrow
    mkdir -p "[kernel.kallsyms]/$MODULE_ID"
    image_lines $TEXT >"[kernel.kallsyms]/$MODULE_ID/kallsyms"
    for copy in longer unmarked unaligned narrow "[kernel.kallsyms]/$MODULE_ID/kallsyms"; do
        assert_names -i a.data --kallsyms "$copy" <<<"[unknown] ([kernel.kallsyms])"
        assert_has err "was not used: "
    done
    assert_problems kernel-mismatch -i a.data --kallsyms longer
}

test_length_up_to_the_first_module_is_no_evidence() {
    mkrec a.data <<EOF
kernel start=$TEXT len=0x1000000
module start=$TEXT+0x1000000 path=[other]
sample ip=$TEXT+0x104
EOF
    image_lines 0xffffffff81000000 >kallsyms
    assert_names -i a.data --kallsyms kallsyms <<<"schedule+0x4 ([kernel.kallsyms])"
    assert_problems kallsyms-unchecked -i a.data --kallsyms kallsyms
}

test_wrong_kinds_of_kallsyms() {
    record a.data <<<"sample ip=$TEXT+0x104"
    : >empty
    echo "demo 100 [000] 1.000: 1000 cpu-clock:" >script.txt
    run 0 perfatlas script -i a.data --kallsyms empty
    assert_has err "empty was not used: it is empty"
    run 0 perfatlas script -i a.data --kallsyms script.txt
    assert_has err "not a copy of /proc/kallsyms: line 1 "
    run 0 perfatlas script -i a.data --kallsyms "$(kernel_files)/vmlinux"
    assert_has err "an ELF file; give a vmlinux with --vmlinux"
    run 1 perfatlas script -i a.data --kallsyms absent
    assert_has err absent
}

test_hidden_addresses() {
    record a.data <<<"sample ip=$TEXT+0x104"
    image_lines $TEXT | sed 's/^[0-9a-f]*/0000000000000000/' | cache
    assert_problems kernel-addresses-hidden -i a.data

    # The cached copy may be of any boot; only the user can say that it is of this one.
    image_lines $TEXT | tee kallsyms | cache
    for mapping in "kernel start=0 len=0 offset=0" ""; do
        mkrec b.data <<EOF
build_id path=[kernel.kallsyms] id=$KERNEL_ID mode=kernel
$mapping
sample ip=$TEXT+0x104
EOF
        assert_problems kernel-addresses-hidden -i b.data
        assert_names -i b.data --kallsyms kallsyms <<<"schedule+0x4 ([kernel.kallsyms])"
        assert_problems kallsyms-unchecked -i b.data --kallsyms kallsyms
    done
}

test_nothing_is_named_after_the_end_of_text() {
    LENGTH=$((0 - TEXT - 1)) record a.data <<EOF
sample ip=$TEXT+0x2010
sample ip=$TEXT+0x8004
sample ip=$TEXT+0x9000
sample ip=$MODULE+0x3000
EOF
    {
        image_lines $TEXT
        printf '%s\n' "0x8000 T _sinittext" "0x8000 t early_setup" "0x9000 T _einittext" | lines $TEXT
        module_lines $MODULE
    } | cache
    assert_names -i a.data <<'EOF'
[unknown] ([kernel.kallsyms])
early_setup+0x4 ([kernel.kallsyms])
[unknown] ([unknown])
[unknown] ([fast_nic])
EOF
    assert_problems "between-symbols no-mapping" -i a.data
}

test_entry_trampolines() {
    record a.data <<EOF
module start=0xfffffe0000100000 len=0x1000 path=__entry_SYSCALL_64_trampoline
sample ip=0xfffffe0000100010
sample ip=0xfffffe0000006020
sample ip=0xfffffe000005e030
sample ip=0xfffffe0000007000
EOF
    image_lines 0xffffffff81000000 | cache
    assert_names -i a.data <<'EOF'
entry_SYSCALL_64_trampoline+0x10 ([kernel.kallsyms])
entry_SYSCALL_64_trampoline+0x20 ([kernel.kallsyms])
entry_SYSCALL_64_trampoline+0x30 ([kernel.kallsyms])
[unknown] ([unknown])
EOF
}

test_reused_bpf_address() {
    record a.data <<EOF
ksymbol start=$BPF len=0x40 name=bpf_prog_01_first
sample ip=$BPF+4
sample ip=$BPF+0x40
ksymbol start=$BPF len=0x40 name=bpf_prog_01_first unregister
sample ip=$BPF+4
ksymbol start=$BPF len=0x20 name=bpf_prog_02_second
sample ip=$BPF+4
EOF
    { image_lines $TEXT && lines $BPF bpf <<<"0 t bpf_prog_02_second"; } >kallsyms
    assert_names -i a.data --kallsyms kallsyms <<'EOF'
bpf_prog_01_first+0x4 (bpf_prog_01_first)
[unknown] ([unknown])
[unknown] ([unknown])
bpf_prog_02_second+0x4 (bpf_prog_02_second)
EOF
}

test_thousands_of_neighbouring_programs_keep_their_names() {
    local i
    for ((i = 0; i < 3000; i++)); do
        echo "ksymbol start=$BPF+$((i * 0x40)) len=0x40 name=bpf_prog_01_p$i"
        echo "sample ip=$BPF+$((i * 0x40 + 4))"
    done | record a.data
    seq 0 2999 | sed 's/.*/bpf_prog_01_p&+0x4 (bpf_prog_01_p&)/' | assert_names -i a.data
}

test_code_that_only_kallsyms_knows() {
    record a.data <<EOF
sample ip=0xffffffffc0700010
sample ip=0xffffffffc0800010
sample ip=$BPF+4
EOF
    {
        image_lines $TEXT
        lines 0xffffffffc0700000 late <<<"0 t late_poll"
        lines 0xffffffffc0800000 __builtin__ftrace <<<"0 t ftrace_trampoline"
        lines $BPF bpf <<<"0 t bpf_prog_01_old"
    } | tee kallsyms | cache
    assert_names -i a.data --kallsyms kallsyms <<'EOF'
late_poll+0x10 ([late])
ftrace_trampoline+0x10 ([__builtin__ftrace])
bpf_prog_01_old+0x4 ([bpf])
EOF
    # A cached copy may be months old.
    run 0 perfatlas script -i a.data
    assert_lacks out 'bpf_prog|late|ftrace'
    assert_problems kallsyms-unchecked -i a.data --kallsyms kallsyms
}

test_module_replaced_while_recording() {
    mkdir -p a.data/kcore_dir
    record a.data/data <<<"sample ip=$MODULE+0x44"
    { image_lines $TEXT && lines $MODULE other <<<"0 t other_poll"; } >a.data/kcore_dir/kallsyms
    install_module
    assert_names -i a.data --symfs symfs <<<"[unknown] ([fast_nic])"
}

test_relocated_vmlinux() {
    local vmlinux
    vmlinux=$(kernel_files)/vmlinux
    record a.data <<EOF
sample ip=$TEXT+0x100
sample ip=$TEXT+0x180
sample ip=0xfffffe0000006000
EOF
    image_lines $TEXT | cache
    assert_names -i a.data -k "$vmlinux" <<'EOF'
schedule+0x0 ([kernel.kallsyms])
[unknown] ([kernel.kallsyms])
entry_SYSCALL_64_trampoline+0x0 ([kernel.kallsyms])
EOF
    rm -r .debug
    mkdir -p symfs/usr/lib/debug/boot
    cp "$vmlinux" symfs/usr/lib/debug/boot/vmlinux-6.1.0-test
    run 0 perfatlas script -i a.data --symfs symfs -F ip,sym,srcline
    assert_has out "$(line_of 'push %rbp' kernel/vmlinux.s)$"
    assert_bytes "55 cc 0f01f8" -i a.data --symfs symfs
}

test_vmlinux_is_checked() {
    local vmlinux
    vmlinux=$(kernel_files)/vmlinux
    IDENTITY=build_id=$MODULE_ID record other.data <<<"sample ip=$TEXT+0x100"
    assert_problems kernel-mismatch -i other.data -k "$vmlinux"
    IDENTITY='' LENGTH=0x2020 record longer.data <<<"sample ip=$TEXT+0x100"
    assert_problems kernel-mismatch -i longer.data -k "$vmlinux"

    IDENTITY='' record a.data <<<"sample ip=$TEXT+0x204"
    assert_problems vouched -i a.data -k "$vmlinux"
    image_lines $TEXT | sed 's/200 t vfs_read/204 t vfs_write/' >kallsyms
    assert_names -i a.data -k "$vmlinux" --kallsyms kallsyms <<<"vfs_write+0x0 ([kernel.kallsyms])"
}

test_stripped_vmlinux_gives_bytes_and_kallsyms_names() {
    need_command llvm-strip
    llvm-strip -o vmlinux "$(kernel_files)/vmlinux"
    record a.data <<<"sample ip=$TEXT+0x100"
    image_lines $TEXT | cache
    assert_names -i a.data -k vmlinux <<<"schedule+0x0 ([kernel.kallsyms])"
    assert_bytes 55 -i a.data -k vmlinux
}

test_module_file_alone() {
    record a.data <<EOF
sample ip=$MODULE+0x40
sample ip=$MODULE+0x60
sample ip=$MODULE+0x70
EOF
    install_module
    mv "symfs$MODULE_PATH" nic
    for tool in "cat " "xz .xz" "gzip .gz" "zstd .zst"; do
        rm -f "symfs$MODULE_PATH"*
        "${tool% *}" <nic >"symfs$MODULE_PATH${tool#* }"
        assert_names -i a.data --symfs symfs <<'EOF'
nic_send+0x0 ([fast_nic])
nic_exit+0x0 ([fast_nic])
[unknown] ([fast_nic])
EOF
    done
    run 0 perfatlas script -i a.data --symfs symfs -F ip,sym,srcline
    assert_has out "$(line_of 'push %rbx' kernel/module.s)$"
    assert_bytes "53 c3 -" -i a.data --symfs symfs
}

# The kernel's build-id does not change when a module is rebuilt, and nor does the cached copy.
test_rebuilt_module() {
    record a.data <<<"sample ip=$MODULE+0x40"
    { image_lines $TEXT && module_lines $MODULE | sed 's/40 t nic_send/50 t nic_send/'; } |
        tee kallsyms | cache
    install_module
    assert_names -i a.data --symfs symfs <<<"nic_send+0x0 ([fast_nic])"

    # Without a recorded build-id, it is the file that must prove itself.
    IDENTITY='' record b.data <<<"sample ip=$MODULE+0x40"
    assert_names -i b.data --symfs symfs --kallsyms kallsyms <<<"nic_poll+0x40 ([fast_nic])"

    MODULE_PATH=/opt/fast-nic.ko record c.data <<<"sample ip=$MODULE+0x40"
    assert_problems kallsyms-unchecked -i c.data
}

test_kcore_comes_before_files() {
    kcore_recording <<EOF
sample ip=$TEXT+0x100
sample ip=$MODULE+0x40
ksymbol start=$BPF len=0x40 name=bpf_trampoline_2 time=0
sample ip=$BPF
ksymbol start=$BPF len=0x40 name=bpf_trampoline_2 unregister
ksymbol start=$BPF len=0x40 name=bpf_trampoline_2
sample ip=$BPF
EOF
    # The copy was made before the workload, so it has the first trampoline of that name.
    install_module
    local files=(-k "$(kernel_files)/vmlinux" --symfs symfs)
    assert_bytes "fa fb fc -" -i a.data "${files[@]}"

    echo "fast_nic 16384 0 - Live 0xffffffffc0600000" >a.data/kcore_dir/modules
    assert_bytes "fa 53 fc -" -i a.data "${files[@]}"
    image_lines 0xffffffff81000000 >a.data/kcore_dir/kallsyms
    assert_bytes "55 53 - -" -i a.data "${files[@]}"
}

test_text_pokes_apply_at_their_time() {
    kcore_recording <<EOF
sample ip=$TEXT+0x100
poke address=$TEXT+0x100 old=6690 new=eb00
sample ip=$TEXT+0x100
poke address=$TEXT+0x100 old=eb00 new=fafa
sample ip=$TEXT+0x100
sample ip=$TEXT+0x102
ksymbol start=0xffffffffc0800000 len=0x10 name=ftrace_trampoline type=ool
poke address=0xffffffffc0800000 old= new=c3
sample ip=0xffffffffc0800000
ksymbol start=0xffffffffc0800000 len=0x10 name=ftrace_trampoline type=ool unregister
ksymbol start=0xffffffffc0800000 len=0x10 name=kprobe_insn_page type=ool
sample ip=0xffffffffc0800000
EOF
    assert_bytes "6690 eb00 fa fa c3 -" -i a.data
}

test_kallsyms_alone_says_what_bytes_need() {
    record a.data <<<"sample ip=$TEXT+0x100"
    image_lines $TEXT | cache
    run 0 perfatlas explain -i a.data ffffffff9a000100
    assert_has out schedule
    assert_has out "perf record --kcore"
}

test_guest_kernel_is_not_named_from_the_host() {
    record a.data <<<"sample ip=$TEXT+0x100 mode=guest_kernel"
    image_lines $TEXT | tee kallsyms | cache
    run 0 perfatlas script -i a.data --kallsyms kallsyms -k "$(kernel_files)/vmlinux" -F ip,sym
    assert_lacks out schedule
    assert_problems guest-code -i a.data --kallsyms kallsyms
}

test_given_kallsyms_is_checked_against_the_cached_one() {
    LENGTH=$((0 - TEXT - 1)) record a.data <<<"sample ip=$TEXT+0x104"
    image_lines 0xffffffff81000000 | tee right | cache
    sed 's/100 T schedule/0f0 T other/' right >wrong
    assert_problems "" -i a.data --kallsyms right
    assert_names -i a.data --kallsyms wrong <<<"schedule+0x4 ([kernel.kallsyms])"
    assert_has err "wrong was not used"
}

# Since Linux 6.4 the recorded length counts data that lies elsewhere.
test_late_module_within_the_length_of_another() {
    record a.data <<<"sample ip=$MODULE+0x3004"
    { image_lines $TEXT && module_lines $MODULE && lines $MODULE late <<<"0x3000 t late_poll"; } \
        >kallsyms
    assert_names -i a.data --kallsyms kallsyms <<<"late_poll+0x4 ([late])"
}

test_interrupted_function_is_not_taken_for_the_one_before() {
    record a.data <<<"sample chain=kernel,$TEXT+0x204,$TEXT+0x304,$TEXT+0x100,$TEXT+0x200"
    { image_lines $TEXT && lines $TEXT <<<"0x300 T asm_sysvec_apic_timer_interrupt"; } | cache
    run 0 perfatlas script -i a.data -F ip,sym
    assert_equal "$(awk '{ print $2 }' out | xargs)" \
        "vfs_read asm_sysvec_apic_timer_interrupt schedule schedule"
}

test_agrees_with_perf_on_this_machine() {
    need_perf_record
    perf record -q -e cpu-clock:k -F 4000 -o a.data dd if=/dev/urandom of=/dev/null count=20000 2>err ||
        skip "needs to sample the kernel"
    perf script -i a.data -F ip,sym,symoff,dso | grep -F kallsyms >all || skip "needs kallsyms"
    # Where perf shows a section's mark, perfatlas shows the function.
    awk '$2 ~ /^__((start|stop|begin|end)_|.*_(start|stop|begin|end)\+)/ { print $1 }' all >marks
    grep -vwFf marks all >expected
    # From the cache, and then from /proc/kallsyms.
    for _ in 1 2; do
        perfatlas script -i a.data -F ip,sym,symoff,dso --no-inline | grep -F kallsyms |
            grep -vwFf marks >out
        assert_text out <expected
        rm -rf .debug
    done
}

test_arm_kernel_at_another_address_is_another_kernel() {
    mkrec a.data arch=armv7l <<EOF
kernel start=0xc0300000 len=0x3fd00000 ref=_stext
sample ip=0xc0300104 mode=kernel
EOF
    image_lines 0xc0208000 >kallsyms
    assert_problems kernel-mismatch -i a.data --kallsyms kallsyms
}

test_kcore_has_a_program_that_perf_gave_another_tag() {
    kcore_recording <<EOF
ksymbol start=$BPF len=0x40 name=bpf_prog_01_filter time=0
sample ip=$BPF
EOF
    sed -i 's/bpf_trampoline_2/bpf_prog_02_filter/' a.data/kcore_dir/kallsyms
    assert_bytes fc -i a.data
    sed -i 's/bpf_prog_02_filter/bpf_prog_02_other/' a.data/kcore_dir/kallsyms
    assert_bytes - -i a.data
}

test_kallsyms_of_another_architecture_is_refused() {
    mkrec a.data arch=armv7l <<EOF
kernel start=0xc0300000 len=0x30000000
sample ip=0xc0300104 mode=kernel
EOF
    image_lines 0xffffffff81000000 >wide
    { image_lines 0x100000 && lines 0x100000 <<<"0x300 T __s390x_sys_read"; } >low
    for copy in wide low; do
        assert_names -i a.data --kallsyms $copy <<<"[unknown] ([kernel.kallsyms])"
        assert_has err "$copy was not used: "
    done
    image_lines 0xc0300000 >own
    assert_names -i a.data --kallsyms own <<<"schedule+0x4 ([kernel.kallsyms])"
    assert_has err "own is used unchecked: .*--buildid-dir"
}

test_kallsyms_whose_text_covers_a_module_is_refused() {
    mkrec a.data <<EOF
kernel start=$TEXT len=0x2000
module start=$TEXT+0x2000 path=[other]
sample ip=$TEXT+0x104
EOF
    image_lines $TEXT >kallsyms
    assert_names -i a.data --kallsyms kallsyms <<<"[unknown] ([kernel.kallsyms])"
    assert_has err "would reach into the module"
}

test_aliases_do_not_depend_on_the_order_of_piped_lines() {
    printf 'sample ip=%s\n' $TEXT+0x304 $TEXT+0x404 $MODULE+0x64 | record a.data
    {
        image_lines $TEXT
        printf '%s\n' "0x300 T memcpy" "0x300 T __memcpy" "0x300 T __pi_memcpy" \
            "0x400 T __memset" "0x400 W memset" | lines $TEXT
        module_lines $MODULE
        lines $MODULE fast_nic <<<"0x60 t cleanup_module"
    } >kallsyms
    for order in cat tac; do
        assert_names -i a.data --kallsyms <($order kallsyms) <<'EOF'
__pi_memcpy+0x4 ([kernel.kallsyms])
memset+0x4 ([kernel.kallsyms])
cleanup_module+0x4 ([fast_nic])
EOF
        assert_lacks err "unchecked"
    done
}
