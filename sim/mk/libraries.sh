#!/bin/sh
# Names whatever the build needs and lacks. The arguments are the compiler and its flags.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# builds HEADER LIBRARIES COMPILER...
builds() {
    printf '#include <%s>\nint main(void) { return 0; }\n' "$1" >"$scratch/probe.c"
    libraries=$2
    shift 2
    # shellcheck disable=SC2086 # one word for each library
    "$@" -o "$scratch/probe" "$scratch/probe.c" $libraries >"$scratch/log" 2>&1
}

if ! builds stdio.h -lm "$@"; then
    cat "$scratch/log" >&2
    echo "'$1' cannot build a C program; on Debian or Ubuntu, install gcc and libc6-dev" >&2
    exit 1
fi

debian='' homebrew=''
while read -r name header package formula libraries; do
    builds "$header" "$libraries" "$@" && continue
    echo "packsim needs $name, but <$header> or $libraries is missing." >&2
    debian="$debian $package" homebrew="$homebrew $formula"
done <<LIST
GSL     gsl/gsl_rng.h     libgsl-dev  gsl     -lgsl -lgslcblas -lm
libcsv  csv.h             libcsv-dev  libcsv  -lcsv
libyaml yaml.h            libyaml-dev libyaml -lyaml
yajl    yajl/yajl_parse.h libyajl-dev yajl    -lyajl
GLPK    glpk.h            libglpk-dev glpk    -lglpk
zlib    zlib.h            zlib1g-dev  zlib    -lz
utf8proc utf8proc.h       libutf8proc-dev utf8proc -lutf8proc
LIST
[ -n "$debian" ] || exit 0

cat >&2 <<ADVICE
  Debian, Ubuntu:  sudo apt-get install$debian    (\`make demo\` does so)
  macOS:           brew install$homebrew
  Elsewhere:       make CPPFLAGS=-IPREFIX/include LDFLAGS=-LPREFIX/lib
ADVICE
exit 1
