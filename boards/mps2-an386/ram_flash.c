/* The board has no data flash, so PSRAM stands in: it outlasts a reset, but not a power cut. */
#include "driver.h"

#define STORE_START 0x21001008u
#define STORE_SIZE 32768u
#define SECTOR_SIZE 2048u
#define CELL(offset) REGISTER8(STORE_START + (offset))

#define FORMAT_MARK REGISTER32(STORE_START - 4u)
#define FORMATTED 0x53544F52u

static void erase(uint32_t offset, uint32_t count)
{
    for (uint32_t i = 0u; i < count; i += 4u) {
        REGISTER32(STORE_START + offset + i) = UINT32_MAX;
    }
}

void start_ram_flash(void)
{
    if (FORMAT_MARK != FORMATTED) {
        erase(0u, STORE_SIZE);
        FORMAT_MARK = FORMATTED;
    }
}

const uint8_t *board_flash_memory(void)
{
    return (const uint8_t *)STORE_START;
}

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
        out[i] = CELL(offset + i);
    }
    return good;
}

bool board_flash_program(uint32_t offset, const uint8_t phrase[BOARD_FLASH_PHRASE])
{
    bool good = ((offset % BOARD_FLASH_PHRASE) == 0u) && is_inside(offset, BOARD_FLASH_PHRASE);
    for (uint32_t i = 0u; good && (i < BOARD_FLASH_PHRASE); i++) {
        good = CELL(offset + i) == 0xFFu;
    }
    for (uint32_t i = 0u; good && (i < BOARD_FLASH_PHRASE); i++) {
        CELL(offset + i) = phrase[i];
    }
    return good;
}

bool board_flash_erase(uint32_t offset)
{
    const bool good = ((offset % SECTOR_SIZE) == 0u) && is_inside(offset, SECTOR_SIZE);
    if (good) {
        erase(offset, SECTOR_SIZE);
    }
    return good;
}
