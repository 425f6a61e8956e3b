/* Projects a model's error on a test sample, a panel at a time. With z the whitened row, Rohlfs's
 * sums over the training rows become z . Z's for the noise and z Z' diag(s) Z z' for the estimation
 * error, so no training row is needed. */
#include "linear/projection_pass.h"

#include "linear/groups/centring.h"
#include "linear/groups/test_groups.h"
#include "linear/new_rows.h"

#include <string.h>

enum {
    SPARE_FORM,
    SPARE_TOTAL,
    SPARE_SIGNAL,
    SPARE_VARIANCE,
    SPARE_SANDWICH,
    SPARE_MARKS,
    SPARE_WORK,
    SPARE_COLUMNS
};

struct pass {
    const moose_model *model;
    moose_projection *projection;
    struct estimating estimating;
    const moose_matrix *x; /* the caller's */
    double *outside;       /* the marks of a narrowed model's rows, or NULL */
};

struct predicting {
    const struct pass *pass;
    const struct reader *reader;
};

VECTORISED(predict_rows, const struct predicting *, predicting)
{
    const moose_model *model = predicting->pass->model;
    const struct reader *reader = predicting->reader;
    const size_t rows = padded(reader->values.rows);
    const double centre = outcome_centre(model);
    const double unit = model->outcome.unit;
    const double mean = framed_mean(model);
    const double *z_y = column(&reader->values, model->basis.layout.outcome);
    double *predictions = predicting->pass->projection->arrays.predictions + reader->first;
    double *signal = column(&reader->spare, SPARE_SIGNAL);
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        predictions[i] = row_prediction(centre, unit, z_y[i]);
        signal[i] = -z_y[i] - mean;
    }
}

static void add_group_terms(const struct pass *pass, const struct reader *reader)
{
    const moose_model *model = pass->model;
    const moose_estimator estimator = pass->projection->estimator;
    const struct panel *spare = &reader->spare;
    moose__mark_positions(model, reader, column(spare, SPARE_MARKS));
    if (estimator == MOOSE_ESTIMATOR_ROHLFS) {
        moose__add_group_form(model, reader, FORM_NOISE, column(spare, SPARE_FORM));
        moose__add_group_form(model, reader, FORM_TOTAL, column(spare, SPARE_TOTAL));
    } else if (estimator == MOOSE_ESTIMATOR_SHRUNK) {
        moose__add_group_form(model, reader, FORM_TREND, column(spare, SPARE_FORM));
    }
    if (needs_sandwich(&pass->estimating)) {
        moose__add_group_sandwich(model, reader, column(spare, SPARE_SANDWICH));
    }
}

/* Returns how many counted rows are not estimable. */
static size_t project_panel(const struct pass *pass, const struct reader *reader,
                            struct projection_totals *totals)
{
    const moose_model *model = pass->model;
    const moose_estimator estimator = pass->projection->estimator;
    const bool rohlfs = estimator == MOOSE_ESTIMATOR_ROHLFS;
    const struct panel *spare = &reader->spare;
    const struct panel x = predictors_of(reader);
    const struct panel z = columns(&reader->values, 0, model->basis.layout.width);
    const struct panel design = design_of(&model->basis, reader);
    const struct new_rows rows = {reader,
                                  column(spare, SPARE_SIGNAL),
                                  column(spare, SPARE_FORM),
                                  column(spare, SPARE_VARIANCE),
                                  column(spare, SPARE_SANDWICH),
                                  rohlfs ? column(spare, SPARE_TOTAL) : NULL,
                                  pass->outside ? pass->outside + reader->first
                                                : column(spare, SPARE_MARKS),
                                  column(spare, SPARE_WORK),
                                  model->grouping ? groups_of(reader).between : NULL,
                                  pass->x};
    if (pass->outside == NULL) {
        moose__mark_outside(&x, bounds_of(model), rows.marks);
    }
    const size_t inestimable = moose__whiten_leniently(model, reader, pass->estimating.unknowns,
                                                       column(spare, SPARE_VARIANCE));
    if (is_penalised(&model->basis)) {
        moose__whitened_variances(&model->basis, &design, reader->copy,
                                  column(spare, SPARE_VARIANCE));
    }
    if (needs_sandwich(&pass->estimating)) {
        moose__quadratic(&design, &model->sandwich, reader->copy, column(spare, SPARE_SANDWICH));
    }
    if (rohlfs || estimator == MOOSE_ESTIMATOR_SHRUNK) {
        const struct panel forms =
            rohlfs ? columns(&model->forms, FORM_NOISE, 2) : columns(&model->forms, FORM_TREND, 1);
        moose__multiply(&z, &forms, spare);
    }
    if (model->grouping != NULL) {
        add_group_terms(pass, reader);
    }
    predict_rows(&(struct predicting){pass, reader});
    moose__project_rows(pass->projection, &pass->estimating, &rows, totals);
    return inestimable;
}

/* Adds the weighted z of the rows that are estimable. */
static void add_mean_row(const struct basis *basis, const struct reader *reader,
                         bool any_inestimable, double *z_sum)
{
    const struct panel design = design_of(basis, reader);
    for (size_t j = 0; any_inestimable && j < design.cols; j++) {
        double *z = column(&design, j);
        for (size_t i = 0; i < design.rows; i++) {
            z[i] = isnan(z[i]) ? 0 : z[i];
        }
    }
    moose__weigh(reader);
    moose__kernels()->add_dots(&design, reader->root, z_sum);
}

static moose_status project_block(void *context, struct reader *reader, void *sums)
{
    const struct pass *pass = context;
    struct projection_totals *totals = sums;
    size_t inestimable = 0;
    while (moose__read(reader, &pass->model->outcome.frame)) {
        const size_t erased = project_panel(pass, reader, totals);
        inestimable += erased;
        add_mean_row(&pass->model->basis, reader, erased > 0, (double *)(totals + 1));
    }
    const bool sound = totals->inestimable == (double)inestimable &&
                       moose__totals_are_finite(pass->projection, totals);
    return sound ? MOOSE_OK : moose__refuse_block(reader);
}

/* Z'Z is the identity on the kept columns, or, under a penalty, U + U' for its quadratic form U. */
static void set_z_image(const struct basis *basis, const moose_projection *projection)
{
    /* The remainder of a column that is ignored may be of any size, even infinite. */
    for (size_t j = 0; j < projection->size; j++) {
        projection->z_sum[j] = basis->in_design[j] != 0 ? projection->z_sum[j] : 0;
    }
    if (is_penalised(basis)) {
        const struct panel form = panel_of(basis->overlap.data, projection->size, projection->size,
                                           basis->overlap.stride);
        moose__kernels()->add_combination(&form, projection->z_sum, projection->z_image);
        moose__kernels()->add_dots(&form, projection->z_sum, projection->z_image);
        return;
    }
    memcpy(projection->z_image, projection->z_sum, projection->size * sizeof(double));
}

moose_status moose__project_rows_of(struct job job, const moose_model *model, struct sample sample,
                                    const size_t *labels, const struct unknowns *unknowns,
                                    moose_estimator estimator, struct arena *owner,
                                    moose_projection **projection)
{
    struct default_weights room;
    weigh_by_default(&model->summary, &sample, &room);
    struct pass pass = {model, NULL, model_estimating(model, estimator), sample.x, NULL};
    pass.estimating.unknowns = unknowns;
    SCRATCH(scratch);
    TRY(moose__narrow(&job, model->narrowing, scratch, &sample, &pass.outside));
    TRY(moose__projection_new(&model->summary, estimator, model->basis.layout.size, sample.count,
                              owner, &pass.projection));
    struct sweep sweep = model_sweep(model, &sample);
    sweep.quadratic |= needs_sandwich(&pass.estimating);
    sweep.products += needs_sandwich(&pass.estimating);
    sweep.spare_columns = SPARE_COLUMNS;
    sweep.context = &pass;
    sweep.work = project_block;
    sweep.labels = labels;
    const double split = model->grouping ? 0.8 : 1;
    if (model->grouping != NULL) {
        pass.projection->summary.max_leverage = INFINITY; /* positions mark its rows instead */
    }
    TRY(moose__sweep_projection(moose__job_part(job, 0, split), &sweep, &pass.estimating,
                                pass.projection));
    set_z_image(&model->basis, pass.projection);
    TRY(model->grouping ? moose__sum_test_groups(moose__job_part(job, split, 1), model, &sample,
                                                 labels, pass.projection)
                        : MOOSE_OK);
    *projection = pass.projection;
    return MOOSE_OK;
}

moose_status moose__project_model(struct job job, const moose_model *model, struct sample sample,
                                  moose_estimator estimator, struct arena *owner,
                                  moose_projection **projection)
{
    return moose__project_rows_of(job, model, sample, NULL, NULL, estimator, owner, projection);
}

moose_status moose_projection_new_grouped(const moose_model *model, const moose_matrix *x,
                                          const moose_vector *weights, const size_t *groups,
                                          size_t count, moose_estimator estimator,
                                          const moose_options *options,
                                          moose_projection **projection)
{
    CLEAR_OUTPUT(projection);
    REQUIRE(model);
    struct sample sample;
    TRY(moose__test_sample(x, weights, model_predictors(model), &sample));
    TRY(moose__check_model_estimator(model, estimator));
    TRY(moose__check_test_groups(model, groups != NULL));
    TRY(groups ? moose__check_labels(groups, count, sample.count) : MOOSE_OK);
    SCRATCH(scratch);
    TRY(moose__project_rows_of(moose__job(options), model, sample, groups, NULL, estimator, scratch,
                               projection));
    moose__release(scratch, *projection);
    return MOOSE_OK;
}

moose_status moose_projection_new(const moose_model *model, const moose_matrix *x,
                                  const moose_vector *weights, moose_estimator estimator,
                                  const moose_options *options, moose_projection **projection)
{
    return moose_projection_new_grouped(model, x, weights, NULL, 0, estimator, options, projection);
}
