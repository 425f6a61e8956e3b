#include "regression/rows.h"

#include "numeric/vectorised.h"

struct row_results moose__panel_results(const struct reader *reader,
                                        const struct row_results *arrays)
{
    const struct panel *spare = &reader->spare;
    const size_t first = reader->first;
    if (arrays == NULL) {
        return (struct row_results){column(spare, ROW_FITTED), column(spare, ROW_RESIDUAL),
                                    column(spare, ROW_LEVERAGE), column(spare, ROW_LOO_RESIDUAL)};
    }
    return (struct row_results){arrays->fitted + first, arrays->residuals + first,
                                arrays->leverage + first, arrays->loo_residuals + first};
}

struct measuring {
    const struct basis *basis;
    const struct reader *reader;
    const struct row_results *results;
};

/* A row of weight 0 is whitened as if its y were absent, so that a y of NaN, or a wild one, does
 * not spoil its fitted value. */
VECTORISED(set_outcomes_aside, const struct measuring *, m)
{
    const size_t outcome = m->basis->layout.outcome;
    const size_t rows = padded(m->reader->values.rows);
    const double *weight = m->reader->weight;
    double *y = column(&m->reader->values, outcome);
    double *kept = column(&m->reader->spare, ROW_OUTCOME);
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        kept[i] = y[i];
        y[i] = weight[i] > 0 ? kept[i] : 0;
    }
    for (size_t i = 0; m->basis->any_twofold && i < m->reader->values.rows; i++) {
        if (weight[i] == 0) {
            column(&m->reader->raw, outcome)[i] = m->basis->frame.centre[outcome];
        }
    }
}

VECTORISED(fill_results, const struct measuring *, m)
{
    const size_t outcome = m->basis->layout.outcome;
    const size_t rows = padded(m->reader->values.rows);
    const double centre = m->basis->frame.centre[outcome];
    const double unit = 1 / m->basis->frame.scale[outcome];
    const double tolerance = m->basis->leverage_tolerance;
    const double *weight = m->reader->weight;
    const double *y = column(&m->reader->spare, ROW_OUTCOME);
    const double *square = column(&m->reader->spare, ROW_SQUARES);
    const double *z = column(&m->reader->values, outcome);
    const struct row_results out = *m->results;
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        const double w = weight[i];
        const double whole = y[i];
        const double whitened = w > 0 ? whole : 0;
        const double h = row_leverage(w, square[i], tolerance);
        const double e = (whole - whitened + z[i]) * unit;
        out.fitted[i] = centre + (whitened - z[i]) * unit;
        out.residuals[i] = e;
        out.leverage[i] = h;
        out.loo_residuals[i] = e / (h < 1 ? 1 - h : NAN);
    }
}

const double *moose__measure_rows(const struct basis *basis, const struct reader *reader,
                                  const struct row_results *results)
{
    const struct measuring measuring = {basis, reader, results};
    const struct panel design = design_of(basis, reader);
    double *variance = column(&reader->spare, is_penalised(basis) ? ROW_VARIANCE : ROW_SQUARES);
    set_outcomes_aside(&measuring);
    moose__whiten(basis, reader);
    moose__whitened_squares(basis, &design, column(&reader->spare, ROW_SQUARES));
    if (is_penalised(basis)) {
        moose__whitened_variances(basis, &design, reader->copy, variance);
    }
    fill_results(&measuring);
    return variance;
}
