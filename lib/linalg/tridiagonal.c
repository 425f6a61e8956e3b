#include "linalg/tridiagonal.h"

#include "kernels/vectorised.h"

#include <float.h>
#include <math.h>

struct reflection {
    struct panel block;
    const double *v, *w; /* 0 beyond the block */
};

/* With H = I - v v' and w = A v - (v' A v / 2) v, H A H is A - v w' - w v'. */
VECTORISED(reflect, const struct reflection *, reflection)
{
    const struct reflection r = *reflection;
    const size_t rows = padded(r.block.rows);
    for (size_t j = 0; j < r.block.cols; j++) {
        double *values = column(&r.block, j);
        const double v = r.v[j];
        const double w = r.w[j];
#pragma omp simd
        for (size_t i = 0; i < rows; i++) {
            values[i] -= r.v[i] * w + r.w[i] * v;
        }
    }
}

void moose__tridiagonalise(const struct panel *matrix, double *diagonal, double *beside,
                           const struct panel *work)
{
    double *v = column(work, 0);
    double *w = column(work, 1);
    moose__mirror(matrix);
    for (size_t k = matrix->cols - 1; k > 0; k--) {
        const double *last = column(matrix, k);
        const double length = beside[k - 1] = sqrt(dot(last, last, k));
        diagonal[k] = last[k];
        if (length * length < DBL_MIN / DBL_EPSILON) {
            continue;
        }
        const double scale = 1 / sqrt(length * (length + fabs(last[k - 1])));
        for (size_t i = 0; i < padded(k); i++) {
            v[i] = i < k ? last[i] * scale : 0;
            w[i] = 0;
        }
        v[k - 1] += copysign(length * scale, last[k - 1]);
        const struct panel block = panel_of(matrix->data, k, k, matrix->stride);
        moose__kernels()->add_combination(&block, v, w);
        const double half = dot(v, w, k) / 2;
        for (size_t i = 0; i < padded(k); i++) {
            w[i] = i < k ? w[i] - half * v[i] : 0;
        }
        reflect(&(struct reflection){block, v, w});
    }
    diagonal[0] = matrix->data[0];
}
