/* The passes that downdate folds. Runs of folds take one of two routes, by size.
 *
 * Large folds go in batches: one pass sums them, and another applies their fits. A block takes the
 * same fraction of each fold in the batch, so shuffled folds share the stretch of x that is in the
 * cache. Other folds are each done whole, by the block in which they start. */
#include "selection/downdate.h"

#include "base/watch.h"
#include "kernels/kernels.h"

#include <string.h>

enum {
    LARGE_ROWS = 2048, /* more would not stay in the cache between a fold's two readings */
    MAX_BATCH = 32,
    BATCH_DOUBLES = 1 << 16, /* a block's sums are cleared and merged, so they must stay small */
    /* A fold of m rows is small while its 2 m^2 k plain steps cost less than a factorisation. */
    LEAST_SMALL_ROWS = 16,
    MOST_SMALL_ROWS = 256,
    /* With more columns, a factorisation for every row would keep a block from reporting for long.
     */
    HEAVY_COLUMNS = 96
};

static const double FACTORING_NANOSECONDS = 0.02; /* times the cube of the columns */

struct run {
    const struct downdating *downdating;
    size_t first, end;        /* of the folds */
    struct sample sample;     /* their rows */
    size_t small_rows, batch; /* the most rows of a small fold, and large folds of a batch */
    size_t stride;            /* doubles to a downdate */
    double *downdates;        /* a batch's */
    double *totals;           /* a batch's: each fold's SSE by model, then its weight */
    struct panel spare;
};

static size_t position_of(const struct run *run, size_t fold)
{
    const size_t *starts = run->downdating->validation->folds->starts;
    return starts[fold] - starts[run->first];
}

static void aim(struct reader *reader, size_t first, size_t end)
{
    reader->begin = reader->next = first;
    reader->end = end;
}

static bool read_rows(const struct run *run, struct reader *reader)
{
    return read_for_chain(run->downdating->chain, reader);
}

/* Adds some rows of the panel, whose held-out residuals are spare columns, to a fold's totals. */
static inline void add_errors(const struct run *run, const struct reader *reader, size_t fold,
                              size_t first, size_t count, double *totals)
{
    const struct validation *validation = run->downdating->validation;
    const struct outline *outline = &validation->chain->outline;
    const struct units units = units_of(validation->chain);
    if (run->downdating->losses->states[fold] == LOSS_ASSUMED) {
        moose__erase_lost_rows(run->downdating, reader, first, count);
    }
    double weight = 0;
    for (size_t i = first; i < first + count; i++) {
        if (validation->scored == NULL ||
            vector_at(validation->scored, reader->sample.index[reader->first + i]) > 0) {
            weight += reader->weight[i];
            continue;
        }
        for (size_t model = 0; model < outline->models; model++) {
            column(&reader->spare, outline->lengths[model])[i] = 0;
        }
    }
    for (size_t model = 0; model < outline->models; model++) {
        const double *own = column(&reader->spare, outline->lengths[model]) + first;
        totals[model] += dot(own, own, count);
    }
    const double *residual = column(&reader->spare, outline->lengths[outline->models - 1]) + first;
    totals[outline->models] += weight * units.root * units.root;
    for (size_t i = 0; validation->rows.residuals != NULL && i < count; i++) {
        const size_t row = reader->sample.index[reader->first + first + i];
        const double held_out =
            residual[i] / (reader->root[first + i] * units.root * units.outcome);
        validation->rows.residuals[row] = held_out;
        validation->rows.predictions[row] = vector_at(reader->sample.y, row) - held_out;
    }
}

static void apply_fit(const struct run *run, struct reader *reader, size_t fold,
                      const struct downdate *downdate, double *totals)
{
    while (read_rows(run, reader)) {
        const struct panel z = weighted_chain_rows(run->downdating->chain, reader);
        moose__apply_downdate(run->downdating, fold, downdate, &z, &reader->spare);
        add_errors(run, reader, fold, 0, z.rows, totals);
    }
}

static void finish_fold(const struct run *run, size_t fold, double *totals,
                        struct mean_error *means)
{
    const struct validation *validation = run->downdating->validation;
    const size_t models = validation->chain->outline.models;
    if (!validation->refit[fold]) {
        count_fold(validation, fold, totals[models], totals, means);
    }
    for (size_t i = 0; i <= models; i++) {
        totals[i] = 0;
    }
}

/* Its spare columns start with the residuals of every length. */
static struct sweep run_sweep(struct run *run)
{
    const struct chain *chain = run->downdating->chain;
    struct sweep sweep =
        moose__chain_sweep(chain, &run->sample, chain->basis.layout.size + AFTER_COUNT);
    sweep.context = run;
    return sweep;
}

/* Batches of large folds */

static void aim_at_share(const struct run *run, struct reader *reader, size_t fold, size_t begin,
                         size_t end)
{
    const size_t start = position_of(run, fold);
    const double size = (double)(position_of(run, fold + 1) - start);
    const double rows = (double)run->sample.count;
    aim(reader, start + (size_t)((double)begin / rows * size),
        start + (size_t)((double)end / rows * size));
}

/* Memory serves a stretch of x much faster in order than fold by fold, so a block whose rows fill
 * most of one fetches it first. */
static void fetch_stretch(const struct run *run, struct reader *reader, size_t begin, size_t end)
{
    size_t low = SIZE_MAX;
    size_t high = 0;
    for (size_t fold = run->first; fold < run->end; fold++) {
        aim_at_share(run, reader, fold, begin, end);
        if (reader->begin < reader->end) {
            low = min_size(low, run->sample.index[reader->begin]);
            high = max_size(high, run->sample.index[reader->end - 1] + 1);
        }
    }
    if (low < high && high - low <= 3 * (end - begin)) {
        struct lookahead ahead;
        moose__look_ahead(&ahead, run->downdating->validation->sample, low, high - low);
        fetch_lines(&ahead, SIZE_MAX);
    }
}

static struct downdate downdate_of(const struct run *run, double *downdates, size_t fold)
{
    return moose__downdate_over(run->downdating->chain,
                                downdates + (fold - run->first) * run->stride);
}

static size_t totals_stride(const struct run *run)
{
    return padded(run->downdating->chain->outline.models + 1);
}

static moose_status sum_shares(void *context, struct reader *reader, void *sums)
{
    const struct run *run = context;
    const size_t begin = reader->begin;
    const size_t end = reader->end;
    fetch_stretch(run, reader, begin, end);
    for (size_t fold = run->first; fold < run->end; fold++) {
        const struct downdate downdate = downdate_of(run, sums, fold);
        aim_at_share(run, reader, fold, begin, end);
        while (read_rows(run, reader)) {
            (void)moose__add_to_downdate(run->downdating, reader, &downdate);
        }
    }
    return MOOSE_OK;
}

static moose_status apply_shares(void *context, struct reader *reader, void *sums)
{
    const struct run *run = context;
    const size_t begin = reader->begin;
    const size_t end = reader->end;
    fetch_stretch(run, reader, begin, end);
    for (size_t fold = run->first; fold < run->end; fold++) {
        const struct downdate downdate = downdate_of(run, run->downdates, fold);
        if (!run->downdating->validation->refit[fold]) {
            aim_at_share(run, reader, fold, begin, end);
            apply_fit(run, reader, fold, &downdate,
                      (double *)sums + (fold - run->first) * totals_stride(run));
        }
    }
    return MOOSE_OK;
}

static moose_status sweep_shares(struct job job, const struct run *run, struct sweep *sweep,
                                 double *total, size_t stride)
{
    sweep->sums_bytes = (run->end - run->first) * stride * sizeof(double);
    sweep->total = memset(total, 0, sweep->sums_bytes);
    return moose__sweep(job, sweep);
}

static moose_status do_batch(struct job job, struct run *run)
{
    struct sweep sweep = run_sweep(run);
    sweep.work = sum_shares;
    TRY(sweep_shares(moose__job_part(job, 0, 0.6), run, &sweep, run->downdates, run->stride));
    for (size_t fold = run->first; fold < run->end; fold++) {
        const struct downdate downdate = downdate_of(run, run->downdates, fold);
        TRY(moose__solve_downdate(moose__job_part(job, 0.6, 0.6), run->downdating, fold, &downdate,
                                  &run->spare));
    }
    sweep.work = apply_shares;
    TRY(sweep_shares(moose__job_part(job, 0.6, 1), run, &sweep, run->totals, totals_stride(run)));
    for (size_t fold = run->first; fold < run->end; fold++) {
        finish_fold(run, fold, run->totals + (fold - run->first) * totals_stride(run),
                    run->downdating->validation->means);
    }
    return MOOSE_OK;
}

/* Whole folds */

/* It lies over a block's sums, of which only the means are merged. */
struct workspace {
    struct mean_error *means;
    double *totals, *downdate, *spare;
};

static size_t mean_doubles(const struct run *run)
{
    return padded(run->downdating->chain->outline.models * sizeof(struct mean_error) /
                  sizeof(double));
}

static moose_status do_medium_fold(const struct run *run, struct reader *reader, size_t fold,
                                   const struct workspace *workspace)
{
    const struct downdate downdate = downdate_of(run, workspace->downdate, run->first);
    const struct panel spare = panel_over(workspace->spare, run->spare.rows, run->spare.cols);
    memset(workspace->downdate, 0, run->stride * sizeof(double));
    aim(reader, position_of(run, fold), position_of(run, fold + 1));
    struct panel z = {0};
    while (read_rows(run, reader)) {
        z = moose__add_to_downdate(run->downdating, reader, &downdate);
    }
    TRY(moose__solve_downdate(moose__job(NULL), run->downdating, fold, &downdate, &spare));
    if (z.rows == reader->end - reader->begin) {
        moose__apply_downdate(run->downdating, fold, &downdate, &z, &reader->spare);
        add_errors(run, reader, fold, 0, z.rows, workspace->totals);
    } else {
        moose__rewind(reader);
        apply_fit(run, reader, fold, &downdate, workspace->totals);
    }
    finish_fold(run, fold, workspace->totals, workspace->means);
    return MOOSE_OK;
}

/* They share one panel. */
static void do_small_folds(const struct run *run, struct reader *reader, size_t first, size_t end,
                           const struct workspace *workspace)
{
    const struct chain *chain = run->downdating->chain;
    const size_t size = chain->basis.layout.size;
    const bool one_model = chain->outline.lengths[0] == size;
    double *leverage = column(&reader->spare, size + AFTER_WORK);
    aim(reader, position_of(run, first), position_of(run, end));
    (void)read_rows(run, reader);
    const struct panel z = weighted_chain_rows(chain, reader);
    const struct panel design = columns(&z, 0, size);
    moose__prefix_residuals(chain, &z, chain->effects, &reader->spare);
    moose__whitened_squares(&chain->basis, &design, leverage);
    for (size_t fold = first; fold < end; fold++) {
        const size_t row = position_of(run, fold) - reader->first;
        const size_t rows = group_size(run->downdating->validation->folds, fold);
        if (size > HEAVY_COLUMNS &&
            CARRY_ON((double)(rows * rows * size) / ROW_GROUP) != MOOSE_OK) {
            return;
        }
        if (!(rows == 1 && one_model &&
              downdate_row(run->downdating, fold, leverage[row],
                           column(&reader->spare, size) + row))) {
            moose__downdate_small(run->downdating, fold, &z, row, &reader->spare, workspace->spare);
        }
        add_errors(run, reader, fold, row, rows, workspace->totals);
        finish_fold(run, fold, workspace->totals, workspace->means);
    }
}

/* The first fold that starts at or after a position. */
static size_t fold_from(const struct run *run, size_t position)
{
    size_t low = run->first;
    for (size_t high = run->end; low < high;) {
        const size_t middle = (low + high) / 2;
        if (position_of(run, middle) < position) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static moose_status do_whole_folds(void *context, struct reader *reader, void *sums)
{
    const struct run *run = context;
    const struct groups *folds = run->downdating->validation->folds;
    struct workspace workspace = {.means = sums, .totals = (double *)sums + mean_doubles(run)};
    workspace.downdate = workspace.totals + totals_stride(run);
    workspace.spare = workspace.downdate + run->stride;
    const size_t end = fold_from(run, reader->end);
    for (size_t fold = fold_from(run, reader->begin); fold < end;) {
        size_t next = fold;
        while (next < end && group_size(folds, next) <= run->small_rows &&
               folds->starts[next + 1] - folds->starts[fold] <= reader->height) {
            next++;
        }
        if (next > fold) {
            do_small_folds(run, reader, fold, next, &workspace);
            fold = next;
        } else {
            TRY(do_medium_fold(run, reader, fold++, &workspace));
        }
    }
    return MOOSE_OK;
}

static void merge_means(void *context, const void *sums)
{
    const struct validation *validation = ((const struct run *)context)->downdating->validation;
    merge_mean_errors(validation->means, sums, validation->chain->outline.models);
}

static moose_status sweep_whole_folds(struct job job, struct run *run)
{
    struct sweep sweep = run_sweep(run);
    const size_t spare = max_size(run->stride, padded(run->small_rows) * (run->small_rows + 1));
    sweep.sums_bytes =
        (mean_doubles(run) + totals_stride(run) + run->stride + spare) * sizeof(double);
    const double rows = (double)run->sample.count / (double)(run->end - run->first);
    if (run->spare.cols > HEAVY_COLUMNS && rows > (double)run->small_rows) {
        sweep.nanoseconds = FACTORING_NANOSECONDS * pow((double)run->spare.cols, 3) / rows;
    }
    sweep.work = do_whole_folds;
    sweep.merge = merge_means;
    return moose__sweep(job, &sweep);
}

moose_status moose__downdate_folds(struct job job, const struct validation *validation,
                                   struct losses *losses)
{
    SCRATCH(arena);
    const struct groups *folds = validation->folds;
    const size_t cols = validation->chain->basis.layout.cols;
    const bool standardise = validation->fitter->penalty.standardise;
    const size_t large_rows = standardise && cols > HEAVY_COLUMNS ? 0 : LARGE_ROWS;
    struct downdating downdating;
    TRY(moose__start_downdating(validation, losses, arena, &downdating));
    struct run run = {
        .downdating = &downdating,
        .sample = *validation->sample,
        .small_rows =
            standardise ? 0 : min_size(max_size(cols / 4, LEAST_SMALL_ROWS), MOST_SMALL_ROWS),
        .stride = moose__downdate_doubles(validation->chain),
        .spare = take_panel(arena, cols, cols)};
    run.batch =
        min_size(max_size(BATCH_DOUBLES / run.stride, 1), min_size(MAX_BATCH, folds->count));
    run.downdates = TAKE_UNSET(arena, double, run.batch *run.stride);
    run.totals = TAKE_UNSET(arena, double, run.batch *totals_stride(&run));
    TRY(moose__arena_status(arena));

    for (; run.first < folds->count; run.first = run.end) {
        const bool large = group_size(folds, run.first) > large_rows;
        const size_t limit = large ? min_size(run.first + run.batch, folds->count) : folds->count;
        while (run.end < limit && (group_size(folds, run.end) > large_rows) == large) {
            run.end++;
        }
        run.sample.index = folds->rows + folds->starts[run.first];
        run.sample.count = position_of(&run, run.end);
        const struct job part = job_share(job, folds->starts[run.first], folds->starts[run.end],
                                          folds->starts[folds->count]);
        TRY(large ? do_batch(part, &run) : sweep_whole_folds(part, &run));
    }
    return MOOSE_OK;
}
