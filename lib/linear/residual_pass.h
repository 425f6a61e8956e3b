/* The pass that finds each row's leverage and residual, and gathers all that a model needs but the
 * shrunk estimator: the totals, and the k-by-k sums behind Rohlfs's projection. */
#ifndef MOOSE_LINEAR_RESIDUAL_PASS_H
#define MOOSE_LINEAR_RESIDUAL_PASS_H

#include "linear/remote_rows.h"
#include "linear/training_rows.h"

enum {
    /* After the regressions of enum form comes that of the residuals themselves. */
    CROSS_GRADIENT = FORM_COUNT,
    CROSS_COLUMNS,
    TOTALS_DOUBLES = sizeof(struct row_totals) / sizeof(double)
};

/* The pass's spare columns. */
enum {
    RESIDUAL_CROSS = ROW_COLUMNS,
    RESIDUAL_NOISE = RESIDUAL_CROSS + CROSS_COLUMNS,
    RESIDUAL_DEVIATION,
    RESIDUAL_WEIGHT,
    RESIDUAL_ROOT,
    RESIDUAL_COLUMNS
};

/* The parts of the pass's array of sums. */
struct residual_sums {
    struct row_totals *totals;
    struct panel cross; /* Z' W times each quantity regressed */
    struct panel gram;  /* Z' W diag(s) Z */
};

static inline size_t residual_doubles(const struct layout *layout)
{
    return TOTALS_DOUBLES + panel_doubles(layout->width, CROSS_COLUMNS) +
           panel_doubles(layout->size, layout->size);
}

static inline struct residual_sums residual_sums(const struct layout *layout, double *data)
{
    double *cross = data + TOTALS_DOUBLES;
    double *gram = cross + panel_doubles(layout->width, CROSS_COLUMNS);
    return (struct residual_sums){(struct row_totals *)data,
                                  panel_over(cross, layout->width, CROSS_COLUMNS),
                                  panel_over(gram, layout->size, layout->size)};
}

/* Once the basis and the outcome are settled: starts the summary. */
moose_status moose__start_residuals(moose_model *model, const struct moments *moments,
                                    const struct tally *tally);

/* Fills the fit's per-row arrays too, if it has any, and adds remote rows to `aside` instead of the
 * sums. If `aside` is NULL, the sample is those rows. */
moose_status moose__add_residuals(struct job job, const moose_fit *fit, const struct sample *sample,
                                  struct row_copies *aside, struct gathered *gathered);

/* One panel of that pass, which notes remote rows in `aside` unless that is NULL. */
struct positions;
void moose__add_residual_panel(const moose_fit *fit, const struct noise_rule *rule,
                               struct reader reader, bool has_arrays, struct positions *aside,
                               double *data);

/* Turns the sums into the summary, the forms and the coefficients. */
moose_status moose__finish_residuals(moose_model *model, double *data);

#endif
