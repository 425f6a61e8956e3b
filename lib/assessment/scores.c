#include "base/blocks.h"
#include "base/views.h"
#include "kernels/vectorised.h"

#include <float.h>
#include <math.h>
#include <moose/scores.h>

enum {
    BLOCK_ROWS = 16384
};

/* The columns of a panel. */
enum {
    WEIGHTS,
    OUTCOMES,
    PREDICTIONS,
    BASELINE,
    COLUMNS
};

struct moose_scores {
    struct arena arena;
    uint32_t flags;
    size_t observations;
    bool about_mean;
    double values[MOOSE_SCORE_R2 + 1];
};

/* Of differences d. */
struct sums {
    double plain, squares; /* of w d and w d^2 */
    double size;           /* of |d|, which tells an underflow from an exact 0 */
};

struct totals {
    double rows, negative, weight, absolute_error;
    struct sums error, total, explained;
};

struct scoring {
    const moose_vector *y, *predictions, *weights;
    moose_vector baseline;
    struct totals totals;
};

static moose_status check_rows(const struct scoring *scoring, const struct block *block)
{
    const moose_matrix no_columns = {.rows = scoring->y->size};
    const struct sample sample = {&no_columns, scoring->y, scoring->weights, NULL, no_columns.rows};
    TRY(moose__check_values(&sample, block->first, block->count));
    for (size_t i = block->first; i < block->first + block->count; i++) {
        const double prediction = vector_at(scoring->predictions, i);
        const bool bad_prediction = !isfinite(prediction);
        const double value = bad_prediction ? prediction : vector_at(&scoring->baseline, i);
        if (weight_at(scoring->weights, i) > 0 && !isfinite(value)) {
            return FAIL(MOOSE_ERROR_VALUE, "%s[%zu] is %s",
                        bad_prediction ? "predictions" : "baseline",
                        bad_prediction || scoring->baseline.stride ? i : 0,
                        isnan(value) ? "NaN" : "infinite");
        }
    }
    return MOOSE_OK;
}

static void merge_sums(struct sums *into, const struct sums *from)
{
    into->plain += from->plain;
    into->squares += from->squares;
    into->size += from->size;
}

static void add_totals(struct totals *into, const struct totals *from)
{
    into->rows += from->rows;
    into->negative += from->negative;
    into->weight += from->weight;
    into->absolute_error += from->absolute_error;
    merge_sums(&into->error, &from->error);
    merge_sums(&into->total, &from->total);
    merge_sums(&into->explained, &from->explained);
}

static void merge_totals(void *context, const void *sums)
{
    add_totals(&((struct scoring *)context)->totals, sums);
}

struct summing {
    struct panel values;
    struct totals *totals;
};

VECTORISED(add_rows, const struct summing *, summing)
{
    const size_t count = padded(summing->values.rows);
    const double *weights = column(&summing->values, WEIGHTS);
    const double *y = column(&summing->values, OUTCOMES);
    const double *predictions = column(&summing->values, PREDICTIONS);
    const double *baseline = column(&summing->values, BASELINE);
    double rows = 0, negative = 0, weight = 0, absolute = 0, sse = 0, error_size = 0;
    double total_sum = 0, sst = 0, total_size = 0, explained_sum = 0, ssr = 0;
#pragma omp simd reduction(+ : rows, negative, weight, absolute, sse, error_size, total_sum, sst, total_size, explained_sum, ssr)
    for (size_t i = 0; i < count; i++) {
        const double w = weights[i];
        const double outcome = y[i], prediction = predictions[i], base = baseline[i];
        const double error = w != 0 ? outcome - prediction : 0;
        const double total = w != 0 ? outcome - base : 0;
        const double explained = w != 0 ? prediction - base : 0;
        rows += w != 0 ? 1 : 0;
        negative += w < 0 ? 1 : 0;
        weight += w;
        absolute += w * fabs(error);
        sse += w * error * error;
        error_size += fabs(error);
        total_sum += w * total;
        sst += w * total * total;
        total_size += fabs(total);
        explained_sum += w * explained;
        ssr += w * explained * explained;
    }
    add_totals(summing->totals, &(struct totals){rows,
                                                 negative,
                                                 weight,
                                                 absolute,
                                                 {0, sse, error_size},
                                                 {total_sum, sst, total_size},
                                                 {explained_sum, ssr, 0}});
}

static moose_status score_block(void *context, const struct block *block)
{
    const struct scoring *scoring = context;
    const moose_vector ones = {&(double){1}, scoring->y->size, 0};
    const moose_vector *vectors[COLUMNS] = {scoring->weights ? scoring->weights : &ones, scoring->y,
                                            scoring->predictions, &scoring->baseline};
    struct summing summing = {panel_over(block->scratch, PANEL_ROWS, COLUMNS), block->sums};
    for (size_t done = 0; done < block->count; done += PANEL_ROWS) {
        summing.values.rows = min_size(PANEL_ROWS, block->count - done);
        for (size_t j = 0; j < COLUMNS; j++) {
            /* A vector of one repeated value is still there from the panel before. */
            if (vectors[j]->stride != 0 || done == 0 || summing.values.rows < PANEL_ROWS) {
                const struct panel to = columns(&summing.values, j, 1);
                moose__kernels()->load(
                    &(struct source){as_column(vectors[j]), .first = block->first + done}, &to);
            }
        }
        add_rows(&summing);
    }
    const struct totals *totals = block->sums;
    const bool sound =
        totals->negative == 0 && isfinite(totals->error.squares + totals->total.squares);
    return sound ? MOOSE_OK : check_rows(scoring, block);
}

static moose_status sum_rows(struct scoring *scoring, struct job job)
{
    scoring->totals = (struct totals){0};
    TRY(moose__run(
        job, &(struct task){.count = scoring->y->size,
                            .block_size = BLOCK_ROWS,
                            .nanoseconds = 0.6,
                            .scratch_bytes = panel_doubles(PANEL_ROWS, COLUMNS) * sizeof(double),
                            .sums_bytes = sizeof(struct totals),
                            .context = scoring,
                            .work = score_block,
                            .merge = merge_totals}));
    return scoring->totals.rows > 0 ? MOOSE_OK : FAIL_NO_WEIGHT();
}

static moose_status fail_range(void)
{
    return FAIL(MOOSE_ERROR_RANGE, "a score is beyond a double: rescale y or the weights");
}

/* The mean is found as a distance from one of the outcomes, so that a constant y gives it exactly.
 * The sums are then moved by the part of the mean that a double cannot hold. */
static moose_status sum_about_mean(struct scoring *scoring, struct job job)
{
    size_t first = 0;
    while (first + 1 < scoring->y->size && weight_at(scoring->weights, first) == 0) {
        first++;
    }
    double mean = vector_at(scoring->y, first);
    struct scoring local = *scoring;
    struct totals *totals = &local.totals;
    local.baseline = (moose_vector){&mean, scoring->y->size, 0};
    TRY(sum_rows(&local, moose__job_part(job, 0, 0.5)));
    mean += totals->total.plain / totals->weight;
    if (!isfinite(mean)) {
        return fail_range();
    }
    TRY(sum_rows(&local, moose__job_part(job, 0.5, 1)));
    const double rest = totals->total.plain / totals->weight;
    totals->total.squares -= rest * totals->total.plain;
    totals->explained.squares -= rest * (2 * totals->explained.plain - totals->total.plain);
    scoring->totals = *totals;
    return MOOSE_OK;
}

static bool representable(double value, const struct sums *sums)
{
    return isfinite(value) && (value >= DBL_MIN || sums->size == 0);
}

static moose_status finish(const struct scoring *scoring, moose_scores *scores)
{
    const struct totals *totals = &scoring->totals;
    const double sse = totals->error.squares;
    const double sst = totals->total.squares;
    const double mse = sse / totals->weight;
    if (!representable(sse, &totals->error) || !representable(mse, &totals->error) ||
        !representable(sst, &totals->total) || !isfinite(totals->explained.squares) ||
        (sst > 0 && !isfinite(sse / sst))) {
        return fail_range();
    }
    scores->observations = (size_t)totals->rows;
    scores->flags = (sst > 0 ? 0 : MOOSE_FLAG_CONSTANT_OUTCOME) |
                    (scores->observations < scoring->y->size ? MOOSE_FLAG_ZERO_WEIGHTS : 0);
    scores->values[MOOSE_SCORE_SSE] = sse;
    scores->values[MOOSE_SCORE_SST] = sst;
    scores->values[MOOSE_SCORE_SSR] = fmax(0, totals->explained.squares);
    scores->values[MOOSE_SCORE_MSE] = mse;
    scores->values[MOOSE_SCORE_RMSE] = sqrt(mse);
    scores->values[MOOSE_SCORE_MAE] = totals->absolute_error / totals->weight;
    scores->values[MOOSE_SCORE_R2] = sst > 0 ? 1 - sse / sst : NAN;
    return MOOSE_OK;
}

static moose_status check_beside_y(const moose_vector *vector, size_t rows, const char *name)
{
    TRY(moose__check_vector(vector, name));
    if (vector->size != rows) {
        return FAIL(MOOSE_ERROR_SHAPE, "%s has %zu rows but y has %zu", name, vector->size, rows);
    }
    return MOOSE_OK;
}

moose_status moose_scores_new(const moose_vector *y, const moose_vector *predictions,
                              const moose_vector *weights, const moose_vector *baseline,
                              const moose_options *options, moose_scores **scores)
{
    CLEAR_OUTPUT(scores);
    TRY(moose__check_vector(y, "y"));
    TRY(check_beside_y(predictions, y->size, "predictions"));
    if (weights != NULL) {
        TRY(check_beside_y(weights, y->size, "weights"));
    }
    if (y->size == 0) {
        return FAIL(MOOSE_ERROR_SHAPE, "y has no rows");
    }

    struct scoring scoring = {.y = y, .predictions = predictions, .weights = weights};
    if (baseline == NULL) {
        TRY(sum_about_mean(&scoring, moose__job(options)));
    } else {
        scoring.baseline =
            baseline->size == 1 ? (moose_vector){baseline->data, y->size, 0} : *baseline;
        TRY(check_beside_y(&scoring.baseline, y->size, "baseline"));
        TRY(sum_rows(&scoring, moose__job(options)));
    }
    SCRATCH(scratch);
    moose_scores *made = NEW(scratch, moose_scores);
    TRY(moose__arena_status(scratch));
    made->about_mean = baseline == NULL;
    TRY(finish(&scoring, made));
    *scores = moose__release(scratch, made);
    return MOOSE_OK;
}

void moose_scores_free(moose_scores *scores)
{
    free_handle(scores);
}

uint32_t moose_scores_flags(const moose_scores *scores)
{
    return scores ? scores->flags : 0;
}

double moose_scores_value(const moose_scores *scores, moose_score score)
{
    const bool known = score >= MOOSE_SCORE_SSE && score <= MOOSE_SCORE_R2;
    return scores && known ? scores->values[score] : NAN;
}

double moose_scores_adjusted_r2(const moose_scores *scores, double coefficients)
{
    if (scores == NULL || !(coefficients >= 0 && coefficients < (double)scores->observations)) {
        return NAN;
    }
    const double n = (double)scores->observations;
    const double unexplained = 1 - scores->values[MOOSE_SCORE_R2];
    return 1 - unexplained * (n - scores->about_mean) / (n - coefficients);
}
