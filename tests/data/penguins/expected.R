# Writes expected.csv from R's lm and lme4. Run it in this folder.
train <- subset(read.csv("2007-2008.csv"), !is.na(body_mass_g))
test <- subset(read.csv("2009.csv"), !is.na(body_mass_g))
train$sex[is.na(train$sex)] <- "unknown"
test$sex[is.na(test$sex)] <- "unknown"
mse <- function(errors, weights = rep(1, length(errors))) weighted.mean(errors^2, weights)
left_out <- function(fit) residuals(fit) / (1 - hatvalues(fit))

fit <- lm(body_mass_g ~ ., train)
errors <- test$body_mass_g - predict(fit, test)
weighted <- lm(body_mass_g ~ . - bill_depth_mm, train, weights = bill_depth_mm)
pooled <- lme4::lmer(body_mass_g ~ . - species + (1 | species), train)
first <- predict(fit, test[1, ], interval = "prediction", level = 0.9)

columns <- setdiff(names(train), "body_mass_g")
subsets <- unlist(lapply(seq_along(columns), combn, x = columns, simplify = FALSE), recursive = FALSE)
bic <- sapply(subsets, function(chosen) BIC(lm(reformulate(chosen, "body_mass_g"), train)))

values <- c(
  training_mse = mse(residuals(fit)), loo_mse = mse(left_out(fit)), actual_mse = mse(errors),
  actual_mae = mean(abs(errors)), actual_r2 = 1 - mse(errors) / mse(scale(test$body_mass_g, scale = FALSE)),
  prediction = first[1], lower = first[2], upper = first[3],
  weighted_mse = mse(test$body_mass_g - predict(weighted, test), test$bill_depth_mm),
  pooled_mse = mse(test$body_mass_g - predict(pooled, test)), least_bic = min(bic)
)
writeLines(c("quantity,index,value", sprintf("%s,0,%.15g", names(values), values)), "expected.csv")
