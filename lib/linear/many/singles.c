/* One outcome at a time. */
#include "linear/many/many.h"

#include <stdio.h>

/* Far above the rounding error of either way to find an RSS. */
static const double SAME_RSS = 1e-7;
/* A longer fit must report its own progress, and has rows enough for threads of its own. */
static const double BRIEF_NANOSECONDS = 1e7;

moose_status moose__outcomes(const moose_many *many, const moose_matrix *x, const moose_matrix *y,
                             const moose_vector *weights, struct outcomes *data)
{
    REQUIRE(y);
    if (y->cols == 0) {
        return FAIL(MOOSE_ERROR_SHAPE, "y has no columns");
    }
    const moose_vector first = {y->data, y->rows, y->row_stride};
    TRY(moose__training_sample(x, &first, weights, &data->design));
    TRY(moose__check_vector(&(moose_vector){y->data, y->cols, y->col_stride}, "y's transpose"));
    data->design.y = NULL;
    data->y = y;
    const size_t predictors = many ? probe_of(many)->basis.layout.predictors : 0;
    if (many && (x->rows != many->rows || x->cols != predictors || y->cols != many->outcomes)) {
        return FAIL(MOOSE_ERROR_SHAPE,
                    "there are %zu rows, %zu predictors and %zu outcomes, but the fit had %zu, %zu "
                    "and %zu",
                    x->rows, x->cols, y->cols, many->rows, predictors, many->outcomes);
    }
    return MOOSE_OK;
}

moose_status moose__check_same_rss(const moose_many *many, size_t outcome, double rss)
{
    const double known = many->rss[outcome];
    const double scale = many->flags[outcome] & MOOSE_FLAG_PERFECT_FIT ? many->tss[outcome] : 0;
    if (!(fabs(rss - known) <= SAME_RSS * (known + scale))) {
        return FAIL(MOOSE_ERROR_MISMATCH,
                    "outcome %zu does not have the RSS that it had in the fit; pass the same x, y "
                    "and weights",
                    outcome);
    }
    return MOOSE_OK;
}

static moose_status name_outcome(size_t outcome, moose_status status)
{
    char name[32];
    (void)snprintf(name, sizeof name, "outcome %zu", outcome);
    return moose__name_error(name, status);
}

static moose_status fit_alone(struct job job, const moose_many *many, const struct outcomes *data,
                              size_t outcome, struct arena *owner, moose_fit **fit)
{
    moose_options options = many->settings;
    options.adaptive = job.options->adaptive;
    options.threads = job.options->threads;
    options.progress = job.options->progress;
    options.progress_context = job.options->progress_context;
    options.progress_interval = job.options->progress_interval;
    job.options = &options;
    const moose_matrix *y = data->y;
    struct sample sample = data->design;
    sample.y =
        &(moose_vector){y->data + (ptrdiff_t)outcome * y->col_stride, y->rows, y->row_stride};
    const moose_status status = moose__fit_sample(job, &sample, owner, fit);
    return status == MOOSE_OK ? status : name_outcome(outcome, status);
}

struct singles {
    const moose_many *many;
    const struct outcomes *data;
    const size_t *listed;
    single_visitor visit;
    void *context;
};

static moose_status visit_single(const struct singles *singles, struct job job, size_t position)
{
    const size_t outcome = singles->listed[position];
    SCRATCH(scratch);
    moose_fit *fit = NULL;
    TRY(fit_alone(moose__job_part(job, 0, 0.7), singles->many, singles->data, outcome, scratch,
                  &fit));
    return singles->visit(moose__job_part(job, 0.7, 1), singles->context, outcome, fit);
}

static moose_status visit_quietly(void *context, const struct block *block)
{
    return visit_single(context, moose__job(&(moose_options){.threads = 1}), block->first);
}

moose_status moose__visit_singles(struct job job, const moose_many *many,
                                  const struct outcomes *data, const bool *marks, bool adaptive,
                                  single_visitor visit, void *context)
{
    SCRATCH(scratch);
    size_t *listed = TAKE_UNSET(scratch, size_t, many->outcomes);
    TRY(moose__arena_status(scratch));
    size_t count = 0;
    for (size_t outcome = 0; outcome < many->outcomes; outcome++) {
        listed[count] = outcome;
        count += marks[outcome];
    }
    moose_options options = *job.options;
    options.adaptive = adaptive;
    job.options = &options;
    struct singles singles = {many, data, listed, visit, context};
    const size_t cols = probe_of(many)->basis.layout.cols;
    const double nanoseconds =
        (double)(many->rows + cols) * (double)cols * (1 + 0.05 * (double)cols);
    /* These may call LAPACK, or take far longer. */
    const bool needs_caller = moose__is_wide(cols) || cols > many->rows ||
                              many->settings.penalty_matrix != NULL || adaptive;
    if (nanoseconds < BRIEF_NANOSECONDS && !needs_caller) {
        return moose__run(job, &(struct task){.count = count,
                                              .block_size = 1,
                                              .nanoseconds = nanoseconds,
                                              .context = &singles,
                                              .work = visit_quietly});
    }
    for (size_t position = 0; position < count; position++) {
        TRY(visit_single(&singles, job_share(job, position, position + 1, count), position));
    }
    return moose__report(job, 1);
}

moose_status moose_many_fit(const moose_many *many, size_t outcome, const moose_matrix *x,
                            const moose_matrix *y, const moose_vector *weights,
                            const moose_options *options, moose_fit **fit)
{
    CLEAR_OUTPUT(fit);
    REQUIRE(many);
    struct outcomes data;
    TRY(moose__outcomes(many, x, y, weights, &data));
    if (outcome >= many->outcomes) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "there is no outcome %zu among %zu", outcome,
                    many->outcomes);
    }
    SCRATCH(scratch);
    moose_fit *made = NULL;
    TRY(fit_alone(moose__job(options), many, &data, outcome, scratch, &made));
    TRY(moose__check_same_rss(many, outcome, made->model.summary.rss));
    *fit = moose__release(scratch, made);
    return MOOSE_OK;
}
