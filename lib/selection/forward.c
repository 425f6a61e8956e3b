#include "selection/strategies.h"

#include <string.h>

struct forward {
    struct elimination *elimination;
    const struct trait *traits;
    size_t *positions; /* of each of the factor's columns */
    double *spare;     /* room for the widest block */
    bool *taken;       /* by block */
};

/* For each coefficient. It is negative if nothing is left of the block. */
static double gain_of(const struct forward *forward, size_t block)
{
    const struct elimination *elimination = forward->elimination;
    const size_t rank = elimination->rank;
    const size_t length = elimination->factor->rows - rank;
    const double *y = elimination_column(elimination, elimination->count) + rank;
    if (forward->traits[block].width == 1) {
        const double *tail = elimination_column(elimination, forward->positions[block]) + rank;
        const double squares = dot(tail, tail, length);
        const double product = dot(tail, y, length);
        return squares > 0 ? product / squares * product : -1;
    }
    struct panel tails = panel_of(forward->spare, length, 0, length);
    double noise = 0;
    for (size_t j = block; j != SIZE_MAX; j = forward->traits[j].next) {
        memcpy(column(&tails, tails.cols++),
               elimination_column(elimination, forward->positions[j]) + rank,
               length * sizeof(double));
        noise +=
            elimination->factor->rows < elimination->factor->cols ? forward->traits[j].noise : 0;
    }
    const size_t added = moose__orthonormalise(&tails, noise);
    return added > 0 ? moose__squares_along(&tails, y) / (double)added : -1;
}

/* Sets SIZE_MAX if no block that fits adds anything. */
static moose_status most_useful(struct job job, const struct forward *forward, size_t room,
                                size_t *best)
{
    const struct elimination *elimination = forward->elimination;
    double best_gain = 0;
    *best = SIZE_MAX;
    for (size_t position = elimination->rank; position < elimination->count; position++) {
        const size_t block = elimination->columns[position];
        const struct trait *trait = &forward->traits[block];
        if (trait->block != block || trait->width > room || forward->taken[block]) {
            continue;
        }
        TRY(trait->width > 1 ? moose__report(job, 0) : MOOSE_OK);
        const double gain = gain_of(forward, block);
        if (gain >= 0 && (*best == SIZE_MAX || wins(gain, block, best_gain, *best))) {
            *best = block;
            best_gain = gain;
        }
    }
    return MOOSE_OK;
}

static moose_status take_block(struct job job, const struct forward *forward, size_t block)
{
    struct elimination *elimination = forward->elimination;
    forward->taken[block] = true;
    for (size_t j = block; j != SIZE_MAX; j = forward->traits[j].next) {
        const size_t position = forward->positions[j];
        (void)moose__eliminate(elimination, position);
        forward->positions[elimination->columns[position]] = position;
        TRY(moose__report(job, 0));
    }
    return MOOSE_OK;
}

moose_status moose__step_forward(struct job job, struct elimination *elimination,
                                 const struct traits *traits, size_t most)
{
    const struct factor *factor = elimination->factor;
    const size_t start = elimination->rank;
    const size_t steps = min_size(most, factor->rows - start);
    size_t widest = 0;
    for (size_t j = 0; j < factor->cols; j++) {
        widest = max_size(widest, traits->of[j].width);
    }
    SMALL_SCRATCH(scratch);
    const struct forward forward = {elimination, traits->of, TAKE(scratch, size_t, factor->cols),
                                    TAKE_UNSET(scratch, double, widest * factor->rows),
                                    TAKE(scratch, bool, factor->cols)};
    TRY(moose__arena_status(scratch));
    for (size_t position = start; position < elimination->count; position++) {
        forward.positions[elimination->columns[position]] = position;
    }
    while (elimination->rank < start + steps) {
        const size_t rank = elimination->rank;
        const struct job step = job_share(job, rank - start, rank - start + 1, steps);
        size_t block = 0;
        TRY(most_useful(step, &forward, most, &block));
        if (block == SIZE_MAX) {
            break;
        }
        TRY(take_block(step, &forward, block));
        most -= elimination->rank > rank ? traits->of[block].width : 0;
    }
    return MOOSE_OK;
}
