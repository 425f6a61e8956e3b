/* Rows of R, where A'A = R'R, are found a block at a time, so that most of the work is products of
 * panels. The row of a column that is no pivot stays zero, and so explains nothing later. */
#include "linalg/cholesky.h"

#include "kernels/kernels.h"

#include <math.h>
#include <string.h>

enum {
    BLOCK = 32,
    BAND = 96, /* whole tiles of every instruction set */
    WIDE_BAND = 512
};

struct factoring {
    const struct panel *gram, *map;
    struct panel factor;    /* R above its diagonal */
    struct panel explained; /* by earlier blocks: column i for the block's row i, from its start */
    double *diagonal;
    size_t reach; /* one past the last pivot */
    pivot_judge judge;
    void *context;
};

static void start_block(const struct factoring *f, size_t start, size_t width)
{
    const size_t cols = f->gram->cols;
    const struct panel later =
        panel_of(column(&f->factor, start), f->reach, cols - start, f->factor.stride);
    const struct panel block = columns(&later, 0, width);
    moose__clear_panel(&f->explained);
    moose__add_products(&later, &block, &f->explained);
    /* The map so far, times the block. A band of its rows is 0 left of the diagonal. */
    const size_t band = moose__is_wide(f->reach) ? WIDE_BAND : BAND;
    for (size_t top = 0; top < f->reach; top += band) {
        const size_t depth = f->reach - top;
        const size_t rows = min_size(band, depth);
        struct panel earlier = panel_of(column(f->map, top) + top, rows, depth, f->map->stride);
        earlier.on_blas = band == WIDE_BAND;
        moose__multiply(&earlier, PANEL(block.data + top, depth, width, block.stride),
                        PANEL(column(f->map, start) + top, rows, width, f->map->stride));
    }
}

static void do_column(struct factoring *f, size_t start, size_t j)
{
    const struct kernels *kernels = moose__kernels();
    const size_t cols = f->gram->cols;
    const double *above = column(&f->factor, j) + start;
    double *explained = column(&f->explained, j - start) + (j - start);
    kernels->add_dots(PANEL(above, j - start, cols - j, f->factor.stride), above, explained);

    double *direction = column(f->map, j);
    kernels->add_combination(PANEL(column(f->map, start), j, j - start, f->map->stride), above,
                             direction);
    struct remainder left = {j, f->diagonal[j] - explained[0], f->diagonal[j], direction};
    for (size_t i = 0; i < j; i++) {
        direction[i] = -direction[i];
        left.cancelled += direction[i] * direction[i] * f->diagonal[i];
    }
    direction[j] = 1;
    if (!f->judge(f->context, &left)) {
        return;
    }

    const double inverse = 1 / sqrt(left.square);
    for (size_t i = 0; i <= j; i++) {
        direction[i] *= inverse;
    }
    for (size_t l = j + 1; l < cols; l++) {
        column(&f->factor, l)[j] = (column(f->gram, l)[j] - explained[l - j]) * inverse;
    }
    f->reach = j + 1;
}

moose_status moose__cholesky(struct job job, const struct panel *gram, pivot_judge judge,
                             void *context, const struct panel *map)
{
    const size_t cols = gram->cols;
    SMALL_SCRATCH(arena);
    struct factoring f = {.gram = gram,
                          .map = map,
                          .factor = take_panel(arena, cols, cols),
                          .explained = take_panel(arena, cols, min_size(cols, BLOCK)),
                          .diagonal = TAKE(arena, double, cols),
                          .judge = judge,
                          .context = context};
    TRY(moose__arena_status(arena));
    moose__clear_panel(map);
    for (size_t start = 0; start < cols; start += BLOCK) {
        const size_t width = min_size(BLOCK, cols - start);
        if (start > 0) {
            start_block(&f, start, width);
        }
        for (size_t j = start; j < start + width; j++) {
            f.diagonal[j] = column(gram, j)[j];
            do_column(&f, start, j);
        }
        TRY(moose__report(job, (double)start / (double)cols));
    }
    return MOOSE_OK;
}

struct wanting {
    const struct pivot_rule *rule;
    size_t *failed;
};

static bool is_sound_pivot(void *context, const struct remainder *left)
{
    const struct wanting *wanting = context;
    const struct pivot_rule *rule = wanting->rule;
    if (*wanting->failed != SIZE_MAX || (rule->wanted && rule->wanted[left->column] == 0)) {
        return false;
    }
    const bool sound = left->square > fmax(rule->least_square, rule->least_share * left->cancelled);
    *wanting->failed = sound && isfinite(left->cancelled) ? SIZE_MAX : left->column;
    return sound;
}

moose_status moose__sound_cholesky(struct job job, const struct panel *gram,
                                   const struct pivot_rule *rule, const struct panel *map,
                                   size_t *failed)
{
    *failed = SIZE_MAX;
    return moose__cholesky(job, gram, is_sound_pivot, &(struct wanting){rule, failed}, map);
}
