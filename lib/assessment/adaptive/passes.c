/* The passes over the rows from which the adaptive estimator is learned. */
#include "assessment/adaptive/steps.h"

#include <string.h>

/* Columns that only a new row's evaluation would use. */
enum {
    USED = ADAPTIVE_NOISE, /* 1 for a row that tells of its own noise */
    RESPONSE = ADAPTIVE_DOUBT,
    FACTOR = ADAPTIVE_QUIETNESS
};

struct honest_rows moose__take_honest_rows(struct sample sample, struct arena *arena)
{
    struct honest_rows rows = {.sample = sample};
    moose__take_row_arrays(arena, sample.count, 3,
                           (double **[]){&rows.predictions, &rows.residuals, &rows.taken});
    return rows;
}

/* That covariance is 1 - h - d, over the residual's variance d. */
void moose__set_honest_rows(const struct assessed_rows *from, const struct honest_rows *to)
{
    const size_t first = from->reader->first;
    for (size_t i = 0; i < from->reader->values.rows; i++) {
        const double h = from->results.leverage[i];
        const double exact = from->results.residuals[i] / from->results.loo_residuals[i];
        const double free = h > REMOTE_LEVERAGE && exact > 0 ? exact : 1 - h;
        const double ratio = from->residual_variance[i] > 0 ? free / from->residual_variance[i] : 1;
        to->predictions[first + i] =
            from->results.fitted[i] + (1 - ratio) * from->results.residuals[i];
        to->residuals[first + i] = ratio * from->results.residuals[i];
        to->taken[first + i] = 1 - ratio * free;
    }
}

struct pass {
    const struct learner *learner;
    const struct summary *summary;
    const struct honest_rows *rows;
    double *total;
};

struct panel_work {
    const struct pass *pass;
    const struct reader *reader;
    struct feature_rows features;
    void *sums;
};

static double *spare(const struct panel_work *work, int which)
{
    return adaptive_column(&work->features, (enum adaptive_column)which);
}

/* Sets USED, the FACTOR that weighs a row, and its weighted residual as the RESPONSE. SPARE gets
 * the share that the fit has left it. */
VECTORISED(weigh_residuals, const struct panel_work *, work)
{
    const struct honest_rows *rows = work->pass->rows;
    const size_t count = padded(work->reader->values.rows);
    const double *root = work->reader->root;
    const double *residuals = rows->residuals + work->reader->first;
    const double *taken = rows->taken ? rows->taken + work->reader->first : root;
    const double any_taken = rows->taken != NULL;
    const double scale = 1 / work->pass->summary->unit;
    const double per_root = 1 / sqrt(mean_weight(work->pass->summary));
    double *used = spare(work, USED);
    double *factor = spare(work, FACTOR);
    double *response = spare(work, RESPONSE);
    double *share = spare(work, ADAPTIVE_SPARE);
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const double weighted = root[i] * per_root * (residuals[i] * scale);
        const double free = 1 - any_taken * taken[i];
        const double left = root[i] > 0 ? free : 0;
        factor[i] = root[i] * per_root;
        response[i] = root[i] > 0 ? weighted : 0;
        share[i] = left;
        used[i] = left > 1 - REMOTE_LEVERAGE ? 1 : 0;
    }
}

static struct panel noise_features(const struct panel_work *work, size_t which)
{
    const struct feature_layout *layout = &work->features.adaptive->layout;
    return columns(&work->features.work, which ? layout->curved : 0,
                   which ? layout->curves : layout->linear);
}

static bool all_used(const struct panel_work *work)
{
    const size_t rows = work->reader->values.rows;
    return dot(spare(work, USED), spare(work, USED), rows) == (double)padded(rows);
}

static void add_bias_sums(const struct panel_work *work)
{
    const struct kernels *kernels = moose__kernels();
    const struct feature_layout *layout = &work->features.adaptive->layout;
    const struct bias_sums sums = bias_sums(layout, work->sums);
    const struct panel features = columns(&work->features.work, 0, layout->bends);
    const bool whole = all_used(work);
    for (size_t j = 0; j < layout->picked; j++) {
        kernels->widen(column(&features, 1 + j), work->reader->weight, features.rows,
                       &sums.extents[j]);
    }
    sums.totals[0] += dot(spare(work, RESPONSE), spare(work, RESPONSE), features.rows);
    sums.totals[1] += dot(spare(work, ADAPTIVE_SPARE), column(&features, 0), features.rows);

    /* The curves go first, and lend their columns to a copy of the linear features. */
    const struct panel curves = noise_features(work, 1);
    const struct panel copy = columns(&curves, 0, layout->linear);
    for (size_t which = 2; which-- > 0;) {
        const struct panel own = which ? curves : whole ? noise_features(work, 0) : copy;
        if (!whole && which == 0) {
            memcpy(copy.data, features.data, copy.cols * copy.stride * sizeof(double));
        }
        if (!whole) {
            kernels->scale_rows(&own, spare(work, USED));
        }
        kernels->add_products(&own, &own, true, &sums.noise_grams[which]);
    }
    if (!whole || work->reader->sample.weights != NULL) {
        kernels->scale_rows(&features, spare(work, FACTOR));
    }
    kernels->add_products(&features, &features, true, &sums.gram);
    kernels->add_dots(&features, spare(work, RESPONSE), sums.cross);
}

/* Makes the RESPONSE what the bias leaves of it, with the variance of the noise. */
VECTORISED(standardise, const struct panel_work *, work)
{
    const size_t count = padded(work->reader->values.rows);
    const double inflation = work->pass->learner->inflation;
    const double *used = spare(work, USED);
    const double *factor = spare(work, FACTOR);
    const double *bias = spare(work, ADAPTIVE_BIAS);
    const double *share = spare(work, ADAPTIVE_SPARE);
    double *response = spare(work, RESPONSE);
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const double left = (response[i] - factor[i] * bias[i]) * sqrt(inflation / share[i]);
        response[i] = used[i] != 0 ? left : 0;
    }
}

VECTORISED(divide_by_trend, const struct panel_work *, work)
{
    const size_t count = padded(work->reader->values.rows);
    const double *log_trend = spare(work, ADAPTIVE_LOG_TREND);
    double *response = spare(work, RESPONSE);
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        response[i] = fabs(response[i]) * plain_exp(-at_least(at_most(log_trend[i], 30), -30));
    }
}

static void add_trend_sums(const struct panel_work *work)
{
    struct trend_sums *sums = work->sums;
    divide_by_trend(work);
    sums->squares += dot(spare(work, RESPONSE), spare(work, RESPONSE), work->reader->values.rows);
    for (size_t which = 0; which < 2; which++) {
        const struct panel features = noise_features(work, which);
        moose__kernels()->add_dots(&features, spare(work, RESPONSE), sums->cross[which]);
    }
}

/* Leaves each row's trend, its z as the RESPONSE, and its place among the shape's knots as the
 * FACTOR. */
VECTORISED(place_rows, const struct panel_work *, work)
{
    const size_t count = padded(work->reader->values.rows);
    const double mean_noise = work->features.adaptive->mean_noise;
    const double *used = spare(work, USED);
    const double *log_trend = spare(work, ADAPTIVE_LOG_TREND);
    double *trend = spare(work, ADAPTIVE_TREND);
    double *response = spare(work, RESPONSE);
    double *place = spare(work, FACTOR);
    double variances = 0;
#pragma omp simd reduction(+ : variances)
    for (size_t i = 0; i < count; i++) {
        const struct relative_noise relative = relative_noise_of(trend[i], log_trend[i]);
        const double z = response[i] / sqrt(mean_noise * relative.variance);
        variances += used[i] * relative.variance;
        trend[i] = relative.trend;
        response[i] = z;
        place[i] = (z / (SHAPE_WIDTH + fabs(z)) + 1) * (SHAPE_KNOTS - 1) / 2;
    }
    ((struct level_sums *)work->sums)->variances += variances;
}

/* The floor overstates a quiet row's noise, so such rows are no part of the shape. */
static void add_level_sums(const struct panel_work *work)
{
    struct level_sums *sums = work->sums;
    const double *used = spare(work, USED);
    const double *place = spare(work, FACTOR);
    double *trend = spare(work, ADAPTIVE_TREND);
    double *z = spare(work, RESPONSE);
    place_rows(work);
    size_t quiet = 0;
    double absolute = 0;
    for (size_t i = 0; i < work->reader->values.rows; i++) {
        const double counts = trend[i] >= NOISE_FLOOR ? used[i] : 0;
        const int knot = place[i] >= 0 ? (int)at_most(place[i], SHAPE_KNOTS - 2) : 0;
        sums->shape[knot] += counts * (knot + 1 - place[i]);
        sums->shape[knot + 1] += counts * (place[i] - knot);
        absolute += counts * fabs(z[i]);
        trend[quiet] = trend[i];
        z[quiet] = z[i] * z[i];
        quiet += counts != used[i];
    }
    sums->absolute += absolute;
    moose__add_quiet_rows(trend, z, quiet, &sums->quiet);
}

static void add_panel(const struct panel_work *work)
{
    const struct honest_rows *rows = work->pass->rows;
    const enum step step = work->pass->learner->step;
    const size_t first = work->reader->first;
    const size_t bytes = padded(work->reader->values.rows) * sizeof(double);
    const bool kept = rows->left != NULL && step > STEP_TRENDS;
    moose__load_features(&work->features, rows->sample.x, first, rows->predictions + first, !kept);
    weigh_residuals(work);
    if (step == STEP_BIAS) {
        add_bias_sums(work);
        return;
    }
    if (kept) {
        memcpy(spare(work, RESPONSE), rows->left + first, bytes);
    } else {
        moose__find_bias(&work->features);
        standardise(work);
    }
    if (rows->left != NULL && !kept) {
        memcpy(rows->left + first, spare(work, RESPONSE), bytes);
    }
    for (size_t which = 0; which < 2 && !all_used(work); which++) {
        const struct panel features = noise_features(work, which);
        moose__kernels()->scale_rows(&features, spare(work, USED));
    }
    moose__find_trends(&work->features);
    (step == STEP_LEVEL ? add_level_sums : add_trend_sums)(work);
}

static size_t step_doubles(const struct learner *learner, enum step step)
{
    const struct layout slice = layout_of(min_size(learner->predictors, SURVEY_COLUMNS), true);
    switch (step) {
    case STEP_SURVEY:
        return survey_slices(learner->predictors) * moose__moments_doubles(&slice);
    case STEP_BIAS:
        return bias_sums(&learner->adaptive->layout, NULL).doubles;
    default:
        return (step == STEP_LEVEL ? sizeof(struct level_sums) : sizeof(struct trend_sums)) /
               sizeof(double);
    }
}

double *moose__take_learning_sums(const struct learner *learner, struct arena *arena)
{
    size_t doubles = 0;
    for (enum step step = STEP_SURVEY; step < STEP_DONE; step++) {
        doubles = max_size(doubles, step_doubles(learner, step));
    }
    double *sums = TAKE_UNSET(arena, double, doubles);
    if (sums != NULL) {
        moose__clear_learning_sums(learner, sums);
    }
    return sums;
}

void moose__clear_learning_sums(const struct learner *learner, double *sums)
{
    memset(sums, 0, step_doubles(learner, learner->step) * sizeof(double));
    for (size_t j = 0; learner->step == STEP_BIAS && j < learner->adaptive->layout.picked; j++) {
        ((struct range *)sums)[j] = (struct range){INFINITY, -INFINITY};
    }
}

void moose__merge_learning_sums(const struct learner *learner, const double *part, double *total)
{
    if (learner->step == STEP_SURVEY) {
        for (size_t slice = 0; slice < survey_slices(learner->predictors); slice++) {
            const struct moments added = survey_slice(learner->predictors, slice, part);
            struct moments all = survey_slice(learner->predictors, slice, total);
            moose__merge_moments(&all, &added);
        }
        return;
    }
    const size_t ranges = learner->step == STEP_BIAS ? 2 * learner->adaptive->layout.picked : 0;
    for (size_t end = 0; end < ranges; end++) {
        total[end] = (end % 2 ? fmax : fmin)(total[end], part[end]);
    }
    moose__add_array(part + padded(ranges), step_doubles(learner, learner->step) - padded(ranges),
                     total + padded(ranges));
}

static moose_status add_block(void *context, struct reader *reader, void *sums)
{
    const struct pass *pass = context;
    moose__clear_learning_sums(pass->learner, sums);
    while (moose__read(reader, NULL)) {
        add_panel(
            &(struct panel_work){pass, reader, {pass->learner->adaptive, reader->spare}, sums});
    }
    return MOOSE_OK;
}

static void merge_block(void *context, const void *sums)
{
    const struct pass *pass = context;
    moose__merge_learning_sums(pass->learner, sums, pass->total);
}

static moose_status survey(struct job job, const struct honest_rows *rows, size_t predictors,
                           double *sums)
{
    const size_t slices = survey_slices(predictors);
    for (size_t slice = 0; slice < slices; slice++) {
        const struct moments moments = survey_slice(predictors, slice, sums);
        moose_matrix x = *rows->sample.x;
        x.cols = moments.layout.predictors;
        x.data = slice > 0 ? x.data + (ptrdiff_t)(slice * SURVEY_COLUMNS) * x.col_stride : x.data;
        const struct sample sample = {&x, &(moose_vector){rows->predictions, x.rows, 1},
                                      rows->sample.weights, NULL, x.rows};
        TRY(moose__add_moments(job_share(job, slice, slice + 1, slices), &moments.layout, &sample,
                               &(struct gathered){.sums = moments.frame.centre}));
    }
    return MOOSE_OK;
}

moose_status moose__gather_learning(struct job job, const struct learner *learner,
                                    const struct learned_model *model,
                                    const struct honest_rows *rows, double *sums)
{
    if (learner->step == STEP_SURVEY) {
        return survey(job, rows, learner->predictors, sums);
    }
    const struct feature_layout *features = &learner->adaptive->layout;
    const double cols = (double)features->cols;
    const struct layout layout = layout_of(0, true);
    moose_matrix none;
    const struct sample weights = without_predictors(
        (struct sample){rows->sample.x, NULL, rows->sample.weights, NULL, rows->sample.count},
        &none);
    return moose__sweep(
        job, &(struct sweep){.sample = &weights,
                             .layout = &layout,
                             .spare_columns = features->cols,
                             .nanoseconds =
                                 cols * (learner->step == STEP_BIAS ? 0.2 + 0.008 * cols : 0.2),
                             .sums_bytes = step_doubles(learner, learner->step) * sizeof(double),
                             .context = &(struct pass){learner, model->summary, rows, sums},
                             .work = add_block,
                             .merge = merge_block});
}
