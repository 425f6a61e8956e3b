#include "assessment/extent.h"

#include "kernels/vectorised.h"

#include <string.h>

/* A row stands apart if it has a fifth of the say in its own fit, four times the usual, and
 * more than normal predictors would give. */
static const double APART_LEVERAGE = 0.2;
static const double APART_MULTIPLE = 4;
/* Among fewer rows, a gap as wide as the rest of the range is no surprise. */
static const double LEAST_ROWS_TO_TRIM = 10;
/* Bounds leave this share of the range at each end, since with many columns an ordinary row is
 * often a little beyond the training rows in one. */
static const double MARGIN = 0.25;

/* By Laurent and Massart's bound, about one chi-squared draw in n, or fewer, is as large. */
static double normal_limit(double df, double rows)
{
    const double tail = log(rows);
    return (df + 2 * sqrt(df * tail) + 2 * tail) / rows;
}

double moose__apart_leverage(double variance_df, double rows)
{
    return fmax(fmax(APART_LEVERAGE, APART_MULTIPLE * variance_df / rows),
                normal_limit(variance_df, rows));
}

bool moose__has_long_tail(const struct summary *summary)
{
    return summary->max_leverage > normal_limit(summary->variance_df, summary->count);
}

struct passing {
    const struct assessed_rows *rows;
    double apart, *out;
};

VECTORISED(pass_over_apart, const struct passing *, passing)
{
    const struct assessed_rows in = *passing->rows;
    const size_t rows = padded(in.reader->values.rows);
    const double *weight = in.reader->weight;
    const double *known = in.variance ? in.variance : weight;
    const double given = in.variance != NULL;
    const double apart = passing->apart;
    double *out = passing->out;
#pragma omp simd
    for (size_t i = 0; i < rows; i++) {
        const double plain = in.results.leverage[i] / weight[i];
        const double stored = known[i];
        const double variance = given != 0 ? stored : plain;
        out[i] = variance <= apart ? variance : 0;
    }
}

void moose__widen_leverage(const struct summary *summary, const struct assessed_rows *rows,
                           double *spare, struct range *variances)
{
    const double apart = moose__apart_leverage(summary->variance_df, summary->count);
    pass_over_apart(&(struct passing){rows, apart / mean_weight(summary), spare});
    moose__kernels()->widen(spare, rows->reader->weight, rows->reader->values.rows, variances);
}

void moose__start_extremes(struct extremes *extremes, size_t count)
{
    for (size_t j = 0; j < count; j++) {
        extremes[j] = (struct extremes){{INFINITY, -INFINITY}, {INFINITY, -INFINITY}};
    }
}

static inline void admit(struct extremes *e, double low, double high)
{
    e->inner.least = at_most(e->inner.least, at_least(e->outer.least, low));
    e->outer.least = at_most(e->outer.least, low);
    e->inner.greatest = at_least(e->inner.greatest, at_most(e->outer.greatest, high));
    e->outer.greatest = at_least(e->outer.greatest, high);
}

void moose__track_extremes(const struct panel *x, const double *weight, struct extremes *extremes)
{
    for (size_t j = 0; j < x->cols; j++) {
        const double *values = column(x, j);
        struct extremes found = extremes[j];
        struct range range = found.inner;
        moose__kernels()->widen(values, weight, x->rows, &range);
        if (range.least == found.inner.least && range.greatest == found.inner.greatest) {
            continue;
        }
        for (size_t i = 0; i < x->rows; i++) {
            if (weight[i] > 0 && is_outside(found.inner, values[i])) {
                admit(&found, values[i], values[i]);
            }
        }
        extremes[j] = found;
    }
}

void moose__merge_extremes(const struct extremes *part, size_t count, struct extremes *total)
{
    for (size_t j = 0; j < count; j++) {
        admit(&total[j], part[j].outer.least, part[j].outer.greatest);
        admit(&total[j], part[j].inner.least, part[j].inner.greatest);
    }
}

struct range moose__bounds_of(const struct extremes *extremes, double rows)
{
    const struct range inner = extremes->inner;
    const double gap = rows < LEAST_ROWS_TO_TRIM ? INFINITY : inner.greatest - inner.least;
    struct range kept = extremes->outer;
    kept.least = inner.least - kept.least > gap ? inner.least : kept.least;
    kept.greatest = kept.greatest - inner.greatest > gap ? inner.greatest : kept.greatest;
    const double margin = MARGIN * (kept.greatest - kept.least);
    return (struct range){kept.least - margin, kept.greatest + margin};
}

struct crossing {
    const struct panel *strip;
    struct range *bounds;
};

VECTORISED(bound_rows, const struct crossing *, crossing)
{
    const struct panel strip = *crossing->strip;
    for (size_t first = 0; first < strip.rows; first += ROW_GROUP) {
        double ends[4][ROW_GROUP];
        for (size_t j = 0; j < ROW_GROUP; j++) {
            ends[0][j] = ends[2][j] = INFINITY;
            ends[1][j] = ends[3][j] = -INFINITY;
        }
        for (size_t i = 0; i < strip.cols; i++) {
            const double *values = column(&strip, i) + first;
#pragma omp simd
            for (size_t j = 0; j < ROW_GROUP; j++) {
                ends[2][j] = at_most(ends[2][j], at_least(ends[0][j], values[j]));
                ends[0][j] = at_most(ends[0][j], values[j]);
                ends[3][j] = at_least(ends[3][j], at_most(ends[1][j], values[j]));
                ends[1][j] = at_least(ends[1][j], values[j]);
            }
        }
        for (size_t j = 0; j < min_size(ROW_GROUP, strip.rows - first); j++) {
            const struct extremes found = {{ends[0][j], ends[1][j]}, {ends[2][j], ends[3][j]}};
            crossing->bounds[first + j] = moose__bounds_of(&found, (double)strip.cols);
        }
    }
}

void moose__bounds_across(const struct panel *strip, struct range *bounds)
{
    bound_rows(&(struct crossing){strip, bounds});
}

struct tracking {
    size_t count;
    struct extremes *extremes;
};

static moose_status track_block(void *context, struct reader *reader, void *sums)
{
    const size_t count = ((const struct tracking *)context)->count;
    moose__start_extremes(sums, count);
    while (moose__read(reader, NULL)) {
        const struct panel x = predictors_of(reader);
        moose__track_extremes(&x, reader->weight, sums);
    }
    return MOOSE_OK;
}

static void merge_block(void *context, const void *sums)
{
    const struct tracking *tracking = context;
    moose__merge_extremes(sums, tracking->count, tracking->extremes);
}

moose_status moose__find_bounds(struct job job, const struct sample *sample, struct range *bounds)
{
    const struct layout layout = layout_of(sample->x->cols, true);
    SMALL_SCRATCH(scratch);
    struct tracking tracking = {layout.predictors,
                                TAKE(scratch, struct extremes, layout.predictors)};
    struct sweep sweep = {.sample = sample,
                          .layout = &layout,
                          .sums_bytes = tracking.count * sizeof(struct extremes),
                          .context = &tracking,
                          .work = track_block,
                          .merge = merge_block};
    TRY(moose__arena_status(scratch));
    moose__start_extremes(tracking.extremes, tracking.count);
    TRY(moose__sweep(job, &sweep));
    for (size_t j = 0; j < tracking.count; j++) {
        bounds[j] = moose__bounds_of(&tracking.extremes[j], (double)sweep.tally.counted);
    }
    return MOOSE_OK;
}

struct marking {
    const struct panel *x;
    const struct range *bounds;
    double *marks;
};

VECTORISED(mark_rows, const struct marking *, marking)
{
    const size_t rows = padded(marking->x->rows);
    double *marks = marking->marks;
    for (size_t j = 0; j < marking->x->cols; j++) {
        const double *values = column(marking->x, j);
        const double least = marking->bounds[j].least;
        const double greatest = marking->bounds[j].greatest;
#pragma omp simd
        for (size_t i = 0; i < rows; i++) {
            marks[i] = ((values[i] < least) | (values[i] > greatest)) ? 1 : marks[i];
        }
    }
}

void moose__mark_outside(const struct panel *x, const struct range *bounds, double *marks)
{
    memset(marks, 0, padded(x->rows) * sizeof *marks);
    if (bounds != NULL) {
        mark_rows(&(struct marking){x, bounds, marks});
    }
}
