/* The groups of commands. Each fills in the reply's payload and returns the reply's kind. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include <stdint.h>

#include "app/frame.h"
#include "app/protocol.h"

uint8_t model_command(const request *asked, frame *reply);
uint8_t sensor_command(const request *asked, frame *reply);
uint8_t store_command(const request *asked, frame *reply);

/* Adds the cycles that the front end has spent since it was restarted: total, then worst call. */
void sensor_command_report(frame *reply);

/* Drops the examples and changes that were not committed. */
void store_command_abandon(void);

#endif
