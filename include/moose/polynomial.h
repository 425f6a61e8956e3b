/** @file
 * Polynomial columns that keep their digits where plain powers of x lose them.
 *
 * A basis of degree d turns one predictor into d columns, of degrees 1 to d. Fit them with an
 * intercept; the first j columns then give the polynomial of degree j. Getters cost O(1). A basis
 * never changes, so threads may share it. */
#ifndef MOOSE_POLYNOMIAL_H
#define MOOSE_POLYNOMIAL_H

#include <moose/options.h>

/** Kinds of basis. Both span the same polynomials. */
typedef enum {
    /** Powers of x after mapping its training range to [-1, 1]. On skewed x, a fit may find the
     * high ones dependent. */
    MOOSE_POLYNOMIAL_SCALED = 1,
    /** On the training x: uncorrelated, with weighted mean 0 and mean square 1, to 1e-8. */
    MOOSE_POLYNOMIAL_ORTHOGONAL = 2
} moose_polynomial_kind;

/** A polynomial basis, fixed by the training x and reusable on any other. */
typedef struct moose_polynomial moose_polynomial;

/** Makes a basis from the n training values `x`. NULL `weights` mean all ones; a row of weight 0 is
 * not counted and may hold NaN. No input is kept; the caller frees `*polynomial`.
 *
 * Errors: MOOSE_ERROR_LIMIT above degree 100. Cost: O(n d) time, and O(n) memory if orthogonal.
 * Both are d times as much for an orthogonal basis on x with isolated values. */
MOOSE_API moose_status moose_polynomial_new(const moose_vector *x, const moose_vector *weights,
                                            size_t degree, moose_polynomial_kind kind,
                                            const moose_options *options,
                                            moose_polynomial **polynomial);

/** Frees a basis. NULL is fine. Cost: O(1). */
MOOSE_API void moose_polynomial_free(moose_polynomial *polynomial);

/** Returns d, the number of columns. */
MOOSE_API size_t moose_polynomial_degree(const moose_polynomial *polynomial);

/** Returns how many coefficients the training x can determine, the intercept included: d + 1, or
 * the number of distinct x if that is less. The columns beyond are 0 at each training x, so a fit
 * leaves them out and finds any other x not estimable. */
MOOSE_API size_t moose_polynomial_rank(const moose_polynomial *polynomial);

/** Returns the #moose_flag bits: MOOSE_FLAG_DEPENDENT_COLUMNS if the rank is below d + 1. */
MOOSE_API uint32_t moose_polynomial_flags(const moose_polynomial *polynomial);

/** Fills the caller's `columns`, of `count` = m * d doubles and row-major, with the basis at the m
 * values of `x`. A value that is not finite gives a row of NaN, which a fit takes at weight 0.
 *
 * Errors: MOOSE_ERROR_RANGE if a column is beyond a double. Cost: O(m d). */
MOOSE_API moose_status moose_polynomial_evaluate(const moose_polynomial *polynomial,
                                                 const moose_vector *x,
                                                 const moose_options *options, double *columns,
                                                 size_t count);

/** Converts `coefficients` of the basis, the intercept first, into those of 1, x, x^2 and so on.
 * There may be from 1 to d + 1 of them, and the caller's `powers` has the same `count`. Predict
 * through the basis, not through these: far from 0 their terms cancel.
 *
 * Errors: MOOSE_ERROR_RANGE if a coefficient is beyond a double. Cost: O(d^2). */
MOOSE_API moose_status moose_polynomial_convert(const moose_polynomial *polynomial,
                                                const moose_vector *coefficients, double *powers,
                                                size_t count);

#endif
