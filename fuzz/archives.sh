#!/usr/bin/env bash
# Writes small archives of each kind into a folder, as seeds. Needs zip, dpkg-deb and rpmbuild.
set -euo pipefail
corpus=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir -p tree/usr/bin tree/DEBIAN
printf '\177ELF and no more\n' >tree/usr/bin/app
ln tree/usr/bin/app "tree/usr/bin/$(printf 'long%.0s' {1..30})"
ln -s ../bin/app tree/usr/bin/link
printf 'Package: app\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n' >tree/DEBIAN/control
printf '%s\n' 'Name: app' 'Version: 1' 'Release: 1' 'Summary: none' 'License: MIT' %description \
    %install "cp -a $work/tree/usr %{buildroot}" %files /usr >app.spec

zip -0qry "$corpus/stored.zip" tree
zip -qry "$corpus/deflated.zip" tree
tar -b1 -cf "$corpus/gnu.tar" tree
tar -b1 --format=pax -cf "$corpus/pax.tar" tree/usr/bin/l*
truncate -s 64K holes
echo end >>holes
tar -b1 -S -cf "$corpus/sparse.tar" holes
tar -b1 -S --format=pax -cf "$corpus/sparse-pax.tar" holes
tar -C "$corpus" -czf "$corpus/nested.tgz" stored.zip gnu.tar
for packer in none xz zstd; do
    dpkg-deb -Z"$packer" --build tree "$corpus/$packer.deb" >/dev/null
done
rpmbuild --quiet -bb app.spec -D "_topdir $work/top" -D '_binary_payload w.ufdio' -D '__os_install_post %{nil}' 2>/dev/null
mv top/RPMS/*/*.rpm "$corpus/plain.rpm"
