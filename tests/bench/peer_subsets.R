# Times leaps on the data that bench_selection writes to it.
input <- file("stdin", "rb")
shape <- readBin(input, "double", 2)
x <- matrix(readBin(input, "double", prod(shape)), shape[1], byrow = TRUE)
y <- readBin(input, "double", shape[1])
close(input)

search <- leaps::regsubsets
seconds <- system.time(found <- search(x, y, nvmax = ncol(x), really.big = TRUE))[["elapsed"]]
cat(seconds, format(sum(summary(found)$rss), digits = 17), "\n")
