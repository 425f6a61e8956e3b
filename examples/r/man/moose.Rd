\name{moose}
\alias{moose}
\title{Project a Regression's Error on a Test Sample}
\description{
  Estimates the error that a linear model will make on new rows, from their predictors alone.
  Time and memory grow linearly with the rows.
}
\usage{
moose(reg, dataset, estimator = c("rohlfs", "shrunk", "classical"), weights = NULL)
}
\arguments{
  \item{reg}{A fit by \code{\link{lm}} with one outcome.}
  \item{dataset}{A data frame with the predictors. It needs no outcome.}
  \item{estimator}{\code{"rohlfs"} is unbiased but noisy, and can be negative. \code{"shrunk"} is
    always positive, and is not peer reviewed. \code{"classical"} assumes constant noise.}
  \item{weights}{The test rows' precisions, on the scale of the training weights: one number, or one
    for each row. By default, the \code{weights} expression of \code{reg} evaluated in
    \code{dataset}, or 1 if \code{reg} is not weighted. An expression that may depend on the other
    rows, such as \code{w / sum(w)}, is refused.}
}
\details{
  A row with a missing predictor or weight keeps its place, with \code{NA}, and does not count
  towards \code{mse}. A result that the data leave undefined is \code{NaN}, with a warning that says
  why. With an offset, \code{R2o} is that of the outcome less the offset.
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
moose(reg, mtcars[!light, ], estimator = "shrunk")$mse
}
