#include "cli/report/spread.h"

#include "cli/model/stacks.h"

#define LONGEST_NS 1e19

void spread_add_estimate(struct spread *spread, uint64_t ns, double weight)
{
    VEC_PUSH(&spread->values, (struct spread_value){ns, weight});
    spread->count += weight;
    add_saturating(&spread->sum, weight == 1 ? ns : (uint64_t)MIN((double)ns * weight, LONGEST_NS));
    spread->sorted = false;
}

void spread_add(struct spread *spread, uint64_t ns)
{
    spread_add_estimate(spread, ns, 1);
}

static int shortest_first(const void *left, const void *right)
{
    return ORDER_OF(((const struct spread_value *)left)->ns,
                    ((const struct spread_value *)right)->ns);
}

struct cell spread_percentile(struct spread *spread, size_t percent)
{
    if (!spread->sorted)
        VEC_SORT(&spread->values, shortest_first);
    spread->sorted = true;
    double rank = 0;
    struct cell found = AS_UNKNOWN;
    for (size_t i = 0; i < spread->values.count && 100 * rank < spread->count * (double)percent;
         i++) {
        found = AS_DURATION(spread->values.items[i].ns);
        rank += spread->values.items[i].weight;
    }
    return found;
}

struct cell estimated_count(double count)
{
    return AS_COUNT((uint64_t)MIN(count + 0.5, LONGEST_NS));
}

void spread_release(struct spread *spread)
{
    VEC_RELEASE(&spread->values);
}
