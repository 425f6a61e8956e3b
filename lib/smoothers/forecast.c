/* Forecasts under AR(1) errors (docs/time.md).
 *
 * In units where every row has weight 1, a row h after the last known one inherits c = step^h of
 * that one's residual. What is left is fresh noise of variance (1 - c^2) s2, the coefficients'
 * error along z - c z_last, and the error in c itself. */
#include "assessment/projection.h"
#include "linear/new_rows.h"
#include "smoothers/smoother.h"

enum {
    MOST_DOUBLINGS = 41 /* there are at most 2^40 rows */
};

/* What a row inherits from the last known one. */
struct inheritance {
    size_t horizon;
    double carry, slope; /* c, and its derivative in the step */
    double fresh;        /* 1 - c^2 */
    double echo; /* the squared covariances of its noise with that of the counted rows between */
};

struct forecasting {
    const moose_model *model;
    const struct series *series;
    const moose_vector *y;
    moose_projection *projection;
    double excess[MOST_DOUBLINGS]; /* at the horizons 1, 2, 4, ... */
    size_t doublings;
    double *last_z, last_residual; /* weighted, and in the frame */
    struct inheritance inherited;
    double squares; /* of the covariances of the rows' noises */
};

static void step_ahead(struct inheritance *i, double step)
{
    i->horizon++;
    i->slope = i->carry + step * i->slope;
    i->carry *= step;
    i->fresh = (1 - step) * (1 + step) + step * step * i->fresh;
    i->echo *= step * step;
}

/* Real errors often wander further than AR(1) says, and always do if a given step is too low. So
 * errors are scaled up by as much as the same forecasts missed by within the training rows. */
static moose_status measure_excess(struct job job, const moose_smoother *smoother, size_t farthest,
                                   struct forecasting *f)
{
    const struct summary *summary = &f->model->summary;
    const size_t n = smoother->rows;
    SCRATCH(scratch);
    double *scaled = TAKE_UNSET(scratch, double, n);
    TRY(moose__arena_status(scratch));
    for (size_t i = 0; i < n; i++) {
        const double root = smoother->weights[i] > 0 ? sqrt(smoother->weights[i]) : NAN;
        scaled[i] = root * (smoother->results.residuals[i] / summary->unit);
    }
    double excess = 1;
    for (size_t h = 1; h < 2 * farthest && h <= (n + 1) / 2; h *= 2) {
        const double carry = pow(f->series->step, (double)h);
        double squares = 0, pairs = 0;
#pragma omp simd reduction(+ : squares, pairs)
        for (size_t i = h; i < n; i++) {
            const double miss = scaled[i] - carry * scaled[i - h];
            squares += fabs(miss) >= 0 ? miss * miss : 0;
            pairs += fabs(miss) >= 0 ? 1 : 0;
        }
        const double expected =
            (1 - carry) * (1 + carry) * framed_square(summary, summary->variance);
        if (2 * pairs >= summary->count && !is_noiseless(summary)) { /* or gaps leave too few */
            excess = fmax(excess, squares / pairs / expected);
        }
        f->excess[f->doublings++] = excess;
        TRY(moose__report(job, (double)f->doublings / MOST_DOUBLINGS));
    }
    return MOOSE_OK;
}

static double excess_at(const struct forecasting *f, size_t horizon)
{
    const size_t below = (size_t)ilogb((double)horizon);
    if (below + 1 >= f->doublings) {
        return f->excess[f->doublings - 1];
    }
    const double share = (double)horizon / (double)((size_t)1 << below) - 1;
    return f->excess[below] + share * (f->excess[below + 1] - f->excess[below]);
}

/* Makes a whitened row, whose elements are `stride` apart, the last known one. */
static void observe(struct forecasting *f, const double *z, size_t stride, double root,
                    double residual)
{
    for (size_t j = 0; j < f->model->basis.layout.size; j++) {
        f->last_z[j] = root * z[j * stride];
    }
    f->last_residual = root * residual;
    f->inherited = (struct inheritance){.carry = 1};
}

static void forecast_row(struct forecasting *f, const struct reader *reader, size_t i)
{
    const struct basis *basis = &f->model->basis;
    const struct summary *summary = &f->model->summary;
    const struct projected_rows *out = &f->projection->arrays;
    const struct panel *z = &reader->values;
    const size_t row = reader->first + i;
    struct inheritance *inherited = &f->inherited;
    step_ahead(inherited, f->series->step);

    const double root = reader->weight[i] > 0 ? reader->root[i] : sqrt(mean_weight(summary));
    const double carry = inherited->carry / root;
    double departure = 0;
    for (size_t j = 0; j < basis->layout.size; j++) {
        const double gap = column(z, j)[i] - carry * f->last_z[j];
        departure += basis->in_design[j] != 0 ? gap * gap : 0;
    }
    const double variance =
        framed_square(summary, summary->variance) * excess_at(f, inherited->horizon);
    const double pull = inherited->slope * f->last_residual / root;
    const double centre = outcome_centre(f->model);
    const double z_y = column(z, basis->layout.outcome)[i];
    out->predictions[row] = row_prediction(centre, summary->unit, z_y - carry * f->last_residual);
    out->leverage[row] = reader->spare.data[i];
    out->noise[row] = variance * inherited->fresh;
    out->estimation[row] = variance * departure + pull * pull * f->series->step_variance;
    if (reader->weight[i] == 0 || isnan(z_y)) {
        return;
    }
    f->squares += out->noise[row] * out->noise[row] + 2 * inherited->echo;
    inherited->echo += out->noise[row] * out->noise[row];
    if (f->y != NULL && !isnan(vector_at(f->y, row))) {
        observe(f, z->data + i, z->stride, root,
                (vector_at(f->y, row) - centre) / summary->unit + z_y);
    }
}

static moose_status forecast_block(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    struct forecasting *f = context;
    while (moose__read(reader, &f->model->outcome.frame)) {
        size_t spared = moose__whiten_new_rows(f->model, reader, reader->spare.data);
        for (size_t i = 0; i < reader->values.rows; i++) {
            forecast_row(f, reader, i);
            const double prediction = f->projection->arrays.predictions[reader->first + i];
            if (reader->weight[i] > 0 && !isfinite(prediction) && spared-- == 0) {
                return moose__refuse_block(reader);
            }
        }
    }
    return MOOSE_OK;
}

static moose_status forecast_rows(struct job job, const moose_smoother *smoother,
                                  const struct sample *sample, struct forecasting *f)
{
    const struct layout *layout = &f->model->basis.layout;
    SCRATCH(scratch);
    double *work = TAKE(scratch, double, 2 * padded(layout->cols));
    f->last_z = TAKE(scratch, double, layout->size);
    TRY(moose__arena_status(scratch));
    const size_t last = last_counted_row(smoother);
    const moose_vector x = {f->series->last_x, layout->predictors, 1};
    observe(f, moose__whiten_row(&f->model->basis, NULL, &x, work), 1,
            sqrt(smoother->weights[last]),
            smoother->results.residuals[last] / f->model->summary.unit);
    while (last + f->inherited.horizon + 1 < smoother->rows) {
        step_ahead(&f->inherited, f->series->step);
    }
    TRY(measure_excess(moose__job_part(job, 0, 0.3), smoother, f->inherited.horizon + sample->count,
                       f));
    moose_options in_order = *job.options;
    in_order.threads = 1;
    job.options = &in_order;
    struct sweep sweep = model_sweep(f->model, sample);
    sweep.spare_columns = 1;
    sweep.context = f;
    sweep.work = forecast_block;
    return moose__sweep(moose__job_part(job, 0.3, 1), &sweep);
}

/* Rohlfs's estimator is the one that takes each row's two terms as they are given. */
static moose_status add_up(struct job job, const struct sample *sample, const struct forecasting *f)
{
    const moose_model *model = f->model;
    const struct layout *layout = &model->basis.layout;
    const struct frame *frame = &model->basis.frame;
    SCRATCH(scratch);
    struct range *bounds = TAKE(scratch, struct range, layout->predictors);
    TRY(moose__arena_status(scratch));
    for (size_t j = 0, c = layout->first; j < layout->predictors; j++, c++) {
        bounds[j] = (struct range){frame->centre[c] + model->bounds[j].least / frame->scale[c],
                                   frame->centre[c] + model->bounds[j].greatest / frame->scale[c]};
    }
    const struct estimating as_given =
        estimating_for(&model->summary, NULL, NULL, MOOSE_ESTIMATOR_ROHLFS);
    TRY(moose__project_arrays(job, sample, &as_given, model->bounded ? bounds : NULL,
                              f->projection));
    /* The coefficients' errors are taken to move every row together. */
    struct projection_totals *totals = f->projection->totals;
    const double unit = model->summary.unit;
    totals->serial = sqrt(f->squares) * unit * unit + totals->estimation;
    return MOOSE_OK;
}

static moose_status check_outcomes(const struct sample *sample, const moose_vector *y)
{
    struct sample known;
    TRY(moose__sample(sample->x, y, NULL, &known));
    for (size_t i = 0; y != NULL && i < y->size; i++) {
        if (isinf(vector_at(y, i)) && weight_at(sample->weights, i) > 0) {
            return FAIL(MOOSE_ERROR_VALUE, "y[%zu] is infinite", i);
        }
    }
    return MOOSE_OK;
}

moose_status moose_smoother_forecast(const moose_smoother *smoother, const moose_matrix *x,
                                     const moose_vector *y, const moose_vector *weights,
                                     const moose_options *options, moose_projection **projection)
{
    CLEAR_OUTPUT(projection);
    REQUIRE(smoother);
    if (smoother->gls.series.last_x == NULL) {
        return FAIL(MOOSE_ERROR_STATE, "only a fit with AR(1) errors can forecast");
    }
    struct sample sample;
    TRY(moose__test_sample(x, weights, smoother->predictors, &sample));
    TRY(check_outcomes(&sample, y));
    struct forecasting f = {.model = smoother->gls.model, .series = &smoother->gls.series, .y = y};
    struct default_weights room;
    weigh_by_default(&f.model->summary, &sample, &room);
    const struct job job = moose__job(options);
    SCRATCH(scratch);
    TRY(moose__projection_new(&f.model->summary, MOOSE_ESTIMATOR_CLASSICAL, 0, sample.count,
                              scratch, &f.projection));
    TRY(forecast_rows(moose__job_part(job, 0, 0.9), smoother, &sample, &f));
    TRY(add_up(moose__job_part(job, 0.9, 1), &sample, &f));
    *projection = moose__release(scratch, f.projection);
    return MOOSE_OK;
}
