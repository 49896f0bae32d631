/* Whichever front end the model has, behind one interface. */
#ifndef SENSOR_H
#define SENSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "app/protocol.h"
#include "gesture.h"

/* SENSOR_WIDTH is the number of values in one scan or sample. */
#if defined(GESTURE_FOIL_COLUMNS)
#define SENSOR_KIND FRONT_END_FOIL
#define SENSOR_ROW_ELECTRODES GESTURE_FOIL_ROWS
#define SENSOR_COLUMN_ELECTRODES GESTURE_FOIL_COLUMNS
#define SENSOR_WIDTH ((size_t)GESTURE_FOIL_ROWS + (size_t)GESTURE_FOIL_COLUMNS)
#else
#if defined(GESTURE_SOUND_HOP)
#define SENSOR_KIND FRONT_END_SOUND
#else
#define SENSOR_KIND FRONT_END_NONE
#endif
#define SENSOR_ROW_ELECTRODES 0
#define SENSOR_COLUMN_ELECTRODES 0
#define SENSOR_WIDTH 1u
#endif

/* Starts again as at power-up. */
void sensor_restart(void);

/* Takes one scan, or samples up to the end of a gesture, and returns the number of values taken.
 * Samples are two's complement. No values at all mean that the recording is over. */
size_t sensor_feed(const uint16_t *values, size_t count, bool *gesture_ended);

/* Writes the network's input for the gesture that has just ended. */
void sensor_image(int8_t *input);

#endif
