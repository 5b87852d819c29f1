#!/bin/sh
# Installs whichever Debian or Ubuntu packages of the named groups are missing, and says so.
set -eu

group() {
    case $1 in
    build) echo gcc libc6-dev make libgsl-dev libcsv-dev libyaml-dev libyajl-dev zlib1g-dev \
        libglpk-dev ;;
    plots) command -v gnuplot >/dev/null || echo gnuplot-nox ;;
    test) echo libcmocka-dev python3 curl ;;
    lint) echo clang clang-format clang-tidy ;;
    *) echo "packages.sh: there is no group '$1'" >&2 && exit 2 ;;
    esac
}

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed; the README lists what is needed."
    exit 0
fi

missing=
for name in "$@"; do
    packages=$(group "$name")
    for package in $packages; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing="$missing $package"
    done
done
[ -n "$missing" ] || exit 0

echo "Installing missing packages with apt-get:$missing"
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo apt-get update -qq
# shellcheck disable=SC2086 # one word for each package
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing
