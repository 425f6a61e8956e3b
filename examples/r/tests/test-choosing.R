# Cross-validation, subsets and ridge, against refits and dense matrices.
library(libmoose)
source("support/helpers.R")

set.seed(1)
train <- transform(draw_rows(60), site = sample(rep_len(letters[1:5], 60)))
new <- draw_rows(15)

held_out <- function(refit, rows, folds) {
  unsplit(lapply(split(seq_along(folds), folds), function(i) predict(refit(rows[-i, ]), rows[i, ])), folds)
}

test("cross-validation equals refitting without each fold", {
  train$a[4] <- NA
  cv <- moose_cv(y ~ a + g + offset(o), train, weights = w, subset = b > 0.1, na.action = na.exclude, folds = site)
  rows <- train[train$b > 0.1, ]
  expected <- held_out(function(rows) lm(y ~ a + g + offset(o), rows, weights = w), rows, rows$site)
  near(predict(cv), expected)
  near(cv$mse, weighted.mean((rows$y - expected)^2, rows$w, na.rm = TRUE))
  near(summary(cv)$mse[2], with(rows, weighted.mean((y - expected)[site == "b"]^2, w[site == "b"], na.rm = TRUE)))
  reg <- lm(y ~ a + g + offset(o), train, weights = w, subset = b > 0.1)
  near(c(moose_cv(reg, folds = site)$mse, moose_cv(moose_fit(reg), folds = train$site)$mse), rep(cv$mse, 2))
})

test("random folds follow set.seed(), and one for each row is leave-one-out", {
  draw <- function(seed) {
    set.seed(seed)
    moose_cv(y ~ a, train, folds = 4)
  }
  stopifnot(identical(draw(1)$fold, draw(1)$fold), draw(1)$mse != draw(2)$mse, table(draw(1)$fold) == 15)
  near(predict(draw(1)), held_out(function(rows) lm(y ~ a, rows), train, draw(1)$fold))
  near(moose_cv(y ~ a, train, folds = 60)$mse, mean(rstandard(lm(y ~ a, train), type = "predictive")^2))
})

test("a level that only one fold has leaves the MSE of the other rows", {
  train$g[1] <- "rare"
  says(moose_cv(y ~ g, train), "the other 59 rows")
  cv <- quietly(moose_cv(y ~ g, train))
  near(cv$partial$mse, mean(residuals(cv)[-1]^2))
})

labels <- c("a", "b", "c", "g", "h")
whole <- reformulate(labels, "y")
refit <- function(terms) lm(reformulate(c("1", terms[nzchar(terms)]), "y"), train, weights = w)
every <- apply(expand.grid(rep(list(c(FALSE, TRUE)), 5)), 1, function(kept) refit(labels[kept]), simplify = FALSE)

test("each exact search finds the best of all subsets of whole terms", {
  for (strategy in c("best_subsets", "best_model")) {
    for (criterion in c("aic", "bic")) {
      found <- moose_subsets(whole, train, weights = w, strategy = strategy, criterion = criterion)
      values <- sapply(every, toupper(criterion))
      near(found$candidates[[criterion]][found$chosen], min(values))
      stopifnot(all.equal(coef(found), coef(every[[which.min(values)]])))
    }
  }
})

test("the candidates' errors are those of their own fits", {
  for (strategy in c("best_subsets", "forward", "backward", "nested")) {
    found <- moose_subsets(whole, train, weights = w, strategy = strategy, criterion = "loo")
    fits <- lapply(found$candidates$terms, refit)
    near(found$candidates$loo, sapply(fits, function(reg) sum(rstandard(reg, type = "predictive")^2)) / sum(train$w))
    stopifnot(found$chosen == which.min(found$candidates$loo))
  }
  found <- moose_subsets(whole, train, weights = w, criterion = "cv_1se", folds = site)
  table <- found$candidates
  near(table$cv, sapply(table$terms, function(terms) moose_cv(refit(terms), folds = train$site)$mse))
  stopifnot(found$chosen == which(table$cv <= min(table$cv) + table$se[which.min(table$cv)])[1])
})

test("newdata chooses by the projection, which for the fullest model is its own", {
  found <- moose_subsets(whole, train, strategy = "nested", newdata = new)
  near(found$candidates$projected[6], moose(lm(whole, train), new)$mse)
  stopifnot(found$chosen == which.min(found$candidates$projected))
  says(moose_subsets(whole, train, newdata = transform(new, g = replace(g, 1, "s"))), "leave out 1 of the rows")
})

test("the winner needs only its own columns, and keeps offsets, bases and codings", {
  found <- moose_subsets(y ~ poly(a, 2) + b + g + h + offset(o), train)
  reg <- lm(y ~ poly(a, 2) + g + offset(o), train)
  near(moose(found, new[c("a", "g", "o")]), moose(reg, new))
  near(coef(lm(formula(found), train)), coef(reg))
  near(predict(moose_subsets(y ~ b + c, train), new[0]), rep(mean(train$y), 15))
  near(coef(moose_subsets(y ~ 0 + h + g + a + b, train)), coef(lm(y ~ 0 + h + g + a, train)))
  found <- moose_subsets(y ~ a * g, train, forced = "g:a", max_size = 2)
  near(found$candidates$bic, BIC(lm(y ~ I(a * (g == "q")) + I(a * (g == "r")), train)))
  near(c(BIC(found), predict(found, train)), c(found$candidates$bic, fitted(found)))
})

test("the least candidate that fits exactly wins, though it has no criterion", {
  for (strategy in c("best_subsets", "best_model", "forward")) {
    found <- moose_subsets(whole, transform(train, y = 1 + b - c), strategy = strategy)
    stopifnot(all.equal(coef(found), c("(Intercept)" = 1, b = 1, c = -1)))
  }
})

test("forced terms are in every candidate, and the size can be capped", {
  found <- moose_subsets(whole, train, forced = ~ h + c, max_size = 6)
  stopifnot(found$members[, c("c", "h")], max(found$candidates$rank) == 7,
            grepl("^\\*", capture.output(found)[found$chosen + 2]))
})

if (requireNamespace("MASS", quietly = TRUE)) {
  test("the ridge path is lm.ridge's", {
    penalties <- c(0, 0.5, 10, 300)
    ridge <- moose_ridge(y ~ a + b + g, train, penalty = penalties)
    near(ridge$path$coefficients, coef(MASS::lm.ridge(y ~ a + b + g, train, lambda = penalties)))
    near(coef(ridge), ridge$path$coefficients[which.min(ridge$path$loo), ])
  })
}

test("a ridge fit is the dense solution, also with more columns than rows", {
  for (rows in list(train, train[1:6, ])) {
    rows$h <- as.double(rows$h)
    formula <- y ~ (a + b + c + h)^2 + offset(o)
    refit <- function(rows) moose_ridge(formula, rows, weights = w, penalty = 3, standardise = FALSE)
    ridge <- refit(rows)
    x <- model.matrix(formula, rows)
    solution <- solve(crossprod(x, rows$w * x) + diag(c(0, rep(3, 10))), t(rows$w * x))
    near(coef(ridge), drop(solution %*% (rows$y - rows$o)))
    near(hatvalues(ridge), diag(x %*% solution))
    near(moose(ridge, rows)$hat, rows$w * drop((x %*% solution)^2 %*% (1 / rows$w)))
    errors <- rows$y - held_out(refit, rows, seq_len(nrow(rows)))
    near(c(ridge$loo_mse, ridge$path$loo, moose_cv(ridge, folds = nrow(rows))$mse),
         rep(weighted.mean(errors^2, rows$w), 3))
  }
})

test("a penalty is chosen by GCV or for its degrees of freedom", {
  ridge <- moose_ridge(whole, train, criterion = "gcv")
  near(ridge$penalty, ridge$path$penalty[which.min(ridge$path$gcv)])
  stopifnot(abs(sum(hatvalues(moose_ridge(whole, train, df = 4))) - 4) < 1e-6,
            any(grepl("penalised", capture.output(summary(ridge)))))
})

test("settings that make no sense are refused with their cause", {
  for (folds in list(1, 2.5, NA, "site", NULL)) says(moose_cv(y ~ a, train, folds = folds), "folds must be")
  says(moose_cv(y ~ a, train, folds = 1:3), "a label for each row")
  says(predict(moose_cv(y ~ a, train), new), "only its own rows")
  says(moose_subsets(whole, train, forced = "z"), "no term z")
  says(moose_subsets(whole, train, max_size = -1), "max_size must be")
  says(moose_subsets(whole, train, criterion = "projected"), "needs newdata")
  says(moose_subsets(whole, train, folds = 5), "folds are for")
  says(moose_subsets(whole, train, strategy = "best_model", criterion = "loo"), "best model is by")
  says(moose_subsets(whole, train[1:7, ]), "as many coefficients as the 7 rows")
  says(moose_subsets(V1 ~ ., as.data.frame(matrix(rnorm(7000), 100))), "raise it with `limit`")
  says(moose_ridge(whole, train, penalty = -1), "none negative")
  says(moose_ridge(whole, train, df = 100), "100")
  for (method in c(moose_cv, moose_subsets, moose_ridge)) says(method(y ~ a + (1 | g), train), "cannot have groups")
})
