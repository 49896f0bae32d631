#include "store/crc32.h"

uint32_t crc32_extend(uint32_t crc, const uint8_t *bytes, size_t count)
{
    /* Four bits at a time: the usual table would take a twelfth of the firmware's flash. */
    static const uint32_t table[16] = {
        0x00000000u, 0x1DB71064u, 0x3B6E20C8u, 0x26D930ACu,
        0x76DC4190u, 0x6B6B51F4u, 0x4DB26158u, 0x5005713Cu,
        0xEDB88320u, 0xF00F9344u, 0xD6D6A3E8u, 0xCB61B38Cu,
        0x9B64C2B0u, 0x86D3D2D4u, 0xA00AE278u, 0xBDBDF21Cu,
    };
    uint32_t state = ~crc;
    for (size_t n = 0u; n < count; n++) {
        state ^= bytes[n];
        state = (state >> 4) ^ table[state & 15u];
        state = (state >> 4) ^ table[state & 15u];
    }
    return ~state;
}
