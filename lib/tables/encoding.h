/* An encoding from inside (docs/tables.md).
 *
 * A category's values fall into classes, each with an effect of its own: one for each common level,
 * and perhaps one that the rare levels share. Each class has a dummy, but for a first one that the
 * intercept stands for. */
#ifndef MOOSE_TABLES_ENCODING_H
#define MOOSE_TABLES_ENCODING_H

#include "base/archive.h"
#include "tables/columns.h"

/* The classes of values that have none of their own. These are saved. */
enum {
    CLASS_RARE = MAX_LEVELS + 1, /* the value joins the rare class */
    CLASS_UNSEEN                 /* training lacked it, so it gets each class's share */
};

/* What became of one training column. */
struct input {
    moose_column column;
    moose_role role;
    size_t first, width; /* of its columns in the design */
    double missing;      /* a count */
    double level_count;  /* also of an id, which keeps none */

    double mean;
    bool varies, has_indicator; /* each makes a column */

    struct dictionary levels; /* sorted; the place after the last is that of a missing value */
    uint32_t *class_of;       /* for each place; NULL if the column is pooled */
    size_t classes, common;   /* the second counts those that are one level's */
    size_t rare_class;        /* the one after those, or else the commonest */
    bool has_reference;       /* whether the first class has no dummy */
    double *shares;           /* of each class in the training weight */
    double rare_share, rare_levels;
};

struct moose_encoding {
    struct arena arena;
    moose_missing missing;
    size_t count;
    struct input *inputs;
    const struct input *pooled; /* or NULL */
    size_t predictors;
    const char **names;
    size_t *blocks;
};

/* Whether its values are read. A constant's are, if a table has it. */
static inline bool is_read(const struct input *input)
{
    return is_predictor(input->column.kind) && input->role != MOOSE_ROLE_ID &&
           input->role != MOOSE_ROLE_EMPTY;
}

static inline bool has_rare_class(const struct input *input)
{
    return input->classes > input->common;
}

/* Makes an encoding with `count` blank inputs, which belongs to `owner`. */
moose_status moose__start_encoding(size_t count, struct arena *owner, moose_encoding **encoding);

/* Once every input is known, lays out and names the design. */
moose_status moose__finish_encoding(moose_encoding *encoding);

/* One that passes on `count` columns of numbers. It borrows `names`, which may be NULL. */
moose_status moose__plain_encoding(const char *const *names, const double *means, size_t count,
                                   struct arena *owner, moose_encoding **encoding);

/* Copies that of the options, if any, into `owner`. */
moose_status moose__take_encoding(const moose_options *options, size_t predictors,
                                  struct arena *owner, moose_encoding **encoding);

/* An optional section. What is read belongs to `owner`. */
moose_status moose__transfer_encoding(struct archive *archive, size_t predictors,
                                      struct arena *owner, moose_encoding **encoding);

#endif
