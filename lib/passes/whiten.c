#include "passes/whiten.h"

#include "kernels/vectorised.h"

#include <string.h>

struct centring {
    double *raw;
    double centre, scale;
    size_t rows;
};

/* Replaces a raw column by what rounding took from it when it was centred. */
VECTORISED(keep_rounding, const struct centring *, centring)
{
    const struct centring c = *centring;
#pragma omp simd
    for (size_t i = 0; i < c.rows; i++) {
        const double centred = c.raw[i] - c.centre;
        const double from_centre = centred - c.raw[i];
        c.raw[i] = ((c.raw[i] - (centred - from_centre)) - (c.centre + from_centre)) * c.scale;
    }
}

/* Leaves each twofold column of z in the same column of the raw panel. Going from right to left,
 * no column is overwritten while it is still needed. */
static void whiten_twofold(const struct basis *basis, const struct reader *reader)
{
    const struct layout *layout = &basis->layout;
    const struct panel *low = &reader->raw;
    for (size_t j = 0; j < layout->cols; j++) {
        const bool absent = j == layout->outcome && reader->sample.y == NULL;
        keep_rounding(&(struct centring){column(low, j), absent ? 0 : basis->frame.centre[j],
                                         basis->frame.scale[j], low->rows});
    }
    for (size_t j = layout->cols; j-- > 0;) {
        if (basis->twofold[j]) {
            const struct panel terms = columns(&reader->values, 0, j + 1);
            moose__kernels()->combine_twofold(&terms, low, column(&basis->map, j),
                                              column(&basis->map_low, j), column(low, j), NULL);
        }
    }
}

void moose__whiten(const struct basis *basis, const struct reader *reader)
{
    if (basis->any_twofold) {
        whiten_twofold(basis, reader);
    }
    moose__apply_triangle(&reader->values, &basis->map);
    for (size_t j = 0; basis->any_twofold && j < basis->layout.cols; j++) {
        if (basis->twofold[j]) {
            memcpy(column(&reader->values, j), column(&reader->raw, j),
                   reader->values.rows * sizeof(double));
        }
    }
}

void moose__whitened_squares(const struct basis *basis, const struct panel *z, double *out)
{
    const bool full_rank = basis->rank == basis->layout.outcome;
    moose__kernels()->row_products(z, z, full_rank ? NULL : basis->in_design, out);
}

void moose__whitened_variances(const struct basis *basis, const struct panel *z, double *spare,
                               double *out)
{
    if (is_penalised(basis)) {
        moose__quadratic(z, &basis->overlap, spare, out);
    } else {
        moose__whitened_squares(basis, z, out);
    }
}

struct twofold moose__whiten_element(const struct basis *basis, const moose_vector *row, size_t j)
{
    const struct layout *layout = &basis->layout;
    const double *high = column(&basis->map, j);
    const double *low = basis->twofold[j] ? column(&basis->map_low, j) : NULL;
    struct twofold sum = {0, 0};
    for (size_t i = 0; i <= j; i++) {
        if (i == layout->outcome) {
            continue;
        }
        double value = 1;
        if (i != layout->constant) {
            value = row ? vector_at(row, i - layout->first) : 0;
        }
        struct twofold term = twofold_sum(value, -basis->frame.centre[i]);
        term.high *= basis->frame.scale[i];
        term.low *= basis->frame.scale[i];
        sum = twofold_add_product(sum, term, (struct twofold){high[i], low ? low[i] : 0});
    }
    return sum;
}

const double *moose__whiten_row(const struct basis *basis, const moose_vector *row, double *work)
{
    const struct layout *layout = &basis->layout;
    double *z = work + padded(layout->cols);
    for (size_t j = layout->first; j < layout->outcome; j++) {
        const double value = row ? vector_at(row, j - layout->first) : 0;
        work[j] = (value - basis->frame.centre[j]) * basis->frame.scale[j];
    }
    work[layout->constant] = basis->frame.scale[layout->constant];
    moose__kernels()->add_dots(&basis->map, work, z);
    for (size_t j = 0; basis->any_twofold && j < layout->cols; j++) {
        if (basis->twofold[j]) {
            z[j] = twofold_value(moose__whiten_element(basis, row, j));
        }
    }
    return z;
}

struct refining {
    const struct basis *basis;
    const struct panel *gram;
};

static moose_status add_block(void *context, struct reader *reader, void *sums)
{
    const struct basis *basis = ((const struct refining *)context)->basis;
    const size_t cols = basis->layout.cols;
    const struct panel gram = panel_over(sums, cols, cols);
    while (moose__read(reader, &basis->frame)) {
        moose__whiten(basis, reader);
        moose__weigh(reader);
        moose__add_gram(&reader->values, &gram);
    }
    double trace = 0;
    for (size_t j = 0; j < cols; j++) {
        trace += column(&gram, j)[j];
    }
    return isfinite(trace) ? MOOSE_OK : moose__refuse_block(reader);
}

static void merge_block(void *context, const void *sums)
{
    const struct panel *gram = ((const struct refining *)context)->gram;
    moose__add_array(sums, gram->stride * gram->cols, gram->data);
}

moose_status moose__add_whitened_gram(struct job job, const struct basis *basis,
                                      const struct sample *sample, bool fingerprint,
                                      const struct panel *gram, struct tally *tally)
{
    struct sweep sweep = whitening_sweep(basis, sample);
    sweep.fingerprint = fingerprint;
    sweep.products = 2;
    sweep.sums_bytes = panel_doubles(gram->rows, gram->cols) * sizeof(double);
    sweep.context = &(struct refining){basis, gram};
    sweep.work = add_block;
    sweep.merge = merge_block;
    TRY(moose__sweep(job, &sweep));
    add_tally(tally, &sweep.tally);
    return MOOSE_OK;
}
