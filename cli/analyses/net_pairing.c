#include "cli/analyses/net_pairing.h"

/* The operations of one id and kind, by their starts. Those in [stopped, started) are open. */
struct queue {
    struct net_operation *items;
    size_t count;
    size_t started;
    size_t stopped;
    size_t judged;   /* nothing was open when this one started */
    size_t failures; /* that wait for their Stop */
    size_t suspect;  /* the first so many may have taken the end of one that began unrecorded */
};

static uint64_t queue_key(uint32_t activity, enum net_kind kind)
{
    return (uint64_t)activity * NET_KIND_COUNT + kind;
}

static uint64_t operation_key(const struct net_operation *operation)
{
    return queue_key(operation->activity, operation->kind);
}

static uint64_t end_key(const struct net_end *end)
{
    return queue_key(end->activity, end->kind);
}

static int operations_in_order(const void *left, const void *right)
{
    const struct net_operation *a = left;
    const struct net_operation *b = right;
    int order = ORDER_OF(operation_key(a), operation_key(b));
    return order ? order : ORDER_OF(a->start_ns, b->start_ns);
}

static int ends_in_order(const void *left, const void *right)
{
    const struct net_end *a = left;
    const struct net_end *b = right;
    if (end_key(a) != end_key(b))
        return ORDER_OF(end_key(a), end_key(b));
    return a->time_ns != b->time_ns ? ORDER_OF(a->time_ns, b->time_ns)
                                    : ORDER_OF(a->stops, b->stops);
}

/* `closed`: the ends that these operations took are all theirs, and none is missing. */
static void cast_doubt(struct net_operation *items, size_t count, bool closed)
{
    bool whole = closed;
    bool one_target = true;
    bool one_outcome = true;
    for (const struct net_operation *each = items; each < items + count; each++) {
        whole &= each->selected;
        one_target &= each->pattern == items->pattern;
        one_outcome &=
            !each->stopped || (each->status == items->status && each->failed == items->failed);
    }
    unsigned doubts = NET_DOUBT_OWN;
    if (!whole)
        doubts |= NET_DOUBT_KIND_TIME | (one_outcome ? 0 : NET_DOUBT_KIND_OUTCOME);
    if (!whole || !one_target)
        doubts |= NET_DOUBT_TARGET_TIME | (one_outcome ? 0 : NET_DOUBT_TARGET_OUTCOME);
    if (!one_outcome)
        doubts |= NET_DOUBT_TARGET_TIME;
    if (!closed && !one_target)
        doubts |= NET_DOUBT_TARGET;
    for (size_t i = 0; i < count; i++)
        items[i].doubts |= doubts;
}

static void judge(struct queue *queue)
{
    size_t count = queue->started - queue->judged;
    if (count > 1)
        cast_doubt(queue->items + queue->judged, count, queue->stopped == queue->started);
    queue->judged = queue->started;
}

static void take_end(struct queue *queue, const struct net_end *end)
{
    while (queue->started < queue->count && queue->items[queue->started].start_ns <= end->time_ns)
        queue->started++;
    size_t open = queue->started - queue->stopped;
    if (open == 0) {
        if (end->stops)
            queue->suspect = queue->stopped;
        return;
    }
    if (!end->stops) {
        queue->failures = MIN(queue->failures + 1, open);
        return;
    }
    struct net_operation *operation = &queue->items[queue->stopped++];
    operation->stopped = true;
    operation->stop_ns = end->time_ns;
    operation->stop_thread = end->thread_id;
    operation->status = end->status;
    operation->target = end->target ? end->target - 1 : operation->target;
    /* A failure goes to a Stop without a status, while there may still be one. */
    operation->failed = queue->failures > 0 && (end->status == 0 || queue->failures == open);
    queue->failures -= operation->failed;
    if (open == 1)
        judge(queue);
}

static void finish(struct queue *queue)
{
    if (queue->stopped < queue->started)
        judge(queue);
    if (queue->suspect > 0)
        cast_doubt(queue->items, queue->suspect, false);
}

void net_pair(struct net_log *log)
{
    VEC_SORT(&log->operations, operations_in_order);
    VEC_SORT(&log->ends, ends_in_order);
    size_t next_end = 0;
    for (size_t next = 0; next < log->operations.count;) {
        struct queue queue = {.items = &log->operations.items[next]};
        uint64_t key = operation_key(queue.items);
        for (; next < log->operations.count; next++, queue.count++) {
            if (operation_key(&log->operations.items[next]) != key)
                break;
        }
        for (; next_end < log->ends.count; next_end++) {
            const struct net_end *end = &log->ends.items[next_end];
            if (end_key(end) > key)
                break;
            if (end_key(end) == key)
                take_end(&queue, end);
        }
        finish(&queue);
    }
}
