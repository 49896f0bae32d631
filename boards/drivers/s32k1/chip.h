/* How the parts of the S32K1 family differ. Assembly includes this too. */
#ifndef CHIP_H
#define CHIP_H

#if defined(BOARD_CHIP_S32K142) || defined(BOARD_CHIP_S32K144)
#define CHIP_IS_S32K14X 1
#define CHIP_IRQ_COUNT 123
#define CHIP_SERIAL_IRQ (31 + (2 * BOARD_UART))
#define CHIP_SCAN_IRQ 48
#define CHIP_ADC_IRQ 39
#elif defined(BOARD_CHIP_S32K118)
#define CHIP_IS_S32K14X 0
#define CHIP_IRQ_COUNT 32
#define CHIP_SERIAL_IRQ (31 - BOARD_UART)
#define CHIP_SCAN_IRQ 20
#define CHIP_ADC_IRQ 28
#else
#error "the s32k1 driver needs chip = S32K142, S32K144 or S32K118 in board.toml"
#endif

#ifndef BOARD_UART
#error "the s32k1 driver needs a [wiring] table in board.toml"
#endif

#endif
