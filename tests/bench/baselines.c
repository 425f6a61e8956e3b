#include "baselines.h"

#include <gsl/gsl_multifit.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The lengths of the character arguments are left off, as C callers of these routines do. */
void dgeqrf_(const int *, const int *, double *, const int *, double *, double *, const int *,
             int *);
void dorgqr_(const int *, const int *, const int *, double *, const int *, const double *, double *,
             const int *, int *);
void dpotrf_(const char *, const int *, double *, const int *, int *);
void dtrtri_(const char *, const char *, const int *, double *, const int *, int *);
void dsyrk_(const char *, const char *, const int *, const int *, const double *, const double *,
            const int *, const double *, double *, const int *);
void dtrmm_(const char *, const char *, const char *, const char *, const int *, const int *,
            const double *, const double *, const int *, double *, const int *);
void dgemv_(const char *, const int *, const int *, const double *, const double *, const int *,
            const double *, const int *, const double *, double *, const int *);

static const double ONE = 1;
static const double ZERO = 0;
static const int STEP = 1;

/* A column-major matrix. */
struct dense {
    double *data;
    int rows, cols;
};

static struct dense dense_new(size_t rows, size_t cols)
{
    return (struct dense){allocate(rows * cols), (int)rows, (int)cols};
}

static double root_at(const moose_vector *weights, size_t i)
{
    return weights ? sqrt(weights->data[i]) : 1;
}

/* [1, x], copied in blocks of rows so that either layout stays in cache. */
static struct dense copy_design(const moose_matrix *x, const moose_vector *weights)
{
    const size_t block = x->row_stride == 1 ? x->rows : 64;
    const struct dense design = dense_new(x->rows, x->cols + 1);
    for (size_t i = 0; i < x->rows; i++) {
        design.data[i] = root_at(weights, i);
    }
    for (size_t start = 0; start < x->rows; start += block) {
        const size_t end = start + block < x->rows ? start + block : x->rows;
        for (size_t j = 0; j < x->cols; j++) {
            const double *from = x->data + (ptrdiff_t)j * x->col_stride;
            double *to = design.data + (j + 1) * x->rows;
            for (size_t i = start; i < end; i++) {
                to[i] = from[(ptrdiff_t)i * x->row_stride] * (weights ? design.data[i] : 1);
            }
        }
    }
    return design;
}

static void times_vector(const char *transpose, struct dense a, const double *vector, double *out)
{
    dgemv_(transpose, &a.rows, &a.cols, &ONE, a.data, &a.rows, vector, &STEP, &ZERO, out, &STEP);
}

static void times_triangle(const char *half, struct dense a, struct dense triangle)
{
    dtrmm_("R", half, "N", "N", &a.rows, &a.cols, &ONE, triangle.data, &a.cols, a.data, &a.rows);
}

static void factor_gram(const char *half, struct dense a, struct dense out)
{
    int info = 0;
    dsyrk_(half, "T", &a.cols, &a.rows, &ONE, a.data, &a.rows, &ZERO, out.data, &a.cols);
    dpotrf_(half, &a.cols, out.data, &a.cols, &info);
}

static void invert(struct dense triangle)
{
    int info = 0;
    dtrtri_("U", "N", &triangle.cols, triangle.data, &triangle.cols, &info);
}

static double *row_squares(struct dense a)
{
    const size_t rows = (size_t)a.rows;
    double *squares = memset(allocate(rows), 0, rows * sizeof(double));
    for (size_t j = 0; j < (size_t)a.cols; j++) {
        for (size_t i = 0; i < rows; i++) {
            squares[i] += a.data[j * rows + i] * a.data[j * rows + i];
        }
    }
    return squares;
}

/* Given Q, which it spoils, and the inverse of R. */
static void finish(struct main_job *job, struct dense q, struct dense inverse)
{
    const size_t n = (size_t)q.rows;
    const size_t k = (size_t)q.cols;
    const size_t m = job->test.x.rows;
    double *small = allocate(2 * k);
    double *residuals = allocate(n);
    double *s = allocate(n);
    double *leverage = row_squares(q);
    for (size_t i = 0; i < n; i++) {
        s[i] = job->train.ys[i] * root_at(job->weights, i);
    }
    times_vector("T", q, s, small);
    times_vector("N", q, small, residuals);
    double press = 0;
    for (size_t i = 0; i < n; i++) {
        residuals[i] = s[i] - residuals[i];
        const double loo = residuals[i] / (1 - leverage[i]);
        press += loo * loo;
        s[i] = residuals[i] * loo * root_at(job->weights, i);
    }
    times_vector("T", q, s, small + k);
    for (size_t i = 0; i < n; i++) {
        s[i] = sqrt(s[i] / root_at(job->weights, i));
    }
    for (size_t j = 0; j < k; j++) {
        for (size_t i = 0; i < n; i++) {
            q.data[j * n + i] *= s[i];
        }
    }
    const struct dense root = dense_new(k, k);
    factor_gram("L", q, root);

    const struct dense z = copy_design(&job->test.x, NULL);
    double *predictions = allocate(m);
    double *noise = allocate(m);
    times_triangle("U", z, inverse);
    times_vector("N", z, small, predictions);
    times_vector("N", z, small + k, noise);
    double *test_leverage = row_squares(z);
    times_triangle("L", z, root);
    double *estimation = row_squares(z);
    double total = 0;
    for (size_t i = 0; i < m; i++) {
        total += noise[i] + estimation[i];
    }
    job->press = press;
    job->mse = total / (double)m;

    void *arrays[] = {small, residuals, s,          leverage,      root.data,    z.data,
                      noise, q.data,    estimation, test_leverage, inverse.data, predictions};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
        free(arrays[i]);
    }
}

void run_lapack_qr(void *context)
{
    struct main_job *job = context;
    const struct dense q = copy_design(&job->train.x, job->weights);
    const size_t k = (size_t)q.cols;
    const struct dense r = dense_new(k, k);
    const int length = 64 * q.cols;
    double *tau = allocate(k + (size_t)length);
    int info = 0;
    dgeqrf_(&q.rows, &q.cols, q.data, &q.rows, tau, tau + k, &length, &info);
    for (size_t j = 0; j < k; j++) {
        memcpy(r.data + j * k, q.data + j * (size_t)q.rows, k * sizeof(double));
    }
    dorgqr_(&q.rows, &q.cols, &q.cols, q.data, &q.rows, tau, tau + k, &length, &info);
    free(tau);
    invert(r);
    finish(job, q, r);
}

void run_cholesky(void *context)
{
    struct main_job *job = context;
    const struct dense q = copy_design(&job->train.x, job->weights);
    const struct dense r = dense_new((size_t)q.cols, (size_t)q.cols);
    factor_gram("U", q, r);
    invert(r);
    times_triangle("U", q, r);
    finish(job, q, r);
}

void run_gsl(void *context)
{
    const struct main_job *job = context;
    const moose_matrix *x = &job->train.x;
    gsl_matrix *design = gsl_matrix_alloc(x->rows, x->cols + 1);
    gsl_matrix *covariance = gsl_matrix_alloc(x->cols + 1, x->cols + 1);
    gsl_vector *coefficients = gsl_vector_alloc(x->cols + 1);
    gsl_multifit_linear_workspace *work = gsl_multifit_linear_alloc(x->rows, x->cols + 1);
    for (size_t i = 0; i < x->rows; i++) {
        double *row = design->data + i * design->tda;
        row[0] = 1;
        for (size_t j = 0; j < x->cols; j++) {
            row[j + 1] = x->data[(ptrdiff_t)i * x->row_stride + (ptrdiff_t)j * x->col_stride];
        }
    }
    const gsl_vector_view y = gsl_vector_view_array(job->train.ys, x->rows);
    double rss = 0;
    gsl_multifit_linear(design, &y.vector, coefficients, covariance, &rss, work);
    gsl_multifit_linear_free(work);
    gsl_vector_free(coefficients);
    gsl_matrix_free(covariance);
    gsl_matrix_free(design);
}

void run_moose(void *context)
{
    struct main_job *job = context;
    moose_fit *fit = NULL;
    moose_projection *projection = NULL;
    must(moose_fit_new(&job->train.x, &job->train.y, job->weights, job->options, &fit));
    must(moose_projection_new(moose_fit_model(fit), &job->test.x, NULL, MOOSE_ESTIMATOR_ROHLFS,
                              job->options, &projection));
    job->press = moose_fit_press(fit);
    job->mse = moose_projection_mse(projection);
    moose_projection_free(projection);
    moose_fit_free(fit);
}
