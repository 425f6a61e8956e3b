# The way into the C library, and checks of the settings that go there.

# The jobs are in src/. Of two arguments with one name, the first counts.
run <- function(job, rows = NULL, ...) .Call(C_run, job, c(list(...), rows))

# The values of the library's enums.
estimators <- c(adaptive = 4L, shrunk = 3L, rohlfs = 1L, classical = 2L)
intervals <- c(confidence = 1L, prediction = 2L)
group_effects <- c(pooled = 1L, fixed = 2L)
strategies <- c(best_subsets = 2L, best_model = 6L, forward = 3L, backward = 4L, nested = 1L)
criteria <- c(bic = 8L, aic = 7L, cp = 2L)
penalty_rules <- c(given = 1L, gcv = 2L, loo = 3L, df = 4L)

is_number <- function(value) is.numeric(value) && length(value) == 1 && !is.na(value)

check_level <- function(level) {
  if (!is_number(level) || level <= 0 || level >= 1) {
    stop("level must be one number between 0 and 1", call. = FALSE)
  }
}

check_count <- function(value, least = 0) {
  if (!is.null(value) && (!is_number(value) || value < least || value != floor(value))) {
    stop(deparse1(substitute(value)), " must be one whole number, at least ", least, call. = FALSE)
  }
}
