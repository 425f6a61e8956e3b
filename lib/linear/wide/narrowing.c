#include "linear/wide/narrowing.h"

#include "assessment/extent.h"
#include "kernels/vectorised.h"

#include <string.h>

/* No margin for rounding comes near this, and its square is still a double. */
static const double WORST_BREACH = 1e100;
/* A block this long can still be cancelled soon. */
static const double BLOCK_PRODUCTS = 1e9;

enum {
    BLOCK_ROWS = 64
};

moose_status moose__narrowing_new(size_t predictors, struct arena *owner,
                                  struct narrowing **narrowing)
{
    struct narrowing *made = *narrowing = NEW(owner, struct narrowing);
    TRY(moose__arena_status(owner));
    made->predictors = predictors;
    made->role = TAKE(&made->arena, uint8_t, predictors);
    made->scaling = take_scaling(&made->arena, predictors);
    return moose__arena_status(&made->arena);
}

struct pass {
    const struct narrowing *narrowing;
    const moose_matrix *x;
    size_t first;         /* the row at which the pass starts */
    const double *slopes; /* if it predicts */
    double *out, *outside;
};

/* A block's rows, and its scratch. */
struct rows {
    const struct pass *pass;
    size_t first;
    struct panel strip, spare;
    size_t start; /* the strip's first predictor */
    double *results;
};

static struct rows open_rows(const struct pass *pass, const struct block *block)
{
    double *scratch = block->scratch;
    const size_t doubles = panel_doubles(PANEL_ROWS, block->count);
    return (struct rows){.pass = pass,
                         .first = pass->first + block->first,
                         .strip = panel_over(scratch, PANEL_ROWS, block->count),
                         .spare = panel_over(scratch + doubles, PANEL_ROWS, block->count),
                         .results = scratch + 2 * doubles};
}

VECTORISED(mark_strip, const struct rows *, rows)
{
    const struct range *bounds = rows->pass->narrowing->bounds + rows->start;
    for (size_t i = 0; i < rows->strip.cols; i++) {
        const double *values = column(&rows->strip, i);
        double *mark = rows->pass->outside + rows->first + i;
        const size_t count = *mark == 0 ? rows->strip.rows : 0;
        double beyond = *mark;
#pragma omp simd reduction(+ : beyond)
        for (size_t j = 0; j < count; j++) {
            beyond += ((values[j] < bounds[j].least) | (values[j] > bounds[j].greatest)) ? 1 : 0;
        }
        *mark = beyond > 0;
    }
}

static void load_strip(struct rows *rows, size_t start)
{
    const struct pass *pass = rows->pass;
    moose_matrix source = transposed(pass->x);
    source.data += (ptrdiff_t)rows->first * source.col_stride;
    source.cols = rows->strip.cols;
    rows->start = start;
    rows->strip.rows = rows->spare.rows = min_size(PANEL_ROWS, source.rows - start);
    moose__kernels()->load(&(struct source){.matrix = source, .first = start}, &rows->strip);
    if (pass->outside != NULL && pass->narrowing->bounds != NULL) {
        mark_strip(rows);
    }
}

static moose_status rotate_block(void *context, const struct block *block)
{
    const struct pass *pass = context;
    const struct narrowing *narrowing = pass->narrowing;
    struct rows rows = open_rows(pass, block);
    const struct panel found = panel_over(rows.results, block->count, narrowing->rows.cols);
    memset(found.data, 0, panel_doubles(found.rows, found.cols) * sizeof(double));
    for (size_t start = 0; start < narrowing->predictors; start += PANEL_ROWS) {
        const struct panel known = strip_at(&narrowing->rows, start);
        load_strip(&rows, start);
        moose__scale_strip(&narrowing->scaling, start, &rows.strip, &rows.strip);
        moose__kernels()->add_products(&rows.strip, &known, false, &found);
    }
    moose__kernels()->apply_triangle(&found, &narrowing->map, NULL);
    for (size_t c = 0; c < found.cols; c++) {
        memcpy(pass->out + c * pass->x->rows + rows.first, column(&found, c),
               found.rows * sizeof(double));
    }
    return MOOSE_OK;
}

/* Raises each row's last coordinate to its worst breach in the strip. */
VECTORISED(add_breaches, const struct rows *, rows)
{
    const struct pass *pass = rows->pass;
    const double *strictness = pass->narrowing->strictness + rows->start;
    double *breaches = pass->out + (pass->narrowing->rows.cols - 1) * pass->x->rows + rows->first;
    for (size_t i = 0; i < rows->strip.cols; i++) {
        const double *own = column(&rows->strip, i);
        const double *explained = column(&rows->spare, i);
        double worst = 0;
        double zero = 0; /* NaN once it has met NaN or infinity */
#pragma omp simd reduction(max : worst) reduction(+ : zero)
        for (size_t j = 0; j < rows->strip.rows; j++) {
            const double remainder = fabs(own[j] + explained[j]);
            worst = at_least(worst, remainder * strictness[j]);
            zero += 0 * remainder;
        }
        breaches[i] = at_least(breaches[i], at_most(worst, WORST_BREACH)) + zero;
    }
}

static moose_status select_block(void *context, const struct block *block)
{
    const struct pass *pass = context;
    const struct narrowing *narrowing = pass->narrowing;
    const size_t last = narrowing->rows.cols - 1;
    struct rows rows = open_rows(pass, block);
    const struct panel kept = panel_over(rows.results, last + 1, block->count);
    memset(kept.data, 0, panel_doubles(kept.rows, kept.cols) * sizeof(double));
    for (size_t i = 0, row = rows.first; i < block->count; i++, row++) {
        for (size_t c = 0; c < last; c++) {
            const size_t j = narrowing->kept[c];
            const double value = pass->out[c * pass->x->rows + row] = matrix_at(pass->x, row, j);
            column(&kept, i)[c] =
                (value - narrowing->scaling.origins[j]) * narrowing->scaling.units[j];
        }
        column(&kept, i)[last] = 1;
        pass->out[last * pass->x->rows + row] = 0;
    }
    for (size_t start = 0; start < narrowing->predictors; start += PANEL_ROWS) {
        const struct panel relations = strip_at(&narrowing->rows, start);
        load_strip(&rows, start);
        moose__scale_strip(&narrowing->scaling, start, &rows.strip, &rows.strip);
        moose__kernels()->multiply(&relations, &kept, &rows.spare);
        add_breaches(&rows);
    }
    return MOOSE_OK;
}

VECTORISED(add_predictions, const struct rows *, rows)
{
    const struct scaling s = scaling_from(&rows->pass->narrowing->scaling, rows->start);
    const double *slopes = rows->pass->slopes + rows->start;
    for (size_t i = 0; i < rows->strip.cols; i++) {
        const double *values = column(&rows->strip, i);
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t j = 0; j < rows->strip.rows; j++) {
            sum += (values[j] - s.origins[j] - s.means[j]) * slopes[j];
        }
        rows->results[i] += sum;
    }
}

static moose_status predict_block(void *context, const struct block *block)
{
    const struct pass *pass = context;
    struct rows rows = open_rows(pass, block);
    memset(rows.results, 0, block->count * sizeof(double));
    for (size_t start = 0; start < pass->narrowing->predictors; start += PANEL_ROWS) {
        load_strip(&rows, start);
        add_predictions(&rows);
    }
    for (size_t i = 0; i < block->count; i++) {
        pass->out[rows.first + i] = pass->narrowing->at_means + rows.results[i];
    }
    return MOOSE_OK;
}

/* Each row gets `outputs`. */
static moose_status run(struct job job, const struct pass *pass, size_t count, size_t outputs,
                        moose_status (*work)(void *, const struct block *))
{
    const double predictors = (double)pass->narrowing->predictors;
    const double timely = BLOCK_PRODUCTS / (predictors * (double)(outputs + BLOCK_ROWS));
    const size_t size = round_up((size_t)at_most(1 + timely, BLOCK_ROWS), COLUMN_GROUP);
    const size_t height = min_size(size, count);
    const size_t doubles = 2 * panel_doubles(PANEL_ROWS, height) +
                           max_size(panel_doubles(height, outputs), panel_doubles(outputs, height));
    return moose__run(job,
                      &(struct task){.count = count,
                                     .block_size = size,
                                     .nanoseconds = predictors * (0.5 + 0.03 * (double)outputs),
                                     .scratch_bytes = doubles * sizeof(double),
                                     .context = (void *)pass,
                                     .work = work});
}

moose_status moose__find_coordinates(struct job job, const struct narrowing *narrowing,
                                     const moose_matrix *x, size_t first, size_t count,
                                     double *coordinates, double *outside)
{
    return run(job, &(struct pass){narrowing, x, first, NULL, coordinates, outside}, count,
               narrowing->rows.cols, is_rotated(narrowing) ? rotate_block : select_block);
}

/* `found` has a row for each of the sample's. Where it has no columns, nothing shows a bad value.
 */
static moose_status check_results(const struct sample *sample, const moose_matrix *found)
{
    if (found->cols == 0) {
        return moose__check_values(sample, 0, sample->count);
    }
    if (moose__all_finite(found->data, found->rows * found->cols)) {
        return MOOSE_OK;
    }
    for (size_t i = 0; i < sample->count; i++) {
        for (size_t c = 0; weight_at(sample->weights, i) != 0 && c < found->cols; c++) {
            if (!isfinite(matrix_at(found, i, c))) {
                TRY(moose__check_values(sample, 0, i + 1));
                return FAIL(MOOSE_ERROR_RANGE,
                            "row %zu is so remote that its results are beyond a double", i);
            }
        }
    }
    return MOOSE_OK;
}

moose_status moose__narrow(struct job *job, const struct narrowing *narrowing, struct arena *arena,
                           struct sample *sample, double **outside)
{
    if (narrowing == NULL) {
        return MOOSE_OK;
    }
    const size_t count = sample->count;
    moose_matrix *x = TAKE_UNSET(arena, moose_matrix, 1);
    double *coordinates = moose__take_unset(arena, count, narrowing->rows.cols * sizeof(double));
    double *marks = outside ? TAKE(arena, double, padded(count)) : NULL;
    TRY(moose__arena_status(arena));
    TRY(moose__find_coordinates(moose__job_part(*job, 0, 0.6), narrowing, sample->x, 0, count,
                                coordinates, marks));
    *job = moose__job_part(*job, 0.6, 1);
    *x = (moose_matrix){coordinates, count, narrowing->rows.cols, 1, (ptrdiff_t)count};
    TRY(check_results(sample, x));
    sample->x = x;
    if (outside != NULL) {
        *outside = marks;
    }
    return MOOSE_OK;
}

moose_status moose__predict_wide(struct job job, const struct narrowing *narrowing,
                                 const double *slopes, const struct sample *sample,
                                 double *predictions)
{
    TRY(run(job, &(struct pass){narrowing, sample->x, 0, slopes, predictions, NULL}, sample->count,
            1, predict_block));
    return check_results(sample, &(moose_matrix){predictions, sample->count, 1, 1, 0});
}
