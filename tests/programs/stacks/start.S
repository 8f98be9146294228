/*
 * What chain.c needs in place of a C library. As in real ones, the code that signal handlers return
 * to follows a spare instruction, and has no CFI.
 */
#define SIGUSR1 10
#define SA_RESTORER 0x04000000
#ifndef SA_SIGINFO
#define SA_SIGINFO 4 /* 0 gives arm, i386 and s390x their older frame */
#endif

#define BEGIN(name) .globl name; .type name, %function; name:
#define END(name) .size name, . - name
#define FUNCTION(name) BEGIN(name) .cfi_startproc
#define END_FUNCTION(name) .cfi_endproc; END(name)

    .text
#if defined __x86_64__
FUNCTION(_start)
    .cfi_undefined rip
    xor %ebp, %ebp; call main; mov %eax, %edi; mov $60, %eax; syscall
END_FUNCTION(_start)
FUNCTION(catch_signal)
    mov %rdi, action(%rip); lea action(%rip), %rsi; mov $SIGUSR1, %edi; xor %edx, %edx
    mov $8, %r10d; mov $13, %eax; syscall; ret
END_FUNCTION(catch_signal)
FUNCTION(send_signal)
    mov $39, %eax; syscall; mov %eax, %edi; mov $SIGUSR1, %esi; mov $62, %eax; syscall; nop; ret
END_FUNCTION(send_signal)
    nop
BEGIN(restorer)
    mov $15, %rax; syscall
END(restorer)

#elif defined __i386__
FUNCTION(_start)
    .cfi_undefined eip
    xor %ebp, %ebp; call main; mov %eax, %ebx; mov $1, %eax; int $0x80
END_FUNCTION(_start)
FUNCTION(catch_signal)
    mov 4(%esp), %eax; mov %eax, action; mov %ebx, saved; mov %esi, saved + 4
    mov $SIGUSR1, %ebx; mov $action, %ecx; xor %edx, %edx; mov $8, %esi; mov $174, %eax; int $0x80
    mov saved, %ebx; mov saved + 4, %esi; ret
END_FUNCTION(catch_signal)
FUNCTION(send_signal)
    mov %ebx, %edx; mov $20, %eax; int $0x80; mov %eax, %ebx; mov $SIGUSR1, %ecx; mov $37, %eax
    int $0x80; mov %edx, %ebx; ret
END_FUNCTION(send_signal)
    nop
BEGIN(restorer)
#if SA_SIGINFO
    mov $173, %eax; int $0x80
#else
    pop %eax; mov $119, %eax; int $0x80
#endif
END(restorer)
    nop
    .lcomm saved, 8

#elif defined __aarch64__
FUNCTION(_start)
    .cfi_undefined x30
    mov x29, #0; bl main; mov x8, #93; svc #0
END_FUNCTION(_start)
FUNCTION(catch_signal)
    adr x1, action; str x0, [x1]; mov x0, #SIGUSR1; mov x2, #0; mov x3, #8; mov x8, #134; svc #0
    ret
END_FUNCTION(catch_signal)
FUNCTION(send_signal)
    mov x8, #172; svc #0; mov x1, #SIGUSR1; mov x8, #129; svc #0; nop; ret
END_FUNCTION(send_signal)
    nop
BEGIN(restorer)
    mov x8, #139; svc #0
END(restorer)

#elif defined __arm__
    .syntax unified
    .arm
BEGIN(_start)
    bl main; mov r7, #1; svc #0
END(_start)
BEGIN(catch_signal)
    push {r7, lr}; ldr r1, =action; str r0, [r1]; mov r0, #SIGUSR1; mov r2, #0; mov r3, #8
    mov r7, #174; svc #0; pop {r7, pc}
END(catch_signal)
BEGIN(send_signal)
    push {r7, lr}; mov r7, #20; svc #0; mov r1, #SIGUSR1; mov r7, #37; svc #0; pop {r7, pc}
END(send_signal)
    nop
BEGIN(restorer)
    mov r7, #(SA_SIGINFO / 4 * 54 + 119); svc #0
END(restorer)
/* Exception tables name these, but nothing is thrown. */
    .globl __aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1
__aeabi_unwind_cpp_pr0:
__aeabi_unwind_cpp_pr1:

#elif defined __riscv
FUNCTION(_start)
    .cfi_undefined ra
    li s0, 0; call main; li a7, 93; ecall
END_FUNCTION(_start)
FUNCTION(catch_signal)
    lla a1, action; sd a0, 24(a1); lla a0, deliver; sd a0, 0(a1); sd zero, 16(a1)
    li a0, SIGUSR1; li a2, 0; li a3, 8; li a7, 134; ecall; ret
END_FUNCTION(catch_signal)
FUNCTION(send_signal)
    li a7, 172; ecall; li a1, SIGUSR1; li a7, 129; ecall; nop; ret
END_FUNCTION(send_signal)
/* There is no SA_RESTORER, and QEMU's own trampoline is in no file. */
BEGIN(deliver)
    lla ra, restorer; ld t1, action + 24; jr t1
END(deliver)
    nop
BEGIN(restorer)
    li a7, 139; ecall
END(restorer)

#elif defined __s390x__
FUNCTION(_start)
    .cfi_undefined %r14
    aghi %r15, -160; brasl %r14, main; svc 1
END_FUNCTION(_start)
FUNCTION(catch_signal)
    larl %r3, action; stg %r2, 0(%r3); lghi %r2, SIGUSR1; lghi %r4, 0; lghi %r5, 8; svc 174
    br %r14
END_FUNCTION(catch_signal)
FUNCTION(send_signal)
    svc 20; lghi %r3, SIGUSR1; svc 37; lr %r0, %r0; br %r14
END_FUNCTION(send_signal)
    lr %r0, %r0
BEGIN(restorer)
    svc SA_SIGINFO / 4 * 54 + 119
END(restorer)

#elif defined __powerpc64__
    .abiversion 2
BEGIN(_start)
    lis 2, .TOC.@ha; addi 2, 2, .TOC.@l; li 0, 0; stdu 0, -32(1); bl main; nop; li 0, 1; sc
END(_start)
#define restorer 0
#endif

/* The kernel's struct sigaction: the handler, flags, the restorer and an empty mask. */
    .data
    .balign 8
action:
#if __SIZEOF_POINTER__ == 8
    .quad 0, SA_SIGINFO + SA_RESTORER, restorer, 0
#else
    .long 0, SA_SIGINFO + SA_RESTORER, restorer, 0, 0
#endif
    .section .note.GNU-stack, "", %progbits
