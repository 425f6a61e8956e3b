# Cross-validation.

moose_cv <- function(formula, data = NULL, subset, weights, na.action, offset, contrasts = NULL,
                     folds = 10) {
  call <- match.call()
  design <- design_of(formula, data, call, parent.frame())
  refuse_groups(design, "cross-validation")
  if (inherits(formula, "moose_ridge")) design <- c(design, unclass(formula)[c("penalty", "standardise")])
  split <- folds_of(substitute(folds), design, data, parent.frame())
  cv <- run("cv", c(checked_rows(design), split))
  fold <- if (is.null(split$labels)) cv$fold + 1L else split$labels[cv$fold]
  counted <- if (is.null(design$weights)) fold else fold[design$weights > 0]
  warn(if (is.nan(cv$mse)) {
    c(cv$notes, sprintf("`partial` has the MSE of the other %.0f rows", cv$partial_rows))
  })
  by_row <- function(values) setNames(values, attr(design$model, "row.names"))
  structure(list(mse = cv$mse, se = cv$se, r.squared = cv$r.squared,
                 partial = list(mse = cv$partial_mse, rows = cv$partial_rows),
                 folds = data.frame(fold = sort(unique(counted), method = "radix"),
                                    weight = cv$fold_weights, mse = cv$fold_mse),
                 fitted.values = by_row(plus(cv$fitted.values, design$offset)),
                 residuals = by_row(cv$residuals), fold = by_row(fold), nobs = length(counted),
                 na.action = design$na.action, formula = design$formula, call = design$call),
            class = "moose_cv")
}

# The library's arguments for `folds`, which is a number of them or each row's label. Like weights,
# it may name a column of the data.
folds_of <- function(expression, design, data, scope) {
  if (is.null(data) && is.language(expression) && calls_only(design$call$data, picking_functions)) {
    data <- attempt(eval(design$call$data, environment(design$terms)))
    if (!is.list(data)) data <- NULL
  }
  folds <- eval(expression, data, scope)
  rows <- nrow(design$model)
  if (length(folds) <= 1) {
    if (length(folds) == 0) folds <- NA
    check_count(folds, 2)
    return(list(fold_count = min(folds, rows), seed = sample.int(.Machine$integer.max, 1)))
  }
  if (is.data.frame(data) && length(folds) == nrow(data)) {
    folds <- folds[match(attr(design$model, "row.names"), attr(data, "row.names"))]
  } else if (length(folds) > rows && length(folds) == rows + length(design$na.action)) {
    folds <- folds[-design$na.action]
  }
  if (length(folds) != rows || anyNA(folds)) {
    stop("folds must be their number, or have a label for each row of data", call. = FALSE)
  }
  labels <- sort(unique(folds), method = "radix")
  list(folds = match(folds, labels), labels = labels)
}

print.moose_cv <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  writeLines(c(sprintf("Cross-validation on %d rows, in %d folds", x$nobs, nrow(x$folds)),
               deparse(x$formula, width.cutoff = 80), ""))
  print(c(MSE = x$mse, "Standard error" = x$se, R2 = x$r.squared), digits = digits)
  if (x$partial$rows < x$nobs) {
    cat("MSE of the", x$partial$rows, "rows that the other folds predict:",
        format(x$partial$mse, digits = digits), "\n")
  }
  invisible(x)
}

summary.moose_cv <- function(object, ...) object$folds

predict.moose_cv <- function(object, ...) {
  if (...length() > 0) {
    stop("cross-validation predicts only its own rows; for new ones, use moose_fit()", call. = FALSE)
  }
  fitted(object)
}
