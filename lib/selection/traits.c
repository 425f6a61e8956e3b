/* Each dependent column is regressed on the triangle, and the terms that matter are its relation.
 */
#include "selection/traits.h"

#include "linalg/tolerances.h"

/* A term this large, relative to the dependent column, is known to nearly all its digits. */
static const double SUBSTANTIAL_TERM = 1e-3;

struct relation {
    size_t dependent, count;
    size_t *members;
    double *coefficients;
    double noise;     /* the rounding error in the sum of its terms */
    bool substantial; /* in every term */
};

moose_status moose__traits_init(struct traits *traits, const struct factor *factor, size_t first,
                                const size_t *blocks, struct arena *arena)
{
    struct trait *of = TAKE_UNSET(arena, struct trait, factor->cols);
    TRY(moose__arena_status(arena));
    *traits = (struct traits){.of = of};
    for (size_t j = 0; j < factor->cols; j++) {
        const size_t block = blocks && j >= first ? first + blocks[j - first] : j;
        of[j] = (struct trait){block, SIZE_MAX, 0, block, TIE_NONE, factor->noise[j], 0};
        of[block].width++;
    }
    for (size_t j = factor->cols; j-- > 0;) {
        struct trait *leader = &of[of[j].block];
        if (of[j].block != j) {
            of[j].width = leader->width;
            of[j].next = leader->next;
            leader->next = j;
            traits->any_blocks = true;
        }
    }
    return MOOSE_OK;
}

static double free_norm(const struct elimination *elimination, size_t forced, size_t position)
{
    const double *entries = elimination_column(elimination, position) + forced;
    return sqrt(dot(entries, entries, elimination->rank - forced));
}

static void find_relation(const struct elimination *elimination, size_t forced, size_t position,
                          const double *norms, struct relation *relation)
{
    const double *noise = elimination->factor->noise;
    const double norm = free_norm(elimination, forced, position);
    double *coefficients = relation->coefficients;
    moose__regress(elimination, position, elimination->rank, coefficients);
    relation->dependent = elimination->columns[position];
    relation->noise = noise[relation->dependent];
    for (size_t i = 0; i < elimination->rank; i++) {
        relation->noise += fabs(coefficients[i]) * noise[elimination->columns[i]];
    }
    relation->count = 0;
    relation->substantial = true;
    for (size_t i = forced; i < elimination->rank; i++) {
        const double term = fabs(coefficients[i]) * norms[i];
        if (term > fmax(NEGLIGIBLE_DEPENDENCE * norm, relation->noise)) {
            relation->substantial &= term > SUBSTANTIAL_TERM * norm;
            coefficients[relation->count] = coefficients[i];
            relation->members[relation->count++] = elimination->columns[i];
        }
    }
}

/* With the rest of its block, or of its circuit. */
static void tangle(struct traits *traits, size_t cols, size_t column)
{
    struct trait *of = traits->of;
    const size_t unit = of[column].unit;
    traits->any_tangled = true;
    if (of[column].tie == TIE_LEVEL) {
        for (size_t j = 0; j < cols; j++) {
            if (of[j].unit == unit) {
                of[j].unit = j;
                of[j].tie = TIE_TANGLED;
            }
        }
    } else if (of[column].tie == TIE_NONE) {
        for (size_t j = unit; j != SIZE_MAX; j = of[j].next) {
            of[j].tie = of[j].tie == TIE_SPARE ? TIE_SPARE : TIE_TANGLED;
        }
    }
}

static void add_relation(struct traits *traits, size_t cols, const struct relation *relation)
{
    struct trait *own = &traits->of[relation->dependent];
    bool within = true;
    bool single = own->width == 1;
    bool untied = true;
    for (size_t i = 0; i < relation->count; i++) {
        const struct trait *member = &traits->of[relation->members[i]];
        within &= member->block == own->block;
        single &= member->width == 1;
        untied &= member->tie == TIE_NONE;
    }
    if (within || (single && relation->count == 1)) {
        own->tie = TIE_SPARE;
        return;
    }
    const bool circuit = single && untied && relation->substantial && relation->count < MAX_LEVELS;
    for (size_t i = 0; i <= relation->count; i++) {
        const size_t column = i < relation->count ? relation->members[i] : relation->dependent;
        struct trait *member = &traits->of[column];
        member->relation = i < relation->count ? relation->coefficients[i] : -1;
        if (relation->substantial) {
            member->noise = fmax(member->noise, relation->noise / fabs(member->relation));
        }
        if (circuit) {
            member->tie = TIE_LEVEL;
            member->unit = relation->dependent;
        } else {
            tangle(traits, cols, column);
        }
    }
}

moose_status moose__find_ties(struct job job, const struct elimination *elimination, size_t forced,
                              struct traits *traits)
{
    const size_t rank = elimination->rank;
    const size_t cols = elimination->factor->cols;
    if (rank == elimination->count) {
        return MOOSE_OK;
    }
    SCRATCH(scratch);
    double *norms = TAKE(scratch, double, rank);
    struct relation relation = {.members = TAKE(scratch, size_t, rank),
                                .coefficients = TAKE(scratch, double, rank)};
    TRY(moose__arena_status(scratch));
    for (size_t i = forced; i < rank; i++) {
        norms[i] = free_norm(elimination, forced, i);
    }
    size_t tangled = 0;
    for (size_t position = rank; position < elimination->count; position++) {
        const size_t column = elimination->columns[position];
        /* With more columns than rows, the first relation has tangled all that there is. */
        if (tangled == rank - forced && tangled >= MAX_LEVELS) {
            tangle(traits, cols, column);
            continue;
        }
        find_relation(elimination, forced, position, norms, &relation);
        add_relation(traits, cols, &relation);
        tangled = traits->of[column].tie == TIE_TANGLED ? relation.count : 0;
        TRY(moose__report(job, (double)(position - rank) / (double)(elimination->count - rank)));
    }
    return MOOSE_OK;
}
