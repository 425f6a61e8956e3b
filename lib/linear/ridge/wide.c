/* A ridge path with more columns than rows is that of their rotation, taken back. */
#include "linear/ridge/path.h"

#include "linear/wide/rotation.h"

#include <string.h>

enum {
    PENALTY_GROUP =
        128 /* widened together, so that a thread's room does not grow with their number */
};

struct widening {
    const struct rotation *rotation;
    moose_ridge_path *path;
    struct panel by_row; /* the slopes are X' times this */
};

/* Stores the slopes of the columns from `first` on, in their own units, and adds their part of each
 * prediction at the means. */
static void store_slopes(const struct widening *widening, const struct panel *slopes, size_t first,
                         size_t first_penalty, double *at_means)
{
    const moose_ridge_path *path = widening->path;
    const struct scaling s = scaling_from(&widening->rotation->scaling, first);
    for (size_t l = 0; l < slopes->cols; l++) {
        const double *from = column(slopes, l);
        double *to = path->coefficients + (first_penalty + l) * path->size +
                     widening->rotation->options->intercept + first;
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t j = 0; j < slopes->rows; j++) {
            to[j] = from[j] * s.units[j];
            sum += to[j] * (s.origins[j] + s.means[j]);
        }
        at_means[first_penalty + l] += sum;
    }
}

static moose_status widen_strips(void *context, struct reader *reader, void *sums)
{
    const struct widening *widening = context;
    while (moose__read(reader, NULL)) {
        const struct panel strip = predictors_of(reader);
        moose__scale_strip(&widening->rotation->scaling, reader->first, &strip, &strip);
        for (size_t l = 0; l < widening->by_row.cols; l += PENALTY_GROUP) {
            const size_t width = min_size(PENALTY_GROUP, widening->by_row.cols - l);
            const struct panel by_row = columns(&widening->by_row, l, width);
            const struct panel slopes = columns(&reader->spare, 0, width);
            moose__multiply(&strip, &by_row, &slopes);
            store_slopes(widening, &slopes, reader->first, l, sums);
        }
    }
    return MOOSE_OK;
}

static moose_status widen_coefficients(struct job job, const struct rotation *rotation,
                                       moose_ridge_path *path, const double *narrow)
{
    const bool intercept = rotation->options->intercept;
    const bool mapped = rotation->map.data != NULL;
    const size_t span = rotation->design.cols;
    const size_t count = rotation->count;
    const struct panel slopes =
        take_panel(rotation->arena, mapped ? span : rotation->transposed.rows, path->count);
    struct widening widening = {rotation, path, take_panel(rotation->arena, count, path->count)};
    double *at_means = TAKE(rotation->arena, double, padded(path->count));
    TRY(moose__arena_status(rotation->arena));
    for (size_t l = 0; l < path->count; l++) {
        memcpy(column(&slopes, l), narrow + l * (span + intercept) + intercept,
               span * sizeof *narrow);
    }
    if (mapped) {
        moose__multiply(&rotation->map, &slopes, &widening.by_row);
        TRY(moose__sweep_strips(
            job, rotation,
            (struct sweep){.spare_columns = min_size(PENALTY_GROUP, path->count),
                           .products = 2 * (double)path->count / (double)count,
                           .sums_bytes = padded(path->count) * sizeof(double),
                           .context = &widening,
                           .work = widen_strips,
                           .total = at_means}));
    } else {
        TRY(moose__apply_q(job, &rotation->qr, false, &slopes));
        store_slopes(&widening, &slopes, 0, 0, at_means);
    }
    for (size_t l = 0; l < path->count && intercept; l++) {
        path->coefficients[l * path->size] = narrow[l * (span + 1)] - at_means[l];
    }
    return moose__report(job, 1);
}

moose_status moose__fill_wide_ridge_path(moose_ridge_path *path, const struct sample *sample,
                                         size_t count, bool automatic, struct job job)
{
    TRY(moose__check_outcomes(sample, count));
    path->flags |= count < sample->count ? MOOSE_FLAG_ZERO_WEIGHTS : 0U;
    moose_options room;
    job = moose__rotating_job(job, count, sample->x->cols, &room);
    SCRATCH(scratch);
    struct rotation rotation = {.arena = scratch,
                                .sample = sample,
                                .count = count,
                                .most_columns = path->count,
                                .scaling = take_scaling(scratch, sample->x->cols)};
    double *narrow = TAKE(scratch, double, (path->count * count));
    TRY(moose__arena_status(scratch));
    TRY(moose__rotate(moose__job_part(job, 0, 0.5), &rotation));

    const struct panel *design = &rotation.design;
    const struct sample rotated = {
        &(moose_matrix){design->data, count, design->cols, 1, (ptrdiff_t)design->stride},
        &(moose_vector){rotation.y, count, 1}, &(moose_vector){rotation.weights, count, 1}, NULL,
        count};
    moose_options options = without_names(job.options);
    options.standardise = false;
    job.options = &options;
    TRY(moose__fill_ridge_path(path, &rotated, automatic, moose__job_part(job, 0.5, 0.8), narrow));
    for (size_t l = 0; l < path->count; l++) {
        path->flags |= path->penalties[l] == 0 ? MOOSE_FLAG_DEPENDENT_COLUMNS : 0U;
    }
    return widen_coefficients(moose__job_part(job, 0.8, 1), &rotation, path, narrow);
}
