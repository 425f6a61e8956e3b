# Plots. Each method has named panels, of which `which` picks some.

# Okabe and Ito's colours, which colour-blind readers can tell apart.
ink <- c(grey = "#999999", blue = "#0072B2", red = "#D55E00", green = "#009E73", black = "#000000")

# As many rows as plot.lm() names.
named_rows <- 3

# Several panels share a page, unless the caller has divided it already.
draw <- function(panels, which, x, ...) {
  which <- if (is.numeric(which)) names(panels)[which] else which
  which <- match.arg(which, names(panels), several.ok = TRUE)
  if (length(which) > 1 && all(par("mfrow") == 1)) {
    old <- par(c("mfrow", "cex"))
    on.exit(par(old))
    par(mfrow = c(ceiling(length(which) / 2), 2))
  }
  for (name in which) panels[[name]](x, ...)
  invisible(x)
}

# Empty axes around some values, with room above them for a key. The caller's settings win.
axes <- function(x, y, defaults, ..., key_lines = 0) {
  logged <- function(axis) grepl(axis, c(list(...)$log, defaults$log, "")[1])
  limits <- function(values, log, room = 0) {
    values <- values[is.finite(values) & (!log | values > 0)]
    ends <- if (length(values) > 0) range(if (log) log(values) else values) else 0:1
    ends[2] <- ends[2] + room * diff(ends)
    if (log) exp(ends) else ends
  }
  key_share <- if (key_lines > 0) min(0.5, (key_lines + 0.5) * par("csi") / par("pin")[2]) else 0
  settings <- c(list(...), defaults, list(x = limits(x, logged("x")), type = "n", font.main = 1,
                                          y = limits(y, logged("y"), key_share / (1 - key_share))))
  do.call(plot.default, settings[!duplicated(names(settings))])
}

key <- function(labels, ...) legend("topleft", labels, bty = "n", cex = 0.85, ...)

# Diagnostics

diagnosed_rows <- function(fit) {
  rows <- c(list(fit = fit$fitted.values, residual = weighted(fit, fit$residuals), hat = fit$hat,
                 label = names(fit$residuals)), influence_of(fit))
  # A penalised or an exact fit has no standardised residuals.
  scaled <- !all(is.na(rows$standardised))
  if (!scaled) rows$standardised <- rows$residual
  shown <- is.finite(rows$standardised) & (if (is.null(fit$weights)) TRUE else fit$weights > 0)
  c(lapply(rows, `[`, shown), kind = if (scaled) "Standardised residual" else "Residual")
}

scatter <- function(x, y, labels, prominence, defaults, ..., smooth = FALSE) {
  axes(x, y, defaults, ...)
  points(x, y, pch = 16, cex = 0.7, col = adjustcolor(ink[["blue"]], 0.5))
  if (smooth && length(x) > 2) lines(lowess(x, y), col = ink[["red"]], lwd = 2)
  top <- order(prominence, decreasing = TRUE, na.last = NA)
  top <- top[seq_len(min(named_rows, length(top)))]
  if (length(top) > 0) {
    text(x[top], y[top], labels[top], pos = ifelse(x[top] > mean(range(x)), 2, 4), cex = 0.75, xpd = TRUE)
  }
}

# Where Cook's distance is 0.5 and 1, as plot.lm() marks it.
cooks_contours <- function(rank) {
  hat <- seq(max(0, par("usr")[1]), min(1, par("usr")[2]), length.out = 100)[-1]
  residuals <- sqrt(outer(rank * (1 - hat) / hat, c(0.5, 1)))
  if (par("xlog") || !any(residuals < max(abs(par("usr")[3:4])))) return()
  matlines(hat, cbind(residuals, -residuals), lty = 2, col = ink[["grey"]])
  legend("bottomleft", "Cook's distance 0.5 and 1", lty = 2, col = ink[["grey"]], bty = "n", cex = 0.85)
}

diagnostic_panels <- function(fit) {
  delayedAssign("rows", diagnosed_rows(fit))
  list(
    residuals = function(fit, ...) {
      scatter(rows$fit, rows$residual, rows$label, abs(rows$residual), smooth = TRUE,
              list(main = "Residuals", xlab = "Fitted value", ylab = "Residual"), ...)
      abline(h = 0, lty = 3)
    },
    normal = function(fit, ...) {
      scatter(qqnorm(rows$standardised, plot.it = FALSE)$x, rows$standardised, rows$label,
              abs(rows$standardised),
              list(main = "Normal quantiles", xlab = "Normal quantile", ylab = rows$kind), ...)
      qqline(rows$standardised, lty = 3)
    },
    scale = function(fit, ...) {
      scatter(rows$fit, sqrt(abs(rows$standardised)), rows$label, abs(rows$standardised), smooth = TRUE,
              list(main = "Scale", xlab = "Fitted value",
                   ylab = paste0("Root of |", tolower(rows$kind), "|")), ...)
    },
    leverage = function(fit, ...) {
      prominence <- if (all(is.na(rows$cooks_distance))) rows$hat else rows$cooks_distance
      scatter(rows$hat, rows$standardised, rows$label, prominence,
              list(main = "Leverage and influence", xlab = "Leverage", ylab = rows$kind), ...)
      abline(h = 0, lty = 3)
      if (!all(is.na(rows$cooks_distance))) cooks_contours(fit$rank)
    })
}

plot.moose_fit <- function(x, which = c("residuals", "normal", "scale", "leverage"), ...) {
  draw(diagnostic_panels(x), which, x, ...)
}

# Projections

against_training <- function(projection, training, new, defaults, training_label, ...) {
  kind <- ifelse(projection$unseen, 3, 1 + projection$extrapolated)
  colours <- ink[c("grey", "blue", "red", "green")]
  symbols <- c(16, 16, 17, 15)
  shown <- c(TRUE, 1:3 %in% kind)
  trained <- attr(projection, "training")$fit
  axes(c(trained, projection$fit), c(training, new), c(defaults, xlab = "Prediction"), ...,
       key_lines = sum(shown))
  points(trained, training, pch = 16, cex = 0.6, col = adjustcolor(colours[1], 0.5))
  points(projection$fit, new, pch = symbols[kind + 1], cex = 0.7, col = adjustcolor(colours, 0.7)[kind + 1])
  key(c(training_label, "New rows", "Extrapolated", "New level")[shown], pch = symbols[shown],
      col = colours[shown])
}

plot.moose_projection <- function(x, which = c("error", "leverage"), ...) {
  training <- attr(x, "training")
  panels <- list(error = function(x, ...) {
    against_training(x, abs(training$error), sqrt(pmax(x$error, 0)),
                     list(main = "Projected error", ylab = "Size of error"), "Training rows, held out", ...)
  })
  # A monitor has no leverage.
  if (!is.null(training$hat)) {
    panels$leverage <- function(x, ...) {
      positive <- function(hat) replace(hat, which(hat <= 0), NA)
      against_training(x, positive(training$hat), positive(x$hat),
                       list(main = "Distance from the training rows", ylab = "Leverage", log = "y"),
                       "Training rows", ...)
    }
  }
  draw(panels, if (missing(which)) names(panels) else which, x, ...)
}

plot.moose_batches <- function(x, ...) {
  at <- seq_len(nrow(x))
  reference <- attr(x, "reference")
  shown <- c(TRUE, any(!is.na(x$actual)), !is.null(reference))
  values <- c(x$mse, x$lower, x$upper, x$actual, reference)
  axes(c(0.5, nrow(x) + 0.5), values, ..., key_lines = sum(shown),
       list(main = "Error by batch", xlab = "Batch", ylab = "MSE", xaxt = "n",
            log = if (all(values > 0, na.rm = TRUE)) "y" else ""))
  axis(1, at, x$batch)
  abline(h = reference, lty = 2, col = ink[["grey"]])
  segments(at, x$lower, at, x$upper, col = ink[["blue"]], lwd = 2)
  points(at, x$mse, pch = 16, col = ink[["blue"]])
  points(at, x$actual, pch = 4, lwd = 2, col = ink[["red"]])
  key(c(sprintf("Projected, with %sinterval", c(sprintf("%g%% ", 100 * attr(x, "level")), "")[1]),
        "Actual", "Reference rows")[shown], pch = c(16, 4, NA)[shown], lty = c(1, NA, 2)[shown],
      col = ink[c("blue", "red", "grey")][shown])
  invisible(x)
}

plot.moose_monitor <- function(x, y, predictions = NULL, level = 0.95, ...) {
  if (missing(y)) {
    scatter(x$fitted.values, x$residuals, rownames(x$model), abs(x$residuals), smooth = TRUE,
            list(main = "Reference rows", xlab = "Prediction", ylab = "Residual"), ...)
    abline(h = 0, lty = 3)
    return(invisible(x))
  }
  plot(moose(x, y, predictions = predictions, level = level), ...)
}

# Choices

plot.moose_cv <- function(x, ...) {
  at <- seq_len(nrow(x$folds))
  axes(c(0.5, length(at) + 0.5), c(0, x$folds$mse), ..., key_lines = 1,
       list(main = "Error by fold", xlab = "Fold", ylab = "MSE", xaxt = "n"))
  axis(1, at, as.character(x$folds$fold))
  abline(h = x$partial$mse, lty = 2)
  points(at, x$folds$mse, pch = 16, col = ink[["blue"]])
  key("All folds", lty = 2)
  invisible(x)
}

criterion_panel <- function(x, ...) {
  labels <- c(bic = "BIC", aic = "AIC", cp = "Mallows's Cp", loo = "Leave-one-out MSE",
              cv = "Cross-validated MSE", projected = "Projected MSE")
  criterion <- sub("_1se", "", x$criterion)
  rank <- x$candidates$rank
  values <- x$candidates[[criterion]]
  spread <- if (is.null(x$candidates$se)) 0 else x$candidates$se
  axes(rank, c(values - spread, values + spread, values), ...,
       list(main = "Candidates", xlab = "Coefficients", ylab = labels[[criterion]]))
  segments(rank, values - spread, rank, values + spread, col = ink[["grey"]])
  lines(rank, values, type = "o", pch = 16, col = ink[["blue"]])
  points(rank[x$chosen], values[x$chosen], cex = 2, lwd = 2, col = ink[["red"]])
}

terms_panel <- function(x, ...) {
  labels <- colnames(x$members)
  margins <- par("mai")
  on.exit(par(mai = margins))
  width <- max(0, strwidth(labels, "inches", cex = 0.8)) + 2 * par("csi")
  par(mai = replace(margins, 2, min(width, par("fin")[1] / 2)))
  axes(c(0.5, nrow(x$members) + 0.5), c(0.5, length(labels) + 0.5), ...,
       list(main = "Their terms", xlab = "Coefficients", ylab = "", xaxt = "n", yaxt = "n"))
  axis(1, seq_len(nrow(x$members)), x$candidates$rank)
  axis(2, rev(seq_along(labels)), labels, las = 1, cex.axis = 0.8, tick = FALSE)
  cell <- which(x$members, arr.ind = TRUE)
  height <- length(labels) + 1 - cell[, 2]
  rect(cell[, 1] - 0.4, height - 0.4, cell[, 1] + 0.4, height + 0.4, border = NA,
       col = ifelse(cell[, 1] == x$chosen, ink[["red"]], ink[["blue"]]))
}

plot.moose_subsets <- function(x, which = c("criterion", "terms"), ...) {
  draw(c(diagnostic_panels(x), criterion = criterion_panel, terms = terms_panel), which, x, ...)
}

# The penalty 0 has no place on a logarithmic axis.
along_path <- function(x, values, defaults, ..., colours, key_lines = 0) {
  shown <- order(x$path$penalty)
  shown <- shown[x$path$penalty[shown] > 0]
  values <- values[shown, , drop = FALSE]
  axes(c(x$path$penalty, x$penalty), values, c(defaults, xlab = "Penalty", log = "x"), ...,
       key_lines = key_lines)
  if (length(values) > 0) {
    matlines(x$path$penalty[shown], values, type = if (length(shown) > 1) "l" else "p", pch = 16, lty = 1,
             lwd = 1.5, col = colours)
  }
  abline(v = x$penalty, lty = 3)
}

coefficients_panel <- function(x, ...) {
  columns <- training_rows(x)$x
  slopes <- attr(columns, "assign") > 0
  values <- sweep(x$path$coefficients, 2, apply(columns, 2, sd, na.rm = TRUE), `*`)[, slopes, drop = FALSE]
  largest <- order(-abs(values[which.min(abs(x$path$penalty - x$penalty)), ]))
  largest <- largest[seq_len(min(named_rows, length(largest)))]
  colours <- replace(rep(ink[["grey"]], ncol(values)), largest,
                     ink[c("blue", "red", "green")][seq_along(largest)])
  along_path(x, values, list(main = "Ridge path", ylab = "Effect of one standard deviation"), ...,
             colours = colours, key_lines = length(largest))
  if (length(largest) > 0) key(colnames(values)[largest], lty = 1, lwd = 1.5, col = colours[largest])
}

path_error_panel <- function(x, ...) {
  along_path(x, cbind(x$path$loo, x$path$gcv), list(main = "Error along the path", ylab = "MSE"), ...,
             colours = ink[c("blue", "red")], key_lines = 2)
  key(c("Leave-one-out", "GCV"), lty = 1, lwd = 1.5, col = ink[c("blue", "red")])
}

plot.moose_ridge <- function(x, which = c("coefficients", "error"), ...) {
  draw(c(diagnostic_panels(x), coefficients = coefficients_panel, error = path_error_panel), which, x, ...)
}
