#include "selection.h"

#include "fail.h"
#include "progress.h"
#include "scoring.h"
#include "text.h"

enum {
    MOST_COLUMNS_FOR_BEST_SUBSETS = 15 /* whose 32,768 subsets take no time to speak of */
};

static moose_strategy usual_strategy(const moose_encoding *encoding)
{
    const size_t *blocks = moose_encoding_blocks(encoding);
    size_t columns = 0;
    for (size_t j = 0; j < moose_encoding_predictors(encoding); j++) {
        columns += j == 0 || blocks[j] != blocks[j - 1];
    }
    return columns <= MOST_COLUMNS_FOR_BEST_SUBSETS ? MOOSE_STRATEGY_BEST_SUBSETS
                                                    : MOOSE_STRATEGY_FORWARD;
}

static void find_candidates(struct selection *selection, const struct learned *learned,
                            const struct design *design)
{
    moose_search *search = NULL;
    must(moose_search_new(selection->strategy, &search), NULL);
    must(moose_search_set_blocks(search, moose_encoding_blocks(learned->encoding), design->x.cols),
         NULL);
    must(moose_candidates_new(&design->x, &design->y, design_weights(design), search,
                              learned->options, &selection->candidates),
         NULL);
    moose_search_free(search);
    selection->count = moose_candidates_count(selection->candidates);
}

static double *leave_one_out(const struct selection *selection, const struct learned *learned,
                             const struct design *design)
{
    const size_t rows = design->x.rows;
    double *mse = allocate(selection->count, sizeof *mse), weight = 0;
    bool *compared = allocate(rows, sizeof *compared);
    must(moose_candidates_press(selection->candidates, &design->x, &design->y,
                                design_weights(design), learned->options, mse, selection->count),
         NULL);
    must(moose_candidates_compared_rows(selection->candidates, &design->x, &design->y,
                                        design_weights(design), NULL, learned->options, compared,
                                        rows),
         NULL);
    for (size_t i = 0; i < rows; i++) {
        weight += compared[i] * (design->weights ? design->weights[i] : 1);
    }
    for (size_t c = 0; c < selection->count; c++) {
        mse[c] /= weight;
    }
    free(compared);
    return mse;
}

struct selection select_model(const struct settings *settings, struct learned *learned,
                              struct sheet *training, struct sheet *test)
{
    struct selection selection = {
        .strategy = settings->strategy ? settings->strategy : usual_strategy(learned->encoding)};
    if (has_too_few_rows(learned, training)) {
        fail(EXIT_INPUT,
             "%s has %zu rows for %zu coefficients, so some subset would fit them by luck; leave "
             "columns out with --ignore, or use moose project",
             shown_whole(training->file.source.name), training->rows,
             moose_encoding_predictors(learned->encoding) + 1);
    }
    progress_begin("Searching");
    struct design design = design_new(learned, training);
    find_candidates(&selection, learned, &design);
    progress_begin("Comparing");
    selection.loo_mse = leave_one_out(&selection, learned, &design);
    if (test != NULL) {
        struct design later = design_new(learned, test);
        selection.projected_mse = allocate(selection.count, sizeof(double));
        must(moose_candidates_project(selection.candidates, &design.x, &design.y,
                                      design_weights(&design), &later.x, design_weights(&later),
                                      chosen_estimator(settings, learned), learned->options,
                                      selection.projected_mse, selection.count),
             test->file.source.name);
        design_free(&later);
    }
    must(moose_candidates_select(selection.candidates,
                                 test ? selection.projected_mse : selection.loo_mse, NULL,
                                 selection.count, &selection.chosen),
         training->file.source.name);
    progress_begin("Fitting");
    must(moose_candidates_fit(selection.candidates, selection.chosen, &design.x, &design.y,
                              design_weights(&design), learned->options, &learned->own_fit),
         training->file.source.name);
    learned->fit = learned->own_fit;
    learned->model = moose_fit_model(learned->fit);
    design_free(&design);
    progress_end();
    return selection;
}

bool *candidate_columns(const struct selection *selection, const moose_encoding *encoding,
                        size_t candidate)
{
    bool *marks = allocate(moose_encoding_columns(encoding), sizeof *marks);
    const size_t *columns = moose_candidates_columns(selection->candidates, candidate);
    for (size_t j = 0; j < moose_candidates_size(selection->candidates, candidate); j++) {
        marks[moose_encoding_blocks(encoding)[columns[j]]] = true;
    }
    return marks;
}

void selection_free(struct selection *selection)
{
    moose_candidates_free(selection->candidates);
    free(selection->loo_mse);
    free(selection->projected_mse);
}
