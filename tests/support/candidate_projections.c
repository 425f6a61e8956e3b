/* Candidates on a test sample, against the projections of their own fits. */
#include "support/candidate_checks.h"

#include "base/views.h"

/* The independent columns of x; or, if those leave under a fifth of the rows spare, of as many of
 * the first candidates as leave half. Sets how many candidates it judges. */
static struct alone fit_fullest(const struct trial *t, size_t *judged)
{
    const size_t n = t->train.x.rows;
    moose_fit *all = fit_of(&t->train.x, &t->train.y, weights_of(t, &t->train), t->options);
    const size_t first = moose_model_has_intercept(moose_fit_model(all));
    const bool wide = 5 * (n - rank_of(all)) < n;
    moose_fit_free(all);
    unsigned members = wide ? 0 : (1U << t->train.x.cols) - 1;
    for (*judged = 0; *judged < t->count; ++*judged) {
        unsigned more = members;
        for (size_t j = 0; j < moose_candidates_size(t->candidates, *judged); j++) {
            more |= 1U << moose_candidates_columns(t->candidates, *judged)[j];
        }
        if (wide && 2 * ((size_t)__builtin_popcount(more) + first) > n) {
            break;
        }
        members = more;
    }
    size_t columns[32], size = 0;
    for (size_t j = 0; j < t->train.x.cols; j++) {
        columns[size] = j;
        struct alone longer = fit_alone(t, columns, size + 1);
        size += (members >> j & 1) && rank_of(longer.fit) == first + size + 1;
        free_alone(&longer);
    }
    return fit_alone(t, columns, size);
}

/* Fills each row's projected error, by the formula of selection/omitted.h, and returns their mean.
 * Without a `fullest` model, they are the candidate's own. */
static double judge(const moose_projection *own, const moose_projection *fullest,
                    const double *weights, double *errors)
{
    const moose_projection *base = fullest ? fullest : own;
    const size_t m = moose_projection_rows(own);
    double *gaps = doubles(m);
    double gap_sum = 0, saved = 0, sum = 0, total = 0;
    for (size_t i = 0; i < m; i++) {
        const double most = moose_projection_estimation(base)[i];
        const double leverage = moose_projection_leverage(base)[i];
        const double share = leverage > 0 ? moose_projection_leverage(own)[i] / leverage : 0;
        errors[i] = moose_projection_noise(base)[i] + share * most;
        gaps[i] =
            pow(moose_projection_predictions(own)[i] - moose_projection_predictions(base)[i], 2);
        if (weights[i] > 0 && !isnan(gaps[i])) {
            gap_sum += weights[i] * gaps[i];
            saved += weights[i] * (1 - share) * most;
        }
    }
    for (size_t i = 0; i < m; i++) {
        errors[i] += gaps[i] * (gap_sum > saved ? 1 - fmax(saved, 0) / gap_sum : 0);
        sum += weights[i] > 0 ? weights[i] * errors[i] : 0;
        total += weights[i];
    }
    free(gaps);
    return sum < 0 ? NAN : sum / total;
}

void check_test_sample(const struct trial *t, const struct alone *alone, moose_estimator estimator)
{
    const size_t m = t->test.x.rows;
    const size_t count = t->count;
    double *mse = doubles(3 * count);
    double *rows = doubles(3 * count * m + 2 * m);
    double *every = rows + 3 * count * m, *expected = every + m;
    assert_ok(moose_candidates_project(TRAINING(t), TESTING(t), estimator, t->options, mse, count));
    assert_ok(moose_candidates_validate(t->candidates, &t->test.x, &t->test.y,
                                        weights_of(t, &t->test), t->options, mse + count,
                                        mse + 2 * count, count));
    assert_ok(moose_candidates_test_rows(TRAINING(t), TESTING(t), estimator, t->options, rows,
                                         rows + count * m, rows + 2 * count * m, count * m));
    for (size_t i = 0; i < m; i++) {
        every[i] = weight_at(weights_of(t, &t->test), i);
    }
    double *weights = compared_weights(t, &t->test, NULL, rows);
    size_t judged = 0;
    struct alone fullest = fit_fullest(t, &judged);
    moose_projection *full =
        projection_of(fullest.fit, &fullest.test.x, weights_of(t, &t->test), estimator);
    for (size_t c = 0; c < count; c++) {
        const moose_projection *judging =
            c < judged && estimator != MOOSE_ESTIMATOR_ROHLFS ? full : NULL;
        moose_projection *p =
            projection_of(alone[c].fit, &alone[c].test.x, weights_of(t, &t->test), estimator);
        assert_all_close(rows + c * m, moose_projection_predictions(p), m, TOLERANCE);
        assert_all_close(rows + (count + c) * m, moose_projection_leverage(p), m, TOLERANCE);
        assert_close(mse[c], judge(p, judging, weights, expected), TOLERANCE);
        (void)judge(p, judging, every, expected);
        assert_all_close(rows + (2 * count + c) * m, expected, m, TOLERANCE);
        memcpy(rows + c * m, moose_projection_predictions(p), m * sizeof(double));
        moose_projection_free(p);
    }
    check_held_out(t, NULL, rows, mse + count, mse + 2 * count);
    moose_projection_free(full);
    free_alone(&fullest);
    free(weights);
    free(mse);
    free(rows);
}
