# Prints the seconds that smooth.spline takes. bench_smoothing runs it:
#     Rscript smoothing_peers.R spline ROWS 1 KNOTS
# Its input is doubles: x, then y. With 0 knots it takes its default, as libmoose does.
arguments <- commandArgs(trailingOnly = TRUE)
rows <- as.integer(arguments[2])
knots <- as.integer(arguments[4])
input <- file("stdin", "rb")
values <- readBin(input, "double", 2 * rows)
close(input)
x <- values[seq_len(rows)]
y <- values[-seq_len(rows)]
run <- function() {
    if (knots == 0) {
        smooth.spline(x, y)
    } else if (knots < rows) {
        smooth.spline(x, y, nknots = knots)
    } else {
        smooth.spline(x, y, all.knots = TRUE)
    }
}
repeats <- max(1, 50000 %/% rows)
cat(min(replicate(4, system.time(for (i in seq_len(repeats)) run())[["elapsed"]])) / repeats, "\n")
