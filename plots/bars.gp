# Bars on their side. Block $bars_1 has the row from 1, the value, its low and high, and "muted".
longest_name = 0
longest_text = 0
do for [i = 1:bars] {
    longest_name = most(longest_name, strlen(name[i]))
    longest_text = most(longest_text, strlen(text[i]))
}
set lmargin at screen (30 + 7.4 * longest_name) / width
set rmargin at screen 1 - (30 + 7.0 * longest_text) / width

# A few bars keep a bar's thickness rather than filling the frame.
spare = most(0, 4 - bars) / 2.0
set yrange [bars + 0.6 + spare:0.4 - spare]
set ytics scale 0 ('' 0 1)
do for [i = 1:bars] { set ytics add (name[i] i) }
set grid xtics back linestyle 100

base = most(x_min, least(0, x_max))
within(x) = x == x ? most(x_min, least(x, x_max)) : base
plot $bars_1 using 2:1:(base):(within($2)):($1 - 0.33):($1 + 0.33):($5 > 0 ? 0xb9c0c7 : 0x3b7ab3) \
        with boxxyerror fillstyle solid noborder linecolor rgb variable, \
    $bars_1 using ($3 < $4 ? $2 : NaN):1:3:4 with xerrorbars \
        pointtype 0 linewidth 1.5 linecolor rgb ink, \
    $bars_1 using (most(within($4), base)):1:(text[int($1)]) with labels left offset 0.6, 0 \
        textcolor rgb ink
