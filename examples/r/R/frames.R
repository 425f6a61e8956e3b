# model.frame() and model.matrix() take longer than all the rest of a call, so they are passed by where
# they would only copy columns.

are_plain <- function(columns) {
  vapply(columns, is.numeric, NA, USE.NAMES = FALSE) & lengths(lapply(columns, attributes)) == 0
}

# `arguments` are model.frame()'s, not yet evaluated.
design_frame <- function(terms, data, action, arguments) {
  # R's own actions change nothing in a frame without missing values.
  usual <- identical(action, na.omit) || identical(action, na.exclude)
  is_whole <- function(frame) usual && !anyNA(unclass(frame), recursive = TRUE)
  variables <- attr(terms, "variables")
  if (is.data.frame(data) && length(arguments) == 0 && all(vapply(variables, is.symbol, NA))) {
    frame <- .subset(data, as.character(variables)[-1])
    plain <- are_plain(frame)
    is_ready <- function(column) {
      identical(class(column), "character") ||
        is.factor(column) && all(tabulate(column, nlevels(column)) > 0)
    }
    if (all(vapply(frame[!plain], is_ready, NA)) && is_whole(frame)) {
      classes <- replace(rep("numeric", length(frame)), !plain, vapply(frame[!plain], .MFclass, ""))
      attr(terms, "predvars") <- variables
      attr(terms, "dataClasses") <- setNames(classes, names(frame))
      attributes(frame) <- list(names = names(frame), terms = terms, class = "data.frame",
                                row.names = .row_names_info(data, 0))
      return(frame)
    }
  }
  act <- function(frame) if (is_whole(frame)) frame else action(frame)
  eval(as.call(c(quote(model.frame.default), quote(terms), quote(data), arguments, na.action = quote(act),
                 drop.unused.levels = TRUE)))
}

design_matrix <- function(terms, frame, contrasts) {
  labels <- attr(terms, "term.labels")
  intercept <- attr(terms, "intercept") == 1
  columns <- .subset(frame, labels)
  coded <- which(!are_plain(columns))
  dummies <- lapply(coded,
                    function(j) if (intercept) treatment_dummies(columns[[j]], contrasts[[labels[j]]]))
  if (any(lengths(dummies) == 0) || any(attr(terms, "order") > 1) ||
      any(labels == names(frame)[attr(terms, "response")])) {
    contrasts <- contrasts[names(contrasts) %in% names(frame)]
    x <- model.matrix(terms, frame, contrasts.arg = if (length(contrasts) > 0) contrasts)
    dimnames(x) <- list(NULL, colnames(x))
    return(x)
  }
  rows <- .row_names_info(frame, 2)
  columns <- replace(lapply(columns, list), coded, dummies)
  suffixes <- replace(rep(list(""), length(labels)), coded, lapply(dummies, names))
  assign <- rep(seq_along(labels), lengths(suffixes))
  x <- do.call(cbind, c(list(rep(1, intercept * rows)), unlist(columns, FALSE, FALSE)))
  attributes(x) <- list(
    dim = c(rows, intercept + length(assign)), assign = c(if (intercept) 0L, assign),
    dimnames = list(NULL, c(if (intercept) "(Intercept)", paste0(labels[assign], unlist(suffixes)))),
    contrasts = if (length(coded) > 0) setNames(rep(list("contr.treatment"), length(coded)), labels[coded]))
  x
}

# A mark of each level but the first, or NULL if the column is coded in any other way.
treatment_dummies <- function(column, contrast) {
  if (identical(class(column), "character")) column <- factor(column)
  if (!identical(class(column), "factor")) return(NULL)
  if (is.null(contrast)) contrast <- attr(column, "contrasts")
  if (is.null(contrast)) contrast <- getOption("contrasts")[[1]]
  if (!identical(contrast, "contr.treatment")) return(NULL)
  setNames(lapply(seq_len(nlevels(column))[-1], `==`, as.integer(column)), levels(column)[-1])
}
