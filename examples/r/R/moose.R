# Projections and predictions.

part_names <- c("training", "forbidden_knowledge", "specialized_training", "noise_shift", "bias")
figure_names <- c("rows", "mse", "R2o", "test_r2", "mae", "lower", "upper", part_names)

# A projection keeps this many training rows for its plot, which more would only blot.
plotted_rows <- 2000

moose <- function(reg, dataset, estimator = c("adaptive", "shrunk", "rohlfs", "classical"),
                  weights = NULL, level = 0.95, predictions = NULL) {
  estimator <- if (missing(estimator)) "adaptive" else match.arg(estimator)
  check_level(level)
  fit <- reg
  if (!inherits(reg, c("moose_fit", "moose_monitor"))) {
    fit <- fit_design(design_of_lm(reg), adaptive = estimator == "adaptive")
  }
  if (is_batches(dataset)) return(project_batches(fit, dataset, estimator, weights, level, predictions))
  project(fit, batch_of(fit, dataset, weights, predictions), dataset, estimator, level)
}

project <- function(fit, batch, dataset, estimator, level) {
  if (!any(batch$complete)) stop("dataset has no row without missing values", call. = FALSE)
  pieces <- projectable_pieces(fit, batch, estimator)
  results <- lapply(pieces, run, job = "project", estimator = estimators[[estimator]], level = level,
                    interval = intervals[["prediction"]])
  whole <- as_figures(pool_figures(results, pieces, "whole"))
  partial <- as_figures(pool_figures(results, pieces, "partial"))
  warn(describe_unseen(batch), describe_undefined(results, whole, partial))

  # The errors do not depend on an offset, so they are given even where it cannot be found.
  offset <- if (!is.null(fit$offset)) attempt(test_offset(fit, batch, dataset))
  if (!is.null(fit$offset) && is.null(offset)) offset <- NA
  rows <- by_row(results, pieces, batch,
                 c("hat", "noise", "estimation", "extrapolated", "fit", "bias", "lwr", "upr"))
  unseen <- unseen_rows(batch)
  if (!is.null(batch$new_groups)) unseen <- unseen | batch$new_groups
  unseen[!batch$complete] <- NA
  names(unseen) <- names(rows$hat)
  result <- list(mse = whole$mse, R2o = whole$R2o, hat = rows$hat, error = rows$noise + rows$estimation,
                 test_r2 = whole$test_r2, extrapolated = rows$extrapolated, partial = partial,
                 interval = whole$interval, mae = whole$mae, parts = whole$parts,
                 fit = plus(rows$fit, offset), lwr = plus(rows$lwr, offset), upr = plus(rows$upr, offset),
                 bias = rows$bias, noise = rows$noise, unseen = unseen, level = level,
                 estimator = estimator)
  attr(result, "training") <- rows_to_plot(fit)
  class(result) <- c("moose_projection", "list")
  result
}

projectable_pieces <- function(fit, batch, estimator) {
  if (inherits(fit, "moose_monitor") && estimator != "adaptive") {
    stop("a monitor has only the adaptive estimator", call. = FALSE)
  }
  pieces <- pieces_of(fit, batch, estimator == "adaptive")
  if (is.null(batch$weights)) return(pieces)
  pieces <- Filter(function(piece) any(piece$weights > 0), pieces)
  if (length(pieces) == 0) stop("dataset has no row of positive weight", call. = FALSE)
  pieces
}

as_figures <- function(values) {
  names(values) <- figure_names
  list(mse = values[["mse"]], R2o = values[["R2o"]], test_r2 = values[["test_r2"]], rows = values[["rows"]],
       interval = values[c("lower", "upper")], mae = values[["mae"]], parts = values[part_names])
}

# Some of the pieces' results, each with an entry for every row of the batch.
by_row <- function(results, pieces, batch, fields) {
  labels <- as.character(batch$labels)
  scatter_field <- function(field) {
    values <- if (length(results) > 0) unlist(lapply(results, `[[`, field)) else numeric()
    replace(rep(NA, length(labels)), unlist(lapply(pieces, `[[`, "index")), values)
  }
  whole <- length(pieces) == 1 && length(pieces[[1]]$index) == length(labels)
  rows <- if (whole) results[[1]][fields] else sapply(fields, scatter_field, simplify = FALSE)
  lapply(rows, `names<-`, labels)
}

rows_to_plot <- function(fit) {
  residuals <- if (is.null(fit$loo_residuals)) fit$residuals else fit$loo_residuals
  index <- seq_along(residuals)
  if (!is.null(fit$weights)) index <- index[fit$weights > 0]
  if (length(index) > plotted_rows) {
    index <- c(index[seq(1, length(index), length.out = plotted_rows)], which.max(fit$hat))
  }
  lapply(list(fit = fit$fitted.values, error = residuals, hat = fit$hat), function(values) {
    unname(values[index])
  })
}

warn <- function(...) {
  notes <- c(...)
  if (length(notes) > 0) warning(paste(unique(notes), collapse = "; "), call. = FALSE)
}

describe_undefined <- function(results, whole, partial) {
  gather <- function(field) unlist(lapply(results, `[[`, field))
  negative <- sum(gather("negative"))
  c(if (is.na(whole$mse) || is.na(whole$R2o)) gather("notes"),
    if (partial$rows < whole$rows && partial$rows > 0) {
      sprintf("`partial` has the figures for the other %.0f rows", partial$rows)
    },
    if (negative > 0) {
      sprintf(paste("Rohlfs's estimator is negative for %.0f of %.0f rows, so mse may be far too low;",
                    "the other estimators are always positive"), negative, whole$rows)
    })
}

predict.moose_fit <- function(object, newdata, se.fit = FALSE,
                              interval = c("none", "confidence", "prediction"), level = 0.95,
                              estimator = c("adaptive", "shrunk", "rohlfs", "classical"),
                              weights = NULL, ...) {
  chkDots(...)
  interval <- if (missing(interval)) "none" else match.arg(interval)
  estimator <- if (missing(estimator)) "adaptive" else match.arg(estimator)
  if (missing(newdata) || is.null(newdata)) {
    if (interval == "none" && !se.fit) return(fitted(object))
    rows <- predict_batch(object, training_batch(object), object$offset, se.fit, interval, level, estimator)
    pad <- function(values) napredict(object$na.action, values)
    return(if (se.fit) lapply(rows, pad) else pad(rows))
  }
  if (is.list(newdata) && !is.data.frame(newdata)) newdata <- list2DF(newdata)
  batch <- batch_of(object, newdata, weights, weighted = interval == "prediction")
  offset <- if (!is.null(object$offset)) test_offset(object, batch, newdata)
  predict_batch(object, batch, offset, se.fit, interval, level, estimator)
}

training_batch <- function(fit) {
  rows <- training_rows(fit)
  list(x = rows$x, weights = rows$weights, groups = rows$groups,
       complete = rep_len(TRUE, length(rows$y)), labels = attr(fit$model, "row.names"))
}

predict_batch <- function(fit, batch, offset, se.fit, interval, level, estimator) {
  check_level(level)
  plain <- interval == "none" && !se.fit && is.null(batch$predictions)
  pieces <- if (!any(batch$complete)) list() else
    if (plain) pieces_of(fit, batch, FALSE) else projectable_pieces(fit, batch, estimator)
  results <- lapply(pieces, run, job = if (plain) "predict" else "project", level = level,
                    estimator = estimators[[estimator]],
                    interval = intervals[[if (interval == "none") "confidence" else interval]])
  rows <- by_row(results, pieces, batch, c("fit", if (!plain) c("lwr", "upr", "estimation")))
  inestimable <- sum(is.nan(rows$fit))
  warn(describe_unseen(batch), if (inestimable > 0) {
    sprintf("%d of %d rows lie outside the span of the training rows, and cannot be predicted",
            inestimable, length(rows$fit))
  })
  values <- plus(if (interval == "none") rows$fit else do.call(cbind, rows[c("fit", "lwr", "upr")]), offset)
  if (!se.fit) return(values)
  list(fit = values, se.fit = sqrt(replace(rows$estimation, which(rows$estimation < 0), NaN)))
}
