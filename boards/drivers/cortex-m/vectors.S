/* The vector table, and the code that C cannot express. It runs on ARMv6-M and ARMv7-M. */
#include "chip.h"

    .syntax unified
    .thumb

    .macro function name
    .section .text.\name, "ax", %progbits
    .balign 4
    .global \name
    .type \name, %function
    .thumb_func
\name:
    .endm

    .section .vectors, "a", %progbits
    .word link_stack_top
    .word reset_handler
    .word reset_chip /* NMI */
    .word hard_fault_handler
    .rept 11
    .word reset_chip
    .endr
    .word systick_handler
    .set irq, 0
    .rept CHIP_IRQ_COUNT
    .if irq == CHIP_SERIAL_IRQ
    .word chip_serial_handler
    .elseif irq == CHIP_SCAN_IRQ
    .word chip_scan_handler
#ifdef CHIP_ADC_IRQ
    .elseif irq == CHIP_ADC_IRQ
    .weak chip_adc_handler /* A scan that waits for the ADC has none. */
    .word chip_adc_handler
#endif
    .else
    .word reset_chip
    .endif
    .set irq, irq + 1
    .endr

/* After power-on, reading a RAM word with ECC faults until a 32-bit store has written it. So all
 * RAM is zeroed before the stack is used, which also clears .bss. At 48 MHz that takes under 1 ms
 * of the 7.4 ms that an S32K1's watchdog allows after reset. */
    function reset_handler
    cpsid i
    ldr r0, =link_stack_top /* A debugger or boot loader may jump here with another stack. */
    mov sp, r0
    ldr r0, =link_work_bank_start
    ldr r1, =link_work_bank_end
    bl zero_bank
    ldr r0, =link_data_bank_start
    ldr r1, =link_data_bank_end
    bl zero_bank
    bl start_program
    .ltorg

/* Zeroes from r0 to r1, a multiple of 16 bytes. */
    function zero_bank
    movs r2, #0
    movs r3, #0
    movs r4, #0
    movs r5, #0
    b 2f
1:  stmia r0!, {r2-r5}
2:  cmp r0, r1
    blo 1b
    bx lr

    function guarded_read
    nop /* A label at a function's start would take on its Thumb bit. */
.Lguarded_load:
    ldr r0, [r0]
    str r0, [r1]
    movs r0, #1
    bx lr
.Lguarded_failure:
    movs r0, #0
    bx lr

/* A fault of the guarded load resumes at its failure exit. Any other resets the chip. */
    function hard_fault_handler
    ldr r0, [sp, #24] /* The stacked program counter. */
    ldr r1, =.Lguarded_load
    cmp r0, r1
    beq 1f
    bl reset_chip
1:  ldr r0, =.Lguarded_failure
    str r0, [sp, #24]
    dsb
    bx lr
    .ltorg
