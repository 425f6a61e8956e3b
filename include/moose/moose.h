/** @file
 * All of libmoose, except the GSL adapters of moose/gsl.h. */
#ifndef MOOSE_MOOSE_H
#define MOOSE_MOOSE_H

#include <moose/candidates.h>
#include <moose/cv.h>
#include <moose/df.h>
#include <moose/fit.h>
#include <moose/groups.h>
#include <moose/inference.h>
#include <moose/influence.h>
#include <moose/jackknife.h>
#include <moose/many.h>
#include <moose/model.h>
#include <moose/monitor.h>
#include <moose/options.h>
#include <moose/penalty.h>
#include <moose/polynomial.h>
#include <moose/projection.h>
#include <moose/ridge.h>
#include <moose/scorer.h>
#include <moose/scores.h>
#include <moose/search.h>
#include <moose/smoother.h>
#include <moose/splits.h>
#include <moose/status.h>
#include <moose/stream.h>
#include <moose/table.h>
#include <moose/views.h>

#endif
