\name{moose}
\alias{moose}
\title{Project a Regression's Error on a Test Sample}
\description{
  Estimates the error that a linear model will make on new rows, from their predictors alone.
  Time and memory grow linearly with the rows.
}
\usage{
moose(reg, dataset, estimator = c("shrunk", "rohlfs", "classical"), weights = NULL)
}
\arguments{
  \item{reg}{A fit by \code{\link{lm}} with one outcome.}
  \item{dataset}{A data frame with the predictors. It needs no outcome.}
  \item{estimator}{\code{"shrunk"}, the default, is always positive, and is not peer reviewed.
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
  why. With an offset, \code{R2o} is that of the outcome less the offset.

  Dates and durations are put in the training column's unit. A term that depends on the other rows,
  such as \code{I(x - mean(x))}, is an error; \code{poly}, \code{scale}, \code{ns} and \code{bs}
  store their settings, and work. To check a term, the \code{data} argument of \code{reg} may be
  evaluated again.
}
\value{
  A list of
  \item{mse}{The projected mean squared error.}
  \item{R2o}{The projected out-of-sample R-squared.}
  \item{hat}{Each row's leverage.}
  \item{error}{Each row's projected squared error.}
}
\references{
  Rohlfs (2023), \emph{The American Statistician} 77(2), 160--168.
}
\examples{
light <- mtcars$wt < 3.6
reg <- lm(mpg ~ wt + hp, mtcars[light, ])
moose(reg, mtcars[!light, ])$mse
}
