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

static void keep_roundings(const struct frame *frame, size_t cols, const struct reader *reader)
{
    for (size_t j = 0; j < cols; j++) {
        const bool absent = j == reader->sweep->layout->outcome && reader->sample.y == NULL;
        keep_rounding(&(struct centring){column(&reader->raw, j), absent ? 0 : frame->centre[j],
                                         frame->scale[j], reader->raw.rows});
    }
}

void moose__combine_exactly(const struct reader *reader, const struct frame *frame,
                            const double *high, const double *low, double *out)
{
    const struct panel terms = columns(&reader->values, 0, reader->sweep->layout->width);
    keep_roundings(frame, terms.cols, reader);
    moose__kernels()->combine_twofold(&terms, &reader->raw, high, low, out, NULL);
}

/* Leaves each twofold column of z in the same column of the raw panel. Going from right to left,
 * no column is overwritten while it is still needed. A strip stays in the first-level cache. */
static void whiten_twofold(const struct basis *basis, const struct outcome *outcome,
                           const struct reader *reader)
{
    const struct layout *layout = &basis->layout;
    const struct kernels *kernels = moose__kernels();
    const struct panel *values = &reader->values;
    const struct panel *raw = &reader->raw;
    keep_roundings(outcome ? &outcome->frame : &basis->frame,
                   outcome ? layout->cols : layout->width, reader);
    if (outcome != NULL && outcome->twofold) {
        kernels->combine_twofold(values, raw, outcome->direction, outcome->direction_low,
                                 column(raw, layout->outcome), NULL);
    }
    for (size_t i = 0; basis->any_twofold && i < raw->rows; i += kernels->strip_rows) {
        const size_t rows = min_size(kernels->strip_rows, raw->rows - i);
        const struct panel low = panel_of(raw->data + i, rows, raw->cols, raw->stride);
        for (size_t j = layout->width; j-- > 0;) {
            if (basis->twofold[j]) {
                kernels->combine_twofold(PANEL(values->data + i, rows, j + 1, values->stride), &low,
                                         column(&basis->map, j), column(&basis->map_low, j),
                                         column(&low, j), NULL);
            }
        }
    }
}

void moose__whiten(const struct basis *basis, const struct outcome *outcome,
                   const struct reader *reader)
{
    const struct layout *layout = &basis->layout;
    const bool twofold_outcome = outcome != NULL && outcome->twofold;
    const bool twofold = basis->any_twofold || twofold_outcome;
    if (twofold) {
        whiten_twofold(basis, outcome, reader);
    }
    if (outcome != NULL) {
        moose__apply_bordered(&reader->values, &basis->map, outcome->direction);
    } else {
        const struct panel leading = columns(&reader->values, 0, layout->width);
        moose__apply_triangle(&leading, &basis->map);
    }
    for (size_t j = 0; twofold && j < layout->cols; j++) {
        if (j < layout->width ? basis->twofold[j] : twofold_outcome) {
            memcpy(column(&reader->values, j), column(&reader->raw, j),
                   reader->values.rows * sizeof(double));
        }
    }
}

void moose__whitened_squares(const struct basis *basis, const struct panel *z, double *out)
{
    const bool full_rank = basis->rank == basis->layout.size;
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

struct twofold moose__whiten_element(const struct basis *basis, const moose_vector *row,
                                     const double *high, const double *low)
{
    const struct layout *layout = &basis->layout;
    struct twofold sum = {0, 0};
    for (size_t i = 0; i < layout->width; i++) {
        const double value = i == layout->constant ? 1
                             : row                 ? vector_at(row, i - layout->first)
                                                   : 0;
        struct twofold term = twofold_sum(value, -basis->frame.centre[i]);
        term.high *= basis->frame.scale[i];
        term.low *= basis->frame.scale[i];
        sum = twofold_add_product(sum, term, (struct twofold){high[i], low ? low[i] : 0});
    }
    return sum;
}

double *moose__whiten_row(const struct basis *basis, const struct outcome *outcome,
                          const moose_vector *row, double *work)
{
    const struct layout *layout = &basis->layout;
    double *z = work + padded(layout->cols);
    for (size_t j = layout->first; j < layout->size; j++) {
        const double value = row ? vector_at(row, j - layout->first) : 0;
        work[j] = (value - basis->frame.centre[j]) * basis->frame.scale[j];
    }
    work[layout->constant] = basis->frame.scale[layout->constant];
    moose__kernels()->add_dots(&basis->map, work, z);
    for (size_t j = 0; basis->any_twofold && j < layout->width; j++) {
        if (basis->twofold[j]) {
            z[j] = twofold_value(moose__whiten_element(basis, row, column(&basis->map, j),
                                                       column(&basis->map_low, j)));
        }
    }
    if (outcome != NULL) {
        z[layout->outcome] =
            outcome->twofold ? twofold_value(moose__whiten_element(basis, row, outcome->direction,
                                                                   outcome->direction_low))
                             : dot(work, outcome->direction, layout->width);
    }
    return z;
}

struct refining {
    const struct basis *basis;
    const struct outcome *outcome;
};

static moose_status add_block(void *context, struct reader *reader, void *sums)
{
    const struct refining *refining = context;
    const struct panel gram = panel_over(sums, reader->values.cols, reader->values.cols);
    while (read_whitened(refining->basis, refining->outcome, reader)) {
        moose__weigh(reader);
        moose__add_gram(&reader->values, &gram);
    }
    double trace = 0;
    for (size_t j = 0; j < gram.cols; j++) {
        trace += column(&gram, j)[j];
    }
    return isfinite(trace) ? MOOSE_OK : moose__refuse_block(reader);
}

moose_status moose__add_whitened_gram(struct job job, const struct basis *basis,
                                      const struct outcome *outcome, const struct sample *sample,
                                      struct gathered *gathered)
{
    struct sweep sweep = whitening_sweep(basis, outcome, sample);
    sweep.products = 2;
    sweep.sums_bytes = panel_doubles(basis->layout.cols, basis->layout.cols) * sizeof(double);
    sweep.context = &(struct refining){basis, outcome};
    sweep.work = add_block;
    return moose__gather_sweep(job, &sweep, gathered);
}
