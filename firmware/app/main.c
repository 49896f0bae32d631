/* The firmware: recognises gestures on the foil, and serves a host on the serial port. */
#include "app/live.h"
#include "app/recogniser.h"
#include "app/sensor.h"
#include "app/session.h"
#include "board.h"

int main(void)
{
    board_init();
    recogniser_init();
    sensor_restart();
    live_set_mode(LIVE_TEXT);

    for (;;) {
        uint8_t bytes[32];
        const size_t count = board_serial_read(bytes, sizeof(bytes));
        for (size_t n = 0u; n < count; n++) {
            session_feed(bytes[n]);
        }
        live_poll();
        board_feed_watchdog();
        board_idle();
    }
}
