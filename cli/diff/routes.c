#include "cli/diff/routes.h"

#include "cli/diff/functions.h"
#include "cli/model/contexts.h"

struct comparison compare_routes(const struct side *sides, enum view view)
{
    struct comparison comparison = {.totals = compare_totals(sides, view)};
    for (size_t index = 0; index < SIDE_COUNT; index++) {
        const struct side *side = &sides[index];
        MAP_FOREACH (entry, &side->routes) {
            const struct route_sums *sums =
                &side->route_sums.items[map_index(&side->routes, entry)];
            const char *name = map_key(&side->routes, entry);
            struct amounts *amounts =
                comparison_add(&comparison, index, name, strlen(name), NULL)->figures;
            double scale = view_infos[view].is_level ? 1 : side->scale;
            amounts->weight[index] = scale * sums->weight[view];
            amounts->squares[index] = scale * scale * sums->squares.of[view];
        }
    }
    comparison.sigmas = noise_sigmas_for(comparison.series.count);
    return comparison;
}

struct change compare_matching_routes(const struct side *sides, enum view view, const char *glob)
{
    SCOPED(comparison) routes = compare_routes(sides, view);
    struct amounts sum = {0};
    MAP_FOREACH (entry, &routes.keys) {
        if (route_matches(glob, map_key(&routes.keys, entry)))
            amounts_add(&sum, routes.series.items[map_index(&routes.keys, entry)].figures);
    }
    return change_of_part(&sum, &routes.totals, NOISE_SIGMAS);
}
