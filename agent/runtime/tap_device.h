/*
 * Plays the kernel's part of user_events for the runtime, which then hands over each event on the
 * thread that raises it. Its calls for any other tracepoint go to the kernel as they are.
 */
#pragma once

#include <stdint.h>
#include <sys/uio.h>

#include "lib/base/error.h"

enum {
    TAP_CHANNELS = 64,
    TAP_NAME_SIZE = 32
};

/* For the port's thread, before any session that writes to tracepoints, real ones included. */
bool tap_device_install(struct error *error);
/* For the port's thread: a descriptor for the runtime to hold, or -1. */
int tap_device_open(struct error *error);

/* Takes an event on the thread that raises it: raised_add, or one that decides first. */
typedef bool tap_raiser(uint32_t channel, uint32_t depth, const struct iovec *pieces, size_t count);

/* For the collector. Returns a channel, or 0 where all are in use, and its tracepoint's name. */
uint32_t tap_channel_open(uint32_t depth, tap_raiser *raiser, char name[TAP_NAME_SIZE]);
/* The events that found no room, since the last call. */
uint64_t tap_channel_take_dropped(uint32_t channel);
void tap_channel_close(uint32_t channel);
