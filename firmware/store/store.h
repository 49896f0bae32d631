/* Gestures taught on the chip: named prototypes in data flash, with no retraining or reflashing.
 *
 *     static store gestures;
 *     static int16_t sums[GESTURE_OUTPUT_SIZE];
 *
 *     store_open(&gestures, gesture_encoder_digest, GESTURE_OUTPUT_SIZE, GESTURE_METRIC_L1);
 *
 *     store_draft draft = {sums, 0};
 *     store_draft_add(&gestures, &draft, output);     once for each encoded example
 *     store_add(&gestures, "circle", &draft, limit);
 *     store_commit(&gestures);
 *
 *     store_match match = store_nearest(&gestures, output);
 *
 * Changes show at once, and last from store_commit on. A power cut at any moment leaves exactly
 * the gestures of the last commit. It needs the functions of store/flash.h.
 */
#ifndef STORE_H
#define STORE_H

#include <stdbool.h>
#include <stdint.h>

#include "store/journal.h"

#ifdef __cplusplus
extern "C" {
#endif

#define STORE_MAX_VECTOR 128u
#define STORE_MAX_NAME 24u /* bytes */
#define STORE_MAX_EXAMPLES 255u
#define STORE_NONE (-1)

typedef struct {
    journal log;
    uint32_t vector_size;
    bool l1; /* else the squared Euclidean distance */
} store;

/* The examples of one gesture, gathered before it is stored. Setting `examples` to 0 empties it. */
typedef struct {
    int16_t *sums; /* the caller's, with room for one vector */
    uint32_t examples;
} store_draft;

typedef struct {
    char name[STORE_MAX_NAME + 1u];
    uint8_t examples;
    uint32_t max_distance;
} store_gesture;

typedef struct {
    int32_t slot;       /* of the nearest gesture, or STORE_NONE if there is none */
    uint32_t distance;  /* UINT32_MAX if there is none */
    uint32_t runner_up; /* the distance to the next nearest, likewise */
    bool accepted;      /* within that gesture's limit */
} store_match;

/* Only reads. If it fails, the store acts as empty and refuses changes with the same status. */
store_status store_open(store *gestures, const uint8_t encoder_digest[8], uint32_t vector_size,
                        bool l1);

/* Slots run from 0 to below this. A gesture keeps its slot until it is deleted. */
uint32_t store_capacity(const store *gestures);

/* False if the slot is empty. */
bool store_describe(const store *gestures, uint32_t slot, store_gesture *gesture);

/* Ties go to the lowest slot. */
store_match store_nearest(const store *gestures, const int8_t *vector);

store_status store_draft_add(const store *gestures, store_draft *draft, const int8_t *vector);

/* Stores the mean of the draft, in place of any gesture of that name. A vector further than
 * `max_distance` from it is not accepted. */
store_status store_add(store *gestures, const char *name, const store_draft *draft,
                       uint32_t max_distance);

/* Takes the draft into an existing gesture's mean, as if all had been given to store_add. */
store_status store_refine(store *gestures, const char *name, const store_draft *draft,
                          uint32_t max_distance);

store_status store_delete(store *gestures, const char *name);

/* Drops uncommitted changes, then deletes every gesture, also those of another model. */
store_status store_clear(store *gestures);

/* Whether store_follow acts. It is off at first, and is stored by the next commit. */
store_status store_set_following(store *gestures, bool on);
bool store_is_following(const store *gestures);

/* After a confident match, moves that prototype a sixteenth or less of the way to `vector` and
 * commits. Does nothing while other changes are uncommitted. */
store_status store_follow(store *gestures, const store_match *match, const int8_t *vector);

/* STORE_FLASH_FAILED from any call has also rolled back. */
store_status store_commit(store *gestures);
void store_roll_back(store *gestures);

#ifdef __cplusplus
}
#endif

#endif
