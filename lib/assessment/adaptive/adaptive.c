/* What the adaptive estimator says about a row. */
#include "assessment/adaptive/adaptive.h"

#include "assessment/saving.h"
#include "linalg/distributions.h"

#include <string.h>

/* A model has levelled off only as far as a row is beyond the data: its gap counts for at most this
 * many deviations of the prediction for each deviation of x. */
static const double STEEPEST_GAP = 2;
static const double LEAST_SHARE = 0.1;

moose_status moose__adaptive_new(size_t predictors, struct arena *owner, struct adaptive **adaptive)
{
    struct adaptive *made = *adaptive = NEW(owner, struct adaptive);
    TRY(moose__arena_status(owner));
    const struct feature_layout layout = made->layout = feature_layout_of(predictors);
    for (size_t j = 0; j < layout.picked; j++) {
        made->columns[j] = j;
        made->extents[j] = (struct range){-INFINITY, INFINITY};
    }
    made->bias = TAKE(&made->arena, double, padded(layout.bends));
    made->trend = TAKE(&made->arena, double, padded(layout.linear));
    made->log_trend = TAKE(&made->arena, double, padded(layout.curves));
    made->gap = TAKE(&made->arena, double, padded(layout.linear));
    made->doubt = take_panel(&made->arena, layout.bends, layout.bends);
    made->shape.mean_absolute = sqrt(M_2_PI); /* the normal's */
    return moose__arena_status(&made->arena);
}

moose_status moose__transfer_adaptive(struct archive *archive, size_t predictors,
                                      struct arena *owner, struct adaptive **adaptive)
{
    if (!moose__optional_section(archive, "ADAPTIVE", *adaptive != NULL)) {
        return MOOSE_OK;
    }
    TRY(*adaptive == NULL ? moose__adaptive_new(predictors, owner, adaptive) : MOOSE_OK);
    struct adaptive *a = *adaptive;
    const struct feature_layout *layout = &a->layout;
    for (size_t j = 0; j < layout->picked; j++) {
        TRANSFER_INTEGER(archive, a->columns[j], predictors - 1);
    }
    moose__transfer_doubles(archive, a->centre, layout->picked + 1);
    moose__transfer_doubles(archive, a->scale, layout->picked + 1);
    moose__transfer_doubles(archive, a->bias, layout->bends);
    moose__transfer_triangle(archive, &a->doubt);
    moose__transfer_doubles(archive, a->trend, layout->linear);
    moose__transfer_doubles(archive, a->log_trend, layout->curves);
    TRANSFER(archive, &a->mean_noise, &a->level);
    moose__transfer_doubles(archive, a->quiet.logs, QUIET_KNOTS);
    TRANSFER(archive, &a->levelling);
    moose__transfer_doubles(archive, a->gap, layout->linear);
    moose__transfer_doubles(archive, a->extents, 2 * layout->picked);
    moose__transfer_doubles(archive, a->shape.rows, SHAPE_KNOTS);
    TRANSFER(archive, &a->shape.scale, &a->shape.mean_absolute, &a->probability_unit);
    return MOOSE_OK;
}

struct expanding {
    const struct feature_rows *rows;
    size_t j; /* of a picked predictor; the prediction follows them */
    bool bends;
};

/* Every feature is straight or flatter beyond the data, where squares would overshoot. */
VECTORISED(expand_column, const struct expanding *, e)
{
    const struct feature_layout *layout = &e->rows->adaptive->layout;
    const struct panel *work = &e->rows->work;
    const size_t rows = padded(work->rows);
    const double *x = column(work, 1 + e->j);
    const double *f = column(work, layout->prediction);
    double *curve = column(work, layout->curved + 1 + e->j);
    double *size = column(work, layout->curved + layout->linear + e->j);
    double *roots = adaptive_column(e->rows, ADAPTIVE_SPARE);
    /* As one loop, this would spend most of its time waiting for its own results. */
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        roots[i] = sqrt(1 + x[i] * x[i]);
    }
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        size[i] = reduce_log(fabs(x[i]) + roots[i], &curve[i]);
    }
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        size[i] = finish_log(size[i], curve[i]);
        curve[i] = copysign(size[i], x[i]); /* asinh x */
    }
    const size_t step = layout->picked * work->stride;
    if (e->bends && e->j < layout->picked) {
        double *out = column(work, layout->linear + PREDICTION_KINKS + e->j);
#pragma omp simd
        for (size_t i = 0; i < rows; i++) {
            const double rank = x[i] / roots[i];
            out[i] = fabs(x[i]);
            out[i + step] = rank * f[i];
            out[i + 2 * step] = rank * fabs(f[i]);
        }
    }
    for (size_t kink = 0; e->bends && e->j == layout->picked && kink < PREDICTION_KINKS; kink++) {
        double *out = column(work, layout->linear + kink);
        const double at = (double)kink - 1;
#pragma omp simd
        for (size_t i = 0; i < rows; i++) {
            out[i] = fabs(f[i] - at);
        }
    }
}

static void load_columns(const struct feature_rows *rows, moose_matrix from, size_t first, size_t j)
{
    const struct source source = {from, NULL, first, rows->adaptive->centre + j,
                                  rows->adaptive->scale + j};
    const struct panel to = columns(&rows->work, 1 + j, from.cols);
    moose__kernels()->load(&source, &to);
}

void moose__load_features(const struct feature_rows *rows, const moose_matrix *x, size_t first,
                          const double *predictions, bool bends)
{
    const struct feature_layout *layout = &rows->adaptive->layout;
    const size_t *picks = rows->adaptive->columns;
    for (size_t j = 0, end = 0; j < layout->picked; j = end) {
        while (++end < layout->picked && picks[end] == picks[end - 1] + 1) {
        }
        load_columns(rows,
                     (moose_matrix){x->data + (ptrdiff_t)picks[j] * x->col_stride, x->rows, end - j,
                                    x->row_stride, x->col_stride},
                     first, j);
    }
    load_columns(rows, (moose_matrix){predictions, rows->work.rows, 1, 1, 0}, 0, layout->picked);
    for (size_t i = 0; i < padded(rows->work.rows); i++) {
        column(&rows->work, 0)[i] = column(&rows->work, layout->curved)[i] = 1;
    }
    for (size_t j = 0; j <= layout->picked; j++) {
        expand_column(&(struct expanding){rows, j, bends});
    }
}

static void combine(const struct feature_rows *rows, size_t first, size_t count,
                    const double *coefficients, enum adaptive_column to)
{
    const struct panel features = columns(&rows->work, first, count);
    const struct panel out = columns(&rows->work, rows->adaptive->layout.results + to, 1);
    moose__kernels()->multiply(&features, PANEL(coefficients, count, 1, 0), &out);
}

void moose__find_bias(const struct feature_rows *rows)
{
    combine(rows, 0, rows->adaptive->layout.bends, rows->adaptive->bias, ADAPTIVE_BIAS);
}

void moose__find_trends(const struct feature_rows *rows)
{
    const struct adaptive *a = rows->adaptive;
    combine(rows, 0, a->layout.linear, a->trend, ADAPTIVE_TREND);
    combine(rows, a->layout.curved, a->layout.curves, a->log_trend, ADAPTIVE_LOG_TREND);
}

VECTORISED(find_noise, const struct feature_rows *, rows)
{
    const size_t count = padded(rows->work.rows);
    const struct adaptive *a = rows->adaptive;
    const double level = a->level;
    const double *trend = adaptive_column(rows, ADAPTIVE_TREND);
    const double *log_trend = adaptive_column(rows, ADAPTIVE_LOG_TREND);
    double *noise = adaptive_column(rows, ADAPTIVE_NOISE);
    double *doubt = adaptive_column(rows, ADAPTIVE_DOUBT);
    double *quiet = adaptive_column(rows, ADAPTIVE_QUIETNESS);
    double *place = adaptive_column(rows, ADAPTIVE_SPARE);
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const struct relative_noise relative = relative_noise_of(trend[i], log_trend[i]);
        noise[i] = level * relative.variance;
        doubt[i] = at_least(doubt[i], 0);
        place[i] = relative.trend;
        quiet[i] = 1;
    }
    if (has_quiet_region(&a->quiet)) {
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            quiet[i] = quietness(&a->quiet, place[i]);
            noise[i] *= quiet[i];
            doubt[i] *= quiet[i];
        }
    }
}

/* The trends have served, and their columns are free. */
VECTORISED(add_levelling, const struct feature_rows *, rows)
{
    const size_t count = padded(rows->work.rows);
    const double levelling = rows->adaptive->levelling;
    const double *gap = adaptive_column(rows, ADAPTIVE_TREND);
    double *beyond = memset(adaptive_column(rows, ADAPTIVE_LOG_TREND), 0, count * sizeof(double));
    double *doubt = adaptive_column(rows, ADAPTIVE_DOUBT);
    for (size_t j = 0; j < rows->adaptive->layout.picked; j++) {
        const double *x = column(&rows->work, 1 + j);
        const struct range extent = rows->adaptive->extents[j];
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            const double excess = x[i] - at_most(at_least(x[i], extent.least), extent.greatest);
            beyond[i] += excess * excess;
        }
    }
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        doubt[i] += levelling * at_most(gap[i] * gap[i], STEEPEST_GAP * STEEPEST_GAP * beyond[i]);
    }
}

/* An outcome of 0 or 1 has the variance that its mean gives it, and that mean's doubt changes no
 * expected error. A bias may take a probability only so near to 0 or 1. */
VECTORISED(use_probabilities, const struct feature_rows *, rows)
{
    const struct adaptive *a = rows->adaptive;
    const size_t count = padded(rows->work.rows);
    const double unit = a->probability_unit;
    const double centre = a->centre[a->layout.picked];
    const double deviation = 1 / a->scale[a->layout.picked];
    const double *standardised = column(&rows->work, a->layout.prediction);
    double *bias = adaptive_column(rows, ADAPTIVE_BIAS);
    double *noise = adaptive_column(rows, ADAPTIVE_NOISE);
    double *doubt = adaptive_column(rows, ADAPTIVE_DOUBT);
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const double prediction = centre + deviation * standardised[i];
        const double given = at_most(at_least(prediction, 0), 1);
        const double mean = at_most(at_least(prediction + bias[i] * unit, given * LEAST_SHARE),
                                    1 - (1 - given) * LEAST_SHARE);
        bias[i] = (mean - prediction) / unit;
        noise[i] = mean * (1 - mean) / unit / unit;
        doubt[i] = 0;
    }
}

void moose__evaluate_adaptive(const struct feature_rows *rows)
{
    const struct adaptive *a = rows->adaptive;
    const struct panel features = columns(&rows->work, 0, a->layout.bends);
    moose__find_bias(rows);
    moose__kernels()->quadratic(&features, &a->doubt, adaptive_column(rows, ADAPTIVE_DOUBT));
    moose__find_trends(rows);
    find_noise(rows);
    if (a->probability_unit > 0) {
        use_probabilities(rows);
    } else if (a->levelling > 0) {
        combine(rows, 0, a->layout.linear, a->gap, ADAPTIVE_TREND);
        add_levelling(rows);
    }
}

/* The z that has `outside` rows beyond it, on the side of `sign`. A knot's rows lie evenly about
 * it. */
static double tail_value(const struct residual_shape *shape, double outside, int sign)
{
    size_t step = 0;
    double rows = shape->rows[sign < 0 ? 0 : SHAPE_KNOTS - 1];
    for (; step + 1 < SHAPE_KNOTS && rows < outside; step++) {
        outside -= rows;
        rows = shape->rows[sign < 0 ? step + 1 : SHAPE_KNOTS - 2 - step];
    }
    const double inwards = fmax((double)step - 0.5 + outside / rows, 0.5);
    const double value = sign * (1 - 2 * fmin(inwards, SHAPE_KNOTS - 1.5) / (SHAPE_KNOTS - 1));
    return shape->scale * SHAPE_WIDTH * value / (1 - fabs(value));
}

/* Of n rows and a new one, the new one is equally likely to have any rank. */
struct range moose__shape_interval(const struct residual_shape *shape, double level, double df)
{
    double rows = 0;
    for (size_t knot = 0; knot < SHAPE_KNOTS; knot++) {
        rows += shape->rows[knot];
    }
    const double outside = (1 - level) / 2 * (rows + 1) - 0.5;
    if (outside >= 1) {
        return (struct range){tail_value(shape, outside, -1), tail_value(shape, outside, 1)};
    }
    const double quantile = moose__t_quantile(level, df);
    const double resolved = 1 - 3 / (rows + 1);
    if (!(resolved >= 0.5)) {
        return (struct range){-quantile, quantile};
    }
    const double stretch = quantile / moose__t_quantile(resolved, df);
    return (struct range){fmin(-quantile, stretch * tail_value(shape, 1, -1)),
                          fmax(quantile, stretch * tail_value(shape, 1, 1))};
}
