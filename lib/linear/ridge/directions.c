/* Finds the directions of a ridge path.
 *
 * The basis's map has columns T for kept predictors and N for dependent ones, so the coefficients
 * are T t + N g, and only t changes the fit. With the penalty |L b|^2, the best g removes from L T
 * whatever L N can reach. The singular vectors of what is left are the directions. */
#include "linear/ridge/path.h"

#include "base/watch.h"
#include "kernels/vectorised.h"
#include "linalg/qr.h"
#include "linalg/svd.h"
#include "linalg/triangle.h"

#include <string.h>

struct finding {
    const struct basis *basis;
    const struct moments *moments;
    struct job job;
    struct arena *arena;
    double *norms, *units;    /* of each predictor; column j of L is the root's times units[j] */
    struct panel root;        /* with independent rows; no data for the identity */
    size_t rows;              /* of L */
    struct panel kept, spare; /* the predictors' rows of T and N */
};

static void measure_columns(const struct finding *finding, bool standardise)
{
    const struct layout *layout = &finding->basis->layout;
    for (size_t j = 0; j < layout->predictors; j++) {
        finding->norms[j] = column_norm(finding->moments, layout->first + j);
        finding->units[j] = penalty_unit(finding->moments, layout->first + j, standardise);
    }
}

/* Rounding error left in N would let an unpenalised repeat of one column cancel the penalty on
 * another. */
static void split_map(const struct finding *finding)
{
    const struct basis *basis = finding->basis;
    const size_t first = basis->layout.first;
    for (size_t c = 0, kept = 0, spare = 0; c < basis->layout.size; c++) {
        const bool is_kept = basis->role[c] == ROLE_KEPT;
        double *to = is_kept ? column(&finding->kept, kept++) : column(&finding->spare, spare++);
        for (size_t j = 0; first + j <= c; j++) {
            const double term = column(&basis->map, c)[first + j];
            const double own = finding->norms[c - first];
            const bool matters =
                own > 0 && fabs(term) * finding->norms[j] >
                               fmax(NEGLIGIBLE_DEPENDENCE * own, basis->rounding[c]);
            to[j] = is_kept || matters || first + j == c ? term : 0;
        }
    }
}

static size_t rank_of(const struct pivoted_qr *qr)
{
    size_t rank = 0;
    while (rank < qr->reflections && fabs(column(&qr->factors, rank)[rank]) > LEAST_QR_PIVOT) {
        rank++;
    }
    return rank;
}

static double largest_of(const double *values, size_t count)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        largest = at_least(largest, fabs(values[i]));
    }
    return largest;
}

/* Keeps as many rows of the root as it has rank, once the columns of unit 0 are gone. */
static moose_status reduce_root(struct finding *finding, const struct panel *root)
{
    const struct panel scaled = take_panel(finding->arena, root->rows, root->cols);
    TRY(moose__arena_status(finding->arena));
    for (size_t j = 0; j < root->cols; j++) {
        const double largest = largest_of(column(root, j), root->rows);
        for (size_t i = 0; i < root->rows && largest > 0 && finding->units[j] > 0; i++) {
            column(&scaled, j)[i] = column(root, j)[i] / largest;
        }
    }
    struct pivoted_qr qr;
    TRY(moose__pivoted_qr(&scaled, 0, moose__job_part(finding->job, 0, 0.1), finding->arena, &qr));
    finding->rows = rank_of(&qr);
    finding->root = take_panel(finding->arena, finding->rows, root->cols);
    TRY(moose__arena_status(finding->arena));
    for (size_t c = 0; c < root->cols; c++) {
        const size_t j = (size_t)qr.column[c];
        const double unit = largest_of(column(root, j), root->rows) * finding->units[j];
        for (size_t i = 0; i <= c && i < finding->rows; i++) {
            column(&finding->root, j)[i] = column(&scaled, c)[i] * unit;
        }
    }
    return MOOSE_OK;
}

/* L times slopes. It has no data if the arena has failed. */
static struct panel penalty_rows(const struct finding *finding, const struct panel *slopes)
{
    const struct panel out = take_panel(finding->arena, finding->rows, slopes->cols);
    if (out.data != NULL && finding->root.data != NULL) {
        moose__multiply(&finding->root, slopes, &out);
        return out;
    }
    for (size_t c = 0; c < slopes->cols && out.data != NULL; c++) {
        for (size_t j = 0, i = 0; j < slopes->rows; j++) {
            if (finding->units[j] > 0) {
                column(&out, c)[i++] = finding->units[j] * column(slopes, c)[j];
            }
        }
    }
    return out;
}

/* Scales each column of N by the largest term in L N, so that a small result means cancellation. */
static void scale_spare(const struct finding *finding, double *sizes)
{
    const size_t predictors = finding->spare.rows;
    for (size_t j = 0; j < predictors; j++) {
        sizes[j] = finding->root.data ? largest_of(column(&finding->root, j), finding->rows)
                                      : finding->units[j];
    }
    for (size_t c = 0; c < finding->spare.cols; c++) {
        double *direction = column(&finding->spare, c);
        double largest = 0;
        for (size_t j = 0; j < predictors; j++) {
            largest = fmax(largest, fabs(direction[j]) * sizes[j]);
        }
        for (size_t j = 0; j < predictors && largest > 0; j++) {
            direction[j] /= largest;
        }
    }
}

/* Rotates L T so that its first `*reached` rows are those that N cancels, and adds that N g to T.
 */
static moose_status spend_spare(const struct finding *finding, const struct panel *rows,
                                size_t *reached)
{
    double *sizes = TAKE(finding->arena, double, finding->spare.rows);
    TRY(moose__arena_status(finding->arena));
    scale_spare(finding, sizes);
    const struct panel reach = penalty_rows(finding, &finding->spare);
    TRY(moose__arena_status(finding->arena));
    struct pivoted_qr qr;
    TRY(moose__pivoted_qr(&reach, rows->cols, moose__job_part(finding->job, 0.1, 0.2),
                          finding->arena, &qr));
    *reached = qr.reflections = rank_of(&qr);
    TRY(moose__apply_q(moose__job_part(finding->job, 0.2, 0.3), &qr, true, rows));
    const struct panel used = take_panel(finding->arena, finding->spare.rows, *reached);
    const struct panel spent = take_panel(finding->arena, finding->kept.rows, rows->cols);
    TRY(moose__arena_status(finding->arena));
    for (size_t i = 0; i < *reached; i++) {
        memcpy(column(&used, i), column(&finding->spare, (size_t)qr.column[i]),
               used.rows * sizeof(double));
    }
    const double flops = FLOPS_PER_STEP * (double)(*reached * *reached) / ROW_GROUP;
    for (size_t c = 0; c < rows->cols && moose__carry_on(flops); c++) {
        moose__solve_triangle(PANEL(reach.data, *reached, *reached, reach.stride), NULL,
                              column(rows, c));
    }
    moose__multiply(&used, rows, &spent);
    for (size_t i = 0; i < spent.stride * spent.cols; i++) {
        finding->kept.data[i] -= spent.data[i];
    }
    return MOOSE_OK;
}

static moose_status decompose(const struct finding *finding, struct directions *directions)
{
    const struct basis *basis = finding->basis;
    const size_t rank = basis->rank;
    const struct panel rows = penalty_rows(finding, &finding->kept);
    TRY(moose__arena_status(finding->arena));
    size_t reached = 0;
    if (finding->spare.cols > 0) {
        TRY(spend_spare(finding, &rows, &reached));
    }
    directions->penalised = min_size(finding->rows - reached, rank);
    const struct panel left = take_panel(finding->arena, rank, directions->penalised);
    const struct panel vectors = take_panel(finding->arena, rank, rank);
    TRY(moose__arena_status(finding->arena));
    const struct panel unreached = panel_of(rows.data + reached, left.cols, rank, rows.stride);
    moose__transpose(&unreached, &left);
    if (!moose__all_finite(left.data, left.stride * left.cols)) {
        return FAIL(MOOSE_ERROR_RANGE, "the penalty on a column is beyond a double; rescale it");
    }
    TRY(moose__singular_vectors(moose__job_part(finding->job, 0.3, 0.95), &left, &vectors,
                                directions->stiffness));
    while (directions->penalised > 0 && directions->stiffness[directions->penalised - 1] == 0) {
        directions->penalised--;
    }
    moose__multiply(&finding->kept, &vectors, &directions->loadings);
    for (size_t d = 0; d < rank; d++) {
        for (size_t c = 0, kept = 0; c < basis->layout.size; c++) {
            if (basis->role[c] == ROLE_KEPT) {
                column(&directions->rotation, d)[c] = column(&vectors, d)[kept++];
            }
        }
    }
    return moose__report(finding->job, 1);
}

moose_status moose__ridge_directions(const struct fitter *fitter, const struct penalty *penalty,
                                     struct job job, struct arena *arena, struct arena *kept,
                                     struct directions *directions)
{
    const struct basis *basis = &fitter->fit->model.basis;
    const size_t predictors = basis->layout.predictors;
    const size_t size = basis->layout.size;
    struct finding finding = {.basis = basis,
                              .moments = &fitter->moments,
                              .job = job,
                              .arena = arena,
                              .norms = TAKE(arena, double, predictors),
                              .units = TAKE(arena, double, predictors),
                              .kept = take_panel(arena, predictors, basis->rank),
                              .spare = take_panel(arena, predictors, size - basis->rank)};
    *directions = (struct directions){.norms = finding.norms,
                                      .units = penalty->root.data ? NULL : finding.units,
                                      .stiffness = TAKE(kept, double, basis->rank),
                                      .rotation = take_panel(arena, size, basis->rank),
                                      .loadings = take_panel(arena, predictors, basis->rank)};
    TRY(moose__arena_status(arena));
    TRY(moose__arena_status(kept));
    measure_columns(&finding, penalty->standardise);
    split_map(&finding);
    for (size_t j = 0; j < predictors; j++) {
        finding.rows += finding.units[j] > 0;
    }
    if (penalty->root.data != NULL) {
        TRY(reduce_root(&finding, &penalty->root));
    }
    return decompose(&finding, directions);
}
