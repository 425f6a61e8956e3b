/* Fits a file that may be larger than memory, by reading it once for each pass of a stream. */
#include "support/arguments.h"
#include "support/common.h"
#include "support/row_file.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "usage: stream_file                  write, fit and remove a small file\n"
    "       stream_file write FILE PREDICTORS ROWS SEED\n"
    "       stream_file fit FILE PREDICTORS\n"
    "A row of FILE is y and then the predictors, as native doubles.";

static void fit_file(const char *path, size_t predictors)
{
    moose_stream *stream = NULL;
    must(moose_stream_new(predictors, NULL, &stream));
    while (moose_stream_fit(stream) == NULL) {
        char label[32];
        (void)snprintf(label, sizeof label, "Pass %zu", moose_stream_passes(stream) + 1);
        struct progress_bar bar = {.label = label};
        for (struct row_file file = row_file_open(path, predictors); row_file_next(&file);) {
            row_file_feed(&file, stream);
            show_progress(&bar, fmin(1, (double)file.rows_read / (double)file.rows));
        }
        must(moose_stream_end_pass(stream));
    }

    const moose_fit *fit = moose_stream_fit(stream);
    const moose_model *model = moose_fit_model(fit);
    printf("%zu rows in %zu passes: R2 %.6f, PRESS/n %.6g\n", moose_model_observations(model),
           moose_stream_passes(stream), moose_fit_r2(fit),
           moose_fit_press(fit) / moose_fit_total_weight(fit));
    size_t others = 0;
    const double partial = moose_fit_partial_loo_mse(fit, &others);
    if (isnan(moose_fit_press(fit)) && others > 0) {
        printf("PRESS/n over the %zu predictable rows: %.6g\n", others, partial);
    }
    printf("%6s %12s %15s\n", "term", "coefficient", "standard error");
    for (size_t j = 0; j < moose_model_size(model); j++) {
        printf("%6zu %12.6f %15.6f\n", j, moose_model_coefficients(model)[j],
               moose_model_standard_errors(model)[j]);
    }
    moose_stream_free(stream);
}

/* The true coefficient of predictor j is j, and the intercept is 0. */
static void write_file(const char *path, size_t predictors, size_t rows, uint64_t seed)
{
    FILE *file = fopen(path, "wb");
    if (file == NULL) {
        die("%s: %s", path, strerror(errno));
    }
    struct progress_bar bar = {.label = "Write "};
    double *row = allocate(predictors + 1, sizeof *row);
    for (size_t i = 0; i < rows && !ferror(file); i++) {
        double mean = 0;
        for (size_t j = 1; j <= predictors; j++) {
            row[j] = draw_uniform(&seed);
            mean += (double)j * row[j];
        }
        row[0] = mean + (1 + mean / 10) * draw_normal(&seed);
        (void)fwrite(row, sizeof *row, predictors + 1, file);
        show_progress(&bar, (double)(i + 1) / (double)rows);
    }
    free(row);
    if (ferror(file) || fclose(file) != 0) {
        die("%s: %s", path, strerror(errno));
    }
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        char path[] = "rows-XXXXXX";
        if (close(mkstemp(path)) != 0) {
            die("cannot make a file in the current folder");
        }
        write_file(path, 8, 1000000, 1);
        fit_file(path, 8);
        (void)remove(path);
    } else if (argc == 6 && strcmp(argv[1], "write") == 0) {
        write_file(argv[2], parse_count("PREDICTORS", argv[3]), parse_count("ROWS", argv[4]),
                   parse_count("SEED", argv[5]));
    } else if (argc == 4 && strcmp(argv[1], "fit") == 0) {
        fit_file(argv[2], parse_count("PREDICTORS", argv[3]));
    } else {
        die("%s", usage);
    }
    return 0;
}
