# The values of moose_estimator.
estimators <- c(rohlfs = 1L, classical = 2L, shrunk = 3L)

moose <- function(reg, dataset, estimator = c("rohlfs", "shrunk", "classical"), weights = NULL) {
  estimator <- estimators[[match.arg(estimator)]]
  # glm, rlm and others inherit from lm, but are not least squares with fixed weights.
  if (!class(reg)[1] %in% c("lm", "aov")) {
    stop("reg must be a fit by lm() with one outcome, not of class ", class(reg)[1])
  }
  if (!is.data.frame(dataset)) {
    stop("dataset must be a data frame, not of class ", class(dataset)[1])
  }
  train <- training_rows(reg)
  test <- test_matrix(reg, dataset)
  weights <- test_weights(reg, dataset, weights)
  missing <- !complete.cases(test, weights)
  if (all(missing)) {
    stop("dataset has no row without missing values")
  }
  weights[missing] <- 0

  intercept <- attr(terms(reg), "intercept") == 1
  project <- function(x, test) {
    .Call(C_project, x, train$y, train$weights, test, weights, intercept, estimator)
  }
  result <- project(train$x, test)
  # lm() also drops columns that are only nearly dependent, and its model is the one to judge.
  kept <- !is.na(reg$coefficients) | result$dependent
  if (!all(kept)) {
    result <- project(train$x[, kept, drop = FALSE], test[, kept, drop = FALSE])
  }

  if (is.nan(result$mse) || is.nan(result$R2o)) {
    warning(paste(result$notes, collapse = "; "))
  }
  result$hat[missing] <- NA
  result$error[missing] <- NA
  names(result$hat) <- names(result$error) <- rownames(test)
  result[c("mse", "R2o", "hat", "error")]
}

training_rows <- function(reg) {
  frame <- model.frame(reg)
  x <- model.matrix(terms(reg), frame, contrasts.arg = reg$contrasts)
  y <- as.double(frame[[1]])
  offset <- if (is.null(reg$offset)) 0 else as.double(reg$offset)
  # Without its model frame, a fit reads its data again, and that may have changed.
  if (is.null(reg$model)) {
    fitted <- x %*% replace(reg$coefficients, is.na(reg$coefficients), 0) + offset
    saved <- c(reg$fitted.values, reg$fitted.values + reg$residuals)
    if (!isTRUE(all.equal(c(fitted, y), saved, check.attributes = FALSE))) {
      stop("the training data have changed since reg was fitted", call. = FALSE)
    }
  }
  list(x = x, y = y - offset, weights = if (!is.null(reg$weights)) as.double(reg$weights))
}

test_matrix <- function(reg, dataset) {
  predictors <- delete.response(terms(reg))
  # model.frame() would take a column that dataset lacks from the formula's environment, and so
  # reuse the training rows. Only constants, such as a degree or knots, may come from there.
  for (name in setdiff(all.vars(predictors), names(dataset))) {
    value <- get0(name, environment(predictors))
    if (is.null(value) || NROW(value) >= length(reg$residuals)) {
      stop("dataset has no column '", name, "'", call. = FALSE)
    }
  }
  frame <- model.frame(predictors, dataset, na.action = na.pass, xlev = reg$xlevels)
  .checkMFClasses(attr(predictors, "dataClasses"), frame)
  model.matrix(predictors, frame, contrasts.arg = reg$contrasts)
}

test_weights <- function(reg, dataset, weights) {
  if (is.null(weights) && is.null(reg$weights)) {
    weights <- 1
  } else if (is.null(weights)) {
    expression <- reg$call$weights
    variables <- all.vars(expression)
    if (length(variables) == 0 || !all(variables %in% names(dataset))) {
      stop("reg is weighted, and dataset lacks the columns that its weights came from; ",
           "give the test rows' weights, or one for all, as `weights`", call. = FALSE)
    }
    weights <- eval(expression, dataset, environment(terms(reg)))
  }
  if (!is.numeric(weights) || !length(weights) %in% c(1, nrow(dataset))) {
    stop("weights must be one number, or one for each row of dataset", call. = FALSE)
  }
  rep_len(as.double(weights), nrow(dataset))
}
