#include "app/live.h"

#include "app/sensor.h"

#if SENSOR_KIND == FRONT_END_FOIL

#include <string.h>

#include "app/recogniser.h"
#include "app/scan_packer.h"
#include "board.h"
#include "foil.h"
#include "store/bytes.h"

/* Scans wait here while the largest frame leaves at 115200 baud, which takes 15 ms. */
#define QUEUE_DEPTH 9u

#define MAX_NAME 32u
#define PIXELS ((size_t)GESTURE_INPUT_ROWS * (size_t)GESTURE_INPUT_COLUMNS)

static live_mode mode = LIVE_OFF;
static scan_packer packer;
static uint32_t next_scan; /* numbered from the start of the mode, lost ones included */
static uint32_t losses;
static uint8_t gestures; /* every event carries this count, so a host notices one that it missed */

void live_set_mode(live_mode wanted)
{
    static uint16_t queue[QUEUE_DEPTH * SENSOR_WIDTH];
    if (wanted != mode) {
        mode = wanted;
        board_scan_stop();
        packer.bits = 0u;
        next_scan = 0u;
        gestures = 0u;
        losses = board_scan_losses();
        if (mode != LIVE_OFF) {
            sensor_restart();
            board_scan_start(queue, QUEUE_DEPTH, SENSOR_WIDTH, FOIL_SCAN_RATE);
        }
    }
}

static void stream_scan(const uint16_t *counts)
{
    static uint16_t before[SENSOR_WIDTH];
    const uint32_t lost = board_scan_losses() - losses;
    losses += lost;
    next_scan += lost;
    if ((lost != 0u) || (packer.bits == 0u) ||
        !scan_packer_add(&packer, counts, before, SENSOR_WIDTH)) {
        if (packer.bits != 0u) {
            frame_send(&packer.packed, gestures, EVENT_SCANS);
        }
        scan_packer_start(&packer, next_scan);
        (void)scan_packer_add(&packer, counts, NULL, SENSOR_WIDTH);
    }
    (void)memcpy(before, counts, sizeof(before));
    next_scan++;
}

static void print_line(const char *text)
{
    board_serial_write((const uint8_t *)text, bytes_text_length(text, SIZE_MAX));
    board_serial_write((const uint8_t *)"\r\n", 2u);
}

/* One bit a pixel, set if any channel has ink, for as many pixels as fit. */
static void put_ink(frame *event)
{
    const size_t channels = GESTURE_INPUT_CHANNELS;
    for (size_t first = 0u; (first < PIXELS) && (event->size < FRAME_MAX_PAYLOAD); first += 8u) {
        uint32_t bits = 0u;
        for (size_t n = 0u; (n < (8u * channels)) && ((first + (n / channels)) < PIXELS); n++) {
            if (recogniser_input[(first * channels) + n] == GESTURE_INPUT_ON) {
                bits |= 1u << (n / channels);
            }
        }
        frame_put(event, 1u, bits);
    }
}

static void send_gesture(int32_t answer, uint32_t cycles)
{
    const char *const name = recogniser_name(answer);
    frame *const event = &packer.packed; /* idle in this mode */
    event->size = 0u;
    frame_put(event, 4u, cycles);
    frame_put(event, 2u, (uint32_t)answer);
    frame_put_text(event, name, MAX_NAME);
    frame_put(event, 1u, 0u);
    put_ink(event);
    frame_send(event, gestures, EVENT_GESTURE);
}

static void answer_gesture(uint32_t start)
{
    sensor_image(recogniser_input);
    const int32_t answer = recogniser_run();
    const uint32_t cycles = board_cycles() - start;
    if (mode == LIVE_TEXT) {
        print_line((answer == GESTURE_UNKNOWN) ? "?" : recogniser_name(answer));
    } else {
        send_gesture(answer, cycles);
    }
    recogniser_adapt();
}

void live_poll(void)
{
    uint16_t counts[SENSOR_WIDTH];
    if ((mode == LIVE_OFF) || !board_scan_read(counts)) {
        return;
    }
    if (mode == LIVE_SCANS) {
        stream_scan(counts);
    }
    const uint32_t start = board_cycles();
    bool ended = false;
    (void)sensor_feed(counts, SENSOR_WIDTH, &ended);
    if (ended) {
        gestures++;
        /* A recording only counts gestures: the time to answer one would cost it scans. */
        if (mode != LIVE_SCANS) {
            answer_gesture(start);
        }
    }
}

#else

void live_set_mode(live_mode wanted)
{
    (void)wanted;
}

void live_poll(void)
{
    /* board.h has no microphone, and ready inputs come from a host. */
}

#endif
