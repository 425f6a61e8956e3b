/* What operations are written with. */
#ifndef MOOSE_TESTS_TRIAL_H
#define MOOSE_TESTS_TRIAL_H

#include "base/options.h"
#include "base/sizes.h"
#include "support/operations.h"

#include <math.h>
#include <stdlib.h>

/* Carries on only while all is well. */
#define THEN(call) (status = status == MOOSE_OK ? (call) : status)

/* A constructor must clear its output when it fails, whatever that held. */
#define MAKE(handle, call)                                                                         \
    if (status == MOOSE_OK) {                                                                      \
        (handle) = (void *)t;                                                                      \
        status = (call);                                                                           \
        if (status != MOOSE_OK && (handle) != NULL) {                                              \
            t->handle_left = #call;                                                                \
            (handle) = NULL;                                                                       \
        }                                                                                          \
    }

/* The powers of the units of y and of the weights in a result. */
struct dimension {
    int y, weight;
};

static const struct dimension PURE = {0, 0};
static const struct dimension OUTCOME = {1, 0};
static const struct dimension SQUARE = {2, 0};
static const struct dimension SUM = {2, 1};

#define NOTE(value, dimension, flags)                                                              \
    (status == MOOSE_OK ? note(t, #value, value, dimension, flags) : (void)0)

#define TRAIN &t->train->x, &t->train->y, &t->train->weights
#define AGAIN &t->train->x, &t->train->weights
#define TEST_ROWS &t->test->x, &t->test->weights

void note(struct trial *t, const char *name, double value, struct dimension dimension,
          uint32_t flags);
/* Room for any output of an operation that is not dense. */
double *workspace(const struct trial *t);
void note_projection(struct trial *t, moose_status status, const moose_projection *projection);
moose_status use_model(struct trial *t, const moose_model *model);
moose_status use_fit(struct trial *t, const moose_fit *fit);
/* Three folds, or as many as there are rows. The caller frees them. */
size_t *fold_labels(size_t rows, bool single);
moose_options unpenalised(const struct trial *t);

/* fits.c */
moose_status fit_and_project(struct trial *t);
moose_status diagnose(struct trial *t);
moose_status stream_and_load(struct trial *t);
moose_status fit_adaptively(struct trial *t);
moose_status stream_adaptively(struct trial *t);
moose_status monitor(struct trial *t);
moose_status fit_many(struct trial *t);

/* groups.c */
moose_status fit_groups(struct trial *t);
moose_status cluster_plain_fit(struct trial *t);

/* selection.c */
moose_status cross_validate(struct trial *t);
moose_status split_and_score(struct trial *t);
moose_status search(struct trial *t);
moose_status trace_ridge(struct trial *t);
moose_status validate_forward(struct trial *t);

/* smoothers.c */
moose_status expand(struct trial *t);
moose_status fit_spline(struct trial *t);
moose_status average_neighbours(struct trial *t);
moose_status fit_series(struct trial *t);
moose_status forecast_series(struct trial *t);
moose_status test_smoothers(struct trial *t);
moose_status use_matrices(struct trial *t);

/* shapes.c */
moose_status use_tables(struct trial *t);
moose_status fit_wide(struct trial *t);

#endif
