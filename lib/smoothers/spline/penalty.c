/* Chooses a spline's penalty, working on its logarithm. A score may have several minima, so a scan
 * from smooth to rough comes first, and its best point is refined. */
#include "smoothers/spline/spline.h"

#include "base/sizes.h"
#include "linalg/line_search.h"
#include "linear/penalty_rule.h"

/* In the spline's units, tr H - 2 is at most 0.02 over the penalty. So these give a line to every
 * digit, a line for any practical purpose, and nearly a line. */
static const double GREATEST_PENALTY = 1e18;
static const double STRAIGHT_PENALTY = 1e8;
static const double FIRST_PENALTY = 1;

/* Close to interpolation a score rests on the few closest pairs of x, and is often low by chance.
 * So the scan goes beyond this share of n in tr H only while the score keeps falling. */
static const double TRUSTED_SHARE = 0.8;
/* Likewise this share of provisional knots, since a rougher signal will call for more of them. */
static const double PROVISIONAL_SHARE = 0.5;

/* The scan ends this near to the greatest tr H. */
static const double SATURATED = 1e-3;

/* On the log penalty, of which tr H is about the -1/4 power; and on log tr H. */
static const double SCORE_TOLERANCE = 1e-3;
static const double DF_TOLERANCE = 1e-12;

/* GCV takes every row to have the mean leverage. On skewed x it can therefore overlook a tail that
 * is being interpolated. So it counts for at least PRESS over this. */
static const double GCV_REFUTED = 1.25;
/* Pieces with a lower mean leverage cannot be the cause. */
static const double SLIGHT_LEVERAGE = 0.002;

enum {
    BATCH = 2,        /* penalties that the scan tries together */
    USUAL_TRIALS = 30 /* paces the progress bar */
};

struct trial {
    struct probe probe; /* the log penalty and its score, which is infinite if undefined */
    double trace;
};

struct search {
    const struct spline *spline;
    const struct real_system *system;
    moose_penalty_rule rule;
    double target;
    bool guards_gcv;   /* PRESS only bounds GCV from below */
    size_t first, end; /* of the points that PRESS counts */
    struct job job;
    struct real_piece *pieces[BATCH];
    struct trial batch[BATCH];
    size_t trials;
};

/* What leaving out each point of piece j adds to RSS. No error counts for more than y's range, or
 * else one wild prediction, or the lack of any, would decide the penalty for all the rest. */
static double left_out_excess(const struct search *search, const struct real_piece *pieces,
                              size_t j)
{
    const struct spline *spline = search->spline;
    const size_t end = min_size(spline->first_point[j + 1], search->end);
    double excess = 0;
    for (size_t p = max_size(spline->first_point[j], search->first); p < end; p++) {
        double basis[PIECE];
        spline_multipliers(spline, j, spline->x[p], basis);
        const double residual = spline->y[p] - real_value(&pieces[j], basis);
        double error =
            loo_residual(residual, spline->weights[p] * real_variance_at(&pieces[j], basis));
        error = fabs(error) < spline->y_range ? error : spline->y_range;
        excess += spline->weights[p] * (error * error - residual * residual);
    }
    return excess;
}

static double gcv_of(const struct spline *spline, struct real_totals totals)
{
    const double count = (double)spline->points;
    const struct summary summary = {.count = count, .total_weight = 1, .rss = totals.rss};
    return has_spare_rows(totals.trace, count) ? summary_gcv(&summary, count - totals.trace) : NAN;
}

/* An end point that is remote even under a line is too far for any penalty to predict. */
static void leave_out_remote_ends(struct search *search)
{
    const struct spline *spline = search->spline;
    const size_t last = spline->points - 1;
    double total = 0, sum = 0, squares = 0;
    const double middle = spline->x[last / 2];
#pragma omp simd reduction(+ : total, sum, squares)
    for (size_t p = 0; p <= last; p++) {
        const double gap = (spline->x[p] - middle) * spline->inverse_range;
        total += spline->weights[p];
        sum += spline->weights[p] * gap;
        squares += spline->weights[p] * gap * gap;
    }
    bool remote[2];
    for (size_t side = 0; side < 2; side++) {
        const double gap = (spline->x[side * last] - middle) * spline->inverse_range - sum / total;
        const double spread = squares - sum * sum / total;
        remote[side] =
            spline->weights[side * last] * (1 / total + gap * gap / spread) > REMOTE_LEVERAGE;
    }
    search->first = remote[0];
    search->end = spline->points - remote[1];
}

/* Whether the solved pieces have a leave-one-out error well above their GCV. */
static bool press_refutes_gcv(const struct search *search, struct real_totals totals)
{
    const struct spline *spline = search->spline;
    double press = totals.rss;
    for (size_t j = 0; j < spline->knots; j++) {
        const struct real_equation *rows = search->system->equations + spline->first_equation[j];
        double leverage = 0;
        for (size_t e = 0; e < search->system->count[j]; e++) {
            leverage += rows[e].weight * real_variance_at(&spline->pieces[j], rows[e].terms);
        }
        const double points = (double)(spline->first_point[j + 1] - spline->first_point[j]);
        press +=
            leverage < SLIGHT_LEVERAGE * points ? 0 : left_out_excess(search, spline->pieces, j);
    }
    return !(press <= GCV_REFUTED * gcv_of(spline, totals));
}

static moose_status try_penalty(void *context, const struct block *block)
{
    struct search *search = context;
    const struct spline *spline = search->spline;
    struct trial *trial = &search->batch[block->first];
    struct real_piece *pieces = search->pieces[block->first];
    const struct real_totals totals =
        moose__real_solve(spline, search->system, exp(trial->probe.at), pieces);
    double score = gcv_of(spline, totals);
    if (search->rule == MOOSE_PENALTY_PRESS) {
        score = totals.rss;
        for (size_t j = 0; j < spline->knots; j++) {
            score += left_out_excess(search, pieces, j);
        }
        score = search->guards_gcv ? fmax(score / GCV_REFUTED, gcv_of(spline, totals)) : score;
    } else if (search->rule == MOOSE_PENALTY_DF) {
        score = log(totals.trace / search->target);
    }
    trial->probe.value = isnan(score) ? INFINITY : score;
    trial->trace = totals.trace;
    return MOOSE_OK;
}

static moose_status try_batch(struct search *search, size_t count)
{
    const double points = search->rule == MOOSE_PENALTY_PRESS ? (double)search->spline->points : 0;
    const struct task task = {.count = count,
                              .block_size = 1,
                              .nanoseconds = 80 * (double)search->spline->knots + 5 * points,
                              .context = search,
                              .work = try_penalty};
    const double from = 1 - exp(-(double)search->trials / USUAL_TRIALS);
    search->trials += count;
    return moose__run(moose__job_part(search->job, from, from), &task);
}

static moose_status score_at(void *context, double log_penalty, double *score)
{
    struct search *search = context;
    search->batch[0].probe.at = log_penalty;
    TRY(try_batch(search, 1));
    *score = search->batch[0].probe.value;
    return MOOSE_OK;
}

static size_t greatest_df(const struct spline *spline)
{
    return min_size(spline->knots + 2, spline->distinct);
}

struct scan {
    struct probe smoother, best, rougher, latest;
    size_t seen, best_index;
};

/* Returns whether the scan should go on. */
static bool record(struct scan *scan, const struct spline *spline, struct trial trial)
{
    const bool descending = scan->best_index + 1 == scan->seen;
    const bool trusted =
        trial.trace <= (spline->provisional ? PROVISIONAL_SHARE * (double)spline->knots
                                            : TRUSTED_SHARE * (double)spline->points);
    if (scan->seen == 0 || (trial.probe.value < scan->best.value && (trusted || descending))) {
        scan->smoother = scan->latest;
        scan->best = trial.probe;
        scan->best_index = scan->seen;
    } else if (descending) {
        scan->rougher = trial.probe;
    }
    scan->latest = trial.probe;
    return (scan->best_index == scan->seen++ || trusted) &&
           trial.trace < (double)greatest_df(spline) - SATURATED * (scan->seen > 2) &&
           trial.probe.at > log(spline->least_penalty);
}

static moose_status minimise_score(struct search *search, double *log_penalty)
{
    /* Wider steps where each is dear: tr H grows by 1.3 with 20 knots, and by 2.6 with 1e5. */
    const double step = log((double)search->spline->knots + 2) / 3;
    struct scan scan = {0};
    for (bool more = true; more;) {
        for (size_t b = 0; b < BATCH; b++) {
            const double index = (double)(scan.seen + b);
            search->batch[b].probe.at =
                index > 0 ? log(FIRST_PENALTY) - (index - 1) * step : log(STRAIGHT_PENALTY);
        }
        TRY(try_batch(search, BATCH));
        for (size_t b = 0; b < BATCH && more; b++) {
            more = record(&scan, search->spline, search->batch[b]);
        }
    }
    if (scan.best_index == 0 || scan.best_index + 1 == scan.seen) {
        *log_penalty = scan.best.at;
        return MOOSE_OK;
    }
    return moose__find_minimum((struct curve){score_at, search}, scan.rougher, scan.best,
                               scan.smoother, SCORE_TOLERANCE, log_penalty);
}

/* Leaves the spline solved at a penalty. */
static struct real_totals settle(struct spline *spline, const struct real_system *system,
                                 double penalty)
{
    spline->penalty = penalty;
    const struct real_totals totals = moose__real_solve(spline, system, penalty, spline->pieces);
    spline->trace = totals.trace;
    return totals;
}

static moose_status run_search(struct spline *spline, struct search *search, struct arena *scratch)
{
    double log_penalty = 0;
    search->pieces[0] = spline->pieces;
    if (search->rule == MOOSE_PENALTY_DF) {
        TRY(moose__check_target_df(search->target, 2, greatest_df(spline)));
        TRY(moose__find_root((struct curve){score_at, search}, log(spline->least_penalty),
                             log(GREATEST_PENALTY), DF_TOLERANCE, &log_penalty));
        settle(spline, search->system, exp(log_penalty));
        return MOOSE_OK;
    }
    for (size_t b = 1; b < BATCH; b++) {
        search->pieces[b] = TAKE_UNSET(scratch, struct real_piece, spline->knots);
    }
    TRY(moose__arena_status(scratch));
    leave_out_remote_ends(search);
    TRY(minimise_score(search, &log_penalty));
    const struct real_totals totals = settle(spline, search->system, exp(log_penalty));
    if (search->rule == MOOSE_PENALTY_GCV && press_refutes_gcv(search, totals)) {
        search->rule = MOOSE_PENALTY_PRESS;
        search->guards_gcv = true;
        TRY(minimise_score(search, &log_penalty));
        settle(spline, search->system, exp(log_penalty));
    }
    return MOOSE_OK;
}

moose_status moose__spline_solve(struct spline *spline, const struct real_system *system,
                                 moose_penalty_rule rule, double value, struct job job)
{
    if (rule == MOOSE_PENALTY_GIVEN) {
        settle(spline, system, fmin(fmax(value, spline->least_penalty), GREATEST_PENALTY));
        return MOOSE_OK;
    }
    struct search search = {
        .spline = spline, .system = system, .rule = rule, .target = value, .job = job};
    SCRATCH(scratch);
    return run_search(spline, &search, scratch);
}
