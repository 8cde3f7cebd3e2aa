/* The host loads every section, and main writes .bss before it reads it, so nothing is copied or
 * cleared here. Coral halts on mpause, and with its fault bit set on ebreak. */
    .section .text.start, "ax"
    .globl _start
_start:
    la sp, stack_end
    li t0, 0x20002200   /* the matrix, floating-point and vector units */
    csrs mstatus, t0
    call main
    bnez a0, 1f
    .4byte 0x08000073   /* mpause */
1:  ebreak
