\name{moose_fit}
\alias{moose_fit}
\alias{predict.moose_fit}
\alias{print.moose_fit}
\alias{summary.moose_fit}
\title{Least Squares That Can Project Its Error}
\description{
  Fits a linear model as \code{\link{lm}} does, with or without an effect for each group of rows, and
  keeps what \code{\link{moose}} needs to project its error.
}
\usage{
moose_fit(formula, data = NULL, subset, weights, na.action, offset,
          contrasts = NULL, effects = c("pooled", "fixed"))

\method{predict}{moose_fit}(object, newdata, se.fit = FALSE,
        interval = c("none", "confidence", "prediction"), level = 0.95,
        estimator = c("adaptive", "shrunk", "rohlfs", "classical"),
        weights = NULL, \dots)
}
\arguments{
  \item{formula}{A model formula, in which one \code{(1 | column)} may name the groups. Or a fit by
    \code{lm} or \code{moose_fit}, whose terms and rows are taken.}
  \item{data, subset, na.action, offset, contrasts}{As for \code{\link{lm}}.}
  \item{weights}{The rows' precisions: as for \code{lm} in a fit, and as for \code{moose} in a prediction.}
  \item{effects}{Whether the groups' effects are draws from one distribution, by restricted maximum
    likelihood, or are free, as with a dummy for each group.}
  \item{object}{A fit.}
  \item{newdata}{New rows, which are treated as by \code{moose}. By default, the training rows.}
  \item{se.fit}{Whether to give the root of each row's estimation error, which includes any bias.}
  \item{interval, level}{An interval for each row's expected outcome or for its outcome, and its level.}
  \item{estimator}{As for \code{moose}. The adaptive estimator's intervals are skewed, and about the
    prediction plus its bias. The classical one's are those of \code{\link{predict.lm}}.}
  \item{\dots}{Not used.}
}
\details{
  A fit has methods for \code{print}, \code{summary}, \code{plot}, \code{update}, \code{coef},
  \code{confint}, \code{vcov}, \code{sigma}, \code{nobs}, \code{logLik}, \code{fitted},
  \code{residuals}, \code{model.matrix}, \code{hatvalues}, \code{rstandard}, \code{rstudent} and
  \code{cooks.distance}. Rows of weight 0 keep their place in the last four. Given a formula, it leaves out
  a column only if that is aliased to within rounding, so it may keep one that \code{lm} drops.

  A fit is plain R data, which can be saved and sent to other processes. It holds its model frame.
}
\value{
  \code{moose_fit} gives a list that has, beside what those methods read,
  \item{loo_mse, loo_rows}{The leave-one-out MSE of the rows that the others can predict, and their number.}
  \item{group_effects, between_variance}{Each group's effect and, if they are pooled, their variance.}

  \code{predict} gives an entry for each row: a vector, or with an interval a matrix of \code{fit},
  \code{lwr} and \code{upr}. With \code{se.fit}, that is \code{fit} in a list that also has \code{se.fit}.
}
\examples{
fit <- moose_fit(log(weight) ~ Time + Diet + (1 | Chick), ChickWeight)
summary(fit)
chicks <- data.frame(Time = 12, Diet = "2", Chick = c("21", "new"))
predict(fit, chicks, interval = "prediction")
}
