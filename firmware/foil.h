/* The foil front end: raw scans in, the network's input image out.
 *
 *     foil_init(&state, &config);
 *     500 times a second:
 *         if (foil_feed(&state, scan) == FOIL_GESTURE) {
 *             foil_draw(&state, &image, input);
 *         }
 *
 * All state is the caller's, so one copy of foil.c serves any number of foils and models.
 * Memory is constant however long the touch. The results equal gesturec.data's bit for bit.
 */
#ifndef GESTUREC_FOIL_H
#define GESTUREC_FOIL_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FOIL_SCAN_RATE 500U     /* scans a second */
#define FOIL_MAX_ELECTRODES 32U /* on each axis */
#define FOIL_MAX_POINTS 64U     /* a longer path is thinned to fit */

typedef struct {
    uint8_t columns;       /* electrodes, and pixels, across: 4 to FOIL_MAX_ELECTRODES */
    uint8_t rows;          /* likewise, down */
    uint16_t touch_counts; /* ADC counts by which a touch stands above the mean of each axis */
    uint16_t lift_scans;   /* scans without a finger that end a gesture; at least 10 */
} foil_config;

/* The network's input, laid out as rows, columns, channels. The gesture is centred in it. */
typedef struct {
    uint16_t rows;    /* at least the foil's */
    uint16_t columns; /* at least the foil's */
    uint8_t channels; /* 4 with directions; otherwise each channel gets the same ink */
    bool directions;  /* channels for moving right, down, left and up */
    int8_t on;        /* ink */
    int8_t off;       /* background */
} foil_image;

/* Initialisers from a generated header, whose macro prefix is M: FOIL_CONFIG_OF(GESTURE). */
#define FOIL_CONFIG_OF(M) \
    {M##_FOIL_COLUMNS, M##_FOIL_ROWS, M##_FOIL_TOUCH_COUNTS, M##_FOIL_LIFT_SCANS}
#define FOIL_IMAGE_OF(M)                                                               \
    {M##_INPUT_ROWS, M##_INPUT_COLUMNS, M##_INPUT_CHANNELS, (M##_FOIL_DIRECTIONS) != 0, \
     M##_INPUT_ON, M##_INPUT_OFF}

typedef enum {
    FOIL_IDLE = 0,     /* no gesture is under way */
    FOIL_TOUCHING = 1, /* one is, though the finger may be lifted between strokes */
    FOIL_GESTURE = 2,  /* one has just ended: draw it before the next scan */
    FOIL_DISCARDED = 3 /* a touch has just ended that was no gesture, such as a palm or a tap */
} foil_event;

typedef struct {
    uint16_t x; /* 1/256 of the electrode pitch; the top bit marks the start of a stroke */
    uint16_t y;
} foil_point;

typedef struct {
    uint16_t left;
    uint16_t top;
    uint16_t width;
    uint16_t height;
} foil_box;

/* Private to foil.c. */
typedef struct {
    foil_config config;
    uint8_t phase;       /* scans since the baselines last moved */
    uint8_t contact;     /* what the latest scan showed */
    uint8_t streak;      /* scans of that contact not yet acted on */
    uint8_t point_count;
    uint8_t still_periods; /* for which a finger has stayed near still_row, still_column */
    uint8_t still_row;
    uint8_t still_column;
    bool started;
    bool touching;
    bool spoiled;
    uint16_t quiet_scans; /* since the latest sign of the touch */
    uint32_t spacing;     /* between kept points */
    uint32_t sum_x;       /* over the streak */
    uint32_t sum_y;
    uint32_t baselines[2U * FOIL_MAX_ELECTRODES]; /* 1/16 count */
    foil_box box; /* around the points, once the finger is up */
    foil_point points[FOIL_MAX_POINTS];
} foil_state;

/* Start, or start again as at power-up. `config` is copied. */
void foil_init(foil_state *state, const foil_config *config);

/* Take one scan: ADC counts of the rows from the top, then of the columns from the left.
 * A finger raises the counts. */
foil_event foil_feed(foil_state *state, const uint16_t *scan);

/* Draw the gesture that has just ended; once another touch is under way, a blank image.
 * Writes all rows * columns * channels values of `pixels`. */
void foil_draw(const foil_state *state, const foil_image *image, int8_t *pixels);

#ifdef __cplusplus
}
#endif

#endif
