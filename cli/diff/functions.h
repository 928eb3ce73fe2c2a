/* Two traces' functions as the series of a comparison, in one view. */
#pragma once

#include "cli/diff/comparison.h"
#include "cli/diff/side.h"

#define COMPILED_EXPRESSION "!dynamicClass.lambda_method"

/* The figures of a function. */
enum reckoning {
    RECKON_EXCLUSIVE,
    RECKON_INCLUSIVE,
    RECKON_BLAMED, /* as by model_stack_blame */
};

/* Its comparison_ids are by each model's function. The caller releases it. */
struct comparison compare_functions(const struct side *sides, enum view view);
struct totals compare_totals(const struct side *sides, size_t measure);
/* The stacks with a function whose name holds `text`, in any case. */
struct change compare_stacks_through(const struct side *sides, enum view view, const char *text);
