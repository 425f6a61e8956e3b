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

void moose__blas_subtract(const struct panel *a, const struct panel *b, bool transposed,
                          const struct panel *out)
{
    dgemm_("N", transposed ? "T" : "N", INT(out->rows), INT(out->cols), INT(a->cols),
           &(const double){-1}, a->data, INT(a->stride), b->data, INT(b->stride), &ONE, out->data,
           INT(out->stride), 1, 1);
}
