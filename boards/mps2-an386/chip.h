/* The interrupts of the MPS2 AN386. Assembly includes this too. */
#ifndef CHIP_H
#define CHIP_H

#define CHIP_IRQ_COUNT 32
#define CHIP_SERIAL_IRQ 0
#define CHIP_SCAN_IRQ 8

#endif
