/* Predictions and projected errors of many outcomes. Under Rohlfs's estimator and the classical
 * one, the test rows' error is a weighted sum of the squared residuals, with the same weights for
 * every outcome. */
#include "assessment/projection.h"
#include "linear/many/many.h"
#include "linear/projection_pass.h"

#include <string.h>

struct predicting {
    const moose_many *many;
    double *predictions;
};

/* An outcome's sum becomes NaN if a prediction overflows. */
static void store_predictions(const void *context, const struct tile *tile)
{
    const struct predicting *predicting = context;
    const double *centres = predicting->many->centres + tile->first_outcome;
    for (size_t i = 0, row = tile->first_row; i < tile->fitted.rows; i++, row++) {
        double *out = predicting->predictions + row * predicting->many->outcomes;
        const bool estimable = tile->rows->weight[row] > 0;
        for (size_t j = 0; j < tile->fitted.cols; j++) {
            const double prediction = centres[j] + column(&tile->fitted, j)[i];
            out[tile->first_outcome + j] = estimable ? prediction : NAN;
            column(&tile->sums, j)[0] += 0 * prediction;
        }
    }
}

moose_status moose_many_predict(const moose_many *many, const moose_matrix *x,
                                const moose_options *options, double *predictions, size_t count)
{
    REQUIRE(many);
    struct sample sample;
    TRY(moose__test_sample(x, NULL, probe_of(many)->basis.layout.predictors, &sample));
    TRY(moose__check_output(predictions, count, saturating_product(sample.count, many->outcomes),
                            "predictions"));
    const struct job job = moose__job(options);
    SCRATCH(scratch);
    struct whitened rows;
    struct panel sums;
    TRY(moose__whiten_test(moose__job_part(job, 0, 0.1), many->probe, &sample, scratch, &rows));
    const struct tiling tiling = {.many = many,
                                  .rows = &rows,
                                  .visit = store_predictions,
                                  .context = &(struct predicting){many, predictions},
                                  .doubles = 1};
    TRY(moose__visit_tiles(moose__job_part(job, 0.1, 1), &tiling, scratch, &sums));
    for (size_t j = 0; j < many->outcomes; j++) {
        if (isnan(column(&sums, j)[0])) {
            return FAIL(MOOSE_ERROR_RANGE, "a prediction of outcome %zu is beyond a double", j);
        }
    }
    return MOOSE_OK;
}

struct projecting {
    const moose_many *many;
    struct outcomes data;
    struct sample test;
    moose_estimator estimator;
    struct whitened training, test_rows;
    double *errors; /* each outcome's weighted sum over the estimable rows, and later their mean */
    bool *alone;
};

/* What each training row's s adds to the test rows' errors: w z . sum z_j for their noise, and
 * w z (sum w_j z_j' z_j) z' for their estimation error. */
struct leaning {
    const struct whitened *rows;
    size_t size;
    struct panel gram;
    double *z_sum, *factors;
};

static struct panel rows_of(const struct leaning *leaning, const struct block *block)
{
    const struct panel *z = &leaning->rows->z;
    return panel_of(z->data + block->first, block->count, z->cols, z->stride);
}

static size_t gram_doubles(const struct leaning *leaning)
{
    return panel_doubles(leaning->size, leaning->size);
}

/* It leaves the rows weighted. */
static moose_status add_test_rows(void *context, const struct block *block)
{
    const struct leaning *leaning = context;
    const struct panel z = rows_of(leaning, block);
    const struct panel design = columns(&z, 0, leaning->size);
    const struct panel gram = panel_over(block->sums, leaning->size, leaning->size);
    double *ones = block->scratch;
    for (size_t i = 0; i < PANEL_ROWS; i++) {
        ones[i] = 1;
    }
    moose__kernels()->add_dots(&z, ones, gram.data + gram_doubles(leaning));
    moose__kernels()->scale_rows(&design, leaning->rows->root + block->first);
    moose__kernels()->add_products(&design, &design, true, &gram);
    return MOOSE_OK;
}

static void merge_test_rows(void *context, const void *sums)
{
    const struct leaning *leaning = context;
    moose__add_array(sums, gram_doubles(leaning) + padded(leaning->rows->z.cols),
                     leaning->gram.data);
}

static moose_status find_factors(void *context, const struct block *block)
{
    const struct leaning *leaning = context;
    const struct panel z = rows_of(leaning, block);
    const struct panel design = columns(&z, 0, leaning->size);
    double *noise = memset(block->scratch, 0, PANEL_ROWS * sizeof(double));
    double *factors = leaning->factors + block->first;
    moose__kernels()->add_combination(&z, leaning->z_sum, noise);
    moose__kernels()->quadratic(&design, &leaning->gram, factors);
    for (size_t i = 0; i < block->count; i++) {
        factors[i] += leaning->rows->root[block->first + i] * noise[i];
    }
    return MOOSE_OK;
}

static moose_status lean_on_rows(struct job job, const struct projecting *p, struct arena *arena,
                                 double *factors)
{
    const struct basis *basis = &probe_of(p->many)->basis;
    const size_t size = basis->layout.size;
    struct leaning leaning = {.rows = &p->test_rows, .size = size, .factors = factors};
    const size_t doubles = gram_doubles(&leaning) + padded(basis->layout.width);
    leaning.gram = panel_over(TAKE(arena, double, doubles), size, size);
    TRY(moose__arena_status(arena));
    leaning.z_sum = leaning.gram.data + gram_doubles(&leaning);
    struct task task = {.count = p->test.count,
                        .block_size = PANEL_ROWS,
                        .nanoseconds = (double)size * (0.2 + 0.01 * (double)size),
                        .scratch_bytes = PANEL_ROWS * sizeof(double),
                        .sums_bytes = doubles * sizeof(double),
                        .context = &leaning,
                        .work = add_test_rows,
                        .merge = merge_test_rows};
    TRY(moose__run(moose__job_part(job, 0, 0.5), &task));
    moose__make_quadratic_form(&leaning.gram, basis->in_design);
    leaning.rows = &p->training;
    task.count = p->many->rows;
    task.sums_bytes = 0;
    task.work = find_factors;
    task.merge = NULL;
    return moose__run(moose__job_part(job, 0.5, 1), &task);
}

static moose_status sum_rohlfs_errors(struct job job, const struct projecting *p)
{
    const moose_many *many = p->many;
    SCRATCH(scratch);
    double *factors = TAKE_UNSET(scratch, double, padded(many->rows));
    TRY(moose__arena_status(scratch));
    TRY(lean_on_rows(moose__job_part(job, 0, 0.1), p, scratch, factors));
    double borrowed = 0; /* by the rows of leverage 1, whose s is the variance */
    for (size_t i = 0; i < many->rows; i++) {
        const double d = p->training.residual_variance[i];
        borrowed += d > 0 ? 0 : factors[i];
        factors[i] = d > 0 ? factors[i] / d : 0;
    }
    struct panel sums;
    TRY(moose__sum_squares(moose__job_part(job, 0.1, 1), many, &p->training, p->data.y, factors,
                           scratch, &sums));
    for (size_t j = 0; j < many->outcomes; j++) {
        TRY(p->alone[j] ? MOOSE_OK : moose__check_same_rss(many, j, column(&sums, j)[SUM_RSS]));
        p->errors[j] = column(&sums, j)[SUM_INFLATED] + borrowed * many->variance[j];
    }
    return MOOSE_OK;
}

/* Fills the errors of the outcomes that it does not mark to go alone. */
static moose_status sum_errors(struct job job, struct projecting *p, struct arena *arena)
{
    const moose_many *many = p->many;
    const struct whitened *test = &p->test_rows;
    const bool rohlfs = p->estimator == MOOSE_ESTIMATOR_ROHLFS;
    if (p->estimator == MOOSE_ESTIMATOR_CLASSICAL) {
        const double factor = (double)(test->counted - test->inestimable) +
                              dot(test->weight, test->variance, test->z.rows);
        for (size_t j = 0; j < many->outcomes; j++) {
            p->errors[j] = factor * many->variance[j];
            p->alone[j] = false;
        }
        return MOOSE_OK;
    }
    if (p->estimator == MOOSE_ESTIMATOR_ADAPTIVE) {
        memset(p->errors, 0, many->outcomes * sizeof(double));
        memset(p->alone, true, many->outcomes);
        return MOOSE_OK;
    }
    memcpy(p->alone, many->alone, many->outcomes);
    TRY(moose__whiten_training(moose__job_part(job, 0, 0.1), many->probe, &p->data.design, arena,
                               &p->training));
    job = moose__job_part(job, 0.1, 1);
    return rohlfs ? sum_rohlfs_errors(job, p)
                  : moose__sum_shrunk_errors(job, many, &p->training, p->data.y, test, p->errors,
                                             p->alone);
}

static moose_status project_single(struct job job, void *context, size_t j, const moose_fit *fit)
{
    const struct projecting *p = context;
    TRY(moose__check_same_rss(p->many, j, fit->model.summary.rss));
    SCRATCH(scratch);
    moose_projection *projection = NULL;
    TRY(moose__project_model(job, &fit->model, p->test, p->estimator, scratch, &projection));
    projection->totals->inestimable = 0;
    p->errors[j] = moose_projection_mse(projection);
    return MOOSE_OK;
}

static moose_status project(struct job job, struct projecting *p, struct arena *arena)
{
    const moose_many *many = p->many;
    TRY(moose__name_error("test", moose__whiten_test(moose__job_part(job, 0, 0.05), many->probe,
                                                     &p->test, arena, &p->test_rows)));
    double weight = 0;
    for (size_t i = 0; i < p->test.count; i++) {
        weight += p->test_rows.weight[i];
    }
    TRY(sum_errors(moose__job_part(job, 0.05, 0.8), p, arena));
    for (size_t j = 0; j < many->outcomes; j++) {
        p->errors[j] /= weight;
        /* A fit of its own says what overflowed. */
        p->alone[j] |= weight > 0 && !isfinite(p->errors[j] * weight) && !isnan(many->variance[j]);
    }
    return moose__visit_singles(moose__job_part(job, 0.8, 1), many, &p->data, p->alone,
                                p->estimator == MOOSE_ESTIMATOR_ADAPTIVE, project_single, p);
}

moose_status moose_many_project(const moose_many *many, const moose_matrix *x,
                                const moose_matrix *y, const moose_vector *weights,
                                const moose_matrix *test, const moose_vector *test_weights,
                                moose_estimator estimator, const moose_options *options,
                                double *mse, double *partial_mse, uint32_t *flags, size_t count,
                                size_t *rows)
{
    REQUIRE(many);
    REQUIRE(test);
    struct projecting p = {.many = many, .estimator = estimator, .errors = mse};
    TRY(moose__outcomes(many, x, y, weights, &p.data));
    TRY(moose__name_error("test", moose__test_sample(test, test_weights, x->cols, &p.test)));
    TRY(moose__check_estimator(estimator));
    TRY(moose__check_output(mse, count, many->outcomes, "mse"));
    struct default_weights room;
    weigh_by_default(&probe_of(many)->summary, &p.test, &room);
    SCRATCH(scratch);
    p.alone = TAKE_UNSET(scratch, bool, count);
    TRY(moose__arena_status(scratch));
    TRY(project(moose__job(options), &p, scratch));

    const size_t estimable = p.test_rows.counted - p.test_rows.inestimable;
    const uint32_t shared = (p.test_rows.inestimable > 0 ? MOOSE_FLAG_NOT_ESTIMABLE : 0U) |
                            (p.test_rows.counted < p.test.count ? MOOSE_FLAG_ZERO_WEIGHTS : 0U);
    for (size_t j = 0; j < count; j++) {
        const uint32_t no_df = many->flags[j] & MOOSE_FLAG_NO_RESIDUAL_DF;
        const bool negative = !(mse[j] >= 0) && !no_df && estimable > 0;
        const double partial = negative ? NAN : mse[j];
        mse[j] = p.test_rows.inestimable > 0 ? NAN : partial;
        if (partial_mse != NULL) {
            partial_mse[j] = partial;
        }
        if (flags != NULL) {
            flags[j] = shared | no_df | (negative ? MOOSE_FLAG_NEGATIVE_MSE : 0U);
        }
    }
    if (rows != NULL) {
        *rows = estimable;
    }
    return MOOSE_OK;
}
