#include "linear/wide/strips.h"

#include "kernels/vectorised.h"

struct scaled {
    struct scaling scaling;
    const struct panel *from, *to;
};

VECTORISED(scale_rows, const struct scaled *, scaled)
{
    const struct scaling s = scaled->scaling;
    const size_t rows = padded(scaled->from->rows);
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
