# Runs before every other script here, after the variables and data (see sim/report/chart.c).
# Texts are stand-ins, as wide as the text that replaces them in the SVG.
set terminal svg size width, height dynamic noenhanced font face.',14' background '#ffffff'

ink = '#1c2733'
faint = '#586573'
least(a, b) = a < b ? a : b
most(a, b) = a > b ? a : b
from_top(pixels) = 1 - real(pixels) / height

heading_size = least(18, 1180 / most(strlen(heading), 1))
set label heading at screen 0.015, from_top(20) left textcolor rgb ink \
    font sprintf('%s Bold,%d', face, heading_size)
set label subheading at screen 0.015, from_top(43) left textcolor rgb faint font face.',13'
set tmargin at screen from_top(subheading eq '' ? 50 : 70)

set border 3 linecolor rgb faint
set tics out nomirror scale 0.6, 0 textcolor rgb ink
set xtics offset 0, 0.3
set xlabel x_label offset 0, 0.7 textcolor rgb ink
set ylabel y_label textcolor rgb ink
set style line 100 linecolor rgb '#dbe1e7' linewidth 1 dashtype solid
unset key

# A tic's text is a format to gnuplot, which is harmless as stand-ins hold no per cent sign.
if (exists('x_tics')) {
    if (x_log) { set logscale x }
    set xrange [x_min:x_max]
    set xtics ('' x_min 1)
    do for [i = 1:x_tics] { set xtics add (x_tic_text[i] x_tic[i]) }
}
if (exists('y_tics')) {
    if (y_log) { set logscale y }
    set yrange [y_min:y_max]
    set ytics ('' y_min 1)
    do for [i = 1:y_tics] { set ytics add (y_tic_text[i] y_tic[i]) }
}
