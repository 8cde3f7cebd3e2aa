/* Coral NPU's 8 KiB / 128 KiB build, with 4 MiB on its AXI bus. */
MEMORY {
    ITCM (rx)     : ORIGIN = 0x00000000, LENGTH = 8K
    DTCM (rw)     : ORIGIN = 0x00100000, LENGTH = 128K
    EXTERNAL (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}

ENTRY(_start)

SECTIONS {
    .text : { *(.text.start) *(.text .text.* .rodata .rodata.* .srodata .srodata.*) } > ITCM
    .data : { *(.data .data.* .sdata .sdata.*) } > DTCM
    .bss (NOLOAD) : { *(.sbss .sbss.* .bss .bss.*) } > DTCM
    .stack (NOLOAD) : ALIGN(16) { . += 1K; stack_end = .; } > DTCM
    .extbss (NOLOAD) : { *(.extbss) } > EXTERNAL
}
