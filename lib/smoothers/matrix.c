/* A smoother whose H the caller supplies. */
#include "smoothers/smoother.h"

#include "kernels/panel.h"

enum {
    ROWS_PER_BLOCK = 32,
    GRAM_ROWS = 512 /* between reports of progress */
};

static moose_status refuse_uncounted(const char *name, size_t row, size_t used)
{
    return FAIL(MOOSE_ERROR_VALUE, "%s[%zu][%zu] is not 0, but training row %zu has weight 0", name,
                row, used, used);
}

static moose_status fit_rows(void *context, const struct block *block)
{
    moose_smoother *smoother = context;
    const struct row_results *out = &smoother->results;
    const double *inverse_weights = smoother->state;
    for (size_t i = block->first; i < block->first + block->count; i++) {
        double fitted = 0;
        double borrowed = 0;
        for (size_t j = 0; j < smoother->rows && smoother->weights[i] > 0; j++) {
            const double element = matrix_at(&smoother->x, i, j);
            if (smoother->weights[j] == 0 && element != 0) {
                return refuse_uncounted("hat", i, j);
            }
            fitted += element * smoother->y[j];
            borrowed +=
                j == i ? 0 : element * (smoother->weights[i] * inverse_weights[j]) * element;
        }
        out->fitted[i] = fitted;
        out->residuals[i] = smoother->y[i] - fitted;
        out->leverage[i] = matrix_at(&smoother->x, i, i);
        out->loo_residuals[i] = smoother_loo_residual(out->residuals[i], out->leverage[i]);
        smoother->borrowed[i] = borrowed;
    }
    return MOOSE_OK;
}

static moose_status fit_matrix(moose_smoother *smoother, const struct sample *sample,
                               const void *settings, struct job job)
{
    (void)sample, (void)settings;
    const size_t n = smoother->rows;
    double *inverse_weights = smoother->state = TAKE(&smoother->arena, double, n);
    smoother->borrowed = TAKE(&smoother->arena, double, padded(n));
    TRY(moose__arena_status(&smoother->arena));
    for (size_t i = 0; i < n; i++) {
        inverse_weights[i] = smoother->weights[i] > 0 ? 1 / smoother->weights[i] : 0;
    }
    const struct task task = {.count = n,
                              .block_size = ROWS_PER_BLOCK,
                              .nanoseconds = (double)n,
                              .context = smoother,
                              .work = fit_rows};
    return moose__run(job, &task);
}

/* Sums S = H'H in scaled coordinates, a few rows at a time. */
static moose_status fourth_trace(const moose_smoother *smoother, struct job job, double *trace)
{
    const size_t n = smoother->rows;
    const double *inverse_weights = smoother->state;
    SCRATCH(scratch);
    const struct panel gram = take_panel(scratch, n, n);
    const struct panel part = take_panel(scratch, min_size(GRAM_ROWS, n), n);
    TRY(moose__arena_status(scratch));
    for (size_t first = 0; first < n; first += part.rows) {
        for (size_t i = 0; i < part.rows; i++) {
            const double root = first + i < n ? sqrt(smoother->weights[first + i]) : 0;
            for (size_t j = 0; j < n; j++) {
                const double scale = root * sqrt(inverse_weights[j]);
                column(&part, j)[i] = scale > 0 ? matrix_at(&smoother->x, first + i, j) * scale : 0;
            }
        }
        moose__add_gram(&part, &gram);
        TRY(moose__report(job, (double)(first + part.rows) / (double)n));
    }
    *trace = moose__symmetric_squares(&gram, 1);
    return MOOSE_OK;
}

struct answering {
    const moose_smoother *smoother;
    const struct query *query;
};

/* Weights that do not add up to 1 would mis-scale the values, so they act on their departures from
 * the typical one. */
static moose_status answer_row(const moose_smoother *smoother, const struct query *query, size_t j)
{
    const bool counted = weight_at(query->rows->weights, j) > 0;
    double prediction = 0;
    double leverage = 0;
    double smoothed = query->typical;
    double sandwich = 0;
    for (size_t i = 0; i < smoother->rows; i++) {
        const double part = matrix_at(query->rows->x, j, i);
        if (smoother->weights[i] > 0) {
            const double square = part / smoother->weights[i] * part;
            prediction += part * smoother->y[i];
            leverage += square;
            smoothed += query->values ? part * (query->values[i] - query->typical) : 0;
            sandwich += query->noises ? square * query->noises[i] : 0;
        } else if (part != 0) {
            TRY(counted ? refuse_uncounted("x", j, i) : MOOSE_OK);
            prediction = NAN;
        }
    }
    put_answer(query, j, prediction, leverage, smoothed, sandwich);
    return MOOSE_OK;
}

static moose_status answer_rows(void *context, const struct block *block)
{
    const struct answering *answering = context;
    for (size_t position = block->first; position < block->first + block->count; position++) {
        TRY(answer_row(answering->smoother, answering->query,
                       sample_row(answering->query->rows, position)));
    }
    return MOOSE_OK;
}

static moose_status answer(const moose_smoother *smoother, const struct query *query,
                           struct job job)
{
    const struct task task = {.count = query->rows->count,
                              .block_size = ROWS_PER_BLOCK,
                              .nanoseconds = 2 * (double)smoother->rows,
                              .context = &(struct answering){smoother, query},
                              .work = answer_rows};
    return moose__run(job, &task);
}

static moose_status apply(const struct hat *hat, struct job job, bool transposed, const double *in,
                          double *out)
{
    const size_t n = hat->smoother->rows;
    const double *roots = hat->state;
    double *scaled = (double *)hat->state + n;
    for (size_t i = 0; i < n; i++) {
        scaled[i] = transposed ? in[i] * roots[i] : roots[i] > 0 ? in[i] / roots[i] : 0;
        out[i] = 0;
    }
    for (size_t i = 0; i < n; i++) {
        const double *row = hat->smoother->x.data + (ptrdiff_t)i * hat->smoother->x.row_stride;
        if (roots[i] > 0 && transposed) {
            for (size_t j = 0; j < n; j++) {
                out[j] += scaled[i] * row[j];
            }
        } else if (roots[i] > 0) {
            out[i] = roots[i] * dot(row, scaled, n);
        }
        TRY(i % GRAM_ROWS == 0 ? moose__report(job, (double)i / (double)n) : MOOSE_OK);
    }
    for (size_t i = 0; transposed && i < n; i++) {
        out[i] = roots[i] > 0 ? out[i] / roots[i] : 0;
    }
    return MOOSE_OK;
}

/* Its state is the roots of the weights, and then room for a vector. */
static moose_status open_hat(struct hat *hat, struct job job, struct arena *arena)
{
    double *roots = hat->state = TAKE_UNSET(arena, double, 2 * hat->smoother->rows);
    TRY(moose__arena_status(arena));
    for (size_t i = 0; i < hat->smoother->rows; i++) {
        roots[i] = sqrt(hat->smoother->weights[i]);
    }
    hat->apply = apply;
    return moose__report(job, 1);
}

const struct smoother_kind moose__matrix_kind = {.open_hat = open_hat,
                                                 .fit = fit_matrix,
                                                 .fourth_trace = fourth_trace,
                                                 .answer = answer,
                                                 .id = SMOOTHER_MATRIX};

moose_status moose_smoother_new_matrix(const moose_matrix *hat, const moose_vector *y,
                                       const moose_vector *weights, const moose_options *options,
                                       moose_smoother **smoother)
{
    CLEAR_OUTPUT(smoother);
    TRY(moose__check_vector(y, "y"));
    TRY(moose__check_square(hat, y->size, "hat"));
    struct sample sample;
    TRY(moose__training_sample(hat, y, weights, &sample));
    for (size_t i = 0; i < hat->rows; i++) {
        for (size_t j = 0; j < hat->cols && weight_at(weights, i) > 0; j++) {
            if (!isfinite(matrix_at(hat, i, j))) {
                return FAIL(MOOSE_ERROR_VALUE, "hat[%zu][%zu] is not finite", i, j);
            }
        }
    }
    return moose__smoother_new(&moose__matrix_kind, &sample, NULL, options, smoother);
}
