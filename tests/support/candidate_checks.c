#include "support/candidate_checks.h"

#include "base/views.h"

moose_candidates *search_by(moose_strategy strategy, const moose_matrix *x, const moose_vector *y,
                            const moose_vector *weights)
{
    moose_search *search = NULL;
    moose_candidates *candidates = NULL;
    assert_ok(moose_search_new(strategy, &search));
    assert_ok(moose_candidates_new(x, y, weights, search, NULL, &candidates));
    moose_search_free(search);
    return candidates;
}

struct alone fit_alone(const struct trial *t, const size_t *columns, size_t size)
{
    struct alone own = {pick_columns(&t->train, columns, size),
                        pick_columns(&t->test, columns, size), NULL};
    own.fit = fit_of(&own.train.x, &own.train.y, weights_of(t, &own.train), t->options);
    return own;
}

void free_alone(struct alone *own)
{
    problem_free(&own->train);
    problem_free(&own->test);
    moose_fit_free(own->fit);
}

/* Sets the weight of each row over which errors are taken, and 0 for the others: a row counts if
 * every candidate that predicts half of the rows predicts it. `errors` has a row a candidate. */
static void find_compared(const struct trial *t, const struct problem *p, const double *errors,
                          double *weights)
{
    const size_t n = p->x.rows;
    size_t counted = 0, left = 0;
    for (size_t i = 0; i < n; i++) {
        weights[i] = weight_at(weights_of(t, p), i);
        counted += weights[i] > 0;
    }
    for (size_t c = 0; c < t->count; c++) {
        size_t predicted = 0;
        for (size_t i = 0; i < n; i++) {
            predicted += weight_at(weights_of(t, p), i) > 0 && !isnan(errors[c * n + i]);
        }
        for (size_t i = 0; i < n && 2 * predicted >= counted; i++) {
            weights[i] = isnan(errors[c * n + i]) ? 0 : weights[i];
        }
    }
    for (size_t i = 0; i < n; i++) {
        left += weights[i] > 0;
    }
    for (size_t i = 0; i < n && left == 0; i++) {
        weights[i] = weight_at(weights_of(t, p), i);
    }
}

double *compared_weights(const struct trial *t, const struct problem *p, const size_t *labels,
                         const double *errors)
{
    const size_t n = p->x.rows;
    double *weights = doubles(n);
    bool *compared = (bool *)doubles(n);
    find_compared(t, p, errors, weights);
    assert_ok(moose_candidates_compared_rows(t->candidates, &p->x, p == &t->train ? &p->y : NULL,
                                             weights_of(t, p), labels, t->options, compared, n));
    for (size_t i = 0; i < n; i++) {
        assert_int_equal(compared[i], weights[i] > 0);
    }
    free(compared);
    return weights;
}

void check_held_out(const struct trial *t, const size_t *labels, double *predictions,
                    const double *mse, const double *standard_errors)
{
    const struct problem *p = labels ? &t->train : &t->test;
    const size_t n = p->x.rows;
    for (size_t e = 0; e < t->count * n; e++) {
        predictions[e] -= p->ys[e % n];
    }
    double *weights = compared_weights(t, p, labels, predictions);
    for (size_t c = 0; c < t->count; c++) {
        const struct pooled expected = pool_errors(predictions + c * n, weights, labels, n);
        assert_close(mse[c], expected.mse, TOLERANCE);
        assert_close(standard_errors[c], expected.standard_error,
                     labels ? 10 * TOLERANCE : TOLERANCE);
    }
    free(weights);
}
