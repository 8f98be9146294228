# shellcheck shell=bash
# Remedies for kernel code. No test changes a setting of this machine: what a setting or
# perf record --kcore would bring about is constructed.
# shellcheck source=tests/remedy_lib.sh
source "$ROOT/tests/remedy_lib.sh"
# shellcheck source=tests/kernel_lib.sh
source "$ROOT/tests/kernel_lib.sh"

# set_mock sysctl NAME=VALUE...: writes each value to a file of that name here.
set_mock() {
    local setting
    for setting in "${@:2}"; do echo "${setting#*=}" >"./${setting%=*}"; done
}

# again_with_kcore perf record --kcore: a.data becomes the folder that this would have written.
again_with_kcore() {
    assert_equal "$*" "perf record --kcore"
    rm -r a.data
    kcore_recording <samples
}

# Linux shows its addresses to a user without CAP_SYSLOG only if both settings allow it.
record_as_a_user() {
    if (($(<kernel.kptr_restrict) == 0 && $(<kernel.perf_event_paranoid) <= 1)); then
        record perf.data <<<"sample ip=$TEXT+0x100"
        image_lines $TEXT | cache
    else
        mkrec perf.data <<<"build_id path=[kernel.kallsyms] id=$KERNEL_ID mode=kernel
            sample ip=$TEXT+0x100"
        image_lines $TEXT | sed 's/^[0-9a-f]*/0000000000000000/' | cache
    fi
}

test_addresses_hidden_from_a_user() {
    local level
    for level in 0 1 2; do
        set_mock sysctl kernel.kptr_restrict=$level kernel.perf_event_paranoid=2
        record_as_a_user
        advised kernel-addresses-hidden 'sysctl( [a-z_.]+=[0-9])+'
        set_mock "${ADVICE[@]}"
        record_as_a_user
        assert_seen ';schedule'
    done
}

# The real perf reads the setting from a file of ours, which a private mount puts in its place.
test_addresses_hidden_from_the_real_perf() {
    local record=(unshare --mount sh -c 'mount --bind kernel.kptr_restrict /proc/sys/kernel/kptr_restrict &&
        perf record -q -N --no-bpf-event -e cpu-clock:k -F 4000 dd if=/dev/urandom of=/dev/null count=9000')
    set_mock sysctl kernel.kptr_restrict=2
    if [[ ${EMULATED:-} ]] || ! grep -q '^f.* schedule$' /proc/kallsyms || ! "${record[@]}" 2>err; then
        skip "needs to mount, and to sample the kernel"
    fi
    advised kernel-addresses-hidden 'sysctl( [a-z_.]+=[0-9])+'
    set_mock "${ADVICE[@]}"
    "${record[@]}" 2>err
    assert_gone kernel-addresses-hidden
    assert_seen ';(vfs|ksys)_read|;do_syscall_64|;el0_svc|chacha'
}

test_symbols_given_for_a_recording_with_hidden_addresses() {
    set_mock sysctl kernel.kptr_restrict=1 kernel.perf_event_paranoid=1
    record_as_a_user
    image_lines $TEXT >kallsyms
    local files=(--kallsyms kallsyms --vmlinux "$(kernel_files)/vmlinux")
    advised kallsyms-unchecked 'sysctl( [a-z_.]+=[0-9])+' "${files[@]}"
    set_mock "${ADVICE[@]}"
    record_as_a_user
    assert_problems "" "${files[@]}"
}

test_bpf_programs_that_the_kernel_does_not_list() {
    image_lines $TEXT | cache
    record perf.data <<<"sample ip=$BPF+4"
    advised no-mapping 'sysctl net.core.bpf_jit_kallsyms=1'
    # perf then writes such a record for each program that is loaded already.
    record perf.data <<<"ksymbol start=$BPF len=0x40 name=bpf_prog_01_filter time=0
        sample ip=$BPF+4"
    assert_seen ';bpf_prog_01_filter'
}

test_a_chain_that_the_kernel_cut() {
    mkrec perf.data <<<"sample chain=user,$(seq -s , 127)"
    advised max-stack 'sysctl kernel.perf_event_max_stack=[0-9]+' --max-stack 1024
    mkrec perf.data <<<"sample chain=user,$(seq 300 | head -n "${ADVICE[1]#*=}" | paste -sd,)"
    assert_gone max-stack --max-stack 1024
}

test_vmlinux_for_missing_or_wrong_symbols() {
    cp "$(kernel_files)/vmlinux" FILE
    record perf.data <<<"sample ip=$TEXT+0x100"
    advised kernel-symbols-missing ' --vmlinux FILE'
    assert_seen ';schedule' "${ADVICE[@]}"
    image_lines $TEXT | sed 's/2010 T _etext/2020 T _etext/' >other
    advised kernel-mismatch ' --vmlinux FILE' --kallsyms other
    assert_seen ';schedule' --kallsyms other "${ADVICE[@]}"
}

test_unchecked_symbols_of_the_kernel() {
    local flags=(-i a.data --kallsyms kallsyms) LENGTH=$((0 - TEXT - 1))
    cp "$(kernel_files)/vmlinux" FILE
    image_lines 0xffffffff81000000 >kallsyms
    echo "sample ip=$TEXT+0x100" | tee samples | record a.data
    advised kallsyms-unchecked ' --vmlinux FILE' "${flags[@]}"
    assert_problems "" "${flags[@]}" "${ADVICE[@]}"

    run 0 perfatlas script "${flags[@]}"
    told '/.debug with --buildid-dir'
    (mkdir there && cd there && cache <../kallsyms)
    assert_problems "" "${flags[@]}" "${ADVICE[2]}" there/.debug

    # Without a build-id, no vmlinux can be checked either.
    IDENTITY='' record a.data <samples
    advised kallsyms-unchecked 'perf record --kcore' "${flags[@]}"
    assert_lacks advice vmlinux
    IDENTITY='' again_with_kcore "${ADVICE[@]}"
    assert_problems "" -i a.data
}

test_unchecked_symbols_of_a_module() {
    local flags=(-i a.data --kallsyms kallsyms)
    { image_lines $TEXT && module_lines $((MODULE - 0x1000)); } >kallsyms
    echo "sample ip=$MODULE+0x40" | tee samples | record a.data
    advised kallsyms-unchecked ' --symfs DIR' "${flags[@]}"
    assert_lacks advice vmlinux
    install_module && mv symfs DIR
    assert_problems "" "${flags[@]}" "${ADVICE[@]}"
    told 'perf record --kcore' advice
    again_with_kcore "${ADVICE[@]}"
    assert_problems "" -i a.data
}

test_unchecked_symbols_of_a_module_that_was_loaded_late() {
    { image_lines $TEXT && module_lines $MODULE; } >kallsyms
    echo "sample ip=$MODULE+0x40" >samples
    { echo "kernel start=$TEXT len=0x2010 build_id=$KERNEL_ID" && cat samples; } | mkrec a.data
    advised kallsyms-unchecked 'load .* first, and then record with perf record --kcore' -i a.data --kallsyms kallsyms
    assert_lacks advice 'vmlinux|symfs'
    again_with_kcore "${ADVICE[@]: -3}"
    assert_problems "" -i a.data
}

test_unchecked_symbols_of_a_guest() {
    local flags=(-i a.data --guestkallsyms kallsyms) sample="sample mode=guest_kernel pid=300 ip=0xffffffff85000104"
    image_lines 0xffffffff85000000 >kallsyms
    record a.data <<<"$sample"
    advised kallsyms-unchecked 'perf kvm --guestmount DIR record' "${flags[@]}"
    assert_lacks advice 'vmlinux|kcore'
    install -D kallsyms DIR/300/proc/kallsyms
    record a.data <<<"kernel mode=guest_kernel pid=300 start=0xffffffff85000000 len=0x2010 build_id=
        $sample"
    assert_problems "" -i a.data "${ADVICE[@]:2:2}"
}

test_code_of_a_guest() {
    cp "$(kernel_files)/vmlinux" FILE
    mkrec a.data <<<"kernel mode=guest_kernel pid=300 start=$TEXT len=0x2010
        sample mode=guest_kernel pid=300 ip=$TEXT+0x100"
    advised guest-code ' --guestmount DIR' -i a.data
    mkdir -p DIR/300/proc
    image_lines $TEXT >DIR/300/proc/kallsyms
    assert_seen ';schedule' -i a.data "${ADVICE[@]}"
    assert_bytes - -i a.data --guestmount DIR
    told ' --guestvmlinux FILE'
    assert_bytes 55 -i a.data --guestmount DIR "${ADVICE[@]}"

    ld.lld -e 0 -Ttext=0x1000000 --build-id -o vmm "$(kernel_files)/vmlinux.o"
    mkrec a.data <<<"load path=$PWD/vmm file=vmm
        sample mode=guest_user ip=0x1000100"
    advised guest-code ' --guest-code' -i a.data
    assert_seen ';schedule' -i a.data "${ADVICE[@]}"
}

test_a_module_without_symbols() {
    image_lines $TEXT | cache
    record perf.data <<<"sample ip=$MODULE+0x40"
    advised kernel-symbols-missing ' --symfs DIR'
    install_module && mv symfs DIR
    assert_seen ';nic_send' "${ADVICE[@]}"
    told ' --kallsyms FILE' advice
    { image_lines $TEXT && module_lines $MODULE; } >FILE
    assert_seen ';nic_send' "${ADVICE[@]}"
}

test_instructions_of_the_kernel_and_of_a_module() {
    { image_lines $TEXT && module_lines $MODULE; } | cache
    cp "$(kernel_files)/vmlinux" FILE
    install_module && mv symfs DIR
    local place flag from_file from_kcore
    while read -r place flag from_file from_kcore; do
        rm -rf a.data
        echo "sample ip=$place" | tee samples | record a.data
        assert_bytes - -i a.data
        mv err advice
        told " $flag [A-Z]+" advice
        assert_bytes "$from_file" -i a.data "${ADVICE[@]}"
        told 'perf record --kcore' advice
        again_with_kcore "${ADVICE[@]}"
        assert_bytes "$from_kcore" -i a.data
    done <<<"$TEXT+0x100 --vmlinux 55 fa
        $MODULE+0x40 --symfs 53 fb"
}

test_instructions_that_kcore_misses() {
    cp "$(kernel_files)/vmlinux" FILE
    local TEXT=0xffffffff9b000000 # after the files were built
    kcore_recording <<<"sample ip=$TEXT+0x100"
    assert_bytes - -i a.data
    assert_lacks err 'perf record'
    told ' --vmlinux FILE'
    assert_bytes 55 -i a.data "${ADVICE[@]}"
}

test_instructions_of_a_trampoline() {
    printf '%s\n' "ksymbol start=$BPF len=0x40 name=bpf_trampoline_2 time=0" "sample ip=$BPF" |
        tee samples | record a.data
    assert_bytes - -i a.data
    told 'perf record --kcore'
    again_with_kcore "${ADVICE[@]}"
    assert_bytes fc -i a.data
}

test_a_vmlinux_given_as_kallsyms() {
    record a.data <<<"sample ip=$TEXT+0x100"
    run 0 perfatlas script -i a.data --kallsyms "$(kernel_files)/vmlinux"
    told 'give a vmlinux with --[a-z]+'
    assert_seen ';schedule' -i a.data "${ADVICE[-1]}" "$(kernel_files)/vmlinux"
}
