# A module in miniature, for x86-64. Its initialisation code takes no room between the others.
        .text
        .type nic_poll, @function
nic_poll:
        ret
        .size nic_poll, . - nic_poll

        .org 0x40, 0xcc
        .type nic_send, @function
nic_send:
        push %rbx
        pop %rbx
        ret
        .size nic_send, . - nic_send

        .section .init.text, "ax"
        .type nic_init, @function
nic_init:
        .fill 0x100, 1, 0x90
        .size nic_init, . - nic_init

        .section .exit.text, "ax"
        .balign 32
        .type nic_exit, @function
nic_exit:
        ret
        .size nic_exit, . - nic_exit
