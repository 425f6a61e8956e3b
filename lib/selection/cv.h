/* The result of a validation, by folds or forward in time. */
#ifndef MOOSE_SELECTION_CV_H
#define MOOSE_SELECTION_CV_H

#include "selection/holdout.h"

#include <moose/cv.h>

struct moose_cv {
    struct arena arena;
    uint32_t flags;
    size_t rows, folds, inestimable;
    size_t partial_rows;
    double mse, partial_mse, standard_error, r2;
    struct held_out_rows by_row;
    size_t *fold_labels;
    double *fold_mse, *fold_weights;
};

/* For its numbers of rows and folds. */
moose_status moose__take_cv_arrays(moose_cv *cv);

#endif
