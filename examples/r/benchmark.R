# Times each call beside what base R or MASS would do, on simulated rows with as many new ones.
# The two sides take turns, and the least time of each counts.
library(libmoose)

milliseconds <- function(runs, repeats, turns) {
  time <- function(run) {
    if (repeats == 1) gc()
    start <- Sys.time()
    for (i in seq_len(repeats)) run()
    1e3 * as.double(Sys.time() - start, units = "secs") / repeats
  }
  apply(replicate(turns, sapply(runs, time)), 1, min)
}

refit_folds <- function(train) {
  folds <- rep_len(1:10, nrow(train))
  for (fold in 1:10) predict(lm(y ~ ., train[folds != fold, ]), train[folds == fold, ])
}

set.seed(1)
cat(sprintf("%-32s %14s %10s %10s %7s\n", "job", "shape", "ours, ms", "peer, ms", "ratio"))
for (shape in list(c(100, 5), c(3e4, 32), c(1e6, 8))) {
  draw <- function() as.data.frame(matrix(rnorm(prod(shape)), shape[1]))
  train <- transform(draw(), y = V1 + rnorm(shape[1]))
  new <- draw()
  reg <- lm(y ~ ., train)
  fit <- moose_fit(y ~ ., train)
  from_lm <- function(reg, new) list(hatvalues(reg), predict(reg, new, interval = "prediction"))
  coded <- function(rows) transform(rows, V2 = factor(findInterval(V2, -1:1)))
  with_factor <- lapply(list(train, new), coded)
  jobs <- list(
    "fit and project" = c(function() moose(moose_fit(y ~ ., train), new),
                          function() from_lm(lm(y ~ ., train), new)),
    "the same, with a factor" = c(function() moose(moose_fit(y ~ ., with_factor[[1]]), with_factor[[2]]),
                                  function() from_lm(lm(y ~ ., with_factor[[1]]), with_factor[[2]])),
    "fit, hatvalues, plain predict" = c(
      function() list(hatvalues(fit <- moose_fit(y ~ ., train)), predict(fit, new)),
      function() list(hatvalues(reg <- lm(y ~ ., train)), predict(reg, new))),
    "project an lm" = c(function() moose(reg, new), function() from_lm(reg, new)),
    "project a kept fit" = c(function() moose(fit, new),
                             function() predict(reg, new, interval = "prediction")),
    "10 folds" = c(function() moose_cv(y ~ ., train), function() refit_folds(train)),
    "100 penalties" = c(function() moose_ridge(y ~ ., train),
                        function() MASS::lm.ridge(y ~ ., train, lambda = 1:100)))
  small <- shape[1] < 1e3
  if (shape[1] > 1e5) jobs <- jobs[1:5] # the other peers would take minutes
  for (name in names(jobs)) {
    times <- milliseconds(jobs[[name]], if (small) 5 else 1, if (small) 100 else 3)
    cat(sprintf("%-32s %9d x %2d %10.2f %10.2f %7.1f\n", name, shape[1], shape[2], times[1], times[2],
                times[2] / times[1]))
  }
}
