# Times moose() beside the same sums in base R, from the QR factors that lm() has already made.
library(libmoose)

base_r <- function(reg, dataset) {
  q <- qr.Q(reg$qr)
  s <- reg$residuals^2 / (1 - rowSums(q^2))
  z <- model.matrix(delete.response(terms(reg)), dataset) %*% backsolve(qr.R(reg$qr), diag(ncol(q)))
  mean(z %*% crossprod(q, s) + rowSums(z %*% crossprod(q, s * q) * z))
}

best_milliseconds <- function(run, repeats) {
  1e3 * min(replicate(3, system.time(for (i in seq_len(repeats)) run())[["elapsed"]])) / repeats
}

set.seed(1)
cat(sprintf("%14s %10s %10s %10s %8s\n", "shape", "lm ms", "moose ms", "base R ms", "ratio"))
for (shape in list(c(1e3, 10), c(3e4, 32), c(1e6, 8))) {
  draw <- function() as.data.frame(matrix(rnorm(prod(shape)), shape[1]))
  train <- transform(draw(), y = V1 + rnorm(shape[1]))
  test <- draw()
  reg <- lm(y ~ ., train)
  rohlfs <- \() suppressWarnings(moose(reg, test, "rohlfs"))
  stopifnot(all.equal(rohlfs()$mse, base_r(reg, test)))
  runs <- list(\() lm(y ~ ., train), rohlfs, \() base_r(reg, test))
  times <- sapply(runs, best_milliseconds, repeats = ceiling(1e5 / shape[1]))
  cat(sprintf("%9d x %2d %10.2f %10.2f %10.2f %8.1f\n", shape[1], shape[2], times[1], times[2],
              times[3], times[3] / times[2]))
}
