# model.matrix() takes the number under a column's class, whatever its unit.

is_date <- function(x) inherits(x, c("Date", "POSIXt"))
is_time <- function(x) inherits(x, c("Date", "POSIXt", "difftime"))
has_unit <- function(x) is.object(x) && (is_time(x) || inherits(x, c("integer64", "units")))

from_integer64 <- function(x) {
  if (!inherits(x, "integer64")) return(x)
  loadNamespace("bit64") # without its method, as.double() would return the bits
  structure(as.double(x), dim = dim(x))
}

check_no_integer64 <- function(design) {
  extras <- match(c("(weights)", "(offset)"), names(design$model), 0)
  columns <- .subset(design$model, c(1, used_variables(design$terms), extras))
  for (name in names(columns)[vapply(columns, is.object, NA)]) {
    if (!inherits(columns[[name]], "integer64")) next
    stop("model formulas misread '", name, "', which is integer64; fit it as.numeric()", call. = FALSE)
  }
}

# What two columns must share for one to stand in for the other. "" leaves it to R's own check.
measure <- function(x) {
  if (is_date(x)) return("dates")
  if (is_time(x)) return("durations")
  if (inherits(x, "units")) return(paste("units of", units(x)))
  if (is.object(x) && .MFclass(x) == "other") class(x)[1] else ""
}

# A test column in the units of the training column. A Date is a day on a date-time's own clock.
conform <- function(x, trained, name = "a term") {
  if (!inherits(trained, "integer64")) x <- from_integer64(x)
  if (is.factor(x) && is.factor(trained)) return(x)
  if (measure(x) != measure(trained)) {
    describe <- function(x) if (nzchar(measure(x))) measure(x) else class(x)[1]
    stop("'", name, "' was fitted with ", describe(trained), ", but dataset has ", describe(x),
         call. = FALSE)
  }
  if (inherits(trained, "difftime")) {
    .difftime(as.double(x, units = units(trained)), units(trained))
  } else if (inherits(trained, "POSIXt")) {
    zone <- c(attr(trained, "tzone"), "")[1]
    if (inherits(x, "Date")) x <- as.POSIXct(strptime(x, "%F", zone)) + as.double(x) %% 1 * 86400
    x <- .POSIXct(as.double(x), zone)
    if (inherits(trained, "POSIXlt")) as.POSIXlt(x) else x
  } else if (inherits(x, "POSIXt")) {
    clock <- as.POSIXlt(x)
    as.Date(clock) + (clock$hour + clock$min / 60 + clock$sec / 3600) / 24
  } else {
    x
  }
}
