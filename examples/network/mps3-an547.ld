/* The tightly coupled memories of Arm's MPS3 AN547 board, which the loader fills. */
MEMORY {
    CODE (rx) : ORIGIN = 0, LENGTH = 512K
    DATA (rw) : ORIGIN = 0x20000000, LENGTH = 512K
}

ENTRY(reset)

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text .text.* .rodata .rodata.*) } > CODE
    .ARM.exidx : { *(.ARM.exidx*) } > CODE
    .data : { *(.data .data.* .init_array* .fini_array*) } > DATA
    .bss : { zeros_start = .; *(.bss .bss.* COMMON) zeros_end = .; } > DATA
    end = .;
    stack_top = ORIGIN(DATA) + LENGTH(DATA);
}
