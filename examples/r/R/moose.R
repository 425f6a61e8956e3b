# The values of moose_estimator.
estimators <- c(adaptive = 4L, shrunk = 3L, rohlfs = 1L, classical = 2L)

moose <- function(reg, dataset, estimator = c("adaptive", "shrunk", "rohlfs", "classical"),
                  weights = NULL) {
  estimator <- estimators[[match.arg(estimator, names(estimators))]]
  # glm, rlm and others inherit from lm, but are not least squares with fixed weights.
  if (!class(reg)[1] %in% c("lm", "aov")) {
    stop("reg must be a fit by lm() with one outcome, not of class ", class(reg)[1])
  }
  if (!is.data.frame(dataset)) {
    stop("dataset must be a data frame, not of class ", class(dataset)[1])
  }
  train <- training_rows(reg)
  rows <- test_rows(reg, train$frame, dataset)
  test <- rows$x
  weights <- test_weights(reg, dataset, weights)
  labels <- rownames(test)
  complete <- if (anyNA(test) || anyNA(weights)) complete.cases(test, weights) else TRUE
  if (nrow(test) == 0 || !any(complete)) {
    stop("dataset has no row without missing values")
  }
  check_finite(test, weights, complete)
  if (!all(complete)) {
    test <- test[complete, , drop = FALSE]
    weights <- weights[complete]
  }

  intercept <- attr(reg$terms, "intercept") == 1
  project <- function(x, test, unpredictable) {
    # A column that is 0 in training makes the rows where it is not inestimable.
    if (any(unpredictable)) {
      x <- cbind(x, 0)
      test <- cbind(test, unpredictable)
    }
    .Call(C_project, x, train$y, train$weights, test, weights, intercept, estimator)
  }
  unseen <- lapply(rows$unseen, `[`, complete)
  new <- Reduce(`|`, lapply(unseen, Negate(is.na)), FALSE)
  result <- project(train$x, test, new)
  # lm() also drops columns that are only nearly dependent, and its model is the one to judge.
  kept <- !is.na(reg$coefficients)
  if (!all(kept | result$dependent[seq_along(kept)])) {
    result <- project(train$x[, kept, drop = FALSE], test[, kept, drop = FALSE],
                      new | breaks_alias(train, test, kept))
  }

  warn_of(result, unseen)
  by_row <- function(values) {
    if (!all(complete)) values <- replace(rep(NA, length(labels)), complete, values)
    setNames(values, labels)
  }
  figures <- function(values) list(mse = values[1], R2o = values[2], test_r2 = values[3])
  whole <- figures(result$whole)
  result <- list(mse = whole$mse, R2o = whole$R2o, hat = by_row(result$hat),
                 error = by_row(result$error), test_r2 = whole$test_r2,
                 extrapolated = by_row(result$extrapolated),
                 partial = c(figures(result$partial), rows = result$partial[4]))
  class(result) <- c("moose_projection", "list")
  result
}

print.moose_projection <- function(x, digits = getOption("digits"), ...) {
  figures <- cbind("all rows" = unlist(x[c("mse", "R2o", "test_r2")]))
  rownames(figures) <- c("MSE", "R2 about the training mean", "R2 about the test mean")
  if (is.nan(x$mse) && !is.nan(x$partial$mse)) {
    figures <- cbind(figures, unlist(x$partial[c("mse", "R2o", "test_r2")]))
    colnames(figures)[2] <- sprintf("the %.0f predictable rows", x$partial$rows)
  }
  cat("Projection on", sum(!is.na(x$extrapolated)), "rows, of which",
      sum(x$extrapolated, na.rm = TRUE), "are extrapolated\n")
  print(figures, digits = digits)
  invisible(x)
}

warn_of <- function(result, unseen) {
  notes <- if (anyNA(result$whole[1:2])) result$notes
  others <- result$partial[4]
  if (others < result$whole[4]) {
    levels <- Filter(Negate(is.na), lapply(unseen, function(level) level[!is.na(level)][1]))
    notes <- c(sprintf("factor %s has the new level %s", names(levels), unlist(levels)), notes,
               if (others > 0) sprintf("`partial` has the figures for the other %.0f rows", others))
  }
  if (result$negative > 0) {
    notes <- c(notes, sprintf(paste("Rohlfs's estimator is negative for %d of %d rows, so mse may be",
                                    "far too low; the other estimators are always positive"),
                              result$negative, length(result$error)))
  }
  if (length(notes) > 0) warning(paste(notes, collapse = "; "), call. = FALSE)
}

training_rows <- function(reg) {
  frame <- if (is.null(reg$model)) model.frame(reg) else reg$model
  x <- model.matrix(reg$terms, frame, contrasts.arg = reg$contrasts)
  y <- as.double(.subset2(frame, 1))
  offset <- if (is.null(reg$offset)) 0 else as.double(reg$offset)
  # Without its model frame, a fit reads its data again, and that may have changed.
  if (is.null(reg$model)) {
    fitted <- x %*% replace(reg$coefficients, is.na(reg$coefficients), 0) + offset
    saved <- c(reg$fitted.values, reg$fitted.values + reg$residuals)
    if (!isTRUE(all.equal(c(fitted, y), saved, check.attributes = FALSE))) {
      stop("the training data have changed since reg was fitted", call. = FALSE)
    }
  }
  list(frame = frame, x = x, y = y - offset,
       weights = if (!is.null(reg$weights)) as.double(reg$weights))
}

# A test row keeps a near alias if it strays no further than this many times the worst training row,
alias_worst_rows <- 2
# or than this many standard deviations, times its size. Rounding a column stays within 4.
alias_deviations <- 10
# An exact alias leaves only the rounding of the solve, relative to the terms of its sum.
alias_rounding <- 1e3 * .Machine$double.eps

# For each test row: does a column that lm() dropped stray from what the kept ones say it is?
breaks_alias <- function(train, test, kept) {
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

# The library would refuse these too, but could not name the row or the term.
check_finite <- function(test, weights, complete) {
  row <- if (is.null(weights)) NA else which(complete & (weights < 0 | is.infinite(weights)))[1]
  if (!is.na(row)) {
    stop("row ", row, " of dataset has the weight ", weights[row], call. = FALSE)
  }
  cells <- which(is.infinite(test))
  if (length(cells) == 0) return()
  cells <- arrayInd(cells, dim(test))
  counted <- rep_len(if (is.null(weights)) complete else complete & weights > 0, nrow(test))
  cells <- cells[counted[cells[, 1]], , drop = FALSE]
  if (nrow(cells) > 0) {
    stop(colnames(test)[cells[1, 2]], " is infinite in row ", cells[1, 1], " of dataset",
         call. = FALSE)
  }
}

# NULL if the test rows have no weights: the library then gives them the mean training weight.
test_weights <- function(reg, dataset, weights) {
  if (is.null(weights)) {
    if (is.null(reg$weights)) return(NULL)
    expression <- reg$call$weights
    variables <- all.vars(expression)
    present <- variables %in% names(dataset)
    if (!any(present)) return(NULL)
    columns <- lapply(.subset(dataset, variables[present]), from_integer64)
    # w / sum(w) would put the test rows on another scale than the training rows, as would a
    # duration in other units.
    if (!calls_only(expression, c(row_functions, "as.numeric")) || any(vapply(columns, is_time, NA)) ||
        !all(vapply(variables[!present], is_constant, NA, reg))) {
      stop("the weights of reg, ", deparse1(expression), ", are not plain arithmetic on the numbers ",
           "in each row of dataset; give the test rows' weights, on the scale of the training ",
           "weights, as `weights`", call. = FALSE)
    }
    weights <- eval(expression, columns, environment(reg$terms))
  }
  if (!is.numeric(weights) || !length(weights) %in% c(1, nrow(dataset))) {
    stop("weights must be one number, or one for each row of dataset", call. = FALSE)
  }
  rep_len(as.double(from_integer64(weights)), nrow(dataset))
}
