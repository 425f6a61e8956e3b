/* From per-row errors to mergeable sums. */
#include "assessment/projection.h"

#include <string.h>

moose_status moose__check_estimator(moose_estimator estimator)
{
    if (estimator < MOOSE_ESTIMATOR_ROHLFS || estimator > MOOSE_ESTIMATOR_ADAPTIVE) {
        return FAIL(MOOSE_ERROR_ARGUMENT, "%d is not an estimator", (int)estimator);
    }
    return MOOSE_OK;
}

moose_status moose__projection_new(const struct summary *summary, moose_estimator estimator,
                                   size_t size, size_t rows, struct arena *owner,
                                   moose_projection **projection)
{
    moose_projection *made = *projection = NEW(owner, moose_projection);
    TRY(moose__arena_status(owner));
    made->estimator = estimator;
    made->summary = *summary;
    made->size = size;
    made->rows = rows;
    made->totals = moose__take_zeroed(&made->arena, projection_doubles(made), sizeof(double));
    if (rows > 0) {
        struct projected_rows *a = &made->arrays;
        double **arrays[] = {&a->predictions, &a->leverage, &a->noise, &a->estimation, &a->bias};
        moose__take_row_arrays(&made->arena, rows, estimator == MOOSE_ESTIMATOR_ADAPTIVE ? 5 : 4,
                               arrays);
        a->extrapolated = TAKE_UNSET(&made->arena, bool, padded(rows));
    }
    TRY(moose__arena_status(&made->arena));
    made->z_sum = (double *)(made->totals + 1);
    made->z_image = made->z_sum + padded(size);
    return MOOSE_OK;
}

void moose_projection_free(moose_projection *projection)
{
    free_handle(projection);
}

struct summing {
    const moose_projection *projection;
    const struct estimating *estimating;
    const struct new_rows *rows;
    struct projection_totals *totals;
};

VECTORISED(find_quietness, const struct summing *, summing)
{
    const struct shrunk *shrunk = &summing->estimating->shrunk;
    const size_t rows = padded(summing->rows->reader->values.rows);
    const double *form = summing->rows->form;
    double *quiet = summing->rows->spare;
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        quiet[i] = shrunk_quietness(shrunk, form[i]);
    }
}

VECTORISED(fill_rows, const struct summing *, summing)
{
    const struct estimating e = *summing->estimating;
    const struct new_rows in = *summing->rows;
    const struct projected_rows *arrays = &summing->projection->arrays;
    const size_t rows = padded(in.reader->values.rows);
    const double *weight = in.reader->weight;
    const double any_quiet = has_quiet_region(&e.shrunk.quiet);
    double *leverage = arrays->leverage + in.reader->first;
    double *noise = arrays->noise + in.reader->first;
    double *estimation = arrays->estimation + in.reader->first;
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        const struct new_row row = {in.signal[i], in.form[i], in.variance[i], in.sandwich[i]};
        const double w = weight[i];
        const double h = w * at_least(row.variance, 0);
        const double found = in.spare[i];
        const double quiet = any_quiet != 0 ? found : 1;
        const double usable = ((w > 0) & (fabs(row.signal) >= 0)) ? w : NAN;
        leverage[i] = w > 0 ? h : 0;
        noise[i] = row_noise(&e, row, quiet, usable);
        estimation[i] = row_estimation(&e, row, quiet);
    }
}

VECTORISED(add_rows, const struct summing *, summing)
{
    const struct summary *summary = &summing->projection->summary;
    const struct projected_rows *arrays = &summing->projection->arrays;
    const size_t first = summing->rows->reader->first;
    const size_t rows = padded(summing->rows->reader->values.rows);
    const double *weight = summing->rows->reader->weight;
    const double *predictions = arrays->predictions + first;
    const double *leverages = arrays->leverage + first;
    const double *noises = arrays->noise + first;
    const double *estimations = arrays->estimation + first;
    const double *totals = summing->rows->total ? summing->rows->total : weight;
    const double unit = summing->rows->total ? summary->unit : 0;
    /* That regression is for rows of the mean weight, whose noise is not this row's. */
    const double exchanged = summing->rows->total && !is_noiseless(summary);
    const double inverse_mean = 1 / mean_weight(summary);
    const double mean = summary->mean;
    const double limit = extrapolating_leverage(summary);
    double *marks = summing->rows->marks;
    const double relative = summary->tss > 0 ? summary->count / summary->tss : 1;

    double count = 0, total_weight = 0, noise = 0, estimation = 0, signal = 0, total = 0;
    double leverage = 0, squares = 0, negative = 0, inestimable = 0, extrapolated = 0, gaps = 0;
#pragma omp simd reduction(+ : count, total_weight, noise, estimation, signal, total, leverage,     \
                           squares, negative, inestimable, extrapolated, gaps)
    for (size_t i = 0; i < rows; i++) {
        const double w = weight[i];
        const double gap = predictions[i] - mean;
        const bool used = (w > 0) & (fabs(gap) <= DBL_MAX);
        const double row_noise = w * noises[i];
        const double row_estimation = w * estimations[i];
        const double own_noise = exchanged != 0 ? row_noise * (1 - w * inverse_mean) : 0;
        const double row_total = w * (totals[i] * unit * unit) + own_noise;
        const double h = leverages[i];
        const double share = (row_noise + row_estimation) * relative;
        const double mark = (used & ((marks[i] > 0) | (h > w * limit))) ? 1 : 0;

        count += used ? 1 : 0;
        total_weight += used ? w : 0;
        gaps += used ? w * gap : 0;
        noise += used ? row_noise : 0;
        estimation += used ? row_estimation : 0;
        signal += used ? w * gap * gap : 0;
        total += used ? row_total : 0;
        leverage += used ? h : 0;
        squares += used ? share * share : 0;
        negative += (used & (share < 0)) ? 1 : 0;
        inestimable += ((w > 0) & !used) ? 1 : 0;
        extrapolated += mark;
        marks[i] = mark;
    }
    memset(arrays->extrapolated + first, 0, rows);
    for (size_t i = 0; extrapolated > 0 && i < rows; i++) {
        arrays->extrapolated[first + i] = marks[i] > 0;
    }
    struct projection_totals *sums = summing->totals;
    sums->count += count;
    sums->total_weight += total_weight;
    sums->noise += noise;
    sums->estimation += estimation;
    sums->signal += signal;
    sums->total += total;
    sums->leverage += leverage;
    sums->squares += squares;
    sums->negative += negative;
    sums->inestimable += inestimable;
    sums->extrapolated += extrapolated;
    sums->uncounted += (double)summing->rows->reader->values.rows - count - inestimable;
    sums->gap += gaps;
}

/* The adaptive estimator has counted them in its doubt. */
static void add_unknowns(const struct summing *summing)
{
    const struct estimating *e = summing->estimating;
    const struct reader *reader = summing->rows->reader;
    const struct projected_rows *arrays = &summing->projection->arrays;
    for (size_t i = 0, row = reader->first; i < reader->values.rows; i++, row++) {
        const double weight = reader->weight[i];
        if (has_unknowns(e->unknowns, row) && weight > 0 && isfinite(arrays->predictions[row])) {
            const double novel = without_marks(e->unknowns->novel[row]) * e->unit * e->unit;
            const double filled = without_marks(e->unknowns->filled[row]) * e->unit * e->unit;
            summing->rows->marks[i] = 1;
            arrays->estimation[row] += e->adaptive ? 0 : novel + filled;
            summing->totals->novel += weight * novel;
            summing->totals->filled += weight * filled;
        }
    }
}

void moose__project_rows(const moose_projection *projection, const struct estimating *estimating,
                         const struct new_rows *rows, struct projection_totals *totals)
{
    const struct summing summing = {projection, estimating, rows, totals};
    if (has_quiet_region(&estimating->shrunk.quiet)) {
        find_quietness(&summing);
    }
    if (estimating->adaptive != NULL) {
        moose__adapt_rows(projection, estimating, rows, totals);
    } else {
        fill_rows(&summing);
    }
    if (estimating->unknowns != NULL) {
        add_unknowns(&summing);
    }
    add_rows(&summing);
}

bool moose__totals_are_finite(const moose_projection *projection,
                              const struct projection_totals *totals)
{
    const double errors = totals->noise + totals->estimation + totals->total + totals->squares;
    return isfinite(totals->total_weight + totals->signal + totals->leverage) &&
           (isfinite(errors) || isnan(projection->summary.variance));
}

static moose_status check_totals(const moose_projection *projection)
{
    return moose__totals_are_finite(projection, projection->totals)
               ? MOOSE_OK
               : FAIL(MOOSE_ERROR_RANGE, "the sum of the errors is beyond a double; rescale y");
}

moose_status moose__sweep_projection(struct job job, struct sweep *sweep,
                                     const struct estimating *estimating,
                                     moose_projection *projection)
{
    if (estimating->adaptive != NULL) {
        const double cols = (double)estimating->adaptive->layout.cols;
        struct residual_shape *shape = TAKE_UNSET(&projection->arena, struct residual_shape, 1);
        TRY(moose__arena_status(&projection->arena));
        projection->shape = memcpy(shape, &estimating->adaptive->shape, sizeof *shape);
        sweep->spare_columns =
            round_up(sweep->spare_columns, COLUMN_GROUP) + estimating->adaptive->layout.cols;
        sweep->nanoseconds = cols * (0.2 + 0.007 * cols);
    }
    sweep->sums_bytes = projection_doubles(projection) * sizeof(double);
    sweep->total = (double *)projection->totals;
    TRY(moose__sweep(job, sweep));
    return sweep->tally.counted > 0 ? check_totals(projection) : FAIL_NO_WEIGHT();
}

/* Adds up the sums of one or two projections, without their rows. */
static moose_status add_up(const moose_projection *first, const moose_projection *second,
                           moose_projection **sum)
{
    SCRATCH(scratch);
    moose_projection *made = NULL;
    TRY(moose__projection_new(&first->summary, first->estimator, first->size, 0, scratch, &made));
    memcpy(made->totals, first->totals, projection_doubles(made) * sizeof(double));
    if (second != NULL) {
        moose__add_array((const double *)second->totals, projection_doubles(made),
                         (double *)made->totals);
        TRY(check_totals(made));
    }
    TRY(moose__merge_shared_errors(first->shared, second ? second->shared : NULL, &made->arena,
                                   &made->shared));
    *sum = moose__release(scratch, made);
    return MOOSE_OK;
}

moose_status moose_projection_partial(const moose_projection *projection,
                                      moose_projection **partial)
{
    CLEAR_OUTPUT(partial);
    REQUIRE(projection);
    TRY(add_up(projection, NULL, partial));
    (*partial)->totals->inestimable = 0;
    return MOOSE_OK;
}

static bool same_number(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

moose_status moose_projection_merge(const moose_projection *first, const moose_projection *second,
                                    moose_projection **merged)
{
    CLEAR_OUTPUT(merged);
    REQUIRE(first);
    REQUIRE(second);
    if (first->estimator != second->estimator) {
        return FAIL(MOOSE_ERROR_MISMATCH, "the projections come from different estimators");
    }
    const struct summary *a = &first->summary;
    const struct summary *b = &second->summary;
    if (first->size != second->size || !first->shared != !second->shared || a->count != b->count ||
        a->mean != b->mean || a->tss != b->tss || a->rss != b->rss ||
        !same_number(a->estimation, b->estimation)) {
        return FAIL(MOOSE_ERROR_MISMATCH, "the projections come from different models");
    }
    return add_up(first, second, merged);
}
