/* A smoother whose H the caller supplies. */
#include "smoothers/smoother.h"

#include "kernels/panel.h"

enum {
    ROWS_PER_BLOCK = 32,
    GRAM_ROWS = 512 /* between reports of progress */
};

struct fitting {
    moose_smoother *smoother;
    const moose_matrix *hat;
    const double *inverse_roots; /* of the weights; 0 for a weight of 0 */
    struct panel *scaled;        /* column i is row i of H, in scaled coordinates */
};

static moose_status refuse_uncounted(const char *name, size_t row, size_t used)
{
    return FAIL(MOOSE_ERROR_VALUE, "%s[%zu][%zu] is not 0, but training row %zu has weight 0", name,
                row, used, used);
}

static moose_status fit_rows(void *context, const struct block *block)
{
    const struct fitting *fitting = context;
    moose_smoother *smoother = fitting->smoother;
    for (size_t i = block->first; i < block->first + block->count; i++) {
        const double root = sqrt(smoother->weights[i]);
        double *scaled = column(fitting->scaled, i);
        double fitted = 0;
        double borrowed = 0;
        for (size_t j = 0; j < smoother->rows && root > 0; j++) {
            const double element = matrix_at(fitting->hat, i, j);
            if (smoother->weights[j] == 0 && element != 0) {
                return refuse_uncounted("hat", i, j);
            }
            scaled[j] = element * (root * fitting->inverse_roots[j]);
            fitted += element * smoother->y[j];
            borrowed += j == i ? 0 : scaled[j] * scaled[j];
        }
        smoother->fitted[i] = fitted;
        smoother->residuals[i] = smoother->y[i] - fitted;
        smoother->leverage[i] = matrix_at(fitting->hat, i, i);
        smoother->loo_residuals[i] = loo_residual(smoother->residuals[i], smoother->leverage[i]);
        smoother->borrowed[i] = borrowed;
    }
    return MOOSE_OK;
}

static moose_status fit_matrix(moose_smoother *smoother, const struct sample *sample,
                               const void *settings, struct job job)
{
    (void)settings;
    const size_t n = smoother->rows;
    const struct panel scaled = take_panel(&smoother->arena, n, n);
    struct panel *kept = smoother->state = TAKE(&smoother->arena, struct panel, 1);
    double *inverse_roots = TAKE(&smoother->arena, double, n);
    smoother->borrowed = TAKE(&smoother->arena, double, n);
    TRY(moose__arena_status(&smoother->arena));
    *kept = scaled;
    for (size_t i = 0; i < n; i++) {
        inverse_roots[i] = smoother->weights[i] > 0 ? 1 / sqrt(smoother->weights[i]) : 0;
    }
    const struct task task = {.count = n,
                              .block_size = ROWS_PER_BLOCK,
                              .nanoseconds = (double)n,
                              .context =
                                  &(struct fitting){smoother, sample->x, inverse_roots, kept},
                              .work = fit_rows};
    return moose__run(job, &task);
}

static moose_status square_in(const struct panel *scaled, struct job job, struct arena *arena,
                              double *trace)
{
    const size_t n = scaled->cols;
    const struct panel gram = take_panel(arena, n, n);
    TRY(moose__arena_status(arena));
    for (size_t first = 0; first < n; first += GRAM_ROWS) {
        const struct panel part =
            panel_of(scaled->data + first, min_size(GRAM_ROWS, n - first), n, scaled->stride);
        moose__add_gram(&part, &gram);
        TRY(moose__report(job, (double)(first + part.rows) / (double)n));
    }
    *trace = 0;
    for (size_t j = 0; j < n; j++) {
        for (size_t i = 0; i <= j; i++) {
            *trace += (i == j ? 1 : 2) * column(&gram, j)[i] * column(&gram, j)[i];
        }
    }
    return MOOSE_OK;
}

static moose_status fourth_trace(const moose_smoother *smoother, struct job job, double *trace)
{
    struct arena arena = {0};
    const moose_status status = square_in(smoother->state, job, &arena, trace);
    moose__arena_free(&arena);
    return status;
}

struct answering {
    const moose_smoother *smoother;
    const struct query *query;
};

/* Weights that do not add up to 1 would mis-scale the noise, so they act on its departures from the
 * typical variance. */
static moose_status answer_row(const moose_smoother *smoother, const struct query *query, size_t j)
{
    const bool counted = query->rows->index == NULL && weight_at(query->rows->weights, j) > 0;
    double prediction = 0;
    double leverage = 0;
    double noise = query->typical_variance;
    double estimation = 0;
    for (size_t i = 0; i < smoother->rows; i++) {
        const double part = matrix_at(query->rows->x, j, i);
        if (smoother->weights[i] > 0) {
            const double square = part / smoother->weights[i] * part;
            prediction += part * smoother->y[i];
            leverage += square;
            if (query->variances != NULL) {
                noise += part * (query->variances[i] - query->typical_variance);
                estimation += square * query->variances[i];
            }
        } else if (part != 0) {
            TRY(counted ? refuse_uncounted("x", j, i) : MOOSE_OK);
            prediction = NAN;
        }
    }
    put_answer(query, j, prediction, leverage, noise, estimation);
    return MOOSE_OK;
}

static moose_status answer_rows(void *context, const struct block *block)
{
    const struct answering *answering = context;
    for (size_t position = block->first; position < block->first + block->count; position++) {
        TRY(answer_row(answering->smoother, answering->query,
                       query_row(answering->query, position)));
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

static const struct smoother_kind MATRIX = {
    .fit = fit_matrix, .fourth_trace = fourth_trace, .answer = answer, .lacks_predictors = true};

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
    return moose__smoother_new(&MATRIX, &sample, NULL, options, smoother);
}
