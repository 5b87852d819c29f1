#!/bin/sh
# Installs whichever Debian or Ubuntu packages of the named groups are missing, and says so.
set -eu

# A/B is A where the distribution has it, else B. Other versions of clang-format lay code out
# differently. Ubuntu's Chromium is a snap, which cannot open the tests' files.
group() {
    case $1 in
    build) echo gcc libc6-dev make libgsl-dev libcsv-dev libyaml-dev libyajl-dev zlib1g-dev \
        libglpk-dev libutf8proc-dev ;;
    plots) command -v gnuplot >/dev/null || echo gnuplot-nox ;;
    test) echo libcmocka-dev python3 curl ;;
    lint) echo clang-format-14/clang-format clang-tidy-14/clang-tidy shellcheck flake8 mypy ;;
    clang) echo clang llvm libclang-rt-dev/clang libc6-dev-arm64-cross ;;
    install) echo git dpkg-dev pkg-config g++ groff-base zsh ;;
    mpi) command -v mpicc >/dev/null && command -v mpirun >/dev/null || echo libmpich-dev mpich ;;
    bench) echo valgrind git ;;
    browser) grep -qi ubuntu /etc/os-release || echo chromium chromium-sandbox fonts-liberation ;;
    *) echo "packages.sh: there is no group '$1'" >&2 && exit 2 ;;
    esac
}

installed() {
    dpkg-query -W -f '${Status}' "$1" 2>/dev/null | grep -q 'ok installed'
}

missing() {
    for choice in $wanted; do
        package=${choice%/*}
        installed "$package" && continue
        [ "$package" = "$choice" ] || apt-cache show "$package" 2>/dev/null | grep -q . ||
            package=${choice#*/}
        installed "$package" || printf ' %s' "$package"
    done
}

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed; docs/guide/install.md lists what is needed."
    exit 0
fi

wanted=
for name in "$@"; do
    wanted="$wanted $(group "$name")"
done
[ -n "$(missing)" ] || exit 0

echo "Installing missing packages with apt-get:$(missing)"
sudo=
if [ "$(id -u)" != 0 ]; then
    sudo=sudo
    command -v sudo >/dev/null || { echo "There is no sudo; install them as root" >&2 && exit 1; }
fi
# One broken source of someone else's packages should not stop the rest.
$sudo apt-get update -qq || echo "apt-get update failed; trying with the lists at hand" >&2
# shellcheck disable=SC2046 # one word for each package
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $(missing)
