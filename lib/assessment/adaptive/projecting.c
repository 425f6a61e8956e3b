/* The adaptive estimator's part of a projection. */
#include "assessment/projection.h"

struct adapting {
    const struct feature_rows *features;
    const moose_projection *projection;
    const struct estimating *estimating;
    const struct new_rows *rows;
    struct projection_totals *totals;
};

/* E|b + sz| for a normal z, to within 1%, with s such that E|sz| is `absolute`. */
static inline double mean_absolute_error(double bias, double absolute)
{
    const double t = at_most(fabs(bias) / at_least(absolute, DBL_MIN), 30);
    return fabs(bias) + absolute * plain_exp(-t - 0.2 * t * t);
}

VECTORISED(adapt_rows, const struct adapting *, a)
{
    const struct estimating e = *a->estimating;
    const struct projected_rows *arrays = &a->projection->arrays;
    const size_t first = a->rows->reader->first;
    const size_t rows = padded(a->rows->reader->values.rows);
    const double mean = a->projection->summary.mean;
    const double per_deviation = e.adaptive->shape.mean_absolute;
    const double binary = e.adaptive->probability_unit;
    const double *weight = a->rows->reader->weight;
    const double *predictions = arrays->predictions + first;
    const double *variance = a->rows->variance;
    const double *between = a->rows->between ? a->rows->between : variance;
    const double grouped = a->rows->between != NULL;
    const double *found_bias = adaptive_column(a->features, ADAPTIVE_BIAS);
    const double *found_noise = adaptive_column(a->features, ADAPTIVE_NOISE);
    const double *found_doubt = adaptive_column(a->features, ADAPTIVE_DOUBT);
    const double *quiet = adaptive_column(a->features, ADAPTIVE_QUIETNESS);
    double *counted = adaptive_column(a->features, ADAPTIVE_SPARE);
    double *noise = arrays->noise + first;
    double *estimation = arrays->estimation + first;
    double *bias = arrays->bias + first;
    double *leverage = arrays->leverage + first;
    double squares = 0, doubts = 0, absolute = 0, gaps = 0, signal = 0;
#pragma omp simd reduction(+ : squares, doubts, absolute, gaps, signal)
    for (size_t i = 0; i < rows; i++) {
        const double w = weight[i];
        const double gap = predictions[i] - mean;
        const double q = variance[i];
        const struct adapted_row row =
            adapted_row(&e, found_bias[i], found_noise[i], found_doubt[i], quiet[i], q,
                        grouped * between[i], w > 0 ? w : NAN);
        const double used = ((w > 0) & (fabs(gap) <= DBL_MAX)) ? w : 0;
        const double square = row.bias * row.bias;
        const double spread = per_deviation * per_deviation * row.noise +
                              M_2_PI * at_least(row.estimation - square, 0);
        const double error = mean_absolute_error(row.bias, sqrt(spread));
        const double exact =
            row.bias * (1 - 2 * predictions[i]) + 2 * predictions[i] * (1 - predictions[i]);
        const double h = w * at_least(q, 0);
        leverage[i] = w > 0 ? h : 0;
        noise[i] = row.noise;
        estimation[i] = row.estimation;
        bias[i] = row.bias;
        counted[i] = used;
        squares += used > 0 ? used * square : 0;
        doubts += used > 0 ? used * row.doubt : 0;
        absolute += used > 0 ? used * (binary > 0 ? exact : error) : 0;
        gaps += used > 0 ? used * row.bias : 0;
        signal += used > 0 ? used * row.bias * (2 * gap + row.bias) : 0;
    }
    a->totals->adaptive.bias += squares;
    a->totals->adaptive.doubt += doubts;
    a->totals->adaptive.absolute += absolute;
    /* R2 needs the expected outcomes, which are the predictions plus their bias. */
    a->totals->gap += isnan(e.error_unit) ? 0 : gaps;
    a->totals->signal += isnan(e.error_unit) ? 0 : signal;
}

void moose__adapt_rows(const moose_projection *projection, const struct estimating *estimating,
                       const struct new_rows *rows, struct projection_totals *totals)
{
    const struct reader *reader = rows->reader;
    const struct feature_layout *layout = &estimating->adaptive->layout;
    const struct feature_rows features = {
        estimating->adaptive,
        columns(&reader->spare, reader->spare.cols - layout->cols, layout->cols)};
    moose__load_features(&features, rows->x, reader->first,
                         projection->arrays.predictions + reader->first, true);
    moose__evaluate_adaptive(&features);
    for (size_t i = 0; estimating->unknowns != NULL && i < reader->values.rows; i++) {
        adaptive_column(&features, ADAPTIVE_DOUBT)[i] +=
            without_marks(estimating->unknowns->novel[reader->first + i] +
                          estimating->unknowns->filled[reader->first + i]);
    }
    adapt_rows(&(struct adapting){&features, projection, estimating, rows, totals});

    const struct panel linear = columns(&features.work, 1, layout->picked + 1);
    moose__kernels()->scale_rows(&linear, adaptive_column(&features, ADAPTIVE_SPARE));
    moose__kernels()->add_dots(&linear, column(&features.work, 0), totals->adaptive.means);
}
