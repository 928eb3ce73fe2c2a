#include "cli/analyses/request_windows.h"

#include "lib/events/request_events.h"
#include "lib/events/selftrace_fields.h"

/* Of a window, so much at each end stands for half of the gap beside it. */
#define EDGE_NS (500 * NS_PER_MS)
/* One that outlasts its window is worth showing from this age. */
#define LONG_REQUEST_NS NS_PER_S
/* The server's rate is taken to go on for so long beyond its readings. */
#define TALLY_REACH_NS (3 * NS_PER_S)
#define FARTHEST_NEIGHBOUR 64
#define LONGEST_WINDOW_NS (UINT64_C(1) << 60)

static void take_tally(struct request_windows *windows, struct request_tally tally)
{
    size_t count = windows->tallies.count;
    struct request_tally last =
        count > 0 ? windows->tallies.items[count - 1] : (struct request_tally){0};
    if (tally.count > 0 && tally.count >= last.count && tally.time_ns > last.time_ns)
        VEC_PUSH(&windows->tallies, tally);
}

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
    take_tally(windows, (struct request_tally){event->time_ns, told.Begun});
    windows->is_told = true;
    windows->goes_on = told.State == REQUEST_WINDOW_OPEN;
    windows->ended_ns = told.State == REQUEST_WINDOW_ENDED ? event->time_ns : 0;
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

/* Between two readings the rate is taken to be even. There are at least two. */
static double tally_at(const struct request_windows *windows, int64_t time_ns)
{
    size_t after = VEC_COUNT_UP_TO(&windows->tallies, time_ns, time_ns);
    after = MIN(MAX(after, (size_t)1), windows->tallies.count - 1);
    struct request_tally a = windows->tallies.items[after - 1], b = windows->tallies.items[after];
    return (double)a.count + (double)(b.count - a.count) * ((double)time_ns - (double)a.time_ns) /
                                 (double)(b.time_ns - a.time_ns);
}

/* How many requests began outside the windows. Negative where the server's count does not tell. */
static double count_between(const struct request_windows *windows, struct window selected)
{
    if (windows->tallies.count < 2)
        return -1;
    struct window known = {windows->tallies.items[0].time_ns,
                           windows->tallies.items[windows->tallies.count - 1].time_ns};
    double count = 0;
    for (size_t i = 0; i <= windows->all.count; i++) {
        struct window gap = selected;
        if (i > 0)
            gap.from_ns = MAX(gap.from_ns, windows->all.items[i - 1].to_ns);
        if (i < windows->all.count)
            gap.to_ns = MIN(gap.to_ns, windows->all.items[i].from_ns);
        /* Before the first window of all, the session was starting. */
        if (window_length(gap) == 0 ||
            (i == 0 && time_between(gap.to_ns, known.from_ns) > TALLY_REACH_NS))
            continue;
        if (time_between(gap.from_ns, known.from_ns) > TALLY_REACH_NS ||
            time_between(known.to_ns, gap.to_ns) > TALLY_REACH_NS)
            return -1;
        count += tally_at(windows, gap.to_ns) - tally_at(windows, gap.from_ns);
    }
    return count;
}

/*
 * The weights assume that requests come as fast between the windows as in them, but recording
 * slows a service that is at its limit. So they only share out the count that the server gives.
 */
static void fit_to_tally(const struct request_windows *windows, struct net_log *log,
                         struct window selected)
{
    double unrecorded = count_between(windows, selected), assumed = 0;
    if (unrecorded < 0)
        return;
    VEC_FOREACH (request, &log->operations) {
        size_t index = VEC_COUNT_UP_TO(&windows->all, from_ns, request->start_ns);
        if (request->kind != NET_HTTP_SERVER || !window_holds(selected, request->start_ns) ||
            index == 0 || !window_holds(windows->all.items[index - 1], request->start_ns))
            continue;
        assumed += request->weight - 1;
        unrecorded += !request->stopped && net_duration(request) < LONG_REQUEST_NS;
    }
    if (assumed <= 0)
        return;
    log->pace_between_windows = unrecorded / assumed;
    VEC_FOREACH (request, &log->operations) {
        if (request->kind == NET_HTTP_SERVER)
            request->weight = (float)(1 + (request->weight - 1) * log->pace_between_windows);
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
    else if (windows->ended_ns != 0)
        selected.to_ns = MIN(selected.to_ns, windows->ended_ns);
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
    if (log->is_estimated)
        fit_to_tally(windows, log, selected);
}
