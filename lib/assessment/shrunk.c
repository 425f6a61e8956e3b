#include "assessment/shrunk.h"

/* A feature enters once its squared t statistic exceeds this. */
static const double THRESHOLD = 2;
/* The prior precision of a standardised feature's coefficient. */
static const double PRIOR = 10;
/* The slopes go on beyond the data once their squared t statistic exceeds this. */
static const double ESTABLISHED = 4;
/* A feature whose variance is below this share of its mean square, and of that of the terms that
 * cancel in it, is constant to rounding. */
static const double LEAST_VARIATION = 1e-12;

enum {
    ROUNDS = 4 /* of coordinate descent */
};

void moose__start_shrunk(const struct summary *summary, const struct row_totals *totals,
                         struct shrunk *shrunk)
{
    const double scale = totals->deviation > 0 ? 2 * summary->count / totals->deviation : 0;
    *shrunk =
        (struct shrunk){.deviation_scale = scale,
                        .trend_mean = scale * totals->weighted_deviation / summary->total_weight};
}

struct terms {
    const struct summary *summary;
    const struct shrunk *shrunk;
    const struct spread_rows *in;
    const struct panel *out;
};

VECTORISED(fill_terms, const struct terms *, terms)
{
    const struct spread_rows in = *terms->in;
    const size_t rows = padded(terms->out->rows);
    const size_t stride = terms->out->stride;
    const double *weight = in.rows.reader->weight;
    const double given = in.rows.variance != NULL;
    const double *variance = in.rows.variance ? in.rows.variance : weight;
    const double *residual_variance = in.rows.variance ? in.rows.residual_variance : weight;
    const double *residuals = in.rows.variance ? in.rows.results.residuals : weight;
    const double scale = 1 / terms->summary->unit;
    const double per_weight = 1 / terms->summary->total_weight;
    const double deviation_scale = terms->shrunk->deviation_scale;
    const double trend_mean = terms->shrunk->trend_mean;
    double *out = terms->out->data;
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        const double w = weight[i];
        const double h = in.rows.results.leverage[i];
        const double loo = in.rows.results.loo_residuals[i] * scale;
        const double given_q = w * variance[i];
        const double given_d = residual_variance[i];
        const double given_e = residuals[i] * scale;
        const double q = given != 0 ? given_q : h;
        const double d = given != 0 ? given_d : 1 - h;
        const double e = given != 0 ? given_e : loo * (1 - h);
        const double u = deviation_scale * fabs(e) * sqrt(w / d) - 2;
        /* The row's leverage in the trend's fit. */
        const double own = h + w * in.constant[i] * in.constant[i];
        const double share = w * per_weight;
        const double fitted_without =
            (in.y[i] - in.mean) * (1 + in.own_share * share / (1 - share)) - loo;
        const double trend_without = (in.trend[i] - trend_mean - (own - share) * u) / (1 - own);

        const bool used = (w > 0) & (own < 1 - in.leverage_tolerance);
        const double one = used ? 1 : 0;
        const double first = used ? fitted_without : 0;
        const double second = used ? trend_without : 0;
        const double used_q = used ? q : 0;
        out[i + stride * TERM_F] = one;
        out[i + stride * (TERM_F + 1)] = first;
        out[i + stride * (TERM_F + 2)] = second;
        out[i + stride * TERM_U] = used ? u : 0;
        out[i + stride * TERM_FREE_F] = (1 - h) * one;
        out[i + stride * (TERM_FREE_F + 1)] = (1 - h) * first;
        out[i + stride * (TERM_FREE_F + 2)] = (1 - h) * second;
        out[i + stride * TERM_D] = used ? d : 0;
        out[i + stride * TERM_Q_F] = used_q;
        out[i + stride * (TERM_Q_F + 1)] = used_q * first;
        out[i + stride * (TERM_Q_F + 2)] = used_q * second;
    }
}

/* Packs the rows below the floor into two columns that have served, without a branch. */
static void add_quiet_rows(const struct shrunk *shrunk, const struct panel *terms,
                           struct quiet_sums *sums)
{
    const double *used = column(terms, TERM_F);
    const double *centred = column(terms, TERM_F + 2);
    const double *u = column(terms, TERM_U);
    const double per_scale = 1 / shrunk->deviation_scale;
    const double trend_mean = shrunk->trend_mean;
    double *trends = column(terms, TERM_D);
    double *variances = column(terms, TERM_Q_F);
    size_t count = 0;
    for (size_t i = 0; i < terms->rows; i++) {
        const double trend = trends[count] = (centred[i] + trend_mean) / 2;
        const double deviation = (u[i] + 2) * per_scale;
        variances[count] = deviation * deviation;
        count += (trend < NOISE_FLOOR) & (used[i] != 0);
    }
    moose__add_quiet_rows(trends, variances, count, sums);
}

void moose__add_spread(const struct summary *summary, const struct shrunk *shrunk,
                       const struct spread_rows *rows, const struct panel *terms,
                       struct spread_sums *sums)
{
    fill_terms(&(struct terms){summary, shrunk, rows, terms});
    const struct panel all = columns(terms, 0, TERM_COUNT);
    const struct panel leading = columns(&all, TERM_F, 4);
    const struct panel free = columns(&all, TERM_FREE_F, 1 + FEATURES);
    moose__add_products(&leading, &all, PANEL(sums->products[0], 4, TERM_COUNT, 4));
    moose__add_gram(&free, PANEL(sums->free_products[0], 4, 4, 4));
    for (size_t f = 0; f < FEATURES; f++) {
        moose__kernels()->widen(column(&all, TERM_F + 1 + f), column(&all, TERM_F), all.rows,
                                &sums->features[f]);
    }
    if (sums->features[1].least + shrunk->trend_mean < 2 * NOISE_FLOOR && shrunk->trend_mean > 0) {
        add_quiet_rows(shrunk, &all, &sums->quiet);
    }
}

/* The sum over the rows of (a . f) (b . f), weighted as a block of products is. */
static double bilinear(const double block[][4], const double *a, const double *b)
{
    double sum = 0;
    for (size_t j = 0; j <= FEATURES; j++) {
        for (size_t i = 0; i <= FEATURES; i++) {
            sum += a[i] * b[j] * block[max_size(i, j)][min_size(i, j)];
        }
    }
    return sum;
}

/* The sum over the rows of (1 - h) (a . f) times a leading term. */
static double linear(const struct spread_sums *sums, const double *a, enum spread_term term)
{
    double sum = 0;
    for (size_t i = 0; i <= FEATURES; i++) {
        sum += a[i] * sums->products[TERM_FREE_F + i][term];
    }
    return sum;
}

/* Each feature, standardised, as a combination of f. One that is constant becomes 0. */
static void standardise(const struct summary *summary, const struct spread_sums *sums,
                        double features[FEATURES][1 + FEATURES])
{
    const double count = sums->products[TERM_F][TERM_F];
    const double sources[FEATURES] = {framed_square(summary, summary->rss) / summary->total_weight,
                                      1};
    for (size_t c = 0; c < FEATURES; c++) {
        const double mean = sums->products[TERM_F + 1 + c][TERM_F] / count;
        const double square = sums->products[TERM_F + 1 + c][TERM_F + 1 + c] / count;
        if (square - mean * mean > LEAST_VARIATION * (square + sources[c])) {
            features[c][1 + c] = 1 / sqrt(square - mean * mean);
            features[c][0] = -mean * features[c][1 + c];
        }
    }
}

/* Regresses u on the centred columns (1 - h) * feature, shrinking each coefficient. The trend may
 * only enter with a positive one. */
static void regress(const struct spread_sums *sums, double features[FEATURES][1 + FEATURES],
                    double b[FEATURES])
{
    const double count = sums->products[TERM_F][TERM_F];
    const double dispersion = sums->products[TERM_U][TERM_U] / count;
    double gram[FEATURES][FEATURES];
    double moment[FEATURES];
    for (size_t c = 0; c < FEATURES; c++) {
        const double mean = linear(sums, features[c], TERM_F) / count;
        moment[c] = linear(sums, features[c], TERM_U) - mean * sums->products[TERM_U][TERM_F];
        for (size_t other = 0; other < FEATURES; other++) {
            gram[c][other] = bilinear(sums->free_products, features[c], features[other]) -
                             mean * linear(sums, features[other], TERM_F);
        }
    }
    for (size_t step = 0; step < (size_t)ROUNDS * FEATURES; step++) {
        const size_t c = step % FEATURES;
        const double r = moment[c] - gram[c][1 - c] * b[1 - c];
        const double hurdle = THRESHOLD * dispersion * gram[c][c];
        const bool enters = gram[c][c] > 0 && r * r > hurdle && (c == 0 || r > 0);
        b[c] = enters ? (r - hurdle / r) / (gram[c][c] + PRIOR * dispersion) : 0;
    }
}

/* The prior's pull is undone too, since far out a little of a slope is much. */
void moose__set_growth(const struct summary *summary, const double variances[FEATURES],
                       struct shrunk *shrunk)
{
    const double doubt = deviation_doubt(summary, shrunk);
    const double pull = 1 + PRIOR * doubt;
    double t_squared = 0;
    for (size_t c = 0; c < FEATURES; c++) {
        const double b = 2 * shrunk->slope[c] * pull;
        t_squared += b * b * fmax(variances[c], 0) / doubt;
    }
    shrunk->growth = t_squared > ESTABLISHED ? (1 - ESTABLISHED / t_squared) * pull : 0;
}

void moose__finish_shrunk(const struct summary *summary, const struct spread_sums *sums,
                          struct shrunk *shrunk)
{
    double features[FEATURES][1 + FEATURES] = {{0}};
    double b[FEATURES] = {0};
    if (sums != NULL && !is_noiseless(summary) && sums->products[TERM_F][TERM_F] > 0) {
        standardise(summary, sums, features);
        regress(sums, features, b);
    }
    if (sums == NULL || (b[0] == 0 && b[1] == 0)) {
        *shrunk = constant_noise(summary);
        return;
    }

    /* A row's relative variance is v = (deviation . f)^2. */
    double deviation[1 + FEATURES] = {1};
    for (size_t c = 0; c < FEATURES; c++) {
        deviation[0] += b[c] / 2 * features[c][0];
        deviation[1 + c] = shrunk->slope[c] = b[c] / 2 * features[c][1 + c];
        shrunk->least[c] = sums->features[c].least;
        shrunk->greatest[c] = sums->features[c].greatest;
    }
    shrunk->base = deviation[0];

    /* A residual's variance is (1 - h)^2 times its own v, and the rest times the others' mean. */
    const double total_q = sums->products[TERM_Q_F][TERM_F];
    const double mean_v =
        total_q > 0 ? bilinear(sums->products + TERM_Q_F, deviation, deviation) / total_q : 1;
    const double others = sums->products[TERM_D][TERM_F] - sums->free_products[0][0];
    const double expected = bilinear(sums->free_products, deviation, deviation) + others * mean_v;
    shrunk->level = framed_square(summary, summary->rss) / expected;
    shrunk->estimation = shrunk->level * mean_v;
    moose__find_quiet(&sums->quiet, shrunk->level, &shrunk->quiet);
}
