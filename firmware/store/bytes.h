/* Little-endian numbers at any address, as the store and the serial protocol hold them. */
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

#endif
