/* What mpi_fit must print, from one process that holds all the rows in memory. */
#include "../support/arguments.h"
#include "../support/common.h"
#include "../support/row_file.h"
#include "results.h"

#include <stdlib.h>
#include <string.h>

static double *read_whole(const char *path, size_t predictors, moose_matrix *x)
{
    const size_t width = predictors + 1;
    struct row_file file = row_file_open(path, predictors);
    double *rows = allocate(file.rows, width * sizeof *rows);
    while (row_file_next(&file)) {
        if (file.rows_read > file.rows) {
            die("%s grew while it was read", path);
        }
        memcpy(rows + (file.rows_read - file.x.rows) * width, file.buffer,
               file.x.rows * width * sizeof *rows);
    }
    *x = (moose_matrix){rows + 1, file.rows, predictors, (ptrdiff_t)width, 1};
    return rows;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        die("usage: single_fit PREDICTORS TRAIN_FILE TEST_FILE");
    }
    const size_t predictors = parse_count("PREDICTORS", argv[1]);
    moose_matrix x, test_x;
    double *train = read_whole(argv[2], predictors, &x);
    double *test = read_whole(argv[3], predictors, &test_x);

    moose_fit *fit = NULL;
    moose_projection *rohlfs = NULL, *shrunk = NULL;
    must(moose_fit_new(&x, &(moose_vector){train, x.rows, x.row_stride}, NULL, NULL, &fit));
    const moose_model *model = moose_fit_model(fit);
    must(moose_projection_new(model, &test_x, NULL, MOOSE_ESTIMATOR_ROHLFS, NULL, &rohlfs));
    must(moose_projection_new(model, &test_x, NULL, MOOSE_ESTIMATOR_SHRUNK, NULL, &shrunk));
    print_results(fit, rohlfs, shrunk);

    moose_projection_free(shrunk);
    moose_projection_free(rohlfs);
    moose_fit_free(fit);
    free(test);
    free(train);
    return 0;
}
