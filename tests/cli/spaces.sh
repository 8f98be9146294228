# shellcheck shell=bash
# Which mapping, task and side an address belongs to.

objects_of() {
    run 0 perfatlas script -F comm,pid,tid,ip,dso
}

test_fork_exec_and_pid_reuse() {
    mkrec perf.data <<'EOF'
comm name=shell exec
mmap start=0x1000 path=/shell
fork pid=200 ppid=100
mmap start=0x2000 path=/after-fork
sample pid=200 ip=0x1010
sample pid=200 ip=0x2010
comm pid=200 name=tool exec
mmap pid=200 start=0x3000 path=/tool
sample pid=200 ip=0x3010
sample pid=200 ip=0x1010
exit pid=200 ppid=100
sample pid=200 ip=0x3010
fork pid=200 ppid=100
sample pid=200 ip=0x3010
sample pid=200 ip=0x2010
EOF
    objects_of
    assert_text out <<'EOF'
shell 200/200 1010 (/shell)
shell 200/200 2010 ([unknown])
tool 200/200 3010 (/tool)
tool 200/200 1010 ([unknown])
tool 200/200 3010 (/tool)
shell 200/200 3010 ([unknown])
shell 200/200 2010 (/after-fork)
EOF
}

test_sample_inside_execve_keeps_the_old_program() {
    mkrec perf.data <<'EOF'
comm name=shell exec
mmap start=0x1000 path=/shell
comm name=tool exec
sample chain=kernel,0xffffffff81000010,user,0x1010
EOF
    objects_of
    assert_has out '1010 \(/shell\)'
}

test_thread_outlives_its_leader() {
    mkrec perf.data <<'EOF'
comm name=leader exec
fork tid=101 ptid=100
exit tid=100
mmap tid=101 start=0x1000 path=/late
sample tid=101 ip=0x1010
comm tid=101 name=worker
sample tid=101 ip=0x1010
sample pid=300 ip=0x1010
EOF
    objects_of
    assert_text out <<'EOF'
leader 100/101 1010 (/late)
worker 100/101 1010 (/late)
:300 300/300 1010 ([unknown])
EOF
}

# short_lives COUNT: children of a shell. Each is sampled before its exec, in it, and after its exit.
short_lives() {
    awk -v count="$1" 'BEGIN {
        for (pid = 1000; pid < 1000 + count; pid++) {
            of = " pid=" pid
            print "fork ppid=100" of "\nsample ip=0x1010" of "\ncomm name=tool exec" of
            print "sample chain=kernel,0xffffffff81000010,user,0x1010" of
            for (i = 0; i < 6; i++)
                print "mmap start=" 4096 * (i + 1) " path=/tool" (pid + i) % 7 of
            print "exit ppid=100" of "\nsample ip=0x1010" of "\nround"
        }
    }'
}

test_tasks_keep_their_mappings_while_thousands_come_and_go() {
    {
        printf '%s\n' 'comm name=shell exec' 'mmap start=0x1000 path=/shell' \
            'fork pid=200 ppid=100' 'fork pid=200 tid=201' 'exit pid=200' \
            'fork pid=300 ppid=100' 'exit pid=300' \
            'fork pid=400 ppid=100' 'exit pid=400' 'comm pid=400 name=setuid exec' \
            'mmap pid=400 start=0x1000 path=/setuid' 'fork pid=500 ppid=100' 'exit pid=500'
        short_lives 5000 | awk '{ print } NR % 500 == 0 { print "sample pid=500 ip=0xffffffff81000010" }'
        printf 'sample ip=0x1010 %s\n' pid=100 'pid=200 tid=201' pid=300 pid=400 pid=500
    } | mkrec perf.data
    {
        seq 1000 5999 | awk '{ print "shell", $1, "(/shell)\ntool", $1, "(/shell)"
                               print "tool", $1, "(/tool" $1 % 7 ")" }'
        printf '%s\n' 'shell 100 (/shell)' 'shell 201 (/shell)' ':300 300 ([unknown])' \
            'setuid 400 (/setuid)' 'shell 500 (/shell)'
    } >expected
    for jobs in 1 4; do
        run 0 perfatlas script -F comm,tid,ip,dso --jobs "$jobs"
        awk -v RS= '$(NF - 1) == 1010 { print $1, $2, $NF }' out | diff expected -
    done
}

test_off_cpu_samples_come_last_and_still_have_their_tasks() {
    {
        printf '%s\n' event 'event name=offcpu-time config=10' 'comm name=shell exec'
        short_lives 2000
        echo 'sample event=1 pid=1000 ip=0x1010 time=18446744069'
    } | mkrec perf.data
    run 0 perfatlas script -F comm,tid,ip,dso
    assert_equal "$(tail -n 2 out | squeeze | grep 'tool 1000 ')" 'tool 1000 1010 (/tool6)'
}

test_processes_that_are_gone_take_no_memory() {
    {
        printf '%s\n' 'comm name=shell exec' 'mmap start=0x1000 path=/shell'
        short_lives 30000
    } | mkrec perf.data
    within_megabytes 24 script -F comm,ip,dso
    assert_equal "$(grep -c '/tool[0-6]' out)" 30000
    within_megabytes 24 report --no-children -g none -n --sort comm
    assert_has out ' 60000 +tool$'
}

test_overlapping_mmap_splits_the_older() {
    mkrec perf.data <<'EOF'
mmap start=0x1000 len=0x3000 offset=0x8000 path=/wide
mmap start=0x2000 len=0x1000 path=/middle
sample ip=0x1fff
sample ip=0x2000
sample ip=0x3010
EOF
    run 0 perfatlas script -F ip,dsoff
    assert_text out <<'EOF'
1fff (/wide+0x8fff)
2000 (/middle+0x0)
3010 (/wide+0xa010)
EOF
}

test_guests_and_hypervisor_never_get_host_names() {
    mkrec perf.data <<'EOF'
kernel start=0xffffffff81000000
ksymbol start=0xffffffffc0000000 len=0x100 name=bpf_prog_host
mmap start=0x1000 path=/vmm
sample ip=0xffffffffc0000010
sample ip=0xffffffffc0000010 mode=guest_kernel
sample ip=0x1010 mode=guest_user
sample ip=0x1010 mode=hypervisor
EOF
    run 0 perfatlas script -F misc,ip,sym
    assert_text out <<'EOF'
K ffffffffc0000010 bpf_prog_host
G ffffffffc0000010 [unknown]
g 1010 [unknown]
H 1010 [unknown]
EOF
    run 0 perfatlas explain --json
    assert_equal "$(jq -r '.problems[].reason' out | sort -u | xargs)" 'guest-code hypervisor-code'
}

test_address_without_a_mode_can_be_ambiguous() {
    mkrec perf.data endian=big <<'EOF'
recording arch=s390x
ksymbol start=0x10000 len=0x100 name=bpf_prog_shared
ksymbol start=0x20000 len=0x100 name=bpf_prog_alone
mmap start=0x10000 path=/program
sample ip=0x10010 mode=kernel
sample ip=0x10010 mode=user
sample ip=0x10010 mode=unknown
sample ip=0x20010 mode=unknown
EOF
    run 0 perfatlas script -F ip,sym
    assert_text out <<'EOF'
10010 bpf_prog_shared
10010 [unknown]
10010 [unknown]
20010 bpf_prog_alone
EOF
    run 0 perfatlas explain --json
    assert_has out '"ambiguous-address"'
}

# The names of registers 0 and 16 tell which architecture was chosen.
registers() {
    { cat; echo 'sample ip=0x1000 regs=0:1,16:2'; } | mkrec perf.data form=pipe
    perfatlas script -q -F uregs "$@" -i - <perf.data | squeeze
}

test_architecture_comes_from_the_recording() {
    assert_equal "$(registers <<<'recording arch=armv7l')" 'ABI:2 r0:0x1 unknown:0x2'
    assert_equal "$(registers <<<'recording arch=i686')" 'ABI:2 AX:0x1 unknown:0x2'
    assert_equal "$(registers <<<'recording arch=vax')" 'ABI:2 unknown:0x1 unknown:0x2'
    # A 32-bit personality on a 64-bit kernel.
    assert_equal "$(registers <<<$'recording arch=armv8l\nkernel start=0xffff800008000000')" \
        'ABI:2 x0:0x1 x16:0x2'
}

test_architecture_is_inferred_and_never_assumed() {
    assert_equal "$(registers <<<'recording arch=')" 'ABI:2 unknown:0x1 unknown:0x2'
    assert_equal "$(registers --arch riscv64 <<<'recording arch=')" 'ABI:2 pc:0x1 a6:0x2'
    assert_equal "$(registers <<<$'recording arch=\nkernel start=0xffff800008000000')" \
        'ABI:2 x0:0x1 x16:0x2'
    assert_equal "$(registers <<<$'recording arch=\nmmap start=0x1000 path=/lib/riscv64-linux-gnu/libc.so.6')" \
        'ABI:2 pc:0x1 a6:0x2'
    run 2 perfatlas script --arch vax
    assert_has err 'vax: unknown architecture; choose from x86_64'
}
