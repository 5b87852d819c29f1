# A titled frame that says why there is nothing in it.
unset border
unset tics
unset xlabel
unset ylabel
set object rectangle from screen 0.015, 0.04 to screen 0.985, from_top(64) \
    fillcolor rgb '#f4f6f8' fillstyle solid noborder behind
set label message at screen 0.5, 0.45 center textcolor rgb faint font face.',16'
plot [0:1] [0:1] -1
