# The model matrix of the test rows, in which each term means what it meant in training.

# Functions whose value in one row does not depend on the other rows.
row_functions <- c("(", "+", "-", "*", "/", "^", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=", "!",
                   "&", "|", "I", "abs", "cos", "exp", "floor", "ifelse", "is.na", "log", "log10",
                   "log1p", "log2", "offset", "pmax", "pmin", "round", "sin", "sqrt")

# Functions that pick training rows, cheaply and without side effects.
picking_functions <- c(row_functions, "[", "[[", "$", ":", "%in%", "c", "data.frame", "droplevels",
                       "head", "na.omit", "nrow", "subset", "tail", "transform", "which")

# Two ways to work out one term, such as poly() and its stored basis, differ by less than this.
term_rounding <- 1e-10

# Enough made-up rows to move a mean or a quantile, and to make a few test rows look like outliers.
made_up_rows <- 100

# Here `reg` is a design. The result has the test rows' model `frame`, their model matrix `x`, and
# their `unseen` levels.
test_rows <- function(reg, dataset) {
  predictors <- reg$terms
  used <- used_variables(predictors)
  written <- attr(predictors, "variables")[c(1, used + 1)]
  stored <- attr(predictors, "predvars")[c(1, used + 1)]
  labels <- names(reg$model)[used]
  test <- .subset(dataset, labels)
  trained <- .subset(reg$model, used)
  names(test) <- labels
  ready <- vapply(written, is.symbol, NA)[-1] & are_plain(test) & are_plain(trained)
  for (i in which(!ready)) {
    value <- test_variable(stored[[i + 1]], written[[i + 1]], labels[i], trained[[i]], dataset, reg)
    test[[i]] <- with_levels(value, reg$xlevels[[labels[i]]], is.ordered(trained[[i]]))
  }
  unseen <- lapply(test[!ready], attr, "unseen")

  attr(predictors, "variables") <- written
  attr(predictors, "response") <- 0L
  if (is.matrix(attr(predictors, "factors"))) {
    attr(predictors, "factors") <- attr(predictors, "factors")[used, , drop = FALSE]
  }
  if (!all(ready)) .checkMFClasses(attr(predictors, "dataClasses"), test[!ready])
  attributes(test) <- list(names = labels, row.names = .set_row_names(.row_names_info(dataset, 2)),
                           class = "data.frame", terms = predictors)
  list(frame = test, x = design_matrix(predictors, test, reg$contrasts),
       unseen = unseen[lengths(unseen) > 0])
}

test_variable <- function(term, written, label, trained, dataset, reg) {
  needed <- all.vars(term)
  for (name in needed[!needed %in% names(dataset)]) {
    if (!is_constant(name, reg)) {
      stop("dataset has no column '", name, "'", call. = FALSE)
    }
  }
  value <- test_term(term, written, label, trained, dataset, reg)
  if (NROW(value) != .row_names_info(dataset, 2)) {
    stop(label, " does not have a value for each row of dataset", call. = FALSE)
  }
  value
}

test_term <- function(term, written, label, trained, dataset, reg) {
  if (is.symbol(term)) {
    value <- eval(term, dataset, environment(reg$terms))
    # A column with nothing in it is read as logical.
    if (is.logical(value) && all(is.na(value))) return(pick(trained, rep(NA_integer_, length(value))))
    return(if (is.object(value)) conform(value, trained, label) else value)
  }
  columns <- .subset(dataset, names(dataset) %in% all.vars(term))
  if (any(vapply(columns, has_unit, NA)) || !is_plainly_by_row(term, written, reg)) {
    return(checked_term(term, label, columns, trained, reg))
  }
  eval(term, columns, environment(reg$terms))
}

with_levels <- function(value, levels, ordered) {
  if (is.null(levels) || !is.factor(value) && !is.character(value)) return(value)
  codes <- if (is.factor(value)) match(levels(value), levels)[value] else match(value, levels)
  new <- is.na(codes) & !is.na(value)
  codes[new] <- 1L # any level will do, since the row is predicted without this factor
  if (anyNA(levels)) codes[is.na(value)] <- match(NA, levels)
  structure(codes, levels = levels, class = c(if (ordered) "ordered", "factor"),
            unseen = if (any(new)) replace(as.character(value), !new, NA))
}

# Positions in the model frame. It also holds the outcome, and the id of y ~ . - id.
used_variables <- function(terms) {
  factors <- attr(terms, "factors")
  in_terms <- if (is.matrix(factors)) which(.rowSums(factors, nrow(factors), ncol(factors)) > 0)
  c(in_terms[in_terms > 1], attr(terms, "offset"))
}

# A term takes whatever dataset lacks from the formula's environment. That is right for a
# constant, such as a degree, but not for the training rows or a namesake of a training column.
is_constant <- function(name, reg) {
  scope <- environment(reg$terms)
  sources <- lapply(all.vars(reg$call$data), get0, scope)
  columns <- c(names(attr(reg$terms, "dataClasses")), names(reg$columns),
               unlist(lapply(Filter(is.data.frame, sources), names)))
  value <- get0(name, scope)
  !name %in% columns && !is.null(value) && NROW(value) < nrow(reg$model)
}

# Given a scope, a user's own function of the same name does not count.
calls_only <- function(expression, functions, scope = NULL) {
  symbols <- all.names(expression)
  known <- symbols %in% functions
  if (sum(!known) > sum(!all.vars(expression, unique = FALSE) %in% functions)) return(FALSE)
  find <- function(scope) mget(symbols[known], scope, "function", list(NULL), inherits = TRUE)
  is.null(scope) || identical(find(scope), find(environment(lm)))
}

# The fit stores a factor's levels, and rewrites poly(), scale(), ns() and bs() with their settings.
is_plainly_by_row <- function(term, written, reg) {
  stored <- !identical(term, written) ||
    length(term) == 2 && is.symbol(term[[1]]) && as.character(term[[1]]) %in% c("factor", "as.factor")
  if (stored) term[[1]] <- quote(I) # only its arguments are in doubt
  calls_only(term, row_functions, environment(reg$terms))
}

# The value of a term that might do anything. It is worked out alone and beside other rows: if
# either set of rows changes, the term looks at the whole column, and the fit did not store how.
checked_term <- function(term, label, columns, trained, reg) {
  evaluate <- function(columns) eval(term, columns, environment(reg$terms))
  timed <- any(vapply(columns, is_time, NA))
  training <- training_columns(names(columns), evaluate, trained, reg, timed)
  if (is.null(training)) {
    columns <- lapply(columns, from_integer64)
    if (timed) check_free_of_units(evaluate, columns, label)
    others <- lapply(-1:1, function(direction) lapply(columns, made_up, direction))
  } else {
    columns <- Map(conform, columns, training$columns, names(columns))
    others <- list(training$columns)
  }
  value <- withCallingHandlers(evaluate(columns), error = function(condition) {
    stop(label, " fails on dataset: ", conditionMessage(condition), call. = FALSE)
  })
  for (other in others) {
    joint <- attempt(evaluate(Map(join, other, columns)))
    before <- if (length(other) > 0) NROW(other[[1]]) else 0
    if (is.null(joint) || NROW(joint) != before + NROW(value)) next
    if (length(other) == 0 || !same(value, pick(joint, before + seq_len(NROW(value)))) ||
        !is.null(training) && !same(training$value, pick(joint, seq_len(before)))) {
      stop("the term ", label, " depends on the other rows, so it would mean something else in ",
           "dataset; make it a column of both data frames, from the training rows' constants",
           call. = FALSE)
    }
  }
  conform(value, trained, label)
}

# A fit by lm() keeps its terms but not the columns behind them. This finds those again, with the
# term's value on them, or is NULL if they are gone or no longer give what the fit holds.
training_columns <- function(names, evaluate, trained, reg, needed) {
  scope <- environment(reg$terms)
  source <- if (is.null(reg$columns)) reg$call$data else reg$columns
  if (!needed && !calls_only(source, picking_functions)) return(NULL)
  seed <- globalenv()$.Random.seed
  if (!is.null(seed)) on.exit(assign(".Random.seed", seed, globalenv()))
  attempt({
    data <- eval(source, scope)
    columns <- sapply(names, function(name) eval(as.name(name), data, scope), simplify = FALSE)
    value <- evaluate(columns)
    labels <- if (is.data.frame(data)) attr(data, "row.names") else seq_len(NROW(value))
    rows <- match(attr(reg$model, "row.names"), labels)
    found <- which(!is.na(rows))
    if (length(found) > 0 && all(vapply(columns, NROW, 0) == NROW(value)) &&
        same(pick(trained, found), pick(value, rows[found]))) {
      list(columns = columns, value = value)
    }
  })
}

check_free_of_units <- function(evaluate, columns, label) {
  in_days <- lapply(columns, function(x) if (is_date(x)) trunc(conform(x, .Date(0))) else x)
  values <- lapply(list(.Date(0), .POSIXct(0, "UTC")), function(date) {
    duration <- .difftime(0, if (inherits(date, "Date")) "days" else "secs")
    attempt(evaluate(lapply(in_days, function(x) {
      if (is_time(x)) conform(x, if (is_date(x)) date else duration) else x
    })))
  })
  if (!is.null(values[[1]]) && !is.null(values[[2]]) && !same(values[[1]], values[[2]])) {
    stop("the term ", label, " depends on the unit of time, and the training data that would tell ",
         "it are gone or changed; restore them, or make the term a column", call. = FALSE)
  }
}

# Copies of a column's rows, moved down (-1) or up (1), or of its first row as it is (0).
made_up <- function(column, direction) {
  if (direction == 0) return(pick(column, rep(1, made_up_rows)))
  rows <- pick(column, rep_len(seq_len(NROW(column)), made_up_rows))
  if (is.character(rows)) return(replace(rows, 1, if (direction < 0) "" else "zzz"))
  if (is.logical(rows)) return(!rows)
  if (is.numeric(rows) || is_time(rows)) rows + direction * (abs(as.double(rows)) + 1) / 2 else rows
}

pick <- function(column, rows) if (is.null(dim(column))) column[rows] else column[rows, , drop = FALSE]

join <- function(first, second) {
  if (!is.null(dim(first))) return(rbind(first, second))
  if (is.factor(first)) levels(first) <- union(levels(first), levels(as.factor(second)))
  if (is.factor(second)) second <- as.character(second)
  replace(first, length(first) + seq_along(second), second)
}

same <- function(a, b) {
  if (is.factor(a) || is.character(a)) return(identical(as.character(a), as.character(b)))
  b <- as.double(if (is_time(a) && is_time(b)) conform(b, a) else b)
  a <- as.double(a)
  identical(a, b) || identical(is.na(a), is.na(b)) &&
    all(a == b | abs(a - b) <= term_rounding * max(0, abs(a[is.finite(a)])), na.rm = TRUE)
}

# NULL if the code fails. A time limit is an error too, but is the caller's to see.
attempt <- function(code) {
  tryCatch(suppressWarnings(code), error = function(condition) {
    limits <- gettext(c("reached elapsed time limit", "reached CPU time limit"), domain = "R")
    if (conditionMessage(condition) %in% limits) stop(condition)
  })
}
