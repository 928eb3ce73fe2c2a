/* The user_events interface of Linux 6.4 and later, which older systems' headers lack. */
#pragma once

#include <stdint.h>
#include <sys/ioctl.h>

#define USER_EVENTS_DEVICE "/sys/kernel/tracing/user_events_data"

struct user_event_registration {
    uint32_t size;
    uint8_t enable_bit;
    uint8_t enable_size;
    uint16_t flags;
    uint64_t enable_address;
    uint64_t description; /* a pointer to "NAME TYPE FIELD;TYPE FIELD" */
    uint32_t write_index; /* the kernel's answer, with which each write starts */
} __attribute__((packed));

struct user_event_removal {
    uint32_t size;
    uint8_t enable_bit;
    uint8_t reserved[3];
    uint64_t enable_address;
} __attribute__((packed));

/* The kernel puts the size of a pointer into these numbers, not that of the structure. */
#define USER_EVENTS_REGISTER _IOWR('*', 0, void *)
#define USER_EVENTS_REMOVE _IOW('*', 2, void *)
