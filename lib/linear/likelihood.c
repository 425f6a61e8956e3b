/* Let u be a weighted row of the ordinary fit's [Z, e], and v the counted row a lag l before it.
 * With c = step^l, the pair adds (u - c v)'(u - c v) / (1 - c^2) to [Z, e]' C^-1 [Z, e]. That is
 *
 *     (1 + c) / (1 - c) (u - v)'(u - v) / 4 + (1 - c) / (1 + c) (u + v)'(u + v) / 4
 *
 * plus (u'u - v'v) / 2, which telescopes. So two sums for each distinct lag serve every step, and
 * nothing in them cancels as the step nears 1 or -1. The search never reads the rows. */
#include "linear/likelihood.h"

#include "base/groups.h"
#include "linalg/cholesky.h"
#include "linalg/line_search.h"

/* The likelihood can have two peaks, so the search starts from a scan. Both of these are of the
 * step's inverse hyperbolic tangent. */
static const double SCAN_SPACING = 0.4;
static const double STEP_TOLERANCE = 1e-7;
/* A later point of the scan must be better by more than rounding error. */
static const double SCAN_MARGIN = 1e-9;
/* That of a step that is anywhere from -1 to 1. */
static const double GREATEST_VARIANCE = 1.0 / 3;

struct lag {
    double length, pairs;
    double *grams; /* of the pairs' differences, and of their sums */
};

struct likelihood {
    const moose_model *ordinary;
    struct job job;
    struct lag ends; /* the first row and the last, as a pair */
    struct lag *lags;
    size_t count;
    struct panel gram, triangle;
    double *wanted;
    double greatest; /* of the inverse hyperbolic tangent */
};

static size_t gram_doubles(const struct layout *layout)
{
    return panel_doubles(layout->cols, layout->cols);
}

struct pairing {
    const struct panel *rows, *out;
};

/* The differences go in the first half of the columns, and the sums in the second. */
VECTORISED(combine_pairs, const struct pairing *, pairing)
{
    const size_t count = pairing->out->rows;
    for (size_t j = 0; j < pairing->rows->cols; j++) {
        const double *values = column(pairing->rows, j);
        double *differences = column(pairing->out, j);
        double *sums = column(pairing->out, pairing->out->cols / 2 + j);
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            differences[i] = values[2 * i + 1] - values[2 * i];
            sums[i] = values[2 * i + 1] + values[2 * i];
        }
        for (size_t i = count; i < padded(count); i++) {
            differences[i] = sums[i] = 0;
        }
    }
}

/* Panels have an even height, so no pair is split. */
static moose_status add_pairs(void *context, struct reader *reader, void *sums)
{
    const moose_model *ordinary = context;
    const size_t cols = reader->values.cols;
    while (read_whitened(&ordinary->basis, &ordinary->outcome, reader)) {
        struct panel pairs = reader->spare;
        pairs.rows /= 2;
        moose__weigh(reader);
        combine_pairs(&(struct pairing){&reader->values, &pairs});
        for (size_t half = 0; half < 2; half++) {
            const struct panel part = columns(&pairs, half * pairs.cols / 2, cols);
            const struct panel gram = panel_over(
                (double *)sums + half * gram_doubles(&ordinary->basis.layout), cols, cols);
            moose__add_gram(&part, &gram);
        }
    }
    return MOOSE_OK;
}

/* `rows` has the numbers of each pair's rows in turn. */
static moose_status sum_lag(struct job job, const moose_model *ordinary, struct sample sample,
                            const size_t *rows, struct arena *arena, struct lag *lag)
{
    const struct layout *layout = &ordinary->basis.layout;
    lag->grams = TAKE(arena, double, 2 * gram_doubles(layout));
    TRY(moose__arena_status(arena));
    sample.index = rows;
    sample.count = 2 * (size_t)lag->pairs;
    struct sweep sweep = model_sweep(ordinary, &sample);
    sweep.products = 2;
    sweep.spare_columns = 2 * round_up(layout->cols, COLUMN_GROUP);
    sweep.sums_bytes = 2 * gram_doubles(layout) * sizeof(double);
    sweep.total = lag->grams;
    sweep.context = (void *)ordinary;
    sweep.work = add_pairs;
    return moose__sweep(job, &sweep);
}

static moose_status sum_lags(struct job job, struct likelihood *l, const struct sample *sample,
                             const size_t *index, struct arena *arena)
{
    const size_t pairs = sample->count - 1;
    SCRATCH(scratch);
    size_t *rows = TAKE_UNSET(scratch, size_t, 2 * pairs);
    TRY(moose__arena_status(scratch));
    struct groups by_lag = {1, (size_t[]){0, pairs}, NULL};
    if (index[pairs] - index[0] > pairs) {
        for (size_t p = 0; p < pairs; p++) {
            rows[p] = index[p + 1] - index[p];
        }
        TRY(moose__group_rows(rows, NULL, pairs, scratch, &by_lag));
    }
    for (size_t p = 0; p < pairs; p++) {
        const size_t earlier = by_lag.rows ? by_lag.rows[p] : p;
        rows[2 * p] = index[earlier];
        rows[2 * p + 1] = index[earlier + 1];
    }
    l->count = by_lag.count;
    l->lags = TAKE(arena, struct lag, l->count);
    TRY(moose__arena_status(arena));
    for (size_t g = 0; g < l->count; g++) {
        const size_t *own = rows + 2 * by_lag.starts[g];
        l->lags[g] = (struct lag){(double)(own[1] - own[0]), (double)group_size(&by_lag, g), NULL};
        TRY(sum_lag(job_share(job, by_lag.starts[g], by_lag.starts[g + 1], pairs), l->ordinary,
                    *sample, own, arena, &l->lags[g]));
    }
    l->ends.pairs = 1;
    return sum_lag(moose__job_part(job, 1, 1), l->ordinary, *sample,
                   (size_t[]){index[0], index[pairs]}, arena, &l->ends);
}

static void add_lag(const struct likelihood *l, const struct lag *lag, double carry)
{
    const size_t doubles = gram_doubles(&l->ordinary->basis.layout);
    const double ratio = (1 + carry) / (1 - carry);
    moose__kernels()->add_combination(PANEL(lag->grams, doubles, 2, doubles),
                                      (double[]){ratio / 4, 1 / ratio / 4}, l->gram.data);
}

/* Minus twice the logarithm, less a constant: log |C| + log |Z' C^-1 Z| + (n - k) log e' C^-1 e. */
static moose_status deviance_at(void *context, double at, double *deviance)
{
    const struct likelihood *l = context;
    const size_t outcome = l->ordinary->basis.layout.outcome;
    *deviance = 0;
    moose__clear_panel(&l->gram);
    add_lag(l, &l->ends, 0);
    for (size_t g = 0; g < l->count; g++) {
        const double carry = pow(tanh(at), l->lags[g].length);
        add_lag(l, &l->lags[g], carry);
        *deviance += l->lags[g].pairs * log((1 - carry) * (1 + carry));
    }
    size_t failed = 0;
    TRY(moose__sound_cholesky(l->job, &l->gram, &(struct pivot_rule){l->wanted, 0, 0}, &l->triangle,
                              &failed));
    for (size_t j = 0; j <= outcome; j++) {
        const double power = j == outcome ? l->ordinary->summary.residual_df : l->wanted[j];
        const double norm = j == outcome ? sqrt(l->ordinary->outcome.rss) : 1;
        *deviance -= power > 0 ? 2 * power * log(column(&l->triangle, j)[j] * norm) : 0;
    }
    *deviance = failed == SIZE_MAX && isfinite(*deviance) ? *deviance : INFINITY;
    return MOOSE_OK;
}

/* The scan runs downwards, so that a positive step wins where even lags leave the sign unknown. */
static moose_status search(struct job job, struct likelihood *l, double *best_at)
{
    const size_t spaces = 2 * (size_t)ceil(l->greatest / SCAN_SPACING);
    struct probe previous = {l->greatest, INFINITY};
    struct probe above = previous, best = previous, below = previous;
    for (size_t point = 0; point <= spaces; point++) {
        struct probe probe = {l->greatest * (1 - 2 * (double)point / (double)spaces), 0};
        l->job = job_share(job, point, point + 1, spaces + 1);
        TRY(deviance_at(l, probe.at, &probe.value));
        if (probe.value < best.value - SCAN_MARGIN * l->ordinary->summary.count) {
            above = previous;
            best = below = probe;
        } else if (previous.at == best.at) {
            below = probe;
        }
        previous = probe;
    }
    l->job = moose__job_part(job, 1, 1);
    TRY(moose__find_minimum((struct curve){deviance_at, l}, below, best, above, STEP_TOLERANCE,
                            best_at));
    *best_at = fmax(fmin(*best_at, l->greatest), -l->greatest);
    return MOOSE_OK;
}

moose_status moose__estimate_step(struct job job, const moose_model *ordinary,
                                  const struct sample *sample, const size_t *index, double *step,
                                  double *variance)
{
    const struct summary *summary = &ordinary->summary;
    const struct layout *layout = &ordinary->basis.layout;
    *step = 0;
    *variance = is_noiseless(summary) ? 0 : GREATEST_VARIANCE;
    if (is_noiseless(summary) || summary->residual_df < 2) { /* every step is as likely */
        return MOOSE_OK;
    }
    /* A series cannot show a memory longer than itself, and at 1 the variance would be infinite. */
    const double span = (double)(index[sample->count - 1] - index[0] + 1);
    SCRATCH(scratch);
    struct likelihood l = {.ordinary = ordinary,
                           .gram = take_panel(scratch, layout->cols, layout->cols),
                           .triangle = take_panel(scratch, layout->cols, layout->cols),
                           .wanted = TAKE(scratch, double, layout->cols),
                           .greatest = atanh(1 - 1 / span)};
    TRY(moose__arena_status(scratch));
    for (size_t j = 0; j < layout->cols; j++) {
        l.wanted[j] = j == layout->outcome || ordinary->basis.in_design[j] != 0;
    }
    double at = 0;
    TRY(sum_lags(moose__job_part(job, 0, 0.7), &l, sample, index, scratch));
    TRY(search(moose__job_part(job, 0.7, 1), &l, &at));
    *step = tanh(at);
    double information = 0;
    for (size_t g = 0; g < l.count; g++) {
        const double slope = l.lags[g].length * pow(*step, l.lags[g].length - 1);
        information += l.lags[g].pairs * slope * slope / (1 - pow(*step, 2 * l.lags[g].length));
    }
    *variance = fmin((summary->count - 1) / summary->residual_df / information, *variance);
    return MOOSE_OK;
}
