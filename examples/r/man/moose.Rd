\name{moose}
\alias{moose}
\alias{print.moose_projection}
\title{Project a Regression's Error on a Test Sample}
\description{
  Estimates the error that a linear model will make on new rows, from their predictors alone.
  Time and memory grow linearly with the rows.
}
\usage{
moose(reg, dataset, estimator = c("adaptive", "shrunk", "rohlfs", "classical"),
      weights = NULL)
}
\arguments{
  \item{reg}{A fit by \code{\link{lm}} with one outcome.}
  \item{dataset}{A data frame with the predictors. It needs no outcome.}
  \item{estimator}{\code{"adaptive"}, the default, also counts bias, and is the most accurate on real
    data. \code{"shrunk"} is cheaper. Neither is peer reviewed.
    \code{"rohlfs"} is unbiased but noisy, and warns if it is negative for any row.
    \code{"classical"} assumes constant noise.}
  \item{weights}{The test rows' precisions, on the scale of the training weights: one number, or one
    for each row. By default, the \code{weights} expression of \code{reg} evaluated in
    \code{dataset}, or the mean training weight if none of its columns is there. An expression that
    may depend on the other rows, such as \code{w / sum(w)}, is refused.}
}
\details{
  A row with a missing predictor or weight keeps its place, with \code{NA}, and does not count
  towards \code{mse}. A result that the data leave undefined is \code{NaN}, with a warning that says
  why. A row that cannot be predicted, as one with a new factor level, is \code{NaN} and makes
  \code{mse} so; \code{partial} then has the figures for the other rows. With an offset, each
  R-squared is that of the outcome less the offset.

  Dates and durations are put in the training column's unit. A term that depends on the other rows,
  such as \code{I(x - mean(x))}, is an error; \code{poly}, \code{scale}, \code{ns} and \code{bs}
  store their settings, and work. To check a term, the \code{data} argument of \code{reg} may be
  evaluated again.
}
\value{
  A list, which prints as a summary, of
  \item{mse}{The projected mean squared error.}
  \item{R2o}{The projected R-squared about the training mean.}
  \item{hat}{Each row's leverage.}
  \item{error}{Each row's projected squared error.}
  \item{test_r2}{The projected R-squared about the test mean, which is the usual one. It is
    \code{NaN} for one row.}
  \item{extrapolated}{Whether each row lies beyond the training rows.}
  \item{partial}{A list of \code{mse}, \code{R2o} and \code{test_r2} over the rows that can be
    predicted, and \code{rows}, their number.}
}
\references{
  Rohlfs (2023), \emph{The American Statistician} 77(2), 160--168.
}
\examples{
light <- mtcars$wt < 3.6
reg <- lm(mpg ~ wt + hp, mtcars[light, ])
moose(reg, mtcars[!light, ])$mse
}
