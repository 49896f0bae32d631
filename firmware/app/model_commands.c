/* Commands that run the model on a host's inputs. */
#include <string.h>

#include "app/commands.h"
#include "app/recogniser.h"
#include "board.h"
#include "store/bytes.h"

#define INPUT_SIZE ((size_t)GESTURE_INPUT_SIZE)
#define OUTPUT_SIZE ((size_t)GESTURE_OUTPUT_SIZE)
#define CYCLES_SIZE 8u
#define CLASS_SIZE 2u

static size_t packed_size(uint8_t packing, size_t values)
{
    return (packing == PACKING_BITS) ? ((values + 7u) / 8u) : values;
}

static void unpack(uint8_t packing, const uint8_t *packed, size_t offset, size_t values)
{
    if (packing == PACKING_BITS) {
        for (size_t n = 0u; n < values; n++) {
            const bool ink = (((uint32_t)packed[n / 8u] >> (n % 8u)) & 1u) != 0u;
            recogniser_input[offset + n] = (int8_t)(ink ? GESTURE_INPUT_ON : GESTURE_INPUT_OFF);
        }
    } else {
        (void)memcpy(&recogniser_input[offset], packed, values);
    }
}

/* Adds the class to the reply, and returns the cycles taken. */
static uint32_t run_timed(frame *reply)
{
    const uint32_t start = board_cycles();
    const int32_t found = gesture_run(recogniser_input, recogniser_output, recogniser_work);
    const uint32_t cycles = board_cycles() - start;
    board_feed_watchdog();
    frame_put(reply, CLASS_SIZE, (uint32_t)found);
    return cycles;
}

static uint8_t infer(const request *asked, frame *reply)
{
    if ((asked->size < 2u) || (asked->payload[0] > PACKING_BITS)) {
        return REPLY_BAD_REQUEST;
    }
    const uint8_t packing = asked->payload[0];
    const size_t each = packed_size(packing, INPUT_SIZE);
    const size_t count = (asked->size - 1u) / each;
    if ((((asked->size - 1u) % each) != 0u) ||
        ((CYCLES_SIZE + (count * (CLASS_SIZE + OUTPUT_SIZE))) > FRAME_MAX_PAYLOAD)) {
        return REPLY_BAD_REQUEST;
    }
    uint32_t total = 0u;
    uint32_t worst = 0u;
    for (size_t n = 0u; n < count; n++) {
        unpack(packing, &asked->payload[1u + (n * each)], 0u, INPUT_SIZE);
        const uint32_t cycles = run_timed(reply);
        frame_put_bytes(reply, recogniser_output, OUTPUT_SIZE);
        total += cycles;
        worst = (cycles > worst) ? cycles : worst;
    }
    frame_put(reply, 4u, total);
    frame_put(reply, 4u, worst);
    return REPLY_OK;
}

static uint8_t load_input(const request *asked)
{
    if ((asked->size < 5u) || (asked->payload[0] > PACKING_BITS)) {
        return REPLY_BAD_REQUEST;
    }
    const uint8_t packing = asked->payload[0];
    const size_t offset = bytes_get(&asked->payload[1], 4u);
    const size_t size = asked->size - 5u;
    if ((offset > INPUT_SIZE) || (size > packed_size(packing, INPUT_SIZE - offset))) {
        return REPLY_BAD_REQUEST;
    }
    const size_t values = size * ((packing == PACKING_BITS) ? 8u : 1u);
    const size_t room = INPUT_SIZE - offset;
    unpack(packing, &asked->payload[5], offset, (values < room) ? values : room);
    return REPLY_OK;
}

static uint8_t run_steps(const request *asked)
{
    if ((asked->size != 2u) || (bytes_get(asked->payload, 2u) > (uint32_t)GESTURE_STEP_COUNT)) {
        return REPLY_BAD_REQUEST;
    }
    gesture_encode_steps(recogniser_input, recogniser_work, bytes_get(asked->payload, 2u));
    return REPLY_OK;
}

static uint8_t read_buffer(const request *asked, frame *reply)
{
    static const struct {
        const uint8_t *bytes;
        size_t size;
    } buffers[BUFFER_WORK + 1u] = {
        [BUFFER_INPUT] = {(const uint8_t *)recogniser_input, INPUT_SIZE},
        [BUFFER_OUTPUT] = {(const uint8_t *)recogniser_output, OUTPUT_SIZE},
        [BUFFER_WORK] = {recogniser_work, GESTURE_WORK_SIZE},
    };
    if ((asked->size != 6u) || (asked->payload[0] > BUFFER_WORK)) {
        return REPLY_BAD_REQUEST;
    }
    const size_t size = buffers[asked->payload[0]].size;
    const size_t offset = bytes_get(&asked->payload[1], 4u);
    const size_t count = asked->payload[5];
    if ((count > FRAME_MAX_PAYLOAD) || (offset > size) || (count > (size - offset))) {
        return REPLY_BAD_REQUEST;
    }
    frame_put_bytes(reply, &buffers[asked->payload[0]].bytes[offset], count);
    return REPLY_OK;
}

uint8_t model_command(const request *asked, frame *reply)
{
    uint8_t kind = REPLY_OK;
    switch (asked->command) {
    case COMMAND_INFER:
        kind = infer(asked, reply);
        break;
    case COMMAND_LOAD:
        kind = load_input(asked);
        break;
    case COMMAND_RUN:
        frame_put(reply, 4u, run_timed(reply));
        break;
    case COMMAND_RUN_STEPS:
        kind = run_steps(asked);
        break;
    case COMMAND_READ:
        kind = read_buffer(asked, reply);
        break;
    default:
        kind = REPLY_UNKNOWN_COMMAND;
        break;
    }
    return kind;
}
