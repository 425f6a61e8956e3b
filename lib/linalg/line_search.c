/* Both searches interpolate through three probes, and fall back on sectioning where that is
 * unsafe: Chandrupatla's method for roots, and Brent's for minima. */
#include "linalg/line_search.h"

#include <math.h>

/* Sectioning alone reaches the last bit in fewer steps. */
enum {
    MAX_STEPS = 100
};

static const double GOLDEN_SECTION = 0.3819660112501051;

static moose_status probe_at(struct curve curve, double at, struct probe *probe)
{
    probe->at = at;
    return curve.evaluate(curve.context, at, &probe->value);
}

/* How far to go from the newest probe to the one across the root, given the one last dropped. */
static double root_step(struct probe newest, struct probe across, struct probe dropped)
{
    const double a = newest.value;
    const double b = across.value;
    const double c = dropped.value;
    const double place = (newest.at - across.at) / (dropped.at - across.at);
    const double height = (a - b) / (c - b);
    if (!(height * height < place && (1 - height) * (1 - height) < 1 - place)) {
        return 0.5;
    }
    const double reach = (dropped.at - newest.at) / (across.at - newest.at);
    return a / (b - a) * c / (b - c) + reach * a / (c - a) * b / (c - b);
}

moose_status moose__find_root(struct curve curve, double low, double high, double tolerance,
                              double *root)
{
    struct probe newest;
    struct probe across;
    TRY(probe_at(curve, low, &newest));
    TRY(probe_at(curve, high, &across));
    if (newest.value <= tolerance || across.value >= -tolerance) {
        *root = across.value >= -tolerance ? high : low;
        return MOOSE_OK;
    }
    double step = 0.5;
    for (int i = 0;
         i < MAX_STEPS && fabs(newest.value) > tolerance && fabs(across.at - newest.at) > tolerance;
         i++) {
        struct probe dropped = newest;
        TRY(probe_at(curve, newest.at + step * (across.at - newest.at), &newest));
        if ((newest.value > 0) != (dropped.value > 0)) {
            const struct probe previous = dropped;
            dropped = across;
            across = previous;
        }
        step = root_step(newest, across, dropped);
    }
    *root = newest.at;
    return MOOSE_OK;
}

/* From the best probe to the vertex of the parabola through all three. It may be NaN. */
static double vertex_step(struct probe best, struct probe second, struct probe third)
{
    const double near = (best.at - second.at) * (best.value - third.value);
    const double far = (best.at - third.at) * (best.value - second.value);
    return ((best.at - third.at) * far - (best.at - second.at) * near) / (2 * (near - far));
}

moose_status moose__find_minimum(struct curve curve, struct probe low, struct probe middle,
                                 struct probe high, double tolerance, double *minimum)
{
    struct probe best = middle;
    struct probe second = low.value < high.value ? low : high;
    struct probe third = low.value < high.value ? high : low;
    double last = high.at - low.at;
    double before_last = last;
    for (int i = 0; i < MAX_STEPS && high.at - low.at > 2 * tolerance; i++) {
        const double wider = best.at - low.at > high.at - best.at ? low.at : high.at;
        double step = vertex_step(best, second, third);
        const bool trusted = fabs(step) < fabs(before_last) / 2 && best.at + step > low.at &&
                             best.at + step < high.at;
        if (trusted && fabs(step) < tolerance && fabs(last) < sqrt(tolerance)) {
            best.at += step; /* the parabola is through close probes, and has stopped moving */
            break;
        }
        before_last = trusted ? last : wider - best.at;
        step = trusted ? step : GOLDEN_SECTION * before_last;
        last = fabs(step) < tolerance / 2 ? copysign(tolerance / 2, wider - best.at) : step;

        struct probe next;
        TRY(probe_at(curve, best.at + last, &next));
        if (next.value < best.value) {
            const struct probe beaten = best;
            best = next;
            next = beaten;
        }
        *(next.at < best.at ? &low : &high) = next;
        if (next.value <= second.value) {
            third = second;
            second = next;
        } else if (next.value <= third.value) {
            third = next;
        }
    }
    *minimum = best.at;
    return MOOSE_OK;
}
