#include "selection/losses.h"

#include "kernels/vectorised.h"

#include <string.h>

/* A row keeps a relation if its terms cancel to this share, which allows for the rounding error in
 * coefficients that a factorisation has found. One term alone must be 0 exactly. */
static const double RELATION_TOLERANCE = 1e-10;

enum {
    SLICE = 512 /* directions to a pass, so that a block stays short however many terms they have */
};

enum {
    SUM,
    MAGNITUDE,
    SPARE_COLUMNS
};

void moose__take_losses(const struct validation *validation, struct arena *arena,
                        struct losses *losses)
{
    /* Each takes 1 from the sum of the leverages. */
    const size_t size = validation->chain->basis.layout.size;
    losses->list = TAKE_UNSET(arena, struct loss, size);
    losses->directions =
        panel_over(TAKE_UNSET(arena, double, panel_doubles(size, size)), size, size);
    losses->states = TAKE(arena, uint8_t, validation->folds->count);
    losses->reach = TAKE_UNSET(arena, double, validation->sample->count);
    atomic_init(&losses->count, 0);
}

double *moose__assume_loss(struct losses *losses, size_t fold, size_t length)
{
    if (losses->states[fold] == LOSS_DISPROVED) {
        return NULL;
    }
    const size_t slot = atomic_fetch_add(&losses->count, 1);
    if (slot >= losses->directions.cols) {
        return NULL;
    }
    losses->states[fold] = LOSS_ASSUMED;
    losses->list[slot] = (struct loss){fold, length};
    return memset(column(&losses->directions, slot), 0, losses->directions.stride * sizeof(double));
}

struct check {
    const struct validation *validation;
    const struct loss *list;
    struct panel relations; /* a column for each, of coefficients on the chain's raw columns */
    size_t *fold_of;        /* by row; SIZE_MAX at weight 0 */
    double *reach;          /* by row: as the relations have it */
};

struct evaluation {
    const struct check *check;
    const struct reader *reader;
    size_t slot;
    bool broken;
};

static inline bool breaks(double sum, double magnitude)
{
    return !(fabs(sum) <= RELATION_TOLERANCE * magnitude);
}

static size_t source_of(const struct chain *chain, size_t j)
{
    return chain->sources ? chain->sources[j] : j;
}

/* With an intercept, the terms are differences from a row of another fold, which are exact where a
 * mean would not be. */
VECTORISED(evaluate, struct evaluation *, evaluation)
{
    const struct validation *validation = evaluation->check->validation;
    const struct layout *layout = &validation->chain->basis.layout;
    const struct reader *reader = evaluation->reader;
    const struct loss *loss = &evaluation->check->list[evaluation->slot];
    const double *coefficients = column(&evaluation->check->relations, evaluation->slot);
    const size_t other = validation->folds->rows[validation->folds->starts[loss->fold == 0]];
    const size_t rows = reader->values.rows;
    double *sum = column(&reader->spare, SUM);
    double *magnitude = column(&reader->spare, MAGNITUDE);
    moose__clear_panel(&reader->spare);
    for (size_t j = layout->first; j < loss->length; j++) {
        const double coefficient = coefficients[j];
        if (coefficient == 0) {
            continue;
        }
        const size_t source = source_of(validation->chain, j);
        const double *values = column(&reader->values, source);
        const double origin =
            layout->intercept ? matrix_at(validation->sample->x, other, source - 1) : 0;
#pragma omp simd
        for (size_t i = 0; i < rows; i++) {
            const double term = coefficient * (values[i] - origin);
            sum[i] += term;
            magnitude[i] += fabs(term);
        }
    }
    double broken = 0;
#pragma omp simd reduction(+ : broken)
    for (size_t i = 0; i < rows; i++) {
        broken += breaks(sum[i], magnitude[i]) ? 1 : 0;
    }
    evaluation->broken = broken > 0;
}

/* Counts, for each relation, the rows of other folds that break it. */
static moose_status check_block(void *context, struct reader *reader, void *sums)
{
    const struct check *check = context;
    while (moose__read(reader, NULL)) {
        for (size_t slot = 0; slot < check->relations.cols; slot++) {
            const struct loss *loss = &check->list[slot];
            struct evaluation evaluation = {check, reader, slot, false};
            evaluate(&evaluation);
            for (size_t i = 0, row = reader->first; evaluation.broken && row < reader->next;
                 i++, row++) {
                if (!breaks(column(&reader->spare, SUM)[i], column(&reader->spare, MAGNITUDE)[i])) {
                    continue;
                }
                if (check->fold_of[row] == loss->fold) {
                    check->reach[row] = at_most(check->reach[row], (double)loss->length - 1);
                } else {
                    ((double *)sums)[slot] += check->fold_of[row] != SIZE_MAX;
                }
            }
        }
    }
    return MOOSE_OK;
}

static void find_relations(const struct check *check, const struct panel *directions)
{
    const struct chain *chain = check->validation->chain;
    const struct panel *map = &chain->basis.map;
    moose__multiply(PANEL(map->data, directions->rows, directions->rows, map->stride), directions,
                    &check->relations);
    for (size_t j = chain->basis.layout.first; j < directions->rows; j++) {
        const double norm = column_norm(&check->validation->fitter->moments, source_of(chain, j));
        for (size_t slot = 0; slot < directions->cols; slot++) {
            double *coefficient = column(&check->relations, slot) + j;
            const bool matters = fabs(*coefficient) * norm > LEAST_PART;
            *coefficient = matters ? *coefficient * chain->basis.frame.scale[j] : 0;
        }
    }
}

static moose_status check_slice(struct job job, struct check *check, const struct losses *losses,
                                size_t first, size_t count)
{
    const struct panel directions = columns(&losses->directions, first, count);
    _Alignas(ALIGNMENT) double broken[SLICE] = {0};
    check->list = losses->list + first;
    check->relations.cols = count;
    find_relations(check, &directions);
    TRY(moose__sweep(job, &(struct sweep){.sample = check->validation->sample,
                                          .layout = &check->validation->chain->model->basis.layout,
                                          .spare_columns = SPARE_COLUMNS,
                                          .sums_bytes = padded(count) * sizeof(double),
                                          .context = check,
                                          .work = check_block,
                                          .total = broken}));
    for (size_t slot = 0; slot < count; slot++) {
        if (broken[slot] > 0) {
            losses->states[check->list[slot].fold] = LOSS_DISPROVED;
        }
    }
    return MOOSE_OK;
}

moose_status moose__check_losses(struct job job, const struct validation *validation,
                                 const struct losses *losses, bool *disproved)
{
    const struct groups *folds = validation->folds;
    const size_t rows = validation->sample->count;
    const size_t size = losses->directions.rows;
    const size_t count = min_size(atomic_load(&losses->count), size);
    *disproved = false;
    if (count == 0) {
        return MOOSE_OK;
    }
    SCRATCH(scratch);
    struct check check = {.validation = validation,
                          .relations = take_panel(scratch, size, min_size(count, SLICE)),
                          .fold_of = TAKE_UNSET(scratch, size_t, rows),
                          .reach = TAKE_UNSET(scratch, double, rows)};
    TRY(moose__arena_status(scratch));
    for (size_t row = 0; row < rows; row++) {
        check.fold_of[row] = SIZE_MAX;
        check.reach[row] = (double)size;
    }
    TRY(moose__report(job, 0));
    for (size_t fold = 0; fold < folds->count; fold++) {
        for (size_t p = folds->starts[fold]; p < folds->starts[fold + 1]; p++) {
            check.fold_of[folds->rows[p]] = fold;
        }
    }
    for (size_t first = 0; first < count; first += SLICE) {
        const size_t end = min_size(first + SLICE, count);
        TRY(check_slice(job_share(job, first, end, count), &check, losses, first, end - first));
    }
    for (size_t row = 0; row < rows; row++) {
        const size_t fold = check.fold_of[row];
        if (fold != SIZE_MAX && !validation->refit[fold] && losses->states[fold] != LOSS_NONE &&
            (losses->states[fold] == LOSS_DISPROVED || check.reach[row] != losses->reach[row])) {
            losses->states[fold] = LOSS_DISPROVED;
            *disproved = true;
        }
    }
    return MOOSE_OK;
}
