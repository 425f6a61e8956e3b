/* The whitening map T of a regression, and the decision on its rank.
 *
 * For the panel A of layout.h, the weighted columns of Z = A T are
 *   - orthonormal for kept columns, so that a row's leverage is w |z|^2 over the design;
 *   - the residual, for y; with y absent, the centre of y less the prediction;
 *   - what the kept columns leave of a dependent one: nothing, in any row that is estimable.
 * T is a triangle, so its inverse is the triangular factor of A. Under a penalty, the columns are
 * orthonormal once the penalty's rows are counted.
 *
 * T comes from Cholesky's factor of A'A. That squares the condition number, so it stands alone only
 * where little has cancelled. Otherwise a second pass gathers Z'Z, whose own factor corrects it
 * (CholeskyQR2), and columns in which many digits cancel are applied in twofold arithmetic. */
#ifndef MOOSE_PASSES_BASIS_H
#define MOOSE_PASSES_BASIS_H

#include "passes/moments.h"
#include "passes/penalty.h"

#include <float.h>
#include <math.h>

/* A column is dependent if what is left of it is within this share of the uncentred columns that
 * explain it. It covers arithmetic on the columns, and text saved with 15 digits. */
static const double ROUNDING = 16 * DBL_EPSILON;

/* A column's sum of squares in the frame, about its mean if there is an intercept. */
static inline double column_squares(const struct moments *moments, size_t j)
{
    const double norm = moose__uncentred_norm(moments, j);
    return moments->layout.intercept ? column(&moments->gram, j)[j] : norm * norm;
}

/* The root of that, or 0 for a column that is constant to rounding. */
static inline double column_spread(const struct moments *moments, size_t j)
{
    const double spread = sqrt(column_squares(moments, j));
    return spread > ROUNDING * moose__uncentred_norm(moments, j) ? spread : 0;
}

/* What a column's coefficient in the frame is multiplied by before it is penalised. */
static inline double penalty_unit(const struct moments *moments, size_t j, bool standardise)
{
    return standardise ? column_spread(moments, j) / sqrt(moose__total_weight(moments))
                       : moments->frame.scale[j];
}

enum role {
    ROLE_KEPT = 0,
    ROLE_DEPENDENT = 1,
    ROLE_DOUBTFUL = 2, /* too little is left to judge before the second pass */
    ROLE_OUTCOME = 3,
    ROLE_COUNT
};

struct basis {
    struct layout layout;
    struct frame frame;
    struct panel map;
    struct panel map_low; /* the rest of twofold columns; no data until there are some */
    struct panel overlap; /* under a penalty, Z'Z over the design as a quadratic form */
    uint8_t *role;
    bool *twofold;
    double *in_design; /* 1 for the design's kept columns, otherwise 0; padded */
    double *slack;     /* the rounding error in the remainder of a dependent column, or of y */
    size_t rank;
    bool any_twofold;
    bool settled;              /* otherwise it awaits moose__refine_basis */
    double rss;                /* in the frame's units, to ten digits or so */
    double leverage_tolerance; /* a leverage this near to 1 is 1 */
};

static inline bool is_penalised(const struct basis *basis)
{
    return basis->overlap.data != NULL;
}

/* What a basis is found from. */
struct evidence {
    const struct moments *moments;
    const struct penalty *penalty;
    uint64_t count; /* of rows with a positive weight */
};

/* Takes the arrays of a basis. The caller checks the arena. */
void moose__basis_init(struct basis *basis, const struct layout *layout, bool penalised,
                       struct arena *arena);

/* Derives in_design, rank and any_twofold from the roles and marks, and takes map_low if needed. */
moose_status moose__index_basis(struct basis *basis, struct arena *arena);

/* Finds the basis of a fresh or unsettled `basis` from the first pass. */
moose_status moose__factor_basis(struct job job, const struct evidence *evidence,
                                 struct arena *arena, struct basis *basis);

/* Corrects it, given the upper triangle of the weighted Z'Z. Rarely, it is left unsettled again. */
moose_status moose__refine_basis(struct job job, const struct evidence *evidence,
                                 const struct panel *whitened_gram, struct arena *arena,
                                 struct basis *basis);

#endif
