# lm() also drops columns that are only nearly dependent, and its model is the one to judge. The
# library is given 0 for them, but for 1 in a test row that breaks the alias and so has no prediction.

# A test row keeps a near alias if it strays no further than this many times the worst training row,
alias_worst_rows <- 2
# or than this many standard deviations, times its size. Rounding a column stays within 4.
alias_deviations <- 10
# An exact alias leaves only the rounding of the solve, relative to the terms of its sum.
alias_rounding <- 1e3 * .Machine$double.eps

# For each test row: does a column that lm() dropped stray from what the kept ones say it is?
breaks_alias <- function(design, test) {
  kept <- !design$dropped
  train <- training_rows(replace(design, "dropped", list(NULL)))
  x <- if (is.null(train$weights)) train$x else train$x[train$weights > 0, , drop = FALSE]
  factors <- qr(x[, kept, drop = FALSE], tol = 0)
  z <- test[, kept, drop = FALSE]
  # Rounding grows with a row's size, which is 1 at the centre of the training rows.
  size <- sqrt(nrow(x) * colSums(backsolve(qr.R(factors), t(z), transpose = TRUE)^2))
  broken <- FALSE
  for (j in which(!kept)) {
    slopes <- qr.coef(factors, x[, j])
    strays <- qr.resid(factors, x[, j])
    deviation <- sqrt(sum(strays^2) / max(1, nrow(x) - ncol(z)))
    # What is left of a column dropped for its large mean, as times are, is data and not rounding.
    rounded <- deviation < sd(x[, j]) / 2
    limit <- pmax(alias_worst_rows * max(abs(strays)), rounded * alias_deviations * deviation * size,
                  alias_rounding * abs(z) %*% abs(slopes))
    broken <- broken | drop(abs(test[, j] - z %*% slopes)) > limit
  }
  broken
}
