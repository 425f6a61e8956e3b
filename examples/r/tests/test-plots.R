library(libmoose)
source("support/helpers.R")

set.seed(1)
train <- draw_rows(60)
new <- transform(draw_rows(20), a = replace(a, 1:2, c(30, NA)), g = replace(g, 3, "s"))
train$a[1] <- NA
train$w[2] <- 0
pdf(NULL)

# The last panel's axes hold the values.
spans <- function(x, y) {
  inside <- function(values, ends, log) findInterval(if (log) log10(values) else values, ends) == 1
  stopifnot(inside(x, par("usr")[1:2], par("xlog")), inside(y, par("usr")[3:4], par("ylog")))
}

fit <- moose_fit(y ~ a + b + g, train, weights = w, na.action = na.exclude)
monitor <- moose_monitor(y ~ a + b, train, function(rows) rows$a)

test("each panel shows its own values", {
  reg <- lm(y ~ a + b + g, train[-(1:2), ], weights = w)
  plot(fit, "leverage")
  spans(hatvalues(reg), rstandard(reg))
  projection <- quietly(moose(fit, new))
  plot(projection, "error")
  spans(projection$fit[-2], sqrt(projection$error[-2]))
  plot(projection, 2)
  spans(c(projection$fit[-2], fitted(reg)), c(projection$hat[-2], hatvalues(reg)))
  found <- moose_subsets(fit)
  plot(found, "criterion")
  spans(found$candidates$rank, found$candidates$bic)
  ridge <- moose_ridge(fit)
  plot(ridge, "error")
  spans(ridge$path$penalty, ridge$path$loo)
  table <- plot(monitor, split(new, new$h))
  spans(1:4, c(table$lower, table$upper, table$actual))
})

test("the caller's settings win", {
  plot(fit, "residuals", main = "Mine", xlim = c(100, 200), xaxs = "i")
  near(par("usr")[1:2], c(100, 200))
})

test("every plot draws without a warning, even of degenerate results, and restores the layout", {
  exact <- moose_fit(y ~ a, data.frame(a = 1:5, y = 1:5))
  objects <- list(fit, exact, moose_fit(y ~ 1, train), moose_fit(y ~ a, train[3:4, ]),
                  moose_fit(y ~ a + (1 | g), train), moose(fit, new[4, ]), moose(monitor, new), monitor,
                  moose(exact, new), moose(monitor, list(new[0, ], new)), moose_cv(fit), moose_subsets(y ~ 1, train),
                  moose_subsets(fit, strategy = "best_model"), moose_subsets(fit, criterion = "cv"),
                  moose_ridge(fit), moose_ridge(fit, penalty = 0), moose_ridge(y ~ 1, train))
  before <- par(c("mfrow", "mai", "cex"))
  for (object in objects) says(plot(object), "no condition")
  says(plot(moose_ridge(fit), 1:4), "no condition")
  near(par(names(before)), before)
})
