#include "app/recogniser.h"

#include "board.h"

#define CLASS_COUNT ((int32_t)GESTURE_CLASS_COUNT)

BOARD_INPUT_BUFFER int8_t recogniser_input[GESTURE_INPUT_SIZE];
int8_t recogniser_output[GESTURE_OUTPUT_SIZE];
BOARD_WORK_BUFFER uint8_t recogniser_work[GESTURE_WORK_SIZE + 1];
store recogniser_store;

static store_match last_match;

void recogniser_init(void)
{
    /* A store that will not open acts as empty, and tells a host why. */
    (void)store_open(&recogniser_store, gesture_encoder_digest, GESTURE_OUTPUT_SIZE,
                     GESTURE_METRIC_L1 != 0);
}

int32_t recogniser_classify(void)
{
    last_match = store_nearest(&recogniser_store, recogniser_output);
    if (last_match.slot != STORE_NONE) {
        const uint32_t built_in = (uint32_t)gesture_distance(recogniser_output);
        if (last_match.distance < built_in) {
            if (built_in < last_match.runner_up) {
                last_match.runner_up = built_in;
            }
            return last_match.accepted ? (CLASS_COUNT + last_match.slot) : GESTURE_UNKNOWN;
        }
    }
    last_match.accepted = false;
    return gesture_classify(recogniser_output);
}

int32_t recogniser_run(void)
{
    gesture_encode(recogniser_input, recogniser_output, recogniser_work);
    return recogniser_classify();
}

void recogniser_adapt(void)
{
    /* A failure has rolled back, which leaves the gesture as it was. */
    (void)store_follow(&recogniser_store, &last_match, recogniser_output);
}

const char *recogniser_name(int32_t answer)
{
    static store_gesture enrolled;
    if (answer == GESTURE_UNKNOWN) {
        return "";
    }
    if (answer < CLASS_COUNT) {
        return gesture_class_name(answer);
    }
    const int32_t slot = answer - CLASS_COUNT;
    return store_describe(&recogniser_store, (uint32_t)slot, &enrolled) ? enrolled.name : "";
}
