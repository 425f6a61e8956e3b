/* The candidates' projected errors on a test sample.
 *
 * Rohlfs's estimator projects each candidate as if it were the true model. The others judge it
 * against the fullest model (omitted.h). */
#include "linear/new_rows.h"
#include "selection/comparison.h"
#include "selection/holdout.h"
#include "selection/omitted.h"
#include "selection/prefixes.h"

#include <string.h>

/* With fewer rows to spare than this share, a fit is too noisy to judge others by. */
static const double LEAST_SPARE_SHARE = 0.2;

struct request {
    struct sample training, test;
    moose_estimator estimator;
    double *mse, *predictions, *leverage, *errors; /* each may be NULL */
};

/* Rohlfs's estimator, for a whole chain at once */

/* The test rows' squared errors under Rohlfs's estimator, weighted and summed. */
static double rohlfs_sum(const struct prefix_pass *pass, size_t model, const struct row_sums *test)
{
    const struct chain *chain = pass->chain;
    const struct prefix_sums *sums = &pass->sums[model];
    /* Like a leverage, the constant's remainder is known only to within the tolerance. */
    const double tolerance = chain->basis.leverage_tolerance;
    if (chain->basis.layout.intercept ||
        sums->constant_squares <= tolerance * tolerance * chain->model->summary.total_weight) {
        return sums->projected;
    }
    const double left =
        test->count - dot(pass->constant, test->plain, chain->outline.lengths[model]);
    return sums->projected + sums->constant_noise / sums->constant_squares * left;
}

static moose_status sum_training(struct visit *visit, const struct request *request,
                                 const struct row_sums *test, struct prefix_pass *pass)
{
    const struct basis *basis = &visit->chain.basis;
    struct row_sums own = {.weighted = test->weighted}; /* which an intercept makes idle */
    if (!basis->layout.intercept) {
        TRY(moose__sum_rows(moose__job_part(visit->job, 0.4, 0.6), &visit->chain,
                            &request->training, &visit->arena, &own));
    }
    for (size_t j = 0; j < basis->layout.outcome; j++) {
        test->plain[j] *= basis->in_design[j];
        own.weighted[j] *= basis->in_design[j];
    }
    pass->constant = own.weighted;
    return moose__sum_prefixes(moose__job_part(visit->job, 0.6, 1), &request->training, pass);
}

static moose_status project_chain(struct visit *visit, void *context)
{
    const struct request *request = context;
    const struct chain *chain = &visit->chain;
    const struct candidate *list = visit->candidates->list + visit->first;
    const size_t models = chain->outline.models;
    struct row_sums test;
    TRY(moose__name_error("test", moose__sum_rows(moose__job_part(visit->job, 0, 0.4), chain,
                                                  &request->test, &visit->arena, &test)));
    double *variances = TAKE(&visit->arena, double, models);
    struct prefix_pass pass = {.chain = chain,
                               .sums = TAKE(&visit->arena, struct prefix_sums, models),
                               .form = &test.gram,
                               .plain = test.plain,
                               .variances = variances};
    TRY(moose__arena_status(&visit->arena));
    for (size_t model = 0; model < models; model++) {
        const double df = chain->model->summary.count - (double)list[model].rank;
        variances[model] = df > 0 ? list[model].rss / df : NAN;
    }
    moose__make_quadratic_form(&test.gram, chain->basis.in_design);
    TRY(sum_training(visit, request, &test, &pass));
    for (size_t model = 0; model < models; model++) {
        double sum = rohlfs_sum(&pass, model, &test);
        if (chain->outline.lengths[model] > test.estimable || isnan(variances[model])) {
            sum = NAN;
        } else if (!isfinite(sum)) {
            return FAIL(MOOSE_ERROR_RANGE, "the test rows' projected error is beyond a double");
        } else if (sum < 0) {
            sum =
                sqrt(list[model].rss) <= chain->basis.slack[chain->basis.layout.outcome] ? 0 : NAN;
        }
        TRY(moose__unscale(sum / test.weight, 1 / outcome_unit(chain->model),
                           &request->mse[visit->first + model]));
    }
    return MOOSE_OK;
}

/* One candidate at a time, by its own fit and projection */

/* A view of the columns if they are neighbours, and otherwise of a copy. */
static moose_matrix pick_columns(const moose_matrix *x, const struct candidate *candidate,
                                 struct arena *arena)
{
    const size_t size = candidate->size;
    moose_matrix picked = {x->data, x->rows, size, x->row_stride, x->col_stride};
    if (size > 0 && candidate->columns[size - 1] - candidate->columns[0] < size) {
        picked.data += (ptrdiff_t)candidate->columns[0] * x->col_stride;
    } else if (size > 0) {
        double *copy = TAKE_UNSET(arena, double, x->rows *size);
        for (size_t i = 0; copy != NULL && i < x->rows; i++) {
            for (size_t j = 0; j < size; j++) {
                copy[i * size + j] = matrix_at(x, i, candidate->columns[j]);
            }
        }
        picked = (moose_matrix){copy, x->rows, size, (ptrdiff_t)size, 1};
    }
    return picked;
}

static void store(const struct request *request, size_t c, const moose_projection *projection)
{
    const size_t rows = request->test.count;
    const double *noise = moose_projection_noise(projection);
    const double *estimation = moose_projection_estimation(projection);
    if (request->mse != NULL) {
        request->mse[c] = moose_projection_mse(projection);
    }
    if (request->predictions != NULL) {
        memcpy(request->predictions + c * rows, moose_projection_predictions(projection),
               rows * sizeof(double));
    }
    if (request->leverage != NULL) {
        memcpy(request->leverage + c * rows, moose_projection_leverage(projection),
               rows * sizeof(double));
    }
    for (size_t i = 0; request->errors != NULL && i < rows; i++) {
        request->errors[c * rows + i] = noise[i] + estimation[i];
    }
}

static bool report_part(void *job, double fraction)
{
    return moose__report(*(const struct job *)job, fraction) == MOOSE_OK;
}

/* Fits some columns, and projects that fit. If `lenient`, every row counts as estimable. */
static moose_status project_columns(const moose_candidates *candidates,
                                    const struct candidate *candidate, bool lenient, struct job job,
                                    const struct request *request, moose_projection **projection)
{
    struct job part = moose__job_part(job, 0, 0.5);
    moose_options options = *job.options;
    options.intercept = candidates->fitter.moments.layout.intercept;
    options.progress = report_part;
    options.progress_context = &part;

    struct arena arena = {0};
    moose_fit *fit = NULL;
    const moose_matrix x = pick_columns(request->training.x, candidate, &arena);
    const moose_matrix test = pick_columns(request->test.x, candidate, &arena);
    moose_status status = moose__arena_status(&arena);
    if (status == MOOSE_OK) {
        status = moose_fit_new(&x, request->training.y, request->training.weights, &options, &fit);
    }
    if (status == MOOSE_OK) {
        for (size_t j = 0; lenient && j < fit->model.basis.layout.outcome; j++) {
            fit->model.basis.slack[j] = INFINITY;
        }
        part = moose__job_part(job, 0.5, 1);
        status = moose_projection_new(moose_fit_model(fit), &test, request->test.weights,
                                      request->estimator, &options, projection);
    }
    moose_fit_free(fit);
    moose__arena_free(&arena);
    /* The message must count the caller's columns, not the candidate's. */
    if (status == MOOSE_ERROR_VALUE) {
        TRY(moose__name_error("test", moose__check_values(&request->test, 0, request->test.count)));
    }
    return status;
}

static moose_status project_one(const moose_candidates *candidates, size_t c, struct job job,
                                const struct request *request)
{
    moose_projection *projection = NULL;
    TRY(project_columns(candidates, &candidates->list[c], false, job, request, &projection));
    store(request, c, projection);
    moose_projection_free(projection);
    return MOOSE_OK;
}

/* Sets the fullest model's columns, and returns how many candidates it contains. That is all of
 * them, unless x is too wide: it then joins the first candidates, while half the rows are spare. */
static size_t choose_fullest(const moose_candidates *candidates, bool *marks,
                             struct candidate *fullest)
{
    const moose_model *all = &candidates->fitter.fit->model;
    const bool wide = all->summary.residual_df < LEAST_SPARE_SHARE * all->summary.count;
    size_t contained = 0;
    for (size_t size = 0; contained < candidates->count; contained++) {
        const struct candidate *next = &candidates->list[contained];
        for (size_t j = 0; j < next->size; j++) {
            size += !marks[next->columns[j]];
        }
        if (wide && 2 * (double)(size + all->basis.layout.first) > all->summary.count) {
            break;
        }
        (void)moose__mark_columns(&(struct column_list){next->size, next->columns, NULL}, marks);
    }
    for (size_t j = 0; j < all->basis.layout.predictors; j++) {
        if (marks[j] || !wide) {
            fullest->columns[fullest->size++] = j;
        }
    }
    return contained;
}

/* Returns in `*done` how many candidates it has projected. */
static moose_status judge_by_fullest(const moose_candidates *candidates, struct job job,
                                     const struct request *request, struct arena *arena,
                                     size_t *done)
{
    const size_t predictors = candidates->fitter.moments.layout.predictors;
    struct candidate fullest = {.columns = TAKE(arena, size_t, predictors)};
    bool *marks = TAKE(arena, bool, predictors);
    TRY(moose__arena_status(arena));
    *done = choose_fullest(candidates, marks, &fullest);
    moose_projection *projection = NULL;
    TRY(project_columns(candidates, &fullest, true, moose__job_part(job, 0, 0.6), request,
                        &projection));
    struct omitted omitted = {&request->test,       projection,        request->mse,
                              request->predictions, request->leverage, request->errors};
    const moose_status status = moose__visit_chains(moose__job_part(job, 0.6, 1), candidates,
                                                    moose__count_omitted, &omitted);
    moose_projection_free(projection);
    return status;
}

static moose_status project_all(const moose_candidates *candidates, struct job job,
                                struct request *request, struct arena *arena)
{
    const bool rohlfs = request->estimator == MOOSE_ESTIMATOR_ROHLFS;
    if (rohlfs && request->mse != NULL) {
        return moose__visit_chains(job, candidates, project_chain, request);
    }
    size_t done = 0;
    if (!rohlfs) {
        TRY(judge_by_fullest(candidates, moose__job_part(job, 0, 0.9), request, arena, &done));
        job = moose__job_part(job, 0.9, 1);
    }
    for (size_t c = done; c < candidates->count; c++) {
        TRY(project_one(candidates, c, job_share(job, c, c + 1, candidates->count), request));
    }
    return moose__report(job, 1);
}

/* Projects, and again on the rows that all can predict if some candidate could not. */
static moose_status compare(const moose_candidates *candidates, struct job job,
                            struct request *request, struct arena *arena)
{
    TRY(project_all(candidates, moose__job_part(job, 0, 0.7), request, arena));
    const moose_vector *scored = NULL;
    if (request->mse != NULL && !moose__all_finite(request->mse, candidates->count)) {
        const struct comparison comparison = {HELD_OUT_SAMPLE, &request->test, NULL};
        TRY(moose__find_scored(moose__job_part(job, 0.7, 0.8), candidates, &comparison, arena,
                               &scored));
    }
    request->test.weights = scored;
    return scored ? project_all(candidates, moose__job_part(job, 0.8, 1), request, arena)
                  : moose__report(job, 1);
}

static moose_status project(const moose_candidates *candidates, const moose_matrix *x,
                            const moose_vector *y, const moose_vector *weights, struct job job,
                            struct request request)
{
    TRY(moose__check_estimator(request.estimator));
    TRY(moose__training_again(candidates, x, y, weights, &job, &request.training));
    struct default_weights room;
    weigh_by_default(&candidates->fitter.fit->model.summary, &request.test, &room);
    struct arena arena = {0};
    const moose_status status = compare(candidates, job, &request, &arena);
    moose__arena_free(&arena);
    return status;
}

moose_status moose_candidates_project(const moose_candidates *candidates, const moose_matrix *x,
                                      const moose_vector *y, const moose_vector *weights,
                                      const moose_matrix *test, const moose_vector *test_weights,
                                      moose_estimator estimator, const moose_options *options,
                                      double *mse, size_t count)
{
    REQUIRE(candidates);
    REQUIRE(test);
    struct request request = {.estimator = estimator, .mse = mse};
    TRY(moose__name_error("test", moose__test_sample(test, test_weights,
                                                     candidates->fitter.moments.layout.predictors,
                                                     &request.test)));
    TRY(moose__check_output(mse, count, candidates->count, "mse"));
    return project(candidates, x, y, weights, moose__job(options), request);
}

moose_status moose_candidates_test_rows(const moose_candidates *candidates, const moose_matrix *x,
                                        const moose_vector *y, const moose_vector *weights,
                                        const moose_matrix *test, const moose_vector *test_weights,
                                        moose_estimator estimator, const moose_options *options,
                                        double *predictions, double *leverage, double *errors,
                                        size_t count)
{
    REQUIRE(candidates);
    REQUIRE(test);
    struct request request = {
        .estimator = estimator, .predictions = predictions, .leverage = leverage, .errors = errors};
    TRY(moose__name_error("test", moose__test_sample(test, test_weights,
                                                     candidates->fitter.moments.layout.predictors,
                                                     &request.test)));
    TRY(moose__check_output(predictions ? predictions
                            : leverage  ? leverage
                                        : errors,
                            count, saturating_product(candidates->count, test->rows),
                            "the output"));
    return project(candidates, x, y, weights, moose__job(options), request);
}
