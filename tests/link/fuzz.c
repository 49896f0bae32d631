/* Feeds the application seeded junk, damaged frames and valid frames with any content. */
#include <stdio.h>
#include <stdlib.h>

#include "app/commands.h"
#include "host_board.h"

void boot(void);
void receive(const uint8_t *bytes, int count);

static uint32_t random_below(uint32_t bound)
{
    static uint64_t state = 1u;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 33) % bound;
}

/* Mostly small, so that offsets, counts and names are often legal. */
static uint8_t random_byte(void)
{
    static const uint32_t bounds[] = {1u, 1u, 3u, 256u};
    return (uint8_t)random_below(bounds[random_below(4u)]);
}

static uint32_t random_frame(uint8_t *wire, uint8_t sequence)
{
    static const uint32_t sizes[] = {0u, 1u, 2u, 4u, 5u, 6u, 9u, 16u, 44u, 132u, FRAME_MAX_PAYLOAD};
    frame out = {{0u}, 0u};
    const uint32_t size = random_below(4u) ? sizes[random_below(11u)] : random_below(161u);
    while (out.size < size) {
        frame_put(&out, 1u, random_byte());
    }
    const uint32_t kind = random_below(20u) ? 16u * random_below(4u) + random_below(11u)
                                            : random_below(FROM_BOARD);
    frame_send(&out, sequence, (uint8_t)kind);
    memcpy(wire, host_board.line, host_board.sent);
    return host_board.sent;
}

int main(int count, char **arguments)
{
    unsigned long accepted = 0u;
    host_board.flash_size = 2u * SECTOR;
    boot();
    for (long n = atol(arguments[count - 1]); n > 0; n--) {
        uint8_t wire[400] = {0u};
        const uint32_t style = random_below(4u);
        uint32_t size = 2u + random_below(sizeof wire - 1u);
        host_board.sent = 0u;
        if (style == 0u) {
            for (uint32_t at = 1u; at < size - 1u; at++) {
                wire[at] = (uint8_t)random_below(256u);
            }
        } else {
            size = random_frame(wire, (uint8_t)n);
        }
        if (style == 1u) {
            wire[1u + random_below(size - 2u)] ^= (uint8_t)(1u + random_below(255u));
        }
        host_board.sent = 0u;
        receive(wire, (int)size);

        frame_reader reader = {{{0u}, 0u}, 0u};
        uint32_t answers = 0u;
        for (uint32_t at = 0u; at < host_board.sent; at++) {
            if (frame_feed(&reader, host_board.line[at]) == FRAME_READY) {
                answers += reader.content.bytes[FRAME_KIND_AT] != REPLY_DAMAGED;
                accepted += reader.content.bytes[FRAME_KIND_AT] == REPLY_OK;
            }
        }
        if (answers != (style >= 2u)) {
            fprintf(stderr, "input %ld of style %u got %u answers\n", n, style, answers);
            return 1;
        }
    }
    printf("%lu %u %u\n", accepted, host_board.operations, host_board.second_writes);
    return 0;
}
