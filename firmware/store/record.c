#include "store/record.h"

#include <string.h>

#include "store/bytes.h"
#include "store/crc32.h"

/* The header: a CRC-32 of all that follows it, then kind, slot and size. */
#define CRC_SIZE 4u
#define KIND_AT 4u
#define SLOT_AT 5u
#define SIZE_AT 6u

static uint32_t phrase_share(uint32_t remaining)
{
    return (remaining < BOARD_FLASH_PHRASE) ? remaining : BOARD_FLASH_PHRASE;
}

uint32_t record_span(uint32_t size)
{
    return RECORD_HEADER_SIZE + ((size + BOARD_FLASH_PHRASE - 1u) & ~(BOARD_FLASH_PHRASE - 1u));
}

bool record_check(uint32_t at, uint32_t limit, record *found)
{
    uint8_t phrase[BOARD_FLASH_PHRASE];
    if ((at >= limit) || !board_flash_read(at, phrase, sizeof(phrase))) {
        return false;
    }
    found->kind = phrase[KIND_AT];
    found->slot = phrase[SLOT_AT];
    found->size = (uint16_t)bytes_get(&phrase[SIZE_AT], 2u);

    const uint32_t stored = bytes_get(phrase, CRC_SIZE);
    uint32_t crc = crc32_extend(0u, &phrase[CRC_SIZE], RECORD_HEADER_SIZE - CRC_SIZE);
    bool sound = record_span(found->size) <= (limit - at);
    for (uint32_t done = 0u; sound && (done < found->size); done += BOARD_FLASH_PHRASE) {
        sound = board_flash_read(at + RECORD_HEADER_SIZE + done, phrase, sizeof(phrase));
        crc = crc32_extend(crc, phrase, phrase_share(found->size - done));
    }
    return sound && (crc == stored);
}

bool record_is_blank(uint32_t at)
{
    uint32_t words[BOARD_FLASH_PHRASE / sizeof(uint32_t)];
    return board_flash_read(at, words, sizeof(words)) && ((words[0] & words[1]) == UINT32_MAX);
}

bool record_write(uint32_t at, record header, const uint8_t *content)
{
    uint8_t phrase[BOARD_FLASH_PHRASE];
    phrase[KIND_AT] = header.kind;
    phrase[SLOT_AT] = header.slot;
    bytes_put(&phrase[SIZE_AT], 2u, header.size);
    const uint32_t crc = crc32_extend(0u, &phrase[CRC_SIZE], RECORD_HEADER_SIZE - CRC_SIZE);
    bytes_put(phrase, CRC_SIZE, crc32_extend(crc, content, header.size));

    /* The header goes first: content may look blank, and a header never does. */
    bool sound = board_flash_program(at, phrase);
    for (uint32_t done = 0u; sound && (done < header.size); done += BOARD_FLASH_PHRASE) {
        (void)memset(phrase, 0, sizeof(phrase));
        (void)memcpy(phrase, &content[done], phrase_share(header.size - done));
        sound = board_flash_program(at + RECORD_HEADER_SIZE + done, phrase);
    }
    record found;
    return sound && record_check(at, at + record_span(header.size), &found);
}

bool record_copy(uint32_t at, uint32_t from, uint32_t size)
{
    const uint32_t span = record_span(size);
    bool sound = true;
    for (uint32_t done = 0u; sound && (done < span); done += BOARD_FLASH_PHRASE) {
        uint8_t phrase[BOARD_FLASH_PHRASE];
        sound = board_flash_read(from + done, phrase, sizeof(phrase)) &&
                board_flash_program(at + done, phrase);
    }
    record found;
    return sound && record_check(at, at + span, &found);
}
