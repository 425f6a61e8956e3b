/* Cholesky's factorisation with pivoting, for a matrix of unknown rank. Nothing is moved until a
 * block ends, when its pivots leave the matrix. Unlike LAPACK's, it can be cancelled. */
#include "linalg/cholesky.h"

#include "base/watch.h"
#include "kernels/kernels.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    PIVOTED_BLOCK = 128
};

static const double TAKEN = -INFINITY;

struct rooting {
    struct panel rest;  /* the upper triangle of minus what is left of the matrix */
    struct panel block; /* the block's rows of the root, as columns */
    struct panel spare;
    size_t *sources;  /* which of the matrix's each column of the rest is */
    double *diagonal; /* what is left of it, or TAKEN for a pivot */
    double *norms;
    size_t rank;
};

/* Returns false if only rounding error is left. */
static bool add_pivot(struct rooting *r, const struct panel *root)
{
    const size_t size = r->rest.cols;
    size_t pivot = 0;
    for (size_t j = 0; j < size; j++) {
        pivot = r->diagonal[j] > r->diagonal[pivot] ? j : pivot;
    }
    if (size == 0 || !(r->diagonal[pivot] > DBL_EPSILON / 2 * (double)root->cols)) {
        return false;
    }
    double shares[PIVOTED_BLOCK];
    for (size_t l = 0; l < r->block.cols; l++) {
        shares[l] = column(&r->block, l)[pivot];
    }
    double *row = memset(column(&r->block, r->block.cols), 0, padded(size) * sizeof(double));
    for (size_t j = 0; j < size; j++) {
        row[j] = symmetric_at(&r->rest, pivot, j);
    }
    moose__kernels()->add_combination(&r->block, shares, row);
    const double length = sqrt(r->diagonal[pivot]);
    for (size_t j = 0; j < size; j++) {
        row[j] = j == pivot ? length : r->diagonal[j] == TAKEN ? 0 : -row[j] / length;
        r->diagonal[j] = j == pivot ? TAKEN : r->diagonal[j] - row[j] * row[j];
        column(root, r->sources[j])[r->rank] = row[j] * r->norms[r->sources[j]];
    }
    r->block.cols++;
    r->rank++;
    return true;
}

static void end_block(struct rooting *r)
{
    size_t kept = 0;
    for (size_t j = 0; j < r->rest.cols; j++) {
        if (r->diagonal[j] == TAKEN) {
            continue;
        }
        for (size_t i = 0, to = 0; i <= j; i++) {
            column(&r->rest, kept)[to] = column(&r->rest, j)[i];
            to += r->diagonal[i] != TAKEN;
        }
        for (size_t l = 0; l < PIVOTED_BLOCK; l++) {
            column(&r->spare, kept)[l] = column(&r->block, l)[j];
        }
        r->sources[kept++] = r->sources[j];
    }
    r->rest.rows = r->rest.cols = r->block.rows = r->spare.cols = kept;
    r->block.cols = 0;
    moose__add_gram(&r->spare, &r->rest);
    for (size_t j = 0; j < kept; j++) {
        r->diagonal[j] = fmax(-column(&r->rest, j)[j], 0);
    }
}

/* The matrix is scaled to a unit diagonal first, so that the rank does not depend on units. */
moose_status moose__semidefinite_root(const struct panel *matrix, const struct panel *root)
{
    const size_t size = matrix->cols;
    SCRATCH(scratch);
    struct rooting r = {*matrix,
                        take_panel(scratch, size, min_size(size, PIVOTED_BLOCK)),
                        take_panel(scratch, PIVOTED_BLOCK, size > PIVOTED_BLOCK ? size : 0),
                        TAKE(scratch, size_t, size),
                        TAKE(scratch, double, size),
                        TAKE(scratch, double, size),
                        0};
    TRY(moose__arena_status(scratch));
    for (size_t j = 0; j < size; j++) {
        double *values = column(matrix, j);
        r.norms[j] = sqrt(values[j]);
        for (size_t i = 0; i <= j; i++) {
            values[i] = r.norms[i] > 0 && r.norms[j] > 0 ? -values[i] / r.norms[i] / r.norms[j] : 0;
        }
        r.norms[j] = r.norms[j] > 0 ? r.norms[j] : 0;
        r.diagonal[j] = -values[j];
        r.sources[j] = j;
    }
    r.block.cols = 0;
    const bool finite = moose__all_finite(matrix->data, matrix->stride * size);
    while (finite && moose__carry_on(FLOPS_PER_STEP * (double)size) && add_pivot(&r, root)) {
        if (r.block.cols == PIVOTED_BLOCK && r.rank < size) {
            end_block(&r);
        }
    }
    return MOOSE_OK;
}
