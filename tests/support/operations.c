#include "support/operations/trial.h"

const struct operation OPERATIONS[] = {
    {"fit and project", fit_and_project, false},
    {"diagnose", diagnose, false},
    {"stream and load", stream_and_load, false},
    {"fit groups", fit_groups, false},
    {"cluster", cluster_plain_fit, false},
    {"cross-validate", cross_validate, false},
    {"split and score", split_and_score, false},
    {"search", search, false},
    {"expand", expand, false},
    {"trace ridge", trace_ridge, false},
    {"fit a spline", fit_spline, false},
    {"average neighbours", average_neighbours, false},
    {"fit a series", fit_series, false},
    {"fit adaptively", fit_adaptively, false},
    {"stream adaptively", stream_adaptively, false},
    {"monitor", monitor, false},
    {"forecast a series", forecast_series, false},
    {"validate forward", validate_forward, false},
    {"fit many", fit_many, false},
    {"use tables", use_tables, false},
    {"fit wide data", fit_wide, true},
    {"test smoothers", test_smoothers, true},
    {"use matrices", use_matrices, true},
};
const size_t OPERATION_COUNT = sizeof OPERATIONS / sizeof *OPERATIONS;
