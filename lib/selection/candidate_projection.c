/* The candidates' projected errors on a test sample.
 *
 * Rohlfs's estimator projects each candidate as if it were the true model. The others judge it
 * against the fullest model (omitted.h). */
#include "linear/projection_pass.h"
#include "selection/comparison.h"
#include "selection/holdout.h"
#include "selection/omitted.h"
#include "selection/prefixes.h"
#include "selection/search.h"

#include <string.h>

/* With fewer rows to spare than this share, a fit is too noisy to judge others by. */
static const double LEAST_SPARE_SHARE = 0.2;

struct request {
    struct sample training, test;
    moose_estimator estimator;
    double *mse, *predictions, *leverage, *errors; /* each may be NULL */
};

/* One candidate at a time, by its own fit and projection */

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

/* Fits some columns, and projects that fit. If `lenient`, every row counts as estimable. */
static moose_status project_columns(const moose_candidates *candidates,
                                    const struct candidate *candidate, bool lenient, struct job job,
                                    const struct request *request, struct arena *owner,
                                    moose_projection **projection)
{
    moose_options options = without_names(job.options);
    options.intercept = candidates->fitter->moments.layout.intercept;
    options.adaptive = request->estimator == MOOSE_ESTIMATOR_ADAPTIVE;
    job.options = &options;
    SCRATCH(scratch);
    const moose_matrix x =
        moose__pick_columns(request->training.x, candidate->columns, candidate->size, scratch);
    const moose_matrix test_x =
        moose__pick_columns(request->test.x, candidate->columns, candidate->size, scratch);
    TRY(moose__arena_status(scratch));
    struct sample training = request->training;
    struct sample test = request->test;
    training.x = &x;
    test.x = &test_x;
    moose_fit *fit = NULL;
    TRY(moose__fit_sample(moose__job_part(job, 0, 0.5), &training, scratch, &fit));
    for (size_t j = 0; lenient && j < fit->model.basis.layout.size; j++) {
        fit->model.basis.rounding[j] = INFINITY;
    }
    const moose_status status = moose__project_model(moose__job_part(job, 0.5, 1), &fit->model,
                                                     test, request->estimator, owner, projection);
    /* The message must count the caller's columns, not the candidate's. */
    if (status == MOOSE_ERROR_VALUE) {
        TRY(moose__name_error("test", moose__check_values(&request->test, 0, request->test.count)));
    }
    return status;
}

static moose_status project_one(const moose_candidates *candidates, size_t c, struct job job,
                                const struct request *request)
{
    SCRATCH(scratch);
    moose_projection *projection = NULL;
    TRY(project_columns(candidates, &candidates->list[c], false, job, request, scratch,
                        &projection));
    store(request, c, projection);
    return MOOSE_OK;
}

/* Rohlfs's estimator, for a whole chain at once */

/* The share of the constant that a model leaves. Like a leverage, its root is known only to within
 * the tolerance. */
static double constant_share(const struct chain *chain, const struct prefix_sums *sums)
{
    const double share = sums->constant_squares / chain->model->summary.total_weight;
    return chain->basis.layout.intercept || sqrt(share) <= chain->basis.leverage_tolerance ? 0
                                                                                           : share;
}

/* The test rows' squared errors under Rohlfs's estimator, weighted and summed. */
static double rohlfs_sum(const struct prefix_pass *pass, size_t model, const struct row_sums *test)
{
    const struct prefix_sums *sums = &pass->sums[model];
    if (constant_share(pass->chain, sums) == 0) {
        return sums->projected;
    }
    const double left =
        test->count - dot(pass->constant, test->plain, pass->chain->outline.lengths[model]);
    return sums->projected + sums->constant_noise / sums->constant_squares * left;
}

static bool has_lost_digits(const struct chain *chain, const struct prefix_sums *sums)
{
    const double share = constant_share(chain, sums);
    return sums->doubtful > sums->saturated || (share > 0 && share < least_pivot(chain));
}

static moose_status sum_training(struct visit *visit, const struct request *request,
                                 const struct row_sums *test, struct prefix_pass *pass)
{
    const struct basis *basis = &visit->chain.basis;
    struct row_sums own = {.weighted = test->weighted}; /* which an intercept makes idle */
    if (!basis->layout.intercept) {
        TRY(moose__sum_rows(moose__job_part(visit->job, 0.4, 0.6), &visit->chain,
                            &request->training, visit->scratch, &own));
    }
    for (size_t j = 0; j < basis->layout.size; j++) {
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
                                                  &request->test, visit->scratch, &test)));
    double *variances = TAKE(visit->scratch, double, models);
    struct prefix_pass pass = {.chain = chain,
                               .sums = TAKE(visit->scratch, struct prefix_sums, models),
                               .form = &test.gram,
                               .plain = test.plain,
                               .variances = variances};
    TRY(moose__arena_status(visit->scratch));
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
            sum = is_perfect(list[model].rss, chain->outcome.rounding) ? 0 : NAN;
        }
        TRY(moose__unscale(sum / test.weight, 1 / chain->model->outcome.unit,
                           &request->mse[visit->first + model]));
        if (has_lost_digits(chain, &pass.sums[model])) {
            TRY(project_one(visit->candidates, visit->first + model,
                            moose__job_part(visit->job, 1, 1), request));
        }
    }
    return MOOSE_OK;
}

/* All of the candidates */

/* Sets the fullest model's columns, and returns how many candidates it contains. That is all of
 * them, unless x is too wide: it then joins the first candidates, while half the rows are spare. */
static size_t choose_fullest(const moose_candidates *candidates, bool *marks,
                             struct candidate *fullest)
{
    const moose_model *all = &candidates->fitter->fit->model;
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
    const size_t predictors = candidates->fitter->moments.layout.predictors;
    struct candidate fullest = {.columns = TAKE(arena, size_t, predictors)};
    bool *marks = TAKE(arena, bool, predictors);
    TRY(moose__arena_status(arena));
    *done = choose_fullest(candidates, marks, &fullest);
    moose_projection *projection = NULL;
    TRY(project_columns(candidates, &fullest, true, moose__job_part(job, 0, 0.6), request, arena,
                        &projection));
    struct omitted omitted = {&request->test,       projection,        request->mse,
                              request->predictions, request->leverage, request->errors};
    return moose__visit_chains(moose__job_part(job, 0.6, 1), candidates, moose__count_omitted,
                               &omitted);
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

/* `count` is the length of each output, of which there are `rows` for each candidate. */
static moose_status project(const moose_candidates *candidates, const struct sample *given,
                            const moose_options *options, size_t rows, size_t count,
                            struct request request)
{
    const double *output = request.mse           ? request.mse
                           : request.predictions ? request.predictions
                           : request.leverage    ? request.leverage
                                                 : request.errors;
    struct job job = moose__job(options);
    SCRATCH(scratch);
    TRY(moose__name_error("test",
                          moose__candidate_sample(candidates, request.test.x, NULL,
                                                  request.test.weights, scratch, &request.test)));
    TRY(moose__check_output(output, count, saturating_product(candidates->count, rows),
                            "the output"));
    TRY(moose__check_estimator(request.estimator));
    TRY(moose__training_again(candidates, given->x, given->y, given->weights, &job, scratch,
                              &request.training));
    struct default_weights room;
    weigh_by_default(&candidates->fitter->fit->model.summary, &request.test, &room);
    return compare(candidates, job, &request, scratch);
}

moose_status moose_candidates_project(const moose_candidates *candidates, const moose_matrix *x,
                                      const moose_vector *y, const moose_vector *weights,
                                      const moose_matrix *test, const moose_vector *test_weights,
                                      moose_estimator estimator, const moose_options *options,
                                      double *mse, size_t count)
{
    REQUIRE(candidates);
    REQUIRE(test);
    REQUIRE(mse);
    return project(
        candidates, &(struct sample){.x = x, .y = y, .weights = weights}, options, 1, count,
        (struct request){
            .test = {.x = test, .weights = test_weights}, .estimator = estimator, .mse = mse});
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
    const struct request request = {.test = {.x = test, .weights = test_weights},
                                    .estimator = estimator,
                                    .predictions = predictions,
                                    .leverage = leverage,
                                    .errors = errors};
    return project(candidates, &(struct sample){.x = x, .y = y, .weights = weights}, options,
                   test->rows, count, request);
}
