# A design is a model's training rows and the way from a data frame to its model matrix, under the
# names that lm() gives them. Every fit and monitor is one, with its results added.

design_fields <- c("call", "formula", "terms", "model", "xlevels", "contrasts", "weights", "offset",
                   "na.action", "columns", "groups")

# The arguments that every function shares with lm().
frame_arguments <- c("formula", "data", "subset", "weights", "na.action", "offset", "contrasts")

# `formula` may also be a fit, whose rows are then taken. `call` is the caller's, made in `scope`.
design_of <- function(formula, data, call, scope, hidden = NULL, extras = NULL) {
  if (!is.list(formula)) {
    return(design_of_formula(as.formula(formula, scope), data, call, scope, hidden, extras))
  }
  given <- intersect(names(call), frame_arguments[-1])
  if (length(given) > 0) {
    stop("a fit brings its own rows, so `", given[1], "` needs a formula", call. = FALSE)
  }
  design <- if (inherits(formula, "moose_fit")) {
    unclass(formula)[names(formula) %in% c(design_fields, "dropped")]
  } else {
    design_of_lm(formula)
  }
  if (is.null(design$formula)) design$formula <- formula(design$terms)
  shared <- as.list(design$call)[names(design$call) %in% frame_arguments[-1]]
  design$call <- as.call(c(call[[1]], list(formula = design$formula), shared,
                           as.list(call)[!names(call) %in% c("", "formula")]))
  design
}

design_of_formula <- function(formula, data, call, scope, hidden, extras) {
  if (length(formula) != 3) stop("the formula needs an outcome, as in y ~ x", call. = FALSE)
  parts <- split_groups(formula, data, hidden)
  action <- if (is.null(call$na.action)) getOption("na.action", na.fail) else eval(call$na.action, scope)
  frame <- design_frame(parts$terms, data, if (is.null(action)) na.pass else match.fun(action),
                        c(as.list(call)[names(call) %in% c("subset", "weights", "offset")],
                          groups = parts$groups, extras))
  if (nrow(frame) == 0) stop("data has no row without missing values", call. = FALSE)
  terms <- attr(frame, "terms")
  weights <- .subset2(frame, "(weights)")
  if (!is.null(weights) && !is.numeric(weights)) stop("weights must be numbers", call. = FALSE)
  used <- .subset(frame, used_variables(terms))
  factors <- used[attr(terms, "dataClasses")[names(used)] %in% c("factor", "ordered", "character")]
  contrasts <- eval(call$contrasts, scope)
  if (length(contrasts) > 0 &&
      (!is.list(contrasts) || sum(names(contrasts) %in% names(frame)) < length(contrasts))) {
    stop("contrasts must be a list, named by factors of the formula", call. = FALSE)
  }
  design <- list(call = call, formula = parts$formula, terms = terms, model = frame,
                 xlevels = lapply(factors, function(value) levels(as.factor(value))),
                 contrasts = contrasts, weights = if (!is.null(weights)) as.double(weights),
                 offset = as.vector(model.offset(frame)), na.action = attr(frame, "na.action"),
                 columns = columns_behind(terms, call, data),
                 groups = training_groups(parts$groups, frame))
  check_no_integer64(design)
  design
}

# The columns that terms were worked out from, by which those of a batch are checked.
columns_behind <- function(terms, call, data) {
  if (!is.data.frame(data)) return(NULL)
  variables <- attr(terms, "predvars")
  worked <- as.expression(c(as.list(variables)[vapply(variables, is.call, NA)], call$offset, call$weights))
  columns <- .subset(data, names(data) %in% all.vars(worked))
  attributes(columns) <- list(names = names(columns), class = "data.frame",
                              row.names = .row_names_info(data, 0))
  columns
}

design_of_lm <- function(reg) {
  # glm, rlm and others inherit from lm, but are not least squares with fixed weights.
  if (!class(reg)[1] %in% c("lm", "aov")) {
    stop("reg must be a fit by lm() with one outcome, not of class ", class(reg)[1], call. = FALSE)
  }
  design <- list(call = reg$call, terms = reg$terms,
                 model = if (is.null(reg$model)) model.frame(reg) else reg$model,
                 xlevels = reg$xlevels, contrasts = reg$contrasts,
                 weights = if (!is.null(reg$weights)) as.double(reg$weights),
                 offset = as.vector(reg$offset), na.action = reg$na.action)
  check_no_integer64(design)
  # Without its model frame, a fit reads its data again, and that may have changed.
  if (is.null(reg$model)) {
    rows <- training_rows(design)
    fitted <- rows$x %*% replace(reg$coefficients, is.na(reg$coefficients), 0)
    saved <- c(reg$fitted.values, reg$fitted.values + reg$residuals)
    if (!isTRUE(all.equal(plus(c(fitted, rows$y), design$offset), saved, check.attributes = FALSE))) {
      stop("the training data have changed since reg was fitted", call. = FALSE)
    }
  }
  if (anyNA(reg$coefficients)) design$dropped <- is.na(unname(reg$coefficients))
  design
}

plus <- function(values, offset) if (is.null(offset)) values else values + offset

# The arguments of the library's fits.
training_rows <- function(design) {
  y <- .subset2(design$model, 1)
  if (is.factor(y) || is.character(y) || is.complex(y) || NCOL(y) != 1) {
    stop("the outcome, ", names(design$model)[1], ", must be one column of numbers", call. = FALSE)
  }
  x <- design_matrix(design$terms, design$model, design$contrasts)
  if (any(design$dropped)) x[, design$dropped] <- 0
  list(x = x, y = if (is.null(design$offset)) as.double(y) else as.double(y) - design$offset,
       weights = design$weights, intercept = attr(design$terms, "intercept") == 1,
       groups = design$groups$codes, effects = group_effects[design$groups$effects],
       penalty = design[["penalty"]], standardise = design$standardise)
}

checked_rows <- function(design) {
  rows <- training_rows(design)
  labels <- attr(design$model, "row.names")
  check_finite(rows$x, rows$weights, TRUE, "data", labels)
  check_finite(matrix(rows$y, dimnames = list(NULL, names(design$model)[1])), rows$weights, TRUE,
               "data", labels)
  rows
}
