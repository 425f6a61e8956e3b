/* Places a spline's knots, and tells whether they were enough. */
#include "smoothers/spline/spline.h"

#include "base/sizes.h"
#include "linalg/gsl.h"

#include <string.h>

/* A penalty this far below the data's hold on the narrowest piece changes only the last digits, and
 * so stands for 0, at which the equations can be singular. */
static const double NEGLIGIBLE_PENALTY = 1e-15;

/* A piece bends in proportion to its points times its width cubed. That is kept to the value for a
 * usual piece stretched by this much: for a close fit with automatic knots, and otherwise only so
 * that rounding does not swamp it. */
static const double AUTOMATIC_STRETCH = 16;
static const double GREATEST_STRETCH = 1e8;

/* A gap is this many times as wide as the median piece. Runs of gaps interpolate less precisely
 * than other pieces, so ordinary spacing must not count. */
static const double GAP_WIDTHS = 1000;
enum {
    WIDTHS_SAMPLED = 63
};

/* Of the span of the middle half of the knots, over the range. The solver's weights fall as its
 * fourth power, and must stay well above 1e-150. */
static const double LEAST_MIDDLE = 1e-30;

/* Signal that the knots miss correlates neighbouring residuals, by about its share of RSS. It
 * counts from this share, and from this many standard errors. */
static const double MISSED_SHARE = 0.01;
static const double MISSED_SCORE = 4;

/* Ends a piece at each of `count` distinct x, evenly spaced in rank. Ranks count from 1 and are
 * rounded as R rounds them, so that its knots are the same. */
static void space_by_rank(const struct spline *spline, size_t count, size_t *ends)
{
    const double spacing = (double)(spline->distinct - 1) / (double)(count - 1);
    size_t p = 0;
    size_t rank = 0;
    for (size_t j = 0; j < count; j++) {
        const size_t wanted = j + 1 < count ? (size_t)(1 + (double)j * spacing) : spline->distinct;
        if (spline->distinct == spline->points) {
            p = rank = wanted;
        }
        for (; rank < wanted; p++) {
            rank += ends_tie(spline, p);
        }
        ends[j] = p;
    }
}

/* Of a piece with the points from `first` to `end`. */
static double bending(const struct spline *spline, size_t first, size_t end)
{
    const double width = (spline->x[end - 1] - spline->x[first - 1]) / spline->range;
    return (double)(end - first) * width * width * width;
}

static double median_bending(const struct spline *spline, const size_t *ends, size_t count,
                             double *spare)
{
    for (size_t j = 1; j < count; j++) {
        spare[j - 1] = bending(spline, ends[j - 1], ends[j]);
    }
    return moose__select(spare, count - 1, (count - 1) / 2);
}

/* Splits the pieces that bend beyond the limit. Returns the number of pieces, and writes their ends
 * unless `split` is NULL. */
static size_t split_pieces(const struct spline *spline, const size_t *ends, size_t count,
                           double limit, size_t *split)
{
    size_t pieces = 0;
    for (size_t j = 0, first = 0; j < count; j += first == ends[j]) {
        const bool whole = j == 0 || bending(spline, first, ends[j]) <= limit;
        size_t end = whole ? ends[j] : first;
        for (size_t p = end;
             end == first || (!whole && p < ends[j] && bending(spline, first, p + 1) <= limit);
             p++) {
            end = ends_tie(spline, p) ? p + 1 : end;
        }
        if (split != NULL) {
            split[pieces] = end;
        }
        pieces++;
        first = end;
    }
    return pieces;
}

static double usual_width(const struct spline *spline)
{
    double widths[WIDTHS_SAMPLED];
    for (size_t s = 0; s < WIDTHS_SAMPLED; s++) {
        widths[s] = piece_width(spline, 1 + (spline->knots - 1) * s / WIDTHS_SAMPLED);
    }
    return moose__select(widths, WIDTHS_SAMPLED, WIDTHS_SAMPLED / 2);
}

static moose_status describe_pieces(struct spline *spline, struct arena *arena)
{
    spline->knot_x = TAKE_UNSET(arena, double, spline->knots);
    spline->first_equation = TAKE(arena, size_t, spline->knots + 1);
    spline->pieces = TAKE_UNSET(arena, struct real_piece, spline->knots);
    TRY(moose__arena_status(arena));
    for (size_t j = 0; j < spline->knots; j++) {
        const size_t end = spline->first_point[j + 1];
        const size_t first = spline->first_point[j];
        const size_t equations =
            spline->x[first] == spline->x[end - 1] ? 1 : min_size(end - first, PIECE);
        spline->first_equation[j + 1] = spline->first_equation[j] + equations;
        spline->knot_x[j] = spline->x[end - 1];
    }
    spline->wide = GAP_WIDTHS * usual_width(spline);
    double narrowest = 1;
    double widest = 0;
    for (size_t j = 1; j < spline->knots; j++) {
        const double width = piece_width(spline, j);
        widest = width > widest && !is_wide_and_empty(spline, j, width) ? width : widest;
        narrowest = width < narrowest ? width : narrowest;
    }
    spline->widest = widest;
    const double *quartile = spline->knot_x + spline->knots / 4;
    const double middle =
        (quartile[(spline->knots - 1) - spline->knots / 4 * 2] - *quartile) / spline->range;
    if (middle < LEAST_MIDDLE) {
        return FAIL(MOOSE_ERROR_RANGE, "the range of x is over 1e30 times that of its middle half");
    }
    spline->uneven = spline->lightest < LEAST_HOLD || narrowest < LEAST_HOLD * middle;
    spline->least_penalty = spline->uneven
                                ? LEAST_HOLD * pow(middle, 3)
                                : NEGLIGIBLE_PENALTY * spline->lightest * pow(narrowest, 3);
    return MOOSE_OK;
}

moose_status moose__spline_knots(struct spline *spline, size_t count, bool automatic,
                                 struct arena *arena)
{
    count = spline->knots = min_size(count, spline->distinct);
    spline->first_point = TAKE(arena, size_t, count + 1);
    TRY(moose__arena_status(arena));
    space_by_rank(spline, count, spline->first_point + 1);
    if (count < spline->distinct) {
        const size_t *ends = spline->first_point + 1;
        double *spare = TAKE_UNSET(arena, double, count);
        TRY(moose__arena_status(arena));
        const double limit = pow(automatic ? AUTOMATIC_STRETCH : GREATEST_STRETCH, 3) *
                             median_bending(spline, ends, count, spare);
        spline->knots = split_pieces(spline, ends, count, limit, NULL);
        spline->first_point = TAKE(arena, size_t, spline->knots + 1);
        TRY(moose__arena_status(arena));
        split_pieces(spline, ends, count, limit, spline->first_point + 1);
    }
    spline->provisional = automatic && spline->knots < spline->distinct;
    return describe_pieces(spline, arena);
}

moose_status moose__spline_given_knots(struct spline *spline, const double *knot_x, size_t count,
                                       struct arena *arena)
{
    spline->first_point = TAKE(arena, size_t, count + 1);
    TRY(moose__arena_status(arena));
    for (size_t p = 0; p < spline->points && spline->knots < count; p++) {
        if (ends_tie(spline, p) && spline->x[p] == knot_x[spline->knots]) {
            spline->first_point[++spline->knots] = p + 1;
        }
    }
    if (knot_x[0] != spline->x[0] || spline->first_point[count] != spline->points) {
        return FAIL(MOOSE_ERROR_VALUE, "the knots are not among the x");
    }
    return describe_pieces(spline, arena);
}

/* Sums of the products of weighted residuals 0, 1 and 2 places apart. */
struct lagged {
    const struct spline *spline;
    double sums[3];
};

static moose_status lag_block(void *context, const struct block *block)
{
    const struct spline *spline = ((const struct lagged *)context)->spline;
    double sums[3] = {0};
    double earlier[2] = {0};
    size_t j = spline_piece_of(spline, spline->x[block->first]);
    for (size_t p = block->first; p < block->first + block->count; p++) {
        j += p == spline->first_point[j + 1];
        double basis[PIECE];
        spline_multipliers(spline, j, spline->x[p], basis);
        const double residual =
            sqrt(spline->weights[p]) * (spline->y[p] - real_value(&spline->pieces[j], basis));
        sums[0] += residual * residual;
        sums[1] += residual * earlier[0];
        sums[2] += residual * earlier[1];
        earlier[1] = earlier[0];
        earlier[0] = residual;
    }
    memcpy(block->sums, sums, sizeof sums);
    return MOOSE_OK;
}

static void merge_lags(void *context, const void *sums)
{
    for (size_t lag = 0; lag < 3; lag++) {
        ((struct lagged *)context)->sums[lag] += ((const double *)sums)[lag];
    }
}

moose_status moose__spline_misses_signal(const struct spline *spline, struct job job, bool *misses)
{
    struct lagged lagged = {spline, {0}};
    TRY(moose__run(job, &(struct task){.count = spline->points,
                                       .block_size = POINTS_PER_BLOCK,
                                       .nanoseconds = 4,
                                       .sums_bytes = sizeof lagged.sums,
                                       .context = &lagged,
                                       .work = lag_block,
                                       .merge = merge_lags}));
    /* Fitting noise takes up to 2 tr H / n from each correlation. A cycle of about four points
     * shows only two places apart. */
    const double count = (double)spline->points;
    const double least = fmax(MISSED_SHARE, MISSED_SCORE / sqrt(count));
    *misses = lagged.sums[1] > least * lagged.sums[0] ||
              -lagged.sums[2] > (least + 2 * spline->trace / count) * lagged.sums[0];
    return MOOSE_OK;
}
