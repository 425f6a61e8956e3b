#include "kernels/lookahead.h"

/* Elements further apart than a cache line are left to the processor. */
static void set_run(struct lookahead *ahead, const double *start, size_t count, ptrdiff_t stride)
{
    if (count > 0 && stride > 0 && (size_t)stride * sizeof(double) <= ALIGNMENT) {
        ahead->at = (const char *)start;
        ahead->lines = ((count - 1) * (size_t)stride * sizeof(double)) / ALIGNMENT + 1;
    }
}

static void set_vector_run(struct lookahead *ahead, const moose_vector *vector)
{
    if (vector != NULL && ahead->sample->index == NULL) {
        set_run(ahead, vector->data + (ptrdiff_t)ahead->first * vector->stride, ahead->rows,
                vector->stride);
    }
}

static bool is_by_columns(const struct sample *sample)
{
    return sample->x->row_stride == 1 && sample->index == NULL;
}

/* Rows with little between them, such as those of a table that also holds y, make one run. */
static bool is_one_run(const struct sample *sample)
{
    const moose_matrix *x = sample->x;
    return sample->index == NULL && x->col_stride == 1 && x->row_stride > 0 &&
           (size_t)x->row_stride <= x->cols + ALIGNMENT / sizeof(double);
}

static void set_matrix_run(struct lookahead *ahead, size_t run)
{
    const struct sample *sample = ahead->sample;
    const moose_matrix *x = sample->x;
    const double *start = x->data + (ptrdiff_t)ahead->first * x->row_stride;
    if (is_one_run(sample)) {
        set_run(ahead, start, (ahead->rows - 1) * (size_t)x->row_stride + x->cols, 1);
    } else if (is_by_columns(sample)) {
        set_run(ahead, start + (ptrdiff_t)run * x->col_stride, ahead->rows, 1);
    } else {
        const size_t row = sample->index ? sample->index[ahead->first + run] : ahead->first + run;
        set_run(ahead, x->data + (ptrdiff_t)row * x->row_stride, x->cols, x->col_stride);
    }
}

void moose__next_run(struct lookahead *ahead)
{
    for (; ahead->lines == 0 && ahead->run < ahead->runs; ahead->run++) {
        if (ahead->run + 2 < ahead->runs) {
            set_matrix_run(ahead, ahead->run);
        } else {
            const struct sample *sample = ahead->sample;
            set_vector_run(ahead, ahead->run + 1 < ahead->runs ? sample->y : sample->weights);
        }
    }
}

void moose__look_ahead(struct lookahead *ahead, const struct sample *sample, size_t first,
                       size_t rows)
{
    size_t runs = is_one_run(sample) ? 1 : is_by_columns(sample) ? sample->x->cols : rows;
    runs = sample->x->cols > 0 ? runs : 0;
    *ahead = (struct lookahead){sample, first, rows, .runs = rows > 0 ? runs + 2 : 0,
                                .scattered = !is_one_run(sample) && !is_by_columns(sample)};
    moose__next_run(ahead);
}
