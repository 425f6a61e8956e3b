/* The shrunk estimator for many outcomes. Products give each row's residual and trend, and the
 * rest is that of a single fit. */
#include "assessment/estimator.h"
#include "linear/many/many.h"
#include "linear/spread_pass.h"

/* An outcome's first sums; its trend's regression follows on the next cache line. */
enum {
    DEVIATION_RSS,
    DEVIATION_NOISE,
    DEVIATION_SUM,
    DEVIATION_WEIGHTED
};

enum {
    SPARE_RESIDUALS,
    SPARE_LOO,
    SPARE_CONSTANT,
    SPARE_PER_ROOT,
    SPARE_TERMS,
    SPARE_TRENDS = SPARE_TERMS + TERM_COLUMNS
};

enum {
    OUTCOMES_PER_BLOCK = 256
};

struct shrinking {
    const moose_many *many;
    double *per_deviation; /* 1 / sqrt(d) for each training row; 0 at leverage 1 */
    struct panel sums, trends, spreads;
    struct shrunk *shrunk;
    const struct tile *tile;
    size_t outcome; /* within the tile */
};

/* Leaves root sqrt(s) in place of the fitted values. */
VECTORISED(find_deviations, const struct shrinking *, shrinking)
{
    const struct tile *tile = shrinking->tile;
    const size_t rows = padded(tile->y.rows);
    const double *root = tile->rows->root + tile->first_row;
    const double *per_deviation = shrinking->per_deviation + tile->first_row;
    for (size_t j = 0; j < tile->y.cols; j++) {
        const double *y = column(&tile->y, j);
        double *values = column(&tile->fitted, j);
        const double average = sqrt(shrinking->many->variance[tile->first_outcome + j]);
        double rss = 0, noise = 0, sum = 0, weighted = 0;
#pragma omp simd reduction(+ : rss, noise, sum, weighted)
        for (size_t i = 0; i < rows; i++) {
            const double e = y[i] - values[i];
            const double own = fabs(e) * per_deviation[i];
            const double deviation = per_deviation[i] > 0 ? own : average;
            values[i] = root[i] * deviation;
            rss += e * e;
            noise += deviation * deviation;
            sum += deviation;
            weighted += root[i] * values[i];
        }
        double *sums = column(&tile->sums, j);
        sums[DEVIATION_RSS] += rss;
        sums[DEVIATION_NOISE] += noise;
        sums[DEVIATION_SUM] += sum;
        sums[DEVIATION_WEIGHTED] += weighted;
    }
}

static void add_deviations(const void *context, const struct tile *tile)
{
    struct shrinking shrinking = *(const struct shrinking *)context;
    const struct panel *sums = &tile->sums;
    shrinking.tile = tile;
    for (size_t r = 0; r < tile->rows->remote.cols; r++) {
        const size_t i = tile->rows->remote_rows[r] - tile->first_row;
        for (size_t j = 0; i < tile->y.rows && j < tile->y.cols; j++) {
            column(&tile->fitted, j)[i] = 0;
            column(&tile->y, j)[i] = remote_residual(&tile->effects, j, r);
        }
    }
    find_deviations(&shrinking);
    moose__kernels()->add_products(
        &tile->z, &tile->fitted, false,
        PANEL(sums->data + ROW_GROUP, tile->z.cols, sums->cols, sums->stride));
}

static struct summary summary_of(const struct shrinking *shrinking, size_t j)
{
    const moose_many *many = shrinking->many;
    struct summary summary = probe_of(many)->summary;
    summary.unit = 1;
    summary.flags = many->flags[j];
    summary.mean = many->centres[j] + many->offsets[j];
    summary.tss = many->tss[j];
    summary.rss = many->rss[j];
    summary.variance = many->variance[j];
    summary.noise = column(&shrinking->sums, j)[DEVIATION_NOISE];
    return summary;
}

static moose_status start_outcomes(const struct shrinking *shrinking, const bool *alone)
{
    for (size_t j = 0; j < shrinking->many->outcomes; j++) {
        const double *sums = column(&shrinking->sums, j);
        TRY(alone[j] ? MOOSE_OK : moose__check_same_rss(shrinking->many, j, sums[DEVIATION_RSS]));
        const struct row_totals totals = {.deviation = sums[DEVIATION_SUM],
                                          .weighted_deviation = sums[DEVIATION_WEIGHTED]};
        moose__start_shrunk(&probe_of(shrinking->many)->summary, &totals, &shrinking->shrunk[j]);
        for (size_t i = 0; i < shrinking->trends.rows; i++) {
            column(&shrinking->trends, j)[i] *= shrinking->shrunk[j].deviation_scale;
        }
    }
    return MOOSE_OK;
}

/* Takes the weights out of one outcome's y and trend, and finds its residuals. */
VECTORISED(unweigh, const struct shrinking *, shrinking)
{
    const struct tile *tile = shrinking->tile;
    const size_t rows = padded(tile->y.rows);
    const double *per_root = column(&tile->spare, SPARE_PER_ROOT);
    const double *inflation = tile->rows->inflation + tile->first_row;
    const double *fitted = column(&tile->fitted, shrinking->outcome);
    double *y = column(&tile->y, shrinking->outcome);
    double *trend = column(&tile->spare, SPARE_TRENDS + shrinking->outcome);
    double *residuals = column(&tile->spare, SPARE_RESIDUALS);
    double *loo = column(&tile->spare, SPARE_LOO);
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        residuals[i] = (y[i] - fitted[i]) * per_root[i];
        loo[i] = residuals[i] * inflation[i];
        y[i] *= per_root[i];
        trend[i] *= per_root[i];
    }
}

static void correct_remote_rows(const struct tile *tile, size_t j)
{
    for (size_t r = 0; r < tile->rows->remote.cols; r++) {
        const size_t i = tile->rows->remote_rows[r] - tile->first_row;
        if (i < tile->y.rows) {
            const double residual =
                remote_residual(&tile->effects, j, r) * column(&tile->spare, SPARE_PER_ROOT)[i];
            column(&tile->spare, SPARE_RESIDUALS)[i] = residual;
            column(&tile->spare, SPARE_LOO)[i] =
                residual * tile->rows->inflation[tile->first_row + i];
        }
    }
}

static void find_trends(const struct shrinking *shrinking, const struct tile *tile,
                        const struct panel *out)
{
    const struct panel forms = columns(&shrinking->trends, tile->first_outcome, tile->y.cols);
    moose__kernels()->multiply(&tile->z, &forms, out);
}

static void add_spreads(const void *context, const struct tile *tile)
{
    struct shrinking shrinking = *(const struct shrinking *)context;
    const moose_model *probe = probe_of(shrinking.many);
    const struct layout *layout = &probe->basis.layout;
    const struct whitened *all = tile->rows;
    const size_t first = tile->first_row;
    const struct panel *spare = &tile->spare;
    const struct panel terms = columns(spare, SPARE_TERMS, TERM_COLUMNS);
    const struct panel trends = columns(spare, SPARE_TRENDS, tile->y.cols);
    find_trends(&shrinking, tile, &trends);
    for (size_t i = 0; i < padded(spare->rows); i++) {
        const double per_root = all->root[first + i] > 0 ? 1 / all->root[first + i] : 0;
        column(spare, SPARE_PER_ROOT)[i] = per_root;
        column(spare, SPARE_CONSTANT)[i] =
            layout->intercept ? 0 : column(&tile->z, layout->constant)[i] * per_root;
    }
    const struct summary summary = summary_of(&shrinking, tile->first_outcome);
    struct spread_rows rows = {.rows = {&(struct reader){.weight = all->weight + first},
                                        {NULL, column(spare, SPARE_RESIDUALS),
                                         all->leverage + first, column(spare, SPARE_LOO)},
                                        all->variance + first,
                                        all->residual_variance + first},
                               .constant = column(spare, SPARE_CONSTANT),
                               .leverage_tolerance = probe->basis.leverage_tolerance,
                               .own_share = moose__own_share_removed(probe)};
    shrinking.tile = tile;
    for (size_t j = 0; j < tile->y.cols; j++) {
        shrinking.outcome = j;
        unweigh(&shrinking);
        correct_remote_rows(tile, j);
        rows.y = column(&tile->y, j);
        rows.trend = column(&trends, j);
        rows.mean = shrinking.many->offsets[tile->first_outcome + j];
        moose__add_spread(&summary, &shrinking.shrunk[tile->first_outcome + j], &rows, &terms,
                          (struct spread_sums *)column(&tile->sums, j));
    }
}

/* The probe's model, with each outcome's summary and trend in turn. */
static moose_status finish_outcomes(void *context, const struct block *block)
{
    const struct shrinking *shrinking = context;
    moose_model model = *probe_of(shrinking->many);
    model.forms = panel_over(block->scratch, model.forms.rows, FORM_COUNT);
    model.outcome.unit = 1;
    for (size_t j = block->first; j < block->first + block->count; j++) {
        for (size_t i = 0; i < model.forms.rows; i++) {
            column(&model.forms, FORM_TREND)[i] = column(&shrinking->trends, j)[i];
        }
        model.summary = summary_of(shrinking, j);
        model.shrunk = shrinking->shrunk[j];
        moose__finish_model_shrunk(&model, (struct spread_sums *)column(&shrinking->spreads, j));
        shrinking->shrunk[j] = model.shrunk;
    }
    return MOOSE_OK;
}

/* A row's weight times its noise is its noise at weight 1. */
VECTORISED(add_noises, const struct shrinking *, shrinking)
{
    const struct tile *tile = shrinking->tile;
    const size_t rows = padded(tile->y.rows);
    const double *weight = tile->rows->weight + tile->first_row;
    for (size_t j = 0; j < tile->y.cols; j++) {
        const struct shrunk shrunk = shrinking->shrunk[tile->first_outcome + j];
        const double mean = shrinking->many->offsets[tile->first_outcome + j];
        const double *fitted = column(&tile->fitted, j);
        const double *trend = column(&tile->y, j);
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t i = 0; i < rows; i++) {
            const double noise = shrunk_noise(&shrunk, fitted[i] - mean, trend[i]);
            sum += weight[i] > 0 ? noise : 0;
        }
        column(&tile->sums, j)[0] += sum;
    }
}

static void add_test_noise(const void *context, const struct tile *tile)
{
    struct shrinking shrinking = *(const struct shrinking *)context;
    shrinking.tile = tile;
    find_trends(&shrinking, tile, &tile->y);
    add_noises(&shrinking);
}

static moose_status learn(struct job job, struct shrinking *shrinking,
                          const struct whitened *training, const moose_matrix *y, const bool *alone,
                          struct arena *arena)
{
    const moose_many *many = shrinking->many;
    const size_t width = training->z.cols;
    for (size_t i = 0; i < padded(many->rows); i++) {
        const double d = training->residual_variance[i];
        shrinking->per_deviation[i] = d > 0 ? 1 / sqrt(d) : 0;
    }
    struct tiling tiling = {.many = many,
                            .rows = training,
                            .y = y,
                            .visit = add_deviations,
                            .context = shrinking,
                            .doubles = ROW_GROUP + width};
    TRY(moose__visit_tiles(moose__job_part(job, 0, 0.3), &tiling, arena, &shrinking->sums));
    shrinking->trends =
        panel_of(shrinking->sums.data + ROW_GROUP, width, many->outcomes, shrinking->sums.stride);
    TRY(start_outcomes(shrinking, alone));
    tiling.spare_columns = SPARE_TRENDS + min_size(many->outcomes, TILE_WIDTH);
    tiling.visit = add_spreads;
    tiling.doubles = sizeof(struct spread_sums) / sizeof(double);
    tiling.ranges = true;
    TRY(moose__visit_tiles(moose__job_part(job, 0.3, 0.95), &tiling, arena, &shrinking->spreads));
    return moose__run(
        moose__job_part(job, 0.95, 1),
        &(struct task){.count = many->outcomes,
                       .block_size = OUTCOMES_PER_BLOCK,
                       .nanoseconds = 300,
                       .scratch_bytes = panel_doubles(width, FORM_COUNT) * sizeof(double),
                       .context = shrinking,
                       .work = finish_outcomes});
}

moose_status moose__sum_shrunk_errors(struct job job, const moose_many *many,
                                      const struct whitened *training, const moose_matrix *y,
                                      const struct whitened *test, double *errors, bool *alone)
{
    SCRATCH(scratch);
    struct shrinking shrinking = {.many = many,
                                  .per_deviation = TAKE_UNSET(scratch, double, padded(many->rows)),
                                  .shrunk = TAKE_UNSET(scratch, struct shrunk, many->outcomes)};
    TRY(moose__arena_status(scratch));
    TRY(learn(moose__job_part(job, 0, 0.75), &shrinking, training, y, alone, scratch));
    const struct tiling tiling = {
        .many = many, .rows = test, .visit = add_test_noise, .context = &shrinking, .doubles = 1};
    struct panel noises;
    TRY(moose__visit_tiles(moose__job_part(job, 0.75, 1), &tiling, scratch, &noises));
    const double variances = dot(test->weight, test->variance, test->z.rows);
    for (size_t j = 0; j < many->outcomes; j++) {
        errors[j] = column(&noises, j)[0] + shrinking.shrunk[j].estimation * variances;
        /* There the estimation error needs a k-by-k sum of the outcome's own. */
        alone[j] |= has_quiet_region(&shrinking.shrunk[j].quiet);
    }
    return MOOSE_OK;
}
