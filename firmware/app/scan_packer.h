/* Raw scans, compressed to fit the line: 22 counts at 500 Hz are more than 115200 baud carries.
 *
 * A payload is the number of its first scan, then each count's change from the scan before (from
 * 512, for the first) as an order-3 exponential Golomb code. Each payload stands alone.
 */
#ifndef SCAN_PACKER_H
#define SCAN_PACKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "app/frame.h"

/* Starts as all zeros. */
typedef struct {
    frame packed;
    size_t bits;
} scan_packer;

void scan_packer_start(scan_packer *packer, uint32_t first_scan);

/* `before` is NULL for a payload's first scan. False, with nothing added, if it does not fit. */
bool scan_packer_add(scan_packer *packer, const uint16_t *counts, const uint16_t *before,
                     size_t electrodes);

#endif
