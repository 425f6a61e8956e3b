/* The ridge path's handle, and the choice of a penalty. */
#include "linear/ridge/path.h"

#include "base/memory.h"
#include "base/watch.h"
#include "linalg/line_search.h"
#include "linear/penalty_rule.h"
#include "linear/wide/rotation.h"

#include <string.h>

enum {
    AUTOMATIC_PENALTIES = 100,
    MAX_PENALTIES = 10000,
    WIDE_MATRICES = 12 /* of n by n, at the least */
};

/* The search for a target tr H spans every share that a double can tell from 0 or 1. */
static const double NEGLIGIBLE_SHARE = 1e-18;
static const double DF_TOLERANCE = 1e-14;

static moose_status check_penalties(const moose_vector *penalties)
{
    TRY(moose__check_vector(penalties, "penalties"));
    if (penalties->size == 0) {
        return FAIL(MOOSE_ERROR_SHAPE, "there are no penalties");
    }
    if (penalties->size > MAX_PENALTIES) {
        return FAIL(MOOSE_ERROR_LIMIT, "there are %zu penalties, but the limit is %d",
                    penalties->size, MAX_PENALTIES);
    }
    TRY(moose__check_finite_vector(penalties, "penalties"));
    for (size_t l = 0; l < penalties->size; l++) {
        if (vector_at(penalties, l) < 0) {
            return FAIL(MOOSE_ERROR_VALUE, "penalties[%zu] is negative", l);
        }
    }
    return MOOSE_OK;
}

static moose_status keep_settings(moose_ridge_path *path, const moose_options *options)
{
    const size_t count = options->penalty_size * options->penalty_size;
    path->intercept = options->intercept;
    path->standardise = options->standardise;
    if (options->penalty_matrix != NULL) {
        path->penalty_matrix = TAKE_UNSET(&path->arena, double, count);
        TRY(moose__arena_status(&path->arena));
        memcpy(path->penalty_matrix, options->penalty_matrix, count * sizeof(double));
    }
    return MOOSE_OK;
}

static moose_status build(moose_ridge_path *path, const struct sample *sample,
                          const moose_vector *penalties, struct job job)
{
    path->count = penalties ? penalties->size : AUTOMATIC_PENALTIES;
    path->size = sample->x->cols + job.options->intercept;
    const size_t count = moose__count_rows(sample, sample->x->cols);
    const bool wide = count < sample->x->cols && job.options->penalty_matrix == NULL &&
                      (count <= MAX_WIDE_ROWS || sample->x->cols <= MAX_COLUMNS);
    TRY(wide ? MOOSE_OK : moose__check_columns(sample->x->cols, false));
    TRY(moose__check_memory((double)path->count * (double)path->size +
                            (wide ? WIDE_MATRICES * (double)count * (double)count : 0)));
    path->penalties = TAKE(&path->arena, double, path->count);
    path->coefficients = TAKE_UNSET(&path->arena, double, (path->count * path->size));
    path->rss = TAKE(&path->arena, double, path->count);
    path->press = TAKE(&path->arena, double, path->count);
    path->gcv = TAKE(&path->arena, double, path->count);
    for (size_t kind = 0; kind < DF_KINDS; kind++) {
        path->df[kind] = TAKE(&path->arena, double, path->count);
    }
    TRY(moose__arena_status(&path->arena));
    for (size_t l = 0; l < path->count && penalties != NULL; l++) {
        path->penalties[l] = vector_at(penalties, l);
    }

    TRY(wide ? moose__fill_wide_ridge_path(path, sample, count, penalties == NULL, job)
             : moose__fill_ridge_path(path, sample, penalties == NULL, job, path->coefficients));
    TRY(keep_settings(path, job.options));
    return moose__all_finite(path->coefficients, path->count * path->size)
               ? MOOSE_OK
               : FAIL(MOOSE_ERROR_RANGE, "a coefficient is beyond a double; rescale x or y");
}

moose_status moose_ridge_path_new(const moose_matrix *x, const moose_vector *y,
                                  const moose_vector *weights, const moose_vector *penalties,
                                  const moose_options *options, moose_ridge_path **path)
{
    CLEAR_OUTPUT(path);
    struct sample sample;
    TRY(moose__wide_sample(x, y, weights, &sample));
    TRY(penalties ? check_penalties(penalties) : MOOSE_OK);
    SCRATCH(scratch);
    moose_ridge_path *made = NEW(scratch, moose_ridge_path);
    TRY(moose__arena_status(scratch));
    const struct job job = moose__job(options);
    TRY(WATCHED(job, build(made, &sample, penalties, job)));
    *path = moose__release(scratch, made);
    return MOOSE_OK;
}

void moose_ridge_path_free(moose_ridge_path *path)
{
    free_handle(path);
}

struct target {
    const moose_ridge_path *path;
    double df;
};

static moose_status excess_df(void *context, double log_penalty, double *excess)
{
    const struct target *target = context;
    double trace = 0;
    for (size_t d = 0; d < target->path->rank; d++) {
        trace += share_left(target->path->stiffness[d] * exp(log_penalty / 2), 1);
    }
    *excess = (trace - target->df) / fmax(target->df, 1);
    return MOOSE_OK;
}

static moose_status solve_for_df(const moose_ridge_path *path, double df, double *penalty)
{
    TRY(moose__check_target_df(df, path->rank - path->penalised, path->rank));
    if (df == (double)path->rank) {
        *penalty = 0;
        return MOOSE_OK;
    }
    const double low = log(NEGLIGIBLE_SHARE) - 2 * log(path->stiffness[0]);
    const double high = -log(NEGLIGIBLE_SHARE) - 2 * log(path->stiffness[path->penalised - 1]);
    double root = 0;
    TRY(moose__find_root((struct curve){excess_df, &(struct target){path, df}}, low, high,
                         DF_TOLERANCE, &root));
    if (!isnormal(exp(root))) {
        return FAIL(MOOSE_ERROR_RANGE, "that penalty is beyond a double; rescale x");
    }
    *penalty = exp(root);
    return MOOSE_OK;
}

moose_status moose_ridge_path_choose(const moose_ridge_path *path, moose_penalty_rule rule,
                                     double value, double *penalty)
{
    REQUIRE(path);
    REQUIRE(penalty);
    TRY(moose__check_penalty_rule(rule, value));
    if (rule == MOOSE_PENALTY_GIVEN) {
        *penalty = value;
        return MOOSE_OK;
    }
    if (rule == MOOSE_PENALTY_DF) {
        return solve_for_df(path, value, penalty);
    }
    const double *scores = rule == MOOSE_PENALTY_GCV ? path->gcv : path->press;
    double least = INFINITY;
    double chosen = 0;
    for (size_t l = 0; l < path->count; l++) {
        if (scores[l] < least || (scores[l] == least && path->penalties[l] > chosen)) {
            least = scores[l];
            chosen = path->penalties[l];
        }
    }
    if (isinf(least)) {
        return FAIL(MOOSE_ERROR_STATE, "%s is undefined at every penalty of the path",
                    rule == MOOSE_PENALTY_GCV ? "GCV" : "PRESS");
    }
    *penalty = chosen;
    return MOOSE_OK;
}

moose_status moose_ridge_path_fit(const moose_ridge_path *path, double penalty,
                                  const moose_matrix *x, const moose_vector *y,
                                  const moose_vector *weights, const moose_options *options,
                                  moose_fit **fit)
{
    CLEAR_OUTPUT(fit);
    REQUIRE(path);
    struct sample sample;
    TRY(moose__test_sample(x, weights, path->size - path->intercept, &sample));
    moose_options own = *moose__options_or_defaults(options);
    own.intercept = path->intercept;
    own.standardise = path->standardise;
    own.penalty_matrix = path->penalty_matrix;
    own.penalty_size = x->cols;
    TRY(moose_options_set_ridge(&own, penalty));
    return moose_fit_new(x, y, weights, &own, fit);
}

const double *moose_ridge_path_df(const moose_ridge_path *path, moose_df kind)
{
    const bool known = kind >= MOOSE_DF_TRACE && kind <= MOOSE_DF_RESIDUAL_APPROXIMATE;
    return path && known ? path->df[kind - 1] : NULL;
}

uint32_t moose_ridge_path_flags(const moose_ridge_path *path)
{
    return path ? path->flags : 0;
}

size_t moose_ridge_path_count(const moose_ridge_path *path)
{
    return path ? path->count : 0;
}

size_t moose_ridge_path_size(const moose_ridge_path *path)
{
    return path ? path->size : 0;
}

const double *moose_ridge_path_penalties(const moose_ridge_path *path)
{
    return path ? path->penalties : NULL;
}

const double *moose_ridge_path_coefficients(const moose_ridge_path *path)
{
    return path ? path->coefficients : NULL;
}

const double *moose_ridge_path_rss(const moose_ridge_path *path)
{
    return path ? path->rss : NULL;
}

const double *moose_ridge_path_press(const moose_ridge_path *path)
{
    return path ? path->press : NULL;
}

const double *moose_ridge_path_gcv(const moose_ridge_path *path)
{
    return path ? path->gcv : NULL;
}
