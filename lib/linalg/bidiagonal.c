/* The QR iteration, without a shift wherever that would cost a small value its digits (Demmel and
 * Kahan 1990). Rotations are saved up, and then applied to a few rows at a time, on threads. */
#include "linalg/bidiagonal.h"

#include "base/blocks.h"
#include "base/watch.h"
#include "kernels/vectorised.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Dropping an element this small, beside its neighbours, moves each value by as small a share. */
static const double NEGLIGIBLE = 8 * DBL_EPSILON;
/* A shift costs the least value the condition number. This much for each row is accepted. */
static const double MAX_SHIFTED_CONDITION = 100;
/* Between these, squares neither overflow nor lose digits. */
static const double LEAST_LENGTH = 1e-145;
static const double GREATEST_LENGTH = 1e145;

enum {
    STRIP = 4 * ROW_GROUP,
    SAVED_SWEEPS = 256,
    MAX_SWEEPS_PER_VALUE = 100 /* it takes about two */
};

struct rotation {
    double cosine, sine;
};

struct span {
    size_t first, last;
};

struct saved {
    const struct panel *vectors;
    struct rotation *rotations;
    struct span spans[SAVED_SWEEPS], all;
    size_t count, sweeps;
};

/* The rotation that takes (a, b) to (length, 0). */
static inline struct rotation rotation_of(double a, double b, double *length)
{
    *length = sqrt(a * a + b * b);
    if (!(*length > LEAST_LENGTH && *length < GREATEST_LENGTH)) {
        *length = hypot(a, b);
        if (*length < DBL_MIN) {
            return (struct rotation){1, 0};
        }
    }
    return (struct rotation){a / *length, b / *length};
}

static void sweep_unshifted(const struct bidiagonal *b, struct span span, struct rotation *lefts)
{
    double *d = b->diagonal;
    double *e = b->above;
    struct rotation left = {1, 0};
    struct rotation right = {1, 0};
    for (size_t i = span.first; i < span.last; i++) {
        double length = 0;
        right = rotation_of(d[i] * right.cosine, e[i], &length);
        if (i > span.first) {
            e[i - 1] = left.sine * length;
        }
        *lefts++ = left = rotation_of(left.cosine * length, d[i + 1] * right.sine, &d[i]);
    }
    const double last = d[span.last] * right.cosine;
    e[span.last - 1] = last * left.sine;
    d[span.last] = last * left.cosine;
}

/* Each rotation of columns makes a bulge below the diagonal, and that of rows one above it. */
static void sweep_shifted(const struct bidiagonal *b, struct span span, double shift,
                          struct rotation *lefts)
{
    double *d = b->diagonal;
    double *e = b->above;
    double diagonal = d[span.first];
    double above = e[span.first];
    double lead = (fabs(diagonal) - shift) * (copysign(1, diagonal) + shift / diagonal);
    double bulge = above;
    for (size_t i = span.first; i < span.last; i++) {
        double length = 0;
        const struct rotation right = rotation_of(lead, bulge, &length);
        if (i > span.first) {
            e[i - 1] = length;
        }
        const double upper = right.cosine * above - right.sine * diagonal;
        const double lower = right.cosine * d[i + 1];
        const struct rotation left = *lefts++ = rotation_of(
            right.cosine * diagonal + right.sine * above, right.sine * d[i + 1], &length);
        const double next = i + 1 < span.last ? e[i + 1] : 0;
        d[i] = length;
        lead = left.cosine * upper + left.sine * lower;
        diagonal = left.cosine * lower - left.sine * upper;
        bulge = left.sine * next;
        above = left.cosine * next;
    }
    e[span.last - 1] = lead;
    d[span.last] = diagonal;
}

/* The lesser singular value of the last two rows. */
static double shift_for(const struct bidiagonal *b, size_t last)
{
    const double upper = fabs(b->diagonal[last - 1]);
    const double lower = fabs(b->diagonal[last]);
    const double above = b->above[last - 1];
    return 2 * upper / (hypot(upper + lower, above) + hypot(upper - lower, above)) * lower;
}

/* Estimates a span's condition number. Sets `*split` after its last negligible element, if any. */
static double survey(const struct bidiagonal *b, struct span span, size_t *split)
{
    double running = fabs(b->diagonal[span.first]);
    double least = running;
    double greatest = running;
    for (size_t i = span.first; i < span.last; i++) {
        const double above = fabs(b->above[i]);
        const double next = fabs(b->diagonal[i + 1]);
        const bool negligible = above <= NEGLIGIBLE * running || above < DBL_MIN;
        *split = negligible ? i + 1 : *split;
        running = negligible ? next : next * (running / (running + above));
        least = at_most(least, running);
        greatest = at_least(greatest, at_least(above, next));
    }
    return greatest / least;
}

double moose__bidiagonal_condition(const struct bidiagonal *b)
{
    return survey(b, (struct span){0, b->size - 1}, &(size_t){0});
}

struct turning {
    const struct saved *saved;
    double *strip;
};

VECTORISED(turn_strip, const struct turning *, turning)
{
    const struct rotation *rotation = turning->saved->rotations;
    for (size_t s = 0; s < turning->saved->sweeps; s++) {
        const struct span span = turning->saved->spans[s];
        double *values = turning->strip + span.first * STRIP;
        double carry[STRIP];
        memcpy(carry, values, sizeof carry);
        for (size_t j = span.first; j < span.last; j++, rotation++, values += STRIP) {
            const double cosine = rotation->cosine;
            const double sine = rotation->sine;
#pragma omp simd simdlen(8)
            for (size_t i = 0; i < STRIP; i++) {
                const double next = values[STRIP + i];
                values[i] = cosine * carry[i] + sine * next;
                carry[i] = cosine * next - sine * carry[i];
            }
        }
        memcpy(values, carry, sizeof carry);
    }
}

static moose_status turn_block(void *context, const struct block *block)
{
    const struct saved *saved = context;
    double *strip = block->scratch;
    const size_t bytes = block->count * sizeof(double);
    for (size_t j = saved->all.first; j <= saved->all.last; j++) {
        memcpy(strip + j * STRIP, column(saved->vectors, j) + block->first, bytes);
    }
    TRY(CARRY_ON(saved->count));
    turn_strip(&(struct turning){saved, strip});
    for (size_t j = saved->all.first; j <= saved->all.last; j++) {
        memcpy(column(saved->vectors, j) + block->first, strip + j * STRIP, bytes);
    }
    return MOOSE_OK;
}

static moose_status apply_saved(struct job job, struct saved *saved)
{
    TRY(moose__run(job,
                   &(struct task){.count = saved->vectors->rows,
                                  .block_size = STRIP,
                                  .nanoseconds = 0.1 * (double)saved->count,
                                  .scratch_bytes = (saved->all.last + 1) * STRIP * sizeof(double),
                                  .context = saved,
                                  .work = turn_block}));
    saved->count = saved->sweeps = 0;
    return MOOSE_OK;
}

/* Returns the room for a sweep's rotations. */
static struct rotation *save_sweep(struct saved *saved, struct span span)
{
    saved->all = saved->sweeps == 0 ? span : saved->all;
    saved->all.first = min_size(saved->all.first, span.first);
    saved->spans[saved->sweeps++] = span;
    saved->count += span.last - span.first;
    return saved->rotations + saved->count - (span.last - span.first);
}

moose_status moose__bidiagonal_svd(struct job job, const struct bidiagonal *b,
                                   const struct panel *vectors)
{
    const size_t size = b->size;
    const size_t batch = min_size(SAVED_SWEEPS, 4 * size);
    SCRATCH(scratch);
    struct saved saved = {.vectors = vectors,
                          .rotations = TAKE_UNSET(scratch, struct rotation, batch * size)};
    TRY(moose__arena_status(scratch));
    for (size_t last = size - 1, sweeps = 0; last > 0;) {
        if (fabs(b->above[last - 1]) <= NEGLIGIBLE * fabs(b->diagonal[last])) {
            last--;
            continue;
        }
        struct span span = {last - 1, last};
        while (span.first > 0 && b->above[span.first - 1] != 0) {
            span.first--;
        }
        size_t split = 0;
        const double condition = survey(b, span, &split);
        if (split > 0) {
            b->above[split - 1] = 0;
        } else if (sweeps++ > MAX_SWEEPS_PER_VALUE * size) {
            return FAIL(MOOSE_ERROR_RANGE, "the columns' scales are too far apart; rescale them");
        } else if (condition <= MAX_SHIFTED_CONDITION * (double)size) {
            sweep_shifted(b, span, shift_for(b, last), save_sweep(&saved, span));
        } else {
            sweep_unshifted(b, span, save_sweep(&saved, span));
        }
        if (saved.sweeps == batch) {
            TRY(apply_saved(job_share(job, size - last, size - last, size), &saved));
        }
    }
    return apply_saved(moose__job_part(job, 1, 1), &saved);
}
