# shellcheck shell=bash
# KVM guests, as their host records them.

# shellcheck source=tests/kernel_lib.sh
source "$ROOT/tests/kernel_lib.sh"

GUEST_TEXT=0xffffffff85000000
GUEST_MODULE=0xffffffffc0600000

# guest_kallsyms BASE PREFIX: another kernel than the host's, whose functions start with PREFIX.
guest_kallsyms() {
    lines "$1" <<EOF
0 T _text
0x80 T $2_idle
0x180 T $2_fault
0x3010 T _etext
0x4000 D jiffies
0x8000 D _edata
EOF
    lines "$GUEST_MODULE" fast_nic <<<"0 t $2_poll"
}

# mount_guest PID <KALLSYMS
mount_guest() {
    mkdir -p "mount/$1/proc"
    cat >"mount/$1/proc/kallsyms"
    echo "Linux version 5.10.0-guest (gcc) #1" >"mount/$1/proc/version"
}

# guest_mappings PID LENGTH: as perf 7.3 writes them, with the host's paths and build-ids.
guest_mappings() {
    cat <<EOF
mmap mode=guest_kernel pid=$1 start=$GUEST_MODULE len=0x4000 path=$MODULE_PATH build_id=$MODULE_ID
mmap mode=guest_kernel pid=$1 start=$GUEST_TEXT offset=$GUEST_TEXT len=$2 path=[guest.kernel.kallsyms]_text build_id=$KERNEL_ID
EOF
}

# guest_samples PID ADDRESS...
guest_samples() {
    local address
    for address in "${@:2}"; do echo "sample mode=guest_kernel pid=$1 ip=$address"; done
}

test_guest_gets_nothing_by_the_build_ids_of_the_host() {
    local pid
    { image_lines $TEXT && module_lines $MODULE; } | cache
    install_module
    guest_kallsyms $GUEST_TEXT own >kallsyms
    for pid in 0 300; do
        { guest_mappings $pid 0x3010 && guest_samples 300 $GUEST_TEXT+0x104 $GUEST_MODULE+0x44; } |
            record a.data
        local files=(-i a.data --symfs symfs -k "$(kernel_files)/vmlinux")
        assert_names "${files[@]}" <<'EOF'
[unknown] ([guest.kernel.kallsyms])
[unknown] ([fast_nic])
EOF
        assert_has err "Remedy: give --guestkallsyms FILE"
        assert_names "${files[@]}" --guestkallsyms <(cat kallsyms) <<'EOF'
own_idle+0x84 ([guest.kernel.kallsyms])
own_poll+0x44 ([fast_nic])
EOF
        assert_problems "" "${files[@]}" --guestkallsyms kallsyms
        run 0 perfatlas kvm buildid-list --with-hits -i a.data
        assert_lacks out "$KERNEL_ID .guest|$MODULE_ID .fast"
    done
}

test_guest_with_the_kernel_of_the_host_shares_its_files() {
    { guest_mappings 300 0x2010 && guest_samples 300 $GUEST_TEXT+0x100 $GUEST_MODULE+0x40; } |
        record a.data
    { image_lines $TEXT && module_lines $MODULE; } | cache
    assert_names -i a.data <<'EOF'
schedule+0x0 ([guest.kernel.kallsyms])
nic_send+0x0 ([fast_nic])
EOF
    install_module
    assert_bytes "55 53" -i a.data --symfs symfs -k "$(kernel_files)/vmlinux"

    # The default guest's mappings are those of one guest, and nothing says of which.
    { guest_mappings 0 0x2010 && guest_samples 300 $GUEST_TEXT+4 && guest_samples 400 $GUEST_TEXT+4; } |
        record a.data
    assert_problems guest-code -i a.data
}

test_guests_are_kept_apart() {
    {
        echo "sample ip=$TEXT+0x104"
        guest_samples 300 $GUEST_TEXT+0x84 $GUEST_MODULE+4
        guest_samples 400 $GUEST_TEXT+0x84
        guest_samples 500 $GUEST_TEXT+0x84 $GUEST_TEXT+0x88
        guest_samples 600 $GUEST_TEXT+0x84
    } | record a.data
    image_lines $TEXT | cache
    guest_kallsyms $GUEST_TEXT one | mount_guest 300
    guest_kallsyms $GUEST_TEXT two | mount_guest 400
    guest_kallsyms $GUEST_TEXT two | mount_guest 500
    run 0 perfatlas script -i a.data --guestmount mount -F machine_pid,ip,sym
    assert_text out <<'EOF'
ffffffff9a000104 schedule
VM: 300 ffffffff85000084 one_idle
VM: 300 ffffffffc0600004 one_poll
VM: 400 ffffffff85000084 two_idle
VM: 500 ffffffff85000084 two_idle
VM: 500 ffffffff85000088 two_idle
VM: 600 ffffffff85000084 [unknown]
EOF
    run 0 perfatlas kvm --guestmount mount -i a.data report --stdio -F sample,sym
    assert_equal "$(grep two_idle out | squeeze | xargs)" "2 [g] two_idle 1 [g] two_idle"
    run 0 perfatlas report -i a.data --guestmount mount --stdio -F machine_pid,sym --machine-pid 400
    assert_equal "$(grep -v '^#' out | xargs)" "400 [g] two_idle"
}

test_mappings_of_the_default_guest_are_not_forced_on_another() {
    {
        guest_mappings 0 0x3010
        guest_samples 300 $GUEST_TEXT+0x84
        guest_samples 400 $GUEST_TEXT+0x1084
    } | record a.data
    guest_kallsyms $GUEST_TEXT one | tee kallsyms | mount_guest 300
    guest_kallsyms $((GUEST_TEXT + 0x1000)) two | mount_guest 400
    assert_names -i a.data --guestmount mount <<'EOF'
one_idle+0x4 ([guest.kernel.kallsyms])
two_idle+0x4 ([guest.kernel.kallsyms])
EOF
    assert_problems kallsyms-unchecked -i a.data --guestkallsyms kallsyms
}

test_guest_kallsyms_is_checked() {
    { guest_mappings 300 0x3020 && guest_samples 300 $GUEST_TEXT+0x84; } | record a.data
    guest_kallsyms $GUEST_TEXT own | mount_guest 300
    assert_problems kernel-mismatch -i a.data --guestmount mount

    # Without mappings, only the samples show that the guest has booted again since.
    guest_samples 300 $GUEST_TEXT+0x{84,4010,4020,5000} $GUEST_MODULE+4 | record a.data
    run 0 perfatlas script -i a.data --guestmount mount -F ip,sym
    assert_lacks out own_
    assert_has err "was not used for guest 300: it has no code at 3"
    run 1 perfatlas script -i a.data --guestmount absent
    assert_has err "--guestmount absent"
}

test_guestmodules_places_the_lines_of_another_boot() {
    { guest_mappings 0 0x3010 && guest_samples 300 $GUEST_MODULE+0x1004; } | record a.data
    GUEST_MODULE=0xffffffffc0901000 guest_kallsyms 0xffffffff81000000 own >kallsyms
    echo "fast_nic 16384 0 - Live 0xffffffffc0900000" >listed
    assert_names -i a.data --guestkallsyms kallsyms --guestmodules listed <<<"own_poll+0x4 ([fast_nic])"
}

# A guest with all its files under mount/300, which a.data has no mappings of.
record_mounted_guest() {
    record a.data <<EOF
sample mode=guest_kernel pid=300 chain=guest_kernel,$GUEST_MODULE+0x40,$GUEST_TEXT+0x101
sample mode=guest_kernel pid=300 chain=guest_kernel,$GUEST_TEXT+0x100
EOF
    { image_lines $GUEST_TEXT && module_lines $GUEST_MODULE; } | mount_guest 300
    mkdir -p mount/300/{boot,lib/modules/5.10.0-guest/extra}
    cp "$(kernel_files)/vmlinux" mount/300/boot/vmlinux-5.10.0-guest
    xz <"$(kernel_files)/fast-nic.ko" >mount/300/lib/modules/5.10.0-guest/extra/fast-nic.ko.xz
}

test_guest_has_stacks_lines_and_code_also_in_a_bundle() {
    record_mounted_guest
    run 0 perfatlas pack -i a.data --guestmount mount -o a.atlas
    for source in "a.data --guestmount=mount" a.atlas; do
        read -ra from <<<"-i $source"
        run 0 perfatlas script "${from[@]}" -F ip,sym,srcline
        assert_equal "$(awk '/ffff/ { print $2 }' out | xargs)" "nic_send schedule schedule"
        assert_has out "$(line_of 'push %rbx' kernel/module.s)$"
        assert_has out "$(line_of 'push %rbp' kernel/vmlinux.s)$"
        run 0 perfatlas annotate "${from[@]}" --stdio nic_send
        assert_has out 'push.*%rbx'
        rm -rf mount
    done
}

test_guestvmlinux_is_moved_to_the_recorded_place() {
    { guest_mappings 0 0x2010 && guest_samples 300 $GUEST_TEXT+0x100; } | LENGTH=0x5010 record a.data
    local vmlinux=(--guestvmlinux "$(kernel_files)/vmlinux")
    assert_names -i a.data "${vmlinux[@]}" <<<"schedule+0x0 ([guest.kernel.kallsyms])"
    assert_bytes 55 -i a.data "${vmlinux[@]}"
    { guest_mappings 0 0x3010 && guest_samples 300 $GUEST_TEXT+0x100; } | record a.data
    assert_names -i a.data "${vmlinux[@]}" <<<"[unknown] ([guest.kernel.kallsyms])"
    assert_has err "--guestvmlinux was not used"
}

build_program() {
    printf '%s\n' .text '.globl work' '.type work,@function' 'work: nop; ret' '.size work, 2' |
        clang --target=x86_64-linux-gnu -x assembler -c -o vmm.o -
    ld.lld -e work -Ttext=0x401000 --build-id=0xabcdef01 -o vmm vmm.o
}

test_injected_guest_has_its_programs_under_guestmount() {
    build_program
    mkdir -p mount/300/opt
    mv vmm mount/300/opt/work
    mkrec a.data <<EOF
event name=cpu-clock fields=identifier,ip,tid,time
raw type=69 body=u64:1,1000,0,0,0,300,0 no_id
load path=/opt/work file=mount/300/opt/work mode=guest_user
sample ip=0x401000 mode=guest_user
EOF
    assert_names -i a.data <<<"[unknown] (/opt/work)"
    assert_names -i a.data --guestmount mount <<<"work+0x0 (/opt/work)"
    run 0 perfatlas report -i a.data --guestmount mount --stdio
    assert_has out '\[u\] work'
}

test_guest_code_is_that_of_the_vmm() {
    build_program
    mkrec a.data <<EOF
load path=$PWD/vmm file=vmm
sample ip=0x401000 count=3
sample ip=0x401000 mode=guest_kernel count=2
sample ip=0x401000 mode=guest_user
EOF
    assert_problems guest-code -i a.data
    run 0 perfatlas pack -i a.data --guest-code -o a.atlas
    for source in "a.data --guest-code" a.atlas; do
        read -ra from <<<"-i $source"
        run 0 perfatlas report "${from[@]}" --stdio -F sample,sym
        assert_equal "$(grep -v '^#' out | xargs)" "3 [.] work 2 [g] work 1 [u] work"
    done
}

test_kvm_chooses_sides_and_recording_as_perf_does() {
    { echo "sample ip=$TEXT+0x104" && guest_samples 300 $GUEST_TEXT+0x84; } | record perf.data.guest
    sides() {
        perfatlas kvm "$@" -q -F misc | xargs
    }
    assert_equal "$(sides script)" G
    assert_equal "$(sides --guest script)" G
    mv perf.data.guest perf.data.kvm
    assert_equal "$(sides --host script)" "K G"
    assert_equal "$(sides script --host --guest)" "K G"
    mv perf.data.kvm perf.data.host
    assert_equal "$(sides --host --no-guest script)" K
    assert_equal "$(sides -i perf.data.host script)" G
    run 2 perfatlas kvm stat report
    assert_has err "run: perf kvm stat"
    run 2 perfatlas kvm --host
    run 0 perfatlas kvm --help
    assert_has out --guestmount
}

test_vcpu_comes_from_the_index_or_the_name_of_the_thread() {
    mkrec a.data <<EOF
comm pid=300 tid=301 name="CPU 7/KVM"
sample mode=guest_kernel pid=300 tid=301 ip=$GUEST_TEXT
sample mode=guest_kernel pid=300 tid=302 ip=$GUEST_TEXT
sample pid=300 tid=301 ip=$TEXT
EOF
    run 0 perfatlas script -i a.data -F machine_pid,vcpu,tid
    assert_text out <<'EOF'
VM: 300 VCPU:007 301
VM: 300 302
301
EOF
    mkrec b.data <<EOF
event name=cpu-clock fields=identifier,ip,tid,time
raw type=69 body=u64:1,1000,0,0,0,300,2 no_id
sample mode=guest_kernel pid=5 ip=$GUEST_TEXT
EOF
    run 0 perfatlas script -i b.data -F machine_pid,vcpu,tid
    assert_text out <<<"VM: 300 VCPU:002 5"
}
