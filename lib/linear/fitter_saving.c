/* The saved sections of a stream's fitter (docs/format.md). */
#include "assessment/adaptive/learner.h"
#include "linear/format_1.h"
#include "linear/residual_pass.h"
#include "linear/saving.h"
#include "linear/spread_pass.h"

static void transfer_tally(struct archive *archive, struct tally *tally)
{
    TRANSFER_INTEGER(archive, tally->rows, MAX_COUNT);
    TRANSFER_INTEGER(archive, tally->counted, tally->rows);
    TRANSFER_INTEGER(archive, tally->fingerprint, UINT64_MAX);
}

static void transfer_gram(struct archive *archive, const struct layout *layout,
                          const struct panel *gram)
{
    if (archive->version == 1) {
        moose__read_first_triangle(archive, layout, gram, NULL);
    } else {
        moose__transfer_triangle(archive, gram);
    }
}

static void transfer_moments(struct archive *archive, const struct moments *moments)
{
    const struct layout *layout = &moments->layout;
    double *const parts[] = {moments->frame.centre, moments->frame.scale};
    for (size_t part = 0; part < 2; part++) {
        if (archive->version == 1) {
            moose__read_first_column(archive, layout, parts[part], layout->cols);
        } else {
            moose__transfer_doubles(archive, parts[part], layout->cols);
        }
    }
    transfer_gram(archive, layout, &moments->gram);
}

static void transfer_residual_sums(struct archive *archive, const struct fitter *fitter,
                                   struct pass_sums *pass)
{
    const struct layout *layout = &fitter->moments.layout;
    const struct residual_sums sums = residual_sums(layout, pass->gathered.sums);
    struct row_totals *t = sums.totals;
    if (archive->version == 1) {
        moose__read_first_residual_sums(archive, &fitter->fit->model, &sums);
    } else {
        TRANSFER(archive, &t->variances.least, &t->variances.greatest, &t->total_weight,
                 &t->log_weights, &t->rss, &t->press, &t->unpredictable, &t->predictable_weight,
                 &t->trace, &t->variance_df, &t->residual_df, &t->noise, &t->seen_noise,
                 &t->estimation, &t->noise_squares, &t->deviation, &t->weighted_deviation);
        moose__transfer_columns(archive, &sums.cross);
        moose__transfer_triangle(archive, &sums.gram);
        TRANSFER_INTEGER(archive, pass->aside.count, remote_capacity(layout));
        moose__transfer_doubles(archive, pass->aside.values, pass->aside.count * layout->cols);
    }
    archive->invalid |=
        !(t->unpredictable >= 0 && t->unpredictable <= (double)pass->gathered.tally.counted);
}

static void transfer_spread_sums(struct archive *archive, const struct layout *layout,
                                 struct spread_sums *sums)
{
    moose__transfer_doubles(archive, sums->features, (size_t)2 * FEATURES);
    TRANSFER(archive, &sums->variances.least, &sums->variances.greatest);
    if (archive->version == 1) {
        TRANSFER(archive, &sums->unused.least, &sums->unused.greatest);
    }
    moose__transfer_doubles(archive, sums->products, (size_t)4 * TERM_COLUMNS);
    moose__transfer_doubles(archive, sums->free_products, 16);
    if (archive->version > 1) {
        moose__transfer_doubles(archive, sums->quiet.rows, QUIET_KNOTS);
        moose__transfer_doubles(archive, sums->quiet.variances, QUIET_KNOTS);
        moose__transfer_doubles(archive, extremes_in(sums), 4 * layout->predictors);
    }
}

static void transfer_pass(struct archive *archive, struct fitter *fitter)
{
    const struct layout *layout = &fitter->moments.layout;
    double *sums = fitter->pass.gathered.sums;
    const struct moments moments = moose__moments_over(layout, sums);
    const struct panel gram = panel_over(sums, layout->cols, layout->cols);
    moose__section(archive, "PASS");
    if (is_reading(archive)) {
        moose__clear_pass_sums(fitter, &fitter->pass);
    }
    transfer_tally(archive, &fitter->pass.gathered.tally);
    if (fitter->stage == STAGE_MOMENTS) {
        transfer_moments(archive, &moments);
    } else if (fitter->stage == STAGE_REFINE) {
        transfer_gram(archive, layout, &gram);
    } else if (fitter->stage == STAGE_RESIDUALS) {
        transfer_residual_sums(archive, fitter, &fitter->pass);
    } else if (fitter->stage == STAGE_REMOTE) {
        moose__transfer_doubles(archive, sums, REMOTE_SUMS * fitter->fit->remote.z.cols);
    } else if (fitter->stage == STAGE_SPREAD) {
        transfer_spread_sums(archive, layout, (struct spread_sums *)sums);
    }
}

static moose_status transfer_held(struct archive *archive, struct fitter *fitter)
{
    moose__section(archive, "HELD");
    if (is_reading(archive)) {
        fitter->stage = STAGE_RESIDUALS;
        fitter->held = moose__take_pass_sums(fitter, &fitter->arena);
        fitter->held.gathered.tally = fitter->tally;
        fitter->stage = STAGE_REMOTE;
        TRY(moose__arena_status(&fitter->arena));
    }
    transfer_residual_sums(archive, fitter, &fitter->held);
    archive->invalid |=
        fitter->held.aside.count != fitter->fit->remote.z.cols || fitter->held.aside.count == 0;
    return MOOSE_OK;
}

static moose_status transfer_penalty(struct archive *archive, struct fitter *fitter)
{
    const size_t predictors = fitter->moments.layout.predictors;
    struct penalty *penalty = &fitter->penalty;
    moose__section(archive, "PENALTY");
    TRANSFER(archive, &penalty->ridge);
    TRANSFER_INTEGER(archive, penalty->standardise, 1);
    if (moose__transfer_integer(archive, penalty->root.data != NULL, 1) && is_reading(archive)) {
        penalty->root = take_panel(&fitter->arena, predictors, predictors);
        TRY(moose__arena_status(&fitter->arena));
    }
    moose__transfer_columns(archive, &penalty->root);
    archive->invalid |= (penalty->ridge > 0) != is_penalised(&fitter->fit->model.basis);
    return MOOSE_OK;
}

static moose_status transfer_fitter(struct archive *archive, struct fitter *fitter)
{
    moose_model *model = &fitter->fit->model;
    TRY(transfer_penalty(archive, fitter));
    moose__section(archive, "STAGE");
    TRANSFER_INTEGER(archive, fitter->stage, STAGE_DONE - (archive->version == 1));
    TRANSFER_INTEGER(archive, fitter->passes, UINT32_MAX);
    if (archive->version == 1 && fitter->stage >= STAGE_REMOTE) {
        fitter->stage++; /* it had no such stage */
    }
    if (fitter->stage > STAGE_MOMENTS) {
        transfer_tally(archive, &fitter->tally);
        transfer_moments(archive, &fitter->moments);
        TRY(moose__transfer_model(archive, model));
    }
    archive->invalid |= model->outcome.settled != (fitter->stage >= STAGE_RESIDUALS);
    TRY(moose__transfer_naming(archive, model));
    TRY(moose__transfer_remote_rows(archive, fitter->fit));
    TRY(fitter->stage == STAGE_REMOTE ? transfer_held(archive, fitter) : MOOSE_OK);
    TRY(moose__expect_words(archive, 0));
    if (archive->version == 1 && fitter->stage == STAGE_RESIDUALS) {
        TRY(moose__start_residuals(model, &fitter->moments, &fitter->tally));
    }
    transfer_pass(archive, fitter);
    TRY(moose__transfer_learner(archive, model->basis.layout.predictors, &fitter->arena,
                                &fitter->learner));
    archive->invalid |=
        fitter->learner && fitter->stage < STAGE_SPREAD && fitter->learner->step != STEP_SURVEY;
    return MOOSE_OK;
}

static moose_status write_fitter(struct archive *archive, void *handle)
{
    struct fitter *fitter = handle;
    TRY(moose__transfer_shape(archive, &fitter->fit->model.basis, &(struct shape){0}));
    return transfer_fitter(archive, fitter);
}

static moose_status read_fitter(struct archive *archive, struct arena *owner, void **handle)
{
    struct shape shape;
    struct fitter *fitter = NULL;
    TRY(moose__transfer_shape(archive, NULL, &shape));
    TRY(moose__fitter_new(shape.predictors,
                          &(moose_options){.intercept = shape.intercept, .ridge = shape.penalised},
                          owner, &fitter));
    fitter->pass.gathered.fingerprint = true;
    *handle = fitter;
    return transfer_fitter(archive, fitter);
}

const struct format moose__fitter_format = {ARCHIVE_STREAM, write_fitter, read_fitter};
