# A batch is new rows as the library takes them.

# `unseen` has, for each factor with new levels, that of each row or NA. Only `complete` rows can be
# projected. Weights are left out unless `weighted`.
batch_of <- function(design, dataset, weights = NULL, predictions = NULL, weighted = TRUE) {
  if (!is.data.frame(dataset)) {
    stop("dataset must be a data frame, not of class ", class(dataset)[1], call. = FALSE)
  }
  batch <- test_rows(design, dataset)
  batch$labels <- attr(dataset, "row.names")
  batch$weights <- if (weighted) test_weights(design, dataset, weights)
  if (inherits(design, "moose_monitor")) {
    batch$predictions <- batch_predictions(design, dataset, predictions)
  } else if (!is.null(predictions)) {
    stop("only a monitor takes predictions; a fit makes its own", call. = FALSE)
  }
  if (!is.null(design$groups)) batch <- with_groups(batch, design$groups, dataset)

  values <- list(batch$x, batch$weights, batch[["groups"]], batch$predictions)
  batch$complete <- if (anyNA(values, recursive = TRUE)) {
    do.call(complete.cases, values[lengths(values) > 0])
  } else {
    rep_len(TRUE, nrow(batch$x))
  }
  check_finite(batch$x, batch$weights, batch$complete, "dataset")
  if (any(design$dropped) && any(batch$complete)) {
    batch$x[batch$complete, design$dropped] <- breaks_alias(design, pick(batch$x, batch$complete))
  }
  batch
}

# The library would refuse these too, but could not name the row or the term.
check_finite <- function(x, weights, complete, where, labels = seq_len(NROW(x))) {
  if (!is.null(weights)) {
    row <- which(complete & (weights < 0 | !is.finite(weights)))[1]
    if (!is.na(row)) {
      stop("row ", labels[row], " of ", where, " has the weight ", weights[row], call. = FALSE)
    }
    complete <- complete & weights > 0
  }
  # Sums are slow once they meet a missing value.
  if (all(complete) && is.finite(sum(x))) return()
  cell <- which(!is.finite(x) & complete)[1]
  if (is.na(cell)) return()
  place <- arrayInd(cell, dim(x))
  stop(colnames(x)[place[2]], " is ", if (is.na(x[cell])) "missing" else "infinite", " in row ",
       labels[place[1]], " of ", where, call. = FALSE)
}

# The sum of the formula's offsets and of the fit's `offset` argument, or NULL if it has neither.
test_offset <- function(design, batch, dataset) {
  offsets <- .subset(batch$frame, names(design$model)[attr(design$terms, "offset")])
  if (!is.null(design$model$`(offset)`)) {
    expression <- design$call$offset
    if (!any(all.vars(expression) %in% names(dataset))) {
      stop("the offset of the fit is not made from the columns of dataset", call. = FALSE)
    }
    offsets$argument <- test_variable(expression, expression, "the offset", design$model$`(offset)`,
                                      dataset, design)
  }
  Reduce(`+`, lapply(offsets, as.double))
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
