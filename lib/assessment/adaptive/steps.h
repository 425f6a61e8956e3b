/* The sums of each step of learning, which passes.c gathers and learner.c solves. */
#ifndef MOOSE_ASSESSMENT_ADAPTIVE_STEPS_H
#define MOOSE_ASSESSMENT_ADAPTIVE_STEPS_H

#include "assessment/adaptive/learner.h"

/* The survey takes the moments of this many predictors at a time with the prediction, so that its
 * cost is linear in their number. There is always one such slice. */
enum {
    SURVEY_COLUMNS = 30
};

static inline size_t survey_slices(size_t predictors)
{
    return (max_size(predictors, 1) + SURVEY_COLUMNS - 1) / SURVEY_COLUMNS;
}

static inline struct moments survey_slice(size_t predictors, size_t slice, const double *sums)
{
    const struct layout whole = layout_of(min_size(predictors, SURVEY_COLUMNS), true);
    const struct layout own =
        layout_of(min_size(predictors - slice * SURVEY_COLUMNS, SURVEY_COLUMNS), true);
    return moose__moments_over(&own, (double *)sums + slice * moose__moments_doubles(&whole));
}

/* Here u is the residual, and the products of the bias's features are weighted. */
struct bias_sums {
    struct range *extents; /* these merge by widening, and the rest add */
    double *totals;        /* of w u^2, and of the shares that the fit has left */
    double *cross;
    struct panel gram, noise_grams[2];
    size_t doubles;
};

static inline struct bias_sums bias_sums(const struct feature_layout *layout, const double *data)
{
    const size_t sizes[] = {padded(2 * layout->picked),
                            ROW_GROUP,
                            padded(layout->bends),
                            panel_doubles(layout->bends, layout->bends),
                            panel_doubles(layout->linear, layout->linear),
                            panel_doubles(layout->curves, layout->curves)};
    double *parts[6];
    size_t doubles = 0;
    for (size_t part = 0; part < 6; doubles += sizes[part++]) {
        parts[part] = data ? (double *)data + doubles : NULL;
    }
    return (struct bias_sums){(struct range *)parts[0],
                              parts[1],
                              parts[2],
                              panel_over(parts[3], layout->bends, layout->bends),
                              {panel_over(parts[4], layout->linear, layout->linear),
                               panel_over(parts[5], layout->curves, layout->curves)},
                              doubles};
}

/* Of r, which is a row's |standardised residual| over the deviation that the log trend so far gives
 * it. */
struct trend_sums {
    double squares, padding[ROW_GROUP - 1];
    double cross[2]
                [2 * MOST_PICKED + ROW_GROUP]; /* with the linear features, and with the curves */
};

struct level_sums {
    double variances; /* relative */
    double absolute;  /* of |z|, over the rows in the shape */
    double shape[SHAPE_KNOTS];
    struct quiet_sums quiet;
    double padding[5];
};

#endif
