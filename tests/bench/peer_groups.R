# Times fixest, lme4 and sandwich, where installed, on the designs of bench_groups.c. An argument
# sets fixest's threads.
threads <- as.integer(c(commandArgs(TRUE), 2)[1])
set.seed(1)
panel <- function(n, groups) {
  g <- sample(groups, n, replace = TRUE)
  x <- matrix(rnorm(n * 8), n)
  data.frame(y = rowSums(x) + rnorm(groups)[g] + rnorm(n), x, g = g)
}
time <- function(name, package, runs, job) {
  if (requireNamespace(package, quietly = TRUE)) {
    cat(name, 1000 * min(replicate(runs, system.time(job())[["elapsed"]])), "ms\n")
  }
}
slopes <- paste("y ~", paste0("X", 1:8, collapse = " + "))
large <- panel(1e6, 1e4)
small <- panel(1e5, 500)
time("fixest, fixed and CR1:", "fixest", 10, function() {
  fixest::feols(as.formula(paste(slopes, "| g")), large, cluster = ~g, nthreads = threads)
})
time("lme4, pooled:", "lme4", 1, function() lme4::lmer(paste(slopes, "+ (1 | g)"), large))
plain <- lm(as.formula(slopes), small)
if (packageVersion("sandwich") >= "3.1") {
  time("sandwich, jackknife:", "sandwich", 1, function() sandwich::vcovJK(plain, cluster = small$g))
}
