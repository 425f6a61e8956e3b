/* A spline's points, sorted and scaled. */
#include "smoothers/spline/spline.h"

#include "base/sort.h"

#include <float.h>

struct ordering {
    const struct spline *spline;
    const moose_smoother *smoother;
    const struct keyed *keys;
};

static moose_status gather_points(void *context, const struct block *block)
{
    const struct ordering *ordering = context;
    const struct spline *spline = ordering->spline;
    const size_t end = block->first + block->count;
    for (size_t p = block->first; p < end; p++) {
        spline->row[p] = ordering->keys[p].row;
        spline->x[p] = value_of(ordering->keys[p].key);
    }
    /* One array at a time, so that its scattered reads have the cache to themselves. */
    for (size_t p = block->first; p < end; p++) {
        spline->y[p] = ordering->smoother->y[spline->row[p]];
    }
    for (size_t p = block->first; p < end; p++) {
        spline->weights[p] = ordering->smoother->weights[spline->row[p]];
    }
    return MOOSE_OK;
}

static moose_status order_points(struct spline *spline, const moose_smoother *smoother,
                                 const moose_matrix *x, struct job job)
{
    SCRATCH(scratch);
    struct keyed *keys = TAKE_UNSET(scratch, struct keyed, spline->points);
    struct keyed *spare = TAKE_UNSET(scratch, struct keyed, spline->points);
    TRY(moose__arena_status(scratch));
    TRY(moose__report(job, 0));
    size_t count = 0;
    for (size_t i = 0; i < smoother->rows; i++) {
        if (smoother->weights[i] > 0) {
            keys[count++] = (struct keyed){key_of(matrix_at(x, i, 0)), i};
        }
    }
    TRY(moose__sort_keys(&keys, spare, count, moose__job_part(job, 0, 0.7)));
    for (size_t p = 0; p < count; p++) {
        spline->distinct += p == 0 || keys[p].key != keys[p - 1].key;
    }
    const struct task task = {.count = count,
                              .block_size = POINTS_PER_BLOCK,
                              .nanoseconds = 5,
                              .context = &(struct ordering){spline, smoother, keys},
                              .work = gather_points};
    return moose__run(moose__job_part(job, 0.7, 1), &task);
}

static moose_status scale_points(struct spline *spline, const struct summary *summary)
{
    const double total_weight = summary->total_weight;
    size_t heaviest = 0;
    double lightest = total_weight;
    for (size_t p = 0; p < spline->points; p++) {
        heaviest = spline->weights[p] > spline->weights[heaviest] ? p : heaviest;
        lightest = spline->weights[p] < lightest ? spline->weights[p] : lightest;
    }
    spline->lightest = lightest / total_weight;
    spline->range = spline->x[spline->points - 1] - spline->x[0];
    spline->inverse_range = 1 / spline->range;
    double spread = 0;
    for (size_t p = 0; p < spline->points; p++) {
        const double weight = spline->weights[p] / total_weight;
        const double gap = (spline->x[p] - spline->x[heaviest]) * spline->inverse_range;
        spline->weights[p] = weight > DBL_MIN ? weight : DBL_MIN;
        spread += weight * gap * gap;
    }
    spline->y_centre = summary->mean;
    double low = 0, high = 0;
    for (size_t p = 0; p < spline->points; p++) {
        const double gap = spline->y[p] - spline->y_centre;
        low = gap < low ? gap : low;
        high = gap > high ? gap : high;
    }
    const double largest = fmax(fmax(-low, high), DBL_MIN);
    if (!isnormal(spline->range) || !isfinite(spline->y_centre + largest)) {
        return FAIL_SCALE("the range of x or y");
    }
    if (spread < LEAST_HOLD) {
        return FAIL(MOOSE_ERROR_RANGE, "all but 1e-22 of the weight is at one value of x");
    }
    spline->y_scale = ldexp(1, ilogb(largest));
    const double inverse = 1 / spline->y_scale;
    spline->y_range = high * inverse - low * inverse;
    for (size_t p = 0; p < spline->points; p++) {
        spline->y[p] = (spline->y[p] - spline->y_centre) * inverse;
    }
    return MOOSE_OK;
}

moose_status moose__spline_points(struct spline *spline, moose_smoother *smoother,
                                  const moose_matrix *x, struct job job)
{
    spline->points = smoother->observations;
    spline->x = TAKE_UNSET(&smoother->arena, double, spline->points);
    spline->y = TAKE_UNSET(&smoother->arena, double, spline->points);
    spline->weights = TAKE_UNSET(&smoother->arena, double, spline->points);
    spline->row = TAKE_UNSET(&smoother->arena, size_t, spline->points);
    TRY(moose__arena_status(&smoother->arena));
    TRY(order_points(spline, smoother, x, job));
    if (spline->distinct < 2) {
        return FAIL(MOOSE_ERROR_SHAPE, "a spline needs two distinct values of x, but there is one");
    }
    return scale_points(spline, &smoother->summary);
}
