/* Frames on the wire: a zero, then sequence, kind, payload and CRC-32 in COBS, then a zero. */
#ifndef FRAME_H
#define FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* At most 247, so that one COBS code reaches across any frame. */
#define FRAME_MAX_PAYLOAD 160u

/* Where things lie in `bytes`, both before and after encoding. */
#define FRAME_SEQUENCE_AT 2u
#define FRAME_KIND_AT 3u
#define FRAME_PAYLOAD_AT 4u
#define FRAME_CRC_SIZE 4u

typedef struct {
    uint8_t bytes[FRAME_PAYLOAD_AT + FRAME_MAX_PAYLOAD + FRAME_CRC_SIZE + 1u];
    size_t size; /* of the payload */
} frame;

/* Starts as all zeros. */
typedef struct {
    frame content;
    size_t received;
} frame_reader;

typedef enum { FRAME_NOT_YET, FRAME_READY, FRAME_DAMAGED } frame_event;

/* After FRAME_READY, `content` holds the frame until the next byte is fed. */
frame_event frame_feed(frame_reader *reader, uint8_t byte);

/* Add to the payload. The caller keeps it within FRAME_MAX_PAYLOAD. */
void frame_put(frame *out, size_t size, uint32_t value);
void frame_put_bytes(frame *out, const void *bytes, size_t count);
void frame_put_text(frame *out, const char *text, size_t most);

/* Encodes in place and transmits. frame_resend transmits that again. */
void frame_send(frame *out, uint8_t sequence, uint8_t kind);
void frame_resend(const frame *out);

#endif
