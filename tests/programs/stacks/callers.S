/*
 * Functions for samples that tests write by hand: `first` calls `second`, which calls `leaf` and,
 * through the PLT, `elsewhere`. Names that begin with .L mark addresses that the tests use.
 */
#define FUNCTION(name) .type name, %function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

    .text
#if defined __x86_64__ || defined __i386__
#ifdef __x86_64__
#define PC rip
#define FRAME_POINTER rbp
#else
#define PC eip
#define FRAME_POINTER ebp
#endif
FUNCTION(first)
    .cfi_undefined PC
    call second
.Lin_first:
END(first)
FUNCTION(second)
    call elsewhere@PLT
.Lin_second:
    ret
END(second)
FUNCTION(leaf)
    nop
    .cfi_def_cfa_register FRAME_POINTER
.Lframed:
    ret
END(leaf)
#ifdef __x86_64__
/* Calls on another stack, where it keeps the old stack pointer. OCaml describes its stubs so. */
FUNCTION(switcher)
    .cfi_signal_frame
    .cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8
    call *%rsi
.Lin_switcher:
    ret
END(switcher)
/* These two do so too, and their CFI does not tell. */
FUNCTION(silent_switcher)
    call *%rdx
.Lbefore_switch:
    mov %rdi, %rsp
    call *%rsi
.Lin_silent_switcher:
    ud2
END(silent_switcher)
FUNCTION(swapper)
    xchg %rsp, %rbx
    call *%rsi
.Lin_swapper:
    ud2
END(swapper)
FUNCTION(keeps_frame)
    .cfi_def_cfa rbp, 16
    .cfi_offset rbp, -16
    call *%rsi
.Lin_keeps_frame:
    ret
END(keeps_frame)
FUNCTION(saves_rbx)
    .cfi_def_cfa_offset 16
    .cfi_offset rbx, -16
    call *%rsi
.Lin_saves_rbx:
    ret
END(saves_rbx)
/* As the dynamic linker's resolver, which aligns its stack. */
FUNCTION(framed_by_rbx)
    .cfi_def_cfa rbx, 8
    call *%rsi
.Lin_framed_by_rbx:
    ret
END(framed_by_rbx)
    .fill 8, 1, 0xcc
FUNCTION(after_padding)
    .cfi_undefined rip
    hlt
END(after_padding)
    .type restorer, %function
restorer:
    mov $15, %rax
    syscall
    .size restorer, . - restorer
#endif

#elif defined __aarch64__
FUNCTION(first)
    .cfi_undefined x30
    bl second
.Lin_first:
    brk #0
END(first)
FUNCTION(second)
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8
    mov x29, sp
    bl elsewhere
.Lin_second:
    ldp x29, x30, [sp], #16
    ret
END(second)
FUNCTION(leaf)
    ret
END(leaf)

#elif defined __powerpc64__
    .abiversion 2
FUNCTION(first)
    bl second
.Lin_first:
    trap
END(first)
FUNCTION(second)
    stdu 1, -32(1)
    .cfi_def_cfa_offset 32
.Lframed:
    mflr 0
    std 0, 48(1)
    .cfi_offset lr, 16
    bl leaf
.Lin_second:
    trap
END(second)
FUNCTION(leaf)
    blr
END(leaf)
#endif
