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
