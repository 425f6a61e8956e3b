# moose_fit() against lm().
library(libmoose)
source("support/helpers.R")

set.seed(1)
train <- draw_rows(80)
new <- draw_rows(10)
train$a[3] <- train$y[7] <- new$a[2] <- NA

same <- function(actual, expected) stopifnot(all.equal(actual, expected, tolerance = 1e-9))

both <- function(...) lapply(c(quote(moose_fit), quote(lm)), function(name, call) {
  eval(replace(call, 1, list(name)), globalenv())
}, match.call(lm))

fits <- list(
  both(y ~ a + b, train),
  both(y ~ 0 + a + b, train, na.action = na.exclude),
  both(y ~ 1, train),
  both(c ~ g + b + h, train),
  both(c ~ 0 + b + h, train),
  both(c ~ b + h, transform(train, h = C(h, contr.sum))),
  both(c ~ b + h, transform(train, h = factor(h, 0:4))),
  both("y ~ a * g + h", train, contrasts = list(g = "contr.sum")),
  both(y ~ poly(b, 2) + log(w) + scale(c), train, subset = g != "p", weights = w),
  both(y ~ a + g + offset(o), train, offset = 2 * b, weights = 1 / w, na.action = "na.exclude"),
  both(y ~ . - o - h, train),
  both(y > 0 ~ splines::ns(c, 3) + I(a > 0) + cut(b, c(0, 0.5, 1)), train),
  both(y ~ a + I(2 * a) + b, train))

test("coefficients, residuals, diagnostics and criteria are lm's", {
  for (pair in fits) {
    for (method in c(coef, fitted, residuals, weights, nobs, sigma, deviance, df.residual, vcov, confint,
                     hatvalues, rstandard, rstudent, AIC, BIC, model.matrix, formula,
                     function(fit) unname(cooks.distance(fit)),
                     function(fit) coef(summary(fit)), function(fit) residuals(fit, "pearson"),
                     function(fit) rstandard(fit, type = "predictive"),
                     function(fit) confint(fit, 1, level = 0.5))) {
      same(method(pair[[1]]), method(pair[[2]]))
    }
  }
  ours <- summary(fits[[8]][[1]])
  theirs <- summary(fits[[8]][[2]])
  near(ours[c("r.squared", "adj.r.squared", "f_statistic")],
       list(theirs$r.squared, theirs$adj.r.squared, theirs$fstatistic[[1]]))
})

test("predictions and classical intervals are lm's, with an entry for each row", {
  for (pair in fits) {
    same(predict(pair[[1]]), predict(pair[[2]]))
    same(predict(pair[[1]], new), quietly(predict(pair[[2]], new)))
    for (interval in c("confidence", "prediction")) {
      ours <- predict(pair[[1]], new, TRUE, interval, 0.9, "classical", weights = new$w)
      theirs <- quietly(predict(pair[[2]], new, se.fit = TRUE, interval = interval, level = 0.9, weights = new$w))
      same(ours$fit, theirs$fit)
      near(ours$se.fit, theirs$se.fit)
    }
    same(predict(pair[[1]], interval = "confidence", estimator = "classical"),
         predict(pair[[2]], interval = "confidence"))
  }
})

test("a kept fit projects as its lm does, and so does a fit made from the lm", {
  for (pair in fits) {
    for (estimator in c("adaptive", "shrunk")) {
      expected <- moose(pair[[2]], new, estimator)
      near(moose(pair[[1]], new, estimator), expected)
      near(moose(moose_fit(pair[[2]]), new, estimator), expected)
    }
    near(predict(pair[[1]], new, interval = "prediction")[, "upr"], moose(pair[[2]], new)$upr)
  }
})

test("a fit made from an lm leaves out the columns that it did", {
  reg <- lm(y ~ b + I(b + 1e-9 * c), train)
  same(coef(moose_fit(reg)), coef(reg))
  same(hatvalues(moose_fit(reg)), hatvalues(reg))
  stopifnot(!anyNA(coef(moose_fit(y ~ b + I(b + 1e-9 * c), train))))
})

test("the contrasts are those in force when the fit was made", {
  old <- options(contrasts = c("contr.helmert", "contr.poly"))
  pair <- both(c ~ b + g, train)
  near(predict(fits[[4]][[1]], new), predict(fits[[4]][[2]], new))
  options(old)
  same(coef(pair[[1]]), coef(pair[[2]]))
  same(predict(pair[[1]], new), predict(pair[[2]], new))
})

test("leave-one-out errors are those of refits", {
  rows <- na.omit(train)[1:20, ]
  errors <- sapply(1:20, function(i) rows$y[i] - predict(lm(y ~ a + b, rows[-i, ], weights = w), rows[i, ]))
  near(moose_fit(y ~ a + b, rows, weights = w)$loo_mse, weighted.mean(errors^2, rows$w))
})

test("rows of weight 0 are predicted and not counted", {
  train$w[c(1, 10)] <- 0
  fit <- moose_fit(y ~ a + g, train, weights = w)
  reg <- lm(y ~ a + g, train, weights = w)
  for (method in c(coef, fitted, residuals, nobs, sigma, AIC)) same(method(fit), method(reg))
})

test("batches with no usable row, one row, or given as a list keep their length", {
  fit <- moose_fit(y ~ a + g, train)
  stopifnot(length(predict(fit, new[0, ])) == 0, is.na(predict(fit, new[2, ])),
            identical(dim(predict(fit, new[c(2, 2), ], interval = "prediction")), 2:3))
  stopifnot(is.na(predict(fit, data.frame(a = NA, g = NA))))
  near(predict(fit, list(a = 1, g = "q")), sum(coef(fit)[1:3]))
})

test("update() works, and variables may come from the formula's scope", {
  fit <- update(moose_fit(lm(y ~ a + b, train, weights = w)), . ~ . - b + g)
  same(coef(fit), coef(lm(y ~ a + g, train, weights = w)))
  u <- train$b
  v <- train$c
  same(predict(moose_fit(v ~ log(u)), data.frame(u = 2)), predict(lm(v ~ log(u)), data.frame(u = 2)))
})

test("the printed fit and summary say what was left out", {
  fit <- moose_fit(y ~ a + I(2 * a), train)
  stopifnot(grepl("on 78 rows", capture.output(fit)[1]))
  shown <- capture.output(summary(fit))
  stopifnot("Left out as aliased: I(2 * a)" %in% shown, any(grepl("2 observations deleted", shown)))
})

test("what cannot be fitted or predicted is refused with its cause", {
  says(moose_fit(y ~ a, train, na.action = na.fail), "missing values")
  says(moose_fit(y ~ a, train, na.action = na.pass), "a is missing in row 3 of data")
  says(moose_fit(y ~ log(b), transform(train, b = replace(b, 9, 0))), "log(b) is infinite in row 9")
  says(moose_fit(y ~ a, transform(train, y = replace(y, 9, Inf))), "y is infinite in row 9")
  says(moose_fit(y ~ a, train, weights = -w), "row 1 of data has the weight")
  says(moose_fit(g ~ a, train), "the outcome, g, must be one column")
  says(moose_fit(cbind(y, b) ~ a, train), "must be one column")
  says(moose_fit(y ~ g, train, contrasts = list(h = "contr.sum")), "named by factors")
  says(moose_fit(~ a, train), "needs an outcome")
  says(moose_fit(y ~ a, train[3, ]), "no row without missing values")
  says(moose_fit(lm(y ~ a, train), new), "`data` needs a formula")
  fit <- moose_fit(y ~ a + I(b - mean(b)), train)
  says(predict(fit, new), "depends on the other rows")
  says(predict(fit, new["b"]), "no column 'a'")
  says(predict(moose_fit(y ~ a, train, offset = rep(1, 80)), new), "not made from the columns")
  says(predict(moose_fit(y ~ a, train), new, interval = "prediction", level = 95), "level must be")
  says(predict(moose_fit(y ~ a + b, transform(train, b = a)), new), "9 of 10 rows lie outside the span")
})
