# Plots the tables that examples/overfitting.c writes. Run it in their folder.
set terminal pngcairo size 1000,420 font "sans,11"
set output "overfitting.png"
set datafile separator comma columnheaders
set border 3
set tics nomirror
set multiplot layout 1,2

set title "One sample"
set xlabel "x"
set ylabel "y"
set yrange [-6:16]
set key top center horizontal maxcols 3 samplen 2 width -1
plot 1 + x title "true line" lc "gray50" dt 2, \
     "overfitting_curves.csv" using 1:2 with lines title "degree 0" lw 2 lc "#009E73", \
     "" using 1:3 with lines title "degree 1" lw 2 lc "#0072B2", \
     "" using 1:5 with lines title "degree 3" lw 2 lc "#E69F00", \
     "" using 1:7 with lines title "degree 5" lw 2 lc "#D55E00", \
     "overfitting_points.csv" using 1:2 with points notitle pt 7 lc "black"

set title "10,000 samples, between the points"
set xlabel "degree"
set ylabel "mean squared error"
set xrange [-0.2:5.2]
set yrange [0:4]
set key top right vertical
set style data linespoints
plot "overfitting_errors.csv" using 1:5 title "test" lw 2 pt 7 lc "black", \
     "" using 1:2 title "training" lw 2 pt 5 lc "gray50", \
     "" using 1:3 title "squared bias" lw 2 pt 9 lc "#0072B2", \
     "" using 1:4 title "variance" lw 2 pt 11 lc "#D55E00"
unset multiplot
