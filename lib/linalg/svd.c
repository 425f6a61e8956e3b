/* Reflections make the matrix bidiagonal, and the QR iteration makes that diagonal. The reflections
 * lose the condition number in the least singular value. Where that is large, they start instead
 * from the triangle of a pivoted QR factorisation, which loses nothing to the scales of rows and
 * columns (Drmač 2017). */
#include "linalg/svd.h"

#include "base/sort.h"
#include "base/watch.h"
#include "kernels/lapack.h"
#include "kernels/vectorised.h"
#include "linalg/bidiagonal.h"
#include "linalg/qr.h"

#include <math.h>

void dlabrd_(const int *, const int *, const int *, double *, const int *, double *, double *,
             double *, double *, double *, const int *, double *, const int *);
void dlarfg_(const int *, double *, double *, const int *, double *);

static const double MAX_PLAIN_CONDITION = 1e4;

enum {
    /* The largest element is scaled to about this power of two. Squares then stay in range, and a
     * value far below it does not underflow. */
    LARGEST_EXPONENT = 400,
    MAX_SCALE_EXPONENT = 1000,
    MOST_BLOCK = 16,
    /* A matrix with no more rows stays in the cache, and gains nothing from blocks. BLAS would wake
     * its threads twice a column, which on a busy machine takes far longer than the work. */
    CACHED_ROWS = 320
};

struct reduction {
    struct pivoted_qr q; /* only its reflections */
    struct bidiagonal b;
    double *right_scales;
    struct panel x, y;
};

/* a -= x y', for x and y of two columns. */
struct update {
    struct panel a, x, y;
};

VECTORISED(subtract_pair, const struct update *, update)
{
    const size_t rows = padded(update->a.rows);
    const double *first = column(&update->x, 0);
    const double *second = column(&update->x, 1);
    for (size_t j = 0; j < update->a.cols; j++) {
        double *values = column(&update->a, j);
        const double of_first = column(&update->y, 0)[j];
        const double of_second = column(&update->y, 1)[j];
#pragma omp simd
        for (size_t i = 0; i < rows; i++) {
            values[i] -= of_first * first[i] + of_second * second[i];
        }
    }
}

/* Readies the update that applies reflection j to some columns, and sets its first pair. It starts
 * from a whole group of rows. */
static struct update start_update(const struct reduction *r, size_t j, struct panel a)
{
    const size_t top = j / ROW_GROUP * ROW_GROUP;
    const struct update update = {panel_of(a.data + top, a.rows - top, a.cols, a.stride),
                                  columns(&r->x, 0, 2), columns(&r->y, 0, 2)};
    moose__clear_panel(&update.x);
    moose__clear_panel(&update.y);
    memcpy(update.x.data + j - top, column(&r->q.factors, j) + j, (a.rows - j) * sizeof(double));
    update.x.data[j - top] = 1;
    moose__kernels()->add_dots(&update.a, update.x.data, update.y.data);
    for (size_t c = 0; c < a.cols; c++) {
        update.y.data[c] *= r->q.scales[j];
    }
    return update;
}

/* Each step's two reflections, of rows and of columns, make one update. */
static void reduce_in_cache(const struct reduction *r)
{
    const struct panel *a = &r->q.factors;
    for (size_t j = 0; j < a->cols; j++) {
        double *corner = column(a, j) + j;
        dlarfg_(INT(a->rows - j), corner, corner + 1, INT(1), &r->q.scales[j]);
        r->b.diagonal[j] = *corner;
        const struct panel rest = columns(a, j + 1, a->cols - j - 1);
        if (rest.cols == 0) {
            break;
        }
        const struct update update = start_update(r, j, rest);
        double *row = column(&update.y, 1);
        double *image = column(&update.x, 1);
        for (size_t c = 0; c < rest.cols; c++) {
            row[c] = column(&rest, c)[j] - update.y.data[c];
        }
        double scale = 0;
        dlarfg_(INT(rest.cols), row, row + 1, INT(1), &scale);
        r->b.above[j] = row[0];
        row[0] = 1;
        moose__kernels()->add_combination(&update.a, row, image);
        const double shared = dot(update.y.data, row, rest.cols);
        for (size_t i = 0; i < update.a.rows; i++) {
            image[i] = scale * (image[i] - shared * update.x.data[i]);
        }
        subtract_pair(&update);
    }
}

static moose_status form_q(struct job job, const struct reduction *r, const struct panel *identity)
{
    if (identity->rows > CACHED_ROWS) {
        return moose__form_q(job, &r->q, identity);
    }
    for (size_t j = r->q.reflections; j-- > 0;) {
        const struct update update = start_update(r, j, columns(identity, j, identity->cols - j));
        subtract_pair(&update);
    }
    return MOOSE_OK;
}

/* A block's reflections are found first, and then applied to the rest as A - V Y' - X U'. */
static moose_status reduce(struct job job, const struct reduction *r)
{
    const struct panel *a = &r->q.factors;
    if (a->rows <= CACHED_ROWS) {
        reduce_in_cache(r);
        return moose__report(job, 1);
    }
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
        TRY(CARRY_ON((double)rows * (double)cols));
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
                          take_panel(arena, rows, MOST_BLOCK)};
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
    TRY(form_q(moose__job_part(job, 0, 0.2), &r, left));
    TRY(moose__bidiagonal_svd(moose__job_part(job, 0.2, 0.9), &r.b, left));
    TRY(sort_values(moose__job_part(job, 0.9, 0.9), &r.b, scale, &copy, left, values));
    return plain ? MOOSE_OK : moose__apply_q(moose__job_part(job, 0.9, 1), &qr, false, left);
}
