/* See sound.h. Right shifts of negative numbers must be arithmetic, as in every Arm compiler. */
#include "sound.h"

#define SPEED_COUNT (SOUND_BINS / 2)
#define QUARTER_TURN 0x40000000u
#define HALF_TURN 0x80000000u
#define SINE_INDEX_SHIFT 23

/* Levels count quarters of a doubling of power, 0.75 dB each. */
#define LEVEL_BIAS 256 /* keeps the levels in a frame positive */
#define NOISE_BINS 6
#define NOISE_MARGIN 7
#define BELOW_CARRIER 195
#define CLEAR_LEVEL 5
#define BACKGROUND_BITS 3

#define ACTIVE 20
#define MIN_PEAK 40
#define MIN_ACTIVE_FRAMES 10u
#define QUIET_FRAMES 18u
#define BASE_WEIGHT 16
#define MIN_CONTRAST 16

static const uint8_t speeds[SPEED_COUNT] = {1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 28, 33};

static int32_t greater_of(int32_t a, int32_t b) { return (a > b) ? a : b; }

static int32_t lesser_of(int32_t a, int32_t b) { return (a < b) ? a : b; }

/* 32767 * sin of a phase in 2^-32 turns. */
static int32_t sine(uint32_t phase) {
    static const int32_t terms[4] = {(-4652626), 85291978, (-693522166), 1686624005};
    uint32_t folded = phase & (HALF_TURN - 1u);
    if (folded > QUARTER_TURN) {
        folded = HALF_TURN - folded;
    }
    const int32_t x = (int32_t)folded;
    const int32_t square = (int32_t)(((int64_t)x * x) >> 30);
    int32_t total = 0;
    for (int32_t n = 0; n < 4; n++) {
        total = (int32_t)(((int64_t)total * square) >> 30) + terms[n];
    }
    total = (int32_t)(((int64_t)total * x) >> 30);
    total = (int32_t)((((int64_t)total * 32767) + 0x20000000) >> 30);
    return (phase >= HALF_TURN) ? -total : total;
}

static int32_t hann(uint32_t n, uint32_t size) {
    const int32_t root = sine(((2u * n) + 1u) * (QUARTER_TURN / size));
    return (root * root) >> 15;
}

static int32_t times_q15(int32_t a, int32_t b) { return ((a * b) + 0x4000) >> 15; }

/* 4 * log2(power), linear between powers of two. */
static int32_t level_of(uint64_t power) {
    uint64_t rest = (power < 4u) ? 4u : power;
    int32_t level = 4;
    while (rest >= 0x400u) {
        rest >>= 8;
        level += 32;
    }
    uint32_t top = (uint32_t)rest;
    while (top >= 8u) {
        top >>= 1;
        level += 4;
    }
    return level + (int32_t)top;
}

static int32_t complex_level(int32_t real, int32_t imaginary) {
    return level_of((uint64_t)(((int64_t)real * real) + ((int64_t)imaginary * imaginary)));
}

void sound_init(sound_state *state, const sound_config *config) {
    state->config = *config;
    state->sample_count = 0;
    state->baseband_count = 0;
    state->phase = 0;
    state->noise = -1;
    state->frame_count = 0;
    state->last_active = 0;
    state->active_count = 0;
    state->peak = 0;
    state->gesture_frames = 0;

    const uint32_t size = (uint32_t)SOUND_FILTER_BLOCKS * config->decimation;
    for (uint32_t n = 0; n < size; n++) {
        const uint32_t phase = 0u - (n * config->tone_step);
        const int32_t root = hann(n, size);
        const int32_t envelope = (root * root) >> 15;
        state->taps[n][0] = (int16_t)times_q15(sine(phase + QUARTER_TURN), envelope);
        state->taps[n][1] = (int16_t)times_q15(sine(phase), envelope);
    }
    for (uint32_t n = 0; n < (uint32_t)SOUND_SINES; n++) {
        state->sines[n] = (int16_t)sine(n << SINE_INDEX_SHIFT);
    }
    for (uint32_t n = 0; n < (uint32_t)SOUND_WINDOW; n++) {
        state->window[n] = (int16_t)hann(n, SOUND_WINDOW);
    }
    const int32_t slowest = sine(config->bin_step / 2u);
    for (int32_t k = 0; k < SPEED_COUNT; k++) {
        const int32_t gain = sine((speeds[k] * config->bin_step) / 2u);
        const int32_t power = (gain * gain) + ((slowest * slowest) / 2);
        state->offsets[k] = (int16_t)level_of((uint64_t)power);
    }
}

/* A band-pass around the tone, then a turn that brings the tone to rest. */
static sound_complex demodulate(sound_state *state) {
    const uint32_t decimation = state->config.decimation;
    const uint32_t size = (uint32_t)SOUND_FILTER_BLOCKS * decimation;
    int64_t real = 0;
    int64_t imaginary = 0;
    for (uint32_t n = 0; n < size; n++) {
        const int32_t sample = state->samples[n];
        real += sample * state->taps[n][0];
        imaginary += sample * state->taps[n][1];
    }
    state->sample_count = size - decimation;
    for (uint32_t n = 0; n < (size - decimation); n++) {
        state->samples[n] = state->samples[n + decimation];
    }

    const int64_t x = (int32_t)(real >> 14);
    const int64_t y = (int32_t)(imaginary >> 14);
    const int32_t along = sine(state->phase + QUARTER_TURN);
    const int32_t across = sine(state->phase);
    state->phase += decimation * state->config.tone_step;
    const sound_complex turned = {(int32_t)(((x * along) + (y * across)) >> 15),
                                  (int32_t)(((y * along) - (x * across)) >> 15)};
    return turned;
}

/* Differencing cancels the carrier and all still echoes; `offsets` undo its slope. */
static void measure_levels(const sound_state *state, int32_t *levels) {
    for (int32_t k = 0; k < SPEED_COUNT; k++) {
        const uint32_t step = speeds[k] * state->config.bin_step;
        uint32_t phase = 0;
        int64_t sums[4] = {0, 0, 0, 0};
        for (int32_t n = 0; n < SOUND_WINDOW; n++) {
            const int32_t weight = state->window[n];
            const int32_t along =
                times_q15(state->sines[(phase + QUARTER_TURN) >> SINE_INDEX_SHIFT], weight);
            const int32_t across = times_q15(state->sines[phase >> SINE_INDEX_SHIFT], weight);
            const int32_t x = state->baseband[n + 1].real - state->baseband[n].real;
            const int32_t y = state->baseband[n + 1].imaginary - state->baseband[n].imaginary;
            sums[0] += (int64_t)x * along;
            sums[1] += (int64_t)y * along;
            sums[2] += (int64_t)x * across;
            sums[3] += (int64_t)y * across;
            phase += step;
        }
        const int32_t x_cos = (int32_t)(sums[0] >> 18);
        const int32_t y_cos = (int32_t)(sums[1] >> 18);
        const int32_t x_sin = (int32_t)(sums[2] >> 18);
        const int32_t y_sin = (int32_t)(sums[3] >> 18);
        const int32_t offset = state->offsets[k] - LEVEL_BIAS;
        levels[SPEED_COUNT + k] = complex_level(x_cos + y_sin, y_cos - x_sin) - offset;
        levels[SPEED_COUNT - 1 - k] = complex_level(x_cos - y_sin, y_cos + x_sin) - offset;
    }
}

/* A hand fills one side of the band, a knock both: the quieter edge tells the noise. */
static int32_t noise_floor(sound_state *state, const int32_t *levels) {
    int32_t away = 0;
    int32_t toward = 0;
    for (int32_t n = 0; n < NOISE_BINS; n++) {
        away += levels[n];
        toward += levels[SOUND_BINS - 1 - n];
    }
    const int32_t edge = lesser_of(away, toward);
    state->noise = (state->noise < 0) ? edge : (((3 * state->noise) + edge) / 4);
    return greater_of(edge, state->noise) / NOISE_BINS;
}

/* Returns the level from which the frame counts. */
static int32_t make_frame(sound_state *state, uint8_t *frame) {
    int32_t levels[SOUND_BINS];
    measure_levels(state, levels);
    const sound_complex middle = state->baseband[SOUND_WINDOW / 2];
    const int32_t carrier = complex_level(middle.real, middle.imaginary) + LEVEL_BIAS;
    const int32_t noise = noise_floor(state, levels);
    const int32_t least = greater_of(noise, carrier - BELOW_CARRIER) + NOISE_MARGIN;
    for (int32_t bin = 0; bin < SOUND_BINS; bin++) {
        frame[bin] = (uint8_t)lesser_of(greater_of(levels[bin] - least, 0), 127);
    }

    state->baseband_count = ((uint32_t)SOUND_WINDOW + 1u) - state->config.hop;
    for (uint32_t n = 0; n < state->baseband_count; n++) {
        state->baseband[n] = state->baseband[n + state->config.hop];
    }
    return least;
}

static int32_t clear_part(int32_t level) { return greater_of(level - CLEAR_LEVEL, 0); }

/* Motion shifts the tone one way; a change of loudness spreads it to both sides alike. */
static int32_t lopsidedness(const uint8_t *frame) {
    int32_t total = 0;
    for (int32_t k = 0; k < SPEED_COUNT; k++) {
        const int32_t difference = clear_part(frame[k]) - clear_part(frame[SOUND_BINS - 1 - k]);
        total += greater_of(difference, -difference);
    }
    return total;
}

/* Steady lines, such as hum, sink into a background and stop counting. */
static int32_t activity_of(sound_state *state, const uint8_t *frame, int32_t least) {
    uint8_t fresh[SOUND_BINS];
    for (int32_t bin = 0; bin < SOUND_BINS; bin++) {
        const int32_t level = (int32_t)frame[bin] + least;
        const int32_t background = lesser_of(state->background[bin] + 1, level << BACKGROUND_BITS);
        state->background[bin] = (int16_t)background;
        fresh[bin] = (uint8_t)lesser_of(frame[bin], level - (background >> BACKGROUND_BITS));
    }
    return lopsidedness(fresh);
}

static sound_event take_frame(sound_state *state) {
    uint8_t *frame = state->frames[state->frame_count];
    const int32_t earlier_noise = state->noise;
    const int32_t least = make_frame(state, frame);
    if (earlier_noise < 0) {
        for (int32_t bin = 0; bin < SOUND_BINS; bin++) {
            state->background[bin] = (int16_t)(least << BACKGROUND_BITS);
        }
    }
    const int32_t activity = activity_of(state, frame, least);
    sound_event event = SOUND_NOTHING;
    if ((state->frame_count > 0u) || (activity > ACTIVE)) {
        state->frame_count++;
        state->peak = greater_of(state->peak, activity);
        if ((activity > ACTIVE) && ((8 * activity) > state->peak)) {
            state->last_active = state->frame_count;
            state->active_count++;
        }
        if ((state->frame_count == (state->last_active + QUIET_FRAMES)) ||
            (state->frame_count == (uint32_t)SOUND_MAX_FRAMES)) {
            event = sound_finish(state);
        }
    }
    return event;
}

sound_event sound_feed(sound_state *state, int16_t sample) {
    sound_event event = SOUND_NOTHING;
    state->samples[state->sample_count] = sample;
    state->sample_count++;
    if (state->sample_count == ((uint32_t)SOUND_FILTER_BLOCKS * state->config.decimation)) {
        state->baseband[state->baseband_count] = demodulate(state);
        state->baseband_count++;
        if (state->baseband_count > (uint32_t)SOUND_WINDOW) {
            event = take_frame(state);
        }
    }
    return event;
}

sound_event sound_finish(sound_state *state) {
    sound_event event = SOUND_NOTHING;
    if ((state->active_count >= MIN_ACTIVE_FRAMES) && (state->peak >= MIN_PEAK)) {
        state->gesture_frames = state->last_active;
        event = SOUND_GESTURE;
    }
    state->frame_count = 0;
    state->last_active = 0;
    state->active_count = 0;
    state->peak = 0;
    return event;
}

static int32_t weight_of(const uint8_t *frame) {
    int32_t total = 0;
    for (int32_t bin = 0; bin < SOUND_BINS; bin++) {
        total += clear_part(frame[bin]);
    }
    return lopsidedness(frame) + (total / 4) + BASE_WEIGHT;
}

/* Each row takes an equal share of the motion, so that pace and pauses matter little. */
void sound_image(const sound_state *state, int8_t *image) {
    int32_t total = 0;
    for (uint32_t n = 0; n < state->gesture_frames; n++) {
        total += weight_of(state->frames[n]);
    }

    const uint8_t *frame = state->frames[0];
    uint32_t next = 0;
    int32_t left = 0;
    int32_t brightest = MIN_CONTRAST;
    for (int32_t row = 0; row < SOUND_STEPS; row++) {
        int32_t sums[SOUND_BINS];
        for (int32_t bin = 0; bin < SOUND_BINS; bin++) {
            sums[bin] = 0;
        }
        int32_t wanted = total;
        while (wanted > 0) {
            if (left == 0) {
                frame = state->frames[next];
                next++;
                left = SOUND_STEPS * weight_of(frame);
            }
            const int32_t share = lesser_of(left, wanted);
            for (int32_t bin = 0; bin < SOUND_BINS; bin++) {
                sums[bin] += share * (int32_t)frame[bin];
            }
            left -= share;
            wanted -= share;
        }
        for (int32_t bin = 0; bin < SOUND_BINS; bin++) {
            const int32_t mean = sums[bin] / greater_of(total, 1);
            image[(row * SOUND_BINS) + bin] = (int8_t)mean;
            brightest = greater_of(brightest, mean);
        }
    }
    for (int32_t n = 0; n < SOUND_IMAGE_SIZE; n++) {
        image[n] = (int8_t)((image[n] * 127) / brightest);
    }
}
