/* Lanczos's method gives B's outermost eigenvalues, or all of them if it runs to the end. What is
 * left has no eigenvalue that stands out, so a few random vectors find the traces of its square and
 * cube (Meyer, Musco, Musco and Woodruff 2021), and two repeated eigenvalues stand in for it. */
#include "linalg/spectrum.h"

#include "kernels/kernels.h"
#include "kernels/lapack.h"
#include "linalg/distributions.h"

#include <math.h>
#include <string.h>

void dsterf_(const int *, double *, double *, int *);

enum {
    EXACT_SIZE = 500, /* which takes some tens of milliseconds */
    OUTERMOST = 16,
    LEAST_PROBES = 4,
    MOST_PROBES = 256
};

/* The standard error of tr(B B), over that. It moves a chance of 5% by about 0.2%. */
static const double TRACE_ERROR = 0.025;
/* A new direction this short, relative to B, is rounding error, and a random one is taken. */
static const double EXHAUSTED = 1e-10;

struct lanczos {
    const struct quadratic_form *form;
    struct panel basis;
    double *parts;           /* of a vector, along the basis */
    double *values, *counts; /* the diagonal, and later the eigenvalues; and their multiplicities */
    double *couplings;
    uint64_t seed;
};

static double norm_of(const struct lanczos *l, const double *vector)
{
    return sqrt(dot(vector, vector, l->form->size));
}

static void scale(const struct lanczos *l, double factor, double *vector)
{
    for (size_t i = 0; i < l->form->size; i++) {
        vector[i] *= factor;
    }
}

/* Takes out the first `count` of the basis. */
static void deflate(const struct lanczos *l, size_t count, double *vector)
{
    const struct panel basis = columns(&l->basis, 0, count);
    memset(l->parts, 0, count * sizeof(double));
    moose__kernels()->add_dots(&basis, vector, l->parts);
    for (size_t j = 0; j < count; j++) {
        l->parts[j] = -l->parts[j];
    }
    moose__kernels()->add_combination(&basis, l->parts, vector);
}

/* Uniform with variance 1, or else 1 and -1, whose squares add no noise to a trace. Knuth's
 * generator gives the same on every platform. */
static void draw(struct lanczos *l, bool signs, double *vector)
{
    for (size_t i = 0; i < l->form->size; i++) {
        l->seed = l->seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        const double centred = (double)(int64_t)(l->seed >> 11) * 0x1p-53 - 0.5;
        vector[i] = signs ? copysign(1, centred) : sqrt(12) * centred;
    }
}

/* Leaves B, within the basis, as a tridiagonal matrix. Deflating twice keeps the basis orthogonal
 * to rounding. */
static moose_status tridiagonalise(struct job job, struct lanczos *l)
{
    double largest = 0;
    double length = 0;
    for (size_t j = 0; j + 1 < l->basis.cols; j++) {
        double *vector = column(&l->basis, j);
        double *next = column(&l->basis, j + 1);
        if (length <= EXHAUSTED * largest) {
            draw(l, false, vector);
            deflate(l, j, vector);
            deflate(l, j, vector);
            length = norm_of(l, vector);
        }
        scale(l, 1 / length, vector);
        TRY(l->form->apply(l->form->context, job_share(job, j, j + 1, l->basis.cols), vector,
                           next));
        l->values[j] = dot(vector, next, l->form->size);
        l->counts[j] = 1;
        largest = fmax(largest, norm_of(l, next));
        deflate(l, j + 1, next);
        deflate(l, j + 1, next);
        length = l->couplings[j] = norm_of(l, next);
        if (!isfinite(length + largest)) {
            return FAIL(MOOSE_ERROR_RANGE, "a smoother's weights are too large for a double");
        }
    }
    return MOOSE_OK;
}

static moose_status apply_centred(struct job job, const struct lanczos *l, double mean,
                                  const double *in, double *out)
{
    TRY(l->form->apply(l->form->context, job, in, out));
    moose__kernels()->add_combination(PANEL(in, l->form->size, 1, 0), &(double){-mean}, out);
    return MOOSE_OK;
}

/* Adds the two eigenvalues that stand for all but the first `known`. */
static moose_status match_the_rest(struct job job, struct lanczos *l, size_t known)
{
    const double count = (double)(l->form->size - known);
    SCRATCH(scratch);
    const struct panel work = take_panel(scratch, l->form->size, 3);
    TRY(moose__arena_status(scratch));
    double *probe = column(&work, 0), *once = column(&work, 1), *twice = column(&work, 2);
    double mean = l->form->trace / count;
    double outer = 0;
    for (size_t j = 0; j < known; j++) {
        mean -= l->values[j] / count;
        outer += l->values[j] * l->values[j];
    }
    /* Of the powers of B less the mean. A probe sees only one side of the last coupling. */
    double second = 0, third = 0, fourth = 0, probes = 0;
    const double coupling = pow(l->couplings[known - 1], 2);
    while (probes < LEAST_PROBES ||
           (probes < MOST_PROBES &&
            sqrt(2 * fourth) > TRACE_ERROR * (probes * (outer + count * mean * mean) + second))) {
        const struct job part =
            moose__job_part(job, 1 - pow(0.95, probes), 1 - pow(0.95, probes + 1));
        draw(l, true, probe);
        deflate(l, known, probe);
        TRY(apply_centred(moose__job_part(part, 0, 0.5), l, mean, probe, once));
        TRY(apply_centred(moose__job_part(part, 0.5, 1), l, mean, once, twice));
        second += dot(once, once, work.rows) + coupling;
        third += dot(once, twice, work.rows);
        fourth += dot(twice, twice, work.rows);
        probes++;
    }
    const double variance = second / probes / count;
    const double lean = second > 0 ? third / second / 2 : 0;
    const double far = lean + copysign(sqrt(lean * lean + variance), lean);
    const double near = far != 0 ? -variance / far : 0;
    l->values[known] = mean + far;
    l->values[known + 1] = mean + near;
    l->counts[known] = far != 0 ? count * near / (near - far) : 0;
    l->counts[known + 1] = count - l->counts[known];
    return MOOSE_OK;
}

moose_status moose__positive_chance(struct job job, const struct quadratic_form *form,
                                    double *chance)
{
    const size_t known = form->size <= EXACT_SIZE ? form->size : OUTERMOST;
    SCRATCH(scratch);
    struct lanczos l = {form,
                        take_panel(scratch, form->size, known + 1),
                        TAKE(scratch, double, padded(known + 1)),
                        TAKE(scratch, double, known + 2),
                        TAKE(scratch, double, known + 2),
                        TAKE(scratch, double, known),
                        1};
    TRY(moose__arena_status(scratch));
    const double split = known < form->size ? 0.3 : 1;
    TRY(tridiagonalise(moose__job_part(job, 0, split), &l));
    int info = 0;
    dsterf_(INT(known), l.values, l.couplings, &info); /* which leaves the last coupling alone */
    TRY(known < form->size ? match_the_rest(moose__job_part(job, split, 1), &l, known) : MOOSE_OK);
    for (size_t j = 0; j < known + 2; j++) {
        l.values[j] = fabs(l.values[j]) <= form->rounding ? 0 : l.values[j];
    }
    *chance = moose__chi_squared_sum_tail(l.values, l.counts, known + 2);
    return info == 0 && !isnan(*chance)
               ? moose__report(job, 1)
               : FAIL(MOOSE_ERROR_RANGE, "the test's eigenvalues are beyond a double");
}
