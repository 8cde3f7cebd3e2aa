# Start-up for the simulator, and with -DQEMU for Linux user mode. Both end with main's result:
# the simulator has it in a0, and under QEMU its four bytes go to standard output.
    .section .text.start, "ax"
    .globl _start
_start:
#ifdef QEMU
    call main
    addi sp, sp, -16
    sw   a0, 0(sp)
    li   a0, 1
    mv   a1, sp
    li   a2, 4
    li   a7, 64     # write
    ecall
    li   a0, 0
    li   a7, 93     # exit
    ecall
#elif defined CORAL
    li   sp, 0x00120000
    call main
    .word 0x08000073  # mpause
#else
    li   sp, 0x90020000
    call main
    ebreak
#endif
