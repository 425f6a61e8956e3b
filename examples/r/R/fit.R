# Least squares, and what every fit answers.

moose_fit <- function(formula, data = NULL, subset, weights, na.action, offset, contrasts = NULL,
                      effects = c("pooled", "fixed")) {
  design <- design_of(formula, data, match.call(), parent.frame())
  if (is.null(design$groups)) {
    if (!missing(effects)) stop("effects are those of groups, as in y ~ x + (1 | store)", call. = FALSE)
  } else if (!missing(effects) || is.null(design$groups$effects)) {
    design$groups$effects <- match.arg(effects)
  }
  fit_design(design, checked_rows(design))
}

fit_design <- function(design, rows = training_rows(design), adaptive = TRUE) {
  fit <- NULL
  if (any(design$dropped)) {
    # Where lm() dropped only exact aliases, the library finds them too, and is the better judge.
    whole <- replace(design, "dropped", list(NULL))
    fit <- run("fit", training_rows(whole), adaptive = adaptive)
    if (all(fit$aliased[design$dropped])) design <- whole else fit <- NULL
  }
  if (is.null(fit)) fit <- run("fit", rows, adaptive = adaptive)
  fit$coefficients[fit$aliased] <- NA
  names(fit$coefficients) <- names(fit$aliased) <- colnames(rows$x)
  fit$fitted.values <- plus(fit$fitted.values, design$offset)
  labels <- as.character(attr(design$model, "row.names"))
  names(fit$fitted.values) <- names(fit$residuals) <- names(fit$hat) <- names(fit$loo_residuals) <- labels
  if (!is.null(design$groups)) names(fit$group_effects) <- as.character(design$groups$labels)
  design["contrasts"] <- list(attr(rows$x, "contrasts"))
  fit <- c(fit, design)
  class(fit) <- "moose_fit"
  fit
}

describe_fit <- function(fit) {
  rows <- paste("on", fit$nobs, "rows")
  title <- if (!is.null(fit$groups)) {
    sprintf("Least squares %s, with %s effects for %d groups", rows, fit$groups$effects,
            length(fit$group_effects))
  } else if (inherits(fit, "moose_ridge")) {
    sprintf("Ridge regression %s, with the penalty %.4g and %.3g degrees of freedom", rows,
            fit$penalty, fit$df)
  } else {
    paste("Least squares", rows)
  }
  c(title, deparse(fit$formula, width.cutoff = 80))
}

describe_loo <- function(fit, digits) {
  paste0("Leave-one-out MSE: ", format(fit$loo_mse, digits = digits),
         if (fit$loo_rows < fit$nobs) sprintf(", on the %.0f rows that the others predict", fit$loo_rows))
}

print.moose_fit <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  writeLines(c(describe_fit(x), ""))
  print(x$coefficients, digits = digits)
  writeLines(c("", describe_loo(x, digits)))
  invisible(x)
}

summary.moose_fit <- function(object, ...) {
  tests <- run("tests", model = object$saved, level = 0.95)
  table <- cbind(Estimate = object$coefficients, "Std. Error" = tests$standard_errors,
                 "t value" = tests$statistics, "Pr(>|t|)" = tests$p_values)
  kept <- c("aliased", "nobs", "df.residual", "r.squared", "adj.r.squared", "predicted.r.squared",
            "f_statistic", "f_p_value", "loo_mse", "loo_rows", "between_variance", "na.action", "notes")
  result <- c(list(title = describe_fit(object), coefficients = table[!object$aliased, , drop = FALSE],
                   sigma = sigma(object)), unclass(object)[names(object) %in% kept])
  if (inherits(object, "moose_subsets")) {
    result$notes <- c(result$notes,
                      "the terms were chosen on these rows, so tests and errors are optimistic")
  }
  structure(result, class = "summary.moose_fit")
}

print.summary.moose_fit <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  shown <- function(value) format(value, digits = digits)
  writeLines(c(x$title, ""))
  if (all(is.na(x$coefficients[, "t value"]))) {
    print(x$coefficients[, "Estimate", drop = FALSE], digits = digits)
  } else {
    printCoefmat(x$coefficients, digits = digits, ...)
  }
  writeLines(c(
    "",
    if (any(x$aliased)) paste("Left out as aliased:", toString(names(which(x$aliased)))),
    if (!is.null(x$na.action)) naprint(x$na.action),
    paste("Residual standard error:", shown(x$sigma), "on", shown(x$df.residual), "degrees of freedom"),
    if (isTRUE(x$between_variance >= 0)) {
      paste("Standard deviation between groups:", shown(sqrt(x$between_variance)))
    },
    sprintf("R2: %s, adjusted: %s, leave-one-out: %s", shown(x$r.squared), shown(x$adj.r.squared),
            shown(x$predicted.r.squared)),
    if (!is.na(x$f_statistic)) {
      sprintf("F statistic: %s, p-value: %s", shown(x$f_statistic), format.pval(x$f_p_value, digits))
    },
    describe_loo(x, digits),
    sprintf("Note: %s", x$notes)))
  invisible(x)
}

# The library's NaN for an aliased column is lm()'s NA.
vcov.moose_fit <- function(object, ...) {
  labels <- names(object$coefficients)
  covariance <- matrix(run("covariance", model = object$saved)$covariance, length(labels),
                       dimnames = list(labels, labels))
  covariance[object$aliased, ] <- covariance[, object$aliased] <- NA
  covariance
}

confint.moose_fit <- function(object, parm, level = 0.95, ...) {
  check_level(level)
  tests <- run("tests", model = object$saved, level = level)
  ends <- cbind(tests$lower, tests$upper)
  ends[object$aliased, ] <- NA
  percents <- format(50 * c(1 - level, 1 + level), trim = TRUE, scientific = FALSE, digits = 3)
  dimnames(ends) <- list(names(object$coefficients), paste(percents, "%"))
  if (missing(parm)) ends else ends[parm, , drop = FALSE]
}

sigma.moose_fit <- function(object, ...) sqrt(object$variance)

nobs.moose_fit <- function(object, ...) object$nobs

logLik.moose_fit <- function(object, ...) {
  structure(object$log_likelihood, df = round(object$aic / 2 + object$log_likelihood),
            nobs = object$nobs, class = "logLik")
}

model.matrix.moose_fit <- function(object, ...) {
  model.matrix(object$terms, object$model, contrasts.arg = object$contrasts)
}

hatvalues.moose_fit <- function(model, ...) {
  hat <- naresid(model$na.action, model$hat)
  replace(hat, is.na(hat), 0)
}

# A fit does not keep these, since it is quicker to make again than to store.
influence_of <- function(fit) run("influence", training_rows(fit))

by_training_row <- function(fit, values) naresid(fit$na.action, setNames(values, names(fit$residuals)))

rstandard.moose_fit <- function(model, type = c("sd.1", "predictive"), ...) {
  if (match.arg(type) == "sd.1") return(by_training_row(model, influence_of(model)$standardised))
  by_training_row(model, weighted(model, model$loo_residuals))
}

rstudent.moose_fit <- function(model, ...) by_training_row(model, influence_of(model)$studentised)

cooks.distance.moose_fit <- function(model, ...) by_training_row(model, influence_of(model)$cooks_distance)

residuals.moose_fit <- function(object, type = c("working", "response", "deviance", "pearson"), ...) {
  scaled <- match.arg(type) %in% c("deviance", "pearson")
  naresid(object$na.action, if (scaled) weighted(object, object$residuals) else object$residuals)
}

weighted <- function(fit, residuals) if (is.null(fit$weights)) residuals else sqrt(fit$weights) * residuals
