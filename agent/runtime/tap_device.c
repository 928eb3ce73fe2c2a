#include "agent/runtime/tap_device.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/kernel/user_events_abi.h"
#include "agent/runtime/grace_period.h"
#include "agent/runtime/leaked_connections.h"
#include "agent/runtime/runtime_image.h"

#define OUR_PREFIX "selftrace_"
#define TAP_PREFIX OUR_PREFIX "tap_"
/* A channel is its write index. The kernel counts its own from 0. */
#define CHANNEL_TAG UINT32_C(0x5e000000)
#define CHANNEL_TAG_MASK UINT32_C(0xff000000)
enum {
    FEWEST_PIECES = 5 /* the write index, the version, the id and two locations */
};

static struct channel {
    _Atomic uint32_t id; /* 0 while it is free */
    _Atomic uint32_t depth;
    tap_raiser *_Atomic raiser;
    _Atomic uint64_t dropped;
} channels[TAP_CHANNELS];

static bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Returns whether the tracepoint is a channel. */
static bool take_registration(int fd, struct user_event_registration *registration)
{
    const char *name = (const char *)registration->description;
    /* The runtime would leave its copy open in every program that the host starts. */
    if (has_prefix(name, OUR_PREFIX))
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    if (!has_prefix(name, TAP_PREFIX) || registration->enable_size != sizeof(uint32_t))
        return false;
    registration->write_index = (uint32_t)strtoul(name + strlen(TAP_PREFIX), NULL, 16);
    *(_Atomic uint32_t *)registration->enable_address |= UINT32_C(1) << registration->enable_bit;
    return true;
}

/* The request has 32 bits, whatever libc declares. */
static int hook_ioctl(int fd, uint32_t request, void *argument)
{
    if (request == USER_EVENTS_REGISTER && take_registration(fd, argument))
        return 0;
    /*
     * The runtime frees a session's providers right after this, with no regard for a thread that
     * has found its event enabled and is about to look at them. Each session has its own fd.
     */
    if (request == USER_EVENTS_REMOVE)
        grace_period_wait(fd);
    return ioctl(fd, request, argument);
}

static ssize_t hook_writev(int fd, const struct iovec *pieces, int count)
{
    uint32_t id = 0;
    if (count >= FEWEST_PIECES && pieces[0].iov_len == sizeof id)
        memcpy(&id, pieces[0].iov_base, sizeof id);
    if ((id & CHANNEL_TAG_MASK) != CHANNEL_TAG)
        return writev(fd, pieces, count);
    int saved_errno = errno;
    struct channel *channel = &channels[id % TAP_CHANNELS];
    tap_raiser *raiser = channel->raiser;
    if (channel->id == id && !raiser(id, channel->depth, pieces + 1, (size_t)count - 1))
        channel->dropped++;
    errno = saved_errno;
    /*
     * After a short write the runtime sends the definition again. So every event has its own,
     * which alone tells two versions of one id apart, and a drop costs no later event.
     */
    return 0;
}

bool tap_device_install(struct error *error)
{
    if (!runtime_image_is_library())
        return error_set(error, "the runtime is not libcoreclr.so, as in a single-file program");
    runtime_image_try_redirect("recvmsg", (uintptr_t)leaked_connections_recvmsg);
    return runtime_image_redirect("writev", (uintptr_t)hook_writev, error) &&
           runtime_image_redirect("ioctl", (uintptr_t)hook_ioctl, error);
}

int tap_device_open(struct error *error)
{
    int fd = memfd_create("selftrace-events", MFD_CLOEXEC);
    if (fd < 0)
        error_set_system(error, errno, "cannot make a memfd");
    return fd;
}

uint32_t tap_channel_open(uint32_t depth, tap_raiser *raiser, char name[TAP_NAME_SIZE])
{
    static uint32_t serial;
    for (int tries = 0; tries < TAP_CHANNELS; tries++) {
        uint32_t id = CHANNEL_TAG | (++serial & ~CHANNEL_TAG_MASK);
        struct channel *channel = &channels[id % TAP_CHANNELS];
        if (channel->id != 0)
            continue;
        channel->depth = depth;
        channel->raiser = raiser;
        channel->dropped = 0;
        channel->id = id;
        snprintf(name, TAP_NAME_SIZE, TAP_PREFIX "%x", id);
        return id;
    }
    return 0;
}

uint64_t tap_channel_take_dropped(uint32_t channel)
{
    return atomic_exchange(&channels[channel % TAP_CHANNELS].dropped, 0);
}

void tap_channel_close(uint32_t channel)
{
    channels[channel % TAP_CHANNELS].id = 0;
}
