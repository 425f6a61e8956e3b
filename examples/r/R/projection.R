# What a projection shows.

print.moose_projection <- function(x, digits = getOption("digits"), ...) {
  column <- function(figures) {
    c(unlist(figures[c("mse", "R2o", "test_r2")]), figures$interval,
      if (x$estimator == "adaptive") figures$mae)
  }
  table <- cbind("all rows" = column(x))
  rownames(table) <- c("MSE", "R2 about the training mean", "R2 about the test mean",
                       sprintf("MSE, %s end of %g%% interval", c("lower", "upper"), 100 * x$level),
                       "Mean absolute error")[seq_len(nrow(table))]
  if (is.nan(x$mse) && !is.nan(x$partial$mse)) {
    table <- cbind(table, column(x$partial))
    colnames(table)[2] <- sprintf("the %.0f predictable rows", x$partial$rows)
  }
  cat("Projection on", sum(!is.na(x$extrapolated)), "rows, of which",
      sum(x$extrapolated, na.rm = TRUE), "are extrapolated\n")
  table[] <- vapply(table, format, "", digits = digits)
  print(table, quote = FALSE, right = TRUE)
  unseen <- sum(x$unseen, na.rm = TRUE)
  if (unseen > 0) {
    cat(unseen, ngettext(unseen, "row has", "rows have"),
        "a level or group that the training rows lacked, which the errors allow for\n")
  }
  invisible(x)
}

as.data.frame.moose_projection <- function(x, row.names = names(x$error), optional = FALSE, ...) {
  columns <- c("fit", "lwr", "upr", "error", "noise", "bias", "hat", "extrapolated", "unseen")
  data.frame(lapply(unclass(x)[columns], unname), row.names = row.names)
}

summary.moose_projection <- function(object, worst = 5, ...) {
  check_count(worst)
  rows <- order(object$error, decreasing = TRUE, na.last = NA)
  structure(list(projection = object, parts = object$partial$parts,
                 worst = as.data.frame(object)[rows[seq_len(min(worst, length(rows)))], ]),
            class = "summary.moose_projection")
}

print.summary.moose_projection <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  print(x$projection, digits = digits)
  cat("\nParts of the MSE, by the", x$projection$estimator, "estimator:\n")
  print(x$parts, digits = digits)
  cat("\nThe least reliable rows:\n")
  print(x$worst, digits = digits)
  invisible(x)
}

is_batches <- function(dataset) {
  is.list(dataset) && !is.data.frame(dataset) && length(dataset) > 0 &&
    all(vapply(dataset, is.data.frame, NA))
}

# One line for each data frame, over its rows that can be predicted.
project_batches <- function(fit, datasets, estimator, weights, level, predictions) {
  each <- function(values) {
    if (!is.list(values) && (length(values) <= 1 || length(datasets) == 1)) return(list(values))
    if (!is.list(values) || length(values) != length(datasets)) {
      stop(deparse1(substitute(values)), " must be a list with an entry for each batch", call. = FALSE)
    }
    values
  }
  labels <- if (is.null(names(datasets))) as.character(seq_along(datasets)) else names(datasets)
  lines <- mapply(function(label, dataset, weights, predictions) {
    named <- function(condition) paste0("batch ", label, ": ", conditionMessage(condition))
    withCallingHandlers(batch_line(fit, dataset, estimator, weights, level, predictions),
                        error = function(condition) stop(named(condition), call. = FALSE),
                        warning = function(condition) {
                          warning(named(condition), call. = FALSE)
                          invokeRestart("muffleWarning")
                        })
  }, labels, datasets, each(weights), each(predictions), USE.NAMES = FALSE)
  structure(data.frame(batch = labels, t(lines)), class = c("moose_batches", "data.frame"),
            level = level, reference = if (inherits(fit, "moose_monitor")) fit$mse else fit$loo_mse)
}

batch_line <- function(fit, dataset, estimator, weights, level, predictions) {
  batch <- if (nrow(dataset) > 0) batch_of(fit, dataset, weights, predictions)
  if (!any(batch$complete)) {
    return(c(rows = 0, mse = NA, lower = NA, upper = NA, extrapolated = 0, unseen = 0, actual = NA))
  }
  result <- project(fit, batch, dataset, estimator, level)
  c(rows = result$partial$rows, mse = result$partial$mse, result$partial$interval,
    extrapolated = sum(result$extrapolated, na.rm = TRUE), unseen = sum(result$unseen, na.rm = TRUE),
    actual = actual_mse(fit, batch, dataset, result))
}

# NA unless every row that counts has its outcome.
actual_mse <- function(fit, batch, dataset, projection) {
  trained <- .subset2(fit$model, 1)
  y <- attempt(test_variable(attr(fit$terms, "predvars")[[2]], attr(fit$terms, "variables")[[2]],
                             names(fit$model)[1], trained, dataset, fit))
  if (!is.null(fit$outcome_levels)) y <- match(as.character(y), fit$outcome_levels) - 1
  if (length(y) == 0 || is.factor(y) || is.character(y)) return(NA)
  counted <- !is.na(projection$error)
  rows <- list(y = as.double(y)[counted], predictions = unname(projection$fit)[counted],
               weights = batch$weights[counted])
  if (any(counted) && all(is.finite(rows$y - rows$predictions))) run("score", rows)$mse else NA
}
