/* For generated models: binary images, and 16-bit sums stored two to a word, each plus 2^15. */
#ifndef GESTUREC_BITS_H
#define GESTUREC_BITS_H

#include "gesturec_kernels.h"

/* A constant to multiply by, hidden so that the compiler does not spell the product in shifts. */
GK_INLINE uint32_t gk_factor(uint32_t constant)
{
    uint32_t factor = constant;

#if GK_DSP
    __asm("" : "+r"(factor));
#endif
    return factor;
}

/* One or four values of 0 or 1, as bits that lie `apart`: at most 3 if there are four. */
GK_INLINE uint32_t gk_spread(const int8_t *values, int32_t count, uint32_t apart)
{
    const uint8_t *const bytes = (const uint8_t *)values;
    uint32_t bits = bytes[0];

    if (count == 4) {
#if GK_DSP
        const uint32_t one = 1u;
        const uint32_t top = 31u - (3u * apart);
        const uint32_t back = 8u - apart;
        const uint32_t factor = (one << top) | (one << (top - back)) |
                                (one << (top - (2u * back))) | (one << (top - (3u * back)));

        bits = (gk_load4(values) * gk_factor(factor)) >> top;
        bits &= one | (one << apart) | (one << (2u * apart)) | (one << (3u * apart));
#else
        bits |= ((uint32_t)bytes[1] << apart) | ((uint32_t)bytes[2] << (2u * apart)) |
                ((uint32_t)bytes[3] << (3u * apart));
#endif
    }
    return bits;
}

GK_INLINE uint16_t gk_field(uint32_t word, uint32_t first, uint32_t count)
{
    return (uint16_t)((word >> first) & (((uint32_t)1 << count) - 1u));
}

GK_INLINE int32_t gk_half(uint32_t word, uint32_t upper)
{
    return (int32_t)((word >> (16u * upper)) & 0xFFFFu) - 0x8000;
}

/* Shifts four sums right, and clamps them to 0..127. */
GK_INLINE uint32_t gk_narrow4(uint32_t even, uint32_t odd, uint32_t bits)
{
    uint32_t word = 0u;

    GK_UNROLL(4)
    for (uint32_t n = 0u; n < 4u; n++) {
        const int32_t sum = gk_half(((n % 2u) == 0u) ? even : odd, n / 2u);

        word |= (uint32_t)(uint8_t)gk_clamp(gk_shift(sum, (int32_t)bits), 0, 127) << (8u * n);
    }
    return word;
}

/* Adds four int8 values to their sums. */
GK_INLINE void gk_add4(uint32_t sums[2], uint32_t four)
{
#if GK_DSP
    __asm("sxtab16 %0, %0, %1" : "+r"(sums[0]) : "r"(four));
    __asm("sxtab16 %0, %0, %1, ror #8" : "+r"(sums[1]) : "r"(four));
#else
    const uint32_t plus_128 = four ^ 0x80808080u;

    sums[0] += (plus_128 & 0x00FF00FFu) - 0x00800080u;
    sums[1] += ((plus_128 >> 8u) & 0x00FF00FFu) - 0x00800080u;
#endif
}

/* Up to 32 pixels as bits, the first lowest. Adds them to `counts`, bytewise. */
GK_INLINE uint32_t gk_pack32(const int8_t *pixels, int32_t count, uint32_t *counts)
{
    /* It brings bits 0 and 4 of every byte together in the top one. */
    const uint32_t gather = gk_factor(0x01020408u);
    uint32_t bits = 0u;
    uint32_t nibbles = 0u;

    /* The masks keep the count true to the bits, and so the list in bounds, whatever the input. */
    GK_UNROLL(4)
    for (int32_t first = 0; first < (count & ~7); first += 8) {
        const uint32_t low = gk_load4(&pixels[first]);
        const uint32_t eight = (low | (gk_load4(&pixels[first + 4]) << 4u)) & 0x11111111u;

        bits |= ((eight * gather) >> 24u) << (uint32_t)first;
        nibbles += eight;
    }
    GK_UNROLL(7)
    for (int32_t i = count & ~7; i < count; i++) {
        const uint32_t one = (uint32_t)(uint8_t)pixels[i] & 1u;

        bits |= one << (uint32_t)i;
        nibbles += one << (4u * ((uint32_t)i % 8u));
    }
    *counts += (nibbles + (nibbles >> 4u)) & 0x0F0F0F0Fu;
    return bits;
}

/* Marks in `bits` the set ones of up to 1,016 pixels, and returns 0; or, if they are fewer, the
 * clear ones, and returns all ones. */
GK_INLINE uint32_t gk_pack_fewer(const int8_t *pixels, int32_t count, uint32_t *bits)
{
    uint32_t counts = 0u;
    uint32_t flip = 0u;

    GK_UNROLL(1)
    for (int32_t word = 0; word < (count / 32); word++) {
        bits[word] = gk_pack32(&pixels[32 * word], 32, &counts);
    }
    if ((count % 32) != 0) {
        bits[count / 32] = gk_pack32(&pixels[count & ~31], count % 32, &counts);
    }
    counts = (counts & 0x00FF00FFu) + ((counts >> 8u) & 0x00FF00FFu);
    if (((counts & 0xFFFFu) + (counts >> 16u)) > ((uint32_t)count / 2u)) {
        flip = UINT32_MAX;
        GK_UNROLL(1)
        for (int32_t word = 0; word < (count / 32); word++) {
            bits[word] = ~bits[word];
        }
        if ((count % 32) != 0) {
            bits[count / 32] ^= ((uint32_t)1 << ((uint32_t)count % 32u)) - 1u;
        }
    }
    return flip;
}

/* Adds one word of weights for each marked pixel. Those of two pixels lie `step` apart. */
GK_INLINE void gk_add_marked(uint32_t sums[2], const uint32_t *weights, int32_t step,
                             const uint32_t *bits, int32_t count)
{
    for (int32_t pixel = 0; pixel < count; pixel++) {
        if (((bits[pixel / 32] >> ((uint32_t)pixel % 32u)) & 1u) != 0u) {
            gk_add4(sums, weights[pixel * step]);
        }
    }
}

/* Lists `step` times the number of each marked pixel, and returns the list's end. */
GK_INLINE const uint32_t *gk_list_marked(const uint32_t *bits, int32_t count, uint32_t step,
                                         uint32_t *list)
{
    uint32_t *end = list;

    GK_UNROLL(1)
    for (int32_t word = 0; word < ((count + 31) / 32); word++) {
        uint32_t offset = 32u * (uint32_t)word * step;

        for (uint32_t left = bits[word]; left != 0u; left >>= 1u) {
            *end = offset;
            end = &end[left & 1u];
            offset += step;
        }
    }
    return end;
}

/* Adds one word of weights for each listed pixel. Apart from its callers, the loop has all of a
 * Cortex-M0+'s eight registers. */
GK_APART void gk_add_listed(uint32_t sums[2], const uint32_t *weights, const uint32_t *list,
                            const uint32_t *end)
{
    uint32_t held[2] = {sums[0], sums[1]};

    GK_UNROLL(1)
    for (const uint32_t *next = list; next != end; next = &next[1]) {
        gk_add4(held, weights[*next]);
    }
    sums[0] = held[0];
    sums[1] = held[1];
}

#endif
