test <- function(name, code) {
  eval(substitute(code), new.env(parent = parent.frame()))
  cat("ok:", name, "\n")
}

near <- function(actual, expected) {
  stopifnot(all.equal(actual, expected, tolerance = 1e-9, check.attributes = FALSE))
}

says <- function(code, text) {
  message <- tryCatch({ code; "no condition" }, condition = conditionMessage)
  if (!grepl(text, message, fixed = TRUE)) stop("expected '", text, "', not '", message, "'")
}

quietly <- suppressWarnings

# Rows with numbers, factors, weights and an offset.
draw_rows <- function(n) {
  rows <- data.frame(a = rnorm(n), b = runif(n), c = rnorm(n), w = runif(n, 0.5, 2), o = rnorm(n),
                     g = sample(rep_len(c("p", "q", "r"), n)), h = factor(sample(rep_len(1:4, n))))
  rows$y <- rows$a + 2 * (rows$g == "q") + rows$o + rnorm(n) / sqrt(rows$w)
  rows
}
