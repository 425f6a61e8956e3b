\name{moose}
\alias{moose}
\alias{print.moose_projection}
\alias{summary.moose_projection}
\alias{as.data.frame.moose_projection}
\title{Project a Model's Error on a Test Sample}
\description{
  Estimates the error that a model will make on new rows, from their predictors alone.
  Time and memory grow linearly with the rows.
}
\usage{
moose(reg, dataset, estimator = c("adaptive", "shrunk", "rohlfs", "classical"),
      weights = NULL, level = 0.95, predictions = NULL)

\method{summary}{moose_projection}(object, worst = 5, \dots)
}
\arguments{
  \item{reg}{A fit by \code{\link{lm}} with one outcome, by \code{\link{moose_fit}},
    \code{\link{moose_subsets}} or \code{\link{moose_ridge}}; or a \code{\link{moose_monitor}}.}
  \item{dataset}{A data frame with the predictors, or a list of such batches. It needs no outcome.}
  \item{estimator}{\code{"adaptive"}, the default, also counts bias, and is the most accurate on real
    data. \code{"shrunk"} is cheaper. Neither is peer reviewed.
    \code{"rohlfs"} is unbiased but noisy, and warns if it is negative for any row.
    \code{"classical"} assumes constant noise.}
  \item{weights}{The test rows' precisions, on the scale of the training weights: one number, or one
    for each row. By default, the \code{weights} expression of \code{reg} evaluated in
    \code{dataset}, or the mean training weight if none of its columns is there. An expression that
    may depend on the other rows, such as \code{w / sum(w)}, is refused. For batches, a list.}
  \item{level}{The level of the intervals.}
  \item{predictions}{For a monitor, the model's predictions for \code{dataset}, or a function that
    makes them. For batches, a list or a function. By default, the monitor's own function or column.}
  \item{object}{A projection.}
  \item{worst}{How many of the rows with the largest errors to show.}
  \item{\dots}{Not used.}
}
\details{
  A row with a missing predictor or weight keeps its place, with \code{NA}, and does not count
  towards \code{mse}. A result that the data leave undefined is \code{NaN}, with a warning that says
  why. A row that cannot be predicted, as one that breaks an alias, is \code{NaN} and makes
  \code{mse} so; \code{partial} then has the figures for the other rows. With an offset, each
  R-squared is that of the outcome less the offset.

  A row with a new factor level gets a warning, and is predicted by a second fit, in which that
  factor's levels are pooled groups. Its error then includes the variance between them. A ridge fit,
  and one that has groups already, count the levels as noise, so that their interval for the MSE is
  too narrow if many rows share a new level.

  Dates and durations are put in the training column's unit. A term that depends on the other rows,
  such as \code{I(x - mean(x))}, is an error; \code{poly}, \code{scale}, \code{ns} and \code{bs}
  store their settings, and work. To check a term, the \code{data} argument of an \code{lm} may be
  evaluated again.
}
\value{
  For batches, a data frame with a line for each: its \code{rows} that can be predicted, their
  \code{mse} with the interval's \code{lower} and \code{upper} ends, how many are \code{extrapolated}
  and \code{unseen}, and the \code{actual} MSE if they all have outcomes.

  Otherwise a list, whose rows \code{as.data.frame} collects, of
  \item{mse, interval, parts}{The projected mean squared error, an interval for the one that the rows
    will show, and parts that add up to it.}
  \item{mae}{The projected mean absolute error. Only the adaptive estimator has it.}
  \item{R2o}{The projected R-squared about the training mean.}
  \item{test_r2}{The projected R-squared about the test mean, which is the usual one. It is
    \code{NaN} for one row.}
  \item{partial}{A list of all those over the rows that can be predicted, and \code{rows}, their number.}
  \item{fit, lwr, upr}{Each row's prediction, and an interval for its outcome. They are \code{NA} if
    \code{dataset} lacks the fit's \code{offset} argument.}
  \item{error, noise, bias}{Each row's projected squared error, its outcome's variance, and its expected
    outcome less its prediction.}
  \item{hat}{Each row's leverage: the sum of the squared weights of the training rows in its prediction.}
  \item{extrapolated}{Whether each row lies beyond the training rows.}
  \item{unseen}{Whether each row has a level or group that they lacked.}
  \item{level, estimator}{As given.}
}
\references{
  Rohlfs (2023), \emph{The American Statistician} 77(2), 160--168.
}
\seealso{\code{\link{plot.moose_projection}}}
\examples{
light <- mtcars$wt < 3.6
reg <- lm(mpg ~ wt + hp, mtcars[light, ])
summary(moose(reg, mtcars[!light, ]))
moose(reg, split(mtcars, mtcars$cyl))
}
