@ Thumb code with data in it, and a function that changes to the Arm instruction set.
    .syntax unified
    .arch armv7-a

    .thumb
    .globl with_data
    .type with_data, %function
with_data:
    ldr r1, 3f
    cmp r0, #0
    it eq
    moveq r0, #1
    tbb [pc, r0]
0:  .byte (1f - 0b) / 2, (2f - 0b) / 2, (1f - 0b) / 2, (2f - 0b) / 2
1:  b 2f
    .balign 4
    @ As code, its second half would swallow the instruction after it.
3:  .word 0xf0001234
2:  adds r0, r1
    bx lr
    .size with_data, . - with_data

    .balign 4
    .globl switches
    .type switches, %function
switches:
    bx pc
    nop
    .arm
    blx with_data
    bx lr
    .size switches, . - switches
