\name{moose_ridge}
\alias{moose_ridge}
\title{Ridge Regression}
\description{
  Fits a path of ridge penalties, chooses one, and fits that in full. There may be more columns than rows.
}
\usage{
moose_ridge(formula, data = NULL, subset, weights, na.action, offset,
            contrasts = NULL, penalty = NULL, criterion = c("loo", "gcv"),
            df = NULL, standardise = TRUE)
}
\arguments{
  \item{formula}{A model formula without groups, or a fit whose terms and rows are taken.}
  \item{data, subset, weights, na.action, offset, contrasts}{As for \code{\link{lm}}.}
  \item{penalty}{One penalty, or several to choose among. By default 100, from almost no shrinkage to
    almost complete shrinkage.}
  \item{criterion}{Whether to choose by the exact leave-one-out error, or by generalised cross-validation,
    which fails with more columns than rows.}
  \item{df}{Degrees of freedom, the intercept included, for which to find the penalty instead.}
  \item{standardise}{Whether the penalty is on the coefficients of columns scaled to a root mean square
    of 1, as in \code{MASS::lm.ridge}. Coefficients are always given in the columns' own units.}
}
\details{
  The fit minimises the residual sum of squares plus the penalty times the sum of the squared slopes.
  Tests, likelihoods and scaled residuals need an unbiased fit, and are \code{NaN}.
}
\value{
  A \code{\link{moose_fit}} that also has
  \item{penalty, df}{The chosen penalty, and its degrees of freedom.}
  \item{path}{A data frame of each \code{penalty}, with its \code{df}, its \code{loo} and \code{gcv}
    errors, and a matrix of \code{coefficients}.}
}
\examples{
fit <- moose_ridge(mpg ~ ., mtcars)
fit
moose(fit, mtcars[1:5, ])$mse
}
