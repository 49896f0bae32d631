/* What the files of the MPS2 AN386 share. Assembly includes this too. */
#ifndef CHIP_H
#define CHIP_H

#define CHIP_IRQ_COUNT 32
#define CHIP_SERIAL_IRQ 0
#define CHIP_SCAN_IRQ 8

#ifndef __ASSEMBLER__
void start_ram_flash(void);
#endif

#endif
