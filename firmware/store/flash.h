/* The data flash under the gesture store. A board, or your own firmware, implements these. */
#ifndef STORE_FLASH_H
#define STORE_FLASH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Data flash is programmed in phrases, each once between erases. */
#define BOARD_FLASH_PHRASE 8u

/* Data flash, addressed from 0. It keeps its content through resets, and erases to 0xFF. */
uint32_t board_flash_size(void);
uint32_t board_flash_sector_size(void);

/* False if the range is outside the flash, or holds a phrase whose ECC was spoilt by a power cut
 * or a second write. A spoilt phrase may also read as wrong or blank data without an error. */
bool board_flash_read(uint32_t offset, void *bytes, size_t count);

/* Data flash as memory, word aligned. Read through it only what board_flash_read has accepted
 * since it was last written: here a spoilt phrase resets the chip. */
const uint8_t *board_flash_memory(void);

/* Programs the blank phrase at `offset`, a multiple of BOARD_FLASH_PHRASE. False on failure. */
bool board_flash_program(uint32_t offset, const uint8_t phrase[BOARD_FLASH_PHRASE]);

/* Erases the sector that starts at `offset`, which takes up to 130 ms. False on failure. */
bool board_flash_erase(uint32_t offset);

#ifdef __cplusplus
}
#endif

#endif
