/* Validation forward in time. */
#include "base/groups.h"
#include "selection/cv.h"
#include "selection/rolling/window.h"

/* Threads take runs of periods, each with a first fit of its own, which a run this long repays. */
enum {
    LEAST_RUN_ROWS = 4096,
    RUNS_PER_WINDOW = 4
};

/* Other threads cannot be cancelled. What a run leaves after this long, as when it needs many fits,
 * is done on the caller's. */
static const double QUIET_NANOSECONDS = 1.5e8;
/* Fewer batches would leave the standard error too rough. */
static const double LEAST_BATCHES = 10;

static moose_status count_positive(const struct sample *sample, size_t *counted)
{
    *counted = sample->weights ? 0 : sample->count;
    for (size_t i = 0; sample->weights != NULL && i < sample->count; i++) {
        const double weight = vector_at(sample->weights, i);
        TRY(weight >= 0 && weight <= DBL_MAX ? MOOSE_OK : moose__check_values(sample, i, 1));
        *counted += weight > 0;
    }
    return MOOSE_OK;
}

/* Orders the rows. Those of weight 0 are left out, but their periods keep their places. `*labels`
 * gets each period's, or NULL if that is its number. */
static moose_status lay_out(struct timeline *timeline, const size_t *periods, struct arena *arena,
                            size_t **labels)
{
    struct sample *sample = &timeline->sample;
    size_t counted = 0;
    TRY(count_positive(sample, &counted));
    timeline->periods = sample->count;
    if (periods == NULL && counted == sample->count) {
        return MOOSE_OK;
    }
    struct groups all = {.count = sample->count};
    TRY(periods ? moose__group_rows(periods, NULL, sample->count, arena, &all) : MOOSE_OK);
    size_t *index = TAKE_UNSET(arena, size_t, counted + 1);
    size_t *starts = TAKE(arena, size_t, all.count + 1);
    *labels = TAKE_UNSET(arena, size_t, all.count);
    TRY(moose__arena_status(arena));
    bool in_order = counted == sample->count;
    for (size_t t = 0, position = 0, listed = 0; t < all.count; t++) {
        for (; position < (periods ? all.starts[t + 1] : t + 1); position++) {
            const size_t row = index[listed] = periods ? all.rows[position] : position;
            (*labels)[t] = periods ? periods[row] : row;
            in_order &= row == listed;
            listed += weight_at(sample->weights, row) > 0;
        }
        starts[t + 1] = listed;
    }
    sample->index = in_order ? NULL : index;
    sample->count = counted;
    timeline->periods = all.count;
    timeline->starts = starts;
    return MOOSE_OK;
}

struct sharing {
    const struct timeline *timeline;
    moose_options quiet;
    struct held_out_rows rows;
    struct run *runs;
};

static moose_status start_run(void *context, const struct block *block)
{
    const struct sharing *sharing = context;
    return moose__roll_window(moose__job(&sharing->quiet), sharing->timeline, sharing->rows,
                              QUIET_NANOSECONDS, &sharing->runs[block->first]);
}

/* How many runs the periods from `first` are shared in, and the cost of one. */
static size_t count_runs(const moose_options *options, const struct timeline *timeline,
                         size_t first, double *nanoseconds)
{
    const size_t periods = timeline->periods - first;
    const size_t predictors = timeline->sample.x->cols;
    const struct extent last = window_for(timeline, timeline->periods - 1);
    const size_t rows = timeline->sample.count - period_start(timeline, first);
    const size_t run_rows = max_size((last.end - last.first) / RUNS_PER_WINDOW, LEAST_RUN_ROWS);
    const size_t count = max_size(min_size(rows / run_rows, periods), 1);
    const double rescalings = options->standardise ? (double)periods * (double)predictors : 0;
    *nanoseconds = (3 * (double)rows + rescalings) * update_nanoseconds(predictors) / (double)count;
    /* Only the caller's thread may call LAPACK, as the root of a penalty matrix does. */
    const bool needs_caller = moose__is_wide(predictors + 2) || options->penalty_matrix != NULL;
    return needs_caller || *nanoseconds > QUIET_NANOSECONDS ? 1 : count;
}

static moose_status roll(struct job job, const struct timeline *timeline, size_t first,
                         moose_cv *cv)
{
    double nanoseconds = 0;
    const size_t count = count_runs(job.options, timeline, first, &nanoseconds);
    const size_t length = (timeline->periods - first + count - 1) / count;
    SCRATCH(scratch);
    struct sharing sharing = {timeline, *job.options, cv->by_row, TAKE(scratch, struct run, count)};
    TRY(moose__arena_status(scratch));
    sharing.quiet.threads = 1;
    sharing.quiet.progress = NULL;
    for (size_t r = 0; r < count; r++) {
        sharing.runs[r] = (struct run){min_size(first + r * length, timeline->periods),
                                       min_size(first + (r + 1) * length, timeline->periods), 0};
    }
    const double split = count > 1 ? 0.9 : 0;
    TRY(moose__run(moose__job_part(job, 0, split), &(struct task){.count = count > 1 ? count : 0,
                                                                  .block_size = 1,
                                                                  .nanoseconds = nanoseconds,
                                                                  .context = &sharing,
                                                                  .work = start_run}));
    for (size_t r = 0; r < count; r++) {
        const struct job part = job_share(moose__job_part(job, split, 1), r, r + 1, count);
        if (sharing.runs[r].first < sharing.runs[r].end) {
            TRY(moose__roll_window(part, timeline, cv->by_row, INFINITY, &sharing.runs[r]));
        }
        cv->flags |= sharing.runs[r].flags;
    }
    return MOOSE_OK;
}

struct scoring {
    const struct timeline *timeline;
    const size_t *labels;
    struct units units;
    size_t period;                          /* the next */
    double partial_squares, partial_weight; /* of the rows that could be predicted */
};

/* Fills the folds from `first` to `end`, and pools them. */
static moose_status score_batch(struct scoring *s, moose_cv *cv, size_t first, size_t end,
                                struct mean_error *batch)
{
    const struct sample *sample = &s->timeline->sample;
    const double root = s->units.root;
    const double unit = 1 / s->units.outcome;
    double total_squares = 0, total_weight = 0;
    for (size_t fold = first; fold < end; s->period++) {
        const size_t start = period_start(s->timeline, s->period);
        const size_t stop = period_start(s->timeline, s->period + 1);
        double squares = 0, weight = 0;
        for (size_t position = start; position < stop; position++) {
            const size_t row = sample_row(sample, position);
            const double w = weight_at(sample->weights, row);
            const double residual = cv->by_row.residuals[row] * s->units.outcome * root;
            squares += w * residual * residual;
            weight += w;
            s->partial_squares += isnan(residual) ? 0 : w * residual * residual;
            s->partial_weight += isnan(residual) ? 0 : w * root * root;
            cv->inestimable += isnan(residual) != 0;
        }
        if (start < stop) {
            cv->fold_labels[fold] = s->labels ? s->labels[s->period] : s->period;
            cv->fold_weights[fold] = weight;
            cv->fold_mse[fold] = squares / (weight * root * root) * unit * unit;
            TRY(isinf(cv->fold_mse[fold++]) ? moose__check_squares(INFINITY, 1, true) : MOOSE_OK);
        }
        total_squares += squares;
        total_weight += weight * root * root;
    }
    *batch = (struct mean_error){1, total_weight, total_squares / total_weight, 0};
    return MOOSE_OK;
}

/* The power of two that takes the largest to about 1. */
static double residual_scale(const moose_cv *cv)
{
    double largest = DBL_MIN;
#pragma omp simd reduction(max : largest)
    for (size_t i = 0; i < cv->rows; i++) {
        largest = at_least(largest, fabs(cv->by_row.residuals[i]));
    }
    return ldexp(1, -ilogb(largest));
}

/* Errors that are close in time are alike, so the standard error comes from runs of folds. */
static moose_status score(struct job job, struct scoring s, moose_cv *cv)
{
    const struct sample *sample = &s.timeline->sample;
    const struct extent predicted = {period_start(s.timeline, s.period), sample->count};
    struct excerpt room;
    struct summary summary;
    TRY(moose__summarise_outcome(moose__excerpt(sample, predicted, &room), &summary, &(double){0}));
    s.units = (struct units){residual_scale(cv), 1 / sqrt(mean_weight(&summary))};
    const uint64_t folds = cv->folds;
    const uint64_t batches =
        (uint64_t)fmin(fmax(sqrt((double)folds), LEAST_BATCHES), (double)folds);
    struct mean_error pooled = {0};
    for (uint64_t b = 0; b < batches; b++) {
        struct mean_error batch;
        TRY(score_batch(&s, cv, (size_t)(folds * b / batches), (size_t)(folds * (b + 1) / batches),
                        &batch));
        merge_mean_error(&pooled, &batch);
        TRY(moose__report(job, (double)(b + 1) / (double)batches));
    }
    TRY(moose__summarise(&pooled, s.units, &cv->mse, &cv->standard_error));
    TRY(moose__unscale(s.partial_squares / s.partial_weight, s.units.outcome, &cv->partial_mse));
    cv->partial_mse = cv->inestimable > 0 ? cv->partial_mse : cv->mse;
    cv->partial_rows = predicted.end - predicted.first - cv->inestimable;
    cv->r2 = summary_r2(&summary, cv->mse * summary.total_weight);
    cv->flags |= (summary.flags & MOOSE_FLAG_CONSTANT_OUTCOME) |
                 (cv->inestimable > 0 ? MOOSE_FLAG_NOT_ESTIMABLE : 0U) |
                 (sample->count < cv->rows ? MOOSE_FLAG_ZERO_WEIGHTS : 0U);
    if (isinf(cv->r2) || (cv->inestimable == 0 && isnan(cv->mse + cv->standard_error))) {
        return FAIL(MOOSE_ERROR_RANGE,
                    "the errors, or a period's share of the weight, are beyond a "
                    "double");
    }
    return MOOSE_OK;
}

/* Takes the arrays, with NaN for the rows that will not be predicted. */
static moose_status take_results(const struct timeline *timeline, size_t first, moose_cv *cv)
{
    for (size_t t = first; t < timeline->periods; t++) {
        cv->folds += period_start(timeline, t) < period_start(timeline, t + 1);
    }
    if (cv->folds < 2) {
        return FAIL(
            MOOSE_ERROR_SHAPE,
            "the first fit and the horizon leave %zu of the %zu periods to predict, but two "
            "of positive weight are needed",
            cv->folds, timeline->periods);
    }
    TRY(moose__take_cv_arrays(cv));
    const size_t unpredicted = timeline->sample.index ? cv->rows : period_start(timeline, first);
    for (size_t i = 0; i < unpredicted; i++) {
        cv->by_row.predictions[i] = cv->by_row.residuals[i] = NAN;
    }
    return MOOSE_OK;
}

moose_status moose_cv_new_forward(const moose_matrix *x, const moose_vector *y,
                                  const moose_vector *weights, const size_t *periods, size_t count,
                                  size_t initial, size_t window, size_t horizon,
                                  const moose_options *options, moose_cv **cv)
{
    CLEAR_OUTPUT(cv);
    struct timeline timeline = {.window = window > 0 ? window : SIZE_MAX, .horizon = horizon};
    TRY(moose__training_sample(x, y, weights, &timeline.sample));
    if (periods != NULL && count != x->rows) {
        return FAIL(MOOSE_ERROR_SHAPE, "periods has %zu labels but x has %zu rows", count, x->rows);
    }
    if (horizon == 0) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "the horizon is 0, but must be at least 1");
    }
    const struct job job = moose__job(options);
    SCRATCH(scratch);
    moose_cv *made = NEW(scratch, moose_cv);
    size_t *labels = NULL;
    TRY(moose__arena_status(scratch));
    TRY(lay_out(&timeline, periods, scratch, &labels));
    initial = initial > 0 ? initial : window > 0 ? window : (timeline.periods + 1) / 2;
    const size_t first =
        min_size(initial, timeline.periods) + min_size(horizon - 1, timeline.periods);
    made->rows = x->rows;
    TRY(take_results(&timeline, first, made));

    /* No fit need ever read the rows around the first window. */
    const struct extent read = window_for(&timeline, first);
    TRY(moose__check_values(&timeline.sample, 0, read.first));
    TRY(moose__check_values(&timeline.sample, read.end, period_start(&timeline, first) - read.end));
    TRY(roll(moose__job_part(job, 0, 0.9), &timeline, first, made));
    TRY(score(moose__job_part(job, 0.9, 1),
              (struct scoring){.timeline = &timeline, .labels = labels, .period = first}, made));
    *cv = moose__release(scratch, made);
    return MOOSE_OK;
}
