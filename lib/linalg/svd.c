/* Reflections make the matrix bidiagonal, and the QR iteration makes that diagonal. The reflections
 * lose the condition number in the least singular value. Where that is large, they start instead
 * from the triangle of a pivoted QR factorisation, which loses nothing to the scales of rows and
 * columns (Drmač 2017). */
#include "linalg/svd.h"

#include "base/sort.h"
#include "kernels/lapack.h"
#include "kernels/vectorised.h"
#include "linalg/bidiagonal.h"
#include "linalg/qr.h"

#include <math.h>

void dlabrd_(const int *, const int *, const int *, double *, const int *, double *, double *,
             double *, double *, double *, const int *, double *, const int *);

static const double MAX_PLAIN_CONDITION = 1e4;

enum {
    /* The largest element is scaled to about this power of two. Squares then stay in range, and a
     * value far below it does not underflow. */
    LARGEST_EXPONENT = 400,
    MAX_SCALE_EXPONENT = 1000,
    MOST_BLOCK = 16
};

struct reduction {
    struct pivoted_qr q; /* only its reflections */
    struct bidiagonal b;
    double *right_scales;
    struct panel x, y;
};

/* A block's reflections are found first, and then applied to the rest as A - V Y' - X U'. */
static moose_status reduce(struct job job, const struct reduction *r)
{
    const struct panel *a = &r->q.factors;
    const size_t block = min_size(reflection_block(2 * a->rows, a->cols), MOST_BLOCK);
    for (size_t j = 0; j < a->cols; j += block) {
        const size_t width = min_size(block, a->cols - j);
        const size_t rows = a->rows - j - width;
        const size_t cols = a->cols - j - width;
        double *corner = column(a, j) + j;
        dlabrd_(INT(rows + width), INT(cols + width), INT(width), corner, INT(a->stride),
                r->b.diagonal + j, r->b.above + j, r->q.scales + j, r->right_scales + j, r->x.data,
                INT(r->x.stride), r->y.data, INT(r->y.stride));
        if (cols > 0) {
            const struct panel rest =
                panel_of(column(a, j + width) + j + width, rows, cols, a->stride);
            moose__blas_subtract(PANEL(corner + width, rows, width, a->stride),
                                 PANEL(r->y.data + width, cols, width, r->y.stride), true, &rest);
            moose__blas_subtract(PANEL(r->x.data + width, rows, width, r->x.stride),
                                 PANEL(rest.data - width, width, cols, a->stride), false, &rest);
        }
        TRY(moose__report(job, (double)j / (double)a->cols));
    }
    return MOOSE_OK;
}

/* Returns the power of two that it has multiplied by. */
static double rescale(const struct panel *a)
{
    struct range range = {0, 0};
    for (size_t j = 0; j < a->cols; j++) {
        moose__kernels()->widen(column(a, j), column(a, j), a->rows, &range);
    }
    int exponent = 0;
    (void)frexp(fmax(range.greatest, -range.least), &exponent);
    const double scale = ldexp(1, (int)fmin(LARGEST_EXPONENT - exponent, MAX_SCALE_EXPONENT));
    for (size_t i = 0; i < a->stride * a->cols; i++) {
        a->data[i] *= scale;
    }
    return scale;
}

/* `spare` is a panel like `a`. */
static moose_status sort_values(struct job job, const struct bidiagonal *b, double scale,
                                const struct panel *spare, const struct panel *left, double *values)
{
    SCRATCH(scratch);
    struct keyed *keys = TAKE_UNSET(scratch, struct keyed, 2 * b->size);
    TRY(moose__arena_status(scratch));
    for (size_t j = 0; j < b->size; j++) {
        keys[j] = (struct keyed){key_of(-fabs(b->diagonal[j])), j};
        memcpy(column(spare, j), column(left, j), left->rows * sizeof(double));
    }
    TRY(moose__sort_keys(&keys, keys + b->size, b->size, job));
    for (size_t j = 0; j < b->size; j++) {
        values[j] = -value_of(keys[j].key) / scale;
        memcpy(column(left, j), column(spare, keys[j].row), left->rows * sizeof(double));
    }
    return moose__all_finite(values, b->size)
               ? MOOSE_OK
               : FAIL(MOOSE_ERROR_RANGE, "the columns' scales are too far apart; rescale them");
}

moose_status moose__singular_vectors(struct job job, const struct panel *a,
                                     const struct panel *left, double *values)
{
    const size_t rows = a->rows;
    const size_t cols = a->cols;
    for (size_t j = 0; j < rows; j++) {
        column(left, j)[j] = 1;
    }
    if (cols == 0) {
        return MOOSE_OK;
    }
    SCRATCH(arena);
    const struct panel copy = take_panel(arena, rows, cols);
    struct reduction r = {moose__take_reflections(&copy, rows, arena),
                          {cols, TAKE(arena, double, cols), TAKE(arena, double, cols)},
                          TAKE(arena, double, cols),
                          take_panel(arena, rows, MOST_BLOCK),
                          take_panel(arena, cols, MOST_BLOCK)};
    TRY(moose__arena_status(arena));
    const double scale = rescale(a);
    moose__copy_panel(a, &copy);
    TRY(reduce(moose__job_part(job, 0, 0.4), &r));

    const bool plain = moose__bidiagonal_condition(&r.b) <= MAX_PLAIN_CONDITION;
    struct pivoted_qr qr;
    if (!plain) {
        TRY(moose__pivoted_qr(a, rows, moose__job_part(job, 0.4, 0.5), arena, &qr));
        moose__clear_panel(&copy);
        moose__copy_triangle(a, &copy);
        TRY(reduce(moose__job_part(job, 0.5, 0.6), &r));
    }
    job = moose__job_part(job, plain ? 0.4 : 0.6, 1);
    TRY(moose__form_q(moose__job_part(job, 0, 0.2), &r.q, left));
    TRY(moose__bidiagonal_svd(moose__job_part(job, 0.2, 0.9), &r.b, left));
    TRY(sort_values(moose__job_part(job, 0.9, 0.9), &r.b, scale, &copy, left, values));
    return plain ? MOOSE_OK : moose__apply_q(moose__job_part(job, 0.9, 1), &qr, false, left);
}
