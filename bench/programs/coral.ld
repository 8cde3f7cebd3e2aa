/* Code at CODE, which is Coral's ITCM unless Linux must map it, and all data in the DTCM. */
ENTRY(_start)
PHDRS { code PT_LOAD FLAGS(5); data PT_LOAD FLAGS(6); }
SECTIONS {
  . = CODE;
  .text : { *(.text.start) *(.text .text.*) *(.rodata .rodata.* .srodata .srodata.*) } :code
  . = 0x00100000;
  .data : { *(.data .data.* .sdata .sdata.*) } :data
  .bss : { *(.sbss .sbss.* .bss .bss.* COMMON) } :data
  /DISCARD/ : { *(.comment .eh_frame .note*) }
}
