#include "store/store.h"

#include <string.h>
#if defined(__ARM_FEATURE_SIMD32)
#include <arm_acle.h>
#endif

#include "store/bytes.h"

/* A slot's content. For each value, prototype * examples + remainder = sum + examples / 2, so
 * the prototype is the rounded mean, ready for matching, and the exact sum is kept as well. */
#define LIMIT_AT STORE_MAX_NAME
#define EXAMPLES_AT (LIMIT_AT + 4u)
#define PROTOTYPE_AT (EXAMPLES_AT + 4u)
#define MAX_CONTENT (PROTOTYPE_AT + (2u * STORE_MAX_VECTOR))

#define FLAG_FOLLOWING 1u
#define FOLLOWING_WEIGHT 16u

static int32_t signed_value(uint8_t byte)
{
    const uint32_t biased = (uint32_t)byte ^ 0x80u;
    return (int32_t)biased - 128;
}

static int32_t sum_at(const store *gestures, const uint8_t *content, uint32_t n)
{
    const int32_t examples = (int32_t)content[EXAMPLES_AT];
    const int32_t remainder = (int32_t)content[PROTOTYPE_AT + gestures->vector_size + n];
    return (signed_value(content[PROTOTYPE_AT + n]) * examples) + remainder - (examples / 2);
}

static void set_sum(const store *gestures, uint8_t *content, uint32_t n, int32_t sum,
                    uint32_t examples)
{
    /* The bias keeps the dividend positive, so that the division rounds down. */
    const int32_t biased = sum + (128 * (int32_t)examples);
    const uint32_t dividend = (uint32_t)biased + (examples / 2u);
    content[PROTOTYPE_AT + n] = (uint8_t)((dividend / examples) ^ 0x80u);
    content[PROTOTYPE_AT + gestures->vector_size + n] = (uint8_t)(dividend % examples);
}

store_status store_open(store *gestures, const uint8_t encoder_digest[8], uint32_t vector_size,
                        bool l1)
{
    (void)memset(gestures, 0, sizeof(*gestures));
    if (vector_size > STORE_MAX_VECTOR) {
        gestures->log.status = STORE_UNAVAILABLE;
        return STORE_UNAVAILABLE;
    }
    gestures->vector_size = vector_size;
    gestures->l1 = l1;
    (void)memcpy(gestures->log.owner, encoder_digest, 8u);
    gestures->log.owner[8] = (uint8_t)vector_size;
    gestures->log.owner[9] = l1 ? 1u : 2u;
    gestures->log.content_size = (uint16_t)(PROTOTYPE_AT + (2u * vector_size));
    return journal_open(&gestures->log);
}

uint32_t store_capacity(const store *gestures)
{
    return (gestures->log.status == STORE_UNAVAILABLE) ? 0u : journal_capacity(&gestures->log);
}

bool store_describe(const store *gestures, uint32_t slot, store_gesture *gesture)
{
    const uint8_t *const content = journal_content(&gestures->log, slot);
    if (content != NULL) {
        (void)memcpy(gesture->name, content, STORE_MAX_NAME);
        gesture->name[STORE_MAX_NAME] = '\0';
        gesture->examples = content[EXAMPLES_AT];
        gesture->max_distance = bytes_get(&content[LIMIT_AT], 4u);
    }
    return content != NULL;
}

#if defined(__ARM_FEATURE_SIMD32)
/* Flipping the sign bits keeps each difference, and suits the unsigned instruction. */
__attribute__((always_inline)) static inline uint32_t flipped_word(const void *values)
{
    uint32_t word;
    (void)__builtin_memcpy(&word, values, sizeof(word));
    return word ^ 0x80808080u;
}
#endif

static uint32_t distance(const store *gestures, const int8_t *vector, const uint8_t *prototype)
{
    uint32_t total = 0u;
    uint32_t n = 0u;
#if defined(__ARM_FEATURE_SIMD32)
    const uint32_t end = gestures->l1 ? (gestures->vector_size & ~7u) : 0u;
    while (n != end) {
        total = __usada8(flipped_word(&vector[n]), flipped_word(&prototype[n]), total);
        total = __usada8(flipped_word(&vector[n + 4u]), flipped_word(&prototype[n + 4u]), total);
        n += 8u;
    }
#endif
    for (; n < gestures->vector_size; n++) {
        const int32_t difference = vector[n] - signed_value(prototype[n]);
        const int32_t apart = (difference < 0) ? -difference : difference;
        const int32_t share = gestures->l1 ? apart : (apart * apart);
        total += (uint32_t)share;
    }
    return total;
}

store_match store_nearest(const store *gestures, const int8_t *vector)
{
    store_match match = {STORE_NONE, UINT32_MAX, UINT32_MAX, false};
    for (uint32_t slot = 0u; slot < JOURNAL_SLOTS; slot++) {
        if (gestures->log.places[slot] != 0u) {
            const uint8_t *const content = journal_content(&gestures->log, slot);
            const uint32_t away = distance(gestures, vector, &content[PROTOTYPE_AT]);
            if (away < match.distance) {
                match.runner_up = match.distance;
                match.distance = away;
                match.slot = (int32_t)slot;
                match.accepted = away <= bytes_get(&content[LIMIT_AT], 4u);
            } else {
                match.runner_up = (away < match.runner_up) ? away : match.runner_up;
            }
        }
    }
    return match;
}

store_status store_draft_add(const store *gestures, store_draft *draft, const int8_t *vector)
{
    if (draft->examples >= STORE_MAX_EXAMPLES) {
        return STORE_BAD_EXAMPLES;
    }
    for (uint32_t n = 0u; n < gestures->vector_size; n++) {
        draft->sums[n] = (int16_t)(((draft->examples == 0u) ? 0 : draft->sums[n]) + vector[n]);
    }
    draft->examples++;
    return STORE_OK;
}

/* Finds the named gesture's slot. Failing that, `slot` is the first free one, if any is. */
static store_status find(const store *gestures, const char *name, uint32_t *slot)
{
    const size_t length = bytes_text_length(name, STORE_MAX_NAME + 1u);
    if (gestures->log.status != STORE_OK) {
        return gestures->log.status;
    }
    if ((length == 0u) || (length > STORE_MAX_NAME)) {
        return STORE_BAD_NAME;
    }
    store_status status = STORE_NO_SUCH_GESTURE;
    *slot = JOURNAL_SLOTS;
    for (uint32_t n = JOURNAL_SLOTS; (n > 0u) && (status != STORE_OK); n--) {
        store_gesture gesture;
        if (!store_describe(gestures, n - 1u, &gesture)) {
            *slot = n - 1u;
        } else if (memcmp(gesture.name, name, length + 1u) == 0) {
            *slot = n - 1u;
            status = STORE_OK;
        } else {
            /* Another gesture. */
        }
    }
    return status;
}

/* Adds the draft to `content` and stores the result. */
static store_status merge(store *gestures, uint32_t slot, uint8_t *content,
                          const store_draft *draft, uint32_t max_distance)
{
    const uint32_t examples = content[EXAMPLES_AT] + draft->examples;
    if ((draft->examples == 0u) || (examples > STORE_MAX_EXAMPLES)) {
        return STORE_BAD_EXAMPLES;
    }
    for (uint32_t n = 0u; n < gestures->vector_size; n++) {
        set_sum(gestures, content, n, sum_at(gestures, content, n) + draft->sums[n], examples);
    }
    content[EXAMPLES_AT] = (uint8_t)examples;
    bytes_put(&content[LIMIT_AT], 4u, max_distance);
    return journal_put(&gestures->log, slot, content);
}

store_status store_add(store *gestures, const char *name, const store_draft *draft,
                       uint32_t max_distance)
{
    uint32_t slot = 0u;
    store_status status = find(gestures, name, &slot);
    if (status == STORE_NO_SUCH_GESTURE) {
        status = (slot < store_capacity(gestures)) ? STORE_OK : STORE_FULL;
    }
    if (status == STORE_OK) {
        uint8_t content[MAX_CONTENT];
        (void)memset(content, 0, sizeof(content));
        (void)memcpy(content, name, bytes_text_length(name, STORE_MAX_NAME));
        status = merge(gestures, slot, content, draft, max_distance);
    }
    return status;
}

store_status store_refine(store *gestures, const char *name, const store_draft *draft,
                          uint32_t max_distance)
{
    uint32_t slot = 0u;
    const store_status status = find(gestures, name, &slot);
    if (status != STORE_OK) {
        return status;
    }
    uint8_t content[MAX_CONTENT];
    (void)memcpy(content, journal_content(&gestures->log, slot), gestures->log.content_size);
    return merge(gestures, slot, content, draft, max_distance);
}

store_status store_delete(store *gestures, const char *name)
{
    uint32_t slot = 0u;
    const store_status status = find(gestures, name, &slot);
    return (status == STORE_OK) ? journal_put(&gestures->log, slot, NULL) : status;
}

store_status store_clear(store *gestures)
{
    const bool usable = gestures->log.status != STORE_UNAVAILABLE;
    return usable ? journal_clear(&gestures->log) : STORE_UNAVAILABLE;
}

store_status store_set_following(store *gestures, bool on)
{
    if (gestures->log.status == STORE_OK) {
        gestures->log.flags = on ? (uint32_t)FLAG_FOLLOWING : 0u;
        gestures->log.changed = true;
    }
    return gestures->log.status;
}

bool store_is_following(const store *gestures)
{
    return (gestures->log.flags & FLAG_FOLLOWING) != 0u;
}

store_status store_follow(store *gestures, const store_match *match, const int8_t *vector)
{
    /* Confident: accepted, and at most three quarters as far as any other gesture. */
    const bool confident = match->accepted && (match->distance <= ((match->runner_up / 4u) * 3u));
    const uint8_t *const stored = journal_content(&gestures->log, (uint32_t)match->slot);
    if (!store_is_following(gestures) || gestures->log.changed || !confident || (stored == NULL) ||
        (match->distance == 0u)) {
        return STORE_OK;
    }
    uint8_t content[MAX_CONTENT];
    (void)memcpy(content, stored, gestures->log.content_size);

    /* The vector takes the place of one average example, among at least sixteen. */
    const uint32_t before = stored[EXAMPLES_AT];
    const uint32_t weight = (before < FOLLOWING_WEIGHT) ? FOLLOWING_WEIGHT : before;
    for (uint32_t n = 0u; n < gestures->vector_size; n++) {
        const int32_t sum = (sum_at(gestures, stored, n) * (int32_t)weight) / (int32_t)before;
        const int32_t step = vector[n] - signed_value(stored[PROTOTYPE_AT + n]);
        set_sum(gestures, content, n, sum + step, weight);
    }
    content[EXAMPLES_AT] = (uint8_t)weight;
    const store_status status = journal_put(&gestures->log, (uint32_t)match->slot, content);
    return (status == STORE_OK) ? store_commit(gestures) : status;
}

store_status store_commit(store *gestures)
{
    return gestures->log.changed ? journal_commit(&gestures->log) : gestures->log.status;
}

void store_roll_back(store *gestures)
{
    if (gestures->log.changed) {
        (void)journal_open(&gestures->log);
    }
}
