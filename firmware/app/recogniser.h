/* The model's buffers, and the answer that its classes and the enrolled gestures give together. */
#ifndef RECOGNISER_H
#define RECOGNISER_H

#include <stdint.h>

#include "gesture.h"
#include "store/store.h"

extern int8_t recogniser_input[GESTURE_INPUT_SIZE];
extern int8_t recogniser_output[GESTURE_OUTPUT_SIZE];
extern uint8_t recogniser_work[GESTURE_WORK_SIZE + 1]; /* C has no empty arrays */
extern store recogniser_store;

void recogniser_init(void);

/* Names the output: a class of the model, GESTURE_CLASS_COUNT + an enrolled gesture's slot, or
 * GESTURE_UNKNOWN. The nearest prototype of either kind decides. */
int32_t recogniser_classify(void);

/* Encodes the input, then classifies. */
int32_t recogniser_run(void);

/* Lets the enrolled gesture that was last named follow the output. This may write to flash, so
 * call it once the answer is delivered. */
void recogniser_adapt(void);

/* Empty for GESTURE_UNKNOWN. Valid until the next call. */
const char *recogniser_name(int32_t answer);

#endif
