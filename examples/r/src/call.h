/* One call from R: a named list in, and a named list out.
 *
 * No handle outlives its call; R keeps the library's saved bytes. A job puts each handle in its
 * call, which frees it however the job ends, so a job may raise R errors freely. */
#ifndef CALL_H
#define CALL_H

#define R_NO_REMAP
#include <Rinternals.h>
#include <moose/moose.h>

#pragma GCC visibility push(hidden)

struct call {
    void (*job)(struct call *);
    SEXP arguments, results;
    R_xlen_t result_count;
    /* An interrupt or a time limit makes R jump to its handler. The jump is held here while the
     * library cancels. */
    SEXP held_jump;
    bool jump_is_held;

    moose_options *options; /* set from `intercept`, `adaptive`, `penalty` and `standardise` */
    moose_fit *fit;
    moose_model *model;
    moose_monitor *monitor;
    moose_projection *projection, *partial;
    moose_scores *scores;
    moose_cv *cv;
    moose_search *search;
    moose_candidates *candidates;
    moose_ridge_path *path;
};

/* Returns only if the library succeeded and nobody interrupted it. */
void check(const struct call *call, moose_status status);

/* An argument that is absent is R's NULL, 0 or a NULL pointer. Views last as long as the call. */
SEXP argument(const struct call *call, const char *name);
double number_argument(const struct call *call, const char *name);
size_t count_argument(const struct call *call, const char *name);
size_t length_of(const struct call *call, const char *name);
const moose_matrix *matrix_argument(const struct call *call, const char *name);
const moose_vector *vector_argument(const struct call *call, const char *name);
const size_t *labels_argument(const struct call *call, const char *name);

/* The labels of the training rows' folds: `folds`, or else `fold_count` dealt by `seed`. */
const size_t *folds_argument(const struct call *call);

/* The saved `model`, which the call then owns. */
const moose_model *model_argument(struct call *call);

/* Each adds a result. A NULL array adds none. */
SEXP put(struct call *call, const char *name, SEXPTYPE type, size_t count);
double *put_room(struct call *call, const char *name, size_t count);
void put_number(struct call *call, const char *name, double value);
void put_numbers(struct call *call, const char *name, const double *values, size_t count);
void put_marks(struct call *call, const char *name, const bool *marks, size_t count);

/* Adds `notes`: the flags that can be the cause of a NaN, as sentences. */
void put_notes(struct call *call, uint32_t flags);

void fit_job(struct call *call);
void influence_job(struct call *call);
void tests_job(struct call *call);
void covariance_job(struct call *call);
void monitor_job(struct call *call);
void predict_job(struct call *call);
void project_job(struct call *call);
void score_job(struct call *call);
void cv_job(struct call *call);
void subsets_job(struct call *call);
void ridge_job(struct call *call);

#pragma GCC visibility pop

#endif
