#include "linear/wide/strips.h"

#include "kernels/vectorised.h"

struct strips moose__take_strips(struct arena *arena, size_t rows, size_t cols, bool zeroed)
{
    const size_t height = min_size(rows, PANEL_ROWS);
    const size_t room = panel_doubles(height, cols);
    const size_t count = (rows + PANEL_ROWS - 1) / PANEL_ROWS;
    double *data =
        (zeroed ? moose__take_zeroed : moose__take_unset)(arena, count, room * sizeof(double));
    return (struct strips){data, rows, cols, panel_stride(height), room};
}

struct scaled {
    struct scaling scaling;
    const struct panel *from, *to;
};

VECTORISED(scale_rows, const struct scaled *, scaled)
{
    const struct scaling s = scaled->scaling;
    const size_t rows = padded(scaled->to->rows);
    for (size_t i = 0; i < scaled->from->cols; i++) {
        const double *from = column(scaled->from, i);
        double *to = column(scaled->to, i);
#pragma omp simd
        for (size_t j = 0; j < rows; j++) {
            to[j] = (from[j] - s.origins[j] - s.means[j]) * s.units[j];
        }
    }
}

void moose__scale_strip(const struct scaling *scaling, size_t first, const struct panel *strip,
                        const struct panel *to)
{
    scale_rows(&(struct scaled){scaling_from(scaling, first), strip, to});
}
