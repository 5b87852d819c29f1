#!/bin/sh
# Reads the public header and prints its functions as a linker's list: Apple's, if given "Darwin",
# else one that serves GNU linkers as a dynamic list and, with "local: *;" added, a version script.
set -eu
names=$(sed -n 's/^[a-z][^(]*[ *]\(ps_[a-z0-9_]*\)(.*/\1/p')
# shellcheck disable=SC2086 # one word for each function
if [ "${1-}" = Darwin ]; then
    printf '_%s\n' $names
else
    echo '{'
    printf '    %s;\n' $names
    echo '};'
fi
