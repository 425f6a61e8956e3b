#include "linalg/qr.h"

#include "base/sort.h"
#include "base/watch.h"
#include "kernels/lapack.h"

#include <math.h>

double dnrm2_(const int *, const double *, const int *);
void dlaqps_(const int *, const int *, const int *, const int *, int *, double *, const int *,
             int *, double *, double *, double *, double *, double *, const int *);
void dormqr_(const char *, const char *, const int *, const int *, const int *, double *,
             const int *, const double *, double *, const int *, double *, const int *, int *,
             size_t, size_t);

enum {
    ROOM = 80, /* LAPACK's blocked routines want this much a column, and a square of it besides */
    PIVOTED_BLOCK = 32,
    APPLIED_BLOCK = 64 /* LAPACK applies no fewer as a block */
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
        TRY(j % APPLIED_BLOCK == 0 ? moose__report(job, 1) : MOOSE_OK);
    }
    return MOOSE_OK;
}

struct pivoted_qr moose__take_reflections(const struct panel *a, size_t most_columns,
                                          struct arena *arena)
{
    const size_t work_size = (max_size(a->cols, most_columns) + ROOM) * ROOM + a->rows;
    return (struct pivoted_qr){.factors = *a,
                               .scales = TAKE(arena, double, a->cols),
                               .work = TAKE_UNSET(arena, double, work_size),
                               .reflections = min_size(a->rows, a->cols),
                               .work_size = work_size};
}

moose_status moose__pivoted_qr(const struct panel *a, size_t most_columns, struct job job,
                               struct arena *arena, struct pivoted_qr *qr)
{
    *qr = moose__take_reflections(a, most_columns, arena);
    qr->row = TAKE(arena, size_t, a->rows);
    qr->column = TAKE(arena, int, a->cols);
    qr->row_size = TAKE(arena, double, a->rows);
    struct keyed *keys = TAKE_UNSET(arena, struct keyed, 2 * a->rows);
    double *norms = TAKE_UNSET(arena, double, 2 * a->cols); /* as they are, and as last found */
    TRY(moose__arena_status(arena));
    TRY(sort_rows(qr, keys, moose__job_part(job, 0, 0)));
    for (size_t j = 0; j < a->cols; j++) {
        qr->column[j] = (int)j;
        norms[j] = norms[a->cols + j] = dnrm2_(INT(a->rows), column(a, j), INT(1));
    }
    const size_t block = min_size(reflection_block(a->rows, a->cols), PIVOTED_BLOCK);
    for (size_t j = 0; j < qr->reflections;) {
        int done = 0;
        dlaqps_(INT(a->rows), INT(a->cols - j), INT(j), INT(min_size(block, qr->reflections - j)),
                &done, column(a, j), INT(a->stride), qr->column + j, qr->scales + j, norms + j,
                norms + a->cols + j, qr->work, qr->work + ROOM, INT(a->cols - j));
        j += (size_t)done;
        TRY(moose__report(job, (double)j / (double)qr->reflections));
    }
    return MOOSE_OK;
}

/* Of an identity matrix, reflections from the last leave the columns before them alone. */
static moose_status reflect(struct job job, const struct pivoted_qr *qr, bool transposed,
                            bool identity, const struct panel *b)
{
    const struct panel *a = &qr->factors;
    const size_t blocks = (qr->reflections + APPLIED_BLOCK - 1) / APPLIED_BLOCK;
    for (size_t step = 0; step < blocks; step++) {
        const size_t first = (transposed ? step : blocks - 1 - step) * APPLIED_BLOCK;
        const size_t skipped = identity ? first : 0;
        int info = 0;
        dormqr_("L", transposed ? "T" : "N", INT(a->rows - first), INT(b->cols - skipped),
                INT(min_size(APPLIED_BLOCK, qr->reflections - first)), column(a, first) + first,
                INT(a->stride), qr->scales + first, column(b, skipped) + first, INT(b->stride),
                qr->work, INT(qr->work_size), &info, 1, 1);
        TRY(CARRY_ON((double)a->rows * (double)b->cols));
        TRY(moose__report(job, (double)step / (double)blocks));
    }
    return MOOSE_OK;
}

moose_status moose__apply_q(struct job job, const struct pivoted_qr *qr, bool transposed,
                            const struct panel *b)
{
    for (size_t j = 0; j < b->cols && transposed; j++) {
        permute(qr, true, column(b, j));
    }
    TRY(reflect(job, qr, transposed, false, b));
    for (size_t j = 0; j < b->cols && !transposed; j++) {
        permute(qr, false, column(b, j));
    }
    return MOOSE_OK;
}

moose_status moose__form_q(struct job job, const struct pivoted_qr *qr,
                           const struct panel *identity)
{
    return reflect(job, qr, false, true, identity);
}
