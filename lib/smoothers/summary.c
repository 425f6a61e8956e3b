/* A smoother's summary, from its rows' results. */
#include "smoothers/smoother.h"

enum {
    SPARE_VARIANCE = TERM_COLUMNS,
    SPARE_RESIDUAL_VARIANCE,
    SPARE_COLUMNS
};

struct reading {
    const struct smoother_pass *pass;
    const struct reader *reader;
};

VECTORISED(fill_variances, const struct reading *, reading)
{
    const struct reader *reader = reading->reader;
    const size_t rows = padded(reader->values.rows);
    const double *weight = reader->weight;
    const double *leverage = reading->pass->smoother->results.leverage + reader->first;
    const double known = reading->pass->borrowed != NULL;
    const double *borrowed =
        reading->pass->borrowed ? reading->pass->borrowed + reader->first : weight;
    double *variance = column(&reader->spare, SPARE_VARIANCE);
    double *residual_variance = column(&reader->spare, SPARE_RESIDUAL_VARIANCE);
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        const double h = leverage[i];
        const double others = known * borrowed[i];
        variance[i] = (h * h + others) / weight[i];
        residual_variance[i] = (1 - h) * (1 - h) + others;
    }
}

static moose_status visit_block(void *context, struct reader *reader, void *sums)
{
    const struct smoother_pass *pass = context;
    const struct summary *summary = &pass->smoother->summary;
    const struct frame frame = {(double[]){0, summary->mean}, (double[]){1, 1 / summary->unit}};
    start_sums(sums);
    while (moose__read(reader, &frame)) {
        const struct panel spare = columns(&reader->spare, 0, TERM_COLUMNS);
        const struct assessed_rows rows = {reader,
                                           results_from(&pass->smoother->results, reader->first),
                                           column(&reader->spare, SPARE_VARIANCE),
                                           column(&reader->spare, SPARE_RESIDUAL_VARIANCE)};
        fill_variances(&(struct reading){pass, reader});
        pass->visit(pass->context, &rows, &spare, sums);
    }
    return MOOSE_OK;
}

static void merge_block(void *context, const void *sums)
{
    const struct smoother_pass *pass = context;
    merge_sums(sums, pass->bytes / sizeof(double), pass->total);
}

moose_status moose__sweep_smoother(struct job job, const struct smoother_pass *pass)
{
    const size_t n = pass->smoother->rows;
    const struct layout layout = layout_of(0, true);
    const struct sample sample = {&(moose_matrix){.rows = n},
                                  &(moose_vector){pass->smoother->y, n, 1},
                                  &(moose_vector){pass->smoother->weights, n, 1}, NULL, n};
    start_sums(pass->total);
    return moose__sweep(job, &(struct sweep){.sample = &sample,
                                             .layout = &layout,
                                             .spare_columns = SPARE_COLUMNS,
                                             .sums_bytes = pass->bytes,
                                             .context = (void *)pass,
                                             .work = visit_block,
                                             .merge = merge_block});
}

static void add_totals(const void *context, const struct assessed_rows *rows,
                       const struct panel *spare, void *sums)
{
    const struct smoother_noise *noise = context;
    const struct summary *summary = &noise->summary;
    const size_t first = rows->reader->first;
    const double average = summary->variance > 0 ? framed_square(summary, summary->variance) : 0;
    struct row_totals *totals = sums;
    moose__add_row_totals(rows,
                          &(struct noise_rule){summary->unit, SMOOTHER_LEVERAGE_TOLERANCE, average},
                          noise->noises ? noise->noises + first : column(spare, 0),
                          noise->noises ? noise->deviations + first : column(spare, 1), totals);
    if (noise->noises != NULL) {
        moose__widen_leverage(summary, rows, spare->data, &totals->bulk_variances);
    }
}

static moose_status total_rows(struct job job, const moose_smoother *smoother,
                               struct smoother_noise *noise)
{
    struct summary *summary = &noise->summary;
    const struct row_totals *totals = noise->totals;
    *noise->totals = (struct row_totals){0};
    TRY(moose__sweep_smoother(job, &(struct smoother_pass){smoother, noise->borrowed, add_totals,
                                                           noise, noise->totals, sizeof *totals}));
    if (!isfinite(totals->rss + totals->residual_df)) {
        return FAIL_SCALE("the residual sum of squares");
    }
    const bool no_residuals = totals->residual_df <= SMOOTHER_LEVERAGE_TOLERANCE * totals->trace;
    const bool no_rows = !has_spare_rows(totals->trace, summary->count);
    /* An interpolant's residuals are rounding error, however much its solve has magnified that. */
    summary->flags |= (no_residuals || no_rows ? MOOSE_FLAG_NO_RESIDUAL_DF : 0U) |
                      (no_residuals && no_rows ? MOOSE_FLAG_PERFECT_FIT : 0U);
    TRY(moose__finish_summary(summary, totals, smoother->rounding));
    set_max_leverage(summary, totals->bulk_variances);
    if (smoother->gls.model != NULL) {
        summary->residual_df = smoother->gls.residual_df;
        summary->variance = smoother->gls.model->summary.variance;
    }
    return MOOSE_OK;
}

/* The rows' own noise needs the average, and so a second pass. */
moose_status moose__summarise_smoother(struct job job, const moose_smoother *smoother, bool by_row,
                                       struct arena *arena, struct smoother_noise *noise)
{
    double *borrowed = smoother->borrowed;
    *noise = (struct smoother_noise){.summary = smoother->summary,
                                     .totals = TAKE(arena, struct row_totals, 1)};
    if (borrowed == NULL) {
        borrowed = TAKE(arena, double, padded(smoother->rows));
        TRY(moose__arena_status(arena));
        TRY(smoother->kind->borrowing(smoother, moose__job_part(job, 0, 0.9), borrowed));
    }
    TRY(moose__arena_status(arena));
    noise->borrowed = borrowed;
    TRY(total_rows(moose__job_part(job, 0.9, 1), smoother, noise));
    if (!by_row) {
        return MOOSE_OK;
    }
    moose__take_row_arrays(arena, smoother->rows, 2,
                           (double **[]){&noise->noises, &noise->deviations});
    TRY(moose__arena_status(arena));
    return total_rows(moose__job_part(job, 1, 1), smoother, noise);
}

moose_status moose__finish_smoother(struct job job, moose_smoother *smoother)
{
    if (smoother->gls.model != NULL) {
        smoother->summary = smoother->gls.model->summary;
        smoother->summary.regression = false;
    }
    _Alignas(ALIGNMENT) struct row_totals totals;
    struct smoother_noise noise = {smoother->summary, &totals, smoother->borrowed, NULL, NULL};
    TRY(total_rows(job, smoother, &noise));
    smoother->summary = noise.summary;
    return MOOSE_OK;
}
