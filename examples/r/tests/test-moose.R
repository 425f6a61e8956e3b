library(libmoose)
source("support/helpers.R")

# Rohlfs's estimator from the dense hat matrices, for a model with an intercept.
dense <- function(reg, x, w = rep(1, nrow(x))) {
  train <- model.matrix(reg)[, !is.na(coef(reg)), drop = FALSE]
  v <- if (is.null(reg$weights)) rep(1, nrow(train)) else reg$weights
  h <- x %*% solve(crossprod(train, v * train), t(v * train))
  s <- v * reg$residuals^2 / (1 - hat(sqrt(v) * train, intercept = FALSE))
  error <- drop(h %*% s / w + h^2 %*% (s / v))
  list(mse = weighted.mean(error, w), hat = w * drop(h^2 %*% (1 / v)), error = error)
}

rohlfs <- function(...) suppressWarnings(moose(..., estimator = "rohlfs"))
agrees <- function(result, expected) near(result[names(expected)], expected)

set.seed(1)
rows <- data.frame(a = rnorm(90), b = runif(90), g = sample(c("p", "q", "r"), 90, TRUE),
                   w = runif(90, 0.5, 2))
rows$y <- rows$a + (rows$g == "q") + rnorm(90)
train <- rows[1:80, ]
new <- rows[81:90, names(rows) != "y"]

# The folder of cases is not part of the package, so the caller names it.
if (nzchar(cases <- Sys.getenv("MOOSE_CASES"))) {
  for (case in c("diabetes", "macrodata")) {
    test(paste("it gives the exact values for", case), {
      read <- function(name) read.csv(file.path(cases, case, name))
      expected <- with(read("expected.csv"), split(value, quantity))
      agrees(rohlfs(lm(y ~ ., read("train.csv")), read("test.csv")),
             with(expected, list(mse = projected_mse, R2o = projected_r2, hat = test_leverage,
                                 error = noise + estimation)))
    })
  }
}

test("one predictor, and none, work", {
  small <- data.frame(x = 0:4, y = c(1, 3, 2, 5, 4))
  agrees(rohlfs(lm(y ~ x, small), data.frame(x = 5)), list(mse = 5181 / 1750, hat = 1.1))
  near(rohlfs(lm(y ~ 1, small), data.frame(x = 5))$mse, 2.5 * 1.2)
})

test("factors and interactions keep the training levels and contrasts", {
  reg <- lm(y ~ a * g, train, contrasts = list(g = "contr.sum"))
  some <- new[new$g != "p", ]
  x <- model.matrix(~ a * g, rows, contrasts.arg = list(g = "contr.sum"))[rownames(some), ]
  agrees(rohlfs(reg, some), dense(reg, x))
  near(rohlfs(lm(y ~ 0 + g + a:g, train), some)$mse, rohlfs(reg, some)$mse)
})

test("ordered factors, logicals and a level for NA predict as lm() does", {
  rows <- transform(rows, o = cut(b, 3, ordered_result = TRUE), n = addNA(replace(g, 1:9 * 10, NA)))
  reg <- lm(y ~ o + n + I(a > 0), rows[1:80, ])
  new <- droplevels(rows[88:90, ])
  near(moose(reg, new, "classical")$error, sigma(reg)^2 + predict(reg, new, se.fit = TRUE)$se.fit^2)
})

test("poly() keeps the training basis", {
  degree <- 2
  agrees(rohlfs(lm(y ~ poly(a, degree), train), new), dense(lm(y ~ a + I(a^2), train), outer(new$a, 0:2, "^")))
})

test("weights come from the same column, or from the argument", {
  reg <- lm(y ~ a, train, weights = w)
  agrees(rohlfs(reg, new), dense(reg, cbind(1, new$a), new$w))
  agrees(rohlfs(reg, new["a"], weights = 1), dense(reg, cbind(1, new$a)))
})

test("rows without weights have the mean training weight, even beside a missing row", {
  small <- lm(y ~ x, data.frame(x = 0:4, y = c(1, 3, 2, 5, 4), w = 1000), weights = w)
  near(moose(small, data.frame(x = c(8, 10)), "classical")$mse, 7.44)
  reg <- lm(y ~ a, train, weights = 1000 * w)
  expected <- dense(reg, cbind(1, new$a), rep(mean(reg$weights), 10))
  agrees(rohlfs(reg, new["a"]), expected)
  near(rohlfs(reg, data.frame(a = c(NA, new$a)))$error, c(NA, expected$error))
})

test("both R2 and the marks are given, and printed with their labels", {
  reg <- lm(y ~ x, data.frame(x = 0:4, y = c(1, 3, 2, 5, 4)))
  result <- moose(reg, data.frame(x = c(8, NA, 10)), "classical")
  near(c(result$R2o, result$test_r2), 1 - 7.44 / c(1.2 + 32 - 6.24, 0.6 + 0.64 - 0.12))
  near(result$partial[c("mse", "R2o", "test_r2", "rows")], list(result$mse, result$R2o, result$test_r2, 2))
  near(moose(reg, data.frame(x = c(4, NA, 5)))$extrapolated, c(FALSE, NA, TRUE))
  shown <- capture.output(result)
  stopifnot(grepl("2 rows, of which 2", shown[1]), grepl("training mean +0.724", shown[4]),
            grepl("test mean +-5.64", shown[5]))
})

test("weights that depend on the other rows are not worked out afresh", {
  reg <- lm(y ~ a, train, weights = w / sum(w))
  says(moose(reg, new), "w/sum(w), are not plain arithmetic")
  near(moose(reg, new, weights = new$w / sum(train$w)), moose(lm(y ~ a, train, weights = w), new))
  reg <- lm(y ~ a, train, weights = 1 / sqrt(w))
  agrees(rohlfs(reg, new), dense(reg, cbind(1, new$a), 1 / sqrt(new$w)))
})

test("a stray variable does not stand in for a missing column", {
  b <- 3
  says(moose(lm(y ~ a + b, train), new[1, "a", drop = FALSE]), "no column 'b'")
  says(moose(lm(y ~ I(a * b), train[-1, ]), new["a"]), "no column 'b'")
  says(moose(lm(y ~ t, transform(train, t = a)), new), "no column 't'")
})

test("a basis that the fit has stored needs its settings no longer", {
  knots <- c(-0.5, 0.5)
  reg <- lm(y ~ splines::ns(a, knots = knots), train)
  expected <- dense(reg, cbind(1, predict(reg$model[[2]], new$a)))
  rm(knots)
  agrees(rohlfs(reg, new), expected)
})

test("an offset is taken from the outcome", {
  expected <- moose(lm(I(y - b) ~ a, train), new)
  expected[c("fit", "lwr", "upr")] <- lapply(expected[c("fit", "lwr", "upr")], `+`, new$b)
  near(moose(lm(y ~ a + offset(b), train), new), expected)
  near(moose(lm(y ~ a, train, offset = b), new), expected)
  lacking <- moose(lm(y ~ a, train, offset = b), new["a"])
  stopifnot(is.na(lacking$fit))
  near(lacking$error, expected$error)
})

test("aliased columns change nothing, unless a test row breaks the tie", {
  reg <- lm(y ~ a + twice, transform(train, twice = 2 * a))
  near(moose(reg, transform(new, twice = 2 * a)), moose(lm(y ~ a, train), new))
  says(moose(reg, transform(new, twice = a)), "outside the span")
})

test("a column that lm() drops as nearly aliased stays out", {
  reg <- lm(y ~ a + I(a + 1e-9 * b), train)
  stopifnot(anyNA(coef(reg)))
  near(moose(reg, new), moose(lm(y ~ a, train), new))
})

test("missing rows keep their place", {
  train$a[3] <- new$a[2] <- new$g[5] <- NA
  result <- moose(lm(y ~ a + g, train, na.action = na.exclude), new)
  complete <- moose(lm(y ~ a + g, train[-3, ]), new[-c(2, 5), ])
  stopifnot(identical(which(is.na(result$hat)), c("82" = 2L, "85" = 5L)))
  near(c(result$mse, result$hat[-c(2, 5)]), c(complete$mse, complete$hat))
})

test("the other estimators are there", {
  reg <- lm(y ~ a + b, rows[1:80, ])
  new <- rows[81:90, ]
  near(moose(reg, new, "classical")$error, sigma(reg)^2 + predict(reg, new, se.fit = TRUE)$se.fit^2)
  reg <- lm(y ~ x, data.frame(x = 0:4, y = c(1, -1, 0, 0, 0)))
  says(moose(reg, data.frame(x = 5), "rohlfs"), "negative")
  stopifnot(moose(reg, data.frame(x = 5), "shrunk")$mse > 0)
})

test("the default is the adaptive estimator, and Rohlfs's warns of negative rows", {
  reg <- lm(y ~ x, data.frame(x = 0:4, y = c(1, -1, 0, 0, 0)))
  new <- data.frame(x = c(0, 0, 5))
  stopifnot(identical(moose(reg, new), moose(reg, new, "adaptive")), rohlfs(reg, new)$mse > 0)
  says(moose(reg, new), "no condition")
  says(moose(reg, new, "rohlfs"), "negative for 1 of 3 rows")
})

test("beyond a bend, the default misses by less than half the shrunk estimator's factor", {
  x <- seq(0, 2, length.out = 200)
  bent <- function(x) 3 * x + 2 * pmax(x - 1.4, 0)
  reg <- lm(y ~ x, data.frame(x, y = bent(x) + rnorm(200) / 10))
  new <- data.frame(x = seq(2, 2.5, length.out = 50))
  actual <- mean((bent(new$x) - predict(reg, new))^2) + 0.01
  miss <- function(...) abs(log(moose(reg, new, ...)$mse / actual))
  stopifnot(miss() < miss("shrunk") - log(2))
})

test("the parts add up, and the rows make a data frame and a summary", {
  reg <- lm(y ~ a + g, train)
  new$a[2] <- NA
  result <- moose(reg, new, "classical", level = 0.8)
  near(c(sum(result$parts), result$parts[["training"]]), c(result$mse, mean(resid(reg)^2)))
  table <- as.data.frame(result)
  near(as.matrix(table[c("fit", "lwr", "upr")]), predict(reg, new, interval = "prediction", level = 0.8))
  stopifnot(identical(rownames(table), rownames(new)),
            identical(rownames(summary(result, worst = 1)$worst), names(which.max(result$error))),
            any(grepl("noise_shift", capture.output(summary(result)))))
})

test("the interval for the MSE holds as often as it says", {
  held <- replicate(200, {
    rows <- data.frame(a = rnorm(100), y = rnorm(100))
    reg <- lm(y ~ a, rows[1:60, ])
    interval <- moose(reg, rows[61:100, ], "classical", level = 0.8)$interval
    findInterval(mean((rows$y - predict(reg, rows))[61:100]^2), interval) == 1
  })
  stopifnot(abs(mean(held) - 0.8) < 3 * sqrt(0.8 * 0.2 / 200))
})

test("what cannot be projected is refused with its cause", {
  train <- rows[1:80, ]
  says(moose(glm(y ~ a, data = train), new), "not of class glm")
  says(moose(lm(y ~ b, train), new["a"]), "no column 'b'")
  says(moose(lm(train$y ~ train$a), rows[11:90, ]), "no column 'train'")
  says(moose(lm(y ~ a, train), data.frame(a = "1")), "was fitted with type")
  says(moose(lm(y ~ a, train), data.frame(a = c(1, Inf))), "a is infinite in row 2")
  says(moose(lm(y ~ a, train), new, weights = -1), "row 1 of dataset has the weight -1")
  reg <- lm(y ~ a, train, model = FALSE)
  near(moose(reg, rows), moose(lm(y ~ a, train), rows))
  train$a <- rev(train$a)
  says(moose(reg, rows), "have changed")
})

test("forked children work after the parent used threads, at a million rows", {
  large <- data.frame(a = rnorm(1e6), b = rnorm(1e6), y = rnorm(1e6))
  reg <- lm(y ~ a + b, large)
  expected <- moose(reg, large)$mse
  stopifnot(abs(expected - 1) < 0.01)
  near(unlist(parallel::mclapply(1:2, function(i) moose(reg, large)$mse, mc.cores = 2)), rep(expected, 2))
})
