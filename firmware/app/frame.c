#include "app/frame.h"

#include <string.h>

#include "board.h"
#include "store/bytes.h"
#include "store/crc32.h"

/* COBS turns each zero into the distance to the next, and adds one such code at the front. */
#define CODE_AT 1u
#define EMPTY_END (FRAME_PAYLOAD_AT + FRAME_CRC_SIZE)
#define FULL_END (EMPTY_END + FRAME_MAX_PAYLOAD)

static uint32_t checksum(const frame *of)
{
    const size_t count = (FRAME_PAYLOAD_AT - FRAME_SEQUENCE_AT) + of->size;
    return crc32_extend(0u, &of->bytes[FRAME_SEQUENCE_AT], count);
}

static bool decode(frame *in, size_t end)
{
    if ((end < EMPTY_END) || (end > FULL_END)) {
        return false;
    }
    size_t at = CODE_AT;
    while (at < end) {
        const size_t code = in->bytes[at];
        in->bytes[at] = 0u;
        at += code;
    }
    in->size = end - EMPTY_END;
    const uint32_t sent = bytes_get(&in->bytes[end - FRAME_CRC_SIZE], FRAME_CRC_SIZE);
    return (at == end) && (sent == checksum(in));
}

frame_event frame_feed(frame_reader *reader, uint8_t byte)
{
    const size_t end = CODE_AT + reader->received;
    frame_event event = FRAME_NOT_YET;
    if (byte != 0u) {
        /* One byte past the largest frame is kept, which marks it as too long. */
        if (end <= FULL_END) {
            reader->content.bytes[end] = byte;
            reader->received++;
        }
    } else if (reader->received > 0u) {
        reader->received = 0u;
        event = decode(&reader->content, end) ? FRAME_READY : FRAME_DAMAGED;
    } else {
        /* The zero that opens a frame. */
    }
    return event;
}

void frame_put(frame *out, size_t size, uint32_t value)
{
    bytes_put(&out->bytes[FRAME_PAYLOAD_AT + out->size], size, value);
    out->size += size;
}

void frame_put_bytes(frame *out, const void *bytes, size_t count)
{
    (void)memcpy(&out->bytes[FRAME_PAYLOAD_AT + out->size], bytes, count);
    out->size += count;
}

void frame_put_text(frame *out, const char *text, size_t most)
{
    frame_put_bytes(out, text, bytes_text_length(text, most));
}

void frame_send(frame *out, uint8_t sequence, uint8_t kind)
{
    const size_t end = EMPTY_END + out->size;
    out->bytes[0] = 0u;
    out->bytes[CODE_AT] = 0u;
    out->bytes[FRAME_SEQUENCE_AT] = sequence;
    out->bytes[FRAME_KIND_AT] = kind;
    bytes_put(&out->bytes[end - FRAME_CRC_SIZE], FRAME_CRC_SIZE, checksum(out));
    out->bytes[end] = 0u;

    size_t next_zero = end;
    for (size_t at = end - 1u; at >= CODE_AT; at--) {
        if (out->bytes[at] == 0u) {
            out->bytes[at] = (uint8_t)(next_zero - at);
            next_zero = at;
        }
    }
    frame_resend(out);
}

void frame_resend(const frame *out)
{
    board_serial_write(out->bytes, EMPTY_END + out->size + 1u);
}
