/* Each candidate's leverage and residual in each training row. */
#include "linear/training_rows.h"
#include "selection/candidates.h"

#include <string.h>

enum {
    SQUARES,
    REACH,
    RESIDUALS /* one for each length */
};

struct request {
    struct sample sample;
    double *leverage, *residuals; /* either may be NULL */
    const struct visit *visit;
};

static moose_status measure_block(void *context, struct reader *reader, void *sums)
{
    (void)sums;
    const struct request *request = context;
    const struct chain *chain = &request->visit->chain;
    double *squares = column(&reader->spare, SQUARES);
    double *reach = column(&reader->spare, REACH);
    while (read_for_chain(chain, reader)) {
        const struct panel z = moose__whiten_chain(chain, reader);
        const struct panel residuals = columns(&reader->spare, RESIDUALS, z.cols);
        (void)moose__find_reach(chain, &z, reader->weight, squares, reach);
        moose__prefix_residuals(chain, &z, chain->effects, &residuals);
        memset(squares, 0, padded(z.rows) * sizeof(double));
        for (size_t model = 0, done = 0; model < chain->outline.models; model++) {
            const size_t length = chain->outline.lengths[model];
            const size_t at =
                (request->visit->first + model) * reader->sample.count + reader->first;
            add_leverage(chain, &z, done, length, squares);
            done = length;
            for (size_t i = 0; request->leverage != NULL && i < z.rows; i++) {
                request->leverage[at + i] =
                    row_leverage(reader->weight[i], squares[i], chain->basis.leverage_tolerance);
            }
            for (size_t i = 0; request->residuals != NULL && i < z.rows; i++) {
                const bool known = reader->weight[i] > 0 || reach[i] >= (double)length;
                request->residuals[at + i] =
                    known ? column(&residuals, length)[i] * chain->outcome.unit : NAN;
            }
        }
    }
    return MOOSE_OK;
}

static moose_status measure_chain(struct visit *visit, void *context)
{
    struct request *request = context;
    struct sweep sweep = moose__chain_sweep(&visit->chain, &request->sample,
                                            RESIDUALS + visit->chain.basis.layout.cols);
    request->visit = visit;
    sweep.context = request;
    sweep.work = measure_block;
    return moose__sweep(visit->job, &sweep);
}

moose_status moose_candidates_training_rows(const moose_candidates *candidates,
                                            const moose_matrix *x, const moose_vector *y,
                                            const moose_vector *weights,
                                            const moose_options *options, double *leverage,
                                            double *residuals, size_t count)
{
    REQUIRE(candidates);
    struct job job = moose__job(options);
    struct request request = {.leverage = leverage, .residuals = residuals};
    SCRATCH(scratch);
    TRY(moose__training_again(candidates, x, y, weights, &job, scratch, &request.sample));
    TRY(moose__check_output(leverage ? leverage : residuals, count,
                            saturating_product(candidates->count, x->rows), "the output"));
    return moose__visit_chains(job, candidates, measure_chain, &request);
}
