/* The foil front end. foil.h has the contract; the constants equal those of gesturec.data. */
#include "foil.h"

#include <string.h>

#define BASELINE_BITS 4U    /* of fraction */
#define BASELINE_PERIOD 32U /* scans between updates */
#define STILL_PERIODS 250U  /* 16 s: what rests so long is no finger */
#define FINGER_WIDTH 10U    /* electrodes above half the peak, both axes together */
#define REACH 2U            /* electrodes either side of the peak that place the finger */
#define BRIDGE 6U           /* a dead electrode gets at most this times its weaker neighbour */
#define STREAK 4U           /* scans averaged into a point; shorter contacts are noise */
#define STROKE_GAP 12U      /* scans without a point that part two strokes */
#define PITCH 256U          /* between electrodes, and likewise between pixels */
#define HALF (PITCH / 2U)
#define FIRST_SPACING (PITCH / 8U)
#define CROWDED ((FOIL_MAX_POINTS * 3U) / 4U)
#define STROKE_START 0x8000U
#define X_MASK 0x7FFFU

#define CONTACT_NONE 0U
#define CONTACT_FINGER 1U
#define CONTACT_PALM 2U

/* What one scan shows along one axis. */
typedef struct {
    uint32_t peak; /* counts above the baseline */
    uint32_t mean;
    uint32_t strongest; /* the electrode of the peak */
    uint32_t width;     /* electrodes above half the peak */
    uint32_t position;  /* 1/PITCH; set only if the peak stands out */
} foil_axis;

/* Ink goes to two channels at once, which are the same one unless a direction is diagonal. */
typedef struct {
    int8_t *first; /* at the foil's top left pixel */
    int8_t *second;
    int8_t on;
} foil_pen;

/* A segment along one axis of the image, in 1/PITCH of a pixel. */
typedef struct {
    uint32_t from;
    uint32_t to;
    uint32_t step; /* values from one pixel to the next */
} foil_span;

static uint32_t smaller(uint32_t a, uint32_t b)
{
    return (a < b) ? a : b;
}

static uint32_t larger(uint32_t a, uint32_t b)
{
    return (a > b) ? a : b;
}

static uint32_t excess(uint32_t a, uint32_t b)
{
    return larger(a, b) - b;
}

static uint32_t distance(uint32_t a, uint32_t b)
{
    return larger(a, b) - smaller(a, b);
}

static uint32_t x_of(const foil_point *point)
{
    return (uint32_t)point->x & X_MASK;
}

static bool starts_stroke(const foil_point *point)
{
    return ((uint32_t)point->x & STROKE_START) != 0U;
}

/* Scans */

/* One finger leaves no hole beside its peak, so such an electrode is dead: guess its signal. */
static uint32_t bridged(const uint16_t *signals, uint32_t i)
{
    const uint32_t before = signals[i - 1U];
    const uint32_t after = signals[i + 1U];
    const uint32_t lower = smaller(before, after);
    const uint32_t own = signals[i];

    return ((2U * own) < lower) ? smaller(before + after, BRIDGE * lower) : own;
}

static void measure_axis(const foil_state *state, const uint16_t *scan, uint32_t first,
                         uint32_t count, foil_axis *axis)
{
    uint16_t signals[FOIL_MAX_ELECTRODES];
    uint32_t peak = 0U;
    uint32_t strongest = 0U;
    uint32_t total = 0U;
    uint32_t width = 0U;

    for (uint32_t i = 0U; i < count; i++) {
        const uint32_t baseline = state->baselines[first + i] >> BASELINE_BITS;
        const uint32_t signal = excess(scan[first + i], baseline);

        signals[i] = (uint16_t)signal;
        total += signal;
        if (signal > peak) {
            peak = signal;
            strongest = i;
        }
    }
    axis->peak = peak;
    axis->mean = total / count;
    axis->strongest = strongest;
    axis->position = 0U;

    if (peak >= state->config.touch_counts) {
        const uint32_t start = excess(strongest, REACH);
        const uint32_t end = smaller(strongest + REACH + 1U, count);
        uint32_t weight = 0U;
        uint32_t moment = 0U; /* about the start of the window, which keeps it within 32 bits */

        for (uint32_t i = 0U; i < count; i++) {
            if (signals[i] > (peak / 2U)) {
                width++;
            }
        }
        /* Weighing what exceeds the mean cancels drift that all the electrodes share. */
        for (uint32_t i = start; i < end; i++) {
            const bool beside = (distance(i, strongest) == 1U) && (i > 0U) && ((i + 1U) < count);
            const uint32_t above = excess(beside ? bridged(signals, i) : signals[i], axis->mean);

            weight += above;
            moment += above * (i - start);
        }
        axis->position = (start * PITCH) + ((moment * PITCH) / larger(weight, 1U));
    }
    axis->width = width;
}

static uint8_t contact_of(const foil_axis *row, const foil_axis *column, uint32_t touch)
{
    uint8_t contact = CONTACT_NONE;

    if ((smaller(row->peak, column->peak) >= touch) &&
        ((row->width + column->width) > FINGER_WIDTH)) {
        contact = CONTACT_PALM;
    } else if (smaller(row->peak - row->mean, column->peak - column->mean) >= touch) {
        contact = CONTACT_FINGER;
    } else {
        /* Nothing, or one axis alone, which no finger causes. */
    }
    return contact;
}

/* Baselines */

static bool has_fallen(const foil_state *state, const uint16_t *scan, uint32_t first, uint32_t end)
{
    const uint32_t depth = 2U * (uint32_t)state->config.touch_counts;
    bool fallen = false;

    for (uint32_t i = first; i < end; i++) {
        if ((state->baselines[i] >> BASELINE_BITS) >= (scan[i] + depth)) {
            fallen = true;
        }
    }
    return fallen;
}

static bool has_rested(foil_state *state, uint32_t row, uint32_t column)
{
    const uint32_t moved =
        larger(distance(row, state->still_row), distance(column, state->still_column));

    if ((state->contact != CONTACT_FINGER) || (moved > 1U) ||
        (state->still_periods == STILL_PERIODS)) {
        state->still_periods = 0U;
        state->still_row = (uint8_t)row;
        state->still_column = (uint8_t)column;
    } else {
        state->still_periods++;
    }
    return state->still_periods == STILL_PERIODS;
}

/* Returns true if the baselines proved wrong, so that what was measured against them is too. */
static bool follow_baselines(foil_state *state, const uint16_t *scan, uint32_t row, uint32_t column)
{
    const uint32_t rows = state->config.rows;
    const uint32_t count = rows + state->config.columns;
    const bool rested = has_rested(state, row, column);
    /* Something has left that was taken for background: a palm, or a finger down at power-up. */
    const bool uncovered =
        has_fallen(state, scan, 0U, rows) && has_fallen(state, scan, rows, count);
    const bool held = state->contact == CONTACT_FINGER;

    for (uint32_t i = 0U; i < count; i++) {
        const uint32_t level = (uint32_t)scan[i] << BASELINE_BITS;
        const uint32_t old = state->baselines[i];
        const uint32_t followed = ((3U * old) + level + 2U) / 4U;

        if (rested) {
            state->baselines[i] = level;
        } else if (uncovered) {
            state->baselines[i] = smaller(old, level);
        } else {
            state->baselines[i] = held ? smaller(followed, old + 1U) : followed;
        }
    }
    return rested || uncovered;
}

/* The path */

/* Drop every second point but the ends of strokes, and keep later points twice as far apart. */
static void thin_path(foil_state *state)
{
    foil_point *const points = state->points;
    uint32_t kept = 1U;

    for (uint32_t i = 1U; i < (FOIL_MAX_POINTS - 1U); i++) {
        if (((i % 2U) == 0U) || starts_stroke(&points[i]) || starts_stroke(&points[i + 1U])) {
            points[kept] = points[i];
            kept++;
        }
    }
    points[kept] = points[FOIL_MAX_POINTS - 1U];
    kept++;
    state->point_count = (uint8_t)kept;
    state->spacing *= 2U;
    if (kept > CROWDED) {
        state->spoiled = true; /* no gesture has so many strokes */
    }
}

/* The last point follows the finger until it is far enough from the one before to stay. */
static void add_point(foil_state *state, uint32_t x, uint32_t y)
{
    uint32_t slot = state->point_count;
    const bool starts = (slot == 0U) || (state->quiet_scans >= STROKE_GAP);

    if (!starts && !starts_stroke(&state->points[slot - 1U])) {
        const foil_point *const last = &state->points[slot - 1U];
        const foil_point *const before = &state->points[slot - 2U];

        if (larger(distance(x_of(last), x_of(before)), distance(last->y, before->y)) <
            state->spacing) {
            slot--;
        }
    }
    state->points[slot].x = (uint16_t)(starts ? (x | STROKE_START) : x);
    state->points[slot].y = (uint16_t)y;
    state->point_count = (uint8_t)(slot + 1U);
}

static void find_box(foil_state *state)
{
    uint32_t left = X_MASK;
    uint32_t top = X_MASK;
    uint32_t right = 0U;
    uint32_t bottom = 0U;

    for (uint32_t i = 0U; i < state->point_count; i++) {
        left = smaller(left, x_of(&state->points[i]));
        right = larger(right, x_of(&state->points[i]));
        top = smaller(top, state->points[i].y);
        bottom = larger(bottom, state->points[i].y);
    }
    state->box.left = (uint16_t)left;
    state->box.top = (uint16_t)top;
    state->box.width = (uint16_t)excess(right, left);
    state->box.height = (uint16_t)excess(bottom, top);
}

static foil_event wait_for_withdrawal(foil_state *state)
{
    foil_event event = FOIL_TOUCHING;

    state->quiet_scans++;
    /* These chores take a scan that has no other work. Points are STREAK scans apart, so the path
     * is thinned before the next, and the box is ready long before the answer needs it. */
    if (state->phase != 0U) {
        if (state->point_count == FOIL_MAX_POINTS) {
            thin_path(state);
        }
        if ((state->quiet_scans == STREAK) || (state->quiet_scans == (STREAK + 1U))) {
            find_box(state);
        }
    }
    if (state->quiet_scans >= state->config.lift_scans) {
        const bool tap = larger(state->box.width, state->box.height) < PITCH;

        state->touching = false;
        event = (state->spoiled || tap) ? FOIL_DISCARDED : FOIL_GESTURE;
    }
    return event;
}

void foil_init(foil_state *state, const foil_config *config)
{
    state->config = *config;
    state->phase = 0U;
    state->contact = CONTACT_NONE;
    state->streak = 0U;
    state->point_count = 0U;
    state->still_periods = 0U;
    state->still_row = 0U;
    state->still_column = 0U;
    state->started = false;
    state->touching = false;
}

foil_event foil_feed(foil_state *state, const uint16_t *scan)
{
    const uint32_t rows = state->config.rows;
    const uint32_t columns = state->config.columns;
    foil_event event = FOIL_IDLE;
    foil_axis row;
    foil_axis column;
    uint8_t contact;
    bool upset = false;

    if (!state->started) {
        for (uint32_t i = 0U; i < (rows + columns); i++) {
            state->baselines[i] = (uint32_t)scan[i] << BASELINE_BITS;
        }
        state->started = true;
    }
    measure_axis(state, scan, 0U, rows, &row);
    measure_axis(state, scan, rows, columns, &column);

    contact = contact_of(&row, &column, state->config.touch_counts);
    if ((contact != state->contact) || (state->streak == STREAK)) {
        state->streak = 0U;
    }
    state->contact = contact;
    if (contact != CONTACT_NONE) {
        state->sum_x = ((state->streak == 0U) ? 0U : state->sum_x) + column.position;
        state->sum_y = ((state->streak == 0U) ? 0U : state->sum_y) + row.position;
        state->streak++;
    }

    state->phase++;
    if (state->phase == BASELINE_PERIOD) {
        state->phase = 0U;
        upset = follow_baselines(state, scan, row.strongest, column.strongest);
    }

    if (upset || (state->streak == STREAK)) {
        if (!state->touching) {
            state->touching = true;
            state->spoiled = false;
            state->point_count = 0U;
            state->spacing = FIRST_SPACING;
        }
        if (upset || (contact == CONTACT_PALM)) {
            state->spoiled = true;
        }
        if (!state->spoiled) {
            add_point(state, state->sum_x / STREAK, state->sum_y / STREAK);
        }
        state->quiet_scans = 0U;
        event = FOIL_TOUCHING;
    } else if (state->touching) {
        event = wait_for_withdrawal(state);
    } else {
        /* Idle. */
    }
    return event;
}

/* The image */

/* The lines through pixel centres that lie before a place. */
static uint32_t lines_before(uint32_t place)
{
    return (place + HALF) / PITCH;
}

/* Ink the pixel nearest each point where a segment crosses a centre line of the axis `along`. */
static void ink_crossings(const foil_pen *pen, const foil_span *along, const foil_span *across)
{
    const bool forward = along->from < along->to;
    const uint32_t low = forward ? along->from : along->to;
    const uint32_t high = forward ? along->to : along->from;
    const uint32_t at_low = forward ? across->from : across->to;
    const uint32_t at_high = forward ? across->to : across->from;
    const uint32_t first = lines_before(low);
    const uint32_t centre = (first * PITCH) + HALF;
    const uint32_t divisor = (high - low) * PITCH;
    const uint32_t slope = (at_high - at_low) * PITCH; /* may wrap, as `level` then does back */
    const uint32_t along_step = along->step;
    const uint32_t across_step = across->step;
    const uint32_t end = lines_before(high) * along_step;
    const foil_pen ink = *pen;
    uint32_t level = (at_low * (high - centre)) + (at_high * (centre - low));

    for (uint32_t line = first * along_step; line < end; line += along_step) {
        const uint32_t offset = line + ((level / divisor) * across_step);

        ink.first[offset] = ink.on;
        ink.second[offset] = ink.on;
        level += slope;
    }
}

/* The channels are right, down, left and up. Within about 27 degrees of one, it is the only one. */
static void aim(foil_pen *pen, int8_t *origin, const foil_span *x, const foil_span *y)
{
    const uint32_t sideways = distance(x->from, x->to);
    const uint32_t upright = distance(y->from, y->to);
    const uint8_t horizontal = (x->to > x->from) ? 0U : 2U;
    const uint8_t vertical = (y->to > y->from) ? 1U : 3U;

    pen->first = &origin[((2U * sideways) >= upright) ? horizontal : vertical];
    pen->second = &origin[((2U * upright) >= sideways) ? vertical : horizontal];
}

static void ink_path(const foil_state *state, const foil_image *image, int8_t *origin)
{
    const uint32_t count = state->point_count;
    const uint32_t side_x = (uint32_t)state->config.columns * PITCH;
    const uint32_t side_y = (uint32_t)state->config.rows * PITCH;
    const uint32_t channels = image->channels;
    foil_span x = {0U, 0U, channels};
    foil_span y = {0U, 0U, channels * image->columns};
    foil_pen pen = {origin, origin, image->on};
    const foil_box box = state->box;

    /* A quarter pixel short of each edge, so that the outermost centre lines are still crossed. */
    const bool wide = (box.width * (side_y - HALF)) >= (box.height * (side_x - HALF));
    const uint32_t room = (wide ? side_x : side_y) - HALF;
    const uint32_t extent = larger(wide ? box.width : box.height, 1U);
    const uint32_t margin_x = (side_x - ((box.width * room) / extent)) / 2U;
    const uint32_t margin_y = (side_y - ((box.height * room) / extent)) / 2U;

    for (uint32_t i = 0U; i < count; i++) {
        const foil_point *const point = &state->points[i];
        const bool starts = starts_stroke(point);

        x.from = x.to;
        y.from = y.to;
        x.to = margin_x + (((x_of(point) - box.left) * room) / extent);
        y.to = margin_y + (((point->y - box.top) * room) / extent);
        const bool crosses_x = lines_before(x.from) != lines_before(x.to);
        const bool crosses_y = lines_before(y.from) != lines_before(y.to);

        if (!starts && (crosses_x || crosses_y)) {
            if (image->directions) {
                aim(&pen, origin, &x, &y);
            }
            if (crosses_x) {
                ink_crossings(&pen, &x, &y);
            }
            if (crosses_y) {
                ink_crossings(&pen, &y, &x);
            }
        }
        if (starts || ((i + 1U) == count) || starts_stroke(&state->points[i + 1U])) {
            const uint32_t end = ((x.to / PITCH) * x.step) + ((y.to / PITCH) * y.step);

            for (uint32_t channel = 0U; channel < channels; channel++) {
                origin[end + channel] = pen.on;
            }
        }
    }
}

void foil_draw(const foil_state *state, const foil_image *image, int8_t *pixels)
{
    const uint32_t channels = image->channels;
    const uint32_t size = channels * image->columns * image->rows;
    const uint32_t top = ((uint32_t)image->rows - state->config.rows) / 2U;
    const uint32_t left = ((uint32_t)image->columns - state->config.columns) / 2U;

    (void)memset(pixels, image->off, size);
    if (!state->touching && (state->point_count > 0U)) {
        ink_path(state, image, &pixels[((top * image->columns) + left) * channels]);
    }
    for (uint32_t channel = 1U; (channel < channels) && !image->directions; channel++) {
        for (uint32_t i = 0U; i < size; i += channels) {
            pixels[i + channel] = pixels[i];
        }
    }
}
