/* Finds copied rows, as in a bootstrap resample or a file read twice. A copy predicts its original
 * perfectly, so any score that leaves out one row would choose to interpolate.
 *
 * A site is a run of tied or nearly tied x. Honest replicates also share a site, and with a
 * discrete y they often agree. So rows are taken for copies only if they agree more often within a
 * site than between neighbouring sites. Each site is then scored as one point. */
#include "smoothers/spline/spline.h"

#include "base/sizes.h"
#include "linalg/gsl.h"

/* Nearly tied x are closer than this share of the mean gap among the points on either side. */
static const double NEAR_X = 0.5;

/* Nearly equal y are closer than one of these shares of the median step between sites. The second
 * is not tried where sites have many rows each, and so may be levels with effects of their own. Any
 * effect raises such agreement, so it must be a multiple of that between neighbours. */
static const double NEAR_Y[] = {0.02, 0.3};
static const double NEAR_ODDS = 2;

/* Copies count from this many standard errors, and from this share of the rows, which is about the
 * share of the noise that they would hide. */
static const double COPIES_SCORE = 4;
static const double COPIES_SHARE = 0.01;

enum {
    SIDE = 256, /* points on either side */
    /* A large sample is examined in stretches, each with at least this many points and sites. */
    STRETCHES = 16,
    STRETCH_POINTS = 128,
    STRETCH_SITES = 2,
    /* A few sites with many rows each are the levels of a factor. New rows will fall on them, and
     * they are too few to predict one another. */
    FEW_SITES = 20,
    LEAST_SITES = 4,
    ROWS_PER_LEVEL = 4
};

struct site {
    size_t first, end;
    double low, high; /* of y */
};

static double size_of(struct site site)
{
    return (double)(site.end - site.first);
}

static bool is_near_next(const struct spline *spline, double reach, size_t p)
{
    const double *x = spline->x;
    const size_t side = min_size(SIDE, spline->points / 4 + 1);
    const size_t left = max_size(p, side) - side;
    const size_t right = min_size(p + 1, spline->points - 1 - side);
    const double spans[] = {x[left + side] - x[left], x[right + side] - x[right]};
    return (x[p + 1] - x[p]) * (double)side <= reach * (spans[0] < spans[1] ? spans[0] : spans[1]);
}

static inline bool joins_next(const struct spline *spline, double reach, size_t p)
{
    return spline->x[p + 1] == spline->x[p] || (reach > 0 && is_near_next(spline, reach, p));
}

static struct site site_from(const struct spline *spline, double reach, size_t first)
{
    struct site site = {first, first + 1, spline->y[first], spline->y[first]};
    for (; site.end < spline->points && joins_next(spline, reach, site.end - 1); site.end++) {
        const double y = spline->y[site.end];
        site.low = y < site.low ? y : site.low;
        site.high = y > site.high ? y : site.high;
    }
    return site;
}

/* Returns the number of sites, which is at most STRETCHES * STRETCH_POINTS. */
static size_t sample_sites(const struct spline *spline, double reach, struct site *sites)
{
    size_t count = 0;
    size_t p = 0;
    for (size_t stretch = 0; stretch < STRETCHES; stretch++) {
        size_t start = max_size(p, spline->points * stretch / STRETCHES);
        while (start > p && joins_next(spline, reach, start - 1)) {
            start--;
        }
        const size_t least = count + STRETCH_SITES;
        for (p = start; p < spline->points && (p < start + STRETCH_POINTS || count < least);) {
            sites[count] = site_from(spline, reach, p);
            p = sites[count++].end;
        }
    }
    return count;
}

/* How many rows of `site` agree with a row of `probe`. Its extremes stand for all its rows, which
 * needs no sorting and does not depend on their order. */
static double agreeing(const struct spline *spline, struct site probe, struct site site,
                       double tolerance)
{
    double count = 0;
#pragma omp simd reduction(+ : count)
    for (size_t p = site.first; p < site.end; p++) {
        count += (fabs(spline->y[p] - probe.low) <= tolerance ? 0.5 : 0) +
                 (fabs(spline->y[p] - probe.high) <= tolerance ? 0.5 : 0);
    }
    return count;
}

static bool agree_beyond_chance(const struct spline *spline, const struct site *sites, size_t count,
                                double tolerance, double odds)
{
    double rows = 0, within = 0, chance = 0;
    for (size_t s = 0; s < count; s++) {
        rows += size_of(sites[s]);
        within += size_of(sites[s]) > 1 ? agreeing(spline, sites[s], sites[s], tolerance) - 1 : 0;
    }
    for (size_t s = 0; s < count && within > COPIES_SHARE * rows; s++) {
        const struct site other = sites[s + 1 < count ? s + 1 : s - 1];
        if (size_of(sites[s]) > 1) {
            chance += agreeing(spline, sites[s], other, tolerance) * (size_of(sites[s]) - 1) /
                      size_of(other);
        }
    }
    const double excess = within - chance;
    return within > odds * chance && excess > COPIES_SCORE * sqrt(2 * chance + 0.5) &&
           excess > COPIES_SHARE * rows;
}

/* Sets the tolerance within which the y of copies agree, or NaN if there are none. */
static moose_status find_copies(const struct spline *spline, double reach, struct arena *arena,
                                double *tolerance)
{
    const size_t room = min_size(spline->points, (size_t)STRETCHES * STRETCH_POINTS);
    struct site *sites = TAKE_UNSET(arena, struct site, room);
    double *steps = TAKE_UNSET(arena, double, room);
    TRY(moose__arena_status(arena));
    const size_t count = sample_sites(spline, reach, sites);
    *tolerance = NAN;
    if (count < LEAST_SITES || (count < FEW_SITES && spline->points > ROWS_PER_LEVEL * count)) {
        return MOOSE_OK;
    }
    if (agree_beyond_chance(spline, sites, count, 0, 1)) {
        *tolerance = 0;
        return MOOSE_OK;
    }
    size_t rows = sites[0].end;
    for (size_t s = 1; s < count; s++) {
        rows += sites[s].end - sites[s].first;
        steps[s - 1] = fabs(sites[s].low - sites[s - 1].low);
    }
    const double step = moose__select(steps, count - 1, count / 2);
    const size_t tries = count < FEW_SITES ? 0 : rows > ROWS_PER_LEVEL * count ? 1 : 2;
    for (size_t t = 0; t < tries && isnan(*tolerance); t++) {
        const double near = NEAR_Y[t] * step;
        *tolerance = agree_beyond_chance(spline, sites, count, near, NEAR_ODDS) ? near : NAN;
    }
    return MOOSE_OK;
}

/* A site of copies weighs as one of its rows. So that a penalty means the same as for all the rows,
 * that is multiplied by the usual number of copies: their geometric mean. */
static void merge_sites(const struct spline *spline, double reach, double tolerance, double *copies,
                        struct spline *merged)
{
    double log_sum = 0, log_count = 0;
    size_t count = 0;
    for (size_t p = 0; p < spline->points; count++) {
        const struct site site = site_from(spline, reach, p);
        double weight = 0, x_shift = 0, y_shift = 0;
        for (; p < site.end; p++) {
            weight += spline->weights[p];
            const double share = spline->weights[p] / weight;
            x_shift += share * (spline->x[p] - spline->x[site.first] - x_shift);
            y_shift += share * (spline->y[p] - site.low - y_shift);
        }
        merged->x[count] = spline->x[site.first] + x_shift;
        merged->y[count] = site.low + y_shift;
        merged->weights[count] = weight;
        copies[count] = site.high - site.low <= tolerance ? size_of(site) : 0;
        if (copies[count] > 0) {
            log_sum += log(copies[count]);
            log_count++;
        }
    }
    const double usual = exp(log_sum / fmax(log_count, 1));
    for (size_t s = 0; s < count; s++) {
        merged->weights[s] *= copies[s] > 0 ? usual / copies[s] : 1;
        merged->lightest = fmin(merged->lightest, merged->weights[s]);
    }
    merged->points = merged->distinct = count;
}

static moose_status merge_copies(struct spline *spline, double reach, struct arena *arena)
{
    double tolerance = NAN;
    TRY(find_copies(spline, reach, arena, &tolerance));
    if (isnan(tolerance)) {
        return MOOSE_OK;
    }
    struct spline merged = {.x = TAKE_UNSET(arena, double, spline->distinct),
                            .y = TAKE_UNSET(arena, double, spline->distinct),
                            .weights = TAKE_UNSET(arena, double, spline->distinct),
                            .range = spline->range,
                            .inverse_range = spline->inverse_range,
                            .y_range = spline->y_range,
                            .lightest = 1};
    double *copies = TAKE_UNSET(arena, double, spline->distinct);
    TRY(moose__arena_status(arena));
    merge_sites(spline, reach, tolerance, copies, &merged);
    *spline = merged;
    return MOOSE_OK;
}

moose_status moose__spline_without_copies(const struct spline *spline, struct arena *arena,
                                          struct spline *originals)
{
    *originals = *spline;
    if (spline->distinct < spline->points) {
        TRY(merge_copies(originals, 0, arena));
    }
    /* Where x is still heavily tied, it was not jittered. */
    const bool tied = originals->points > ROWS_PER_LEVEL * originals->distinct;
    return tied ? MOOSE_OK : merge_copies(originals, NEAR_X, arena);
}
