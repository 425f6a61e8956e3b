/* The Fortran symbols, since cblas_* resolves to the slow gslcblas in a host that links GSL first.
 * Each character argument has a hidden length at the end. */
#include "kernels/lapack.h"

void dsyrk_(const char *, const char *, const int *, const int *, const double *, const double *,
            const int *, const double *, double *, const int *, size_t, size_t);
void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *, size_t, size_t);
void dtrmm_(const char *, const char *, const char *, const char *, const int *, const int *,
            const double *, const double *, const int *, double *, const int *, size_t, size_t,
            size_t, size_t);
void dpstrf_(const char *, const int *, double *, const int *, int *, int *, const double *,
             double *, int *, size_t);
void dsyev_(const char *, const char *, const int *, double *, const int *, double *, double *,
            const int *, int *, size_t, size_t);

static const double ONE = 1;
static const double ZERO = 0;

void moose__blas_add_gram(const struct panel *a, const struct panel *out)
{
    dsyrk_("U", "T", INT(a->cols), INT(a->rows), &ONE, a->data, INT(a->stride), &ONE, out->data,
           INT(out->stride), 1, 1);
}

void moose__blas_add_products(const struct panel *a, const struct panel *b, const struct panel *out)
{
    dgemm_("T", "N", INT(a->cols), INT(b->cols), INT(a->rows), &ONE, a->data, INT(a->stride),
           b->data, INT(b->stride), &ONE, out->data, INT(out->stride), 1, 1);
}

void moose__blas_apply_triangle(const struct panel *a, const struct panel *triangle)
{
    dtrmm_("R", "U", "N", "N", INT(a->rows), INT(a->cols), &ONE, triangle->data,
           INT(triangle->stride), a->data, INT(a->stride), 1, 1, 1, 1);
}

void moose__blas_multiply(const struct panel *a, const struct panel *b, const struct panel *out)
{
    dgemm_("N", "N", INT(padded(a->rows)), INT(b->cols), INT(a->cols), &ONE, a->data,
           INT(a->stride), b->data, INT(b->stride), &ZERO, out->data, INT(out->stride), 1, 1);
}

size_t moose__pivoted_cholesky(const struct panel *matrix, int *pivots, double *work)
{
    const double default_tolerance = -1;
    int rank = 0;
    int info = 0;
    dpstrf_("U", INT(matrix->cols), matrix->data, INT(matrix->stride), pivots, &rank,
            &default_tolerance, work, &info, 1);
    for (size_t j = 0; j < matrix->cols; j++) {
        pivots[j]--;
    }
    return (size_t)rank;
}

bool moose__diagonalise(const struct panel *matrix, double *values, double *work)
{
    int info = 0;
    dsyev_("V", "U", INT(matrix->cols), matrix->data, INT(matrix->stride), values, work,
           INT(3 * matrix->cols), &info, 1, 1);
    return info == 0;
}
