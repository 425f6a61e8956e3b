/* Fits a regression to one CSV file, and projects the error that it will make on another. */
#include "support/arguments.h"
#include "support/common.h"
#include "support/table.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: project_csv [OPTION]... [TRAIN.csv TEST.csv]\n"
    "Without files, it runs on the diabetes data in tests/data/cases.\n"
    "  --outcome NAME   the column to predict (default: y); the test file may lack it\n"
    "  --ignore NAME    a training column that is not a predictor; may be repeated\n"
    "  --separator C    one character, or tab (default: ,)\n"
    "  --decimal C      the decimal mark, . or , (default: .)\n"
    "  --skip N         lines above the header in each file (default: 0)";

static const double level = 0.95;
enum {
    ROWS_SHOWN = 5
};

struct settings {
    const char *train, *test, *outcome;
    const char **ignored;
    size_t ignored_count;
    struct table_format format;
};

struct sample {
    moose_matrix x;
    double *xs, *ys; /* ys is NULL if the outcomes are not known */
};

static char one_character(const char *option, const char *text, const char *allowed)
{
    text = strcmp(text, "tab") == 0 ? "\t" : text;
    if (strlen(text) != 1 || strchr(allowed, text[0]) == NULL) {
        die("--%s takes one of the characters \"%s\", not \"%s\"", option, allowed, text);
    }
    return text[0];
}

static struct settings parse_arguments(int argc, char **argv)
{
    static const struct option known[] = {{"outcome", required_argument, NULL, 'o'},
                                          {"ignore", required_argument, NULL, 'i'},
                                          {"separator", required_argument, NULL, 's'},
                                          {"decimal", required_argument, NULL, 'd'},
                                          {"skip", required_argument, NULL, 'k'},
                                          {"help", no_argument, NULL, 'h'},
                                          {NULL, 0, NULL, 0}};
    struct settings settings = {.train = EXAMPLE_DATA "/cases/diabetes/train.csv",
                                .test = EXAMPLE_DATA "/cases/diabetes/test.csv",
                                .outcome = "y",
                                .ignored = allocate((size_t)argc, sizeof(char *)),
                                .format = {',', '.', 0}};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (option) {
        case 'o':
            settings.outcome = optarg;
            break;
        case 'i':
            settings.ignored[settings.ignored_count++] = optarg;
            break;
        case 's':
            settings.format.separator = one_character("separator", optarg, ",;|: \t");
            break;
        case 'd':
            settings.format.decimal = one_character("decimal", optarg, ".,");
            break;
        case 'k':
            settings.format.skip = parse_count("--skip", optarg);
            break;
        case 'h':
            puts(usage);
            exit(EXIT_SUCCESS);
        default:
            die("%s", usage);
        }
    }
    if (argc - optind == 2) {
        settings.train = argv[optind];
        settings.test = argv[optind + 1];
    } else if (argc != optind) {
        die("expected a training file and a test file\n%s", usage);
    }
    return settings;
}

static bool is_predictor(const struct settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->ignored_count; i++) {
        if (strcmp(name, settings->ignored[i]) == 0) {
            return false;
        }
    }
    return name[0] != '\0' && strcmp(name, settings->outcome) != 0;
}

/* R and pandas save row labels in a first column without a name, and spreadsheets leave empty
 * columns at the end. Any other column without a name may be a predictor, so it is refused. */
static void check_header(const struct table *table)
{
    for (size_t j = 1; j < table->cols; j++) {
        if (table->columns[j].name[0] == '\0' && table->columns[j].numbers > 0) {
            die("%s, line %zu: column %zu has no name; if this line is a title, use --skip",
                table->path, table->header_line, j + 1);
        }
    }
}

static size_t choose_predictors(const struct settings *settings, const struct table *train,
                                const char **names)
{
    table_require(train, settings->outcome, "name the outcome with --outcome");
    for (size_t i = 0; i < settings->ignored_count; i++) {
        table_require(train, settings->ignored[i], "check --ignore");
    }
    size_t count = 0;
    for (size_t j = 0; j < train->cols; j++) {
        const struct table_column *column = &train->columns[j];
        if (!is_predictor(settings, column->name)) {
            continue;
        }
        if (column->numbers == 0 && column->fault[0] == '\0') {
            die("%s: column \"%s\" has no numbers; leave it out with --ignore", train->path,
                column->name);
        }
        if (column->numbers == 0) {
            die("%s, line %zu, column \"%s\": \"%.40s\" is not a plain number, nor is any cell "
                "below it; check --decimal, recode the column, or leave it out with --ignore",
                train->path, column->fault_line, column->name, column->fault);
        }
        names[count++] = column->name;
    }
    return count;
}

static struct sample take_sample(const struct table *table, const char *const *predictors,
                                 size_t count, const char *outcome)
{
    struct sample sample = {.xs = table_numbers(table, predictors, count)};
    sample.x = (moose_matrix){sample.xs, table->rows, count, (ptrdiff_t)count, 1};
    sample.ys = outcome != NULL ? table_numbers(table, &outcome, 1) : NULL;
    return sample;
}

static void print_flags(const char *subject, uint32_t flags)
{
    for (uint32_t flag = 1; flag != 0; flag <<= 1) {
        if (flags & flag) {
            printf("Note on %s: %s\n", subject, moose_flag_message((moose_flag)flag));
        }
    }
}

static void print_value(const char *label, double value)
{
    printf("  %-32s %12.6g\n", label, value);
}

static void print_training(const moose_fit *fit, const char *outcome, const char *const *predictors)
{
    const moose_model *model = moose_fit_model(fit);
    const double rows = moose_fit_total_weight(fit);
    printf("Regression of %s on an intercept", outcome);
    for (size_t j = 0; j < moose_model_predictors(model); j++) {
        printf(", %s%s", predictors[j], moose_model_dependent(model)[j + 1] ? " (dependent)" : "");
    }
    printf("\n\nTraining sample, %.0f rows\n", rows);
    print_value("MSE", moose_fit_rss(fit) / rows);
    print_value("PRESS/n (leave-one-out MSE)", moose_fit_press(fit) / rows);
    size_t others = 0;
    const double partial = moose_fit_partial_loo_mse(fit, &others);
    if (isnan(moose_fit_press(fit)) && others > 0) {
        char label[64];
        (void)snprintf(label, sizeof label, "  over the %zu predictable rows", others);
        print_value(label, partial);
    }
    print_value("R2", moose_fit_r2(fit));
}

/* What the test rows that can be predicted really show. */
struct actual {
    double mse, r2, test_r2;
};

static struct actual score(const moose_projection *projection, const struct sample *train,
                           const double *outcomes)
{
    const size_t rows = moose_projection_rows(projection);
    const moose_vector y = {outcomes, rows, 1};
    const moose_vector predictions = {moose_projection_predictions(projection), rows, 1};
    double *counted = allocate(rows, sizeof *counted);
    for (size_t i = 0; i < rows; i++) {
        counted[i] = !isnan(predictions.data[i]);
    }
    double mean = 0;
    for (size_t i = 0; i < train->x.rows; i++) {
        mean += (train->ys[i] - mean) / (double)(i + 1);
    }
    const moose_vector weights = {counted, rows, 1}, baseline = {&mean, 1, 1};
    moose_scores *about_training = NULL, *about_test = NULL;
    must(moose_scores_new(&y, &predictions, &weights, &baseline, NULL, &about_training));
    must(moose_scores_new(&y, &predictions, &weights, NULL, NULL, &about_test));
    const struct actual actual = {moose_scores_value(about_test, MOOSE_SCORE_MSE),
                                  moose_scores_value(about_training, MOOSE_SCORE_R2),
                                  moose_scores_value(about_test, MOOSE_SCORE_R2)};
    moose_scores_free(about_test);
    moose_scores_free(about_training);
    free(counted);
    return actual;
}

static void print_line(const char *label, double rohlfs, double shrunk, const double *actual)
{
    printf("  %-32s %12.6g %12.6g", label, rohlfs, shrunk);
    if (actual != NULL) {
        printf(" %12.6g", *actual);
    }
    putchar('\n');
}

/* `actual` is NULL if the outcomes are not known. */
static void print_figures(const moose_projection *rohlfs, const moose_projection *shrunk,
                          const struct actual *actual)
{
    static const char *const parts[] = {
        [MOOSE_PART_TRAINING] = "  training MSE",
        [MOOSE_PART_FORBIDDEN_KNOWLEDGE] = "  + forbidden knowledge",
        [MOOSE_PART_SPECIALIZED_TRAINING] = "  + specialized training",
        [MOOSE_PART_NOISE_SHIFT] = "  + noise shift"};
    double lower[2], upper[2];
    must(moose_projection_mse_interval(rohlfs, level, &lower[0], &upper[0]));
    must(moose_projection_mse_interval(shrunk, level, &lower[1], &upper[1]));

    printf("  %-32s %12s %12s%s\n", "Projected by", "Rohlfs", "shrunk",
           actual ? "       actual" : "");
    print_line("MSE", moose_projection_mse(rohlfs), moose_projection_mse(shrunk),
               actual ? &actual->mse : NULL);
    for (moose_part part = MOOSE_PART_TRAINING; part <= MOOSE_PART_NOISE_SHIFT; part++) {
        print_line(parts[part], moose_projection_part(rohlfs, part),
                   moose_projection_part(shrunk, part), NULL);
    }
    print_line("95% interval, from", lower[0], lower[1], NULL);
    print_line("              to", upper[0], upper[1], NULL);
    print_line("R2 about the training mean", moose_projection_r2(rohlfs),
               moose_projection_r2(shrunk), actual ? &actual->r2 : NULL);
    print_line("R2 about the test mean", moose_projection_test_r2(rohlfs),
               moose_projection_test_r2(shrunk), actual ? &actual->test_r2 : NULL);
}

static void print_projections(const moose_projection *rohlfs, const moose_projection *shrunk,
                              const struct sample *train, const double *outcomes)
{
    const size_t rows = moose_projection_rows(shrunk);
    const size_t others = rows - moose_projection_inestimable_rows(shrunk);
    printf("\nTest sample, %zu rows, %zu of them beyond the training rows\n", rows,
           moose_projection_extrapolated_rows(shrunk));
    if (others < rows) {
        printf("  The MSE is nan, since %zu cannot be predicted\n", rows - others);
        if (others == 0) {
            return;
        }
        printf("  These figures are over the %zu predictable rows\n", others);
    }
    moose_projection *partial[2] = {NULL, NULL};
    must(moose_projection_partial(rohlfs, &partial[0]));
    must(moose_projection_partial(shrunk, &partial[1]));
    const struct actual actual = outcomes ? score(shrunk, train, outcomes) : (struct actual){0};
    print_figures(partial[0], partial[1], outcomes ? &actual : NULL);
    print_flags("Rohlfs's estimator",
                moose_projection_flags(partial[0]) & ~moose_projection_flags(partial[1]));
    moose_projection_free(partial[0]);
    moose_projection_free(partial[1]);
}

/* A row that cannot be predicted at all is the least reliable. */
static double unreliability(const moose_projection *projection, size_t row)
{
    const double error =
        moose_projection_noise(projection)[row] + moose_projection_estimation(projection)[row];
    return isnan(moose_projection_predictions(projection)[row]) ? INFINITY : error;
}

static void print_least_reliable(const moose_projection *projection, const double *outcomes)
{
    const size_t rows = moose_projection_rows(projection);
    bool *shown = allocate(rows, sizeof *shown);
    printf("\nLeast reliable test rows, by the shrunk estimator (row 1 is below the header)\n");
    printf("  %8s %12s %12s %15s%s\n", "row", "prediction", "leverage", "projected RMSE",
           outcomes != NULL ? " actual error" : "");
    for (size_t place = 0; place < ROWS_SHOWN && place < rows; place++) {
        size_t worst = rows;
        for (size_t i = 0; i < rows; i++) {
            if (!shown[i] && (worst == rows ||
                              unreliability(projection, i) > unreliability(projection, worst))) {
                worst = i;
            }
        }
        shown[worst] = true;
        const double prediction = moose_projection_predictions(projection)[worst];
        printf("  %8zu %12.6g %12.4g %15.4g", worst + 1, prediction,
               moose_projection_leverage(projection)[worst],
               sqrt(unreliability(projection, worst)));
        if (outcomes != NULL) {
            printf(" %12.4g", outcomes[worst] - prediction);
        }
        puts(moose_projection_extrapolated(projection)[worst] ? "  extrapolated" : "");
    }
    free(shown);
}

static void report(const struct sample *train, const struct sample *test, const char *outcome,
                   const char *const *predictors)
{
    moose_fit *fit = NULL;
    moose_projection *rohlfs = NULL, *shrunk = NULL;
    must(moose_fit_new(&train->x, &(moose_vector){train->ys, train->x.rows, 1}, NULL, NULL, &fit));
    const moose_model *model = moose_fit_model(fit);
    must(moose_projection_new(model, &test->x, NULL, MOOSE_ESTIMATOR_ROHLFS, NULL, &rohlfs));
    must(moose_projection_new(model, &test->x, NULL, MOOSE_ESTIMATOR_SHRUNK, NULL, &shrunk));

    print_training(fit, outcome, predictors);
    print_flags("the fit", moose_fit_flags(fit));
    print_projections(rohlfs, shrunk, train, test->ys);
    if (test->ys == NULL) {
        printf("  Actual MSE is not known: the test file has no numbers under \"%s\"\n", outcome);
    }
    print_flags("the test sample", moose_projection_flags(shrunk) & ~moose_fit_flags(fit));
    print_least_reliable(shrunk, test->ys);

    moose_projection_free(shrunk);
    moose_projection_free(rohlfs);
    moose_fit_free(fit);
}

int main(int argc, char **argv)
{
    const struct settings settings = parse_arguments(argc, argv);
    struct table train_table = table_read(settings.train, &settings.format);
    struct table test_table = table_read(settings.test, &settings.format);
    check_header(&train_table);
    check_header(&test_table);

    const char **predictors = allocate(train_table.cols, sizeof *predictors);
    const size_t count = choose_predictors(&settings, &train_table, predictors);
    const struct table_column *outcomes = table_find(&test_table, settings.outcome);
    const bool known = outcomes != NULL && outcomes->numbers > 0;
    const struct sample train = take_sample(&train_table, predictors, count, settings.outcome);
    const struct sample test =
        take_sample(&test_table, predictors, count, known ? settings.outcome : NULL);

    report(&train, &test, settings.outcome, predictors);

    free(test.xs);
    free(test.ys);
    free(train.xs);
    free(train.ys);
    free(predictors);
    table_free(&test_table);
    table_free(&train_table);
    free(settings.ignored);
    return 0;
}
