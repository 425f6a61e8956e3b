/* With V for the inverse of the triangle and t for Q'y, dropping some columns raises the RSS by the
 * square of t's part along their rows of V, less what the dependent columns can restore of that.
 * Rotating all of these together changes nothing. */
#include "selection/strategies.h"

#include "base/watch.h"
#include "linalg/triangle.h"

#include <string.h>

struct backward {
    struct elimination *elimination;
    struct traits *traits;
    size_t forced;
    size_t *columns; /* that are still in; each block's stand together */
    size_t count;
    size_t size;          /* of V */
    struct panel vectors; /* t, and then those of the columns: a row of V, or a dependent column */
    bool *dependent;      /* by column of the factor, as are the two below */
    size_t *slots;        /* among the vectors */
    size_t *tangled;      /* a list of the dependent ones */
    size_t tangled_count;
    double *spare;
};

static double *vector_of(const struct backward *backward, size_t j)
{
    return column(&backward->vectors, backward->slots[j]);
}

/* Eliminates the columns that are still in, from left to right. */
static moose_status eliminate_all(struct job job, const struct backward *backward)
{
    struct elimination *elimination = backward->elimination;
    memcpy(elimination->columns + backward->forced, backward->columns,
           backward->count * sizeof(size_t));
    moose__start_elimination(elimination, backward->forced + backward->count);
    return moose__eliminate_up_to(job, elimination, elimination->count);
}

static moose_status invert(struct job job, struct backward *backward)
{
    const struct elimination *elimination = backward->elimination;
    const size_t forced = backward->forced;
    const size_t size = backward->size = elimination->rank - forced;
    const size_t bytes = size * sizeof(double);
    SCRATCH(scratch);
    const struct panel triangle = panel_of(elimination_column(elimination, forced) + forced, size,
                                           size, elimination->factor->rows);
    const struct panel by_columns = take_panel(scratch, size + 1, size);
    const struct panel rows = columns(&backward->vectors, 1, size);
    TRY(moose__arena_status(scratch));
    moose__start_watch(job);
    moose__invert_triangle(&triangle, &(struct panel){0}, NULL, &by_columns, NULL);
    TRY(moose__end_watch());
    moose__transpose(PANEL(by_columns.data, size, size, by_columns.stride), &rows);
    memcpy(backward->vectors.data, elimination_column(elimination, elimination->count) + forced,
           bytes);
    backward->tangled_count = 0;
    for (size_t position = forced; position < elimination->count; position++) {
        const size_t j = elimination->columns[position];
        backward->slots[j] = 1 + position - forced;
        backward->dependent[j] = position >= elimination->rank;
        if (backward->dependent[j] && backward->traits->of[j].tie == TIE_TANGLED) {
            backward->tangled[backward->tangled_count++] = j;
            memcpy(vector_of(backward, j), elimination_column(elimination, position) + forced,
                   bytes);
        }
    }
    return MOOSE_OK;
}

struct loss {
    double squares; /* for each coefficient */
    bool restored;  /* in part */
};

static struct loss loss_of(const struct backward *backward, size_t first, size_t end)
{
    const struct trait *traits = backward->traits->of;
    const struct trait *own = &traits[backward->columns[first]];
    const size_t size = backward->size;
    const double *t = backward->vectors.data;
    if (end == first + 1 && own->tie != TIE_TANGLED) {
        const double *row = vector_of(backward, backward->columns[first]);
        const double coefficient = dot(row, t, size);
        return (struct loss){coefficient / dot(row, row, size) * coefficient, false};
    }
    struct panel rows = panel_of(backward->spare, size, 0, size);
    for (size_t i = first; i < end; i++) {
        if (!backward->dependent[backward->columns[i]]) {
            memcpy(column(&rows, rows.cols++), vector_of(backward, backward->columns[i]),
                   size * sizeof(double));
        }
    }
    (void)moose__orthonormalise(&rows, 0);
    /* In those coordinates: the other blocks' dependent columns, and then t. */
    struct panel parts = panel_of(column(&rows, rows.cols), rows.cols, 0, rows.cols);
    double noise = 0;
    for (size_t d = 0; d < backward->tangled_count && own->tie == TIE_TANGLED; d++) {
        const size_t j = backward->tangled[d];
        if (traits[j].block != own->block) {
            double *part = column(&parts, parts.cols++);
            for (size_t l = 0; l < rows.cols; l++) {
                part[l] = dot(column(&rows, l), vector_of(backward, j), size);
            }
            noise += traits[j].noise;
        }
    }
    double *lost = column(&parts, parts.cols);
    for (size_t l = 0; l < rows.cols; l++) {
        lost[l] = dot(column(&rows, l), t, size);
    }
    const size_t restored = moose__orthonormalise(&parts, noise);
    const double squares = dot(lost, lost, rows.cols) - moose__squares_along(&parts, lost);
    return (struct loss){restored < rows.cols ? squares / (double)(rows.cols - restored) : -1,
                         restored > 0};
}

static size_t end_of_block(const struct backward *backward, size_t i)
{
    const struct trait *traits = backward->traits->of;
    const size_t block = traits[backward->columns[i]].block;
    while (++i < backward->count && traits[backward->columns[i]].block == block) {
    }
    return i;
}

static void reflect(const double *mirror, double scale, size_t last, double *vector)
{
    const double amount = dot(mirror, vector, last + 1) / scale;
    for (size_t l = 0; l < last; l++) {
        vector[l] += amount * mirror[l];
    }
}

/* Reflects a column's row of V onto the last axis, which then leaves with it. */
static void drop_row(struct backward *backward, size_t j)
{
    const size_t last = --backward->size;
    double *mirror = vector_of(backward, j);
    const double image = -copysign(sqrt(dot(mirror, mirror, last + 1)), mirror[last]);
    mirror[last] -= image;
    reflect(mirror, image * mirror[last], last, backward->vectors.data);
    for (size_t i = 0; i < backward->count; i++) {
        const size_t other = backward->columns[i];
        if (other != j) {
            reflect(mirror, image * mirror[last], last, vector_of(backward, other));
        }
    }
}

/* Drops the least useful block, and names one of its columns. */
static moose_status drop_block(struct job job, struct backward *backward, size_t *dropped)
{
    size_t *columns = backward->columns;
    size_t worst = 0;
    struct loss least = {0};
    for (size_t first = 0, end = 0; first < backward->count; first = end) {
        end = end_of_block(backward, first);
        TRY(first == 0 || end > first + 1 ? moose__report(job, 0) : MOOSE_OK);
        const struct loss loss = loss_of(backward, first, end);
        if (first == 0 || wins(least.squares, columns[worst], loss.squares, columns[first])) {
            worst = first;
            least = loss;
        }
    }
    *dropped = columns[worst];
    for (size_t width = end_of_block(backward, worst) - worst; width > 0; width--) {
        const size_t j = columns[worst];
        if (!least.restored && !backward->dependent[j]) {
            drop_row(backward, j);
            TRY(moose__report(job, 0));
        }
        memmove(columns + worst, columns + worst + 1,
                (--backward->count - worst) * sizeof *columns);
    }
    size_t kept = 0;
    for (size_t d = 0; d < backward->tangled_count; d++) {
        const size_t j = backward->tangled[d];
        backward->tangled[kept] = j;
        kept += backward->traits->of[j].block != backward->traits->of[*dropped].block;
    }
    backward->tangled_count = kept;
    if (least.restored) {
        TRY(eliminate_all(moose__job_part(job, 0, 0.5), backward));
        return invert(moose__job_part(job, 0.5, 1), backward);
    }
    return MOOSE_OK;
}

/* Keeps the blocks that add to those on their left, and of those the columns that ever can.
 * Returns how many blocks that leaves. */
static size_t keep_useful(struct backward *backward, bool *adds)
{
    const struct elimination *elimination = backward->elimination;
    const struct trait *traits = backward->traits->of;
    size_t blocks = 0;
    for (size_t position = backward->forced; position < elimination->rank; position++) {
        const size_t block = traits[elimination->columns[position]].block;
        blocks += !adds[block];
        adds[block] = true;
    }
    size_t kept = 0;
    for (size_t i = 0; i < backward->count; i++) {
        const size_t j = backward->columns[kept] = backward->columns[i];
        kept += adds[traits[j].block] && traits[j].tie != TIE_SPARE;
    }
    backward->count = kept;
    return blocks;
}

moose_status moose__step_backward(struct job job, struct elimination *elimination,
                                  struct traits *traits, size_t *order, size_t *count)
{
    const size_t cols = elimination->factor->cols;
    const size_t forced = elimination->rank;
    const size_t free = elimination->count - forced;
    SCRATCH(scratch);
    struct backward backward = {.elimination = elimination,
                                .traits = traits,
                                .forced = forced,
                                .columns = TAKE(scratch, size_t, free),
                                .count = free,
                                .dependent = TAKE(scratch, bool, cols),
                                .slots = TAKE(scratch, size_t, cols),
                                .tangled = TAKE(scratch, size_t, free)};
    bool *adds = TAKE(scratch, bool, cols);
    TRY(moose__arena_status(scratch));
    memcpy(backward.columns, elimination->columns + forced, free * sizeof(size_t));
    TRY(moose__eliminate_up_to(moose__job_part(job, 0, 0.1), elimination, elimination->count));
    *count = keep_useful(&backward, adds);
    if (backward.count < free) {
        TRY(eliminate_all(moose__job_part(job, 0.1, 0.15), &backward));
    }
    TRY(moose__find_ties(moose__job_part(job, 0.15, 0.2), elimination, forced, traits));
    (void)keep_useful(&backward, adds);

    const size_t size = elimination->rank - forced;
    const size_t vectors = 1 + elimination->count - forced;
    backward.vectors = panel_of(TAKE(scratch, double, size *vectors), size, vectors, size);
    backward.spare = TAKE_UNSET(scratch, double, traits->any_blocks ? 2 * size *vectors : 0);
    TRY(moose__arena_status(scratch));
    TRY(invert(moose__job_part(job, 0.2, 0.3), &backward));
    job = moose__job_part(job, 0.3, 1);
    for (size_t step = 0; step < *count; step++) {
        TRY(drop_block(job_share(job, step, step + 1, *count), &backward,
                       &order[*count - 1 - step]));
    }
    return MOOSE_OK;
}
