/* A pass over the matrices U, Q and V of gls.c. A row of a series needs only the rows beside it, so
 * a series is read a panel at a time and never stored. A dense correlation makes one stretch. */
#ifndef MOOSE_LINEAR_STRETCHES_H
#define MOOSE_LINEAR_STRETCHES_H

#include "linear/correlation.h"
#include "linear/model.h"

enum {
    STRETCH_ARRAYS = 4
};

/* Consecutive counted rows, the first of which is at position `first`. Only those from `from` to
 * `to` are its own; the others are there as neighbours, and are 0 in the matrices. */
struct stretch {
    size_t first, from, to;
    struct correlation correlation;
    struct panel u, q, v; /* in the model's layout */
    struct panel arrays;  /* spare */
};

struct stretching {
    const moose_model *ordinary;
    const struct sample *sample;
    struct stretch whole;  /* has matrices only for a dense correlation */
    struct panel triangle; /* T */
    bool plain;            /* T is not known yet, and V is not wanted */
};

/* The caller checks the arena. */
struct stretching moose__start_stretching(const moose_model *ordinary, const struct sample *sample,
                                          const struct correlation *correlation,
                                          struct arena *arena);

struct stretch_visit {
    void (*visit)(const void *context, const struct stretch *stretch, double *sums);
    const void *context;
    double *total;
    size_t doubles;
    bool ranges; /* the sums start with some, as in sums.h */
};

moose_status moose__visit_stretches(struct job job, const struct stretching *stretching,
                                    struct stretch_visit visit);

#endif
