// Enrols two inputs from standard input, starts afresh, and names them.
#include <cstdio>
#include <cstring>

#include "gesture.h"
#include "store/flash.h"
#include "store/store.h"

static const uint32_t SECTOR = 2048;
alignas(8) static uint8_t flash[4 * SECTOR];

uint32_t board_flash_size() { return sizeof flash; }
uint32_t board_flash_sector_size() { return SECTOR; }
const uint8_t *board_flash_memory() { return flash; }
bool board_flash_erase(uint32_t at) { return memset(&flash[at], 0xFF, SECTOR); }
bool board_flash_read(uint32_t at, void *to, size_t size) { return memcpy(to, &flash[at], size); }
bool board_flash_program(uint32_t at, const uint8_t *from) { return memcpy(&flash[at], from, 8); }

int main()
{
    static uint8_t work[GESTURE_WORK_SIZE];
    int8_t input[GESTURE_INPUT_SIZE], outputs[2][GESTURE_OUTPUT_SIZE];
    int16_t sums[GESTURE_OUTPUT_SIZE];
    store before, after;

    memset(flash, 0xFF, sizeof flash);
    store_open(&before, gesture_encoder_digest, GESTURE_OUTPUT_SIZE, GESTURE_METRIC_L1);
    for (int n = 0; n < 2 && fread(input, sizeof input, 1, stdin); n++) {
        store_draft draft = {sums, 0};
        gesture_encode(input, outputs[n], work);
        store_draft_add(&before, &draft, outputs[n]);
        store_add(&before, n ? "second" : "first", &draft, 0);
    }
    store_commit(&before);

    store_open(&after, gesture_encoder_digest, GESTURE_OUTPUT_SIZE, GESTURE_METRIC_L1);
    for (const int8_t *output : outputs) {
        store_gesture found;
        const store_match match = store_nearest(&after, output);
        puts(match.accepted && store_describe(&after, match.slot, &found) ? found.name : "?");
    }
}
