#include "assessment/shrunk.h"

#include "linear/training_rows.h"

/* A feature enters once its squared t statistic exceeds this. */
static const double THRESHOLD = 2;
/* The prior precision of a standardised feature's coefficient. */
static const double PRIOR = 10;
/* The slopes go on beyond the data once their squared t statistic exceeds this. */
static const double ESTABLISHED = 4;
/* A feature whose variance is below this share of its mean square is constant, to rounding. */
static const double LEAST_VARIATION = 1e-12;

enum {
    ROUNDS = 4, /* of coordinate descent */
    /* The forms that the pass needs: the trend, and without an intercept the constant's own z. */
    SPARE_TREND = ROW_COLUMNS,
    SPARE_CONSTANT,
    SPARE_VARIANCE,
    SPARE_TERMS,
    SPARE_COLUMNS = SPARE_TERMS + 12
};

struct pass {
    const moose_fit *fit;
    bool whitening;
    struct panel forms; /* on z if whitening, otherwise on the framed rows */
    struct spread_sums *sums;
};

struct terms {
    const moose_model *model;
    const struct reader *reader;
    struct row_results rows;
    const double *y;
    const double *variance; /* q / w under a penalty; otherwise ignored */
};

/* Leaving a row out moves the mean away from it, so its fitted value hints at its own outcome. The
 * slopes drown that hint, until a penalty takes them away; it is removed as far as they are. */
static double own_share_removed(const moose_model *model)
{
    const double slopes = (double)model->basis.rank - 1;
    return model->basis.layout.intercept && slopes > 0 ? 1 - (model->summary.trace - 1) / slopes
                                                       : 0;
}

VECTORISED(fill_terms, const struct terms *, terms)
{
    const moose_model *model = terms->model;
    const struct panel *spare = &terms->reader->spare;
    const size_t rows = padded(spare->rows);
    const size_t stride = spare->stride;
    const double penalised = is_penalised(&model->basis);
    const double tolerance = model->basis.leverage_tolerance;
    const double scale = 1 / outcome_unit(model);
    const double mean = framed_mean(model);
    const double per_weight = 1 / model->summary.total_weight;
    const struct shrunk shrunk = model->shrunk;
    const double *weight = terms->reader->weight;
    const double *trend = column(spare, SPARE_TREND);
    const double *constant = column(spare, SPARE_CONSTANT);
    const double *residual_variance = column(spare, ROW_RESIDUAL_VARIANCE);
    const double own_share = own_share_removed(model);
    const struct terms in = *terms;
    double *out = column(spare, SPARE_TERMS);
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        const double w = weight[i];
        const double h = in.rows.leverage[i];
        const double weighted = w * in.variance[i];
        const double q = penalised != 0 ? weighted : h;
        const double stored_d = residual_variance[i];
        const double d = penalised != 0 ? stored_d : 1 - h;
        const double loo = in.rows.loo_residuals[i] * scale;
        const double u = shrunk.deviation_scale * fabs(loo) * (1 - h) * sqrt(w / d) - 2;
        /* The trend is regressed on [1, x], where the row has this leverage. */
        const double own = h + w * constant[i] * constant[i];
        const double share = w * per_weight;
        const double fitted_without =
            (in.y[i] - mean) * (1 + own_share * share / (1 - share)) - loo;
        const double trend_without = (trend[i] - shrunk.trend_mean - (own - share) * u) / (1 - own);

        const bool used = (w > 0) & (own < 1 - tolerance);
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

static void add_quiet_rows(const struct shrunk *shrunk, const struct panel *terms,
                           struct quiet_sums *sums)
{
    const double *used = column(terms, TERM_F);
    const double *centred = column(terms, TERM_F + 2);
    const double *u = column(terms, TERM_U);
    for (size_t i = 0; i < terms->rows; i++) {
        const double trend = (centred[i] + shrunk->trend_mean) / 2;
        if (trend < NOISE_FLOOR && used[i] != 0) {
            const double deviation = (u[i] + 2) / shrunk->deviation_scale;
            moose__add_quiet_row(sums, trend, deviation * deviation);
        }
    }
}

VECTORISED(pass_over_apart, const struct terms *, terms)
{
    const struct summary *summary = &terms->model->summary;
    const size_t rows = padded(terms->reader->values.rows);
    const double apart =
        moose__apart_leverage(summary->variance_df, summary->count) / mean_weight(summary);
    const double penalised = is_penalised(&terms->model->basis);
    const double *weight = terms->reader->weight;
    const double *leverage = terms->rows.leverage;
    const double *known = terms->variance;
    double *out = column(&terms->reader->spare, SPARE_VARIANCE);
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        const double plain = leverage[i] / weight[i];
        const double stored = known[i];
        const double variance = penalised != 0 ? stored : plain;
        out[i] = variance <= apart ? variance : 0;
    }
}

static void add_panel(const struct pass *pass, const struct reader *reader,
                      struct spread_sums *sums)
{
    const struct basis *basis = &pass->fit->model.basis;
    const struct panel *spare = &reader->spare;
    struct terms terms = {&pass->fit->model, reader,
                          moose__panel_results(reader, pass->whitening ? NULL : pass->fit),
                          column(&reader->values, basis->layout.outcome), reader->weight};
    if (pass->fit->model.bounded) {
        const struct panel x = predictors_of(reader);
        moose__track_extremes(&x, reader->weight, sums->extremes);
    }
    if (pass->whitening) {
        terms.variance = moose__measure_rows(pass->fit, reader, &terms.rows);
        terms.y = column(spare, ROW_OUTCOME);
    }
    const struct panel forms = columns(spare, SPARE_TREND, pass->forms.cols);
    moose__multiply(&reader->values, &pass->forms, &forms);
    fill_terms(&terms);

    const struct panel all = columns(spare, SPARE_TERMS, TERM_COUNT);
    const struct panel leading = columns(&all, TERM_F, 4);
    const struct panel free = columns(&all, TERM_FREE_F, 1 + FEATURES);
    moose__add_products(&leading, &all, &(struct panel){sums->products[0], 4, TERM_COUNT, 4, NULL});
    moose__add_gram(&free, &(struct panel){sums->free_products[0], 4, 4, 4, NULL});
    for (size_t f = 0; f < FEATURES; f++) {
        moose__kernels()->widen(column(&all, TERM_F + 1 + f), column(&all, TERM_F), all.rows,
                                &sums->features[f]);
    }
    const struct shrunk *shrunk = &pass->fit->model.shrunk;
    if (sums->features[1].least + shrunk->trend_mean < 2 * NOISE_FLOOR && shrunk->trend_mean > 0) {
        add_quiet_rows(shrunk, &all, &sums->quiet);
    }
    if (pass->fit->model.bounded) {
        pass_over_apart(&terms);
        moose__kernels()->widen(column(spare, SPARE_VARIANCE), reader->weight, spare->rows,
                                &sums->variances);
    }
}

void moose__start_spread(const struct layout *layout, struct spread_sums *sums)
{
    start_sums(sums);
    moose__start_extremes(sums->extremes, layout->predictors);
}

void moose__merge_spread(const struct layout *layout, const struct spread_sums *part,
                         struct spread_sums *total)
{
    merge_sums(part, sizeof *part / sizeof(double), total);
    moose__merge_extremes(part->extremes, layout->predictors, total->extremes);
}

static moose_status add_block(void *context, struct reader *reader, void *data)
{
    const struct pass *pass = context;
    struct spread_sums *sums = data;
    moose__start_spread(reader->sweep->layout, sums);
    while (moose__read(reader, &pass->fit->model.basis.frame)) {
        add_panel(pass, reader, sums);
    }
    /* A row of NaN has no leverage, and is not used. Only a stream can be fed one this late. */
    if (pass->whitening && sums->products[TERM_F][TERM_F] < (double)reader->tally.counted) {
        TRY(moose__check_values(&reader->sample, reader->begin, reader->end - reader->begin));
    }
    const bool finite = moose__all_finite(sums->products[0], 4);
    return finite && isfinite(sums->products[TERM_F + 1][0]) ? MOOSE_OK
                                                             : moose__refuse_block(reader);
}

static void merge_block(void *context, const void *sums)
{
    const struct pass *pass = context;
    moose__merge_spread(&pass->fit->model.basis.layout, sums, pass->sums);
}

static void set_forms(const struct pass *pass)
{
    const struct basis *basis = &pass->fit->model.basis;
    const size_t constant = basis->layout.constant;
    const double *trend = column(&pass->fit->model.forms, FORM_TREND);
    const bool whitening = pass->whitening;
    if (whitening) {
        moose__add_array(trend, padded(basis->layout.cols), column(&pass->forms, 0));
    } else {
        moose__kernels()->add_combination(&basis->map, trend, column(&pass->forms, 0));
    }
    for (size_t i = 0; constant > 0 && basis->role[constant] == ROLE_KEPT && i <= constant; i++) {
        column(&pass->forms, 1)[i] = whitening ? i == constant : column(&basis->map, constant)[i];
    }
}

static bool has_twofold_design(const struct basis *basis)
{
    bool any = false;
    for (size_t j = 0; j < basis->layout.cols; j++) {
        any |= basis->twofold[j] && j != basis->layout.outcome;
    }
    return any;
}

moose_status moose__add_spread(struct job job, const moose_fit *fit, const struct sample *sample,
                               bool fingerprint, struct spread_sums *sums, struct tally *tally)
{
    const struct basis *basis = &fit->model.basis;
    LOCAL_ARENA(arena);
    struct pass pass = {fit, fit->rows == 0 || is_penalised(basis) || has_twofold_design(basis),
                        take_panel(&arena, basis->layout.cols, basis->layout.intercept ? 1 : 2),
                        sums};
    struct sweep sweep = whitening_sweep(basis, sample);
    if (!pass.whitening) {
        sweep = (struct sweep){.sample = sample, .layout = &basis->layout};
    }
    sweep.fingerprint = fingerprint;
    sweep.spare_columns = SPARE_COLUMNS;
    sweep.sums_bytes = spread_doubles(&basis->layout) * sizeof(double);
    sweep.context = &pass;
    sweep.work = add_block;
    sweep.merge = merge_block;

    moose_status status = moose__arena_status(&arena);
    if (status == MOOSE_OK) {
        set_forms(&pass);
        status = moose__sweep(job, &sweep);
        add_tally(tally, &sweep.tally);
    }
    moose__arena_free(&arena);
    return status;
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
static void standardise(const struct spread_sums *sums, double features[FEATURES][1 + FEATURES])
{
    const double count = sums->products[TERM_F][TERM_F];
    for (size_t c = 0; c < FEATURES; c++) {
        const double mean = sums->products[TERM_F + 1 + c][TERM_F] / count;
        const double square = sums->products[TERM_F + 1 + c][TERM_F + 1 + c] / count;
        if (square - mean * mean > LEAST_VARIATION * square) {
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
void moose__set_growth(moose_model *model)
{
    const struct summary *summary = &model->summary;
    struct shrunk *shrunk = &model->shrunk;
    const double *trend = column(&model->forms, FORM_TREND);
    const double offset = model->basis.layout.intercept ? 0 : framed_mean(model);
    double trend_squares = 0;
    for (size_t j = 0; j < model->forms.rows; j++) {
        trend_squares += trend[j] * trend[j];
    }
    const double variances[FEATURES] = {
        framed_square(model, summary->tss - summary->rss) / summary->total_weight - offset * offset,
        trend_squares / summary->total_weight - shrunk->trend_mean * shrunk->trend_mean};
    const double per_row = deviation_dispersion(model) / summary->count;
    const double pull = 1 + PRIOR * per_row;
    double t_squared = 0;
    for (size_t c = 0; c < FEATURES; c++) {
        const double b = 2 * shrunk->slope[c] * pull;
        t_squared += b * b * fmax(variances[c], 0) / per_row;
    }
    shrunk->growth = t_squared > ESTABLISHED ? (1 - ESTABLISHED / t_squared) * pull : 0;
}

static void finish_extent(moose_model *model, const struct spread_sums *sums)
{
    struct summary *summary = &model->summary;
    for (size_t j = 0; j < model->basis.layout.predictors; j++) {
        model->bounds[j] = moose__bounds_of(&sums->extremes[j], summary->count);
    }
    if (sums->variances.greatest > 0) {
        summary->max_leverage = sums->variances.greatest * mean_weight(summary);
    }
}

void moose__finish_spread(moose_model *model, const struct spread_sums *sums)
{
    if (model->bounded) {
        finish_extent(model, sums);
    }
    const uint32_t noiseless = MOOSE_FLAG_PERFECT_FIT | MOOSE_FLAG_NO_RESIDUAL_DF;
    const struct basis *basis = &model->basis;
    /* Without an intercept, a lone constant column is no predictor either. */
    const bool extra_constant =
        !basis->layout.intercept && basis->role[basis->layout.constant] == ROLE_KEPT;
    const bool has_predictors = basis->rank + extra_constant > 1;
    double features[FEATURES][1 + FEATURES] = {{0}};
    double b[FEATURES] = {0};
    if (has_predictors && !(model->flags & noiseless) && sums->products[TERM_F][TERM_F] > 0) {
        standardise(sums, features);
        regress(sums, features, b);
    }
    if (b[0] == 0 && b[1] == 0) {
        model->shrunk = constant_noise(framed_square(model, model->summary.variance));
        return;
    }

    /* A row's relative variance is v = (deviation . f)^2. */
    struct shrunk *shrunk = &model->shrunk;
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
    shrunk->level = framed_square(model, model->summary.rss) / expected;
    shrunk->estimation = shrunk->level * mean_v;
    moose__set_growth(model);
    moose__find_quiet(&sums->quiet, shrunk->level, &shrunk->quiet);
}
