/* Sets up the tree, and shares it among walkers.
 *
 * They go in rounds. In each, a walker does a set amount of work against the bars as they stood;
 * then their finds are merged in order, and the idle take work from the busy. None of that depends
 * on the threads, so even a tie falls the same way for any number of them. */
#include "selection/strategies.h"

#include "base/blocks.h"
#include "base/groups.h"
#include "selection/walker.h"

#include <math.h>

enum {
    LEAST_COSTED =
        16, /* fewer plain columns are searched in less time than their costs take to find */
    MAX_WALKERS = 64,
    WALKERS_BYTES = 1 << 28, /* that more than two may take */
    /* In entries of factors, of which a nanosecond does about three. A round's work and its walkers
     * grow with the work done so far, so that a short search pays for few. */
    LEAST_WORK = 1 << 18,
    MOST_WORK = 1 << 23
};

static const double NANOSECONDS_PER_ENTRY = 0.3;

struct team {
    struct tree tree;
    struct arena *arena;
    struct records *records;
    struct walker *walkers[MAX_WALKERS]; /* the busy ones first */
    size_t made, busy;
    size_t work; /* for each, in this round */
};

static moose_status walk_one(void *context, const struct block *block)
{
    const struct team *team = context;
    moose__walk(team->walkers[block->first], team->work);
    return MOOSE_OK;
}

static void gather_finds(struct team *team)
{
    const size_t count = team->busy;
    team->busy = 0;
    for (size_t w = 0; w < count; w++) {
        struct walker *walker = team->walkers[w];
        moose__merge_records(&walker->records, team->records);
        if (walker->depth > walker->base) {
            team->walkers[w] = team->walkers[team->busy];
            team->walkers[team->busy++] = walker;
        }
    }
    for (size_t w = 0; w < team->busy; w++) {
        moose__copy_bars(team->records, &team->walkers[w]->records);
    }
}

static moose_status spread_work(struct team *team, size_t wanted)
{
    for (size_t w = 0, refusals = 0; team->busy < wanted && refusals < team->busy; w++) {
        if (team->made == team->busy) {
            TRY(moose__walker_new(&team->tree, team->arena, &team->walkers[team->made++]));
        }
        const bool shared =
            moose__share_work(team->walkers[w % team->busy], team->walkers[team->busy]);
        team->busy += shared;
        refusals = shared ? 0 : refusals + 1;
    }
    return MOOSE_OK;
}

static moose_status walk_tree(struct job job, struct team *team)
{
    const size_t affordable =
        min_size(2 + WALKERS_BYTES / moose__walker_bytes(&team->tree), MAX_WALKERS);
    double done = 0;
    for (size_t rounds = 0; team->busy > 0; rounds++) {
        const size_t growth = 1 + min_size(rounds, MOST_WORK / LEAST_WORK - 1);
        team->work = LEAST_WORK * growth;
        TRY(spread_work(team, rounds ? min_size(2 * growth, affordable) : 1));
        TRY(moose__run(moose__job_part(job, done, done),
                       &(struct task){.count = team->busy,
                                      .block_size = 1,
                                      .nanoseconds = NANOSECONDS_PER_ENTRY * (double)team->work,
                                      .context = team,
                                      .work = walk_one}));
        gather_finds(team);
        double left = 0;
        for (size_t w = 0; w < team->busy; w++) {
            left += moose__share_left(team->walkers[w]);
        }
        done = fmax(done, 1 - left);
    }
    return MOOSE_OK;
}

static moose_status order_by_width(struct tree *tree, struct arena *arena)
{
    const size_t cols = tree->factor->cols;
    struct groups groups;
    size_t *labels = TAKE_UNSET(arena, size_t, cols);
    TRY(moose__arena_status(arena));
    for (size_t j = 0; j < cols; j++) {
        labels[j] = (cols - tree->traits->of[j].width) * cols + tree->traits->of[j].block;
    }
    TRY(moose__group_rows(labels, NULL, cols, arena, &groups));
    tree->by_width = groups.rows;
    return MOOSE_OK;
}

static moose_status measure_tree(const struct elimination *elimination, struct tree *tree,
                                 struct arena *arena)
{
    size_t *levels = TAKE(arena, size_t, tree->factor->cols);
    TRY(moose__arena_status(arena));
    size_t blocks = 0;
    for (size_t position = tree->forced_rank; position < elimination->count; position++) {
        const size_t column = elimination->columns[position];
        const struct trait *trait = &tree->traits->of[column];
        tree->cols += trait->tie != TIE_SPARE;
        blocks += trait->block == column;
        if (trait->tie == TIE_LEVEL) {
            tree->circuits += trait->unit == column;
            tree->levels = max_size(tree->levels, ++levels[trait->unit]);
        }
    }
    tree->rank = elimination->rank - tree->forced_rank;
    tree->most = min_size(tree->goal->most, tree->rank);
    tree->depth = max_size(min_size(tree->most, blocks), 1);
    tree->trial_columns = min_size(
        tree->factor->cols,
        tree->forced_rank +
            (tree->traits->any_blocks ? min_size(tree->goal->most, MAX_COLUMNS) : tree->most));
    return tree->traits->any_tangled ? order_by_width(tree, arena) : MOOSE_OK;
}

/* The dependent columns start at the end, and then each unit gathers where it first stands. */
static void plant_root(const struct elimination *elimination, struct walker *walker)
{
    const struct tree *tree = walker->tree;
    const size_t forced = tree->forced_rank;
    struct node *root = walker->stack;
    struct staircase *stairs = &root->stairs;
    for (size_t position = forced, j = 0; position <= elimination->count; position++) {
        const bool is_y = position == elimination->count;
        if (!is_y && stairs->traits[elimination->columns[position]].tie == TIE_SPARE) {
            continue;
        }
        if (!is_y) {
            stairs->columns[j] = elimination->columns[position];
        }
        stairs->tops[j] = min_size(j, tree->rank);
        for (size_t i = 0; i < min_size(j + 1, tree->rank); i++) {
            row_of(stairs, i)[j] = elimination_column(elimination, position)[forced + i];
        }
        j++;
    }
    stairs->cols = root->limit = tree->cols;
    stairs->rss = moose__prefix_rss(elimination, elimination->rank);
    root->share = 1;
    walker->depth = 1;
    for (size_t j = stairs->cols; j-- > 0;) {
        walker->losses[trait_at(stairs, j)->unit] = -(double)j;
    }
    for (size_t j = 0; j < stairs->cols; j++) {
        walker->keys[stairs->columns[j]] = walker->losses[trait_at(stairs, j)->unit];
    }
    moose__sort_columns(stairs, walker->keys);
}

/* Forward selection gives every rank a record to beat. */
static void seed_records(const struct elimination *elimination, struct walker *walker)
{
    const struct tree *tree = walker->tree;
    const struct trait *traits = tree->traits->of;
    const size_t *path = elimination->columns + tree->forced_rank;
    for (size_t rank = 0, size = 0; rank <= tree->most && size <= tree->goal->most; rank++) {
        if (rank > 0 && rank < tree->rank &&
            traits[path[rank]].block == traits[path[rank - 1]].block) {
            continue;
        }
        const double rss = moose__prefix_rss(elimination, tree->forced_rank + rank);
        if (tree->traits->any_blocks) {
            memcpy(walker->chosen, path, rank * sizeof *path);
            moose__offer(walker, rank, rss);
        } else {
            moose__record(&walker->records, path, rank, rss);
        }
        size += rank < tree->rank ? traits[path[rank]].width : 0;
    }
}

moose_status moose__best_subsets(struct job job, struct elimination *elimination,
                                 struct traits *traits, const struct goal *goal,
                                 struct arena *arena, struct records *records)
{
    const size_t forced = elimination->rank;
    TRY(moose__step_forward(moose__job_part(job, 0, 0.008), elimination, traits, SIZE_MAX));
    TRY(moose__find_ties(moose__job_part(job, 0.008, 0.01), elimination, forced, traits));
    struct team team = {.tree = {.factor = elimination->factor,
                                 .traits = traits,
                                 .goal = goal,
                                 .forced = elimination->columns,
                                 .forced_rank = forced},
                        .arena = arena,
                        .records = records,
                        .made = 1,
                        .busy = 1};
    struct tree *tree = &team.tree;
    TRY(measure_tree(elimination, tree, arena));
    *records = moose__take_records(goal, tree->most, 0, arena);
    struct walker *first = NULL;
    TRY(moose__walker_new(tree, arena, &first));
    team.walkers[0] = first;
    seed_records(elimination, first);
    plant_root(elimination, first);
    if (moose__sort_node(first, first->stack) &&
        (tree->cols >= LEAST_COSTED || traits->any_blocks || tree->circuits > 0)) {
        TRY(moose__find_costs(&first->stack->stairs, tree->factor->cols, &first->inverse, arena,
                              &tree->costs));
    }
    moose__enter(first, first->stack);
    return walk_tree(moose__job_part(job, 0.01, 1), &team);
}
