/* {{ banner }}
 *
 * For a loader or debugger that writes each section straight to its address. */
OUTPUT_ARCH(riscv)
ENTRY(_start)

MEMORY
{
    itcm (rx) : ORIGIN = {{ target.itcm.base | hex }}, LENGTH = {{ target.itcm.size }}
    dtcm (rw) : ORIGIN = {{ target.dtcm.base | hex }}, LENGTH = {{ target.dtcm.size }}
}

SECTIONS
{
    .text : { KEEP(*(.text.start)) *(.text .text.*) } > itcm

    /* First, so that it works even where the DTCM is smaller than this script says. */
    .stack (NOLOAD) : { . += {{ stack_bytes }}; __stack_top = .; } > dtcm
    .data : { *({{ section }}) *(.data .data.* .sdata .sdata.*) . = ALIGN(16); } > dtcm
    .bss (NOLOAD) : ALIGN(16) {
        __bss_start = .;
        *(SORT_BY_ALIGNMENT(.bss*)) *(.sbss .sbss.* COMMON)
        . = ALIGN(4);
        __bss_end = .;
    } > dtcm
    __dtcm_end = __bss_end;

    /* Last, so that it cannot claim the weights, whatever their section is called. */
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } > itcm

    /DISCARD/ : { *(.eh_frame .eh_frame_hdr) }
}
