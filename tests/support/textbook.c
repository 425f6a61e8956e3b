#include "support/textbook.h"

#include "base/views.h"
#include "support/draws.h"

#include <stdlib.h>

static long double *long_doubles(size_t count)
{
    return (long double *)doubles(count * sizeof(long double) / sizeof(double) + 1);
}

static long double design_at(bool intercept, const moose_matrix *x, size_t row, size_t j)
{
    return intercept && j == 0 ? 1 : matrix_at(x, row, j - intercept);
}

/* Sweeps every pivot of a positive definite matrix. */
static void invert(long double *a, size_t size)
{
    for (size_t p = 0; p < size; p++) {
        const long double pivot = a[p * size + p];
        a[p * size + p] = 1;
        for (size_t j = 0; j < size; j++) {
            a[p * size + j] /= pivot;
        }
        for (size_t i = 0; i < size; i++) {
            const long double factor = i == p ? 0 : a[i * size + p];
            a[i * size + p] -= factor;
            for (size_t j = 0; j < size; j++) {
                a[i * size + j] -= factor * a[p * size + j];
            }
        }
    }
}

/* The inverse times a row of the design. The caller frees it. */
static long double *solve_row(const struct textbook *t, const moose_matrix *x, size_t row)
{
    long double *solved = long_doubles(t->size);
    for (size_t a = 0; a < t->size; a++) {
        for (size_t b = 0; b < t->size; b++) {
            solved[a] += t->inverse[a * t->size + b] * design_at(t->intercept, x, row, b);
        }
    }
    return solved;
}

static double hat_element(const struct textbook *t, const long double *solved, size_t i)
{
    long double sum = 0;
    for (size_t a = 0; a < t->size; a++) {
        sum += solved[a] * t->design[i * t->size + a];
    }
    return (double)(sum * t->weights[i]);
}

struct textbook textbook_new(const moose_matrix *x, const moose_vector *y,
                             const moose_vector *weights, bool intercept, const double *penalty)
{
    const size_t n = x->rows;
    const size_t k = x->cols + intercept;
    struct textbook t = {n,
                         k,
                         intercept,
                         long_doubles(n * k),
                         long_doubles(n),
                         long_doubles(k * k),
                         doubles(k),
                         doubles(n),
                         doubles(n),
                         doubles(n)};
    for (size_t i = 0; i < n; i++) {
        t.weights[i] = weight_at(weights, i);
        for (size_t a = 0; a < k; a++) {
            t.design[i * k + a] = design_at(intercept, x, i, a);
        }
        for (size_t a = 0; a < k; a++) {
            for (size_t b = 0; b < k; b++) {
                t.inverse[a * k + b] += t.weights[i] * t.design[i * k + a] * t.design[i * k + b];
            }
        }
    }
    for (size_t a = 0; penalty != NULL && a < x->cols; a++) {
        for (size_t b = 0; b < x->cols; b++) {
            t.inverse[(a + intercept) * k + b + intercept] += penalty[a * x->cols + b];
        }
    }
    invert(t.inverse, k);

    long double *coefficients = long_doubles(k);
    for (size_t i = 0; i < n; i++) {
        long double *solved = solve_row(&t, x, i);
        t.leverage[i] = hat_element(&t, solved, i);
        for (size_t a = 0; a < k; a++) {
            coefficients[a] += solved[a] * t.weights[i] * vector_at(y, i);
            t.coefficients[a] = (double)coefficients[a];
        }
        free(solved);
    }
    free(coefficients);
    for (size_t i = 0; i < n; i++) {
        t.fitted[i] = textbook_predict(&t, x, i);
        t.residuals[i] = vector_at(y, i) - t.fitted[i];
    }
    return t;
}

void textbook_free(struct textbook *textbook)
{
    free(textbook->design);
    free(textbook->weights);
    free(textbook->inverse);
    free(textbook->coefficients);
    free(textbook->fitted);
    free(textbook->residuals);
    free(textbook->leverage);
}

double textbook_predict(const struct textbook *textbook, const moose_matrix *x, size_t row)
{
    long double sum = 0;
    for (size_t a = 0; a < textbook->size; a++) {
        sum += textbook->coefficients[a] * design_at(textbook->intercept, x, row, a);
    }
    return (double)sum;
}

void textbook_hat_row(const struct textbook *textbook, const moose_matrix *x, size_t row,
                      double *hat)
{
    long double *solved = solve_row(textbook, x, row);
    for (size_t i = 0; i < textbook->rows; i++) {
        hat[i] = hat_element(textbook, solved, i);
    }
    free(solved);
}
