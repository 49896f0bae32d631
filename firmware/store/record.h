/* One checksummed record in data flash: a phrase of header, then content padded to phrases. */
#ifndef RECORD_H
#define RECORD_H

#include <stdbool.h>
#include <stdint.h>

#include "store/flash.h"

#define RECORD_HEADER_SIZE BOARD_FLASH_PHRASE

typedef struct {
    uint8_t kind;
    uint8_t slot;
    uint16_t size; /* of the content, in bytes */
} record;

/* The flash that a record with `size` bytes of content takes. */
uint32_t record_span(uint32_t size);

/* True if a whole, undamaged record starts at `at` and ends by `limit`. */
bool record_check(uint32_t at, uint32_t limit, record *found);

/* True if nothing was ever begun at `at`. */
bool record_is_blank(uint32_t at);

/* These two read the new record back, and return whether it is sound. */
bool record_write(uint32_t at, record header, const uint8_t *content);
bool record_copy(uint32_t at, uint32_t from, uint32_t size);

#endif
