/* Runs each call of board.h on request. A request is a letter and two little-endian words. */
#include "board.h"

#define ELECTRODES 22u
#define DEPTH 8u

static uint16_t queue[DEPTH * ELECTRODES];
static BOARD_WORK_BUFFER uint8_t buffer[512];
static volatile uint32_t initialised = 0x12345678u;

static void receive(void *bytes, size_t count)
{
    for (size_t got = 0u; got < count;) {
        board_idle();
        got += board_serial_read((uint8_t *)bytes + got, count - got);
    }
}

static void send(uint32_t word)
{
    board_serial_write((const uint8_t *)&word, 4u);
}

/* Full of IT blocks and live registers, which an interrupt must leave as they are. */
static uint32_t compute(uint32_t rounds)
{
    uint32_t a = 1u, b = 2u;
    float sum = 0.0f;
    for (uint32_t n = 0u; n < rounds; n++) {
        a = (a & 1u) ? (a >> 1u) ^ 0xEDB88320u : a + b;
        b = (b > a) ? b - a : b + n;
        sum += (float)(a & 3u);
    }
    return a ^ b ^ (uint32_t)sum;
}

static uint32_t time_loop(uint32_t turns)
{
    const uint32_t start = board_cycles();
    __asm volatile(".syntax unified\n.balign 4\n1: subs %0, #1\n bne 1b" : "+l"(turns) : : "cc");
    return board_cycles() - start;
}

__attribute__((noinline)) static uint32_t use_stack(void)
{
    volatile uint8_t frame[600];
    frame[0] = 1u;
    return frame[0];
}

static void send_scans(uint32_t count)
{
    uint16_t counts[ELECTRODES];
    uint16_t *const kept = (uint16_t *)buffer;
    for (uint32_t n = 0u; n < count; n++) {
        while (!board_scan_read(counts)) {
            board_idle();
        }
        kept[n % 256u] = counts[n % ELECTRODES];
    }
    board_scan_stop();
    board_serial_write(buffer, 2u * count);
}

int main(void)
{
    board_init();
    for (;;) {
        char letter;
        uint32_t words[2];
        receive(&letter, 1u);
        receive(words, sizeof words);
        const uint32_t first = words[0], second = words[1];
        switch (letter) {
        case 'i':
            send(initialised), send(board_clock_hz()), send(board_is_emulated());
            send(board_serial_losses()), send(board_scan_losses()), send(board_stack_used());
            send(board_flash_size());
            break;
        case 'b': /* Compute while `second` bytes arrive, then return them. */
            board_scan_start(queue, DEPTH, ELECTRODES, 500u);
            words[0] = compute(first);
            board_scan_stop();
            receive(buffer, second);
            send(words[0]);
            board_serial_write(buffer, second);
            break;
        case 's':
            board_scan_start(queue, DEPTH, ELECTRODES, 500u);
            send_scans(first);
            break;
        case 't':
            send(time_loop(first));
            break;
        case 'k':
            send(use_stack());
            break;
        case 'p':
            words[0] = second, words[1] = ~second;
            send(board_flash_program(first, (const uint8_t *)words));
            break;
        case 'e':
            send(board_flash_erase(first));
            break;
        case 'r':
            send(board_flash_read(first, buffer, second));
            board_serial_write(buffer, second);
            break;
        case 'm':
            send(*(const uint32_t *)(const void *)&board_flash_memory()[first]);
            break;
        default:
            break;
        }
    }
}
