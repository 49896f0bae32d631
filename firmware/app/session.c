#include "app/session.h"

#include "app/commands.h"
#include "app/live.h"
#include "app/recogniser.h"
#include "app/sensor.h"
#include "board.h"

#define MAX_BOARD_NAME 32u
#define GROUP(command) ((uint32_t)(command) >> 4)

static void introduce(frame *reply)
{
    static const uint32_t sizes[] = {GESTURE_INPUT_SIZE, GESTURE_OUTPUT_SIZE, GESTURE_WORK_SIZE};
    static const uint16_t counts[] = {
        GESTURE_CLASS_COUNT,   GESTURE_STEP_COUNT,    GESTURE_INPUT_ROWS,
        GESTURE_INPUT_COLUMNS, SENSOR_ROW_ELECTRODES, SENSOR_COLUMN_ELECTRODES,
    };
    frame_put(reply, 1u, PROTOCOL_VERSION);
    frame_put(reply, 1u, FRAME_MAX_PAYLOAD);
    frame_put(reply, 1u, board_is_emulated() ? 1u : 0u);
    frame_put(reply, 1u, SENSOR_KIND);
    frame_put_bytes(reply, gesture_digest, 8u);
    frame_put_bytes(reply, gesture_encoder_digest, 8u);
    frame_put(reply, 4u, board_clock_hz());
    for (size_t n = 0u; n < (sizeof(sizes) / sizeof(sizes[0])); n++) {
        frame_put(reply, 4u, sizes[n]);
    }
    for (size_t n = 0u; n < (sizeof(counts) / sizeof(counts[0])); n++) {
        frame_put(reply, 2u, counts[n]);
    }
    frame_put_text(reply, board_name(), MAX_BOARD_NAME);
}

static uint8_t session_command(const request *asked, frame *reply)
{
    uint8_t kind = REPLY_OK;
    switch (asked->command) {
    case COMMAND_HELLO:
        store_command_abandon();
        live_set_mode(LIVE_OFF);
        introduce(reply);
        break;
    case COMMAND_GOODBYE:
        store_command_abandon();
        live_set_mode(LIVE_TEXT);
        break;
    case COMMAND_HEALTH:
        frame_put(reply, 4u, board_stack_used());
        frame_put(reply, 4u, board_serial_losses());
        sensor_command_report(reply);
        break;
    case COMMAND_LISTEN:
        if ((asked->size == 1u) && (SENSOR_KIND == FRONT_END_FOIL)) {
            live_set_mode((asked->payload[0] == 0u) ? LIVE_GESTURES : LIVE_SCANS);
        } else {
            kind = REPLY_BAD_REQUEST;
        }
        break;
    default:
        kind = REPLY_UNKNOWN_COMMAND;
        break;
    }
    return kind;
}

static uint8_t execute(const request *asked, frame *reply)
{
    uint8_t kind;
    switch (GROUP(asked->command)) {
    case GROUP(COMMAND_INFER):
        kind = model_command(asked, reply);
        break;
    case GROUP(COMMAND_FEED):
        kind = sensor_command(asked, reply);
        break;
    case GROUP(COMMAND_STORE):
        kind = store_command(asked, reply);
        break;
    default:
        kind = session_command(asked, reply);
        break;
    }
    return kind;
}

void session_feed(uint8_t byte)
{
    static frame_reader reader;
    static frame reply; /* kept, so that a repeated request is answered without running again */
    static uint8_t answered;
    static bool open;

    const frame_event event = frame_feed(&reader, byte);
    if (event == FRAME_NOT_YET) {
        return;
    }
    frame *const received = &reader.content;
    const uint8_t sequence = received->bytes[FRAME_SEQUENCE_AT];
    const request asked = {received->bytes[FRAME_KIND_AT], &received->bytes[FRAME_PAYLOAD_AT],
                           received->size};
    const bool greeting = asked.command == COMMAND_HELLO;

    if (event == FRAME_DAMAGED) {
        /* Silence without a session: on a line that echoes, complaints would feed each other. */
        if (open) {
            received->size = 0u;
            frame_send(received, 0u, REPLY_DAMAGED);
        }
    } else if ((asked.command & FROM_BOARD) != 0u) {
        /* The board's own echo. */
    } else if (!open && !greeting) {
        received->size = 0u;
        frame_send(received, sequence, REPLY_NO_SESSION);
    } else if ((sequence == answered) && !greeting) {
        frame_resend(&reply);
    } else {
        reply.size = 0u;
        frame_send(&reply, sequence, execute(&asked, &reply));
        answered = sequence;
        open = asked.command != COMMAND_GOODBYE;
    }
}
