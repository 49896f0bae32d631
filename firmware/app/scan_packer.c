#include "app/scan_packer.h"

#include <string.h>

#define MIDDLE_COUNT 512u
#define ORDER 3u

void scan_packer_start(scan_packer *packer, uint32_t first_scan)
{
    (void)memset(packer, 0, sizeof(*packer));
    frame_put(&packer->packed, 4u, first_scan);
    packer->bits = 32u;
}

/* The change as 0, -1, 1, -2... counts 0, 1, 2, 3..., offset as the code requires. */
static uint32_t code_of(const uint16_t *counts, const uint16_t *before, size_t n)
{
    const uint16_t from = (before == NULL) ? MIDDLE_COUNT : before[n];
    const int32_t change = (int32_t)counts[n] - (int32_t)from;
    const int32_t folded = (change < 0) ? ((-2 * change) - 1) : (2 * change);
    return (uint32_t)folded + (1u << ORDER);
}

static size_t digits_of(uint32_t code)
{
    size_t digits = ORDER + 1u;
    while ((code >> digits) != 0u) {
        digits++;
    }
    return digits;
}

static size_t length_of(size_t digits)
{
    return (2u * digits) - (ORDER + 1u);
}

bool scan_packer_add(scan_packer *packer, const uint16_t *counts, const uint16_t *before,
                     size_t electrodes)
{
    size_t end = packer->bits;
    for (size_t n = 0u; n < electrodes; n++) {
        end += length_of(digits_of(code_of(counts, before, n)));
    }
    if (end > (8u * FRAME_MAX_PAYLOAD)) {
        return false;
    }
    uint8_t *const payload = &packer->packed.bytes[FRAME_PAYLOAD_AT];
    for (size_t n = 0u; n < electrodes; n++) {
        uint32_t code = code_of(counts, before, n);
        packer->bits += length_of(digits_of(code));
        /* The leading zeros are there already; write the digits from the last one back. */
        size_t at = packer->bits;
        while (code != 0u) {
            at--;
            payload[at / 8u] |= (uint8_t)((code & 1u) << (7u - (at % 8u)));
            code >>= 1;
        }
    }
    packer->packed.size = (end + 7u) / 8u;
    return true;
}
