/* Little-endian numbers at any address, and text, as the store and the protocol hold them. */
#ifndef BYTES_H
#define BYTES_H

#include <stddef.h>
#include <stdint.h>

static inline uint32_t bytes_get(const uint8_t *bytes, size_t size)
{
    uint32_t value = 0u;
    for (size_t n = size; n > 0u; n--) {
        value = (value << 8) | bytes[n - 1u];
    }
    return value;
}

static inline void bytes_put(uint8_t *bytes, size_t size, uint32_t value)
{
    for (size_t n = 0u; n < size; n++) {
        bytes[n] = (uint8_t)(value >> (8u * n));
    }
}

/* The length of `text`, but no more than `most`. The C library's strlen takes far more flash. */
static inline size_t bytes_text_length(const char *text, size_t most)
{
    size_t length = 0u;
    while ((length < most) && (text[length] != '\0')) {
        length++;
    }
    return length;
}

#endif
