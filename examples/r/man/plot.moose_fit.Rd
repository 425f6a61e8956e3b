\name{plot.moose_fit}
\alias{plot.moose_fit}
\alias{plot.moose_projection}
\alias{plot.moose_batches}
\alias{plot.moose_monitor}
\alias{plot.moose_cv}
\alias{plot.moose_subsets}
\alias{plot.moose_ridge}
\title{Plot Fits and Projections}
\description{
  Diagnostics, projected errors, candidates and ridge paths, in base graphics.
}
\usage{
\method{plot}{moose_fit}(x, which = c("residuals", "normal", "scale", "leverage"), \dots)
\method{plot}{moose_projection}(x, which = c("error", "leverage"), \dots)
\method{plot}{moose_subsets}(x, which = c("criterion", "terms"), \dots)
\method{plot}{moose_ridge}(x, which = c("coefficients", "error"), \dots)
\method{plot}{moose_cv}(x, \dots)
\method{plot}{moose_batches}(x, \dots)
\method{plot}{moose_monitor}(x, y, predictions = NULL, level = 0.95, \dots)
}
\arguments{
  \item{x}{The result to plot.}
  \item{which}{The panels, by name. Subsets and ridge fits have those of a fit too.}
  \item{y, predictions, level}{Batches for \code{\link{moose}} to project, and its settings. Without
    \code{y}, the plot is of the reference rows' residuals.}
  \item{\dots}{Settings of the axes and titles, for \code{\link{plot.default}}.}
}
\details{
  Several panels share a page, unless \code{par(mfrow)} has divided it already. A fit's panels name the three
  rows with the largest residuals or Cook's distances. A projection's show the root of each new row's projected
  error beside the training rows' leave-one-out errors, and both sets' leverage, for about 2,000 training rows
  at most.
}
\value{
  \code{x}, invisibly; or for a monitor with \code{y}, the projection.
}
\examples{
fit <- moose_fit(mpg ~ wt + hp, mtcars, subset = wt < 3.6)
plot(fit)
plot(moose(fit, mtcars[mtcars$wt >= 3.6, ]))
}
