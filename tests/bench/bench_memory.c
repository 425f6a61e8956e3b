/* Peak memory of a fit and projection in memory, and of a stream, each in a process of its own. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    COLUMNS = 8,
    CHUNK = 10000,
    RESULT_ARRAYS = 8 /* four in the fit, and four in the projection */
};

static double peak_megabytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss * 1024 / 1e6;
}

static void fit_in_memory(size_t rows)
{
    const struct data data = data_new((struct design){.rows = rows, .cols = COLUMNS}, 1);
    const double before = peak_megabytes();
    moose_fit *fit = NULL;
    moose_projection *projection = NULL;
    must(moose_fit_new(&data.x, &data.y, NULL, NULL, &fit));
    must(moose_projection_new(moose_fit_model(fit), &data.x, NULL, MOOSE_ESTIMATOR_ROHLFS, NULL,
                              &projection));
    const double results = (double)(RESULT_ARRAYS * rows * sizeof(double)) / 1e6;
    printf("in memory, %zu x %d: %.1f MB beyond the input and %.0f MB of per-row results\n", rows,
           COLUMNS, peak_megabytes() - before - results, results);
}

static void fit_stream(size_t rows)
{
    double *table = allocate((size_t)CHUNK * (COLUMNS + 1));
    const moose_matrix x = {table + 1, CHUNK, COLUMNS, COLUMNS + 1, 1};
    const moose_vector y = {table, CHUNK, COLUMNS + 1};
    moose_stream *stream = NULL;
    must(moose_stream_new(COLUMNS, NULL, &stream));
    while (moose_stream_fit(stream) == NULL) {
        uint64_t seed = 1;
        for (size_t first = 0; first < rows; first += CHUNK) {
            for (double *row = table; row < table + (size_t)CHUNK * (COLUMNS + 1);
                 row += COLUMNS + 1) {
                row[0] = draw(&seed);
                for (size_t j = 1; j <= COLUMNS; j++) {
                    row[0] += row[j] = draw(&seed);
                }
            }
            must(moose_stream_feed(stream, &x, &y, NULL, NULL));
        }
        must(moose_stream_end_pass(stream));
    }
    printf("stream, %zu x %d: %.1f MB in all; %zu passes; PRESS/n %.4f, where the noise is 1\n",
           rows, COLUMNS, peak_megabytes(), moose_stream_passes(stream),
           moose_fit_press(moose_stream_fit(stream)) / (double)rows);
    moose_stream_free(stream);
    free(table);
}

static void in_child(void (*measure)(size_t rows), size_t rows)
{
    const pid_t child = fork();
    if (child == 0) {
        measure(rows);
        exit(EXIT_SUCCESS);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0) {
        exit(EXIT_FAILURE);
    }
}

int main(void)
{
    in_child(fit_in_memory, 100000);
    in_child(fit_in_memory, 1000000);
    in_child(fit_in_memory, 10000000);
    in_child(fit_stream, 1000000);
    in_child(fit_stream, 100000000);
    return 0;
}
