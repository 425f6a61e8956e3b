#include "selection/records.h"

#include "kernels/vectorised.h"

#include <math.h>
#include <string.h>

struct records moose__take_records(const struct goal *goal, size_t most, size_t spare,
                                   struct arena *arena)
{
    const struct records records = {.goal = goal,
                                    .most = most,
                                    .rss = TAKE_UNSET(arena, double, most + 1),
                                    .bars = TAKE_UNSET(arena, double, most + 1),
                                    .highest = TAKE(arena, double, most + 2 + spare),
                                    .columns = TAKE_UNSET(arena, size_t, most * (most + 1) / 2)};
    for (size_t rank = 0; rank <= most && !arena->failed; rank++) {
        records.rss[rank] = records.bars[rank] = records.highest[rank] = INFINITY;
    }
    return records;
}

/* Lowers the bars to match a new record. */
static void lower_bars(const struct records *records, size_t rank, double rss)
{
    const struct goal *goal = records->goal;
    double *bars = records->bars;
    double bar = rss > goal->perfect ? rss : 0;
    for (size_t r = rank; r <= (goal->aim == AIM_EACH_RANK ? rank : records->most); r++) {
        bars[r] = at_most(bars[r], bar);
        bar = goal->aim == AIM_CRITERION ? at_least(bar * goal->ratio - goal->step, 0) : bar;
    }
    bar = at_least(rss, goal->perfect);
    for (size_t r = rank; goal->aim == AIM_CRITERION && r-- > 0;) {
        bar = (bar + goal->step) / goal->ratio;
        bars[r] = at_most(bars[r], bar);
    }
    for (size_t r = records->most + 1; r-- > 0;) {
        records->highest[r] = at_least(bars[r], records->highest[r + 1]);
    }
}

void moose__record(struct records *records, const size_t *columns, size_t rank, double rss)
{
    if (rank <= records->most && rss < records->bars[rank]) {
        memcpy(record_columns(records, rank), columns, rank * sizeof *columns);
        records->rss[rank] = rss;
        records->latest = rank;
        lower_bars(records, rank, rss);
    }
}

void moose__copy_bars(const struct records *all, struct records *own)
{
    const size_t bytes = (all->most + 1) * sizeof(double);
    memcpy(own->rss, all->rss, bytes);
    memcpy(own->bars, all->bars, bytes);
    memcpy(own->highest, all->highest, bytes);
}

void moose__merge_records(const struct records *own, struct records *all)
{
    for (size_t rank = 0; rank <= all->most; rank++) {
        if (own->rss[rank] < all->rss[rank]) {
            moose__record(all, record_columns(own, rank), rank, own->rss[rank]);
        }
    }
}

bool moose__is_answer(const struct records *records, size_t rank)
{
    const struct goal *goal = records->goal;
    bool best =
        goal->aim == AIM_CRITERION ? rank == records->latest : records->rss[rank] < INFINITY;
    for (size_t lower = 0; goal->aim == AIM_FRONTIER && lower < rank; lower++) {
        best &= records->rss[lower] > at_least(records->rss[rank], goal->perfect);
    }
    return best;
}
