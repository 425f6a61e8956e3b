# Prints the seconds that smooth.spline takes. bench_smoothing runs it:
#     Rscript smoothing_peers.R spline FILE ROWS 1 KNOTS
# FILE holds doubles: x, then y. With 0 knots it takes its default, as libmoose does.
arguments <- commandArgs(trailingOnly = TRUE)
rows <- as.integer(arguments[3])
knots <- as.integer(arguments[5])
values <- readBin(arguments[2], "double", 2 * rows)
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
