# Rows with a level that the training rows lacked. The model is fitted again without that factor,
# whose levels become pooled groups, so a new one brings the variance between them. A batch thus
# falls into pieces, each with its own model.

# Each set of factors costs a fit. Past this many sets, the rarer ones share the fit without them all.
most_refits <- 8

# Each piece has the arguments of the library's projection, and the `index` of its rows in the batch.
pieces_of <- function(fit, batch, adaptive) {
  piece <- function(index, model = fit$saved, x = batch$x, groups = batch[["groups"]]) {
    some <- if (length(index) == length(batch$complete)) identity else function(values) pick(values, index)
    list(index = index, model = model, x = some(x), groups = some(groups), weights = some(batch$weights),
         predictions = some(batch$predictions), intercept = attr(fit$terms, "intercept") == 1)
  }
  if (length(batch$unseen) == 0) return(list(piece(which(batch$complete))))

  new <- !is.na(do.call(cbind, batch$unseen))
  sets <- unname(split(which(batch$complete), cells(asplit(new, 2))[batch$complete]))
  familiar <- vapply(sets, function(index) !any(new[index[1], ]), NA)
  others <- sets[!familiar][order(-lengths(sets[!familiar]))]
  if (length(others) > most_refits) {
    others <- unname(lapply(split(others, pmin(seq_along(others), most_refits)), unlist))
  }
  c(lapply(sets[familiar], piece), lapply(others, function(index) {
    factors <- colnames(new)[colSums(pick(new, index)) > 0]
    do.call(piece, c(list(sort(index)), refit_without(fit, batch, factors, adaptive)))
  }))
}

# Numbers the distinct combinations of some columns, from 1.
cells <- function(columns) {
  codes <- function(values) match(values, unique(values))
  Reduce(function(cell, column) codes(cell + as.double(max(cell)) * codes(column)), columns, 1L)
}

# With one level in every row, a factor's columns are constant, and its interactions are plain slopes.
at_one_level <- function(frame, xlevels) {
  for (name in names(xlevels)) {
    frame[[name]] <- structure(rep(1L, nrow(frame)), levels = xlevels[[name]], class = "factor")
  }
  frame
}

refit_without <- function(fit, batch, factors, adaptive) {
  xlevels <- fit$xlevels[names(fit$xlevels) %in% factors]
  rows <- training_rows(replace(fit, c("model", "dropped"), list(at_one_level(fit$model, xlevels), NULL)))
  x <- design_matrix(attr(batch$frame, "terms"), at_one_level(batch$frame, xlevels), fit$contrasts)
  live <- colSums(rows$x != 0, na.rm = TRUE) + colSums(x != 0, na.rm = TRUE) > 0
  rows$x <- rows$x[, live, drop = FALSE]
  x <- x[, live, drop = FALSE]
  result <- function(learned, groups = NULL) list(model = learned$saved, x = x, groups = groups)

  # The library has one set of groups, and none under a penalty. Then the levels are part of the noise.
  if (!is.null(fit$groups)) {
    if (fit$groups$name %in% factors) rows$effects <- group_effects[["pooled"]]
    return(result(run("fit", rows, adaptive = adaptive), batch[["groups"]]))
  }
  if (isTRUE(rows$penalty > 0)) return(result(run("fit", rows, adaptive = adaptive)))

  levels <- cells(.subset(fit$model, factors))
  pool <- function(...) run("fit", rows, groups = levels, effects = group_effects[["pooled"]], ...)
  if (inherits(fit, "moose_monitor")) {
    # The monitored model cannot know a new level's effect, so it is judged without the known ones.
    predictions <- fit$fitted.values
    effects <- pool(y = predictions)$group_effects
    counted <- sort(unique(if (is.null(rows$weights)) levels else levels[rows$weights > 0]))
    predictions <- predictions - c(0, effects)[match(levels, counted, 0) + 1]
    return(result(run("monitor", rows, predictions = predictions)))
  }
  pooled <- pool(adaptive = adaptive)
  if (is.nan(pooled$between_variance)) return(result(run("fit", rows, adaptive = adaptive)))
  result(pooled, max(levels) + cells(c(.subset(batch$frame, factors), batch$unseen[factors])))
}

# One set of figures from those of the pieces. The interval takes the pieces to err together.
pool_figures <- function(results, pieces, which) {
  if (length(results) == 1) return(results[[1]][[which]])
  figures <- vapply(results, `[[`, numeric(length(figure_names)), which)
  rownames(figures) <- figure_names
  sums <- mapply(function(result, piece) {
    weights <- if (is.null(piece$weights)) rep(1, length(piece$index)) else piece$weights
    counted <- weights > 0 & !is.nan(result$fit)
    c(weight = sum(weights[counted]), outcome = sum((weights * (result$fit + result$bias))[counted]))
  }, results, pieces)
  some <- figures["rows", ] > 0
  if (sum(some) < 2) return(unname(figures[, which.max(some)]))
  figures <- figures[, some]
  shares <- sums["weight", some] / sum(sums["weight", some])
  means <- sums["outcome", some] / sums["weight", some]

  pooled <- drop(figures %*% shares)
  pooled[["rows"]] <- sum(figures["rows", ])
  variance_behind <- function(r2) figures["mse", ] / (1 - figures[r2, ])
  within <- replace(variance_behind("test_r2"), figures["rows", ] == 1, 0)
  variances <- c(sum(shares * variance_behind("R2o")),
                 sum(shares * (within + (means - sum(shares * means))^2)))
  pooled[c("R2o", "test_r2")] <- 1 - pooled[["mse"]] / cummin(variances)
  unname(pooled)
}

unseen_rows <- function(batch) {
  Reduce(function(any, levels) any | !is.na(levels), batch$unseen, logical(length(batch$complete)))
}

describe_unseen <- function(batch) {
  if (length(batch$unseen) == 0) return(NULL)
  first <- unlist(lapply(batch$unseen, function(levels) levels[!is.na(levels) & batch$complete][1]))
  first <- first[!is.na(first)]
  count <- sum(unseen_rows(batch) & batch$complete)
  c(sprintf("factor %s has the new level %s", names(first), first),
    if (count > 0) {
      sprintf(ngettext(count, "%d row has a new level, and its error allows for that",
                       "%d rows have new levels, and their errors allow for that"), count)
    })
}
