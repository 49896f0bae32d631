#include "app/sensor.h"

#include "board.h"
#if SENSOR_KIND == FRONT_END_FOIL
#include "foil.h"
#elif SENSOR_KIND == FRONT_END_SOUND
#include "sound.h"
#endif

#if SENSOR_KIND == FRONT_END_FOIL

static BOARD_INPUT_BUFFER foil_state state;

void sensor_restart(void)
{
    static const foil_config config = FOIL_CONFIG_OF(GESTURE);
    foil_init(&state, &config);
}

size_t sensor_feed(const uint16_t *values, size_t count, bool *gesture_ended)
{
    *gesture_ended = (count != 0u) && (foil_feed(&state, values) == FOIL_GESTURE);
    return (count != 0u) ? SENSOR_WIDTH : 0u;
}

void sensor_image(int8_t *input)
{
    static const foil_image image = FOIL_IMAGE_OF(GESTURE);
    foil_draw(&state, &image, input);
}

#elif SENSOR_KIND == FRONT_END_SOUND

static BOARD_INPUT_BUFFER sound_state state;

void sensor_restart(void)
{
    static const sound_config config = SOUND_CONFIG(GESTURE);
    sound_init(&state, &config);
}

size_t sensor_feed(const uint16_t *values, size_t count, bool *gesture_ended)
{
    size_t taken = 0u;
    bool ended = (count == 0u) && (sound_finish(&state) == SOUND_GESTURE);
    while (!ended && (taken < count)) {
        ended = sound_feed(&state, (int16_t)values[taken]) == SOUND_GESTURE;
        taken++;
    }
    *gesture_ended = ended;
    return taken;
}

void sensor_image(int8_t *input)
{
    sound_image(&state, input);
}

#else

void sensor_restart(void)
{
    /* Ready inputs need no state. */
}

#endif
