# One measure of a sweep against the cluster's size, as SVG on standard output.
# Arguments: the table, its column, the axis label, the title, and the names of the series.
set terminal svg size 1040, 560 dynamic noenhanced font 'sans-serif,14' background '#ffffff'
set datafile separator ','
set title ARG4 font 'sans-serif Bold,17'
set xlabel 'Nodes'
set ylabel ARG3
set logscale xy
set xrange [80:125000]
set xtics ('100' 100, '1,000' 1000, '10,000' 10000, '100,000' 100000)
set format y '%.0s%c'
set border 3
set tics out nomirror
set grid linecolor rgb '#dbe1e7' dashtype solid
set key outside right top Left reverse font ',12'

# Series differ in mark and dash too, so that they stay apart in grey.
colours = '#17548a #d55e00 #00875f #1c2733 #b0589a #3d9bd4'
dash(i) = (i - 1) / 6 + 1
plot for [i = 1:words(ARG5)] \
    ARG1 using 'nodes':(strcol('name') eq word(ARG5, i) ? column(ARG2) : NaN) \
    with linespoints linewidth 1.8 linecolor rgb word(colours, (i - 1) % 6 + 1) \
    dashtype dash(i) pointtype (i - 1) % 10 + 4 pointsize 0.7 title word(ARG5, i)
