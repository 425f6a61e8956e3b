# Rows in groups, and rows with new levels.
library(libmoose)
source("support/helpers.R")

set.seed(1)
train <- draw_rows(80)
new <- draw_rows(10)

if (nzchar(cases <- Sys.getenv("MOOSE_CASES"))) {
  test("pooled effects have lme4's recorded figures", {
    recorded <- with(read.csv(file.path(cases, "..", "groups.csv")), split(value, quantity))
    rows <- as.data.frame(matrix(recorded$data, ncol = 8, byrow = TRUE))
    names(rows) <- c("y", "x1", "x2", "x3", "w", "firm", "year", "region")
    fits <- list(plain = moose_fit(y ~ x1 + x2 + x3 + (1 | firm), rows),
                 weighted = moose_fit(y ~ x1 + x2 + x3 + (1 | firm), rows, weights = w))
    for (name in names(fits)) {
      fit <- fits[[name]]
      ours <- list(variances = c(fit$between_variance, sigma(fit)^2), coefficients = coef(fit),
                   covariance = c(vcov(fit)), effects = fit$group_effects,
                   likelihood = c(logLik(fit), AIC(fit), BIC(fit)))
      # lme4 finds its optimum to about seven digits.
      stopifnot(all.equal(ours, recorded[paste(name, names(ours))], tolerance = 1e-6, check.attributes = FALSE))
    }
  })
}

test("fixed effects are a dummy for each group", {
  new$h[3] <- NA
  fit <- moose_fit(y ~ a + (1 | h) + g + offset(o), train, weights = w, effects = "fixed")
  reg <- lm(y ~ a + g + h + offset(o), train, weights = w)
  near(coef(summary(fit))[-1, ], coef(summary(reg))[2:4, ])
  for (method in c(fitted, hatvalues, cooks.distance)) near(method(fit), method(reg))
  near(predict(fit, new, interval = "prediction", estimator = "classical"),
       predict(reg, new, interval = "prediction", weights = new$w))
})

test("groups match by their labels, whatever their type, and a dot leaves them out", {
  rows <- data.frame(y = train$y, a = train$a, store = 100000L * as.integer(factor(train$g)))
  fit <- moose_fit(y ~ . + (1 | store), rows)
  stopifnot(identical(names(coef(fit)), c("(Intercept)", "a")))
  for (store in list(2e5, "200000", factor(2e5))) {
    near(predict(fit, data.frame(a = 0, store)), coef(fit)[[1]] + fit$group_effects[[2]])
  }
  rows$store <- as.Date("2024-01-01") + rows$store / 1e5
  near(predict(moose_fit(y ~ a + (1 | factor(store)), rows), rows), fitted(fit))
  near(coef(update(fit, data = rows)), coef(fit))
})

test("a group with only rows of weight 0 is a new one", {
  fit <- moose_fit(y ~ a + (1 | h), train, weights = as.double(h != 2))
  near(moose(fit, new, weights = 1), moose(moose_fit(y ~ a + (1 | h), train, subset = h != 2), new))
  stopifnot(identical(names(fit$group_effects), c("1", "3", "4")))
})

test("other kinds of groups are refused", {
  for (term in c("(a | g)", "(1 | g) + (1 | h)", "(1 | g:h)")) {
    says(moose_fit(reformulate(term, "y"), train), "one (1 | column)")
  }
  says(moose_fit(y ~ a:(1 | g), train), "interaction")
  says(moose_fit(y ~ a, train, effects = "fixed"), "effects are those of groups")
  says(predict(moose_fit(y ~ a + (1 | g), train), new["a"]), "no column 'g'")
  near(coef(moose_fit(y ~ I(a > 0 | c > 0), train)), coef(lm(y ~ I(a > 0 | c > 0), train)))
})

odd <- transform(new, g = replace(g, c(2, 5, 6), c("s", "t", "t")), a = replace(a, 2, NA))

test("a new level has the dense error of a new group, and changes no other row", {
  pooled <- moose_fit(y ~ a + (1 | g), train)
  x <- cbind(1, odd$a[5:6])
  errors <- sigma(pooled)^2 + pooled$between_variance + rowSums(x %*% vcov(pooled) * x)
  for (reg in list(lm(y ~ a + g, train), lm(y ~ 0 + a * factor(g), train), moose_fit(y ~ a + ordered(g), train),
                   lm(y ~ a + I(2 * a) + g, train, contrasts = list(g = "contr.sum")),
                   moose_fit(y ~ a + (1 | g), train, effects = "fixed"))) {
    result <- quietly(moose(reg, odd, "classical"))
    near(result$fit[5:6], drop(x %*% coef(pooled)))
    near(result$error[5:6], errors)
    near(result$error[-c(2, 5, 6)], moose(reg, new[-c(2, 5, 6), ], "classical")$error)
    near(c(result$mse, sum(result$parts)), rep(mean(result$error, na.rm = TRUE), 2))
    near(result$unseen, replace(1:10 %in% 5:6, 2, NA))
    stopifnot(min(errors) > max(result$error[-c(2, 5, 6)]))
  }
})

test("the output says that there are new levels", {
  fit <- moose_fit(y ~ a + g, train)
  says(moose(fit, odd), "factor g has the new level t; 2 rows have new levels")
  says(predict(fit, odd), "factor g has the new level t")
  says(moose(fit, odd[1:4, ]), "no condition")
  result <- quietly(moose(fit, odd))
  stopifnot(any(grepl("2 rows have a level", capture.output(result))))
  near(quietly(predict(fit, odd)), result$fit)
  near(quietly(predict(fit, odd, interval = "prediction")), cbind(result$fit, result$lwr, result$upr))
})

test("with new levels the MSE is right on average, and its interval holds", {
  runs <- replicate(150, {
    level <- c(rep(1:10, 8), rep(c(1, 2, 11, 12), 5))
    rows <- data.frame(g = factor(level), a = rnorm(100))
    rows$y <- rows$a + 2 * rnorm(12)[level] + rnorm(100)
    result <- quietly(moose(moose_fit(y ~ a + g, rows[1:80, ]), rows[81:100, ], level = 0.9))
    actual <- mean((rows$y[81:100] - result$fit)^2)
    c(result$mse, actual, findInterval(actual, result$interval) == 1)
  })
  stopifnot(abs(log(mean(runs[1, ]) / mean(runs[2, ]))) < log(1.25), mean(runs[3, ]) > 0.85)
})

test("a batch in pieces has the R2 that its outcomes show", {
  draw <- function(levels) {
    rows <- data.frame(g = factor(rep(levels, 10)), a = rnorm(10 * length(levels)))
    transform(rows, y = 2 * a + effects[as.integer(as.character(g))] + rnorm(nrow(rows)))
  }
  effects <- rnorm(200)
  fit <- moose_fit(y ~ a + g, draw(1:60))
  batch <- transform(draw(1:200), y = y + 2 * (as.integer(g) > 60), a = a + (as.integer(g) > 60))
  result <- quietly(moose(fit, batch))
  r2 <- function(centre) 1 - mean((batch$y - result$fit)^2) / mean((batch$y - centre)^2)
  stopifnot(abs(c(result$R2o - r2(mean(fit$model$y)), result$test_r2 - r2(mean(batch$y)))) < 0.05)
})

test("every kind of model takes new levels, in any mix of factors", {
  factors <- paste0("f", 1:4)
  for (name in factors) train[[name]] <- sample(c("u", "v", "w"), 80, TRUE)
  train$nested <- paste(train$g, train$f1)
  train$y <- train$y + 3 * (train$f1 == "u")
  batch <- train[rep(1, 16), ]
  batch[factors] <- Map(ifelse, expand.grid(rep(list(c(FALSE, TRUE)), 4)), "new", batch[factors])
  formula <- y ~ a + g + f1 + f2 + f3 + f4
  model <- function(rows) rows$a + 3 * (rows$f1 == "u")
  for (fit in list(moose_fit(formula, train, weights = w), moose_ridge(formula, train),
                   moose_subsets(formula, train, forced = factors), moose_monitor(formula, train, model),
                   moose_fit(update(formula, ~ . + (1 | h)), train))) {
    result <- quietly(moose(fit, batch))
    stopifnot(is.finite(unlist(result[c("mse", "interval", "fit", "error", "lwr")])), result$unseen[-1],
              mean(result$error[batch$f1 == "new"]) > result$error[1])
  }
  # The other factor tells the levels apart, so that they cannot be pooled.
  stopifnot(is.finite(quietly(moose(lm(y ~ nested + g, train), transform(train[1, ], g = "s")))$mse))
})
