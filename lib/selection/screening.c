#include "selection/screening.h"

#include "base/memory.h"
#include "base/watch.h"
#include "linear/wide/leftmost.h"
#include "linear/wide/rotation.h"

struct screening {
    const struct sample *sample;
    struct layout layout;
    size_t count, *rows; /* those of positive weight */
    double *roots;       /* of their shares of the weight */
};

/* Fills a column of the factor from one of the caller's, and returns its rounding error. */
static double load_column(const struct screening *s, const moose_matrix *x, size_t j, double *out)
{
    double largest = DBL_MIN;
    for (size_t i = 0; i < s->count; i++) {
        out[i] = matrix_at(x, s->rows[i], j);
        largest = at_least(largest, fabs(out[i]));
    }
    const double scale = ldexp(1, -ilogb(largest));
    const double origin = s->layout.intercept ? out[0] * scale : 0;
    double uncentred = 0;
    for (size_t i = 0; i < s->count; i++) {
        const double value = out[i] * scale;
        uncentred += s->roots[i] * value * s->roots[i] * value;
        out[i] = s->roots[i] * (value - origin);
    }
    return ROUNDING * sqrt(uncentred) +
           DBL_EPSILON * (double)s->count * sqrt(dot(out, out, s->count));
}

/* The weighted rows are a factor already, with Q = I. */
static moose_status load_factor(struct job job, struct screening *s, struct arena *arena,
                                struct factor *factor)
{
    const struct sample *sample = s->sample;
    const size_t cols = s->layout.size;
    s->rows = TAKE(arena, size_t, s->count);
    s->roots = TAKE(arena, double, s->count);
    *factor = (struct factor){s->count, cols,
                              moose__take_unset(arena, cols + 1, s->count * sizeof(double)), 0,
                              TAKE(arena, double, cols)};
    TRY(moose__arena_status(arena));
    double heaviest = 0;
    for (size_t i = 0, p = 0; i < sample->count; i++) {
        if (weight_at(sample->weights, i) > 0) {
            heaviest = fmax(heaviest, weight_at(sample->weights, i));
            s->rows[p++] = i;
        }
    }
    for (size_t p = 0; p < s->count; p++) {
        factor->entries[p] = s->roots[p] = sqrt(weight_at(sample->weights, s->rows[p]) / heaviest);
    }
    for (size_t j = s->layout.first; j < cols; j++) {
        factor->noise[j] =
            load_column(s, sample->x, j - s->layout.first, factor->entries + j * s->count);
        TRY(CARRY_ON(s->count));
    }
    const moose_matrix y = as_column(sample->y);
    (void)load_column(s, &y, 0, factor->entries + cols * s->count);
    return moose__report(job, 1);
}

/* Leaves the factor only as many rows as its rank, or a search would try every column in vain. */
static moose_status compress(struct job job, const struct layout *layout,
                             const struct narrowing *leftmost, struct factor *factor)
{
    SCRATCH(scratch);
    struct elimination elimination = moose__elimination(factor, factor->cols, scratch);
    TRY(moose__arena_status(scratch));
    for (size_t j = 0; j < factor->cols; j++) {
        elimination.columns[j] = j;
    }
    moose__start_elimination(&elimination, factor->cols);
    for (size_t c = 0; c < leftmost->rank; c++) {
        (void)moose__eliminate(
            &elimination,
            c < layout->first ? 0 : layout->first + leftmost->kept[c - layout->first]);
        TRY(moose__report(job, (double)c / (double)leftmost->rank));
    }
    for (size_t position = 0; position <= factor->cols; position++) {
        const size_t j = position < factor->cols ? elimination.columns[position] : position;
        memcpy(factor->entries + j * elimination.rank, elimination_column(&elimination, position),
               elimination.rank * sizeof(double));
    }
    factor->rows = elimination.rank;
    return MOOSE_OK;
}

static moose_status mark_useful(struct job job, const struct sample *sample,
                                const moose_search *search, bool *marks)
{
    const size_t predictors = sample->x->cols;
    struct screening s = {.sample = sample,
                          .layout = layout_of(predictors, job.options->intercept),
                          .count = moose__count_rows(sample, SIZE_MAX)};
    TRY(moose__check_outcomes(sample, s.count));
    TRY(moose__check_memory(2 * (double)s.count * (double)predictors));
    TRY(moose__check_wide_values(sample));
    SCRATCH(scratch);
    struct narrowing *leftmost = NULL;
    moose_candidates *all = NEW(scratch, moose_candidates);
    TRY(moose__narrowing_new(predictors, scratch, &leftmost));
    TRY(moose__keep_leftmost(moose__job_part(job, 0, 0.1), sample, s.count, false, leftmost));
    TRY(load_factor(moose__job_part(job, 0.1, 0.15), &s, scratch, &all->factor));
    if (leftmost->rank < s.count) {
        TRY(compress(moose__job_part(job, 0.15, 0.4), &s.layout, leftmost, &all->factor));
    }
    TRY(moose__find_candidates(moose__job_part(job, 0.4, 1), search, &s.layout, all));
    const struct candidate *last = &all->list[all->count - 1];
    moose__mark_columns(&(struct column_list){last->size, last->columns, NULL}, marks);
    moose__mark_columns(
        &(struct column_list){leftmost->rank - s.layout.first, leftmost->kept, NULL}, marks);
    return MOOSE_OK;
}

moose_status moose__screen_columns(struct job job, const struct sample *sample,
                                   const moose_search *search, struct arena *arena,
                                   moose_candidates *candidates, moose_search *narrow)
{
    const size_t predictors = sample->x->cols;
    bool *marks = TAKE(arena, bool, predictors);
    size_t *places = TAKE(arena, size_t, predictors);
    size_t *forced = TAKE(arena, size_t, search->forced.count);
    TRY(moose__arena_status(arena));
    TRY(mark_useful(job, sample, search, marks));
    const size_t count = moose__mark_blocks(search, predictors, marks);
    size_t *blocks = TAKE(arena, size_t, count);
    size_t *used = TAKE(&candidates->arena, size_t, count);
    TRY(moose__arena_status(arena));
    TRY(moose__arena_status(&candidates->arena));
    for (size_t j = 0, at = 0; j < predictors; j++) {
        if (marks[j]) {
            used[places[j] = at] = j;
            blocks[at++] = places[search->blocks ? search->blocks[j] : j];
        }
    }
    for (size_t i = 0; i < search->forced.count; i++) {
        forced[i] = places[search->forced.columns[i]];
    }
    candidates->screened = (struct screened){predictors, count, used};
    *narrow = *search;
    narrow->forced.columns = forced;
    narrow->blocks = search->blocks ? blocks : NULL;
    narrow->labelled = count;
    return MOOSE_OK;
}
