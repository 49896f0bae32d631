/* Follows a board's memory.ld, which defines the regions FLASH, WORK_BANK and DATA_BANK.
 * No object spans two banks. A part with one bank gives it both names.
 *
 * The build defines MODEL_STACK_SIZE, and VARIABLE_BANK as whichever bank has room. */

/* 1 KB is for the application, with both interrupts on top of it. */
link_stack_size = ALIGN(DEFINED(STACK_SIZE) ? STACK_SIZE : 1024 + MODEL_STACK_SIZE, 8);

link_work_bank_start = ORIGIN(WORK_BANK);
link_work_bank_end = ORIGIN(WORK_BANK) + LENGTH(WORK_BANK);
link_data_bank_start = ORIGIN(DATA_BANK);
link_data_bank_end = ORIGIN(DATA_BANK) + LENGTH(DATA_BANK);

SECTIONS
{
    /* Start-up code fills the gap between the vectors and the next section. */
    .vectors :
    {
        KEEP(*(.vectors))
        *(.text.reset_handler .text.zero_bank .text.start_program .text.reset_chip)
        *(.text.guarded_read .text.hard_fault_handler .text.systick_handler .text.board_idle)
    } > FLASH

    /* On an S32K1 these 16 bytes decide whether the part can ever be programmed again. */
    .flash_configuration ORIGIN(FLASH) + 0x400 : { KEEP(*(.flash_configuration)) } > FLASH

    .text ORIGIN(FLASH) + 0x410 : { *(.text*) *(.rodata*) . = ALIGN(8); } > FLASH

    /* The stack is at the very start of RAM, so that an overflow faults and overwrites nothing.
     * Only a work buffer that needs the whole bank sends it to the other. */
    .work ORIGIN(WORK_BANK) + link_stack_below_work (NOLOAD) : { *(.bss.board_work) } > WORK_BANK
    .input link_input_start (NOLOAD) : { *(.bss.board_input) } > DATA_BANK

    .data link_data_start : AT(link_data_image)
    {
        *(.data*)
        . = ALIGN(8);
        link_data_end = .;
    } > VARIABLE_BANK
    .bss link_data_end (NOLOAD) : { *(.bss*) *(COMMON) } > VARIABLE_BANK

    /DISCARD/ : { *(.ARM.exidx*) *(.ARM.extab*) }
}

link_data_image = ADDR(.text) + SIZEOF(.text);
link_stack_below_work = SIZEOF(.work) + link_stack_size <= LENGTH(WORK_BANK) ? link_stack_size : 0;
link_stack_limit = link_stack_below_work ? ORIGIN(WORK_BANK) : ORIGIN(DATA_BANK);
link_stack_top = link_stack_limit + link_stack_size;
link_work_end = ORIGIN(WORK_BANK) + link_stack_below_work + ALIGN(SIZEOF(.work), 8);
link_input_start = ORIGIN(DATA_BANK) == ORIGIN(WORK_BANK)
    ? link_work_end
    : ORIGIN(DATA_BANK) + link_stack_size - link_stack_below_work;
link_data_start = ORIGIN(VARIABLE_BANK) == ORIGIN(DATA_BANK)
    ? link_input_start + ALIGN(SIZEOF(.input), 8)
    : link_work_end;

ASSERT(link_data_image + SIZEOF(.data) <= ORIGIN(FLASH) + LENGTH(FLASH), "region FLASH overflowed")
