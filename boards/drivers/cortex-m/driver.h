/* What the cortex-m driver and a chip's driver need of each other.
 *
 * The chip's driver also has a chip.h, which defines CHIP_IRQ_COUNT, CHIP_SERIAL_IRQ and
 * CHIP_SCAN_IRQ (and maybe CHIP_ADC_IRQ), and it implements the functions of board.h that the
 * cortex-m driver does not.
 */
#ifndef DRIVER_H
#define DRIVER_H

#include "board.h"
#include "chip.h"
#include "cortex_m.h"

/* From the chip's driver. */

/* Runs before variables are initialised, so it may use none. */
void chip_start_watchdog(void);
void chip_init(void);
void chip_start_scan_timer(uint32_t rate_hz);
void chip_stop_scan_timer(void);
void chip_transmit(const uint8_t *bytes, size_t count);
void chip_serial_handler(void);
void chip_scan_handler(void);

/* Measures every electrode once, rows and then columns, as ten-bit counts that rise under a
 * finger. Runs in the scan interrupt, which the serial interrupt may preempt.
 * Returns true if the counts are ready. Otherwise it goes on in interrupts of PRIORITY_SCAN, the
 * last of which calls scan_finished. */
bool measure_electrodes(uint16_t *counts, uint32_t electrodes);

/* From the cortex-m driver. */

/* For chip_serial_handler. */
void serial_received(uint8_t byte);
void serial_overran(void);

/* For chip_scan_handler. */
void scan_now(void);

/* For a measure_electrodes that returned false. */
void scan_finished(void);

/* Reads a word that may answer with a bus fault, and returns false if it did. */
bool guarded_read(const volatile uint32_t *address, uint32_t *word);

/* Within the cortex-m driver. */

bool serial_is_waiting(void);
bool scan_is_waiting(void);
void start_cycle_counter(void);
void systick_handler(void);
void start_program(void);
void reset_chip(void);

#endif
