/* A pass over the outcomes: blocks of rows and outcomes on threads, each read a tile at a time. */
#include "linear/many/many.h"

#include <string.h>

enum {
    BLOCK_OUTCOMES = 256,
    BLOCK_ELEMENTS = 1 << 18, /* of y: enough to hide a merge, and the wait for its first lines */
    CACHED_Z = 48 << 10       /* a block's part of Z stays in the second-level cache */
};

struct pass {
    const struct tiling *tiling;
    size_t block_rows, row_blocks;
    size_t width; /* of a tile */
    struct panel sums;
    double ones[BLOCK_OUTCOMES];
};

/* A block or a tile. A block's own comes before its sums, on a cache line of its own. */
struct span {
    size_t first_row, rows, first_outcome, outcomes;
};

static double *sums_after_span(const struct span *span)
{
    return (double *)((char *)span + ALIGNMENT);
}

static struct tile open_tile(const struct pass *pass, const struct span *block, struct span span)
{
    const struct tiling *tiling = pass->tiling;
    const moose_many *many = tiling->many;
    const struct panel *z = &tiling->rows->z;
    const struct panel sums =
        panel_of(sums_after_span(block), tiling->doubles, block->outcomes, pass->sums.stride);
    struct tile tile = {
        .rows = tiling->rows,
        .first_row = span.first_row,
        .first_outcome = span.first_outcome,
        .z = panel_of(z->data + span.first_row, span.rows, z->cols, z->stride),
        .sums = columns(&sums, span.first_outcome - block->first_outcome, span.outcomes)};
    tile.design = columns(&tile.z, 0, probe_of(many)->basis.layout.size);
    if (many->effects.data != NULL) {
        tile.effects = columns(&many->effects, span.first_outcome, span.outcomes);
    }
    if (tiling->y != NULL) {
        tile.source = (struct source){*tiling->y, NULL, span.first_row,
                                      many->centres + span.first_outcome, pass->ones};
        tile.source.matrix.data += (ptrdiff_t)span.first_outcome * tiling->y->col_stride;
        tile.source.matrix.cols = span.outcomes;
        tile.factors = tiling->rows->weighted ? tiling->rows->root + span.first_row : NULL;
    }
    return tile;
}

static void fill_tile(const struct pass *pass, const double *scratch, struct tile *tile)
{
    const size_t stride = panel_stride(TILE_HEIGHT);
    const size_t room = panel_doubles(TILE_HEIGHT, pass->width);
    tile->y = panel_of(scratch, tile->z.rows, tile->sums.cols, stride);
    tile->fitted = panel_of(scratch + room, tile->z.rows, tile->sums.cols, stride);
    tile->spare = panel_of(scratch + 2 * room, tile->z.rows, pass->tiling->spare_columns, stride);
    if (pass->tiling->y != NULL) {
        moose__kernels()->load(&tile->source, &tile->y);
    }
    if (tile->factors != NULL) {
        moose__kernels()->scale_rows(&tile->y, tile->factors);
    }
    moose__kernels()->multiply(&tile->design, &tile->effects, &tile->fitted);
}

static moose_status visit_block(void *context, const struct block *block)
{
    const struct pass *pass = context;
    const struct tiling *tiling = pass->tiling;
    const size_t first_row = block->first % pass->row_blocks * pass->block_rows;
    const size_t first_outcome = block->first / pass->row_blocks * BLOCK_OUTCOMES;
    struct span *whole = block->sums;
    *whole = (struct span){first_row, min_size(pass->block_rows, tiling->rows->z.rows - first_row),
                           first_outcome,
                           min_size(BLOCK_OUTCOMES, tiling->many->outcomes - first_outcome)};
    for (size_t j = 0; tiling->ranges && j < whole->outcomes; j++) {
        start_sums(sums_after_span(whole) + j * pass->sums.stride);
    }
    const size_t height = tiling->streams ? whole->rows : TILE_HEIGHT;
    const size_t width = tiling->streams ? whole->outcomes : TILE_WIDTH;
    for (size_t i = 0; i < whole->rows; i += height) {
        for (size_t j = 0; j < whole->outcomes; j += width) {
            const struct span span = {first_row + i, min_size(height, whole->rows - i),
                                      first_outcome + j, min_size(width, whole->outcomes - j)};
            struct tile tile = open_tile(pass, whole, span);
            if (!tiling->streams) {
                fill_tile(pass, block->scratch, &tile);
            }
            tiling->visit(tiling->context, &tile);
        }
    }
    return MOOSE_OK;
}

static void merge_block(void *context, const void *slot)
{
    const struct pass *pass = context;
    const struct span *block = slot;
    const size_t stride = pass->sums.stride;
    const double *part = sums_after_span(block);
    double *total = column(&pass->sums, block->first_outcome);
    if (block->first_row == 0) {
        memcpy(total, part, block->outcomes * stride * sizeof(double));
    } else if (!pass->tiling->ranges) {
        moose__add_array(part, block->outcomes * stride, total);
    } else {
        for (size_t j = 0; j < block->outcomes; j++) {
            merge_sums(part + j * stride, stride, total + j * stride);
        }
    }
}

moose_status moose__visit_tiles(struct job job, const struct tiling *tiling, struct arena *arena,
                                struct panel *sums)
{
    const size_t rows = tiling->rows->z.rows;
    const size_t outcomes = tiling->many->outcomes;
    const size_t stride = padded(tiling->doubles);
    *sums = panel_of(moose__take_unset(arena, outcomes, stride * sizeof(double)), tiling->doubles,
                     outcomes, stride);
    TRY(moose__arena_status(arena));

    const size_t across = min_size(outcomes, BLOCK_OUTCOMES);
    const size_t cols = tiling->rows->z.cols;
    const size_t block_rows =
        round_up(min_size(BLOCK_ELEMENTS / across, CACHED_Z / cols + 1), TILE_HEIGHT);
    struct pass pass = {.tiling = tiling,
                        .block_rows = block_rows,
                        .row_blocks = (rows + block_rows - 1) / block_rows,
                        .width = tiling->streams ? 0 : min_size(outcomes, TILE_WIDTH),
                        .sums = *sums};
    for (size_t j = 0; j < BLOCK_OUTCOMES; j++) {
        pass.ones[j] = 1;
    }
    const size_t scratch = 2 * panel_doubles(TILE_HEIGHT, pass.width) +
                           panel_doubles(TILE_HEIGHT, tiling->spare_columns);
    const struct task task = {
        .count = pass.row_blocks * ((outcomes + BLOCK_OUTCOMES - 1) / BLOCK_OUTCOMES),
        .block_size = 1,
        .nanoseconds = (double)(min_size(rows, block_rows) * across) * (0.4 + 0.02 * (double)cols),
        .scratch_bytes = scratch * sizeof(double),
        .sums_bytes = ALIGNMENT + across * stride * sizeof(double),
        .context = &pass,
        .work = visit_block,
        .merge = merge_block};
    return moose__run(job, &task);
}

static void add_squares(const void *context, const struct tile *tile)
{
    const struct residuals *all = context;
    const size_t first = tile->first_row;
    moose__kernels()->add_residual_squares(
        &(struct residuals){tile->design, tile->effects, tile->sums, all->counted + first,
                            all->inflation + first, all->root + first},
        &tile->source, tile->factors);
}

/* Remote rows sit the pass out, since their residuals are known already. */
moose_status moose__sum_squares(struct job job, const moose_many *many, const struct whitened *rows,
                                const moose_matrix *y, double *inflation, struct arena *arena,
                                struct panel *sums)
{
    double *counted = TAKE_UNSET(arena, double, padded(many->rows));
    double *remote_inflation = TAKE(arena, double, rows->remote.cols);
    TRY(moose__arena_status(arena));
    for (size_t i = 0; i < padded(many->rows); i++) {
        counted[i] = 1;
    }
    for (size_t r = 0; r < rows->remote.cols; r++) {
        remote_inflation[r] = inflation[rows->remote_rows[r]];
        counted[rows->remote_rows[r]] = inflation[rows->remote_rows[r]] = 0;
    }
    const struct residuals all = {.counted = counted, .inflation = inflation, .root = rows->root};
    const struct tiling tiling = {.many = many,
                                  .rows = rows,
                                  .y = y,
                                  .streams = true,
                                  .visit = add_squares,
                                  .context = &all,
                                  .doubles = RESIDUAL_SUMS};
    TRY(moose__visit_tiles(job, &tiling, arena, sums));
    for (size_t j = 0; j < many->outcomes; j++) {
        for (size_t r = 0; r < rows->remote.cols; r++) {
            const double residual = remote_residual(&many->effects, j, r);
            column(sums, j)[SUM_RSS] += residual * residual;
            column(sums, j)[SUM_INFLATED] += remote_inflation[r] * residual * residual;
        }
    }
    return MOOSE_OK;
}
