/* Commands that feed a host's scans or samples through the front end. */
#include "app/commands.h"
#include "app/recogniser.h"
#include "app/sensor.h"
#include "board.h"
#include "store/bytes.h"

static uint32_t total_cycles;
static uint32_t worst_cycles;

void sensor_command_report(frame *reply)
{
    frame_put(reply, 4u, total_cycles);
    frame_put(reply, 4u, worst_cycles);
}

#if SENSOR_KIND == FRONT_END_NONE

uint8_t sensor_command(const request *asked, frame *reply)
{
    (void)asked;
    (void)reply;
    return REPLY_UNKNOWN_COMMAND;
}

#else

/* Stops after a gesture, so that the host can read the input and output that it gave. */
static uint8_t feed(const request *asked, frame *reply)
{
    uint16_t values[FRAME_MAX_PAYLOAD / 2u];
    const size_t count = asked->size / 2u;
    if ((asked->size % (2u * SENSOR_WIDTH)) != 0u) {
        return REPLY_BAD_REQUEST;
    }
    for (size_t n = 0u; n < count; n++) {
        values[n] = (uint16_t)bytes_get(&asked->payload[2u * n], 2u);
    }
    size_t taken = 0u;
    uint32_t start;
    bool ended = false;
    do {
        start = board_cycles();
        taken += sensor_feed(&values[taken], count - taken, &ended);
        const uint32_t cycles = board_cycles() - start;
        total_cycles += cycles;
        worst_cycles = (cycles > worst_cycles) ? cycles : worst_cycles;
    } while (!ended && (taken < count));
    frame_put(reply, 1u, (uint32_t)(taken / SENSOR_WIDTH));
    if (ended) {
        sensor_image(recogniser_input);
        (void)recogniser_run();
        frame_put(reply, 4u, board_cycles() - start);
        /* A host checks the model alone, whatever is enrolled on this board. */
        frame_put(reply, 2u, (uint32_t)gesture_classify(recogniser_output));
    }
    return REPLY_OK;
}

uint8_t sensor_command(const request *asked, frame *reply)
{
    uint8_t kind = REPLY_OK;
    if (asked->command == COMMAND_RESTART) {
        sensor_restart();
        total_cycles = 0u;
        worst_cycles = 0u;
    } else {
        kind = (asked->command == COMMAND_FEED) ? feed(asked, reply) : REPLY_UNKNOWN_COMMAND;
    }
    return kind;
}

#endif
