/* The recipe defines where the code and the data of each board go. */
SECTIONS {
    . = CODE;
    .text : { KEEP(*(.vectors)) *(.literal .literal.*) *(.text .text.*) }
    .rodata : { *(.rodata .rodata.*) }
    . = DATA;
    .bss : { *(.bss .bss.* .sbss) }
    /DISCARD/ : { *(.ARM.exidx*) }
}
