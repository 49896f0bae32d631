/* Received bytes on their way from the serial interrupt to the main loop. Each index has one
 * writer, so neither side masks interrupts. */
#include "driver.h"

/* These take 0.27 s at 9600 baud. */
#define BYTES_A_FEEDING 256u

static volatile uint8_t backlog[BOARD_SERIAL_BACKLOG];
static volatile uint32_t bytes_in;
static volatile uint32_t bytes_out;
static volatile uint32_t serial_losses;

void serial_received(uint8_t byte)
{
    const uint32_t in = bytes_in;
    if ((in - bytes_out) < BOARD_SERIAL_BACKLOG) {
        backlog[in % BOARD_SERIAL_BACKLOG] = byte;
        bytes_in = in + 1u;
    } else {
        serial_overran();
    }
}

void serial_overran(void)
{
    serial_losses++;
}

bool serial_is_waiting(void)
{
    const uint32_t in = bytes_in;
    return in != bytes_out;
}

size_t board_serial_read(uint8_t *bytes, size_t capacity)
{
    const uint32_t out = bytes_out;
    const uint32_t waiting = bytes_in - out;
    const uint32_t count = (waiting < capacity) ? waiting : (uint32_t)capacity;
    for (uint32_t i = 0u; i < count; i++) {
        bytes[i] = backlog[(out + i) % BOARD_SERIAL_BACKLOG];
    }
    bytes_out = out + count;
    return count;
}

void board_serial_write(const uint8_t *bytes, size_t count)
{
    for (size_t sent = 0u; sent < count; sent += BYTES_A_FEEDING) {
        const size_t left = count - sent;
        board_feed_watchdog();
        chip_transmit(&bytes[sent], (left < BYTES_A_FEEDING) ? left : BYTES_A_FEEDING);
    }
}

uint32_t board_serial_losses(void)
{
    return serial_losses;
}
