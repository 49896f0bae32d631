/* The board has no data flash, so PSRAM stands in: it outlasts a reset, but not a power cut. */
#include "driver.h"

#define STORE_START 0x21001000u
#define STORE_SIZE 32768u
#define SECTOR_SIZE 2048u

/* Bytes are stored inverted, so that RAM that starts as zeros reads as erased. */
#define INVERTED(offset) REGISTER8(STORE_START + (offset))

static bool is_inside(uint32_t offset, size_t count)
{
    return (offset <= STORE_SIZE) && (count <= (STORE_SIZE - offset));
}

uint32_t board_flash_size(void)
{
    return STORE_SIZE;
}

uint32_t board_flash_sector_size(void)
{
    return SECTOR_SIZE;
}

bool board_flash_read(uint32_t offset, void *bytes, size_t count)
{
    uint8_t *const out = bytes;
    const bool good = is_inside(offset, count);
    for (uint32_t i = 0u; good && (i < count); i++) {
        out[i] = INVERTED(offset + i) ^ 0xFFu;
    }
    return good;
}

bool board_flash_program(uint32_t offset, const uint8_t phrase[BOARD_FLASH_PHRASE])
{
    bool good = ((offset % BOARD_FLASH_PHRASE) == 0u) && is_inside(offset, BOARD_FLASH_PHRASE);
    for (uint32_t i = 0u; good && (i < BOARD_FLASH_PHRASE); i++) {
        good = INVERTED(offset + i) == 0u;
    }
    for (uint32_t i = 0u; good && (i < BOARD_FLASH_PHRASE); i++) {
        INVERTED(offset + i) = phrase[i] ^ 0xFFu;
    }
    return good;
}

bool board_flash_erase(uint32_t offset)
{
    const bool good = ((offset % SECTOR_SIZE) == 0u) && is_inside(offset, SECTOR_SIZE);
    for (uint32_t i = 0u; good && (i < SECTOR_SIZE); i++) {
        INVERTED(offset + i) = 0u;
    }
    return good;
}
