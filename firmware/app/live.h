/* The live chain: scan, front end, inference, result. It does nothing without a foil. */
#ifndef LIVE_H
#define LIVE_H

typedef enum {
    LIVE_OFF,      /* a host has the front end and the model to itself */
    LIVE_TEXT,     /* no host: each result is a line of text */
    LIVE_GESTURES, /* each result is an event */
    LIVE_SCANS     /* no results: each batch of raw scans is an event */
} live_mode;

/* Asking for the present mode changes nothing. */
void live_set_mode(live_mode wanted);

/* Processes one scan, if one waits. */
void live_poll(void);

#endif
