/* Weighted ridge regression straight from its definition, in long double: an independent check. */
#ifndef MOOSE_TESTS_TEXTBOOK_H
#define MOOSE_TESTS_TEXTBOOK_H

#include <moose/moose.h>

struct textbook {
    size_t rows, size;
    bool intercept;
    long double *design, *weights, *inverse; /* the inverse of X'WX + P */
    double *coefficients, *fitted, *residuals, *leverage;
};

/* `penalty` is P for the predictors, row-major, or NULL. The design must have full rank. */
struct textbook textbook_new(const moose_matrix *x, const moose_vector *y,
                             const moose_vector *weights, bool intercept, const double *penalty);
void textbook_free(struct textbook *textbook);

double textbook_predict(const struct textbook *textbook, const moose_matrix *x, size_t row);

/* The weight of each training outcome in the prediction for a row. */
void textbook_hat_row(const struct textbook *textbook, const moose_matrix *x, size_t row,
                      double *hat);

#endif
