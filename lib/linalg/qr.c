#include "linalg/qr.h"

#include "base/sort.h"
#include "kernels/lapack.h"

#include <math.h>

void dgeqp3_(const int *, const int *, double *, const int *, int *, double *, double *,
             const int *, int *);
void dormqr_(const char *, const char *, const int *, const int *, const int *, double *,
             const int *, const double *, double *, const int *, double *, const int *, int *,
             size_t, size_t);
void dgesdd_(const char *, const int *, const int *, double *, const int *, double *, double *,
             const int *, double *, const int *, double *, const int *, int *, int *, size_t);
void dgejsv_(const char *, const char *, const char *, const char *, const char *, const char *,
             const int *, const int *, double *, const int *, double *, double *, const int *,
             double *, const int *, double *, const int *, int *, int *, size_t, size_t, size_t,
             size_t, size_t, size_t);

/* Divide and conquer loses this factor in the least singular value. Beyond it, Jacobi's method,
 * several times slower, loses nothing to the scales of rows and columns. */
static const double MAX_FAST_CONDITION = 1e4;

/* LAPACK's blocked routines want this much room a column, and a square of it besides. */
enum {
    BLOCK = 80
};

/* Moves a column into the sorted order of the rows, or back. */
static void permute(const struct pivoted_qr *qr, bool into_order, double *values)
{
    memcpy(qr->work, values, qr->factors.rows * sizeof *values);
    for (size_t i = 0; i < qr->factors.rows; i++) {
        values[into_order ? i : qr->row[i]] = qr->work[into_order ? qr->row[i] : i];
    }
}

static moose_status sort_rows(const struct pivoted_qr *qr, struct keyed *keys, struct job job)
{
    const struct panel *a = &qr->factors;
    for (size_t j = 0; j < a->cols; j++) {
        for (size_t i = 0; i < a->rows; i++) {
            const double size = fabs(column(a, j)[i]);
            qr->row_size[i] = size > qr->row_size[i] ? size : qr->row_size[i];
        }
    }
    for (size_t i = 0; i < a->rows; i++) {
        keys[i] = (struct keyed){key_of(-qr->row_size[i]), i};
    }
    TRY(moose__sort_keys(&keys, keys + a->rows, a->rows, job));
    for (size_t i = 0; i < a->rows; i++) {
        qr->row[i] = keys[i].row;
    }
    permute(qr, true, qr->row_size);
    for (size_t j = 0; j < a->cols; j++) {
        permute(qr, true, column(a, j));
    }
    return MOOSE_OK;
}

moose_status moose__pivoted_qr(const struct panel *a, size_t most_columns, struct job job,
                               struct arena *arena, struct pivoted_qr *qr)
{
    const size_t work_size = (max_size(a->cols, most_columns) + BLOCK) * BLOCK + a->rows;
    *qr = (struct pivoted_qr){.factors = *a,
                              .row = TAKE(arena, size_t, a->rows),
                              .column = TAKE(arena, int, a->cols),
                              .row_size = TAKE(arena, double, a->rows),
                              .scales = TAKE(arena, double, a->cols),
                              .work = TAKE_UNSET(arena, double, work_size),
                              .reflections = min_size(a->rows, a->cols),
                              .work_size = work_size};
    struct keyed *keys = TAKE_UNSET(arena, struct keyed, 2 * a->rows);
    TRY(moose__arena_status(arena));
    TRY(sort_rows(qr, keys, moose__job_part(job, 0, 0.05)));
    if (qr->reflections > 0) {
        int info = 0;
        dgeqp3_(INT(a->rows), INT(a->cols), a->data, INT(a->stride), qr->column, qr->scales,
                qr->work, INT(work_size), &info);
    }
    for (size_t j = 0; j < a->cols; j++) {
        qr->column[j] = qr->reflections > 0 ? qr->column[j] - 1 : (int)j;
    }
    return moose__report(job, 1);
}

void moose__apply_q(const struct pivoted_qr *qr, bool transposed, const struct panel *b)
{
    for (size_t j = 0; j < b->cols && transposed; j++) {
        permute(qr, true, column(b, j));
    }
    int info = 0;
    dormqr_("L", transposed ? "T" : "N", INT(qr->factors.rows), INT(b->cols), INT(qr->reflections),
            qr->factors.data, INT(qr->factors.stride), qr->scales, b->data, INT(b->stride),
            qr->work, INT(qr->work_size), &info, 1, 1);
    for (size_t j = 0; j < b->cols && !transposed; j++) {
        permute(qr, false, column(b, j));
    }
}

moose_status moose__singular_vectors(const struct panel *a, struct arena *arena,
                                     const struct panel *left, double *values)
{
    const size_t rows = a->rows;
    const size_t cols = a->cols;
    if (cols == 0) {
        for (size_t j = 0; j < rows; j++) {
            column(left, j)[j] = 1;
        }
        return MOOSE_OK;
    }
    const size_t work_size = 4 * cols * cols + (rows + cols + BLOCK) * BLOCK;
    const struct panel copy = take_panel(arena, rows, cols);
    const struct panel right = take_panel(arena, cols, cols);
    double *work = TAKE_UNSET(arena, double, work_size);
    int *integers = TAKE(arena, int, 8 * (rows + 1));
    TRY(moose__arena_status(arena));

    int info = 0;
    moose__copy_panel(a, &copy);
    dgesdd_("A", INT(rows), INT(cols), copy.data, INT(copy.stride), values, left->data,
            INT(left->stride), right.data, INT(right.stride), work, INT(work_size), integers, &info,
            1);
    if (info == 0 && values[0] <= MAX_FAST_CONDITION * values[cols - 1]) {
        return MOOSE_OK;
    }
    dgejsv_("F", "F", "N", "N", "N", "N", INT(rows), INT(cols), a->data, INT(a->stride), values,
            left->data, INT(left->stride), right.data, INT(right.stride), work, INT(work_size),
            integers, &info, 1, 1, 1, 1, 1, 1);
    for (size_t j = 0; j < cols; j++) {
        values[j] *= work[0] / work[1];
    }
    return info == 0 && moose__all_finite(values, cols)
               ? MOOSE_OK
               : FAIL(MOOSE_ERROR_RANGE, "the columns' scales are too far apart; rescale them");
}
