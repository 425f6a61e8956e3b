/* Fits polynomials of degree 0 to 5 to six noisy points of a line, and then to many more such
 * samples. Writes overfitting_points.csv, overfitting_curves.csv and overfitting_errors.csv. */
#include "support/common.h"
#include "support/output.h"

#include <math.h>
#include <moose/polynomial.h>
#include <moose/scores.h>

enum {
    POINTS = 6,
    DEGREES = 6,
    GRID = 141,    /* from x = 0 to 7, a unit beyond the points on each side */
    INSIDE = 20,   /* the grid's row at x = 1 */
    BETWEEN = 101, /* its rows from there to x = 6 */
    SAMPLES = 10000
};

static const double xs[POINTS] = {1, 2, 3, 4, 5, 6};

struct designs {
    double grid[GRID];
    double at_points[POINTS][DEGREES - 1], at_grid[GRID][DEGREES - 1];
};

static double line(double x)
{
    return 1 + x;
}

/* The noise has variance 1. */
static void draw_outcomes(const double *x, size_t count, uint64_t *seed, double *y)
{
    for (size_t i = 0; i < count; i++) {
        y[i] = line(x[i]) + draw_normal(seed);
    }
}

/* One basis serves every degree, and the new x as well. */
static void make_designs(struct designs *designs)
{
    for (size_t i = 0; i < GRID; i++) {
        designs->grid[i] = (double)i / INSIDE;
    }
    const moose_vector x = {xs, POINTS, 1};
    moose_polynomial *basis = NULL;
    must(moose_polynomial_new(&x, NULL, DEGREES - 1, MOOSE_POLYNOMIAL_ORTHOGONAL, NULL, &basis));
    must(moose_polynomial_evaluate(basis, &x, NULL, (double *)designs->at_points,
                                   sizeof designs->at_points / sizeof(double)));
    must(moose_polynomial_evaluate(basis, &(moose_vector){designs->grid, GRID, 1}, NULL,
                                   (double *)designs->at_grid,
                                   sizeof designs->at_grid / sizeof(double)));
    moose_polynomial_free(basis);
}

/* Fills the curve on the grid, and returns the training MSE. */
static double fit_curve(const struct designs *designs, const double *y, size_t degree,
                        double *curve)
{
    moose_fit *fit = NULL;
    must(moose_fit_new(
        &(moose_matrix){(const double *)designs->at_points, POINTS, degree, DEGREES - 1, 1},
        &(moose_vector){y, POINTS, 1}, NULL, NULL, &fit));
    must(moose_model_predict(
        moose_fit_model(fit),
        &(moose_matrix){(const double *)designs->at_grid, GRID, degree, DEGREES - 1, 1}, NULL,
        curve, GRID));
    const double mse = moose_fit_rss(fit) / POINTS;
    moose_fit_free(fit);
    return mse;
}

static double r2(const double *y, const double *predictions, size_t count)
{
    moose_scores *scores = NULL;
    must(moose_scores_new(&(moose_vector){y, count, 1}, &(moose_vector){predictions, count, 1},
                          NULL, NULL, NULL, &scores));
    const double value = moose_scores_value(scores, MOOSE_SCORE_R2);
    moose_scores_free(scores);
    return value;
}

static void show_one_sample(const struct designs *designs, uint64_t *seed)
{
    double y[POINTS];
    double test[GRID];
    double curves[DEGREES][GRID];
    draw_outcomes(xs, POINTS, seed, y);
    draw_outcomes(designs->grid, GRID, seed, test);
    puts("One sample. The line is 8 at x = 7.\n"
         "degree  training MSE  test R2, x in 1..6  test R2, x in 0..7  prediction at 7");
    for (size_t degree = 0; degree < DEGREES; degree++) {
        double *curve = curves[degree];
        const double mse = fit_curve(designs, y, degree, curve);
        printf("%6zu %13.3f %19.2f %19.2f %16.1f\n", degree, mse,
               r2(test + INSIDE, curve + INSIDE, BETWEEN), r2(test, curve, GRID), curve[GRID - 1]);
    }

    FILE *file = create_file("overfitting_points.csv");
    (void)fputs("x,y\n", file);
    for (size_t i = 0; i < POINTS; i++) {
        (void)fprintf(file, "%g,%g\n", xs[i], y[i]);
    }
    close_file(file, "overfitting_points.csv");
    file = create_file("overfitting_curves.csv");
    (void)fputs("x,0,1,2,3,4,5", file);
    for (size_t i = 0; i < GRID; i++) {
        (void)fprintf(file, "\n%g", designs->grid[i]);
        for (size_t degree = 0; degree < DEGREES; degree++) {
            (void)fprintf(file, ",%g", curves[degree][i]);
        }
    }
    (void)fputc('\n', file);
    close_file(file, "overfitting_curves.csv");
}

/* Means over the samples, and over the grid between the points. */
struct errors {
    double training, squared_bias, variance;
};

static struct errors repeat(const struct designs *designs, size_t degree, uint64_t seed)
{
    struct errors errors = {0};
    double bias[GRID] = {0};
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        double y[POINTS];
        double curve[GRID];
        draw_outcomes(xs, POINTS, &seed, y);
        errors.training += fit_curve(designs, y, degree, curve) / SAMPLES;
        for (size_t i = INSIDE; i < INSIDE + BETWEEN; i++) {
            const double error = curve[i] - line(designs->grid[i]);
            bias[i] += error / SAMPLES;
            errors.variance += error * error / SAMPLES / BETWEEN;
        }
    }
    for (size_t i = INSIDE; i < INSIDE + BETWEEN; i++) {
        errors.squared_bias += bias[i] * bias[i] / BETWEEN;
    }
    errors.variance -= errors.squared_bias;
    return errors;
}

int main(void)
{
    struct designs designs;
    uint64_t seed = 1;
    make_designs(&designs);
    show_one_sample(&designs, &seed);

    printf("\n%d samples, x in 1..6. Test MSE is squared bias, variance and the noise's 1.\n"
           "degree  training MSE  squared bias  variance  test MSE\n",
           SAMPLES);
    FILE *file = create_file("overfitting_errors.csv");
    (void)fputs("degree,training,squared_bias,variance,test\n", file);
    for (size_t degree = 0; degree < DEGREES; degree++) {
        const struct errors e = repeat(&designs, degree, seed);
        const double test = e.squared_bias + e.variance + 1;
        printf("%6zu %13.2f %13.2f %9.2f %9.2f\n", degree, e.training, e.squared_bias, e.variance,
               test);
        (void)fprintf(file, "%zu,%g,%g,%g,%g\n", degree, e.training, e.squared_bias, e.variance,
                      test);
    }
    close_file(file, "overfitting_errors.csv");
    return 0;
}
