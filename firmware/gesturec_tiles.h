/* For generated models: widened values. Each has 16 bits and is less its zero point, and a pair
 * of them fills a word. */
#ifndef GESTUREC_TILES_H
#define GESTUREC_TILES_H

#include "gesturec_kernels.h"

/* A tensor that one step leaves widened for the next. */
GK_INLINE int16_t *gk_wide(void *tensor)
{
    return (int16_t *)tensor;
}

GK_INLINE const int16_t *gk_widened(const void *tensor)
{
    return (const int16_t *)tensor;
}

/* Where value `index` lies once widened. */
GK_INLINE int32_t gk_wide_place(int32_t index)
{
    return (index & ~3) + ((index & 1) * 2) + ((index & 2) / 2);
}

#if GK_DSP
GK_INLINE void gk_widen4(uint32_t word, int16_t *wide, int32_t zero_point)
{
    const uint32_t offsets = (uint32_t)(uint16_t)-zero_point * 0x10001u;
    uint32_t even;
    uint32_t odd;

    __asm("sxtab16 %0, %1, %2" : "=r"(even) : "r"(offsets), "r"(word));
    __asm("sxtab16 %0, %1, %2, ror #8" : "=r"(odd) : "r"(offsets), "r"(word));
    gk_store4((int8_t *)&wide[0], even);
    gk_store4((int8_t *)&wide[2], odd);
}

GK_INLINE void gk_widen16(const int8_t *values, int16_t *wide, int32_t zero_point)
{
    const uint32_t first = gk_load4(&values[0]);
    const uint32_t second = gk_load4(&values[4]);
    const uint32_t third = gk_load4(&values[8]);
    const uint32_t fourth = gk_load4(&values[12]);

    gk_widen4(first, &wide[0], zero_point);
    gk_widen4(second, &wide[4], zero_point);
    gk_widen4(third, &wide[8], zero_point);
    gk_widen4(fourth, &wide[12], zero_point);
}
#endif

/* Each whole four come out in the order 0, 2, 1, 3. An odd count is padded with a zero. */
GK_INLINE void gk_widen(const int8_t *values, int16_t *wide, int32_t count, int32_t zero_point)
{
    const int8_t *from = values;
    int16_t *to = wide;

#if GK_DSP
    GK_UNROLL(1)
    for (const int8_t *const end = &values[count & ~15]; from != end; from = &from[16]) {
        gk_widen16(from, to, zero_point);
        to = &to[16];
    }
    GK_UNROLL(3)
    for (int32_t i = 0; i < (count & 12); i += 4) {
        gk_widen4(gk_load4(from), to, zero_point);
        from = &from[4];
        to = &to[4];
    }
#else
    GK_UNROLL(1)
    for (const int8_t *const end = &values[count & ~3]; from != end; from = &from[4]) {
        to[0] = (int16_t)(from[0] - zero_point);
        to[1] = (int16_t)(from[2] - zero_point);
        to[2] = (int16_t)(from[1] - zero_point);
        to[3] = (int16_t)(from[3] - zero_point);
        to = &to[4];
    }
#endif
    GK_UNROLL(3)
    for (int32_t i = 0; i < (count & 3); i++) {
        to[i] = (int16_t)(from[i] - zero_point);
    }
    if ((count & 1) != 0) {
        to[count & 3] = 0;
    }
}

/* The same for a count that is known, and worth more code. */
GK_INLINE void gk_widen_many(const int8_t *values, int16_t *wide, int32_t count, int32_t zero_point)
{
    const int8_t *from = values;
    int16_t *to = wide;

#if GK_DSP
    GK_UNROLL(1)
    for (const int8_t *const end = &values[count & ~63]; from != end; from = &from[64]) {
        GK_UNROLL(4)
        for (int32_t i = 0; i < 64; i += 16) {
            gk_widen16(&from[i], &to[i], zero_point);
        }
        to = &to[64];
    }
    gk_widen(from, to, count & 63, zero_point);
#else
    gk_widen(from, to, count, zero_point);
#endif
}

/* A loop's bound, hidden: gcc copies the body of a loop of two passes, whatever it is asked. */
GK_INLINE int32_t gk_passes(int32_t count)
{
    int32_t passes = count;

#if defined(__GNUC__)
    __asm("" : "+r"(passes));
#endif
    return passes;
}

/* Zeroes an even count of values. */
GK_INLINE void gk_clear(int16_t *wide, int32_t count)
{
    volatile int16_t *const kept_from_memset = wide;

    GK_UNROLL(2)
    for (int32_t i = 0; i < count; i += 2) {
        kept_from_memset[i] = 0;
        kept_from_memset[i + 1] = 0;
    }
}

GK_INLINE void gk_stack_some(const int8_t *values, int16_t *wide, int32_t pixels, int32_t depth,
                             int32_t step, int32_t zero_point)
{
    const int32_t count = pixels * depth;

    GK_UNROLL(8)
    for (int32_t first = 0; first < count; first += 4) {
        int32_t four[4] = {0, 0, 0, 0};

        GK_UNROLL(4)
        for (int32_t i = first; i < gk_min(first + 4, count); i++) {
            four[i - first] = values[i];
        }
        GK_UNROLL(4)
        for (int32_t i = first; i < gk_min(first + 4, count); i++) {
            wide[((i / depth) * step) + (i % depth)] = (int16_t)(four[i - first] - zero_point);
        }
    }
}

/* Widens a row of pixels of `depth` values each, to places `step` apart. */
GK_INLINE void gk_stack(const int8_t *values, int16_t *wide, int32_t pixels, int32_t depth,
                        int32_t step, int32_t zero_point)
{
    const int32_t together = gk_max(32 / depth, 1);
    int32_t first = 0;

    GK_UNROLL(1)
    for (; first <= (pixels - together); first += together) {
        gk_stack_some(&values[first * depth], &wide[first * step], together, depth, step,
                      zero_point);
    }
    if (first < pixels) {
        gk_stack_some(&values[first * depth], &wide[first * step], pixels % together, depth, step,
                      zero_point);
    }
}

/* Copies values to a lower address, or to one that they do not reach. */
GK_INLINE void gk_move(const int16_t *from, int16_t *to, int32_t count)
{
    volatile int16_t *const kept_from_memmove = to;
    int32_t i = 0;

#if GK_DSP
    GK_UNROLL(1)
    for (; i < (count & ~7); i += 8) {
        const uint32_t first = gk_load4((const int8_t *)&from[i]);
        const uint32_t second = gk_load4((const int8_t *)&from[i + 2]);
        const uint32_t third = gk_load4((const int8_t *)&from[i + 4]);
        const uint32_t fourth = gk_load4((const int8_t *)&from[i + 6]);

        gk_store4((int8_t *)&to[i], first);
        gk_store4((int8_t *)&to[i + 2], second);
        gk_store4((int8_t *)&to[i + 4], third);
        gk_store4((int8_t *)&to[i + 6], fourth);
    }
#endif
    GK_UNROLL(4)
    for (; i < count; i++) {
        kept_from_memmove[i] = from[i];
    }
}

/* Adds a product to the sums of two channels, whose weights share the halfword `both`. If
 * `borrowed`, the second sum takes it whole, and may wrap. */
GK_INLINE void gk_add_both(uint32_t sums[2], int32_t value, int32_t both, int32_t borrowed)
{
    sums[1] += (uint32_t)(value * ((borrowed != 0) ? both : gk_shift(both, 8)));
    sums[0] += (uint32_t)(value * (int8_t)both);
}

/* The same for pairs of widened values, whose pairs of weights lie `step` apart. */
GK_INLINE void gk_add_pairs(uint32_t sums[2], const int16_t *values, const int16_t *weights,
                            int32_t pairs, int32_t step, int32_t borrowed)
{
    int32_t next = 0;

    GK_UNROLL(4)
    for (int32_t i = 0; i < (2 * pairs); i += 2) {
        gk_add_both(sums, values[i], weights[next], borrowed);
        gk_add_both(sums, values[i + 1], weights[next + 1], borrowed);
        next += step;
    }
}

/* The same for borrowed weights and fours of widened values. The first sum also gains the products
 * of each four's first pair of weights with its second, which its start makes up for. */
GK_INLINE void gk_add_crossed(uint32_t sums[2], const int16_t *values, const int16_t *weights,
                              int32_t fours, int32_t step)
{
    gk_add_pairs(sums, values, weights, 2 * fours, step, 1);
    for (int32_t i = 0; i < (2 * fours); i++) {
        const int16_t *const weight = &weights[((i & ~1) * step) + (i & 1)];

        sums[0] += (uint32_t)((int8_t)weight[0] * (int8_t)weight[step]);
    }
}

/* As gk_add_pairs, for fours of int8 values, paired as 0 and 2, 1 and 3. */
GK_INLINE void gk_add_fours(uint32_t sums[2], const int8_t *values, const int16_t *weights,
                            int32_t fours, int32_t step, int32_t borrowed)
{
    int32_t next = 0;

    for (int32_t i = 0; i < (4 * fours); i += 4) {
        gk_add_both(sums, values[i], weights[next], borrowed);
        gk_add_both(sums, values[i + 2], weights[next + 1], borrowed);
        gk_add_both(sums, values[i + 1], weights[next + step], borrowed);
        gk_add_both(sums, values[i + 3], weights[next + step + 1], borrowed);
        next += 2 * step;
    }
}

/* The same where the weights follow one another, as they do for a core without assembly. Apart
 * from its callers, the loop has all of a Cortex-M0+'s eight registers. */
GK_APART void gk_add_run(uint32_t sums[2], const int8_t *values, const int16_t *weights,
                         int32_t fours)
{
    const int8_t *const end = &values[4 * fours];
    const int16_t *weight = weights;
    uint32_t held[2] = {sums[0], sums[1]};

    GK_UNROLL(1)
    for (const int8_t *value = values; value != end; value = &value[4]) {
        GK_UNROLL(4)
        for (int32_t n = 0; n < 4; n++) {
            gk_add_both(held, value[gk_wide_place(n)], weight[n], 1);
            GK_IN_ORDER(held[0], held[1]);
        }
        weight = &weight[4];
    }
    sums[0] = held[0];
    sums[1] = held[1];
}

/* Channel n's whole sum, from where channel 0's and its own started. */
GK_INLINE int32_t gk_sum(const uint32_t *sums, int32_t n, int32_t first, int32_t own,
                         int32_t borrowed)
{
    const uint32_t sum = sums[n] + (uint32_t)own;
    const uint32_t lent = sums[0] + (uint32_t)first;

    return ((borrowed != 0) && (n != 0)) ? gk_shift((int32_t)(sum - lent), 8) : (int32_t)sum;
}

#endif
