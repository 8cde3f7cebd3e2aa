/* {{ banner }}
 *
 * Start-up code. The loader has put every section in place, so there is no .data to copy.
 * CSR instructions are spelt with .insn, which every -march accepts. */

    .pushsection .text.start, "ax", @progbits
    .option push
    .option norvc
    .option norelax
    .balign 4
    .globl _start
    .type _start, @function
_start:
    la sp, __stack_top
    la t0, .Ltrap
    .insn i 0x73, 1, x0, t0, 0x305          /* csrw mtvec, t0 */
{% if target.core == "coral" %}
    li t0, 0x20002200                       /* the matrix, float and vector units */
    .insn i 0x73, 2, x0, t0, 0x300          /* csrs mstatus, t0 */
{% endif %}

    /* A DTCM that is too small drops these writes; main reports that. */
    la t0, __bss_start
    la t1, __bss_end
    li t2, -1
.Lclear:
    bgeu t0, t1, .Lmain
    sw t2, 0(t0)
    lw t3, 0(t0)
    sw zero, 0(t0)
    addi t0, t0, 4
    beq t2, t3, .Lclear

.Lmain:
    call main
{% if target.core == "coral" %}
    bnez a0, .Ltrap
    .word 0x08000073                        /* mpause */
{% endif %}
.Ltrap:
    ebreak
    j .Ltrap
    .size _start, . - _start
    .option pop
    .popsection
