/* Data flash: the FlexNVM block, through the FTFC. Code and vectors are in the other block, so
 * interrupts go on while a command runs. No command here can address program flash. */
#include "s32k1.h"

#define FTFC_FSTAT REGISTER8(0x40020000u)
#define FTFC_FCCOB(n) REGISTER8(0x40020007u - (n)) /* n from 0 to 3 */
#define FTFC_PHRASE(n) REGISTER8(0x40020008u + (n))
#define FTFC_FERSTAT REGISTER8(0x4002002Eu)
#define FSTAT_MGSTAT0 0x01u
#define FSTAT_ERRORS 0x70u
#define FSTAT_CCIF 0x80u
#define FERSTAT_DFDIF 0x02u
#define PROGRAM_PHRASE 0x07u
#define ERASE_SECTOR 0x09u

#define MSCM_OCMDR1 REGISTER32(0x40001404u)
#define OCMDR_PREFETCH_OFF 0x30u
#define SIM_FCFG1 REGISTER32(0x4004804Cu)

#define FLEXNVM_START 0x10000000u
#define FLEXNVM_COMMAND_START 0x800000u
#define SECTOR_SIZE 2048u
#if CHIP_IS_S32K14X
#define FLEXNVM_SIZE 65536u
#else
#define FLEXNVM_SIZE 32768u
#endif

void start_data_flash(void)
{
    /* The prefetch buffer would keep bytes from before a command. */
    MSCM_OCMDR1 |= OCMDR_PREFETCH_OFF;
}

uint32_t board_flash_size(void)
{
    /* A part that was partitioned for EEPROM or CSEc keys is left alone. */
    const uint32_t partition = (SIM_FCFG1 >> 12u) & 0xFu;
    return ((partition == 0xFu) || (partition == 0x0u) || (partition == 0xCu)) ? FLEXNVM_SIZE : 0u;
}

uint32_t board_flash_sector_size(void)
{
    return SECTOR_SIZE;
}

const uint8_t *board_flash_memory(void)
{
    return (const uint8_t *)FLEXNVM_START;
}

static bool is_inside(uint32_t offset, size_t count)
{
    const uint32_t size = board_flash_size();
    return (offset <= size) && (count <= (size - offset));
}

static void clear_ecc_fault(void)
{
    FTFC_FERSTAT = FERSTAT_DFDIF;
#if CORE_IS_ARMV7
    SCB_CFSR = SCB_CFSR; /* Writing a flag back clears it. */
    SCB_HFSR = SCB_HFSR;
#endif
}

bool board_flash_read(uint32_t offset, void *bytes, size_t count)
{
    uint8_t *const out = bytes;
    bool good = is_inside(offset, count);
    size_t done = 0u;
    while (good && (done < count)) {
        const uint32_t address = FLEXNVM_START + offset + (uint32_t)done;
        uint32_t word = 0u;
        good = guarded_read((const volatile uint32_t *)(address & ~3u), &word);
        if (!good) {
            clear_ecc_fault();
        }
        for (uint32_t lane = address % 4u; (lane < 4u) && (done < count); lane++) {
            out[done] = (uint8_t)(word >> (8u * lane));
            done++;
        }
    }
    return good;
}

/* A command cannot be abandoned, so only the watchdog bounds the wait. */
static bool run_command(uint8_t command, uint32_t offset)
{
    const uint32_t address = FLEXNVM_COMMAND_START + offset;
    board_feed_watchdog();
    FTFC_FSTAT = FSTAT_ERRORS;
    FTFC_FCCOB(0u) = command;
    FTFC_FCCOB(1u) = (uint8_t)(address >> 16u);
    FTFC_FCCOB(2u) = (uint8_t)(address >> 8u);
    FTFC_FCCOB(3u) = (uint8_t)address;
    FTFC_FSTAT = FSTAT_CCIF;
    uint8_t status;
    do {
        status = FTFC_FSTAT;
    } while ((status & FSTAT_CCIF) == 0u);
    invalidate_cache();
    return (status & (FSTAT_ERRORS | FSTAT_MGSTAT0)) == 0u;
}

static bool is_blank(uint32_t offset)
{
    uint32_t words[2];
    const bool readable = board_flash_read(offset, words, sizeof words);
    return readable && ((words[0] & words[1]) == UINT32_MAX);
}

bool board_flash_program(uint32_t offset, const uint8_t phrase[BOARD_FLASH_PHRASE])
{
    /* A second write would spoil the phrase's ECC. */
    bool done = ((offset % BOARD_FLASH_PHRASE) == 0u) && is_blank(offset);
    if (done) {
        for (uint32_t i = 0u; i < BOARD_FLASH_PHRASE; i++) {
            FTFC_PHRASE(i) = phrase[i];
        }
        done = run_command(PROGRAM_PHRASE, offset);
    }
    return done;
}

bool board_flash_erase(uint32_t offset)
{
    bool done = ((offset % SECTOR_SIZE) == 0u) && is_inside(offset, SECTOR_SIZE);
    if (done) {
        done = run_command(ERASE_SECTOR, offset);
    }
    return done;
}
