# From the repository's top:
#     build/release/examples/smooth_series curves > build/smooth_series.txt
#     gnuplot -c examples/plots/smooth_series.gp build/smooth_series.txt
set terminal pngcairo size 1000,620 font "sans,11"
set output "docs/images/smooth_series.png"
set multiplot layout 2,2 title "US unemployment rate (%) under four smoothers, each with tr H = 18.45"
set border 3
set tics nomirror
set xrange [1958:2011]
set yrange [3:11]
set ytics 4,2
unset key
array names[4] = ["11 nearest neighbours", "Cubic spline", "Gaussian kernel", "Ridge on cosines"]
do for [s = 1:4] {
    set title names[s]
    plot ARG1 using 1:2 with points pointtype 7 pointsize 0.4 linecolor "#909090", \
         ARG1 using 1:(column(s + 2)) with lines linewidth 2 linecolor "#0072b2"
}
unset multiplot
