/* Jobs that compare models: cross-validation, subsets and ridge paths. */
#include "call.h"

#include <string.h>

void cv_job(struct call *call)
{
    const size_t rows = length_of(call, "y");
    const size_t *labels = folds_argument(call);
    check(call,
          moose_cv_new(matrix_argument(call, "x"), vector_argument(call, "y"),
                       vector_argument(call, "weights"), labels, rows, call->options, &call->cv));
    const moose_cv *cv = call->cv;
    size_t partial_rows = 0;
    put_number(call, "mse", moose_cv_mse(cv));
    put_number(call, "se", moose_cv_standard_error(cv));
    put_number(call, "r.squared", moose_cv_r2(cv));
    put_number(call, "partial_mse", moose_cv_partial_mse(cv, &partial_rows));
    put_number(call, "partial_rows", (double)partial_rows);
    put_numbers(call, "fitted.values", moose_cv_predictions(cv), rows);
    put_numbers(call, "residuals", moose_cv_residuals(cv), rows);
    put_numbers(call, "fold_mse", moose_cv_fold_mse(cv), moose_cv_folds(cv));
    put_numbers(call, "fold_weights", moose_cv_fold_weights(cv), moose_cv_folds(cv));
    int *fold = INTEGER(put(call, "fold", INTSXP, rows));
    for (size_t i = 0; i < rows; i++) {
        fold[i] = (int)labels[i];
    }
    put_notes(call, moose_cv_flags(cv));
}

static const moose_search *search_arguments(struct call *call)
{
    const moose_strategy strategy = (moose_strategy)count_argument(call, "strategy");
    check(call, moose_search_new(strategy, &call->search));
    moose_search *search = call->search;
    check(call, moose_search_set_blocks(search, labels_argument(call, "blocks"),
                                        length_of(call, "blocks")));
    check(call, moose_search_set_forced(search, labels_argument(call, "forced"),
                                        length_of(call, "forced")));
    if (length_of(call, "max_size") > 0) {
        check(call, moose_search_set_max_size(search, count_argument(call, "max_size")));
    }
    if (length_of(call, "limit") > 0) {
        check(call, moose_search_set_limit(search, count_argument(call, "limit")));
    }
    if (strategy == MOOSE_STRATEGY_BEST_MODEL) {
        check(call, moose_search_set_criterion(search,
                                               (moose_criterion)count_argument(call, "criterion")));
    }
    return search;
}

/* `members` has a column for each candidate, which marks its columns of x. */
static void put_candidates(struct call *call, const moose_candidates *candidates, size_t columns)
{
    static const struct {
        const char *name;
        moose_criterion criterion;
    } criteria[] = {{"r.squared", MOOSE_CRITERION_R2},
                    {"cp", MOOSE_CRITERION_CP},
                    {"aic", MOOSE_CRITERION_AIC},
                    {"bic", MOOSE_CRITERION_BIC}};
    const size_t count = moose_candidates_count(candidates);
    int *members = LOGICAL(put(call, "members", LGLSXP, count * columns));
    memset(members, 0, count * columns * sizeof *members);
    double *ranks = put_room(call, "rank", count);
    for (size_t c = 0; c < count; c++) {
        ranks[c] = (double)moose_candidates_rank(candidates, c);
        for (size_t j = 0; j < moose_candidates_size(candidates, c); j++) {
            members[c * columns + moose_candidates_columns(candidates, c)[j]] = true;
        }
    }
    for (size_t i = 0; i < sizeof criteria / sizeof *criteria; i++) {
        put_numbers(call, criteria[i].name,
                    moose_candidates_values(candidates, criteria[i].criterion), count);
    }
}

/* The winner is by `criterion` if there is one, or else by the folds, or else on `test`. */
void subsets_job(struct call *call)
{
    const moose_matrix *x = matrix_argument(call, "x"), *test = matrix_argument(call, "test");
    const moose_vector *y = vector_argument(call, "y"), *weights = vector_argument(call, "weights");
    const size_t *folds = folds_argument(call);
    check(call, moose_candidates_new(x, y, weights, search_arguments(call), call->options,
                                     &call->candidates));
    const moose_candidates *candidates = call->candidates;
    const size_t count = moose_candidates_count(candidates);
    put_candidates(call, candidates, x->cols);

    double *held_out = NULL, *standard_errors = NULL, *projected = NULL;
    if (folds != NULL) {
        held_out = put_room(call, "cv", count);
        standard_errors = put_room(call, "se", count);
        check(call, moose_candidates_cv(candidates, x, y, weights, folds, y->size, call->options,
                                        held_out, standard_errors, count));
    }
    if (test != NULL) {
        projected = put_room(call, "projected", count);
        check(call, moose_candidates_project(
                        candidates, x, y, weights, test, vector_argument(call, "test_weights"),
                        MOOSE_ESTIMATOR_ADAPTIVE, call->options, projected, count));
    }
    const double *errors =
        moose_candidates_values(candidates, (moose_criterion)count_argument(call, "criterion"));
    if (errors == NULL) {
        errors = held_out != NULL ? held_out : projected;
    }
    size_t winner = 0;
    const bool simplest = number_argument(call, "within_one_error") != 0;
    check(call, moose_candidates_select(candidates, errors, simplest ? standard_errors : NULL,
                                        count, &winner));
    put_number(call, "chosen", (double)winner + 1);
}

void ridge_job(struct call *call)
{
    check(call,
          moose_ridge_path_new(matrix_argument(call, "x"), vector_argument(call, "y"),
                               vector_argument(call, "weights"), vector_argument(call, "penalties"),
                               call->options, &call->path));
    const moose_ridge_path *path = call->path;
    const size_t count = moose_ridge_path_count(path);
    put_numbers(call, "penalty", moose_ridge_path_penalties(path), count);
    put_numbers(call, "df", moose_ridge_path_df(path, MOOSE_DF_TRACE), count);
    put_numbers(call, "press", moose_ridge_path_press(path), count);
    put_numbers(call, "gcv", moose_ridge_path_gcv(path), count);
    put_numbers(call, "coefficients", moose_ridge_path_coefficients(path),
                count * moose_ridge_path_size(path));
    check(call,
          moose_ridge_path_choose(path, (moose_penalty_rule)count_argument(call, "rule"),
                                  number_argument(call, "value"), put_room(call, "chosen", 1)));
}
