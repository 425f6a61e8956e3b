# Rows in groups, which a formula names as lme4's do: y ~ x + (1 | store).

is_call_to <- function(term, names) {
  is.call(term) && is.symbol(term[[1]]) && as.character(term[[1]]) %in% names
}

# The `terms` without the groups, the name of their column, and the whole `formula`. A dot stands for
# neither that column nor the `hidden` ones.
split_groups <- function(formula, data, hidden) {
  bars <- if (any(c("|", "||") %in% all.names(formula[[3]]))) {
    variables <- as.list(attr(terms(formula[-2], allowDotAsName = TRUE), "variables"))[-1]
    Filter(function(term) is_call_to(term, c("|", "||")), variables)
  }
  groups <- if (length(bars) > 0) bars[[1]][[3]]
  if (is_call_to(groups, c("factor", "as.factor"))) groups <- groups[[2]]
  if (length(bars) > 1 || length(bars) == 1 && !(identical(bars[[1]][[2]], 1) && is.symbol(groups))) {
    stop("a formula takes one (1 | column) for its groups, not ",
         paste0("(", vapply(bars, deparse1, ""), ")", collapse = " and "), call. = FALSE)
  }
  hidden <- c(hidden, as.character(groups))
  if (length(hidden) > 0 && is.list(data)) data <- .subset(data, !names(data) %in% hidden)
  terms <- terms(formula, data = data)
  formula <- formula(terms)
  if (!is.null(groups)) {
    label <- deparse1(bars[[1]])
    if (any(attr(terms, "factors")[label, attr(terms, "order") > 1] > 0)) {
      stop("(", label, ") cannot be part of an interaction", call. = FALSE)
    }
    terms <- terms(update(formula, bquote(. ~ . - (.(bars[[1]])))))
  }
  list(terms = terms, groups = groups, formula = formula)
}

group_labels <- function(column) if (is.factor(column)) as.character(column) else from_integer64(column)

# A label that only rows of weight 0 have makes no group.
training_groups <- function(name, frame) {
  if (is.null(name)) return(NULL)
  column <- frame$`(groups)`
  if (anyNA(column)) stop("the group, ", name, ", is missing in some rows of data", call. = FALSE)
  counted <- if (is.null(frame$`(weights)`)) column else column[which(frame$`(weights)` > 0)]
  labels <- group_labels(sort(unique(counted), method = "radix"))
  list(name = as.character(name), labels = labels,
       codes = match(group_labels(column), labels, length(labels) + 1L))
}

# Adds the codes of a batch's groups. Each new group has its own, after those of the training rows.
with_groups <- function(batch, groups, dataset) {
  if (!groups$name %in% names(dataset)) {
    stop("dataset has no column '", groups$name, "'", call. = FALSE)
  }
  labels <- group_labels(dataset[[groups$name]])
  known <- groups$labels
  if (is_time(known) && is_time(labels)) labels <- conform(labels, known, groups$name)
  # As text, 100000 and 1e+05 would differ.
  as_key <- if (is.numeric(known) || is.numeric(labels)) as.double else
    if (is.character(known) || is.character(labels)) as.character else identity
  codes <- suppressWarnings(match(as_key(labels), as_key(known), incomparables = NA))
  new <- is.na(codes) & !is.na(labels)
  codes[new] <- length(known) + match(labels[new], unique(labels[new]))
  batch$groups <- codes
  batch$new_groups <- new
  if (groups$effects == "fixed" && any(new)) {
    batch$unseen[[groups$name]] <- replace(as.character(labels), !new, NA)
  }
  batch
}

refuse_groups <- function(design, what) {
  if (!is.null(design$groups)) {
    stop(what, " cannot have groups; put ", design$groups$name, " in the formula as a factor",
         call. = FALSE)
  }
}
