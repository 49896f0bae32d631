/* For generated models: from an output to a class. Ties go to the lowest index. */
#ifndef GESTUREC_CLASSES_H
#define GESTUREC_CLASSES_H

#include "gesturec_kernels.h"

typedef struct {
    int32_t index;
    int32_t distance;
} gk_match;

GK_INLINE int32_t gk_largest(const int8_t *values, int32_t size)
{
    int32_t found = 0;
    int8_t largest = values[0];

    GK_UNROLL(1)
    for (int32_t i = 1; i < size; i++) {
        if (values[i] > largest) {
            largest = values[i];
            found = i;
        }
    }
    return found;
}

/* How far the largest value stands above the mean, times the size. */
GK_INLINE int32_t gk_peak(const int8_t *values, int32_t size)
{
    int32_t largest = -128;
    int32_t sum = 0;

    GK_UNROLL(4)
    for (int32_t i = 0; i < size; i++) {
        largest = gk_max(largest, values[i]);
        sum += values[i];
    }
    return (size * largest) - sum;
}

/* Adds to `sum` the dot product of four values with four, or else their absolute differences. */
GK_INLINE int32_t gk_compare4(int32_t sum, const int8_t *a, const int8_t *b, int32_t product)
{
    int32_t total = sum;
#if GK_DSP
    uint32_t halves[4];

    if (product != 0) {
        __asm("sxtb16 %0, %1" : "=r"(halves[0]) : "r"(gk_load4(a)));
        __asm("sxtb16 %0, %1, ror #8" : "=r"(halves[1]) : "r"(gk_load4(a)));
        __asm("sxtb16 %0, %1" : "=r"(halves[2]) : "r"(gk_load4(b)));
        __asm("sxtb16 %0, %1, ror #8" : "=r"(halves[3]) : "r"(gk_load4(b)));
        __asm("smlad %0, %1, %2, %0" : "+r"(total) : "r"(halves[0]), "r"(halves[2]));
        __asm("smlad %0, %1, %2, %0" : "+r"(total) : "r"(halves[1]), "r"(halves[3]));
    } else {
        __asm("usada8 %0, %1, %2, %0"
              : "+r"(total) : "r"(gk_load4(a) ^ 0x80808080u), "r"(gk_load4(b) ^ 0x80808080u));
    }
#else
    GK_UNROLL(4)
    for (int32_t i = 0; i < 4; i++) {
        total += (product != 0) ? (a[i] * b[i]) : gk_max(a[i] - b[i], b[i] - a[i]);
    }
#endif
    return total;
}

/* The same for a vector and each of up to three others, which follow one another. */
GK_INLINE void gk_compare(int32_t *sums, const int8_t *vector, int32_t size, const int8_t *others,
                          int32_t count, int32_t product)
{
    const int32_t stride = (size + 3) & ~3;
    const int32_t whole = size & ~3;
    const int32_t looped = (size > 16) ? (size & ~7) : 0;

    GK_UNROLL(1)
    for (int32_t i = 0; i < looped; i += 8) {
        GK_UNROLL(6)
        for (int32_t n = 0; n < (2 * count); n++) {
            const int32_t at = i + (4 * (n / count));
            const int8_t *const other = &others[(n % count) * stride];

            sums[n % count] = gk_compare4(sums[n % count], &vector[at], &other[at], product);
        }
    }
    GK_UNROLL(3)
    for (int32_t n = 0; n < count; n++) {
        const int8_t *const other = &others[n * stride];

        GK_UNROLL(4)
        for (int32_t i = looped; i < whole; i += 4) {
            sums[n] = gk_compare4(sums[n], &vector[i], &other[i], product);
        }
        GK_UNROLL(3)
        for (int32_t i = whole; i < size; i++) {
            const int32_t gap = vector[i] - other[i];

            sums[n] += (product != 0) ? (vector[i] * other[i]) : gk_max(gap, -gap);
        }
    }
}

/* Searches `count` prototypes, each padded to whole words, `together` at a time. With their
 * squared lengths in `squares` the distance is the squared one, and with none it is L1. */
GK_INLINE gk_match gk_nearest(const int8_t *vector, int32_t size, const int8_t *prototypes,
                              int32_t count, int32_t together, const int32_t *squares)
{
    const int32_t squared = (squares != NULL) ? 1 : 0;
    gk_match best = {0, INT32_MAX};

    GK_UNROLL(1)
    for (int32_t first = 0; first < count; first += together) {
        int32_t sums[3] = {0, 0, 0};

        gk_compare(sums, vector, size, &prototypes[first * ((size + 3) & ~3)], together, squared);
        GK_UNROLL(3)
        for (int32_t n = 0; n < together; n++) {
            const int32_t distance =
                (squares != NULL) ? (squares[first + n] - (2 * sums[n])) : sums[n];

            if (distance < best.distance) {
                best.index = first + n;
                best.distance = distance;
            }
        }
    }
    if (squared != 0) {
        gk_compare(&best.distance, vector, size, vector, 1, 1);
    }
    return best;
}

#endif
