/* C and C++ at once. Runs each input through both models, which share one work buffer. */
#include <stdio.h>

#include "swipe.h"
#include "tap.h"

int main(void)
{
    static uint8_t work[TAP_WORK_SIZE > SWIPE_WORK_SIZE ? TAP_WORK_SIZE : SWIPE_WORK_SIZE];
    int8_t input[TAP_INPUT_SIZE];
    int8_t tap[TAP_OUTPUT_SIZE + 1];
    int8_t swipe[SWIPE_OUTPUT_SIZE + 1];

    while (fread(input, sizeof input, 1, stdin) == 1) {
        tap[TAP_OUTPUT_SIZE] = (int8_t)tap_run(input, tap, work);
        swipe[SWIPE_OUTPUT_SIZE] = (int8_t)swipe_run(input, swipe, work);
        fwrite(tap, sizeof tap, 1, stdout);
        fwrite(swipe, sizeof swipe, 1, stdout);
    }
    return 0;
}
