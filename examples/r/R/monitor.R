# The error of any model, from reference rows that it was not fitted to.

moose_monitor <- function(formula, data = NULL, predictions, subset, weights, na.action, contrasts = NULL) {
  if (is.list(formula) || missing(predictions)) {
    stop("a monitor needs a formula, reference rows and the model's predictions for them", call. = FALSE)
  }
  call <- match.call()
  column <- if (is.symbol(call$predictions)) intersect(as.character(call$predictions), names(data))
  # A function must not close over the reference rows' columns.
  given <- eval(call$predictions, if (!is_call_to(call$predictions, "function")) data, parent.frame())
  values <- as_predictions(if (is.function(given)) given(data) else given,
                           if (is.data.frame(data)) nrow(data))
  design <- design_of(formula, data, call, parent.frame(), column, list(predictions = values))
  refuse_groups(design, "a monitor")
  if (!is.null(design$offset)) stop("a monitor takes no offset; add it to the predictions", call. = FALSE)
  design$predictor <- if (is.function(given)) with_globals(given) else if (length(column) == 1) column

  # As in glm(), a probability is that of the second level.
  y <- design$model[[1]]
  if (is.factor(y) && nlevels(y) == 2) {
    design$outcome_levels <- levels(y)
    design$model[[1]] <- as.integer(y) - 1
  }
  rows <- checked_rows(design)
  values <- design$model$`(predictions)`
  check_finite(cbind("the prediction" = values), rows$weights, TRUE, "data", rownames(design$model))
  design["contrasts"] <- list(attr(rows$x, "contrasts"))
  structure(c(run("monitor", rows, predictions = values),
              list(fitted.values = values, residuals = rows$y - values,
                   nobs = if (is.null(rows$weights)) length(values) else sum(rows$weights > 0)), design),
            class = "moose_monitor")
}

# A function made at the prompt finds its model by name. It takes the model along, since another
# process lacks it, and this one may give the name to another.
with_globals <- function(predictor) {
  if (!identical(environment(predictor), globalenv())) return(predictor)
  used <- intersect(setdiff(all.names(body(predictor)), names(formals(predictor))), names(globalenv()))
  environment(predictor) <- list2env(mget(used, globalenv()), parent = globalenv())
  predictor
}

as_predictions <- function(values, rows) {
  if (!is.numeric(values) || NCOL(values) != 1 || !is.null(rows) && length(values) != rows) {
    stop("predictions must be one number for each row", call. = FALSE)
  }
  as.double(from_integer64(values))
}

batch_predictions <- function(monitor, dataset, predictions) {
  if (is.null(predictions)) {
    predictions <- monitor$predictor
    if (is.character(predictions)) predictions <- dataset[[predictions]]
    if (is.null(predictions)) {
      stop("give the model's predictions for dataset as `predictions`",
           if (!is.null(monitor$predictor)) paste0(", or as its column '", monitor$predictor, "'"),
           call. = FALSE)
    }
  }
  values <- as_predictions(if (is.function(predictions)) predictions(dataset) else predictions,
                           nrow(dataset))
  check_finite(cbind("the prediction" = values), NULL, !is.na(values), "dataset")
  values
}

predict.moose_monitor <- function(object, newdata, predictions = NULL,
                                  interval = c("none", "confidence", "prediction"), level = 0.95,
                                  weights = NULL, ...) {
  chkDots(...)
  interval <- match.arg(interval)
  batch <- batch_of(object, newdata, weights, predictions, weighted = interval == "prediction")
  predict_batch(object, batch, NULL, FALSE, interval, level, "adaptive")
}

summary.moose_monitor <- function(object, ...) {
  structure(unclass(object)[c("formula", "nobs", "mse", "mae", "r.squared")],
            class = "summary.moose_monitor")
}

print.summary.moose_monitor <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  writeLines(c(paste("Monitor from", x$nobs, "reference rows"), deparse(x$formula, width.cutoff = 80), ""))
  print(c(MSE = x$mse, "Mean absolute error" = x$mae, R2 = x$r.squared), digits = digits)
  invisible(x)
}

print.moose_monitor <- function(x, ...) {
  print(summary(x), ...)
  invisible(x)
}
