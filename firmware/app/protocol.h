/* The numbers of the serial protocol. docs/protocol.md gives each payload. */
#ifndef PROTOCOL_H
#define PROTOCOL_H

#include <stddef.h>
#include <stdint.h>

#define PROTOCOL_VERSION 1u

#define COMMAND_HELLO 0x01u
#define COMMAND_GOODBYE 0x02u
#define COMMAND_HEALTH 0x03u
#define COMMAND_LISTEN 0x04u

#define COMMAND_INFER 0x10u
#define COMMAND_LOAD 0x11u
#define COMMAND_RUN 0x12u
#define COMMAND_RUN_STEPS 0x13u
#define COMMAND_READ 0x14u

#define COMMAND_RESTART 0x20u
#define COMMAND_FEED 0x21u

#define COMMAND_STORE 0x30u
#define COMMAND_DESCRIBE 0x31u
#define COMMAND_EXAMPLE 0x32u
#define COMMAND_ADD 0x33u
#define COMMAND_REFINE 0x34u
#define COMMAND_DELETE 0x35u
#define COMMAND_CLEAR 0x36u
#define COMMAND_FOLLOW 0x37u
#define COMMAND_COMMIT 0x38u
#define COMMAND_RECOGNISE 0x39u

/* Everything the board sends has this bit in its kind, so an echo is never taken for an answer. */
#define FROM_BOARD 0x80u

#define REPLY_OK 0x80u
#define REPLY_DAMAGED 0x81u
#define REPLY_NO_SESSION 0x82u
#define REPLY_UNKNOWN_COMMAND 0x83u
#define REPLY_BAD_REQUEST 0x84u
#define REPLY_STORE 0x90u /* plus a store_status other than STORE_OK */

#define EVENT_GESTURE 0xC0u
#define EVENT_SCANS 0xC1u

#define PACKING_BYTES 0u
#define PACKING_BITS 1u

#define BUFFER_INPUT 0u
#define BUFFER_OUTPUT 1u
#define BUFFER_WORK 2u

#define FRONT_END_NONE 0u
#define FRONT_END_FOIL 1u
#define FRONT_END_SOUND 2u

typedef struct {
    uint8_t command;
    const uint8_t *payload;
    size_t size;
} request;

#endif
