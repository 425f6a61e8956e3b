# Writes inference.csv from R's lm, influence measures and sandwich. Run it in this folder.
library(sandwich)
data <- read.csv("cases/diabetes/train.csv")[1:40, 1:5]
test <- read.csv("cases/diabetes/test.csv")[1:5, ]
lines <- "quantity,index,value"
put <- function(name, values) {
  lines <<- c(lines, sprintf("%s,%d,%.17g", name, seq_along(values) - 1L, values))
}

describe <- function(name, formula, w) {
  environment(formula) <- environment()
  fit <- lm(formula, data, weights = w)
  s <- summary(fit)
  f <- s$fstatistic
  add <- function(quantity, values) put(paste(name, quantity), values)
  add("t", s$coefficients[, 3])
  add("p", s$coefficients[, 4])
  add("intervals", confint(fit, level = 0.9))
  add("covariance", vcov(fit))
  add("scalars", c(s$r.squared, s$adj.r.squared, f[1], pf(f[1], f[2], f[3], lower.tail = FALSE),
                   logLik(fit), AIC(fit), BIC(fit)))
  for (kind in 0:3) add(paste0("hc", kind), vcovHC(fit, paste0("HC", kind)))
  measures <- influence.measures(fit)$infmat
  add("standardised", rstandard(fit))
  add("studentised", rstudent(fit))
  add("cook", measures[, "cook.d"])
  add("dffits", measures[, "dffit"])
  add("dfbetas", t(measures[, seq_along(coef(fit))]))
  add("confidence", predict(fit, test, interval = "confidence", level = 0.99)[, 2:3])
  add("prediction", predict(fit, test, interval = "prediction", level = 0.99, weights = 1:5)[, 2:3])
}

weights <- 1 + (0:39 %% 5) / 2
describe("plain", y ~ ., rep(1, 40))
describe("weighted", y ~ ., weights)
describe("origin", y ~ . - 1, weights)

tails <- expand.grid(f = c(1e-8, 0.3, 1.1, 4, 60, 900), a = c(1, 7, 500), b = c(0.4, 3, 90, 3e5, 1e9))
put("f arguments", t(tails))
put("f log tails", pf(tails$f, tails$a, tails$b, lower.tail = FALSE, log.p = TRUE))
levels <- expand.grid(level = c(0.1, 0.95, 1 - 2^-20), df = c(0.5, 1, 2.5, 31, 400, 1e8))
put("t arguments", t(levels))
put("t quantiles", -qt((1 - levels$level) / 2, levels$df))
writeLines(lines, "inference.csv")
