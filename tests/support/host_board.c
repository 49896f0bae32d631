/* board.h on this machine, so that the application can be tested without an emulator.
 * The data flash follows the chip's rules, and loses power when told to. */
#include <stdlib.h>
#include <string.h>

#include "board.h"

#define SECTOR 2048u
#define MOST_FLASH 65536u

typedef enum { BLANK, WRITTEN, UNREADABLE } phrase_state;

/* Tests reach into this from Python. */
struct {
    uint32_t flash_size;
    uint32_t operations;
    uint32_t cut_at; /* the operation with this number is torn, and none works after it */
    uint32_t tear;   /* 0: untouched, 1: half done, 2: unreadable, 3: complete */
    uint32_t failing_at;
    uint32_t second_writes;
    uint32_t scan_losses;
    uint32_t sent;
    uint32_t erases[MOST_FLASH / SECTOR];
    uint8_t flash[MOST_FLASH];
    uint8_t phrases[MOST_FLASH / BOARD_FLASH_PHRASE];
    uint8_t line[4096];
} host_board;

static uint32_t electrode_count;
static const uint16_t *waiting_scan;

void host_board_offer_scan(const uint16_t *counts) { waiting_scan = counts; }

const char *board_name(void) { return "host"; }
bool board_is_emulated(void) { return true; }
uint32_t board_clock_hz(void) { return 80000000u; }
uint32_t board_stack_used(void) { return 0u; }
void board_feed_watchdog(void) {}
uint32_t board_serial_losses(void) { return 0u; }
uint32_t board_scan_losses(void) { return host_board.scan_losses; }
void board_scan_stop(void) { electrode_count = 0u; }
uint32_t board_flash_size(void) { return host_board.flash_size; }
const uint8_t *board_flash_memory(void) { return host_board.flash; }
uint32_t board_flash_sector_size(void) { return SECTOR; }

uint32_t board_cycles(void)
{
    static uint32_t cycles;
    return ++cycles;
}

static bool powered(void)
{
    return (host_board.cut_at == 0u) || (host_board.operations < host_board.cut_at);
}

void board_serial_write(const uint8_t *bytes, size_t count)
{
    if (powered() && (count <= sizeof host_board.line - host_board.sent)) {
        memcpy(&host_board.line[host_board.sent], bytes, count);
        host_board.sent += (uint32_t)count;
    }
}

void board_scan_start(uint16_t *queue, uint32_t depth, uint32_t electrodes, uint32_t rate_hz)
{
    (void)rate_hz;
    memset(queue, 0, sizeof *queue * depth * electrodes);
    electrode_count = electrodes;
}

bool board_scan_read(uint16_t *counts)
{
    const uint16_t *scan = waiting_scan;
    waiting_scan = NULL;
    if (scan != NULL) {
        memcpy(counts, scan, sizeof *counts * electrode_count);
    }
    return (scan != NULL) && (electrode_count != 0u);
}

bool board_flash_read(uint32_t offset, void *bytes, size_t count)
{
    if ((offset > host_board.flash_size) || (count > host_board.flash_size - offset)) {
        return false;
    }
    memcpy(bytes, &host_board.flash[offset], count);
    const size_t first = offset / BOARD_FLASH_PHRASE;
    const size_t end = (offset + count + BOARD_FLASH_PHRASE - 1u) / BOARD_FLASH_PHRASE;
    return memchr(&host_board.phrases[first], UNREADABLE, end - first) == NULL;
}

static bool change(uint32_t offset, const uint8_t *bytes, uint32_t size, phrase_state result)
{
    if ((offset % size != 0u) || (offset >= host_board.flash_size)) {
        abort();
    }
    if (!powered()) {
        return false;
    }
    host_board.operations++;
    const bool whole = powered() && (host_board.operations != host_board.failing_at);
    const uint32_t tear = whole ? 3u : host_board.tear;
    const uint32_t done = (tear == 3u) ? size : ((tear == 0u) ? 0u : size / 2u);
    memcpy(&host_board.flash[offset + size - done], &bytes[size - done], done);
    uint8_t *const phrases = &host_board.phrases[offset / BOARD_FLASH_PHRASE];
    if (tear != 0u) {
        const phrase_state state = (tear == 3u) ? result : ((tear == 2u) ? UNREADABLE : WRITTEN);
        memset(phrases, (int)state, size / BOARD_FLASH_PHRASE);
    }
    return whole;
}

bool board_flash_program(uint32_t offset, const uint8_t phrase[BOARD_FLASH_PHRASE])
{
    const bool again = powered() && (host_board.phrases[offset / BOARD_FLASH_PHRASE] != BLANK);
    host_board.second_writes += again ? 1u : 0u;
    return change(offset, phrase, BOARD_FLASH_PHRASE, again ? UNREADABLE : WRITTEN);
}

bool board_flash_erase(uint32_t offset)
{
    uint8_t blank[SECTOR];
    memset(blank, 0xFF, sizeof blank);
    host_board.erases[offset / SECTOR] += powered() ? 1u : 0u;
    return change(offset, blank, SECTOR, BLANK);
}
