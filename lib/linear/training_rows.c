#include "linear/training_rows.h"

#include "linear/groups/centring.h"
#include "linear/new_rows.h"
#include "linear/remote_rows.h"

struct measuring {
    const moose_fit *fit;
    const struct assessed_rows *rows;
    bool *any_remote;
};

/* A row of weight 0 is whitened as if its y were absent, so that a y of NaN, or a wild one, does
 * not spoil its fitted value. */
VECTORISED(set_outcomes_aside, const struct measuring *, m)
{
    const struct reader *reader = m->rows->reader;
    const size_t outcome = reader->sweep->layout->outcome;
    const size_t rows = padded(reader->values.rows);
    const double *weight = reader->weight;
    double *y = column(&reader->values, outcome);
    double *kept = column(&reader->spare, ROW_OUTCOME);
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        kept[i] = y[i];
        y[i] = weight[i] > 0 ? kept[i] : 0;
    }
    for (size_t i = 0; reader->sweep->keep_raw && i < reader->values.rows; i++) {
        if (weight[i] == 0) {
            column(&reader->raw, outcome)[i] = outcome_centre(&m->fit->model);
        }
    }
}

/* What a row must take from the RSS to be remote for that. Only influence needs to know. */
static double most_of_rss(const moose_fit *fit)
{
    const struct outcome *outcome = &fit->model.outcome;
    const bool wanted = fit->rows > 0 && !is_penalised(&fit->model.basis) &&
                        fit->model.summary.residual_df > 0 &&
                        sqrt(outcome->rss) > outcome->rounding;
    return wanted ? REMOTE_LEVERAGE * outcome->rss : INFINITY;
}

VECTORISED(fill_results, const struct measuring *, m)
{
    const moose_model *model = &m->fit->model;
    const struct reader *reader = m->rows->reader;
    const size_t rows = padded(reader->values.rows);
    const double centre = outcome_centre(model);
    const double unit = model->outcome.unit;
    const double tolerance = model->basis.leverage_tolerance;
    const double most = most_of_rss(m->fit);
    const double *weight = reader->weight;
    const double *y = column(&reader->spare, ROW_OUTCOME);
    const double *square = column(&reader->spare, ROW_SQUARES);
    const double *z = column(&reader->values, model->basis.layout.outcome);
    const double *variance = m->rows->variance;
    const struct row_results out = m->rows->results;
    double *residual_variance = column(&reader->spare, ROW_RESIDUAL_VARIANCE);
    double *remote = column(&reader->spare, ROW_REMOTE);
    double count = 0;
#pragma omp simd reduction(+ : count)
    for (size_t i = 0; i < rows; i++) {
        const double w = weight[i];
        const double whole = y[i];
        const double whitened = w > 0 ? whole : 0;
        const double h = row_leverage(w, square[i], tolerance);
        const double e = (whole - whitened + z[i]) * unit;
        const double any_excess = w * variance[i] - w * square[i];
        const double excess = w > 0 ? any_excess : 0; /* q - h */
        const double free = h < 1 ? 1 : 0;
        const double holds_rss = w * z[i] * z[i] > most * (1 - h) ? free : 0;
        const double mark = h > REMOTE_LEVERAGE ? free : holds_rss;
        out.fitted[i] = centre + (whitened - z[i]) * unit;
        out.residuals[i] = e;
        out.leverage[i] = h;
        out.loo_residuals[i] = loo_residual(e, h);
        residual_variance[i] = at_least(1 - h + free * excess, (1 - h) * (1 - h));
        remote[i] = mark;
        count += mark;
    }
    *m->any_remote = count > 0;
}

static void correct_row(const struct remote_row *known, size_t i, const struct assessed_rows *rows)
{
    column(&rows->reader->spare, ROW_RESIDUAL_VARIANCE)[i] = known->residual_variance;
    rows->results.residuals[i] = known->residual;
    rows->results.loo_residuals[i] = known->loo_residual;
}

static void correct_remote_rows(const moose_fit *fit, const struct assessed_rows *rows)
{
    const struct reader *reader = rows->reader;
    const struct panel *z = &reader->values;
    for (size_t i = 0; i < z->rows; i++) {
        const struct remote_row *known =
            rows->results.leverage[i] > REMOTE_LEVERAGE
                ? moose__find_remote_row(fit, z->data + i, z->stride, reader->root[i])
                : NULL;
        if (known != NULL) {
            correct_row(known, i, rows);
        }
    }
}

/* A fit with groups, or among the rows, knows them by their positions. */
static void correct_by_position(const moose_fit *fit, const struct assessed_rows *rows)
{
    const struct reader *reader = rows->reader;
    for (size_t r = 0; r < fit->remote.count; r++) {
        const size_t i = fit->remote.rows[r].position - reader->first;
        if (i < reader->values.rows) {
            correct_row(&fit->remote.rows[r], i, rows);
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
            (has_unknown_effect(model, reader, i) ||
             !moose__is_estimable(model, z->data + i, z->stride, squares[i]))) {
            results->fitted[i] = results->residuals[i] = results->loo_residuals[i] = NAN;
        }
    }
}

bool moose__measure_rows(const moose_fit *fit, const struct reader *reader,
                         const struct row_results *arrays, struct assessed_rows *rows)
{
    const struct basis *basis = &fit->model.basis;
    const struct panel design = design_of(basis, reader);
    const struct panel *spare = &reader->spare;
    const struct row_results own = {column(spare, ROW_RESULTS), column(spare, ROW_RESULTS + 1),
                                    column(spare, ROW_RESULTS + 2), column(spare, ROW_RESULTS + 3)};
    double *variance = column(spare, is_penalised(basis) ? ROW_VARIANCE : ROW_SQUARES);
    *rows = (struct assessed_rows){reader, arrays ? results_from(arrays, reader->first) : own,
                                   variance, column(spare, ROW_RESIDUAL_VARIANCE)};
    bool any_remote = false;
    const struct measuring measuring = {fit, rows, &any_remote};
    set_outcomes_aside(&measuring);
    moose__whiten(basis, &fit->model.outcome, reader);
    if (fit->model.grouping != NULL) {
        moose__centre_rows(&fit->model, fit->codes, reader, column(spare, ROW_SQUARES));
    } else {
        moose__whitened_squares(basis, &design, column(spare, ROW_SQUARES));
    }
    if (is_penalised(basis)) {
        moose__whitened_variances(basis, &design, reader->copy, variance);
    }
    fill_results(&measuring);
    if (fit->model.grouping != NULL) {
        moose__free_leverage(&fit->model, rows, column(spare, ROW_RESIDUAL_VARIANCE));
        correct_by_position(fit, rows);
    } else if (is_rotated(fit->model.narrowing)) {
        correct_by_position(fit, rows);
        any_remote = false;
    } else if (any_remote) {
        correct_remote_rows(fit, rows);
    }
    if ((basis->rank < design.cols || fit->model.grouping != NULL) &&
        reader->tally.counted < reader->tally.rows) {
        erase_inestimable(&fit->model, reader, &rows->results);
    }
    return any_remote;
}
