/* The spline solver's interface, which spline.h includes once for each SCALAR. */

/* weight * (terms[0..3] . piece - terms[4])^2 */
struct NAMED(equation) {
    SCALAR weight, terms[PIECE + 1];
};

/* The data, reduced to at most four equations a piece. It does not depend on the penalty. */
struct NAMED(system) {
    struct NAMED(equation) * equations;
    uint8_t *count; /* of each piece's equations */
    SCALAR rss;     /* what no spline on these knots can fit */
};

/* The solution on one piece, and its covariance under the penalty's prior. */
struct NAMED(piece) {
    SCALAR mean[PIECE];
    SCALAR gain[3], rounding;  /* the first number is -gain . the others, with variance `slack` */
    SCALAR scale[3], upper[3]; /* the others' covariance is U' diag(scale) U, U unit triangular */
};

struct NAMED(totals) {
    SCALAR trace, rss;
};

/* Reduces the points, with `y` as their outcome and each weight times 1 + `step` * tilt. NULL
 * `tilt` means zeros. */
moose_status SHARED(reduce)(const struct spline *spline, const double *y, const double *tilt,
                            SCALAR step, struct job job, struct arena *arena,
                            struct NAMED(system) * system);

/* Fills a piece for each knot. Cost: O(knots). */
struct NAMED(totals) SHARED(solve)(const struct spline *spline, const struct NAMED(system) * system,
                                   SCALAR penalty, struct NAMED(piece) * pieces);

static inline SCALAR NAMED(value)(const struct NAMED(piece) * piece, const double *basis)
{
    const SCALAR *mean = piece->mean;
    return basis[0] * mean[0] + basis[1] * mean[1] + basis[3] * mean[3] + basis[2] * mean[2];
}

/* b (B'WB + penalty)^-1 b': times a point's weight, it is the point's leverage. */
static inline SCALAR NAMED(variance)(const struct NAMED(piece) * piece, SCALAR before,
                                     SCALAR curvature, SCALAR level, SCALAR slope)
{
    slope -= before * piece->gain[2];
    level -= before * piece->gain[1];
    curvature += piece->upper[0] * level + piece->upper[1] * slope - before * piece->gain[0];
    level += piece->upper[2] * slope;
    return piece->rounding * before * before + piece->scale[0] * curvature * curvature +
           piece->scale[1] * level * level + piece->scale[2] * slope * slope;
}

static inline SCALAR NAMED(variance_at)(const struct NAMED(piece) * piece, const double *basis)
{
    return NAMED(variance)(piece, basis[0], basis[1], basis[2], basis[3]);
}
