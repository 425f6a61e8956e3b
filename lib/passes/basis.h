/* The whitening map T of a design, and the decision on its rank. Neither depends on y.
 *
 * For the columns A of layout.h that come before y, the weighted columns of Z = A T are
 *   - orthonormal for kept columns, so that a row's leverage is w |z|^2 over the design;
 *   - what the kept columns leave of a dependent one: nothing, in any row that is estimable.
 * T is a triangle, so its inverse is the triangular factor of A. Under a penalty, the columns are
 * orthonormal once the penalty's rows are counted.
 *
 * T comes from Cholesky's factor of A'A. That squares the condition number, so it stands alone only
 * where little has cancelled. Otherwise a second pass gathers Z'Z, whose own factor corrects it
 * (CholeskyQR2), and columns in which many digits cancel are applied in twofold arithmetic. */
#ifndef MOOSE_PASSES_BASIS_H
#define MOOSE_PASSES_BASIS_H

#include "passes/penalty.h"

/* These values are saved. */
enum role {
    ROLE_KEPT = 0,
    ROLE_DEPENDENT = 1,
    ROLE_DOUBTFUL = 2, /* too little is left to judge before the second pass */
    ROLE_OMITTED = 3,  /* by choice, before the first */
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
    double *rounding;  /* the rounding error in the remainder of a dependent column */
    size_t rank;
    bool any_twofold;
    bool settled;              /* otherwise it awaits moose__refine_basis */
    double leverage_tolerance; /* a leverage this near to 1 is 1 */
};

static inline bool is_penalised(const struct basis *basis)
{
    return basis->overlap.data != NULL;
}

/* What a basis, and then an outcome, is found from. */
struct evidence {
    const struct moments *moments;
    const struct penalty *penalty;
    uint64_t count;            /* of rows with a positive weight */
    const struct panel *first; /* NULL, or what the first pass gave in place of their Gram matrix */
    struct panel gram;         /* of the columns in the pass just made, y's too */
    struct panel factored;     /* the same, with the penalty */
    double *uncentred, *squares; /* each column's norm about zero, and its column_squares */
};

/* Takes the arrays of a basis. The caller checks the arena. */
void moose__basis_init(struct basis *basis, const struct layout *layout, bool penalised,
                       struct arena *arena);

/* Derives in_design, rank and any_twofold from the roles and marks, and takes map_low if needed. */
moose_status moose__index_basis(struct basis *basis, struct arena *arena);

/* Finds a fresh or unsettled basis from the first pass. Sets its greatest amplification. */
moose_status moose__factor_basis(struct job job, const struct evidence *evidence,
                                 struct arena *arena, struct basis *basis, double *worst);

/* Corrects it from Z'Z, by the triangle that it leaves in `correction`. Rarely it stays unsettled,
 * or is `*overturned` and must be factored again, without a column that it had used. */
moose_status moose__refine_basis(struct job job, const struct evidence *evidence,
                                 const struct panel *correction, struct arena *arena,
                                 struct basis *basis, bool *overturned);

/* map = map correction, keeping the digits of twofold columns. */
moose_status moose__correct_map(struct basis *basis, const struct panel *correction);

#endif
