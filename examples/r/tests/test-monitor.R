# Monitors, and lists of batches.
library(libmoose)
source("support/helpers.R")

set.seed(1)
model <- function(rows) 2 * rows$a
draw <- function(n, shift = 0) {
  rows <- data.frame(a = rnorm(n), b = runif(n) + shift)
  transform(rows, y = 2 * a + (0.5 + b) * rnorm(n))
}
reference <- draw(4000)
batch <- draw(50)
monitor <- moose_monitor(y ~ ., reference, model)

test("a monitor follows the noise of shifted batches, and its rows' intervals hold", {
  for (shift in c(-0.2, 0, 0.5)) {
    rows <- draw(2000, shift)
    result <- moose(monitor, rows[c("a", "b")], level = 0.9)
    stopifnot(abs(log(result$mse / mean((0.5 + rows$b)^2))) < log(1.2),
              abs(mean(result$lwr < rows$y & rows$y < result$upr) - 0.9) < 0.04)
  }
  near(c(monitor$mse, result$parts[["training"]]), rep(mean((reference$y - model(reference))^2), 2))
  stopifnot(grepl("4000 reference rows", capture.output(monitor)[1]))
})

test("predictions may be a function, a column or numbers", {
  expected <- moose(monitor, batch)
  by_column <- moose_monitor(y ~ ., transform(reference, p = 2 * a), p)
  near(moose(by_column, transform(batch, p = 2 * a)), expected)
  by_numbers <- moose_monitor(y ~ a + b, reference, model(reference))
  near(moose(by_numbers, batch, predictions = model(batch)), expected)
  near(predict(monitor, batch, interval = "prediction"), cbind(model(batch), expected$lwr, expected$upr))
  says(moose(by_column, batch), "as its column 'p'")
  says(moose(by_numbers, batch), "as `predictions`")
  says(moose(by_numbers, batch, predictions = 1:3), "one number for each row")
  says(moose(by_numbers, batch, predictions = rep(Inf, 50)), "prediction is infinite in row 1")
  says(moose(monitor, batch, "shrunk"), "only the adaptive")
  says(moose(lm(y ~ a, reference), batch, predictions = model), "only a monitor")
})

test("rows that are missing or left out take their predictions with them", {
  reference$a[1] <- reference$y[2] <- batch$a[3] <- NA
  result <- moose(moose_monitor(y ~ ., reference, model, subset = b < 0.9), batch)
  near(result$error[-3], moose(moose_monitor(y ~ ., na.omit(subset(reference, b < 0.9)), model), batch[-3, ])$error)
  stopifnot(is.na(result$error[3]))
})

test("probabilities of a factor's second level get the Brier score", {
  chance <- function(rows) plogis(2 * rows$a)
  label <- function(rows) transform(rows, y = factor(runif(nrow(rows)) < chance(rows), labels = c("no", "yes")))
  monitor <- moose_monitor(y ~ a + b, label(reference), chance)
  rows <- label(transform(draw(500), a = a + 1.5))
  line <- moose(monitor, list(rows))
  stopifnot(abs(line$mse / mean(chance(rows) * (1 - chance(rows))) - 1) < 0.15)
  near(line$actual, mean(((rows$y == "yes") - chance(rows))^2))
})

test("a list of batches gives each one's projection, and its actual MSE if it has outcomes", {
  batches <- list(known = batch, unknown = draw(20, 2)[c("a", "b")], empty = batch[0, ])
  for (fit in list(monitor, moose_fit(y ~ a + b, reference))) {
    table <- moose(fit, batches, level = 0.8)
    alone <- moose(fit, batches$unknown, level = 0.8)
    near(unlist(table[2, c("mse", "lower", "upper", "extrapolated")]), c(alone$mse, alone$interval, 20))
    near(table$actual, c(mean((batch$y - predict(fit, batch))^2), NA, NA))
    near(table$rows, c(50, 20, 0))
  }
  near(moose(monitor, batches, predictions = lapply(batches, model)), moose(monitor, batches))
  says(moose(monitor, list(first = batch, second = batch["a"])), "batch second: dataset has no column 'b'")
  says(moose(monitor, batches, predictions = 1:70), "predictions must be a list")
})
