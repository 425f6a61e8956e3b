# Runs the code of docs/r.md, and draws each image there from the block before it.
# Run it at the top of the repository.
page <- readLines("docs/r.md")
ends <- which(page == "```")
for (start in which(page == "```r")) {
  end <- ends[ends > start][1]
  image <- regmatches(page[end + 2], regexpr("images/[a-z_]+\\.png", page[end + 2]))
  if (length(image) == 1) {
    png(file.path("docs", image), 900, if (grepl("diagnostics", image)) 640 else 380, res = 96, type = "cairo")
    par(mar = c(4, 4, 2.5, 1))
  }
  source(exprs = parse(text = page[(start + 1):(end - 1)]), print.eval = TRUE)
  graphics.off()
}
