#!/usr/bin/env bash
# Boots Debian's kernel in qemu, with and without retpolines, and counts the entries of its call
# traces to which PROGRAM gives the line that llvm-symbolizer gives. Exits with 1 below 97%.
# It downloads 300 MB, and needs Debian 12 with qemu-system-x86, cpio, llvm-22, gcc and python3.
# Usage: benches/kernel/run.sh PROGRAM
set -euo pipefail
program=$(realpath "${1:?name the symbolize program}")
here=$(realpath "$(dirname "$0")")
mkdir -p "$here/../../target/bench/kernel"
cd "$here/../../target/bench/kernel"

if [[ ! -d root ]]; then
    package=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2 }')
    apt-get download "$package-unsigned" "$package-dbg"
    for file in ./*.deb; do dpkg -x "$file" unpacked; done
    rm ./*.deb
    mv unpacked root
fi

# These modules start threads of their own, which then sleep in the modules' code.
mkdir -p initrd
gcc -O1 -static "$here/init.c" -o initrd/init
find root/lib/modules \( -name aoe.ko -o -name pktgen.ko \) -exec cp -t initrd {} +
(cd initrd && find . | cpio --quiet -o -H newc) >initrd.cpio

status=0
for option in spectre_v2=retpoline spectre_v2=off; do
    timeout 300 qemu-system-x86_64 -nographic -no-reboot -nic none -smp 2 -m 512 -initrd initrd.cpio \
        -kernel root/boot/vmlinuz-* -append "console=ttyS0 panic=-1 loglevel=8 $option" </dev/null >"$option.log"
    "$program" --no-tail-calls root/usr/lib/debug "$option.log" >"$option.out"
    echo -n "$option: "
    python3 "$here/compare.py" root/usr/lib/debug "$option.log" "$option.out" || status=1
done
exit $status
