\name{moose_subsets}
\alias{moose_subsets}
\alias{print.moose_subsets}
\title{Choose the Terms of a Linear Model}
\description{
  Finds candidate models among the subsets of a formula's terms, and fits the best.
}
\usage{
moose_subsets(formula, data = NULL, subset, weights, na.action, offset,
  contrasts = NULL,
  strategy = c("best_subsets", "best_model", "forward", "backward", "nested"),
  criterion = c("bic", "aic", "cp", "loo", "cv", "cv_1se", "projected"),
  newdata = NULL, folds = 10, forced = NULL, max_size = NULL, limit = NULL)
}
\arguments{
  \item{formula}{A model formula without groups, or a fit whose terms and rows are taken.}
  \item{data, subset, weights, na.action, offset, contrasts}{As for \code{\link{lm}}.}
  \item{strategy}{The candidates: the exact best of each size; only the exact best by BIC, AIC or Cp, which
    is quicker; those of forward or of backward steps; or the formula's first terms, however many.}
  \item{criterion}{What the winner has least of: BIC, AIC, Mallows's Cp, or the leave-one-out, the
    cross-validated or the projected MSE. \code{"cv_1se"} takes the simplest candidate within one standard
    error of the least. Given \code{newdata}, the default is \code{"projected"}.}
  \item{newdata}{Rows on which each candidate's MSE is projected, with the bias from what it omits. Those
    with new levels are left out.}
  \item{folds}{As for \code{\link{moose_cv}}.}
  \item{forced}{Terms that every candidate has: their labels, or a formula such as \code{~ a + b}.}
  \item{max_size}{The most columns in a candidate, the intercept aside.}
  \item{limit}{The most terms that an exact search takes, since its time can grow exponentially. By
    default 50, or 100 for \code{"best_model"}.}
}
\details{
  A term's columns go in or out together, and are coded as in the whole formula. An interaction may be
  chosen without its main effects, unless they are forced. Without an intercept, the first factor stands for
  it, and is forced. All the candidates are fitted to the same rows.

  The winner won partly by luck, so its tests and its held-out errors are optimistic.
}
\value{
  The winner, as a \code{\link{moose_fit}} that needs only its own terms' columns. It also has
  \item{candidates}{A data frame of each candidate's rank, criteria and terms.}
  \item{members}{A matrix that marks each candidate's terms.}
  \item{chosen}{The winner's row in both.}
}
\examples{
cars <- transform(mtcars, cyl = factor(cyl))
moose_subsets(mpg ~ ., cars, max_size = 4)
heavy <- cars$wt > 3.6
formula(moose_subsets(mpg ~ ., cars[!heavy, ], newdata = cars[heavy, ]))
}
