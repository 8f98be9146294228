# A kernel in miniature, for x86-64. tests/cli/kernel.sh has its kallsyms.
        .text
        .globl _text, _stext, _etext, _entry_trampoline
        .globl start_kernel, schedule, entry_SYSCALL_64_trampoline
_text:
_stext:
        .type start_kernel, @function
start_kernel:
        ret
        .size start_kernel, . - start_kernel

        .org 0x100, 0xcc
        .type schedule, @function
schedule:
        push %rbp
        pop %rbp
        ret
        .size schedule, . - schedule

        .org 0x200, 0xcc
        .type vfs_read, @function
vfs_read:
        .fill 15, 1, 0x90
        ret
        .size vfs_read, . - vfs_read

        .org 0x1000, 0xcc
_entry_trampoline:
        .type entry_SYSCALL_64_trampoline, @function
entry_SYSCALL_64_trampoline:
        swapgs
        .org 0x1100, 0x90
        .size entry_SYSCALL_64_trampoline, . - entry_SYSCALL_64_trampoline

        .org 0x2010, 0xcc
_etext:
