/* Fitting many outcomes, and the getters. */
#include "linear/many/many.h"

#include "linear/coefficients.h"

#include <string.h>

/* Outcomes are not scaled, so their squares must leave the noise models room for fourth powers. */
static const double SAFE_SQUARES = 1e100;
/* With a leverage this doubtful, unrefined coefficients keep under nine digits. */
static const double MAX_DOUBT = 1e-7;

enum {
    CENTRING_ROWS = 8,
    OUTCOMES_PER_BLOCK = 256
};

static moose_status keep_settings(moose_many *many, const moose_options *options)
{
    const size_t size = options->penalty_matrix ? options->penalty_size : 0;
    double *matrix = TAKE_UNSET(&many->arena, double, size *size);
    TRY(moose__arena_status(&many->arena));
    many->settings = (moose_options){
        .intercept = options->intercept,
        .ridge = options->ridge,
        .standardise = options->standardise,
        .penalty_matrix =
            size ? memcpy(matrix, options->penalty_matrix, size * size * sizeof(double)) : NULL,
        .penalty_size = size,
        .names = probe_of(many)->names,
        .name_count = options->name_count};
    return MOOSE_OK;
}

/* The probe's outcome is scrambled row numbers, which no design fits. */
static moose_status fit_probe(struct job job, moose_many *many, struct sample sample)
{
    SCRATCH(scratch);
    double *scrambled = TAKE_UNSET(scratch, double, sample.count);
    TRY(moose__arena_status(scratch));
    for (size_t i = 0; i < sample.count; i++) {
        const uint64_t bits = (i + 1) * UINT64_C(0x9E3779B97F4A7C15);
        scrambled[i] = (double)(int64_t)((bits ^ (bits >> 31)) * bits >> 11) * 0x1p-53;
    }
    sample.y = &(moose_vector){scrambled, sample.count, 1};
    struct fitter *probe = NULL;
    TRY(moose__fitter_new(sample.x->cols, job.options, &many->arena, &probe));
    many->probe = probe;
    return moose__run_fitter(job, probe, &sample, STAGE_SPREAD);
}

/* The mean of the heaviest row and of the first few, from differences so that a constant's is
 * exact. */
static void guess_centres(const moose_many *many, const struct whitened *rows,
                          const moose_matrix *y)
{
    size_t chosen[CENTRING_ROWS] = {0};
    size_t count = 1;
    for (size_t i = 0; rows->weighted && i < y->rows; i++) {
        chosen[0] = rows->weight[i] > rows->weight[chosen[0]] ? i : chosen[0];
    }
    double total = rows->weight[chosen[0]];
    for (size_t i = 0; i < y->rows && count < CENTRING_ROWS; i++) {
        if (rows->weight[i] > 0 && i != chosen[0]) {
            chosen[count++] = i;
            total += rows->weight[i];
        }
    }
    for (size_t j = 0; j < y->cols; j++) {
        const double origin = matrix_at(y, chosen[0], j);
        double shift = 0;
        for (size_t c = 1; c < count; c++) {
            shift += rows->weight[chosen[c]] * (matrix_at(y, chosen[c], j) - origin);
        }
        many->centres[j] = origin + shift / total;
    }
}

static void add_effects(const void *context, const struct tile *tile)
{
    (void)context;
    const struct panel *remote = &tile->rows->remote;
    const struct panel *sums = &tile->sums;
    moose__kernels()->add_source_products(&tile->design, &tile->source, tile->factors, sums);
    if (remote->cols > 0) {
        moose__kernels()->add_source_products(
            PANEL(remote->data + tile->first_row, tile->z.rows, remote->cols, remote->stride),
            &tile->source, tile->factors,
            PANEL(sums->data + padded(tile->design.cols), remote->cols, sums->cols, sums->stride));
    }
}

struct finishing {
    const moose_many *many;
    const struct outcomes *data;
    struct panel sums, loadings;
    double *units, *spreads; /* a coefficient's unit, and its standard error at variance 1 */
    double *norms;           /* of the columns in the frame */
    double predictable_weight;
};

static void set_figures(const moose_many *many, size_t j, const struct summary *summary)
{
    many->flags[j] = summary->flags;
    many->rss[j] = summary->rss;
    many->tss[j] = summary->tss;
    many->variance[j] = summary->variance;
    many->r2[j] = summary_r2(summary, summary->rss);
    many->press[j] = summary->press;
    many->partial_loo_mse[j] = summary->partial_loo_mse;
}

/* Otherwise squares of 0 have underflowed. */
static bool equals_centre(const struct outcomes *data, size_t j, double centre)
{
    for (size_t i = 0; i < data->y->rows; i++) {
        if (matrix_at(data->y, i, j) != centre && weight_at(data->design.weights, i) > 0) {
            return false;
        }
    }
    return true;
}

/* Returns the sum of the norms of the fit's terms, as in outcome.c. */
static double set_coefficients(const struct finishing *finishing, size_t j, const double *framed)
{
    const moose_many *many = finishing->many;
    const struct layout *layout = &probe_of(many)->basis.layout;
    double *coefficients = many->coefficients + j * layout->size;
    double terms = 0;
#pragma omp simd reduction(+ : terms)
    for (size_t i = 0; i < layout->size; i++) {
        coefficients[i] = finishing->units[i] * framed[i];
        terms += fabs(framed[i]) * finishing->norms[i];
    }
    if (layout->intercept) {
        coefficients[0] += many->centres[j];
    }
    return terms;
}

/* Returns whether the products have given every figure to enough digits. */
static bool finish_outcome(const struct finishing *finishing, size_t j, const double *framed)
{
    const moose_many *many = finishing->many;
    const size_t size = finishing->loadings.cols;
    const double *sums = column(&finishing->sums, j);
    struct summary summary = probe_of(many)->summary;
    const double offset = sums[SUM_TOTAL] / summary.total_weight;
    many->offsets[j] = (many->centres[j] + offset) - many->centres[j]; /* as a model rounds it */
    const double rss = sums[SUM_RSS];
    const double squares = sums[SUM_SQUARES];
    const double rounding = ROUNDING * (fabs(many->centres[j]) * sqrt(summary.total_weight) +
                                        sqrt(squares) + set_coefficients(finishing, j, framed));
    const bool sound = squares == 0 ? equals_centre(finishing->data, j, many->centres[j])
                                    : squares < SAFE_SQUARES && rss > 1 / SAFE_SQUARES &&
                                          amplification(squares, rss) < MAX_UNREFINED_OUTCOME &&
                                          sqrt(rss) > rounding;
    summary.unit = 1;
    summary.tss = squares - (summary.about_mean ? offset * sums[SUM_TOTAL] : 0);
    summary.flags &= ~(uint32_t)(MOOSE_FLAG_PERFECT_FIT | MOOSE_FLAG_CONSTANT_OUTCOME);
    summary.flags |= squares == 0 ? MOOSE_FLAG_CONSTANT_OUTCOME : 0U;
    if (!sound || summary.partial_rows == 0 ||
        probe_of(many)->basis.leverage_tolerance > MAX_DOUBT ||
        moose__set_rss(&summary, rss, rounding) != MOOSE_OK) {
        return false;
    }
    summary.press = isnan(summary.press) ? NAN : sums[SUM_INFLATED];
    summary.partial_loo_mse = sums[SUM_INFLATED] / finishing->predictable_weight;
    set_figures(many, j, &summary);
    const double deviation = sqrt(summary.variance);
    double *errors = many->standard_errors + j * size;
    bool overflowed = false;
    for (size_t i = 0; i < size; i++) {
        errors[i] = deviation * finishing->spreads[i];
        overflowed |= errors[i] > DBL_MAX;
    }
    return !overflowed && moose__all_finite(many->coefficients + j * size, size);
}

static moose_status finish_block(void *context, const struct block *block)
{
    const struct finishing *finishing = context;
    const struct panel effects = columns(&finishing->many->effects, block->first, block->count);
    const struct panel framed = panel_over(block->scratch, finishing->loadings.rows, block->count);
    moose__kernels()->multiply(&finishing->loadings, &effects, &framed);
    for (size_t j = 0; j < block->count; j++) {
        finishing->many->alone[block->first + j] =
            !finish_outcome(finishing, block->first + j, column(&framed, j));
    }
    return MOOSE_OK;
}

static moose_status finish(struct job job, struct finishing finishing, struct arena *arena)
{
    const moose_many *many = finishing.many;
    const moose_model *probe = probe_of(many);
    const struct layout *layout = &probe->basis.layout;
    finishing.loadings = moose__take_loadings(probe, arena);
    moose__take_row_arrays(arena, layout->size, 3,
                           (double **[]){&finishing.units, &finishing.spreads, &finishing.norms});
    TRY(moose__arena_status(arena));
    for (size_t i = 0; i < layout->size; i++) {
        const double unit = moose__coefficient_unit(probe, i) / probe->outcome.unit;
        finishing.units[i] = isnan(unit) ? 0 : unit;
        finishing.spreads[i] = probe->standard_errors[i] / sqrt(probe->summary.variance);
        finishing.norms[i] =
            i == layout->constant ? 0 : sqrt(column_squares(&many->probe->moments, i));
    }
    const size_t across = min_size(many->outcomes, OUTCOMES_PER_BLOCK);
    const double size = (double)layout->size;
    return moose__run(
        job, &(struct task){.count = many->outcomes,
                            .block_size = OUTCOMES_PER_BLOCK,
                            .nanoseconds = 50 + size * (1 + 0.02 * size),
                            .scratch_bytes = panel_doubles(layout->size, across) * sizeof(double),
                            .context = &finishing,
                            .work = finish_block});
}

static moose_status fit_together(struct job job, moose_many *many, const struct outcomes *data)
{
    SCRATCH(scratch);
    struct whitened rows;
    TRY(moose__whiten_training(moose__job_part(job, 0, 0.1), many->probe, &data->design, scratch,
                               &rows));
    if (many->settings.intercept) {
        guess_centres(many, &rows, data->y);
    }
    const struct tiling tiling = {.many = many,
                                  .rows = &rows,
                                  .y = data->y,
                                  .streams = true,
                                  .visit = add_effects,
                                  .doubles = padded(moose_many_size(many)) + rows.remote.cols};
    struct panel effects;
    TRY(moose__visit_tiles(moose__job_part(job, 0.1, 0.5), &tiling, &many->arena, &effects));
    many->effects = panel_of(effects.data, moose_many_size(many), effects.cols, effects.stride);

    struct finishing finishing = {.many = many, .data = data};
    double *factors = rows.inflation; /* which has served */
    for (size_t i = 0; i < many->rows; i++) {
        finishing.predictable_weight += factors[i] != 0 ? rows.weight[i] : 0;
        factors[i] *= factors[i];
    }
    TRY(moose__sum_squares(moose__job_part(job, 0.5, 0.95), many, &rows, data->y, factors, scratch,
                           &finishing.sums));
    return finish(moose__job_part(job, 0.95, 1), finishing, scratch);
}

static moose_status copy_single(struct job job, void *context, size_t j, const moose_fit *fit)
{
    const moose_many *many = context;
    const size_t size = moose_many_size(many);
    memcpy(many->coefficients + j * size, fit->model.coefficients, size * sizeof(double));
    memcpy(many->standard_errors + j * size, fit->model.standard_errors, size * sizeof(double));
    set_figures(many, j, &fit->model.summary);
    return moose__report(job, 1);
}

static moose_status take_results(moose_many *many)
{
    struct arena *arena = &many->arena;
    const size_t count = many->outcomes;
    const size_t size = moose_many_size(many);
    many->coefficients = moose__take_unset(arena, count, 2 * size * sizeof(double));
    many->centres = TAKE(arena, double, count);
    many->flags = TAKE_UNSET(arena, uint32_t, count);
    many->alone = TAKE_UNSET(arena, bool, count);
    moose__take_row_arrays(arena, count, 7,
                           (double **[]){&many->offsets, &many->rss, &many->tss, &many->variance,
                                         &many->r2, &many->press, &many->partial_loo_mse});
    TRY(moose__arena_status(arena));
    many->standard_errors = many->coefficients + count * size;
    return MOOSE_OK;
}

moose_status moose_many_new(const moose_matrix *x, const moose_matrix *y,
                            const moose_vector *weights, const moose_options *options,
                            moose_many **many)
{
    CLEAR_OUTPUT(many);
    struct outcomes data;
    TRY(moose__outcomes(NULL, x, y, weights, &data));
    const struct job job = moose__job(options);
    SCRATCH(scratch);
    moose_many *made = NEW(scratch, moose_many);
    TRY(moose__arena_status(scratch));
    made->rows = y->rows;
    made->outcomes = y->cols;
    TRY(fit_probe(moose__job_part(job, 0, 0.1), made, data.design));
    TRY(keep_settings(made, job.options));
    TRY(take_results(made));
    TRY(fit_together(moose__job_part(job, 0.1, 0.8), made, &data));
    TRY(moose__visit_singles(moose__job_part(job, 0.8, 1), made, &data, made->alone, false,
                             copy_single, made));
    *many = moose__release(scratch, made);
    return MOOSE_OK;
}

void moose_many_free(moose_many *many)
{
    free_handle(many);
}

size_t moose_many_outcomes(const moose_many *many)
{
    return many ? many->outcomes : 0;
}

size_t moose_many_size(const moose_many *many)
{
    return many ? probe_of(many)->basis.layout.size : 0;
}

const uint32_t *moose_many_flags(const moose_many *many)
{
    return many ? many->flags : NULL;
}

const double *moose_many_coefficients(const moose_many *many)
{
    return many ? many->coefficients : NULL;
}

const double *moose_many_standard_errors(const moose_many *many)
{
    return many ? many->standard_errors : NULL;
}

const double *moose_many_rss(const moose_many *many)
{
    return many ? many->rss : NULL;
}

const double *moose_many_r2(const moose_many *many)
{
    return many ? many->r2 : NULL;
}

const double *moose_many_press(const moose_many *many)
{
    return many ? many->press : NULL;
}

const double *moose_many_partial_loo_mse(const moose_many *many, size_t *rows)
{
    (void)moose__partial_loo_mse(many ? &probe_of(many)->summary : NULL, rows);
    return many ? many->partial_loo_mse : NULL;
}
