# The values of moose_estimator.
estimators <- c(rohlfs = 1L, classical = 2L, shrunk = 3L)

# Functions whose value in one row does not depend on the other rows.
row_functions <- c("(", "+", "-", "*", "/", "^", "==", "!=", "<", "<=", ">", ">=", "!", "&", "|", "I",
                   "abs", "as.numeric", "exp", "ifelse", "log", "pmax", "pmin", "sqrt")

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
  check_finite(test, weights)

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

# model.frame() takes whatever dataset lacks from the formula's environment. That is right for a
# constant, such as a degree, but not for the training rows or a namesake of a training column.
is_constant <- function(name, reg) {
  scope <- environment(terms(reg))
  sources <- lapply(all.vars(reg$call$data), get0, scope)
  columns <- c(names(attr(terms(reg), "dataClasses")),
               unlist(lapply(Filter(is.data.frame, sources), names)))
  value <- get0(name, scope)
  !name %in% columns && !is.null(value) && NROW(value) < length(reg$residuals)
}

test_matrix <- function(reg, dataset) {
  predictors <- delete.response(terms(reg))
  for (name in setdiff(all.vars(attr(predictors, "predvars")), names(dataset))) {
    if (!is_constant(name, reg)) {
      stop("dataset has no column '", name, "'", call. = FALSE)
    }
  }
  frame <- model.frame(predictors, dataset, na.action = na.pass, xlev = reg$xlevels)
  .checkMFClasses(attr(predictors, "dataClasses"), frame)
  model.matrix(predictors, frame, contrasts.arg = reg$contrasts)
}

# The library would refuse these too, but could not name the row or the term.
check_finite <- function(test, weights) {
  row <- which(weights < 0 | is.infinite(weights))[1]
  if (!is.na(row)) {
    stop("row ", row, " of dataset has the weight ", weights[row], call. = FALSE)
  }
  cells <- arrayInd(which(is.infinite(test)), dim(test))
  cells <- cells[weights[cells[, 1]] > 0, , drop = FALSE]
  if (nrow(cells) > 0) {
    stop(colnames(test)[cells[1, 2]], " is infinite in row ", cells[1, 1], " of dataset",
         call. = FALSE)
  }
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
    # w / sum(w) would put the test rows on another scale than the training rows.
    others <- setdiff(all.names(expression), c(variables, row_functions))
    if (length(others) > 0) {
      stop("the weights of reg use ", others[1], "(), which may depend on the other rows; give the ",
           "test rows' weights, on the scale of the training weights, as `weights`", call. = FALSE)
    }
    weights <- eval(expression, dataset, environment(terms(reg)))
  }
  if (!is.numeric(weights) || !length(weights) %in% c(1, nrow(dataset))) {
    stop("weights must be one number, or one for each row of dataset", call. = FALSE)
  }
  rep_len(as.double(weights), nrow(dataset))
}
