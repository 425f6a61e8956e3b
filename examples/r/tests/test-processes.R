# Saving, other processes, and interrupts.
library(libmoose)
source("support/helpers.R")

set.seed(1)
train <- transform(draw_rows(80), day = as.Date("2024-01-01") + 1:80)
new <- transform(draw_rows(10), day = as.POSIXct("2024-06-01", "UTC"), g = replace(g, 1, "s"))
formula <- y ~ poly(a, 2) + g + as.numeric(day)
model <- lm(y ~ a, draw_rows(20))
fits <- list(moose_fit(formula, train, weights = w), moose_ridge(formula, train), moose_subsets(formula, train),
             moose_fit(y ~ a + (1 | g), train),
             moose_monitor(formula, train, function(rows) predict(model, rows)))
use <- function(fit, new) suppressWarnings(list(libmoose::moose(fit, new), predict(fit, new)))
expected <- lapply(fits, use, new)

test("saved objects work in another R, which never saw the data", {
  files <- tempfile(c("given", "results"))
  saveRDS(list(fits, use, new), files[1])
  code <- "files <- commandArgs(TRUE); x <- readRDS(files[1]); saveRDS(lapply(x[[1]], x[[2]], x[[3]]), files[2])"
  system2(file.path(R.home("bin"), "Rscript"), shQuote(c("-e", code, files)), env = "R_TESTS=")
  stopifnot(identical(readRDS(files[2]), expected))
})

test("forked workers use fits, and hand back their own", {
  stopifnot(identical(parallel::mclapply(fits, use, new, mc.cores = 2), expected))
  made <- parallel::mclapply(1:2, function(i) moose_fit(formula, train, weights = w), mc.cores = 2)
  stopifnot(identical(use(made[[2]], new), expected[[1]]))
})

test("damaged bytes are refused", {
  for (fit in fits[c(1, 5)]) {
    fit$saved <- fit$saved[1:100]
    says(moose(fit, new[-1, ]), "cut short")
  }
})

# This search would take years.
noise <- as.data.frame(matrix(rnorm(200 * 151), 200))
endless <- function() moose_subsets(V1 ~ ., noise, limit = 150)

test("a time limit ends a search with an error that can be caught, and the next call works", {
  says({ setTimeLimit(elapsed = 0.3, transient = TRUE); endless() }, "time limit")
  stopifnot(identical(use(fits[[1]], new), expected[[1]]))
})

test("an interrupt ends a search, and is not an error, which try() would catch", {
  parent <- Sys.getpid()
  interrupted <- tryCatch({
    child <- parallel::mcparallel({
      Sys.sleep(0.3)
      tools::pskill(parent, tools::SIGINT)
    })
    endless()
  }, interrupt = function(condition) TRUE)
  parallel::mccollect(child)
  stopifnot(isTRUE(interrupted))
})
