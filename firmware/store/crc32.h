/* The CRC-32 of zlib and Ethernet. */
#ifndef CRC32_H
#define CRC32_H

#include <stddef.h>
#include <stdint.h>

/* Extends `crc`, which is 0 at the start, over `count` more bytes. */
uint32_t crc32_extend(uint32_t crc, const uint8_t *bytes, size_t count);

#endif
