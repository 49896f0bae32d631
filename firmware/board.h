/* The hardware, as the application sees it. A board folder implements every function here and in
 * store/flash.h.
 *
 * Call them from the main loop only. Interrupts receive bytes and scan the foil meanwhile, so
 * neither is lost while the application computes or transmits.
 */
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "store/flash.h"

/* Bytes that may wait unread. A host that has no more than this unanswered loses none. */
#define BOARD_SERIAL_BACKLOG 256u

/* Marks for the large buffers, which the linker script puts in different RAM banks: the model's
 * work buffer in one, its input and the front end's state in the other. */
#if defined(__arm__) && !defined(__linux__)
#define BOARD_WORK_BUFFER __attribute__((section(".bss.board_work"), aligned(8)))
#define BOARD_INPUT_BUFFER __attribute__((section(".bss.board_input"), aligned(8)))
#else
#define BOARD_WORK_BUFFER
#define BOARD_INPUT_BUFFER
#endif

/* Starts the clocks, the serial port and the cycle counter. The watchdog already runs. */
void board_init(void);

/* The name of the board's folder. */
const char *board_name(void);

/* True when an emulator, not silicon, runs this firmware. */
bool board_is_emulated(void);

/* The core clock as it really runs, which is slower than planned if the crystal failed. */
uint32_t board_clock_hz(void);

/* Core cycles modulo 2^32. A difference is valid if board_idle was not called in between. */
uint32_t board_cycles(void);

/* The most stack in use at any time since reset, interrupts included, in bytes. */
uint32_t board_stack_used(void);

/* The chip resets unless this is called every second. The calls below that wait do so. */
void board_feed_watchdog(void);

/* Sleeps until a byte or a scan waits, or for under a second. Returns at once if one does. */
void board_idle(void);

/* Takes up to `capacity` received bytes and returns their number. Never waits. */
size_t board_serial_read(uint8_t *bytes, size_t capacity);

/* Returns when the transmitter has taken the last byte. */
void board_serial_write(const uint8_t *bytes, size_t count);

/* How often received bytes were dropped since reset, by overrun or a full backlog. */
uint32_t board_serial_losses(void);

/* Scans `electrodes` electrodes, `rate_hz` times a second, into `queue`. That holds `depth` scans
 * of `electrodes` counts and belongs to the board until board_scan_stop. */
void board_scan_start(uint16_t *queue, uint32_t depth, uint32_t electrodes, uint32_t rate_hz);

/* Stops scanning and drops the waiting scans. Harmless when not scanning. */
void board_scan_stop(void);

/* Takes the oldest waiting scan: ten-bit counts, rows and then columns. False if none waits. */
bool board_scan_read(uint16_t *counts);

/* Scans dropped since reset because the queue was full. */
uint32_t board_scan_losses(void);

#endif
