#include "linear/training_rows.h"

#include "linear/new_rows.h"

struct row_results moose__panel_results(const struct reader *reader, const moose_fit *fit)
{
    const struct panel *spare = &reader->spare;
    const size_t first = reader->first;
    if (fit == NULL || fit->rows == 0) {
        return (struct row_results){column(spare, ROW_FITTED), column(spare, ROW_RESIDUAL),
                                    column(spare, ROW_LEVERAGE), column(spare, ROW_LOO_RESIDUAL)};
    }
    const struct row_results *arrays = &fit->results;
    return (struct row_results){arrays->fitted + first, arrays->residuals + first,
                                arrays->leverage + first, arrays->loo_residuals + first};
}

struct measuring {
    const struct basis *basis;
    const struct reader *reader;
    const struct row_results *results;
    const double *variance;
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
    const double *variance = m->variance;
    const struct row_results out = *m->results;
    double *residual_variance = column(&m->reader->spare, ROW_RESIDUAL_VARIANCE);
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
        const double excess = w * variance[i] - w * square[i]; /* q - h */
        residual_variance[i] =
            at_least(1 - h + (((w > 0) & (h < 1)) ? excess : 0), (1 - h) * (1 - h));
    }
}

static void correct_remote_rows(const struct remote_rows *remote, const struct reader *reader,
                                const struct row_results *results)
{
    for (size_t r = 0; r < remote->count; r++) {
        const struct remote_row *row = &remote->rows[r];
        if (row->row >= reader->first && row->row < reader->next) {
            const size_t i = row->row - reader->first;
            column(&reader->spare, ROW_RESIDUAL_VARIANCE)[i] = row->variance;
            results->loo_residuals[i] = results->residuals[i] / row->free;
        }
    }
}

/* A row of weight 0 is a test row, and may lie outside the span of the others. */
static void erase_inestimable(const moose_model *model, const struct reader *reader,
                              const struct row_results *results)
{
    const struct panel *z = &reader->values;
    const double *squares = column(&reader->spare, ROW_SQUARES);
    for (size_t i = 0; i < z->rows; i++) {
        if (reader->weight[i] == 0 &&
            !moose__is_estimable(model, z->data + i, z->stride, squares[i])) {
            results->fitted[i] = results->residuals[i] = results->loo_residuals[i] = NAN;
        }
    }
}

const double *moose__measure_rows(const moose_fit *fit, const struct reader *reader,
                                  const struct row_results *results)
{
    const struct basis *basis = &fit->model.basis;
    const struct panel design = design_of(basis, reader);
    double *variance = column(&reader->spare, is_penalised(basis) ? ROW_VARIANCE : ROW_SQUARES);
    const struct measuring measuring = {basis, reader, results, variance};
    set_outcomes_aside(&measuring);
    moose__whiten(basis, reader);
    moose__whitened_squares(basis, &design, column(&reader->spare, ROW_SQUARES));
    if (is_penalised(basis)) {
        moose__whitened_variances(basis, &design, reader->copy, variance);
    }
    fill_results(&measuring);
    correct_remote_rows(&fit->remote, reader, results);
    if (basis->rank < design.cols && reader->tally.counted < reader->tally.rows) {
        erase_inestimable(&fit->model, reader, results);
    }
    return variance;
}
