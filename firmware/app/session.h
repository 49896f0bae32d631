/* The conversation with a host: the handshake, and one execution for each request. */
#ifndef SESSION_H
#define SESSION_H

#include <stdint.h>

/* Takes one received byte, and answers if it completes a request. */
void session_feed(uint8_t byte);

#endif
