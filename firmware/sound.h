/* The acoustic front end: microphone samples in, one small Doppler spectrogram a gesture out.
 *
 * Integer arithmetic only, no allocation, and bit-exact with gesturec.data.sound on the host.
 *
 *     static sound_state state;
 *     static const sound_config config = SOUND_CONFIG(GESTURE);
 *
 *     sound_init(&state, &config);
 *     for (;;) {
 *         if (sound_feed(&state, next_sample()) == SOUND_GESTURE) {
 *             sound_image(&state, input);
 *             act_on(gesture_run(input, output, work));
 *         }
 *     }
 */
#ifndef GESTUREC_SOUND_H
#define GESTUREC_SOUND_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SOUND_STEPS 24 /* rows of the image: equal shares of the motion, in order */
#define SOUND_BINS 32  /* columns: speeds, from fastest away to fastest toward */
#define SOUND_IMAGE_SIZE (SOUND_STEPS * SOUND_BINS)

#define SOUND_MAX_DECIMATION 120
#define SOUND_FILTER_BLOCKS 3
#define SOUND_MAX_TAPS (SOUND_FILTER_BLOCKS * SOUND_MAX_DECIMATION)
#define SOUND_WINDOW 96
#define SOUND_SINES 512
#define SOUND_MAX_FRAMES 176

typedef struct {
    uint32_t tone_step; /* the tone's phase step a sample, in 2^-32 turns */
    uint32_t bin_step;  /* the slowest speed's phase step a baseband sample */
    uint32_t decimation;
    uint32_t hop;
} sound_config;

/* The settings in a generated header, whose macros start with `prefix`. */
#define SOUND_CONFIG(prefix)                                                                       \
    {prefix##_SOUND_TONE_STEP, prefix##_SOUND_BIN_STEP, prefix##_SOUND_DECIMATION,                 \
     prefix##_SOUND_HOP}

typedef enum { SOUND_NOTHING = 0, SOUND_GESTURE = 1 } sound_event;

typedef struct {
    int32_t real;
    int32_t imaginary;
} sound_complex;

/* The caller owns the memory; only sound.c reads the fields. */
typedef struct {
    sound_config config;
    uint32_t sample_count;
    uint32_t baseband_count;
    uint32_t phase;
    int32_t noise; /* negative before the first frame */
    uint32_t frame_count;
    uint32_t last_active;
    uint32_t active_count;
    int32_t peak;
    uint32_t gesture_frames;
    int16_t samples[SOUND_MAX_TAPS];
    int16_t taps[SOUND_MAX_TAPS][2];
    int16_t sines[SOUND_SINES];
    int16_t window[SOUND_WINDOW];
    int16_t offsets[SOUND_BINS / 2];
    int16_t background[SOUND_BINS];
    sound_complex baseband[SOUND_WINDOW + 1];
    uint8_t frames[SOUND_MAX_FRAMES][SOUND_BINS];
} sound_state;

void sound_init(sound_state *state, const sound_config *config);

/* Take one sample. After SOUND_GESTURE, call sound_image before the next sample. */
sound_event sound_feed(sound_state *state, int16_t sample);

/* The recording is over: end a gesture that is still going on. */
sound_event sound_finish(sound_state *state);

/* Write the finished gesture's SOUND_IMAGE_SIZE values, which are the network's input. */
void sound_image(const sound_state *state, int8_t *image);

#ifdef __cplusplus
}
#endif

#endif
