# Lines, bands and areas. Block $curve_N has x, y, low and high; style[N] is an enum curve_style.
LINE = 0; MARKED = 1; POINTS = 2; STEPS = 3; RULE = 4; AREA = 5

# Neighbours differ in lightness, dash and mark too, so that they stay apart in grey.
line_colours = '#17548a #d55e00 #00875f #1c2733 #b0589a #3d9bd4 #a87c00 #7a7a7a'
area_colours = '#174a7a #f3bd6e #23805f #c9e0f3 #c07cae #4d2a10 #b4bbc2 #b5451b'
if (pale) { area_colours = '#a9cbe8 #e8a33d #dfe3e7' }
dashes = 'solid (10,5) (2,4) (12,4,2,4) (5,5) (18,6) (2,3,2,8) (14,4,2,4,2,4)'
marks = '7 5 9 13 6 4 8 12 11'
pick(list, n) = word(list, (n - 1) % words(list) + 1)

set grid xtics ytics back linestyle 100
set rmargin 4
set pointintervalbox 0.001 # or an error bar rubs out a piece of its neighbours; 0 is ignored
set bmargin at screen (62.0 + 21 * key_rows) / height
if (key_rows > 0) {
    set key at screen 0.5, (4.0 + 21 * key_rows) / height center top vertical maxrows key_rows \
        Left reverse samplen 2.5 width -1 textcolor rgb ink
}

fills = ''
strokes = ''
lines = 0
areas = 0
do for [i = 1:curves] {
    if (style[i] == AREA) { areas = areas + 1 }
    if (style[i] != AREA && style[i] != RULE) { lines = lines + 1 }
    if (points[i] == 0) { continue }

    data = sprintf(', $curve_%d', i)
    titled = sprintf(' title name[%d]', i)
    if (style[i] == AREA) {
        fills = fills.data.' using 1:3:2 with filledcurves fillstyle solid 1 noborder' \
            ." linecolor rgb '".pick(area_colours, areas)."'".titled
        continue
    }
    if (style[i] == RULE) {
        strokes = strokes.data.' using 1:2 with lines linewidth 1.3 dashtype (6,4)' \
            .' linecolor rgb faint'.titled
        continue
    }
    colour = " linecolor rgb '".pick(line_colours, lines)."'"
    stroke = ' linewidth 2 dashtype '.pick(dashes, lines)
    mark = ' pointsize 0.7 pointtype '.pick(marks, lines)
    if (banded[i] && points[i] > 1 && style[i] != POINTS && !error_bars) {
        fills = fills.data.' using 1:3:4 with filledcurves' \
            .sprintf(' fillstyle transparent solid %.3f', least(0.18, 0.5 / curves)) \
            .' noborder notitle'.colour
    } else {
        if (banded[i]) {
            fills = fills.data.' using 1:2:3:4 with yerrorbars pointtype 0'.colour.' notitle'
        }
    }
    how = style[i] == POINTS || points[i] == 1 ? 'points'.mark \
        : style[i] == MARKED ? 'linespoints'.stroke.mark \
        : style[i] == STEPS ? 'steps'.stroke : 'lines'.stroke
    strokes = strokes.data.' using 1:2 with '.how.colour.titled
}
all = fills.strokes
evaluate 'plot '.all[2:*]
