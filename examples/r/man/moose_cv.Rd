\name{moose_cv}
\alias{moose_cv}
\alias{print.moose_cv}
\alias{summary.moose_cv}
\alias{predict.moose_cv}
\title{Cross-Validate a Linear Model}
\description{
  Predicts each fold from a fit to the others, for about the cost of one fit.
}
\usage{
moose_cv(formula, data = NULL, subset, weights, na.action, offset,
         contrasts = NULL, folds = 10)
}
\arguments{
  \item{formula}{A model formula without groups, or a fit whose terms and rows are taken.}
  \item{data, subset, weights, na.action, offset, contrasts}{As for \code{\link{lm}}.}
  \item{folds}{The number of folds, which are dealt at random and follow \code{\link{set.seed}}; or a label
    for each row, which may be a column of \code{data}.}
}
\details{
  A fit by \code{\link{moose_ridge}} keeps its penalty in every fold. No choice of a penalty, of terms or of
  a spline's knots is repeated, so the error of a chosen model is optimistic.
}
\value{
  A list, whose held-out predictions \code{predict} gives, and their errors \code{residuals}, of
  \item{mse, se, r.squared}{The MSE over all the rows, a rough standard error for it, and the R-squared.
    They are \code{NaN} if a row cannot be predicted, as when its fold has all of one level.}
  \item{partial}{The \code{mse} of the other rows, and \code{rows}, their number.}
  \item{folds}{A data frame of each fold's label, weight and MSE, which \code{summary} gives.}
  \item{fold}{Each row's fold.}
}
\examples{
moose_cv(Ozone ~ Wind + Temp, airquality)
summary(moose_cv(Ozone ~ Wind + Temp, airquality, folds = Month))
}
