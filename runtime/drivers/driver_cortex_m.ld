/* The driver's memory on a Cortex-M. The symbols that start with weft_flash and weft_ram come from
 * --defsym, and so may weft_vectors_start. */
MEMORY {
    VECTORS (r) : ORIGIN = DEFINED(weft_vectors_start) ? weft_vectors_start : 0, LENGTH = 0x400
    FLASH (rx) : ORIGIN = weft_flash_start, LENGTH = weft_flash_bytes
    RAM (rw) : ORIGIN = weft_ram_start, LENGTH = weft_ram_bytes
}

ENTRY(weft_reset)

SECTIONS {
    .vectors : { KEEP(*(.vectors)) } > VECTORS
    .text : { *(.text .text.* .rodata .rodata.*) } > FLASH
    .ARM.extab : { *(.ARM.extab*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH
    .data : ALIGN(8) {
        weft_data_start = .;
        *(.data .data.* .init_array* .fini_array*)
        weft_data_end = .;
    } > RAM AT > FLASH
    weft_data_image = LOADADDR(.data);
    .bss (NOLOAD) : ALIGN(8) {
        weft_zeros_start = .;
        *(.bss .bss.* COMMON)
        weft_zeros_end = .;
    } > RAM AT > RAM
    end = .; /* where newlib's heap starts */
    weft_stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
