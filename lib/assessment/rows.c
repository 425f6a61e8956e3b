#include "assessment/rows.h"

#include "kernels/elementary.h"
#include "kernels/vectorised.h"

void moose__take_row_arrays(struct arena *arena, size_t rows, size_t count, double **arrays[])
{
    double *all = moose__take_unset(arena, panel_stride(rows), count * sizeof(double));
    for (size_t a = 0; a < count; a++) {
        *arrays[a] = all ? all + a * panel_stride(rows) : NULL;
        for (size_t i = rows; all != NULL && i < padded(rows); i++) {
            (*arrays[a])[i] = 0;
        }
    }
}

void moose__take_row_results(struct arena *arena, size_t rows, struct row_results *results)
{
    double **arrays[] = {&results->fitted, &results->residuals, &results->leverage,
                         &results->loo_residuals};
    moose__take_row_arrays(arena, rows, 4, arrays);
}

bool moose__rows_are_finite(const struct assessed_rows *rows)
{
    bool finite = true;
    for (size_t i = 0; i < rows->reader->values.rows; i++) {
        finite &= rows->reader->weight[i] == 0 ||
                  isfinite(rows->results.residuals[i] + rows->results.leverage[i]);
    }
    return finite;
}

struct totalling {
    const struct assessed_rows *rows;
    struct noise_rule rule;
    double *noise, *deviation;
    struct row_totals *totals;
};

VECTORISED(add_terms, const struct totalling *, totalling)
{
    const struct assessed_rows in = *totalling->rows;
    const size_t rows = padded(in.reader->values.rows);
    const double *weight = in.reader->weight;
    const double *root = in.reader->root;
    const double scale = 1 / totalling->rule.unit;
    const double least = totalling->rule.least;
    const double average = totalling->rule.average;
    double *noises = totalling->noise;
    double *deviations = totalling->deviation;

    double total_weight = 0, rss = 0, press = 0, unpredictable = 0, predictable_weight = 0;
    double trace = 0, variance_df = 0, residual_df = 0, noise = 0, seen_noise = 0, estimation = 0;
    double noise_squares = 0, deviation = 0, weighted_deviation = 0;
#pragma omp simd reduction(+ : total_weight, rss, press, unpredictable, predictable_weight, trace,  \
                           variance_df, residual_df, noise, seen_noise, estimation, noise_squares, \
                           deviation, weighted_deviation)
    for (size_t i = 0; i < rows; i++) {
        const double w = weight[i];
        const double any_e = root[i] * (in.results.residuals[i] * scale);
        const double loo = root[i] * (in.results.loo_residuals[i] * scale);
        const double any_h = in.results.leverage[i];
        /* A weight near the least double can make h / w overflow. */
        const double any_q = in.variance[i] < INFINITY ? w * in.variance[i] : any_h;
        const double any_d = in.residual_variance[i];
        const double e = w > 0 ? any_e : 0;
        const double h = w > 0 ? any_h : 0;
        const double q = w > 0 ? any_q : 0;
        const double d = w > 0 ? any_d : 1;
        const double own = e * e / d;
        const double s = noises[i] = d > least ? own : average;
        const double sd = deviations[i] = sqrt(s);
        const bool predictable = fabs(loo) >= 0;

        total_weight += w;
        rss += e * e;
        press += ((w > 0) & predictable) ? loo * loo : 0;
        unpredictable += ((w > 0) & !predictable) ? 1 : 0;
        predictable_weight += predictable ? w : 0;
        trace += h;
        variance_df += q;
        residual_df += w > 0 ? d : 0;
        noise += s;
        seen_noise += h * s;
        estimation += q * s;
        noise_squares += s * s;
        deviation += sd;
        weighted_deviation += w * sd;
    }
    struct row_totals *totals = totalling->totals;
    totals->total_weight += total_weight;
    totals->rss += rss;
    totals->press += press;
    totals->unpredictable += unpredictable;
    totals->predictable_weight += predictable_weight;
    totals->trace += trace;
    totals->variance_df += variance_df;
    totals->residual_df += residual_df;
    totals->noise += noise;
    totals->seen_noise += seen_noise;
    totals->estimation += estimation;
    totals->noise_squares += noise_squares;
    totals->deviation += deviation;
    totals->weighted_deviation += weighted_deviation;
}

/* A logarithm a row would cost more than the rest of a small fit. So the roots of the weights are
 * split into exponents, which add, and mantissas near 1, whose product cannot overflow in a run. */
VECTORISED(add_log_weights, const struct totalling *, totalling)
{
    const struct reader *reader = totalling->rows->reader;
    const size_t run = 1024;
    const size_t rows = padded(reader->values.rows);
    for (size_t start = 0; start < rows; start += run) {
        const double *root = reader->root + start;
        const size_t count = min_size(run, rows - start);
        double product = 1;
        uint64_t exponents = 0;
#pragma omp simd reduction(* : product) reduction(+ : exponents)
        for (size_t i = 0; i < count; i++) {
            uint64_t exponent = 0;
            product *= split_exponent(root[i] > 0 ? root[i] : 1, &exponent);
            exponents += exponent;
        }
        const double powers = (double)exponents - 1023 * (double)count;
        totalling->totals->log_weights += 2 * (log(product) + M_LN2 * powers);
    }
}

void moose__add_row_totals(const struct assessed_rows *rows, const struct noise_rule *rule,
                           double *noise, double *deviation, struct row_totals *totals)
{
    const struct reader *reader = rows->reader;
    const struct totalling totalling = {rows, *rule, noise, deviation, totals};
    add_terms(&totalling);
    moose__kernels()->widen(rows->variance, reader->weight, reader->values.rows,
                            &totals->variances);
    if (reader->sample.weights != NULL) {
        add_log_weights(&totalling);
    }
}
