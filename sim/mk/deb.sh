#!/bin/sh
# deb.sh FOLDER VERSION: packs what is staged in FOLDER/deb/debian/packsim as a Debian package.
set -eu
umask 022
folder=$1 version=$2
if ! command -v dpkg-shlibdeps >/dev/null; then
    echo "make deb needs dpkg-shlibdeps; install dpkg-dev" >&2
    exit 1
fi
architecture=$(dpkg --print-architecture)
package=packsim_${version}_$architecture.deb

cd "$folder/deb"
root=debian/packsim
strip --strip-unneeded $root/usr/bin/packsim $root/usr/lib/*/libpacksim.so.*
strip --strip-debug $root/usr/lib/*/libpacksim.a
gzip -9n $root/usr/share/man/man1/packsim.1
cp $root/usr/share/doc/packsim/LICENSE $root/usr/share/doc/packsim/copyright

echo 'Source: packsim' >debian/control # dpkg-shlibdeps runs only beside one
mkdir $root/DEBIAN
depends=$(dpkg-shlibdeps -O $root/usr/bin/packsim)
echo 'activate-noawait ldconfig' >$root/DEBIAN/triggers
(cd $root && find usr -type f -exec md5sum {} +) >$root/DEBIAN/md5sums
cat >$root/DEBIAN/control <<END
Package: packsim
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-Local build} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk $root/usr | cut -f1)
Depends: ${depends#*=}
Recommends: gnuplot-nox | gnuplot
Section: science
Priority: optional
Description: simulator and capacity planner for GPU clusters
 packsim replays a workload on a cluster, compares schedulers and sharing
 strategies, and finds the cheapest hardware that meets a target. The
 package includes its placement engine as a C library.
END
dpkg-deb --root-owner-group --build $root "../$package" >/dev/null
echo "Wrote $folder/$package"
