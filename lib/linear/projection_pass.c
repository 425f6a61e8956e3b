/* Projects a model's error on a test sample, a panel at a time. With z the whitened row, Rohlfs's
 * sums over the training rows become z . Z's for the noise and z Z' diag(s) Z z' for the estimation
 * error, so no training row is needed. */
#include "assessment/projection.h"

#include <string.h>

#include "linear/new_rows.h"

enum {
    SPARE_FORM,
    SPARE_TOTAL,
    SPARE_VARIANCE,
    SPARE_QUADRATIC,
    SPARE_MARKS,
    SPARE_COLUMNS
};

struct pass {
    const moose_model *model;
    moose_projection *projection;
    struct estimating estimating;
};

struct filling {
    const struct pass *pass;
    const struct reader *reader;
    const double *quadratic;
};

VECTORISED(fill_rows, const struct filling *, filling)
{
    const struct reader *reader = filling->reader;
    const struct estimating e = filling->pass->estimating;
    const struct projected_rows *arrays = &filling->pass->projection->arrays;
    const size_t rows = padded(reader->values.rows);
    const double *weight = reader->weight;
    const double *z_y = column(&reader->values, filling->pass->model->basis.layout.outcome);
    const double *form = column(&reader->spare, SPARE_FORM);
    const double *variance = column(&reader->spare, SPARE_VARIANCE);
    const double *quadratic = filling->quadratic;
    double *total = column(&reader->spare, SPARE_TOTAL);
    double *predictions = arrays->predictions + reader->first;
    double *leverage = arrays->leverage + reader->first;
    double *noise = arrays->noise + reader->first;
    double *estimation = arrays->estimation + reader->first;
    const double inverse_mean = 1 / mean_weight(&filling->pass->model->summary);
    const double noisy =
        !(filling->pass->model->flags & (MOOSE_FLAG_PERFECT_FIT | MOOSE_FLAG_NO_RESIDUAL_DF));
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        const double w = weight[i];
        const double h = w * at_least(variance[i], 0);
        predictions[i] = row_prediction(&e, z_y[i]);
        leverage[i] = w > 0 ? h : 0;
        noise[i] = row_noise(&e, z_y[i], form[i], w > 0 ? w : NAN);
        estimation[i] = row_estimation(&e, quadratic[i]);
        /* The regression is for rows of the mean weight, whose noise is not this row's. */
        const double own_noise = noisy != 0 ? noise[i] * (1 - w * inverse_mean) : 0;
        total[i] = e.rohlfs != 0 ? total[i] * e.unit * e.unit + own_noise : 0;
    }
}

static void quieten_rows(const struct pass *pass, const struct reader *reader)
{
    const struct estimating *e = &pass->estimating;
    const struct projected_rows *arrays = &pass->projection->arrays;
    const struct panel design = design_of(&pass->model->basis, reader);
    double *quadratic = NULL;
    for (size_t i = 0, row = reader->first; i < design.rows; i++, row++) {
        const double quietness =
            shrunk_quietness(&e->shrunk, column(&reader->spare, SPARE_FORM)[i]);
        if (quietness == 1) {
            continue;
        }
        if (quadratic == NULL) {
            quadratic = column(&reader->spare, SPARE_QUADRATIC);
            moose__quadratic(&design, &pass->model->estimation, reader->copy, quadratic);
        }
        arrays->noise[row] *= quietness;
        arrays->estimation[row] =
            quiet_estimation(e, quietness, arrays->estimation[row], quadratic[i]);
    }
}

/* Returns how many counted rows are not estimable. */
static size_t project_panel(const struct pass *pass, const struct reader *reader)
{
    const moose_model *model = pass->model;
    const moose_estimator estimator = pass->projection->estimator;
    const struct panel design = design_of(&model->basis, reader);
    const struct panel *spare = &reader->spare;
    double *quadratic = column(spare, SPARE_VARIANCE);
    const struct panel x = predictors_of(reader);
    moose__mark_outside(&x, bounds_of(model), column(spare, SPARE_MARKS));
    const size_t inestimable = moose__whiten_new_rows(model, reader, quadratic);
    if (is_penalised(&model->basis)) {
        moose__whitened_variances(&model->basis, &design, reader->copy, quadratic);
    }
    if (estimator == MOOSE_ESTIMATOR_ROHLFS) {
        quadratic = column(spare, SPARE_QUADRATIC);
        moose__quadratic(&design, &model->estimation, reader->copy, quadratic);
    }
    if (estimator != MOOSE_ESTIMATOR_CLASSICAL) {
        const struct panel forms = estimator == MOOSE_ESTIMATOR_ROHLFS
                                       ? columns(&model->forms, FORM_NOISE, 2)
                                       : columns(&model->forms, FORM_TREND, 1);
        moose__multiply(&reader->values, &forms, spare);
    }
    fill_rows(&(struct filling){pass, reader, quadratic});
    if (has_quiet_region(&pass->estimating.shrunk.quiet)) {
        quieten_rows(pass, reader);
    }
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
    while (moose__read(reader, &pass->model->basis.frame)) {
        const size_t erased = project_panel(pass, reader);
        inestimable += erased;
        moose__add_projected_rows(pass->projection, reader, column(&reader->spare, SPARE_TOTAL),
                                  column(&reader->spare, SPARE_MARKS), totals);
        add_mean_row(&pass->model->basis, reader, erased > 0, (double *)(totals + 1));
    }
    const bool sound = totals->inestimable == (double)inestimable &&
                       moose__totals_are_finite(pass->projection, totals);
    return sound ? MOOSE_OK : moose__refuse_block(reader);
}

static void merge_block(void *context, const void *sums)
{
    const moose_projection *projection = ((const struct pass *)context)->projection;
    moose__add_array(sums, projection_doubles(projection), (double *)projection->totals);
}

/* Z'Z is the identity on the kept columns, or, under a penalty, U + U' for its quadratic form U. */
static void set_z_image(const struct basis *basis, const moose_projection *projection)
{
    /* The remainder of a column that is ignored may be of any size, even infinite. */
    for (size_t j = 0; j < projection->size; j++) {
        projection->z_sum[j] = basis->in_design[j] != 0 ? projection->z_sum[j] : 0;
    }
    if (is_penalised(basis)) {
        const struct panel form = {basis->overlap.data, projection->size, projection->size,
                                   basis->overlap.stride, NULL};
        moose__kernels()->add_combination(&form, projection->z_sum, projection->z_image);
        moose__kernels()->add_dots(&form, projection->z_sum, projection->z_image);
        return;
    }
    memcpy(projection->z_image, projection->z_sum, projection->size * sizeof(double));
}

static moose_status project(struct job job, const moose_model *model, const struct sample *sample,
                            moose_projection *projection)
{
    const bool rohlfs = projection->estimator == MOOSE_ESTIMATOR_ROHLFS;
    struct sweep sweep = whitening_sweep(&model->basis, sample);
    sweep.quadratic |= rohlfs || has_quiet_region(&model->shrunk.quiet);
    sweep.products += rohlfs;
    sweep.spare_columns = SPARE_COLUMNS;
    sweep.sums_bytes = projection_doubles(projection) * sizeof(double);
    sweep.context = &(struct pass){model, projection, estimating_for(model, projection->estimator)};
    sweep.work = project_block;
    sweep.merge = merge_block;
    TRY(moose__sweep(job, &sweep));
    if (sweep.tally.counted == 0) {
        return FAIL_NO_WEIGHT();
    }
    if (!moose__totals_are_finite(projection, projection->totals)) {
        return FAIL(MOOSE_ERROR_RANGE, "the sum of the errors is beyond a double; rescale y");
    }
    set_z_image(&model->basis, projection);
    return MOOSE_OK;
}

moose_status moose_projection_new(const moose_model *model, const moose_matrix *x,
                                  const moose_vector *weights, moose_estimator estimator,
                                  const moose_options *options, moose_projection **projection)
{
    CLEAR_OUTPUT(projection);
    REQUIRE(model);
    struct sample sample;
    TRY(moose__test_sample(x, weights, model->basis.layout.predictors, &sample));
    TRY(moose__check_estimator(estimator));
    struct default_weights room;
    weigh_by_default(&model->summary, &sample, &room);

    moose_projection *made = moose__projection_new(&model->summary, model->flags, estimator,
                                                   model->basis.layout.outcome, sample.count);
    const moose_status status =
        made ? project(moose__job(options), model, &sample, made) : FAIL_MEMORY();
    if (status == MOOSE_OK) {
        *projection = made;
    } else {
        moose_projection_free(made);
    }
    return status;
}
