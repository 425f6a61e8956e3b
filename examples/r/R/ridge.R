# Ridge regression. The result is the fit at the chosen penalty, with the path.

moose_ridge <- function(formula, data = NULL, subset, weights, na.action, offset, contrasts = NULL,
                        penalty = NULL, criterion = c("loo", "gcv"), df = NULL, standardise = TRUE) {
  rule <- match.arg(criterion)
  if (!is.null(penalty) &&
      (!is.numeric(penalty) || length(penalty) == 0 || !all(is.finite(penalty) & penalty >= 0))) {
    stop("penalty must be one or more finite numbers, none negative", call. = FALSE)
  }
  if (!is.null(df) && (!is_number(df) || length(penalty) == 1)) {
    stop("df must be one number, in place of a penalty", call. = FALSE)
  }
  if (!isTRUE(standardise) && !isFALSE(standardise)) {
    stop("standardise must be TRUE or FALSE", call. = FALSE)
  }
  if (!is.null(df)) rule <- "df" else if (length(penalty) == 1) rule <- "given"
  design <- design_of(formula, data, match.call(), parent.frame())
  refuse_groups(design, "ridge regression")
  design$dropped <- NULL
  design$standardise <- standardise
  rows <- checked_rows(design)

  found <- run("ridge", rows, penalties = if (!is.null(penalty)) as.double(penalty),
               rule = penalty_rules[[rule]], value = c(df, penalty, 0)[1])
  design$penalty <- rows$penalty <- found$chosen
  total_weight <- if (is.null(rows$weights)) length(rows$y) else sum(rows$weights)
  path <- list2DF(list(penalty = found$penalty, df = found$df, loo = found$press / total_weight,
                       gcv = found$gcv))
  path$coefficients <- matrix(found$coefficients, nrow(path), byrow = TRUE,
                              dimnames = list(NULL, colnames(rows$x)))
  structure(c(fit_design(design, rows), list(path = path, criterion = rule)),
            class = c("moose_ridge", "moose_fit"))
}
