/* BLAS and LAPACK on panels, for the caller's thread only. The operations are those of panel.h. */
#ifndef MOOSE_KERNELS_LAPACK_H
#define MOOSE_KERNELS_LAPACK_H

#include "kernels/panel.h"

/* Fortran's integers have 32 bits. Every size that reaches them is bounded by MAX_COLUMNS or by a
 * panel's height, and is narrowed here. */
static inline int narrow(size_t size)
{
    return (int)min_size(size, INT32_MAX);
}

/* As an argument, which Fortran takes by address. */
#define INT(size) (&(const int){narrow(size)})

void moose__blas_add_gram(const struct panel *a, const struct panel *out);
void moose__blas_add_products(const struct panel *a, const struct panel *b,
                              const struct panel *out);
void moose__blas_apply_triangle(const struct panel *a, const struct panel *triangle);
void moose__blas_multiply(const struct panel *a, const struct panel *b, const struct panel *out);
/* out -= a b, or a b'. These may have any strides. */
void moose__blas_subtract(const struct panel *a, const struct panel *b, bool transposed,
                          const struct panel *out);

#endif
