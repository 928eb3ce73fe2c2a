#include "cli/analyses/request_windows.h"

#include "lib/events/request_events.h"
#include "lib/events/selftrace_fields.h"

/* Of a window, so much at each end stands for half of the gap beside it. */
#define EDGE_NS (500 * NS_PER_MS)
/* One that outlasts its window is worth showing from this age. */
#define LONG_REQUEST_NS NS_PER_S
#define FARTHEST_NEIGHBOUR 64
#define LONGEST_WINDOW_NS (UINT64_C(1) << 60)

void request_windows_take(struct request_windows *windows, const struct model_event *event)
{
    struct request_window_fields told = decode_request_window(event->raw);
    if (!told.whole || event->time_ns < 0)
        return;
    struct window window = {event->time_ns - (int64_t)MIN(told.OpenNanoseconds, LONGEST_WINDOW_NS),
                            event->time_ns};
    size_t count = windows->all.count;
    int64_t reached_ns = count > 0 ? windows->all.items[count - 1].to_ns : INT64_MIN;
    if (count > 0 && windows->goes_on && time_between(reached_ns, window.from_ns) < NS_PER_MS)
        windows->all.items[count - 1].to_ns = MAX(reached_ns, window.to_ns);
    else if ((told.State == REQUEST_WINDOW_OPEN || told.OpenNanoseconds > 0) &&
             window.from_ns >= reached_ns)
        VEC_PUSH(&windows->all, window);
    windows->is_told = true;
    windows->goes_on = told.State == REQUEST_WINDOW_OPEN;
    windows->ends_session = told.State == REQUEST_WINDOW_ENDED;
    windows->closed_count += told.State == REQUEST_WINDOW_CLOSED;
}

/* The moments in it at which a request of this length can start, to be whole and selected. */
static struct window starts_in(struct window window, uint64_t length, struct window selected)
{
    int64_t last = window.to_ns - (int64_t)MIN(length, window_length(window));
    return (struct window){MAX(window.from_ns, selected.from_ns), MIN(last, selected.to_ns)};
}

/* Up to the middle between it and the next window that can hold such a request, else to the end. */
static uint64_t gap_beside(const struct request_windows *windows, size_t index, bool is_after,
                           uint64_t length, struct window selected)
{
    struct window own = starts_in(windows->all.items[index], length, selected);
    size_t count = is_after ? windows->all.count - 1 - index : index;
    for (size_t step = 1; step <= count; step++) {
        struct window window = windows->all.items[is_after ? index + step : index - step];
        struct window other = starts_in(window, length, selected);
        if (window_length(other) > 0 ||
            (step == FARTHEST_NEIGHBOUR && step < count && window_holds(selected, window.from_ns)))
            return (is_after ? time_between(own.to_ns, other.from_ns)
                             : time_between(other.to_ns, own.from_ns)) /
                   2;
        if (step == FARTHEST_NEIGHBOUR)
            break;
    }
    return is_after ? time_between(own.to_ns, selected.to_ns)
                    : time_between(selected.from_ns, own.from_ns);
}

/* A slow request fits a window less often than a quick one, and so stands for more. */
static double weight_of(const struct request_windows *windows, size_t index,
                        const struct net_operation *operation, struct window selected)
{
    uint64_t length = net_duration(operation);
    struct window starts = starts_in(windows->all.items[index], length, selected);
    /* One that only just fits would stand for any number. */
    uint64_t edge = MAX(MIN(window_length(starts), EDGE_NS), MIN(length / 4, EDGE_NS) + 1);
    double weight = 1;
    if (time_between(starts.from_ns, operation->start_ns) <= edge)
        weight += (double)gap_beside(windows, index, false, length, selected) / (double)edge;
    if (time_between(operation->start_ns, starts.to_ns) <= edge)
        weight += (double)gap_beside(windows, index, true, length, selected) / (double)edge;
    return weight;
}

static void cut_off(struct net_operation *operation, int64_t time_ns)
{
    if (!operation->stopped || operation->stop_ns > time_ns) {
        operation->stopped = false;
        operation->stop_ns = time_ns;
    }
}

void request_windows_weigh(struct request_windows *windows, struct net_log *log,
                           struct window selected, bool has_ef)
{
    if (!windows->is_told)
        return;
    size_t count = windows->all.count;
    if (count > 0 && windows->goes_on)
        windows->all.items[count - 1].to_ns = INT64_MAX;
    else if (count > 0 && windows->ends_session)
        selected.to_ns = MIN(selected.to_ns, windows->all.items[count - 1].to_ns);
    size_t at_start = VEC_COUNT_UP_TO(&windows->all, from_ns, selected.from_ns);
    bool is_covered = at_start > 0 && windows->all.items[at_start - 1].to_ns >= selected.to_ns;
    log->is_estimated = !is_covered && (count != 1 || windows->closed_count > 0);
    VEC_FOREACH (operation, &log->operations) {
        size_t index = VEC_COUNT_UP_TO(&windows->all, from_ns, operation->start_ns);
        if (index-- == 0) {
            operation->selected = false;
            continue;
        }
        struct window window = windows->all.items[index];
        operation->may_lack_queries =
            has_ef && time_between(window.from_ns, operation->start_ns) < EF_SILENCE_NS;
        if (window.to_ns != INT64_MAX) {
            cut_off(operation, window.to_ns);
            operation->selected &= operation->stopped || net_duration(operation) >= LONG_REQUEST_NS;
        }
        if (log->is_estimated && operation->stopped && operation->request == 0)
            operation->weight = (float)weight_of(windows, index, operation, selected);
    }
}
