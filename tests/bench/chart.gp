# Draws the first table of docs/performance.md. Run it from the top of the source tree.
set terminal pngcairo size 900,400 font "sans,11"
set output "docs/images/performance.png"
set datafile separator "|"
table(layout) = "< grep -E '^[|] [0-9][^|]*[|] ".layout." [|]' docs/performance.md | head -7 | sed 's/, condition /\\\\ncondition /'"
set title "Fit, leverage, PRESS and projection"
set ylabel "times the speed of LAPACK QR"
set border 3
set bmargin 3.5
set tics nomirror
set xtics scale 0
set grid ytics
set yrange [0:*]
set xrange [-0.6:6.6]
set style data histograms
set style histogram clustered gap 1
set style fill solid noborder
set arrow from graph 0, first 1 to graph 1, first 1 nohead front dt 2
plot table("rows") using 5:xtic(2) title "stored by rows" lc "#0072B2", \
     table("columns") using 5 title "stored by columns" lc "#E69F00"
