/* The adaptive estimator: a row's bias, the doubt about it, and its noise (docs/methods.md).
 *
 * Each is a function of a few standardised predictors and the prediction alone, so the same code
 * serves a regression, a smoother and any other model. Errors are in the summary's unit of y, and
 * at the mean weight. */
#ifndef MOOSE_ASSESSMENT_ADAPTIVE_ADAPTIVE_H
#define MOOSE_ASSESSMENT_ADAPTIVE_ADAPTIVE_H

#include "assessment/quiet.h"
#include "assessment/summary.h"
#include "base/archive.h"

enum {
    /* More predictors add little on real data, and the cost is their square. */
    MOST_PICKED = 32,
    PREDICTION_KINKS = 3,
    SHAPE_KNOTS = 129
};

/* The distribution of the standardised residuals z: the rows at each of some evenly spaced values
 * of z / (SHAPE_WIDTH + |z|), from -1 to 1. */
static const double SHAPE_WIDTH = 1.5;

struct residual_shape {
    double rows[SHAPE_KNOTS];
    double scale;         /* what z is still to be multiplied by */
    double mean_absolute; /* of z, so multiplied */
};

/* Where the features of a panel of rows stand. The first are 1, the picked x and the prediction. */
struct feature_layout {
    size_t picked, prediction, linear; /* the last is the number of those first ones */
    size_t bends;                      /* that of all the bias's features */
    size_t curved, curves; /* the first of the noise's, which is 1 again, and their number */
    size_t results;        /* the first of the columns below */
    size_t cols;
};

enum adaptive_column {
    ADAPTIVE_BIAS,
    ADAPTIVE_TREND, /* these two are models of the relative deviation */
    ADAPTIVE_LOG_TREND,
    ADAPTIVE_NOISE,
    ADAPTIVE_DOUBT,
    ADAPTIVE_QUIETNESS,
    ADAPTIVE_SPARE,
    ADAPTIVE_COLUMNS = 8,
    MOST_FEATURE_COLUMNS = 6 * MOST_PICKED + 12 + ADAPTIVE_COLUMNS
};

static inline struct feature_layout feature_layout_of(size_t predictors)
{
    const size_t picked = min_size(predictors, MOST_PICKED);
    const size_t bends = 4 * picked + 2 + PREDICTION_KINKS;
    const size_t curved = round_up(bends, COLUMN_GROUP);
    const size_t results = curved + round_up(2 * picked + 3, COLUMN_GROUP);
    return (struct feature_layout){picked, picked + 1,     picked + 2, bends,
                                   curved, 2 * picked + 3, results,    results + ADAPTIVE_COLUMNS};
}

struct adaptive {
    struct arena arena;
    struct feature_layout layout;
    size_t columns[MOST_PICKED];                            /* of x, increasing */
    double centre[MOST_PICKED + 1], scale[MOST_PICKED + 1]; /* theirs, and the prediction's */
    double *bias, *trend, *log_trend; /* coefficients on the features; padded */
    struct panel doubt;               /* a quadratic form */
    double mean_noise, level;         /* the second is that of a relative variance of 1 */
    struct quiet quiet;
    /* A model that is not linear may level off beyond its data. */
    double levelling; /* 0 for a linear one */
    double *gap;      /* on the linear features: its linear fit, less its prediction */
    struct range extents[MOST_PICKED];
    struct residual_shape shape;
    double
        probability_unit; /* y's, if it is 0 or 1 and the prediction its probability; otherwise 0 */
};

/* With the same noise everywhere, and no bias. It belongs to `owner`. */
moose_status moose__adaptive_new(size_t predictors, struct arena *owner,
                                 struct adaptive **adaptive);

/* An optional section. What is read belongs to `owner`. */
moose_status moose__transfer_adaptive(struct archive *archive, size_t predictors,
                                      struct arena *owner, struct adaptive **adaptive);

/* A panel of rows, with room for their features. */
struct feature_rows {
    const struct adaptive *adaptive;
    struct panel work;
};

static inline double *adaptive_column(const struct feature_rows *rows, enum adaptive_column which)
{
    return column(&rows->work, rows->adaptive->layout.results + which);
}

/* Fills the linear features of the rows of x from `first`, and those of the noise; with `bends`,
 * the bias's too. */
void moose__load_features(const struct feature_rows *rows, const moose_matrix *x, size_t first,
                          const double *predictions, bool bends);

/* Sets the column of the bias; and those of the two trends. */
void moose__find_bias(const struct feature_rows *rows);
void moose__find_trends(const struct feature_rows *rows);

/* Once all the features are loaded: sets every column. The noise and the doubt include the
 * quietness. */
void moose__evaluate_adaptive(const struct feature_rows *rows);

/* A row's relative variance, and its place among the quiet knots. */
struct relative_noise {
    double variance, trend;
};

/* The log trend fits skewed noise better, but can overshoot, so it counts for at most twice the
 * straight one. That alone knows how noise goes on growing, so their mean never falls below it. */
static inline struct relative_noise relative_noise_of(double trend, double log_trend)
{
    const double straight = at_least(1 + trend, NOISE_FLOOR);
    const double curved = at_most(plain_exp(at_least(at_most(log_trend, 30), -30)), 2 * straight);
    const double larger = at_least(curved, straight);
    return (struct relative_noise){(straight * straight + larger * larger) / 2,
                                   (1 + trend + curved) / 2};
}

/* The ends of a central interval for z, which are never narrower than the data can show. `df` is
 * for the tails beyond them. */
struct range moose__shape_interval(const struct residual_shape *shape, double level, double df);

/* What the estimator adds to a projection's totals. */
struct adaptive_totals {
    double bias, doubt,
        absolute; /* weighted sums: of the squared bias, its variance, and |error| */
    double means[MOST_PICKED +
                 5]; /* likewise, of the standardised predictors and prediction; padded */
};

#endif
