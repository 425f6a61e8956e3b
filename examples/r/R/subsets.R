# The choice of terms. The result is the winner's fit, with a table of the candidates.

moose_subsets <- function(formula, data = NULL, subset, weights, na.action, offset, contrasts = NULL,
                          strategy = c("best_subsets", "best_model", "forward", "backward", "nested"),
                          criterion = c("bic", "aic", "cp", "loo", "cv", "cv_1se", "projected"),
                          newdata = NULL, folds = 10, forced = NULL, max_size = NULL, limit = NULL) {
  strategy <- match.arg(strategy)
  chosen_by_newdata <- missing(criterion) && !is.null(newdata) && strategy != "best_model"
  criterion <- if (chosen_by_newdata) "projected" else match.arg(criterion)
  if (strategy == "best_model" && !criterion %in% names(criteria)) {
    stop("the best model is by \"bic\", \"aic\" or \"cp\"", call. = FALSE)
  }
  if (criterion == "projected" && is.null(newdata)) stop("a projection needs newdata", call. = FALSE)
  validated <- criterion %in% c("cv", "cv_1se")
  if (!missing(folds) && !validated) stop("folds are for the criterion \"cv\" or \"cv_1se\"", call. = FALSE)
  check_count(max_size)
  check_count(limit)
  design <- design_of(formula, data, match.call(), parent.frame())
  refuse_groups(design, "a search")
  design$dropped <- NULL
  rows <- checked_rows(design)
  design["contrasts"] <- list(attr(rows$x, "contrasts"))

  labels <- attr(design$terms, "term.labels")
  blocks <- attr(rows$x, "assign")
  blocks <- blocks[blocks > 0]
  split <- if (validated) folds_of(substitute(folds), design, data, parent.frame())
  if (criterion == "loo") split <- list(folds = seq_along(rows$y))
  found <- search_subsets(
    c(rows, split, if (!is.null(newdata)) compared_rows(design, newdata)),
    strategy = strategies[[strategy]], blocks = blocks, max_size = max_size, limit = limit,
    forced = which(blocks %in% forced_terms(forced, design$terms)) - 1L,
    criterion = if (criterion %in% names(criteria)) criteria[[criterion]],
    within_one_error = criterion == "cv_1se")
  counted <- if (is.null(rows$weights)) length(rows$y) else sum(rows$weights > 0)
  if (max(found$rank) >= counted) {
    stop("a candidate has as many coefficients as the ", counted, " rows, and any choice would favour ",
         "the largest; set max_size well below that, or use moose_ridge()", call. = FALSE)
  }

  members <- matrix(found$members, length(found$rank), length(blocks), byrow = TRUE)
  members <- members[, match(seq_along(labels), blocks), drop = FALSE]
  colnames(members) <- labels
  if (criterion == "loo") names(found)[names(found) == "cv"] <- "loo"
  table <- list2DF(found[!names(found) %in% c("members", "chosen")])
  table$terms <- vapply(seq_len(nrow(table)), function(i) paste(labels[members[i, ]], collapse = " + "), "")
  fit <- fit_design(with_terms(design, members[found$chosen, ]))
  structure(c(fit,
              list(candidates = table, members = members, chosen = found$chosen, criterion = criterion)),
            class = c("moose_subsets", "moose_fit"))
}

# The library's messages name its own setters.
search_subsets <- function(rows, ...) {
  withCallingHandlers(run("subsets", rows, ...), error = function(condition) {
    message <- gsub("moose_search_set_(limit|max_size)\\(\\)", "`\\1`", conditionMessage(condition))
    if (message != conditionMessage(condition)) stop(message, call. = FALSE)
  })
}

forced_terms <- function(forced, terms) {
  labels <- attr(terms, "term.labels")
  if (inherits(forced, "formula")) forced <- attr(terms(forced), "term.labels")
  # An interaction is the same in any order.
  key <- function(labels) {
    vapply(strsplit(gsub("`", "", labels), ":"), function(parts) toString(sort(parts)), "")
  }
  positions <- match(key(as.character(forced)), key(labels))
  if (anyNA(positions)) stop("the formula has no term ", forced[is.na(positions)][1], call. = FALSE)
  if (attr(terms, "intercept") == 1 || length(labels) == 0) return(positions)
  # The first factor then has a column for every level, which stand for the intercept.
  coded <- attr(terms, "factors") == 1
  classes <- attr(terms, "dataClasses")[seq_len(nrow(coded))]
  categorical <- classes %in% c("factor", "ordered", "character", "logical")
  c(positions, which(colSums(coded & categorical) > 0)[1])
}

# Candidates are compared on the rows that all of them can predict.
compared_rows <- function(design, newdata) {
  batch <- batch_of(design, newdata)
  unseen <- batch$complete & unseen_rows(batch)
  compared <- batch$complete & !unseen
  if (!any(compared)) stop("newdata has no row without missing values or new levels", call. = FALSE)
  warn(if (any(unseen)) sprintf("the projections leave out %d of the rows, for new levels", sum(unseen)))
  list(test = pick(batch$x, compared), test_weights = batch$weights[compared])
}

# Each term that is kept has the columns that it had, which drop.terms() would not ensure.
with_terms <- function(design, kept) {
  old <- attributes(design$terms)
  offsets <- vapply(as.list(old$variables)[old$offset + 1], deparse1, "", backtick = TRUE)
  labels <- c(old$term.labels[kept], offsets)
  design$formula <- reformulate(if (length(labels) > 0) labels else "1", design$terms[[2]],
                                old$intercept == 1, old$.Environment)
  design$terms <- design$formula
  attributes(design$terms) <- replace(old, c("term.labels", "order", "factors"), list(
    old$term.labels[kept], old$order[kept],
    if (any(kept)) old$factors[, kept, drop = FALSE] else integer()))
  attr(design$model, "terms") <- design$terms
  design
}

print.moose_subsets <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  cat(nrow(x$candidates), ngettext(nrow(x$candidates), "candidate;", "candidates;"), "* is chosen by",
      x$criterion, "\n")
  numbers <- format(x$candidates[names(x$candidates) != "terms"], digits = digits)
  columns <- Map(function(name, values) format(c(name, values), justify = "right"), names(numbers), numbers)
  marks <- replace(rep(" ", nrow(numbers) + 1), x$chosen + 1, "*")
  writeLines(c(trimws(do.call(paste, c(list(marks), unname(columns),
                                       list(c("terms", x$candidates$terms)))), "right"), ""))
  NextMethod()
}
