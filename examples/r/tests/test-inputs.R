# Test rows that model.matrix() alone would misread.
library(libmoose)
source("support/helpers.R")

y <- c(1, 3, 2, 5, 4)
rows <- function(x) data.frame(x = x, y = y)
mse <- function(reg, x) moose(reg, list2DF(list(x = x)), "classical")$mse
right <- function(reg, x) near(mse(reg, x), 7.44)

# Fits whose training data can be found again, and cannot.
fit_beside <- function(formula, data) {
  environment(formula) <- environment()
  lm(formula, data)
}
fit_apart <- function(formula, gone) lm(formula, gone)

standardise <- function(v) (v - mean(v)) / sd(v)
halve <- function(v) v / 2
day <- as.Date("2024-01-01")
midnight <- function(days, zone = "UTC") as.POSIXct(format(day + days), zone)
eve <- midnight(0) - 7200

test("a term that looks at the whole column is refused by name, even for one test row", {
  for (term in c("I(x - mean(x))", "standardise(x)", "I(x/max(x))", "I(x - min(x))", "rank(x)",
                 "cumsum(x)", "I(x > median(x))", "I(scale(x)^2)", "poly(x - mean(x), 2)",
                 "cut(x, 2, labels = FALSE)", "as.numeric(factor(x))", "pmin(x, quantile(x, 0.8))",
                 "seq_along(x)", "factor(x > mean(x))", "cut(x, quantile(x, 0:2/2))")) {
    for (fit in c(fit_beside, fit_apart)) {
      reg <- fit(reformulate(term, "y"), rows(0:4))
      says(mse(reg, c(8, 10)), term)
      says(mse(reg, 8), term)
    }
  }
  says(mse(fit_beside(y ~ I(x - min(x)), rows(0:4)), c(-1, 10)), "depends on the other rows")
  log <- standardise
  says(mse(lm(y ~ log(x), rows(0:4)), c(8, 10)), "log(x) depends on the other rows")
})

test("a factor's codes are refused if its levels differ", {
  reg <- fit_beside(y ~ as.numeric(x), rows(factor(0:4, 0:10)))
  says(mse(reg, factor(c(8, 10))), "as.numeric(x)")
  near(mse(reg, factor(c(8, 10), 0:10)), 7.44)
})

test("stored bases and functions of one row work", {
  strict <- function(v) if (any(v < 0 | v > 10)) stop("out of range") else v
  for (term in c("scale(x)", "poly(x, 1)", "splines::ns(x, 1)", "splines::bs(x, degree = 1)",
                 "halve(x)", "poly(halve(x), 1)", "poly(x, 1, raw = TRUE)", "sapply(x, halve)",
                 "strict(x)", "scale(halve(x))")) {
    formula <- reformulate(term, "y")
    data <- rows(0:4)
    suppressWarnings(right(lm(formula, data), c(8, 10))) # bs() warns beyond its knots
    suppressWarnings(right(fit_apart(formula, data), c(8, 10)))
  }
  for (fit in c(fit_beside, fit_apart)) {
    near(mse(fit(y ~ cut(x, c(-1, 1, 20)), rows(0:4)), 8), 20 / 9 * 4 / 3)
    near(mse(fit(y ~ toupper(x), rows(c("a", "a", "b", "b", "b"))), "b"), 20 / 9 * 4 / 3)
  }
})

test("dates and date-times are put in the training unit", {
  for (formula in c(y ~ x, y ~ as.numeric(x), y ~ poly(x, 1))) {
    for (zone in c("UTC", "Asia/Tokyo")) {
      right(fit_beside(formula, rows(day + 0:4)), midnight(c(8, 10), zone))
      right(fit_beside(formula, rows(day + 0:4)), as.POSIXlt(midnight(c(8, 10), zone)))
      right(fit_beside(formula, rows(midnight(0:4, zone))), day + c(8, 10))
      right(fit_beside(formula, rows(midnight(0:4))), .POSIXct(midnight(c(8, 10)), zone))
    }
  }
  near(mse(lm(y ~ x, rows(day + 0:4)), midnight(8) + 43200), mse(lm(y ~ x, rows(0:4)), 8.5))
})

test("durations are put in the training unit", {
  hours <- rows(as.difftime(24 * 0:4, units = "hours"))
  days <- as.difftime(c(8, 10), units = "days")
  right(fit_apart(y ~ x, hours), days)
  right(fit_beside(y ~ as.numeric(x), hours), days)
  # Subtraction picks hours for the one and days for the other.
  right(fit_beside(y ~ I(x - eve), rows(midnight(0:4))), midnight(c(8, 10)))
  says(mse(fit_beside(y ~ as.numeric(x - eve), rows(midnight(0:4))), midnight(c(8, 10))), "x - eve")
})

test("a time is refused where its unit cannot be known", {
  says(mse(lm(y ~ x, rows(day + 0:4)), as.difftime(8, units = "days")), "'x' was fitted with dates")
  says(mse(lm(y ~ x, rows(day + 0:4)), 8), "'x' was fitted with")
  says(mse(lm(y ~ x, rows(0:4)), day), "'x' was fitted with")
  says(mse(fit_apart(y ~ as.numeric(x), rows(day + 0:4)), midnight(8)), "as.numeric(x) depends on the unit")
  right(fit_apart(y ~ as.numeric(difftime(x, day, units = "days")), rows(day + 0:4)), midnight(c(8, 10)))
  data <- rows(day + 0:4)
  reg <- lm(y ~ as.numeric(x), data)
  data$x <- midnight(0:4)
  says(mse(reg, midnight(8)), "gone or changed")
})

test("looking for the training data draws no random numbers", {
  set.seed(1)
  data <- rows(day + 0:4)
  reg <- lm(y ~ as.numeric(x), data[sample(5), ])
  seed <- .Random.seed
  right(reg, midnight(c(8, 10)))
  stopifnot(identical(seed, .Random.seed))
})

if (requireNamespace("bit64", quietly = TRUE)) {
  test("integer64 is read as its numbers", {
    long <- bit64::as.integer64
    for (formula in c(y ~ x, y ~ I(x * 0.25), y ~ poly(x, 1), y ~ halve(x))) {
      for (fit in c(fit_beside, fit_apart)) right(fit(formula, rows(0:4)), long(c(8, NA, 10)))
    }
    right(fit_beside(y ~ as.numeric(x), rows(long(0:4))), long(c(8, 10)))
    right(fit_beside(y ~ as.numeric(x), rows(long(0:4))), c(8, 10))
    reg <- lm(y ~ x, cbind(rows(0:4), w = 1.5), weights = w / 2)
    near(moose(reg, data.frame(x = 8, w = long(3))), moose(reg, data.frame(x = 8), weights = 1.5))
    near(moose(reg, data.frame(x = 8), weights = long(3)), moose(reg, data.frame(x = 8), weights = 3))
    says(mse(lm(y ~ x, rows(long(2^60 + 2^50 * 0:4))), 8), "misread 'x'")
  })
}

test("an excluded column may be new, missing or absent", {
  for (id in list(letters[1:5], factor(1:5), 1:5)) {
    reg <- lm(y ~ . - id, data.frame(id, rows(0:4)))
    right(reg, c(8, 10))
    near(moose(reg, data.frame(id = c("new", NA), x = c(8, 10)), "classical")$mse, 7.44)
    says(mse(reg, 8), "no condition")
  }
  near(mse(lm(y ~ . - x, rows(letters[1:5])), "z"), 3)
})

test("a row that breaks a near alias is NaN, and one that keeps it is not", {
  float32 <- function(v) readBin(writeBin(v, raw(), size = 4), "double", length(v), size = 4)
  draw <- function(n, spread = 1) {
    transform(data.frame(a = spread * rnorm(n), b = spread * rnorm(n)), total = float32(a + b),
              y = a + b + rnorm(n))
  }
  set.seed(1)
  for (n in c(10, 200, 5000)) {
    train <- draw(n)
    reg <- lm(y ~ a + b + total + I(2 * total), train)
    new <- rbind(draw(1000), draw(1000, 1e4))
    near(moose(reg, new), moose(lm(y ~ a + b, train), new))
    new$total[2:3] <- new$total[2:3] + c(100, 0.01)
    says(moose(reg, new), "outside the span")
    result <- suppressWarnings(moose(reg, new))
    stopifnot(is.nan(result$mse), identical(unname(which(is.nan(result$error))), 2:3))
  }
})

test("a time that lm() drops as nearly constant cannot be extrapolated", {
  reg <- lm(y ~ x, rows(midnight(0) + 0:4))
  says(mse(reg, midnight(0) + c(8, 10)), "outside the span")
  near(mse(reg, midnight(0) + 3), 3)
})
