# Writes spline.csv: Rscript spline.R > spline.csv
set.seed(5)
put <- function(name, values) {
    cat(sprintf("%s,%d,%.17g\n", name, seq_along(values) - 1, values), sep = "")
}
x <- round(runif(150, 0, 10), 1)
y <- round(sin(x) + rnorm(150, sd = 0.3), 4)
w <- round(runif(150, 0.5, 2), 2)
new_x <- c(-2, 0.33, 5.55, 9.87, 13)
cat("quantity,index,value\n")
put("x", x)
put("y", y)
put("w", w)
put("new_x", new_x)
for (knots in c(15, length(unique(x)))) {
    fit <- smooth.spline(x, y, w, df = 9, nknots = knots, control.spar = list(tol = 1e-10))
    name <- if (knots == 15) "few" else "all"
    put(paste0(name, "_df"), fit$df)
    put(paste0(name, "_penalty"), fit$lambda * diff(range(x))^3 * mean(w))
    put(paste0(name, "_fitted"), predict(fit, x)$y)
    put(paste0(name, "_predictions"), predict(fit, new_x)$y)
}
