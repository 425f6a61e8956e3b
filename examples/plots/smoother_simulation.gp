# From the repository's top:
#     build/release/examples/smoother_simulation 2000 > build/smoother_simulation.txt
#     gnuplot -c examples/plots/smoother_simulation.gp build/smoother_simulation.txt
set terminal pngcairo size 1000,700 font "sans,11"
set output "docs/images/smoother_simulation.png"
set multiplot layout 2,2
set border 3
set tics nomirror
set xlabel "Degrees of freedom, tr H"
set ylabel "Mean squared error"
set xrange [3:32]
set yrange [0:*]
set key bottom center horizontal samplen 2
array scenarios[4] = ["ridge_like", "ridge_beyond", "spline_like", "spline_beyond"]
array titles[4] = ["Ridge: new rows like the training rows", "Ridge: new rows 1.5 times as wide", \
                   "Spline: new rows like the training rows", "Spline: new rows 1.1 times as wide"]
do for [s = 1:4] {
    set title titles[s]
    rows = sprintf("< grep %s '%s'", scenarios[s], ARG1)
    plot rows using 2:3 with linespoints pointtype 7 linewidth 2 linecolor "black" title "Actual", \
         rows using 2:4 with lines linewidth 2 linecolor "#d55e00" title "Rohlfs", \
         rows using 2:5 with lines linewidth 2 dashtype 2 linecolor "#0072b2" title "Classical", \
         rows using 2:6 with lines linewidth 2 dashtype 3 linecolor "#009e73" title "PRESS/n"
}
unset multiplot
