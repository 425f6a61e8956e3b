/* The saved sections of a projection (docs/format.md). */
#include "assessment/projection.h"
#include "assessment/saving.h"

static void transfer_totals(struct archive *archive, struct projection_totals *t)
{
    TRANSFER(archive, &t->count, &t->total_weight, &t->noise, &t->estimation, &t->signal, &t->total,
             &t->leverage, &t->squares, &t->negative, &t->inestimable, &t->extrapolated,
             &t->uncounted);
    check_count(archive, t->count);
    check_count(archive, t->negative);
    check_count(archive, t->inestimable);
    check_count(archive, t->extrapolated);
}

/* Format 1 counted the rows that are not estimable, and its total needed equal weights. */
static void read_first_totals(struct archive *archive, moose_projection *projection)
{
    struct projection_totals *totals = projection->totals;
    const double common_weight = moose__read_first_summary(archive, &projection->summary);
    double weights[8];
    moose__transfer_doubles(archive, weights, 8);
    transfer_totals(archive, totals);
    moose__transfer_doubles(archive, (double[4]){0}, 4);
    if (weights[0] != common_weight || weights[1] != common_weight) {
        totals->total = totals->noise + fmax(0, totals->signal - totals->estimation);
    }
    totals->total_weight *= 1 - totals->inestimable / totals->count;
    totals->count -= totals->inestimable;
    totals->gap = NAN;
    check_count(archive, totals->count);
}

static moose_status transfer_projection(struct archive *archive, moose_projection *projection)
{
    if (archive->version == 1) {
        read_first_totals(archive, projection);
    } else {
        moose__transfer_summary(archive, &projection->summary);
        moose__section(archive, "TOTALS");
        transfer_totals(archive, projection->totals);
        TRANSFER(archive, &projection->totals->gap);
    }
    moose__transfer_doubles(archive, projection->z_sum, projection->size);
    moose__transfer_doubles(archive, projection->z_image, projection->size);
    if (projection->estimator == MOOSE_ESTIMATOR_ADAPTIVE) {
        struct adaptive_totals *t = &projection->totals->adaptive;
        moose__section(archive, "BIAS");
        TRANSFER(archive, &t->bias, &t->doubt, &t->absolute);
        moose__transfer_doubles(archive, t->means, MOST_PICKED + 1);
    }
    if (archive->version > 1 &&
        moose__optional_section(archive, "SERIAL", projection->totals->serial > 0)) {
        TRANSFER(archive, &projection->totals->serial);
        archive->invalid |= !(projection->totals->serial > 0);
    }
    struct projection_totals *totals = projection->totals;
    if (moose__optional_section(archive, "UNKNOWN", totals->novel + totals->filled > 0)) {
        TRANSFER(archive, &totals->novel, &totals->filled);
        archive->invalid |= !(totals->novel + totals->filled > 0);
    }
    return moose__transfer_shared_errors(archive, &projection->shared, &projection->arena);
}

static void transfer_shape(struct archive *archive, moose_projection *projection)
{
    moose__section(archive, "SHAPE");
    TRANSFER_INTEGER(archive, projection->size, MAX_COLUMNS + 1);
    TRANSFER_INTEGER(archive, projection->estimator, MOOSE_ESTIMATOR_ADAPTIVE);
    archive->invalid |= projection->estimator < MOOSE_ESTIMATOR_ROHLFS;
}

static moose_status write_projection(struct archive *archive, void *projection)
{
    transfer_shape(archive, projection);
    return transfer_projection(archive, projection);
}

static moose_status read_projection(struct archive *archive, struct arena *owner, void **handle)
{
    moose_projection shape = {0};
    moose_projection *made = NULL;
    transfer_shape(archive, &shape);
    TRY(moose__expect_words(archive, 2 * shape.size));
    TRY(moose__projection_new(&shape.summary, shape.estimator, shape.size, 0, owner, &made));
    *handle = made;
    return transfer_projection(archive, made);
}

static const struct format PROJECTION = {ARCHIVE_PROJECTION, write_projection, read_projection};

moose_status moose_projection_save(const moose_projection *projection, void *buffer,
                                   size_t capacity, size_t *size)
{
    REQUIRE(projection);
    return moose__save(&PROJECTION, projection, buffer, capacity, size);
}

moose_status moose_projection_load(const void *buffer, size_t size, moose_projection **projection)
{
    CLEAR_OUTPUT(projection);
    return moose__load(&PROJECTION, buffer, size, projection);
}
