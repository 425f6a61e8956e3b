#include "selection/rolling/window.h"

#include "selection/rolling/rescaling.h"

/* A fit costs about as much as this many updates, and one more for every few of its rows. */
enum {
    UPDATES_PER_FIT = 128,
    ROWS_PER_UPDATE = 8
};

static const double NANOSECONDS_PER_REPORT = 1e6;

struct rolling {
    const struct timeline *timeline;
    struct held_out_rows rows;
    struct anchor anchor;
    struct recursion recursion;
    struct rescaling rescaling;
    bool standardised;
    struct extent window;
    double centre, unit; /* of y in the anchor's frame */
    uint32_t flags;
    struct job job;
    size_t first, end, period;
    double update, spent, reported, budget; /* estimates, in nanoseconds */
    moose_status status;
};

static struct job present_job(const struct rolling *r)
{
    return job_share(r->job, r->period - r->first, r->period - r->first, r->end - r->first);
}

static size_t updates_per_fit(struct extent window)
{
    return UPDATES_PER_FIT + (window.end - window.first) / ROWS_PER_UPDATE;
}

static moose_status restart(struct rolling *r, struct extent window)
{
    SCRATCH(scratch);
    struct panel penalty;
    TRY(moose__drop_anchor(present_job(r), &r->anchor, window));
    TRY(moose__whitened_penalty(r->anchor.fitter, scratch, &penalty));
    const moose_model *model = &r->anchor.fitter->fit->model;
    const size_t outcome = model->basis.layout.outcome;
    struct recursion *recursion = &r->recursion;
    moose__clear_panel(&recursion->bordered);
    for (size_t j = 0; j < recursion->size; j++) {
        column(&recursion->bordered, j)[j] = model->basis.in_design[j];
    }
    recursion->squares =
        model->outcome.rss + (penalty.cols > 0 ? column(&penalty, outcome)[outcome] : 0);
    column(&recursion->bordered, recursion->size)[recursion->size] = -recursion->squares;
    recursion->rank = recursion->added = recursion->widest = (double)model->basis.rank;
    recursion->rounding = model->outcome.rounding;
    r->standardised = r->anchor.fitter->penalty.standardise;
    if (r->standardised) {
        moose__start_rescaling(&r->rescaling, r->anchor.fitter);
    }
    r->window = window;
    r->spent += r->update * (double)(updates_per_fit(window) + recursion->size);
    r->centre = outcome_centre(model);
    r->unit = model->outcome.unit;
    r->flags |= model->summary.flags & MOOSE_FLAG_DEPENDENT_COLUMNS;
    return MOOSE_OK;
}

/* Each use of a row counts towards the next report. */
INLINED moose_status fetch_row(struct rolling *r, enum row_use use, size_t position,
                               const double **z)
{
    r->spent += r->update;
    if (r->spent > r->reported + NANOSECONDS_PER_REPORT) {
        r->reported = r->spent;
        TRY(moose__report(present_job(r), 0));
    }
    if ((*z = find_row(&r->anchor, position)) == NULL) {
        TRY(moose__fill_batch(&r->anchor, use, position, r->window));
        const struct batch *batch = &r->anchor.batches[use];
        *z = column(&batch->rows, position - batch->extent.first);
    }
    return MOOSE_OK;
}

INLINED moose_status pass_row(struct rolling *r, enum row_use use, size_t position)
{
    const struct sample *sample = &r->timeline->sample;
    const size_t row = sample_row(sample, position);
    const double weight = (use == USE_LEAVING ? -1 : 1) * weight_at(sample->weights, row);
    const double *z = NULL;
    TRY(fetch_row(r, use, position, &z));
    const double y = (vector_at(sample->y, row) - r->centre) / r->unit;
    add_row(&r->recursion, z, y + z[r->recursion.size], weight);
    if (r->standardised) {
        moose__rescale_by_row(&r->rescaling, r->anchor.fitter, sample->x, row, weight);
    }
    return MOOSE_OK;
}

/* Rows enter before others leave, so that the rank is never less than it need be. A row that is not
 * estimable would raise the rank: it brings NaN, which is not sound. */
INLINED moose_status move_window(struct rolling *r, struct extent to)
{
    const size_t updates = to.end - r->window.end + to.first - r->window.first;
    if (r->anchor.fitter == NULL || updates > updates_per_fit(to)) {
        return restart(r, to);
    }
    for (; r->window.end < to.end; r->window.end++) {
        TRY(pass_row(r, USE_ENTERING, r->window.end));
    }
    for (; r->window.first < to.first; r->window.first++) {
        TRY(pass_row(r, USE_LEAVING, r->window.first));
    }
    bool sound = is_sound(&r->recursion);
    if (sound && r->standardised) {
        r->spent += r->update * (double)r->recursion.size;
        sound = moose__rescale_penalty(&r->rescaling, r->anchor.fitter, &r->recursion) &&
                is_sound(&r->recursion);
    }
    return sound ? MOOSE_OK : restart(r, to);
}

/* For a residual that is not finite, which is right only if the row is not estimable. */
static moose_status check_row(const struct rolling *r, size_t position, bool estimable)
{
    TRY(moose__check_values(&r->timeline->sample, position, 1));
    if (estimable) {
        return FAIL(MOOSE_ERROR_RANGE, "row %zu is too far from the earlier rows for a double",
                    sample_row(&r->timeline->sample, position));
    }
    return MOOSE_OK;
}

INLINED moose_status predict_row(struct rolling *r, size_t position)
{
    const struct sample *sample = &r->timeline->sample;
    const size_t row = sample_row(sample, position);
    const double *z = NULL;
    TRY(fetch_row(r, USE_PREDICTED, position, &z));
    const double offset = recursive_prediction(&r->recursion, z) * r->unit;
    r->rows.predictions[row] = r->centre + offset;
    r->rows.residuals[row] = vector_at(sample->y, row) - r->centre - offset;
    if (isfinite(r->rows.residuals[row]) && isfinite(r->rows.predictions[row])) {
        return MOOSE_OK;
    }
    const bool full_rank = r->recursion.rank == (double)r->recursion.size;
    return check_row(r, position, full_rank || !isnan(z[r->recursion.size]));
}

INLINED moose_status predict_period(struct rolling *r)
{
    const struct extent window = window_for(r->timeline, r->period);
    const size_t first = period_start(r->timeline, r->period);
    const size_t end = period_start(r->timeline, r->period + 1);
    if (window.first < window.end && first < end) {
        TRY(move_window(r, window));
        for (size_t position = first; position < end; position++) {
            TRY(predict_row(r, position));
        }
        return MOOSE_OK;
    }
    for (size_t position = first; position < end; position++) {
        const size_t row = sample_row(&r->timeline->sample, position);
        r->rows.predictions[row] = r->rows.residuals[row] = NAN;
        TRY(check_row(r, position, false));
    }
    return MOOSE_OK;
}

VECTORISED(predict_periods, struct rolling *, r)
{
    for (r->period = r->first; r->period < r->end && r->spent < r->budget && r->status == MOOSE_OK;
         r->period++) {
        r->status = predict_period(r);
    }
}

moose_status moose__roll_window(struct job job, const struct timeline *timeline,
                                struct held_out_rows rows, double budget, struct run *run)
{
    SCRATCH(scratch);
    const size_t predictors = timeline->sample.x->cols;
    const size_t size = predictors + job.options->intercept;
    const size_t stride = padded(size + 1);
    struct rolling r = {
        .timeline = timeline,
        .rows = rows,
        .anchor = moose__start_anchor(&timeline->sample, job.options->intercept, scratch),
        .recursion = {size,
                      panel_of(TAKE(scratch, double, stride *(size + 1)), size + 1, size + 1,
                               stride),
                      TAKE(scratch, double, stride), TAKE(scratch, double, stride), .rank = 0},
        .rescaling = moose__take_rescaling(predictors, scratch),
        .job = job,
        .update = update_nanoseconds(predictors),
        .budget = budget,
        .first = run->first,
        .end = run->end};
    TRY(moose__arena_status(scratch));
    r.recursion.border[size] = 1;
    predict_periods(&r);
    TRY(r.status);
    run->first = r.period;
    run->flags |= r.flags;
    return moose__report(job, 1);
}
