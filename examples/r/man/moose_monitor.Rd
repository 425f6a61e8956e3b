\name{moose_monitor}
\alias{moose_monitor}
\alias{predict.moose_monitor}
\alias{print.moose_monitor}
\alias{summary.moose_monitor}
\title{Monitor the Error of Any Model}
\description{
  Learns how a model's error varies, so that \code{\link{moose}} can project it on batches whose outcomes are
  not known yet.
}
\usage{
moose_monitor(formula, data = NULL, predictions, subset, weights, na.action,
              contrasts = NULL)

\method{predict}{moose_monitor}(object, newdata, predictions = NULL,
        interval = c("none", "confidence", "prediction"), level = 0.95,
        weights = NULL, \dots)
}
\arguments{
  \item{formula}{The outcome, and the predictors along which the error may vary.}
  \item{data}{Reference rows, which the model was not fitted to. Its own training rows would make every
    projection too low.}
  \item{predictions}{The model's predictions: a function of a data frame, a column of \code{data}, or numbers.
    A function or a column is also used for later batches. A dot in the formula leaves the column out.}
  \item{subset, na.action, contrasts}{As for \code{\link{lm}}.}
  \item{weights, newdata, interval, level}{As for \code{\link{moose_fit}} and its \code{predict}.}
  \item{object}{A monitor.}
  \item{\dots}{Not used.}
}
\details{
  If the outcome is 0 or 1, logical or a factor of two levels, and every prediction lies between 0 and 1, the
  predictions are probabilities: of 1, \code{TRUE} or the second level. The MSE is then the Brier score.

  A monitor sees shifts in the predictors. It cannot see the outcome change for the same predictors.
  It keeps the global objects that a function for \code{predictions} names, such as the model.
}
\value{
  \code{moose_monitor} gives a list with the reference rows' \code{mse}, \code{mae} and \code{r.squared}. It
  holds their model frame. \code{predict} gives the model's predictions, with any interval.
}
\examples{
parts <- split(quakes, rep_len(c("training", "reference", "later"), 1000))
model <- ppr(stations ~ mag + depth, data = parts$training, nterms = 1)
monitor <- moose_monitor(stations ~ mag + depth, parts$reference,
                         function(rows) predict(model, rows))
moose(monitor, split(parts$later, parts$later$mag > 5))
}
