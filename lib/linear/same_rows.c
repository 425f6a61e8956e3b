#include "linear/same_rows.h"

#include "kernels/kernels.h"
#include "linear/groups/centring.h"
#include "linear/training_rows.h"

#include <inttypes.h>

/* The same rows give the same bits, but for a change of kernels. */
static const double SAME_TOLERANCE = 1e-9;

moose_status moose__check_same_tally(const struct fitter *fitter, const struct tally *tally)
{
    if (tally->counted != fitter->tally.counted) {
        return FAIL(MOOSE_ERROR_MISMATCH,
                    "pass %zu was fed %" PRIu64 " rows of positive weight, but the first was fed "
                    "%" PRIu64,
                    fitter->passes + 1, tally->counted, fitter->tally.counted);
    }
    if (tally->fingerprint != fitter->tally.fingerprint) {
        return FAIL(MOOSE_ERROR_MISMATCH, "pass %zu was fed other values than the first",
                    fitter->passes + 1);
    }
    return MOOSE_OK;
}

static moose_status read_block(void *frame, struct reader *reader, void *sums)
{
    (void)sums;
    while (moose__read(reader, frame)) {
    }
    return MOOSE_OK;
}

moose_status moose__check_same_sample(struct job job, const struct fitter *fitter,
                                      const struct sample *sample)
{
    const struct layout *layout = &fitter->moments.layout;
    if (sample->count != fitter->tally.rows || sample->x->cols != layout->predictors) {
        return FAIL(MOOSE_ERROR_MISMATCH, "x is %zu by %zu, but the training x was %zu by %zu",
                    sample->count, sample->x->cols, (size_t)fitter->tally.rows, layout->predictors);
    }
    struct sweep sweep = {.sample = sample,
                          .layout = layout,
                          .fingerprint = true,
                          .context = (void *)&fitter->moments.frame,
                          .work = read_block};
    TRY(moose__sweep(job, &sweep));
    if (sweep.tally.fingerprint != fitter->tally.fingerprint) {
        TRY(moose__check_values(sample, 0, sample->count));
        return FAIL(MOOSE_ERROR_MISMATCH, "x, y and the weights are not those that were fitted");
    }
    return MOOSE_OK;
}

static moose_status check_fit(const moose_fit *fit)
{
    REQUIRE(fit);
    return fit->rows > 0 ? MOOSE_OK : FAIL(MOOSE_ERROR_STATE, "a stream's fit keeps no rows");
}

static moose_status check_rows(const moose_fit *fit, size_t rows, const char *name)
{
    if (rows != fit->rows) {
        return FAIL(MOOSE_ERROR_SHAPE, "%s has %zu rows but the fit has %zu", name, rows,
                    fit->rows);
    }
    return MOOSE_OK;
}

moose_status moose__revisit_sample(const moose_fit *fit, const moose_matrix *x,
                                   const moose_vector *weights, struct sample *sample)
{
    TRY(check_fit(fit));
    TRY(moose__test_sample(x, weights, model_predictors(&fit->model), sample));
    return check_rows(fit, x->rows, "x");
}

moose_status moose__check_same_weights(const moose_fit *fit, const moose_vector *weights)
{
    TRY(check_fit(fit));
    if (weights != NULL) {
        TRY(moose__check_vector(weights, "weights"));
    }
    TRY(check_rows(fit, weights ? weights->size : fit->rows, "weights"));
    const struct summary *summary = &fit->model.summary;
    double total = 0;
    double rss = 0;
    for (size_t i = 0; i < fit->rows; i++) {
        const double w = weight_at(weights, i);
        total += w;
        rss += w != 0 ? w * fit->results.residuals[i] * fit->results.residuals[i] : 0;
    }
    if (!(fabs(total - summary->total_weight) <= SAME_TOLERANCE * summary->total_weight &&
          (fabs(rss - summary->rss) <= SAME_TOLERANCE * summary->rss ||
           fit->model.summary.flags & MOOSE_FLAG_PERFECT_FIT))) {
        return FAIL(MOOSE_ERROR_MISMATCH, "the weights are not those that the fit was made with");
    }
    return MOOSE_OK;
}

static bool differs(const moose_fit *fit, const struct reader *reader, size_t i)
{
    const double tolerance = fit->model.basis.leverage_tolerance;
    const double square = reader->spare.data[i];
    const double known = fit->results.leverage[sample_row(&reader->sample, reader->first + i)];
    const double gap = row_leverage(reader->weight[i], square, tolerance) - known;
    return !(fabs(gap) <= (SAME_TOLERANCE + tolerance) * known);
}

static moose_status check_leverage(const moose_fit *fit, const struct reader *reader)
{
    const struct panel design = design_of(&fit->model.basis, reader);
    if (fit->model.grouping != NULL) {
        moose__centre_rows(&fit->model, fit->codes, reader, reader->spare.data);
    } else {
        moose__whitened_squares(&fit->model.basis, &design, reader->spare.data);
    }
    for (size_t i = 0; i < design.rows; i++) {
        if (differs(fit, reader, i)) {
            TRY(moose__check_values(&reader->sample, reader->first + i, 1));
            return FAIL(MOOSE_ERROR_MISMATCH,
                        "row %zu does not have the leverage that it had in the fit; pass the same "
                        "x and weights, in the same order",
                        sample_row(&reader->sample, reader->first + i));
        }
    }
    return MOOSE_OK;
}

static moose_status visit_block(void *context, struct reader *reader, void *sums)
{
    const struct revisit *revisit = context;
    const struct basis *basis = &revisit->fit->model.basis;
    while (read_whitened(basis, NULL, reader)) {
        TRY(check_leverage(revisit->fit, reader));
        if (revisit->visit != NULL) {
            const struct panel spare = columns(&reader->spare, 1, revisit->spare_columns);
            if (has_mean_effect(&revisit->fit->model)) {
                moose__share_mean_effect(revisit->fit->model.grouping, reader);
            }
            moose__weigh(reader);
            revisit->visit(revisit->context, reader, &spare, sums);
        }
    }
    return MOOSE_OK;
}

static void merge_block(void *context, const void *sums)
{
    const struct revisit *revisit = context;
    revisit->merge(revisit->context, sums);
}

moose_status moose__revisit(struct job job, const struct sample *sample,
                            const struct revisit *revisit)
{
    struct sweep sweep = whitening_sweep(&revisit->fit->model.basis, NULL, sample);
    sweep.products = 2;
    sweep.spare_columns = 1 + round_up(revisit->spare_columns, COLUMN_GROUP);
    sweep.sums_bytes = revisit->sum_doubles * sizeof(double);
    sweep.context = (void *)revisit;
    sweep.work = visit_block;
    sweep.group_columns = revisit->fit->codes ? group_columns(sweep.layout) : 0;
    sweep.merge = revisit->merge ? merge_block : NULL;
    sweep.total = revisit->table ? revisit->table->data : revisit->sums;
    return revisit->table ? moose__scatter_sweep(job, &sweep, revisit->table)
                          : moose__sweep(job, &sweep);
}
