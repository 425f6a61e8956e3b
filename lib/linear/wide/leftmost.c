#include "linear/wide/leftmost.h"

#include "linear/fitter.h"

enum {
    LEAST_BATCH = 16 /* columns; fewer would not repay a fitter's fixed costs */
};

struct keeping {
    const struct sample *sample;
    struct narrowing *narrowing;
    size_t *rows; /* those of positive weight */
    size_t count, most, kept;
    struct panel design; /* the kept columns, and then a batch */
    size_t *sources;     /* the predictor in each of its columns */
    double *weights;
};

/* A relation is in the frame of its own batch, and is stored in that of each column's first. */
static void store_relation(const struct keeping *k, const struct basis *basis, size_t c,
                           const size_t *places)
{
    const struct layout *layout = &basis->layout;
    const struct narrowing *narrowing = k->narrowing;
    const size_t j = k->sources[c];
    const double *terms = column(&basis->map, layout->first + c);
    double constant = layout->intercept ? terms[0] * basis->frame.scale[0] : 0;
    for (size_t i = 0; i < c; i++) {
        const size_t other = k->sources[i];
        if (places[i] != SIZE_MAX) {
            const double scale = basis->frame.scale[layout->first + i];
            const double moved =
                narrowing->scaling.origins[other] - basis->frame.centre[layout->first + i];
            *strips_element(&narrowing->rows, j, places[i]) =
                terms[layout->first + i] * (scale / narrowing->scaling.units[other]);
            constant += terms[layout->first + i] * (moved * scale);
        }
    }
    *strips_element(&narrowing->rows, j, k->most) = constant;
    narrowing->strictness[j] = 1 / fmax(basis->rounding[layout->first + c], DBL_MIN);
}

static moose_status judge_batch(struct job job, struct keeping *k, size_t cols)
{
    struct narrowing *narrowing = k->narrowing;
    const struct sample batch = {
        &(moose_matrix){k->design.data, k->count, cols, 1, (ptrdiff_t)k->design.stride},
        &(moose_vector){&(double){0}, k->count, 0},
        k->sample->weights ? &(moose_vector){k->weights, k->count, 1} : NULL, NULL, k->count};
    SCRATCH(scratch);
    size_t *places = TAKE(scratch, size_t, cols); /* among the kept */
    struct fitter *fitter = NULL;
    TRY(moose__fitter_new(cols, job.options, scratch, &fitter));
    TRY(moose__run_fitter(job, fitter, &batch, STAGE_RESIDUALS));
    const struct basis *basis = &fitter->fit->model.basis;
    const size_t first = basis->layout.first;
    const size_t known = k->kept;
    for (size_t c = 0; c < cols; c++) {
        const size_t j = k->sources[c];
        places[c] = c < known ? c : SIZE_MAX;
        if (c < known) {
            continue;
        }
        narrowing->scaling.origins[j] = basis->frame.centre[first + c];
        narrowing->scaling.units[j] = basis->frame.scale[first + c];
        if (basis->role[first + c] == ROLE_KEPT && k->kept < k->most) {
            narrowing->role[j] = ROLE_KEPT;
            narrowing->kept[places[c] = k->kept++] = j;
        } else if (basis->role[first + c] != ROLE_KEPT && narrowing->rows.data != NULL) {
            store_relation(k, basis, c, places);
        }
    }
    return MOOSE_OK;
}

static void load_column(const struct keeping *k, size_t c, size_t j)
{
    k->sources[c] = j;
    for (size_t i = 0; i < k->count; i++) {
        column(&k->design, c)[i] = matrix_at(k->sample->x, k->rows[i], j);
    }
}

static moose_status judge_columns(struct job job, struct keeping *k)
{
    struct narrowing *narrowing = k->narrowing;
    const size_t predictors = narrowing->predictors;
    for (size_t next = 0; next < predictors && (narrowing->rows.data || k->kept < k->most);) {
        const size_t from = next;
        const size_t known = k->kept;
        size_t cols = known;
        for (; cols < k->design.cols && next < predictors; next++) {
            if (narrowing->role[next] != ROLE_OMITTED) {
                load_column(k, cols++, next);
            }
        }
        TRY(judge_batch(job_share(job, from, next, predictors), k, cols));
        for (size_t c = known; c < k->kept; c++) {
            load_column(k, c, narrowing->kept[c]);
        }
    }
    return moose__report(job, 1);
}

moose_status moose__keep_leftmost(struct job job, const struct sample *sample, size_t count,
                                  bool relations, struct narrowing *narrowing)
{
    const size_t predictors = narrowing->predictors;
    const bool *omitted = job.options->omitted;
    size_t used = 0;
    for (size_t j = 0; j < predictors; j++) {
        narrowing->role[j] = omitted && omitted[j] ? ROLE_OMITTED : ROLE_DEPENDENT;
        used += narrowing->role[j] != ROLE_OMITTED;
    }
    const size_t most = min_size(count - job.options->intercept, used);
    const size_t width = most + max_size(most, LEAST_BATCH);
    SCRATCH(scratch);
    struct keeping k = {.sample = sample,
                        .narrowing = narrowing,
                        .rows = TAKE(scratch, size_t, count),
                        .most = most,
                        .design = take_panel(scratch, count, width),
                        .sources = TAKE(scratch, size_t, width),
                        .weights = TAKE(scratch, double, count)};
    narrowing->kept = TAKE(&narrowing->arena, size_t, most);
    if (relations) {
        narrowing->rows = moose__take_strips(&narrowing->arena, predictors, most + 1, true);
        narrowing->strictness = TAKE(&narrowing->arena, double, predictors);
    }
    TRY(moose__arena_status(scratch));
    TRY(moose__arena_status(&narrowing->arena));
    for (size_t i = 0; i < sample->count; i++) {
        if (weight_at(sample->weights, i) > 0) {
            k.weights[k.count] = weight_at(sample->weights, i);
            k.rows[k.count++] = i;
        }
    }
    const moose_options options = without_names(job.options);
    job.options = &options;
    TRY(judge_columns(job, &k));
    narrowing->rank = k.kept + options.intercept;
    for (size_t j = 0; relations && j < predictors; j++) {
        *strips_element(&narrowing->rows, j, k.kept) = *strips_element(&narrowing->rows, j, most);
    }
    narrowing->rows.cols = k.kept + 1;
    return MOOSE_OK;
}
