#!/bin/sh
# Prints a C file that defines `assets` (see assets.h) from the files named.
set -eu
echo '#include "base/assets.h"'
number=0
for file in "$@"; do
    echo "static const unsigned char text_${number}[] = {"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0};'
    number=$((number + 1))
done
echo 'const struct asset assets[] = {'
number=0
for file in "$@"; do
    echo "{\"$file\", (const char *)text_$number, sizeof text_$number - 1},"
    number=$((number + 1))
done
echo '{0}};'
