#include "support/refits.h"

#include "base/views.h"
#include "support/check.h"

#include <moose/splits.h>

struct problem pick_columns(const struct problem *problem, const size_t *columns, size_t count)
{
    const size_t rows = problem->x.rows;
    struct problem picked = problem_new(0, rows, count);
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < count; j++) {
            picked.xs[i * count + j] = matrix_at(&problem->x, i, columns[j]);
        }
    }
    memcpy(picked.ys, problem->ys, rows * sizeof(double));
    memcpy(picked.ws, problem->ws, rows * sizeof(double));
    return picked;
}

void combine_columns(const struct problem *problem, size_t to, double a, size_t first, double b,
                     size_t second)
{
    for (size_t i = 0; i < problem->x.rows; i++) {
        double *row = problem->xs + i * problem->x.cols;
        row[to] = a * row[first] + b * row[second];
    }
}

size_t *shuffled_folds(size_t folds, size_t count)
{
    size_t *labels = calloc(count, sizeof *labels);
    assert_ok(moose_split_folds(NULL, MOOSE_FOLDS_SHUFFLED, folds, 7, labels, count));
    return labels;
}

static void predict_fold(const moose_matrix *x, const moose_vector *y, const moose_vector *weights,
                         const size_t *labels, size_t fold, const moose_options *options,
                         double *predictions)
{
    double *others = doubles(x->rows);
    for (size_t i = 0; i < x->rows; i++) {
        others[i] = labels[i] == fold ? 0 : weight_at(weights, i);
    }
    moose_fit *fit = NULL;
    assert_ok(moose_fit_new(x, y, &(moose_vector){others, x->rows, 1}, options, &fit));
    for (size_t i = 0; i < x->rows; i++) {
        moose_matrix row = *x;
        row.data += (ptrdiff_t)i * x->row_stride;
        row.rows = 1;
        if (labels[i] == fold && weight_at(weights, i) > 0) {
            assert_ok(moose_model_predict(moose_fit_model(fit), &row, NULL, &predictions[i], 1));
        }
    }
    moose_fit_free(fit);
    free(others);
}

struct pooled pool_errors(const double *errors, const double *weights, const size_t *labels,
                          size_t count)
{
    double *fold_weight = doubles(2 * count), *fold_sse = fold_weight + count;
    double sum = 0, total = 0, squares = 0, folds = 0;
    for (size_t i = 0; i < count; i++) {
        const double squared = weights[i] > 0 ? weights[i] * errors[i] * errors[i] : 0;
        fold_weight[labels ? labels[i] : i] += weights[i];
        fold_sse[labels ? labels[i] : i] += squared;
        sum += squared;
        total += weights[i];
    }
    for (size_t f = 0; f < count; f++) {
        if (fold_weight[f] > 0) {
            squares += fold_weight[f] * pow(fold_sse[f] / fold_weight[f] - sum / total, 2);
            folds++;
        }
    }
    free(fold_weight);
    return (struct pooled){sum, sum / total, sqrt(squares / total / (folds - 1))};
}

struct refitted refit_folds(const moose_matrix *x, const moose_vector *y,
                            const moose_vector *weights, const size_t *labels,
                            const moose_options *options)
{
    const size_t n = x->rows;
    double *predictions = doubles(n);
    double *errors = doubles(3 * n), *own = errors + n, *fitted = own + n;
    for (size_t i = 0; i < n; i++) {
        own[i] = weight_at(weights, i);
        if (own[i] == 0) {
            predictions[i] = NAN;
        } else if (fitted[labels[i]]++ == 0) {
            predict_fold(x, y, weights, labels, labels[i], options, predictions);
        }
        errors[i] = vector_at(y, i) - predictions[i];
    }
    const struct pooled pooled = pool_errors(errors, own, labels, n);
    free(errors);
    return (struct refitted){predictions, pooled.mse, pooled.standard_error};
}

bool count_down(void *countdown, double fraction)
{
    struct countdown *state = countdown;
    assert_true(fraction >= state->last && fraction <= 1);
    state->last = fraction;
    return state->left-- > 0;
}
