# Plots the tables that examples/simulation.c writes. Run it in their folder.
set terminal pngcairo size 1000,420 font "sans,11"
set datafile separator comma columnheaders
set border 3
set tics nomirror
set ylabel "mean squared error"
designs = "heteroskedastic homoskedastic"

set output "simulation_by_size.png"
set multiplot layout 1,2
set xlabel "predictors"
set yrange [0:1.05]
set key bottom left reverse Left samplen 3
set style data lines
do for [design in designs] {
    set title design
    plot design."_by_size.csv" using 1:"test" title "test" lw 6 lc "gray75", \
         "" using 1:"projected" title "projected" lw 2 lc "#0072B2", \
         "" using 1:"press" title "PRESS/n" lw 2 dt 3 lc "#D55E00", \
         "" using 1:"fixed_test" title "test, fixed design" lw 6 lc "#B5E0D2", \
         "" using 1:"fixed_projected" title "projected, fixed design" lw 2 lc "#007A59", \
         "" using 1:"training" title "training" lw 2 lc "black"
}
unset multiplot

set output "simulation_by_leverage.png"
set multiplot layout 1,2
set xlabel "leverage"
set yrange [0:2.1]
set key top left
set style data histograms
set xrange [-0.6:5.6]
set style fill solid noborder
do for [design in designs] {
    set title design
    plot design."_by_leverage.csv" using "test":xtic(1) title "test" lc "gray60", \
         "" using "projected" title "projected" lc "#0072B2", \
         "" using (column("training_rows") < 50 ? NaN : column("press")) title "PRESS" lc "#D55E00"
}
unset multiplot
