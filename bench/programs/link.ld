/* Code in the E203's ITCM and all data in its DTCM. */
ENTRY(_start)
PHDRS { code PT_LOAD FLAGS(5); data PT_LOAD FLAGS(6); }
SECTIONS {
  . = 0x80000000;
  .text : { *(.text.start) *(.text .text.*) } :code
  . = 0x90000000;
  .data : { *(.rodata .rodata.* .srodata .srodata.* .data .data.* .sdata .sdata.*) } :data
  .bss : { *(.sbss .sbss.* .bss .bss.* COMMON) } :data
  ASSERT(. <= 0x9001e000, "the data leaves no room for the stack")
  /DISCARD/ : { *(.comment .eh_frame .note*) }
}
