/* Scans on their way from the scan interrupt to the main loop. */
#include "driver.h"

static uint16_t *slots;
static uint32_t slot_count;
static uint32_t slot_size;
static uint32_t slot_in;
static uint32_t slot_out;
static volatile uint32_t scans_in;
static volatile uint32_t scans_out;
static volatile uint32_t scan_losses;

static uint32_t scans_waiting(void)
{
    const uint32_t in = scans_in;
    return in - scans_out;
}

static uint32_t slot_after(uint32_t slot)
{
    const uint32_t next = slot + 1u;
    return (next < slot_count) ? next : 0u;
}

void board_scan_start(uint16_t *queue, uint32_t depth, uint32_t electrodes, uint32_t rate_hz)
{
    board_scan_stop();
    mask_interrupts();
    slots = queue;
    slot_count = depth;
    slot_size = electrodes;
    unmask_interrupts();
    chip_start_scan_timer(rate_hz);
}

void board_scan_stop(void)
{
    mask_interrupts();
    chip_stop_scan_timer();
    slot_count = 0u; /* An interrupt that is already pending then scans nothing. */
    slot_in = 0u;
    slot_out = 0u;
    scans_out = scans_in;
    unmask_interrupts();
}

void scan_finished(void)
{
    slot_in = slot_after(slot_in);
    scans_in++;
}

void scan_now(void)
{
    if (scans_waiting() < slot_count) {
        if (measure_electrodes(&slots[slot_in * slot_size], slot_size)) {
            scan_finished();
        }
    } else {
        scan_losses += (slot_count > 0u) ? 1u : 0u;
    }
}

bool scan_is_waiting(void)
{
    return scans_waiting() > 0u;
}

bool board_scan_read(uint16_t *counts)
{
    const bool waiting = scan_is_waiting();
    if (waiting) {
        order_accesses();
        const uint16_t *const scan = &slots[slot_out * slot_size];
        for (uint32_t i = 0u; i < slot_size; i++) {
            counts[i] = scan[i];
        }
        slot_out = slot_after(slot_out);
        order_accesses();
        scans_out++;
    }
    return waiting;
}

uint32_t board_scan_losses(void)
{
    return scan_losses;
}
