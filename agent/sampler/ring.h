/*
 * One thread's buffer of samples. The thread's handler is the only writer, and the collector the
 * only reader. Positions count bytes and never wrap. A writer that finds the ring empty goes back
 * to its start, so that a ring which is drained in time touches a page or two.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/core/sample_context.h"
#include "agent/unwind/walk.h"
#include "lib/base/macros.h"

struct ring_record {
    uint32_t
        size; /* with its frames and context; 0 says that the next record is at the ring's start */
    uint32_t thread_id;
    uint64_t time;
    uint64_t weight_ns;
    uint32_t label;
    uint32_t missed_ns; /* left out of the weight: see missed_ticks.h */
    struct walk walk;
    uint64_t frames[];
};

struct ring {
    uint8_t *bytes;
    size_t size;              /* a power of two */
    _Atomic uint64_t head;    /* the writer's */
    _Atomic uint64_t restart; /* the writer's: nothing before this is unread */
    _Atomic uint64_t tail;    /* the reader's */
};

static inline size_t ring_record_size(uint32_t frame_count)
{
    return sizeof(struct ring_record) + frame_count * sizeof(uint64_t);
}

/* Follows the frames, with CONTEXT_MAX_SIZE bytes of room until the record is committed. */
static inline struct sample_context *ring_record_context(const struct ring_record *record)
{
    return (struct sample_context *)(record->frames + record->walk.frame_count);
}

static inline bool ring_record_has_context(const struct ring_record *record)
{
    return record->size > ring_record_size(record->walk.frame_count);
}

static inline struct ring_record *ring_at(const struct ring *ring, uint64_t position)
{
    return (struct ring_record *)(ring->bytes + (position & (ring->size - 1)));
}

static inline uint64_t ring_next_lap(const struct ring *ring, uint64_t position)
{
    return (position + ring->size - 1) & -ring->size;
}

static inline uint64_t ring_first_unread(const struct ring *ring)
{
    uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_acquire);
    uint64_t restart = atomic_load_explicit(&ring->restart, memory_order_acquire);
    return MAX(tail, restart);
}

/* For the writer: room for a record of up to `frame_count` frames, or NULL where it is full. */
static inline struct ring_record *ring_reserve(struct ring *ring, uint32_t frame_count)
{
    size_t size = ring_record_size(frame_count) + CONTEXT_MAX_SIZE;
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
    uint64_t unread = ring_first_unread(ring);
    uint64_t start = head;
    if (head == unread) {
        start = unread = ring_next_lap(ring, head);
        atomic_store_explicit(&ring->restart, start, memory_order_release);
    } else if ((head & (ring->size - 1)) + size > ring->size) {
        start = ring_next_lap(ring, head);
        if (start + size - unread > ring->size)
            return NULL;
        ring_at(ring, head)->size = 0;
    }
    atomic_store_explicit(&ring->head, start, memory_order_release);
    return start + size - unread <= ring->size ? ring_at(ring, start) : NULL;
}

/* For the writer: publishes the reserved record. Returns the bytes now waiting. */
static inline size_t ring_commit(struct ring *ring, struct ring_record *record, size_t context_size)
{
    record->size = (uint32_t)(ring_record_size(record->walk.frame_count) + context_size);
    uint64_t unread = ring_first_unread(ring);
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed) + record->size;
    atomic_store_explicit(&ring->head, head, memory_order_release);
    return head - unread;
}

/* For the reader: the oldest record, or NULL. It stays until ring_consume. */
static inline const struct ring_record *ring_peek(struct ring *ring)
{
    for (;;) {
        uint64_t head = atomic_load_explicit(&ring->head, memory_order_acquire);
        uint64_t position = ring_first_unread(ring);
        if (position >= head)
            return NULL;
        const struct ring_record *record = ring_at(ring, position);
        if (record->size != 0)
            return record;
        atomic_store_explicit(&ring->tail, ring_next_lap(ring, position), memory_order_release);
    }
}

static inline void ring_consume(struct ring *ring, const struct ring_record *record)
{
    atomic_store_explicit(&ring->tail, ring_first_unread(ring) + record->size,
                          memory_order_release);
}
