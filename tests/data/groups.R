# Writes groups.csv: a simulated panel, and what lme4, sandwich and clubSandwich make of it.
# Run it in this folder.
library(lme4)
library(sandwich)
library(clubSandwich)
set.seed(14)
sizes <- c(1, 2, 3, 3, 5, 6, 7, 8, 9, 10, 12, 14)
firm <- sample(rep(seq_along(sizes), sizes))
n <- length(firm)
year <- sample(7, n, replace = TRUE)
# x3 is constant within firms, and each region holds whole firms.
data <- data.frame(
  y = 0, x1 = rnorm(n) + rnorm(12)[firm], x2 = 10 + rexp(n), x3 = rnorm(12)[firm],
  w = sample(8, n, replace = TRUE) / 4, firm = firm, year = year, region = firm %% 5
)
data$y <- with(data, 1 + x1 - x2 / 2 + x3 + 1.5 * rnorm(12)[firm] + rnorm(7)[year] / 2 + rnorm(n) / sqrt(w))
data <- round(data, 3)

lines <- "quantity,index,value"
put <- function(name, values) {
  lines <<- c(lines, sprintf("%s,%d,%.15g", name, seq_along(values) - 1L, as.vector(values)))
}
club <- function(fit, groups, type) as.matrix(vcovCR(fit, groups, type = type))
club_df <- function(fit, groups) coef_test(fit, vcovCR(fit, groups, type = "CR2"))$df_Satt

# libmoose takes CR2 of the rows once they are scaled to independent, equal noise.
scaled_fit <- function(design, root) lm(drop(root %*% data$y) ~ 0 + I(root %*% design))

describe <- function(name, w) {
  add <- function(quantity, values) put(paste(name, quantity), values)
  data$weight <- w
  design <- model.matrix(~ x1 + x2 + x3, data)
  plain <- lm(y ~ x1 + x2 + x3, data, weights = weight)
  scaled <- scaled_fit(design, diag(sqrt(w)))
  add("cr0", vcovCL(plain, firm, type = "HC0", cadjust = FALSE))
  add("cr1", vcovCL(plain, firm, type = "HC1"))
  add("cr2", club(scaled, firm, "CR2"))
  add("cr2 df", club_df(scaled, firm))
  add("cr3", club(plain, firm, "CR3"))
  add("two-way", vcovCL(plain, data.frame(firm, year), type = "HC1"))
  add("newey-west", NeweyWest(plain, lag = 3, prewhite = FALSE))

  dummies <- lm(y ~ x1 + x2 + factor(firm), data, weights = weight)
  scaled <- scaled_fit(model.matrix(dummies), diag(sqrt(w)))
  slopes <- function(covariance) covariance[2:3, 2:3]
  add("fixed cr0", slopes(vcovCL(dummies, data$region, type = "HC0", cadjust = FALSE)))
  add("fixed cr1 by year", slopes(vcovCL(dummies, year, type = "HC1")))
  add("fixed cr2", slopes(club(scaled, firm, "CR2")))
  add("fixed cr2 df", club_df(scaled, firm)[2:3])
  add("fixed newey-west", slopes(NeweyWest(dummies, lag = 3, prewhite = FALSE)))

  control <- lmerControl("bobyqa", optCtrl = list(rhoend = 1e-12))
  pooled <- lmer(y ~ x1 + x2 + x3 + (1 | firm), data, weights = weight, control = control)
  full <- update(pooled, REML = FALSE)
  variances <- as.data.frame(VarCorr(pooled))$vcov
  add("variances", variances)
  add("coefficients", fixef(pooled))
  add("covariance", as.matrix(vcov(pooled)))
  add("effects", ranef(pooled)$firm[[1]])
  add("likelihood", c(logLik(full), AIC(full), BIC(full)))
  errors <- diag(1 / w) + variances[1] / variances[2] * outer(firm, firm, "==")
  scaled <- scaled_fit(design, solve(t(chol(errors))))
  add("pooled cr1", club(scaled, firm, "CR1S"))
  add("pooled cr2", club(scaled, data$region, "CR2"))
  add("pooled cr2 df", club_df(scaled, data$region))
  add("pooled cr3", club(scaled, data$region, "CR3"))
  if (all(w == 1)) {
    # clubSandwich takes an lme4 fit only without weights, and then agrees with the scaled rows.
    pooled <- lmer(y ~ x1 + x2 + x3 + (1 | firm), data, control = control)
    for (type in c("CR1S", "CR3")) {
      stopifnot(all.equal(c(club(pooled, factor(firm), type)), c(club(scaled, firm, type))))
    }
  }
}

put("data", t(data))
describe("plain", rep(1, n))
describe("weighted", data$w)
writeLines(lines, "groups.csv")
